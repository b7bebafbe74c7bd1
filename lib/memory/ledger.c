#include "memory/ledger.h"

#include <pthread.h>

/* Pages are never freed. A thread that ends leaves its page, counts and all, to the next one. */
typedef struct page {
    _Alignas(CACHE_LINE) _Atomic int64_t columns[LEDGER_COLUMNS];
    atomic_bool in_use;
    struct page *next;
} page;

/* Shared by threads that could not get a page. */
static page spare = {.in_use = true};
static page *_Atomic pages = &spare;

_Thread_local _Atomic int64_t *ledger_own;
static pthread_key_t leave_key;
static bool have_leave_key;

static void leave_page(void *left)
{
    ledger_own = NULL;
    atomic_store(&((page *)left)->in_use, false);
}

static void create_leave_key(void)
{
    have_leave_key = pthread_key_create(&leave_key, leave_page) == 0;
}

static page *find_page(void)
{
    for (page *p = pages; p != NULL; p = p->next) {
        if (!p->in_use && !atomic_exchange(&p->in_use, true))
            return p;
    }
    page *added = aligned_alloc(CACHE_LINE, sizeof *added);
    if (added == NULL)
        return NULL;
    *added = (page){.in_use = true, .next = pages};
    while (!atomic_compare_exchange_weak(&pages, &added->next, added)) {
    }
    return added;
}

void ledger_add_without_page(size_t column, int64_t amount)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_leave_key);
    page *found = have_leave_key ? find_page() : NULL;
    atomic_fetch_add(&(found != NULL ? found : &spare)->columns[column], amount);
    ledger_own = found != NULL ? found->columns : NULL;
    if (found != NULL && pthread_setspecific(leave_key, found) != 0)
        leave_page(found);
}

int64_t ledger_total(size_t column)
{
    int64_t total = 0;
    for (const page *p = pages; p != NULL; p = p->next)
        total += atomic_load_explicit(&p->columns[column], memory_order_relaxed);
    return total;
}

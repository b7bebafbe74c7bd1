#include "memory/reuse.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "memory/ledger.h"
#include "memory/poison.h"

/* Blocks above 16 KiB and up to 64 MiB are kept, in four sizes for each doubling. */
enum {
    SMALLEST_LOG2 = 14,
    LARGEST_LOG2 = 26,
    STEPS_LOG2 = 2,
    SHELF_COUNT = (LARGEST_LOG2 - SMALLEST_LOG2) << STEPS_LOG2,
    KEPT_LIMIT =
        256 << 20, /* beyond as many bytes as are in use, since larger models make larger steps */
    HUGE_PAGE = 2 << 20
};

typedef struct kept_block {
    struct kept_block *next;
} kept_block;

/* Nobody waits for a busy shelf; malloc serves instead. So there is no lock to hang on after fork.
 */
typedef struct {
    _Alignas(CACHE_LINE) atomic_bool busy;
    kept_block *blocks;
} shelf;

static shelf shelves[SHELF_COUNT];
static _Atomic int64_t kept_bytes;

static bool is_kept_size(size_t bytes)
{
    return bytes > (size_t)1 << SMALLEST_LOG2 && bytes <= (size_t)1 << LARGEST_LOG2;
}

static size_t shelf_for(size_t bytes)
{
    int log2 = 63 - __builtin_clzll(bytes - 1);
    size_t step = ((bytes - 1) >> (log2 - STEPS_LOG2)) - (1 << STEPS_LOG2);
    return ((size_t)(log2 - SMALLEST_LOG2) << STEPS_LOG2) + step;
}

static int64_t block_size(size_t index)
{
    int64_t steps = (1 << STEPS_LOG2) + (int64_t)(index % (1 << STEPS_LOG2)) + 1;
    return steps << (SMALLEST_LOG2 + (index >> STEPS_LOG2) - STEPS_LOG2);
}

static bool try_lock(shelf *sh)
{
    return !atomic_exchange_explicit(&sh->busy, true, memory_order_acquire);
}

static void unlock(shelf *sh)
{
    atomic_store_explicit(&sh->busy, false, memory_order_release);
}

static void *take_from(size_t index)
{
    shelf *sh = &shelves[index];
    if (!try_lock(sh))
        return NULL;
    kept_block *block = sh->blocks;
    if (block != NULL) {
        sh->blocks = block->next;
        kept_bytes -= block_size(index);
    }
    unlock(sh);
    return block;
}

/* Filling a large block is several times as fast when it takes one page fault for 2 MiB. */
static void ask_for_huge_pages(char *block, size_t bytes)
{
    size_t skipped = -(uintptr_t)block % HUGE_PAGE;
    (void)madvise(block + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static void *take_new(size_t bytes)
{
    void *block = malloc(bytes);
    if (block == NULL && reuse_flush() > 0)
        block = malloc(bytes);
    if (block != NULL && bytes >= 2 * (size_t)HUGE_PAGE)
        ask_for_huge_pages(block, bytes);
    return block;
}

void *reuse_take(size_t bytes)
{
    if (!is_kept_size(bytes))
        return take_new(bytes);
    size_t index = shelf_for(bytes);
    void *block = take_from(index);
    if (block == NULL)
        block = take_new((size_t)block_size(index));
    if (block != NULL) {
        ASAN_POISON_MEMORY_REGION(block, (size_t)block_size(index));
        ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    }
    return block;
}

void reuse_give(void *block, size_t bytes)
{
    if (!is_kept_size(bytes)) {
        free(block);
        return;
    }
    size_t index = shelf_for(bytes);
    /* Start afresh when full, or sizes that are no longer used would keep the room for ever. */
    const int64_t excess = kept_bytes + block_size(index) - KEPT_LIMIT;
    if (excess > 0 && excess > ledger_total(LEDGER_BYTES))
        reuse_flush();
    shelf *sh = &shelves[index];
    if (!try_lock(sh)) {
        free(block);
        return;
    }
    ASAN_POISON_MEMORY_REGION((kept_block *)block + 1, bytes - sizeof(kept_block));
    ((kept_block *)block)->next = sh->blocks;
    sh->blocks = block;
    kept_bytes += block_size(index);
    unlock(sh);
}

void reuse_drop(size_t bytes)
{
    if (is_kept_size(bytes))
        free(take_from(shelf_for(bytes)));
}

int64_t reuse_flush(void)
{
    int64_t freed = 0;
    for (size_t index = 0; index < SHELF_COUNT; index++) {
        for (void *block = take_from(index); block != NULL; block = take_from(index)) {
            free(block);
            freed += block_size(index);
        }
    }
    return freed;
}

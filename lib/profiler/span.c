/* Timing a call, and adding it to a profiler's table and trace. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <utf8proc.h>

#include "memory/ledger.h"
#include "profiler/profiler.h"

enum {
    FIRST_EVENT_CAPACITY = 1024
};

/* What `counted` gains during a span is the usage of the spans inside it. So spans need no stack,
 * and one that is abandoned, or that ends out of turn, disturbs no other. */
static _Thread_local struct {
    int id;
    profiler_usage counted;
} thread;

int64_t profiler_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static profiler_usage usage_now(void)
{
    /* Makes sure of a page: a thread's first one comes with the counts of an earlier thread. */
    ledger_add(LEDGER_BYTES, 0);
    return (profiler_usage){profiler_now_ns(), ledger_own != NULL ? ledger_own[LEDGER_BYTES] : 0};
}

static profiler_usage difference(profiler_usage a, profiler_usage b)
{
    return (profiler_usage){a.ns - b.ns, a.bytes - b.bytes};
}

void backend_span_begin(profiler_span *span, tch_profiler *p, tch_profiler_category category,
                        const char *name)
{
    if (thread.id == 0)
        thread.id = (int)syscall(SYS_gettid);
    *span = (profiler_span){p->is_running ? handle_retain(p) : NULL,
                            category,
                            thread.id,
                            name,
                            .start = usage_now(),
                            .counted = thread.counted};
}

/* Copies as many whole characters as fit, with "?" for a control character or a byte that is not
 * UTF-8, so that the name is safe in a terminal and in JSON. */
static void copy_printable(char *out, const char *name)
{
    const char *end = out + PROFILER_NAME_SIZE - 1;
    while (*name != '\0') {
        utf8proc_int32_t code = (unsigned char)*name;
        utf8proc_ssize_t length =
            code < 0x80 ? 1 : utf8proc_iterate((const utf8proc_uint8_t *)name, -1, &code);
        bool is_shown = length > 0 && code >= ' ' && (code < 0x7f || code >= 0xa0);
        if (end - out < (is_shown ? length : 1))
            break;
        out = is_shown ? mempcpy(out, name, (size_t)length) : stpcpy(out, "?");
        name += max_int(length, 1);
    }
    *out = '\0';
}

/* NAME_NOT_FOUND without memory. */
static size_t find_row(tch_profiler *p, tch_profiler_category category, const char *name)
{
    static const char other[] = "(other)";
    char key[1 + PROFILER_NAME_SIZE];
    key[0] = (char)('0' + category);
    copy_printable(key + 1, name);
    size_t row = name_find(&p->by_key, p->keys, key);
    if (row != NAME_NOT_FOUND)
        return row;
    if (p->row_count >= PROFILER_MAX_ROWS && name != other)
        return find_row(p, category, other);
    if (!array_make_room(&p->rows, p->row_count, sizeof *p->rows) ||
        !name_append(&p->by_key, &p->keys, p->row_count, key))
        return NAME_NOT_FOUND;
    p->rows[p->row_count] = (profiler_row){{[TCH_PROFILER_CATEGORY] = category}};
    return p->row_count++;
}

static bool make_room_for_event(tch_profiler *p)
{
    if (p->event_count < p->event_capacity)
        return true;
    if (p->event_count == p->max_events)
        return false;
    size_t capacity = (size_t)min_int(max_int(2 * (int64_t)p->event_count, FIRST_EVENT_CAPACITY),
                                      (int64_t)p->max_events);
    profiler_event *grown = reallocarray(p->events, capacity, sizeof *grown);
    if (grown == NULL)
        return false;
    p->events = grown;
    p->event_capacity = capacity;
    return true;
}

static void record(tch_profiler *p, const profiler_span *span, profiler_usage total,
                   profiler_usage self)
{
    size_t row = find_row(p, span->category, span->name);
    if (row == NAME_NOT_FOUND) {
        backend_span_lost(p);
        return;
    }
    int64_t *columns = p->rows[row].columns;
    columns[TCH_PROFILER_CALLS]++;
    columns[TCH_PROFILER_TOTAL_NS] += total.ns;
    columns[TCH_PROFILER_SELF_NS] += self.ns;
    columns[TCH_PROFILER_LONGEST_NS] = max_int(columns[TCH_PROFILER_LONGEST_NS], total.ns);
    columns[TCH_PROFILER_BYTES] += total.bytes;
    columns[TCH_PROFILER_SELF_BYTES] += self.bytes;
    if (make_room_for_event(p))
        p->events[p->event_count++] = (profiler_event){.start_ns = span->start.ns - p->origin_ns,
                                                       .ns = total.ns,
                                                       .bytes_in_use = ledger_total(LEDGER_BYTES),
                                                       .kernel = span->kernel,
                                                       .row = (uint32_t)row,
                                                       .thread = span->thread};
    else
        p->dropped_events++;
}

void backend_span_end(profiler_span *span)
{
    tch_profiler *p = span->profiler;
    if (p != NULL && p->is_running && span->name != NULL) {
        profiler_usage total = difference(usage_now(), span->start), self = {0};
        /* A range may have moved to another thread with its scope. Then only its time is known. */
        if (span->thread == thread.id)
            self = difference(total, difference(thread.counted, span->counted));
        else
            total.bytes = 0;
        self.ns = max_int(self.ns, 0);
        thread.counted.ns += self.ns;
        thread.counted.bytes += self.bytes;
        pthread_mutex_lock(&p->lock);
        record(p, span, total, self);
        pthread_mutex_unlock(&p->lock);
    }
    handle_release(p);
}

void backend_span_lost(tch_profiler *p)
{
    p->has_lost_calls = true;
}

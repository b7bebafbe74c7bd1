/* The profiler handle. */
#ifndef PROFILER_PROFILER_H
#define PROFILER_PROFILER_H

#include <pthread.h>

#include "base/names.h"
#include "scope/span.h"

enum {
    PROFILER_CATEGORIES = TCH_CATEGORY_LOADER + 1,
    PROFILER_COLUMNS = TCH_PROFILER_SELF_BYTES + 1,
    PROFILER_NAME_SIZE = 256,  /* with the NUL */
    PROFILER_MAX_ROWS = 10000, /* after which a new name counts as "(other)" */
};

typedef struct {
    int64_t columns[PROFILER_COLUMNS];
} profiler_row;

/* One call, for the trace. */
typedef struct {
    int64_t start_ns, ns;
    int64_t bytes_in_use; /* by the process, when it ended */
    const char *kernel;   /* static, or NULL */
    uint32_t row;
    int32_t thread;
} profiler_event;

struct tch_profiler {
    handle_header header;
    atomic_bool is_running;
    atomic_bool has_lost_calls; /* memory ran out, so the table is incomplete */
    int64_t origin_ns;
    size_t max_events;

    pthread_mutex_t lock; /* guards all below */
    char **keys;          /* of the rows: a digit for the category, and then the name */
    name_index by_key;
    profiler_row *rows;
    profiler_event *events; /* in the order in which they ended */
    size_t row_count, event_count, event_capacity;
    int64_t dropped_events;
};

static inline const char *profiler_row_name(const tch_profiler *p, size_t row)
{
    return p->keys[row] + 1;
}

const char *profiler_row_category(const tch_profiler *p, size_t row);

int64_t profiler_now_ns(void);

/* Checks the handle, and locks it if that succeeds. The lock is no part of what `const` covers. */
bool profiler_begin_reading(tch_scope *s, const tch_profiler *p);
void profiler_end_reading(const tch_profiler *p);

#endif

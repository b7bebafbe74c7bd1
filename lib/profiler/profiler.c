/* Making a profiler, starting and stopping it, and a user's ranges. */
#include "profiler/profiler.h"

typedef struct scope_range {
    struct scope_range *outer;
    profiler_span span;
    char name[];
} scope_range;

static void finalize(void *object)
{
    tch_profiler *p = object;
    names_free(&p->by_key, p->keys, p->row_count);
    free(p->rows);
    free(p->events);
    pthread_mutex_destroy(&p->lock);
}

static const handle_class profiler_class = {.kind = HANDLE_PROFILER, .finalize = finalize};
static const tch_profiler_options default_options = TCH_PROFILER_OPTIONS_INIT;

void tch_profiler_options_init(tch_profiler_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

tch_profiler *tch_profiler_new(tch_scope *s, const tch_profiler_options *options)
{
    tch_profiler_options chosen = default_options;
    if (!scope_enter(s) || !scope_read_options(s, &chosen, options) ||
        !scope_require(s, chosen.max_events >= 0, TCH_ERR_RANGE,
                       "'max_events' must be 0 or more, not %" PRId64, chosen.max_events))
        return NULL;
    tch_profiler *p = scope_allocate_handle(s, &profiler_class, sizeof *p);
    if (p == NULL)
        return NULL;
    p->origin_ns = profiler_now_ns();
    p->max_events = (size_t)chosen.max_events;
    pthread_mutex_init(&p->lock, NULL);
    return scope_adopt(s, p);
}

static void end_range(tch_scope *s)
{
    scope_range *range = s->ranges;
    s->ranges = range->outer;
    span_end(&range->span);
    free(range);
}

void backend_remove_profiler(tch_scope *s)
{
    while (s->ranges != NULL)
        end_range(s);
    handle_assign(&s->context.profiler, NULL);
}

tch_status tch_profiler_start(tch_scope *s, tch_profiler *p)
{
    if (!scope_enter(s) || !scope_check_handle(s, p, HANDLE_PROFILER, "p"))
        return scope_outcome(s);
    handle_assign(&s->context.profiler, p);
    p->is_running = true;
    return TCH_OK;
}

tch_status tch_profiler_stop(tch_scope *s, tch_profiler *p)
{
    if (!scope_enter(s) || !scope_check_handle(s, p, HANDLE_PROFILER, "p"))
        return scope_outcome(s);
    /* The scope's reference may be the last one. */
    handle_retain(p);
    if (s->context.profiler == p)
        backend_remove_profiler(s);
    p->is_running = false;
    handle_release(p);
    return TCH_OK;
}

tch_status tch_profiler_begin_range(tch_scope *s, const char *name)
{
    if (!scope_enter(s) || !scope_check_pointer(s, name, "name") || !scope_is_profiled(s))
        return scope_outcome(s);
    size_t length = strnlen(name, PROFILER_NAME_SIZE);
    scope_range *range = calloc(1, sizeof *range + length + 1);
    if (!scope_check_memory(s, range))
        return s->status;
    range->outer = s->ranges;
    s->ranges = range;
    span_begin(&range->span, s, TCH_CATEGORY_RANGE, memcpy(range->name, name, length));
    return TCH_OK;
}

tch_status tch_profiler_end_range(tch_scope *s)
{
    if (scope_enter(s) && s->ranges != NULL)
        end_range(s);
    return scope_outcome(s);
}

bool profiler_begin_reading(tch_scope *s, const tch_profiler *p)
{
    if (!scope_check_handle(s, p, HANDLE_PROFILER, "p") ||
        !scope_require(s, !p->has_lost_calls, TCH_ERR_MEMORY,
                       "the profiler ran out of memory, and has missed calls"))
        return false;
    pthread_mutex_lock((pthread_mutex_t *)&p->lock);
    return true;
}

void profiler_end_reading(const tch_profiler *p)
{
    pthread_mutex_unlock((pthread_mutex_t *)&p->lock);
}

/* Timing a block for the scope's profiler. */
#ifndef SCOPE_SPAN_H
#define SCOPE_SPAN_H

#include "backend/profiler.h"
#include "scope/scope.h"

/* Times the rest of the block. Without a profiler it costs a branch at each end, so the quickest
 * paths ask scope_is_profiled() once instead. `name` must last as long as the block. */
#define SCOPE_SPAN(s, category, name)                          \
    __attribute__((cleanup(span_end))) profiler_span the_span; \
    span_begin(&the_span, s, category, name)

static inline bool scope_is_profiled(const tch_scope *s)
{
    return !LIKELY(s->context.profiler == NULL);
}

static inline void span_begin(profiler_span *span, const tch_scope *s,
                              tch_profiler_category category, const char *name)
{
    span->profiler = NULL;
    if (scope_is_profiled(s))
        backend_span_begin(span, s->context.profiler, category, name);
}

static inline void span_end(profiler_span *span)
{
    if (!LIKELY(span->profiler == NULL))
        backend_span_end(span);
}

#endif

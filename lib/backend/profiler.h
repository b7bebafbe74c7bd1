/* Timing for a profiler. libtorchc-lite makes none, so there these are never called. */
#ifndef BACKEND_PROFILER_H
#define BACKEND_PROFILER_H

#include <torchc/profiler.h>

TCH_BEGIN_DECLS

/* A thread's time in nanoseconds, and the bytes that it has allocated less those it has freed. */
typedef struct {
    int64_t ns, bytes;
} profiler_usage;

/* A call that is being timed. */
typedef struct {
    tch_profiler *profiler; /* a reference; NULL if none was running */
    tch_profiler_category category;
    int thread;
    /* The caller may change these until the end. With no name, the span is not recorded. */
    const char *name, *kernel;
    profiler_usage start;
    profiler_usage counted; /* the self usage of all earlier spans on the thread */
} profiler_span;

void backend_span_begin(profiler_span *span, tch_profiler *p, tch_profiler_category category,
                        const char *name);
void backend_span_end(profiler_span *span);

/* Tells a profiler that a call went unseen for want of memory. */
void backend_span_lost(tch_profiler *p);

/* Ends the ranges of a scope that has a profiler, and takes the profiler off it. */
void backend_remove_profiler(tch_scope *s);

TCH_END_DECLS

#endif

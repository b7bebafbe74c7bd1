/* Threads that make numbered batches ahead of time, and hand them over in order. */
#ifndef DATA_WORKERS_H
#define DATA_WORKERS_H

#include "scope/scope.h"

typedef struct workers workers;

/* Makes a batch in a local scope. It has no tensors if the epoch is over. */
typedef tch_tensors batch_maker(tch_scope *local, void *context, int64_t number);

typedef struct {
    batch_maker *make;
    void *context;
    int64_t first;  /* the number to start from */
    size_t threads; /* with one, batches are made in order */
    size_t ahead;   /* the most batches that are waiting or being made */
} workers_job;

/* NULL after failing. */
workers *workers_start(tch_scope *s, workers_job job);

/* Waits for the next batch, and gives it or its error to `local`. After an error or the end, only
 * workers_stop() may follow. */
tch_tensors workers_take(tch_scope *local, workers *w);

/* Waits for the batches that are being made, and frees everything. Takes NULL. */
void workers_stop(workers *w);

/* A forked child has a copy of the workers' memory, but not their threads. */
bool workers_are_lost(const workers *w);

#endif

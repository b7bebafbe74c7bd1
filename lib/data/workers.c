#include "data/workers.h"

#include <pthread.h>
#include <unistd.h>

#include "base/thread.h"
#include "data/exit.h"
#include "scope/internal.h"
#include "scope/span.h"

typedef struct {
    tch_scope *owner; /* of the batch or its error; NULL until it is made */
    tch_tensors batch;
} ready_batch;

struct workers {
    workers_job job;
    pid_t process;
    pthread_t *threads;
    size_t started;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_room, has_batch;
    int64_t next_to_make, next_to_take;
    bool is_over;           /* no further batch is wanted */
    tch_profiler *profiler; /* of the scope that last took a batch, or NULL */
    ready_batch ring[];
};

static ready_batch *place_of(workers *w, int64_t number)
{
    return &w->ring[(size_t)number % w->job.ahead];
}

static ready_batch make_batch(const workers *w, int64_t number, tch_profiler *profiler)
{
    tch_scope *owner = tch_scope_open(NULL);
    if (!scope_enter_as(owner, "tch_loader_next"))
        return (ready_batch){owner, FAILED_LIST(tch_tensors)};
    SCOPE_LOCAL(local, owner);
    handle_assign(&local->context.profiler, profiler);
    tch_tensors batch = w->job.make(local, w->job.context, number);
    tch_tensor **items = scope_ok(local) ? scope_share_all(owner, batch.data, batch.count) : NULL;
    return (ready_batch){owner, LIST_OR_FAILED(tch_tensors, items, batch.count)};
}

static void *work(void *data)
{
    workers *w = data;
    pthread_mutex_lock(&w->lock);
    while (!w->is_over) {
        if ((size_t)(w->next_to_make - w->next_to_take) == w->job.ahead) {
            pthread_cond_wait(&w->has_room, &w->lock);
            continue;
        }
        if (!exit_delay_begin())
            break;
        int64_t number = w->next_to_make++;
        tch_profiler *profiler = handle_retain(w->profiler);
        pthread_mutex_unlock(&w->lock);
        ready_batch made = make_batch(w, number, profiler);
        handle_release(profiler);
        exit_delay_end();
        pthread_mutex_lock(&w->lock);
        *place_of(w, number) = made;
        /* All earlier batches have been claimed, and will still be finished. */
        w->is_over |= made.batch.count == 0;
        if (number == w->next_to_take)
            pthread_cond_signal(&w->has_batch);
    }
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

static int start_threads(workers *w)
{
    int error = 0;
    while (w->started < w->job.threads &&
           (error = thread_start(&w->threads[w->started], work, w)) == 0)
        w->started++;
    return error;
}

workers *workers_start(tch_scope *s, workers_job job)
{
    workers *w = calloc(1, sizeof *w + job.ahead * sizeof *w->ring);
    if (!scope_check_memory(s, w))
        return NULL;
    exit_watch();
    w->job = job;
    w->process = getpid();
    w->profiler = handle_retain(s->context.profiler);
    w->threads = calloc(job.threads, sizeof *w->threads);
    w->next_to_make = w->next_to_take = job.first;
    pthread_mutex_init(&w->lock, NULL);
    pthread_cond_init(&w->has_room, NULL);
    pthread_cond_init(&w->has_batch, NULL);
    if (scope_check_memory(s, w->threads) &&
        scope_require(s, start_threads(w) == 0, TCH_ERR_MEMORY,
                      "the system allowed only %zu of %zu worker threads", w->started, job.threads))
        return w;
    workers_stop(w);
    return NULL;
}

/* A discarded batch's error counts as read: it has been passed on, or nobody asked for the
 * batch. */
static void discard(ready_batch made)
{
    tch_scope_message(made.owner);
    tch_scope_close(made.owner);
}

tch_tensors workers_take(tch_scope *local, workers *w)
{
    SCOPE_SPAN(local, TCH_CATEGORY_LOADER, "wait for a batch");
    pthread_mutex_lock(&w->lock);
    handle_assign(&w->profiler, local->context.profiler);
    ready_batch *place = place_of(w, w->next_to_take);
    while (place->owner == NULL)
        pthread_cond_wait(&w->has_batch, &w->lock);
    ready_batch made = *place;
    place->owner = NULL;
    w->next_to_take++;
    pthread_mutex_unlock(&w->lock);
    pthread_cond_signal(&w->has_room);

    scope_pass_error(made.owner, local);
    tch_tensor **items = scope_share_all(local, made.batch.data, made.batch.count);
    discard(made);
    return LIST_OR_FAILED(tch_tensors, items, made.batch.count);
}

bool workers_are_lost(const workers *w)
{
    return w->process != getpid();
}

void workers_stop(workers *w)
{
    /* A fork may have caught them in the middle of any change, so nothing can be freed. */
    if (w == NULL || workers_are_lost(w))
        return;
    pthread_mutex_lock(&w->lock);
    w->is_over = true;
    pthread_mutex_unlock(&w->lock);
    pthread_cond_broadcast(&w->has_room);
    for (size_t i = 0; i < w->started; i++)
        pthread_join(w->threads[i], NULL);
    for (size_t i = 0; i < w->job.ahead; i++)
        discard(w->ring[i]);
    pthread_cond_destroy(&w->has_batch);
    pthread_cond_destroy(&w->has_room);
    pthread_mutex_destroy(&w->lock);
    handle_release(w->profiler);
    free(w->threads);
    free(w);
}

#include "mpi/runtime.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

#include "mpi/nccl.h"
#include "mpi/unfinished.h"

#define SECONDS_TO_SPIN 0.01

enum {
    NAP_NANOSECONDS = 50000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static communicator *communicators;
static bool has_started, is_forked;
static _Atomic bool has_ended, has_given_up;
static _Atomic bool is_winding_up; /* some failed communicator has messages still to finish */
static int thread_level;

void runtime_pause(double waited)
{
    if (waited < SECONDS_TO_SPIN)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
}

void runtime_give_up(void)
{
    has_given_up = true;
}

static bool knows_of_stuck_rank(const communicator *c)
{
    bool is_stuck = c->failure.is_stuck;
    for (int rank = 0; rank < c->size; rank++)
        is_stuck = is_stuck || c->peers[rank].theirs.reason.is_stuck;
    return is_stuck;
}

/* Frees the released communicators that no message is on its way to or from. */
static void collect(void)
{
    is_winding_up = false;
    for (communicator **link = &communicators; *link != NULL;) {
        communicator *c = *link;
        if (c->is_released)
            comm_leave(c, NULL);
        bool is_quiet = c->is_released && comm_listen(c) == 0;
        bool can_finish = c->is_released && !knows_of_stuck_rank(c);
        if (can_finish)
            unfinished_receive_strays(c);
        is_quiet = c->is_released && unfinished_poll(c) && is_quiet;
        for (int rank = 0; is_quiet && rank < c->size; rank++) {
            int is_sent = 0;
            MPI_Test(&c->peers[rank].sending, &is_sent, MPI_STATUS_IGNORE);
            is_quiet = is_sent;
        }
        if (!is_quiet || !nccl_disconnect(c)) {
            if (can_finish && (c->failure.status != TCH_OK || c->unfinished != NULL))
                is_winding_up = true;
            link = &c->next;
            continue;
        }
        /* After a failure there may be stray messages, and MPI would deliver them to the next
         * communicator that got this one's number. */
        if (!comm_knows_of_failure(c))
            MPI_Comm_free(&c->mpi);
        if (knows_of_stuck_rank(c))
            runtime_give_up();
        *link = c->next;
        free(c);
    }
}

/* MPI_Finalize waits for all ranks, so none may be left waiting for this one. */
static void leave_all(void)
{
    pthread_mutex_lock(&lock);
    for (communicator *c = communicators; c != NULL; c = c->next)
        comm_leave(c, NULL);
    for (communicator *c = communicators; c != NULL; c = c->next) {
        while (!has_given_up && comm_listen(c) > 0 && !knows_of_stuck_rank(c))
            runtime_pause(SECONDS_TO_SPIN);
        if (knows_of_stuck_rank(c))
            runtime_give_up();
    }
    for (communicator *c = communicators; c != NULL && !has_given_up; c = c->next)
        nccl_await_end(c);
    collect();
    has_ended = true;
    pthread_mutex_unlock(&lock);
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF. */
static int before_finalizing(MPI_Comm self, int key, void *value, void *context)
{
    (void)self, (void)key, (void)value, (void)context;
    if (!has_ended)
        leave_all();
    return MPI_SUCCESS;
}

static void finalize_at_exit(void)
{
    if (runtime_obstacle() != NULL)
        return;
    /* The launcher may kill this process while it waits. */
    fflush(NULL);
    leave_all();
    if (!has_given_up)
        MPI_Finalize();
}

static void note_fork(void)
{
    is_forked = true;
}

static const char *start(bool may_initialize)
{
    int is_initialized = 0;
    int is_finalized = 0;
    MPI_Initialized(&is_initialized);
    MPI_Finalized(&is_finalized);
    if (is_finalized)
        return "MPI has been finalized";
    if (!is_initialized && !may_initialize)
        return "MPI has not been initialized: call MPI_Init first, or use tch_mpi_world";
    if (!is_initialized &&
        (MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &thread_level) != MPI_SUCCESS ||
         atexit(finalize_at_exit) != 0))
        return "MPI could not be initialized";
    int key = 0;
    MPI_Query_thread(&thread_level);
    has_started = MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, before_finalizing, &key, NULL) ==
                      MPI_SUCCESS &&
                  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL) == MPI_SUCCESS &&
                  pthread_atfork(NULL, NULL, note_fork) == 0;
    return has_started ? NULL : "out of memory";
}

const char *runtime_start(bool may_initialize)
{
    if (is_forked)
        return runtime_obstacle();
    pthread_mutex_lock(&lock);
    const char *obstacle = has_started ? NULL : start(may_initialize);
    pthread_mutex_unlock(&lock);
    return obstacle != NULL ? obstacle : runtime_obstacle();
}

const char *runtime_obstacle(void)
{
    if (is_forked)
        return "a forked child cannot use its parent's MPI";
    if (has_ended)
        return "MPI has been finalized";
    int is_allowed = thread_level >= MPI_THREAD_SERIALIZED;
    if (!is_allowed)
        MPI_Is_thread_main(&is_allowed);
    return is_allowed ? NULL
                      : "only the main thread may use MPI: start it with MPI_Init_thread and "
                        "MPI_THREAD_SERIALIZED";
}

void runtime_add(communicator *c)
{
    pthread_mutex_lock(&lock);
    c->next = communicators;
    communicators = c;
    collect();
    pthread_mutex_unlock(&lock);
}

void runtime_wind_up(void)
{
    if (!is_winding_up)
        return;
    pthread_mutex_lock(&lock);
    collect();
    pthread_mutex_unlock(&lock);
}

void runtime_release(void *released)
{
    communicator *c = released;
    if (is_forked)
        return;
    pthread_mutex_lock(&lock);
    c->is_released = true;
    if (runtime_obstacle() == NULL)
        collect();
    pthread_mutex_unlock(&lock);
}

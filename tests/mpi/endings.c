/* Ways for two processes to start and end. Each prints its scope's message. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "support.h"

static int report(void)
{
    printf("%d: %s\n", tch_mpi_rank(world),
           tch_scope_status(s) == TCH_OK ? "done" : tch_scope_message(s));
    return fflush(stdout);
}

static void *use_and_release(void *comm)
{
    tch_mpi_barrier(s, comm);
    tch_drop(s, comm);
    return NULL;
}

/* The host starts MPI for its main thread only, and ends it while our handles live. */
static int as_a_guest(void)
{
    tch_mpi_comm_from_handle(s, 0, NULL);
    report();
    tch_scope_clear_error(s);
    MPI_Init(NULL, NULL);
    world = tch_mpi_world(s, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, use_and_release, tch_mpi_world(s, NULL));
    pthread_join(thread, NULL);
    report();
    tch_scope_clear_error(s);
    MPI_Finalize();
    tch_mpi_barrier(s, world);
    report();
    return tch_scope_close(s) != TCH_ERR_ARGUMENT;
}

int run_ending(const char *name)
{
    s = tch_scope_open(NULL);
    if (strcmp(name, "guest") == 0)
        return as_a_guest();
    bool is_silent = strcmp(name, "silent") == 0;
    tch_mpi_options options = TCH_MPI_OPTIONS_INIT;
    options.timeout = is_silent ? 3 : INFINITY;
    world = tch_mpi_world(s, &options);
    tch_mpi_barrier(s, world);
    if (tch_mpi_rank(world) == 1) {
        if (strcmp(name, "exits") == 0)
            exit(0);
        if (strcmp(name, "killed") == 0)
            raise(SIGKILL);
        if (is_silent)
            pause();
    }
    tch_mpi_barrier(s, world);
    return report();
}

/* MPI's own start and end, and the communicators that are alive in between. */
#ifndef MPI_RUNTIME_H
#define MPI_RUNTIME_H

#include "mpi/comm.h"

/* Both return NULL, or why this thread cannot call MPI. */
const char *runtime_start(bool may_initialize);
const char *runtime_obstacle(void);

/* Takes over a communicator, which is freed some time after runtime_release(). */
void runtime_add(communicator *c);

/* Works on any thread, at any time, and waits for no other rank. */
void runtime_release(void *released);

/* From now on the process ends without MPI_Finalize, so that the launcher ends the job. */
void runtime_give_up(void);

/* Lets others run, between two polls of a wait that has lasted so many seconds. */
void runtime_pause(double waited);

/* Frees what it can of the failed communicators that have been released. Never waits. */
void runtime_wind_up(void);

#endif

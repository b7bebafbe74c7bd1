/* The collectives, for calls that are made of several. The call's scope owns the results. */
#ifndef MPI_COLLECTIVES_H
#define MPI_COLLECTIVES_H

#include "mpi/call.h"

/* `t` is read only on the root. A NULL device is the scope's. */
tch_tensor *broadcast(const mpi_call *call, tch_tensor *t, int root, const char *device);

bool send_to(const mpi_call *call, tch_tensor *t, int to);
tch_tensor *receive_from(const mpi_call *call, int from, const char *device);

#endif

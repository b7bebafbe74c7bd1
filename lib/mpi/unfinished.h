/* Messages that a failure cut short. MPI may use a message's memory until it is through, and cannot
 * take back one that has been sent. So the rank that it was for receives it, and throws it away. */
#ifndef MPI_UNFINISHED_H
#define MPI_UNFINISHED_H

#include "mpi/comm.h"

/* Takes over the request, and a reference to the handle that owns its memory. */
void unfinished_add(communicator *c, MPI_Request request, void *owner);

/* Starts to receive what ranks that have left had sent. Only for a released communicator. */
void unfinished_receive_strays(communicator *c);

/* Frees the memory of the messages that are through, and returns whether all are. Never waits. */
bool unfinished_poll(communicator *c);

#endif

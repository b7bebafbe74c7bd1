/* Messages that are under way. All of the library's traffic is such messages between two ranks:
 * unlike MPI's collectives, they can be given up, and show who is missing. */
#ifndef MPI_EXCHANGE_H
#define MPI_EXCHANGE_H

#include "mpi/call.h"

typedef struct exchange exchange;

/* Some bytes, and the handle that keeps them alive. */
typedef struct {
    void *owner;
    char *data;
    size_t bytes;
} region;

static inline region region_part(region whole, size_t offset, size_t bytes)
{
    return (region){whole.owner, whole.data + offset, bytes};
}

/* The call's scope owns it. Memory that MPI may still touch when that closes is freed later. */
exchange *exchange_new(const mpi_call *call, int tag);

/* Sending and receiving do nothing in a call that has failed, and for an empty region. */
void exchange_send(const mpi_call *call, exchange *x, int to, region memory);
void exchange_receive(const mpi_call *call, exchange *x, int from, region memory);

/* True if all messages are through, and then more may be added. Never waits. */
bool exchange_poll(const mpi_call *call, exchange *x);

/* Moving data needs our attention all the time. Waiting for ranks to arrive does not. */
bool exchange_wait(const mpi_call *call, exchange *x, bool may_sleep);

/* Fails the call if `rank` has left, or has kept it waiting for too long. */
bool exchange_check_rank(const mpi_call *call, int rank, double waited);

#endif

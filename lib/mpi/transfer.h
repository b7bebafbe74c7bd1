/* Moving the data of one collective, which the ranks have agreed on, without waiting for it.
 *
 * There are two rounds, each of which sends every rank one part of the tensor:
 *
 *                     first round                        second round
 *     all-reduce      each rank gets and combines its    each rank hands out its part
 *                     part of all tensors
 *     reduce-scatter  the same
 *     all-gather                                         the same
 *     broadcast       the root deals out the parts       the same, without the root
 *
 * So no rank sends more than twice the tensor, and all get the same bits. */
#ifndef MPI_TRANSFER_H
#define MPI_TRANSFER_H

#include "mpi/call.h"

typedef enum {
    ALL_REDUCE,
    REDUCE_SCATTER,
    ALL_GATHER,
    BROADCAST,
    SEND,
    RECEIVE
} transfer_kind;

typedef struct {
    transfer_kind kind;
    int rank; /* the root, or the other end */
    tch_mpi_reduction reduction;
    const double *weights; /* of each rank in a sum, or NULL */
    const int64_t *starts; /* of each rank's part, in elements, and then the end */
    tch_dtype dtype;
    tch_ints shape;     /* of the result */
    const char *device; /* of the result */
    bool uses_nccl;
    size_t number; /* below MOST_TRANSFERS; tells it from others that are under way */
} transfer_order;

typedef struct transfer transfer;

/* Starts for parts that are as even as whole rows allow. The rank `idle`, if any, gets none. */
int64_t *transfer_split(const mpi_call *call, int64_t rows, int64_t row_length, int idle);

/* `source` is only read, and is NULL on a rank that only receives. The call's scope owns the
 * transfer, and what the order points to must last as long. */
transfer *transfer_start(const mpi_call *call, const transfer_order *order, tch_tensor *source);

/* Does what can be done without waiting. True if nothing is left to start. */
bool transfer_advance(const mpi_call *call, transfer *t);

/* Waits until nothing is left to start. */
void transfer_start_rest(const mpi_call *call, transfer *t);

/* Waits for the end, and returns the result. */
tch_tensor *transfer_finish(const mpi_call *call, transfer *t);

/* The elements in row-major order, as a vector; a copy only if they do not lie so. */
tch_tensor *flatten_plainly(tch_scope *s, tch_tensor *t);

#endif

/* Before any data moves, the ranks tell each other what they are about to do. */
#ifndef MPI_MEETING_H
#define MPI_MEETING_H

#include "mpi/call.h"

typedef struct {
    char purpose[48];     /* such as "tch_mpi_broadcast from rank 0" */
    int64_t examples;     /* of a backward pass */
    uint64_t fingerprint; /* of its buckets */
    bool can_use_nccl;
    tch_dtype dtype; /* TCH_DTYPE_DEFAULT if there is no tensor */
    int64_t dim;
    int64_t shape[TCH_MPI_MAX_DIMS];
} intent;

intent intent_new(const char *purpose, ...) PRINTF_LIKE(1, 2);

/* Checks that a tensor can go between ranks, and enters its dtype and shape. */
bool intent_describe(const mpi_call *call, intent *ours, tch_tensor *t);

static inline tch_ints intent_shape(const intent *i)
{
    return (tch_ints){i->shape, (size_t)i->dim};
}

/* A tensor in words, such as "float32 [2, 3]". */
const char *describe_tensor(tch_scope *s, tch_dtype dtype, tch_ints shape);

/* Returns the intent of each rank, once all have the same purpose; else NULL. */
const intent *meet_all(const mpi_call *call, const intent *ours);

/* Returns the intent of one other rank, whose purpose must be that of `expected`. */
const intent *meet_one(const mpi_call *call, int rank, const intent *ours, const intent *expected);

/* Checks that all ranks have one dtype, and the same sizes from `first_dim` on. */
bool meeting_check_shapes(const mpi_call *call, const intent *all, int64_t first_dim);

static inline bool wait_for_all(const mpi_call *call)
{
    intent ours = intent_new("%s", call->function);
    return meet_all(call, &ours) != NULL;
}

#endif

/* Combining the pieces that the ranks have sent. */
#ifndef MPI_REDUCE_H
#define MPI_REDUCE_H

#include "mpi/call.h"

typedef struct {
    char *data;
    double weight; /* in a sum */
} piece;

/* A reduction's name, such as "sum", or "" if there is no such reduction. */
const char *reduction_name(tch_mpi_reduction reduction);

bool reduction_check(const mpi_call *call, tch_mpi_reduction reduction, tch_dtype dtype);

/* Combines one piece from each rank, of `length` elements each, into the first. */
void reduce(const mpi_call *call, tch_mpi_reduction reduction, tch_dtype dtype, int64_t length,
            const piece *pieces);

#endif

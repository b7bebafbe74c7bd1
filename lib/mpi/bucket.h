/* Many tensors as a few vectors, since each message has a fixed cost. */
#ifndef MPI_BUCKET_H
#define MPI_BUCKET_H

#include "mpi/call.h"

/* Tensors of one dtype and device. One that is past the limit has a bucket to itself. */
typedef struct {
    size_t *members; /* positions in the list */
    size_t count;
    int64_t length; /* of all together */
    tch_dtype dtype;
    const char *device;
} bucket;

typedef struct {
    const bucket *data;
    size_t count;
} buckets;

/* The call's scope owns the result, which is empty on failure. */
buckets buckets_of(const mpi_call *call, tch_tensors tensors, int64_t most_bytes);

/* The members' elements as one new vector. */
tch_tensor *bucket_pack(tch_scope *s, const bucket *b, tch_tensor *const *tensors);

/* The part of such a vector at `*offset`, in the shape of `like`. Moves the offset past it. */
tch_tensor *bucket_unpack(tch_scope *s, tch_tensor *packed, int64_t *offset, tch_tensor *like);

/* Copies the root's values into every other rank's tensors. */
void broadcast_into(const mpi_call *call, tch_tensors tensors, int root);

#endif

/* A rank's share of a dataset. */
#include "mpi/call.h"

tch_dataset *tch_mpi_shard(tch_scope *s, tch_mpi_comm *comm, tch_dataset *d)
{
    MPI_CALL(call, s, communicator_of(comm));
    if (!call_check_comm(call, comm) || !call_check_handle(call, d, "dataset", "d"))
        return NULL;
    int64_t size = tch_dataset_size(call->s, d);
    if (!call_require(call, size != TCH_DATASET_STREAM, TCH_ERR_TYPE,
                      "a stream cannot be shared out: give each rank one of its own"))
        return NULL;
    int64_t count = size / call->c->size + (call->c->rank < size % call->c->size);
    int64_t *indices = reserve(call->s, (size_t)count, sizeof *indices);
    if (indices == NULL)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        indices[i] = call->c->rank + i * call->c->size;
    return tch_dataset_subset(s, d, (tch_ints){indices, (size_t)count});
}

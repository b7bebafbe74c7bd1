/* Transfers through NCCL. nccl_link.c makes and ends the communicator that they use. */
#include "mpi/nccl_link.h"

#define GPU_PREFIX "cuda:"

struct nccl_work {
    communicator *c;
    int other; /* the one other rank that takes part, or ALL_RANKS */
    cudaEvent_t ready, done;
    bool is_running;
};

/* Types that NCCL can do arithmetic on. Others are reduced on the CPU. */
static const struct {
    bool exists;
    ncclDataType_t type;
} types[] = {
    [TCH_UINT8] = {true, ncclUint8},     [TCH_INT8] = {true, ncclInt8},
    [TCH_UINT32] = {true, ncclUint32},   [TCH_INT32] = {true, ncclInt32},
    [TCH_UINT64] = {true, ncclUint64},   [TCH_INT64] = {true, ncclInt64},
    [TCH_FLOAT16] = {true, ncclFloat16}, [TCH_BFLOAT16] = {true, ncclBfloat16},
    [TCH_FLOAT32] = {true, ncclFloat32}, [TCH_FLOAT64] = {true, ncclFloat64},
};

static const ncclRedOp_t operations[] = {
    [TCH_MPI_SUM] = ncclSum, [TCH_MPI_MEAN] = ncclAvg, [TCH_MPI_PRODUCT] = ncclProd,
    [TCH_MPI_MIN] = ncclMin, [TCH_MPI_MAX] = ncclMax,
};

bool tch_mpi_has_nccl(void)
{
    return true;
}

/* -1 for anything but a GPU. */
static int index_of(const char *device)
{
    size_t length = strlen(GPU_PREFIX);
    return strncmp(device, GPU_PREFIX, length) == 0 ? (int)strtol(device + length, NULL, 10) : -1;
}

bool nccl_serves(const communicator *c, const char *device)
{
    int index = index_of(device);
    return c->options.use_nccl && c->size > 1 && index >= 0 &&
           (c->nccl == NULL || c->nccl->device == index);
}

bool nccl_agree(const mpi_call *call, const intent *all, const char *device)
{
    for (int rank = 0; rank < call->c->size; rank++) {
        if (!all[rank].can_use_nccl)
            return false;
    }
    return call->c->nccl != NULL || link_connect(call, index_of(device));
}

bool nccl_can_do(const transfer_order *order)
{
    bool reduces = order->kind == ALL_REDUCE || order->kind == REDUCE_SCATTER;
    return !reduces || ((size_t)order->dtype < COUNT_OF(types) && types[order->dtype].exists);
}

/* The scope releases this before the tensors, which are older, so their memory is not reused while
 * the GPU still has it. */
static void end_work(void *object)
{
    nccl_work *work = object;
    if (work->is_running)
        link_cancel(work->c->nccl);
    if (work->ready != NULL)
        cudaEventDestroy(work->ready);
    if (work->done != NULL)
        cudaEventDestroy(work->done);
    free(work);
}

/* NCCL's own gathering and scattering need parts of one size, so each part goes by itself. */
static ncclResult_t queue_part(const communicator *c, const transfer_order *order, int rank,
                               const char *source, char *result)
{
    size_t size = tch_dtype_size(order->dtype);
    size_t offset = (size_t)order->starts[rank] * size;
    size_t length = (size_t)(order->starts[rank + 1] - order->starts[rank]);
    const nccl_link *link = c->nccl;
    if (order->kind == ALL_GATHER)
        return ncclBroadcast(source, result + offset, length * size, ncclUint8, rank, link->comm,
                             link->stream);
    return ncclReduce(source + offset, result, length, types[order->dtype].type,
                      operations[order->reduction], rank, link->comm, link->stream);
}

/* The group is closed even after an error, which may be reported only then. */
static ncclResult_t queue_parts(const communicator *c, const transfer_order *order,
                                const char *source, char *result)
{
    ncclResult_t first = ncclGroupStart();
    if (first != ncclSuccess)
        return first;
    for (int rank = 0; rank < c->size && (first == ncclSuccess || first == ncclInProgress); rank++)
        first = queue_part(c, order, rank, source, result);
    ncclResult_t last = ncclGroupEnd();
    return first == ncclSuccess || first == ncclInProgress ? last : first;
}

static ncclResult_t queue(const communicator *c, const transfer_order *order, const char *source,
                          char *result, size_t length)
{
    ncclComm_t comm = c->nccl->comm;
    cudaStream_t stream = c->nccl->stream;
    size_t bytes = length * tch_dtype_size(order->dtype);
    switch (order->kind) {
    case ALL_REDUCE:
        return ncclAllReduce(source, result, length, types[order->dtype].type,
                             operations[order->reduction], comm, stream);
    case BROADCAST:
        return ncclBroadcast(source, result, bytes, ncclUint8, order->rank, comm, stream);
    case SEND:
        return ncclSend(source, bytes, ncclUint8, order->rank, comm, stream);
    case RECEIVE:
        return ncclRecv(result, bytes, ncclUint8, order->rank, comm, stream);
    case REDUCE_SCATTER:
    case ALL_GATHER:
        break;
    }
    return queue_parts(c, order, source, result);
}

static cudaStream_t stream_for(tch_scope *outer, const char *device)
{
    TCH_SCOPE(s, outer);
    tch_scope_set_device(s, device);
    return tch_stream_native(s, tch_scope_stream(s));
}

nccl_work *nccl_start(const mpi_call *call, const transfer_order *order, tch_tensor *source,
                      tch_tensor *result)
{
    tch_scope *s = call->s;
    communicator *c = call->c;
    if (order->weights != NULL)
        source = tch_mul_scalar(s, source, TCH_FLOAT(order->weights[c->rank]));
    const char *from = source != NULL ? tch_tensor_data(s, source) : NULL;
    char *to = tch_tensor_data(s, result);
    size_t length = (size_t)tch_tensor_numel(s, source != NULL ? source : result);
    cudaStream_t computing = stream_for(s, order->device);
    nccl_work *work = calloc(1, sizeof *work);
    if (!call_require(call, work != NULL, TCH_ERR_MEMORY, "out of memory") ||
        tch_handle_new(s, "NCCL work", work, end_work) == NULL)
        return NULL;
    work->c = c;
    work->other = order->kind == SEND || order->kind == RECEIVE ? order->rank : ALL_RANKS;
    int earlier = link_switch_device(call, c->nccl->device);
    if (link_settle(call, work->other) &&
        link_check_cuda(call, cudaEventCreateWithFlags(&work->ready, cudaEventDisableTiming)) &&
        link_check_cuda(call, cudaEventCreateWithFlags(&work->done, cudaEventDisableTiming)) &&
        link_check_cuda(call, cudaEventRecord(work->ready, computing)) &&
        link_check_cuda(call, cudaStreamWaitEvent(c->nccl->stream, work->ready, 0))) {
        work->is_running = true;
        if (link_check_nccl(call, queue(c, order, from, to, length)) &&
            link_settle(call, work->other))
            link_check_cuda(call, cudaEventRecord(work->done, c->nccl->stream));
    }
    link_restore_device(earlier, c->nccl->device);
    return work;
}

bool nccl_wait(const mpi_call *call, nccl_work *work)
{
    double start = MPI_Wtime();
    cudaError_t state = cudaErrorNotReady;
    while (link_settle(call, work->other) &&
           (state = cudaEventQuery(work->done)) == cudaErrorNotReady)
        link_pause(call, work->other, start);
    /* "Not ready" is kept as the thread's last error, which libtorch would take for its own. */
    (void)cudaGetLastError();
    work->is_running = state != cudaSuccess;
    return call_ok(call) && link_check_cuda(call, state);
}

#include "mpi/nccl.h"

#include <cuda_runtime_api.h>
#include <nccl.h>

#include "mpi/collectives.h"
#include "mpi/exchange.h"
#include "mpi/runtime.h"

#define GPU_PREFIX "cuda:"

struct nccl_link {
    ncclComm_t comm; /* NULL once it has been aborted */
    cudaStream_t stream;
    int device;
};

struct nccl_work {
    communicator *c;
    int other; /* the one other rank that takes part, or -1 for all */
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

static bool check_cuda(const mpi_call *call, cudaError_t error)
{
    return error == cudaSuccess
               ? call_ok(call)
               : call_fail(call, TCH_ERR_IO, "CUDA: %s", cudaGetErrorString(error));
}

static bool check_nccl(const mpi_call *call, ncclResult_t result)
{
    return result == ncclSuccess ? call_ok(call)
                                 : call_fail(call, TCH_ERR_IO, "NCCL: %s: %s",
                                             ncclGetErrorString(result), ncclGetLastError(NULL));
}

/* -1 for anything but a GPU. */
static int index_of(const char *device)
{
    size_t length = strlen(GPU_PREFIX);
    return strncmp(device, GPU_PREFIX, length) == 0 ? (int)strtol(device + length, NULL, 10) : -1;
}

/* Returns the thread's device, to be put back. */
static int switch_device(const mpi_call *call, int device)
{
    int earlier = device;
    if (check_cuda(call, cudaGetDevice(&earlier)) && earlier != device)
        check_cuda(call, cudaSetDevice(device));
    return earlier;
}

static void restore_device(int earlier, int device)
{
    if (earlier != device)
        cudaSetDevice(earlier);
}

bool nccl_serves(const communicator *c, const char *device)
{
    int index = index_of(device);
    return c->options.use_nccl && c->size > 1 && index >= 0 &&
           (c->nccl == NULL || c->nccl->device == index);
}

static bool connect_all(const mpi_call *call, int device)
{
    communicator *c = call->c;
    ncclUniqueId id = {0};
    if (c->rank == 0)
        check_nccl(call, ncclGetUniqueId(&id));
    tch_tensor *own = tch_tensor_from_data(call->s, &id, sizeof id, TCH_UINT8, TCH_INTS(sizeof id));
    tch_tensor_read(call->s, broadcast(call, tch_tensor_to_device(call->s, own, "cpu"), 0, "cpu"),
                    TCH_UINT8, &id, sizeof id);
    nccl_link *link = calloc(1, sizeof *link);
    if (!call_require(call, link != NULL, TCH_ERR_MEMORY, "out of memory"))
        return false;
    c->nccl = link;
    link->device = device;
    int earlier = switch_device(call, device);
    /* Nothing can interrupt the connecting, so first all ranks must have come this far. */
    if (check_cuda(call, cudaStreamCreateWithFlags(&link->stream, cudaStreamNonBlocking)) &&
        wait_for_all(call))
        check_nccl(call, ncclCommInitRank(&link->comm, c->size, id, c->rank));
    restore_device(earlier, device);
    return call_ok(call);
}

bool nccl_agree(const mpi_call *call, const intent *all, const char *device)
{
    for (int rank = 0; rank < call->c->size; rank++) {
        if (!all[rank].can_use_nccl)
            return false;
    }
    return call->c->nccl != NULL || connect_all(call, index_of(device));
}

bool nccl_can_do(const transfer_order *order)
{
    bool reduces = order->kind == ALL_REDUCE || order->kind == REDUCE_SCATTER;
    return !reduces || ((size_t)order->dtype < COUNT_OF(types) && types[order->dtype].exists);
}

static void abort_link(nccl_link *link)
{
    if (link->comm != NULL)
        ncclCommAbort(link->comm);
    link->comm = NULL;
}

void nccl_disconnect(communicator *c)
{
    if (c->nccl == NULL)
        return;
    /* No work is left, and unlike ncclCommDestroy this waits for no other rank. */
    abort_link(c->nccl);
    if (c->nccl->stream != NULL)
        cudaStreamDestroy(c->nccl->stream);
    free(c->nccl);
    c->nccl = NULL;
}

/* The scope releases this before the tensors, which are older, so their memory is not reused while
 * the GPU still has it. */
static void end_work(void *object)
{
    nccl_work *work = object;
    if (work->is_running) {
        abort_link(work->c->nccl);
        cudaStreamSynchronize(work->c->nccl->stream);
    }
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

static void queue(const mpi_call *call, const transfer_order *order, const char *source,
                  char *result, size_t length)
{
    ncclComm_t comm = call->c->nccl->comm;
    cudaStream_t stream = call->c->nccl->stream;
    size_t bytes = length * tch_dtype_size(order->dtype);
    switch (order->kind) {
    case ALL_REDUCE:
        check_nccl(call, ncclAllReduce(source, result, length, types[order->dtype].type,
                                       operations[order->reduction], comm, stream));
        break;
    case REDUCE_SCATTER:
    case ALL_GATHER:
        check_nccl(call, ncclGroupStart());
        for (int rank = 0; rank < call->c->size; rank++)
            check_nccl(call, queue_part(call->c, order, rank, source, result));
        check_nccl(call, ncclGroupEnd());
        break;
    case BROADCAST:
        check_nccl(call,
                   ncclBroadcast(source, result, bytes, ncclUint8, order->rank, comm, stream));
        break;
    case SEND:
        check_nccl(call, ncclSend(source, bytes, ncclUint8, order->rank, comm, stream));
        break;
    case RECEIVE:
        check_nccl(call, ncclRecv(result, bytes, ncclUint8, order->rank, comm, stream));
        break;
    }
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
    work->other = order->kind == SEND || order->kind == RECEIVE ? order->rank : -1;
    int earlier = switch_device(call, c->nccl->device);
    if (check_cuda(call, cudaEventCreateWithFlags(&work->ready, cudaEventDisableTiming)) &&
        check_cuda(call, cudaEventCreateWithFlags(&work->done, cudaEventDisableTiming)) &&
        check_cuda(call, cudaEventRecord(work->ready, computing)) &&
        check_cuda(call, cudaStreamWaitEvent(c->nccl->stream, work->ready, 0))) {
        work->is_running = true;
        queue(call, order, from, to, length);
        check_cuda(call, cudaEventRecord(work->done, c->nccl->stream));
    }
    restore_device(earlier, c->nccl->device);
    return work;
}

bool nccl_wait(const mpi_call *call, nccl_work *work)
{
    communicator *c = call->c;
    double start = MPI_Wtime();
    cudaError_t state = cudaErrorNotReady;
    while (call_ok(call) && (state = cudaEventQuery(work->done)) == cudaErrorNotReady) {
        ncclResult_t failure = ncclSuccess;
        if (check_nccl(call, ncclCommGetAsyncError(c->nccl->comm, &failure)))
            check_nccl(call, failure);
        comm_listen(c);
        for (int rank = 0; rank < c->size && call_ok(call); rank++) {
            if (work->other < 0 || work->other == rank)
                exchange_check_rank(call, rank, 0);
        }
        if (MPI_Wtime() - start > c->options.timeout)
            call_give_up(call, "NCCL has not finished in %g seconds", c->options.timeout);
        runtime_pause(MPI_Wtime() - start);
    }
    /* "Not ready" is kept as the thread's last error, which libtorch would take for its own. */
    (void)cudaGetLastError();
    work->is_running = state != cudaSuccess;
    return call_ok(call) && check_cuda(call, state);
}

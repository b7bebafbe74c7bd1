#include "nccl_mock.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cuda_runtime_api.h>
#include <nccl.h>

#include "support.h"

enum {
    MOST_ELEMENTS = 4,
    POLLS_TO_LAUNCH = 3,
    MILLISECONDS_TO_END = 30000
};

/* What a rank shows the other. */
typedef struct {
    _Atomic bool has_joined, has_let_go, is_woken;
    _Atomic int launches;
    float sent[2][MOST_ELEMENTS]; /* by the parity of the launch */
} mock_rank;

static mock_rank *own, *other;

static struct ncclComm {
    enum {
        CONNECTING,
        READY,
        LAUNCHING,
        FINALIZING,
        FINALIZED
    } phase;
    int polls;
    const float *source;
    float *result;
    size_t count;
} only_comm;

struct CUevent_st {
    int launches; /* that came before it */
};

static mock_behaviour behaviour;
static const char *_Atomic ending;
static double skipped_seconds;

void mock_start(mock_behaviour own_behaviour)
{
    static MPI_Win window = MPI_WIN_NULL;
    if (window == MPI_WIN_NULL) {
        MPI_Win_allocate_shared(sizeof *own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
        MPI_Win_shared_query(window, 1 - rank, &(MPI_Aint){0}, &(int){0}, &other);
    }
    memset(own, 0, sizeof *own);
    behaviour = own_behaviour;
    ending = NULL;
    MPI_Barrier(MPI_COMM_WORLD);
}

void mock_wake(void)
{
    other->is_woken = true;
}

const char *mock_ending(void)
{
    for (int waited = 0; ending == NULL && waited < MILLISECONDS_TO_END; waited++)
        usleep(1000);
    return ending != NULL ? ending : "alive";
}

double MPI_Wtime(void)
{
    return PMPI_Wtime() + skipped_seconds;
}

/* ---- NCCL ---- */

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    *id = (ncclUniqueId){{1}};
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int own_rank,
                                    ncclConfig_t *config)
{
    expect(size == 2 && id.internal[0] == 1 && own_rank == rank && config->blocking == 0);
    only_comm = (struct ncclComm){.phase = CONNECTING};
    *comm = &only_comm;
    own->has_joined = behaviour != MOCK_FAILS_TO_CONNECT;
    return own->has_joined ? ncclInProgress : ncclSystemError;
}

ncclResult_t ncclAllReduce(const void *source, void *result, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    (void)stream;
    expect(count <= MOST_ELEMENTS && type == ncclFloat32 && op == ncclSum && comm->phase == READY);
    while (behaviour == MOCK_HANGS && !own->is_woken)
        usleep(1000);
    if (behaviour == MOCK_FAILS_TO_REDUCE || behaviour == MOCK_HANGS)
        return ncclInternalError;
    *comm = (struct ncclComm){LAUNCHING, 0, source, result, count};
    return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state)
{
    if (comm->phase == CONNECTING && other->has_joined) {
        comm->phase = READY;
    } else if (comm->phase == LAUNCHING && ++comm->polls == POLLS_TO_LAUNCH) {
        memcpy(own->sent[(own->launches + 1) % 2], comm->source, comm->count * sizeof(float));
        own->launches++;
        comm->phase = READY;
    } else if (comm->phase == FINALIZING && other->has_let_go) {
        comm->phase = FINALIZED;
    }
    *state = comm->phase == READY || comm->phase == FINALIZED ? ncclSuccess : ncclInProgress;
    return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm)
{
    if (comm->phase != READY)
        return ncclInvalidUsage;
    comm->phase = FINALIZING;
    own->has_let_go = true;
    return ncclInProgress;
}

static ncclResult_t end_as(const char *how)
{
    own->has_let_go = true;
    while (!other->has_let_go)
        usleep(1000);
    ending = how;
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    return end_as(comm->phase == FINALIZED ? "destroyed" : "destroyed too early");
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    (void)comm;
    return end_as("aborted");
}

/* ---- The CUDA runtime ---- */

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    (void)flags;
    *event = calloc(1, sizeof **event);
    return *event != NULL ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    free(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    (void)stream;
    event->launches = own->launches;
    return cudaSuccess;
}

/* An event that was recorded before its transfer's launch is done at once, with no result. */
cudaError_t cudaEventQuery(cudaEvent_t event)
{
    skipped_seconds += behaviour == MOCK_TIME_FLIES ? 3600 : 0;
    int launch = event->launches;
    if (other->launches < launch)
        return cudaErrorNotReady;
    for (size_t i = 0; i < only_comm.count; i++)
        only_comm.result[i] = own->sent[launch % 2][i] + other->sent[launch % 2][i];
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    (void)flags;
    *stream = NULL;
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    (void)stream, (void)event, (void)flags;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    (void)stream;
    return cudaSuccess;
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

/* ---- The functions of libtorchc that name a device ---- */

#define REAL(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

static const char *real_device(const char *device)
{
    return device != NULL && strcmp(device, "cuda:0") == 0 ? "cpu" : device;
}

const char *tch_tensor_device(tch_scope *scope, tch_tensor *t)
{
    return tch_tensor_dtype(scope, t) == TCH_FLOAT32 ? "cuda:0" : REAL(tch_tensor_device)(scope, t);
}

tch_status tch_scope_set_device(tch_scope *scope, const char *device)
{
    return REAL(tch_scope_set_device)(scope, real_device(device));
}

tch_tensor *tch_tensor_to_device(tch_scope *scope, tch_tensor *t, const char *device)
{
    return REAL(tch_tensor_to_device)(scope, t, real_device(device));
}

tch_tensor *tch_empty_with(tch_scope *scope, tch_ints size, tch_dtype dtype, tch_layout layout,
                           const char *device, tch_scalar pin_memory, tch_memory_format format)
{
    return REAL(tch_empty_with)(scope, size, dtype, layout, real_device(device), pin_memory,
                                format);
}

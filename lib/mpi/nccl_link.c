/* Both ncclCommDestroy and ncclCommAbort wait until the machine's other ranks have let go of their
 * communicators, which a rank that hangs never does. So a thread of its own ends each link. */
#include "mpi/nccl_link.h"

#include <pthread.h>
#include <time.h>

#include "mpi/collectives.h"
#include "mpi/exchange.h"
#include "mpi/runtime.h"

enum {
    NANOSECONDS_PER_MILLISECOND = 1000000,
    MILLISECONDS_TO_CANCEL = 1000,
    MILLISECONDS_TO_END = 10000
};

bool link_check_cuda(const mpi_call *call, cudaError_t error)
{
    return error == cudaSuccess ? call_ok(call)
                                : call_fail_everywhere(call, TCH_ERR_IO, "rank %d failed: CUDA: %s",
                                                       call->c->rank, cudaGetErrorString(error));
}

bool link_check_nccl(const mpi_call *call, ncclResult_t result)
{
    return result == ncclSuccess || result == ncclInProgress
               ? call_ok(call)
               : call_fail_everywhere(call, TCH_ERR_IO, "rank %d failed: NCCL: %s: %s",
                                      call->c->rank, ncclGetErrorString(result),
                                      ncclGetLastError(NULL));
}

int link_switch_device(const mpi_call *call, int device)
{
    int earlier = device;
    if (link_check_cuda(call, cudaGetDevice(&earlier)) && earlier != device)
        link_check_cuda(call, cudaSetDevice(device));
    return earlier;
}

void link_restore_device(int earlier, int device)
{
    if (earlier != device)
        cudaSetDevice(earlier);
}

/* ---- Waiting ---- */

static bool is_in_progress(const mpi_call *call)
{
    const communicator *c = call->c;
    ncclResult_t state = ncclSuccess;
    return call_ok(call) &&
           call_require(call, !c->nccl->is_ending, TCH_ERR_IO, "the communicator has ended: %s",
                        c->failure.text) &&
           link_check_nccl(call, ncclCommGetAsyncError(c->nccl->comm, &state)) &&
           link_check_nccl(call, state) && state == ncclInProgress;
}

void link_pause(const mpi_call *call, int other, double start)
{
    communicator *c = call->c;
    comm_listen(c);
    for (int rank = 0; rank < c->size && call_ok(call); rank++) {
        if (other == ALL_RANKS || other == rank)
            exchange_check_rank(call, rank, 0);
    }
    if (call_ok(call) && MPI_Wtime() - start > c->options.timeout)
        call_give_up(call, "NCCL has not finished in %g seconds", c->options.timeout);
    runtime_pause(MPI_Wtime() - start);
}

bool link_settle(const mpi_call *call, int other)
{
    double start = MPI_Wtime();
    while (is_in_progress(call))
        link_pause(call, other, start);
    return call_ok(call);
}

bool link_connect(const mpi_call *call, int device)
{
    communicator *c = call->c;
    ncclUniqueId id = {0};
    if (c->rank == 0)
        link_check_nccl(call, ncclGetUniqueId(&id));
    tch_tensor *own = tch_tensor_from_data(call->s, &id, sizeof id, TCH_UINT8, TCH_INTS(sizeof id));
    tch_tensor_read(call->s, broadcast(call, tch_tensor_to_device(call->s, own, "cpu"), 0, "cpu"),
                    TCH_UINT8, &id, sizeof id);
    nccl_link *link = call_ok(call) ? calloc(1, sizeof *link) : NULL;
    if (link == NULL)
        return call_fail(call, TCH_ERR_MEMORY, "out of memory");
    c->nccl = link;
    link->device = device;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    int earlier = link_switch_device(call, device);
    if (call_ok(call) &&
        link_check_cuda(call, cudaStreamCreateWithFlags(&link->stream, cudaStreamNonBlocking)))
        link_check_nccl(call, ncclCommInitRankConfig(&link->comm, c->size, id, c->rank, &config));
    link_restore_device(earlier, device);
    return link_settle(call, ALL_RANKS);
}

/* ---- Ending ---- */

static void sleep_a_millisecond(void)
{
    nanosleep(&(struct timespec){0, NANOSECONDS_PER_MILLISECOND}, NULL);
}

/* Finalizing delivers the sends that are still queued, which an abort would drop. */
static bool finalize(nccl_link *link)
{
    ncclResult_t state = link->must_abort ? ncclInProgress : ncclCommFinalize(link->comm);
    while (state == ncclInProgress && !link->must_abort) {
        sleep_a_millisecond();
        if (ncclCommGetAsyncError(link->comm, &state) != ncclSuccess)
            return false;
    }
    return state == ncclSuccess;
}

static void *end_link(void *data)
{
    nccl_link *link = data;
    /* This fails if the process is exiting and CUDA has shut down, or if the GPU has been lost. */
    if (cudaSetDevice(link->device) != cudaSuccess)
        link->must_abort = true;
    if (finalize(link))
        ncclCommDestroy(link->comm);
    else
        ncclCommAbort(link->comm);
    link->has_ended = true;
    return NULL;
}

static void start_ending(nccl_link *link, bool must_abort)
{
    if (must_abort)
        link->must_abort = true;
    if (link->is_ending)
        return;
    link->is_ending = true;
    pthread_t thread;
    if (link->comm == NULL) {
        link->has_ended = true;
    } else if (pthread_create(&thread, NULL, end_link, link) == 0) {
        pthread_detach(thread);
    } else {
        int earlier = link->device;
        cudaGetDevice(&earlier);
        link->must_abort = true;
        end_link(link);
        link_restore_device(earlier, link->device);
    }
}

static void await_end(const nccl_link *link, int milliseconds)
{
    while (!link->has_ended && milliseconds-- > 0)
        sleep_a_millisecond();
}

void link_cancel(nccl_link *link)
{
    start_ending(link, true);
    /* The abort first stops a call that NCCL has yet to put on the stream. */
    if (!link->was_awaited)
        await_end(link, MILLISECONDS_TO_CANCEL);
    link->was_awaited = true;
    cudaStreamSynchronize(link->stream);
}

void nccl_leave(communicator *c)
{
    if (c->nccl != NULL)
        start_ending(c->nccl, comm_knows_of_failure(c));
}

void nccl_await_end(communicator *c)
{
    if (c->nccl != NULL)
        await_end(c->nccl, MILLISECONDS_TO_END);
}

bool nccl_disconnect(communicator *c)
{
    nccl_link *link = c->nccl;
    if (link != NULL && !link->has_ended)
        return false;
    if (link != NULL && link->stream != NULL)
        cudaStreamDestroy(link->stream);
    free(link);
    c->nccl = NULL;
    return true;
}

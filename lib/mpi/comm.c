/* Opening a communicator. */
#include "base/options.h"
#include "mpi/call.h"
#include "mpi/runtime.h"

static const tch_mpi_options default_options = TCH_MPI_OPTIONS_INIT;

void tch_mpi_options_init(tch_mpi_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

static bool prepare(const mpi_call *call, bool may_initialize, const tch_mpi_options *given,
                    tch_mpi_options *options)
{
    *options = default_options;
    if (!call_read_options(call, options, given) ||
        !call_require(call, options->timeout > 0, TCH_ERR_RANGE, "'timeout' must be above 0"))
        return false;
    const char *obstacle = runtime_start(may_initialize);
    return call_require(call, obstacle == NULL, TCH_ERR_ARGUMENT, "%s", obstacle);
}

static bool duplicate(const mpi_call *call, MPI_Comm original, communicator *c)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int is_done = 0;
    double start = MPI_Wtime();
    call_check_mpi(call, MPI_Comm_idup(original, &c->mpi, &request));
    while (call_ok(call) && call_check_mpi(call, MPI_Test(&request, &is_done, MPI_STATUS_IGNORE)) &&
           !is_done) {
        if (MPI_Wtime() - start > c->options.timeout)
            call_give_up(call, "not every rank has come in %g seconds", c->options.timeout);
        runtime_pause(MPI_Wtime() - start);
    }
    return call_ok(call) &&
           call_check_mpi(call, MPI_Comm_set_errhandler(c->mpi, MPI_ERRORS_RETURN));
}

static bool find_place(const mpi_call *call, communicator *c)
{
    MPI_Comm machine = MPI_COMM_NULL;
    return call_check_mpi(call, MPI_Comm_rank(c->mpi, &c->rank)) &&
           call_check_mpi(call, MPI_Comm_split_type(c->mpi, MPI_COMM_TYPE_SHARED, c->rank,
                                                    MPI_INFO_NULL, &machine)) &&
           call_check_mpi(call, MPI_Comm_rank(machine, &c->local_rank)) &&
           call_check_mpi(call, MPI_Comm_free(&machine));
}

static tch_mpi_comm *open_on(const mpi_call *call, MPI_Comm original,
                             const tch_mpi_options *options)
{
    int size = 0;
    if (!call_check_mpi(call, MPI_Comm_size(original, &size)))
        return NULL;
    communicator *c = calloc(1, sizeof *c + (size_t)size * sizeof(peer));
    if (!call_require(call, c != NULL, TCH_ERR_MEMORY, "out of memory"))
        return NULL;
    c->size = size;
    c->options = *options;
    /* On failure the memory stays: MPI may yet write the duplicate into it. */
    if (!duplicate(call, original, c) || !find_place(call, c))
        return NULL; // NOLINT(clang-analyzer-unix.Malloc)
    runtime_add(c);
    return tch_handle_new(call->caller, COMM_KIND, c, runtime_release);
}

tch_mpi_comm *tch_mpi_world(tch_scope *s, const tch_mpi_options *options)
{
    MPI_CALL(call, s, NULL);
    tch_mpi_options chosen;
    return prepare(call, true, options, &chosen) ? open_on(call, MPI_COMM_WORLD, &chosen) : NULL;
}

tch_mpi_comm *tch_mpi_comm_from_handle(tch_scope *s, int handle, const tch_mpi_options *options)
{
    MPI_CALL(call, s, NULL);
    tch_mpi_options chosen;
    if (!prepare(call, false, options, &chosen))
        return NULL;
    /* Open MPI gives a null pointer for a number that it does not know. */
    MPI_Comm original = MPI_Comm_f2c(handle);
    int joins_two_groups = 0;
    return call_require(call, original != MPI_COMM_NULL && original != 0, TCH_ERR_ARGUMENT,
                        "%d is not the handle of a communicator that this process is in", handle) &&
                   call_check_mpi(call, MPI_Comm_test_inter(original, &joins_two_groups)) &&
                   call_require(call, !joins_two_groups, TCH_ERR_ARGUMENT,
                                "this is an intercommunicator: use MPI_Intercomm_merge first")
               ? open_on(call, original, &chosen)
               : NULL;
}

int tch_mpi_rank(const tch_mpi_comm *comm)
{
    const communicator *c = communicator_of(comm);
    return c != NULL ? c->rank : -1;
}

int tch_mpi_size(const tch_mpi_comm *comm)
{
    const communicator *c = communicator_of(comm);
    return c != NULL ? c->size : 0;
}

int tch_mpi_local_rank(const tch_mpi_comm *comm)
{
    const communicator *c = communicator_of(comm);
    return c != NULL ? c->local_rank : -1;
}

/* Usage: ranks all FOLDER, or ranks ENDING. The first prints a line for each test. */
#include "support.h"

tch_scope *s;
tch_mpi_comm *world;
int rank;
const char *folder;
size_t bytes_sent;

enum {
    MOST_CALLS_TO_WIND_UP = 1000
};

static int failures;

/* MPI's profiling interface. */
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    bytes_sent += (size_t)count;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

void expect_at(const char *file, int line, bool holds, const char *what)
{
    if (holds)
        return;
    failures++;
    printf("# %s:%d: rank %d expected %s; its scope has %s \"%s\"\n", file, line, rank, what,
           tch_status_name(tch_scope_status(s)), tch_scope_message(s));
}

void expect_error_at(const char *file, int line, tch_status status, const char *text)
{
    expect_at(file, line, tch_scope_status(s) == status && strstr(tch_scope_message(s), text),
              text);
    tch_scope_clear_error(s);
}

bool are_close(tch_tensor *a, tch_tensor *b, double distance)
{
    return tch_is_same_size(s, a, b) && tch_tensor_dtype(s, a) == tch_tensor_dtype(s, b) &&
           tch_allclose_with(s, a, b, 0, distance, false);
}

void start_again(void)
{
    tch_mpi_options options = TCH_MPI_OPTIONS_INIT;
    options.timeout = 100;
    world = tch_mpi_world(s, &options);
}

/* Later calls free the memory of transfers that were cut short. */
static void call_until_count_is(tch_mpi_comm *lasting, int64_t handles)
{
    int is_over = 0;
    for (int calls = 0; calls < MOST_CALLS_TO_WIND_UP && !is_over; calls++) {
        tch_scope *temporary = tch_scope_open(NULL);
        tch_mpi_barrier(temporary, lasting);
        tch_scope_close(temporary);
        is_over = tch_memory_total_count() == handles;
        MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
}

static void run(const listed_test *test, tch_mpi_comm *lasting)
{
    int64_t handles = tch_memory_total_count();
    failures = 0;
    s = tch_scope_open(NULL);
    tch_manual_seed(s, 1);
    start_again();
    test->run();
    expect(tch_scope_status(s) == TCH_OK);
    tch_scope_close(s);
    s = NULL;
    call_until_count_is(lasting, handles);
    expect(tch_memory_total_count() == handles);
    MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%s %s\n", failures == 0 ? "passed" : "failed", test->name);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc == 2)
        return run_ending(argv[1]);
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    folder = argv[2];
    tch_scope *outer = tch_scope_open(NULL);
    tch_mpi_comm *lasting = tch_mpi_world(outer, NULL);
    for (const listed_test *test = first_test; test != NULL; test = test->next) {
        if (strcmp(argv[1], "all") == 0 || strcmp(argv[1], test->name) == 0)
            run(test, lasting);
    }
    tch_scope_close(outer);
    return MPI_Finalize();
}

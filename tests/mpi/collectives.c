/* Where the parts of tensors go. tests/mpi/oracle.py checks the arithmetic of each dtype. */
#include <sys/mman.h>
#include <time.h>

#include "support.h"

/* Any rank can make any other's tensor. Its numbers are small integers, so sums are exact. */
static tch_tensor *tensor_of(int owner, int64_t rows, int64_t columns)
{
    tch_manual_seed(s, (uint64_t)(owner + RANKS * (rows + 1000 * columns)));
    tch_tensor *t =
        tch_round(s, tch_mul_scalar(s, tch_randn(s, TCH_INTS(columns, rows)), TCH_INT(9)));
    return owner % 2 == 0 ? tch_t(s, t) : tch_contiguous(s, tch_t(s, t));
}

static void try_each_collective(tch_mpi_comm *comm, int64_t rows, int64_t columns)
{
    int size = tch_mpi_size(comm);
    int own = tch_mpi_rank(comm);
    tch_tensor *all[RANKS];
    tch_tensor *uneven[RANKS];
    for (int i = 0; i < size; i++) {
        all[i] = tensor_of(i, rows, columns);
        uneven[i] = tensor_of(i, rows * i, columns);
    }
    tch_tensor *sum = tch_sum_dim(s, tch_stack(s, (tch_tensors){all, (size_t)size}), TCH_INTS(0));
    expect(are_close(tch_mpi_all_reduce(s, comm, all[own], TCH_MPI_SUM), sum, 0));
    expect(are_close(tch_mpi_reduce_scatter(s, comm, all[own], TCH_MPI_SUM),
                     tch_tensor_split(s, sum, size).data[own], 0));
    expect(are_close(tch_mpi_all_gather(s, comm, uneven[own]),
                     tch_cat(s, (tch_tensors){uneven, (size_t)size}), 0));
    for (int root = 0; root < size; root++) {
        tch_tensor *copy =
            tch_mpi_broadcast(s, comm, own == root ? all[root] : tch_tensor_none(), root);
        expect(are_close(copy, all[root], 0));
        tch_zero_(s, copy);
    }
    expect(are_close(all[own], tensor_of(own, rows, columns), 0));
}

TEST(collectives_on_any_shape_and_count_of_ranks)
{
    expect(tch_mpi_rank(world) == rank && tch_mpi_size(world) == RANKS);
    expect(tch_mpi_local_rank(world) == rank);
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, rank == 1, -rank, &part);
    tch_mpi_comm *smaller = tch_mpi_comm_from_handle(s, MPI_Comm_c2f(part), NULL);
    MPI_Comm_free(&part);
    expect(tch_mpi_size(smaller) == (rank == 1 ? 1 : 2) && tch_mpi_rank(smaller) == (rank == 0));

    static const int64_t shapes[][2] = {{0, 0}, {0, 3}, {4, 0}, {1, 1},    {2, 1},
                                        {3, 5}, {7, 2}, {8, 9}, {401, 307}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        try_each_collective(world, shapes[i][0], shapes[i][1]);
        try_each_collective(smaller, shapes[i][0], shapes[i][1]);
    }
}

TEST(every_rank_gets_the_same_bits)
{
    tch_manual_seed(s, (uint64_t)rank);
    tch_tensor *mean = tch_mpi_all_reduce(s, world, tch_randn(s, TCH_INTS(1000)), TCH_MPI_MEAN);
    expect(are_close(mean, tch_mpi_broadcast(s, world, mean, 2), 0));
}

TEST(a_tensor_goes_round_while_the_host_uses_the_same_tags)
{
    int numbers[3] = {0};
    MPI_Request requests[3];
    for (int tag = 0; tag < 3; tag++)
        MPI_Irecv(&numbers[tag], 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &requests[tag]);

    tch_tensor *t = rank == 0 ? tensor_of(0, 3, 2) : tch_mpi_receive(s, world, rank - 1);
    tch_mpi_send(s, world, tch_add_scalar(s, t, TCH_INT(1)), (rank + 1) % RANKS);
    if (rank == 0)
        expect(are_close(tch_mpi_receive(s, world, 2), tch_add_scalar(s, t, TCH_INT(RANKS)), 0));
    expect(tch_mpi_barrier(s, world) == TCH_OK);

    for (int tag = 0; tag < 3; tag++)
        MPI_Send(&tag, 1, MPI_INT, rank, tag, MPI_COMM_WORLD);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    expect(numbers[1] == 1 && numbers[2] == 2);
}

TEST(a_barrier_holds_every_rank)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/came", folder);
    if (rank == 2) {
        nanosleep(&(struct timespec){0, 50000000}, NULL);
        tch_tensor_save(s, tch_ones(s, TCH_INTS(1)), strcat(path, ".npy"));
    }
    tch_mpi_barrier(s, world);
    snprintf(path, sizeof path, "%s/came.npy", folder);
    expect(tch_tensor_item(s, tch_tensor_load(s, path)) == 1);
}

TEST(more_elements_than_an_int_can_count)
{
    const int64_t count = (INT64_C(1) << 31) + 3;
    const int64_t step = count / 97;
    if (rank == 0) {
        /* Pages that are only read take no memory. */
        uint8_t *data = mmap(NULL, (size_t)count, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        for (int64_t i = count - 1; i >= 0; i -= step)
            data[i] = (uint8_t)(1 + i / step);
        tch_mpi_send(s, world,
                     tch_tensor_borrow(s, data, (size_t)count, TCH_UINT8, TCH_INTS(count),
                                       TCH_ABSENT(tch_ints), NULL, NULL),
                     1);
        munmap(data, (size_t)count);
    } else if (rank == 1) {
        tch_pointer *received = tch_pointer_from_tensor(s, tch_mpi_receive(s, world, 0));
        const uint8_t *data = tch_pointer_data(received);
        expect(tch_pointer_capacity(received) == (size_t)count);
        for (int64_t i = count - 1; data != NULL && i > 0; i -= step)
            expect(data[i] == 1 + i / step && data[i - 1] == 0);
    }
    tch_mpi_barrier(s, world);
}

TEST(a_manual_scope_leaves_results_to_the_caller)
{
    tch_scope *manual = tch_scope_open_manual(s);
    tch_mpi_comm *comm = tch_mpi_world(manual, NULL);
    tch_tensor *sum = tch_mpi_all_reduce(manual, comm, tch_ones(s, TCH_INTS(1)), TCH_MPI_SUM);
    tch_scope_close(manual);
    expect(tch_tensor_item(s, sum) == RANKS && tch_release(sum) && tch_release(comm));
}

TEST(shards_hold_each_example_once)
{
    for (int64_t size = 0; size < 8; size++) {
        tch_tensor *numbers = tch_arange(s, TCH_INT(size));
        tch_dataset *shard =
            tch_mpi_shard(s, world, tch_dataset_from_tensors(s, TCH_TENSORS(numbers)));
        tch_tensors batch;
        bool has_any = tch_loader_next(s, tch_loader_new(s, shard, 8, NULL), &batch);
        expect(has_any == (size > rank));
        tch_tensor *all =
            tch_mpi_all_gather(s, world, has_any ? batch.data[0] : tch_narrow(s, numbers, 0, 0, 0));
        expect(are_close(tch_msort(s, all), numbers, 0));
    }
}

/* Whatever goes wrong on one rank ends in an error on each that waits for it. */
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static tch_tensor *ones(int64_t length)
{
    return tch_ones(s, TCH_INTS(length));
}

/* Also starts again, for the next try. */
#define expect_everywhere(status, text) (expect_error(status, text), start_again())

TEST(ranks_that_disagree_on_a_call)
{
    tch_mpi_all_reduce(s, world, ones(rank == 2 ? 4 : 3), TCH_MPI_SUM);
    expect_everywhere(TCH_ERR_ARGUMENT, "rank 0 has float32 [3], but rank 2 has float32 [4]");
    tch_mpi_all_gather(s, world,
                       tch_tensor_to_dtype(s, ones(2), rank == 1 ? TCH_INT32 : TCH_FLOAT32));
    expect_everywhere(TCH_ERR_ARGUMENT, "rank 1 has int32 [2]");
    tch_mpi_all_reduce(s, world, ones(3), rank == 1 ? TCH_MPI_MAX : TCH_MPI_SUM);
    expect_everywhere(TCH_ERR_ARGUMENT,
                      "for a sum, but rank 1 called tch_mpi_all_reduce for a max");
    tch_mpi_broadcast(s, world, ones(3), rank / 2);
    expect_everywhere(TCH_ERR_ARGUMENT,
                      "from rank 0, but rank 2 called tch_mpi_broadcast from rank 1");

    if (rank < 2)
        tch_mpi_send(s, world, ones(1), 1 - rank);
    tch_mpi_barrier(s, world);
    expect_everywhere(TCH_ERR_ARGUMENT, "to rank 1, but rank 1 called tch_mpi_send to rank 0");

    tch_mpi_replica *replica =
        tch_mpi_replicate_module(s, world, tch_nn_linear(s, 1, 1, NULL), NULL);
    if (rank == 1)
        tch_mpi_barrier(s, world);
    else
        tch_mpi_backward(s, replica, tch_tensor_none(), 1);
    expect_error(TCH_ERR_ARGUMENT,
                 "rank 0 called tch_mpi_backward, but rank 1 called tch_mpi_barrier");
}

TEST(ranks_with_different_modules)
{
    tch_mpi_replicate_module(s, world, tch_nn_linear(s, rank == 2 ? 3 : 2, rank == 2 ? 2 : 3, NULL),
                             NULL);
    expect_everywhere(TCH_ERR_ARGUMENT, "rank 0 has a parameter 'weight' of float32 [3, 2] where "
                                        "rank 2 has a parameter 'weight' of float32 [2, 3]");
    tch_module *layers[] = {rank == 1 ? tch_nn_tanh(s) : tch_nn_relu(s), tch_nn_relu(s)};
    tch_mpi_replicate_module(s, world, tch_nn_sequential(s, (tch_modules){layers, 2}), NULL);
    expect_everywhere(TCH_ERR_ARGUMENT, "a ReLU at '0' where rank 1 has a Tanh at '0'");
    tch_mpi_replicate_module(s, world, tch_nn_sequential(s, (tch_modules){&layers[1], rank != 1}),
                             NULL);
    expect_everywhere(TCH_ERR_ARGUMENT, "where rank 1 has nothing more");

    tch_module *m = tch_nn_linear(s, 1, 1, NULL);
    tch_mpi_replica *replica = tch_mpi_replicate_module(s, world, m, NULL);
    tch_tensor_set_requires_grad(s, tch_module_parameter(s, m, rank == 2 ? "bias" : "weight"),
                                 false);
    expect(tch_mpi_backward(s, replica, tch_sum(s, tch_module_forward(s, m, ones(1))), 1) == 0);
    expect_error(TCH_ERR_ARGUMENT, "ranks 0 and 2 differ");
}

TEST(a_failed_scope_tells_the_others_and_ends_the_communicator)
{
    if (rank == 1)
        tch_scope_fail(s, TCH_ERR_FORMAT, "bad example");
    expect(tch_mpi_all_reduce(s, world, ones(1), TCH_MPI_SUM) == NULL);
    expect_error(rank == 1 ? TCH_ERR_FORMAT : TCH_ERR_IO,
                 rank == 1 ? "bad example" : "tch_mpi_all_reduce: rank 1 failed: bad example");
    tch_mpi_barrier(s, world);
    expect_everywhere(TCH_ERR_IO, "has ended: rank 1 failed: bad example");
    expect(tch_tensor_item(s, tch_mpi_all_reduce(s, world, ones(1), TCH_MPI_SUM)) == RANKS);
}

static void count_message(tch_log_level level, const char *message, void *count)
{
    *(int *)count += level == TCH_LOG_ERROR && strstr(message, "'root'") != NULL;
}

TEST(an_error_that_nobody_reads_is_logged)
{
    int count = 0;
    tch_log_set_handler(count_message, &count);
    tch_scope *unread = tch_scope_open(NULL);
    tch_mpi_broadcast(unread, world, ones(1), RANKS);
    tch_mpi_barrier(unread, world);
    tch_scope_close(unread);
    tch_log_set_handler(NULL, NULL);
    expect(count == 1);
}

TEST(a_rank_that_leaves_matters_only_to_those_who_wait_for_it)
{
    if (rank == 0) {
        tch_drop(s, world);
        return;
    }
    for (int i = 0; i < 100; i++) {
        if (rank == 1)
            tch_mpi_send(s, world, ones(50000), 2);
        else
            expect(tch_tensor_numel(s, tch_mpi_receive(s, world, 1)) == 50000);
    }
    /* Rank 2 waits for rank 1, which waits for rank 0. */
    tch_mpi_receive(s, world, rank - 1);
    expect_error(TCH_ERR_IO, "rank 0 has left, but rank 1 still waits for it");
}

static bool fail_on_rank_2(tch_scope *scope, tch_grad_hook *self, tch_tensor *grad,
                           tch_tensor **replacement, void *context)
{
    (void)self, (void)grad, (void)replacement, (void)context;
    return rank != 2 || tch_scope_fail(scope, TCH_ERR_RANGE, "overflow") == TCH_OK;
}

TEST(a_rank_that_fails_with_buckets_under_way)
{
    tch_module *m =
        tch_nn_sequential(s, TCH_MODULES(tch_nn_linear(s, 500, 500, NULL), tch_nn_tanh(s),
                                         tch_nn_linear(s, 500, 500, NULL)));
    tch_mpi_replica *replica = tch_mpi_replicate_module(s, world, m, NULL);
    tch_tensor *x = ones(500);
    tch_tensor_set_requires_grad(s, x, true);
    x = tch_exp(s, x);
    tch_tensor_register_hook(s, x, fail_on_rank_2, NULL, NULL);
    expect(tch_mpi_backward(s, replica, tch_sum(s, tch_module_forward(s, m, x)), 1) == 0);
    expect_everywhere(rank == 2 ? TCH_ERR_RANGE : TCH_ERR_IO, "overflow");
    expect(tch_tensor_item(s, tch_sum(s, tch_mpi_all_reduce(s, world, ones(100000),
                                                            TCH_MPI_SUM))) == 100000 * RANKS);
}

TEST(a_rank_that_runs_out_of_memory)
{
    tch_tensor *large = ones(1 << 20);
    if (rank == 1)
        tch_memory_set_max_bytes(tch_memory_total_bytes() + 100000);
    tch_mpi_all_reduce(s, world, large, TCH_MPI_SUM);
    tch_memory_set_max_bytes(0);
    expect_error(rank == 1 ? TCH_ERR_MEMORY : TCH_ERR_IO, rank == 1 ? "" : "rank 1 failed");
}

/* Each rank has a communicator of its own, so that it sees only its own error. */
static tch_mpi_comm *alone(void)
{
    return tch_mpi_comm_from_handle(s, MPI_Comm_c2f(MPI_COMM_SELF), NULL);
}

TEST(bad_arguments)
{
    tch_tensor *integers = tch_arange(s, TCH_INT(3));
    tch_mpi_all_reduce(s, alone(), integers, TCH_MPI_MEAN);
    expect_error(TCH_ERR_TYPE, "no mean of int64");
    tch_mpi_all_reduce(s, alone(), integers, (tch_mpi_reduction)-1);
    expect_error(TCH_ERR_ARGUMENT, "-1 is not a tch_mpi_reduction");
    tch_mpi_reduce_scatter(s, alone(), tch_sum(s, integers), TCH_MPI_SUM);
    expect_error(TCH_ERR_RANGE, "no rows");
    tch_mpi_all_gather(s, alone(), tch_to_sparse(s, integers));
    expect_error(TCH_ERR_TYPE, "tch_to_dense");
    tch_mpi_all_gather(s, alone(), tch_quantize_per_tensor(s, ones(1), 1, 0, TCH_QINT8));
    expect_error(TCH_ERR_TYPE, "tch_dequantize");
    tch_mpi_all_gather(s, alone(), tch_tensor_to_device(s, integers, "meta"));
    expect(tch_scope_status(s) != TCH_OK);
    tch_scope_clear_error(s);
    tch_mpi_broadcast(s, alone(), tch_tensor_none(), 0);
    expect_error(TCH_ERR_ARGUMENT, "cannot be absent");
    tch_mpi_send(s, alone(), integers, 0);
    expect_error(TCH_ERR_ARGUMENT, "this rank itself");
    tch_mpi_receive(s, alone(), -1);
    expect_error(TCH_ERR_RANGE, "from 0 to 0, not -1");
    tch_mpi_backward(s, tch_mpi_replicate_module(s, alone(), tch_nn_relu(s), NULL), integers, -1);
    expect_error(TCH_ERR_RANGE, "'examples'");

    tch_mpi_comm_from_handle(s, MPI_Comm_c2f(MPI_COMM_NULL), NULL);
    expect_error(TCH_ERR_ARGUMENT, "not the handle of a communicator");
    tch_mpi_comm_from_handle(s, 123456, NULL);
    expect_error(TCH_ERR_ARGUMENT, "not the handle of a communicator");
    tch_mpi_options options;
    tch_mpi_options_init(&options, sizeof options);
    options.timeout = NAN;
    tch_mpi_world(s, &options);
    expect_error(TCH_ERR_RANGE, "'timeout'");
    tch_mpi_replica_options replica_options;
    tch_mpi_replica_options_init(&replica_options, sizeof replica_options);
    replica_options.bucket_bytes = -1;
    tch_mpi_replicate_module(s, alone(), tch_nn_relu(s), &replica_options);
    expect_error(TCH_ERR_RANGE, "'bucket_bytes'");
    tch_mpi_world(s, &(tch_mpi_options){0});
    expect_error(TCH_ERR_ARGUMENT, "OPTIONS_INIT");
}

enum {
    CALLS = 12
};

/* Makes one of the calls that take a communicator or a replica, and one more handle. */
static void make_call(int number, tch_scope *scope, void *first, void *second)
{
    // clang-format off
    switch (number) {
    case 0: tch_mpi_broadcast(scope, first, second, 0); break;
    case 1: tch_mpi_all_reduce(scope, first, second, TCH_MPI_SUM); break;
    case 2: tch_mpi_all_gather(scope, first, second); break;
    case 3: tch_mpi_reduce_scatter(scope, first, second, TCH_MPI_SUM); break;
    case 4: tch_mpi_replicate_module(scope, first, second, NULL); break;
    case 5: tch_mpi_shard(scope, first, second); break;
    case 6: tch_mpi_checkpoint_save(scope, first, second, "a.safetensors"); break;
    case 7: tch_mpi_checkpoint_load(scope, first, second, "a.safetensors"); break;
    case 8: tch_mpi_backward(scope, first, second, 1); break;
    case 9: tch_mpi_send(scope, first, second, 0); break;
    case 10: tch_mpi_receive(scope, first, 0); break;
    default: tch_mpi_barrier(scope, first);
    }
    // clang-format on
}

TEST(null_and_wrong_handles)
{
    void *wrong[] = {NULL, tch_state_new(s)};
    for (int number = 0; number < CALLS; number++) {
        for (size_t i = 0; i < 2; i++) {
            tch_status status = i == 0 ? TCH_ERR_ARGUMENT : TCH_ERR_TYPE;
            make_call(number, wrong[i], alone(), wrong[i]);
            make_call(number, s, wrong[i], wrong[i]);
            expect_error(status, number == 8 ? "argument 'replica'" : "argument 'comm'");
            if (number > 8)
                continue;
            void *first = alone();
            make_call(number, s,
                      number == 8 ? tch_mpi_replicate_module(s, first, tch_nn_relu(s), NULL)
                                  : first,
                      wrong[i]);
            expect_error(status, "argument '");
        }
    }
    expect(tch_mpi_world(NULL, NULL) == NULL && tch_mpi_barrier(NULL, NULL) == TCH_ERR_ARGUMENT);
    expect(tch_mpi_rank(wrong[1]) == -1 && tch_mpi_size(NULL) == 0 &&
           tch_mpi_local_rank(NULL) == -1);
}

TEST(a_forked_child_gets_an_error_and_leaves_its_parent_alone)
{
    pid_t child = fork();
    if (child == 0) {
        bool is_refused = tch_mpi_barrier(s, world) == TCH_ERR_ARGUMENT &&
                          strstr(tch_scope_message(s), "forked") != NULL;
        tch_scope_close(s);
        _exit(!is_refused);
    }
    int status = -1;
    expect(waitpid(child, &status, 0) == child && status == 0);
    expect(tch_mpi_barrier(s, world) == TCH_OK);
}

/* Ranks on parts of a batch against one process on all of it. */
#include "support.h"

enum {
    WIDTH = 6
};

static tch_module *network(uint64_t seed)
{
    tch_manual_seed(s, seed);
    tch_module *first = tch_nn_linear(s, WIDTH, 9, NULL);
    tch_module *second = tch_nn_linear(s, 9, 40, NULL);
    tch_module *third = tch_nn_linear(s, 40, 2, NULL);
    return tch_nn_sequential(s, TCH_MODULES(first, tch_nn_tanh(s), second, tch_nn_relu(s), third));
}

static tch_mpi_replica *replicate(tch_module *m, int64_t bucket_bytes)
{
    tch_mpi_replica_options options = TCH_MPI_REPLICA_OPTIONS_INIT;
    options.bucket_bytes = bucket_bytes;
    return tch_mpi_replicate_module(s, world, m, &options);
}

static tch_tensor *loss_of(tch_module *m, tch_tensor *x)
{
    return tch_mean(s, tch_square(s, tch_module_forward(s, m, x)));
}

static tch_tensor *grad_of(tch_module *m, const char *name)
{
    return tch_tensor_grad(s, tch_module_parameter(s, m, name));
}

static bool have_same_gradients(tch_module *a, tch_module *b)
{
    tch_tensors ours = tch_module_parameters(s, a);
    tch_tensors theirs = tch_module_parameters(s, b);
    for (size_t i = 0; i < ours.count; i++) {
        tch_tensor *x = tch_tensor_grad(s, ours.data[i]);
        tch_tensor *y = tch_tensor_grad(s, theirs.data[i]);
        if (x == tch_tensor_none() || y == tch_tensor_none() ? x != y : !are_close(x, y, 1e-6))
            return false;
    }
    return ours.count > 0;
}

static bool is_same_everywhere(tch_tensor *t)
{
    return are_close(t, tch_mpi_broadcast(s, world, t, 0), 0);
}

TEST(ranks_on_any_parts_of_batches_learn_what_one_process_does)
{
    static const int64_t parts[][RANKS] = {{4, 4, 4}, {5, 4, 4}, {1, 0, 0}, {0, 7, 2}, {0, 0, 3}};
    for (int64_t bucket_bytes = 0; bucket_bytes < 3000; bucket_bytes = 6 * bucket_bytes + 1) {
        tch_module *nets[] = {network(0), network((uint64_t)rank)};
        tch_mpi_replica *replica = replicate(nets[1], bucket_bytes);
        tch_optimizer *optimizers[2];
        tch_sgd_options options = TCH_SGD_OPTIONS_INIT;
        options.momentum = 0.9;
        for (size_t i = 0; i < 2; i++)
            optimizers[i] = tch_optim_sgd(s, tch_module_parameters(s, nets[i]), 0.1, &options);
        tch_manual_seed(s, 7);
        for (size_t step = 0; step < sizeof parts / sizeof *parts; step++) {
            int64_t total = parts[step][0] + parts[step][1] + parts[step][2];
            tch_tensor *whole = tch_randn(s, TCH_INTS(total, WIDTH));
            tch_tensor *part =
                tch_split_with_sizes(s, whole, (tch_ints){parts[step], RANKS}).data[rank];
            tch_backward(s, loss_of(nets[0], whole));
            expect(tch_mpi_backward(s, replica, loss_of(nets[1], part), parts[step][rank]) ==
                   total);
            expect(have_same_gradients(nets[0], nets[1]));
            for (size_t i = 0; i < 2; i++) {
                tch_optimizer_step(s, optimizers[i]);
                tch_optimizer_zero_grad(s, optimizers[i]);
            }
        }
        tch_tensor *weight = tch_module_parameter(s, nets[1], "2.weight");
        expect(are_close(weight, tch_module_parameter(s, nets[0], "2.weight"), 1e-6));
        expect(is_same_everywhere(weight));
        expect(tch_mpi_backward(s, replica, tch_tensor_none(), 0) == 0);
        expect(grad_of(nets[1], "2.weight") == tch_tensor_none());
    }
}

TEST(gradients_add_up_over_passes_with_and_without_the_others)
{
    tch_module *alone = network(0);
    tch_module *m = network(0);
    tch_mpi_replica *replica = replicate(m, 1);
    tch_tensor *x = tch_randn(s, TCH_INTS(3, RANKS, 4, WIDTH));
    for (int64_t pass = 0; pass < 3; pass++)
        tch_backward(s, loss_of(alone, tch_select(s, x, 0, pass)));
    x = tch_select(s, x, 1, rank);

    tch_mpi_backward(s, replica, loss_of(m, tch_select(s, x, 0, 0)), 4);
    size_t sent = bytes_sent;
    tch_backward(s, loss_of(m, tch_select(s, x, 0, 1)));
    expect(bytes_sent == sent);
    tch_tensor *last = loss_of(m, tch_select(s, x, 0, 2));
    if (rank == 1)
        tch_backward(s, last);
    tch_mpi_backward(s, replica, rank == 1 ? tch_tensor_none() : last, 4);
    expect(have_same_gradients(alone, m));
}

/* Rank 0 uses the first network, the others the second, and nobody the third. */
TEST(parameters_may_be_unused_frozen_or_thawed)
{
    tch_module *lists[2];
    for (size_t i = 0; i < 2; i++)
        lists[i] = tch_nn_module_list(s, TCH_MODULES(network(1), network(2), network(3)));
    tch_mpi_replica *replica = replicate(lists[1], 500);
    tch_tensor *x = tch_randn(s, TCH_INTS(RANKS, 5, WIDTH));
    for (int is_thawed = 0; is_thawed < 2; is_thawed++) {
        for (size_t i = 0; i < 2; i++) {
            tch_module_zero_grad(s, lists[i]);
            tch_module_set_requires_grad(s, tch_module_child(s, lists[i], "1.0"), is_thawed);
        }
        for (int other = 0; other < RANKS; other++) {
            tch_module *used = tch_module_child(s, lists[0], other == 0 ? "0" : "1");
            tch_backward(
                s, tch_div_scalar(s, loss_of(used, tch_select(s, x, 0, other)), TCH_INT(RANKS)));
        }
        tch_module *used = tch_module_child(s, lists[1], rank == 0 ? "0" : "1");
        tch_mpi_backward(s, replica, loss_of(used, tch_select(s, x, 0, rank)), 5);
        expect(have_same_gradients(lists[0], lists[1]));
        expect(grad_of(lists[1], "2.0.weight") == tch_tensor_none());
        expect((grad_of(lists[1], "1.0.weight") != tch_tensor_none()) == is_thawed);
    }
}

TEST(buffers_follow_the_first_rank_with_examples)
{
    for (int syncs = 0; syncs < 2; syncs++) {
        tch_module *m = tch_nn_batch_norm1d(s, WIDTH, NULL);
        tch_tensor *mean =
            tch_fill_scalar_(s, tch_module_buffer(s, m, "running_mean"), TCH_INT(rank));
        tch_mpi_replica_options options = TCH_MPI_REPLICA_OPTIONS_INIT;
        options.sync_buffers = syncs;
        tch_mpi_replica *replica = tch_mpi_replicate_module(s, world, m, &options);
        expect(tch_tensor_item(s, tch_max(s, mean)) == 0);
        tch_tensor *x = tch_full(s, TCH_INTS(2, WIDTH), TCH_FLOAT(10 * rank));
        tch_mpi_backward(s, replica, rank > 0 ? loss_of(m, x) : tch_tensor_none(),
                         rank > 0 ? 2 : 0);
        expect(fabs(tch_tensor_item(s, tch_mean(s, mean)) - (syncs ? 1 : rank)) < 1e-6);
        expect(tch_tensor_item_int(s, tch_module_buffer(s, m, "num_batches_tracked")) ==
               (syncs || rank > 0));
    }
}

TEST(parameters_of_any_dtype_strides_and_kind_of_gradient)
{
    tch_nn_embedding_options options = TCH_NN_EMBEDDING_OPTIONS_INIT;
    options.sparse = true;
    tch_module *table = tch_nn_embedding(s, RANKS, 1, &options);
    tch_tensor *parameters[] = {
        tch_ones(s, TCH_INTS(4)), tch_tensor_to_dtype(s, tch_ones(s, TCH_INTS(2)), TCH_BFLOAT16),
        tch_t(s, tch_ones(s, TCH_INTS(2, 3))), tch_ones(s, TCH_INTS(0)),
        tch_tensor_to_dtype(s, tch_ones(s, TCH_EMPTY(tch_ints)), TCH_FLOAT64)};
    const size_t count = sizeof parameters / sizeof(tch_tensor *);
    tch_module *list = tch_nn_parameter_list(s, (tch_tensors){parameters, count});
    tch_mpi_replica *replica = replicate(tch_nn_module_list(s, TCH_MODULES(table, list)), 0);
    tch_tensor *loss =
        tch_sum(s, tch_module_forward(s, table, tch_full(s, TCH_INTS(1), TCH_INT(rank))));
    for (size_t i = 0; i < count; i++)
        loss = tch_add(s, loss, tch_mul_scalar(s, tch_sum(s, parameters[i]), TCH_INT(rank)));
    tch_mpi_backward(s, replica, loss, 1);
    for (size_t i = 0; i < count; i++)
        expect(are_close(tch_tensor_grad(s, parameters[i]), parameters[i], 1e-6));
    expect(tch_tensor_strides(s, tch_tensor_grad(s, parameters[2])).data[0] == 1);
    expect(are_close(grad_of(table, "weight"),
                     tch_full(s, TCH_INTS(RANKS, 1), TCH_FLOAT(1.0 / RANKS)), 1e-6));
}

static bool note_bytes(tch_scope *scope, tch_grad_hook *self, tch_tensor *grad,
                       tch_tensor **replacement, void *bytes)
{
    (void)scope, (void)self, (void)grad, (void)replacement;
    *(size_t *)bytes = bytes_sent;
    return true;
}

TEST(gradients_are_on_their_way_before_the_pass_ends)
{
    tch_module *last = tch_nn_linear(s, 300, 300, NULL);
    tch_module *m =
        tch_nn_sequential(s, TCH_MODULES(tch_nn_linear(s, 300, 300, NULL), tch_nn_tanh(s), last));
    tch_mpi_replica *replica = replicate(m, 1);
    tch_tensor *x = tch_ones(s, TCH_INTS(1, 300));
    tch_tensor_set_requires_grad(s, x, true);
    size_t before = bytes_sent;
    size_t by_the_input = 0;
    tch_tensor *input = tch_exp(s, x);
    tch_tensor_register_hook(s, input, note_bytes, &by_the_input, NULL);
    tch_mpi_backward(s, replica, loss_of(m, input), 1);
    expect(by_the_input >= before + 300 * 300 * sizeof(float) * (RANKS - 1) / RANKS);
}

/* As gradient checkpointing does. Only rank 1's weights are reached a second time. */
static bool run_inner_pass(tch_scope *scope, tch_grad_hook *self, tch_tensor *grad,
                           tch_tensor **replacement, void *m)
{
    (void)self, (void)grad, (void)replacement;
    tch_scope_set_grad(scope, true);
    return rank != 1 ||
           tch_backward(scope, tch_sum(scope, tch_module_parameter(scope, m, "4.weight"))) ==
               TCH_OK;
}

/* Doubles a gradient, and calls a collective meanwhile. */
static bool double_it(tch_scope *scope, tch_grad_hook *self, tch_tensor *grad,
                      tch_tensor **replacement, void *context)
{
    (void)self, (void)context;
    *replacement =
        tch_mul(scope, grad,
                tch_mpi_all_reduce(scope, world, tch_full(scope, TCH_INTS(1), TCH_FLOAT(rank)),
                                   TCH_MPI_MAX));
    return true;
}

TEST(hooks_may_change_gradients_and_run_passes_and_collectives)
{
    tch_module *nets[] = {network(0), network(0)};
    tch_mpi_replica *replica = replicate(nets[1], 1);
    tch_mpi_backward(s, replica, tch_tensor_none(), 0);
    for (size_t i = 0; i < 2; i++) {
        tch_tensor *x = tch_full(s, TCH_INTS(2, WIDTH), TCH_FLOAT(rank));
        tch_tensor_set_requires_grad(s, x, true);
        x = tch_sin(s, x);
        tch_tensor_register_hook(s, x, run_inner_pass, nets[i], NULL);
        tch_tensor_register_hook(s, tch_module_parameter(s, nets[i], "2.bias"), double_it, NULL,
                                 NULL);
        if (i == 0)
            tch_backward(s, loss_of(nets[0], x));
        else
            tch_mpi_backward(s, replica, loss_of(nets[1], x), 2);
    }
    tch_tensors own = tch_module_parameters(s, nets[0]);
    for (size_t i = 0; i < own.count; i++)
        tch_tensor_set_grad(
            s, own.data[i],
            tch_mpi_all_reduce(s, world, tch_tensor_grad(s, own.data[i]), TCH_MPI_MEAN));
    expect(have_same_gradients(nets[0], nets[1]));
}

TEST(a_module_outlives_its_replica)
{
    tch_module *m = network(0);
    tch_mpi_replica *replica = replicate(m, 0);
    tch_tensor *x = tch_ones(s, TCH_INTS(1, WIDTH));
    tch_mpi_backward(s, replica, loss_of(m, x), 1);
    tch_tensor *once = tch_clone(s, grad_of(m, "0.bias"));
    tch_drop(s, replica);
    tch_backward(s, loss_of(m, x));
    expect(are_close(grad_of(m, "0.bias"), tch_add(s, once, once), 1e-6));
}

/* One file for all ranks. */
#include "support.h"

enum {
    WIDTH = 64
};

typedef struct {
    tch_module *net;
    tch_mpi_replica *replica;
    tch_optimizer *optimizer;
    tch_loader *loader;
    tch_state *notes;
    tch_checkpoint *checkpoint;
} run;

static const char *path_of(const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

/* The ranks differ in their examples, the count of them, their order and their dropout. */
static run begin(uint64_t seed)
{
    tch_manual_seed(s, 0);
    tch_dataset *all = tch_dataset_from_tensors(s, TCH_TENSORS(tch_randn(s, TCH_INTS(13, WIDTH))));
    tch_manual_seed(s, seed + (uint64_t)rank);
    run r = {.notes = tch_state_new(s), .checkpoint = tch_checkpoint_new(s)};
    r.net = tch_nn_sequential(
        s, TCH_MODULES(tch_nn_dropout(s, 0.5), tch_nn_linear(s, WIDTH, WIDTH, NULL)));
    r.replica = tch_mpi_replicate_module(s, world, r.net, NULL);
    r.optimizer = tch_optim_adam(s, tch_module_parameters(s, r.net), 0.01, NULL);
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.shuffle = true;
    r.loader = tch_loader_new(s, tch_mpi_shard(s, world, all), 1, &options);
    tch_checkpoint_add(s, r.checkpoint, "net", r.net);
    tch_checkpoint_add(s, r.checkpoint, "optimizer", r.optimizer);
    tch_checkpoint_add(s, r.checkpoint, "loader", r.loader);
    tch_checkpoint_add(s, r.checkpoint, "notes", r.notes);
    return r;
}

static tch_tensor *train(const run *r, int steps)
{
    for (int step = 0; step < steps; step++) {
        tch_tensors batch;
        bool has_batch = tch_loader_next(s, r->loader, &batch);
        tch_optimizer_zero_grad(s, r->optimizer);
        tch_tensor *loss = has_batch ? tch_norm(s, tch_module_forward(s, r->net, batch.data[0]))
                                     : tch_tensor_none();
        if (tch_mpi_backward(s, r->replica, loss, has_batch) > 0)
            tch_optimizer_step(s, r->optimizer);
    }
    return tch_module_parameter(s, r->net, "1.weight");
}

TEST(a_run_resumes_bit_for_bit_from_a_file_that_only_rank_0_knows)
{
    const char *path = rank == 0 ? path_of("run.safetensors") : NULL;
    for (int steps = 2; steps <= 5; steps += 3) {
        run first = begin(10);
        train(&first, steps);
        if (rank < 2)
            tch_state_set_string(s, first.notes, "text", rank == 0 ? "zero" : "");
        expect(tch_mpi_checkpoint_save(s, world, first.checkpoint, path) == TCH_OK);
        tch_tensor *unbroken = train(&first, 7);

        run second = begin(20);
        expect(tch_mpi_checkpoint_load(s, world, second.checkpoint, path) == TCH_OK);
        expect(are_close(train(&second, 7), unbroken, 0));
        expect(tch_state_metadata_names(s, second.notes).count == (rank < 2));
        const char *text = rank < 2 ? tch_state_get_string(s, second.notes, "text") : "";
        expect(text != NULL && strcmp(text, rank == 0 ? "zero" : "") == 0);
    }
}

static tch_tensor *loss_of(const run *r)
{
    return tch_norm(s, tch_module_forward(s, r->net, tch_randn(s, TCH_INTS(2, WIDTH))));
}

static tch_tensor *finish_step(const run *r)
{
    tch_mpi_backward(s, r->replica, loss_of(r), 4);
    tch_optimizer_step(s, r->optimizer);
    return tch_module_parameter(s, r->net, "1.weight");
}

TEST(each_rank_gets_back_the_gradients_that_it_had_added_up)
{
    const char *path = path_of("midway.safetensors");
    for (int idle_rank = 0; idle_rank < 2; idle_rank++) {
        run first = begin(10);
        train(&first, 1);
        tch_optimizer_zero_grad(s, first.optimizer);
        if (rank != idle_rank)
            tch_backward(s, loss_of(&first));
        tch_mpi_checkpoint_save(s, world, first.checkpoint, path);
        tch_tensor *unbroken = finish_step(&first);

        run second = begin(20);
        train(&second, 1);
        tch_mpi_checkpoint_load(s, world, second.checkpoint, path);
        expect(are_close(finish_step(&second), unbroken, 0));
        tch_state *file = tch_state_load(s, path);
        expect(tch_state_has(s, file, ".2..grad.optimizer.0.value"));
        expect(!tch_state_has(s, file, ".2.optimizer.state.0.exp_avg"));
        tch_mpi_barrier(s, world);
    }
}

TEST(the_file_is_an_ordinary_checkpoint_with_the_weights_once)
{
    run r = begin(10);
    tch_tensor *weight = train(&r, 1);
    const char *path = path_of("once.safetensors");
    tch_mpi_checkpoint_save(s, world, r.checkpoint, path);
    tch_state *file = tch_state_load(s, path);
    expect(tch_state_has(s, file, ".2.loader.order") && !tch_state_has(s, file, ".2.net.1.weight"));

    run other = begin(20);
    tch_checkpoint *shared = tch_checkpoint_new(s);
    tch_checkpoint_add(s, shared, "net", other.net);
    tch_checkpoint_load(s, shared, path);
    expect(are_close(tch_module_parameter(s, other.net, "1.weight"), weight, 0));

    tch_mpi_comm *alone = tch_mpi_comm_from_handle(s, MPI_Comm_c2f(MPI_COMM_SELF), NULL);
    tch_mpi_checkpoint_load(s, alone, shared, path);
    expect_error(TCH_ERR_ARGUMENT, "was saved by 3");
}

TEST(every_rank_hears_of_a_file_that_cannot_be_used)
{
    tch_checkpoint *c = tch_checkpoint_new(s);
    tch_mpi_checkpoint_save(s, world, c, path_of("nowhere/run.safetensors"));
    expect_error(TCH_ERR_IO, "No such file");
    start_again();
    tch_mpi_checkpoint_load(s, world, c, path_of("nowhere/run.safetensors"));
    expect_error(TCH_ERR_IO, "No such file");
    start_again();
    tch_mpi_checkpoint_save(s, world, c, path_of("run.npz"));
    expect_error(rank == 0 ? TCH_ERR_ARGUMENT : TCH_ERR_IO, "*.safetensors");
}

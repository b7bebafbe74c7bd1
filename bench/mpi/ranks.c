/* Usage: mpirun -n 1|2 ranks DATA-FOLDER. One rank is a peer of two. */
#include <mpi.h>
#include <torchc/mpi.h>

#include "../../examples/support/fashion.h"
#include "../timing.h"

enum {
    STEPS = 20,
    WIDTH = 1024
};

static tch_mpi_comm *world;

/* The time of rank 0 stands for both, which wait for each other. */
#define TIME_ON_RANK_0(name, who, runs, statement)              \
    do {                                                        \
        if (tch_mpi_rank(world) == 0)                           \
            TIME_EACH(name, who, runs, statement);              \
        else                                                    \
            for (int i_ = 0; i_ < TIMING_ROUNDS * (runs); i_++) \
                statement;                                      \
    } while (0)

static tch_module *perceptron(tch_scope *s)
{
    return tch_nn_sequential(s, TCH_MODULES(tch_nn_flatten(s, NULL),
                                            tch_nn_linear(s, 784, WIDTH, NULL), tch_nn_relu(s),
                                            tch_nn_linear(s, WIDTH, WIDTH, NULL), tch_nn_relu(s),
                                            tch_nn_linear(s, WIDTH, 10, NULL)));
}

static void step(tch_scope *outer, tch_module *net, tch_mpi_replica *replica,
                 tch_optimizer *optimizer, tch_loader *loader)
{
    TCH_SCOPE(s, outer);
    tch_tensors batch;
    if (!tch_loader_next(s, loader, &batch))
        tch_loader_next(s, loader, &batch);
    tch_optimizer_zero_grad(s, optimizer);
    tch_tensor *loss = tch_cross_entropy(s, fashion_classify(s, net, batch.data[0]), batch.data[1]);
    if (replica != NULL)
        tch_mpi_backward(s, replica, loss, tch_tensor_size(s, batch.data[1], 0));
    else
        tch_backward(s, loss);
    tch_optimizer_step(s, optimizer);
}

static void time_training(tch_scope *s, const char *name, tch_module *net, tch_dataset *examples,
                          int64_t whole_batch)
{
    int ranks = tch_mpi_size(world);
    tch_mpi_replica *replica = tch_mpi_replicate_module(s, world, net, NULL);
    tch_optimizer *optimizer = tch_optim_adamw(s, tch_module_parameters(s, net), 1e-3, NULL);
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.sampler = tch_sampler_distributed(s, ranks, tch_mpi_rank(world), NULL);
    tch_loader *loader =
        tch_loader_new(s, examples, ranks == 1 ? whole_batch : whole_batch / 2, &options);
    TIME_ON_RANK_0(name, ranks == 1 ? "one rank" : "torchc", STEPS,
                   step(s, net, replica, optimizer, loader));
    /* The limit: both cores work on half batches, and exchange nothing. */
    if (ranks == 2)
        TIME_ON_RANK_0(name, "no exchange", STEPS, step(s, net, NULL, optimizer, loader));
    tch_mpi_barrier(s, world);
}

static void all_reduce(tch_scope *outer, tch_tensor *t)
{
    TCH_SCOPE(s, outer);
    tch_mpi_all_reduce(s, world, t, TCH_MPI_SUM);
}

static void time_all_reduce(tch_scope *outer, const char *name, int count, int runs)
{
    TCH_SCOPE(s, outer);
    tch_tensor *t = tch_zeros(s, TCH_INTS(count));
    TIME_ON_RANK_0(name, "torchc", runs, all_reduce(s, t));
    void *data = tch_pointer_data(tch_pointer_from_tensor(s, t));
    if (data != NULL)
        TIME_ON_RANK_0(
            name, "MPI_Allreduce", runs,
            MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD));
}

int main(int argc, char **argv)
{
    TCH_SCOPE(s, NULL);
    tch_scope_set_threads(s, 1);
    world = tch_mpi_world(s, NULL);
    tch_dataset *examples = fashion_load(s, argv[argc - 1], "train");
    time_training(s, "step on two ranks, CNN, batch 64", fashion_network(s), examples, 64);
    time_training(s, "step on two ranks, MLP 1024 x 2, batch 256", perceptron(s), examples, 256);
    if (tch_mpi_size(world) == 2) {
        time_all_reduce(s, "all-reduce, 16 floats", 16, 200);
        time_all_reduce(s, "all-reduce, 1 MB", 250000, 20);
        time_all_reduce(s, "all-reduce, 64 MB", 16000000, 1);
    }
    if (tch_scope_status(s) != TCH_OK)
        fprintf(stderr, "%s\n", tch_scope_message(s));
    return tch_scope_status(s) != TCH_OK;
}

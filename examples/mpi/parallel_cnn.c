/* ../fashion_cnn.c on many processes, which share each batch. Run it again to resume.
 *
 *     cc parallel_cnn.c ../support/fashion.c $(pkg-config --cflags --libs torchc-mpi)
 *     mpirun -n 2 ./a.out CHECKPOINT.safetensors [FOLDER [STEPS]]
 *
 * It saves after each epoch. With STEPS, it saves and stops after that many batches.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <torchc/mpi.h>

#include "../support/fashion.h"

enum {
    EPOCHS = 4,
    WHOLE_BATCH = 64
};

typedef struct {
    tch_mpi_comm *world;
    tch_module *net;
    tch_mpi_replica *replica;
    tch_loader *loader;
    tch_optimizer *optimizer;
    tch_scheduler *scheduler;
    tch_tensor *losses; /* this rank's, summed over the epoch */
} run;

//! [step]
/* Returns false at the end of an epoch, and on failure. */
static bool take_step(tch_scope *outer, const run *r)
{
    TCH_SCOPE(s, outer);
    tch_tensors batch;
    if (!tch_loader_next(s, r->loader, &batch))
        return false;
    tch_tensor *labels = batch.data[1];
    tch_tensor *loss = tch_cross_entropy(s, fashion_classify(s, r->net, batch.data[0]), labels);
    tch_add_(s, r->losses, tch_detach(s, loss));
    tch_optimizer_zero_grad(s, r->optimizer);
    tch_mpi_backward(s, r->replica, loss, tch_tensor_size(s, labels, 0));
    tch_optimizer_step(s, r->optimizer);
    return tch_scheduler_step(s, r->scheduler) == TCH_OK;
}
//! [step]

static void show_loss(tch_scope *outer, const run *r)
{
    TCH_SCOPE(s, outer);
    double sum = tch_tensor_item(s, tch_mpi_all_reduce(s, r->world, r->losses, TCH_MPI_MEAN));
    long long done = tch_loader_position(s, r->loader);
    if (done > 0 && tch_mpi_rank(r->world) == 0)
        printf("epoch %lld/%d  batch %3lld/%lld  loss %.3f\n",
               (long long)tch_loader_epoch(s, r->loader) + 1, EPOCHS, done,
               (long long)tch_loader_batch_count(s, r->loader), sum / (double)done);
    fflush(stdout);
}

static run prepare(tch_scope *s, const char *folder)
{
    //! [replicate]
    run r = {.world = tch_mpi_world(s, NULL)};
    int rank = tch_mpi_rank(r.world);
    int ranks = tch_mpi_size(r.world);
    tch_manual_seed(s, (uint64_t)rank); /* so that each has dropout of its own */
    r.net = fashion_network(s);
    r.replica = tch_mpi_replicate_module(s, r.world, r.net, NULL);

    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.sampler = tch_sampler_distributed(s, ranks, rank, NULL);
    int64_t share = ranks > 0 ? (WHOLE_BATCH + ranks - 1) / ranks : 0;
    r.loader = tch_loader_new(s, fashion_load(s, folder, "train"), share, &options);
    //! [replicate]
    r.optimizer = tch_optim_adamw(s, tch_module_parameters(s, r.net), 0, NULL);
    r.scheduler = tch_lr_one_cycle(s, r.optimizer, TCH_FLOATS(4e-3),
                                   EPOCHS * tch_loader_batch_count(s, r.loader), NULL);
    r.losses = tch_zeros(s, TCH_EMPTY(tch_ints));
    return r;
}

/* Returns true if it has been through all epochs. */
static bool train(tch_scope *s, const run *r, const char *path, long steps)
{
    tch_checkpoint *c = tch_checkpoint_new(s);
    const char *names[] = {"model", "optimizer", "scheduler", "loader", "losses"};
    void *parts[] = {r->net, r->optimizer, r->scheduler, r->loader, r->losses};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        tch_checkpoint_add(s, c, names[i], parts[i]);
    /* The file need only be on rank 0's machine. */
    tch_tensor *exists = tch_full(s, TCH_INTS(1), TCH_BOOL(access(path, F_OK) == 0));
    if (tch_tensor_item_int(s, tch_mpi_broadcast(s, r->world, exists, 0)))
        tch_mpi_checkpoint_load(s, r->world, c, path);
    else
        tch_mpi_checkpoint_save(s, r->world, c, path);

    while (tch_scope_status(s) == TCH_OK && steps != 0 && tch_loader_epoch(s, r->loader) < EPOCHS) {
        bool is_in_epoch = take_step(s, r);
        steps -= is_in_epoch;
        if (!is_in_epoch)
            tch_zero_(s, r->losses);
        if (steps == 0 || tch_loader_position(s, r->loader) == tch_loader_batch_count(s, r->loader))
            show_loss(s, r);
        if (steps == 0 || !is_in_epoch)
            tch_mpi_checkpoint_save(s, r->world, c, path);
    }
    return steps != 0;
}

static void test(tch_scope *s, const run *r, const char *folder)
{
    tch_dataset *all = fashion_load(s, folder, "t10k");
    double right = fashion_count_right(s, r->net, tch_mpi_shard(s, r->world, all));
    tch_tensor *count = tch_full(s, TCH_INTS(1), TCH_FLOAT(right));
    right = tch_tensor_item(s, tch_mpi_all_reduce(s, r->world, count, TCH_MPI_SUM));
    if (tch_scope_status(s) == TCH_OK && tch_mpi_rank(r->world) == 0)
        printf("test accuracy %.1f%%\n", 100 * right / (double)tch_dataset_size(s, all));
}

int main(int argc, char **argv)
{
    long steps = argc == 4 ? strtol(argv[3], NULL, 10) : -1;
    if (argc < 2 || argc > 4 || (argc == 4 && steps < 1)) {
        fprintf(stderr, "usage: mpirun -n RANKS %s CHECKPOINT.safetensors [FOLDER [STEPS]]\n",
                argv[0]);
        return 2;
    }
    const char *folder = argc > 2 ? argv[2] : FASHION_FOLDER;
    TCH_SCOPE(s, NULL);
    run r = prepare(s, folder);
    if (train(s, &r, argv[1], steps))
        test(s, &r, folder);
    if (tch_scope_status(s) != TCH_OK)
        fprintf(stderr, "%s\n", tch_scope_message(s));
    return tch_scope_status(s) != TCH_OK;
}

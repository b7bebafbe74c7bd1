/* Trains a convolutional network on Fashion-MNIST. Stop it with Ctrl-C, and run it again to resume.
 *
 *     cc fashion_cnn.c support/fashion.c $(pkg-config --cflags --libs torchc)
 *     ./a.out CHECKPOINT.safetensors [FOLDER [STEPS]]
 *
 * With STEPS, it stops after that many batches. mpi/parallel_cnn.c is this for many processes.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/fashion.h"

enum {
    EPOCHS = 4,
    BATCH_SIZE = 64
};

typedef struct {
    tch_module *net;
    tch_optimizer *optimizer;
    tch_scheduler *scheduler;
    tch_loader *loader;
    tch_tensor *loss_sum; /* over this epoch. As a tensor, it can be part of the checkpoint. */
} training;

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
    interrupted = number;
}

/* Returns false at the end of an epoch, and on failure. */
static bool train_batch(tch_scope *outer, const training *t)
{
    TCH_SCOPE(s, outer);
    tch_tensors batch;
    if (!tch_loader_next(s, t->loader, &batch))
        return false;
    tch_tensor *loss =
        tch_cross_entropy(s, fashion_classify(s, t->net, batch.data[0]), batch.data[1]);
    tch_optimizer_zero_grad(s, t->optimizer);
    tch_backward(s, loss);
    tch_optimizer_step(s, t->optimizer);
    tch_add_(s, t->loss_sum, tch_detach(s, loss));
    return tch_scheduler_step(s, t->scheduler) == TCH_OK;
}

static void show_progress(tch_scope *s, const training *t, bool is_last)
{
    int done = (int)tch_loader_position(s, t->loader);
    int batches = (int)tch_loader_batch_count(s, t->loader);
    if (is_last || done == batches || (done % 10 == 0 && isatty(STDOUT_FILENO)))
        printf("\repoch %d/%d  batch %3d/%d  loss %.3f%s", (int)tch_loader_epoch(s, t->loader) + 1,
               EPOCHS, done, batches, tch_tensor_item(s, t->loss_sum) / done,
               is_last || done == batches ? "\n" : "");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    long steps_left = argc > 3 ? strtol(argv[3], NULL, 10) : -1;
    if (argc < 2 || argc > 4 || (argc > 3 && steps_left < 1)) {
        fprintf(stderr, "usage: %s CHECKPOINT.safetensors [FOLDER [STEPS]]\n", argv[0]);
        return 2;
    }
    const char *path = argv[1];
    const char *folder = argc > 2 ? argv[2] : FASHION_FOLDER;
    TCH_SCOPE(s, NULL);
    tch_manual_seed(s, 0);
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);

    //! [setup]
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.shuffle = true;
    training t;
    t.loader = tch_loader_new(s, fashion_load(s, folder, "train"), BATCH_SIZE, &options);
    t.net = fashion_network(s);
    t.optimizer = tch_optim_adamw(s, tch_module_parameters(s, t.net), 0, NULL);
    t.scheduler = tch_lr_one_cycle(s, t.optimizer, TCH_FLOATS(4e-3),
                                   EPOCHS * tch_loader_batch_count(s, t.loader), NULL);
    t.loss_sum = tch_zeros(s, TCH_EMPTY(tch_ints));

    tch_checkpoint *checkpoint = tch_checkpoint_new(s);
    tch_checkpoint_add(s, checkpoint, "model", t.net);
    tch_checkpoint_add(s, checkpoint, "optimizer", t.optimizer);
    tch_checkpoint_add(s, checkpoint, "scheduler", t.scheduler);
    tch_checkpoint_add(s, checkpoint, "loader", t.loader);
    tch_checkpoint_add(s, checkpoint, "loss_sum", t.loss_sum);
    /* Saving at once finds a bad path before any work is done. */
    tch_status status = access(path, F_OK) == 0 ? tch_checkpoint_load(s, checkpoint, path)
                                                : tch_checkpoint_save(s, checkpoint, path);
    //! [setup]

    while (status == TCH_OK && tch_loader_epoch(s, t.loader) < EPOCHS) {
        if (!train_batch(s, &t)) {
            tch_zero_(s, t.loss_sum);
            status = tch_checkpoint_save(s, checkpoint, path);
            continue;
        }
        bool must_stop = --steps_left == 0 || interrupted;
        show_progress(s, &t, must_stop);
        if (must_stop && tch_checkpoint_save(s, checkpoint, path) == TCH_OK)
            return 0;
    }
    tch_dataset *test = fashion_load(s, folder, "t10k");
    double accuracy = 100 * fashion_count_right(s, t.net, test) / (double)tch_dataset_size(s, test);
    if (tch_scope_status(s) != TCH_OK) {
        fprintf(stderr, "%s\n", tch_scope_message(s));
        return 1;
    }
    printf("test accuracy %.1f%%\n", accuracy);
    return 0;
}

/* Trains a convolutional network on Fashion-MNIST. Stop it with Ctrl-C, and run it again to resume.
 *
 *     cc fashion_cnn.c $(pkg-config --cflags --libs torchc)
 *     ./a.out CHECKPOINT.safetensors [FOLDER [STEPS]]
 *
 * With STEPS, it stops after that many batches.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <torchc/torchc.h>

enum {
    EPOCHS = 4,
    BATCH_SIZE = 64,
    TEST_BATCH_SIZE = 200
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

/* The files are published gzipped, and are often unpacked. */
static tch_tensor *load(tch_scope *s, const char *folder, const char *set, const char *part)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%s-ubyte", folder, set, part);
    if (access(path, F_OK) != 0)
        snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, set, part);
    return tch_tensor_load(s, path);
}

static tch_dataset *load_set(tch_scope *s, const char *folder, const char *set)
{
    tch_tensor *images = tch_unsqueeze(s, load(s, folder, set, "images-idx3"), 1);
    tch_tensor *labels = tch_tensor_to_dtype(s, load(s, folder, set, "labels-idx1"), TCH_INT64);
    return tch_dataset_from_tensors(s, TCH_TENSORS(images, labels));
}

/* Halves the height and the width. */
static tch_module *block(tch_scope *s, int64_t in, int64_t out)
{
    tch_variant *same = tch_variant_new(s, TCH_VARIANT_CONV2D_PADDING);
    tch_variant_put_tag(s, same, TCH_TAG_SAME);
    tch_nn_conv_options options = TCH_NN_CONV_OPTIONS_INIT;
    options.padding = same;
    options.bias = false;
    return tch_nn_sequential(s,
                             TCH_MODULES(tch_nn_conv2d(s, in, out, TCH_INTS(3), &options),
                                         tch_nn_batch_norm2d(s, out, NULL),
                                         tch_nn_max_pool2d(s, TCH_INTS(2), NULL), tch_nn_relu(s)));
}

static tch_module *network(tch_scope *s)
{
    /* C leaves the order of a list's items open, and each of these draws random weights. */
    tch_module *first = block(s, 1, 16);
    tch_module *second = block(s, 16, 32);
    tch_module *hidden = tch_nn_linear(s, 32 * 7 * 7, 128, NULL);
    tch_module *output = tch_nn_linear(s, 128, 10, NULL);
    return tch_nn_sequential(s, TCH_MODULES(first, second, tch_nn_flatten(s, NULL), hidden,
                                            tch_nn_relu(s), tch_nn_dropout(s, 0.2), output));
}

static tch_tensor *classify(tch_scope *s, tch_module *net, tch_tensor *bytes)
{
    return tch_module_forward(s, net, tch_div_scalar(s, bytes, TCH_FLOAT(255)));
}

/* Returns false at the end of an epoch, and on failure. */
static bool train_batch(tch_scope *outer, const training *t)
{
    TCH_SCOPE(s, outer);
    tch_tensors batch;
    if (!tch_loader_next(s, t->loader, &batch))
        return false;
    tch_tensor *loss = tch_cross_entropy(s, classify(s, t->net, batch.data[0]), batch.data[1]);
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

static double percent_right(tch_scope *outer, tch_module *net, tch_dataset *examples)
{
    TCH_SCOPE(s, outer);
    tch_scope_set_inference(s, true);
    tch_module_set_training(s, net, false);
    tch_loader *loader = tch_loader_new(s, examples, TEST_BATCH_SIZE, NULL);
    double right = 0;
    TCH_SCOPE(step, s);
    for (tch_tensors batch; tch_loader_next(step, loader, &batch); tch_scope_reset(step)) {
        tch_tensor *guesses =
            tch_argmax_with(step, classify(step, net, batch.data[0]), TCH_INT(1), false);
        right += tch_tensor_item(step, tch_sum(step, tch_eq(step, guesses, batch.data[1])));
    }
    return 100 * right / (double)tch_dataset_size(s, examples);
}

int main(int argc, char **argv)
{
    long steps_left = argc > 3 ? strtol(argv[3], NULL, 10) : -1;
    if (argc < 2 || argc > 4 || (argc > 3 && steps_left < 1)) {
        fprintf(stderr, "usage: %s CHECKPOINT.safetensors [FOLDER [STEPS]]\n", argv[0]);
        return 2;
    }
    const char *path = argv[1];
    const char *folder = argc > 2 ? argv[2] : "/usr/share/datasets/fashion-mnist";
    TCH_SCOPE(s, NULL);
    tch_manual_seed(s, 0);
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);

    //! [setup]
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.shuffle = true;
    training t;
    t.loader = tch_loader_new(s, load_set(s, folder, "train"), BATCH_SIZE, &options);
    t.net = network(s);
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
    double accuracy = percent_right(s, t.net, load_set(s, folder, "t10k"));
    if (tch_scope_status(s) != TCH_OK) {
        fprintf(stderr, "%s\n", tch_scope_message(s));
        return 1;
    }
    printf("test accuracy %.1f%%\n", accuracy);
    return 0;
}

/* Trains a small network on Fashion-MNIST.
 *
 *     cc fashion_mnist.c $(pkg-config --cflags --libs torchc) && ./a.out [FOLDER]
 */
#include <stdio.h>
#include <unistd.h>

#include <torchc/torchc.h>

enum {
    EPOCHS = 6,
    BATCH_SIZE = 64
};

/* The files are published gzipped, and are often unpacked. */
static tch_tensor *load(tch_scope *s, const char *folder, const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (access(path, F_OK) != 0)
        snprintf(path, sizeof path, "%s/%s.gz", folder, name);
    return tch_tensor_load(s, path);
}

/* From bytes to floats between 0 and 1. */
static tch_tensor *scaled(tch_scope *s, tch_tensor *images)
{
    return tch_div_scalar(s, images, TCH_FLOAT(255));
}

/* [train] */
/* Returns false at the end of an epoch, and on failure. */
static bool train_batch(tch_scope *outer, tch_module *net, tch_optimizer *adam, tch_loader *loader,
                        double *total_loss)
{
    TCH_SCOPE(s, outer); /* releases this batch's tensors on return */
    tch_tensors batch;
    if (!tch_loader_next(s, loader, &batch))
        return false;
    tch_tensor *loss =
        tch_cross_entropy(s, tch_module_forward(s, net, batch.data[0]), batch.data[1]);
    tch_optimizer_zero_grad(s, adam);
    tch_backward(s, loss);
    *total_loss += tch_tensor_item(s, loss);
    return tch_optimizer_step(s, adam) == TCH_OK; /* skipped if anything above failed */
}
/* [train] */

static double percent_right(tch_scope *outer, tch_module *net, tch_tensor *images,
                            tch_tensor *labels)
{
    TCH_SCOPE(s, outer);
    tch_scope_set_grad(s, false);
    tch_tensor *guesses = tch_argmax_with(s, tch_module_forward(s, net, images), TCH_INT(1), false);
    return 100 * tch_tensor_item(s, tch_mean_with(s, tch_eq(s, guesses, labels), TCH_FLOAT32));
}

int main(int argc, char **argv)
{
    const char *folder = argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist";
    TCH_SCOPE(s, NULL); /* prints its error, if there is one, on closing */
    tch_manual_seed(s, 0);

    tch_tensor *images = scaled(s, load(s, folder, "train-images-idx3-ubyte"));
    tch_tensor *labels =
        tch_tensor_to_dtype(s, load(s, folder, "train-labels-idx1-ubyte"), TCH_INT64);
    tch_tensor *test_images = scaled(s, load(s, folder, "t10k-images-idx3-ubyte"));
    tch_tensor *test_labels = load(s, folder, "t10k-labels-idx1-ubyte");
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.shuffle = true;
    tch_loader *loader = tch_loader_new(s, tch_dataset_from_tensors(s, TCH_TENSORS(images, labels)),
                                        BATCH_SIZE, &options);

    tch_module *net =
        tch_nn_sequential(s, TCH_MODULES(tch_nn_flatten(s, NULL), tch_nn_linear(s, 784, 256, NULL),
                                         tch_nn_relu(s), tch_nn_linear(s, 256, 128, NULL),
                                         tch_nn_relu(s), tch_nn_linear(s, 128, 10, NULL)));
    tch_optimizer *adam = tch_optim_adam(s, tch_module_parameters(s, net), 2e-3, NULL);

    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        double loss = 0;
        int batches = (int)tch_loader_batch_count(s, loader);
        for (int done = 1; train_batch(s, net, adam, loader, &loss); done++) {
            if (done == batches || (done % 50 == 0 && isatty(STDOUT_FILENO)))
                printf("\repoch %d/%d  batch %3d/%d  loss %.3f", epoch, EPOCHS, done, batches,
                       loss / done);
            fflush(stdout);
        }
        double accuracy = percent_right(s, net, test_images, test_labels);
        if (tch_optimizer_set_lr(s, adam, 0.6 * tch_optimizer_lr(s, adam)) != TCH_OK)
            return 1;
        printf("  test accuracy %.1f%%\n", accuracy);
    }
    return 0;
}

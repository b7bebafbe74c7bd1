/* Training through torchc's C API. Usage: train DATA-FOLDER */
#include <torchc/torchc.h>

#include "../timing.h"

static tch_module *network(tch_scope *s, const training_case *c)
{
    tch_module *front =
        c->channels == 0
            ? tch_nn_flatten(s, NULL)
            : tch_nn_sequential(s,
                                TCH_MODULES(tch_nn_conv2d(s, 1, c->channels, TCH_INTS(3), NULL),
                                            tch_nn_relu(s), tch_nn_max_pool2d(s, TCH_INTS(2), NULL),
                                            tch_nn_flatten(s, NULL)));
    int64_t in = c->channels == 0 ? 784 : c->channels * 13 * 13;
    return tch_nn_sequential(
        s, TCH_MODULES(front, tch_nn_linear(s, in, c->hidden[0], NULL), tch_nn_relu(s),
                       tch_nn_linear(s, c->hidden[0], c->hidden[1], NULL), tch_nn_relu(s),
                       tch_nn_linear(s, c->hidden[1], 10, NULL)));
}

static bool train_batch(tch_scope *outer, tch_module *net, tch_optimizer *adam, tch_loader *loader)
{
    TCH_SCOPE(s, outer);
    tch_tensors batch;
    if (!tch_loader_next(s, loader, &batch))
        return false;
    tch_tensor *logits = tch_module_forward(s, net, batch.data[0]);
    tch_optimizer_zero_grad(s, adam);
    tch_backward(s, tch_cross_entropy(s, logits, batch.data[1]));
    return tch_optimizer_step(s, adam) == TCH_OK;
}

static void time_epoch(tch_scope *outer, const training_case *c, tch_tensor *images,
                       tch_tensor *labels)
{
    TCH_SCOPE(s, outer);
    tch_scope_set_threads(s, c->threads);
    tch_manual_seed(s, 0);
    tch_module *net = network(s, c);
    tch_optimizer *adam = tch_optim_adam(s, tch_module_parameters(s, net), 1e-3, NULL);
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.shuffle = true;
    if (c->shift != 0)
        images = tch_add_scalar(s, images, TCH_FLOAT(c->shift));
    tch_tensors columns = TCH_TENSORS(tch_narrow(s, images, 0, 0, c->examples),
                                      tch_narrow(s, labels, 0, 0, c->examples));
    tch_loader *loader =
        tch_loader_new(s, tch_dataset_from_tensors(s, columns), c->batch_size, &options);
    double start = seconds_now();
    while (train_batch(s, net, adam, loader)) {
    }
    report(c->name, "torchc", seconds_now() - start);
}

static tch_tensor *load(tch_scope *s, const char *folder, const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return tch_tensor_load(s, path);
}

int main(int argc, char **argv)
{
    tch_scope *s = tch_scope_open(NULL);
    const char *folder = argc > 1 ? argv[1] : ".";
    tch_tensor *images = tch_div_scalar(
        s, tch_unsqueeze(s, load(s, folder, "train-images-idx3-ubyte"), 1), TCH_FLOAT(255));
    tch_tensor *labels =
        tch_tensor_to_dtype(s, load(s, folder, "train-labels-idx1-ubyte"), TCH_INT64);
    for (int i = 0; i < TRAINING_CASE_COUNT; i++)
        time_epoch(s, &training_cases[i], images, labels);
    return tch_scope_close(s) != TCH_OK;
}

#include "fashion.h"

#include <stdio.h>
#include <unistd.h>

enum {
    TEST_BATCH_SIZE = 200
};

/* The files are published gzipped, and are often unpacked. */
static tch_tensor *load(tch_scope *s, const char *folder, const char *set, const char *part)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%s-ubyte", folder, set, part);
    if (access(path, F_OK) != 0)
        snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, set, part);
    return tch_tensor_load(s, path);
}

tch_dataset *fashion_load(tch_scope *s, const char *folder, const char *set)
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

tch_module *fashion_network(tch_scope *s)
{
    /* C leaves the order of a list's items open, and each of these draws random weights. */
    tch_module *first = block(s, 1, 16);
    tch_module *second = block(s, 16, 32);
    tch_module *hidden = tch_nn_linear(s, 32 * 7 * 7, 128, NULL);
    tch_module *output = tch_nn_linear(s, 128, 10, NULL);
    return tch_nn_sequential(s, TCH_MODULES(first, second, tch_nn_flatten(s, NULL), hidden,
                                            tch_nn_relu(s), tch_nn_dropout(s, 0.2), output));
}

tch_tensor *fashion_classify(tch_scope *s, tch_module *net, tch_tensor *bytes)
{
    return tch_module_forward(s, net, tch_div_scalar(s, bytes, TCH_FLOAT(255)));
}

double fashion_count_right(tch_scope *outer, tch_module *net, tch_dataset *examples)
{
    TCH_SCOPE(s, outer);
    tch_scope_set_inference(s, true);
    tch_module_set_training(s, net, false);
    tch_loader *loader = tch_loader_new(s, examples, TEST_BATCH_SIZE, NULL);
    double right = 0;
    TCH_SCOPE(step, s);
    for (tch_tensors batch; tch_loader_next(step, loader, &batch); tch_scope_reset(step)) {
        tch_tensor *guesses =
            tch_argmax_with(step, fashion_classify(step, net, batch.data[0]), TCH_INT(1), false);
        right += tch_tensor_item(step, tch_sum(step, tch_eq(step, guesses, batch.data[1])));
    }
    return right;
}

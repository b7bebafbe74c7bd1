/* Training through torchc's C API. Usage: train DATA-FOLDER */
#include <torchc/torchc.h>

#include "cases.h"

static tch_module *cnn_block(tch_scope *s, int64_t in, int64_t out)
{
    tch_variant *padding = tch_variant_new(s, TCH_VARIANT_CONV2D_PADDING);
    tch_variant_put_ints(s, padding, TCH_INTS(1));
    tch_nn_conv_options options = TCH_NN_CONV_OPTIONS_INIT;
    options.padding = padding;
    return tch_nn_sequential(s, TCH_MODULES(tch_nn_conv2d(s, in, out, TCH_INTS(3), &options),
                                            tch_nn_batch_norm2d(s, out, NULL), tch_nn_relu(s),
                                            tch_nn_max_pool2d(s, TCH_INTS(2), NULL)));
}

static tch_module *cnn(tch_scope *s)
{
    return tch_nn_sequential(s, TCH_MODULES(cnn_block(s, 1, 16), cnn_block(s, 16, 32),
                                            tch_nn_flatten(s, NULL),
                                            tch_nn_linear(s, 32 * 7 * 7, 128, NULL), tch_nn_relu(s),
                                            tch_nn_linear(s, 128, 10, NULL)));
}

static tch_module *language_model(tch_scope *s, tch_module *middle)
{
    return tch_nn_sequential(s, TCH_MODULES(tch_nn_embedding(s, SYMBOLS, WIDTH, NULL), middle,
                                            tch_nn_linear(s, WIDTH, SYMBOLS, NULL)));
}

static tch_module *lstm(tch_scope *s)
{
    tch_nn_rnn_options options = TCH_NN_RNN_OPTIONS_INIT;
    options.batch_first = true;
    return language_model(s, tch_nn_lstm(s, WIDTH, WIDTH, &options));
}

static tch_module *transformer(tch_scope *s)
{
    tch_nn_transformer_layer_options options = TCH_NN_TRANSFORMER_LAYER_OPTIONS_INIT;
    options.dim_feedforward = 4 * WIDTH;
    options.dropout = 0;
    options.batch_first = options.is_causal = true;
    tch_module *layer = tch_nn_transformer_encoder_layer(s, WIDTH, HEADS, &options);
    return language_model(s, tch_nn_transformer_encoder(s, layer, LAYERS, NULL));
}

static bool train_on_next(tch_scope *outer, tch_module *net, tch_optimizer *o, tch_loader *loader)
{
    TCH_SCOPE(s, outer);
    tch_tensors batch;
    if (!tch_loader_next(s, loader, &batch))
        return false;
    tch_tensor *scores = tch_flatten_with(s, tch_module_forward(s, net, batch.data[0]), 0, -2);
    tch_optimizer_zero_grad(s, o);
    tch_backward(s, tch_cross_entropy(s, scores, tch_flatten(s, batch.data[1])));
    return tch_optimizer_step(s, o) == TCH_OK;
}

static tch_loader *shuffled(tch_scope *s, tch_dataset *examples, int64_t batch_size)
{
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.shuffle = true;
    return tch_loader_new(s, examples, batch_size, &options);
}

static void time_epoch(tch_scope *s, const char *name, tch_module *net, tch_tensors columns,
                       int64_t batch_size)
{
    tch_optimizer *o = tch_optim_adamw(s, tch_module_parameters(s, net), 1e-3, NULL);
    tch_loader *loader = shuffled(s, tch_dataset_from_tensors(s, columns), batch_size);
    train_on_next(s, net, o, loader);
    tch_loader_rewind(s, loader);
    double start = seconds_now();
    while (train_on_next(s, net, o, loader)) {
    }
    report(name, "torchc", seconds_now() - start);
}

static void time_sequences(tch_scope *s, const char *name, tch_module *net, int64_t count)
{
    tch_ints shape = TCH_INTS(count, LENGTH);
    time_epoch(s, name, net,
               TCH_TENSORS(tch_randint(s, SYMBOLS, shape), tch_randint(s, SYMBOLS, shape)),
               SEQUENCE_BATCH);
}

static bool row_of(tch_scope *s, const tch_dataset *self, int64_t index, tch_tensor **example,
                   void *columns)
{
    (void)self;
    for (int i = 0; i < 2; i++)
        example[i] = tch_select(s, ((tch_tensor **)columns)[i], 0, index);
    return true;
}

static void read_epoch(tch_scope *outer, tch_loader *loader)
{
    TCH_SCOPE(s, outer);
    for (tch_tensors batch; tch_loader_next(s, loader, &batch);)
        tch_scope_reset(s);
}

static void time_steps(tch_scope *s, const char *size_name, int64_t size, int runs)
{
    tch_tensor *items[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++) {
        items[i] = tch_randn(s, TCH_INTS(size));
        tch_tensor_set_requires_grad(s, items[i], true);
        tch_tensor_set_grad(s, items[i], tch_randn(s, TCH_INTS(size)));
    }
    tch_tensors parameters = {items, PARAMETERS};
    tch_sgd_options sgd = TCH_SGD_OPTIONS_INIT;
    sgd.momentum = 0.9;
    const struct {
        const char *name;
        tch_optimizer *optimizer;
    } algorithms[] = {
        {"SGD", tch_optim_sgd(s, parameters, 1e-3, &sgd)},
        {"AdamW", tch_optim_adamw(s, parameters, 1e-3, NULL)},
        {"Adagrad", tch_optim_adagrad(s, parameters, 1e-3, NULL)},
        {"RMSprop", tch_optim_rmsprop(s, parameters, 1e-3, NULL)},
    };
    for (size_t i = 0; i < sizeof algorithms / sizeof algorithms[0]; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s step, %s", algorithms[i].name, size_name);
        TIME_EACH(name, "torchc", runs, tch_optimizer_step(s, algorithms[i].optimizer));
    }
}

static tch_tensor *load_first(tch_scope *s, const char *folder, const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/train-%s-ubyte", folder, name);
    return tch_narrow(s, tch_tensor_load(s, path), 0, 0, IMAGES);
}

int main(int argc, char **argv)
{
    tch_scope *s = tch_scope_open(NULL);
    tch_scope_set_threads(s, 1);
    tch_manual_seed(s, 0);
    const char *folder = argc > 1 ? argv[1] : ".";
    tch_tensor *images[] = {
        tch_div_scalar(s, tch_unsqueeze(s, load_first(s, folder, "images-idx3"), 1),
                       TCH_FLOAT(255)),
        tch_tensor_to_dtype(s, load_first(s, folder, "labels-idx1"), TCH_INT64),
    };
    time_epoch(s, CNN_CASE, cnn(s), (tch_tensors){images, 2}, IMAGE_BATCH);
    time_sequences(s, LSTM_CASE, lstm(s), LSTM_SEQUENCES);
    time_sequences(s, TRANSFORMER_CASE, transformer(s), TRANSFORMER_SEQUENCES);

    tch_loader *loader =
        shuffled(s, tch_dataset_from_callback(s, IMAGES, 2, row_of, images, NULL), IMAGE_BATCH);
    TIME_EACH(LOADER_CASE, "torchc", 1, read_epoch(s, loader));
    for (size_t i = 0; i < sizeof step_sizes / sizeof step_sizes[0]; i++)
        time_steps(s, step_sizes[i].name, step_sizes[i].size, step_sizes[i].runs);
    return tch_scope_close(s) != TCH_OK;
}

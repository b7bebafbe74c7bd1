/* Says what is in a picture, with a ResNet-18 that is built from torchc's layers.
 *
 *     hf download timm/resnet18.a1_in1k model.safetensors --local-dir resnet18
 *     hf download microsoft/resnet-50 config.json --local-dir imagenet    # for the classes' names
 *     cc resnet.c support/{image,imagenet}.c -lm \
 *         $(pkg-config --cflags --libs torchc libpng libjpeg jansson)
 *     ./a.out -n imagenet/config.json resnet18 cat.jpg
 */
#include <stdio.h>
#include <unistd.h>

#include <jansson.h>
#include <torchc/torchc.h>

#include "support/image.h"

enum {
    CLASSES = 1000,
    SHOWN = 5
};

/* ---- The network, with the names that timm and torchvision use ---- */

static tch_module *conv(tch_scope *s, int64_t in, int64_t out, int64_t kernel, int64_t stride)
{
    tch_variant *padding = tch_variant_new(s, TCH_VARIANT_CONV2D_PADDING);
    tch_variant_put_ints(s, padding, TCH_INTS(kernel / 2, kernel / 2));
    tch_nn_conv_options options = TCH_NN_CONV_OPTIONS_INIT;
    options.stride[0] = options.stride[1] = stride;
    options.padding = padding;
    options.bias = false;
    return tch_nn_conv2d(s, in, out, TCH_INTS(kernel, kernel), &options);
}

//! [block]
static bool run_block(tch_scope *s, tch_module *self, tch_tensor *x, tch_tensor **output,
                      void *context)
{
    (void)context;
    tch_tensor *y = tch_module_forward_child(s, self, "conv1", x);
    y = tch_relu_(s, tch_module_forward_child(s, self, "bn1", y));
    y = tch_module_forward_child(s, self, "conv2", y);
    y = tch_module_forward_child(s, self, "bn2", y);
    *output = tch_relu_(s, tch_add_(s, y, tch_module_forward_child(s, self, "downsample", x)));
    return true;
}

static tch_module *block(tch_scope *s, int64_t in, int64_t out)
{
    int64_t stride = in == out ? 1 : 2;
    tch_module *m = tch_module_new(s, "BasicBlock", run_block, NULL, NULL);
    tch_module_register_module(s, m, "conv1", conv(s, in, out, 3, stride));
    tch_module_register_module(s, m, "bn1", tch_nn_batch_norm2d(s, out, NULL));
    tch_module_register_module(s, m, "conv2", conv(s, out, out, 3, 1));
    tch_module_register_module(s, m, "bn2", tch_nn_batch_norm2d(s, out, NULL));
    tch_module_register_module(
        s, m, "downsample",
        in == out ? tch_nn_identity(s)
                  : tch_nn_sequential(s, TCH_MODULES(conv(s, in, out, 1, stride),
                                                     tch_nn_batch_norm2d(s, out, NULL))));
    return m;
}
//! [block]

static tch_module *stage(tch_scope *s, int64_t in, int64_t out)
{
    return tch_nn_sequential(s, TCH_MODULES(block(s, in, out), block(s, out, out)));
}

static tch_module *resnet18(tch_scope *s)
{
    tch_nn_max_pool_options pool = TCH_NN_MAX_POOL_OPTIONS_INIT;
    pool.stride[0] = pool.stride[1] = 2;
    pool.padding[0] = pool.padding[1] = 1;
    tch_module *m = tch_nn_sequential(s, TCH_EMPTY(tch_modules));
    tch_module_register_module(s, m, "conv1", conv(s, 3, 64, 7, 2));
    tch_module_register_module(s, m, "bn1", tch_nn_batch_norm2d(s, 64, NULL));
    tch_module_register_module(s, m, "act1", tch_nn_relu(s));
    tch_module_register_module(s, m, "maxpool", tch_nn_max_pool2d(s, TCH_INTS(3, 3), &pool));
    tch_module_register_module(s, m, "layer1", stage(s, 64, 64));
    tch_module_register_module(s, m, "layer2", stage(s, 64, 128));
    tch_module_register_module(s, m, "layer3", stage(s, 128, 256));
    tch_module_register_module(s, m, "layer4", stage(s, 256, 512));
    tch_module_register_module(s, m, "pool", tch_nn_adaptive_avg_pool2d(s, TCH_INTS(1, 1)));
    tch_module_register_module(s, m, "flatten", tch_nn_flatten(s, NULL));
    tch_module_register_module(s, m, "fc", tch_nn_linear(s, 512, CLASSES, NULL));
    return m;
}

/* ---- The program ---- */

static void print_top(tch_scope *s, tch_tensor *logits, const json_t *names)
{
    tch_tensors top = tch_topk(s, tch_softmax(s, tch_flatten(s, logits), 0), SHOWN);
    for (int i = 0; i < SHOWN && top.count > 0; i++) {
        char number[24];
        snprintf(number, sizeof number, "%d",
                 (int)tch_tensor_item_int(s, tch_select(s, top.data[1], 0, i)));
        const char *name = json_string_value(json_object_get(names, number));
        printf("%5.1f%%  %3s  %s\n", 100 * tch_tensor_item(s, tch_select(s, top.data[0], 0, i)),
               number, name != NULL ? name : "");
    }
}

int main(int argc, char **argv)
{
    const char *names_path = NULL;
    const char *trace_path = NULL;
    int option = 0;
    while ((option = getopt(argc, argv, "n:t:")) == 'n' || option == 't')
        *(option == 'n' ? &names_path : &trace_path) = optarg;
    if (option != -1 || argc - optind != 2) {
        fprintf(stderr,
                "usage: %s [-n NAMES] [-t TRACE] WEIGHTS IMAGE\n"
                "  WEIGHTS   the file or folder of timm/resnet18.a1_in1k\n"
                "  -n NAMES  a config.json whose id2label names ImageNet's classes\n"
                "  -t TRACE  a file, such as trace.npz, to save the input and the logits in\n",
                argv[0]);
        return 2;
    }
    json_error_t error;
    json_t *config = names_path != NULL ? json_load_file(names_path, 0, &error) : NULL;
    if (names_path != NULL && json_object_get(config, "id2label") == NULL) {
        fprintf(stderr, "%s: %s\n", names_path, config == NULL ? error.text : "it has no id2label");
        json_decref(config);
        return 1;
    }

    //! [load]
    tch_scope *s = tch_scope_open(NULL);
    tch_module *net = resnet18(s);
    tch_module_load_state(s, net, tch_state_load(s, argv[optind]));
    tch_module_set_training(s, net, false);
    //! [load]
    tch_scope_set_inference(s, true);
    tch_tensor *input = imagenet_input(s, image_read(s, argv[optind + 1]));
    /* Made once, a plan runs each picture faster than tch_module_forward() would. */
    tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
    options.pure_callbacks = true; /* run_block depends on its tensors alone */
    tch_plan *plan = tch_plan_from_module(s, net, TCH_TENSORS(input), &options);
    tch_tensor *logits = tch_plan_forward(s, plan, input);
    if (trace_path != NULL) {
        tch_state *trace = tch_state_new(s);
        tch_state_set(s, trace, "input", input);
        tch_state_set(s, trace, "logits", logits);
        tch_state_save(s, trace, trace_path);
    }
    print_top(s, logits, json_object_get(config, "id2label"));
    json_decref(config);
    return tch_scope_close(s) != TCH_OK; /* prints the first error, if there was one */
}

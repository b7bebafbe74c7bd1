/* Trains a tiny network for 100,000 steps, with every kind of callback, and fails if memory grows.
 */
#include <inttypes.h>
#include <stdio.h>

#include <torchc/torchc.h>

enum {
    EXAMPLES = 1000,
    BATCH_SIZE = 2,
    EPOCHS = 200,
    SETTLING_EPOCHS = 20,
    MOST_GROWTH = 1 << 20 /* less than one block of malloc's for each step */
};

static bool random_example(tch_scope *s, const tch_dataset *self, int64_t index,
                           tch_tensor **example, void *context)
{
    (void)self, (void)index, (void)context;
    example[0] = tch_randn(s, TCH_INTS(8));
    return true;
}

static bool cube_forward(tch_scope *s, tch_autograd_context *self, tch_tensors inputs,
                         tch_tensor **outputs, void *context)
{
    (void)context;
    tch_autograd_save(s, self, inputs);
    outputs[0] = tch_pow_scalar(s, inputs.data[0], TCH_INT(3));
    return true;
}

static bool cube_backward(tch_scope *s, tch_autograd_context *self, tch_tensors output_grads,
                          tch_tensor **input_grads, void *context)
{
    (void)context;
    tch_tensor *square = tch_square(s, tch_autograd_saved(s, self).data[0]);
    input_grads[0] = tch_mul(s, output_grads.data[0], tch_mul_scalar(s, square, TCH_INT(3)));
    return true;
}

static bool clamp_grad(tch_scope *s, tch_grad_hook *self, tch_tensor *grad,
                       tch_tensor **replacement, void *context)
{
    (void)self, (void)context;
    *replacement = tch_clamp_with(s, grad, TCH_FLOAT(-1e6), TCH_FLOAT(1e6));
    return true;
}

static bool cube_layer(tch_scope *s, tch_module *self, tch_tensor *input, tch_tensor **output,
                       void *cube)
{
    (void)self;
    *output = tch_autograd_apply(s, cube, TCH_TENSORS(input)).data[0];
    return tch_tensor_register_hook(s, *output, clamp_grad, NULL, NULL) != NULL;
}

typedef struct {
    int64_t resident, handles, tensor_bytes;
} usage;

static usage usage_now(void)
{
    return (usage){tch_memory_physical_bytes(), tch_memory_total_count(), tch_memory_total_bytes()};
}

int main(void)
{
    tch_scope *outer = tch_scope_open(NULL);
    tch_scope_set_threads(outer, 1);
    tch_manual_seed(outer, 0);
    tch_autograd_function *cube =
        tch_autograd_function_new(outer, "Cube", 1, cube_forward, cube_backward, NULL, NULL);
    tch_module *net = tch_nn_sequential(
        outer, TCH_MODULES(tch_nn_linear(outer, 8, 8, NULL), tch_nn_batch_norm1d(outer, 8, NULL),
                           tch_nn_dropout(outer, 0.1),
                           tch_module_new(outer, "Cube", cube_layer, cube, NULL)));
    tch_optimizer *optimizer =
        tch_optim_adamw(outer, tch_module_parameters(outer, net), 1e-3, NULL);
    tch_scheduler *scheduler = tch_lr_cosine(outer, optimizer, EPOCHS * EXAMPLES / BATCH_SIZE, 0);
    tch_scaler *scaler = tch_scaler_new(outer, NULL);
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.shuffle = true;
    options.workers = 1;
    tch_dataset *examples =
        tch_dataset_from_callback(outer, EXAMPLES, 1, random_example, NULL, NULL);
    tch_loader *loader = tch_loader_new(outer, examples, BATCH_SIZE, &options);

    usage settled = {0};
    tch_scope *s = tch_scope_open(outer);
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        for (tch_tensors batch; tch_loader_next(s, loader, &batch); tch_scope_reset(s)) {
            tch_tensor *loss =
                tch_mse_loss(s, tch_module_forward(s, net, batch.data[0]), batch.data[0]);
            tch_optimizer_zero_grad(s, optimizer);
            tch_backward(s, tch_scaler_scale(s, scaler, loss));
            tch_scaler_step(s, scaler, optimizer);
            tch_scaler_update(s, scaler);
            tch_scheduler_step(s, scheduler);
        }
        if (epoch == SETTLING_EPOCHS)
            settled = usage_now();
    }
    usage last = usage_now();
    printf("growth from step %d to %" PRId64 ": %" PRId64 " resident bytes, %" PRId64
           " handles, %" PRId64 " bytes in tensors\n",
           SETTLING_EPOCHS * EXAMPLES / BATCH_SIZE, tch_scheduler_step_count(s, scheduler),
           last.resident - settled.resident, last.handles - settled.handles,
           last.tensor_bytes - settled.tensor_bytes);
    if (last.resident - settled.resident > MOST_GROWTH || last.handles != settled.handles ||
        last.tensor_bytes != settled.tensor_bytes)
        tch_scope_fail(s, TCH_ERR_MEMORY, "memory did not stay flat");
    tch_scope_close(s);
    return tch_scope_close(outer) != TCH_OK;
}

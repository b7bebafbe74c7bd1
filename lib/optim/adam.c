/* Adam: one pass in C over plain float32 parameters, and operators for all others. */
#include <math.h>

#include <torchc/ops/creation.h>
#include <torchc/ops/math.h>
#include <torchc/ops/shape.h>

#include "optim/adam_kernel.h"
#include "optim/optimizer.h"

enum {
    MEAN,
    MEAN_SQUARE,
    MAX_MEAN_SQUARE
};

enum {
    ELEMENTS_PER_THREAD = 16384 /* fewer are not worth waking one for */
};

static const tch_adam_options default_options = TCH_ADAM_OPTIONS_INIT;

void tch_adam_options_init(tch_adam_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

/* Undo the bias of averages that started from zero. */
typedef struct {
    double step_size, root_correction;
} corrections;

static float *plain_floats(tch_scope *local, tch_tensor *t, int64_t count)
{
    bridge_tensor_info info;
    return tensor_describe(local, t, "parameter", &info) && info.dtype == TCH_FLOAT32 &&
                   info.numel == count
               ? info.data
               : NULL;
}

static bool update_fused(tch_scope *local, const tch_adam_options *adam, corrections c,
                         optimizer_slot *slot, tch_tensor *grad)
{
    int64_t count = tch_tensor_numel(local, slot->parameter);
    adam_job job = {
        .parameter = plain_floats(local, slot->parameter, count),
        .grad = plain_floats(local, grad, count),
        .mean = plain_floats(local, slot->buffers[MEAN], count),
        .mean_square = plain_floats(local, slot->buffers[MEAN_SQUARE], count),
        .grad_weight = (float)(1 - adam->beta1),
        .beta2 = (float)adam->beta2,
        .square_weight = (float)(1 - adam->beta2),
        .eps = (float)adam->eps,
        .step_size = (float)c.step_size,
        .root_scale = (float)(1 / c.root_correction),
    };
    if (adam->amsgrad || job.parameter == NULL || job.grad == NULL || job.mean == NULL ||
        job.mean_square == NULL)
        return false;
    if (bridge_tensor_mark_written(&local->context, slot->parameter->impl))
        bridge_parallel_for(&local->context, count, ELEMENTS_PER_THREAD, adam_kernel, &job);
    return true;
}

/* Real and imaginary parts are trained as separate numbers. */
static tch_tensor *as_real(tch_scope *local, tch_tensor *t)
{
    return dtype_family_of(tch_tensor_dtype(local, t)) == DTYPE_COMPLEX
               ? tch_view_as_real(local, tch_resolve_conj(local, t))
               : t;
}

static void update_by_operators(tch_scope *local, const tch_adam_options *adam, corrections c,
                                optimizer_slot *slot, tch_tensor *grad)
{
    grad = as_real(local, grad);
    tch_tensor *mean =
        tch_lerp_scalar_(local, slot->buffers[MEAN], grad, TCH_FLOAT(1 - adam->beta1));
    tch_tensor *square = tch_mul_scalar_(local, slot->buffers[MEAN_SQUARE], TCH_FLOAT(adam->beta2));
    tch_addcmul_with_(local, square, grad, grad, TCH_FLOAT(1 - adam->beta2));
    if (adam->amsgrad)
        square = tch_maximum_out(local, slot->buffers[MAX_MEAN_SQUARE], square,
                                 slot->buffers[MAX_MEAN_SQUARE]);
    tch_tensor *divisor =
        tch_div_scalar_(local, tch_sqrt(local, square), TCH_FLOAT(c.root_correction));
    tch_add_scalar_(local, divisor, TCH_FLOAT(adam->eps));
    tch_addcdiv_with_(local, as_real(local, slot->parameter), mean, divisor,
                      TCH_FLOAT(-c.step_size));
}

static void update(tch_scope *local, const tch_optimizer *o, optimizer_slot *slot, tch_tensor *grad)
{
    const tch_adam_options *adam = &o->options.adam;
    if (!scope_require(local, tch_tensor_layout(local, grad) == TCH_LAYOUT_STRIDED, TCH_ERR_TYPE,
                       "Adam needs dense gradients"))
        return;
    for (int i = 0; i <= (adam->amsgrad ? MAX_MEAN_SQUARE : MEAN_SQUARE); i++) {
        if (slot->buffers[i] == NULL)
            handle_assign(&slot->buffers[i],
                          tch_zeros_like(local, as_real(local, slot->parameter)));
    }
    grad = optimizer_descent(local, slot->parameter, grad, adam->maximize, adam->weight_decay);
    double step = (double)(slot->steps + 1);
    corrections c = {o->lr / (1 - pow(adam->beta1, step)), sqrt(1 - pow(adam->beta2, step))};
    if (scope_ok(local) && !update_fused(local, adam, c, slot, grad))
        update_by_operators(local, adam, c, slot, grad);
}

tch_optimizer *tch_optim_adam(tch_scope *s, tch_tensors parameters, double lr,
                              const tch_adam_options *options)
{
    tch_adam_options adam = default_options;
    if (!scope_enter(s) || !scope_read_options(s, &adam, options) ||
        !optimizer_check_option(s, adam.beta1, 1, "beta1") ||
        !optimizer_check_option(s, adam.beta2, 1, "beta2") ||
        !optimizer_check_option(s, adam.eps, INFINITY, "eps") ||
        !optimizer_check_option(s, adam.weight_decay, INFINITY, "weight_decay"))
        return NULL;
    return optimizer_new(s, update, parameters, lr, &adam, sizeof adam);
}

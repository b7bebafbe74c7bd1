/* Adagrad. */
#include <math.h>

#include <torchc/ops.h>

#include "optim/update.h"

enum {
    SUM_OF_SQUARES
};

static const tch_adagrad_options default_options = TCH_ADAGRAD_OPTIONS_INIT;

void tch_adagrad_options_init(tch_adagrad_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

static double buffer_start(const optimizer_settings *settings, size_t buffer)
{
    return buffer == SUM_OF_SQUARES ? settings->adagrad.initial_accumulator_value : NAN;
}

static double decayed_lr(update_step step)
{
    return step.settings->lr / (1 + (double)(step.number - 1) * step.settings->adagrad.lr_decay);
}

static FOR_EACH_CPU void on_arrays(int64_t begin, int64_t end, const update_arrays *arrays)
{
    const update_arrays x = *arrays;
    const tch_adagrad_options *adagrad = &x.step.settings->adagrad;
    const float sign = adagrad->maximize ? -1 : 1;
    const float weight_decay = (float)adagrad->weight_decay;
    const float eps = (float)adagrad->eps;
    const float lr = (float)decayed_lr(x.step);
    float *sums = x.buffers[SUM_OF_SQUARES];
#pragma omp simd
    for (int64_t i = begin; i < end; i++) {
        float grad = descent_of(x.grad[i], x.parameter[i], sign, weight_decay);
        float sum = sums[i] + grad * grad;
        sums[i] = sum;
        x.parameter[i] -= lr * grad / (sqrtf(sum) + eps);
    }
}

static void on_lists(tch_scope *local, const update_lists *x)
{
    const tch_adagrad_options *adagrad = &x->step.settings->adagrad;
    tch_value *grads = foreach_descent(local, x, adagrad->maximize, adagrad->weight_decay);
    FOREACH(local, "addcmul_.Scalar", 1, x->buffers[SUM_OF_SQUARES], grads, grads);
    foreach_descend(local, x, decayed_lr, grads,
                    foreach_root(local, x, x->buffers[SUM_OF_SQUARES], NULL, adagrad->eps));
}

static bool on_sparse(tch_scope *local, update_step step, const optimizer_slot *slot,
                      tch_tensor *grad)
{
    const tch_adagrad_options *adagrad = &step.settings->adagrad;
    if (adagrad->weight_decay != 0 || tch_tensor_layout(local, grad) != TCH_LAYOUT_SPARSE_COO ||
        dtype_family_of(tch_tensor_dtype(local, grad)) == DTYPE_COMPLEX)
        return false;
    tch_tensor *sums = slot->buffers[SUM_OF_SQUARES];
    tch_tensor *change = tch_clone(local, tch_coalesce(local, grad));
    tch_add_(local, sums, tch_pow_scalar(local, change, TCH_INT(2)));
    tch_tensor *roots =
        tch_sqrt(local, tch_sparse_values(local, tch_sparse_mask(local, sums, change)));
    tch_div_(local, tch_sparse_values(local, change),
             tch_add_scalar_(local, roots, TCH_FLOAT(adagrad->eps)));
    double lr = decayed_lr(step);
    tch_add_with_(local, slot->parameter, change, TCH_FLOAT(adagrad->maximize ? lr : -lr));
    return true;
}

static const option_field fields[] = {
    SETTING_LR,
    SETTING(adagrad, lr_decay, NOT_NEGATIVE),
    SETTING(adagrad, weight_decay, NOT_NEGATIVE),
    SETTING(adagrad, initial_accumulator_value, NOT_NEGATIVE),
    SETTING(adagrad, eps, NOT_NEGATIVE),
    SETTING(adagrad, maximize, FLAG),
    {0},
};
static const update_rule rule = {{"sum"}, buffer_start, on_arrays, on_lists, on_sparse, NULL};
static const optimizer_algorithm algorithm = {.name = "Adagrad", .options = fields, .rule = &rule};

tch_optimizer *tch_optim_adagrad(tch_scope *s, tch_tensors parameters, double lr,
                                 const tch_adagrad_options *options)
{
    optimizer_settings settings = {lr, .adagrad = default_options};
    return scope_enter(s) && scope_read_options(s, &settings.adagrad, options)
               ? optimizer_new(s, &algorithm, parameters, &settings)
               : NULL;
}

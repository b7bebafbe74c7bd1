/* Stochastic gradient descent. */
#include <math.h>

#include <torchc/ops/math.h>

#include "optim/update.h"

enum {
    VELOCITY
};

static const tch_sgd_options default_options = TCH_SGD_OPTIONS_INIT;

void tch_sgd_options_init(tch_sgd_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

static double buffer_start(const optimizer_settings *settings, size_t buffer)
{
    return buffer == VELOCITY && settings->sgd.momentum != 0 ? 0 : NAN;
}

/* The velocity starts as the whole of the first gradient. */
static double grad_weight(update_step step)
{
    return step.new_buffers ? 1 : 1 - step.settings->sgd.dampening;
}

SPECIALIZED void loop(int64_t begin, int64_t end, update_arrays x, bool has_velocity, bool nesterov)
{
    const tch_sgd_options *sgd = &x.step.settings->sgd;
    const float sign = sgd->maximize ? -1 : 1;
    const float weight_decay = (float)sgd->weight_decay;
    const float momentum = (float)sgd->momentum;
    const float weight = (float)grad_weight(x.step);
    const float lr = (float)x.step.settings->lr;
    float *velocities = x.buffers[VELOCITY];
#pragma omp simd
    for (int64_t i = begin; i < end; i++) {
        float grad = descent_of(x.grad[i], x.parameter[i], sign, weight_decay);
        if (has_velocity) {
            float velocity = momentum * velocities[i] + weight * grad;
            velocities[i] = velocity;
            grad = nesterov ? grad + momentum * velocity : velocity;
        }
        x.parameter[i] -= lr * grad;
    }
}

static FOR_EACH_CPU void on_arrays(int64_t begin, int64_t end, const update_arrays *arrays)
{
    if (arrays->buffers[VELOCITY] == NULL)
        loop(begin, end, *arrays, false, false);
    else if (arrays->step.settings->sgd.nesterov)
        loop(begin, end, *arrays, true, true);
    else
        loop(begin, end, *arrays, true, false);
}

static void on_lists(tch_scope *local, const update_lists *x)
{
    const tch_sgd_options *sgd = &x->step.settings->sgd;
    tch_value *grads = foreach_descent(local, x, sgd->maximize, sgd->weight_decay);
    tch_value *velocities = x->buffers[VELOCITY];
    if (velocities != NULL) {
        FOREACH(local, "mul_.Scalar", sgd->momentum, velocities);
        FOREACH(local, "add_.List", grad_weight(x->step), velocities, grads);
        grads = sgd->nesterov ? FOREACH(local, "add.List", sgd->momentum, grads, velocities)
                              : velocities;
    }
    foreach_descend(local, x, update_lr, grads, NULL);
}

static void on_fused(tch_scope *local, const update_lists *x)
{
    const tch_sgd_options *sgd = &x->step.settings->sgd;
    fused_call(local, x, "aten::_fused_sgd_",
               TCH_VALUES(x->parameters, x->grads, x->buffers[VELOCITY],
                          tch_value_from_float(local, sgd->weight_decay),
                          tch_value_from_float(local, sgd->momentum),
                          update_number(local, x, update_lr),
                          tch_value_from_float(local, sgd->dampening),
                          tch_value_from_bool(local, sgd->nesterov),
                          tch_value_from_bool(local, sgd->maximize),
                          tch_value_from_bool(local, x->step.new_buffers)));
}

/* Momentum and weight decay move every element, whatever its gradient. */
static bool on_sparse(tch_scope *local, update_step step, const optimizer_slot *slot,
                      tch_tensor *grad)
{
    const tch_sgd_options *sgd = &step.settings->sgd;
    if (sgd->momentum != 0 || sgd->weight_decay != 0)
        return false;
    double lr = step.settings->lr;
    tch_add_with_(local, slot->parameter, grad, TCH_FLOAT(sgd->maximize ? lr : -lr));
    return true;
}

static bool check(tch_scope *s, const optimizer_settings *settings)
{
    const tch_sgd_options *sgd = &settings->sgd;
    return scope_require(s, !sgd->nesterov || (sgd->momentum > 0 && sgd->dampening == 0),
                         TCH_ERR_ARGUMENT, "'nesterov' needs momentum and no dampening");
}

static const option_field fields[] = {
    SETTING_LR,
    SETTING(sgd, momentum, NOT_NEGATIVE),
    SETTING(sgd, dampening, NOT_NEGATIVE),
    SETTING(sgd, weight_decay, NOT_NEGATIVE),
    SETTING(sgd, nesterov, FLAG),
    SETTING(sgd, maximize, FLAG),
    {0},
};
static const update_rule rule = {{"momentum_buffer"}, buffer_start, on_arrays, on_lists,
                                 on_sparse,           on_fused};
static const optimizer_algorithm algorithm = {
    .name = "SGD", .options = fields, .check = check, .rule = &rule};

tch_optimizer *tch_optim_sgd(tch_scope *s, tch_tensors parameters, double lr,
                             const tch_sgd_options *options)
{
    optimizer_settings settings = {lr, .sgd = default_options};
    return scope_enter(s) && scope_read_options(s, &settings.sgd, options)
               ? optimizer_new(s, &algorithm, parameters, &settings)
               : NULL;
}

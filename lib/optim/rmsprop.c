/* RMSprop. */
#include <math.h>

#include "optim/update.h"

enum {
    MEAN_SQUARE,
    MEAN,
    VELOCITY
};

static const tch_rmsprop_options default_options = TCH_RMSPROP_OPTIONS_INIT;

void tch_rmsprop_options_init(tch_rmsprop_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

static double buffer_start(const optimizer_settings *settings, size_t buffer)
{
    const bool is_used[] = {[MEAN_SQUARE] = true,
                            [MEAN] = settings->rmsprop.centered,
                            [VELOCITY] = settings->rmsprop.momentum > 0};
    return is_used[buffer] ? 0 : NAN;
}

SPECIALIZED void loop(int64_t begin, int64_t end, update_arrays x, bool centered, bool has_velocity)
{
    const tch_rmsprop_options *rmsprop = &x.step.settings->rmsprop;
    const float sign = rmsprop->maximize ? -1 : 1;
    const float weight_decay = (float)rmsprop->weight_decay;
    const float alpha = (float)rmsprop->alpha;
    const float weight = (float)(1 - rmsprop->alpha);
    const float eps = (float)rmsprop->eps;
    const float momentum = (float)rmsprop->momentum;
    const float lr = (float)x.step.settings->lr;
    float *squares = x.buffers[MEAN_SQUARE];
    float *means = x.buffers[MEAN];
    float *velocities = x.buffers[VELOCITY];
#pragma omp simd
    for (int64_t i = begin; i < end; i++) {
        float grad = descent_of(x.grad[i], x.parameter[i], sign, weight_decay);
        float square = alpha * squares[i] + weight * grad * grad;
        squares[i] = square;
        if (centered) {
            float mean = means[i] + weight * (grad - means[i]);
            means[i] = mean;
            /* If both squares overflow, PyTorch takes no step, where this would give NaN. */
            square -= (square < INFINITY ? mean : 0) * mean;
        }
        float change = grad / (sqrtf(square) + eps);
        if (has_velocity) {
            change += momentum * velocities[i];
            velocities[i] = change;
        }
        x.parameter[i] -= lr * change;
    }
}

static FOR_EACH_CPU void on_arrays(int64_t begin, int64_t end, const update_arrays *arrays)
{
    bool centered = arrays->buffers[MEAN] != NULL;
    bool has_velocity = arrays->buffers[VELOCITY] != NULL;
    if (centered && has_velocity)
        loop(begin, end, *arrays, true, true);
    else if (centered)
        loop(begin, end, *arrays, true, false);
    else if (has_velocity)
        loop(begin, end, *arrays, false, true);
    else
        loop(begin, end, *arrays, false, false);
}

static void on_lists(tch_scope *local, const update_lists *x)
{
    const tch_rmsprop_options *rmsprop = &x->step.settings->rmsprop;
    tch_value *grads = foreach_descent(local, x, rmsprop->maximize, rmsprop->weight_decay);
    tch_value *squares = x->buffers[MEAN_SQUARE];
    foreach_average_squares(local, squares, grads, rmsprop->alpha);
    if (rmsprop->centered) {
        foreach_average(local, x->buffers[MEAN], grads, rmsprop->alpha);
        squares = FOREACH(local, "addcmul.Scalar", -1, squares, x->buffers[MEAN], x->buffers[MEAN]);
    }
    tch_value *roots = foreach_root(local, x, squares, NULL, rmsprop->eps);
    tch_value *velocities = x->buffers[VELOCITY];
    if (velocities == NULL) {
        foreach_descend(local, x, update_lr, grads, roots);
        return;
    }
    FOREACH(local, "mul_.Scalar", rmsprop->momentum, velocities);
    FOREACH(local, "addcdiv_.Scalar", 1, velocities, grads, roots);
    foreach_descend(local, x, update_lr, velocities, NULL);
}

static const option_field fields[] = {
    SETTING_LR,
    SETTING(rmsprop, alpha, ZERO_TO_ONE),
    SETTING(rmsprop, eps, NOT_NEGATIVE),
    SETTING(rmsprop, weight_decay, NOT_NEGATIVE),
    SETTING(rmsprop, momentum, NOT_NEGATIVE),
    SETTING(rmsprop, centered, FLAG),
    SETTING(rmsprop, maximize, FLAG),
    {0},
};
static const update_rule rule = {
    {"square_avg", "grad_avg", "momentum_buffer"}, buffer_start, on_arrays, on_lists, NULL, NULL};
static const optimizer_algorithm algorithm = {.name = "RMSprop", .options = fields, .rule = &rule};

tch_optimizer *tch_optim_rmsprop(tch_scope *s, tch_tensors parameters, double lr,
                                 const tch_rmsprop_options *options)
{
    optimizer_settings settings = {lr, .rmsprop = default_options};
    return scope_enter(s) && scope_read_options(s, &settings.rmsprop, options)
               ? optimizer_new(s, &algorithm, parameters, &settings)
               : NULL;
}

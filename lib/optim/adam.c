/* Adam, and AdamW, which shrinks the parameters instead of adding a penalty to the loss. */
#include <math.h>

#include "optim/update.h"

enum {
    MEAN,
    MEAN_SQUARE,
    MAX_MEAN_SQUARE
};

static const tch_adam_options default_options = TCH_ADAM_OPTIONS_INIT;
static const tch_adamw_options default_adamw_options = TCH_ADAMW_OPTIONS_INIT;

void tch_adam_options_init(tch_adam_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

void tch_adamw_options_init(tch_adamw_options *options, size_t size)
{
    options_init(options, size, &default_adamw_options);
}

static double buffer_start(const optimizer_settings *settings, size_t buffer)
{
    return buffer != MAX_MEAN_SQUARE || settings->adam.amsgrad ? 0 : NAN;
}

typedef struct {
    double penalty, shrink;            /* the two kinds of weight decay */
    double step_size, root_correction; /* undo the bias of averages that started from zero */
} factors;

static factors factors_of(update_step step)
{
    const tch_adam_options *adam = &step.settings->adam;
    double lr = step.settings->lr;
    return (factors){
        .penalty = adam->decoupled_weight_decay ? 0 : adam->weight_decay,
        .shrink = adam->decoupled_weight_decay ? 1 - lr * adam->weight_decay : 1,
        .step_size = lr / (1 - pow(adam->beta1, (double)step.number)),
        .root_correction = sqrt(1 - pow(adam->beta2, (double)step.number)),
    };
}

SPECIALIZED void loop(int64_t begin, int64_t end, update_arrays x, bool amsgrad, bool is_plain)
{
    const tch_adam_options *adam = &x.step.settings->adam;
    const factors f = factors_of(x.step);
    const float sign = adam->maximize ? -1 : 1;
    const float penalty = (float)f.penalty;
    const float shrink = is_plain ? 1 : (float)f.shrink;
    const float grad_weight = (float)(1 - adam->beta1);
    const float beta2 = (float)adam->beta2;
    const float square_weight = (float)(1 - adam->beta2);
    const float eps = (float)adam->eps;
    const float step_size = (float)f.step_size;
    const float root_scale = (float)(1 / f.root_correction);
    float *means = x.buffers[MEAN];
    float *squares = x.buffers[MEAN_SQUARE];
    float *maxima = x.buffers[MAX_MEAN_SQUARE];
#pragma omp simd
    for (int64_t i = begin; i < end; i++) {
        float parameter = x.parameter[i];
        float grad = is_plain ? x.grad[i] : descent_of(x.grad[i], parameter, sign, penalty);
        float mean = means[i] + grad_weight * (grad - means[i]);
        float square = beta2 * squares[i] + square_weight * grad * grad;
        means[i] = mean;
        squares[i] = square;
        if (amsgrad) {
            square = maxima[i] > square ? maxima[i] : square;
            maxima[i] = square;
        }
        x.parameter[i] = shrink * parameter - step_size * mean / (sqrtf(square) * root_scale + eps);
    }
}

static FOR_EACH_CPU void on_arrays(int64_t begin, int64_t end, const update_arrays *arrays)
{
    const tch_adam_options *adam = &arrays->step.settings->adam;
    if (adam->amsgrad)
        loop(begin, end, *arrays, true, false);
    else if (adam->weight_decay != 0 || adam->maximize)
        loop(begin, end, *arrays, false, false);
    else
        loop(begin, end, *arrays, false, true);
}

static double shrink_of(update_step step)
{
    return factors_of(step).shrink;
}

static double step_size_of(update_step step)
{
    return factors_of(step).step_size;
}

static double root_scale_of(update_step step)
{
    return 1 / factors_of(step).root_correction;
}

static double number_of(update_step step)
{
    return (double)step.number;
}

static void on_lists(tch_scope *local, const update_lists *x)
{
    const tch_adam_options *adam = &x->step.settings->adam;
    tch_value *grads = foreach_descent(local, x, adam->maximize, factors_of(x->step).penalty);
    if (adam->decoupled_weight_decay && adam->weight_decay != 0)
        foreach_scale(local, x, x->parameters, shrink_of);
    tch_value *squares = x->buffers[MEAN_SQUARE];
    foreach_average(local, x->buffers[MEAN], grads, adam->beta1);
    foreach_average_squares(local, squares, grads, adam->beta2);
    if (adam->amsgrad) {
        tch_call(local, "aten::_foreach_maximum_.List",
                 TCH_VALUES(x->buffers[MAX_MEAN_SQUARE], squares));
        squares = x->buffers[MAX_MEAN_SQUARE];
    }
    foreach_descend(local, x, step_size_of, x->buffers[MEAN],
                    foreach_root(local, x, squares, root_scale_of, adam->eps));
}

static void on_fused(tch_scope *local, const update_lists *x)
{
    const tch_adam_options *adam = &x->step.settings->adam;
    /* The kernel wants a float32 count for each parameter, but only reads them. */
    update_lists narrow = *x;
    narrow.precision = TCH_FLOAT32;
    tch_tensor *number = update_tensor(local, &narrow, number_of);
    tch_tensor **numbers = scope_reserve(local, x->count, sizeof(void *));
    if (numbers == NULL)
        return;
    for (size_t i = 0; i < x->count; i++)
        numbers[i] = number;
    tch_value *maxima = adam->amsgrad ? x->buffers[MAX_MEAN_SQUARE]
                                      : tch_value_from_tensors(local, TCH_EMPTY(tch_tensors));
    fused_call(
        local, x, adam->decoupled_weight_decay ? "aten::_fused_adamw_" : "aten::_fused_adam_",
        TCH_VALUES(
            x->parameters, x->grads, x->buffers[MEAN], x->buffers[MEAN_SQUARE], maxima,
            tch_value_from_tensors(local, (tch_tensors){numbers, x->count}),
            update_number(local, x, update_lr), tch_value_from_float(local, adam->beta1),
            tch_value_from_float(local, adam->beta2),
            tch_value_from_float(local, adam->weight_decay), tch_value_from_float(local, adam->eps),
            tch_value_from_bool(local, adam->amsgrad), tch_value_from_bool(local, adam->maximize)));
}

static const option_field fields[] = {
    SETTING_LR,
    SETTING(adam, beta1, ZERO_TO_BELOW_ONE),
    SETTING(adam, beta2, ZERO_TO_BELOW_ONE),
    SETTING(adam, eps, NOT_NEGATIVE),
    SETTING(adam, weight_decay, NOT_NEGATIVE),
    SETTING(adam, amsgrad, FLAG),
    SETTING(adam, maximize, FLAG),
    SETTING(adam, decoupled_weight_decay, FLAG),
    {0},
};
static const update_rule rule = {
    {"exp_avg", "exp_avg_sq", "max_exp_avg_sq"}, buffer_start, on_arrays, on_lists, NULL, on_fused};
static const optimizer_algorithm adam_algorithm = {
    .name = "Adam", .options = fields, .rule = &rule};
static const optimizer_algorithm adamw_algorithm = {
    .name = "AdamW", .options = fields, .rule = &rule};

tch_optimizer *tch_optim_adam(tch_scope *s, tch_tensors parameters, double lr,
                              const tch_adam_options *options)
{
    optimizer_settings settings = {lr, .adam = default_options};
    return scope_enter(s) && scope_read_options(s, &settings.adam, options)
               ? optimizer_new(s, &adam_algorithm, parameters, &settings)
               : NULL;
}

tch_optimizer *tch_optim_adamw(tch_scope *s, tch_tensors parameters, double lr,
                               const tch_adamw_options *options)
{
    tch_adamw_options chosen = default_adamw_options;
    if (!scope_enter(s) || !scope_read_options(s, &chosen, options))
        return NULL;
    optimizer_settings settings = {lr, .adam = {.beta1 = chosen.beta1,
                                                .beta2 = chosen.beta2,
                                                .eps = chosen.eps,
                                                .weight_decay = chosen.weight_decay,
                                                .amsgrad = chosen.amsgrad,
                                                .maximize = chosen.maximize,
                                                .decoupled_weight_decay = true}};
    return optimizer_new(s, &adamw_algorithm, parameters, &settings);
}

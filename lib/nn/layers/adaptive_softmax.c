/* A softmax over very many classes. The head scores the frequent ones and each cluster of rare
 * ones; a cluster's own, narrower network runs only for the examples that need it. */
#include <torchc/nn.h>
#include <torchc/nn_distance.h>

#include "nn/layers/layer.h"

enum {
    HEAD,
    TAIL
};

DEFINE_OPTIONS(adaptive_log_softmax, TCH_NN_ADAPTIVE_LOG_SOFTMAX_OPTIONS_INIT)

/* The settings are the first class of each cluster, and then the count of classes. */
static tch_ints cutoffs_of(const tch_module *m)
{
    return (tch_ints){SETTINGS_OF(int64_t, m), m->settings_size / sizeof(int64_t)};
}

static tch_tensor *head_log_prob(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    shape_checked(local, input, 2, 2, "input");
    return tch_log_softmax(local, module_apply(local, module_at(m, HEAD), input), 1);
}

static tch_tensor *cluster_log_prob(tch_scope *local, const tch_module *m, size_t cluster,
                                    tch_tensor *input)
{
    tch_tensor *scores = tch_module_forward_child(local, module_at(m, TAIL),
                                                  scope_printf(local, "%zu", cluster), input);
    return tch_log_softmax(local, scores, 1);
}

static tch_tensor *rows_between(tch_scope *local, tch_tensor *classes, int64_t from, int64_t to)
{
    tch_tensor *inside = tch_logical_and(local, tch_ge_scalar(local, classes, TCH_INT(from)),
                                         tch_lt_scalar(local, classes, TCH_INT(to)));
    return tch_flatten(local, tch_nonzero(local, inside));
}

/* One column from each row. */
static tch_tensor *pick(tch_scope *local, tch_tensor *rows, tch_tensor *columns)
{
    return tch_squeeze_dim(local, tch_gather(local, rows, 1, tch_unsqueeze(local, columns, 1)), 1);
}

static size_t forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    tch_ints cutoffs = cutoffs_of(m);
    int64_t classes = cutoffs.data[cutoffs.count - 1];
    bool is_batched = shape_checked(local, inputs[0], 1, 2, "input").count == 2;
    tch_tensor *input = is_batched ? inputs[0] : tch_unsqueeze(local, inputs[0], 0);
    int64_t batch = tch_tensor_size(local, input, 0);
    shape_require(local, inputs[1], is_batched ? TCH_INTS(batch) : TCH_EMPTY(tch_ints), "target");
    tch_tensor *target = tch_flatten(local, inputs[1]);
    if (tch_tensor_numel(local, rows_between(local, target, 0, classes)) != batch)
        scope_fail(local, TCH_ERR_RANGE, "'target' must hold classes from 0 to %" PRId64,
                   classes - 1);

    tch_tensor *in_head = tch_clone(local, target);
    tch_tensor *output = tch_new_zeros(local, input, TCH_INTS(batch));
    for (size_t i = 0; i + 1 < cutoffs.count; i++) {
        tch_tensor *rows = rows_between(local, target, cutoffs.data[i], cutoffs.data[i + 1]);
        if (tch_tensor_numel(local, rows) == 0)
            continue;
        tch_tensor *in_cluster = tch_sub_scalar(local, tch_index_select(local, target, 0, rows),
                                                TCH_INT(cutoffs.data[i]));
        tch_tensor *log_prob =
            cluster_log_prob(local, m, i, tch_index_select(local, input, 0, rows));
        tch_index_copy_(local, output, 0, rows,
                        tch_type_as(local, pick(local, log_prob, in_cluster), output));
        tch_index_fill_scalar_(local, in_head, 0, rows, TCH_INT(cutoffs.data[0] + (int64_t)i));
    }
    output = tch_add(local, output, pick(local, head_log_prob(local, m, input), in_head));
    outputs[0] = is_batched ? output : tch_squeeze_dim(local, output, 0);
    outputs[1] = tch_neg(local, tch_mean(local, output));
    return 2;
}

static bool check_cutoffs(tch_scope *s, tch_ints cutoffs, int64_t classes)
{
    if (!scope_check_list(s, cutoffs, "cutoffs"))
        return false;
    bool rise = cutoffs.count > 0;
    for (size_t i = 0; i < cutoffs.count; i++)
        rise = rise && cutoffs.data[i] > (i > 0 ? cutoffs.data[i - 1] : 0) &&
               cutoffs.data[i] < classes;
    return scope_require(s, rise, TCH_ERR_RANGE,
                         "'cutoffs' must be one or more rising integers from 1 to %" PRId64,
                         classes - 1);
}

static tch_module *new_cluster(tch_scope *local, int64_t in, double divisor, int64_t classes,
                               tch_dtype dtype)
{
    double width = floor((double)in / divisor);
    if (!scope_ok(local) || !scope_require(local, width <= INT32_MAX, TCH_ERR_RANGE,
                                           "'div_value' would make a cluster %g wide", width))
        return NULL;
    tch_module *narrow = layer_new_linear(local, in, (int64_t)width, false, dtype);
    tch_module *scores = layer_new_linear(local, (int64_t)width, classes, false, dtype);
    return tch_nn_sequential(local, TCH_MODULES(narrow, scores));
}

tch_module *
tch_nn_adaptive_log_softmax_with_loss(tch_scope *s, int64_t in, int64_t classes, tch_ints cutoffs,
                                      const tch_nn_adaptive_log_softmax_options *options)
{
    static const layer_class layer = {"AdaptiveLogSoftmaxWithLoss", .forward_many = forward,
                                      .required_inputs = 2};
    tch_nn_adaptive_log_softmax_options o = adaptive_log_softmax_defaults;
    if (!scope_enter(s) || !scope_read_options(s, &o, options) || !size_check(s, in, 1, "in") ||
        !size_check(s, classes, 2, "classes") || !check_cutoffs(s, cutoffs, classes) ||
        !positive_check(s, o.div_value, "div_value"))
        return NULL;
    SCOPE_LOCAL(local, s);
    int64_t *ends = scope_reserve(local, cutoffs.count + 1, sizeof *ends);
    if (ends == NULL)
        return NULL;
    memcpy(ends, cutoffs.data, cutoffs.count * sizeof *ends);
    ends[cutoffs.count] = classes;
    tch_module *m = module_new(local, layer, ends, (cutoffs.count + 1) * sizeof *ends);
    module_add(local, m, MEMBER_CHILD, "head",
               layer_new_linear(local, in, ends[0] + (int64_t)cutoffs.count, o.head_bias, o.dtype));
    tch_module *tail = tch_nn_module_list(local, TCH_EMPTY(tch_modules));
    for (size_t i = 0; i < cutoffs.count; i++)
        tch_nn_append(local, tail,
                      new_cluster(local, in, pow(o.div_value, (double)i + 1), ends[i + 1] - ends[i],
                                  o.dtype));
    module_add(local, m, MEMBER_CHILD, "tail", tail);
    return module_finish(s, local, m);
}

static tch_tensor *all_log_probs(tch_scope *local, const tch_module *m, tch_tensor *input,
                                 tch_tensor *head)
{
    tch_ints cutoffs = cutoffs_of(m);
    tch_tensor **parts = scope_reserve(local, cutoffs.count, sizeof(void *));
    if (parts == NULL)
        return NULL;
    parts[0] = tch_narrow(local, head, 1, 0, cutoffs.data[0]);
    for (size_t i = 0; i + 1 < cutoffs.count; i++)
        parts[i + 1] = tch_add(local, cluster_log_prob(local, m, i, input),
                               tch_narrow(local, head, 1, cutoffs.data[0] + (int64_t)i, 1));
    return tch_cat_with(local, (tch_tensors){parts, cutoffs.count}, 1);
}

#define enter_with_layer(s, m)                                          \
    (enter_with_module(s, m) &&                                         \
     scope_require(s, (m)->layer.forward_many == forward, TCH_ERR_TYPE, \
                   "'m' must be an AdaptiveLogSoftmaxWithLoss, not %s", module_name(m)))

tch_tensor *tch_nn_adaptive_log_softmax_log_prob(tch_scope *s, tch_module *m, tch_tensor *input)
{
    if (!enter_with_layer(s, m))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, all_log_probs(local, m, input, head_log_prob(local, m, input)));
}

tch_tensor *tch_nn_adaptive_log_softmax_predict(tch_scope *s, tch_module *m, tch_tensor *input)
{
    if (!enter_with_layer(s, m))
        return NULL;
    SCOPE_LOCAL(local, s);
    local->context.grad = false;
    tch_tensor *head = head_log_prob(local, m, input);
    tch_tensor *best = tch_argmax_with(local, head, TCH_INT(1), false);
    tch_tensor *rows = rows_between(local, best, cutoffs_of(m).data[0], INT64_MAX);
    if (tch_tensor_numel(local, rows) == 0)
        return scope_ok(local) ? scope_share(s, best) : NULL;
    tch_tensor *all = all_log_probs(local, m, tch_index_select(local, input, 0, rows),
                                    tch_index_select(local, head, 0, rows));
    return scope_share(
        s, tch_index_copy_(local, best, 0, rows, tch_argmax_with(local, all, TCH_INT(1), false)));
}

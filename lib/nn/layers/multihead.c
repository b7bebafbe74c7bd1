/* Multi-head attention, as a layer and as a function. */
#include "nn/layers/multihead.h"

#include <torchc/init.h>

#include "nn/layers/scaled_attention.h"
#include "ops/kernels/kernels.h"
#include "tensor/state.h"

/* The inputs. */
enum {
    QUERY,
    KEY,
    VALUE,
    KEY_PADDING_MASK,
    ATTN_MASK,
    INPUT_COUNT
};

/* The members. There is one weight for all three projections, or one for each. */
enum {
    IN_WEIGHT,
    Q_WEIGHT,
    K_WEIGHT,
    V_WEIGHT,
    IN_BIAS,
    BIAS_K,
    BIAS_V,
    OUT_PROJ
};

static const char *const parameter_names[OUT_PROJ] = {
    "in_proj_weight", "q_proj_weight", "k_proj_weight", "v_proj_weight",
    "in_proj_bias",   "bias_k",        "bias_v"};

typedef struct {
    tch_nn_multihead_attention_options options;
    int64_t heads;
    bool feeds_dropout;
} multihead_settings;

/* One forward pass. */
typedef struct {
    const multihead_settings *settings;
    tch_tensor *parameters[OUT_PROJ];
    bool training, is_batched;
    int64_t batch_dim, step_dim;
    int64_t batch, queries, keys;
} pass;

DEFINE_OPTIONS(multihead_attention, TCH_NN_MULTIHEAD_ATTENTION_OPTIONS_INIT)

/* Leaves query, key and value in `parts`, each with a dimension for the batch. */
static bool read_inputs(tch_scope *local, pass *p, tch_tensor *const *inputs, tch_tensor **parts)
{
    static const char *const names[] = {"query", "key", "value"};
    size_t dims = shape_checked(local, inputs[QUERY], 2, 3, "query").count;
    p->is_batched = dims == 3;
    p->batch_dim = p->settings->options.batch_first ? 0 : 1;
    p->step_dim = 1 - p->batch_dim;
    tch_ints shapes[3];
    for (size_t i = QUERY; i <= VALUE; i++) {
        shape_checked(local, inputs[i], dims, dims, names[i]);
        parts[i] = p->is_batched ? inputs[i] : tch_unsqueeze(local, inputs[i], p->batch_dim);
        shapes[i] = shape_checked(local, parts[i], 3, 3, names[i]);
    }
    p->batch = shapes[QUERY].data[p->batch_dim];
    p->queries = shapes[QUERY].data[p->step_dim];
    p->keys = shapes[KEY].data[p->step_dim];
    return scope_ok(local) &&
           scope_require(
               local,
               shapes[KEY].data[p->batch_dim] == p->batch &&
                   ints_equal((tch_ints){shapes[KEY].data, 2}, (tch_ints){shapes[VALUE].data, 2}),
               TCH_ERR_RANGE,
               "'key' and 'value' need the same length, and the batch size of 'query'");
}

static tch_tensor *const *thirds(tch_scope *local, tch_tensor *t, int64_t dim)
{
    int64_t third = tch_tensor_size(local, t, dim) / 3;
    return tch_split_with_sizes_with(local, t, TCH_INTS(third, third, third), dim).data;
}

/* `packed` has all three projections, or is NULL. */
static void project(tch_scope *local, const pass *p, tch_tensor *packed, tch_tensor **parts)
{
    tch_tensor *weight = p->parameters[IN_WEIGHT];
    tch_tensor *bias = p->parameters[IN_BIAS];
    if (packed != NULL) {
        memcpy(parts, thirds(local, packed, -1), 3 * sizeof(void *));
        return;
    }
    tch_tensor *const *weights =
        is_given(weight) ? thirds(local, weight, 0) : &p->parameters[Q_WEIGHT];
    tch_tensor *const *biases = is_given(bias) ? thirds(local, bias, 0) : NULL;
    for (size_t i = QUERY; i <= VALUE; i++)
        parts[i] = linear_apply(local, parts[i], weights[i], biases != NULL ? biases[i] : bias);
}

/* Returns how many steps it added to the keys and values. */
static int64_t add_steps(tch_scope *local, const pass *p, tch_tensor **parts)
{
    bool has_learnt = is_given(p->parameters[BIAS_K]);
    bool has_zeros = p->settings->options.add_zero_attn;
    for (size_t i = KEY; i <= VALUE && (has_learnt || has_zeros); i++) {
        int64_t step[] = {1, 1, tch_tensor_size(local, parts[i], -1)};
        step[p->batch_dim] = p->batch;
        tch_tensor *pieces[3] = {parts[i]};
        size_t count = 1;
        if (has_learnt)
            pieces[count++] =
                tch_expand(local, p->parameters[BIAS_K + i - KEY], (tch_ints){step, 3});
        if (has_zeros)
            pieces[count++] = tch_new_zeros(local, parts[i], (tch_ints){step, 3});
        parts[i] = tch_cat_with(local, (tch_tensors){pieces, count}, p->step_dim);
    }
    return has_learnt + has_zeros;
}

static tch_tensor *add_masks(tch_scope *local, tch_tensor *a, tch_tensor *b)
{
    return is_given(a) ? tch_add(local, a, b) : b;
}

/* One mask that broadcasts to (batch, heads, queries, keys), or tch_tensor_none(). */
static tch_tensor *join_masks(tch_scope *local, const pass *p, tch_tensor *const *inputs,
                              tch_tensor *like)
{
    int64_t heads = p->settings->heads;
    tch_tensor *mask = inputs[ATTN_MASK];
    if (is_given(mask)) {
        int64_t shape[] = {p->batch * heads, p->queries, p->keys};
        size_t dims = shape_checked(local, mask, 2, 3, "attn_mask").count;
        shape_require(local, mask, (tch_ints){shape + 3 - dims, dims}, "attn_mask");
        mask = attention_additive_mask(local, mask, like, "attn_mask");
        if (dims == 3)
            mask = tch_reshape(local, mask, TCH_INTS(p->batch, heads, p->queries, p->keys));
    }
    tch_tensor *padding = inputs[KEY_PADDING_MASK];
    if (is_given(padding)) {
        shape_require(local, padding,
                      p->is_batched ? TCH_INTS(p->batch, p->keys) : TCH_INTS(p->keys),
                      "key_padding_mask");
        padding = attention_additive_mask(local, padding, like, "key_padding_mask");
        mask =
            add_masks(local, mask, tch_reshape(local, padding, TCH_INTS(p->batch, 1, 1, p->keys)));
    }
    return mask;
}

static attention prepare(tch_scope *local, const pass *p, tch_tensor *const *inputs,
                         tch_tensor **parts)
{
    const tch_nn_multihead_attention_options *o = &p->settings->options;
    int64_t added = add_steps(local, p, parts);
    tch_tensor *mask = join_masks(local, p, inputs, parts[QUERY]);
    if (o->is_causal && (is_given(mask) || added > 0))
        mask =
            add_masks(local, mask, attention_causal_mask(local, parts[QUERY], p->queries, p->keys));
    if (is_given(mask) && added > 0)
        mask = tch_constant_pad_nd(local, mask, TCH_INTS(0, added));
    for (size_t i = QUERY; i <= VALUE; i++) {
        int64_t head_size = tch_tensor_size(local, parts[i], -1) / p->settings->heads;
        tch_tensor *split =
            tch_unflatten(local, parts[i], 2, TCH_INTS(p->settings->heads, head_size));
        parts[i] = tch_permute(local, split, TCH_INTS(p->batch_dim, 2, p->step_dim, 3));
    }
    return (attention){parts[QUERY],
                       parts[KEY],
                       parts[VALUE],
                       mask,
                       p->training ? o->dropout : 0,
                       o->is_causal && !is_given(mask),
                       TCH_NONE};
}

static bool is_plain(const pass *p, tch_tensor *const *inputs)
{
    const tch_nn_multihead_attention_options *o = &p->settings->options;
    return !is_given(inputs[ATTN_MASK]) && !is_given(inputs[KEY_PADDING_MASK]) &&
           !is_given(p->parameters[BIAS_K]) && !o->add_zero_attn && !o->need_weights &&
           (o->dropout == 0 || !p->training);
}

/* The output before its projection. `weights` is set only if they are needed. */
static tch_tensor *mix_values(tch_scope *local, const pass *p, tch_tensor *const *inputs,
                              tch_tensor **parts, bool steps_first, tch_tensor **weights)
{
    const tch_nn_multihead_attention_options *o = &p->settings->options;
    tch_tensor *packed = NULL;
    if (is_given(p->parameters[IN_WEIGHT]) && inputs[QUERY]->impl == inputs[KEY]->impl &&
        inputs[KEY]->impl == inputs[VALUE]->impl)
        packed =
            linear_apply(local, parts[QUERY], p->parameters[IN_WEIGHT], p->parameters[IN_BIAS]);
    tch_tensor *mixed =
        packed != NULL && is_plain(p, inputs)
            ? kernel_self_attention(local, packed, p->settings->heads, o->batch_first, o->is_causal)
            : NULL;
    if (mixed != NULL)
        return steps_first && o->batch_first
                   ? tch_contiguous(local, tch_transpose(local, mixed, 0, 1))
                   : mixed;

    project(local, p, packed, parts);
    attention a = prepare(local, p, inputs, parts);
    if (!o->need_weights)
        return attention_join_heads(local, attention_apply(local, a), !steps_first);
    *weights = attention_weights(local, a);
    return attention_join_heads(local, tch_matmul(local, *weights, a.value), !steps_first);
}

/* The output is projected by the module `out_proj`, or else by `out_weights`. */
static void attend(tch_scope *local, pass *p, tch_tensor *const *inputs, const tch_module *out_proj,
                   tch_tensor *const *out_weights, tch_tensor **outputs)
{
    const tch_nn_multihead_attention_options *o = &p->settings->options;
    tch_tensor *parts[3];
    if (!read_inputs(local, p, inputs, parts))
        return;
    bool steps_first = !o->batch_first || (p->training && p->settings->feeds_dropout);
    tch_tensor *weights = tch_tensor_none();
    tch_tensor *joined = mix_values(local, p, inputs, parts, steps_first, &weights);
    tch_tensor *output = out_proj != NULL
                             ? module_apply(local, out_proj, joined)
                             : linear_apply(local, joined, out_weights[WEIGHT], out_weights[BIAS]);
    if (steps_first && o->batch_first)
        output = tch_transpose(local, output, 0, 1);
    if (o->need_weights && o->average_attn_weights)
        weights = tch_mean_dim(local, weights, TCH_INTS(1));
    outputs[0] = p->is_batched ? output : tch_squeeze_dim(local, output, p->batch_dim);
    outputs[1] = p->is_batched || !o->need_weights ? weights : tch_squeeze_dim(local, weights, 0);
}

static size_t forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    pass p = {SETTINGS_OF(multihead_settings, m), .training = m->training};
    for (size_t i = 0; i < OUT_PROJ; i++)
        p.parameters[i] = module_at(m, i);
    attend(local, &p, inputs, module_at(m, OUT_PROJ), NULL, outputs);
    return 2;
}

static bool read_settings(tch_scope *s, int64_t embed_dim,
                          const tch_nn_multihead_attention_options *options, multihead_settings *c)
{
    c->options = multihead_attention_defaults;
    return scope_read_options(s, &c->options, options) &&
           size_check(s, embed_dim, 1, "embed_dim") && size_check(s, c->heads, 1, "heads") &&
           scope_require(s, embed_dim % c->heads == 0, TCH_ERR_ARGUMENT,
                         "'heads' must divide %" PRId64 ", but is %" PRId64, embed_dim, c->heads) &&
           size_check(s, c->options.kdim, 0, "kdim") && size_check(s, c->options.vdim, 0, "vdim") &&
           chance_check(s, c->options.dropout, "dropout");
}

tch_module *multihead_new(tch_scope *s, int64_t embed_dim, int64_t heads,
                          const tch_nn_multihead_attention_options *options, bool feeds_dropout)
{
    static const layer_class layer = {"MultiheadAttention", .forward_many = forward, VALUE + 1,
                                      INPUT_COUNT - VALUE - 1};
    multihead_settings c = {.heads = heads, feeds_dropout};
    const tch_nn_multihead_attention_options *o = &c.options;
    if (!scope_ok(s) || !read_settings(s, embed_dim, options, &c))
        return NULL;
    int64_t e = embed_dim;
    int64_t kdim = o->kdim > 0 ? o->kdim : e;
    int64_t vdim = o->vdim > 0 ? o->vdim : e;
    bool is_joint = kdim == e && vdim == e;
    const struct {
        bool is_wanted;
        tch_ints shape;
    } plans[OUT_PROJ] = {{is_joint, TCH_INTS(3 * e, e)},     {!is_joint, TCH_INTS(e, e)},
                         {!is_joint, TCH_INTS(e, kdim)},     {!is_joint, TCH_INTS(e, vdim)},
                         {o->bias, TCH_INTS(3 * e)},         {o->add_bias_kv, TCH_INTS(1, 1, e)},
                         {o->add_bias_kv, TCH_INTS(1, 1, e)}};

    /* Python draws the output projection first. */
    SCOPE_LOCAL(local, s);
    tch_module *m = module_new(local, layer, &c, sizeof c);
    tch_module *out_proj = layer_new_linear(local, e, e, o->bias, o->dtype);
    for (size_t i = 0; i < OUT_PROJ; i++) {
        tch_tensor *t = layer_add_parameter(local, m, parameter_names[i], plans[i].is_wanted,
                                            plans[i].shape, o->dtype);
        if (i == IN_BIAS)
            layer_fill(local, t, 0);
        else if (plans[i].is_wanted)
            (i < IN_BIAS ? tch_init_xavier_uniform_ : tch_init_xavier_normal_)(local, t, 1);
    }
    if (module_add(local, m, MEMBER_CHILD, "out_proj", out_proj) != NULL)
        layer_fill(local, module_at(out_proj, BIAS), 0);
    return module_finish(s, local, m);
}

tch_module *tch_nn_multihead_attention(tch_scope *s, int64_t embed_dim, int64_t heads,
                                       const tch_nn_multihead_attention_options *options)
{
    return scope_enter(s) ? multihead_new(s, embed_dim, heads, options, true) : NULL;
}

static tch_tensor *find_weight(tch_scope *local, const tch_state *weights, const char *name,
                               bool is_required)
{
    return is_required || state_find(weights, name) != NULL ? tch_state_get(local, weights, name)
                                                            : tch_tensor_none();
}

tch_tensors tch_multi_head_attention_forward(tch_scope *s, tch_tensors inputs,
                                             const tch_state *weights, int64_t heads, bool training,
                                             const tch_nn_multihead_attention_options *options)
{
    if (!scope_enter(s) || !scope_check_handles(s, inputs, HANDLE_TENSOR, "inputs") ||
        !state_check(s, weights, "weights") ||
        !scope_require(s, inputs.count > VALUE && inputs.count <= INPUT_COUNT, TCH_ERR_ARGUMENT,
                       "'inputs' needs from 3 to 5 tensors, not %zu", inputs.count))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    tch_tensor *padded[INPUT_COUNT];
    for (size_t i = 0; i < INPUT_COUNT; i++)
        padded[i] = i < inputs.count ? inputs.data[i] : tch_tensor_none();
    multihead_settings c = {.heads = heads, .feeds_dropout = true};
    pass p = {&c, .training = training};
    bool is_joint = state_find(weights, parameter_names[Q_WEIGHT]) == NULL;
    for (size_t i = 0; i < OUT_PROJ; i++)
        p.parameters[i] = find_weight(local, weights, parameter_names[i],
                                      i < IN_BIAS && is_joint == (i == IN_WEIGHT));
    tch_tensor *out_weights[] = {find_weight(local, weights, "out_proj.weight", true),
                                 find_weight(local, weights, "out_proj.bias", false)};
    tch_tensor *outputs[2] = {NULL};
    int64_t embed_dim = tch_tensor_size(local, padded[QUERY], -1);
    if (scope_ok(local) && read_settings(local, embed_dim, options, &c))
        attend(local, &p, padded, NULL, out_weights, outputs);
    return layer_share_all(s, local, (tch_tensors){outputs, 2});
}

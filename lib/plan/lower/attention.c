/* Attention, and the whole layers that PyTorch's transformer modules call in eval mode. */
#include <math.h>

#include "plan/lower/halves.h"
#include "plan/lower/moves.h"

enum {
    QUERY,
    KEY,
    VALUE,
    MASK,
    OUT,
    OPERAND_COUNT
};

static void add_attention(graph *g, const view *v, const void *settings)
{
    cpu_attention a = *(const cpu_attention *)settings;
    a.batch[0] = v[OUT].shape[0];
    a.batch[1] = v[OUT].shape[1];
    a.has_cache = v[KEY].buffer->is_mutated;
    a.queries = v[QUERY].shape[2];
    a.keys = v[KEY].shape[2];
    a.width = v[KEY].shape[3];
    a.value_width = v[VALUE].shape[3];
    a.key_type = float_type_of(v[KEY].dtype);
    a.value_type = float_type_of(v[VALUE].dtype);
    cpu_strides *steps[] = {&a.query, &a.key, &a.value, &a.mask, &a.out};
    for (int i = 0; i < OPERAND_COUNT; i++) {
        *steps[i] = strides_of(&v[i]);
        steps[i]->column = i == MASK ? steps[i]->column : 1;
    }
    graph_add_node(g, &attention_kernel, v, OUT, OPERAND_COUNT, &a, sizeof a);
}

/* Models share a key and a value among several heads by expanding and copying them. This splits the
 * heads of each operand into such groups, and reads the two where they were, so that the copies are
 * not needed. */
static void share_copied_heads(view v[OPERAND_COUNT], int heads)
{
    for (int64_t groups = 1; groups <= v[KEY].shape[heads]; groups++) {
        if (v[KEY].shape[heads] % groups != 0)
            continue;
        view key = view_unflatten(v[KEY], heads, groups);
        view value = view_unflatten(v[VALUE], heads, groups);
        view originals[2];
        if (!move_find_original(&key, &originals[0]) ||
            !move_find_original(&value, &originals[1]) || originals[0].strides[key.rank - 1] != 1 ||
            originals[1].strides[key.rank - 1] != 1)
            continue;
        for (int i = 0; i < OPERAND_COUNT; i++)
            v[i] =
                i == KEY || i == VALUE ? originals[i - KEY] : view_unflatten(v[i], heads, groups);
        return;
    }
}

/* `v` is the query, the key, the value, and a mask to add or none. The query has the whole batch.
 */
static view attend(graph *g, view v[OPERAND_COUNT], cpu_attention options)
{
    int rank = v[QUERY].rank;
    for (int i = QUERY; i <= VALUE; i++) {
        if (v[i].strides[v[i].rank - 1] != 1)
            v[i] = arrange(g, v[i], order_row_major());
    }
    /* The kernel finds the end of a cache only in a mask with contiguous rows. */
    if (v[KEY].buffer->is_mutated && v[MASK].rank > 0 && v[MASK].strides[v[MASK].rank - 1] > 1)
        v[MASK] = arrange(g, v[MASK], order_row_major());
    view scores = v[OUT] = v[QUERY];
    scores.shape[rank - 1] = v[KEY].shape[v[KEY].rank - 2];
    v[MASK] = view_expand_as(v[MASK], &scores);

    /* The heads of a position side by side, which is how the next layer takes them. */
    dim_order order = order_row_major();
    if (rank == 4)
        order = (dim_order){{0, 2, 1, 3}};
    v[OUT].shape[rank - 1] = view_last_size(&v[VALUE]);
    view out = v[OUT] = graph_add_tensor(g, v[OUT], order);

    int heads = rank - 3;
    if (heads >= 0 && v[KEY].rank == rank && v[KEY].shape[heads] != out.shape[heads]) {
        int64_t groups = v[KEY].shape[heads];
        for (int i = 0; i < OPERAND_COUNT; i++)
            v[i] = view_unflatten(v[i], heads, groups);
    } else if (heads >= 0 && v[KEY].rank == rank && v[VALUE].rank == rank) {
        share_copied_heads(v, heads);
    }
    v[KEY] = expand_batch(v[KEY], &v[OUT]);
    v[VALUE] = expand_batch(v[VALUE], &v[OUT]);
    add_batched(g, v, OPERAND_COUNT, add_attention, &options);
    return out;
}

static bool have_one_batch(const view *a, const view *b)
{
    return a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)(a->rank - 2) * sizeof(int64_t)) == 0;
}

static bool shape_attention(const lowering *l, view *result)
{
    view key = arg_tensor(l, "key"), value = arg_tensor(l, "value"),
         mask = arg_tensor(l, "attn_mask");
    if (!shape_of_floats(l, result) || result->rank < 2 || key.rank != result->rank ||
        key.dtype != TCH_FLOAT32 || value.dtype != TCH_FLOAT32 || !have_one_batch(&key, &value) ||
        view_count(&key) == 0)
        return false;
    const int rows = key.rank - 2;
    for (int d = 0; d < rows; d++) {
        bool is_grouped = d == rows - 1 && arg_int(l, "enable_gqa", false);
        if (is_grouped ? result->shape[d] % key.shape[d] != 0
                       : result->shape[d] != key.shape[d] && key.shape[d] != 1)
            return false;
    }
    view scores = *result;
    scores.shape[rows + 1] = key.shape[rows];
    view masked = scores;
    bool fits = view_last_size(result) == view_last_size(&key) &&
                key.shape[rows] == value.shape[rows] &&
                (mask.buffer == NULL || mask.dtype == TCH_BOOL || mask.dtype == TCH_FLOAT32) &&
                has_modest_size(&scores) && broadcast(&masked, &mask) &&
                ints_equal(view_shape(&masked), view_shape(&scores));
    result->shape[rows + 1] = view_last_size(&value);
    return fits;
}

static view mask_to_add(graph *g, view mask)
{
    if (mask.buffer->is_mutated || !view_equals(&mask, &g->bool_mask)) {
        g->bool_mask = mask;
        g->added_mask = choose(g, mask, number(g, 0), number(g, -INFINITY));
    }
    return g->added_mask;
}

static bool lower_scaled_attention(lowering *l)
{
    graph *g = l->graph;
    view v[OPERAND_COUNT] = {arg_first(l), arg_tensor(l, "key"), arg_tensor(l, "value"),
                             arg_tensor(l, "attn_mask")};
    if (arg_real(l, "dropout_p", 0) != 0 || !have_one_batch(&v[QUERY], recorded_result(l, 0)) ||
        !have_one_batch(&v[KEY], &v[VALUE]) || v[MASK].rank > v[QUERY].rank)
        return false;
    if (v[MASK].dtype == TCH_BOOL)
        v[MASK] = mask_to_add(g, v[MASK]);
    double scale = arg_real(l, "scale", 1 / sqrt((double)view_last_size(&v[QUERY])));
    return deliver(
        l, attend(g, v,
                  (cpu_attention){.scale = (float)scale,
                                  .is_causal = arg_int(l, "is_causal", false),
                                  .zeroes_blind_rows =
                                      l->call->op == NULL || backend_zeroes_blind_rows(g->scope)}));
}

/* The mask of a whole layer is true, or not 0, where a key is hidden. */
static bool read_layer_mask(const lowering *l, view *mask)
{
    enum {
        FOR_ALL,
        FOR_EACH_SEQUENCE,
        FOR_EACH_HEAD
    };
    graph *g = l->graph;
    *mask = arg_tensor(l, "mask");
    if (mask->buffer == NULL)
        return true;
    int64_t kind = arg_int(l, "mask_type", -1);
    if (kind == FOR_EACH_SEQUENCE && mask->rank == 2)
        *mask = view_unsqueeze(view_unsqueeze(*mask, 1), 1);
    else if (mask->rank != 4 && (kind != FOR_ALL || mask->rank != 2))
        return false;
    if (mask->dtype != TCH_BOOL && mask->dtype != TCH_FLOAT32)
        return false;
    *mask = choose(g, *mask, number(g, -INFINITY), number(g, 0));
    return true;
}

/* Each source is [batch, length, width]. */
static view multi_head(const lowering *l, const view sources[3], view mask, int64_t heads)
{
    graph *g = l->graph;
    view weight = arg_tensor(l, "qkv_weight");
    view bias = arg_tensor(l, "qkv_bias");
    int64_t width = weight.shape[1];
    bool is_self = view_equals(&sources[0], &sources[1]) && view_equals(&sources[0], &sources[2]);
    view all = is_self ? linear(g, sources[0], weight, bias) : (view){0};
    view v[OPERAND_COUNT] = {[MASK] = mask};
    for (int i = QUERY; i <= VALUE; i++) {
        view part = is_self ? view_narrow(all, 2, i * width, width)
                            : linear(g, sources[i], view_narrow(weight, 0, i * width, width),
                                     view_narrow(bias, 0, i * width, width));
        v[i] = view_transpose(view_unflatten(part, 2, heads), 1, 2);
    }
    float scale = (float)(1 / sqrt((double)view_last_size(&v[QUERY])));
    view joined = view_transpose(attend(g, v, (cpu_attention){.scale = scale}), 1, 2);
    views_merge(&joined, 1, 2);
    return linear(g, joined, arg_tensor(l, "proj_weight"), arg_tensor(l, "proj_bias"));
}

static bool lower_multi_head(lowering *l)
{
    view sources[] = {arg_first(l), arg_tensor(l, "key"), arg_tensor(l, "value")};
    view mask;
    return has_one_live_result(l) && read_layer_mask(l, &mask) &&
           deliver(l, multi_head(l, sources, mask, arg_int(l, "num_head", 1)));
}

static view normalize(const lowering *l, view x, const char *weight, const char *bias)
{
    return layer_norm(l->graph, x, 1, arg_tensor(l, weight), arg_tensor(l, bias),
                      (float)arg_real(l, "eps", 0), true);
}

static bool lower_encoder_layer(lowering *l)
{
    graph *g = l->graph;
    bool norm_first = arg_int(l, "norm_first", false);
    view x = arg_first(l);
    view mask;
    if (!read_layer_mask(l, &mask))
        return false;
    view y = norm_first ? normalize(l, x, "norm_weight_1", "norm_bias_1") : x;
    x = combine(g, CPU_ADD, multi_head(l, (view[]){y, y, y}, mask, arg_int(l, "num_heads", 1)), x);
    if (!norm_first)
        x = normalize(l, x, "norm_weight_1", "norm_bias_1");

    y = norm_first ? normalize(l, x, "norm_weight_2", "norm_bias_2") : x;
    y = linear(g, y, arg_tensor(l, "ffn_weight_1"), arg_tensor(l, "ffn_bias_1"));
    y = apply(g, (cpu_function){arg_int(l, "use_gelu", false) ? CPU_GELU : CPU_RELU, 0, 0}, y);
    y = linear(g, y, arg_tensor(l, "ffn_weight_2"), arg_tensor(l, "ffn_bias_2"));
    x = combine(g, CPU_ADD, y, x);
    return deliver(l, norm_first ? x : normalize(l, x, "norm_weight_2", "norm_bias_2"));
}

const lowering_rule attention_rules[] = {
    {"scaled_dot_product_attention", shape_attention, lower_scaled_attention, 0},
    {"_native_multi_head_attention", NULL, lower_multi_head, 0},
    {"_transformer_encoder_layer_fwd", NULL, lower_encoder_layer, 0},
    {0},
};

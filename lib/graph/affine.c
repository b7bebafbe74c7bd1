#include "graph/affine.h"

#include <float.h>

#include "pointer/dtype.h"

enum {
    MOST_DIMENSIONS = 8
};

/* Which elements of a node's input share a scale. */
typedef struct {
    int64_t shape[MOST_DIMENSIONS]; /* -1 where a size is dynamic */
    size_t rank;
    int64_t shared[MOST_DIMENSIONS]; /* the dimensions along which they do, in rising order */
    size_t shared_count;
    int64_t group; /* if not 0, the last dimension has a scale for each this many elements */
} scale_blocks;

typedef struct {
    graph_editor *editor;
    const json_t *node;
    const char *input;
    scale_blocks blocks;
    double least, most; /* of the integers */
} affine_call;

static json_t *sizes_of(const affine_call *c, const char *name)
{
    return json_object_get(edit_meta(c->editor, name), "sizes");
}

static bool read_real(const affine_call *c, const char *parameter, double *real)
{
    const char *tag = NULL;
    const json_t *content = schema_union(edit_find_argument(c->node, parameter), &tag);
    *real = json_is_number(content) ? json_number_value(content) : *real;
    return json_is_number(content);
}

static bool read_blocks(affine_call *c)
{
    scale_blocks *b = &c->blocks;
    const json_t *sizes = sizes_of(c, c->input), *given = edit_find_argument(c->node, "block_size");
    const json_t *block = json_object_get(given, "as_ints");
    const json_t *axis = json_object_get(edit_find_argument(c->node, "axis"), "as_int");
    b->rank = json_array_size(sizes);
    if (b->rank > MOST_DIMENSIONS || (given != NULL && json_array_size(block) != b->rank))
        return false;
    if (axis != NULL && (uint64_t)json_integer_value(axis) >= b->rank)
        return false;
    bool is_static = true;
    for (size_t d = 0; d < b->rank; d++) {
        int64_t size = b->shape[d] = schema_size(json_array_get(sizes, d));
        int64_t length = json_integer_value(json_array_get(block, d));
        is_static &= size > 0;
        if (given != NULL ? length == 1 : axis != NULL && json_integer_value(axis) == (int64_t)d)
            continue;
        if (given == NULL || length == size)
            b->shared[b->shared_count++] = (int64_t)d;
        else if (d == b->rank - 1 && is_static && length > 0 && size % length == 0)
            b->group = length;
        else
            return false;
    }
    return true;
}

/* Whether an argument is absent, a number, or a tensor that align() can broadcast. */
static bool can_align(const affine_call *c, const char *parameter)
{
    const scale_blocks *b = &c->blocks;
    const char *name = edit_find_tensor(c->node, parameter);
    const json_t *sizes = sizes_of(c, name), *given = edit_find_argument(c->node, parameter);
    size_t rank = json_array_size(sizes);
    if (name == NULL)
        return given == NULL || json_object_get(given, "as_none") ||
               read_real(c, parameter, &(double){0});
    return rank == b->rank || rank + b->shared_count == b->rank ||
           (b->shared_count == b->rank && rank <= 1);
}

/* ---- Nodes on float32. Each result has the shape of the first operand. ---- */

static json_t *real_argument(const char *parameter, double real)
{
    return edit_argument(parameter, json_pack("{sf}", "as_float", real));
}

static const char *apply(const affine_call *c, const char *target, const char *x)
{
    return EDIT_ADD_NODE(c->editor, target, edit_retyped(c->editor, x, TCH_FLOAT32),
                         edit_tensor("self", x));
}

static const char *combine(const affine_call *c, const char *target, const char *x, json_t *other)
{
    return EDIT_ADD_NODE(c->editor, target, edit_retyped(c->editor, x, TCH_FLOAT32),
                         edit_tensor("self", x), other);
}

static const char *clamp_to_integers(const affine_call *c, const char *x)
{
    return EDIT_ADD_NODE(c->editor, "clamp.default", edit_retyped(c->editor, x, TCH_FLOAT32),
                         edit_tensor("self", x), real_argument("min", c->least),
                         real_argument("max", c->most));
}

static const char *unsqueeze(const affine_call *c, const char *x, size_t dim)
{
    graph_editor *e = c->editor;
    json_t *meta = json_deep_copy(edit_meta(e, x));
    edit_check(e, json_array_insert_new(json_object_get(meta, "sizes"), dim, schema_new_size(1)));
    edit_check(e, json_array_insert_new(json_object_get(meta, "strides"), dim, schema_new_size(1)));
    return EDIT_ADD_NODE(e, "unsqueeze.default", meta, edit_tensor("self", x),
                         edit_int("dim", (int64_t)dim));
}

/* A tensor of scales or zero points, in a shape that broadcasts to that of grouped_input(). */
static const char *align(const affine_call *c, const char *name)
{
    const scale_blocks *b = &c->blocks;
    name = edit_convert(c->editor, name, TCH_FLOAT32);
    bool lacks_shared = json_array_size(sizes_of(c, name)) + b->shared_count == b->rank;
    for (size_t i = 0; lacks_shared && i < b->shared_count; i++)
        name = unsqueeze(c, name, (size_t)b->shared[i]);
    return b->group != 0 ? unsqueeze(c, name, b->rank) : name;
}

static const char *grouped_input(const affine_call *c)
{
    const scale_blocks *b = &c->blocks;
    const char *x = edit_convert(c->editor, c->input, TCH_FLOAT32);
    if (b->group == 0)
        return x;
    int64_t shape[MOST_DIMENSIONS + 1];
    memcpy(shape, b->shape, sizeof b->shape);
    shape[b->rank - 1] /= b->group;
    shape[b->rank] = b->group;
    return edit_reshape(c->editor, x, (tch_ints){shape, b->rank + 1});
}

/* Applies the node's scale or zero point, if it has one. */
static const char *with_parameter(const affine_call *c, const char *target, const char *x,
                                  const char *parameter, bool inverts)
{
    const char *name = edit_find_tensor(c->node, parameter);
    double number = 0;
    if (name != NULL) {
        name = align(c, name);
        return combine(c, target, x,
                       edit_tensor("other", inverts ? apply(c, "reciprocal.default", name) : name));
    }
    return read_real(c, parameter, &number)
               ? combine(c, target, x,
                         real_argument("other", inverts && number >= DBL_MIN ? 1 / number : number))
               : x;
}

/* A scale that Python has in float64 stays float32, which has kernels. */
static void deliver(const affine_call *c, size_t index, const char *x)
{
    graph_editor *e = c->editor;
    const char *result = edit_result_name(c->node, index);
    json_t *dtype = json_object_get(edit_meta(e, result), "dtype");
    if (schema_dtype(dtype) == TCH_FLOAT64)
        json_integer_set(dtype, schema_dtype_number(TCH_FLOAT32));
    if (c->blocks.group != 0)
        x = edit_reshape(e, x, (tch_ints){c->blocks.shape, c->blocks.rank});
    edit_add_alias(e, edit_convert(e, x, schema_dtype(dtype)), result);
}

/* ---- The operators. Each is false, and adds nothing, if it does not support the call. ---- */

static const char *extreme(const affine_call *c, const char *target, const char *x)
{
    const scale_blocks *b = &c->blocks;
    const json_t *keeps = json_object_get(edit_find_argument(c->node, "keepdim"), "as_bool");
    return EDIT_ADD_NODE(
        c->editor, target, edit_retyped(c->editor, edit_result_name(c->node, 0), TCH_FLOAT32),
        edit_tensor("self", x), edit_ints("dim", (tch_ints){b->shared, b->shared_count}),
        edit_argument("keepdim", json_pack("{sb}", "as_bool", json_is_true(keeps))));
}

static bool choose(const affine_call *c)
{
    const char *mapping = json_text(edit_find_argument(c->node, "mapping_type"), "as_string");
    bool is_symmetric = mapping != NULL && strcmp(mapping, "SYMMETRIC") == 0;
    if (c->blocks.group != 0 || c->blocks.shared_count == 0 ||
        (mapping != NULL && !is_symmetric && strcmp(mapping, "ASYMMETRIC") != 0))
        return false;
    double eps = FLT_MIN, steps = c->most - c->least;
    read_real(c, "eps", &eps);
    const char *x = grouped_input(c), *low = NULL, *range = NULL;
    if (is_symmetric) {
        range = extreme(c, "amax.default", apply(c, "abs.default", x));
    } else {
        low =
            combine(c, "clamp_max.default", extreme(c, "amin.default", x), real_argument("max", 0));
        range =
            combine(c, "clamp_min.default", extreme(c, "amax.default", x), real_argument("min", 0));
        range = combine(c, "sub.Tensor", range, edit_tensor("other", low));
    }
    const char *scale =
        combine(c, "div.Tensor", range, real_argument("other", is_symmetric ? steps / 2 : steps));
    scale = combine(c, "clamp_min.default", scale, real_argument("min", eps));
    deliver(c, 0, scale);
    if (is_symmetric) {
        double middle = (double)(int64_t)((c->most + c->least + 1) / 2);
        const char *zeros = combine(c, "mul.Tensor", scale, real_argument("other", 0));
        deliver(c, 1, combine(c, "add.Tensor", zeros, real_argument("other", middle)));
    } else {
        low = apply(c, "round.default", combine(c, "div.Tensor", low, edit_tensor("other", scale)));
        low = combine(c, "add.Tensor", apply(c, "neg.default", low),
                      real_argument("other", c->least));
        deliver(c, 1, clamp_to_integers(c, low));
    }
    return true;
}

static bool rescale(const affine_call *c, bool quantizes)
{
    bool is_per_channel = edit_find_argument(c->node, "axis") != NULL;
    const char *scale = is_per_channel ? "scales" : "scale";
    const char *zero_point = is_per_channel ? "zero_points" : "zero_point";
    if (!can_align(c, scale) || !can_align(c, zero_point))
        return false;
    const char *x = grouped_input(c);
    if (quantizes) {
        x = apply(c, "round.default", with_parameter(c, "mul.Tensor", x, scale, true));
        x = clamp_to_integers(c, with_parameter(c, "add.Tensor", x, zero_point, false));
    } else {
        x = with_parameter(c, "sub.Tensor", x, zero_point, false);
        x = with_parameter(c, "mul.Tensor", x, scale, false);
    }
    deliver(c, 0, x);
    return true;
}

static affine_kind kind_of(const json_t *node)
{
    static const char *const names[] = {
        [AFFINE_CHOOSE] = "choose_qparams_affine choose_qparams",
        [AFFINE_QUANTIZE] = "quantize_affine quantize_per_tensor quantize_per_channel",
        [AFFINE_DEQUANTIZE] = "dequantize_affine dequantize_per_tensor dequantize_per_channel"};
    for (affine_kind kind = AFFINE_CHOOSE; kind <= AFFINE_DEQUANTIZE; kind++) {
        if (edit_calls(node, "torchao", names[kind]) ||
            edit_calls(node, "quantized_decomposed", names[kind]))
            return kind;
    }
    return AFFINE_NONE;
}

/* The range is the dtype's unless the node gives one. */
static bool read_range(affine_call *c, const char *integers)
{
    if (edit_find_tensor(c->node, "quant_min") || edit_find_tensor(c->node, "quant_max"))
        return false;
    tch_dtype dtype = edit_dtype_of(c->editor, integers);
    c->least = dtype == TCH_INT8 ? INT8_MIN : 0;
    c->most = dtype == TCH_INT8 ? INT8_MAX : UINT8_MAX;
    bool has_least = read_real(c, "quant_min", &c->least);
    bool has_most = read_real(c, "quant_max", &c->most);
    return (dtype == TCH_INT8 || dtype == TCH_UINT8 ||
            (has_least && has_most && dtype_family_of(dtype) == DTYPE_INTEGER)) &&
           c->least >= INT32_MIN && c->least < c->most && c->most <= INT32_MAX;
}

affine_kind affine_expand(graph_editor *e, const json_t *node)
{
    affine_kind kind = kind_of(node);
    affine_call c = {e, node, .input = edit_find_tensor(node, "input")};
    size_t results = kind == AFFINE_CHOOSE ? 2 : 1;
    if (kind == AFFINE_NONE || c.input == NULL || !edit_is_described(e, node, results) ||
        !read_range(&c,
                    kind == AFFINE_DEQUANTIZE ? c.input : edit_result_name(node, results - 1)) ||
        !read_blocks(&c))
        return AFFINE_NONE;
    return (kind == AFFINE_CHOOSE ? choose(&c) : rescale(&c, kind == AFFINE_QUANTIZE))
               ? kind
               : AFFINE_NONE;
}

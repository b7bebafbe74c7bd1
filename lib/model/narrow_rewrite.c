/* Narrowing weights, and adding the nodes that widen them again. plan/schedule/narrow.c recognises
 * those nodes. */
#include <math.h>

#include <torchc/ops.h>

#include "cpu/weights.h"
#include "file/identify.h"
#include "graph/edit.h"
#include "graph/layers.h"
#include "model/narrow.h"

enum {
    MOST_DIMENSIONS = 4
};

/* A weight as a matrix, with a row for each output. A convolution's rows have the channels last. */
typedef struct {
    size_t rank;
    int64_t order[MOST_DIMENSIONS], inverse[MOST_DIMENSIONS], shape[MOST_DIMENSIONS];
    int64_t rows, depth, groups; /* zeros fill the last group of a row */
} row_layout;

static row_layout layout_of(const narrowed_weight *w)
{
    row_layout l = {.rank = w->info.shape.count};
    for (size_t d = 0; d < l.rank; d++) {
        l.order[d] = d == 0            ? w->is_transposed
                     : d == l.rank - 1 ? !w->is_transposed
                                       : (int64_t)d + 1;
        l.inverse[l.order[d]] = (int64_t)d;
        l.shape[d] = w->info.shape.data[l.order[d]];
    }
    l.rows = w->info.shape.data[w->is_transposed];
    l.depth = w->info.numel / l.rows;
    l.groups = divide_up(l.depth, QUANTIZED_GROUP);
    return l;
}

/* ---- The numbers ---- */

static void pair_up(const int8_t *values, int8_t *pairs, int64_t count)
{
    for (int64_t i = 0; i < count / 2; i++)
        pairs[i] = (int8_t)(values[2 * i + 1] * 16 + (values[2 * i] & 15));
}

/* Replaces the weight's tensor with its values, and returns their scales. */
static tch_tensor *quantize(tch_scope *s, saved_weight *weight, const row_layout *l,
                            bool is_four_bits)
{
    SCOPE_LOCAL(local, s);
    const int64_t padded = l->groups * QUANTIZED_GROUP, per_byte = is_four_bits ? 2 : 1;
    const char *device = tch_tensor_device(local, weight->tensor);
    void *floats = NULL, *bytes = NULL, *scales = NULL;
    tch_tensor *rows = tensor_allocate(local, (tch_ints){l->shape, l->rank}, TCH_FLOAT32, &floats);
    tch_copy_(local, rows, tch_permute(local, weight->tensor, (tch_ints){l->order, l->rank}));
    tch_tensor *values = tensor_allocate(
        local, TCH_INTS(l->rows, l->groups, QUANTIZED_GROUP / per_byte), TCH_INT8, &bytes);
    tch_tensor *wide_scales =
        tensor_allocate(local, TCH_INTS(l->rows, l->groups, 1), TCH_FLOAT32, &scales);
    int8_t *row = scope_reserve(local, (size_t)padded, sizeof *row);
    if (!scope_ok(local))
        return NULL;
    memset(row, 0, (size_t)padded);
    for (int64_t i = 0; i < l->rows; i++) {
        cpu_quantize(is_four_bits ? CPU_INT4 : CPU_INT8, (float *)floats + i * l->depth, l->depth,
                     row, (float *)scales + i * l->groups);
        if (is_four_bits)
            pair_up(row, (int8_t *)bytes + i * padded / 2, padded);
        else
            memcpy((int8_t *)bytes + i * padded, row, (size_t)padded);
    }
    for (int64_t i = 0; i < l->rows * l->groups; i++) {
        if (!scope_require(local, isfinite(((float *)scales)[i]), TCH_ERR_RANGE,
                           "%s cannot be quantized: it has a NaN or an infinity",
                           file_quote(local, weight->weight.path)))
            return NULL;
    }
    weight->tensor = scope_share(s, tch_tensor_to_device(local, values, device));
    return scope_share(
        s,
        tch_tensor_to_device(local, tch_tensor_to_dtype(local, wide_scales, TCH_BFLOAT16), device));
}

/* ---- The nodes ---- */

static const char *add_shift(graph_editor *e, const char *target, const char *name)
{
    return EDIT_ADD_NODE(e, target, edit_retyped(e, name, TCH_INT8), edit_tensor("self", name),
                         edit_int("other", 4));
}

/* A shift to the right keeps the sign. */
static const char *add_unpairing(graph_editor *e, const char *pairs, const row_layout *l)
{
    const char *right = "bitwise_right_shift.Tensor_Scalar";
    const char *low = add_shift(e, right, add_shift(e, "bitwise_left_shift.Tensor_Scalar", pairs));
    const char *high = add_shift(e, right, pairs);
    const char *both = EDIT_ADD_NODE(
        e, "stack.default",
        edit_reshaped(e, pairs, TCH_INT8, TCH_INTS(l->rows, l->groups, QUANTIZED_GROUP / 2, 2)),
        edit_argument("tensors",
                      json_pack("{s[{ss}{ss}]}", "as_tensors", "name", low, "name", high)),
        edit_int("dim", -1));
    return edit_reshape(e, both, TCH_INTS(l->rows, l->groups, QUANTIZED_GROUP));
}

/* From groups to the weight's own shape. */
static const char *add_ungrouping(graph_editor *e, const char *name, const row_layout *l,
                                  tch_ints shape)
{
    if (l->depth % QUANTIZED_GROUP != 0) {
        name = edit_reshape(e, name, TCH_INTS(l->rows, l->groups * QUANTIZED_GROUP));
        name = EDIT_ADD_NODE(e, "slice.Tensor",
                             edit_reshaped(e, name, TCH_FLOAT32, TCH_INTS(l->rows, l->depth)),
                             edit_tensor("self", name), edit_int("dim", 1), edit_int("start", 0),
                             edit_int("end", l->depth));
    }
    name = edit_reshape(e, name, (tch_ints){l->shape, l->rank});
    if (l->rank == 2 && l->order[0] == 0)
        return name;
    return EDIT_ADD_NODE(e, "permute.default", edit_reshaped(e, name, TCH_FLOAT32, shape),
                         edit_tensor("self", name),
                         edit_ints("dims", (tch_ints){l->inverse, l->rank}));
}

/* Adds a buffer beside a weight, and returns its name in the graph. */
static const char *add_scales(graph_editor *e, saved_weights *saved, const saved_weight *weight,
                              tch_tensor *scales)
{
    tch_scope *s = e->scope;
    const char *path = scope_printf(s, "%s_scales", weight->weight.path);
    for (size_t i = 0; path != NULL && i < saved->count; i++) {
        const char *rest = text_after(saved->data[i].weight.path, path);
        (void)scope_require(s, rest == NULL || (*rest != '\0' && *rest != '.'), TCH_ERR_UNSUPPORTED,
                            "the name %s is needed for scales, and the model uses it already",
                            file_quote(s, path));
    }
    const char *name = edit_add_value(e, edit_reshaped(e, edit_input_name(e, weight->weight.input),
                                                       TCH_BFLOAT16, tch_tensor_shape(s, scales)));
    size_t input = edit_add_weight(e, path, name, false);
    saved->data[saved->count++] = (saved_weight){{path, WEIGHT_BUFFER, .input = input}, scales};
    return name;
}

static void narrow_weight(graph_editor *e, const exported *whole, saved_weights *saved,
                          const narrowed_weight *w, size_t position)
{
    tch_scope *s = e->scope;
    const program *p = &whole->program;
    const row_layout l = layout_of(w);
    saved_weight *weight = &saved->data[position];
    tch_tensor *scales = NULL;
    if (w->precision == TCH_BFLOAT16)
        weight->tensor = tch_tensor_to_dtype(s, weight->tensor, TCH_BFLOAT16);
    else
        scales = quantize(s, weight, &l, w->precision == TCH_INT4);
    const char *widened = NULL;
    for (size_t i = position; i < p->weight_count && scope_ok(s); i++) {
        if (whole->weights[i].tied_to != position)
            continue;
        saved->data[i].tensor = weight->tensor;
        const char *old = scope_printf(s, "%s", edit_input_name(e, p->weights[i].input));
        if (!scope_require(s, json_is_object(edit_meta(e, old)), TCH_ERR_FORMAT,
                           "the program is damaged: it does not describe %s",
                           file_quote(s, p->weights[i].path)))
            return;
        const char *name =
            edit_rename_weight(e, p->weights[i].input,
                               edit_reshaped(e, old, tch_tensor_dtype(s, weight->tensor),
                                             tch_tensor_shape(s, weight->tensor)));
        if (i == position && scales != NULL) {
            name = edit_convert(e, w->precision == TCH_INT4 ? add_unpairing(e, name, &l) : name,
                                TCH_FLOAT32);
            const char *factors = add_scales(e, saved, weight, scales);
            name = EDIT_ADD_NODE(e, "mul.Tensor", edit_retyped(e, name, TCH_FLOAT32),
                                 edit_tensor("self", name), edit_tensor("other", factors));
            name = add_ungrouping(e, name, &l, w->info.shape);
        }
        widened = i == position ? edit_convert(e, name, w->info.dtype) : widened;
        edit_add_alias(e, widened, old);
    }
}

void narrow_program(tch_scope *s, const exported *e, tch_dtype precision, json_t *root,
                    saved_weights *saved)
{
    const program *p = &e->program;
    narrowing n;
    if (!narrow_choose(s, e, saved, precision, &n))
        return;
    graph_editor editor = edit_begin(s, json_object_get(root, "graph_module"));
    for (size_t place = 0; place < p->graph.node_count && scope_ok(s); place++) {
        json_t *node = json_array_get(editor.old_nodes, place);
        editor.origin = node;
        for (size_t i = 0; i < p->weight_count && scope_ok(s); i++) {
            if (n.weights[i].first_use == place && n.weights[i].precision != TCH_DTYPE_DEFAULT)
                narrow_weight(&editor, e, saved, &n.weights[i], i);
        }
        const narrowed_weight *w = n.weight_of_layer[place];
        if (w != NULL && (w->precision == TCH_INT8 || w->precision == TCH_INT4))
            layer_mark_as_rounding(s, node);
        edit_keep_node(&editor, node);
    }
    edit_end(&editor);
}

/* Recognising the nodes that widen a weight: unpacking, converting, scaling, and views. */
#include "graph/layers.h"
#include "plan/lower/halves.h"
#include "plan/schedule/narrow.h"

enum {
    SMALLEST_GROUP = 16, /* with more scales than that gives, little would be saved */
    UNPAIRING_NODES = 4
};

static bool describe(const node_run *run, const tch_tensor *t, view *v, const void **data)
{
    bridge_storage_info storage;
    if (t == NULL || !is_given(t) || as_narrow(t) != NULL ||
        !is_schedulable(run->scope, t, v, &storage))
        return false;
    *data = storage.start;
    return true;
}

static bool fit_four_bits(const int8_t *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (values[i] < -8 || values[i] > 7)
            return false;
    }
    return true;
}

/* The stand-in for a tensor as it is stored, if that is narrow and large enough to matter. */
static bool start_from(const node_run *run, tch_tensor *stored, narrow_weight *w)
{
    static const float one = 1;
    view v;
    const void *data = NULL;
    if (!describe(run, stored, &v, &data) || (v.dtype != TCH_INT8 && !is_half(v.dtype)) ||
        v.rank < 2 || v.offset != 0 || !view_is_dense(&v) ||
        view_count(&v) < NARROW_MIN_DEPTH * NARROW_MIN_OUTPUTS / 2)
        return false;
    *w = (narrow_weight){{HANDLE_STATIC(HANDLE_TENSOR, &narrow_class), stored->impl},
                         stored,
                         v.dtype,
                         view_count(&v),
                         .view = v};
    if (v.dtype == TCH_INT8)
        w->quantization =
            (weight_quantization){&one, w->count, .has_four_bits = fit_four_bits(data, w->count)};
    return true;
}

/* ---- Two values to a byte: stack([q << 4 >> 4, q >> 4], -1) ---- */

static bool is_value(const program_argument *argument, const program_argument *value)
{
    return argument != NULL && value != NULL && argument->kind == ARGUMENT_TENSOR &&
           value->kind == ARGUMENT_TENSOR && argument->value == value->value;
}

static bool is_integer(const program_argument *argument, int64_t integer)
{
    return argument != NULL && argument->kind == ARGUMENT_NUMBER &&
           argument->number.kind == TCH_SCALAR_INT && argument->number.integer == integer;
}

static bool shifts(const program_node *node, const char *name, const program_argument *operand)
{
    return node_calls(node, name) && is_value(node_input(node, "self"), operand) &&
           is_integer(node_input(node, "other"), 4) && node->outputs.count == 1;
}

static bool is_last_use(const program_node *node, const program_argument *value)
{
    for (size_t i = 0; i < node->last_use_count; i++) {
        if (node->last_uses[i] == value->value)
            return true;
    }
    return false;
}

static bool unpairs(const program_node n[UNPAIRING_NODES])
{
    const program_argument *pairs = node_input(n, "self"), *list = node_input(&n[3], "tensors");
    return shifts(n, "bitwise_left_shift", pairs) &&
           shifts(&n[1], "bitwise_right_shift", n[0].outputs.data) &&
           shifts(&n[2], "bitwise_right_shift", pairs) && node_calls(&n[3], "stack") &&
           is_integer(node_input(&n[3], "dim"), -1) && list != NULL &&
           list->kind == ARGUMENT_LIST && list->items.count == 2 &&
           is_value(&list->items.data[0], n[1].outputs.data) &&
           is_value(&list->items.data[1], n[2].outputs.data) &&
           is_last_use(&n[1], n[0].outputs.data) && is_last_use(&n[3], n[1].outputs.data) &&
           is_last_use(&n[3], n[2].outputs.data) && n[3].outputs.count == 1;
}

/* Whether the node's one result may be a stand-in. */
static bool may_stand_in(const node_run *run, const program_node *node)
{
    const program_arguments results = run->interpreter->program->graph.outputs;
    bool may =
        node->outputs.count == 1 && !interpreter_writes(run->interpreter, node->outputs.data);
    for (size_t i = 0; may && i < results.count; i++)
        may = !is_value(&results.data[i], node->outputs.data);
    return may;
}

/* Each of the four nodes gives the stand-in for the last one's result, which alone is used. */
static bool match_unpairing(const node_run *run, narrow_weight *w)
{
    const program_graph *top = &run->interpreter->program->graph;
    const size_t place = (size_t)(run->node - top->nodes);
    for (size_t step = 0; step < UNPAIRING_NODES && step <= place; step++) {
        const program_node *first = run->node - step;
        if (place - step + UNPAIRING_NODES > top->node_count || !unpairs(first) ||
            !may_stand_in(run, &first[UNPAIRING_NODES - 1]))
            continue;
        if (step > 0) {
            const narrow_weight *before =
                as_narrow(run_evaluate(run, run->node[-1].outputs.data).tensor);
            *w = before != NULL ? *before : *w;
            return before != NULL;
        }
        if (!start_from(run, run_tensor(run, "self"), w) || w->stored_dtype != TCH_INT8 ||
            w->view.rank == VIEW_MAX_RANK)
            return false;
        for (int d = 0; d < w->view.rank; d++)
            w->view.strides[d] *= 2;
        w->view.shape[w->view.rank] = 2;
        w->view.strides[w->view.rank++] = 1;
        w->quantization.group = w->count *= 2;
        w->quantization.has_four_bits = w->quantization.is_paired = true;
        return true;
    }
    return false;
}

/* ---- Arithmetic ---- */

static bool convert(const node_run *run, narrow_weight *w)
{
    tch_dtype from = w->view.dtype;
    tch_dtype to = (tch_dtype)run_number(run, "dtype", TCH_INT(from)).integer;
    const program_argument *device = node_input(run->node, "device");
    if ((device != NULL && (device->kind != ARGUMENT_DEVICE || device->text != NULL)) ||
        node_input(run->node, "other") != NULL ||
        run_number(run, "layout", TCH_INT(TCH_LAYOUT_STRIDED)).integer != TCH_LAYOUT_STRIDED)
        return false;
    w->view.dtype = to;
    /* A model in 16 bits has its scaled weights rounded to those, which a kernel does without. */
    return to == from || (to == TCH_FLOAT32 && !w->is_scaled) ||
           (is_half(to) && w->stored_dtype == TCH_INT8 && !is_half(from));
}

/* The other operand, as float32 with one number for each group of stored numbers. NULL unless it
 * is the same throughout each of some runs of them, and leaves the result float32. */
static const float *operand_by_group(tch_scope *owner, const node_run *run, const narrow_weight *w,
                                     int64_t *group)
{
    tch_scope *s = run->scope;
    run_value other = run_evaluate(run, node_input(run->node, "other"));
    view v;
    const void *data = NULL;
    if (w->stored_dtype != TCH_INT8 || w->is_scaled || w->view.dtype != TCH_FLOAT32 ||
        view_count(&w->view) != w->count || !view_is_dense(&w->view))
        return NULL;
    *group = w->count;
    if (other.number.kind == TCH_SCALAR_FLOAT || other.number.kind == TCH_SCALAR_INT)
        return scope_copy(owner, &(float){(float)scalar_real(other.number)}, 1, sizeof(float));
    if (!describe(run, other.tensor, &v, &data) || v.dtype == TCH_FLOAT64 ||
        dtype_family_of(v.dtype) == DTYPE_COMPLEX || !view_try_expand(&v, view_shape(&w->view)))
        return NULL;
    v = view_permute(v, order_of(&w->view));
    for (*group = 1; v.rank > 0 && (view_last_size(&v) == 1 || v.strides[v.rank - 1] == 0);
         v.rank--)
        *group *= view_last_size(&v);
    if (*group < SMALLEST_GROUP)
        return NULL;
    float *floats = scope_reserve(owner, (size_t)view_count(&v), sizeof *floats);
    tch_tensor *each = tensor_adopt(s, view_over(s, &v, other.tensor->impl, 0));
    return floats != NULL && each != NULL &&
                   bridge_tensor_read(&s->context, each->impl, TCH_FLOAT32, floats)
               ? floats
               : NULL;
}

static bool subtracts_zeros(const node_run *run, const narrow_weight *w)
{
    int64_t group = 0;
    const float *terms = operand_by_group(run->scope, run, w, &group);
    for (int64_t i = 0; terms != NULL && i < w->count / group; i++) {
        if (terms[i] != 0)
            return false;
    }
    return terms != NULL && node_input(run->node, "alpha") == NULL;
}

static bool scale(model_snapshot *model, const node_run *run, narrow_weight *w)
{
    w->quantization.scales = operand_by_group(model->owner, run, w, &w->quantization.group);
    w->is_scaled = true;
    return w->quantization.scales != NULL;
}

/* ---- Views ---- */

static int64_t integer_of(const node_run *run, const char *name, int64_t otherwise)
{
    return run_number(run, name, TCH_INT(otherwise)).integer;
}

static bool take_view(const node_run *run, view *v)
{
    const program_node *node = run->node;
    if (node_calls(node, "t numpy_T"))
        return v->rank == 2 && view_try_transpose(v, 0, 1);
    if (node_calls(node, "transpose"))
        return view_try_transpose(v, integer_of(run, "dim0", 0), integer_of(run, "dim1", 0));
    if (node_calls(node, "slice"))
        return view_try_slice(v, integer_of(run, "dim", 0), integer_of(run, "start", 0),
                              integer_of(run, "end", INT64_MAX), integer_of(run, "step", 1));
    if (node_calls(node, "flatten"))
        return view_try_flatten(v, integer_of(run, "start_dim", 0), integer_of(run, "end_dim", -1));
    if (!node_calls(node, "permute reshape view _unsafe_view"))
        return node_calls(node, "alias detach");
    bool permutes = node_calls(node, "permute");
    tch_ints ints = run_ints(run, permutes                      ? "dims"
                                  : node_calls(node, "reshape") ? "shape"
                                                                : "size");
    return ints.data != NULL && (permutes ? view_try_permute(v, ints) : view_try_reshape(v, ints));
}

static bool follow(model_snapshot *model, const node_run *run, narrow_weight *w)
{
    tch_tensor *self = run_tensor(run, "self");
    bool converts = node_calls(run->node, "to _to_copy");
    if (as_narrow(self) != NULL)
        *w = *as_narrow(self);
    else if (!converts || !start_from(run, self, w))
        return false;
    if (converts)
        return convert(run, w) && (as_narrow(self) != NULL || w->view.dtype != w->stored_dtype);
    return node_calls(run->node, "mul")   ? scale(model, run, w)
           : node_calls(run->node, "sub") ? subtracts_zeros(run, w)
                                          : take_view(run, &w->view);
}

/* An export checks the dtype before each conversion, and that needs no elements. */
static bool asserts_own_dtype(const node_run *run)
{
    const narrow_weight *w = as_narrow(run_tensor(run, "a"));
    return w != NULL && node_calls(run->node, "_assert_tensor_metadata") &&
           node_input(run->node, "size") == NULL && node_input(run->node, "stride") == NULL &&
           integer_of(run, "dtype", w->view.dtype) == w->view.dtype;
}

bool narrow_match(model_snapshot *model, node_run *run)
{
    narrow_weight w = {0};
    if (asserts_own_dtype(run))
        return true;
    if (!match_unpairing(run, &w) && !(follow(model, run, &w) && may_stand_in(run, run->node)))
        return false;
    scope_share(model->owner, w.stored);
    narrow_weight *kept = scope_copy(model->owner, &w, 1, sizeof w);
    if (scope_check_memory(run->scope, kept))
        run_yield_tensor(run, &kept->handle);
    return true;
}

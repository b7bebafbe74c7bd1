/* Arithmetic and activations on small float32 tensors. */
#include "cpu/operators.h"
#include "ops/broadcast.h"
#include "ops/shortcuts.h"
#include "tensor/tensor.h"

static size_t operand_count(const elementwise_operator *row)
{
    return elementwise_takes_other(row) ? 2 : 1;
}

/* How many parameters there are before `out`, or in all. */
static size_t count_before_out(const bridge_op *op)
{
    return op->param_count - (op->param_count > 1 && op->params[op->param_count - 1].is_written);
}

/* False if libtorch must deal with these values. */
static bool read_call(const elementwise_operator *row, const bridge_arg *placed, size_t count,
                      elementwise_call *call)
{
    *call = (elementwise_call){row->function, .factor = 1};
    for (size_t i = 0; i < count; i++) {
        const bridge_arg *arg = &placed[i];
        const elementwise_role role = row->parameters[i].role;
        float number = 0;
        bool is_taken = arg->kind == BRIDGE_ARG_NONE;
        if (shortcut_read_real(arg, &number))
            is_taken = elementwise_take_number(call, role, number);
        else if (arg->kind == BRIDGE_ARG_STRING)
            is_taken = elementwise_take_text(call, role, arg->list.data, arg->list.count);
        if (!is_taken)
            return false;
    }
    return count == 0 || (call->factor == 1 && elementwise_is_valid(call));
}

static bool is_apart_or_same(const bridge_floats *a, const bridge_floats *b)
{
    return (a->data == b->data && ints_equal(a->shape, b->shape)) ||
           a->data + a->count <= b->data || b->data + b->count <= a->data;
}

/* NULL where libtorch would resize the target or refuse it. */
static float *overwrite(const tch_scope *s, bridge_tensor *target, tch_ints shape,
                        const bridge_floats *operands[2])
{
    bridge_floats out;
    bool fits = bridge_plain_floats(&s->context, target, &out) && ints_equal(out.shape, shape) &&
                is_apart_or_same(&out, operands[0]) && is_apart_or_same(&out, operands[1]);
    return fits && bridge_plain_overwrite(&s->context, target) ? out.data : NULL;
}

static bridge_tensor *compute(tch_scope *s, const void *rule, const bridge_op *op,
                              const bridge_arg *placed)
{
    const elementwise_operator *row = rule;
    const size_t first = operand_count(row), end = count_before_out(op);
    bridge_tensor *result = end < op->param_count      ? placed[end].tensor
                            : op->params[0].is_written ? placed[0].tensor
                                                       : NULL;
    const bool is_reversed = row->operands == OF_OTHER_AND_SELF;
    float number = 0;
    bridge_floats x, y;
    const bridge_floats *operands[] = {&x, first == 2 ? &y : &x};
    elementwise_call call;
    broadcast_loops over;
    if (!shortcut_read_operand(s, &placed[is_reversed], &number, &x) ||
        (first == 2 && !shortcut_read_operand(s, &placed[!is_reversed], &number, &y)) ||
        !read_call(row, placed + first, end - first, &call) ||
        !broadcast_prepare(&over, operands, SMALL_MOST_ELEMENTS) || bridge_is_watched())
        return NULL;

    float *out = result != NULL ? overwrite(s, result, over.shape, operands) : NULL;
    if (result != NULL && out == NULL)
        return NULL;
    result =
        result != NULL ? bridge_tensor_retain(result) : shortcut_new_floats(s, over.shape, &out);
    if (result != NULL)
        broadcast_apply(&over, &call.function, operands, out);
    return result;
}

/* The row names parameters, and a call finds them by position. An overload may lack the last. */
static bool has_parameters_of(const elementwise_operator *row, const bridge_op *op)
{
    const size_t first = operand_count(row), end = count_before_out(op);
    bool fits = end >= first && end - first <= ELEMENTWISE_MAX_PARAMETERS &&
                op->params[0].slot == BRIDGE_SLOT_TENSOR &&
                (first == 1 || strcmp(op->params[1].name, "other") == 0);
    for (size_t i = first; fits && i < end; i++) {
        const char *expected = row->parameters[i - first].name;
        fits = expected != NULL && strcmp(op->params[i].name, expected) == 0;
    }
    return fits;
}

op_shortcut arithmetic_shortcut_for(const char *name, const bridge_op *op)
{
    size_t length = strlen(name);
    length -= op->params[0].is_written && length > 0 && name[length - 1] == '_';
    for (size_t i = 0; i < COUNT_OF(elementwise_operators); i++) {
        const elementwise_operator *row = &elementwise_operators[i];
        if (!row->is_only_for_plans && is_among_words(row->names, name, length) &&
            has_parameters_of(row, op))
            return (op_shortcut){compute, row};
    }
    return (op_shortcut){0};
}

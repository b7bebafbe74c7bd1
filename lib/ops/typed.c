#include "ops/typed.h"

#include <math.h>

#include "ops/argument.h"
#include "ops/bind.h"
#include "tensor/tensor.h"
#include "value/value.h"

/* The usual cases, which need no conversion. False leaves the argument to place_argument. */
static inline bool place_directly(const tch_scope *s, const op_bound_param *bound,
                                  const void *given, bridge_arg *placed)
{
    if (given == NULL) {
        if (!bound->has_preset)
            return false;
        placed[bound->place] = bound->preset;
        if (bound->preset.kind == BRIDGE_ARG_DEVICE)
            placed[bound->place].device = s->context.device;
        return true;
    }
    if (bound->direct == BRIDGE_ARG_NONE)
        return false;
    bridge_arg *arg = &placed[bound->place];
    arg->kind = bound->direct;
    if (bound->direct == BRIDGE_ARG_TENSOR) {
        const tch_tensor *t = *(tch_tensor *const *)given;
        arg->tensor = handle_is(t, HANDLE_TENSOR) ? t->impl : NULL;
        return arg->tensor != NULL;
    }
    if (bound->direct == BRIDGE_ARG_NUMBER) {
        arg->number = TCH_INT(*(const int64_t *)given);
        return true;
    }
    const tch_ints *ints = given;
    arg->list.data = ints->data;
    arg->list.count = ints->count;
    return ints->data != NULL && ints->count <= OP_MAX_PARAMS;
}

static bool place_argument(tch_scope *s, const bridge_op *op, const op_param *param, int place,
                           const void *given, op_room *room, bridge_arg *placed)
{
    bridge_arg lacking;
    bridge_arg *arg = place != OP_UNMATCHED ? &placed[place] : &lacking;
    if (!op_read_argument(s, param, given, room, arg))
        return false;
    if (place == OP_UNMATCHED)
        return scope_require(s, op_is_default(s, param, arg), TCH_ERR_UNSUPPORTED,
                             "libtorch has no argument '%s' here: leave it at its default",
                             param->name);
    if (LIKELY(op_fit_typed(s, op, (size_t)place, arg)))
        return true;
    op_refuse(s, op, (size_t)place, arg);
    return false;
}

static bool place_arguments(tch_scope *s, const op_entry *entry, const op_binding *binding,
                            const void *const *args, op_room *room, bridge_arg *placed)
{
    const bridge_op *op = binding->callee.op;
    for (size_t i = 0; i < entry->param_count; i++) {
        const op_bound_param *bound = &binding->params[i];
        if (!place_directly(s, bound, args[i], placed) &&
            !place_argument(s, op, &entry->params[i], bound->place, args[i], room, placed))
            return false;
    }
    for (uint64_t left = binding->unmatched_in_libtorch; left != 0; left &= left - 1) {
        size_t place = (size_t)__builtin_ctzll(left);
        placed[place].kind = BRIDGE_ARG_DEFAULT;
        if (!scope_require(s, op_fit(s, op, place, &placed[place]), TCH_ERR_UNSUPPORTED,
                           "libtorch wants an argument '%s' that this function lacks: use tch_call",
                           op->params[place].name))
            return false;
    }
    return true;
}

typedef struct {
    bridge_tensor *tensor; /* from a shortcut, in place of the items */
    size_t count;
    bridge_value items[OP_MAX_RESULTS];
} result_set;

static bool call(OP_CALL_PARAMS, result_set *results)
{
    if (!scope_enter_as(s, function))
        return false;
    const op_binding *binding = atomic_load_explicit(&op->binding, memory_order_acquire);
    if (binding == NULL)
        binding = op_bind(s, op);
    if (binding == NULL)
        return false;

    op_room room;
    room.used = room.spill_count = 0;
    bridge_arg placed[OP_MAX_PARAMS];
    results->count = binding->callee.op->result_count;
    results->items[0] = (bridge_value){0};
    bool called = place_arguments(s, op, binding, args, &room, placed) &&
                  op_invoke(s, &binding->callee, placed, &results->tensor, results->items);
    while (room.spill_count > 0)
        free(room.spills[--room.spill_count]);
    return called;
}

/* Another libtorch may return more than the table says. */
static void discard_from(result_set *results, size_t first)
{
    for (size_t i = first; i < results->count; i++)
        bridge_value_clear(&results->items[i]);
}

/* As in Python, an operator that returns its argument returns the very same handle. */
static tch_tensor *wrap_result(tch_scope *s, const op_entry *op, const void *const *args,
                               bridge_tensor *impl)
{
    for (size_t i = 0; i < op->param_count; i++) {
        const tch_tensor *t = op->params[i].type == OP_TENSOR && args[i] != NULL
                                  ? *(tch_tensor *const *)args[i]
                                  : NULL;
        if (t != NULL && t->impl == impl) {
            bridge_tensor_release(impl);
            return handle_retain(t);
        }
    }
    return tensor_wrap(s, impl);
}

tch_tensor *op_call_tensor(OP_CALL_PARAMS)
{
    result_set results;
    if (!call(s, function, op, args, &results))
        return NULL;
    discard_from(&results, 1);
    if (results.tensor == NULL)
        results.tensor = bridge_value_take_tensor(&results.items[0]);
    return scope_adopt(s, wrap_result(s, op, args, results.tensor));
}

static bool is_list(const bridge_value *value)
{
    return bridge_value_kind(value) == TCH_VALUE_LIST;
}

/* Lists among the results are spliced in. */
tch_tensors op_call_tensors(OP_CALL_PARAMS)
{
    result_set results;
    if (!call(s, function, op, args, &results))
        return FAILED_LIST(tch_tensors);
    size_t total = 0;
    for (size_t i = 0; i < results.count; i++)
        total += is_list(&results.items[i]) ? bridge_value_count(&results.items[i]) : 1;

    tch_tensor **tensors = scope_reserve(s, total, sizeof(void *));
    for (size_t i = 0, filled = 0; tensors != NULL && i < results.count; i++) {
        if (!is_list(&results.items[i])) {
            tensors[filled++] =
                wrap_result(s, op, args, bridge_value_take_tensor(&results.items[i]));
            continue;
        }
        for (size_t k = 0; k < bridge_value_count(&results.items[i]); k++) {
            bridge_value item;
            bridge_value_item(&results.items[i], k, &item);
            tensors[filled++] = wrap_result(s, op, args, bridge_value_take_tensor(&item));
        }
    }
    discard_from(&results, 0);
    return tensors != NULL && scope_adopt_all(s, tensors, total) ? (tch_tensors){tensors, total}
                                                                 : FAILED_LIST(tch_tensors);
}

tch_values op_call_values(OP_CALL_PARAMS)
{
    result_set results;
    return call(s, function, op, args, &results) ? value_adopt_all(s, results.items, results.count)
                                                 : FAILED_LIST(tch_values);
}

tch_scalar op_call_scalar(OP_CALL_PARAMS)
{
    result_set results;
    if (!call(s, function, op, args, &results))
        return TCH_NONE;
    bridge_arg view = bridge_value_view(&results.items[0]);
    discard_from(&results, 0);
    return scope_require(s, view.kind == BRIDGE_ARG_NUMBER, TCH_ERR_TYPE,
                         "the result is not a plain number")
               ? view.number
               : TCH_NONE;
}

int64_t op_call_int(OP_CALL_PARAMS)
{
    return op_call_scalar(s, function, op, args).integer;
}

double op_call_float(OP_CALL_PARAMS)
{
    tch_scalar number = op_call_scalar(s, function, op, args);
    return number.kind == TCH_SCALAR_FLOAT ? number.real : NAN;
}

tch_status op_call_status(OP_CALL_PARAMS)
{
    result_set results;
    if (call(s, function, op, args, &results))
        discard_from(&results, 0);
    return scope_outcome(s);
}

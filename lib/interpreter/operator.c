/* A node that calls one of libtorch's operators. */
#include "interpreter/step.h"
#include "runtime/modes.h"
#include "value/value.h"

/* ---- The arguments that only libtorch can read ---- */

/* Boxes a list that has no slot of its own, such as one of bools or of strings. */
static tch_value *to_value(const node_run *run, const program_argument *argument)
{
    tch_scope *s = run->scope;
    if (argument->kind == ARGUMENT_STRING)
        return tch_value_from_string(s, argument->text);
    if (argument->kind != ARGUMENT_LIST) {
        run_value value = run_value_or_sample(run, argument);
        return value.tensor == NULL  ? tch_value_from_scalar(s, value.number)
               : run->values != NULL ? tch_value_from_tensor(s, value.tensor)
                                     : tch_value_from_tensor(s, tch_empty(s, TCH_INTS(0)));
    }
    tch_value **items = scope_reserve(s, argument->items.count, sizeof(void *));
    for (size_t i = 0; items != NULL && i < argument->items.count; i++)
        items[i] = to_value(run, &argument->items.data[i]);
    return tch_value_list(s, (tch_values){items, argument->items.count});
}

bool operator_read_boxed(const node_run *run, const bridge_op *op, size_t param,
                         const program_argument *argument, bridge_arg *arg)
{
    tch_value *value = to_value(run, argument);
    if (value == NULL)
        return false;
    *arg = (bridge_arg){BRIDGE_ARG_VALUE, .value = &value->box.value};
    return op_fit(run->scope, op, param, arg);
}

/* A number where the schema has a tensor, as in 1 - x. It takes the dtype that the result will. */
tch_tensor *operator_number_as_tensor(const node_run *run, tch_scalar number)
{
    tch_scope *s = run->scope;
    tch_dtype dtype = number.kind == TCH_SCALAR_INT     ? TCH_INT64
                      : number.kind == TCH_SCALAR_BOOL  ? TCH_BOOL
                      : number.kind == TCH_SCALAR_FLOAT ? TCH_FLOAT32
                                                        : TCH_COMPLEX64;
    for (size_t i = run->node->inputs.count; i-- > 0;) {
        tch_tensor *other = run_evaluate(run, &run->node->inputs.data[i]).tensor;
        dtype = other != NULL ? tch_result_type_scalar(s, other, number) : dtype;
    }
    return tch_scalar_tensor_with(s, number, dtype, TCH_LAYOUT_DEFAULT, NULL, TCH_NONE);
}

/* A device that this libtorch does not know is an argument that does not fit, like any other. */
bool operator_read_device(const node_run *run, const char *name, bridge_device *device)
{
    SCOPE_LOCAL(trial, run->scope);
    bool is_known = scope_parse_device(trial, name, device);
    if (trial->status == TCH_ERR_ARGUMENT)
        tch_scope_clear_error(trial);
    return is_known;
}

/* ---- Calling ---- */

static void yield_value(node_run *run, bridge_value *result)
{
    bridge_arg view = bridge_value_view(result);
    if (view.kind == BRIDGE_ARG_TENSOR) {
        run_yield_tensor(run, tensor_adopt(run->scope, bridge_value_take_tensor(result)));
    } else if (bridge_value_kind(result) != TCH_VALUE_LIST) {
        run_yield(run,
                  (run_value){.number = view.kind == BRIDGE_ARG_NUMBER ? view.number : TCH_NONE});
    } else {
        for (size_t i = 0; i < bridge_value_count(result); i++) {
            bridge_value item;
            bridge_value_item(result, i, &item);
            yield_value(run, &item);
        }
    }
    bridge_value_clear(result);
}

void operator_call(node_run *run, const bridge_arg *written)
{
    const bridge_op *op = run->step->op;
    bridge_arg placed[OP_MAX_PARAMS];
    for (size_t i = 0; i < op->param_count; i++) {
        bool is_replaced = written != NULL && op->params[i].is_written;
        if (is_replaced)
            placed[i] = written[i];
        if (!scope_require(run->scope,
                           is_replaced ? op_fit(run->scope, op, i, &placed[i])
                                       : run_read_argument(run, i, &placed[i]),
                           TCH_ERR_TYPE, "argument '%s' must be %s", op->params[i].name,
                           op->params[i].type_name))
            return;
    }
    bridge_tensor *tensor = NULL;
    bridge_value results[OP_MAX_RESULTS];
    if (!op_invoke(run->scope, run->step->callee, placed, &tensor, results))
        return;
    if (tensor != NULL)
        run_yield_tensor(run, tensor_adopt(run->scope, tensor));
    for (size_t i = 0; tensor == NULL && i < op->result_count; i++)
        yield_value(run, &results[i]);
}

void run_operator(node_run *run)
{
    operator_call(run, NULL);
}

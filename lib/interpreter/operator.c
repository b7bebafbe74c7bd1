/* A node that calls one of libtorch's operators. */
#include <math.h>

#include "interpreter/step.h"
#include "ops/argument.h"
#include "ops/lookup.h"
#include "runtime/modes.h"
#include "value/value.h"

/* ---- From the node's arguments to the operator's ---- */

/* While binding there are no values yet, and any of the right kind will do to check an argument. */
static run_value value_of(const node_run *run, const program_argument *argument)
{
    static tch_tensor any_tensor = {.impl = (bridge_tensor *)&any_tensor};
    if (run->values != NULL)
        return run_evaluate(run, argument);
    return (run_value){argument->kind == ARGUMENT_TENSOR ? &any_tensor : NULL, argument->number};
}

/* Boxes a list that has no slot of its own, such as one of bools or of strings. */
static tch_value *to_value(const node_run *run, const program_argument *argument)
{
    tch_scope *s = run->scope;
    if (argument->kind == ARGUMENT_STRING)
        return tch_value_from_string(s, argument->text);
    if (argument->kind != ARGUMENT_LIST) {
        run_value value = value_of(run, argument);
        return value.tensor == NULL  ? tch_value_from_scalar(s, value.number)
               : run->values != NULL ? tch_value_from_tensor(s, value.tensor)
                                     : tch_value_from_tensor(s, tch_empty(s, TCH_INTS(0)));
    }
    tch_value **items = scope_reserve(s, argument->items.count, sizeof(void *));
    for (size_t i = 0; items != NULL && i < argument->items.count; i++)
        items[i] = to_value(run, &argument->items.data[i]);
    return tch_value_list(s, (tch_values){items, argument->items.count});
}

/* False if an item is of the wrong kind for the slot, or the slot is for no plain list. */
static bool gather(const node_run *run, bridge_slot slot, program_arguments items, bridge_arg *arg)
{
    void *list = scope_reserve(run->scope, items.count, sizeof(tch_scalar));
    *arg = (bridge_arg){slot == BRIDGE_SLOT_INTS      ? BRIDGE_ARG_INTS
                        : slot == BRIDGE_SLOT_FLOATS  ? BRIDGE_ARG_FLOATS
                        : slot == BRIDGE_SLOT_SCALARS ? BRIDGE_ARG_SCALARS
                                                      : BRIDGE_ARG_MAYBE_TENSORS,
                        .list = {list, items.count}};
    bool fits = list != NULL && slot >= BRIDGE_SLOT_INTS;
    for (size_t i = 0; fits && i < items.count; i++) {
        run_value item = value_of(run, &items.data[i]);
        tch_scalar_kind kind = (tch_scalar_kind)item.number.kind;
        if (arg->kind == BRIDGE_ARG_INTS) {
            ((int64_t *)list)[i] = item.number.integer;
            fits = kind == TCH_SCALAR_INT || kind == TCH_SCALAR_BOOL;
        } else if (arg->kind == BRIDGE_ARG_FLOATS) {
            ((double *)list)[i] = scalar_real(item.number);
            fits = kind == TCH_SCALAR_INT || kind == TCH_SCALAR_FLOAT;
        } else if (arg->kind == BRIDGE_ARG_SCALARS) {
            ((tch_scalar *)list)[i] = item.number;
            fits = kind != TCH_SCALAR_NONE;
        } else {
            ((bridge_tensor **)list)[i] = item.tensor != NULL ? item.tensor->impl : NULL;
            fits = item.tensor != NULL || items.data[i].kind == ARGUMENT_NONE;
        }
    }
    return fits;
}

/* Python converts these, and an older schema may have an int where a newer one has any number. */
static tch_scalar converted(tch_scalar number, bridge_slot slot)
{
    bool is_whole = number.kind == TCH_SCALAR_INT || number.kind == TCH_SCALAR_BOOL;
    if (slot == BRIDGE_SLOT_BOOL && is_whole)
        return TCH_BOOL(number.integer);
    if ((slot == BRIDGE_SLOT_INT || slot == BRIDGE_SLOT_FLOAT) && is_whole)
        return TCH_INT(number.integer);
    if (slot == BRIDGE_SLOT_INT && number.kind == TCH_SCALAR_FLOAT && fabs(number.real) < 0x1p53 &&
        number.real == trunc(number.real))
        return TCH_INT((int64_t)number.real);
    return number;
}

/* A number where the schema has a tensor, as in 1 - x. It takes the dtype that the result will. */
static tch_tensor *number_as_tensor(const node_run *run, tch_scalar number)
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

static bool is_choice(bridge_slot slot, argument_kind kind)
{
    return (slot == BRIDGE_SLOT_DTYPE) == (kind == ARGUMENT_DTYPE) &&
           (slot == BRIDGE_SLOT_LAYOUT) == (kind == ARGUMENT_LAYOUT) &&
           (slot == BRIDGE_SLOT_MEMORY_FORMAT) == (kind == ARGUMENT_MEMORY_FORMAT);
}

static bool read_scalar(const node_run *run, bridge_slot slot, const program_argument *argument,
                        bridge_arg *arg)
{
    run_value value = value_of(run, argument);
    if (slot == BRIDGE_SLOT_TENSOR && value.number.kind != TCH_SCALAR_NONE)
        value = run->values != NULL ? (run_value){.tensor = number_as_tensor(run, value.number)}
                                    : value_of(run, &(program_argument){.kind = ARGUMENT_TENSOR});
    if (value.tensor != NULL)
        *arg = (bridge_arg){BRIDGE_ARG_TENSOR, .tensor = value.tensor->impl};
    else if (value.number.kind != TCH_SCALAR_NONE)
        *arg = (bridge_arg){BRIDGE_ARG_NUMBER, .number = converted(value.number, slot)};
    return is_choice(slot, argument->kind) &&
           (argument->kind != ARGUMENT_DTYPE || bridge_has_dtype((tch_dtype)value.number.integer));
}

/* A device that this libtorch does not know is an argument that does not fit, like any other. */
static bool read_device(const node_run *run, const char *name, bridge_device *device)
{
    SCOPE_LOCAL(trial, run->scope);
    bool is_known = scope_parse_device(trial, name, device);
    if (trial->status == TCH_ERR_ARGUMENT)
        tch_scope_clear_error(trial);
    return is_known;
}

static bool operator_read(const node_run *run, bridge_slot slot, const program_argument *argument,
                          bridge_arg *arg)
{
    *arg = (bridge_arg){.kind = argument != NULL ? BRIDGE_ARG_NONE : BRIDGE_ARG_DEFAULT};
    if (argument == NULL || argument->kind == ARGUMENT_NONE)
        return true;
    if (argument->kind == ARGUMENT_DEVICE) {
        arg->kind = BRIDGE_ARG_DEVICE;
        return read_device(run, argument->text, &arg->device);
    }
    if (argument->kind == ARGUMENT_OPERATOR || argument->kind >= ARGUMENT_GRAPH)
        return false;
    if (slot == BRIDGE_SLOT_OTHER) {
        tch_value *value = to_value(run, argument);
        *arg = (bridge_arg){BRIDGE_ARG_VALUE, .value = value != NULL ? &value->box.value : NULL};
        return value != NULL;
    }
    if (argument->kind == ARGUMENT_LIST)
        return gather(run, slot, argument->items, arg);
    if (argument->kind != ARGUMENT_STRING)
        return read_scalar(run, slot, argument, arg);
    *arg = (bridge_arg){BRIDGE_ARG_STRING, .list = {argument->text, strlen(argument->text)}};
    return true;
}

static bool place(const node_run *run, const bridge_op *op, size_t param,
                  const program_argument *argument, bridge_arg *arg)
{
    return operator_read(run, op->params[param].slot, argument, arg) && scope_ok(run->scope) &&
           op_fit_typed(run->scope, op, param, arg);
}

bool backend_read_argument(const node_run *run, size_t position, bridge_arg *arg)
{
    if (run->step->op != NULL)
        return place(run, run->step->op, position, run->step->arguments[position], arg);
    const program_argument *given = &run->node->inputs.data[position];
    return operator_read(run,
                         given->kind == ARGUMENT_LIST    ? BRIDGE_SLOT_INTS
                         : given->kind == ARGUMENT_DTYPE ? BRIDGE_SLOT_DTYPE
                                                         : BRIDGE_SLOT_SCALAR,
                         given, arg);
}

size_t backend_apply_view_rule(const node_run *run, const bridge_arg *arguments,
                               const struct view *whole, struct view *views)
{
    const op_callee *callee = run->step->callee;
    return view_rule_apply(callee->view, arguments, whole, views);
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
                                       : backend_read_argument(run, i, &placed[i]),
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

static void run_operator(node_run *run)
{
    operator_call(run, NULL);
}

/* ---- Binding ---- */

static size_t position_of(const bridge_op *op, const char *name)
{
    size_t i = 0;
    while (i < op->param_count && strcmp(op->params[i].name, name) != 0)
        i++;
    return i;
}

/* Returns the name of an argument that does not fit, or NULL. A functionalized node has inputs of
 * its own, with no name or one that starts with "_", in place of those that the operator writes. */
static const char *match(const node_run *run, const bridge_op *op, bool takes_numbers_as_tensors,
                         const program_argument **arguments)
{
    const program_node *node = run->node;
    bool is_functionalized = text_after(node->target, "higher_order::") != NULL;
    memset(arguments, 0, op->param_count * sizeof(void *));
    for (size_t i = 0; i < node->inputs.count; i++) {
        const program_argument *input = &node->inputs.data[i];
        size_t position = position_of(op, input->name);
        if (position < op->param_count)
            arguments[position] = input;
        /* A parameter that a newer PyTorch added is None where it changes nothing. */
        else if (input->kind != ARGUMENT_NONE &&
                 !(is_functionalized && (*input->name == '\0' || *input->name == '_')))
            return input->name;
    }
    for (size_t i = 0; i < op->param_count; i++) {
        const bridge_param *param = &op->params[i];
        bool is_number = arguments[i] != NULL && arguments[i]->number.kind != TCH_SCALAR_NONE;
        if (!(is_functionalized && param->is_written) &&
            ((is_number && param->slot == BRIDGE_SLOT_TENSOR && !takes_numbers_as_tensors) ||
             !place(run, op, i, arguments[i], &(bridge_arg){0})))
            return param->name;
    }
    return NULL;
}

/* A graph says add.Tensor(x, 2) for add.Scalar(x, 2), which is quicker and rounds 2 less. */
static const op_callee *overload_for_numbers(const node_run *run, const char *target,
                                             const bridge_op *named,
                                             const program_argument **arguments)
{
    op_overloads all = {0};
    const char *name = scope_printf(run->scope, "%.*s", (int)strcspn(target, "."), target);
    if (name != NULL)
        op_lookup(run->scope, name, &all);
    for (size_t i = 0; i < all.count; i++) {
        const bridge_op *op = all.data[i].op;
        if (op->result_count == named->result_count && op->param_count == named->param_count &&
            match(run, op, false, arguments) == NULL)
            return &all.data[i];
    }
    return NULL;
}

bool operator_bind(tch_scope *s, interpreter *bound, const program_node *node, const char *target,
                   bound_step *into, const char **obstacle)
{
    SCOPE_LOCAL(local, s);
    const node_run run = {local, bound, .node = node};
    op_overloads found = {0};
    *obstacle = NULL;
    /* libtorch's lookup throws on a name with no namespace, or an empty part. */
    size_t length = identifier_length(target);
    const char *name = length > 0 ? text_after(target + length, "::") : NULL;
    if (name == NULL || (length = identifier_length(name)) == 0 || name[length] != '.' ||
        !op_lookup(local, target, &found) || found.count == 0 || found.data->op->script_only)
        return false;
    const op_callee *callee = found.data;
    const program_argument *arguments[OP_MAX_PARAMS];
    if (match(&run, callee->op, false, arguments) != NULL) {
        const op_callee *other = overload_for_numbers(&run, target, callee->op, arguments);
        if (other != NULL)
            callee = other;
        else if ((*obstacle = match(&run, callee->op, true, arguments)) != NULL)
            return false;
    }
    *into = (bound_step){
        run_operator,
        NULL,
        callee->op,
        arena_copy(local, &bound->memory, arguments, callee->op->param_count * sizeof(void *)),
        callee,
        callee->view != NULL};
    return scope_ok(local);
}

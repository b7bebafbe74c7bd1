/* From the arguments of a node to those of its operator, and choosing the overload that they fit.
 */
#include <math.h>

#include "base/names.h"
#include "walk/bind.h"
#include "walk/fit.h"
#include "walk/view_rules.h"

run_value run_value_or_sample(const node_run *run, const program_argument *argument)
{
    static tch_tensor any_tensor = {.impl = (bridge_tensor *)&any_tensor};
    if (run->values != NULL)
        return run_evaluate(run, argument);
    return (run_value){argument->kind == ARGUMENT_TENSOR ? &any_tensor : NULL, argument->number};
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
        run_value item = run_value_or_sample(run, &items.data[i]);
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

static bool is_choice(bridge_slot slot, argument_kind kind)
{
    return (slot == BRIDGE_SLOT_DTYPE) == (kind == ARGUMENT_DTYPE) &&
           (slot == BRIDGE_SLOT_LAYOUT) == (kind == ARGUMENT_LAYOUT) &&
           (slot == BRIDGE_SLOT_MEMORY_FORMAT) == (kind == ARGUMENT_MEMORY_FORMAT);
}

static bool read_scalar(const node_run *run, bridge_slot slot, const program_argument *argument,
                        bridge_arg *arg)
{
    run_value value = run_value_or_sample(run, argument);
    if (slot == BRIDGE_SLOT_TENSOR && value.number.kind != TCH_SCALAR_NONE)
        value = run->values != NULL
                    ? (run_value){.tensor = run->interpreter->operators->number_as_tensor(
                                      run, value.number)}
                    : run_value_or_sample(run, &(program_argument){.kind = ARGUMENT_TENSOR});
    if (value.tensor != NULL)
        *arg = (bridge_arg){BRIDGE_ARG_TENSOR, .tensor = value.tensor->impl};
    else if (value.number.kind != TCH_SCALAR_NONE)
        *arg = (bridge_arg){BRIDGE_ARG_NUMBER, .number = converted(value.number, slot)};
    return is_choice(slot, argument->kind) &&
           (argument->kind != ARGUMENT_DTYPE || bridge_has_dtype((tch_dtype)value.number.integer));
}

static bool operator_read(const node_run *run, bridge_slot slot, const program_argument *argument,
                          bridge_arg *arg)
{
    *arg = (bridge_arg){.kind = argument != NULL ? BRIDGE_ARG_NONE : BRIDGE_ARG_DEFAULT};
    if (argument == NULL || argument->kind == ARGUMENT_NONE)
        return true;
    if (argument->kind == ARGUMENT_DEVICE) {
        arg->kind = BRIDGE_ARG_DEVICE;
        return run->interpreter->operators->read_device(run, argument->text, &arg->device);
    }
    if (argument->kind == ARGUMENT_OPERATOR || argument->kind >= ARGUMENT_GRAPH)
        return false;
    if (argument->kind == ARGUMENT_LIST)
        return gather(run, slot, argument->items, arg);
    if (argument->kind != ARGUMENT_STRING)
        return read_scalar(run, slot, argument, arg);
    *arg = (bridge_arg){BRIDGE_ARG_STRING, .list = {argument->text, strlen(argument->text)}};
    return true;
}

static bool is_plain_data(const program_argument *argument)
{
    argument_kind kind = argument != NULL ? argument->kind : ARGUMENT_NONE;
    return kind != ARGUMENT_NONE && kind != ARGUMENT_DEVICE && kind != ARGUMENT_OPERATOR &&
           kind < ARGUMENT_GRAPH;
}

static bool place(const node_run *run, const bridge_op *op, size_t param,
                  const program_argument *argument, bridge_arg *arg)
{
    const operator_set *operators = run->interpreter->operators;
    if (op->params[param].slot == BRIDGE_SLOT_OTHER && is_plain_data(argument))
        return operators->read_boxed != NULL &&
               operators->read_boxed(run, op, param, argument, arg);
    if (!operator_read(run, op->params[param].slot, argument, arg) || !scope_ok(run->scope))
        return false;
    none_means_default(&op->params[param], arg);
    return fit_argument(run->scope, op, param, arg);
}

bool run_read_argument(const node_run *run, size_t position, bridge_arg *arg)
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
static operator_overload overload_for_numbers(const node_run *run, const char *name,
                                              const bridge_op *named,
                                              const program_argument **arguments)
{
    for (size_t i = 0;; i++) {
        operator_overload each = run->interpreter->operators->find(run->scope, name, i);
        if (each.op == NULL || (each.op->result_count == named->result_count &&
                                each.op->param_count == named->param_count &&
                                match(run, each.op, false, arguments) == NULL))
            return each;
    }
}

/* libtorch's lookup throws on a name with no namespace, or an empty part. */
static bool is_well_formed(const char *target)
{
    size_t length = identifier_length(target);
    const char *name = length > 0 ? text_after(target + length, "::") : NULL;
    return name != NULL && (length = identifier_length(name)) > 0 && name[length] == '.';
}

bool bind_operator(tch_scope *s, interpreter *bound, const program_node *node, const char *target,
                   bound_step *into, const char **obstacle)
{
    SCOPE_LOCAL(local, s);
    const node_run run = {local, bound, .node = node};
    *obstacle = NULL;
    const char *name = is_well_formed(target)
                           ? scope_printf(local, "%.*s", (int)strcspn(target, "."), target)
                           : NULL;
    operator_overload found =
        name != NULL ? bound->operators->find(local, target, 0) : (operator_overload){0};
    if (found.op == NULL || found.op->script_only)
        return false;
    const program_argument *arguments[OP_MAX_PARAMS];
    if (match(&run, found.op, false, arguments) != NULL) {
        operator_overload other = overload_for_numbers(&run, name, found.op, arguments);
        if (other.op != NULL)
            found = other;
        else if ((*obstacle = match(&run, found.op, true, arguments)) != NULL)
            return false;
    }
    *into = (bound_step){
        bound->operators->run,
        NULL,
        found.op,
        arena_copy(local, &bound->memory, arguments, found.op->param_count * sizeof(void *)),
        found.callee,
        view_rule_for(name, found.op)};
    return scope_ok(local);
}

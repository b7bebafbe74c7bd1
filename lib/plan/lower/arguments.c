/* Reading the arguments of a recorded call. */
#include "plan/lower/lower.h"
#include "plan/lower/moves.h"
#include "plan/operators.h"
#include "value/value.h"

static const call_argument *argument_named(const lowering *l, const char *name)
{
    static const call_argument lacking;
    size_t position = param_position(l->call->op, name);
    return position != SIZE_MAX ? &l->call->arguments[position] : &lacking;
}

static const bridge_value *value_named(const lowering *l, const char *name)
{
    static const bridge_value none;
    const tch_value *value = argument_named(l, name)->value;
    return value != NULL ? &value->box.value : &none;
}

view arg_first(const lowering *l)
{
    return move_follow(l->graph, l->node->views[0]);
}

view arg_list_item(const lowering *l, const char *name, size_t index)
{
    const call_argument *argument = argument_named(l, name);
    return index < argument->count ? move_follow(l->graph, l->node->views[argument->first + index])
                                   : (view){0};
}

view arg_tensor(const lowering *l, const char *name)
{
    return arg_list_item(l, name, 0);
}

size_t arg_list_length(const lowering *l, const char *name)
{
    const bridge_value *value = value_named(l, name);
    return bridge_value_kind(value) == TCH_VALUE_LIST ? bridge_value_count(value)
                                                      : argument_named(l, name)->count;
}

bool arg_is_given(const lowering *l, const char *name)
{
    const call_argument *argument = argument_named(l, name);
    return argument->count > 0 ? l->node->views[argument->first].buffer != NULL
                               : bridge_value_kind(value_named(l, name)) != TCH_VALUE_NONE;
}

const char *arg_text(const lowering *l, const char *name)
{
    bridge_arg arg = bridge_value_view(value_named(l, name));
    return arg.kind == BRIDGE_ARG_STRING ? arg.list.data : "";
}

bool arg_is_text(const lowering *l, const char *name, const char *text)
{
    return strcmp(arg_text(l, name), text) == 0;
}

static tch_scalar number_at(const lowering *l, const char *name, size_t index)
{
    const bridge_value *value = value_named(l, name);
    bridge_value item = {0};
    if (bridge_value_kind(value) == TCH_VALUE_LIST && bridge_value_count(value) > 0) {
        bridge_value_item(value, bridge_value_count(value) > 1 ? index : 0, &item);
        value = &item;
    }
    bridge_arg arg = bridge_value_view(value);
    bridge_value_clear(&item);
    return arg.kind == BRIDGE_ARG_NUMBER ? arg.number : TCH_NONE;
}

double arg_real_at(const lowering *l, const char *name, size_t index, double absent)
{
    tch_scalar found = number_at(l, name, index);
    return found.kind != TCH_SCALAR_NONE ? scalar_real(found) : absent;
}

int64_t arg_int_at(const lowering *l, const char *name, size_t index, int64_t absent)
{
    tch_scalar found = number_at(l, name, index);
    return found.kind != TCH_SCALAR_NONE ? found.integer : absent;
}

/* Reading the arguments of a call. */
#include "plan/lower/lower.h"
#include "plan/lower/moves.h"

static const call_argument *argument_named(const lowering *l, const char *name)
{
    static const call_argument lacking;
    const call_argument *found = l->call->arguments;
    for (; found != l->call->arguments + l->call->argument_count; found++) {
        if (*found->name == *name && strcmp(found->name, name) == 0)
            return found;
    }
    return &lacking;
}

/* Only a list stays a BRIDGE_ARG_VALUE. */
static bridge_arg value_named(const lowering *l, const char *name)
{
    bridge_arg value = argument_named(l, name)->value;
    if (value.kind == BRIDGE_ARG_DEFAULT)
        return (bridge_arg){.kind = BRIDGE_ARG_NONE};
    return value.kind == BRIDGE_ARG_VALUE ? bridge_value_view(value.value) : value;
}

static size_t length_of(const bridge_arg *list)
{
    if (list->kind == BRIDGE_ARG_VALUE)
        return bridge_value_kind(list->value) == TCH_VALUE_LIST ? bridge_value_count(list->value)
                                                                : 0;
    return list->kind == BRIDGE_ARG_INTS || list->kind == BRIDGE_ARG_FLOATS ? list->list.count
           : list->kind == BRIDGE_ARG_REPEATED_INT                          ? list->repeated.count
                                                                            : 0;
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
    size_t tensors = argument_named(l, name)->count;
    bridge_arg value = value_named(l, name);
    return tensors > 0 ? tensors : length_of(&value);
}

bool arg_is_given(const lowering *l, const char *name)
{
    const call_argument *argument = argument_named(l, name);
    return argument->count > 0 ? l->node->views[argument->first].buffer != NULL
                               : value_named(l, name).kind != BRIDGE_ARG_NONE;
}

const char *arg_text(const lowering *l, const char *name)
{
    bridge_arg value = value_named(l, name);
    return value.kind == BRIDGE_ARG_STRING ? value.list.data : "";
}

bool arg_is_text(const lowering *l, const char *name, const char *text)
{
    return strcmp(arg_text(l, name), text) == 0;
}

tch_dtype arg_dtype(const lowering *l, tch_dtype absent)
{
    bridge_arg value = value_named(l, "dtype");
    return value.kind == BRIDGE_ARG_DTYPE ? (tch_dtype)value.choice : absent;
}

tch_scalar arg_number_at(const lowering *l, const char *name, size_t index)
{
    bridge_arg value = value_named(l, name);
    size_t length = length_of(&value);
    index = length > 1 ? index : 0;
    if (index >= length)
        return value.kind == BRIDGE_ARG_NUMBER ? value.number : TCH_NONE;
    if (value.kind == BRIDGE_ARG_REPEATED_INT)
        return TCH_INT(value.repeated.integer);
    if (value.kind == BRIDGE_ARG_INTS)
        return TCH_INT(((const int64_t *)value.list.data)[index]);
    if (value.kind == BRIDGE_ARG_FLOATS)
        return TCH_FLOAT(((const double *)value.list.data)[index]);
    bridge_value item;
    bridge_value_item(value.value, index, &item);
    value = bridge_value_view(&item);
    bridge_value_clear(&item);
    return value.kind == BRIDGE_ARG_NUMBER ? value.number : TCH_NONE;
}

double arg_real_at(const lowering *l, const char *name, size_t index, double absent)
{
    tch_scalar found = arg_number_at(l, name, index);
    return found.kind != TCH_SCALAR_NONE ? scalar_real(found) : absent;
}

int64_t arg_int_at(const lowering *l, const char *name, size_t index, int64_t absent)
{
    tch_scalar found = arg_number_at(l, name, index);
    return found.kind != TCH_SCALAR_NONE ? found.integer : absent;
}

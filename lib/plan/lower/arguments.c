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

static bridge_arg value_named(const lowering *l, const char *name)
{
    bridge_arg value = argument_named(l, name)->value;
    return value.kind != BRIDGE_ARG_DEFAULT ? value : (bridge_arg){.kind = BRIDGE_ARG_NONE};
}

static size_t length_of(const bridge_arg *list)
{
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
    return TCH_FLOAT(((const double *)value.list.data)[index]);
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

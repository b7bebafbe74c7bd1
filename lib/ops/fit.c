#include "ops/fit.h"

#include "value/value.h"

static const char *enum_name_of(bridge_slot slot)
{
    switch (slot) {
    case BRIDGE_SLOT_DTYPE:
        return "tch_dtype";
    case BRIDGE_SLOT_LAYOUT:
        return "tch_layout";
    case BRIDGE_SLOT_MEMORY_FORMAT:
        return "tch_memory_format";
    default:
        return NULL;
    }
}

void op_refuse(tch_scope *s, const bridge_op *op, size_t param, const bridge_arg *arg)
{
    const bridge_param *wanted = &op->params[param];
    const char *enum_name = enum_name_of(wanted->slot);
    bool is_choice =
        enum_name != NULL && arg->kind == BRIDGE_ARG_NUMBER && arg->number.kind == TCH_SCALAR_INT;
    bridge_value given;
    if (arg->kind == BRIDGE_ARG_DEFAULT || (is_choice && arg->number.integer == 0)) {
        scope_fail(s, TCH_ERR_ARGUMENT, "argument '%s' must be given, since it has no default",
                   wanted->name);
    } else if (is_choice) {
        scope_fail(s, TCH_ERR_ARGUMENT, "argument '%s' is %" PRId64 ", which is not a %s",
                   wanted->name, arg->number.integer, enum_name);
    } else if (bridge_value_make(&s->context, arg, &given)) {
        scope_fail(s, TCH_ERR_TYPE, "argument '%s' must be %s, not %s", wanted->name,
                   enum_name != NULL ? enum_name : wanted->type_name, value_type_name(s, &given));
        bridge_value_clear(&given);
    }
}

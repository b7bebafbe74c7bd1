#include "walk/fit.h"

#include "pointer/dtype.h"

static bool is_number(const bridge_arg *arg, tch_scalar_kind kind)
{
    return arg->kind == BRIDGE_ARG_NUMBER && arg->number.kind == kind;
}

static bool fit_absent(const tch_scope *s, const bridge_op *op, const bridge_param *param,
                       bridge_arg *arg)
{
    if (param->slot == BRIDGE_SLOT_DEVICE && param->optional && op->is_factory)
        *arg = (bridge_arg){BRIDGE_ARG_DEVICE, .device = s->context.device};
    else if (arg->kind == BRIDGE_ARG_DEFAULT && param->has_default)
        *arg = param->fallback;
    else if (param->optional)
        arg->kind = BRIDGE_ARG_NONE;
    else
        return false;
    return true;
}

/* The `_DEFAULT` member of each enum is 0. */
static bool fit_choice(const tch_scope *s, const bridge_op *op, const bridge_param *param,
                       bridge_arg *arg)
{
    if (!is_number(arg, TCH_SCALAR_INT))
        return false;
    int64_t choice = arg->number.integer;
    bridge_arg fitted = {BRIDGE_ARG_DEFAULT, .choice = choice};
    bool fits = false;
    if (choice == 0) {
        fits = fit_absent(s, op, param, &fitted);
    } else if (param->slot == BRIDGE_SLOT_DTYPE) {
        fitted.kind = BRIDGE_ARG_DTYPE;
        fits = choice == (int32_t)choice && dtype_family_of((tch_dtype)choice) != DTYPE_UNKNOWN;
    } else if (param->slot == BRIDGE_SLOT_LAYOUT) {
        fitted.kind = BRIDGE_ARG_LAYOUT;
        fits = choice > 0 && choice <= TCH_LAYOUT_JAGGED;
    } else {
        fitted.kind = BRIDGE_ARG_MEMORY_FORMAT;
        fits = choice > 0 && choice <= TCH_FORMAT_CHANNELS_LAST_3D;
    }
    if (fits)
        *arg = fitted;
    return fits;
}

static bool fit_float(bridge_arg *arg)
{
    if (is_number(arg, TCH_SCALAR_INT))
        arg->number = TCH_FLOAT(arg->number.integer);
    return is_number(arg, TCH_SCALAR_FLOAT);
}

static bool fit_ints(const bridge_param *param, bridge_arg *arg)
{
    bool is_one_for_many =
        arg->kind == BRIDGE_ARG_INTS && arg->list.count == 1 && param->length > 1;
    if (!is_one_for_many && !(is_number(arg, TCH_SCALAR_INT) && param->length > 0))
        return arg->kind == BRIDGE_ARG_INTS;
    int64_t integer = is_one_for_many ? *(const int64_t *)arg->list.data : arg->number.integer;
    *arg = (bridge_arg){BRIDGE_ARG_REPEATED_INT, .repeated = {integer, param->length}};
    return true;
}

static bool fit_tensors(bridge_arg *arg)
{
    if (arg->kind != BRIDGE_ARG_MAYBE_TENSORS)
        return false;
    for (size_t i = 0; i < arg->list.count; i++) {
        if (((bridge_tensor *const *)arg->list.data)[i] == NULL)
            return false;
    }
    arg->kind = BRIDGE_ARG_TENSORS;
    return true;
}

static bool fit_storage(bridge_arg *arg)
{
    if (arg->kind == BRIDGE_ARG_TENSOR)
        arg->kind = BRIDGE_ARG_STORAGE;
    return arg->kind == BRIDGE_ARG_STORAGE;
}

bool fit_argument(const tch_scope *s, const bridge_op *op, size_t param, bridge_arg *arg)
{
    const bridge_param *wanted = &op->params[param];
    if (arg->kind == BRIDGE_ARG_NONE || arg->kind == BRIDGE_ARG_DEFAULT)
        return fit_absent(s, op, wanted, arg);
    switch (wanted->slot) {
    case BRIDGE_SLOT_TENSOR:
        return arg->kind == BRIDGE_ARG_TENSOR;
    case BRIDGE_SLOT_SCALAR:
        return arg->kind == BRIDGE_ARG_NUMBER;
    case BRIDGE_SLOT_INT:
        return is_number(arg, TCH_SCALAR_INT);
    case BRIDGE_SLOT_BOOL:
        return is_number(arg, TCH_SCALAR_BOOL);
    case BRIDGE_SLOT_FLOAT:
        return fit_float(arg);
    case BRIDGE_SLOT_STRING:
        return arg->kind == BRIDGE_ARG_STRING;
    case BRIDGE_SLOT_DEVICE:
        return arg->kind == BRIDGE_ARG_DEVICE;
    case BRIDGE_SLOT_STORAGE:
        return fit_storage(arg);
    case BRIDGE_SLOT_DTYPE:
    case BRIDGE_SLOT_LAYOUT:
    case BRIDGE_SLOT_MEMORY_FORMAT:
        return fit_choice(s, op, wanted, arg);
    case BRIDGE_SLOT_INTS:
        return fit_ints(wanted, arg);
    case BRIDGE_SLOT_FLOATS:
        return arg->kind == BRIDGE_ARG_FLOATS;
    case BRIDGE_SLOT_SCALARS:
        return arg->kind == BRIDGE_ARG_SCALARS;
    case BRIDGE_SLOT_TENSORS:
        return fit_tensors(arg);
    case BRIDGE_SLOT_MAYBE_TENSORS:
        return arg->kind == BRIDGE_ARG_MAYBE_TENSORS;
    case BRIDGE_SLOT_QSCHEME:
    case BRIDGE_SLOT_OTHER:
        break;
    }
    return false;
}

#include "ops/argument.h"

#include <torchc/random.h>

#include "runtime/boxed.h"
#include "runtime/modes.h"
#include "tensor/tensor.h"
#include "variant/table.h"

static bool read_tensor(tch_scope *s, const op_param *param, const tch_tensor *t, bridge_arg *arg)
{
    if (param->optional ? !scope_check_handle(s, t, HANDLE_TENSOR, param->name)
                        : !tensor_check(s, t, param->name))
        return false;
    arg->kind = t->impl != NULL ? BRIDGE_ARG_TENSOR : BRIDGE_ARG_NONE;
    arg->tensor = t->impl;
    return true;
}

static bool read_number(tch_scalar number, bridge_arg *arg)
{
    arg->kind = number.kind != TCH_SCALAR_NONE ? BRIDGE_ARG_NUMBER : BRIDGE_ARG_NONE;
    arg->number = number;
    return true;
}

static bool read_text(tch_scope *s, const op_param *param, const char *text, bridge_arg *arg)
{
    if (text == NULL)
        return param->optional || scope_check_pointer(s, text, param->name);
    if (param->type == OP_DEVICE) {
        arg->kind = BRIDGE_ARG_DEVICE;
        return scope_parse_device(s, text, &arg->device);
    }
    *arg = (bridge_arg){BRIDGE_ARG_STRING, .list = {text, strlen(text)}};
    return true;
}

/* A LossReduction's index is also libtorch's number for that reduction. */
static bool read_reduction(tch_scope *s, const op_param *param, tch_tag tag, bridge_arg *arg)
{
    int index = variant_check_tag(s, TCH_VARIANT_LOSS_REDUCTION, tag, param->name);
    return index >= 0 && read_number(TCH_INT(index), arg);
}

static bool read_boxed(tch_scope *s, const op_param *param, const boxed *box, handle_kind kind,
                       bridge_arg *arg)
{
    if (!scope_check_handle(s, box, kind, param->name))
        return false;
    *arg = bridge_value_view(&box->value);
    return true;
}

static bool read_list(tch_scope *s, const op_param *param, bridge_arg list, bridge_arg *arg)
{
    if (param->optional && list.list.count == SIZE_MAX)
        return true;
    *arg = list;
    return scope_check_list(s, list.list, param->name);
}

#define READ_LIST(type, kind)                                                                    \
    read_list(                                                                                   \
        s, param,                                                                                \
        (bridge_arg){kind, .list = {((const type *)given)->data, ((const type *)given)->count}}, \
        arg)

static bool check_scalars(tch_scope *s, const op_param *param, const bridge_arg *arg)
{
    for (size_t i = 0; arg->kind == BRIDGE_ARG_SCALARS && i < arg->list.count; i++) {
        if (!scalar_check(s, ((const tch_scalar *)arg->list.data)[i], false, param->name))
            return false;
    }
    return true;
}

static bridge_tensor **take_room(tch_scope *s, op_room *room, size_t count)
{
    if (count <= OP_ROOM_TENSORS - room->used) {
        room->used += count;
        return room->tensors + room->used - count;
    }
    void *spill = calloc(count, sizeof(void *));
    room->spills[room->spill_count++] = spill;
    return scope_check_memory(s, spill) ? spill : NULL;
}

static bool unwrap_tensors(tch_scope *s, const op_param *param, op_room *room, bridge_arg *arg)
{
    if (arg->kind == BRIDGE_ARG_NONE)
        return true;
    tch_tensors list = {arg->list.data, arg->list.count};
    bridge_tensor **impls = take_room(s, room, list.count);
    arg->list.data = impls;
    return impls != NULL && tensor_unwrap_all(s, list, true, param->name, impls) != NULL;
}

bool op_read_argument(tch_scope *s, const op_param *param, const void *given, op_room *room,
                      bridge_arg *arg)
{
    arg->kind = BRIDGE_ARG_NONE;
    if (given == NULL)
        given = param->fallback;
    if (given == NULL)
        return true;
    switch (param->type) {
    case OP_TENSOR:
        return read_tensor(s, param, *(tch_tensor *const *)given, arg);
    case OP_INT:
        return read_number(TCH_INT(*(const int64_t *)given), arg);
    case OP_FLOAT:
        return read_number(TCH_FLOAT(*(const double *)given), arg);
    case OP_BOOL:
        return read_number(TCH_BOOL(*(const bool *)given), arg);
    case OP_ENUM:
        return read_number(TCH_INT(*(const int *)given), arg);
    case OP_SCALAR:
        return scalar_check(s, *(const tch_scalar *)given, param->optional, param->name) &&
               read_number(*(const tch_scalar *)given, arg);
    case OP_STRING:
    case OP_DEVICE:
        return read_text(s, param, *(const char *const *)given, arg);
    case OP_REDUCTION:
        return read_reduction(s, param, *(const tch_tag *)given, arg);
    case OP_GENERATOR:
        return read_boxed(s, param, *(const boxed *const *)given, HANDLE_GENERATOR, arg);
    case OP_STREAM:
        return read_boxed(s, param, *(const boxed *const *)given, HANDLE_STREAM, arg);
    case OP_INTS:
        return READ_LIST(tch_ints, BRIDGE_ARG_INTS);
    case OP_FLOATS:
        return READ_LIST(tch_floats, BRIDGE_ARG_FLOATS);
    case OP_SCALARS:
        return READ_LIST(tch_scalars, BRIDGE_ARG_SCALARS) && check_scalars(s, param, arg);
    case OP_TENSORS:
        return READ_LIST(tch_tensors, BRIDGE_ARG_MAYBE_TENSORS) &&
               unwrap_tensors(s, param, room, arg);
    }
    return false;
}

bool op_is_default(tch_scope *s, const op_param *param, const bridge_arg *arg)
{
    bridge_arg fallback = {0};
    if (param->fallback == NULL)
        return arg->kind == BRIDGE_ARG_NONE;
    if (param->type == OP_TENSORS || !op_read_argument(s, param, NULL, NULL, &fallback) ||
        fallback.kind != arg->kind)
        return false;
    if (arg->kind == BRIDGE_ARG_NUMBER)
        return scalar_real(arg->number) == scalar_real(fallback.number) &&
               arg->number.imaginary == 0;
    size_t size = arg->kind == BRIDGE_ARG_STRING ? 1 : sizeof(int64_t);
    return arg->list.count == fallback.list.count &&
           (arg->list.count == 0 ||
            memcmp(arg->list.data, fallback.list.data, arg->list.count * size) == 0);
}

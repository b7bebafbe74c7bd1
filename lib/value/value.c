/* Value handles, and the values that hold one thing. */
#include "value/value.h"

#include <math.h>

#include "bridge/device.h"
#include "runtime/modes.h"
#include "tensor/tensor.h"

static const char *describe_handle(tch_scope *s, const void *object)
{
    return tch_value_str(s, object);
}

static const handle_class value_class = {.kind = HANDLE_VALUE,
                                         .finalize = boxed_finalize,
                                         .equals = boxed_equals,
                                         .hash = boxed_hash,
                                         .describe = describe_handle};

tch_value *tch_value_none(void)
{
    static tch_value none = {.box.header = HANDLE_STATIC(HANDLE_VALUE, &value_class)};
    return &none;
}

tch_value *value_wrap(tch_scope *s, bridge_value *value)
{
    return boxed_wrap(s, &value_class, sizeof(tch_value), value);
}

const char *value_type_name(tch_scope *s, const bridge_value *value)
{
    const char *name = bridge_value_type_name(&s->context, value);
    return name != NULL ? name : "?";
}

bool value_expect(tch_scope *s, const tch_value *v, bool is_wanted, const char *wanted)
{
    return scope_require(s, is_wanted, TCH_ERR_TYPE, "the value is %s, not %s",
                         value_type_name(s, &v->box.value), wanted);
}

tch_value_kind tch_value_kind_of(const tch_value *v)
{
    return handle_is(v, HANDLE_VALUE) ? bridge_value_kind(&v->box.value) : TCH_VALUE_UNKNOWN;
}

tch_value *value_from_arg(tch_scope *s, bridge_arg arg)
{
    bridge_value value;
    return bridge_value_make(&s->context, &arg, &value) ? value_adopt(s, &value) : NULL;
}

static tch_value *from_number(tch_scope *s, tch_scalar number)
{
    bridge_arg_kind kind = number.kind != TCH_SCALAR_NONE ? BRIDGE_ARG_NUMBER : BRIDGE_ARG_NONE;
    return value_from_arg(s, (bridge_arg){kind, .number = number});
}

tch_value *tch_value_from_bool(tch_scope *s, bool b)
{
    return scope_enter(s) ? from_number(s, TCH_BOOL(b)) : NULL;
}

tch_value *tch_value_from_int(tch_scope *s, int64_t n)
{
    return scope_enter(s) ? from_number(s, TCH_INT(n)) : NULL;
}

tch_value *tch_value_from_float(tch_scope *s, double x)
{
    return scope_enter(s) ? from_number(s, TCH_FLOAT(x)) : NULL;
}

tch_value *tch_value_from_scalar(tch_scope *s, tch_scalar number)
{
    return scope_enter(s) && scalar_check(s, number, true, "number") ? from_number(s, number)
                                                                     : NULL;
}

tch_value *tch_value_from_string(tch_scope *s, const char *text)
{
    if (!scope_enter(s) || !scope_check_pointer(s, text, "text"))
        return NULL;
    return value_from_arg(s, (bridge_arg){BRIDGE_ARG_STRING, .list = {text, strlen(text)}});
}

tch_value *tch_value_from_device(tch_scope *s, const char *device)
{
    bridge_arg arg = {.kind = BRIDGE_ARG_DEVICE};
    if (!scope_enter(s) || !scope_check_pointer(s, device, "device") ||
        !scope_parse_device(s, device, &arg.device))
        return NULL;
    return value_from_arg(s, arg);
}

tch_value *tch_value_from_tensor(tch_scope *s, tch_tensor *t)
{
    if (!scope_enter(s) || !scope_check_handle(s, t, HANDLE_TENSOR, "t"))
        return NULL;
    return value_from_arg(
        s, (bridge_arg){t->impl != NULL ? BRIDGE_ARG_TENSOR : BRIDGE_ARG_NONE, .tensor = t->impl});
}

tch_value *tch_value_from_generator(tch_scope *s, tch_generator *g)
{
    if (!scope_enter(s) || !scope_check_handle(s, g, HANDLE_GENERATOR, "g"))
        return NULL;
    return value_from_arg(s, (bridge_arg){BRIDGE_ARG_VALUE, .value = &g->box.value});
}

/* TCH_NONE if it is not a number. */
static tch_scalar number_in(const tch_value *v)
{
    bridge_arg view = bridge_value_view(&v->box.value);
    return view.kind == BRIDGE_ARG_NUMBER ? view.number : TCH_NONE;
}

bool tch_value_to_bool(tch_scope *s, const tch_value *v)
{
    if (!value_enter(s, v))
        return false;
    tch_scalar number = number_in(v);
    return value_expect(s, v, number.kind == TCH_SCALAR_BOOL, "bool") && number.integer != 0;
}

int64_t tch_value_to_int(tch_scope *s, const tch_value *v)
{
    if (!value_enter(s, v))
        return 0;
    tch_scalar number = number_in(v);
    return value_expect(s, v, number.kind == TCH_SCALAR_INT, "int") ? number.integer : 0;
}

double tch_value_to_float(tch_scope *s, const tch_value *v)
{
    if (!value_enter(s, v))
        return NAN;
    tch_scalar number = number_in(v);
    if (number.kind == TCH_SCALAR_INT)
        return (double)number.integer;
    return value_expect(s, v, number.kind == TCH_SCALAR_FLOAT, "float") ? number.real : NAN;
}

tch_scalar tch_value_to_scalar(tch_scope *s, const tch_value *v)
{
    if (!value_enter(s, v))
        return TCH_NONE;
    tch_scalar number = number_in(v);
    value_expect(
        s, v, number.kind != TCH_SCALAR_NONE || bridge_value_kind(&v->box.value) == TCH_VALUE_NONE,
        "a number");
    return number;
}

const char *tch_value_to_string(tch_scope *s, const tch_value *v)
{
    if (!value_enter(s, v))
        return NULL;
    bridge_arg view = bridge_value_view(&v->box.value);
    if (!value_expect(s, v, view.kind == BRIDGE_ARG_STRING, "str") ||
        !scope_require(s, strlen(view.list.data) == view.list.count, TCH_ERR_RANGE,
                       "the str holds a NUL character, which would cut it short"))
        return NULL;
    return scope_copy(s, view.list.data, view.list.count + 1, 1);
}

const char *tch_value_to_device(tch_scope *s, const tch_value *v)
{
    if (!value_enter(s, v))
        return NULL;
    bridge_arg view = bridge_value_view(&v->box.value);
    return value_expect(s, v, view.kind == BRIDGE_ARG_DEVICE, "Device")
               ? bridge_device_name(&s->context, view.device)
               : NULL;
}

tch_tensor *tch_value_to_tensor(tch_scope *s, const tch_value *v)
{
    if (!value_enter(s, v))
        return NULL;
    bridge_arg view = bridge_value_view(&v->box.value);
    if (view.kind == BRIDGE_ARG_NONE)
        return tch_tensor_none();
    return value_expect(s, v, view.kind == BRIDGE_ARG_TENSOR, "Tensor")
               ? tensor_adopt(s, bridge_tensor_retain(view.tensor))
               : NULL;
}

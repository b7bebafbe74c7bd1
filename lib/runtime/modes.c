#include "runtime/modes.h"

#include "bridge/device.h"
#include "tensor/tensor.h"

tch_scope *scope_open_in_callback(void)
{
    bridge_context *caller = bridge_current_context();
    tch_scope *s = tch_scope_open(caller != NULL ? scope_of(caller) : NULL);
    if (scope_is_usable(s))
        bridge_read_modes(&s->context);
    return s;
}

/* Changes nothing unless libtorch can apply all of the modes together. */
static tch_status try_modes(tch_scope *s, bridge_context wanted)
{
    bridge_context before = s->context;
    s->context = wanted;
    if (!bridge_try_modes(&s->context))
        s->context = before;
    return s->status;
}

tch_status tch_scope_set_autocast(tch_scope *s, tch_dtype dtype)
{
    if (!scope_enter(s) ||
        !scope_require(s,
                       dtype == TCH_BFLOAT16 || dtype == TCH_FLOAT16 || dtype == TCH_DTYPE_DEFAULT,
                       TCH_ERR_ARGUMENT,
                       "argument 'dtype' must be TCH_BFLOAT16, TCH_FLOAT16 or TCH_DTYPE_DEFAULT"))
        return scope_outcome(s);
    bridge_context wanted = s->context;
    wanted.autocast = dtype;
    return try_modes(s, wanted);
}

tch_dtype tch_scope_autocast(const tch_scope *s)
{
    return handle_is(s, HANDLE_SCOPE) ? s->context.autocast : TCH_DTYPE_DEFAULT;
}

bool scope_parse_device(tch_scope *s, const char *name, bridge_device *device)
{
    *device = s->context.device;
    return name == NULL || bridge_device_parse(&s->context, name, device);
}

tch_status tch_scope_set_device(tch_scope *s, const char *device)
{
    if (!scope_enter(s) || !scope_check_pointer(s, device, "device"))
        return scope_outcome(s);
    bridge_context wanted = s->context;
    if (!scope_parse_device(s, device, &wanted.device) ||
        !bridge_device_check(&s->context, &wanted.device))
        return s->status;
    return try_modes(s, wanted);
}

const char *tch_scope_device(tch_scope *s)
{
    return scope_enter(s) ? bridge_device_name(&s->context, s->context.device) : NULL;
}

tch_strings tch_devices(tch_scope *s)
{
    if (!scope_enter(s))
        return FAILED_LIST(tch_strings);
    size_t count = 1 + (size_t)bridge_gpu_count(&s->context);
    const char **names = scope_reserve(s, count, sizeof *names);
    for (size_t i = 0; names != NULL && i < count; i++)
        names[i] = i == 0 ? "cpu" : scope_printf(s, "cuda:%zu", i - 1);
    return names != NULL && scope_ok(s) ? (tch_strings){names, count} : FAILED_LIST(tch_strings);
}

void scope_use_generator(tch_scope *s, void *owner, const bridge_value *value)
{
    s->context.generator = value;
    handle_assign(&s->generator, owner);
}

void scope_use_stream(tch_scope *s, void *owner, const bridge_value *value)
{
    s->context.stream = value;
    handle_assign(&s->stream, owner);
}

tch_tensor *tch_tensor_to_device(tch_scope *s, tch_tensor *t, const char *device)
{
    bridge_device target;
    if (!scope_enter(s) || !tensor_check(s, t, "t") || !scope_parse_device(s, device, &target) ||
        (device != NULL && !bridge_device_check(&s->context, &target)))
        return NULL;
    return tensor_adopt(s, bridge_tensor_to(&s->context, t->impl, TCH_DTYPE_DEFAULT, &target));
}

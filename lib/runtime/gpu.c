/* What GPUs there are, their memory, and the backend switches. */
#include "bridge/cuda.h"
#include "bridge/switches.h"
#include "scope/scope.h"

static bool is_on_gpu(const tch_scope *s)
{
    return s->context.device.type == BRIDGE_CUDA;
}

int tch_gpu_count(tch_scope *s)
{
    return scope_enter(s) ? bridge_gpu_count(&s->context) : 0;
}

const char *tch_gpu_name(tch_scope *s)
{
    if (!scope_enter(s))
        return NULL;
    return is_on_gpu(s) ? bridge_gpu_name(&s->context, s->context.device) : "";
}

static bool check_kind(tch_scope *s, unsigned kind, unsigned last, const char *name)
{
    return scope_require(s, kind <= last, TCH_ERR_ARGUMENT,
                         "argument '%s' is %d, but must be from 0 to %u", name, (int)kind, last);
}

int64_t tch_gpu_property(tch_scope *s, tch_gpu_property_kind property)
{
    if (!scope_enter(s) || !check_kind(s, property, TCH_GPU_TOTAL_BYTES, "property"))
        return 0;
    return is_on_gpu(s) ? bridge_gpu_property(&s->context, s->context.device, property) : 0;
}

int64_t tch_gpu_memory(tch_scope *s, tch_gpu_memory_kind counter)
{
    return scope_enter(s) && check_kind(s, counter, TCH_GPU_FREE, "counter") && is_on_gpu(s)
               ? bridge_gpu_memory(&s->context, s->context.device, counter)
               : 0;
}

tch_status tch_gpu_reset_peaks(tch_scope *s)
{
    if (scope_enter(s) && is_on_gpu(s))
        bridge_gpu_reset_peaks(&s->context, s->context.device);
    return scope_outcome(s);
}

tch_status tch_gpu_empty_cache(tch_scope *s)
{
    if (scope_enter(s) && is_on_gpu(s))
        bridge_gpu_empty_cache(&s->context);
    return scope_outcome(s);
}

tch_status tch_backend_set(tch_scope *s, tch_backend_switch which, bool on)
{
    if (scope_enter(s) && check_kind(s, which, TCH_BACKEND_CUDNN_BENCHMARK, "which"))
        bridge_switch_set(&s->context, which, on);
    return scope_outcome(s);
}

bool tch_backend_get(tch_scope *s, tch_backend_switch which)
{
    return scope_enter(s) && check_kind(s, which, TCH_BACKEND_CUDNN_BENCHMARK, "which") &&
           bridge_switch_get(&s->context, which);
}

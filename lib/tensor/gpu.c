/* What GPUs there are, and their memory. */
#include "bridge/cuda.h"
#include "scope/scope.h"

static bool is_on_gpu(const tch_scope *s)
{
    return s->context.device.type == BRIDGE_CUDA;
}

int64_t tch_gpu_count(tch_scope *s)
{
    return scope_enter(s) ? bridge_gpu_count(&s->context) : 0;
}

const char *tch_gpu_name(tch_scope *s)
{
    if (!scope_enter(s))
        return NULL;
    return is_on_gpu(s) ? bridge_gpu_name(&s->context, s->context.device) : "";
}

int64_t tch_gpu_property(tch_scope *s, tch_gpu_property_kind property)
{
    return scope_enter(s) &&
                   scope_require(s, (unsigned)property <= TCH_GPU_TOTAL_BYTES, TCH_ERR_ARGUMENT,
                                 "argument 'property' is %d, which is no tch_gpu_property_kind",
                                 property) &&
                   is_on_gpu(s)
               ? bridge_gpu_property(&s->context, s->context.device, property)
               : 0;
}

int64_t tch_gpu_memory(tch_scope *s, tch_gpu_memory_kind counter)
{
    return scope_enter(s) &&
                   scope_require(s, (unsigned)counter <= TCH_GPU_FREE, TCH_ERR_ARGUMENT,
                                 "argument 'counter' is %d, which is no tch_gpu_memory_kind",
                                 counter) &&
                   is_on_gpu(s)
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

/* Start-up, and threads from OpenMP. */
#include <omp.h>

#include "backend/tensor.h"
#include "base/base.h"
#include "base/fork.h"
#include "pointer/dtype.h"

/* This backend is C, and calls the engine without hooks. */
const char *bridge_start(const bridge_hooks *hooks)
{
    (void)hooks;
    return NULL;
}

const char *bridge_libtorch_version(void)
{
    return "";
}

bool bridge_has_dtype(tch_dtype dtype)
{
    dtype_family family = dtype_family_of(dtype);
    return family != DTYPE_UNKNOWN && family != DTYPE_QUANTIZED;
}

const char *bridge_device_name(bridge_context *context, bridge_device device)
{
    (void)context, (void)device;
    return "cpu";
}

int bridge_thread_count(bridge_context *context)
{
    return has_lost_threads ? 1 : context->threads > 0 ? context->threads : omp_get_max_threads();
}

bool bridge_parallel_for(bridge_context *context, int64_t count, int64_t grain,
                         void (*body)(int64_t begin, int64_t end, void *data), void *data)
{
    int threads = bridge_thread_count(context);
    int64_t most_pieces = divide_up(count, max_int(grain, 1));
    if (threads == 1 || most_pieces <= 1 || omp_in_parallel()) {
        body(0, count, data);
        return true;
    }
    /* The team keeps its size, since libgomp ends the threads that a smaller one leaves out. */
#pragma omp parallel num_threads(threads)
    {
        int64_t pieces = min_int(omp_get_num_threads(), most_pieces), piece = omp_get_thread_num();
        if (piece < pieces)
            body(count * piece / pieces, count * (piece + 1) / pieces, data);
    }
    return true;
}

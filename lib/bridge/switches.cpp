// The backend switches, which are members of libtorch's global context.
#include "bridge/switches.h"

#include <ATen/Context.h>

#include "bridge/call.hpp"

namespace bridge
{
namespace
{

// It throws if a host program has set TF32 through both of PyTorch's interfaces, and they disagree.
bool read_switch(tch_backend_switch which)
{
    const at::Context &global = at::globalContext();
    switch (which) {
    case TCH_BACKEND_TF32_MATMUL:
        return global.allowTF32CuBLAS();
    case TCH_BACKEND_TF32_CONVOLUTION:
        return global.allowTF32CuDNN();
    case TCH_BACKEND_DETERMINISTIC:
        return global.deterministicAlgorithms();
    case TCH_BACKEND_CUDNN_BENCHMARK:
        break;
    }
    return global.benchmarkCuDNN();
}

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_switch_set(bridge_context *context, tch_backend_switch which, bool is_on)
{
    return run(context, [&] {
        at::Context &global = at::globalContext();
        switch (which) {
        case TCH_BACKEND_TF32_MATMUL:
            return global.setAllowTF32CuBLAS(is_on);
        case TCH_BACKEND_TF32_CONVOLUTION:
            return global.setAllowTF32CuDNN(is_on);
        case TCH_BACKEND_DETERMINISTIC:
            return global.setDeterministicAlgorithms(is_on, false);
        case TCH_BACKEND_CUDNN_BENCHMARK:
            return global.setBenchmarkCuDNN(is_on);
        }
    });
}

bool bridge_switch_get(bridge_context *context, tch_backend_switch which)
{
    bool is_on = false;
    run(context, [&] { is_on = read_switch(which); });
    return is_on;
}

uint32_t bridge_switch_settings(void)
{
    constexpr uint32_t unreadable = 2;
    uint32_t settings = 0;
    for (int which = 0; which <= TCH_BACKEND_CUDNN_BENCHMARK; which++) {
        settings <<= 2;
        try {
            settings |= read_switch(static_cast<tch_backend_switch>(which)) ? 1 : 0;
        } catch (...) {
            settings |= unreadable;
        }
    }
    return settings;
}

// Devices and streams.
#include "bridge/device.h"

#include <ATen/ops/empty.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "bridge/convert.hpp"

using namespace bridge;

bool bridge_device_parse(bridge_context *context, const char *name, bridge_device *device)
{
    return attempt(context, [&] {
        try {
            const c10::Device parsed(name);
            // Some versions wrap an index that does not fit: "cuda:256" would be "cuda:0".
            TORCH_CHECK(parsed.str() == name);
            *device = from_device(parsed);
        } catch (const c10::Error &) {
            throw Failure(
                TCH_ERR_ARGUMENT,
                c10::str('"', name, R"(" is not a device such as "cpu", "cuda" or "cuda:1")"));
        }
    });
}

const char *bridge_device_name(bridge_context *context, bridge_device device)
{
    const char *name = nullptr;
    attempt(context, [&] { name = reserve_text(context, to_device(device).str()); });
    return name;
}

bool bridge_device_check(bridge_context *context, bridge_device device)
{
    return run(context, [&] {
        const c10::Device wanted = to_device(device);
        const std::string problem = "device \"" + wanted.str() + "\" cannot be used: ";
        if (!c10::impl::hasDeviceGuardImpl(wanted.type()))
            throw Failure(TCH_ERR_UNSUPPORTED, problem + "libtorch was built without it");
        try {
            at::empty({1}, at::TensorOptions(wanted));
        } catch (const c10::Error &error) {
            throw Failure(TCH_ERR_UNSUPPORTED, problem + error.what_without_backtrace());
        }
    });
}

bool bridge_stream_new(bridge_context *context, bridge_value *stream)
{
    return run(context, [&] {
        const c10::Device device = to_device(context->device);
        if (device.is_cpu() || device.is_meta())
            hand_over(c10::Stream(c10::Stream::DEFAULT, device), stream);
        else
            hand_over(c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device),
                      stream);
    });
}

bool bridge_stream_synchronize(bridge_context *context, const bridge_value *stream)
{
    return run(context, [&] { ivalue_of(stream).toStream().synchronize(); });
}

int bridge_gpu_count(void)
{
    return c10::impl::hasDeviceGuardImpl(c10::kCUDA)
               ? c10::impl::getDeviceGuardImpl(c10::kCUDA)->deviceCount()
               : 0;
}

// Devices, streams, events and copies between devices.
#include "bridge/device.h"

#include <chrono>

#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "bridge/convert.hpp"
#include "bridge/cuda.hpp"
#include "bridge/cuda_event.hpp"

namespace bridge
{
namespace
{

// libtorch keeps pinned memory for reuse, and the system can never swap it out.
constexpr size_t most_staged_bytes = size_t{256} << 20;

// Whether a device runs calls asynchronously. The CPU and "meta" finish each before it returns.
bool has_queue(c10::Device device)
{
    return !device.is_cpu() && !device.is_meta();
}

int gpu_count()
{
    // Where there is no GPU, Python's torch.export leaves behind a guard that claims to have one.
    return c10::impl::hasDeviceGuardImpl(c10::kCUDA) && at::detail::getCUDAHooks().hasCUDA()
               ? c10::impl::getDeviceGuardImpl(c10::kCUDA)->deviceCount()
               : 0;
}

// Why the device cannot be used, or an empty string if nothing is known to be missing.
std::string missing_part(c10::Device device)
{
    if (!c10::impl::hasDeviceGuardImpl(device.type()))
        return device.is_cuda() ? "this libtorch is for the CPU only: build torchc on one with CUDA"
                                : "libtorch was built without it";
    if (!device.is_cuda())
        return "";
    const int count = gpu_count();
    if (count == 0)
        return cuda::why_no_gpu();
    return device.index() >= count ? c10::str("the last GPU is cuda:", count - 1) : "";
}

bool may_stage(const at::Tensor &tensor, c10::Device target)
{
    return target.is_cuda() && tensor.is_cpu() && tensor.layout() == c10::kStrided &&
           !tensor.is_quantized() && !tensor.is_nested() && !tensor.requires_grad() &&
           tensor.nbytes() <= most_staged_bytes;
}

// A copy of the tensor in pinned memory, even if it is pinned already, so that nobody can write to
// it while the GPU reads it. libtorch reuses the memory only once the reading has ended.
at::Tensor staged(const at::Tensor &tensor, c10::Device target)
{
    // Pinning memory initialises the current GPU, which without this guard is GPU 0.
    const c10::DeviceGuard guard(target);
    return at::empty_like(tensor, tensor.options().pinned_memory(true)).copy_(tensor);
}

// Makes a tensor from the default stream safe to use on the current one.
void claim(const at::Tensor &tensor)
{
    const c10::impl::VirtualGuardImpl gpu(c10::kCUDA);
    const c10::Stream from = gpu.getDefaultStream(tensor.device());
    const c10::Stream to = gpu.getStream(tensor.device());
    if (from == to)
        return;
    c10::Event made(c10::kCUDA);
    made.record(from);
    made.block(to);
    tensor.record_stream(to);
}

} // namespace

c10::Stream cuda::current_stream(c10::Device device)
{
    return has_queue(device) ? c10::impl::VirtualGuardImpl(device.type()).getStream(device)
                             : c10::Stream(c10::Stream::DEFAULT, device);
}

} // namespace bridge

using namespace bridge;
using bridge::cuda::current_stream;

struct bridge_event {
    c10::Stream stream;
    std::optional<c10::Event> queued;           // where the device has a queue
    std::chrono::steady_clock::time_point time; // elsewhere
};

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

bool bridge_device_check(bridge_context *context, bridge_device *device)
{
    return run(context, [&] {
        const c10::Device wanted = to_device(*device);
        const std::string problem = "device \"" + wanted.str() + "\" cannot be used: ";
        if (const std::string missing = missing_part(wanted); !missing.empty())
            throw Failure(TCH_ERR_UNSUPPORTED, problem + missing);
        try {
            const at::Tensor probe = at::empty({1}, at::TensorOptions(wanted));
            if (wanted.is_cuda())
                *device = from_device(probe.device());
        } catch (const c10::OutOfMemoryError &) {
            throw;
        } catch (const c10::Error &error) {
            throw Failure(TCH_ERR_UNSUPPORTED, problem + error.what_without_backtrace());
        }
    });
}

bool bridge_device_synchronize(bridge_context *context)
{
    return run(context, [&] {
        cuda::note_host_work("waits for the device");
        const c10::Device device = to_device(context->device);
        if (device.is_cuda())
            at::detail::getCUDAHooks().deviceSynchronize(device.index());
        else if (has_queue(device))
            current_stream(device).synchronize();
    });
}

int bridge_gpu_count(bridge_context *context)
{
    int count = 0;
    // run() applies the context's modes, so that a warning about the driver goes to the log.
    run(context, [&] { count = gpu_count(); });
    return count;
}

bool bridge_has_fused_optimizers(void)
{
    return LIBTORCH_AT_LEAST(2, 4);
}

// ---- Streams ----

bool bridge_stream_new(bridge_context *context, bridge_value *stream)
{
    return run(context, [&] {
        const c10::Device device = to_device(context->device);
        hand_over(has_queue(device)
                      ? c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device)
                      : current_stream(device),
                  stream);
    });
}

bool bridge_stream_current(bridge_context *context, bridge_value *stream)
{
    return run(context, [&] { hand_over(current_stream(to_device(context->device)), stream); });
}

bool bridge_stream_wrap(bridge_context *context, void *native, bridge_value *stream)
{
    return run(context, [&] {
        const c10::Device device = to_device(context->device);
        if (!device.is_cuda() && native != nullptr)
            throw Failure(TCH_ERR_ARGUMENT,
                          "the scope's device must be the stream's GPU, not " + device.str());
        hand_over(device.is_cuda() ? cuda::wrap_stream(native, device.index())
                                   : current_stream(device),
                  stream);
    });
}

void bridge_stream_note_choice(void)
{
    cuda::note_host_work("chooses a stream");
}

void *bridge_stream_native(bridge_context *context, const bridge_value *stream)
{
    void *native = nullptr;
    run(context, [&] {
        cuda::note_host_work("queues work of its own on a stream");
        if (const c10::Stream given = ivalue_of(stream).toStream(); given.device().is_cuda())
            native = cuda::native_stream(given);
    });
    return native;
}

bool bridge_stream_synchronize(bridge_context *context, const bridge_value *stream)
{
    return run(context, [&] {
        cuda::note_host_work("waits for a stream");
        if (const c10::Stream given = ivalue_of(stream).toStream(); has_queue(given.device()))
            given.synchronize();
    });
}

// ---- Events ----

bridge_event *bridge_event_record(bridge_context *context)
{
    bridge_event *result = nullptr;
    run(context, [&] {
        cuda::note_host_work("records an event");
        const c10::Stream stream = current_stream(to_device(context->device));
        std::unique_ptr<bridge_event> event(
            new bridge_event{stream, {}, std::chrono::steady_clock::now()});
        if (has_queue(stream.device()))
            event->queued.emplace(stream.device_type(), compat::timed_event).record(stream);
        result = event.release();
    });
    return result;
}

bool bridge_event_wait(bridge_context *context, const bridge_event *event)
{
    return run(context, [&] {
        cuda::note_host_work("waits for an event");
        const c10::Device device = to_device(context->device);
        if (event->queued && device.type() == event->stream.device_type())
            event->queued->block(current_stream(device));
        else if (event->queued)
            compat::synchronize(*event->queued, event->stream);
    });
}

bool bridge_event_synchronize(bridge_context *context, const bridge_event *event)
{
    return run(context, [&] {
        cuda::note_host_work("waits for an event");
        if (event->queued)
            compat::synchronize(*event->queued, event->stream);
    });
}

bool bridge_event_is_done(bridge_context *context, const bridge_event *event)
{
    bool is_done = false;
    run(context, [&] {
        cuda::note_host_work("asks about an event");
        is_done = !event->queued || event->queued->query();
    });
    return is_done;
}

bool bridge_event_seconds(bridge_context *context, const bridge_event *start,
                          const bridge_event *end, double *seconds)
{
    return bridge_event_synchronize(context, start) && bridge_event_synchronize(context, end) &&
           run(context, [&] {
               if (start->stream.device() != end->stream.device())
                   throw Failure(TCH_ERR_ARGUMENT,
                                 c10::str("the events are on ", start->stream.device(), " and ",
                                          end->stream.device(), ", whose clocks differ"));
               *seconds = start->queued && end->queued
                              ? compat::milliseconds_between(*start->queued, *end->queued) / 1000
                              : std::chrono::duration<double>(end->time - start->time).count();
           });
}

void bridge_event_free(bridge_event *event)
{
    delete event;
}

// ---- Batches ----

bridge_tensor *bridge_tensor_stage(bridge_context *context, bridge_tensor *tensor,
                                   bridge_device device)
{
    bridge_tensor *result = nullptr;
    run(context, [&] {
        const at::Tensor t = to_tensor(tensor);
        result = hand_over(may_stage(t, to_device(device)) ? staged(t, to_device(device)) : t);
    });
    return result;
}

bridge_tensor *bridge_tensor_deliver(bridge_context *context, bridge_tensor *tensor,
                                     bool is_from_worker)
{
    bridge_tensor *result = nullptr;
    run(context, [&] {
        const c10::Device target = to_device(context->device);
        at::Tensor t = to_tensor(tensor);
        if (is_from_worker && t.is_cuda())
            claim(t);
        const bool non_blocking = may_stage(t, target);
        if (non_blocking && !is_from_worker)
            t = staged(t, target);
        result = hand_over(t.to(target, t.scalar_type(), non_blocking));
    });
    return result;
}

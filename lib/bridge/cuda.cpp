// The only code that uses CUDA itself: its driver, and the parts of libtorch that need its headers.
#include "bridge/cuda.hpp"

#include <array>
#include <map>
#include <mutex>
#include <vector>

#include <dlfcn.h>

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/DeviceGuard.h>

#include "bridge/convert.hpp"
#include "bridge/cuda.h"
#include "bridge/cuda_api.hpp"

namespace bridge::cuda
{
namespace
{

// ---- The driver. It is opened at run time, so that the library loads where there is none. ----

// These numbers are from <cuda.h>. The driver's ABI never changes them.
enum {
    DRIVER_OUT_OF_MEMORY = 2,
    DRIVER_IS_STUB = 34,
    DRIVER_HAS_NO_DEVICE = 100,
    ATTRIBUTE_MULTIPROCESSORS = 16,
    ATTRIBUTE_CAPABILITY_MAJOR = 75,
    ATTRIBUTE_CAPABILITY_MINOR = 76,
    STREAM_NON_BLOCKING = 1
};

void *driver_library()
{
    static void *const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return library;
}

// The arguments must have the very types of the function's parameters.
template <typename... Args>
int try_driver(const char *name, Args... args)
{
    void *function = driver_library() != nullptr ? dlsym(driver_library(), name) : nullptr;
    if (function == nullptr)
        throw Failure(TCH_ERR_UNSUPPORTED, std::string("NVIDIA's driver has no ") + name);
    return reinterpret_cast<int (*)(Args...)>(function)(args...);
}

std::string driver_error(int status)
{
    const char *text = nullptr;
    try_driver("cuGetErrorString", status, &text);
    return text != nullptr ? text : "error " + std::to_string(status);
}

template <typename... Args>
void call_driver(const char *name, Args... args)
{
    if (const int status = try_driver(name, args...); status != 0)
        throw Failure(status == DRIVER_OUT_OF_MEMORY ? TCH_ERR_MEMORY : TCH_ERR_TORCH,
                      std::string(name) + " failed: " + driver_error(status));
}

int driver_device(bridge_device device)
{
    int handle = 0;
    call_driver("cuDeviceGet", &handle, static_cast<int>(device.index));
    return handle;
}

int64_t driver_attribute(bridge_device device, int attribute)
{
    int value = 0;
    call_driver("cuDeviceGetAttribute", &value, attribute, driver_device(device));
    return value;
}

// The driver works in the thread's context, which the runtime sets only when it has work to do.
template <typename Body>
void in_driver_context(c10::Device device, Body &&body)
{
    const c10::DeviceGuard guard(device);
    c10::impl::getDeviceGuardImpl(c10::kCUDA)->getDefaultStream(device).query();
    body();
}

int64_t free_bytes(bridge_device device)
{
    size_t free = 0;
    size_t total = 0;
    in_driver_context(to_device(device), [&] { call_driver("cuMemGetInfo_v2", &free, &total); });
    return static_cast<int64_t>(free);
}

// A version such as 12040 is CUDA 12.4.
std::string cuda_version_text(long version)
{
    return c10::str(version / 1000, '.', version % 1000 / 10);
}

} // namespace

std::string why_no_gpu()
{
    const int status = driver_library() != nullptr ? try_driver("cuInit", 0U) : DRIVER_IS_STUB;
    if (status == DRIVER_IS_STUB)
        return "NVIDIA's driver (libcuda.so.1) is not installed, or not shared with this container";
    if (status != 0 && status != DRIVER_HAS_NO_DEVICE)
        return "NVIDIA's driver cannot start: " + driver_error(status);
    int supported = 0;
    call_driver("cuDriverGetVersion", &supported);
    const long needed = at::detail::getCUDAHooks().versionCUDART();
    // A driver serves every runtime of its own major version.
    if (status == 0 && supported / 1000 < needed / 1000)
        return "NVIDIA's driver is for CUDA " + cuda_version_text(supported) +
               ", but libtorch needs one for CUDA " + cuda_version_text(needed);
    return "NVIDIA's driver finds no GPU, or CUDA_VISIBLE_DEVICES hides them all";
}

// ---- With CUDA's headers ----

#ifdef HAVE_CUDA

namespace
{

namespace allocator = c10::cuda::CUDACachingAllocator;

int64_t allocator_bytes(bridge_device device, bool reserved, bool peak)
{
    const auto stats = allocator::getDeviceStats(device.index);
    // The first item of each statistic is the sum over all of the allocator's pools.
    const auto &stat = (reserved ? stats.reserved_bytes : stats.allocated_bytes)[0];
    return peak ? stat.peak : stat.current;
}

void reset_peaks(bridge_device device)
{
    allocator::resetPeakStats(device.index);
}

void empty_cache()
{
    allocator::emptyCache();
}

} // namespace

void *native_stream(const c10::Stream &stream)
{
    return c10::cuda::CUDAStream(stream).stream();
}

c10::Stream wrap_stream(void *native, c10::DeviceIndex device)
{
    return native != nullptr
               ? c10::cuda::getStreamFromExternal(static_cast<cudaStream_t>(native), device)
               : c10::cuda::getDefaultCUDAStream(device);
}

#else

namespace
{

constexpr const char *no_headers = "torchc was built without CUDA's headers";

[[noreturn]] void refuse_without_headers()
{
    throw Failure(TCH_ERR_UNSUPPORTED, no_headers);
}

int64_t allocator_bytes(bridge_device /*device*/, bool /*reserved*/, bool /*peak*/)
{
    refuse_without_headers();
}

void reset_peaks(bridge_device /*device*/)
{
    refuse_without_headers();
}

void empty_cache()
{
    refuse_without_headers();
}

} // namespace

void *native_stream(const c10::Stream & /*stream*/)
{
    refuse_without_headers();
}

c10::Stream wrap_stream(void * /*native*/, c10::DeviceIndex /*device*/)
{
    refuse_without_headers();
}

#endif

// ---- Graphs ----

#if defined(HAVE_CUDA) && LIBTORCH_AT_LEAST(2, 4)

namespace
{

// A stream that one graph has to itself. cuBLAS keeps a workspace for each stream, which a graph
// goes on using: two graphs captured on one of libtorch's pooled streams would race for it, and
// destroying either would free it. libtorch's allocator remembers streams, so none is destroyed.
class PrivateStream
{
public:
    explicit PrivateStream(c10::Device device) : device_(device.index())
    {
        const std::lock_guard<std::mutex> lock(spares().mutex);
        if (const auto spare = spares().streams.find(device_); spare != spares().streams.end()) {
            node_ = spares().streams.extract(spare);
            return;
        }
        void *made = nullptr;
        in_driver_context(
            device, [&] { call_driver("cuStreamCreate", &made, unsigned{STREAM_NON_BLOCKING}); });
        node_ = spares().streams.extract(spares().streams.emplace(device_, made));
    }

    PrivateStream(const PrivateStream &) = delete;

    ~PrivateStream()
    {
        const std::lock_guard<std::mutex> lock(spares().mutex);
        spares().streams.insert(std::move(node_));
    }

    c10::Stream get() const { return wrap_stream(node_.mapped(), device_); }

private:
    using Streams = std::multimap<c10::DeviceIndex, void *>;
    struct Spares {
        std::mutex mutex;
        Streams streams;
    };

    // The spare streams are never destroyed, so that graphs can be released from atexit.
    static Spares &spares()
    {
        static auto *const all = new Spares;
        return *all;
    }

    c10::DeviceIndex device_;
    Streams::node_type node_; // allocated now, so that giving the stream back cannot fail
};

struct Captured {
    explicit Captured(c10::Device device) : stream(device) {}
    PrivateStream stream; // outlives the graph
    at::cuda::CUDAGraph graph;
};

} // namespace

const char *why_no_graphs()
{
    return nullptr;
}

std::function<void()> capture(c10::Device device, const at::Generator &generator,
                              const std::function<void(const c10::Stream &)> &body)
{
    // libtorch allows one capture at a time in a process.
    static std::mutex one_at_a_time;
    const std::lock_guard<std::mutex> lock(one_at_a_time);
    const c10::DeviceGuard on_device(device);

    // The default generator cannot be made, nor cached memory given back, during a capture, so both
    // come first.
    at::globalContext().defaultGenerator(device);
    c10::cuda::getCurrentCUDAStream().synchronize();
    empty_cache();

    const auto captured = std::make_shared<Captured>(device);
    const c10::Stream stream = captured->stream.get();
    const c10::StreamGuard on_stream(stream);
    if (generator.defined() && generator.device() == device)
        compat::register_generator(captured->graph, generator, 0);
    {
        // capture_begin makes tensors for the generator's state. A replay writes to those in any
        // mode, so they must not be inference tensors.
        const c10::InferenceMode lasting(false);
        // Other threads may go on using the GPU.
        captured->graph.capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
    }
    try {
        body(stream);
    } catch (...) {
        // A stream that is left capturing would fail every later call. The first error is the
        // cause.
        try {
            captured->graph.capture_end();
        } catch (const c10::Error &) {
        }
        throw;
    }
    captured->graph.capture_end();
    // capture_begin queued real work on this stream, and a replay runs on another.
    stream.synchronize();
    return [captured] { captured->graph.replay(); };
}

#else

const char *why_no_graphs()
{
#ifdef HAVE_CUDA
    return too_old_for_graphs;
#else
    return no_headers;
#endif
}

std::function<void()> capture(c10::Device /*device*/, const at::Generator & /*generator*/,
                              const std::function<void(const c10::Stream &)> & /*body*/)
{
    throw Failure(TCH_ERR_UNSUPPORTED, why_no_graphs());
}

#endif

} // namespace bridge::cuda

using namespace bridge;

const char *bridge_gpu_name(bridge_context *context, bridge_device device)
{
    const char *name = nullptr;
    run(context, [&] {
        std::array<char, 256> text{};
        cuda::call_driver("cuDeviceGetName", text.data(), static_cast<int>(text.size() - 1),
                          cuda::driver_device(device));
        name = reserve_text(context, text.data());
    });
    return name;
}

int64_t bridge_gpu_property(bridge_context *context, bridge_device device,
                            tch_gpu_property_kind property)
{
    int64_t value = 0;
    run(context, [&] {
        switch (property) {
        case TCH_GPU_CAPABILITY_MAJOR:
            value = cuda::driver_attribute(device, cuda::ATTRIBUTE_CAPABILITY_MAJOR);
            break;
        case TCH_GPU_CAPABILITY_MINOR:
            value = cuda::driver_attribute(device, cuda::ATTRIBUTE_CAPABILITY_MINOR);
            break;
        case TCH_GPU_MULTIPROCESSORS:
            value = cuda::driver_attribute(device, cuda::ATTRIBUTE_MULTIPROCESSORS);
            break;
        case TCH_GPU_TOTAL_BYTES:
            size_t bytes = 0;
            cuda::call_driver("cuDeviceTotalMem_v2", &bytes, cuda::driver_device(device));
            value = static_cast<int64_t>(bytes);
            break;
        }
    });
    return value;
}

int64_t bridge_gpu_memory(bridge_context *context, bridge_device device,
                          tch_gpu_memory_kind counter)
{
    const bool reserved = counter == TCH_GPU_RESERVED || counter == TCH_GPU_PEAK_RESERVED;
    const bool peak = counter == TCH_GPU_PEAK_ALLOCATED || counter == TCH_GPU_PEAK_RESERVED;
    int64_t bytes = 0;
    run(context, [&] {
        bytes = counter == TCH_GPU_FREE ? cuda::free_bytes(device)
                                        : cuda::allocator_bytes(device, reserved, peak);
    });
    return bytes;
}

bool bridge_gpu_reset_peaks(bridge_context *context, bridge_device device)
{
    return run(context, [&] { cuda::reset_peaks(device); });
}

bool bridge_gpu_empty_cache(bridge_context *context)
{
    return run(context, [&] {
        cuda::note_host_work("empties the GPU's cache");
        cuda::empty_cache();
    });
}

// What the rest of the bridge needs from CUDA itself, which libtorch's own interfaces lack.
#ifndef BRIDGE_CUDA_HPP
#define BRIDGE_CUDA_HPP

#include <functional>
#include <string>

#include <ATen/core/Generator.h>
#include <c10/core/Stream.h>

namespace bridge::cuda
{

// Which of the driver and a device is missing, given that libtorch has CUDA and sees no GPU.
std::string why_no_gpu();

// The thread's stream on any device.
c10::Stream current_stream(c10::Device device);

void *native_stream(const c10::Stream &stream);
c10::Stream wrap_stream(void *native, c10::DeviceIndex device);

constexpr const char *too_old_for_graphs = "graphs need libtorch 2.4 or newer";

// Null if there are graphs.
const char *why_no_graphs();

// Captures what `body` queues on the stream that it is given, which is the thread's stream
// meanwhile. None of it runs. The result launches it on the thread's stream, and must outlive each
// launch. The body may draw from the device's own generator, and from `generator` if it is defined.
std::function<void()> capture(c10::Device device, const at::Generator &generator,
                              const std::function<void(const c10::Stream &)> &body);

// Tells a rehearsal on this thread, if there is one, of something that a replay would leave out.
void note_host_work(const char *what);

} // namespace bridge::cuda

#endif

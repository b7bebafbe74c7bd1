// Sends the storage of all CPU tensors through the `allocate` hook.
#include <array>

#include <c10/core/CPUAllocator.h>

#include "bridge/call.hpp"

namespace bridge
{
namespace
{

c10::DeleterFnPtr deallocate_earlier;

void *allocate(size_t bytes)
{
    if (bytes == 0)
        return nullptr;
    std::array<char, 256> reason; // NOLINT(*-member-init): written before it is read
    if (void *data = hooks.allocate(bytes, reason.data(), reason.size()))
        return data;
    // The failure is reported before it is thrown, because TorchScript loses an exception's type.
    if (bridge_context *context = bridge_current_context())
        hooks.fail(context, TCH_ERR_MEMORY, reason.data());
    C10_THROW_ERROR(OutOfMemoryError, reason.data());
}

void deallocate(void *data)
{
    // oneDNN frees its buffers through the current allocator, even those that it got before ours
    // was installed.
    if (data != nullptr && !hooks.deallocate(data))
        deallocate_earlier(data);
}

} // namespace

void install_allocator()
{
    // Never destroyed: tensors outlive static destructors.
    using Allocator = compat::RawAllocator<allocate, deallocate>;
    alignas(Allocator) static std::array<char, sizeof(Allocator)> place;
    deallocate_earlier = c10::GetCPUAllocator()->raw_deleter();
    c10::SetCPUAllocator(new (place.data()) Allocator);
}

} // namespace bridge

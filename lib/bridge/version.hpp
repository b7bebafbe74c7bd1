// How often a tensor has been written in place.
#ifndef BRIDGE_VERSION_HPP
#define BRIDGE_VERSION_HPP

#include <ATen/core/Tensor.h>

namespace bridge
{

// 0 for one that is undefined or was made in inference mode.
inline uint32_t version_of(const at::Tensor &tensor)
{
    const c10::VariableVersion &counter = tensor.unsafeGetTensorImpl()->version_counter();
    return counter.enabled() ? counter.current_version() : 0;
}

} // namespace bridge

#endif

// What the nodes that call back into C share.
#ifndef BRIDGE_AUTOGRAD_HPP
#define BRIDGE_AUTOGRAD_HPP

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include <torch/csrc/autograd/function.h>

#include "bridge/autograd.h"
#include "bridge/convert.hpp"

namespace bridge
{

using torch::autograd::variable_list;

// libtorch has one level of forward-mode derivatives.
constexpr uint64_t dual_level = 0;

inline variable_list to_variables(bridge_tensors tensors)
{
    variable_list variables;
    variables.reserve(tensors.count);
    for (size_t i = 0; i < tensors.count; i++)
        variables.push_back(to_tensor(tensors.data[i]));
    return variables;
}

inline at::Tensor take_over(bridge_tensor *tensor)
{
    at::Tensor taken = to_tensor(tensor);
    bridge_tensor_release(tensor);
    return taken;
}

using Owner = std::unique_ptr<void, void (*)(void *)>;

// Throws for a failed callback. The autograd engine carries the exception back to the thread that
// began the pass.
inline void throw_if_failed(const bridge_outcome &outcome)
{
    const Owner message(outcome.message, std::free);
    if (outcome.status != TCH_OK)
        throw Failure(outcome.status, message ? outcome.message : "a callback failed");
}

inline std::vector<bridge_tensor *> peek_all(const variable_list &tensors)
{
    std::vector<bridge_tensor *> peeked(tensors.size());
    std::transform(tensors.begin(), tensors.end(), peeked.begin(), peek);
    return peeked;
}

inline bool has_tangent(const at::Tensor &tensor)
{
    return tensor.defined() && tensor._fw_grad(dual_level).defined();
}

// A tensor with the values of `output` and no history. It is a copy if it would share the memory of
// one of `others`, since changing either in place would leave the other's record wrong.
inline at::Tensor without_history(const at::Tensor &output, const variable_list &others)
{
    const c10::AutoGradMode no_grad(false);
    const auto shares_memory = [&](const at::Tensor &other) {
        return other.defined() && other.is_alias_of(output);
    };
    const at::Tensor values = output.tensor_data();
    return std::any_of(others.begin(), others.end(), shares_memory) ? values.clone() : values;
}

// Fails unless a gradient or a tangent has its tensor's dtype, device and shape. libtorch checks
// little, and its kernels rely on these.
inline void check_derivative(const char *kind, const at::Tensor &tensor, const at::Tensor &derived)
{
    if (derived.scalar_type() != tensor.scalar_type() || derived.device() != tensor.device() ||
        derived.sizes() != tensor.sizes())
        throw Failure(TCH_ERR_ARGUMENT,
                      c10::str("the ", kind, " is ", derived.toString(), derived.sizes(),
                               " but the tensor is ", tensor.toString(), tensor.sizes()));
}

} // namespace bridge

#endif

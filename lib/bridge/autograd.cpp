// Backward passes, and graph nodes whose derivative is written in C.
#include "bridge/autograd.h"

#include <array>
#include <mutex>

#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/saved_variable.h>

#include "bridge/convert.hpp"
#include "bridge/tensor.h"

namespace bridge
{
namespace
{

using torch::autograd::variable_list;

variable_list to_variables(bridge_tensors tensors)
{
    variable_list variables;
    variables.reserve(tensors.count);
    for (size_t i = 0; i < tensors.count; i++)
        variables.push_back(to_tensor(tensors.data[i]));
    return variables;
}

class DerivativeNode final : public torch::autograd::Node
{
public:
    DerivativeNode(const bridge_derivative *derivative, const variable_list &inputs,
                   size_t saved_count)
        : derivative_(derivative)
    {
        set_next_edges(torch::autograd::collect_next_edges(inputs));
        for (size_t i = 0; i < saved_count; i++)
            saved_.emplace_back(inputs[i], false);
    }

    std::string name() const override { return derivative_->name; }

    void release_variables() override
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        for (torch::autograd::SavedVariable &saved : saved_)
            saved.reset_data();
    }

private:
    variable_list apply(variable_list &&output_grads) override
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        variable_list result(num_outputs());
        if (!output_grads[0].defined())
            return result;

        std::array<at::Tensor, BRIDGE_DERIVATIVE_MAX_INPUTS> unpacked;
        std::array<bridge_tensor *, BRIDGE_DERIVATIVE_MAX_INPUTS> inputs{}, grads{};
        std::array<bool, BRIDGE_DERIVATIVE_MAX_INPUTS> needed{};
        for (size_t i = 0; i < result.size(); i++) {
            if (i < saved_.size())
                unpacked.at(i) = saved_[i].unpack();
            inputs.at(i) = peek(unpacked.at(i));
            needed.at(i) = task_should_compute_output(i);
        }
        const bool succeeded = derivative_->backward(
            {inputs.data(), result.size()}, peek(output_grads[0]), needed.data(), grads.data());
        TORCH_CHECK(succeeded, derivative_->name, " failed");
        for (size_t i = 0; i < result.size(); i++) {
            result[i] = to_tensor(grads.at(i));
            bridge_tensor_release(grads.at(i));
        }
        return result;
    }

    const bridge_derivative *derivative_;
    std::vector<torch::autograd::SavedVariable> saved_;
};

// Python's setter makes these checks; libtorch makes none, and its kernels rely on them.
void check_grad(const at::Tensor &tensor, const at::Tensor &grad)
{
    if (grad.is_same(tensor))
        throw Failure(TCH_ERR_ARGUMENT, "a tensor cannot be its own gradient");
    if (grad.scalar_type() != tensor.scalar_type() || grad.device() != tensor.device() ||
        grad.sizes() != tensor.sizes())
        throw Failure(TCH_ERR_ARGUMENT,
                      c10::str("the gradient is ", grad.toString(), grad.sizes(),
                               " but the tensor is ", tensor.toString(), tensor.sizes()));
}

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_set_requires_grad(bridge_context *context, bridge_tensor *tensor, bool required)
{
    return run(context, [&] {
        const at::Tensor t = to_tensor(tensor);
        if (required && !t.is_floating_point() && !t.is_complex())
            throw Failure(TCH_ERR_TYPE,
                          c10::str("only real and complex tensors can require gradients, not ",
                                   t.scalar_type()));
        if (!required && !t.is_leaf())
            throw Failure(TCH_ERR_ARGUMENT,
                          "only a leaf can stop requiring gradients: use tch_detach");
        if (t.is_leaf())
            t.set_requires_grad(required);
    });
}

bool bridge_get_grad(bridge_context *context, bridge_tensor *tensor, bridge_tensor **grad)
{
    return run(context, [&] { *grad = hand_over(to_tensor(tensor).grad()); });
}

bool bridge_set_grad(bridge_context *context, bridge_tensor *tensor, bridge_tensor *grad)
{
    return attempt(context, [&] {
        const at::Tensor t = to_tensor(tensor);
        if (grad != nullptr)
            check_grad(t, to_tensor(grad));
        t.mutable_grad() = to_tensor(grad);
    });
}

const char *bridge_grad_fn_name(bridge_context *context, bridge_tensor *tensor)
{
    const char *name = nullptr;
    run(context, [&] {
        const auto node = to_tensor(tensor).grad_fn();
        name = node ? reserve_text(context, node->name()) : "";
    });
    return name;
}

bool bridge_backward(bridge_context *context, const bridge_backward_pass *pass)
{
    return run(context, [&] {
        torch::autograd::backward(to_variables(pass->outputs), to_variables(pass->output_grads),
                                  pass->retain_graph, pass->create_graph);
    });
}

bool bridge_gradients(bridge_context *context, const bridge_backward_pass *pass,
                      bridge_tensors inputs, bridge_tensor **gradients)
{
    return run(context, [&] {
        variable_list found = torch::autograd::grad(
            to_variables(pass->outputs), to_variables(inputs), to_variables(pass->output_grads),
            pass->retain_graph, pass->create_graph, pass->allow_unused);
        for (size_t i = 0; i < inputs.count; i++)
            gradients[i] = hand_over(std::move(found[i]));
    });
}

bool bridge_record(bridge_context *context, const bridge_derivative *derivative,
                   bridge_tensors inputs, size_t saved_count, bridge_tensor *output)
{
    return run(context, [&] {
        const variable_list variables = to_variables(inputs);
        if (!torch::autograd::compute_requires_grad(at::TensorList(variables)))
            return;
        at::Tensor result = to_tensor(output);
        torch::autograd::set_history(
            result, compat::make_node<DerivativeNode>(derivative, variables, saved_count));
    });
}

// Backward passes, and graph nodes whose derivative is written in C.
#include "bridge/autograd.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>

#include <torch/csrc/autograd/anomaly_mode.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/saved_variable.h>

#include "bridge/convert.hpp"
#include "bridge/tensor.h"
#include "bridge/version.hpp"
#include "bridge/writes.hpp"

namespace bridge
{
namespace
{

using torch::autograd::variable_list;
using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

variable_list to_variables(bridge_tensors tensors)
{
    variable_list variables;
    variables.reserve(tensors.count);
    for (size_t i = 0; i < tensors.count; i++)
        variables.push_back(to_tensor(tensors.data[i]));
    return variables;
}

at::Tensor take_over(bridge_tensor *tensor)
{
    at::Tensor taken = to_tensor(tensor);
    bridge_tensor_release(tensor);
    return taken;
}

using Owner = std::unique_ptr<void, void (*)(void *)>;

// Throws for a failed callback. The autograd engine carries the exception back to the thread that
// began the pass.
void throw_if_failed(const bridge_outcome &outcome)
{
    const Owner message(outcome.message, std::free);
    if (outcome.status != TCH_OK)
        throw Failure(outcome.status, message ? outcome.message : "a callback failed");
}

std::vector<bridge_tensor *> peek_all(const variable_list &tensors)
{
    std::vector<bridge_tensor *> peeked(tensors.size());
    std::transform(tensors.begin(), tensors.end(), peeked.begin(), peek);
    return peeked;
}

// Returns the list's count if the tensor is not in the list.
size_t position_in(bridge_tensors list, const bridge_tensor *tensor)
{
    return std::find(list.data, list.data + list.count, tensor) - list.data;
}

// Depending on libtorch's version, autograd's nodes are held by std::shared_ptr or by
// c10::intrusive_ptr.
template <typename Node>
auto pointer_to(Node &node)
{
    if constexpr (std::is_base_of_v<c10::intrusive_ptr_target, Node>)
        return node.getptr();
    else
        return node.shared_from_this();
}

// A pass that fails leaves its waiting tasks, with their gradients and their part of the graph, in
// the thread's queue for ever. Only a subclass of the engine may replace that queue.
struct QueueReplacer : torch::autograd::Engine {
    static void replace(std::shared_ptr<torch::autograd::ReadyQueue> queue)
    {
        const auto set_queue = &QueueReplacer::init_local_ready_queue;
        (get_default_engine().*set_queue)(std::move(queue));
    }
};

template <typename Pass>
bool run_pass(bridge_context *context, Pass &&pass)
{
    return run(context, [&] {
        // The new queue is made before the pass, which may fail for want of memory.
        auto spare = std::make_shared<torch::autograd::ReadyQueue>();
        try {
            pass();
        } catch (...) {
            // A backward pass within another shares the outer one's queue, which must stay.
            if (torch::autograd::get_current_graph_task_exec_info() == nullptr)
                QueueReplacer::replace(std::move(spare));
            throw;
        }
    });
}

class FunctionNode final : public torch::autograd::Node
{
public:
    FunctionNode(const bridge_forward_call &call, bridge_backward_function *backward, Owner owner)
        : name_(std::string(call.name) + "Backward"), backward_(backward), owner_(std::move(owner))
    {
        set_next_edges(torch::autograd::collect_next_edges(to_variables(call.inputs)));
    }

    std::string name() const override { return name_; }

    void release_variables() override
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        for (torch::autograd::SavedVariable &saved : saved_)
            saved.reset_data();
    }

    // An output is saved as the tensor that the caller gets, so that a second derivative passes
    // through this node.
    void save(const bridge_forward_call &call, const variable_list &outputs)
    {
        for (const at::Tensor &output : outputs)
            differentiable_.push_back(output.requires_grad());
        for (bridge_tensor *tensor :
             c10::ArrayRef<bridge_tensor *>(call.saved.data, call.saved.count)) {
            const size_t output = position_in(call.outputs, tensor);
            if (output < outputs.size() && position_in(call.inputs, tensor) == call.inputs.count)
                saved_.emplace_back(outputs[output], differentiable_[output]);
            else
                saved_.emplace_back(to_tensor(tensor), false);
        }
    }

private:
    variable_list unpack_saved()
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        variable_list tensors;
        tensors.reserve(saved_.size());
        for (const torch::autograd::SavedVariable &saved : saved_)
            tensors.push_back(saved.unpack(pointer_to(*this)));
        return tensors;
    }

    variable_list apply(variable_list &&output_grads) override
    {
        for (size_t i = 0; i < output_grads.size(); i++) {
            if (!output_grads[i].defined() && differentiable_[i])
                output_grads[i] = input_metadata(i).zeros_like();
        }
        const size_t count = num_outputs();
        const auto needed = std::make_unique<bool[]>(count);
        for (size_t i = 0; i < count; i++)
            needed[i] = task_should_compute_output(i);
        const variable_list saved = unpack_saved();
        const std::vector<bridge_tensor *> peeked_saved = peek_all(saved);
        const std::vector<bridge_tensor *> peeked_grads = peek_all(output_grads);
        std::vector<bridge_tensor *> grads(count);
        variable_list result(count);

        const bridge_backward_call call = {{peeked_saved.data(), saved.size()},
                                           {peeked_grads.data(), output_grads.size()},
                                           count,
                                           needed.get(),
                                           grads.data()};
        bridge_outcome outcome = {TCH_OK, nullptr};
        backward_(owner_.get(), &call, &outcome);
        std::transform(grads.begin(), grads.end(), result.begin(), take_over);
        throw_if_failed(outcome);
        return result;
    }

    std::string name_;
    bridge_backward_function *backward_;
    Owner owner_;
    std::vector<torch::autograd::SavedVariable> saved_;
    std::vector<bool> differentiable_;
};

// An output that shares an input's memory is copied. Otherwise, changing either in place would
// leave the other's record wrong.
variable_list own_outputs(const bridge_forward_call &call, const variable_list &inputs)
{
    const c10::AutoGradMode no_grad(false);
    for (size_t i = 0; i < inputs.size(); i++) {
        if (inputs[i].defined() && inputs[i].requires_grad() &&
            version_of(inputs[i]) != call.input_versions[i])
            throw Failure(TCH_ERR_ARGUMENT, c10::str(call.name, " changed input ", i,
                                                     " in place, though it requires gradients"));
    }
    variable_list outputs = to_variables(call.outputs);
    for (at::Tensor &output : outputs) {
        const auto shares_memory = [&](const at::Tensor &input) {
            return input.defined() && input.is_alias_of(output);
        };
        output = std::any_of(inputs.begin(), inputs.end(), shares_memory) ? output.clone()
                                                                          : output.tensor_data();
    }
    return outputs;
}

// Checks a gradient as Python's setter of `.grad` does. libtorch checks nothing, and its kernels
// rely on these checks.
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
    return attempt(context, [&] {
        const at::Tensor t = to_tensor(tensor);
        // An optimizer reads the gradients of many leaves, so the modes are applied only for a
        // tensor that is no leaf, about which libtorch may warn.
        std::optional<ModeGuard> modes;
        if (!t.is_leaf())
            modes.emplace(context);
        // A backward pass adds to a gradient in place, and no watch sees that.
        mark_shared(t.grad());
        *grad = hand_over(t.grad());
    });
}

bool bridge_set_grad(bridge_context *context, bridge_tensor *tensor, bridge_tensor *grad)
{
    return attempt(context, [&] {
        const at::Tensor t = to_tensor(tensor);
        if (grad != nullptr)
            check_grad(t, to_tensor(grad));
        t.mutable_grad() = to_tensor(grad);
        mark_shared(t.mutable_grad());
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
    return run_pass(context, [&] {
        torch::autograd::backward(to_variables(pass->outputs), to_variables(pass->output_grads),
                                  pass->retain_graph, pass->create_graph);
    });
}

bool bridge_gradients(bridge_context *context, const bridge_backward_pass *pass,
                      bridge_tensors inputs, bridge_tensor **gradients)
{
    return run_pass(context, [&] {
        variable_list found = torch::autograd::grad(
            to_variables(pass->outputs), to_variables(inputs), to_variables(pass->output_grads),
            pass->retain_graph, pass->create_graph, pass->allow_unused);
        for (size_t i = 0; i < inputs.count; i++)
            gradients[i] = hand_over(std::move(found[i]));
    });
}

void bridge_set_anomaly_detection(bool enabled)
{
    torch::autograd::AnomalyMode::set_enabled(enabled);
}

bool bridge_anomaly_detection(void)
{
    return torch::autograd::AnomalyMode::is_enabled();
}

bridge_weak_tensor *bridge_weak_tensor_new(bridge_tensor *tensor)
{
    return reinterpret_cast<bridge_weak_tensor *>(
        WeakTensor(Borrowed(tensor)->getIntrusivePtr()).release());
}

void bridge_weak_tensor_release(bridge_weak_tensor *weak)
{
    if (weak != nullptr)
        WeakTensor::reclaim(reinterpret_cast<c10::TensorImpl *>(weak)).reset();
}

bridge_tensor *bridge_weak_tensor_lock(bridge_weak_tensor *weak)
{
    return hand_over(
        at::Tensor(WeakTensor::reclaim_copy(reinterpret_cast<c10::TensorImpl *>(weak)).lock()));
}

bool bridge_add_hook(bridge_context *context, bridge_tensor *tensor, bridge_hook *hook,
                     bridge_owner owner)
{
    Owner owned(owner.object, owner.release);
    return run(context, [&] {
        const at::Tensor t = to_tensor(tensor);
        if (!t.requires_grad())
            throw Failure(TCH_ERR_ARGUMENT,
                          "a tensor that requires no gradient cannot have a hook");
        const std::shared_ptr<void> shared(std::move(owned));
        t.register_hook([hook, shared](const at::Tensor &grad) -> at::Tensor {
            bridge_outcome outcome = {TCH_OK, nullptr};
            at::Tensor replacement =
                take_over(grad.defined() ? hook(shared.get(), peek(grad), &outcome) : nullptr);
            throw_if_failed(outcome);
            if (!replacement.defined() || replacement.is_same(grad))
                return {};
            check_grad(grad, replacement);
            return replacement;
        });
    });
}

const int64_t *bridge_versions(bridge_context *context, bridge_tensors tensors)
{
    int64_t *versions = nullptr;
    attempt(context, [&] {
        versions = reserve<int64_t>(context, tensors.count);
        for (size_t i = 0; i < tensors.count; i++)
            versions[i] = version_of(to_tensor(tensors.data[i]));
    });
    return versions;
}

bool bridge_record_function(bridge_context *context, const bridge_forward_call *call,
                            bridge_backward_function *backward, bridge_owner owner,
                            bridge_tensor **outputs)
{
    Owner owned(owner.object, owner.release);
    return run(context, [&] {
        const variable_list inputs = to_variables(call->inputs);
        variable_list results = own_outputs(*call, inputs);
        if (torch::autograd::compute_requires_grad(at::TensorList(inputs))) {
            const auto node = compat::make_node<FunctionNode>(*call, backward, std::move(owned));
            for (size_t i = 0; i < results.size(); i++) {
                const bool differentiable =
                    torch::autograd::isDifferentiableType(results[i].scalar_type()) &&
                    position_in(call->constant, call->outputs.data[i]) == call->constant.count;
                at::Tensor tracked = differentiable ? results[i] : at::Tensor();
                torch::autograd::set_history(tracked, node);
            }
            node->save(*call, results);
        }
        for (size_t i = 0; i < results.size(); i++)
            outputs[i] = hand_over(std::move(results[i]));
    });
}

// Gradients, backward passes, hooks and tangents.
#include "bridge/autograd.h"

#include <ATen/ops/_make_dual.h>
#include <torch/csrc/autograd/anomaly_mode.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/engine.h>

#include "bridge/autograd.hpp"
#include "bridge/writes.hpp"

namespace bridge
{
namespace
{

using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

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

// Checks a gradient as Python's setter of `.grad` does.
void check_grad(const at::Tensor &tensor, const at::Tensor &grad)
{
    if (grad.is_same(tensor))
        throw Failure(TCH_ERR_ARGUMENT, "a tensor cannot be its own gradient");
    check_derivative("gradient", tensor, grad);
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

bool bridge_begin_tangents(bridge_context *context)
{
    return attempt(context, [] { torch::autograd::forward_ad::enter_dual_level(); });
}

void bridge_end_tangents(bridge_context *context)
{
    attempt(context, [] { torch::autograd::forward_ad::exit_dual_level(dual_level); });
}

bool bridge_see_tangents(bool seen)
{
    c10::AutogradState &state = *this_thread().autograd;
    const bool before = state.get_fw_grad_mode();
    state.set_fw_grad_mode(seen);
    return before;
}

bridge_tensor *bridge_make_dual(bridge_context *context, bridge_tensor *primal,
                                bridge_tensor *tangent)
{
    bridge_tensor *dual = nullptr;
    run(context, [&] {
        const at::Tensor p = to_tensor(primal), t = to_tensor(tangent);
        if (!p.is_floating_point() && !p.is_complex())
            throw Failure(
                TCH_ERR_TYPE,
                c10::str("only real and complex tensors can have tangents, not ", p.scalar_type()));
        check_derivative("tangent", p, t);
        // Operators on tensors from inference mode skip autograd, and would lose the tangent.
        dual = hand_over(at::_make_dual(p.is_inference() ? p.clone() : p,
                                        t.is_inference() ? t.clone() : t, dual_level));
    });
    return dual;
}

bool bridge_has_tangent(bridge_context *context, bridge_tensor *tensor)
{
    bool has = false;
    attempt(context, [&] { has = tensor != nullptr && has_tangent(*Borrowed(tensor)); });
    return has;
}

bool bridge_get_tangent(bridge_context *context, bridge_tensor *tensor, bridge_tensor **tangent)
{
    return run(context, [&] {
        const at::Tensor t = to_tensor(tensor)._fw_grad(dual_level);
        // libtorch may stand for zeros with a tensor that has no memory.
        *tangent = hand_over(t.defined() && t._is_zerotensor() ? t.clone() : t);
    });
}

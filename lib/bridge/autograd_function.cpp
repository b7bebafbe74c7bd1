// Nodes of autograd's graph whose derivatives are written in C.
#include <mutex>

#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/saved_variable.h>

#include "bridge/autograd.hpp"
#include "bridge/version.hpp"
#include "bridge/writes.hpp"

namespace bridge
{
namespace
{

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

bool has_tensor(bridge_tensors list, const bridge_tensor *tensor)
{
    return position_in(list, tensor) < list.count;
}

bool is_differentiable(const bridge_forward_call &call, size_t output)
{
    bridge_tensor *tensor = call.outputs.data[output];
    return torch::autograd::isDifferentiableType(Borrowed(tensor)->scalar_type()) &&
           !has_tensor(call.constant, tensor);
}

// The position of the output that a saved tensor stands for, or the count of outputs. An output is
// saved as the tensor that the caller gets, so that a second derivative passes through the node.
size_t output_saved_as(const bridge_forward_call &call, const bridge_tensor *saved)
{
    return has_tensor(call.inputs, saved) && !has_tensor(call.dirty, saved)
               ? call.outputs.count
               : position_in(call.outputs, saved);
}

variable_list call_derivative(bridge_derivative_function *function, void *object,
                              const variable_list &saved, const variable_list &given,
                              size_t result_count, const bool *needed)
{
    const std::vector<bridge_tensor *> peeked_saved = peek_all(saved);
    const std::vector<bridge_tensor *> peeked_given = peek_all(given);
    std::vector<bridge_tensor *> made(result_count);
    variable_list results(result_count);
    const bridge_backward_call call = {{peeked_saved.data(), saved.size()},
                                       {peeked_given.data(), given.size()},
                                       result_count,
                                       needed,
                                       made.data()};
    bridge_outcome outcome = {TCH_OK, nullptr};
    function(object, &call, &outcome);
    std::transform(made.begin(), made.end(), results.begin(), take_over);
    throw_if_failed(outcome);
    return results;
}

class FunctionNode final : public torch::autograd::Node
{
public:
    FunctionNode(const bridge_forward_call &call, bridge_derivative_function *backward, Owner owner)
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

    void save(const bridge_forward_call &call, const variable_list &outputs)
    {
        for (const at::Tensor &output : outputs)
            differentiable_.push_back(output.requires_grad());
        for (bridge_tensor *tensor :
             c10::ArrayRef<bridge_tensor *>(call.saved.data, call.saved.count)) {
            const size_t i = output_saved_as(call, tensor);
            if (i < outputs.size())
                saved_.emplace_back(outputs[i], differentiable_[i],
                                    differentiable_[i] && outputs[i].is_view());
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
        return call_derivative(backward_, owner_.get(), unpack_saved(), output_grads, count,
                               needed.get());
    }

    std::string name_;
    bridge_derivative_function *backward_;
    Owner owner_;
    std::vector<torch::autograd::SavedVariable> saved_;
    std::vector<bool> differentiable_;
};

void check_dirty(const bridge_forward_call &call, const at::Tensor &input, size_t position,
                 bool is_recorded)
{
    const auto refuse = [&](const char *reason) {
        throw Failure(TCH_ERR_ARGUMENT,
                      c10::str(call.name, " marked input ", position, " as dirty, ", reason));
    };
    const bridge_tensors outputs = call.outputs;
    if (std::count(outputs.data, outputs.data + outputs.count, peek(input)) != 1)
        refuse("and so must return it exactly once");
    if (has_tensor(call.constant, peek(input)) && (input.requires_grad() || has_tangent(input)))
        refuse("and cannot also mark it as not differentiable");
    // libtorch's node for a write through a view takes the view for the first input and only
    // output.
    if (is_recorded && input.is_view() &&
        (position_in(call.inputs, peek(input)) > 0 || outputs.count > 1))
        refuse("but it is a view, which must be the first input and the only output");
    torch::autograd::check_inplace(input, is_recorded);
}

variable_list own_outputs(const bridge_forward_call &call, const variable_list &inputs,
                          bool is_recorded)
{
    for (size_t i = 0; i < inputs.size(); i++) {
        if (!inputs[i].defined())
            continue;
        if (has_tensor(call.dirty, peek(inputs[i]))) {
            // A write through tch_tensor_data may have left no trace.
            note_write(inputs[i]);
            impl_of(peek(inputs[i]))->bump_version();
            check_dirty(call, inputs[i], i, is_recorded);
        } else if (version_of(inputs[i]) != call.input_versions[i] &&
                   (inputs[i].requires_grad() || has_tangent(inputs[i]))) {
            throw Failure(TCH_ERR_ARGUMENT,
                          c10::str(call.name, " changed input ", i,
                                   " in place, though it requires gradients or has a tangent: call "
                                   "tch_autograd_mark_dirty"));
        }
    }
    variable_list outputs = to_variables(call.outputs);
    for (at::Tensor &output : outputs) {
        if (!has_tensor(call.dirty, peek(output)))
            output = without_history(output, inputs);
    }
    return outputs;
}

template <typename NodePointer>
void record_outputs(const bridge_forward_call &call, const variable_list &outputs,
                    const NodePointer &node)
{
    for (size_t i = 0; i < outputs.size(); i++) {
        at::Tensor tracked = is_differentiable(call, i) ? outputs[i] : at::Tensor();
        if (!has_tensor(call.dirty, peek(tracked))) {
            torch::autograd::set_history(tracked, node);
            continue;
        }
        // A view keeps its grad_fn until its version changes, and making the node has read it.
        impl_of(peek(tracked))->bump_version();
        torch::autograd::impl::rebase_history(tracked, {node, node->add_input_metadata(tracked)});
    }
}

variable_list output_tangents(const bridge_forward_call &call, void *object,
                              const variable_list &inputs, const variable_list &outputs)
{
    variable_list saved = to_variables(call.saved);
    for (at::Tensor &tensor : saved) {
        if (const size_t i = output_saved_as(call, peek(tensor)); i < outputs.size())
            tensor = outputs[i];
    }
    variable_list tangents(inputs.size());
    const auto needed = std::make_unique<bool[]>(inputs.size());
    for (size_t i = 0; i < inputs.size(); i++) {
        needed[i] = has_tangent(inputs[i]);
        if (needed[i])
            tangents[i] = inputs[i]._fw_grad(dual_level);
        else if (inputs[i].defined() &&
                 torch::autograd::isDifferentiableType(inputs[i].scalar_type()))
            tangents[i] = at::zeros_like(inputs[i]);
    }
    const c10::AutoFwGradMode no_tangents(false);
    variable_list results =
        call_derivative(call.jvp, object, saved, tangents, outputs.size(), needed.get());
    // A write to an output also writes to its tangent, which must not reach an input's.
    for (at::Tensor &result : results) {
        const auto is_shared = [&](const at::Tensor &given) {
            return given.defined() && given.is_alias_of(result);
        };
        if (result.defined() && std::any_of(tangents.begin(), tangents.end(), is_shared))
            result = result.clone();
    }
    return results;
}

void set_tangents(const bridge_forward_call &call, const variable_list &outputs,
                  const variable_list &tangents)
{
    for (size_t i = 0; i < outputs.size(); i++) {
        if (!is_differentiable(call, i))
            continue;
        const at::Tensor tangent = tangents[i].defined() ? tangents[i] : at::zeros_like(outputs[i]);
        check_derivative("tangent", outputs[i], tangent);
        if (has_tangent(outputs[i]))
            outputs[i]._fw_grad(dual_level).copy_(tangent);
        else
            outputs[i]._set_fw_grad(tangent, dual_level, has_tensor(call.dirty, peek(outputs[i])));
    }
}

} // namespace
} // namespace bridge

using namespace bridge;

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
                            bridge_derivative_function *backward, bridge_owner owner,
                            bridge_tensor **outputs)
{
    Owner owned(owner.object, owner.release);
    return run(context, [&] {
        const variable_list inputs = to_variables(call->inputs);
        const bool is_recorded = torch::autograd::compute_requires_grad(at::TensorList(inputs));
        const bool is_dual = std::any_of(inputs.begin(), inputs.end(), has_tangent);
        if (is_dual && call->jvp == nullptr)
            throw Failure(TCH_ERR_UNSUPPORTED,
                          c10::str(call->name, " has no forward-mode derivative: call "
                                               "tch_autograd_function_set_jvp"));
        variable_list results = own_outputs(*call, inputs, is_recorded);
        decltype(compat::make_node<FunctionNode>(*call, backward, std::move(owned))) node;
        if (is_recorded) {
            node = compat::make_node<FunctionNode>(*call, backward, std::move(owned));
            record_outputs(*call, results, node);
        }
        // An output is saved with the tangent that it has at that time.
        if (is_dual)
            set_tangents(*call, results, output_tangents(*call, owner.object, inputs, results));
        if (is_recorded)
            node->save(*call, results);
        for (size_t i = 0; i < results.size(); i++)
            outputs[i] = hand_over(std::move(results[i]));
    });
}

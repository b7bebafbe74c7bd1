// Activation checkpointing: one node in place of the graph that a computation has recorded.
//
// The node's edges are those by which that graph led to older nodes, so they include the parameters
// that the computation used without being given them. In a backward pass the node records the graph
// again, and differentiates it as far as those edges.
#include <map>
#include <mutex>
#include <unordered_set>

#include <ATen/SequenceNumber.h>
#include <ATen/ops/empty.h>
#include <ATen/record_function.h>
#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/functions/tensor.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/saved_variable.h>

#include "bridge/autograd.hpp"
#include "bridge/version.hpp"

namespace bridge
{
namespace
{

using torch::autograd::Edge;
using torch::autograd::edge_list;

// Calls `visit` on each edge that can be reached from the roots, and goes on into the edge's node
// if that returns true.
template <typename Visit>
void visit_edges(edge_list &roots, Visit &&visit)
{
    std::unordered_set<torch::autograd::Node *> seen;
    std::vector<edge_list *> waiting = {&roots};
    while (!waiting.empty()) {
        edge_list &edges = *waiting.back();
        waiting.pop_back();
        for (Edge &edge : edges) {
            torch::autograd::Node *node = edge.function.get();
            if (node == nullptr || !visit(edge) || !seen.insert(node).second)
                continue;
            waiting.push_back(&node->next_edges());
            // The node of a write through a view holds another, whose edges must equal its own.
            auto *slices = dynamic_cast<torch::autograd::CopySlices *>(node);
            if (slices != nullptr && slices->fn)
                waiting.push_back(&slices->fn->next_edges());
        }
    }
}

// Takes the place of the node at the end of an edge, so that a backward pass stops there.
struct Sink final : torch::autograd::Node {
    explicit Sink(const Edge &replaced)
    {
        const auto &metadata = replaced.function->input_metadata(replaced.input_nr);
#if LIBTORCH_AT_LEAST(2, 4) // earlier ones may keep the shape private
        if (metadata.options().layout() == c10::kStrided) {
            add_input_metadata(
                at::empty({}, metadata.options()).expand_symint(metadata.shape_as_dim_vector()));
            return;
        }
#endif
        add_input_metadata(metadata.zeros_like());
    }

    variable_list apply(variable_list && /*grads*/) override
    {
        return {};
    }
};

// Points edges elsewhere for as long as it lives.
class Detours
{
public:
    Detours() = default;
    Detours(const Detours &) = delete;
    ~Detours()
    {
        for (auto &[place, original] : originals_)
            *place = std::move(original);
    }

    void add(Edge &edge, const Edge &target)
    {
        originals_.emplace_back(&edge, edge);
        edge = target;
    }

private:
    std::vector<std::pair<Edge *, Edge>> originals_;
};

using EdgeEnd = std::pair<const torch::autograd::Node *, uint32_t>;

EdgeEnd end_of(const Edge &edge)
{
    return {edge.function.get(), edge.input_nr};
}

class CheckpointNode final : public torch::autograd::Node
{
public:
    CheckpointNode(edge_list edges, const variable_list &inputs, bridge_recompute *recompute,
                   Owner owner)
        : recompute_(recompute), owner_(std::move(owner))
    {
        for (const Edge &edge : edges)
            positions_.emplace(end_of(edge), positions_.size());
        set_next_edges(std::move(edges));
        for (const at::Tensor &input : inputs)
            inputs_.emplace_back(input, false);
    }

    std::string name() const override { return "CheckpointBackward"; }

    void release_variables() override
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        for (torch::autograd::SavedVariable &input : inputs_)
            input.reset_data();
        is_released_ = true;
    }

private:
    [[noreturn]] static void refuse(const char *difference)
    {
        throw Failure(TCH_ERR_ARGUMENT,
                      c10::str("a checkpointed computation must do the same when it is repeated, "
                               "but ",
                               difference));
    }

    variable_list recompute()
    {
        variable_list inputs;
        {
            const std::lock_guard<std::mutex> lock(mutex_);
            if (is_released_)
                throw Failure(TCH_ERR_TORCH, torch::autograd::ERR_BACKWARD_TWICE);
            for (const torch::autograd::SavedVariable &input : inputs_)
                inputs.push_back(input.unpack());
        }
        const std::vector<bridge_tensor *> peeked = peek_all(inputs);
        std::vector<bridge_tensor *> made(num_inputs());
        variable_list outputs(num_inputs());
        bridge_outcome outcome = {TCH_OK, nullptr};
        recompute_(owner_.get(), {peeked.data(), peeked.size()}, made.data(), &outcome);
        std::transform(made.begin(), made.end(), outputs.begin(), take_over);
        throw_if_failed(outcome);
        return outputs;
    }

    // Leads each edge that leaves the recorded graph to a sink, and returns the sink of each of
    // this node's edges.
    edge_list cut_off(edge_list &roots, Detours &detours) const
    {
        edge_list sinks;
        for (const Edge &edge : next_edges())
            sinks.emplace_back(compat::make_node<Sink>(edge), 0);
        visit_edges(roots, [&](Edge &edge) {
            const auto found = positions_.find(end_of(edge));
            if (found != positions_.end())
                detours.add(edge, sinks[found->second]);
            else if (edge.function->num_outputs() == 0)
                refuse("it used another tensor that requires gradients");
            return found == positions_.end();
        });
        return sinks;
    }

    variable_list apply(variable_list &&output_grads) override
    {
        const variable_list outputs = recompute();
        edge_list roots;
        variable_list root_grads;
        for (size_t i = 0; i < outputs.size(); i++) {
            if (!output_grads[i].defined())
                continue;
            if (!outputs[i].defined() || !outputs[i].requires_grad() ||
                outputs[i].sizes() != output_grads[i].sizes())
                refuse("an output changed its shape or lost its gradient");
            roots.push_back(torch::autograd::impl::gradient_edge(outputs[i]));
            root_grads.push_back(output_grads[i]);
        }
        // A recorded backward pass refers to the graph, which gets its real edges back for that.
        Detours detours;
        const edge_list sinks = cut_off(roots, detours);
        edge_list wanted;
        for (size_t i = 0; i < sinks.size(); i++) {
            if (task_should_compute_output(i))
                wanted.push_back(sinks[i]);
        }
        variable_list grads(sinks.size());
        if (roots.empty() || wanted.empty())
            return grads;
        const bool is_recorded = c10::GradMode::is_enabled();
        variable_list found = torch::autograd::Engine::get_default_engine().execute(
            roots, root_grads, is_recorded, is_recorded, false, wanted);
        for (size_t i = 0, next = 0; i < sinks.size(); i++) {
            if (task_should_compute_output(i))
                grads[i] = std::move(found[next++]);
        }
        return grads;
    }

    bridge_recompute *recompute_;
    Owner owner_;
    std::vector<torch::autograd::SavedVariable> inputs_;
    // Where each edge first led. An enclosing checkpoint's backward pass leads them to its sinks.
    std::map<EdgeEnd, size_t> positions_;
    bool is_released_ = false;
};

// Each thread numbers the nodes that it makes. A leaf's node has the greatest number there is.
bool is_made_since(uint64_t mark, const Edge &edge)
{
    return edge.is_valid() && edge.function->sequence_nr() >= mark &&
           edge.function->sequence_nr() < at::sequence_number::peek() &&
           edge.function->thread_id() == at::RecordFunction::currentThreadId();
}

edge_list edges_to_older_nodes(uint64_t mark, edge_list roots)
{
    std::unordered_set<Edge> seen;
    edge_list older;
    visit_edges(roots, [&](const Edge &edge) {
        const bool is_inside = is_made_since(mark, edge);
        if (!is_inside && seen.insert(edge).second)
            older.push_back(edge);
        return is_inside;
    });
    return older;
}

void replace_history(const bridge_checkpoint_call &call, variable_list &outputs,
                     bridge_recompute *recompute, Owner owner)
{
    variable_list others = to_variables(call.inputs);
    for (size_t i = 0; i < others.size(); i++) {
        if (others[i].defined() && version_of(others[i]) != call.input_versions[i])
            throw Failure(TCH_ERR_ARGUMENT, c10::str("a checkpointed computation changed input ", i,
                                                     " in place, and so could not be repeated"));
    }
    edge_list roots = torch::autograd::collect_next_edges(outputs);
    for (Edge &root : roots)
        root = is_made_since(call.mark, root) ? root : Edge();
    // The tangents' own graph needs what would be dropped.
    if (std::any_of(outputs.begin(), outputs.end(), has_tangent) ||
        std::none_of(roots.begin(), roots.end(), std::mem_fn(&Edge::is_valid)))
        return;
    const auto node = compat::make_node<CheckpointNode>(edges_to_older_nodes(call.mark, roots),
                                                        others, recompute, std::move(owner));
    for (size_t i = 0; i < outputs.size(); i++) {
        at::Tensor tracked;
        if (roots[i].is_valid()) {
            outputs[i] = tracked = without_history(outputs[i], others);
            others.push_back(tracked);
        }
        torch::autograd::set_history(tracked, node);
    }
}

} // namespace
} // namespace bridge

using namespace bridge;

uint64_t bridge_checkpoint_mark(void)
{
    return at::sequence_number::peek();
}

bool bridge_record_checkpoint(bridge_context *context, const bridge_checkpoint_call *call,
                              bridge_recompute *recompute, bridge_owner owner,
                              bridge_tensor **outputs)
{
    Owner owned(owner.object, owner.release);
    return run(context, [&] {
        variable_list results = to_variables(call->outputs);
        replace_history(*call, results, recompute, std::move(owned));
        for (size_t i = 0; i < results.size(); i++)
            outputs[i] = hand_over(std::move(results[i]));
    });
}

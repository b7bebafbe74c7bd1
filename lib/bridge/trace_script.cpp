// Runs TorchScript under a tracer. Its branches and loops need no care: any that depends on a
// tensor's elements has to read them, and the tracer sees that. What it would not see is found in
// the graph, and ends the trace if it is ever reached.
#include <algorithm>

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include "bridge/script_graph.hpp"
#include "bridge/trace.hpp"
#include "bridge/type.hpp"
#include "bridge/watch.hpp"

namespace bridge
{
namespace
{

using torch::jit::Node;

constexpr std::string_view marker = "torchc stops tracing: ";

bool may_hold_tensor(const c10::TypePtr &type)
{
    const auto inside = type->containedTypes();
    return type->kind() == c10::TypeKind::TensorType || type->kind() == c10::TypeKind::AnyType ||
           std::any_of(inside.begin(), inside.end(), may_hold_tensor);
}

bool takes_tensor(const Node &node)
{
    return std::any_of(node.inputs().begin(), node.inputs().end(),
                       [](const auto *input) { return may_hold_tensor(input->type()); });
}

bool leaves_no_trace(const Node &node)
{
    if (node.kind() == c10::prim::SetAttr)
        return node.input(0)->node()->kind() != c10::prim::CreateObject;
    if (is_among(node, {"aten::str", "aten::format", "aten::percentFormat", "aten::hash"}))
        return takes_tensor(node);
    return (!node.kind().is_aten() && !node.kind().is_prim()) ||
           is_among(node, {"prim::tolist",       "aten::_tensor_to_list",
                           "prim::Print",        "aten::save",
                           "prim::id",           "prim::TimePoint",
                           "prim::CallMethod",   "prim::CallFunction",
                           "prim::PythonOp",     "prim::Enter",
                           "prim::fork",         "prim::awaitable",
                           "prim::grad",         "aten::grad",
                           "aten::backward",     "aten::set_grad_enabled",
                           "aten::manual_seed",  "aten::seed",
                           "aten::initial_seed", "aten::storage_offset",
                           "prim::AddStatValue", "prim::rpc_async",
                           "prim::rpc_sync",     "prim::rpc_remote"});
}

// Makes a graph ready to be traced, and returns the names of the attributes that it reads.
std::set<std::string> prepare(torch::jit::Graph &graph)
{
    std::set<std::string> names;
    for_each_node(*graph.block(), [&](Node &node) {
        const torch::jit::WithInsertPoint before(&node);
        if (node.kind() == c10::prim::GetAttr)
            names.insert(node.s(c10::attr::name));
        else if (is_among(node, {"prim::data"}))
            node.output()->replaceAllUsesWith(graph.insert(c10::aten::detach, {node.input()}));
        else if (leaves_no_trace(node))
            graph.insert(c10::prim::RaiseException,
                         {c10::str(marker, "runs ", node.kind().toQualString(), "\n")});
    });
    return names;
}

} // namespace

void run_traced(torch::jit::Function &function, std::vector<c10::IValue> &stack)
{
    bridge_watch &watch = *bridge_current_tracer()->watch;
    if (!function.isGraphFunction()) {
        // An exported program needs no preparing: it reads only its attributes, and the tracer sees
        // each operator that it calls.
        if (function.name() != "forward" || stack.empty() || exported_part(stack[0]) == nullptr)
            stop_tracing("calls compiled code");
        watch.add_attributes(stack[0], nullptr);
        return function.run(stack);
    }
    torch::jit::Code code;
    {
        // Optimizing a graph folds constants by calling operators.
        const TracePause pause;
        const auto graph = torch::jit::toGraphFunction(function).optimized_graph()->copy();
        const std::set<std::string> names = prepare(*graph);
        for (const c10::IValue &argument : stack) {
            if (argument.isObject())
                watch.add_attributes(argument, &names);
        }
        code = torch::jit::Code(graph, function.name());
    }
    try {
        torch::jit::InterpreterState(code).run(stack);
    } catch (const std::exception &error) {
        watch.restore_containers();
        const std::string text = error.what();
        const size_t start = text.rfind(marker);
        if (start == std::string::npos)
            throw;
        const size_t obstacle = start + marker.size();
        stop_tracing(text.substr(obstacle, text.find('\n', obstacle) - obstacle).c_str());
    }
    if (watch.restore_containers())
        stop_tracing("changes a list or a dict of the model's");
}

} // namespace bridge

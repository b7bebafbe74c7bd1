// torch::jit::freeze also folds layers into each other without knowing their inputs' ranks and
// dtypes, which can be wrong. This only makes constants, and leaves folding to plans.
#include "bridge/freeze.hpp"

#include <set>

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/alias_analysis.h>
#include <torch/csrc/jit/passes/freeze_module.h>

#include "bridge/script_graph.hpp"

namespace bridge
{
namespace
{

using torch::jit::Graph;
using torch::jit::Node;
using torch::jit::Value;

// The values that `start` is computed from, as far back as `follows(from, to)` allows.
template <typename Follows>
std::set<Value *> sources_of(c10::ArrayRef<Value *> start, const Follows &follows)
{
    std::set<Value *> found(start.begin(), start.end());
    for (std::vector<Value *> pending = start.vec(); !pending.empty();) {
        Value *to = pending.back();
        pending.pop_back();
        std::vector<Value *> sources = to->node()->inputs().vec();
        for (torch::jit::Block *block : to->node()->blocks())
            sources.insert(sources.end(), block->outputs().begin(), block->outputs().end());
        for (Value *from : sources) {
            if (follows(from, to) && found.insert(from).second)
                pending.push_back(from);
        }
    }
    return found;
}

// The dotted name of an attribute of the model, or "" for any other value.
std::string attribute_path(const Value *value)
{
    std::string path;
    for (; value->node()->kind() == c10::prim::GetAttr; value = value->node()->input()) {
        if (!value->node()->input()->type()->is_module())
            path.clear();
        else
            path.insert(0, value->node()->s(c10::attr::name) + (path.empty() ? "" : "."));
    }
    return value == value->owningGraph()->inputs()[0] ? path : "";
}

// libtorch drops `x / 1`, `x * 1` and `x + 0` once the number is a constant, though they change the
// dtype of integers and bools. So the attributes that such a number comes from stay attributes.
void keep_sources_of_numbers(Graph &graph, std::set<std::string> &kept)
{
    std::set<Value *> varying(graph.inputs().begin() + 1, graph.inputs().end());
    std::vector<Value *> numbers;
    for_each_node(*graph.block(), [&](Node &node) {
        const auto varies = [&](Value *value) { return varying.count(value) != 0; };
        if (std::any_of(node.inputs().begin(), node.inputs().end(), varies))
            varying.insert(node.outputs().begin(), node.outputs().end());
        if (is_among(node, {"aten::add", "aten::sub", "aten::mul", "aten::div"}) &&
            node.inputs().size() > 1 &&
            node.input(0)->type()->kind() == c10::TypeKind::TensorType &&
            node.input(1)->type()->isSubtypeOf(*c10::NumberType::get()) && !varies(node.input(1)))
            numbers.push_back(node.input(1));
    });
    const auto until_attribute = [](const Value * /*from*/, const Value *to) {
        return to->node()->kind() != c10::prim::GetAttr;
    };
    for (const Value *source : sources_of(numbers, until_attribute))
        kept.insert(attribute_path(source));
}

// A caller may write to a result, which must not change the next one.
void copy_returned_constants(const std::shared_ptr<Graph> &graph)
{
    const torch::jit::AliasDb aliases(graph);
    const auto may_alias = [&](Value *from, Value *to) {
        return aliases.mayContainAlias(from, to);
    };
    for (Value *source : sources_of(graph->outputs(), may_alias)) {
        if (source->node()->kind() != c10::prim::Constant ||
            source->type()->kind() != c10::TypeKind::TensorType)
            continue;
        const torch::jit::WithInsertPoint after(source->node()->next());
        Value *copy = graph->insert(c10::aten::clone, {source});
        source->replaceAllUsesAfterNodeWith(copy->node(), copy);
    }
}

} // namespace

torch::jit::Module freeze(const torch::jit::Module &model, std::vector<std::string> kept)
{
    std::set<std::string> names(kept.begin(), kept.end());
    kept.emplace_back("forward");
    for (const std::string &name : kept) {
        if (const auto method = model.find_method(name))
            keep_sources_of_numbers(
                *torch::jit::toGraphFunction(method->function()).optimized_graph(), names);
    }
    names.erase("");
    torch::jit::Module frozen =
        torch::jit::freeze_module(model, {names.begin(), names.end()}, true);
    for (const torch::jit::Method &method : frozen.get_methods())
        copy_returned_constants(method.graph());
    return frozen;
}

} // namespace bridge

#include "bridge/script_modes.hpp"

#include <set>

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/constants.h>

#include "base/training_flags.h"
#include "bridge/script_graph.hpp"

namespace bridge
{
namespace
{

using torch::jit::Node;
using torch::jit::Value;

// The position of a constant argument that would have followed its module's mode in Python.
std::optional<size_t> fixed_mode_argument(const Node &node)
{
    const training_flag *flag = training_flag_of(node.kind().toQualString());
    const bool is_attention = is_among(node, {"aten::scaled_dot_product_attention"});
    const c10::FunctionSchema *schema =
        flag != nullptr || is_attention ? node.maybeSchema() : nullptr;
    if (schema == nullptr)
        return {};
    const auto position = schema->argumentIndexWithName(is_attention ? "dropout_p" : flag->name);
    if (!position || node.input(*position)->node()->kind() != c10::prim::Constant ||
        (!is_attention && flag->needs_statistics && node.namedInput("running_mean")->mustBeNone()))
        return {};
    return *position;
}

// Whether a constant turns an operator's training behaviour on: a flag that is true, or a
// probability above 0.
bool is_on(const Value *constant)
{
    const auto value = torch::jit::toIValue(constant);
    return value && value->isScalar() && value->toScalar().toDouble() != 0;
}

bool has_no_chance_of_dropout(const Node &node)
{
    for (const char *name : {"p", "dropout"}) {
        if (const auto position = node.schema().argumentIndexWithName(name)) {
            const Value *chance = node.input(*position);
            return chance->node()->kind() == c10::prim::Constant && !is_on(chance);
        }
    }
    return false;
}

bool counts_batches(const Node &node)
{
    const Node *source = is_among(node, {"aten::add_"}) ? node.input(0)->node() : nullptr;
    return source != nullptr && source->kind() == c10::prim::GetAttr &&
           source->s(c10::attr::name) == "num_batches_tracked" &&
           node.owningBlock() == node.owningGraph()->block();
}

// Inserts `if self.training` before a node.
Node *insert_mode_branch(Node &before, Value *training)
{
    Node *branch = before.owningGraph()->create(c10::prim::If, {training}, 0);
    branch->addBlock();
    branch->addBlock();
    return branch->insertBefore(&before);
}

void follow_flag(Node &node, size_t position, Value *training)
{
    Value *in_training = node.input(position);
    if (in_training->type()->kind() == c10::TypeKind::BoolType) {
        node.replaceInput(position, training);
    } else if (is_on(in_training)) {
        Value *in_eval = node.owningGraph()->insertConstant(0.0);
        Node *branch = insert_mode_branch(node, training);
        branch->blocks()[0]->registerOutput(in_training);
        branch->blocks()[1]->registerOutput(in_eval);
        node.replaceInput(position, branch->addOutput()->setType(in_eval->type()));
    }
}

void restore_in(torch::jit::Graph &graph)
{
    std::vector<Node *> fixed;
    for_each_node(*graph.block(), [&](Node &node) {
        if (fixed_mode_argument(node) || counts_batches(node))
            fixed.push_back(&node);
    });
    for (Node *node : fixed) {
        const torch::jit::WithInsertPoint before(node);
        Value *training = graph.insertGetAttr(graph.inputs()[0], "training");
        if (const auto position = fixed_mode_argument(*node)) {
            follow_flag(*node, *position, training);
        } else {
            node->output()->replaceAllUsesWith(node->input(0));
            node->moveBefore(insert_mode_branch(*node, training)->blocks()[0]->return_node());
        }
    }
}

// Visits the methods of each class once, with the first module that has the class.
template <typename Visit>
void for_each_method(const torch::jit::Module &model, const Visit &visit)
{
    std::set<const c10::ClassType *> seen;
    for (const torch::jit::NameModule &part : model.named_modules()) {
        if (!seen.insert(part.value.type().get()).second)
            continue;
        for (torch::jit::Function *method : part.value.type()->methods()) {
            if (method->isGraphFunction())
                visit(part, *torch::jit::toGraphFunction(*method).graph());
        }
    }
}

} // namespace

// In any other class a constant may be meant, as for Monte Carlo dropout.
void restore_training_flags(const torch::jit::Module &model)
{
    for_each_method(model, [](const torch::jit::NameModule &part, torch::jit::Graph &graph) {
        const auto flag = part.value.type()->findAttribute("training");
        if (flag && flag->kind() == c10::TypeKind::BoolType &&
            part.value.type()->annotation_str().rfind("__torch__.torch.nn.modules.", 0) == 0)
            restore_in(graph);
    });
}

std::string obstacle_to_eval_mode(const torch::jit::Module &model)
{
    std::string obstacle;
    for_each_method(model, [&](const torch::jit::NameModule &part, torch::jit::Graph &graph) {
        for_each_node(*graph.block(), [&](const Node &node) {
            const auto position = fixed_mode_argument(node);
            if (obstacle.empty() && position && is_on(node.input(*position)) &&
                !has_no_chance_of_dropout(node))
                obstacle = c10::str(
                    part.name.empty() ? "the model" : "the module '" + part.name + "'", " calls ",
                    node.kind().toQualString(),
                    " in training mode whatever its own mode is: if it was traced, call eval() "
                    "before tracing it");
        });
    });
    return obstacle;
}

} // namespace bridge

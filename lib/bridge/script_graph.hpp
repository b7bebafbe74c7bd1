// Looking through a graph of TorchScript.
#ifndef BRIDGE_SCRIPT_GRAPH_HPP
#define BRIDGE_SCRIPT_GRAPH_HPP

#include <algorithm>
#include <string_view>

#include <torch/csrc/jit/ir/ir.h>

namespace bridge
{

inline bool is_among(const torch::jit::Node &node, std::initializer_list<std::string_view> names)
{
    return std::find(names.begin(), names.end(), node.kind().toQualString()) != names.end();
}

// Visits a node after those in its blocks. A visit may insert nodes, but not move any.
template <typename Visit>
void for_each_node(torch::jit::Block &block, Visit &&visit)
{
    for (torch::jit::Node *node : block.nodes()) {
        for (torch::jit::Block *inner : node->blocks())
            for_each_node(*inner, visit);
        visit(*node);
    }
}

} // namespace bridge

#endif

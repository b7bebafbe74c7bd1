// Freezing TorchScript without changing what it computes.
#ifndef BRIDGE_FREEZE_HPP
#define BRIDGE_FREEZE_HPP

#include <string>
#include <vector>

#include <torch/csrc/jit/api/module.h>

namespace bridge
{

// The result's constants are the model's own weights. `kept` names attributes and methods.
torch::jit::Module freeze(const torch::jit::Module &model, std::vector<std::string> kept);

} // namespace bridge

#endif

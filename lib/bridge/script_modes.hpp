// Training mode in TorchScript. Tracing turns each use of a module's flag into a constant.
#ifndef BRIDGE_SCRIPT_MODES_HPP
#define BRIDGE_SCRIPT_MODES_HPP

#include <string>

#include <torch/csrc/jit/api/module.h>

namespace bridge
{

// Makes the traced layers of torch.nn follow their flags again. The model must not have run yet.
void restore_training_flags(const torch::jit::Module &model);

// Why some operator of the model would stay in training mode, or "" if none would.
std::string obstacle_to_eval_mode(const torch::jit::Module &model);

} // namespace bridge

#endif

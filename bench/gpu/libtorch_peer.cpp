// The same work through libtorch's C++ API. Usage: libtorch_peer NETWORKS-FOLDER
#include <string>

#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/cuda.h>
#include <torch/nn/functional/loss.h>
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>

#include "cases.h"

namespace
{

void time_network(const std::string &folder, const gpu_network &network)
{
    torch::jit::Module model =
        torch::jit::load(folder + "/" + network.folder + "/model.pt", at::kCUDA);
    model.eval();
    torch::jit::Module frozen = torch::jit::freeze(model);
    const c10::InferenceMode inference;
    const at::Tensor input = at::randn({network.shape, network.dims}, at::kCUDA);
    TIME_ON_GPU(network.name, "frozen C++", frozen.forward({input}), torch::cuda::synchronize());
}

// As libtorch's tutorial writes it.
void time_step()
{
    namespace nn = torch::nn;
    nn::Sequential net(nn::Linear(784, 256), nn::ReLU(), nn::Linear(256, 128), nn::ReLU(),
                       nn::Linear(128, 10));
    net->to(at::kCUDA);
    torch::optim::Adam adam(net->parameters(), 1e-3);
    const at::Tensor images = at::rand({GPU_BATCH, 784}, at::kCUDA);
    const at::Tensor labels = at::randint(10, {GPU_BATCH}, at::device(at::kCUDA).dtype(at::kLong));
    const auto step = [&] {
        adam.zero_grad();
        nn::functional::cross_entropy(net->forward(images), labels).backward();
        adam.step();
    };
    TIME_ON_GPU(GPU_STEP, "tutorial C++", step(), torch::cuda::synchronize());
}

} // namespace

int main(int argc, char **argv)
{
    try {
        for (const gpu_network &network : gpu_networks)
            time_network(argc > 1 ? argv[1] : ".", network);
        time_step();
        return 0;
    } catch (const std::exception &error) {
        fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}

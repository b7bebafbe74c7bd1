// The same work through libtorch's C++ API. Usage: libtorch_peer DATA-FOLDER MODEL-FOLDER
#include <string>
#include <vector>

#include <torch/script.h>
#include <torch/torch.h>

#include "calls.h"

namespace
{

namespace nn = torch::nn;

nn::Sequential network(const training_case &c)
{
    torch::manual_seed(0);
    nn::Sequential net;
    if (c.channels != 0)
        net->extend(*nn::Sequential(nn::Conv2d(1, c.channels, 3), nn::ReLU(), nn::MaxPool2d(2)));
    const int in = c.channels == 0 ? 784 : c.channels * 13 * 13;
    net->extend(*nn::Sequential(nn::Flatten(), nn::Linear(in, c.hidden[0]), nn::ReLU(),
                                nn::Linear(c.hidden[0], c.hidden[1]), nn::ReLU(),
                                nn::Linear(c.hidden[1], 10)));
    return net;
}

// The first examples of libtorch's own MNIST dataset.
class Examples : public torch::data::Dataset<Examples>
{
public:
    Examples(torch::data::datasets::MNIST all, size_t count) : all_(std::move(all)), count_(count)
    {
    }
    torch::data::Example<> get(size_t index) override { return all_.get(index); }
    c10::optional<size_t> size() const override { return count_; }

private:
    torch::data::datasets::MNIST all_;
    size_t count_;
};

// As libtorch's tutorial writes it.
double tutorial_epoch(const training_case &c, const torch::data::datasets::MNIST &data)
{
    nn::Sequential net = network(c);
    torch::optim::Adam adam(net->parameters(), 1e-3);
    auto loader = torch::data::make_data_loader(
        Examples(data, c.examples).map(torch::data::transforms::Stack<>()), c.batch_size);
    const double start = seconds_now();
    for (auto &batch : *loader) {
        adam.zero_grad();
        nn::functional::cross_entropy(net->forward(batch.data), batch.target).backward();
        adam.step();
    }
    return seconds_now() - start;
}

// With gathered batches, and libtorch's fused step where it has one for the CPU.
double tuned_epoch(const training_case &c, const torch::data::datasets::MNIST &data)
{
    nn::Sequential net = network(c);
    const std::vector<at::Tensor> parameters = net->parameters();
    torch::optim::Adam adam(parameters, 1e-3);
    std::vector<at::Tensor> means, squares, grads(parameters.size());
    for (const at::Tensor &parameter : parameters) {
        means.push_back(at::zeros_like(parameter));
        squares.push_back(at::zeros_like(parameter));
    }
    const std::vector<at::Tensor> steps(parameters.size(), at::zeros({}));
    const double start = seconds_now();
    for (const at::Tensor &indices : at::randperm(c.examples).split(c.batch_size)) {
        for (const at::Tensor &parameter : parameters)
            parameter.mutable_grad().reset();
        const at::Tensor logits = net->forward(data.images().index_select(0, indices));
        nn::functional::cross_entropy(logits, data.targets().index_select(0, indices)).backward();
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 204
        const torch::NoGradGuard no_grad;
        for (size_t i = 0; i < parameters.size(); i++)
            grads[i] = parameters[i].grad();
        steps[0].add_(1);
        at::_fused_adam_(parameters, grads, means, squares, {}, steps, 1e-3, 0.9, 0.999, 0, 1e-8,
                         false, false);
#else
        adam.step();
#endif
    }
    return seconds_now() - start;
}

#define TIME_ROW(name, last_mode, runs, ours, theirs) \
    TIME_IN_MODE(name, last_mode, "C++", runs, theirs)

void time_calls(int mode)
{
    using at::indexing::Slice;
    const c10::InferenceMode inference(mode == INFERENCE);
    const at::Tensor small = at::rand({SMALL_TENSOR}).requires_grad_(mode == WITH_GRAD);
    const at::Tensor grid = at::rand({8, 8}).requires_grad_(mode == WITH_GRAD);
    at::Tensor target = at::rand({SMALL_TENSOR});
    const at::Tensor one = at::rand({1});
    const at::Tensor row = at::rand({8});
    at::Tensor square = at::rand({512, 512});
    const at::Tensor large = at::rand({LARGE_TENSOR});
    const at::Tensor picks = at::arange(4);
    CALLS(TIME_ROW)
}

void time_models(const std::string &models)
{
    const c10::InferenceMode inference;
    torch::jit::Module narrow = torch::jit::load(models + "/narrow.pt");
    torch::jit::Module wide = torch::jit::load(models + "/wide.pt");
    const at::Tensor one = at::rand({1, 32});
    const at::Tensor many = at::rand({64, 784});
    TIME_EACH("model 32-128-128-8, batch 1", "C++", 2000, narrow.forward({one}));
    TIME_EACH("model 784-1024-1024-10, batch 64", "C++", 10, wide.forward({many}));
}

} // namespace

int main(int argc, char **argv)
try {
    TORCH_CHECK(argc == 3, "usage: libtorch_peer DATA-FOLDER MODEL-FOLDER");
    const torch::data::datasets::MNIST data(argv[1]);
    for (const training_case &c : training_cases) {
        at::set_num_threads(c.threads);
        data.images().add_(c.shift);
        report(c.name, "tutorial C++", tutorial_epoch(c, data));
        report(c.name, "hand-tuned C++", tuned_epoch(c, data));
    }
    at::set_num_threads(1);
    for (int mode = 0; mode < MODE_COUNT; mode++)
        time_calls(mode);
    time_models(argv[2]);
    return 0;
} catch (const std::exception &error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
}

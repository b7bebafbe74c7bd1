// The same work through libtorch's C++ API. Usage: libtorch_peer DATA-FOLDER
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <torch/torch.h>

#include "cases.h"

#define HAS_FUSED_CPU_STEPS (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 204)

namespace
{

namespace nn = torch::nn;
using at::Tensor;

// torch::optim never uses libtorch's fused kernel, so this calls it by hand where the CPU has one.
class FastestAdamW
{
public:
    explicit FastestAdamW(const std::vector<Tensor> &parameters)
        : parameters_(parameters), steps_(parameters.size(), at::zeros({})),
          plain_(parameters, 1e-3)
    {
        for (const Tensor &parameter : parameters) {
            means_.push_back(at::zeros_like(parameter));
            squares_.push_back(at::zeros_like(parameter));
        }
    }

    void step()
    {
#if HAS_FUSED_CPU_STEPS
        const torch::NoGradGuard no_grad;
        std::vector<Tensor> grads;
        for (const Tensor &parameter : parameters_)
            grads.push_back(parameter.grad());
        steps_[0].add_(1);
        at::_fused_adamw_(parameters_, grads, means_, squares_, {}, steps_, 1e-3, 0.9, 0.999, 0.01,
                          1e-8, false, false);
#else
        plain_.step();
#endif
    }

private:
    std::vector<Tensor> parameters_, means_, squares_, steps_;
    torch::optim::AdamW plain_;
};

nn::Sequential cnn()
{
    nn::Sequential net;
    for (const auto &[in, out] : {std::pair{1, 16}, {16, 32}})
        net->extend(*nn::Sequential(nn::Conv2d(nn::Conv2dOptions(in, out, 3).padding(1)),
                                    nn::BatchNorm2d(out), nn::ReLU(), nn::MaxPool2d(2)));
    net->extend(*nn::Sequential(nn::Flatten(), nn::Linear(32 * 7 * 7, 128), nn::ReLU(),
                                nn::Linear(128, 10)));
    return net;
}

struct Recurrent : nn::Module {
    nn::LSTM lstm =
        register_module("lstm", nn::LSTM(nn::LSTMOptions(WIDTH, WIDTH).batch_first(true)));

    Tensor forward(const Tensor &x) { return std::get<0>(lstm(x)); }
};

// C++ has no batch_first and no is_causal.
struct Attending : nn::Module {
    nn::TransformerEncoder encoder = register_module(
        "encoder",
        nn::TransformerEncoder(nn::TransformerEncoderOptions(
            nn::TransformerEncoderLayerOptions(WIDTH, HEADS).dim_feedforward(4 * WIDTH).dropout(0),
            LAYERS)));
    Tensor mask = at::full({LENGTH, LENGTH}, -INFINITY).triu(1);

    Tensor forward(const Tensor &x) { return encoder(x.transpose(0, 1), mask).transpose(0, 1); }
};

// With gathered batches, which is faster than libtorch's loader.
void time_epoch(const char *name, nn::Sequential net, const Tensor &inputs, const Tensor &targets,
                int64_t batch_size)
{
    const std::vector<Tensor> parameters = net->parameters();
    FastestAdamW optimizer(parameters);
    const auto train_on = [&](const Tensor &indices) {
        for (const Tensor &parameter : parameters)
            parameter.mutable_grad().reset();
        const Tensor scores = net->forward(inputs.index_select(0, indices)).flatten(0, -2);
        nn::functional::cross_entropy(scores, targets.index_select(0, indices).flatten())
            .backward();
        optimizer.step();
    };
    train_on(at::arange(batch_size));
    const double start = seconds_now();
    for (const Tensor &indices : at::randperm(inputs.size(0)).split(batch_size))
        train_on(indices);
    report(name, "C++", seconds_now() - start);
}

template <typename Middle>
void time_sequences(const char *name, int64_t count)
{
    const auto symbols = [&] { return at::randint(SYMBOLS, {count, LENGTH}, at::kLong); };
    time_epoch(name,
               nn::Sequential(nn::Embedding(SYMBOLS, WIDTH), Middle(), nn::Linear(WIDTH, SYMBOLS)),
               symbols(), symbols(), SEQUENCE_BATCH);
}

struct Rows : torch::data::Dataset<Rows> {
    Rows(Tensor all_images, Tensor all_labels)
        : images(std::move(all_images)), labels(std::move(all_labels))
    {
    }
    torch::data::Example<> get(size_t index) override
    {
        const auto row = static_cast<int64_t>(index);
        return {images.select(0, row), labels.select(0, row)};
    }
    c10::optional<size_t> size() const override { return images.size(0); }

    Tensor images, labels;
};

void time_steps(const std::string &size_name, int64_t size, int runs)
{
    std::vector<Tensor> parameters;
    for (int i = 0; i < PARAMETERS; i++) {
        parameters.push_back(at::randn({size}).requires_grad_());
        parameters.back().mutable_grad() = at::randn({size});
    }
    const auto time = [&](const std::string &algorithm, auto &&optimizer) {
        TIME_EACH((algorithm + " step, " + size_name).c_str(), "C++", runs, optimizer.step());
    };
    time("SGD", torch::optim::SGD(parameters, torch::optim::SGDOptions(1e-3).momentum(0.9)));
    time("AdamW", FastestAdamW(parameters));
    time("Adagrad", torch::optim::Adagrad(parameters, 1e-3));
    time("RMSprop", torch::optim::RMSprop(parameters, 1e-3));
}

} // namespace

int main(int argc, char **argv)
try {
    TORCH_CHECK(argc == 2, "usage: libtorch_peer DATA-FOLDER");
    at::set_num_threads(1);
    torch::manual_seed(0);
    const torch::data::datasets::MNIST data(argv[1]);
    const Rows rows(data.images().narrow(0, 0, IMAGES), data.targets().narrow(0, 0, IMAGES));
    time_epoch(CNN_CASE, cnn(), rows.images, rows.labels, IMAGE_BATCH);
    time_sequences<Recurrent>(LSTM_CASE, LSTM_SEQUENCES);
    time_sequences<Attending>(TRANSFORMER_CASE, TRANSFORMER_SEQUENCES);

    const auto loader = torch::data::make_data_loader(
        Rows(rows).map(torch::data::transforms::Stack<>()), IMAGE_BATCH);
    TIME_EACH(LOADER_CASE, "C++", 1, for (const auto &batch : *loader)(void) batch);
    for (const auto &step : step_sizes)
        time_steps(step.name, step.size, step.runs);
    return 0;
} catch (const std::exception &error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
}

// The same networks through libtorch's C++ API. The first argument, before those of every runner,
// is "libtorch" for each of TorchScript's routes, or "aoti".
#include <string>

#include <ATen/Parallel.h>
#include <ATen/ops/from_blob.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/import.h>

// Debian leaves out the first, and the second came with libtorch 2.6.
#if __has_include(<torch/csrc/jit/runtime/static/impl.h>)
#include <torch/csrc/jit/runtime/static/impl.h>
#define HAS_STATIC_RUNTIME
#endif
#if __has_include(<torch/csrc/inductor/aoti_package/model_package_loader.h>)
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>
#define HAS_AOTI
#endif

#include "network.h"

namespace
{

template <typename Forward>
void time_route(const network *n, const char *who, Forward forward)
{
    const c10::InferenceMode inference;
    const at::Tensor input = at::from_blob(n->input.data, {n->input.shape, n->input.rank},
                                           n->input.holds_ids != 0 ? at::kLong : at::kFloat)
                                 .clone();
    auto run = [&] { forward(input); };
    const double seconds = time_runs([](void *f) { (*static_cast<decltype(run) *>(f))(); }, &run);
    const at::Tensor output = forward(input).contiguous();
    check_output(n, output.data_ptr<float>(), FLOAT32_TOLERANCE);
    report(n->title, who, seconds);
}

// All routes report under one name, of which the table keeps the best time.
void time_torchscript(const network *n)
{
    const char *const who = "libtorch's best";
    at::set_num_threads(n->threads);
    const torch::jit::Module saved = torch::jit::load(network_file(n, "model.pt"));
    torch::jit::Module spare = torch::jit::freeze(saved);
    for (const torch::jit::Module &module :
         {torch::jit::freeze(saved), torch::jit::optimize_for_inference(spare)}) {
        const torch::jit::Method forward = module.get_method("forward");
        time_route(n, who, [&](const at::Tensor &x) { return forward({x}).toTensor(); });
    }
#ifdef HAS_STATIC_RUNTIME
    torch::jit::StaticModule fixed(saved);
    time_route(n, who, [&](const at::Tensor &x) { return fixed({x}).toTensor(); });
#else
    puts("Static Runtime is missing from this libtorch");
#endif
}

void time_aoti([[maybe_unused]] const network *n)
{
#ifdef HAS_AOTI
    at::set_num_threads(n->threads);
    const std::string file = "aoti-" + std::to_string(n->threads) + ".pt2";
    const bool has_one_caller = true;
    torch::inductor::AOTIModelPackageLoader model(network_file(n, file.c_str()), "model",
                                                  has_one_caller);
    time_route(n, "AOTInductor", [&](const at::Tensor &x) { return model.run({x})[0]; });
#endif
}

} // namespace

int main(int argc, char **argv)
try {
    TORCH_CHECK(argc > 2, "usage: libtorch_peer libtorch|aoti THREADS FOLDER...");
    if (strcmp(argv[1], "aoti") == 0)
        for_each_network(argc - 1, argv + 1, ("aoti-" + std::string(argv[2]) + ".pt2").c_str(),
                         time_aoti);
    else
        for_each_network(argc - 1, argv + 1, "model.pt", time_torchscript);
    return 0;
} catch (const std::exception &error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
}

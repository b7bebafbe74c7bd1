// Loading and running AOTInductor's models. This uses libtorch's runners and not its package
// loader, which before 2.14 unpacks the package itself and can leave the files behind.
#include "bridge/compiled.h"

#include <algorithm>
#include <thread>

#include "bridge/cuda.hpp"
#include "bridge/writes.hpp"

#if LIBTORCH_AT_LEAST(2, 6)
#include <torch/csrc/inductor/aoti_runner/model_container_runner.h>
#endif

using namespace bridge;

#if LIBTORCH_AT_LEAST(2, 6)

struct bridge_compiled {
    std::unique_ptr<torch::inductor::AOTIModelContainerRunner> runner;
};

namespace
{

[[noreturn]] void refuse(const std::string &label, const std::string &reason)
{
    const auto mentions = [&](const char *text) { return reason.find(text) != std::string::npos; };
    if (mentions("find schema"))
        throw Failure(TCH_ERR_UNSUPPORTED, label + " uses an operator of an extension library, " +
                                               "which tch_load_library must load first: " + reason);
    if (mentions("undefined symbol"))
        throw Failure(TCH_ERR_UNSUPPORTED,
                      label + " was compiled for a newer libtorch or another device: " + reason);
    if (mentions("cannot open shared object") || mentions("not found (required by"))
        throw Failure(TCH_ERR_UNSUPPORTED,
                      label + " needs a library that is missing or too old: " + reason);
    throw Failure(TCH_ERR_FORMAT, label + " cannot be loaded as an AOTInductor model: " + reason);
}

// Newer versions' factories of runners also take whether to run without locks.
template <typename Factory, typename... Arguments>
auto make_runner(Factory factory, const Arguments &...arguments)
{
    if constexpr (std::is_invocable_v<Factory, const Arguments &...>)
        return factory(arguments...);
    else
        return factory(arguments..., false);
}

// Overload resolution prefers this overload to the next where the runner can load weights from a
// file.
template <typename Runner>
auto load_weights(Runner &runner, const char *path)
    -> decltype(runner.update_constant_buffer_from_blob(path))
{
    runner.update_constant_buffer_from_blob(path);
}

template <typename Runner>
void load_weights(Runner & /*runner*/, const std::string & /*path*/)
{
    throw Failure(TCH_ERR_UNSUPPORTED, "this libtorch is too old to load weights from a blob");
}

std::unique_ptr<bridge_compiled> load(const bridge_compiled_files &files, c10::Device device)
{
    const auto &factories = torch::inductor::getAOTIModelRunnerRegistry();
    const auto factory = factories.find(files.device_type);
    if (factory == factories.end())
        throw Failure(TCH_ERR_UNSUPPORTED, c10::str(files.label, " was compiled for ",
                                                    files.device_type, ", which libtorch lacks"));
    // Each instance of the model serves one thread at a time. They share the weights.
    const size_t instances = std::clamp(std::thread::hardware_concurrency(), 1U, 64U);
    auto model = std::make_unique<bridge_compiled>();
    try {
        model->runner = make_runner(factory->second, files.library, instances,
                                    device.is_cpu() ? "cpu" : device.str(), files.folder);
        if (files.weights != nullptr)
            load_weights(*model->runner, files.weights);
    } catch (const std::bad_alloc &) {
        throw;
    } catch (const Failure &) {
        throw;
    } catch (const c10::Error &error) {
        refuse(files.label, error.what_without_backtrace());
    } catch (const std::exception &error) {
        refuse(files.label, error.what());
    }
    return model;
}

} // namespace

bool bridge_compiled_check_support(bridge_context * /*context*/, const char * /*label*/)
{
    return true;
}

bridge_compiled *bridge_compiled_load(bridge_context *context, const bridge_compiled_files *files,
                                      bridge_compiled_info *info)
{
    bridge_compiled *result = nullptr;
    run(context, [&] {
        std::unique_ptr<bridge_compiled> model = load(*files, to_device(context->device));
        const std::vector<std::string> nesting = model->runner->get_call_spec();
        *info = {reserve_text(context, nesting.at(0)), reserve_text(context, nesting.at(1))};
        result = model.release();
    });
    return result;
}

bridge_tensor **bridge_compiled_run(bridge_context *context, bridge_compiled *model,
                                    bridge_tensor *const *inputs, size_t count,
                                    size_t *output_count)
{
    bridge_tensor **result = nullptr;
    run(context, [&] {
        // The runner asks a CUDA event whether an instance is free, which a capture forbids.
        cuda::note_host_work("runs a compiled model");
        const c10::AutoGradMode no_grad(false);
        // The code chose its dtypes when it was compiled, and calls operators that must keep them.
        const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
        std::vector<at::Tensor> tensors(count);
        std::transform(inputs, inputs + count, tensors.begin(), to_tensor);
        // A package does not say which of its inputs it writes.
        std::for_each(tensors.begin(), tensors.end(), note_write);
        tensors = model->runner->run(tensors);
        result = reserve<bridge_tensor *>(context, tensors.size());
        *output_count = tensors.size();
        for (size_t i = 0; i < tensors.size(); i++)
            result[i] = hand_over(std::move(tensors[i]));
    });
    return result;
}

#else

struct bridge_compiled {
};

bool bridge_compiled_check_support(bridge_context *context, const char *label)
{
    return attempt(context, [&] {
        throw Failure(TCH_ERR_UNSUPPORTED,
                      std::string(label) +
                          " is an AOTInductor model, which needs libtorch 2.6 or newer: build " +
                          "torchc on one, or save the model with torch.export.save");
    });
}

bridge_compiled *bridge_compiled_load(bridge_context *context, const bridge_compiled_files *files,
                                      bridge_compiled_info * /*info*/)
{
    bridge_compiled_check_support(context, files->label);
    return nullptr;
}

bridge_tensor **bridge_compiled_run(bridge_context * /*context*/, bridge_compiled * /*model*/,
                                    bridge_tensor *const * /*inputs*/, size_t /*count*/,
                                    size_t * /*output_count*/)
{
    return nullptr; // there is no model to pass
}

#endif

void bridge_compiled_free(bridge_compiled *model)
{
    delete model;
}

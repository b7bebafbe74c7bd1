// Loading and running AOTInductor's packages, where libtorch has the loader.
#include "bridge/compiled.h"

#include <algorithm>
#include <thread>

#include "bridge/convert.hpp"

#if LIBTORCH_AT_LEAST(2, 6)
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>
#endif

using namespace bridge;

#if LIBTORCH_AT_LEAST(2, 6)

struct bridge_compiled : torch::inductor::AOTIModelPackageLoader {
    using AOTIModelPackageLoader::AOTIModelPackageLoader;
};

namespace
{

[[noreturn]] void refuse(const std::string &label, const std::string &reason)
{
    const auto mentions = [&](const char *text) { return reason.find(text) != std::string::npos; };
    if (mentions("find schema"))
        throw Failure(TCH_ERR_UNSUPPORTED, label + " uses an operator of an extension library, " +
                                               "which tch_load_library must load first: " + reason);
    if (mentions("undefined symbol") || mentions("nsupported device"))
        throw Failure(TCH_ERR_UNSUPPORTED,
                      label + " was compiled for a newer libtorch or another device: " + reason);
    throw Failure(TCH_ERR_FORMAT, label + " cannot be loaded as an AOTInductor model: " + reason);
}

std::unique_ptr<bridge_compiled> load(const char *path, const char *label, const char *name,
                                      [[maybe_unused]] bridge_device device)
{
    try {
#if LIBTORCH_AT_LEAST(2, 8)
        // Each runner serves one thread at a time. They share the weights.
        const size_t runners = std::clamp(std::thread::hardware_concurrency(), 1U, 64U);
        return std::make_unique<bridge_compiled>(path, name, false, runners, device.index);
#else
        return std::make_unique<bridge_compiled>(path, name);
#endif
    } catch (const std::bad_alloc &) {
        throw;
    } catch (const c10::Error &error) {
        refuse(label, error.what_without_backtrace());
    } catch (const std::exception &error) {
        refuse(label, error.what());
    }
}

} // namespace

bridge_compiled *bridge_compiled_load(bridge_context *context, const char *path, const char *label,
                                      const char *name, bridge_compiled_info *info)
{
    bridge_compiled *result = nullptr;
    run(context, [&] {
        std::unique_ptr<bridge_compiled> model = load(path, label, name, context->device);
        const std::vector<std::string> nesting = model->get_call_spec();
        *info = {reserve_text(context, model->get_metadata()["AOTI_DEVICE_KEY"]),
                 reserve_text(context, nesting.at(0)), reserve_text(context, nesting.at(1))};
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
        const c10::AutoGradMode no_grad(false);
        // The code chose its dtypes when it was compiled, and calls operators that must keep them.
        const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
        std::vector<at::Tensor> tensors(count);
        std::transform(inputs, inputs + count, tensors.begin(), to_tensor);
        tensors = model->run(tensors);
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

bridge_compiled *bridge_compiled_load(bridge_context *context, const char * /*path*/,
                                      const char *label, const char * /*name*/,
                                      bridge_compiled_info * /*info*/)
{
    attempt(context, [&] {
        throw Failure(TCH_ERR_UNSUPPORTED,
                      std::string(label) +
                          " is an AOTInductor model, which needs libtorch 2.6 or " +
                          "newer: build torchc on one, or save the model with torch.jit.save");
    });
    return nullptr;
}

bridge_tensor **bridge_compiled_run(bridge_context * /*context*/, bridge_compiled * /*model*/,
                                    bridge_tensor *const * /*inputs*/, size_t /*count*/,
                                    size_t * /*output_count*/)
{
    return nullptr; // there is no model to pass
}

#endif

bool bridge_compiled_takes_folders(void)
{
    return LIBTORCH_AT_LEAST(2, 14);
}

void bridge_compiled_free(bridge_compiled *model)
{
    delete model;
}

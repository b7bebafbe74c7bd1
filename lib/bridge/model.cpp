// Loading, saving and transforming TorchScript modules.
#include "bridge/model.h"

#include <caffe2/serialize/read_adapter_interface.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/import.h>

#include "bridge/convert.hpp"

namespace bridge
{
namespace
{

class SourceAdapter final : public caffe2::serialize::ReadAdapterInterface
{
public:
    explicit SourceAdapter(const bridge_source *source) : source_(source) {}

    size_t size() const override { return source_->size; }

    size_t read(uint64_t position, void *out, size_t bytes, const char * /*what*/) const override
    {
        return position < size() ? source_->read(source_, position, out,
                                                 std::min<size_t>(bytes, size() - position))
                                 : 0;
    }

private:
    const bridge_source *source_;
};

[[noreturn]] void refuse(const bridge_source &source, const std::string &reason)
{
    const auto mentions = [&](const char *text) { return reason.find(text) != std::string::npos; };
    const std::string label = source.label;
    if (mentions("constants.pkl"))
        throw Failure(TCH_ERR_FORMAT, label + " holds no TorchScript code: torch.save writes only "
                                              "weights, and torch.jit.save a model");
    if (mentions("central directory"))
        throw Failure(TCH_ERR_FORMAT,
                      label + " is cut short or damaged: its zip directory is missing");
    if (mentions("Unknown builtin op") || mentions("maximum supported version") ||
        mentions("Unknown type name"))
        throw Failure(TCH_ERR_UNSUPPORTED,
                      label + " needs a newer libtorch or an extension library: " + reason);
    throw Failure(TCH_ERR_FORMAT, label + " cannot be loaded as a TorchScript model: " + reason);
}

torch::jit::Module load(const bridge_source *source, c10::Device device)
{
    try {
        return torch::jit::load(std::make_shared<SourceAdapter>(source), device);
    } catch (const std::bad_alloc &) {
        throw;
    } catch (const c10::Error &error) {
        refuse(*source, error.what_without_backtrace());
    } catch (const std::exception &error) {
        refuse(*source, error.what());
    }
}

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_model_load(bridge_context *context, const bridge_source *source, bridge_value *model)
{
    return run(context, [&] {
        torch::jit::Module loaded = load(source, to_device(context->device));
        // Not Module::eval(), which asserts that no module is frozen and so without the flag.
        for (torch::jit::Module part : loaded.modules()) {
            if (part.hasattr("training"))
                part.setattr("training", false);
        }
        for (const at::Tensor &parameter : loaded.parameters())
            parameter.set_requires_grad(false);
        hand_over(loaded._ivalue(), model);
    });
}

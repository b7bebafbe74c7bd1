// Loading, saving and transforming TorchScript modules.
#include "bridge/model.h"

#include <map>
#include <ostream>

#include <caffe2/serialize/inline_container.h>
#include <caffe2/serialize/read_adapter_interface.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/import.h>

#include "bridge/freeze.hpp"
#include "bridge/script_modes.hpp"
#include "bridge/type.hpp"

namespace bridge
{
namespace
{

using torch::jit::Module;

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

class SinkBuffer final : public std::streambuf
{
public:
    explicit SinkBuffer(bridge_sink *sink) : sink_(sink) {}

private:
    std::streamsize xsputn(const char *data, std::streamsize bytes) override
    {
        sink_->write(sink_, data, bytes);
        return bytes;
    }

    bridge_sink *sink_;
};

[[noreturn]] void refuse(const bridge_source &source, const std::string &reason)
{
    const auto mentions = [&](const char *text) { return reason.find(text) != std::string::npos; };
    const std::string label = source.label;
    if (mentions("maximum supported version") || mentions("Unknown builtin op: aten::") ||
        mentions("Unknown builtin op: prim::") || mentions("Arguments for call are not valid"))
        throw Failure(
            TCH_ERR_UNSUPPORTED,
            label + " is too new for this libtorch: build torchc on the version that saved it: " +
                reason);
    if (mentions("Unknown builtin op") || mentions("Unknown type name"))
        throw Failure(
            TCH_ERR_UNSUPPORTED,
            label +
                " needs an extension library, which tch_load_library must load first: " + reason);
    throw Failure(TCH_ERR_FORMAT, label + " cannot be loaded as a TorchScript model: " + reason);
}

Module load(const bridge_source *source, c10::Device device, torch::jit::ExtraFilesMap &extra_files)
{
    try {
        const auto adapter = std::make_shared<SourceAdapter>(source);
        const std::string folder = "extra/";
        for (const std::string &record :
             caffe2::serialize::PyTorchStreamReader(adapter).getAllRecords()) {
            if (record.rfind(folder, 0) == 0)
                extra_files[record.substr(folder.size())];
        }
        return torch::jit::load(adapter, device, extra_files);
    } catch (const std::bad_alloc &) {
        throw;
    } catch (const c10::Error &error) {
        refuse(*source, error.what_without_backtrace());
    } catch (const std::exception &error) {
        refuse(*source, error.what());
    }
}

Module module_of(const bridge_value *model)
{
    return {ivalue_of(model).toObject()};
}

// Saving and cloning lose a property, but keep its accessors as methods.
void restore_properties(const Module &model)
{
    const auto unit = model._ivalue()->compilation_unit();
    const std::string prefix = "__", suffix = "_getter";
    for (torch::jit::Function *getter : unit->get_functions()) {
        const std::string method = getter != nullptr ? getter->name() : "";
        if (method.size() <= prefix.size() + suffix.size() || method.rfind(prefix, 0) != 0 ||
            method.rfind(suffix) != method.size() - suffix.size() ||
            getter->qualname().prefix().empty())
            continue;
        const std::string name =
            method.substr(prefix.size(), method.size() - prefix.size() - suffix.size());
        const c10::ClassTypePtr type = unit->get_class(getter->qualname().prefix());
        if (type && type->hasMethod(method) && !type->getProperty(name))
            type->addProperty(name, getter, type->findMethod(c10::str(prefix, name, "_setter")));
    }
}

// Module::train() is not used, since it asserts that each module has the flag, which a frozen one
// lacks.
void set_training(const Module &model, bool training)
{
    for (Module part : model.modules()) {
        if (const auto flag = part.type()->findAttribute("training");
            flag && flag->kind() == c10::TypeKind::BoolType)
            part.setattr("training", training);
    }
}

void check_not_frozen(const Module &model, const char *wanted)
{
    if (!model.hasattr("training") && !is_made_in_c(*model.type()))
        throw Failure(TCH_ERR_UNSUPPORTED, c10::str("a frozen model cannot ", wanted));
}

void check_all_script(const Module &model, const char *wanted)
{
    for (const Module &part : model.modules()) {
        const c10::ClassTypePtr type = part.type();
        for (const auto *functions :
             {&type->methods(), &type->getForwardPreHooks(), &type->getForwardHooks()}) {
            for (const torch::jit::Function *function : *functions) {
                if (!function->isGraphFunction())
                    throw Failure(TCH_ERR_UNSUPPORTED,
                                  c10::str("the model cannot be ", wanted, ": ",
                                           function->qualname().qualifiedName(),
                                           " was added from C, and has no TorchScript source"));
            }
        }
    }
}

// An exported graph is for one device and dtype, so its constants have to follow its weights.
std::vector<at::Tensor> exported_constants(const Module &model)
{
    std::vector<at::Tensor> constants;
    for (const Module &part : model.modules()) {
        const auto object = part._ivalue();
        const size_t slots = exported_part(object) != nullptr ? object->slots().size() : 0;
        for (size_t slot = 0; slot < slots; slot++) {
            if (object->getSlot(slot).isTensor() && !part.type()->is_parameter(slot) &&
                !part.type()->is_buffer(slot))
                constants.push_back(object->getSlot(slot).toTensor());
        }
    }
    return constants;
}

template <typename Parts, typename Convert>
c10::IValue dict_of(const Parts &parts, Convert convert)
{
    c10::impl::GenericDict dict(c10::StringType::get(), c10::AnyType::get());
    for (const auto &part : parts) {
        if (!part.name.empty())
            dict.insert(part.name, convert(part.value));
    }
    return dict;
}

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_model_load(bridge_context *context, const bridge_source *source, bridge_value *model,
                       bridge_value *extra_files)
{
    return run(context, [&] {
        torch::jit::ExtraFilesMap files;
        const Module loaded = load(source, to_device(context->device), files);
        restore_training_flags(loaded);
        set_training(loaded, false);
        if (const std::string obstacle = obstacle_to_eval_mode(loaded); !obstacle.empty())
            hooks.warn(c10::str("in ", source->label, ", ", obstacle).c_str());
        restore_properties(loaded);
        for (const at::Tensor &parameter : loaded.parameters())
            parameter.set_requires_grad(false);
        c10::Dict<std::string, std::string> dict;
        for (const auto &[name, content] :
             std::map<std::string, std::string>(files.begin(), files.end()))
            dict.insert(name, content);
        hand_over(dict, extra_files);
        hand_over(loaded._ivalue(), model);
    });
}

bool bridge_extra_files_new(bridge_context *context, bridge_value *extra_files)
{
    return attempt(context, [&] { hand_over(c10::Dict<std::string, std::string>(), extra_files); });
}

bool bridge_model_save(bridge_context *context, const bridge_value *model,
                       const bridge_value *extra_files, bridge_sink *sink)
{
    return run(context, [&] {
        check_all_script(module_of(model), "saved");
        torch::jit::ExtraFilesMap files;
        for (const auto &file : ivalue_of(extra_files).toGenericDict())
            files[file.key().toStringRef()] = file.value().toStringRef();
        SinkBuffer buffer(sink);
        std::ostream stream(&buffer);
        module_of(model).save(stream, files);
    });
}

bool bridge_model_parts(bridge_context *context, const bridge_value *model, bridge_model_part part,
                        bridge_value *dict)
{
    return attempt(context, [&] {
        const Module module = module_of(model);
        const auto same = [](const at::Tensor &tensor) { return tensor; };
        if (part == BRIDGE_SUBMODULES)
            hand_over(dict_of(module.named_modules(), [](const Module &m) { return m._ivalue(); }),
                      dict);
        else if (part == BRIDGE_PARAMETERS)
            hand_over(dict_of(module.named_parameters(), same), dict);
        else
            hand_over(dict_of(module.named_buffers(), same), dict);
    });
}

bool bridge_model_set_training(bridge_context *context, const bridge_value *model, bool training)
{
    return attempt(context, [&] {
        if (training)
            check_not_frozen(module_of(model), "train");
        else if (const std::string why = obstacle_to_eval_mode(module_of(model)); !why.empty())
            throw Failure(TCH_ERR_UNSUPPORTED, why);
        set_training(module_of(model), training);
    });
}

bool bridge_model_training(bridge_context *context, const bridge_value *model)
{
    bool training = false;
    attempt(context, [&] { training = module_of(model).attr("training", false) == true; });
    return training;
}

bool bridge_model_to(bridge_context *context, const bridge_value *model, tch_dtype dtype,
                     const bridge_device *device)
{
    return run(context, [&] {
        const Module module = module_of(model);
        check_not_frozen(
            module, "be moved or converted: do that before freezing, or load it on the device");
        std::vector<std::pair<at::Tensor, at::Tensor>> moves;
        const auto prepare = [&](const at::Tensor &tensor) {
            const bool converts = dtype != TCH_DTYPE_DEFAULT && tensor.is_floating_point();
            at::Tensor moved =
                tensor.detach().to(device != nullptr ? to_device(*device) : tensor.device(),
                                   converts ? to_scalar_type(dtype) : tensor.scalar_type());
            if (!tensor.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(moved.key_set()))
                throw Failure(TCH_ERR_UNSUPPORTED, "a model cannot move in place to " +
                                                       moved.device().str() + ": load it there");
            moves.emplace_back(tensor, std::move(moved));
        };
        for (const at::Tensor &parameter : module.parameters()) {
            prepare(parameter);
            if (parameter.is_leaf() && parameter.grad().defined())
                prepare(parameter.grad());
        }
        for (const at::Tensor &buffer : module.buffers())
            prepare(buffer);
        for (const at::Tensor &constant : exported_constants(module))
            prepare(constant);
        for (const auto &[tensor, moved] : moves)
            tensor.set_data(moved);
    });
}

bool bridge_model_freeze(bridge_context *context, const bridge_value *model, tch_strings keep,
                         bridge_value *frozen)
{
    return run(context, [&] {
        check_all_script(module_of(model), "frozen");
        // A copy is frozen, or else the constants would share the original's weights and follow
        // some of its changes.
        const Module copy(deep_copy(ivalue_of(model)).toObject());
        std::vector<std::string> kept;
        for (const char *name : c10::ArrayRef<const char *>(keep.data, keep.count)) {
            const auto property = copy.type()->getProperty(name);
            kept.push_back(property ? property->getter->name() : name);
            if (property && property->setter != nullptr)
                kept.push_back(property->setter->name());
        }
        const Module result = bridge::freeze(copy, std::move(kept));
        restore_properties(result);
        hand_over(result._ivalue(), frozen);
    });
}

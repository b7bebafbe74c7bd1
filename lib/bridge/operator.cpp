// Describes libtorch's operators to C, and calls them.
#include "bridge/operator.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <dlfcn.h>

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/jit_type.h>
#include <torch/csrc/jit/runtime/operator.h>

#include "bridge/convert.hpp"
#include "bridge/unboxed.hpp"
#include "bridge/writes.hpp"

namespace bridge
{
namespace
{

using c10::TypeKind;

c10::TypePtr without_optional(const c10::TypePtr &type)
{
    const auto *optional = type->castRaw<c10::OptionalType>();
    return optional != nullptr ? optional->getElementType() : type;
}

bridge_slot list_slot_of(const c10::TypePtr &item)
{
    if (item->kind() == TypeKind::OptionalType)
        return without_optional(item)->kind() == TypeKind::TensorType ? BRIDGE_SLOT_MAYBE_TENSORS
                                                                      : BRIDGE_SLOT_OTHER;
    switch (item->kind()) {
    case TypeKind::IntType:
    case TypeKind::SymIntType:
        return BRIDGE_SLOT_INTS;
    case TypeKind::FloatType:
        return BRIDGE_SLOT_FLOATS;
    case TypeKind::NumberType:
        return BRIDGE_SLOT_SCALARS;
    case TypeKind::TensorType:
        return BRIDGE_SLOT_TENSORS;
    default:
        return BRIDGE_SLOT_OTHER;
    }
}

// Only an argument's real_type() tells a dtype from an int.
bridge_slot slot_of(const c10::Argument &argument)
{
    static constexpr std::pair<TypeKind, bridge_slot> slots[] = {
        {TypeKind::TensorType, BRIDGE_SLOT_TENSOR},
        {TypeKind::IntType, BRIDGE_SLOT_INT},
        {TypeKind::SymIntType, BRIDGE_SLOT_INT},
        {TypeKind::FloatType, BRIDGE_SLOT_FLOAT},
        {TypeKind::BoolType, BRIDGE_SLOT_BOOL},
        {TypeKind::NumberType, BRIDGE_SLOT_SCALAR},
        {TypeKind::StringType, BRIDGE_SLOT_STRING},
        {TypeKind::DeviceObjType, BRIDGE_SLOT_DEVICE},
        {TypeKind::StorageType, BRIDGE_SLOT_STORAGE},
        {TypeKind::ScalarTypeType, BRIDGE_SLOT_DTYPE},
        {TypeKind::LayoutType, BRIDGE_SLOT_LAYOUT},
        {TypeKind::MemoryFormatType, BRIDGE_SLOT_MEMORY_FORMAT},
        {TypeKind::QSchemeType, BRIDGE_SLOT_QSCHEME},
    };
    const c10::TypePtr type = without_optional(argument.real_type());
    if (type->kind() == TypeKind::ListType)
        return list_slot_of(type->containedType(0));
    for (const auto &[kind, slot] : slots) {
        if (kind == type->kind())
            return slot;
    }
    return BRIDGE_SLOT_OTHER;
}

int64_t our_enumerator(bridge_slot slot, const c10::IValue &value)
{
    switch (slot) {
    case BRIDGE_SLOT_DTYPE:
        return from_scalar_type(value.toScalarType());
    case BRIDGE_SLOT_LAYOUT:
        return from_layout(value.toLayout());
    case BRIDGE_SLOT_MEMORY_FORMAT:
        return from_memory_format(value.toMemoryFormat());
    case BRIDGE_SLOT_QSCHEME:
        return from_qscheme(value.toQScheme());
    default:
        return value.toInt();
    }
}

bool is_symbolic(const c10::Argument &argument)
{
    const c10::TypePtr type = without_optional(argument.real_type());
    return (type->kind() == TypeKind::ListType ? type->containedType(0) : type)->kind() ==
           TypeKind::SymIntType;
}

bool is_written(const c10::Argument &argument)
{
    return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

// An argument's default as plain C data. That of an enum is one of libtorch's own numbers, and is
// left to libtorch.
bridge_arg fallback_of(const c10::Argument &argument, bridge_slot slot)
{
    if (const auto &value = argument.default_value()) {
        if (value->isNone() || slot == BRIDGE_SLOT_INT || slot == BRIDGE_SLOT_BOOL ||
            slot == BRIDGE_SLOT_SCALAR || slot == BRIDGE_SLOT_STRING ||
            (slot == BRIDGE_SLOT_FLOAT && value->isDouble()))
            return bridge_value_view(reinterpret_cast<const bridge_value *>(&*value));
    }
    return {BRIDGE_ARG_DEFAULT, {}};
}

// libtorch bumps the version counters of the tensors that one of its own operators writes and
// returns. That leaves out the fused and foreach kernels, lists of outputs, and the operators of
// extensions.
bool may_forget_versions(const c10::FunctionSchema &schema)
{
    const std::string &name = schema.name();
    const bool leaves_the_elements =
        name == "aten::retain_grad" || name == "aten::record_stream" || name == "aten::set_data";
    return schema.is_mutable() && !leaves_the_elements &&
           (schema.returns().empty() || name.rfind("aten::", 0) != 0);
}

// The versions of the tensors that a call is about to write.
class Versions
{
public:
    void add(const c10::IValue &argument)
    {
        if (argument.isList()) {
            for (const c10::IValue &item : argument.toListRef())
                add(item);
        } else if (argument.isTensor()) {
            if (const at::Tensor &tensor = argument.toTensor();
                tensor.defined() && !tensor.is_inference())
                before_.emplace_back(tensor, tensor._version());
        }
    }

    // Bumps the version counters that the call did not. Bumping one twice would invalidate a result
    // that autograd has just saved.
    void move_the_rest() const
    {
        for (const auto &[tensor, version] : before_) {
            if (tensor._version() == version)
                tensor.unsafeGetTensorImpl()->bump_version();
        }
    }

private:
    std::vector<std::pair<at::Tensor, int64_t>> before_;
};

class Overload : public bridge_op
{
public:
    using Operation = std::function<void(torch::jit::Stack &)>;

    Overload(c10::FunctionSchema described, Operation operation, bool is_builtin)
        : bridge_op(), schema_(std::move(described)), operation_(std::move(operation))
    {
        is_factory = true;
        for (const c10::Argument &argument : schema_.arguments()) {
            const bridge_slot slot = slot_of(argument);
            params_.push_back({argument.name().c_str(), keep(argument.real_type()->str()),
                               static_cast<size_t>(argument.N().value_or(0)), slot,
                               argument.type()->kind() == TypeKind::OptionalType,
                               argument.default_value().has_value(), is_symbolic(argument),
                               is_written(argument), argument.alias_info() != nullptr,
                               fallback_of(argument, slot)});
            is_factory = is_factory && slot != BRIDGE_SLOT_TENSOR && slot != BRIDGE_SLOT_TENSORS;
        }
        for (const c10::Argument &result : schema_.returns())
            result_slots_.push_back(slot_of(result));
        overload = schema_.overload_name().c_str();
        schema = keep(c10::str(schema_));
        params = params_.data();
        param_count = params_.size();
        result_count = result_slots_.size();
        script_only = is_builtin;
        may_forget_versions_ = !script_only && may_forget_versions(schema_);
        may_write_ = may_write(schema_);
        unboxed_ = find_unboxed(*this, schema_);
    }

    std::optional<c10::IValue> conformed(size_t param, const bridge_value *value) const
    {
        return conform(ivalue_of(value), schema_.arguments()[param].type());
    }

    void call(const bridge_arg *args, bridge_value *results) const
    {
        if (unboxed_ == nullptr || !unboxed_->call(args, results))
            call_boxed(args, results);
    }

private:
    void call_boxed(const bridge_arg *args, bridge_value *results) const
    {
        torch::jit::Stack stack;
        stack.reserve(std::max(param_count, result_count));
        for (size_t i = 0; i < param_count; i++)
            stack.push_back(argument(i, args[i]));
        Versions versions;
        for (size_t i = 0; may_forget_versions_ && i < param_count; i++) {
            if (params[i].is_written)
                versions.add(stack[i]);
        }
        if (may_write_)
            note_writes(stack, written_arguments(schema_, stack));
        operation_(stack);
        versions.move_the_rest();
        TORCH_CHECK(stack.size() == result_count, "the operator returned ", stack.size(),
                    " results, not ", result_count);
        for (size_t i = 0; i < result_count; i++) {
            if (stack[i].isInt())
                stack[i] = our_enumerator(result_slots_[i], stack[i]);
        }
        for (size_t i = 0; i < result_count; i++)
            hand_over(std::move(stack[i]), &results[i]);
    }

    c10::IValue argument(size_t param, const bridge_arg &arg) const
    {
        if (arg.kind == BRIDGE_ARG_DEFAULT)
            return schema_.arguments()[param].default_value().value();
        if (arg.kind == BRIDGE_ARG_VALUE)
            return conformed(param, arg.value).value();
        return to_ivalue(arg);
    }

    const char *keep(std::string text) { return texts_.emplace_back(std::move(text)).c_str(); }

    c10::FunctionSchema schema_;
    Operation operation_;
    std::unique_ptr<const Unboxed> unboxed_;
    bool may_forget_versions_, may_write_;
    std::vector<bridge_param> params_;
    std::vector<bridge_slot> result_slots_;
    std::deque<std::string> texts_;
};

bool is_wanted(const c10::FunctionSchema &schema, const char *overload)
{
    return (overload == nullptr || schema.overload_name() == overload) && !schema.is_vararg() &&
           !schema.is_varret();
}

// The dispatcher's operators by name. It finds one overload itself, but can list those of a name,
// in the order of their registration, only to a listener.
class Registry
{
public:
    // Never destroyed: C keeps pointers to its overloads, and calls still work from atexit.
    static Registry &instance()
    {
        static auto *const registry = new Registry;
        return *registry;
    }

    std::vector<const bridge_op *> find(const char *name, const char *overload)
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        std::vector<const bridge_op *> found;
        if (const auto known = entries_.find(name); known != entries_.end()) {
            for (Entry &entry : known->second) {
                if (is_wanted(entry.handle.schema(), overload))
                    found.push_back(described(entry));
            }
        }
        return found.empty() ? find_builtins(name, overload) : found;
    }

private:
    // The dispatcher owns the listener, and destroys it at exit.
    struct Listener final : c10::OpRegistrationListener {
        explicit Listener(Registry &owner) : registry(owner) {}

        void onOperatorRegistered(const c10::OperatorHandle &op) override
        {
            const std::lock_guard<std::mutex> lock(registry.mutex_);
            registry.entries_[op.operator_name().name].push_back({op, nullptr});
        }

        void onOperatorDeregistered(const c10::OperatorHandle &op) override
        {
            const std::lock_guard<std::mutex> lock(registry.mutex_);
            registry.entries_[op.operator_name().name].remove_if([&](const Entry &entry) {
                return entry.handle.operator_name() == op.operator_name();
            });
        }

        Registry &registry;
    };

    struct Entry {
        c10::OperatorHandle handle;
        const Overload *overload; // made when it is first wanted
    };

    const Overload *described(Entry &entry)
    {
        if (entry.overload == nullptr)
            entry.overload = &overloads_.emplace_back(
                entry.handle.schema(),
                [handle = entry.handle](torch::jit::Stack &stack) { handle.callBoxed(&stack); },
                false);
        return entry.overload;
    }

    // Finds TorchScript's own operators, such as aten::add.int, except those that exist only as
    // nodes of a graph.
    std::vector<const bridge_op *> find_builtins(const char *name, const char *overload)
    {
        std::vector<const bridge_op *> found;
        for (const auto &op : torch::jit::getAllOperatorsFor(c10::Symbol::fromQualString(name))) {
            if (op->isC10Op() || !op->hasOperation() || !is_wanted(op->schema(), overload))
                continue;
            const Overload *&known = builtins_[op];
            if (known == nullptr)
                known = &overloads_.emplace_back(op->schema(), op->getOperation(), true);
            found.push_back(known);
        }
        return found;
    }

    std::mutex mutex_;
    std::unordered_map<std::string, std::list<Entry>> entries_;
    std::map<std::shared_ptr<torch::jit::Operator>, const Overload *> builtins_;
    std::deque<Overload> overloads_;
    // This member comes last, since registering tells the listener of every operator at once.
    c10::RegistrationHandleRAII registration_ =
        c10::Dispatcher::singleton().addRegistrationListener(std::make_unique<Listener>(*this));
};

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_op_find(bridge_context *context, const char *name, const char *overload,
                    const bridge_op *const **overloads, size_t *count)
{
    return attempt(context, [&] {
        const std::vector<const bridge_op *> found = Registry::instance().find(name, overload);
        auto *copy = reserve<const bridge_op *>(context, found.size());
        std::copy(found.begin(), found.end(), copy);
        *overloads = copy;
        *count = found.size();
    });
}

bool bridge_op_accepts(const bridge_op *op, size_t param, const bridge_value *value)
{
    try {
        return static_cast<const Overload *>(op)->conformed(param, value).has_value();
    } catch (...) {
        return false;
    }
}

bool bridge_op_call(bridge_context *context, const bridge_op *op, const bridge_arg *args,
                    bridge_value *results)
{
    return run(context, [&] { static_cast<const Overload *>(op)->call(args, results); });
}

// dlopen is called from C++, because the library's constructors throw if an operator is registered
// twice.
bool bridge_load_library(bridge_context *context, const char *path)
{
    return run(context, [&] {
        if (dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) == nullptr)
            throw Failure(TCH_ERR_IO, dlerror());
    });
}

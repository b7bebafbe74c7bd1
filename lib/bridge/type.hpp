// Types on the C++ side. libtorch's classes and functions do not keep their code alive; a "pinned"
// pointer to one does, through the control block that it shares with the code's owner.
#ifndef BRIDGE_TYPE_HPP
#define BRIDGE_TYPE_HPP

#include <memory>
#include <vector>

#include <ATen/core/class_type.h>
#include <ATen/core/function.h>
#include <ATen/core/jit_type.h>

#include "bridge/convert.hpp"
#include "bridge/type.h"

namespace bridge
{

template <typename Type, typename Owner>
std::shared_ptr<Type> pinned(std::shared_ptr<Type> type, Owner owner)
{
    Type *const raw = type.get();
    return {std::make_shared<std::pair<Owner, std::shared_ptr<Type>>>(std::move(owner),
                                                                      std::move(type)),
            raw};
}

c10::TypePtr to_type(const bridge_type *type);

// Pins the classes and enums that the type mentions.
bridge_type hand_over(const c10::TypePtr &type);
bridge_types hand_over(bridge_context *context, c10::ArrayRef<c10::TypePtr> types);

inline c10::FunctionTypePtr function_type(torch::jit::Function *function,
                                          std::shared_ptr<const void> owner)
{
    return pinned(c10::FunctionType::create(function), std::move(owner));
}

inline torch::jit::Function &function_in(const bridge_type *type)
{
    return *to_type(type)->expectRef<c10::FunctionType>().function();
}

// Whether `part` is `whole` or lies anywhere inside it.
bool mentions(const c10::Type &whole, const c10::Type &part);

// Each refuses what Python could not write.
const char *checked_identifier(const char *name);
c10::QualifiedName checked_qualified_name(const char *name);

template <typename Items, typename Name>
tch_strings reserve_names(bridge_context *context, const Items &items, Name name_of)
{
    const char **names = reserve<const char *>(context, items.size());
    size_t count = 0;
    for (const auto &item : items)
        names[count++] = reserve_text(context, name_of(item));
    return {names, count};
}

// Converts the arguments, of which the first may be an object, and fills in missing defaults.
c10::IValue call(torch::jit::Function &function, std::vector<c10::IValue> arguments);

// Runs a compiler, whose complaints become TCH_ERR_FORMAT.
template <typename Compile>
auto compiling(const char *what, Compile compile)
{
    try {
        return compile();
    } catch (const std::bad_alloc &) {
        throw;
    } catch (const c10::Error &error) {
        throw Failure(TCH_ERR_FORMAT, c10::str(what, ": ", error.what_without_backtrace()));
    } catch (const std::exception &error) {
        throw Failure(TCH_ERR_FORMAT, c10::str(what, ": ", error.what()));
    }
}

// Some may have been added when it throws.
void compile_methods(const c10::ClassTypePtr &type, const char *source);

// Whether the class is from bridge_class_new.
bool is_made_in_c(c10::ClassType &type);

// What bridge_exported_module_new was given for the value's class, or else null.
void *exported_part(const c10::IValue &object);

// Its slots are all None. The class takes no more attributes.
c10::intrusive_ptr<c10::ivalue::Object> blank_instance(const bridge_type *c);

// Copies tensors too, and keeps what is shared shared.
c10::IValue deep_copy(const c10::IValue &value);

} // namespace bridge

#endif

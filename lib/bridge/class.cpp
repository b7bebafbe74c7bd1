// Makes TorchScript classes, reads their members and adds to them.
#include "bridge/class.h"

#include <ATen/core/builtin_function.h>
#include <torch/csrc/jit/api/compilation_unit.h>

#include "bridge/type.hpp"

namespace bridge
{
namespace
{

using c10::ClassType;
using torch::jit::CompilationUnit;
using torch::jit::Function;

// The deleter of a compilation unit that C made. std::get_deleter finds this state again from any
// pointer to the unit.
struct UnitState {
    bool has_instances = false;
    void operator()(const CompilationUnit *unit) const { delete unit; }
};

UnitState *state_of(ClassType &type)
{
    return std::get_deleter<UnitState>(type.compilation_unit());
}

// An instance has one slot for each attribute that its class had when it was made.
bool takes_attributes(ClassType &type)
{
    return is_made_in_c(type) && !state_of(type)->has_instances;
}

[[noreturn]] void refuse_attribute(const ClassType &type)
{
    throw Failure(TCH_ERR_ARGUMENT,
                  type.annotation_str() +
                      " can gain no attribute: only a new class can, before its first instance");
}

[[noreturn]] void refuse_missing(const ClassType &type, const char *what, const char *name)
{
    throw Failure(TCH_ERR_ARGUMENT,
                  c10::str(type.annotation_str(), " has no ", what, " '", name, "'"));
}

void check_unused(ClassType &type, const std::string &name)
{
    checked_identifier(name.c_str());
    if (type.hasAttribute(name) || type.hasConstant(name) || type.hasMethod(name) ||
        type.findStaticMethod(name) != nullptr || type.getProperty(name))
        throw Failure(TCH_ERR_ARGUMENT,
                      type.annotation_str() + " already has a member '" + name + "'");
}

void check_not_recursive(const ClassType &type, const c10::Type &member)
{
    if (mentions(member, type))
        throw Failure(TCH_ERR_TYPE, type.annotation_str() + " cannot hold an instance of itself");
}

// A `count` of 0 allows any number of parameters.
void check_takes_self(const ClassType &type, const Function &function, size_t count)
{
    const auto &params = function.getSchema().arguments();
    if (params.empty() || !type.isSubtypeOf(*params[0].type()))
        throw Failure(TCH_ERR_TYPE, "the first parameter of " + function.name() +
                                        " cannot hold an instance of " + type.annotation_str());
    if (count != 0 && params.size() != count)
        throw Failure(TCH_ERR_TYPE, c10::str(function.name(), " must have ", count,
                                             " parameters, self included, not ", params.size()));
}

bool owns(const CompilationUnit &unit, const Function &function)
{
    const c10::NamedTypePtr anchor = unit.get_type(function.qualname());
    const auto *type = anchor ? anchor->castRaw<c10::FunctionType>() : nullptr;
    return unit.find_function(function.qualname()) == &function ||
           (type != nullptr && type->function() == &function);
}

// A function that calls `target`, under a name in the class. A unit will own no function that it
// did not compile, but it does own types, and so this function's pinned type.
Function *adopt(const c10::ClassTypePtr &type, const std::string &name, const bridge_type *target,
                bool has_self)
{
    CompilationUnit &unit = *type->compilation_unit();
    Function &callee = function_in(target);
    std::vector<c10::Argument> params = callee.getSchema().arguments();
    if (has_self)
        params[0] = params[0].cloneWithType(type);
    const auto function = std::make_shared<torch::jit::BuiltinOpFunction>(
        unit.mangle(c10::QualifiedName(*type->name(), name)),
        c10::FunctionSchema(name, "", params, callee.getSchema().returns()),
        [&callee, keep_alive = owns(unit, callee) ? nullptr : to_type(target)](
            torch::jit::Stack &stack) { callee.run(stack); });
    unit.register_type(function_type(function.get(), function));
    return function.get();
}

void add_function(const c10::ClassTypePtr &type, bridge_member member, const bridge_type *target)
{
    const Function &function = function_in(target);
    if (member == BRIDGE_METHOD || member == BRIDGE_STATIC_METHOD)
        check_unused(*type, function.name());
    else if (!type->is_module())
        throw Failure(TCH_ERR_TYPE,
                      type->annotation_str() + " is not a module, and so has no hooks");
    if (member == BRIDGE_STATIC_METHOD)
        return type->addStaticMethod(adopt(type, function.name(), target, false));

    check_takes_self(*type, function,
                     member == BRIDGE_METHOD     ? 0
                     : member == BRIDGE_PRE_HOOK ? 2
                                                 : 3);
    Function *const adopted = adopt(type, function.name(), target, true);
    if (member == BRIDGE_METHOD)
        type->addMethod(adopted);
    else if (member == BRIDGE_PRE_HOOK)
        type->addForwardPreHook(adopted);
    else
        type->addForwardHook(adopted);
}

std::vector<Function *> functions_of(ClassType &type, bridge_member member, const char *name)
{
    if (member == BRIDGE_PRE_HOOK || member == BRIDGE_HOOK)
        return member == BRIDGE_HOOK ? type.getForwardHooks() : type.getForwardPreHooks();
    if (member == BRIDGE_PROPERTY) {
        const auto property = type.getProperty(name);
        if (!property)
            refuse_missing(type, "property", name);
        return property->setter != nullptr ? std::vector{property->getter, property->setter}
                                           : std::vector{property->getter};
    }
    Function *const method =
        member == BRIDGE_METHOD ? type.findMethod(name) : type.findStaticMethod(name);
    if (method == nullptr)
        refuse_missing(type, member == BRIDGE_METHOD ? "method" : "static method", name);
    return {method};
}

void define(const c10::ClassTypePtr &type, const char *source)
{
    const size_t methods = type->methods().size();
    const size_t attributes = type->numAttributes();
    try {
        compile_methods(type, source);
        // An __init__ adds the attributes that it assigns.
        if (type->numAttributes() != attributes && !takes_attributes(*type))
            refuse_attribute(*type);
    } catch (...) {
        while (type->numAttributes() > attributes)
            type->unsafeRemoveAttribute(std::string(type->getAttributeName(attributes)));
        while (type->methods().size() > methods) {
            const c10::QualifiedName name = type->methods().back()->qualname();
            type->unsafeRemoveMethod(name.name());
            type->compilation_unit()->unsafeRemoveMethod(name);
        }
        throw;
    }
}

c10::ClassTypePtr class_of(const bridge_type *c)
{
    return to_type(c)->expect<ClassType>();
}

} // namespace

bool is_made_in_c(ClassType &type)
{
    return state_of(type) != nullptr;
}

c10::intrusive_ptr<c10::ivalue::Object> blank_instance(const bridge_type *c)
{
    const c10::ClassTypePtr type = class_of(c);
    if (UnitState *state = state_of(*type); state != nullptr && !state->has_instances)
        state->has_instances = true;
    return c10::ivalue::Object::create(c10::StrongTypePtr(type->compilation_unit(), type),
                                       type->numAttributes());
}

} // namespace bridge

using namespace bridge;

bool bridge_class_new(bridge_context *context, const char *name, bool is_module, bridge_type *c)
{
    return attempt(context, [&] {
        // TorchScript saves and loads only classes under this prefix.
        const std::string prefix = "__torch__.";
        const std::string given = checked_qualified_name(name).qualifiedName();
        const std::shared_ptr<CompilationUnit> unit(new CompilationUnit, UnitState());
        const auto type = ClassType::create(
            c10::QualifiedName(given.rfind(prefix, 0) == 0 ? given : prefix + given), unit,
            is_module);
        unit->register_type(type);
        *c = hand_over(type);
    });
}

bool bridge_class_check(bridge_context *context, const bridge_type *c)
{
    return attempt(context, [&] {
        // A class that C++ registered has no unit, and lives as long as the process.
        const c10::ClassTypePtr type = class_of(c);
        if (!type->compilation_unit() && !type->methods().empty() &&
            torch::getCustomClass(type->annotation_str()) != type)
            throw Failure(TCH_ERR_ARGUMENT, "the model that defined " + type->annotation_str() +
                                                " has been released");
    });
}

bool bridge_class_is_module(const bridge_type *c)
{
    return class_of(c)->is_module();
}

size_t bridge_class_property_count(const bridge_type *c)
{
    return class_of(c)->properties().size();
}

bool bridge_class_names(bridge_context *context, const bridge_type *c, bridge_member member,
                        tch_strings *names)
{
    return attempt(context, [&] {
        const c10::ClassTypePtr type = class_of(c);
        if (member == BRIDGE_ATTRIBUTE)
            *names = reserve_names(context, type->getAttributes(),
                                   [](const auto &a) { return a.getName(); });
        else if (member == BRIDGE_CONSTANT)
            *names = reserve_names(context, type->constantNames(),
                                   [](const auto &name) { return name; });
        else if (member == BRIDGE_METHOD)
            *names =
                reserve_names(context, type->methods(), [](const auto *m) { return m->name(); });
        else
            *names =
                reserve_names(context, type->properties(), [](const auto &p) { return p.name; });
    });
}

bool bridge_class_attribute(bridge_context *context, const bridge_type *c, const char *name,
                            bridge_attribute *attribute)
{
    return attempt(context, [&] {
        const c10::ClassTypePtr type = class_of(c);
        const auto slot = type->findAttributeSlot(name);
        if (!slot)
            refuse_missing(*type, "attribute", name);
        const c10::AttributeKind kind = type->getAttributes()[*slot].getKind();
        *attribute = {*slot,
                      kind == c10::AttributeKind::PARAMETER ? TCH_ATTRIBUTE_PARAMETER
                      : kind == c10::AttributeKind::BUFFER  ? TCH_ATTRIBUTE_BUFFER
                                                            : TCH_ATTRIBUTE_PLAIN,
                      hand_over(type->getAttribute(*slot))};
    });
}

bool bridge_class_constant(bridge_context *context, const bridge_type *c, const char *name,
                           bridge_value *value)
{
    return attempt(context, [&] {
        const auto constant = class_of(c)->findConstant(name);
        if (!constant)
            refuse_missing(*class_of(c), "constant", name);
        hand_over(*constant, value);
    });
}

bool bridge_class_functions(bridge_context *context, const bridge_type *c, bridge_member member,
                            const char *name, bridge_types *functions)
{
    return attempt(context, [&] {
        std::vector<c10::TypePtr> types;
        for (Function *function : functions_of(*class_of(c), member, name))
            types.emplace_back(function_type(function, class_of(c)->compilation_unit()));
        *functions = hand_over(context, types);
    });
}

// Runs `change` on a class that has a unit to own what is added.
template <typename Change>
static bool change_class(bridge_context *context, const bridge_type *c, Change change)
{
    return run(context, [&] {
        const c10::ClassTypePtr type = class_of(c);
        if (!type->compilation_unit())
            throw Failure(TCH_ERR_ARGUMENT, type->annotation_str() +
                                                " cannot be changed: it has no TorchScript code");
        change(type);
    });
}

bool bridge_class_add_attribute(bridge_context *context, const bridge_type *c, const char *name,
                                const bridge_type *type, tch_attribute_kind kind)
{
    return change_class(context, c, [&](const c10::ClassTypePtr &owner) {
        if (!takes_attributes(*owner))
            refuse_attribute(*owner);
        check_unused(*owner, name);
        check_not_recursive(*owner, *to_type(type));
        if (kind != TCH_ATTRIBUTE_PLAIN &&
            (!owner->is_module() || !to_type(type)->isSubtypeOf(*c10::OptionalType::ofTensor())))
            throw Failure(TCH_ERR_TYPE, "only a module's tensors can be parameters or buffers");
        owner->addAttribute(name, to_type(type), kind == TCH_ATTRIBUTE_PARAMETER,
                            kind == TCH_ATTRIBUTE_BUFFER);
    });
}

bool bridge_class_add_constant(bridge_context *context, const bridge_type *c, const char *name,
                               const bridge_value *value)
{
    return change_class(context, c, [&](const c10::ClassTypePtr &type) {
        check_unused(*type, name);
        check_not_recursive(*type, *plain_type(ivalue_of(value)));
        type->addConstant(name, ivalue_of(value));
    });
}

bool bridge_class_add_function(bridge_context *context, const bridge_type *c, bridge_member member,
                               const bridge_type *function)
{
    return change_class(
        context, c, [&](const c10::ClassTypePtr &type) { add_function(type, member, function); });
}

bool bridge_class_add_property(bridge_context *context, const bridge_type *c, const char *name,
                               const bridge_type *getter, const bridge_type *setter)
{
    return change_class(context, c, [&](const c10::ClassTypePtr &type) {
        const std::string getter_name = c10::str("__", name, "_getter");
        const std::string setter_name = c10::str("__", name, "_setter");
        for (const std::string &taken : {std::string(name), getter_name, setter_name})
            check_unused(*type, taken);
        check_takes_self(*type, function_in(getter), 1);
        if (setter != nullptr) {
            check_takes_self(*type, function_in(setter), 2);
            type->addMethod(adopt(type, setter_name, setter, true));
        }
        type->addMethod(adopt(type, getter_name, getter, true));
        type->addProperty(name, type->findMethod(getter_name), type->findMethod(setter_name));
    });
}

bool bridge_class_define(bridge_context *context, const bridge_type *c, const char *source)
{
    return change_class(context, c, [&](const c10::ClassTypePtr &type) { define(type, source); });
}

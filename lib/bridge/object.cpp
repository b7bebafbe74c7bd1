// Makes instances of classes, and reads and writes their members.
#include "bridge/class.h"
#include "bridge/type.hpp"

namespace bridge
{
namespace
{

using c10::ivalue::Object;

Object &object_in(const c10::IValue &value, const std::string &member)
{
    if (!value.isObject())
        throw Failure(TCH_ERR_TYPE,
                      plain_type(value)->annotation_str() + " has no member '" + member + "'");
    return value.toObjectRef();
}

[[noreturn]] void refuse_missing(const Object &object, const std::string &name)
{
    throw Failure(TCH_ERR_ARGUMENT, object.type()->annotation_str() +
                                        " has no attribute, property or constant '" + name + "'");
}

c10::IValue get(const c10::IValue &value, const std::string &name)
{
    const Object &object = object_in(value, name);
    if (const auto slot = object.type()->findAttributeSlot(name))
        return object.getSlot(*slot);
    if (const auto property = object.type()->getProperty(name))
        return call(*property->getter, {value});
    if (auto constant = object.type()->findConstant(name))
        return std::move(*constant);
    refuse_missing(object, name);
}

// Follows a dotted path up to its last name, and leaves only that name in `path`.
c10::IValue owner_of(c10::IValue value, std::string &path)
{
    size_t start = 0;
    for (size_t dot = 0; (dot = path.find('.', start)) != std::string::npos; start = dot + 1)
        value = get(value, path.substr(start, dot - start));
    path.erase(0, start);
    return value;
}

// libtorch copies, saves and walks values by recursion, which a cycle would never leave.
void check_outside(const Object &object, const c10::IValue &value, int depth)
{
    if (depth > TCH_MAX_NESTING)
        throw Failure(TCH_ERR_RANGE,
                      c10::str("values may be nested only ", TCH_MAX_NESTING, " deep"));
    if (value.isObject() && &value.toObjectRef() == &object)
        throw Failure(TCH_ERR_ARGUMENT, "an object cannot hold itself");
    if (value.isGenericDict()) {
        for (const auto &entry : value.toGenericDict())
            check_outside(object, entry.value(), depth + 1);
    } else if (value.isObject() || value.isList() || value.isTuple()) {
        for (const c10::IValue &item : value.isObject()
                                           ? c10::ArrayRef<c10::IValue>(value.toObjectRef().slots())
                                           : elements_of(value))
            check_outside(object, item, depth + 1);
    }
}

void set_slot(Object &object, size_t slot, const c10::IValue &value)
{
    const c10::ClassTypePtr type = object.type();
    check_outside(object, value, 0);
    object.setSlot(slot, conform_or_throw(value, type->getAttribute(slot), "attribute",
                                          type->getAttributeName(slot)));
}

void set(const c10::IValue &owner, const std::string &name, const c10::IValue &value)
{
    Object &object = object_in(owner, name);
    const auto property = object.type()->getProperty(name);
    if (const auto slot = object.type()->findAttributeSlot(name))
        set_slot(object, *slot, value);
    else if (property && property->setter != nullptr)
        call(*property->setter, {owner, value});
    else if (property || object.type()->hasConstant(name))
        throw Failure(TCH_ERR_ARGUMENT, c10::str("'", name, "' of ",
                                                 object.type()->annotation_str(), " is read-only"));
    else
        refuse_missing(object, name);
}

void initialize(const c10::IValue &instance, std::vector<c10::IValue> arguments)
{
    Object &object = instance.toObjectRef();
    const size_t slots = object.slots().size();
    if (torch::jit::Function *init = object.type()->findMethod("__init__")) {
        arguments.insert(arguments.begin(), instance);
        call(*init, std::move(arguments));
        // The attributes are set again below, which finds any that __init__ left unset.
        arguments = object.slots();
    } else if (arguments.size() != slots) {
        throw Failure(TCH_ERR_ARGUMENT,
                      c10::str(object.type()->annotation_str(), " has ", slots,
                               " attributes, but there are ", arguments.size(), " values"));
    }
    for (size_t slot = 0; slot < slots; slot++)
        set_slot(object, slot, arguments[slot]);
}

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_object_new(bridge_context *context, const bridge_type *c,
                       const bridge_value *const *arguments, size_t count, bridge_value *object)
{
    return run(context, [&] {
        std::vector<c10::IValue> values;
        values.reserve(count + 1);
        for (size_t i = 0; i < count; i++)
            values.push_back(ivalue_of(arguments[i]));
        c10::IValue instance = blank_instance(c);
        initialize(instance, std::move(values));
        hand_over(std::move(instance), object);
    });
}

bool bridge_object_is_module(const bridge_value *object)
{
    return ivalue_of(object).isModule();
}

bool bridge_object_get(bridge_context *context, const bridge_value *object, const char *path,
                       bridge_value *value)
{
    return run(context, [&] {
        std::string name = path;
        const c10::IValue owner = owner_of(ivalue_of(object), name);
        hand_over(get(owner, name), value);
    });
}

bool bridge_object_set(bridge_context *context, const bridge_value *object, const char *path,
                       const bridge_value *value)
{
    return run(context, [&] {
        std::string name = path;
        const c10::IValue owner = owner_of(ivalue_of(object), name);
        set(owner, name, ivalue_of(value));
    });
}

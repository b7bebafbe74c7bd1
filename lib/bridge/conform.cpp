// Converts a value to the type that a schema asks for. libtorch's containers carry their item
// type, and its kernels and interpreter trust it: `Tensor[]` is not `Tensor?[]`.
#include <ATen/core/jit_type.h>

#include "bridge/convert.hpp"

namespace bridge
{
namespace
{

using Conformed = std::optional<c10::IValue>;

Conformed conform_list(const c10::IValue &value, const c10::TypePtr &item_type)
{
    if (!value.isList() && !value.isTuple())
        return {};
    c10::impl::GenericList list(item_type);
    list.reserve(elements_of(value).size());
    for (const c10::IValue &item : elements_of(value)) {
        Conformed conformed = conform(item, item_type);
        if (!conformed)
            return {};
        list.push_back(std::move(*conformed));
    }
    return c10::IValue(list);
}

Conformed conform_tuple(const c10::IValue &value, const c10::TupleTypePtr &type)
{
    if ((!value.isList() && !value.isTuple()) ||
        elements_of(value).size() != type->elements().size())
        return {};
    std::vector<c10::IValue> items;
    for (const c10::TypePtr &item_type : type->elements()) {
        Conformed conformed = conform(elements_of(value)[items.size()], item_type);
        if (!conformed)
            return {};
        items.push_back(std::move(*conformed));
    }
    return c10::IValue(type->name() ? c10::ivalue::Tuple::createNamed(std::move(items), type)
                                    : c10::ivalue::Tuple::create(std::move(items)));
}

Conformed conform_dict(const c10::IValue &value, const c10::DictType &type)
{
    if (!value.isGenericDict())
        return {};
    c10::impl::GenericDict dict(type.getKeyType(), type.getValueType());
    for (const auto &entry : value.toGenericDict()) {
        Conformed key = conform(entry.key(), type.getKeyType());
        Conformed item = conform(entry.value(), type.getValueType());
        if (!key || !item)
            return {};
        dict.insert(std::move(*key), std::move(*item));
    }
    return c10::IValue(dict);
}

Conformed conform_union(const c10::IValue &value, const c10::TypePtr &type)
{
    for (const c10::TypePtr &member : type->containedTypes()) {
        if (Conformed conformed = conform(value, member))
            return conformed;
    }
    return {};
}

} // namespace

Conformed conform(const c10::IValue &value, const c10::TypePtr &type)
{
    const c10::TypePtr actual = plain_type(value);
    if (actual == type || actual->isSubtypeOf(*type))
        return value;
    switch (type->kind()) {
    case c10::TypeKind::TensorType:
        return value.isTensor() ? Conformed(value) : Conformed();
    case c10::TypeKind::NumberType:
        return value.isBool() ? Conformed(value) : Conformed();
    case c10::TypeKind::FloatType:
        return value.isInt() ? Conformed(static_cast<double>(value.toInt())) : Conformed();
    case c10::TypeKind::ComplexType:
        return value.isInt() || value.isDouble() ? Conformed(value.toScalar().toComplexDouble())
                                                 : Conformed();
    case c10::TypeKind::DeviceObjType:
        return value.isString() ? Conformed(c10::Device(value.toStringRef())) : Conformed();
    case c10::TypeKind::ListType:
        return conform_list(value, type->containedType(0));
    case c10::TypeKind::TupleType:
        return conform_tuple(value, type->expect<c10::TupleType>());
    case c10::TypeKind::DictType:
        return conform_dict(value, type->expectRef<c10::DictType>());
    case c10::TypeKind::OptionalType:
    case c10::TypeKind::UnionType:
        return conform_union(value, type);
    default:
        return {};
    }
}

c10::IValue conform_or_throw(const c10::IValue &value, const c10::TypePtr &type, const char *role,
                             const std::string &name)
{
    Conformed conformed = conform(value, type);
    if (!conformed)
        throw Failure(TCH_ERR_TYPE, c10::str(role, " '", name, "' must be ", type->annotation_str(),
                                             ", not ", plain_type(value)->annotation_str()));
    return std::move(*conformed);
}

} // namespace bridge

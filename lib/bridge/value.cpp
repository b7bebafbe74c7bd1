// IValues from C data and back.
#include <algorithm>

#include <ATen/core/jit_type.h>

#include "bridge/convert.hpp"

namespace bridge
{
namespace
{

template <typename Item>
c10::ArrayRef<Item> items_of(const bridge_arg &arg)
{
    return {static_cast<const Item *>(arg.list.data), arg.list.count};
}

template <typename Item, typename Convert>
c10::IValue make_list(const c10::TypePtr &item_type, c10::ArrayRef<Item> items, Convert convert)
{
    c10::impl::GenericList list(item_type);
    list.reserve(items.size());
    for (const Item &item : items)
        list.emplace_back(convert(item));
    return list;
}

// Without gnu::flatten, each item of a list costs a function call.
template <typename Number>
[[gnu::flatten]] c10::IValue list_of_numbers(const bridge_arg &arg)
{
    return c10::List<Number>(items_of<Number>(arg));
}

c10::IValue tensor_or_none(bridge_tensor *tensor)
{
    return tensor != nullptr ? c10::IValue(to_tensor(tensor)) : c10::IValue();
}

bridge_arg number_arg(tch_scalar number)
{
    bridge_arg arg{};
    arg.kind = BRIDGE_ARG_NUMBER;
    arg.number = number;
    return arg;
}

// IValue's own == would compare tensors by their elements, and throw if there are several.
bool same_content(const c10::IValue &a, const c10::IValue &b)
{
    if ((a.isList() && b.isList()) || (a.isTuple() && b.isTuple())) {
        const c10::ArrayRef<c10::IValue> left = elements_of(a), right = elements_of(b);
        return std::equal(left.begin(), left.end(), right.begin(), right.end(), same_content);
    }
    if (a.isGenericDict() && b.isGenericDict()) {
        const c10::impl::GenericDict left = a.toGenericDict(), right = b.toGenericDict();
        return left.size() == right.size() &&
               std::all_of(left.begin(), left.end(), [&](const auto &entry) {
                   return right.contains(entry.key()) &&
                          same_content(entry.value(), right.at(entry.key()));
               });
    }
    if (a.isComplexDouble() && b.isComplexDouble())
        return a.toComplexDouble() == b.toComplexDouble();
    return a.isTensor() ? b.isTensor() && a.toTensor().is_same(b.toTensor()) : a == b;
}

} // namespace

c10::TypePtr plain_type(const c10::IValue &value)
{
    if (value.isTensor())
        return c10::TensorType::get();
    if (!value.isTuple() || value.toTupleRef().type()->name())
        return value.type();
    std::vector<c10::TypePtr> types;
    for (const c10::IValue &item : elements_of(value))
        types.push_back(plain_type(item));
    return c10::TupleType::create(std::move(types));
}

c10::ArrayRef<c10::IValue> elements_of(const c10::IValue &sequence)
{
    return sequence.isList() ? sequence.toListRef() : sequence.toTupleRef().elements().asArrayRef();
}

c10::TypePtr common_type(c10::ArrayRef<const bridge_value *> items)
{
    // TorchScript takes `[]` for a list of tensors too.
    if (items.empty())
        return c10::TensorType::get();
    c10::TypePtr common = plain_type(ivalue_of(items[0]));
    for (const bridge_value *item : items.slice(1)) {
        const c10::TypePtr type = plain_type(ivalue_of(item));
        if (type == common)
            continue;
        const auto unified = c10::unifyTypes(common, type);
        if (!unified)
            return c10::AnyType::get();
        common = *unified;
    }
    return common;
}

c10::Scalar to_scalar(const tch_scalar &number)
{
    switch (number.kind) {
    case TCH_SCALAR_INT:
        return number.integer;
    case TCH_SCALAR_BOOL:
        return number.integer != 0;
    case TCH_SCALAR_COMPLEX:
        return c10::complex<double>(number.real, number.imaginary);
    default:
        return number.real;
    }
}

c10::IValue to_ivalue(const bridge_arg &arg)
{
    switch (arg.kind) {
    case BRIDGE_ARG_TENSOR:
        return to_tensor(arg.tensor);
    case BRIDGE_ARG_NUMBER:
        return to_scalar(arg.number);
    case BRIDGE_ARG_STRING:
        return std::string(static_cast<const char *>(arg.list.data), arg.list.count);
    case BRIDGE_ARG_DEVICE:
        return to_device(arg.device);
    case BRIDGE_ARG_STORAGE:
        return to_tensor(arg.tensor).storage();
    case BRIDGE_ARG_DTYPE:
        return to_scalar_type(static_cast<tch_dtype>(arg.choice));
    case BRIDGE_ARG_LAYOUT:
        return to_layout(static_cast<tch_layout>(arg.choice));
    case BRIDGE_ARG_MEMORY_FORMAT:
        return to_memory_format(static_cast<tch_memory_format>(arg.choice));
    case BRIDGE_ARG_INTS:
        return list_of_numbers<int64_t>(arg);
    case BRIDGE_ARG_REPEATED_INT:
        return std::vector<int64_t>(arg.repeated.count, arg.repeated.integer);
    case BRIDGE_ARG_FLOATS:
        return list_of_numbers<double>(arg);
    case BRIDGE_ARG_SCALARS:
        return make_list(c10::NumberType::get(), items_of<tch_scalar>(arg), to_scalar);
    case BRIDGE_ARG_TENSORS:
        return make_list(c10::TensorType::get(), items_of<bridge_tensor *>(arg), to_tensor);
    case BRIDGE_ARG_MAYBE_TENSORS:
        return make_list(c10::OptionalType::ofTensor(), items_of<bridge_tensor *>(arg),
                         tensor_or_none);
    case BRIDGE_ARG_VALUE:
        return ivalue_of(arg.value);
    case BRIDGE_ARG_NONE:
    case BRIDGE_ARG_DEFAULT:
        break;
    }
    return {};
}

} // namespace bridge

using namespace bridge;

bool bridge_value_make(bridge_context *context, const bridge_arg *arg, bridge_value *value)
{
    return attempt(context, [&] { hand_over(to_ivalue(*arg), value); });
}

void bridge_value_copy(const bridge_value *from, bridge_value *to)
{
    hand_over(ivalue_of(from), to);
}

void bridge_value_clear(bridge_value *value)
{
    ivalue_of(value) = c10::IValue();
}

tch_value_kind bridge_value_kind(const bridge_value *value)
{
    const c10::IValue &v = ivalue_of(value);
    if (v.isTensor())
        return v.toTensor().defined() ? TCH_VALUE_TENSOR : TCH_VALUE_NONE;
    using Test = bool (c10::IValue::*)() const;
    static constexpr std::pair<Test, tch_value_kind> tests[] = {
        {&c10::IValue::isNone, TCH_VALUE_NONE},
        {&c10::IValue::isInt, TCH_VALUE_INT},
        {&c10::IValue::isDouble, TCH_VALUE_FLOAT},
        {&c10::IValue::isBool, TCH_VALUE_BOOL},
        {&c10::IValue::isList, TCH_VALUE_LIST},
        {&c10::IValue::isTuple, TCH_VALUE_TUPLE},
        {&c10::IValue::isString, TCH_VALUE_STRING},
        {&c10::IValue::isGenericDict, TCH_VALUE_DICT},
        {&c10::IValue::isComplexDouble, TCH_VALUE_COMPLEX},
        {&c10::IValue::isDevice, TCH_VALUE_DEVICE},
        {&c10::IValue::isEnum, TCH_VALUE_ENUM},
        {&c10::IValue::isObject, TCH_VALUE_OBJECT},
        {&c10::IValue::isCapsule, TCH_VALUE_CAPSULE},
        {&c10::IValue::isGenerator, TCH_VALUE_GENERATOR},
    };
    for (const auto &[test, kind] : tests) {
        if ((v.*test)())
            return kind;
    }
    return TCH_VALUE_OTHER;
}

bridge_arg bridge_value_view(const bridge_value *value)
{
    const c10::IValue &v = ivalue_of(value);
    bridge_arg arg{};
    if (v.isTensor()) {
        arg.tensor = peek(v.toTensor());
        arg.kind = arg.tensor != nullptr ? BRIDGE_ARG_TENSOR : BRIDGE_ARG_NONE;
    } else if (v.isInt()) {
        arg = number_arg(TCH_INT(v.toInt()));
    } else if (v.isDouble()) {
        arg = number_arg(TCH_FLOAT(v.toDouble()));
    } else if (v.isBool()) {
        arg = number_arg(TCH_BOOL(v.toBool()));
    } else if (v.isComplexDouble()) {
        arg = number_arg(TCH_COMPLEX(v.toComplexDouble().real(), v.toComplexDouble().imag()));
    } else if (v.isString()) {
        arg.kind = BRIDGE_ARG_STRING;
        arg.list = {v.toStringRef().c_str(), v.toStringRef().size()};
    } else if (v.isDevice()) {
        arg.kind = BRIDGE_ARG_DEVICE;
        arg.device = from_device(v.toDevice());
    } else if (!v.isNone()) {
        arg.kind = BRIDGE_ARG_VALUE;
        arg.value = value;
    }
    return arg;
}

bridge_tensor *bridge_value_take_tensor(bridge_value *value)
{
    c10::IValue taken = std::move(ivalue_of(value));
    return taken.isTensor() ? hand_over(std::move(taken).toTensor()) : nullptr;
}

bool bridge_value_list(bridge_context *context, const bridge_value *const *items, size_t count,
                       bridge_value *list)
{
    return attempt(context, [&] {
        const c10::ArrayRef<const bridge_value *> all(items, count);
        hand_over(make_list(common_type(all), all,
                            [](const bridge_value *item) { return ivalue_of(item); }),
                  list);
    });
}

bool bridge_value_tuple(bridge_context *context, const bridge_value *const *items, size_t count,
                        bridge_value *tuple)
{
    return attempt(context, [&] {
        std::vector<c10::IValue> elements;
        elements.reserve(count);
        for (size_t i = 0; i < count; i++)
            elements.push_back(ivalue_of(items[i]));
        hand_over(c10::ivalue::Tuple::create(std::move(elements)), tuple);
    });
}

size_t bridge_value_count(const bridge_value *sequence)
{
    return elements_of(ivalue_of(sequence)).size();
}

void bridge_value_item(const bridge_value *sequence, size_t index, bridge_value *item)
{
    hand_over(elements_of(ivalue_of(sequence))[index], item);
}

const char *bridge_value_type_name(bridge_context *context, const bridge_value *value)
{
    const char *name = nullptr;
    attempt(context,
            [&] { name = reserve_text(context, plain_type(ivalue_of(value))->annotation_str()); });
    return name;
}

bool bridge_value_equals(const bridge_value *a, const bridge_value *b)
{
    try {
        return same_content(ivalue_of(a), ivalue_of(b));
    } catch (...) {
        return false;
    }
}

uint64_t bridge_value_hash(const bridge_value *value)
{
    const c10::IValue &v = ivalue_of(value);
    if (v.isInt() || v.isDouble() || v.isBool() || v.isString() || v.isTensor())
        return c10::IValue::hash(v);
    if (v.isObject())
        return std::hash<const void *>()(&v.toObjectRef());
    return v.isList() || v.isTuple() ? elements_of(v).size() : 0;
}

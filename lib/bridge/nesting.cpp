// Splitting a value into its tensors and the tuples, lists and dicts that hold them, and joining
// them again.
#include "bridge/nesting.h"

#include <algorithm>
#include <vector>

#include <ATen/EmptyTensor.h>
#include <c10/util/hash.h>

#include "bridge/watch.hpp"

namespace bridge
{
namespace
{

// Copies a value's containers, and replaces each other value in them with what `leaf` returns for
// it.
template <typename Leaf>
c10::IValue rebuild(const c10::IValue &value, Leaf &leaf)
{
    if (value.isTuple()) {
        std::vector<c10::IValue> items;
        for (const c10::IValue &item : elements_of(value))
            items.push_back(rebuild(item, leaf));
        const c10::TupleTypePtr type = value.toTupleRef().type();
        return type->name() ? c10::ivalue::Tuple::createNamed(std::move(items), type)
                            : c10::ivalue::Tuple::create(std::move(items));
    }
    if (value.isList()) {
        const c10::impl::GenericList list(value.toList().elementType());
        for (const c10::IValue &item : elements_of(value))
            list.push_back(rebuild(item, leaf));
        return list;
    }
    if (!value.isGenericDict())
        return leaf(value);
    const c10::impl::GenericDict given = value.toGenericDict();
    const c10::impl::GenericDict dict(given.keyType(), given.valueType());
    for (const auto &entry : given)
        dict.insert(entry.key(), rebuild(entry.value(), leaf));
    return dict;
}

bool is_same_nesting(const c10::IValue &a, const c10::IValue &b)
{
    if ((a.isTuple() && b.isTuple()) || (a.isList() && b.isList())) {
        const auto left = elements_of(a);
        const auto right = elements_of(b);
        return std::equal(left.begin(), left.end(), right.begin(), right.end(), is_same_nesting);
    }
    if (a.isGenericDict() && b.isGenericDict()) {
        const auto left = a.toGenericDict();
        const auto right = b.toGenericDict();
        return std::equal(
            left.begin(), left.end(), right.begin(), right.end(), [](const auto &x, const auto &y) {
                return is_same_nesting(x.key(), y.key()) && is_same_nesting(x.value(), y.value());
            });
    }
    if ((a.isString() && b.isString()) || (a.isEnum() && b.isEnum()))
        return a == b;
    return (a.isTensor() && b.isTensor()) || is_identical(a, b);
}

size_t hash_of(const c10::IValue &value)
{
    size_t hash = value.isInt() || value.isDouble() || value.isBool() || value.isString()
                      ? c10::IValue::hash(value)
                      : 0;
    if (value.isTuple() || value.isList()) {
        for (const c10::IValue &item : elements_of(value))
            hash = c10::hash_combine(hash, hash_of(item));
    } else if (value.isGenericDict()) {
        for (const auto &entry : value.toGenericDict())
            hash = c10::hash_combine(hash + hash_of(entry.key()), hash_of(entry.value()));
    }
    return hash;
}

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_nesting_split(bridge_context *context, const bridge_value *value, bridge_parts *parts)
{
    return attempt(context, [&] {
        std::vector<at::Tensor> tensors;
        bool has_objects = false;
        const at::Tensor blank = at::detail::empty_cpu({0}, at::kFloat);
        const auto take = [&](const c10::IValue &leaf) {
            has_objects = has_objects || (leaf.isPtrType() && !leaf.isTensor() &&
                                          !leaf.isString() && !leaf.isEnum());
            if (!leaf.isTensor())
                return leaf;
            tensors.push_back(leaf.toTensor());
            return c10::IValue(blank);
        };
        c10::IValue nesting = rebuild(ivalue_of(value), take);
        parts->tensors = reserve<bridge_tensor *>(context, tensors.size());
        parts->count = 0;
        parts->has_objects = has_objects;
        for (at::Tensor &tensor : tensors)
            parts->tensors[parts->count++] = hand_over(std::move(tensor));
        hand_over(std::move(nesting), &parts->nesting);
    });
}

bool bridge_nesting_join(bridge_context *context, const bridge_value *nesting,
                         bridge_tensor *const *tensors, bridge_value *value)
{
    return attempt(context, [&] {
        const auto give = [&](const c10::IValue &leaf) {
            return leaf.isTensor() ? c10::IValue(to_tensor(*tensors++)) : leaf;
        };
        hand_over(rebuild(ivalue_of(nesting), give), value);
    });
}

bool bridge_nesting_is_same(const bridge_value *a, const bridge_value *b)
{
    return is_same_nesting(ivalue_of(a), ivalue_of(b));
}

uint64_t bridge_nesting_hash(const bridge_value *nesting)
{
    return hash_of(ivalue_of(nesting));
}

bool bridge_tensor_is_alone(bridge_tensor *tensor)
{
    const at::Tensor t = to_tensor(tensor);
    // The base of a view has the storage too.
    const bool has_private_base = t.is_view() && t._base().use_count() == 1;
    return t.use_count() == 2 &&
           (!t.has_storage() || t.storage().use_count() == (has_private_base ? 2 : 1));
}

// Dicts, lists of numbers, enum members and capsules, and copying whatever holds other values.
#include <unordered_map>

#include "bridge/sequence.h"
#include "bridge/type.hpp"

namespace bridge
{
namespace
{

class Capsule final : public torch::CustomClassHolder
{
public:
    Capsule(void *pointer, tch_destructor destructor) : pointer_(pointer), destructor_(destructor)
    {
    }
    Capsule(const Capsule &) = delete;
    ~Capsule() override
    {
        if (destructor_ != nullptr)
            destructor_(pointer_);
    }
    void *pointer() const { return pointer_; }

private:
    void *pointer_;
    tch_destructor destructor_;
};

// Makes deep copies. IValue::deepcopy would do, but in 1.13 it gives two views of one storage the
// same copy.
class Copier
{
public:
    c10::IValue copy(const c10::IValue &value)
    {
        if (value.isCapsule())
            throw Failure(TCH_ERR_UNSUPPORTED,
                          "a capsule cannot be copied, nor can an object that holds one");
        if (!value.isTensor() && !value.isList() && !value.isTuple() && !value.isGenericDict() &&
            !value.isObject())
            return value;
        const void *identity =
            value.isTensor() ? value.toTensor().unsafeGetTensorImpl() : value.internalToPointer();
        if (const auto known = copies_.find(identity); known != copies_.end())
            return known->second;
        c10::IValue made = copy_content(value);
        return copies_[identity] = std::move(made);
    }

private:
    c10::IValue copy_content(const c10::IValue &value)
    {
        if (value.isTensor()) {
            const at::Tensor &tensor = value.toTensor();
            return tensor.defined()
                       ? tensor.detach().clone().set_requires_grad(tensor.requires_grad())
                       : tensor;
        }
        if (value.isObject())
            return copy_object(value);
        if (value.isGenericDict()) {
            c10::impl::GenericDict dict = value.toGenericDict().copy();
            for (const auto &entry : dict)
                entry.setValue(copy(entry.value()));
            return dict;
        }
        std::vector<c10::IValue> items;
        for (const c10::IValue &item : elements_of(value))
            items.push_back(copy(item));
        if (value.isTuple())
            return c10::ivalue::Tuple::createNamed(std::move(items),
                                                   plain_type(value)->expect<c10::TupleType>());
        c10::impl::GenericList list(value.toList().elementType());
        for (c10::IValue &item : items)
            list.push_back(std::move(item));
        return list;
    }

    c10::IValue copy_object(const c10::IValue &value)
    {
        // A class from C++, such as a quantized layer's packed weights, copies itself.
        const c10::ivalue::Object &object = value.toObjectRef();
        if (object.type()->hasMethod("__getstate__") && object.type()->hasMethod("__setstate__"))
            return value.deepcopy();
        const auto made = object.copy();
        for (size_t slot = 0; slot < object.slots().size(); slot++)
            made->setSlot(slot, copy(object.getSlot(slot)));
        return made;
    }

    std::unordered_map<const void *, c10::IValue> copies_;
};

} // namespace

c10::IValue deep_copy(const c10::IValue &value)
{
    return Copier().copy(value);
}

} // namespace bridge

using namespace bridge;

// Without gnu::flatten, IValue's accessors are not inlined, and take most of the time.
[[gnu::flatten]] size_t bridge_sequence_read_ints(const bridge_value *sequence, int64_t *out)
{
    const c10::ArrayRef<c10::IValue> items = elements_of(ivalue_of(sequence));
    size_t count = 0;
    for (; count < items.size() && items[count].isInt(); count++)
        out[count] = items[count].toInt();
    return count;
}

[[gnu::flatten]] size_t bridge_sequence_read_floats(const bridge_value *sequence, double *out)
{
    size_t count = 0;
    for (const c10::IValue &item : elements_of(ivalue_of(sequence))) {
        if (!item.isDouble() && !item.isInt())
            break;
        out[count++] = item.isInt() ? static_cast<double>(item.toInt()) : item.toDouble();
    }
    return count;
}

bool bridge_value_deep_copy(bridge_context *context, const bridge_value *value, bridge_value *copy)
{
    return run(context, [&] { hand_over(deep_copy(ivalue_of(value)), copy); });
}

bool bridge_dict_new(bridge_context *context, const bridge_value *const *keys,
                     const bridge_value *const *items, size_t count, bridge_value *dict)
{
    return attempt(context, [&] {
        const c10::TypePtr key_type =
            count > 0 ? common_type({keys, count}) : c10::StringType::get();
        c10::impl::GenericDict made(key_type, common_type({items, count}));
        for (size_t i = 0; i < count; i++) {
            const c10::IValue &key = ivalue_of(keys[i]);
            if (!key.isString() && !key.isScalar() && !key.isDevice() && !key.isTensor())
                throw Failure(TCH_ERR_TYPE,
                              "a dict's keys cannot be " + plain_type(key)->annotation_str());
            if (!made.insert(key, ivalue_of(items[i])).second)
                throw Failure(TCH_ERR_ARGUMENT, c10::str("key ", i, " repeats an earlier one"));
        }
        hand_over(made, dict);
    });
}

size_t bridge_dict_count(const bridge_value *dict)
{
    return ivalue_of(dict).toGenericDict().size();
}

void bridge_dict_entries(const bridge_value *dict, bridge_value *keys, bridge_value *items)
{
    for (const auto &entry : ivalue_of(dict).toGenericDict()) {
        if (keys != nullptr)
            hand_over(entry.key(), keys++);
        if (items != nullptr)
            hand_over(entry.value(), items++);
    }
}

bool bridge_dict_find(bridge_context *context, const bridge_value *dict, const bridge_value *key,
                      bridge_value *item)
{
    bool found = false;
    attempt(context, [&] {
        const c10::impl::GenericDict entries = ivalue_of(dict).toGenericDict();
        const auto entry =
            entries.find(conform_or_throw(ivalue_of(key), entries.keyType(), "argument", "key"));
        found = entry != entries.end();
        if (found)
            hand_over(entry->value(), item);
    });
    return found;
}

bool bridge_dict_put(bridge_context *context, const bridge_value *dict, const bridge_value *key,
                     const bridge_value *item)
{
    return attempt(context, [&] {
        ivalue_of(dict).toGenericDict().insert_or_assign(ivalue_of(key), ivalue_of(item));
    });
}

const char *bridge_enum_name(bridge_context *context, const bridge_value *member)
{
    const char *name = nullptr;
    attempt(context,
            [&] { name = reserve_text(context, ivalue_of(member).toEnumHolder()->name()); });
    return name;
}

void bridge_enum_value(const bridge_value *member, bridge_value *value)
{
    hand_over(ivalue_of(member).toEnumHolder()->value(), value);
}

bool bridge_capsule_new(bridge_context *context, void *pointer, tch_destructor destructor,
                        bridge_value *capsule)
{
    const bool made = attempt(context, [&] {
        hand_over(c10::IValue::make_capsule(c10::make_intrusive<Capsule>(pointer, destructor)),
                  capsule);
    });
    if (!made && destructor != nullptr)
        destructor(pointer);
    return made;
}

bool bridge_capsule_open(const bridge_value *capsule, void **pointer)
{
    const c10::IValue &value = ivalue_of(capsule);
    const auto *ours =
        value.isCapsule() ? dynamic_cast<const Capsule *>(value.toCapsule().get()) : nullptr;
    if (ours != nullptr)
        *pointer = ours->pointer();
    return ours != nullptr;
}

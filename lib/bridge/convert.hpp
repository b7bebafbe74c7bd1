// Conversions between the bridge's C types and libtorch's.
#ifndef BRIDGE_CONVERT_HPP
#define BRIDGE_CONVERT_HPP

#include <new>
#include <optional>
#include <utility>

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include "bridge/call.hpp"
#include "bridge/value.h"

namespace bridge
{

static_assert(sizeof(c10::IValue) <= sizeof(bridge_value));
static_assert(alignof(c10::IValue) <= alignof(bridge_value));
static_assert(static_cast<int>(c10::DeviceType::CPU) == BRIDGE_CPU);

inline c10::TensorImpl *impl_of(bridge_tensor *tensor)
{
    return reinterpret_cast<c10::TensorImpl *>(tensor);
}

// Adds a reference.
inline at::Tensor to_tensor(bridge_tensor *tensor)
{
    using Pointer = c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
    return tensor != nullptr ? at::Tensor(Pointer::reclaim_copy(impl_of(tensor))) : at::Tensor();
}

// A tensor that C holds for longer than this lives, so that no reference needs counting.
class Borrowed
{
public:
    explicit Borrowed(bridge_tensor *tensor)
        : tensor_(c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim(
              impl_of(tensor)))
    {
    }
    Borrowed(const Borrowed &) = delete;
    ~Borrowed() { tensor_.unsafeReleaseTensorImpl(); }

    const at::Tensor &operator*() const { return tensor_; }
    const at::Tensor *operator->() const { return &tensor_; }

private:
    at::Tensor tensor_;
};

// A tensor with any other key is sparse, quantized, lazy, wrapped or not on the CPU.
inline bool has_plain_keys(const at::Tensor &tensor)
{
    constexpr c10::DispatchKeySet plain({c10::DispatchKey::CPU, c10::DispatchKey::AutogradCPU,
                                         c10::DispatchKey::ADInplaceOrView,
                                         c10::DispatchKey::AutocastCPU});
    return (tensor.key_set() | plain) == plain;
}

// Adds no reference.
inline bridge_tensor *peek(const at::Tensor &tensor)
{
    return tensor.defined() ? reinterpret_cast<bridge_tensor *>(tensor.unsafeGetTensorImpl())
                            : nullptr;
}

// Gives the reference to C.
inline bridge_tensor *hand_over(at::Tensor tensor)
{
    return tensor.defined() ? reinterpret_cast<bridge_tensor *>(tensor.unsafeReleaseTensorImpl())
                            : nullptr;
}

inline const c10::IValue &ivalue_of(const bridge_value *value)
{
    return *std::launder(reinterpret_cast<const c10::IValue *>(value));
}

inline c10::IValue &ivalue_of(bridge_value *value)
{
    return *std::launder(reinterpret_cast<c10::IValue *>(value));
}

// `place` holds nothing yet.
inline void hand_over(c10::IValue value, bridge_value *place)
{
    new (place) c10::IValue(std::move(value));
}

inline c10::Device to_device(bridge_device device)
{
    return {static_cast<c10::DeviceType>(device.type), device.index};
}

inline bridge_device from_device(c10::Device device)
{
    return {static_cast<int8_t>(device.type()), static_cast<int8_t>(device.index())};
}

inline c10::IntArrayRef to_ints(tch_ints ints)
{
    return {ints.data, ints.count};
}

inline tch_ints from_ints(c10::IntArrayRef ints)
{
    return {ints.data(), ints.size()};
}

// Each throws TCH_ERR_UNSUPPORTED for a member that the other side lacks.
c10::ScalarType to_scalar_type(tch_dtype dtype);
tch_dtype from_scalar_type(c10::ScalarType type);
c10::Layout to_layout(tch_layout layout);
tch_layout from_layout(c10::Layout layout);
c10::MemoryFormat to_memory_format(tch_memory_format format);
tch_memory_format from_memory_format(c10::MemoryFormat format);
tch_qscheme from_qscheme(c10::QScheme scheme);

c10::Scalar to_scalar(const tch_scalar &number);
c10::IValue to_ivalue(const bridge_arg &arg);

// Without a tensor's sizes, which IValue::type() would record.
c10::TypePtr plain_type(const c10::IValue &value);

// The narrowest type that holds all of the items.
c10::TypePtr common_type(c10::ArrayRef<const bridge_value *> items);

// Of a list or a tuple.
c10::ArrayRef<c10::IValue> elements_of(const c10::IValue &sequence);

// The value as `type`, converted as Python's binding would: an int to a float, a tuple to a list.
std::optional<c10::IValue> conform(const c10::IValue &value, const c10::TypePtr &type);

// The same, or TCH_ERR_TYPE with a message such as "argument 'x' must be int, not str".
c10::IValue conform_or_throw(const c10::IValue &value, const c10::TypePtr &type, const char *role,
                             const std::string &name);

} // namespace bridge

#endif

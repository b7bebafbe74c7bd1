// Looking at a tensor's storage, and laying new tensors over one.
#include "backend/tensor.h"

#include <ATen/ops/_empty_affine_quantized.h>
#include <ATen/ops/_empty_per_channel_affine_quantized.h>

#include "bridge/convert.hpp"

namespace bridge
{
namespace
{

static_assert(static_cast<int>(c10::DeviceType::CUDA) == BRIDGE_CUDA);

at::Tensor plain_over(c10::Storage storage, c10::ScalarType type)
{
    const c10::DispatchKey key = c10::computeDispatchKey(type, c10::kStrided, storage.device());
    return at::detail::make_tensor<c10::TensorImpl>(std::move(storage), c10::DispatchKeySet(key),
                                                    c10::scalarTypeToTypeMeta(type));
}

at::Tensor quantized_over(const c10::Storage &storage, c10::ScalarType type,
                          const bridge_quantizer &with)
{
    const at::TensorOptions options = at::dtype(type).device(storage.device());
    at::Tensor tensor =
        with.scales != nullptr
            ? at::_empty_per_channel_affine_quantized(
                  {0}, to_tensor(with.scales), to_tensor(with.zero_points), with.axis, options)
            : at::_empty_affine_quantized({0}, options, with.scale, with.zero_point);
    tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(storage);
    return tensor;
}

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_storage_describe(bridge_context *context, bridge_tensor *tensor,
                             bridge_storage_info *info)
{
    return attempt(context, [&] {
        const at::Tensor t = to_tensor(tensor);
        *info = {t.storage().unsafeGetStorageImpl(),
                 t.storage().data(),
                 t.storage().nbytes(),
                 t.storage_offset(),
                 t.is_meta() ? nullptr : t.data_ptr(),
                 t.is_conj() || t.is_neg()};
    });
}

bridge_tensor *bridge_storage_view(bridge_context *context, bridge_tensor *tensor,
                                   const bridge_view *view)
{
    bridge_tensor *result = nullptr;
    run(context, [&] {
        const c10::Storage &storage = impl_of(tensor)->storage();
        const c10::ScalarType type = to_scalar_type(view->dtype);
        at::Tensor made = view->quantizer != nullptr
                              ? quantized_over(storage, type, *view->quantizer)
                              : plain_over(storage, type);
        c10::TensorImpl *impl = made.unsafeGetTensorImpl();
        impl->set_sizes_and_strides(to_ints(view->shape), to_ints(view->strides));
        impl->set_storage_offset(view->offset);
        impl->_set_conj(view->is_conjugated);
        impl->_set_neg(view->is_negated);
        result = hand_over(std::move(made));
    });
    return result;
}

bridge_tensor *bridge_storage_borrow(bridge_context *context, void *data, size_t bytes,
                                     bridge_device device, void (*release)(void *), void *owner)
{
    std::unique_ptr<void, void (*)(void *)> ownership(owner, release);
    bridge_tensor *result = nullptr;
    run(context, [&] {
        const c10::Device where = to_device(device);
        c10::Storage storage(c10::Storage::use_byte_size_t(), bytes,
                             c10::DataPtr(data, ownership.release(), release, where));
        at::Tensor made = plain_over(std::move(storage), at::kByte);
        made.unsafeGetTensorImpl()->set_sizes_contiguous({static_cast<int64_t>(bytes)});
        result = hand_over(std::move(made));
    });
    return result;
}

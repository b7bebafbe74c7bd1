#include "bridge/shortcut.h"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <c10/core/DefaultDtype.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>

#include "bridge/writes.hpp"

namespace bridge
{
namespace
{

bool is_plain(const bridge_context &context, const at::Tensor &tensor)
{
    if (!has_plain_keys(tensor) || tensor.numel() == 0)
        return false;
    return tensor.unsafeGetTensorImpl()->autograd_meta() == nullptr ||
           (!(context.grad && !context.inference && tensor.requires_grad()) &&
            !tensor._fw_grad(0).defined());
}

// What libtorch's own views record, which decides whether writing to them can be differentiated.
torch::autograd::CreationMeta creation_in(const bridge_context &context, bool is_piece)
{
    using torch::autograd::CreationMeta;
    if (context.inference)
        return CreationMeta::INFERENCE_MODE;
    if (!context.grad)
        return CreationMeta::NO_GRAD_MODE;
    return is_piece ? CreationMeta::MULTI_OUTPUT_NODE : CreationMeta::DEFAULT;
}

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_is_watched(void)
{
    const c10::impl::LocalDispatchKeySet keys = *this_thread().keys;
    return (keys.included_ | c10::default_included_set).remove(generator_key) !=
               c10::default_included_set ||
           keys.excluded_.has(c10::DispatchKey::ADInplaceOrView) || has_foreign_observer();
}

bool bridge_plain_placement(const bridge_context *context, bridge_tensor *tensor,
                            bridge_placement *placement)
{
    const Borrowed t(tensor);
    if (!is_plain(*context, *t))
        return false;
    *placement = {from_ints(t->sizes()), t->strides().data(), t->storage_offset()};
    return true;
}

bridge_tensor *bridge_plain_view(bridge_context *context, bridge_tensor *tensor,
                                 const bridge_placement *placement, bool is_piece)
{
    bridge_tensor *result = nullptr;
    attempt(context, [&] {
        const Borrowed base(tensor);
        at::Tensor view = at::detail::make_tensor<c10::TensorImpl>(
            c10::TensorImpl::VIEW, c10::Storage(base->storage()), base->key_set(), base->dtype());
        c10::TensorImpl *impl = view.unsafeGetTensorImpl();
        impl->set_sizes_and_strides(to_ints(placement->shape),
                                    c10::IntArrayRef(placement->strides, placement->shape.count));
        impl->set_storage_offset(placement->offset);
        if (!base->is_inference())
            view = compat::track_view(*base, view, creation_in(*context, is_piece));
        result = hand_over(std::move(view));
    });
    return result;
}

bridge_tensor *bridge_plain_detach(bridge_context *context, bridge_tensor *tensor)
{
    bridge_tensor *result = nullptr;
    attempt(context, [&] {
        if (!has_plain_keys(*Borrowed(tensor)))
            return;
        // The result is an inference tensor only if the original is. The guard keeps libtorch from
        // making a version counter that would be replaced at once.
        const CreationGuard creating(true);
        const c10::TensorImpl *impl = impl_of(tensor);
        result =
            hand_over(at::Tensor(impl->shallow_copy_and_detach(impl->version_counter(), false)));
    });
    return result;
}

bool bridge_plain_floats(const bridge_context *context, bridge_tensor *tensor,
                         bridge_floats *floats)
try {
    const Borrowed t(tensor);
    if (t->scalar_type() != at::kFloat || !is_plain(*context, *t) || !t->is_contiguous())
        return false;
    *floats = {static_cast<float *>(t->data_ptr()), t->numel(), from_ints(t->sizes())};
    return floats->data != nullptr;
} catch (...) {
    // The storage cannot be read, so the call goes to libtorch, whose error says why.
    return false;
}

bool bridge_defaults_to_floats(void)
{
    return c10::get_default_dtype_as_scalartype() == at::kFloat;
}

bool bridge_is_deterministic(void)
{
    return at::globalContext().deterministicAlgorithms();
}

bridge_tensor *bridge_new_plain(bridge_context *context, tch_ints shape, tch_dtype dtype,
                                void **data)
{
    bridge_tensor *result = nullptr;
    attempt(context, [&] {
        const CreationGuard creating(context->inference);
        at::Tensor tensor = at::detail::empty_cpu(to_ints(shape), to_scalar_type(dtype));
        *data = tensor.data_ptr();
        result = hand_over(std::move(tensor));
    });
    return result;
}

bool bridge_plain_overwrite(const bridge_context *context, bridge_tensor *tensor)
{
    note_write(*Borrowed(tensor));
    if (impl_of(tensor)->is_inference())
        return context->inference;
    impl_of(tensor)->bump_version();
    return true;
}

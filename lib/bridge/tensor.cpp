// Making, describing, reading and indexing tensors.
#include "bridge/tensor.h"

#include <cstring>
#include <vector>

#include <ATen/EmptyTensor.h>
#include <ATen/TensorIndexing.h>
#include <ATen/ops/from_blob.h>

#include "bridge/trace.hpp"
#include "bridge/writes.hpp"

namespace bridge
{
namespace
{

void *plain_data(const at::Tensor &tensor)
{
    if (!has_plain_keys(tensor) || !tensor.is_contiguous() || tensor._fw_grad(0).defined() ||
        this_thread().keys->included().has(recorder_key))
        return nullptr;
    return tensor.data_ptr();
}

// A dense tensor of ordinary numbers, unless quantized ones are wanted as they are.
at::Tensor readable(const at::Tensor &tensor, c10::ScalarType wanted)
{
    if (tensor.is_quantized())
        return tensor.scalar_type() == wanted ? tensor.int_repr() : tensor.dequantize();
    return tensor.layout() == c10::kStrided ? tensor : tensor.to_dense();
}

std::vector<at::indexing::TensorIndex> to_index(const bridge_subscript *index, size_t count)
{
    std::vector<at::indexing::TensorIndex> items;
    items.reserve(count);
    for (const bridge_subscript &item : c10::ArrayRef<bridge_subscript>(index, count)) {
        switch (item.kind) {
        case TCH_SUBSCRIPT_AT:
            items.emplace_back(item.start);
            break;
        case TCH_SUBSCRIPT_SLICE:
            items.emplace_back(at::indexing::Slice(item.start, item.stop, item.step));
            break;
        case TCH_SUBSCRIPT_NEW_AXIS:
            items.emplace_back(at::indexing::None);
            break;
        case TCH_SUBSCRIPT_ELLIPSIS:
            items.emplace_back(at::indexing::Ellipsis);
            break;
        case TCH_SUBSCRIPT_PICK:
            items.emplace_back(to_tensor(item.tensor));
            break;
        }
    }
    // C++ refuses an empty index, which in Python means the whole tensor.
    if (items.empty())
        items.emplace_back(at::indexing::Ellipsis);
    return items;
}

} // namespace
} // namespace bridge

using namespace bridge;

bridge_tensor *bridge_tensor_retain(bridge_tensor *tensor)
{
    return hand_over(to_tensor(tensor));
}

void bridge_tensor_release(bridge_tensor *tensor)
{
    if (tensor != nullptr)
        c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim(impl_of(tensor));
}

bool bridge_tensor_describe(bridge_context *context, bridge_tensor *tensor,
                            bridge_tensor_info *info)
{
    return attempt(context, [&] {
        const Borrowed borrowed(tensor);
        const at::Tensor &t = *borrowed;
        if (t.is_nested())
            throw Failure(TCH_ERR_TYPE, "a nested tensor has no one shape: pad or unbind it first");
        info->dtype = from_scalar_type(t.scalar_type());
        info->layout = from_layout(t.layout());
        info->device = from_device(t.device());
        info->shape = from_ints(t.sizes());
        info->strides =
            info->layout == TCH_LAYOUT_STRIDED ? from_ints(t.strides()) : TCH_ABSENT(tch_ints);
        info->numel = t.numel();
        info->requires_grad = t.requires_grad();
        info->data = plain_data(t);
    });
}

bridge_tensor *bridge_tensor_empty(bridge_context *context, tch_ints shape, tch_dtype dtype,
                                   void **data)
{
    bridge_tensor *result = nullptr;
    run(context, [&] {
        at::Tensor tensor = at::detail::empty_cpu(to_ints(shape), to_scalar_type(dtype));
        *data = tensor.data_ptr();
        result = hand_over(std::move(tensor));
    });
    return result;
}

bridge_tensor *bridge_tensor_borrow(bridge_context *context, void *data, tch_dtype dtype,
                                    tch_ints shape, tch_ints strides, void (*release)(void *),
                                    void *owner)
{
    std::unique_ptr<void, void (*)(void *)> ownership(owner, release);
    bridge_tensor *result = nullptr;
    attempt(context, [&] {
        const CreationGuard creating(context->inference);
        const at::TensorOptions options = at::dtype(to_scalar_type(dtype)).device(at::kCPU);
        at::TensorMaker maker = at::for_blob(data, to_ints(shape));
        if (strides.count != SIZE_MAX)
            maker.strides(to_ints(strides));
        result =
            hand_over(maker.context(ownership.release(), release).options(options).make_tensor());
    });
    return result;
}

bridge_tensor *bridge_tensor_to(bridge_context *context, bridge_tensor *tensor, tch_dtype dtype,
                                const bridge_device *device)
{
    bridge_tensor *result = nullptr;
    run(context, [&] {
        const at::Tensor t = to_tensor(tensor);
        result =
            hand_over(t.to(device != nullptr ? to_device(*device) : t.device(),
                           dtype != TCH_DTYPE_DEFAULT ? to_scalar_type(dtype) : t.scalar_type()));
    });
    return result;
}

bool bridge_tensor_read(bridge_context *context, bridge_tensor *tensor, tch_dtype dtype, void *out)
{
    return run(context, [&] {
        trace_read(tensor);
        const TracePause pause;
        const c10::AutoGradMode no_grad(false);
        const c10::ScalarType wanted = to_scalar_type(dtype);
        const at::Tensor source = readable(to_tensor(tensor), wanted);
        const c10::ScalarType stored = c10::isQIntType(wanted) ? source.scalar_type() : wanted;
        at::from_blob(out, source.sizes(), at::dtype(stored)).copy_(source);
    });
}

bool bridge_tensor_mark_written(bridge_context *context, bridge_tensor *tensor)
{
    return run(context, [&] {
        note_write(*Borrowed(tensor));
        impl_of(tensor)->bump_version();
    });
}

void bridge_tensor_note_write(bridge_tensor *tensor)
{
    note_write(*Borrowed(tensor));
}

bridge_tensor *bridge_tensor_index(bridge_context *context, bridge_tensor *tensor,
                                   const bridge_subscript *index, size_t count)
{
    bridge_tensor *result = nullptr;
    run(context, [&] { result = hand_over(to_tensor(tensor).index(to_index(index, count))); });
    return result;
}

bool bridge_tensor_assign(bridge_context *context, bridge_tensor *tensor,
                          const bridge_subscript *index, size_t count, bridge_tensor *value,
                          tch_scalar number)
{
    return run(context, [&] {
        note_write(*Borrowed(tensor));
        if (value != nullptr)
            to_tensor(tensor).index_put_(to_index(index, count), to_tensor(value));
        else
            to_tensor(tensor).index_put_(to_index(index, count), to_scalar(number));
    });
}

bool bridge_tensor_pin(bridge_context *context, bridge_tensor *tensor)
{
    return attempt(context, [&] {
        const c10::Storage &pinned = impl_of(tensor)->storage();
        pinned.unsafeGetStorageImpl()->set_resizable(false);
        mark_shared(*Borrowed(tensor));
        if (bridge_tracer *tracer = bridge_current_tracer())
            tracer->has_exposed_memory = true;
    });
}

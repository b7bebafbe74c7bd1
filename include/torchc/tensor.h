/**
 * @file
 * Making tensors from C data, inspecting them and reading them out.
 */
#ifndef TORCHC_TENSOR_H
#define TORCHC_TENSOR_H

#include <torchc/dtype.h>
#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup tensor Tensors
 * Getting data into and out of tensors. Everything else is an @ref ops "operator".
 *
 * A NULL tensor is ::TCH_ERR_ARGUMENT and another kind of handle is ::TCH_ERR_TYPE, here and in
 * every other module.
 * @{
 */

/**
 * Get the handle that stands for an absent tensor: Python's `None`.
 *
 * Pass it for an optional argument. NULL would not do, since it always means failure.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_tensor_none(void);

/**
 * Make a tensor on the scope's device from a copy of row-major data.
 *
 * @param s      Scope that owns the result.
 * @param data   The elements. For ::TCH_BOOL, any byte but 0 is true.
 * @param bytes  Size of @p data; must be exactly what the elements need, or ::TCH_ERR_RANGE.
 * @param dtype  Element type of @p data and of the result.
 * @param shape  The size of each dimension.
 * @return The tensor.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_tensor_from_data(tch_scope *s, const void *data, size_t bytes,
                                         tch_dtype dtype, tch_ints shape);

/**
 * Make a CPU tensor over your memory, without a copy.
 *
 * The memory must stay valid until @p deallocator is called, which happens exactly once: when the
 * tensor and all its views are gone, or before this call returns if it fails.
 *
 * @param s            Scope that owns the result.
 * @param data         The first element, aligned for @p dtype. A ::TCH_BOOL must be 0 or 1.
 * @param bytes        Size of @p data; less than the elements reach is ::TCH_ERR_RANGE.
 * @param dtype        Element type.
 * @param shape        The size of each dimension.
 * @param strides      Steps in elements, none negative; `TCH_ABSENT(tch_ints)` for row-major.
 * @param deallocator  Frees @p data; NULL if nothing needs to be done.
 * @param context      Passed to @p deallocator.
 * @return The tensor.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_tensor_borrow(tch_scope *s, void *data, size_t bytes, tch_dtype dtype,
                                      tch_ints shape, tch_ints strides, tch_deallocator deallocator,
                                      void *context);

/**
 * Copy a tensor's elements into a buffer, in row-major order.
 *
 * Works for any strides, layout and device, and converts as tch_tensor_to_dtype() does, except
 * that reading complex elements as real ones is ::TCH_ERR_TYPE.
 *
 * @param s      Scope that receives an error.
 * @param t      Tensor to read.
 * @param dtype  Element type of @p out; ::TCH_DTYPE_DEFAULT for the tensor's own.
 * @param out    Receives the elements.
 * @param bytes  Size of @p out; must be exactly what the elements need.
 * @return ::TCH_OK, or ::TCH_ERR_RANGE if @p bytes differs; @p out is then untouched.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_tensor_read(tch_scope *s, tch_tensor *t, tch_dtype dtype, void *out,
                                   size_t bytes);

/**
 * Read the only element of a tensor as a real number.
 *
 * @param s  Scope that receives an error.
 * @param t  A tensor with one element, or ::TCH_ERR_RANGE.
 * @return The element, or NaN on failure.
 * @since 0.1 @lite
 */
TCH_API double tch_tensor_item(tch_scope *s, tch_tensor *t);

/**
 * Read the only element of a tensor as an integer.
 *
 * @param s  Scope that receives an error.
 * @param t  A tensor with one element. One that an `int64_t` cannot hold exactly, such as 0.5,
 *           is ::TCH_ERR_RANGE.
 * @return The element, or 0 on failure.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_tensor_item_int(tch_scope *s, tch_tensor *t);

/**
 * Count a tensor's dimensions.
 *
 * @param s  Scope that receives an error.
 * @param t  The tensor.
 * @return The count.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_tensor_dim(tch_scope *s, tch_tensor *t);

/**
 * Count a tensor's elements.
 *
 * @param s  Scope that receives an error.
 * @param t  The tensor.
 * @return The count.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_tensor_numel(tch_scope *s, tch_tensor *t);

/**
 * Get the size of one dimension.
 *
 * @param s    Scope that receives an error.
 * @param t    The tensor.
 * @param dim  The dimension; a negative one counts from the end.
 * @return The size.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_tensor_size(tch_scope *s, tch_tensor *t, int64_t dim);

/**
 * Get the sizes of all dimensions.
 *
 * @param s  Scope that owns the result.
 * @param t  The tensor.
 * @return A copy of the sizes.
 * @since 0.1 @lite
 */
TCH_API tch_ints tch_tensor_shape(tch_scope *s, tch_tensor *t);

/**
 * Get the step between neighbours along each dimension, in elements.
 *
 * @param s  Scope that owns the result.
 * @param t  A tensor with the strided layout, or ::TCH_ERR_TYPE.
 * @return A copy of the strides.
 * @since 0.1 @lite
 */
TCH_API tch_ints tch_tensor_strides(tch_scope *s, tch_tensor *t);

/**
 * Get a tensor's element type.
 *
 * @param s  Scope that receives an error.
 * @param t  The tensor.
 * @return The type.
 * @since 0.1 @lite
 */
TCH_API tch_dtype tch_tensor_dtype(tch_scope *s, tch_tensor *t);

/**
 * Get a tensor's layout.
 *
 * @param s  Scope that receives an error.
 * @param t  The tensor.
 * @return The layout.
 * @since 0.1 @lite
 */
TCH_API tch_layout tch_tensor_layout(tch_scope *s, tch_tensor *t);

/**
 * Get the name of a tensor's device.
 *
 * @param s  Scope that owns the result.
 * @param t  The tensor.
 * @return A name such as "cpu" or "cuda:0".
 * @since 0.1 @lite
 */
TCH_API const char *tch_tensor_device(tch_scope *s, tch_tensor *t);

/**
 * Convert a tensor to another element type, like Python's `t.to(dtype)`.
 *
 * @param s      Scope that owns the result.
 * @param t      The tensor.
 * @param dtype  The type.
 * @return A converted copy, or the same tensor if it has that type already.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_tensor_to_dtype(tch_scope *s, tch_tensor *t, tch_dtype dtype);

/**
 * Move a tensor to a device, like Python's `t.to(device)`.
 *
 * @param s       Scope that owns the result.
 * @param t       The tensor.
 * @param device  The device's name, or NULL for the scope's device.
 * @return A copy, or the same tensor if it is there already.
 * @since 0.1
 */
TCH_API tch_tensor *tch_tensor_to_device(tch_scope *s, tch_tensor *t, const char *device);

/**
 * Get the address of a strided tensor's first element on its device, for kernels of your own.
 *
 * Nothing is checked or waited for, and autograd does not see writes. On the CPU,
 * tch_pointer_from_tensor() is safer. From now on, @ref plans "plans" do not pack the tensor.
 *
 * @param s  Scope that receives an error.
 * @param t  The tensor. Its memory never moves afterwards, so it can no longer grow.
 * @return The address, which is valid while the tensor lives. It may be NULL if there are no
 *         elements.
 * @since 0.1 @lite
 */
TCH_API void *tch_tensor_data(tch_scope *s, tch_tensor *t);

/**
 * Write a tensor as text, as Python's `print` does.
 *
 * A tensor of over 1,000 elements is shortened with `...`. A sparse or quantized one is shown as
 * the numbers that it stands for, a sparse one only if it needs no shortening. The locale has no
 * effect.
 *
 * @param s  Scope that owns the result.
 * @param t  The tensor.
 * @return A text such as "tensor([1.5000, 2.0000])".
 * @since 0.1 @lite
 */
TCH_API const char *tch_tensor_str(tch_scope *s, tch_tensor *t);

/** @} */

TCH_END_DECLS

#endif

/**
 * @file
 * Sharing tensors with other libraries.
 */
#ifndef TORCHC_DLPACK_H
#define TORCHC_DLPACK_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup dlpack DLPack
 * Tensors to and from NumPy, PyTorch, JAX, TVM and others, without a copy.
 *
 * The structs are those of DLPack's own `dlpack.h`, which you need only to look inside them. Both
 * forms work on every libtorch, for the CPU and CUDA. Nothing here waits for a CUDA stream.
 * @{
 */

/** DLPack's tensor, before version 1. */
struct DLManagedTensor;
/** DLPack's tensor, since version 1. */
struct DLManagedTensorVersioned;

/**
 * Lend a tensor's memory to another library.
 *
 * @param s  Scope that receives an error.
 * @param t  A strided tensor. Autograd does not see what the other library does to it.
 * @return The tensor in DLPack's form. It does not belong to the scope: whoever ends up with it
 *         must call its `deleter`, once.
 * @since 0.1 @lite
 */
TCH_API struct DLManagedTensorVersioned *tch_tensor_to_dlpack(tch_scope *s, tch_tensor *t);

/**
 * Make a tensor over another library's memory.
 *
 * Any tensor can be written to, so memory that is marked read-only is copied. Negative strides are
 * ::TCH_ERR_RANGE.
 *
 * @param s        Scope that owns the result.
 * @param managed  It is taken over: its `deleter` is called once, when the memory is no longer
 *                 needed or when this call fails.
 * @return The tensor, on the device that the memory is on.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_tensor_from_dlpack(tch_scope *s, struct DLManagedTensorVersioned *managed);

/**
 * The same as tch_tensor_to_dlpack(), for a library that predates DLPack 1.
 *
 * @param s  Scope that receives an error.
 * @param t  A strided tensor.
 * @return The tensor in DLPack's older form.
 * @since 0.1 @lite
 */
TCH_API struct DLManagedTensor *tch_tensor_to_dlpack_unversioned(tch_scope *s, tch_tensor *t);

/**
 * The same as tch_tensor_from_dlpack(), for a library that predates DLPack 1.
 *
 * @param s        Scope that owns the result.
 * @param managed  It is taken over.
 * @return The tensor.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_tensor_from_dlpack_unversioned(tch_scope *s,
                                                       struct DLManagedTensor *managed);

/** @} */

TCH_END_DECLS

#endif

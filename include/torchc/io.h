/**
 * @file
 * Tensors in files.
 */
#ifndef TORCHC_IO_H
#define TORCHC_IO_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup io Files
 * Reading and writing tensors. See @ref files for the formats and their limits.
 *
 * A file that cannot be opened, read or written is ::TCH_ERR_IO. One that is damaged, or of another
 * format, is ::TCH_ERR_FORMAT.
 * @{
 */

/**
 * Read a tensor onto the scope's device.
 *
 * @param s     Scope that owns the result.
 * @param path  A NumPy `.npy` or an IDX file, plain or gzipped. Its content decides, not its name.
 * @return The tensor.
 * @since 0.1
 */
TCH_API tch_tensor *tch_tensor_load(tch_scope *s, const char *path);

/**
 * Write a tensor. If that fails or is interrupted, an earlier file of that name stays whole.
 *
 * @param s     Scope that receives an error.
 * @param t     The tensor.
 * @param path  The file. Its ending chooses the format, and must be `.npy`.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_tensor_save(tch_scope *s, tch_tensor *t, const char *path);

/** @} */

TCH_END_DECLS

#endif

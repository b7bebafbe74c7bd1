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
 * Reading and writing tensors. See @ref formats for the formats and their limits.
 *
 * A file's content decides how it is read, and the ending of its name how it is written. Reading
 * never runs code from the file. A file that cannot be opened, read or written is ::TCH_ERR_IO. One
 * that is damaged, past a limit or of another format is ::TCH_ERR_FORMAT.
 * @{
 */

/**
 * Open a file of named tensors, for the scope's device.
 *
 * Each tensor is read when it is first asked for, and is then independent of the file. Until all
 * have been, a large file stays open. It may be deleted, or replaced as tch_state_save() does it.
 * If a program writes into it, as Python's `torch.save` does, asking for a tensor that has not been
 * read gives ::TCH_ERR_IO: to avoid that, use tch_state_load_copy().
 *
 * @param s     Scope that owns the result.
 * @param path  A `torch.save`, `torch.export`, TorchScript, safetensors, `.npz`, `.npy` or IDX
 *              file, the index of a sharded model, or the folder of a model or of a diffusers
 *              pipeline.
 * @return The state. Nested names are joined with dots, and a lone tensor is named "tensor".
 * @since 0.1 @lite
 */
TCH_API tch_state *tch_state_load(tch_scope *s, const char *path);

/**
 * Read all of a file of named tensors now, into memory that does not depend on the file.
 *
 * @param s     Scope that owns the result.
 * @param path  What tch_state_load() takes.
 * @return The state.
 * @since 0.1 @lite
 */
TCH_API tch_state *tch_state_load_copy(tch_scope *s, const char *path);

/**
 * Map a file of named tensors that will not change, so that they need no copying.
 *
 * The tensors take memory only as they are touched, and processes share it. Changing them leaves
 * the file alone. While they live, the file may be deleted or replaced, but no program may write
 * into it: they would change, or the process would get `SIGBUS`. A tensor that is mapped is not
 * read, so its checksum is not checked.
 *
 * @param s     Scope that owns the result.
 * @param path  What tch_state_load() takes.
 * @return The state.
 * @since 0.1 @lite
 */
TCH_API tch_state *tch_state_map(tch_scope *s, const char *path);

/**
 * Read named tensors from memory, in any format of tch_state_load() but an index.
 *
 * @param s      Scope that owns the result.
 * @param data   A file's content. It is not used after the call.
 * @param bytes  The size of @p data.
 * @return The state.
 * @since 0.1 @lite
 */
TCH_API tch_state *tch_state_load_memory(tch_scope *s, const void *data, size_t bytes);

/**
 * Write named tensors and their metadata. If that fails or is interrupted, an earlier file of that
 * name stays whole.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param path   The file. Its ending chooses the format: `.safetensors`; `.pt`, `.pth`, `.bin` or
 *               `.ckpt`; `.npz`; or `.npy` for one tensor without metadata.
 * @return The scope's status. A tensor that the format cannot hold is ::TCH_ERR_TYPE.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_state_save(tch_scope *s, const tch_state *state, const char *path);

/**
 * Read a tensor onto the scope's device, into memory of its own.
 *
 * @param s     Scope that owns the result.
 * @param path  A file that holds exactly one tensor, in any format of tch_state_load().
 * @return The tensor.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_tensor_load(tch_scope *s, const char *path);

/**
 * Read a tensor from memory, in any format of tch_tensor_load().
 *
 * @param s      Scope that owns the result.
 * @param data   A file's content. It is not used after the call.
 * @param bytes  The size of @p data.
 * @return The tensor.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_tensor_load_memory(tch_scope *s, const void *data, size_t bytes);

/**
 * Write a tensor. If that fails or is interrupted, an earlier file of that name stays whole.
 *
 * @param s     Scope that receives an error.
 * @param t     The tensor. Where the format needs a name, it is "tensor".
 * @param path  The file, with any ending that tch_state_save() takes.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_tensor_save(tch_scope *s, tch_tensor *t, const char *path);

/**
 * Tell from a file's content what format it is in, without checking all of it.
 *
 * @param s     Scope that receives an error.
 * @param path  A file or a model's folder. One in no known format is ::TCH_ERR_FORMAT.
 * @return "torch.save", "safetensors", "index", "npz", "npy", "IDX", "TorchScript", "AOTInductor",
 *         "torch.export", or "diffusers" for a pipeline's folder. Later releases may add more. The
 *         string is never freed.
 * @since 0.1 @lite
 */
TCH_API const char *tch_file_format(tch_scope *s, const char *path);

/** @} */

TCH_END_DECLS

#endif

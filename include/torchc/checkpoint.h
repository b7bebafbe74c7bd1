/**
 * @file
 * Checkpoints.
 */
#ifndef TORCHC_CHECKPOINT_H
#define TORCHC_CHECKPOINT_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup checkpoint Checkpoints
 * Stopping a training run and resuming it. On the CPU, the result is that of an unbroken run, bit
 * for bit. See @ref training.
 * @{
 */

/**
 * Make a checkpoint with no parts. It lists live objects, and copies nothing until it is saved.
 *
 * @param s  Scope that owns the result.
 * @return The checkpoint.
 * @since 0.1
 */
TCH_API tch_checkpoint *tch_checkpoint_new(tch_scope *s);

/**
 * Add an object to those that are saved and restored.
 *
 * @param s     Scope that receives an error.
 * @param c     The checkpoint.
 * @param name  Its name in the file: new, with no dot, and not "random".
 * @param part  A module, model, optimizer, scheduler, scaler, loader or generator; or for the
 *              program's own data a tensor, which is restored in place, or a state, to which what
 *              was saved is added. The checkpoint keeps it alive.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_checkpoint_add(tch_scope *s, tch_checkpoint *c, const char *name,
                                      void *part);

/**
 * Save every part, the gradients that its parameters have, and the state of the scope's generator.
 *
 * @param s     Scope that receives an error.
 * @param c     The checkpoint.
 * @param path  A name that ends in ".safetensors". An earlier file is replaced only by a whole new
 *              one.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_checkpoint_save(tch_scope *s, const tch_checkpoint *c, const char *path);

/**
 * Restore every part, the gradients of its parameters, and the state of the scope's generator.
 *
 * The parts must have been made as they were for saving, though their device and dtype may differ.
 * If any does not fit, nothing changes. Parts of the file that @p c does not name are ignored.
 *
 * @param s     Scope that receives an error.
 * @param c     The checkpoint.
 * @param path  A file from tch_checkpoint_save(), of this or any earlier release.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_checkpoint_load(tch_scope *s, tch_checkpoint *c, const char *path);

/**
 * Get what tch_checkpoint_save() would write.
 *
 * @param s  Scope that owns the result.
 * @param c  The checkpoint.
 * @return The state. It shares the weights, buffers and gradients, which training goes on to
 *         change.
 * @since 0.1
 */
TCH_API tch_state *tch_checkpoint_state(tch_scope *s, const tch_checkpoint *c);

/**
 * Restore every part as tch_checkpoint_load() does, but from a state.
 *
 * @param s      Scope that receives an error.
 * @param c      The checkpoint.
 * @param state  A result of tch_checkpoint_state(), or a checkpoint's file as tch_state_load()
 *               reads it.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_checkpoint_load_state(tch_scope *s, tch_checkpoint *c,
                                             const tch_state *state);

/** @} */

TCH_END_DECLS

#endif

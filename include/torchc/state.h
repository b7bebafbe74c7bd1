/**
 * @file
 * Named tensors.
 */
#ifndef TORCHC_STATE_H
#define TORCHC_STATE_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup state Named tensors
 * Tensors by name, in the order in which they were added, like Python's `state_dict`.
 *
 * A state holds the tensors themselves, not copies.
 * @{
 */

/**
 * Make a state with no tensors.
 *
 * @param s  Scope that owns the result.
 * @return The state.
 * @since 0.1
 */
TCH_API tch_state *tch_state_new(tch_scope *s);

/**
 * Add a tensor, or replace the one that has that name.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param name   The name, which is copied.
 * @param t      The tensor.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_state_set(tch_scope *s, tch_state *state, const char *name, tch_tensor *t);

/**
 * Get a tensor by name, in constant time.
 *
 * @param s      Scope that owns the result.
 * @param state  The state.
 * @param name   The name. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The tensor.
 * @since 0.1
 */
TCH_API tch_tensor *tch_state_get(tch_scope *s, const tch_state *state, const char *name);

/**
 * Tell whether a state has a name.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param name   The name.
 * @return True if it does.
 * @since 0.1
 */
TCH_API bool tch_state_has(tch_scope *s, const tch_state *state, const char *name);

/**
 * Get all the names, in order.
 *
 * @param s      Scope that owns the result.
 * @param state  The state.
 * @return The names.
 * @since 0.1
 */
TCH_API tch_strings tch_state_names(tch_scope *s, const tch_state *state);

/**
 * Get all the tensors, in order.
 *
 * @param s      Scope that owns the result.
 * @param state  The state.
 * @return The tensors.
 * @since 0.1
 */
TCH_API tch_tensors tch_state_tensors(tch_scope *s, const tch_state *state);

/** @} */

TCH_END_DECLS

#endif

/**
 * @file
 * Named tensors.
 */
#ifndef TORCHC_STATE_H
#define TORCHC_STATE_H

#include <torchc/dtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup state Named tensors
 * Tensors by name, in the order in which they were added, like Python's `state_dict`.
 *
 * A state holds the tensors themselves, not copies. Beside them it has metadata: strings and
 * numbers with names of their own, such as a checkpoint's epoch.
 *
 * A state from a file reads each tensor when it is first asked for, so tch_state_get() and
 * tch_state_tensors() can report a damaged file, or a dtype that the libtorch in use lacks.
 * @{
 */

/**
 * Make a state with no tensors.
 *
 * @param s  Scope that owns the result.
 * @return The state.
 * @since 0.1 @lite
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
 * @since 0.1 @lite
 */
TCH_API tch_status tch_state_set(tch_scope *s, tch_state *state, const char *name, tch_tensor *t);

/**
 * Get a tensor by name, in constant time.
 *
 * @param s      Scope that owns the result.
 * @param state  The state.
 * @param name   The name. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The tensor.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_state_get(tch_scope *s, const tch_state *state, const char *name);

/**
 * Tell whether a state has a name.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param name   The name.
 * @return True if it does.
 * @since 0.1 @lite
 */
TCH_API bool tch_state_has(tch_scope *s, const tch_state *state, const char *name);

/**
 * Get all the names, in order.
 *
 * @param s      Scope that owns the result.
 * @param state  The state.
 * @return The names.
 * @since 0.1 @lite
 */
TCH_API tch_strings tch_state_names(tch_scope *s, const tch_state *state);

/**
 * Get all the tensors, in order.
 *
 * @param s      Scope that owns the result.
 * @param state  The state.
 * @return The tensors.
 * @since 0.1 @lite
 */
TCH_API tch_tensors tch_state_tensors(tch_scope *s, const tch_state *state);

/**
 * Get a tensor's shape, without reading it from its file.
 *
 * @param s      Scope that owns the result.
 * @param state  The state.
 * @param name   The name. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The shape.
 * @since 0.1 @lite
 */
TCH_API tch_ints tch_state_shape(tch_scope *s, const tch_state *state, const char *name);

/**
 * Get a tensor's element type, without reading it from its file.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param name   The name. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The type.
 * @since 0.1 @lite
 */
TCH_API tch_dtype tch_state_dtype(tch_scope *s, const tch_state *state, const char *name);

/**
 * Remove the tensor or the metadata that has a name. This takes time in step with the state's size.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param name   The name. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_state_remove(tch_scope *s, tch_state *state, const char *name);

/**
 * Get the tensors and metadata whose names start with a prefix, under the rest of their names.
 *
 * @param s       Scope that owns the result.
 * @param state   The state.
 * @param prefix  Such as "model.", with its dot.
 * @return A new state, which is empty if no name has the prefix.
 * @since 0.1 @lite
 */
TCH_API tch_state *tch_state_select(tch_scope *s, const tch_state *state, const char *prefix);

/**
 * Add all the tensors and metadata of another state, replacing those of the same names.
 *
 * @param s       Scope that receives an error.
 * @param state   The state that changes.
 * @param prefix  Goes before each name, such as "model." or "".
 * @param other   The state to take them from.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_state_merge(tch_scope *s, tch_state *state, const char *prefix,
                                   const tch_state *other);

/**
 * Add a string to the metadata, or replace what has that name.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param name   The name, which is copied.
 * @param text   The string, which is copied. It must be UTF-8 to be saved.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_state_set_string(tch_scope *s, tch_state *state, const char *name,
                                        const char *text);

/**
 * Add a number to the metadata, or replace what has that name.
 *
 * @param s       Scope that receives an error.
 * @param state   The state.
 * @param name    The name, which is copied.
 * @param number  An integer, a real number, a bool or #TCH_NONE.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_state_set_number(tch_scope *s, tch_state *state, const char *name,
                                        tch_scalar number);

/**
 * Get metadata as a string.
 *
 * @param s      Scope that owns the result.
 * @param state  The state.
 * @param name   The name. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The string. A number is spelled as in Python: "3", "0.001", "True" or "None".
 * @since 0.1 @lite
 */
TCH_API const char *tch_state_get_string(tch_scope *s, const tch_state *state, const char *name);

/**
 * Get metadata as an integer.
 *
 * Formats differ in how they keep a number, so this also takes a string that spells one, and a
 * tensor of one element. Other metadata is ::TCH_ERR_TYPE.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param name   The name. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The integer. A number with a fraction is ::TCH_ERR_RANGE.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_state_get_int(tch_scope *s, const tch_state *state, const char *name);

/**
 * Get metadata as an unsigned integer, such as a seed. It takes what tch_state_get_int() does.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param name   The name. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The integer. A negative number, or one with a fraction, is ::TCH_ERR_RANGE.
 * @since 0.2 @lite
 */
TCH_API uint64_t tch_state_get_uint(tch_scope *s, const tch_state *state, const char *name);

/**
 * Get metadata as a real number. It takes what tch_state_get_int() does.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param name   The name. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The number.
 * @since 0.1 @lite
 */
TCH_API double tch_state_get_float(tch_scope *s, const tch_state *state, const char *name);

/**
 * Tell whether a state has a string or a number of some name.
 *
 * @param s      Scope that receives an error.
 * @param state  The state.
 * @param name   The name.
 * @return True if it does.
 * @since 0.1 @lite
 */
TCH_API bool tch_state_has_metadata(tch_scope *s, const tch_state *state, const char *name);

/**
 * Get the names of all the metadata, in order.
 *
 * @param s      Scope that owns the result.
 * @param state  The state.
 * @return The names.
 * @since 0.1 @lite
 */
TCH_API tch_strings tch_state_metadata_names(tch_scope *s, const tch_state *state);

/**
 * List what was left out when a state was loaded, such as objects of unknown classes.
 *
 * @param s      Scope that owns the result.
 * @param state  The state.
 * @return One line for each, such as "args: argparse.Namespace".
 * @since 0.1 @lite
 */
TCH_API tch_strings tch_state_skipped(tch_scope *s, const tch_state *state);

/** @} */

TCH_END_DECLS

#endif

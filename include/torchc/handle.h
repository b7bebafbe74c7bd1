/**
 * @file
 * What every handle can do.
 */
#ifndef TORCHC_HANDLE_H
#define TORCHC_HANDLE_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup handle Handles
 * Every object is a counted handle, freed when its last owner lets go.
 *
 * A result's first owner is the scope that it was made in. These functions add and remove owners,
 * and work in a scope that has failed.
 * @{
 */

/**
 * Called exactly once, on any thread, when the library no longer needs memory that it borrowed.
 *
 * @param data     The memory.
 * @param context  What was given with it.
 */
typedef void (*tch_deallocator)(void *data, void *context);

/**
 * Called exactly once, on any thread, when the library no longer needs a callback's context.
 *
 * @param context  What was given with the callback.
 */
typedef void (*tch_destructor)(void *context);

/**
 * Make a scope an owner of a handle, so that it outlives the scope that it came from.
 *
 * @param owner   The new owner.
 * @param handle  Any handle.
 * @return @p handle, or NULL if it is not a handle or there is no memory.
 * @since 0.1 @lite
 */
TCH_API void *tch_keep(tch_scope *owner, void *handle);

/**
 * Let go of a handle before its scope closes.
 *
 * @param owner   A scope that owns @p handle; any other is ::TCH_ERR_ARGUMENT.
 * @param handle  Any handle.
 * @since 0.1 @lite
 */
TCH_API void tch_drop(tch_scope *owner, void *handle);

/**
 * Keep one handle and drop another in constant time, for state carried through a loop.
 *
 * @code
 * hidden = tch_replace(outer, hidden, tch_tanh(step, sum));
 * @endcode
 *
 * A replacement that is a result of @p owner itself is not owned a second time.
 *
 * @param owner        Scope that owns the state.
 * @param old          Handle to drop. It is left alone if it is NULL or @p owner does not own it.
 * @param replacement  Handle to keep.
 * @return @p replacement, or NULL on failure; @p old is then still owned.
 * @since 0.1 @lite
 */
TCH_API void *tch_replace(tch_scope *owner, void *old, void *replacement);

/**
 * Become an owner of a handle, with no scope. Works from any thread.
 *
 * @param handle  Any handle.
 * @return @p handle, or NULL if it is not a handle.
 * @since 0.1 @lite
 */
TCH_API void *tch_retain(void *handle);

/**
 * Undo one tch_retain(), or let go of a manual scope's result. Works from any thread.
 *
 * It never takes away a scope's ownership: with nothing to undo, it only logs a warning.
 *
 * @param handle  Any handle, or NULL.
 * @return True if this was the last owner, and the handle is now freed.
 * @since 0.1 @lite
 */
TCH_API bool tch_release(void *handle);

/**
 * Count a handle's owners: scopes, callers of tch_retain() and handles that depend on it.
 *
 * @param handle  Any handle.
 * @return 1 for a new handle and for a static one; 0 if it is not a handle.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_reference_count(const void *handle);

/**
 * Tell what a handle is.
 *
 * @param handle  Any handle.
 * @return A static string such as "tensor", or "unknown" if it is not a handle.
 * @since 0.1 @lite
 */
TCH_API const char *tch_handle_kind(const void *handle);

/**
 * Tell whether two handles stand for the same thing.
 *
 * Pointers are equal if they are at one address with one element type; tensors, models, classes and
 * functions if they are one object of libtorch. Variants, types, properties and values are compared
 * by content. Any other handle equals only itself.
 *
 * @param a  Any handle.
 * @param b  Another.
 * @return False also if either is not a handle.
 * @since 0.1 @lite
 */
TCH_API bool tch_handle_equals(const void *a, const void *b);

/**
 * Hash a handle, so that equal ones have equal hashes within one process.
 *
 * @param handle  Any handle.
 * @return The hash, or 0 if it is not a handle.
 * @since 0.1 @lite
 */
TCH_API uint64_t tch_handle_hash(const void *handle);

/**
 * Describe a handle.
 *
 * @param s       Scope that owns the result.
 * @param handle  Any handle.
 * @return What its module's `_str` function gives, or else its kind and address.
 * @since 0.1 @lite
 */
TCH_API const char *tch_handle_str(tch_scope *s, const void *handle);

/** @} */

TCH_END_DECLS

#endif

/**
 * @file
 * Scopes: ownership, errors and modes.
 */
#ifndef TORCHC_SCOPE_H
#define TORCHC_SCOPE_H

#include <torchc/dtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup scope Scopes
 * A scope owns the results of calls, keeps their first error and carries their modes.
 *
 * After an error, calls in the scope do nothing and return NULL, NaN, 0, an empty list or the
 * error's status. So calls nest, and one check at the end is enough.
 *
 * One thread uses a scope at a time, and it may move between threads. See @ref scopes.
 * @{
 */

/**
 * Open a scope.
 *
 * A child starts with its parent's modes and error, and passes an error that it has not cleared
 * to the parent on closing. Opening or closing a child counts as using the parent.
 *
 * @param parent  The parent, or NULL for a root scope.
 * @return The scope; never NULL. Without memory it is a static scope that has failed.
 * @since 0.1 @lite
 */
TCH_API tch_scope *tch_scope_open(tch_scope *parent);

/**
 * Open a scope that copies another's modes and has no other tie to it.
 *
 * Many threads may do this at once with one scope, as a server does for each request, as long as
 * none changes that scope's modes meanwhile.
 *
 * @param modes_from  Scope to copy the modes from, or NULL for the defaults.
 * @return The scope; never NULL.
 * @since 0.1 @lite
 */
TCH_API tch_scope *tch_scope_open_isolated(const tch_scope *modes_from);

/**
 * Open a scope whose caller owns each handle returned, for a binding with a garbage collector.
 *
 * Release each handle, list items included, with tch_release(). Strings and the arrays of lists
 * still belong to the scope. Children of a manual scope are ordinary scopes.
 *
 * @param parent  The parent, or NULL for a root scope.
 * @return The scope; never NULL.
 * @since 0.1 @lite
 */
TCH_API tch_scope *tch_scope_open_manual(tch_scope *parent);

/**
 * Release everything that a scope owns, and free it.
 *
 * A root or isolated scope sends its error to the @ref log "log handler", unless
 * tch_scope_message() has read it.
 *
 * @param s  Scope to close. NULL is ::TCH_ERR_ARGUMENT, and harmless.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_scope_close(tch_scope *s);

/**
 * Release everything that a scope owns, and keep it open. Its error and its modes stay.
 *
 * @param s  The scope.
 * @since 0.1 @lite
 */
TCH_API void tch_scope_reset(tch_scope *s);

/**
 * Close the scope that a variable points to, if any, and set the variable to NULL.
 *
 * @param s  Address of the variable.
 * @since 0.1 @lite
 */
TCH_API void tch_scope_cleanup(tch_scope **s);

#if defined(__GNUC__) || defined(DOXYGEN)
/** Declare a scope that closes when the block is left. Needs GCC, Clang or their like. */
#define TCH_SCOPE(name, parent) \
    __attribute__((cleanup(tch_scope_cleanup), unused)) tch_scope *name = tch_scope_open(parent)
#endif

/**
 * Give a scope an error of your own, unless it has one already.
 *
 * @param s        The scope.
 * @param status   Any status but ::TCH_OK.
 * @param message  The reason, which is copied.
 * @return The status of the scope's first error.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_scope_fail(tch_scope *s, tch_status status, const char *message);

/**
 * Get the status of a scope's first error.
 *
 * @param s  The scope.
 * @return ::TCH_OK if there is no error; ::TCH_ERR_ARGUMENT if @p s is not a scope.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_scope_status(tch_scope *s);

/**
 * Get the message of a scope's first error, which then counts as read.
 *
 * @param s  The scope.
 * @return A text such as "tch_add: argument 'other' is NULL", or "" if there is no error. It lives
 *         until the error is cleared or the scope is closed.
 * @since 0.1 @lite
 */
TCH_API const char *tch_scope_message(tch_scope *s);

/**
 * Get the name of the function in which a scope's first error arose.
 *
 * @param s  The scope.
 * @return A static string, or "" if there is no error or it came from tch_scope_fail().
 * @since 0.1 @lite
 */
TCH_API const char *tch_scope_function(tch_scope *s);

/**
 * Forget a scope's error, so that calls in it work again.
 *
 * @param s  The scope.
 * @since 0.1 @lite
 */
TCH_API void tch_scope_clear_error(tch_scope *s);

/**
 * Get the name of a status.
 *
 * @param status  Any number.
 * @return A static string such as "TCH_ERR_RANGE", or "unknown".
 * @since 0.1 @lite
 */
TCH_API const char *tch_status_name(tch_status status);

/**
 * Choose whether calls record what they do for tch_backward(). A root scope records.
 *
 * @param s        The scope.
 * @param enabled  False is Python's `torch.no_grad()`.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_scope_set_grad(tch_scope *s, bool enabled);

/**
 * Tell whether calls record what they do for tch_backward().
 *
 * @param s  The scope.
 * @return False also in inference mode.
 * @since 0.1 @lite
 */
TCH_API bool tch_scope_grad(const tch_scope *s);

/**
 * Turn inference mode on or off. It is never on unless asked for.
 *
 * It records nothing, and is faster than turning gradients off. Outside the mode, tensors made in
 * it cannot be changed in place or saved for tch_backward(). Parameters, optimizer state,
 * datasets and what is loaded from files are always made outside it.
 *
 * @param s        The scope.
 * @param enabled  True is Python's `torch.inference_mode()`.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_scope_set_inference(tch_scope *s, bool enabled);

/**
 * Tell whether inference mode is on.
 *
 * @param s  The scope.
 * @return True if it is.
 * @since 0.1 @lite
 */
TCH_API bool tch_scope_inference(const tch_scope *s);

/**
 * Run matrix multiplications and convolutions on the scope's kind of device in lower precision.
 *
 * Backward passes and optimizer steps ignore this mode, as PyTorch advises.
 *
 * @param s      The scope.
 * @param dtype  ::TCH_BFLOAT16 or ::TCH_FLOAT16; ::TCH_DTYPE_DEFAULT turns autocast off.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_scope_set_autocast(tch_scope *s, tch_dtype dtype);

/**
 * Get the type that autocast converts to.
 *
 * @param s  The scope.
 * @return ::TCH_DTYPE_DEFAULT if autocast is off.
 * @since 0.1
 */
TCH_API tch_dtype tch_scope_autocast(const tch_scope *s);

/**
 * Choose where new tensors, layers, loaded weights and batches go. A root scope uses "cpu".
 *
 * @param s       The scope.
 * @param device  A name such as "cpu", "cuda", "cuda:1" or "meta".
 * @return The scope's status: ::TCH_ERR_UNSUPPORTED if the device cannot be used, with a message
 *         that says what is missing. See @ref gpus.
 * @since 0.1
 */
TCH_API tch_status tch_scope_set_device(tch_scope *s, const char *device);

/**
 * Get the name of the scope's device.
 *
 * @param s  The scope, which owns the result.
 * @return The name. A GPU's has its index, as in "cuda:0".
 * @since 0.1
 */
TCH_API const char *tch_scope_device(tch_scope *s);

/** The most threads that a scope may ask for. */
#define TCH_MAX_THREADS 1024

/**
 * Choose how many threads one call may use. Other scopes and threads are not affected.
 *
 * @param s      The scope.
 * @param count  1 to #TCH_MAX_THREADS, or 0 for libtorch's default.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_scope_set_threads(tch_scope *s, int count);

/**
 * Get how many threads one call may use.
 *
 * @param s  The scope.
 * @return The count that libtorch sees during a call.
 * @since 0.1 @lite
 */
TCH_API int tch_scope_threads(tch_scope *s);

/** How many rounds the loops of an exported program may make in one run, unless a scope says. */
#define TCH_DEFAULT_LOOP_LIMIT 1000000

/**
 * Limit the rounds that all loops of an exported program make together in one run. A run that needs
 * more fails with ::TCH_ERR_RANGE, so that no file can loop for ever.
 *
 * @param s       The scope. Children that are opened later inherit the limit.
 * @param rounds  The limit, or 0 for #TCH_DEFAULT_LOOP_LIMIT.
 * @return The scope's status.
 * @since 0.2 @lite
 */
TCH_API tch_status tch_scope_set_loop_limit(tch_scope *s, uint32_t rounds);

/**
 * List the devices that tensors with data can be made on.
 *
 * @param s  Scope that owns the result.
 * @return "cpu", and then "cuda:0" and so on.
 * @since 0.1
 */
TCH_API tch_strings tch_devices(tch_scope *s);

/** @} */

TCH_END_DECLS

#endif

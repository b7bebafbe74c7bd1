/**
 * @file
 * Handles for objects of your own.
 */
#ifndef TORCHC_HANDLE_CUSTOM_H
#define TORCHC_HANDLE_CUSTOM_H

#include <torchc/handle.h>

TCH_BEGIN_DECLS

/**
 * @addtogroup handle
 * @{
 */

/**
 * Make a handle for an object of your own, as a library on top of torchc does.
 *
 * Scopes own it, and every function of this module takes it.
 *
 * @param s           Scope that owns the result.
 * @param kind        What tch_handle_kind() gives. It is not copied: pass a string literal.
 * @param context     The object; not NULL.
 * @param destructor  Called once with @p context when nothing needs it, even if this call fails;
 *                    may be NULL.
 * @return The handle.
 * @since 0.1 @lite
 */
TCH_API void *tch_handle_new(tch_scope *s, const char *kind, void *context,
                             tch_destructor destructor);

/**
 * Get the object of a handle that tch_handle_new() made.
 *
 * @param handle  Any handle, or NULL.
 * @param kind    The kind that it should have.
 * @return The object, or NULL if @p handle is anything else.
 * @since 0.1 @lite
 */
TCH_API void *tch_handle_context(const void *handle, const char *kind);

/** @} */

TCH_END_DECLS

#endif

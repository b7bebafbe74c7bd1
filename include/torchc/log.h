/**
 * @file
 * Where warnings and unread errors go.
 */
#ifndef TORCHC_LOG_H
#define TORCHC_LOG_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup log Logging
 * The one way in which the library speaks without being asked.
 * @{
 */

/** Why a message was logged. */
typedef enum {
    TCH_LOG_WARNING = 1, /**< The call went on, but libtorch or torchc has something to say. */
    TCH_LOG_ERROR = 2    /**< A scope closed with an error that nobody had read. */
} tch_log_level;

/**
 * Receives messages, one at a time, on the thread where each arose.
 *
 * @param level    Why it was logged.
 * @param message  The text, valid during the call.
 * @param context  What was given to tch_log_set_handler().
 */
typedef void (*tch_log_handler)(tch_log_level level, const char *message, void *context);

/**
 * Replace the process's log handler. The old one is not called after this returns.
 *
 * @param handler  The handler, or NULL for the default, which writes to stderr with control
 *                 characters escaped.
 * @param context  Passed to @p handler.
 * @since 0.1 @lite
 */
TCH_API void tch_log_set_handler(tch_log_handler handler, void *context);

/** @} */

TCH_END_DECLS

#endif

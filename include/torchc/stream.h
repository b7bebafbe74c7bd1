/**
 * @file
 * Queues of work on a device.
 */
#ifndef TORCHC_STREAM_H
#define TORCHC_STREAM_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup stream Streams
 * A GPU runs calls in the order of their stream, which is a mode of the scope.
 *
 * The CPU has one stream, on which every call has finished when it returns. So a program that
 * uses streams also runs without a GPU.
 * @{
 */

/**
 * Get a stream on the scope's device.
 *
 * @param s  Scope that owns the result.
 * @return The stream.
 * @since 0.1
 */
TCH_API tch_stream *tch_stream_new(tch_scope *s);

/**
 * Choose the stream of a scope, which keeps it alive.
 *
 * @param s       The scope.
 * @param stream  The stream.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_scope_set_stream(tch_scope *s, tch_stream *stream);

/**
 * Wait for all the work on a stream.
 *
 * @param s       Scope that receives an error.
 * @param stream  The stream.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_stream_synchronize(tch_scope *s, tch_stream *stream);

/** @} */

TCH_END_DECLS

#endif

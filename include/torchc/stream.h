/**
 * @file
 * Queues of work on a device, and points in them.
 */
#ifndef TORCHC_STREAM_H
#define TORCHC_STREAM_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup stream Streams and events
 * A GPU runs calls in the order of their stream, which is a mode of the scope.
 *
 * The CPU has one stream, on which every call has finished when it returns. So a program that
 * uses streams and events also runs without a GPU. See @ref gpus.
 * @{
 */

/**
 * Get a stream on the scope's device.
 *
 * A GPU has 32 besides its default stream, and they are given out in turn.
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
 * Get the stream on which a scope's calls queue work for its device.
 *
 * @param s  Scope that owns the result.
 * @return The scope's stream, or else libtorch's for this thread.
 * @since 0.1
 */
TCH_API tch_stream *tch_scope_stream(tch_scope *s);

/**
 * Use a stream that the program has made with CUDA.
 *
 * @param s       Scope that owns the result. Its device is the stream's.
 * @param native  A `cudaStream_t`, or NULL for the default stream. It is never destroyed here, and
 *                must outlive every tensor that was made or used on it.
 * @return The stream.
 * @since 0.1
 */
TCH_API tch_stream *tch_stream_wrap(tch_scope *s, void *native);

/**
 * Get CUDA's handle of a stream, to queue work of your own on it.
 *
 * @param s       Scope that receives an error.
 * @param stream  The stream.
 * @return A `cudaStream_t`. It is NULL for a default stream, on the CPU, and on failure.
 * @since 0.1
 */
TCH_API void *tch_stream_native(tch_scope *s, const tch_stream *stream);

/**
 * Wait for all the work on a stream.
 *
 * @param s       Scope that receives an error.
 * @param stream  The stream.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_stream_synchronize(tch_scope *s, const tch_stream *stream);

/**
 * Wait for all the work on every stream of the scope's device.
 *
 * @param s  The scope.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_scope_synchronize(tch_scope *s);

/**
 * Mark the point that the scope's stream has reached.
 *
 * @param s  Scope that owns the result.
 * @return An event, which is done once all the work queued so far has run. It never changes, so any
 *         number of threads may use it.
 * @since 0.1
 */
TCH_API tch_event *tch_event_record(tch_scope *s);

/**
 * Make the later work of the scope's stream start after an event. On a GPU, the CPU does not wait.
 *
 * @param s  The scope.
 * @param e  The event.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_event_wait(tch_scope *s, const tch_event *e);

/**
 * Wait until an event is done.
 *
 * @param s  Scope that receives an error.
 * @param e  The event.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_event_synchronize(tch_scope *s, const tch_event *e);

/**
 * Ask whether an event is done, without waiting.
 *
 * @param s  Scope that receives an error.
 * @param e  The event.
 * @return Whether all the work before it has run.
 * @since 0.1
 */
TCH_API bool tch_event_is_done(tch_scope *s, const tch_event *e);

/**
 * Wait for two events of one device, and measure the time between them.
 *
 * @param s      Scope that receives an error.
 * @param start  The earlier event.
 * @param end    The later one.
 * @return Seconds by the device's clock, or NaN on failure. A GPU needs libtorch 2.4.
 * @since 0.1
 */
TCH_API double tch_event_seconds(tch_scope *s, const tch_event *start, const tch_event *end);

/** @} */

TCH_END_DECLS

#endif

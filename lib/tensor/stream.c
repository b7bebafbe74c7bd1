/* Streams. */
#include <torchc/stream.h>

#include "bridge/device.h"
#include "tensor/boxed.h"

static const handle_class stream_class = {
    .kind = HANDLE_STREAM, .finalize = boxed_finalize, .equals = boxed_equals, .hash = boxed_hash};

tch_stream *tch_stream_new(tch_scope *s)
{
    bridge_value value;
    if (!scope_enter(s) || !bridge_stream_new(&s->context, &value))
        return NULL;
    return scope_adopt(s, boxed_wrap(s, &stream_class, sizeof(tch_stream), &value));
}

tch_status tch_scope_set_stream(tch_scope *s, tch_stream *stream)
{
    if (scope_enter(s) && scope_check_handle(s, stream, HANDLE_STREAM, "stream"))
        scope_use_stream(s, stream, &stream->box.value);
    return scope_outcome(s);
}

tch_status tch_stream_synchronize(tch_scope *s, tch_stream *stream)
{
    if (scope_enter(s) && scope_check_handle(s, stream, HANDLE_STREAM, "stream"))
        bridge_stream_synchronize(&s->context, &stream->box.value);
    return scope_outcome(s);
}

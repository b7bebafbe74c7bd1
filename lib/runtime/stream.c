/* Streams and events. */
#include <torchc/stream.h>

#include <math.h>

#include "bridge/device.h"
#include "runtime/boxed.h"
#include "runtime/modes.h"

static const handle_class stream_class = {
    .kind = HANDLE_STREAM, .finalize = boxed_finalize, .equals = boxed_equals, .hash = boxed_hash};

static tch_stream *adopt_stream(tch_scope *s, bridge_value *value)
{
    return scope_adopt(s, boxed_wrap(s, &stream_class, sizeof(tch_stream), value));
}

tch_stream *tch_stream_new(tch_scope *s)
{
    bridge_value value;
    return scope_enter(s) && bridge_stream_new(&s->context, &value) ? adopt_stream(s, &value)
                                                                    : NULL;
}

tch_stream *tch_scope_stream(tch_scope *s)
{
    bridge_value value;
    return scope_enter(s) && bridge_stream_current(&s->context, &value) ? adopt_stream(s, &value)
                                                                        : NULL;
}

tch_stream *tch_stream_wrap(tch_scope *s, void *native)
{
    bridge_value value;
    return scope_enter(s) && bridge_stream_wrap(&s->context, native, &value)
               ? adopt_stream(s, &value)
               : NULL;
}

#define enter_with_stream(s, stream) \
    (scope_enter(s) && scope_check_handle(s, stream, HANDLE_STREAM, "stream"))

void *tch_stream_native(tch_scope *s, const tch_stream *stream)
{
    return enter_with_stream(s, stream) ? bridge_stream_native(&s->context, &stream->box.value)
                                        : NULL;
}

tch_status tch_scope_set_stream(tch_scope *s, tch_stream *stream)
{
    if (!enter_with_stream(s, stream))
        return scope_outcome(s);
    bridge_stream_note_choice();
    scope_use_stream(s, stream, &stream->box.value);
    return TCH_OK;
}

tch_status tch_stream_synchronize(tch_scope *s, const tch_stream *stream)
{
    if (enter_with_stream(s, stream))
        bridge_stream_synchronize(&s->context, &stream->box.value);
    return scope_outcome(s);
}

tch_status tch_scope_synchronize(tch_scope *s)
{
    if (scope_enter(s))
        bridge_device_synchronize(&s->context);
    return scope_outcome(s);
}

struct tch_event {
    handle_header header;
    bridge_event *impl;
};

static void finalize_event(void *object)
{
    bridge_event_free(((tch_event *)object)->impl);
}

static const handle_class event_class = {.kind = HANDLE_EVENT, .finalize = finalize_event};

tch_event *tch_event_record(tch_scope *s)
{
    tch_event *e = scope_enter(s) ? scope_allocate_handle(s, &event_class, sizeof *e) : NULL;
    if (e == NULL)
        return NULL;
    e->impl = bridge_event_record(&s->context);
    return scope_adopt(s, e);
}

#define enter_with_event(s, e) (scope_enter(s) && scope_check_handle(s, e, HANDLE_EVENT, #e))

tch_status tch_event_wait(tch_scope *s, const tch_event *e)
{
    if (enter_with_event(s, e))
        bridge_event_wait(&s->context, e->impl);
    return scope_outcome(s);
}

tch_status tch_event_synchronize(tch_scope *s, const tch_event *e)
{
    if (enter_with_event(s, e))
        bridge_event_synchronize(&s->context, e->impl);
    return scope_outcome(s);
}

bool tch_event_is_done(tch_scope *s, const tch_event *e)
{
    return enter_with_event(s, e) && bridge_event_is_done(&s->context, e->impl);
}

double tch_event_seconds(tch_scope *s, const tch_event *start, const tch_event *end)
{
    double seconds = NAN;
    if (enter_with_event(s, start) && scope_check_handle(s, end, HANDLE_EVENT, "end"))
        bridge_event_seconds(&s->context, start->impl, end->impl, &seconds);
    return seconds;
}

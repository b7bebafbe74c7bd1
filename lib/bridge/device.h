/* Devices, and what belongs to one: streams, events and random generators. */
#ifndef BRIDGE_DEVICE_H
#define BRIDGE_DEVICE_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

static inline bool devices_equal(bridge_device a, bridge_device b)
{
    return a.type == b.type && a.index == b.index;
}

bool bridge_device_parse(bridge_context *context, const char *name, bridge_device *device);

/* Fails with TCH_ERR_UNSUPPORTED unless tensors can be made on the device. A GPU gets its index,
 * since which one is current differs from thread to thread. */
bool bridge_device_check(bridge_context *context, bridge_device *device);
bool bridge_device_synchronize(bridge_context *context);

/* Each is a stream of the context's device. */
bool bridge_stream_new(bridge_context *context, bridge_value *stream);
bool bridge_stream_current(bridge_context *context, bridge_value *stream);
bool bridge_stream_wrap(bridge_context *context, void *native, bridge_value *stream);

/* Work that a step sends to a stream of its own choice would escape a capture. */
void bridge_stream_note_choice(void);

void *bridge_stream_native(bridge_context *context, const bridge_value *stream);
bool bridge_stream_synchronize(bridge_context *context, const bridge_value *stream);

/* A point in the context's stream. */
typedef struct bridge_event bridge_event;

bridge_event *bridge_event_record(bridge_context *context);
bool bridge_event_wait(bridge_context *context, const bridge_event *event);
bool bridge_event_synchronize(bridge_context *context, const bridge_event *event);
bool bridge_event_is_done(bridge_context *context, const bridge_event *event);
bool bridge_event_seconds(bridge_context *context, const bridge_event *start,
                          const bridge_event *end, double *seconds);
void bridge_event_free(bridge_event *event);

/* A copy in pinned memory, which `device` can read while the CPU goes on; or the tensor itself, if
 * that would not help. */
bridge_tensor *bridge_tensor_stage(bridge_context *context, bridge_tensor *tensor,
                                   bridge_device device);

/* The tensor on the context's device, with no wait for a copy from the CPU. `is_from_worker` says
 * that a thread on the default stream made it, and has staged it. */
bridge_tensor *bridge_tensor_deliver(bridge_context *context, bridge_tensor *tensor,
                                     bool is_from_worker);

bool bridge_generator_new(bridge_context *context, bridge_device device, uint64_t seed,
                          bridge_value *generator);
bool bridge_generator_current(bridge_context *context, bridge_value *generator);
bool bridge_generator_seed(bridge_context *context, const bridge_value *generator, uint64_t *seed);
bridge_tensor *bridge_generator_state(bridge_context *context, const bridge_value *generator);
bool bridge_generator_set_state(bridge_context *context, const bridge_value *generator,
                                bridge_tensor *state);
bool bridge_generator_is_for_cpu(const bridge_value *generator);

/* The process-wide generator of a GPU. */
bool bridge_generator_of_gpu(bridge_context *context, int index, bridge_value *generator);
bool bridge_seed_gpus(bridge_context *context, uint64_t seed);

int bridge_gpu_count(bridge_context *context);

/* Whether optimizers have fused kernels, and kernels that take their numbers as tensors. */
bool bridge_has_fused_optimizers(void);

TCH_END_DECLS

#endif

/* Devices, and what belongs to one: streams and random generators. */
#ifndef BRIDGE_DEVICE_H
#define BRIDGE_DEVICE_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

bool bridge_device_parse(bridge_context *context, const char *name, bridge_device *device);
const char *bridge_device_name(bridge_context *context, bridge_device device);

/* Fails with TCH_ERR_UNSUPPORTED unless tensors can be made on the device. */
bool bridge_device_check(bridge_context *context, bridge_device device);

bool bridge_stream_new(bridge_context *context, bridge_value *stream);
bool bridge_stream_synchronize(bridge_context *context, const bridge_value *stream);

bool bridge_generator_new(bridge_context *context, bridge_device device, uint64_t seed,
                          bridge_value *generator);
bool bridge_generator_current(bridge_context *context, bridge_value *generator);
bool bridge_generator_seed(bridge_context *context, const bridge_value *generator, uint64_t *seed);
bridge_tensor *bridge_generator_state(bridge_context *context, const bridge_value *generator);
bool bridge_generator_set_state(bridge_context *context, const bridge_value *generator,
                                bridge_tensor *state);
bool bridge_seed_gpus(bridge_context *context, uint64_t seed);

int bridge_gpu_count(void);

TCH_END_DECLS

#endif

/* What only a GPU has. `device` is a CUDA device with an index, which has been checked. */
#ifndef BRIDGE_CUDA_H
#define BRIDGE_CUDA_H

#include <torchc/gpu.h>

#include "bridge/device.h"

TCH_BEGIN_DECLS

const char *bridge_gpu_name(bridge_context *context, bridge_device device);
int64_t bridge_gpu_property(bridge_context *context, bridge_device device,
                            tch_gpu_property_kind property);
int64_t bridge_gpu_memory(bridge_context *context, bridge_device device,
                          tch_gpu_memory_kind counter);
bool bridge_gpu_reset_peaks(bridge_context *context, bridge_device device);
bool bridge_gpu_empty_cache(bridge_context *context);

TCH_END_DECLS

#endif

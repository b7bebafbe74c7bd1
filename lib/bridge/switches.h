/* libtorch's process-wide backend switches. `which` has been checked. */
#ifndef BRIDGE_SWITCHES_H
#define BRIDGE_SWITCHES_H

#include <torchc/gpu.h>

#include "bridge/context.h"

TCH_BEGIN_DECLS

bool bridge_switch_set(bridge_context *context, tch_backend_switch which, bool is_on);
bool bridge_switch_get(bridge_context *context, tch_backend_switch which);

/* A number that stands for the settings of all switches, which a CUDA graph has built in. */
uint32_t bridge_switch_settings(void);

TCH_END_DECLS

#endif

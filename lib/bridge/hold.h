/* Keeping a context's modes on the thread through many calls. */
#ifndef BRIDGE_HOLD_H
#define BRIDGE_HOLD_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

/* Runs `body` with the modes applied. Small calls in it that have the same modes are then faster,
 * since they find nothing to set and restore. */
bool bridge_hold_modes(bridge_context *context, void (*body)(void *data), void *data);

TCH_END_DECLS

#endif

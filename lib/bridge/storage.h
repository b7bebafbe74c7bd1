/* Storages that are quantized, or are borrowed on any device. */
#ifndef BRIDGE_STORAGE_H
#define BRIDGE_STORAGE_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

enum {
    BRIDGE_CUDA = 1
};

struct bridge_quantizer {
    double scale;
    int64_t zero_point;
    bridge_tensor *scales, *zero_points; /* instead, unless NULL: one for each index of `axis` */
    int64_t axis;
};

/* Calls `release(owner)` exactly once, even on failure. */
bridge_tensor *bridge_storage_borrow(bridge_context *context, void *data, size_t bytes,
                                     bridge_device device, void (*release)(void *), void *owner);

TCH_END_DECLS

#endif

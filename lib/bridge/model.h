/* TorchScript modules. Each is an object in a bridge_value, and keeps its code alive. */
#ifndef BRIDGE_MODEL_H
#define BRIDGE_MODEL_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

/* Bytes that can be read in any order. They are not used after loading. */
typedef struct bridge_source {
    const char *label; /* says in a message where they came from */
    size_t size;
    /* Returns how many it read. The range lies within `size`. */
    size_t (*read)(const struct bridge_source *source, size_t position, void *out, size_t bytes);
} bridge_source;

/* The model is on the context's device and in eval mode, and needs no gradients. */
bool bridge_model_load(bridge_context *context, const bridge_source *source, bridge_value *model);

TCH_END_DECLS

#endif

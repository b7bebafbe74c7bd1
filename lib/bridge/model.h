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

/* Takes bytes in order. It keeps any failure to itself: libtorch's writer cannot survive one. */
typedef struct bridge_sink {
    void (*write)(struct bridge_sink *sink, const void *data, size_t bytes);
} bridge_sink;

typedef enum {
    BRIDGE_SUBMODULES,
    BRIDGE_PARAMETERS,
    BRIDGE_BUFFERS
} bridge_model_part;

/* The model is on the context's device and in eval mode, and needs no gradients. Its extra files
 * are a dict of strings. */
bool bridge_model_load(bridge_context *context, const bridge_source *source, bridge_value *model,
                       bridge_value *extra_files);
bool bridge_model_save(bridge_context *context, const bridge_value *model,
                       const bridge_value *extra_files, bridge_sink *sink);
bool bridge_extra_files_new(bridge_context *context, bridge_value *extra_files);

/* A dict from dotted names, which reaches all the way down. */
bool bridge_model_parts(bridge_context *context, const bridge_value *model, bridge_model_part part,
                        bridge_value *dict);

bool bridge_model_set_training(bridge_context *context, const bridge_value *model, bool training);
bool bridge_model_training(bridge_context *context, const bridge_value *model);

/* TCH_DTYPE_DEFAULT and a NULL device leave the tensors' own. */
bool bridge_model_to(bridge_context *context, const bridge_value *model, tch_dtype dtype,
                     const bridge_device *device);

bool bridge_model_freeze(bridge_context *context, const bridge_value *model, tch_strings keep,
                         bridge_value *frozen);

TCH_END_DECLS

#endif

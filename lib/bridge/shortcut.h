/* What C needs to answer a cheap call by itself, when nothing in libtorch needs to see it.
 *
 * A tensor is "plain" if it is strided and on the CPU, has no lazy conjugation, forward gradient or
 * Python subclass, and needs no gradient in the context. */
#ifndef BRIDGE_SHORTCUT_H
#define BRIDGE_SHORTCUT_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

/* Whether a recorder, a tracer, or a host Python's profiler or mode is on for this thread. If so,
 * nothing below may be used. */
bool bridge_is_watched(void);

/* Where a tensor's elements lie in its storage. */
typedef struct {
    tch_ints shape;
    const int64_t *strides;
    int64_t offset;
} bridge_placement;

/* False unless the tensor is plain and has elements. */
bool bridge_plain_placement(const bridge_context *context, bridge_tensor *tensor,
                            bridge_placement *placement);

/* A view of a plain tensor, which autograd knows as one. It must lie within the tensor. `is_piece`
 * says that it is one of several results, through which autograd allows no writing. */
bridge_tensor *bridge_plain_view(bridge_context *context, bridge_tensor *tensor,
                                 const bridge_placement *placement, bool is_piece);

/* A quick `detach`. NULL unless the tensor is plain, apart from needing a gradient. */
bridge_tensor *bridge_plain_detach(bridge_context *context, bridge_tensor *tensor);

typedef struct {
    float *data;
    int64_t count;
    tch_ints shape;
} bridge_floats;

/* False unless the tensor is plain, has elements, and holds float32 in row-major order. */
bool bridge_plain_floats(const bridge_context *context, bridge_tensor *tensor,
                         bridge_floats *floats);

/* Whether float32 is the default dtype, which a host Python may change. */
bool bridge_defaults_to_floats(void);

/* Whether a host Python has asked for deterministic algorithms, which fill even `empty` tensors. */
bool bridge_is_deterministic(void);

/* Like bridge_tensor_empty(), but it applies no more of the modes than it needs. Only for dtypes
 * about which libtorch does not warn. */
bridge_tensor *bridge_new_plain(bridge_context *context, tch_ints shape, tch_dtype dtype,
                                void **data);

/* Tells autograd that C is about to write to a plain tensor. False if libtorch would refuse. */
bool bridge_plain_overwrite(const bridge_context *context, bridge_tensor *tensor);

TCH_END_DECLS

#endif

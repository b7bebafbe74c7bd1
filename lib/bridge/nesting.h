/* Taking the tensors out of tuples, lists and dicts, and putting others in their places. */
#ifndef BRIDGE_NESTING_H
#define BRIDGE_NESTING_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

typedef struct {
    bridge_value nesting;    /* a copy of the value, with a blank for each tensor */
    bridge_tensor **tensors; /* references, in an array that belongs to the context */
    size_t count;
    bool has_objects; /* true if the value holds objects, which are not searched */
} bridge_parts;

bool bridge_nesting_split(bridge_context *context, const bridge_value *value, bridge_parts *parts);

/* Takes a tensor for each blank. */
bool bridge_nesting_join(bridge_context *context, const bridge_value *nesting,
                         bridge_tensor *const *tensors, bridge_value *value);

/* Unlike equality, this tells 1 from 1.0, and minds the order of a dict. */
bool bridge_nesting_is_same(const bridge_value *a, const bridge_value *b);

uint64_t bridge_nesting_hash(const bridge_value *nesting);

TCH_END_DECLS

#endif

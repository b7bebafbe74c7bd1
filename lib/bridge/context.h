/* What the functions of the bridge share, beyond what the engine knows of. */
#ifndef BRIDGE_CONTEXT_H
#define BRIDGE_CONTEXT_H

#include "backend/operator.h"
#include "backend/tensor.h"

TCH_BEGIN_DECLS

/* Room for a c10::IValue. All zeros is None, and it may be moved with memcpy. */
struct bridge_value {
    uint64_t opaque[2];
};

/* The innermost call into libtorch on this thread, or NULL on one of libtorch's own threads. */
bridge_context *bridge_current_context(void);

/* Overwrites the grad, inference and autocast modes with those that libtorch has on this thread. */
void bridge_read_modes(bridge_context *context);

/* Fails unless libtorch can apply all of the context's modes. */
bool bridge_try_modes(bridge_context *context);

TCH_END_DECLS

#endif

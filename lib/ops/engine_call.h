/* C code that the autograd engine calls, perhaps on a thread of its own. */
#ifndef OPS_ENGINE_CALL_H
#define OPS_ENGINE_CALL_H

#include "bridge/autograd.h"
#include "scope/callback.h"
#include "tensor/tensor.h"

/* A scope that may be lent to the user's callback. It may have failed already. */
tch_scope *engine_call_begin(void);

/* A GPU's backward pass runs on a thread of libtorch's, where there is no scope to inherit a device
 * from. This gives such a scope that of the gradients. */
void engine_call_follow_device(tch_scope *s, bridge_tensors grads);

/* Closes the scope. Its error, if any, travels through the engine to whoever began the pass. */
void engine_call_end(tch_scope *temporary, bridge_outcome *outcome);

/* Handles in the scope for tensors that the engine lends. */
tch_tensors engine_call_borrow(tch_scope *s, bridge_tensors tensors);

/* `release` for the engine's references to handles. */
void engine_call_release(void *handle);

#endif

/* Converts the real tensors of a state to another dtype, for torchc convert. */
#ifndef TOOLS_RETYPE_H
#define TOOLS_RETYPE_H

#include "command.h"

/* Tensors that shared memory go on sharing it. Unless `may_lose`, it fails if the dtype cannot hold
 * the values of some tensor. */
void retype_reals(tch_scope *s, tch_state *state, tch_dtype dtype, bool may_lose);

#endif

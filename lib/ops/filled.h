/* Small float32 tensors that are full of one number, made without libtorch's dispatcher. */
#ifndef OPS_FILLED_H
#define OPS_FILLED_H

#include "ops/fit.h"

typedef struct filler filler;

/* For a name such as "aten::zeros". NULL if this overload has none. */
const filler *filler_for(const char *name, const bridge_op *op);

/* NULL after failing, or if these arguments are left to libtorch. */
bridge_tensor *filler_try(tch_scope *s, const filler *fill, const bridge_arg *placed);

#endif

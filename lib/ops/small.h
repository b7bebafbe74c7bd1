/* Arithmetic and activations on small float32 tensors, where libtorch's dispatch would cost several
 * times the work. */
#ifndef OPS_SMALL_H
#define OPS_SMALL_H

#include "ops/fit.h"

/* Beyond this the dispatch counts for little, and libtorch starts to use more threads. */
enum {
    SMALL_MOST_ELEMENTS = 8192
};

typedef struct small_kernel small_kernel;

/* For a name such as "aten::add_". NULL if this overload has none. */
const small_kernel *small_kernel_for(const char *name, const bridge_op *op);

/* A reference to the result. NULL after failing, or if these arguments are left to libtorch. */
bridge_tensor *small_kernel_try(tch_scope *s, const small_kernel *kernel, const bridge_op *op,
                                const bridge_arg *placed);

#endif

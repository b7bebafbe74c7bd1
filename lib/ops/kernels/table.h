/* The operators that run on the kernels of kernels.h when autograd records them. A call that needs
 * no gradient keeps libtorch's result, bit for bit. */
#ifndef OPS_KERNELS_TABLE_H
#define OPS_KERNELS_TABLE_H

#include "ops/fit.h"

typedef struct op_kernel op_kernel;

/* The row of an operator such as "aten::linear". NULL if this overload has none. */
const op_kernel *op_kernel_for(const char *name, const bridge_op *op);

/* True if all the tensors are plain, one needs a gradient, and nothing in libtorch
 * has to see the call. */
bool op_kernel_is_wanted(const tch_scope *s, tch_tensors inputs);

/* False, perhaps after failing, unless it made the results: one in `*tensor`, or several in
 * `results`. The operator's guard must have allowed the arguments. */
bool op_kernel_try(tch_scope *s, const op_kernel *kernel, const bridge_op *op,
                   const bridge_arg *placed, bridge_tensor **tensor, bridge_value *results);

#endif

/* Arithmetic on small float32 tensors, where libtorch's dispatch would cost several times the work.
 * Results are libtorch's, bit for bit. */
#ifndef OPS_SMALL_H
#define OPS_SMALL_H

#include "ops/typed.h"

typedef struct small_kernel small_kernel;

/* NULL if the operator has none. */
const small_kernel *small_kernel_for(const op_entry *entry);

/* False, and nothing is done, unless the kernel applies to these arguments. */
bool small_kernel_try(tch_scope *s, const small_kernel *kernel, const op_entry *entry,
                      const void *const *args, tch_tensor **result);

#endif

/* The signatures of PyTorch's operators, where there is no libtorch to ask. */
#ifndef EAGER_SCHEMAS_H
#define EAGER_SCHEMAS_H

#include "backend/operator.h"

enum {
    MOST_SCHEMAS = 4096
};

/* Generated, in the order of strcmp. Each is libtorch's text, without "aten::". */
extern const char *const operator_schemas[];
extern const size_t operator_schema_count;

/* The overload at `index` among those of a name such as "add", or of one such as "add.Tensor". NULL
 * after the last, and after failing. It lives until the process ends. */
const bridge_op *schema_find(tch_scope *s, const char *name, size_t index);

#endif

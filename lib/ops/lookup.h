/* From a name that a user typed to the overloads that it means, without a lock after the first
 * time. */
#ifndef OPS_LOOKUP_H
#define OPS_LOOKUP_H

#include "ops/callee.h"

typedef struct {
    const op_callee *data;
    size_t count;
} op_overloads;

/* Finding none is no error. The result lives until the process ends. */
bool op_lookup(tch_scope *s, const char *name, op_overloads *found);

/* Whether the running libtorch has it. */
bool has_operator(tch_scope *s, const char *name);

/* Call after registering operators, which may add overloads to names already looked up. */
void op_lookup_invalidate(void);

#endif

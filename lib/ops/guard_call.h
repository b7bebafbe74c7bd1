/* What guards, and the rows of kernels/table.c, are written with. Arguments go by their names in
 * libtorch's schemas, and a check of one that is absent, or that the overload lacks, passes. */
#ifndef OPS_GUARD_CALL_H
#define OPS_GUARD_CALL_H

#include "bridge/tensor.h"
#include "ops/guard.h"

/* No tensor has this many elements in memory, and sums of such sizes cannot overflow. */
#define GUARD_MAX_SIZE (INT64_C(1) << 48)

typedef struct {
    tch_scope *s; /* a local one */
    const bridge_op *op;
    const bridge_arg *placed;
} guarded_call;

struct op_guard {
    const char *names; /* shell patterns with spaces between them; NULL ends a table */
    bool (*allows)(const guarded_call *call);
};

/* The first row that matches applies. */
extern const op_guard guards_of_windows[], guards_of_layers[], guards_of_tensors[];

/* NULL if the overload has none of that name. */
const bridge_param *guard_param(const guarded_call *call, const char *name);

bool guard_is_given(const guarded_call *call, const char *name);

/* An integer or a truth value, or `otherwise`. */
int64_t guard_integer(const guarded_call *call, const char *name, int64_t otherwise);

/* A number of any kind, or 0. */
double guard_real(const guarded_call *call, const char *name);

/* One of our enumerators, or 0. */
int64_t guard_choice(const guarded_call *call, const char *name);

/* A string argument, or "". */
const char *guard_text(const guarded_call *call, const char *name);

/* One integer, a list of them, or the elements of a tensor of them on the CPU; else no items. */
tch_ints guard_integers(const guarded_call *call, const char *name);

/* How many tensors a list has. */
size_t guard_tensor_count(const guarded_call *call, const char *name);

/* A borrowed tensor, or an item of a list of them; NULL if it is absent. */
bridge_tensor *guard_impl(const guarded_call *call, const char *name, size_t item);

/* The same tensor, described. An absent one has no dimensions and no elements. */
bridge_tensor_info guard_tensor(const guarded_call *call, const char *name, size_t item);

/* A negative dimension counts from the end. One that the tensor lacks has size 1. */
int64_t guard_size(bridge_tensor_info tensor, int64_t dim);

/* The checks below return false after failing. */
bool guard_range(const guarded_call *call, const char *name, int64_t least, int64_t most);
bool guard_rank(const guarded_call *call, const char *name, size_t least, size_t most);
bool guard_numel(const guarded_call *call, const char *name, int64_t numel);
bool guard_shape(const guarded_call *call, const char *name, size_t item, tch_ints shape);
bool guard_not_empty(const guarded_call *call, const char *name);

#define guard_require(call, condition, ...) \
    scope_require((call)->s, condition, TCH_ERR_ARGUMENT, __VA_ARGS__)

#endif

/* The tensor handle. */
#ifndef TENSOR_TENSOR_H
#define TENSOR_TENSOR_H

#include <torchc/tensor.h>

#include "backend/tensor.h"
#include "pointer/dtype.h"
#include "scope/scope.h"

struct tch_tensor {
    handle_header header;
    bridge_tensor *impl; /* NULL only in tch_tensor_none() */
};

/* A handle for the caller to own, which takes over `impl`; NULL after failing. A NULL `impl` gives
 * tch_tensor_none(). */
tch_tensor *tensor_wrap(tch_scope *s, bridge_tensor *impl);

/* As tensor_wrap, for a result: a bridge call that failed gives NULL. */
static inline tch_tensor *tensor_adopt(tch_scope *s, bridge_tensor *impl)
{
    return scope_adopt(s, tensor_wrap(s, impl));
}

/* Adopts each item of an array that lies in the scope, and reuses the array for the result. */
tch_tensors tensor_adopt_all(tch_scope *s, bridge_tensor **impls, size_t count);

static inline bool is_given(const tch_tensor *t)
{
    return t != tch_tensor_none();
}

/* Refuses tch_tensor_none() too. */
static inline bool tensor_check(tch_scope *s, const tch_tensor *t, const char *name)
{
    return scope_check_handle(s, t, HANDLE_TENSOR, name) &&
           scope_require(s, t->impl != NULL, TCH_ERR_ARGUMENT,
                         "argument '%s' needs a tensor, not tch_tensor_none()", name);
}

/* Checks a list, and returns its items' impls: in `room`, or in the scope if that is NULL. */
bridge_tensor **tensor_unwrap_all(tch_scope *s, tch_tensors list, bool may_be_none,
                                  const char *name, bridge_tensor **room);

/* Removes from a checked array each tensor that came earlier in it, and returns the new count. */
size_t tensor_remove_repeats(tch_scope *s, tch_tensor **tensors, size_t count);

/* Checks the handle first. */
static inline bool tensor_describe(tch_scope *s, const tch_tensor *t, const char *name,
                                   bridge_tensor_info *info)
{
    return tensor_check(s, t, name) && bridge_tensor_describe(&s->context, t->impl, info);
}

static inline bool ints_equal(tch_ints a, tch_ints b)
{
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.data, b.data, a.count * sizeof *a.data) == 0);
}

/* The size of a row-major tensor. Refuses a bad dtype, a negative size and an overflow. */
bool tensor_bytes_for(tch_scope *s, tch_ints shape, tch_dtype dtype, size_t *bytes);

/* An uninitialised row-major CPU tensor, as a result, for C to fill. */
tch_tensor *tensor_allocate(tch_scope *s, tch_ints shape, tch_dtype dtype, void **data);

/* libtorch's kernels go wrong on a bool that is neither 0 nor 1. */
void tensor_normalize_bools(void *data, size_t count);

bool scalar_check(tch_scope *s, tch_scalar number, bool may_be_none, const char *name);

static inline double scalar_real(tch_scalar number)
{
    return number.kind == TCH_SCALAR_INT || number.kind == TCH_SCALAR_BOOL ? (double)number.integer
                                                                           : number.real;
}

#endif

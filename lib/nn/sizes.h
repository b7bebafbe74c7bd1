/* Checks of the sizes, numbers and shapes that layers are given. */
#ifndef NN_SIZES_H
#define NN_SIZES_H

#include "tensor/tensor.h"

enum {
    MAX_SPATIAL_DIMS = 3
};

/* One of three operators that are named alike but for "1d", "2d" and "3d". */
#define IN_DIMS(dims, before, after) \
    ((dims) == 1 ? before##1d##after : (dims) == 2 ? before##2d##after : before##3d##after)

bool sizes_check(tch_scope *s, const int64_t *sizes, size_t dims, int64_t least, const char *name);

static inline bool size_check(tch_scope *s, int64_t size, int64_t least, const char *name)
{
    return sizes_check(s, &size, 1, least, name);
}

/* Takes one size for each dimension, or one for all, and checks them. */
bool sizes_expand(tch_scope *s, tch_ints given, size_t dims, int64_t least, const char *name,
                  int64_t *sizes);

/* Checks the count of layers in a stack. A count that is garbage must not fill the memory with
 * them. */
bool layer_count_check(tch_scope *s, int64_t count, int64_t least, const char *name);

/* Checks the channels and groups of a convolution. */
bool channels_check(tch_scope *s, int64_t in, int64_t out, int64_t groups);

/* Like sizes_expand, for factors, which are above 0. */
bool factors_expand(tch_scope *s, tch_floats given, size_t dims, const char *name, double *factors);

/* Takes the last `dims` of an output size, which may start with a batch size and channels. */
bool sizes_of_output(tch_scope *s, tch_ints given, size_t dims, int64_t *sizes);

/* The elements of a vector of integers, in the scope. Absent for tch_tensor_none(). */
tch_ints ints_of_vector(tch_scope *local, tch_tensor *t, const char *name);

/* The checks of real numbers refuse NaN too. */
bool chance_check(tch_scope *s, double p, const char *name);
bool positive_check(tch_scope *s, double x, const char *name);
bool nonnegative_check(tch_scope *s, double x, const char *name);

/* Checks an option that is a real number or TCH_NONE. */
bool optional_real_check(tch_scope *s, tch_scalar number, const char *name);

/* Accepts TCH_DTYPE_DEFAULT. */
bool weight_dtype_check(tch_scope *s, tch_dtype dtype);

/* The shape of a tensor that has from `least` to `most` dimensions, or the failed list. It is valid
 * until the tensor changes. */
tch_ints shape_checked(tch_scope *s, const tch_tensor *t, size_t least, size_t most,
                       const char *name);

bool shape_require(tch_scope *s, const tch_tensor *t, tch_ints shape, const char *name);

#endif

/* Sizes that have one value for each spatial dimension. */
#ifndef NN_SIZES_H
#define NN_SIZES_H

#include "scope/scope.h"

enum {
    MAX_SPATIAL_DIMS = 3
};

bool sizes_check(tch_scope *s, const int64_t *sizes, size_t dims, int64_t least, const char *name);

/* Takes one size for each dimension, or one for all, and checks them. */
bool sizes_expand(tch_scope *s, tch_ints given, size_t dims, int64_t least, const char *name,
                  int64_t *sizes);

#endif

/* Facts about element types. */
#ifndef POINTER_DTYPE_H
#define POINTER_DTYPE_H

#include <torchc/dtype.h>

typedef enum {
    DTYPE_UNKNOWN,
    DTYPE_BOOLEAN,
    DTYPE_INTEGER,
    DTYPE_REAL,
    DTYPE_COMPLEX,
    DTYPE_QUANTIZED,
    DTYPE_RAW /* bits that libtorch stores but does not convert */
} dtype_family;

dtype_family dtype_family_of(tch_dtype dtype);

/* The size of one number: half an element if that is complex. */
size_t dtype_part_size(tch_dtype dtype);

/* Refuses TCH_DTYPE_DEFAULT too. */
bool dtype_check(tch_scope *s, tch_dtype dtype, const char *name);

#endif

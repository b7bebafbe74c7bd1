/* Arithmetic on shapes and strides that come from outside. Each check is false for a negative
 * number and for an overflow. */
#ifndef IO_GEOMETRY_H
#define IO_GEOMETRY_H

#include <torchc/list.h>

/* The size of a row-major tensor. */
bool geometry_bytes(tch_ints shape, size_t element_size, size_t *bytes);

/* How many elements there are from a tensor's first to its last, or 0 if it has none. */
bool geometry_span(tch_ints shape, tch_ints strides, int64_t *span);

/* The functions below need a shape that geometry_bytes accepts. */
tch_ints geometry_row_major(tch_ints shape, int64_t *strides);
bool geometry_is_row_major(tch_ints shape, tch_ints strides);
int64_t geometry_count(tch_ints shape);

#endif

/* Products of float32 matrices. */
#ifndef NN_PRODUCT_H
#define NN_PRODUCT_H

#include "scope/scope.h"

/* One of the two steps is 1. */
typedef struct {
    float *data;
    int64_t rows, columns, row_stride, column_stride;
} matrix;

static inline matrix rows_of(float *data, int64_t rows, int64_t columns)
{
    return (matrix){data, rows, columns, columns, 1};
}

static inline matrix transposed(matrix m)
{
    return (matrix){m.data, m.columns, m.rows, m.column_stride, m.row_stride};
}

/* result = a b + bias. `result` is row-major, and `bias` has one number for each of its columns or
 * is NULL. */
bool product(tch_scope *s, matrix a, matrix b, float *bias, matrix result);

/* Adds up the rows of a row-major matrix. */
void sum_rows(matrix m, float *sums);

#endif

#include "io/geometry.h"

#include "base/base.h"

bool geometry_bytes(tch_ints shape, size_t element_size, size_t *bytes)
{
    /* A zero must not hide an overflow, since strides are made from the other sizes. */
    int64_t total = (int64_t)element_size;
    for (size_t i = 0; i < shape.count; i++) {
        if (shape.data[i] < 0 || __builtin_mul_overflow(total, max_int(shape.data[i], 1), &total))
            return false;
    }
    *bytes = geometry_count(shape) > 0 ? (size_t)total : 0;
    return true;
}

bool geometry_span(tch_ints shape, tch_ints strides, int64_t *span)
{
    bool is_empty = false;
    *span = 1;
    for (size_t i = 0; i < shape.count && strides.count == shape.count; i++) {
        int64_t reach = 0;
        if (shape.data[i] < 0 || strides.data[i] < 0 ||
            __builtin_mul_overflow(max_int(shape.data[i] - 1, 0), strides.data[i], &reach) ||
            __builtin_add_overflow(*span, reach, span))
            return false;
        is_empty = is_empty || shape.data[i] == 0;
    }
    *span = is_empty ? 0 : *span;
    return strides.count == shape.count;
}

tch_ints geometry_row_major(tch_ints shape, int64_t *strides)
{
    int64_t stride = 1;
    for (size_t i = shape.count; i-- > 0; stride *= max_int(shape.data[i], 1))
        strides[i] = stride;
    return (tch_ints){strides, shape.count};
}

bool geometry_is_row_major(tch_ints shape, tch_ints strides)
{
    int64_t stride = 1;
    for (size_t i = shape.count; i-- > 0; stride *= max_int(shape.data[i], 1)) {
        if (shape.data[i] > 1 && strides.data[i] != stride)
            return false;
    }
    return true;
}

int64_t geometry_count(tch_ints shape)
{
    int64_t count = 1;
    for (size_t i = 0; i < shape.count; i++)
        count *= shape.data[i];
    return count;
}

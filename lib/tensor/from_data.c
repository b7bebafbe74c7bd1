/* Tensors from C data, copied or borrowed. */
#include "scope/text.h"
#include "tensor/tensor.h"

bool tensor_bytes_for(tch_scope *s, tch_ints shape, tch_dtype dtype, size_t *bytes)
{
    if (!dtype_check(s, dtype, "dtype") || !scope_check_list(s, shape, "shape"))
        return false;
    /* A zero must not hide an overflow, since strides are made from the other sizes. */
    int64_t total = (int64_t)tch_dtype_size(dtype);
    bool is_empty = false;
    for (size_t i = 0; i < shape.count; i++) {
        is_empty = is_empty || shape.data[i] == 0;
        if (!scope_require(s, shape.data[i] >= 0, TCH_ERR_RANGE, "shape %s has a negative size",
                           text_of_ints(s, shape)) ||
            !scope_require(s, !__builtin_mul_overflow(total, max_int(shape.data[i], 1), &total),
                           TCH_ERR_RANGE, "shape %s is too large", text_of_ints(s, shape)))
            return false;
    }
    *bytes = is_empty ? 0 : (size_t)total;
    return true;
}

tch_tensor *tensor_allocate(tch_scope *s, tch_ints shape, tch_dtype dtype, void **data)
{
    return tensor_adopt(s, bridge_tensor_empty(&s->context, shape, dtype, data));
}

void tensor_normalize_bools(void *data, size_t count)
{
    uint8_t *bytes = data;
    for (size_t i = 0; i < count; i++)
        bytes[i] = bytes[i] != 0;
}

static bool check_not_quantized(tch_scope *s, tch_dtype dtype)
{
    return scope_require(s, dtype_family_of(dtype) != DTYPE_QUANTIZED, TCH_ERR_ARGUMENT,
                         "a %s tensor needs a scale: make it with tch_quantize_per_tensor",
                         tch_dtype_name(dtype));
}

tch_tensor *tch_tensor_from_data(tch_scope *s, const void *data, size_t bytes, tch_dtype dtype,
                                 tch_ints shape)
{
    size_t needed = 0;
    if (!scope_enter(s) || !tensor_bytes_for(s, shape, dtype, &needed) ||
        !check_not_quantized(s, dtype) ||
        !scope_require(s, bytes == needed, TCH_ERR_RANGE,
                       "a %s tensor of shape %s has %zu bytes, but the data has %zu",
                       tch_dtype_name(dtype), text_of_ints(s, shape), needed, bytes) ||
        (bytes > 0 && !scope_check_pointer(s, data, "data")))
        return NULL;

    void *elements = NULL;
    bridge_tensor *on_cpu = bridge_tensor_empty(&s->context, shape, dtype, &elements);
    if (on_cpu == NULL)
        return NULL;
    if (bytes > 0)
        memcpy(elements, data, bytes);
    if (dtype == TCH_BOOL)
        tensor_normalize_bools(elements, bytes);
    if (s->context.device.type == BRIDGE_CPU)
        return tensor_adopt(s, on_cpu);
    bridge_tensor *moved = bridge_tensor_to(&s->context, on_cpu, dtype, &s->context.device);
    bridge_tensor_release(on_cpu);
    return tensor_adopt(s, moved);
}

typedef struct {
    void *data;
    tch_deallocator deallocator;
    void *context;
} loan;

static void give_back(const loan *borrowed)
{
    if (borrowed->deallocator != NULL)
        borrowed->deallocator(borrowed->data, borrowed->context);
}

static void end_loan(void *borrowed)
{
    give_back(borrowed);
    free(borrowed);
}

/* Narrows `bytes`, the row-major size, to the span from the first element to the last. */
static bool span_of_strides(tch_scope *s, tch_ints shape, tch_ints strides, size_t element_size,
                            size_t *bytes)
{
    if (!scope_check_list(s, strides, "strides") ||
        !scope_require(s, strides.count == shape.count, TCH_ERR_RANGE,
                       "there are %zu strides for %zu dimensions", strides.count, shape.count))
        return false;
    int64_t span = 1;
    bool overflows = false;
    for (size_t i = 0; i < shape.count; i++) {
        if (!scope_require(s, strides.data[i] >= 0, TCH_ERR_RANGE, "strides %s have a negative one",
                           text_of_ints(s, strides)))
            return false;
        int64_t reach = 0;
        overflows |= __builtin_mul_overflow(max_int(shape.data[i] - 1, 0), strides.data[i], &reach);
        overflows |= __builtin_add_overflow(span, reach, &span);
    }
    overflows |= __builtin_mul_overflow(span, element_size, &span);
    if (*bytes > 0)
        *bytes = (size_t)span;
    return scope_require(s, !overflows, TCH_ERR_RANGE, "strides %s are too large",
                         text_of_ints(s, strides));
}

static bool check_borrowed(tch_scope *s, const void *data, size_t bytes, tch_dtype dtype,
                           tch_ints shape, tch_ints strides)
{
    size_t needed = 0;
    size_t size = tch_dtype_size(dtype);
    size_t alignment = dtype_part_size(dtype);
    return tensor_bytes_for(s, shape, dtype, &needed) && check_not_quantized(s, dtype) &&
           (strides.count == SIZE_MAX || span_of_strides(s, shape, strides, size, &needed)) &&
           scope_require(s, bytes >= needed, TCH_ERR_RANGE,
                         "the elements reach over %zu bytes, but the data has %zu", needed,
                         bytes) &&
           (needed == 0 || scope_check_pointer(s, data, "data")) &&
           scope_require(s, (uintptr_t)data % alignment == 0, TCH_ERR_ARGUMENT,
                         "%s data must be aligned to %zu bytes", tch_dtype_name(dtype), alignment);
}

tch_tensor *tch_tensor_borrow(tch_scope *s, void *data, size_t bytes, tch_dtype dtype,
                              tch_ints shape, tch_ints strides, tch_deallocator deallocator,
                              void *context)
{
    loan borrowed = {data, deallocator, context};
    bool is_valid = scope_enter(s) && check_borrowed(s, data, bytes, dtype, shape, strides);
    loan *kept = is_valid ? malloc(sizeof *kept) : NULL;
    if (!is_valid || !scope_check_memory(s, kept)) {
        give_back(&borrowed);
        return NULL;
    }
    *kept = borrowed;
    bridge_tensor *impl =
        bridge_tensor_borrow(&s->context, data, dtype, shape, strides, end_loan, kept);
    if (impl != NULL)
        bridge_tensor_share(&s->context, impl);
    return tensor_adopt(s, impl);
}

/* Copying elements between tensors of any strides, and converting them as PyTorch does. */
#include "cpu/halves.h"
#include "cpu/numbers.h"
#include "lite/storage.h"
#include "scope/text.h"

/* Where the rows of a tensor start, in row-major order. A row is along the last dimension. */
static int64_t row_offset(const bridge_tensor *t, int64_t row)
{
    int64_t offset = 0;
    for (size_t d = t->rank; d-- > 1; row /= t->sizes[d - 1])
        offset += row % t->sizes[d - 1] * t->sizes[t->rank + d - 1];
    return offset;
}

static int64_t row_length(const bridge_tensor *t)
{
    return t->rank > 0 ? t->sizes[t->rank - 1] : 1;
}

static int64_t row_stride(const bridge_tensor *t)
{
    return t->rank > 0 ? t->sizes[2 * t->rank - 1] : 1;
}

static void copy_elements(size_t size, const char *from, int64_t from_stride, char *to,
                          int64_t to_stride, int64_t count)
{
    if (from_stride == 1 && to_stride == 1) {
        memmove(to, from, (size_t)count * size);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        memmove(to + (size_t)(i * to_stride) * size, from + (size_t)(i * from_stride) * size, size);
}

static bool is_convertible(tch_dtype dtype)
{
    return is_half(dtype) || cpu_numbers_take(dtype);
}

/* Halves go through float32. `to` need not be aligned. */
static void convert_piece(tch_dtype from_dtype, const void *from, int64_t stride,
                          tch_dtype to_dtype, void *to, int64_t count)
{
    float floats[NUMBERS_PIECE];
    numbers_piece numbers, converted;
    if (is_half(from_dtype)) {
        cpu_widen(float_type_of(from_dtype), from, stride, floats, count);
        from_dtype = TCH_FLOAT32;
        from = floats;
        stride = 1;
    }
    bool are_reals = is_full_float(from_dtype);
    cpu_numbers_load(from_dtype, from, 0, stride, are_reals, &numbers, count);
    if (is_half(to_dtype)) {
        uint16_t halves[NUMBERS_PIECE];
        cpu_numbers_store(TCH_FLOAT32, &numbers, are_reals, floats, 0, count);
        cpu_round_run(&(cpu_thread_pool){.workers = 1},
                      &(cpu_round){float_type_of(to_dtype), count}, floats, halves);
        memcpy(to, halves, (size_t)count * sizeof *halves);
        return;
    }
    cpu_numbers_store(to_dtype, &numbers, are_reals, &converted, 0, count);
    memcpy(to, &converted, (size_t)count * tch_dtype_size(to_dtype));
}

bool bridge_tensor_read(bridge_context *context, bridge_tensor *tensor, tch_dtype dtype, void *out)
{
    bool is_same = dtype == tensor->dtype;
    if (!scope_require(scope_of(context),
                       is_same || (is_convertible(dtype) && is_convertible(tensor->dtype)),
                       TCH_ERR_UNSUPPORTED, "libtorchc-lite cannot convert %s to %s",
                       tch_dtype_name(tensor->dtype), tch_dtype_name(dtype)))
        return false;
    size_t from_size = tch_dtype_size(tensor->dtype), to_size = tch_dtype_size(dtype);
    int64_t length = row_length(tensor), stride = row_stride(tensor);
    for (int64_t row = 0; row * length < tensor->count; row++) {
        const char *from = lite_first(tensor) + (size_t)row_offset(tensor, row) * from_size;
        char *to = (char *)out + (size_t)(row * length) * to_size;
        if (is_same)
            copy_elements(to_size, from, stride, to, 1, length);
        for (int64_t i = 0; !is_same && i < length; i += NUMBERS_PIECE)
            convert_piece(tensor->dtype, from + (size_t)(i * stride) * from_size, stride, dtype,
                          to + (size_t)i * to_size, min_int(length - i, NUMBERS_PIECE));
    }
    return true;
}

static bridge_tensor *copy_as(bridge_context *context, bridge_tensor *tensor, tch_dtype dtype)
{
    void *data = NULL;
    bridge_tensor *copy = bridge_tensor_empty(context, lite_shape(tensor), dtype, &data);
    if (copy == NULL || bridge_tensor_read(context, tensor, dtype, data))
        return copy;
    bridge_tensor_release(copy);
    return NULL;
}

bridge_tensor *bridge_tensor_to(bridge_context *context, bridge_tensor *tensor, tch_dtype dtype,
                                const bridge_device *device)
{
    (void)device;
    return dtype == TCH_DTYPE_DEFAULT || dtype == tensor->dtype ? bridge_tensor_retain(tensor)
                                                                : copy_as(context, tensor, dtype);
}

tch_tensor *backend_clone(tch_scope *s, tch_tensor *t)
{
    return scope_ok(s) && tensor_check(s, t, "t")
               ? tensor_adopt(s, copy_as(&s->context, t->impl, t->impl->dtype))
               : NULL;
}

/* It goes through a copy, since the two may overlap. */
void backend_copy(tch_scope *s, tch_tensor *to, tch_tensor *from)
{
    if (!scope_ok(s) || !tensor_check(s, to, "to") || !tensor_check(s, from, "from") ||
        !scope_require(s, ints_equal(lite_shape(to->impl), lite_shape(from->impl)), TCH_ERR_RANGE,
                       "a tensor of shape %s cannot be copied into one of shape %s",
                       text_of_ints(s, lite_shape(from->impl)),
                       text_of_ints(s, lite_shape(to->impl))))
        return;
    bridge_tensor *target = to->impl, *source = copy_as(&s->context, from->impl, target->dtype);
    if (source == NULL)
        return;
    size_t size = tch_dtype_size(target->dtype);
    int64_t length = row_length(target);
    bridge_tensor_mark_written(&s->context, target);
    for (int64_t row = 0; row * length < target->count; row++)
        copy_elements(size, lite_first(source) + (size_t)(row * length) * size, 1,
                      lite_first(target) + (size_t)row_offset(target, row) * size,
                      row_stride(target), length);
    bridge_tensor_release(source);
}

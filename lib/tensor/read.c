/* Reading a tensor's elements out. */
#include <math.h>

#include "scope/text.h"
#include "tensor/tensor.h"

/* The conversions that are common, and in which C gives libtorch's result for every value. */
#define CONVERSIONS(X)                 \
    X(FLOAT32, float, FLOAT64, double) \
    X(FLOAT64, double, FLOAT32, float) \
    X(INT64, int64_t, FLOAT64, double) \
    X(INT64, int64_t, FLOAT32, float)  \
    X(INT64, int64_t, INT32, int32_t)  \
    X(INT32, int32_t, INT64, int64_t)  \
    X(UINT8, uint8_t, INT64, int64_t)  \
    X(BOOL, bool, FLOAT64, double)

/* For a few elements, libtorch's dispatch would cost many times the work. */
static bool convert_few(const bridge_tensor_info *info, tch_dtype dtype, void *out)
{
    const int64_t few = 256;
    if (info->numel > few)
        return false;
#define CONVERT(FROM, from, TO, to)                                                        \
    if (info->dtype == TCH_##FROM && dtype == TCH_##TO) {                                  \
        for (int64_t i = 0; i < info->numel; i++)                                          \
            memcpy((char *)out + i * sizeof(to), &(to){(to)((const from *)info->data)[i]}, \
                   sizeof(to));                                                            \
        return true;                                                                       \
    }
    CONVERSIONS(CONVERT)
    return false;
}

static bool read_described(tch_scope *s, tch_tensor *t, const bridge_tensor_info *info,
                           tch_dtype dtype, void *out, size_t bytes)
{
    if (info->data != NULL && info->dtype == dtype) {
        memmove(out, info->data, bytes);
        return true;
    }
    if (info->data != NULL && convert_few(info, dtype, out))
        return true;
    bool loses_imaginary =
        dtype_family_of(info->dtype) == DTYPE_COMPLEX && dtype_family_of(dtype) != DTYPE_COMPLEX;
    bool lacks_scale = dtype_family_of(dtype) == DTYPE_QUANTIZED && dtype != info->dtype;
    return scope_require(s, !loses_imaginary && !lacks_scale, TCH_ERR_TYPE,
                         "a %s tensor cannot be read as %s", tch_dtype_name(info->dtype),
                         tch_dtype_name(dtype)) &&
           bridge_tensor_read(&s->context, t->impl, dtype, out);
}

tch_status tch_tensor_read(tch_scope *s, tch_tensor *t, tch_dtype dtype, void *out, size_t bytes)
{
    bridge_tensor_info info;
    if (!scope_enter(s) || !tensor_describe(s, t, "t", &info))
        return scope_outcome(s);
    if (dtype == TCH_DTYPE_DEFAULT)
        dtype = info.dtype;
    size_t needed = 0;
    if (tensor_bytes_for(s, info.shape, dtype, &needed) &&
        scope_require(s, bytes == needed, TCH_ERR_RANGE,
                      "a tensor of shape %s needs %zu bytes as %s, but the buffer has %zu",
                      text_of_ints(s, info.shape), needed, tch_dtype_name(dtype), bytes) &&
        bytes > 0 && scope_check_pointer(s, out, "out"))
        read_described(s, t, &info, dtype, out, bytes);
    return s->status;
}

static bool describe_single(tch_scope *s, tch_tensor *t, bridge_tensor_info *info)
{
    return tensor_describe(s, t, "t", info) &&
           scope_require(s, info->numel == 1, TCH_ERR_RANGE,
                         "the tensor must have one element, but its shape is %s",
                         text_of_ints(s, info->shape));
}

static double read_real(tch_scope *s, tch_tensor *t, const bridge_tensor_info *info)
{
    if (info->dtype == TCH_FLOAT32 && info->data != NULL)
        return *(const float *)info->data;
    double x = 0;
    return read_described(s, t, info, TCH_FLOAT64, &x, sizeof x) ? x : NAN;
}

double tch_tensor_item(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    return scope_enter(s) && describe_single(s, t, &info) ? read_real(s, t, &info) : NAN;
}

int64_t tch_tensor_item_int(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    if (!scope_enter(s) || !describe_single(s, t, &info))
        return 0;
    if (dtype_family_of(info.dtype) == DTYPE_INTEGER) {
        int64_t n = 0;
        bool fits = read_described(s, t, &info, TCH_INT64, &n, sizeof n) &&
                    scope_require(s, n >= 0 || info.dtype != TCH_UINT64, TCH_ERR_RANGE,
                                  "an int64_t cannot hold %" PRIu64, (uint64_t)n);
        return fits ? n : 0;
    }
    double x = read_real(s, t, &info);
    bool fits = x >= -0x1p63 && x < 0x1p63 && x == trunc(x);
    return scope_require(s, fits, TCH_ERR_RANGE, "an int64_t cannot hold %g", x) ? (int64_t)x : 0;
}

#include "cpu/numbers.h"

#include <math.h>

#define INTEGER_TYPES(X) \
    X(UINT8, uint8_t) X(INT8, int8_t) X(INT16, int16_t) X(INT32, int32_t) X(INT64, int64_t)
#define REAL_TYPES(X) X(FLOAT32, float) X(FLOAT64, double)

#define EACH_ELEMENT _Pragma("omp simd") for (int64_t i = 0; i < count; i++)

bool cpu_numbers_take(tch_dtype dtype)
{
#define IS(DTYPE, type) dtype == TCH_##DTYPE ||
    return INTEGER_TYPES(IS) REAL_TYPES(IS) dtype == TCH_BOOL;
}

/* The usual strides are spelled out, so that they are vectorized. */
#define LOAD(DTYPE, type, member, conversion)                        \
    if (dtype == TCH_##DTYPE) {                                      \
        const type *in = (const type *)data + offset;                \
        if (stride == 1)                                             \
            EACH_ELEMENT out->member[i] = conversion in[i];          \
        else if (stride == 0)                                        \
            EACH_ELEMENT out->member[i] = conversion in[0];          \
        else                                                         \
            EACH_ELEMENT out->member[i] = conversion in[i * stride]; \
    }
#define LOAD_INTEGERS(DTYPE, type) LOAD(DTYPE, type, integers, (int64_t))
#define LOAD_REALS(DTYPE, type) LOAD(DTYPE, type, reals, (double))

FOR_EACH_CPU
static void load(tch_dtype dtype, const void *data, int64_t offset, int64_t stride, bool as_reals,
                 numbers_piece *out, int64_t count)
{
    REAL_TYPES(LOAD_REALS)
    INTEGER_TYPES(LOAD_INTEGERS)
    /* A file's bool may be any byte. */
    LOAD(BOOL, uint8_t, integers, 0 !=)
    for (int64_t i = 0; as_reals && !is_full_float(dtype) && i < count; i++)
        out->reals[i] = (double)out->integers[i];
}

void cpu_numbers_load(tch_dtype dtype, const void *data, int64_t offset, int64_t stride,
                      bool as_reals, numbers_piece *out, int64_t count)
{
    load(dtype, data, offset, stride, as_reals, out, count);
}

/* C leaves a real that no int64_t holds undefined. This is what x86 gives. */
static int64_t truncated(double x)
{
    return fabs(x) < 0x1p63 ? (int64_t)x : INT64_MIN;
}

#define STORE(DTYPE, type, value) \
    if (dtype == TCH_##DTYPE)     \
        EACH_ELEMENT((type *)data)[offset + i] = (type)(value);
#define FROM_INTEGERS(DTYPE, type) STORE(DTYPE, type, in->integers[i])
#define FROM_REALS(DTYPE, type) STORE(DTYPE, type, in->reals[i])
#define TRUNCATE(DTYPE, type) STORE(DTYPE, type, truncated(in->reals[i]))

FOR_EACH_CPU
static void store(tch_dtype dtype, const numbers_piece *in, bool are_reals, void *data,
                  int64_t offset, int64_t count)
{
    if (are_reals) {
        REAL_TYPES(FROM_REALS)
        INTEGER_TYPES(TRUNCATE)
        STORE(BOOL, uint8_t, in->reals[i] != 0)
    } else {
        REAL_TYPES(FROM_INTEGERS)
        INTEGER_TYPES(FROM_INTEGERS)
        STORE(BOOL, uint8_t, in->integers[i] != 0)
    }
}

void cpu_numbers_store(tch_dtype dtype, const numbers_piece *in, bool are_reals, void *data,
                       int64_t offset, int64_t count)
{
    store(dtype, in, are_reals, data, offset, count);
}

#include "cpu/numbers.h"

#include <math.h>

#define INTEGER_TYPES(X) \
    X(UINT8, uint8_t) X(INT8, int8_t) X(INT16, int16_t) X(INT32, int32_t) X(INT64, int64_t)
#define REAL_TYPES(X) X(FLOAT32, float) X(FLOAT64, double)

#define WHEN(DTYPE) for (int64_t i = 0; dtype == TCH_##DTYPE && i < count; i++)

bool cpu_numbers_take(tch_dtype dtype)
{
#define IS(DTYPE, type) dtype == TCH_##DTYPE ||
    return INTEGER_TYPES(IS) REAL_TYPES(IS) dtype == TCH_BOOL;
}

void cpu_numbers_load(tch_dtype dtype, const void *data, int64_t offset, int64_t stride,
                      bool as_reals, numbers_piece *out, int64_t count)
{
#define ELEMENT(type) ((const type *)data)[offset + i * stride]
#define LOAD_INTEGERS(DTYPE, type) WHEN(DTYPE) out->integers[i] = (int64_t)ELEMENT(type);
#define LOAD_REALS(DTYPE, type) WHEN(DTYPE) out->reals[i] = ELEMENT(type);
    REAL_TYPES(LOAD_REALS)
    INTEGER_TYPES(LOAD_INTEGERS)
    /* A file's bool may be any byte. */
    WHEN(BOOL) out->integers[i] = ELEMENT(uint8_t) != 0;
    for (int64_t i = 0; as_reals && !is_full_float(dtype) && i < count; i++)
        out->reals[i] = (double)out->integers[i];
}

/* C leaves a real that no int64_t holds undefined. This is what x86 gives. */
static int64_t truncated(double x)
{
    return fabs(x) < 0x1p63 ? (int64_t)x : INT64_MIN;
}

void cpu_numbers_store(tch_dtype dtype, const numbers_piece *in, bool are_reals, void *data,
                       int64_t offset, int64_t count)
{
#define STORE(DTYPE, type, value) WHEN(DTYPE)((type *)data)[offset + i] = (type)(value);
#define FROM_INTEGERS(DTYPE, type) STORE(DTYPE, type, in->integers[i])
#define FROM_REALS(DTYPE, type) STORE(DTYPE, type, in->reals[i])
#define TRUNCATE(DTYPE, type) STORE(DTYPE, type, truncated(in->reals[i]))
    if (are_reals) {
        REAL_TYPES(FROM_REALS)
        INTEGER_TYPES(TRUNCATE)
        FROM_REALS(BOOL, bool)
    } else {
        REAL_TYPES(FROM_INTEGERS)
        INTEGER_TYPES(FROM_INTEGERS)
        FROM_INTEGERS(BOOL, bool)
    }
}

/* Elements of any plain dtype, as the int64 or double in which the general kernels compute. */
#ifndef CPU_NUMBERS_H
#define CPU_NUMBERS_H

#include <torchc/dtype.h>

#include "cpu/thread_pool.h"

enum {
    NUMBERS_PIECE = 128
};

/* Some consecutive elements of a row. */
typedef union {
    int64_t integers[NUMBERS_PIECE];
    double reals[NUMBERS_PIECE];
} numbers_piece;

/* Whether it is bool, uint8, a signed integer, float32 or float64. */
bool cpu_numbers_take(tch_dtype dtype);

static inline bool is_full_float(tch_dtype dtype)
{
    return dtype == TCH_FLOAT32 || dtype == TCH_FLOAT64;
}

/* Each moves up to NUMBERS_PIECE elements, from `offset` on. A float needs `as_reals` to be loaded.
 * In storing, an integer wraps around, and a real is rounded towards 0 to become one. */
void cpu_numbers_load(tch_dtype dtype, const void *data, int64_t offset, int64_t stride,
                      bool as_reals, numbers_piece *out, int64_t count);
void cpu_numbers_store(tch_dtype dtype, const numbers_piece *in, bool are_reals, void *data,
                       int64_t offset, int64_t count);

#endif

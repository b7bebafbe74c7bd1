/* Rounding to bfloat16 and float16. */
#include "cpu/halves.h"

#include <math.h>

#include "support.h"

static float value_of(cpu_weight_type type, unsigned bits)
{
    float x = 0;
    cpu_widen(type, &(uint16_t){(uint16_t)bits}, 1, &x, 1);
    return x;
}

/* Tries each finite half, and the floats at and beside the point halfway to the next one. */
static void check_rounding(cpu_weight_type type, unsigned infinity, unsigned sign)
{
    enum {
        TRIED = 4
    };
    const cpu_round round = {type, TRIED * (int64_t)infinity + 3};
    float *in = guarded_floats(round.count), *last = in + round.count - 3;
    uint16_t *out = guarded((size_t)round.count * sizeof *out);
    for (unsigned i = 0; i < infinity; i++) {
        const unsigned below = i + 1 < infinity ? i : i - 1;
        const float x = value_of(type, sign | i);
        const float gap = value_of(type, sign | (below + 1)) - value_of(type, sign | below);
        const float halfway = x + gap / 2;
        const float tried[TRIED] = {x, nextafterf(halfway, 0), halfway,
                                    nextafterf(halfway, halfway * INFINITY)};
        memcpy(in + (size_t)TRIED * i, tried, sizeof tried);
    }
    last[0] = sign != 0 ? -INFINITY : INFINITY;
    last[1] = nextafterf(last[0], 0);
    memcpy(&last[2], &(uint32_t){0x7f800001 | sign << 16}, sizeof *last);
    const cpu_thread_pool thread_pool = test_thread_pool(3, 0);
    cpu_round_run(&thread_pool, &round, in, out);
    for (unsigned i = 0; i < TRIED * infinity + 2; i++) {
        const unsigned half = i / TRIED, expected[TRIED] = {half, half, half + half % 2, half + 1};
        if (out[i] != (sign | expected[i % TRIED]))
            ck_abort_msg("%a gives %#x", in[i], out[i]);
    }
    ck_assert(isnan(value_of(type, out[round.count - 1])));
}

KERNEL_TEST(floats_round_to_the_nearest_half_and_ties_to_the_even_one)
{
    for (unsigned sign = 0; sign <= 0x8000; sign += 0x8000) {
        check_rounding(CPU_BFLOAT16, 0x7f80, sign);
        check_rounding(CPU_FLOAT16, 0x7c00, sign);
    }
}

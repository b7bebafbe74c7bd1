/* AMX's eight tile registers, and their instructions. The intrinsics would make the whole file need
 * a CPU that has them. Each has a twin in plain C, on the array `registers`. */
#ifndef CPU_VECTOR_AMX_TILE_H
#define CPU_VECTOR_AMX_TILE_H

#undef LANES
#define LANES 16 /* every CPU with AMX has AVX-512 */

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpu/amx.h"
#include "cpu/vector/narrow.h"

/* On the left, a row has AMX_DEPTH bfloat16s. On the right, it has two for each column. */
typedef struct {
    _Alignas(CACHE_LINE) vector rows[AMX_ROWS];
} amx_tile;

#if defined(VECTOR_AVX512)

static inline bool amx_ask_for_registers(void)
{
    /* ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA, which older headers lack. */
    const long request = 0x1023, tile_data = 18;
    return syscall(SYS_arch_prctl, request, tile_data) == 0;
}

VECTOR_INLINE void amx_begin(void)
{
    static const struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } whole_tiles = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    __asm__ volatile("ldtilecfg %0" : : "m"(whole_tiles));
}

VECTOR_INLINE void amx_end(void)
{
    __asm__ volatile("tilerelease");
}

#define AMX_REGISTERS (void)0
#define AMX_ZERO(to) __asm__ volatile("tilezero %tmm" #to)
#define AMX_LOAD(to, from) \
    __asm__ volatile("tileloadd (%0,%1), %%tmm" #to : : "r"(from), "r"(64L), "m"(*(from)))
/* The same, but leaves the first-level cache to the other operand. */
#define AMX_STREAM(to, from) \
    __asm__ volatile("tileloaddt1 (%0,%1), %%tmm" #to : : "r"(from), "r"(64L), "m"(*(from)))
#define AMX_STORE(to, from) \
    __asm__ volatile("tilestored %%tmm" #from ", (%1,%2)" : "=m"(*(to)) : "r"(to), "r"(64L))
#define AMX_ADD_PRODUCT(sums, left, right) \
    __asm__ volatile("tdpbf16ps %tmm" #right ", %tmm" #left ", %tmm" #sums)

#else

static inline bool amx_ask_for_registers(void)
{
    return true;
}

static inline void amx_begin(void) {}

static inline void amx_end(void) {}

VECTOR_INLINE vector flush_subnormals(vector x)
{
    return vector_choose(((vector_bits)x & 0x7f800000) == 0, vector_of(0), x);
}

static inline void amx_add_product(amx_tile *sums, const amx_tile *left, const amx_tile *right)
{
    for (int row = 0; row < AMX_ROWS; row++) {
        const vector firsts = flush_subnormals(first_of_pairs(left->rows[row]));
        const vector seconds = flush_subnormals(second_of_pairs(left->rows[row]));
        vector sum = {0};
        for (int k = 0; k < AMX_ROWS; k++)
            sum += firsts[k] * flush_subnormals(first_of_pairs(right->rows[k])) +
                   seconds[k] * flush_subnormals(second_of_pairs(right->rows[k]));
        sums->rows[row] = flush_subnormals(sums->rows[row] + sum);
    }
}

#define AMX_REGISTERS amx_tile registers[8] = {0}
#define AMX_ZERO(to) memset(&registers[to], 0, sizeof(amx_tile))
#define AMX_LOAD(to, from) (registers[to] = *(from))
#define AMX_STREAM AMX_LOAD
#define AMX_STORE(to, from) (*(to) = registers[from])
#define AMX_ADD_PRODUCT(sums, left, right) \
    amx_add_product(&registers[sums], &registers[left], &registers[right])

#endif
#endif

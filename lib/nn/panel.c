#include "nn/panel.h"

#if defined(__x86_64__)

#include <immintrin.h>
#include <math.h>

#define AVX2 __attribute__((target("avx2")))
#define UNROLLED _Pragma("GCC unroll 8")

/* x - x is zero for a finite x, and NaN for any other. */
AVX2 static inline __m256 store_and_test(float *to, __m256 x, __m256 flaws)
{
    _mm256_storeu_ps(to, x);
    return _mm256_or_ps(flaws, _mm256_sub_ps(x, x));
}

AVX2 static inline __m256 transpose_tile(const float *from, int64_t from_stride, float *to,
                                         int64_t to_stride, __m256 flaws)
{
    UNROLLED for (int64_t half = 0; half < PANEL_TILE; half += 4)
    {
        __m256 lines[4];
        UNROLLED for (int64_t i = 0; i < 4; i++) lines[i] =
            _mm256_loadu2_m128(from + (i + 4) * from_stride + half, from + i * from_stride + half);
        __m256 low01 = _mm256_unpacklo_ps(lines[0], lines[1]);
        __m256 high01 = _mm256_unpackhi_ps(lines[0], lines[1]);
        __m256 low23 = _mm256_unpacklo_ps(lines[2], lines[3]);
        __m256 high23 = _mm256_unpackhi_ps(lines[2], lines[3]);
        flaws = store_and_test(to + half * to_stride, _mm256_shuffle_ps(low01, low23, 0x44), flaws);
        flaws = store_and_test(to + (half + 1) * to_stride, _mm256_shuffle_ps(low01, low23, 0xee),
                               flaws);
        flaws = store_and_test(to + (half + 2) * to_stride, _mm256_shuffle_ps(high01, high23, 0x44),
                               flaws);
        flaws = store_and_test(to + (half + 3) * to_stride, _mm256_shuffle_ps(high01, high23, 0xee),
                               flaws);
    }
    return flaws;
}

static bool pack_one_by_one(matrix block, int64_t first_row, int64_t end_row, int64_t first_column,
                            int64_t width, float *panel)
{
    bool is_finite = true;
    for (int64_t row = first_row; row < end_row; row++) {
        for (int64_t column = first_column; column < block.columns; column++) {
            float x = block.data[row * block.row_stride + column * block.column_stride];
            panel[row * width + column] = x;
            is_finite &= isfinite(x) != 0;
        }
    }
    return is_finite;
}

AVX2 bool panel_pack(matrix block, int64_t width, float *panel)
{
    if (block.columns < width)
        memset(panel, 0, (size_t)(block.rows * width) * sizeof *panel);
    bool transposes = block.column_stride != 1;
    int64_t rows = block.rows - (transposes ? block.rows % PANEL_TILE : 0);
    int64_t columns = block.columns - block.columns % PANEL_TILE;
    __m256 flaws = _mm256_setzero_ps();
    for (int64_t column = 0; transposes && column < columns; column += PANEL_TILE) {
        for (int64_t row = 0; row < rows; row += PANEL_TILE)
            flaws = transpose_tile(block.data + column * block.column_stride + row,
                                   block.column_stride, panel + row * width + column, width, flaws);
    }
    for (int64_t row = 0; !transposes && row < rows; row++) {
        for (int64_t column = 0; column < columns; column += PANEL_TILE)
            flaws = store_and_test(panel + row * width + column,
                                   _mm256_loadu_ps(block.data + row * block.row_stride + column),
                                   flaws);
    }
    bool right_is_finite =
        columns == block.columns || pack_one_by_one(block, 0, rows, columns, width, panel);
    bool bottom_is_finite = pack_one_by_one(block, rows, block.rows, 0, width, panel);
    return right_is_finite && bottom_is_finite &&
           _mm256_movemask_ps(_mm256_cmp_ps(flaws, flaws, _CMP_UNORD_Q)) == 0;
}

AVX2 uint64_t panel_find_nonzeros(const float *numbers)
{
    uint64_t found = 0;
    UNROLLED for (int i = 0; i < PANEL_MAX_DEPTH; i += PANEL_TILE)
    {
        __m256 is_nonzero =
            _mm256_cmp_ps(_mm256_loadu_ps(numbers + i), _mm256_setzero_ps(), _CMP_NEQ_UQ);
        found |= (uint64_t)_mm256_movemask_ps(is_nonzero) << i;
    }
    return found;
}

#endif

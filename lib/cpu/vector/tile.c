#include "cpu/vector/tile.h"

#include "cpu/vector/tile_sums.h"

typedef uint32_t vector_words __attribute__((vector_size(4 * LANES)));

VECTOR_INLINE vector first_of_pairs(vector pairs)
{
    return (vector)((vector_words)pairs << 16);
}

VECTOR_INLINE vector second_of_pairs(vector pairs)
{
    return (vector)((vector_words)pairs & 0xffff0000U);
}

VECTOR_INLINE vector add_pairs(vector sum, const float *left, vector right)
{
    uint32_t word = 0;
    memcpy(&word, left, sizeof word);
    vector pairs = (vector)(word + (vector_words){0});
#if defined(VECTOR_AVX512)
    /* The intrinsic would make the whole file need a CPU that has it. */
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(pairs), "v"(right));
    return sum;
#else
    return sum + second_of_pairs(pairs) * second_of_pairs(right) +
           first_of_pairs(pairs) * first_of_pairs(right);
#endif
}

/* Adds word `k` of a run. */
VECTOR_INLINE void add_word(const product_format format, const int rows, const int vectors,
                            tile_sums sums, const float *const *left, int64_t k, const float *right,
                            int64_t panel_stride)
{
    EACH(r, rows) {
        EACH(v, vectors) {
            vector b = *(const vector *)(right + v / PANEL_VECTORS * panel_stride +
                                         v % PANEL_VECTORS * LANES);
            if (format == PRODUCT_FLOATS || format == PRODUCT_LISTED)
                sums[r][v] += left[r][k] * b;
            else if (format == PRODUCT_PAIRS)
                sums[r][v] = add_pairs(sums[r][v], &left[r][k], b);
            else
                sums[r][v] = sums[r][v] + left[r][2 * k] * first_of_pairs(b) +
                             left[r][2 * k + 1] * second_of_pairs(b);
        }
    }
}

VECTOR_INLINE void multiply_tile(const tile *t, const product_format format, const int rows,
                                 const int vectors, const float *right, int64_t column)
{
    /* A small tile keeps several sets of sums, so that each addition need not wait for the last. */
    const int sets = rows * vectors <= 2 ? 4 : rows * vectors <= 4 ? 2 : 1;
    tile_sums sums[4];
    EACH(set, sets) {
        EACH(r, rows) {
            EACH(v, vectors)
                sums[set][r][v] = vector_of(0);
        }
    }
    const float *ahead = right + t->ahead;
    const float *const first_row = right;
    const int64_t length = t->run_length;
    for (int64_t run = 0; run < t->run_count; run++) {
        const float *left[TILE_ROWS];
        EACH(r, rows)
            left[r] = t->left[r] + t->runs[run];
        int64_t k = 0;
        for (; k + UNROLLED_WORDS <= length; k += UNROLLED_WORDS, ahead += t->ahead_stride) {
            if (rows > 3 && format != PRODUCT_LISTED)
                fetch_ahead(ahead);
            EACH(i, UNROLLED_WORDS) {
                if (format == PRODUCT_LISTED)
                    right = first_row + t->right_rows[k + i];
                add_word(format, rows, vectors, sums[i % sets], left, k + i, right,
                         t->panel_stride);
                right += PANEL_WIDTH;
            }
        }
        for (; k < length; k++, right += PANEL_WIDTH) {
            if (format == PRODUCT_LISTED)
                right = first_row + t->right_rows[k];
            add_word(format, rows, vectors, sums[0], left, k, right, t->panel_stride);
        }
    }
    EACH(set, sets - 1) {
        EACH(r, rows) {
            EACH(v, vectors)
                sums[0][r][v] += sums[set + 1][r][v];
        }
    }
    if (LIKELY(t->last_count == LANES))
        store_sums(t, rows, vectors, sums[0], column, LANES);
    else
        store_sums(t, rows, vectors, sums[0], column, t->last_count);
}

VECTOR_INLINE void multiply_tiles(const tile *t, const product_format format, const int rows,
                                  const int vectors)
{
    for (int64_t i = 0; i < t->count; i++)
        multiply_tile(t, format, rows, vectors,
                      t->right + i * (vectors / PANEL_VECTORS) * t->panel_stride,
                      i * vectors * LANES);
}

/* Each shape that tile_most_vectors() allows. */
#define UP_TO_2(X, format, rows) X(format, rows, 1) X(format, rows, 2)
#define UP_TO_4(X, format, rows) UP_TO_2(X, format, rows) X(format, rows, 3) X(format, rows, 4)
#define UP_TO_8(X, format, rows) \
    UP_TO_4(X, format, rows)     \
    X(format, rows, 5) X(format, rows, 6) X(format, rows, 7) X(format, rows, 8)
#define LOW_TILES(X, format) UP_TO_8(X, format, 1) UP_TO_4(X, format, 2)
#define ALL_TILES(X, format, ONE_PANEL) \
    LOW_TILES(X, format)                \
    UP_TO_4(X, format, 3) ONE_PANEL(X, format, 4) ONE_PANEL(X, format, 5) ONE_PANEL(X, format, 6)
#if PANEL_VECTORS == 4
#define TILES(X)          \
    LOW_TILES(X, WIDENED) \
    ALL_TILES(X, FLOATS, UP_TO_4) ALL_TILES(X, LISTED, UP_TO_4) ALL_TILES(X, PAIRS, UP_TO_4)
#else
#define TILES(X) LOW_TILES(X, WIDENED) ALL_TILES(X, FLOATS, UP_TO_2) ALL_TILES(X, LISTED, UP_TO_2)
#endif

#define DEFINE_TILE(format, rows, vectors)                        \
    static void tile_##format##_##rows##_##vectors(const tile *t) \
    {                                                             \
        multiply_tiles(t, PRODUCT_##format, rows, vectors);       \
    }
TILES(DEFINE_TILE)

#define ENTRY(format, rows, vectors) \
    [PRODUCT_##format][(rows)-1][(vectors)-1] = tile_##format##_##rows##_##vectors,
tile_function *const VARIANT(tiles)[PRODUCT_PAIRS + 1][TILE_ROWS][MOST_TILE_VECTORS] = {
    TILES(ENTRY)};

void VARIANT(round_floats)(const float *from, void *to, int64_t count)
{
    typedef uint16_t halves __attribute__((vector_size(2 * LANES)));
    const uint32_t quiet = 0x400000;
    FOR_EACH_VECTOR(i, n, count, {
        vector x = vector_load(from + i, n);
        vector_words bits = (vector_words)x;
        vector nearest_even = (vector)(bits + 0x7fff + (bits >> 16 & 1));
        vector_words chosen =
            (vector_words)vector_choose(x != x, (vector)(bits | quiet), nearest_even);
        halves rounded = __builtin_convertvector(chosen >> 16, halves);
        memcpy((uint16_t *)to + i, &rounded, (size_t)n * sizeof(uint16_t));
    });
}

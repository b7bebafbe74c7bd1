#include "cpu/vector/tile.h"

#include "cpu/vector/narrow.h"
#include "cpu/vector/neon.h"
#include "cpu/vector/tile_sums.h"

VECTOR_INLINE vector add_product(vector sum, float left, vector right)
{
#if defined(VECTOR_NEON)
    return neon_add_product(sum, right, vector_of(left), 0);
#else
    return sum + left * right;
#endif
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

/* Vector `v` of the first or the second row of weights in a word. */
VECTOR_INLINE vector weights_at(const product_format format, const float *right,
                                int64_t panel_stride, int half, int v)
{
    const float *panel = right + v / PANEL_VECTORS * panel_stride;
    if (format == PRODUCT_HALVES)
        return vector_from_float16(
            ((const vector_halves *)panel)[half * PANEL_VECTORS + v % PANEL_VECTORS]);
    const vector word = ((const vector *)panel)[v % PANEL_VECTORS];
    if (format != PRODUCT_WIDENED)
        return word;
    return half == 0 ? first_of_pairs(word) : second_of_pairs(word);
}

/* Adds word `k` of a run. */
VECTOR_INLINE void add_word(const product_format format, const int rows, const int vectors,
                            tile_sums sums, const float *const *left, int64_t k, const float *right,
                            int64_t panel_stride)
{
    const int halves = product_widens(format) ? 2 : 1;
    EACH(half, halves) {
        /* Keeping a word for its second half would take a register that a whole tile lacks. */
        if (half > 0 && rows > 3)
            __asm__("" : "+r"(right));
        EACH(r, rows) {
            EACH(v, vectors) {
                vector b = weights_at(format, right, panel_stride, half, v);
                if (format == PRODUCT_PAIRS)
                    sums[r][v] = add_pairs(sums[r][v], &left[r][k], b);
                else
                    sums[r][v] = add_product(sums[r][v], left[r][halves * k + half], b);
            }
        }
    }
}

#if defined(VECTOR_NEON)
/* Adds UNROLLED_WORDS words from word `k` on. Four numbers of a row share a load and a register,
 * which leaves a whole tile two registers for weights: one is loaded while the other is used. */
VECTOR_INLINE void add_words_by_lane(const product_format format, const int rows, const int vectors,
                                     const int sets, tile_sums *sums, const float *const *left,
                                     int64_t k, const float *const *words, int64_t panel_stride)
{
    const int halves = product_widens(format) ? 2 : 1;
    const bool loads_ahead = format != PRODUCT_WIDENED; /* whose mask takes one of the two */
    vector numbers[TILE_ROWS], next = weights_at(format, words[0], panel_stride, 0, 0);
    EACH(i, UNROLLED_WORDS * halves) {
        const float *word = words[i / halves];
        if (format == PRODUCT_WIDENED && i % 2 == 1 && rows > 3)
            __asm__("" : "+r"(word)); /* as in add_word() */
        if (i % LANES == 0) {
            EACH(r, rows)
                numbers[r] = vector_load(left[r] + halves * k + i, LANES);
        }
        EACH(v, vectors) {
            const vector b =
                loads_ahead ? next : weights_at(format, word, panel_stride, i % halves, v);
            const int j = i + (v + 1) / vectors;
            if (j < UNROLLED_WORDS * halves)
                next = weights_at(format, words[j / halves], panel_stride, j % halves,
                                  (v + 1) % vectors);
            EACH(r, rows)
                sums[i % sets][r][v] =
                    neon_add_product(sums[i % sets][r][v], b, numbers[r], i % LANES);
        }
    }
}
#endif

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
#if defined(VECTOR_NEON)
            const float *words[UNROLLED_WORDS];
            EACH(i, UNROLLED_WORDS)
                words[i] = format == PRODUCT_LISTED ? first_row + t->right_rows[k + i]
                                                    : right + i * PANEL_WIDTH;
            add_words_by_lane(format, rows, vectors, sets, sums, left, k, words, t->panel_stride);
            right += UNROLLED_WORDS * PANEL_WIDTH;
#else
            EACH(i, UNROLLED_WORDS) {
                if (format == PRODUCT_LISTED)
                    right = first_row + t->right_rows[k + i];
                add_word(format, rows, vectors, sums[i % sets], left, k + i, right,
                         t->panel_stride);
                right += PANEL_WIDTH;
            }
#endif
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
#define ALL_TILES(X, format, ONE_PANEL) \
    UP_TO_8(X, format, 1)               \
    UP_TO_4(X, format, 2)               \
    UP_TO_4(X, format, 3) ONE_PANEL(X, format, 4) ONE_PANEL(X, format, 5) ONE_PANEL(X, format, 6)
#define USUAL_TILES(X, ONE_PANEL)   \
    ALL_TILES(X, FLOATS, ONE_PANEL) \
    ALL_TILES(X, LISTED, ONE_PANEL) ALL_TILES(X, WIDENED, ONE_PANEL) ALL_TILES(X, HALVES, ONE_PANEL)
#if LANES == 16
#define TILES(X) USUAL_TILES(X, UP_TO_4) ALL_TILES(X, PAIRS, UP_TO_4)
#elif PANEL_VECTORS == 4
#define TILES(X) USUAL_TILES(X, UP_TO_4)
#else
#define TILES(X) USUAL_TILES(X, UP_TO_2)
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
    FOR_EACH_VECTOR(i, n, count, {
        vector_words nearest = (vector_words)vector_round_to_bfloat16(vector_load(from + i, n));
        vector_halves rounded = __builtin_convertvector(nearest >> 16, vector_halves);
        memcpy((uint16_t *)to + i, &rounded, (size_t)n * sizeof(uint16_t));
    });
}

/* The depth goes in groups of 2 LANES numbers, of which number i pairs with number LANES + i. Pair
 * i takes the fast method in the even or the odd vectors of a panel, by its lowest bit. By its next
 * bit it takes the twin identity with (a0 - b1)(a1 - b0), whose corrections have the other sign: so
 * those of a row with no negative numbers cancel, and the sums stay as small as the usual ones. */
#include "cpu/fast_product.h"

#include "cpu/vector/tile_sums.h"

enum {
    GROUP = 2 * LANES
};

/* A row is fit if a quarter of its numbers are over an eighth of its root mean square, and a column
 * if seven eighths are over a 64th of all the weights'. So an eighth of the products are not small
 * beside the terms that are rounded. */
#define LEAST_OF_ROW 0x1p-3F
#define LEAST_OF_COLUMN 0x1p-6F
#define MOST_OF_COLUMN 16.0F

/* True if neither a scale nor a square can overflow or underflow. False for NaN. */
static bool is_moderate(float size)
{
    return size > 0x1p-40F && size < 0x1p40F;
}

static bool is_subtracted(int64_t pair)
{
    return (pair & 2) != 0;
}

/* ---- The weights ---- */

static vector column_squares(const float *column, int64_t depth)
{
    vector squares[4] = {0};
    for (int64_t k = 0; k < depth; k += 4) {
        EACH(i, 4) {
            vector b = vector_load(column + (k + i) * PANEL_WIDTH, k + i < depth ? LANES : 0);
            squares[i] += b * b;
        }
    }
    return squares[0] + squares[1] + squares[2] + squares[3];
}

/* For one vector of columns. `squares` is their sum of squares. */
static vector column_corrections(const float *column, int64_t depth, int parity, vector squares,
                                 float size)
{
    vector_bits large = {0};
    for (int64_t k = 0; k < depth; k++)
        large -= vector_abs(vector_load(column + k * PANEL_WIDTH, LANES)) > LEAST_OF_COLUMN * size;
    vector sums[2] = {0};
    for (int64_t k = 0; k + GROUP <= depth; k += GROUP) {
        for (int64_t pair = parity; pair < LANES; pair += 2)
            sums[is_subtracted(pair)] +=
                vector_load(column + (k + pair) * PANEL_WIDTH, LANES) *
                vector_load(column + (k + LANES + pair) * PANEL_WIDTH, LANES);
    }
    float most = MOST_OF_COLUMN * size;
    return vector_or_nan(sums[1] - sums[0],
                         (8 * large < 7 * (int32_t)depth) | (squares > most * most * (float)depth));
}

void VARIANT(survey_block)(const cpu_product *p, const float *panels, int64_t depth, float *survey)
{
    const int64_t padded = product_padded(p->columns);
    double total = 0;
    for (int64_t c = 0; c < padded; c += LANES) {
        vector squares =
            column_squares(panels + c / PANEL_WIDTH * p->panel_stride + c % PANEL_WIDTH, depth);
        vector_store(survey + c, squares, LANES);
        total += vector_sum(squares);
    }
    const float size = survey[padded] = (float)sqrt(total / (double)(depth * p->columns));
    for (int64_t c = 0; c < padded; c += PANEL_WIDTH, panels += p->panel_stride) {
        vector corrections[PANEL_VECTORS];
        float unfit = is_moderate(size) ? 0 : NAN;
        EACH(v, PANEL_VECTORS) {
            corrections[v] = column_corrections(panels + v * LANES, depth, v % 2,
                                                vector_load(survey + c + v * LANES, LANES), size);
            unfit += 0 * vector_sum(corrections[v]);
        }
        EACH(v, PANEL_VECTORS)
            vector_store(survey + c + v * LANES, corrections[v] + unfit, LANES);
    }
}

/* ---- The rows ---- */

static float root_mean_square(const tile *t, const float *row)
{
    vector squares[4] = {0};
    const int64_t length = t->run_length;
    for (int64_t run = 0; run < t->run_count; run++) {
        const float *from = row + t->runs[run];
        int64_t k = 0;
        for (; k + 4 * LANES <= length; k += 4 * LANES) {
            EACH(i, 4) {
                vector x = vector_load(from + k + i * LANES, LANES);
                squares[i] += x * x;
            }
        }
        for (; k < length; k += LANES) {
            vector x = vector_load(from + k, length - k);
            squares[0] += x * x;
        }
    }
    return sqrtf(vector_sum(squares[0] + squares[1] + (squares[2] + squares[3])) /
                 (float)(t->run_count * length));
}

static float nearest_power_of_two(float x)
{
    const int32_t exponent_bits = 0x7f800000;
    return ((vector)((vector_bits)vector_of(x * 1.41421356F) & exponent_bits))[0];
}

/* False if the row is unfit. Only a lone run may end in part of a group. */
static bool stage_row(const tile *t, int64_t r, float size, float weight_size, staged_strip *strip)
{
    const float scale = nearest_power_of_two(weight_size / size), least = LEAST_OF_ROW * size;
    const int64_t length = t->run_length;
    vector_bits large = {0};
    vector sums = {0};
    float *to = strip->numbers + r * GROUP;
    for (int64_t run = 0; run < t->run_count; run++) {
        const float *from = t->left[r] + t->runs[run];
        int64_t k = 0;
        for (; k + GROUP <= length; k += GROUP, to += FAST_TILE_ROWS * GROUP) {
            vector a0 = vector_load(from + k, LANES), a1 = vector_load(from + k + LANES, LANES);
            large -= (vector_abs(a0) > least) + (vector_abs(a1) > least);
            sums += a0 * a1;
            vector_store(to, a0 * scale, LANES);
            vector_store(to + LANES, a1 * scale, LANES);
        }
        for (int64_t i = 0; k + i < length; i += LANES)
            vector_store(to + i, vector_load(from + k + i, length - k - i) * scale, LANES);
    }
    sums = vector_choose((vector_lane_numbers() & 2) != 0, sums, -sums) * scale * scale;
    EACH(i, __builtin_ctz(LANES) - 1)
        sums += vector_swap(sums, LANES / 2 >> i);
    strip->corrections[r][0] = sums[0];
    strip->corrections[r][1] = sums[1];
    strip->unscales[r] = 1 / scale;
    return 4 * vector_sum(__builtin_convertvector(large, vector)) >= (float)(t->run_count * length);
}

void VARIANT(stage_strip)(const tile *t, int64_t rows, float weight_size, staged_strip *strip)
{
    float sizes[FAST_TILE_ROWS];
    strip->is_fit = rows >= FAST_TILE_ROWS - 1 && is_moderate(weight_size);
    for (int64_t r = 0; r < rows && strip->is_fit; r++)
        strip->is_fit = is_moderate(sizes[r] = root_mean_square(t, t->left[r]));
    for (int64_t r = 0; r < rows && strip->is_fit; r++)
        strip->is_fit = stage_row(t, r, sizes[r], weight_size, strip);
}

/* ---- The tile ----
 *
 * It takes all the registers of AVX2 or AVX-512, and runs a fifth slower with its instructions in
 * most other orders. So there they are spelled out. */

/* A pair's weights: two for the vector that is multiplied as usual, and two for the fast one. */
typedef struct {
    vector plain0, plain1, fast0, fast1;
} pair_weights;

/* Also brings two rows of the panel's next group into the first-level cache. */
VECTOR_INLINE pair_weights load_pair(const vector *plain, const vector *fast, const float *next)
{
    const int second = LANES * PANEL_VECTORS;
    pair_weights b;
#if defined(VECTOR_AVX2)
    __asm__ volatile("vmovups %4, %0\n vmovups %5, %1\n vmovups %6, %2\n vmovups %7, %3\n"
                     "prefetcht0 %a8\n prefetcht0 %a9"
                     : "=x"(b.plain0), "=x"(b.plain1), "=x"(b.fast1), "=x"(b.fast0)
                     : "m"(plain[0]), "m"(plain[second]), "m"(fast[second]), "m"(fast[0]),
                       "p"(next), "p"(next + PANEL_WIDTH));
#elif defined(VECTOR_AVX512)
    __asm__ volatile("vmovups %4, %0\n vmovups %5, %1\n vmovups %6, %2\n vmovups %7, %3"
                     : "=v"(b.plain0), "=v"(b.plain1), "=v"(b.fast1), "=v"(b.fast0)
                     : "m"(plain[0]), "m"(plain[second]), "m"(fast[second]), "m"(fast[0]));
    (void)next; /* prefetching it is slower on Zen 5 */
#else
    b = (pair_weights){plain[0], plain[second], fast[0], fast[second]};
    __builtin_prefetch(next);
#endif
    return b;
}

VECTOR_INLINE vector broadcast_in_order(const float *number)
{
#if defined(VECTOR_AVX512)
    vector v;
    __asm__ volatile("vbroadcastss %1, %0" : "=v"(v) : "m"(*number));
    return v;
#else
    return vector_of(*number);
#endif
}

/* `b` has the weights of each two vectors of the panel. */
VECTOR_INLINE void add_pair_of_row(const int pair, const float *a, const pair_weights *b,
                                   vector *sums)
{
#if !defined(VECTOR_AVX2)
    const vector a0 = broadcast_in_order(a), a1 = broadcast_in_order(a + LANES);
#endif
    EACH(half, PANEL_VECTORS / 2) {
        vector *fast = &sums[2 * half + pair % 2], *plain = &sums[2 * half + 1 - pair % 2];
        const pair_weights w = b[half];
#if defined(VECTOR_AVX2)
        vector x0, x1;
#define ADD_PAIR(add, multiply)                                                               \
    __asm__ volatile("vbroadcastss %4, %2\n vfmadd231ps %2, %6, %0\n"                         \
                     "vbroadcastss %5, %3\n vfmadd231ps %3, %7, %0\n" add " %9, %2, %2\n" add \
                     " %8, %3, %3\n" multiply " %2, %3, %1"                                   \
                     : "+&x"(*plain), "+&x"(*fast), "=&x"(x0), "=&x"(x1)                      \
                     : "m"(a[0]), "m"(a[LANES]), "x"(w.plain0), "x"(w.plain1), "x"(w.fast0),  \
                       "x"(w.fast1))
#elif defined(VECTOR_AVX512)
        vector x0, x1;
#define ADD_PAIR(add, multiply)                                                                \
    __asm__ volatile(add " %9, %4, %2\n vfmadd231ps %4, %6, %0\n" add " %8, %5, %3\n" multiply \
                         " %2, %3, %1\n vfmadd231ps %5, %7, %0"                                \
                     : "+&v"(*plain), "+&v"(*fast), "=&v"(x0), "=&v"(x1)                       \
                     : "v"(a0), "v"(a1), "v"(w.plain0), "v"(w.plain1), "v"(w.fast0), "v"(w.fast1))
#endif
#if defined(ADD_PAIR)
        if (is_subtracted(pair))
            ADD_PAIR("vsubps", "vfnmadd231ps");
        else
            ADD_PAIR("vaddps", "vfmadd231ps");
#else
        *plain = *plain + a0 * w.plain0 + a1 * w.plain1;
        *fast +=
            is_subtracted(pair) ? (w.fast1 - a0) * (a1 - w.fast0) : (a0 + w.fast1) * (a1 + w.fast0);
#endif
    }
}

VECTOR_INLINE void add_pair(const int rows, const int pair, tile_sums sums, const float *left,
                            const float *right)
{
    const vector *first = (const vector *)right + pair * PANEL_VECTORS;
    pair_weights b[PANEL_VECTORS / 2];
    EACH(half, PANEL_VECTORS / 2) {
        const int fast = 2 * half + pair % 2, plain = fast ^ 1;
        b[half] =
            load_pair(first + plain, first + fast, right + (GROUP + 2 * pair + half) * PANEL_WIDTH);
    }
    EACH(r, rows)
        add_pair_of_row(pair, left + r * GROUP + pair, b, sums[r]);
}

VECTOR_INLINE void multiply_fast(const tile *t, const int rows, const staged_strip *strip,
                                 const float *corrections, int64_t panel)
{
    tile_sums sums;
    EACH(r, rows) {
        EACH(v, PANEL_VECTORS)
            sums[r][v] = vector_load(corrections + panel * PANEL_WIDTH + v * LANES, LANES) +
                         strip->corrections[r][v % 2];
    }
    const float *left = strip->numbers, *right = t->right + panel * t->panel_stride,
                *ahead = right + t->ahead;
    const int64_t depth = t->run_count * t->run_length;
    const int64_t ahead_stride = t->ahead_stride * (GROUP / UNROLLED_WORDS);
    for (int64_t groups = depth / GROUP; groups > 0; groups--) {
        EACH(pair, LANES) {
            if (pair % 2 == 0 || PANEL_VECTORS > 2)
                prefetch(ahead + pair * PANEL_WIDTH / 2, PANEL_WIDTH / 2 * sizeof(float));
            add_pair(rows, pair, sums, left, right);
        }
        left += FAST_TILE_ROWS * GROUP;
        right += GROUP * PANEL_WIDTH;
        ahead += ahead_stride;
    }
    for (int64_t k = 0; k < depth % GROUP; k++, right += PANEL_WIDTH) {
        EACH(r, rows) {
            EACH(v, PANEL_VECTORS)
                sums[r][v] += left[r * GROUP + k] * vector_load(right + v * LANES, LANES);
        }
    }
    EACH(r, rows) {
        EACH(v, PANEL_VECTORS)
            sums[r][v] *= strip->unscales[r];
    }
    store_sums(t, rows, PANEL_VECTORS, sums, panel * PANEL_WIDTH, LANES);
}

void VARIANT(fast_tile)(const tile *t, int64_t rows, const staged_strip *strip,
                        const float *corrections)
{
    for (int64_t panel = 0; panel < t->count; panel++) {
        if (rows == FAST_TILE_ROWS)
            multiply_fast(t, FAST_TILE_ROWS, strip, corrections, panel);
        else
            multiply_fast(t, FAST_TILE_ROWS - 1, strip, corrections, panel);
    }
}

/* The product of rounded rows and quantized panels. A group is summed in integers, which stay in
 * registers, and is then scaled and added to floats. */
#include "cpu/vector/maths.h"
#include "cpu/vector/neon.h"
#include "cpu/vector/quantized_panel.h"

typedef int16_t vector_shorts __attribute__((vector_size(4 * LANES)));

enum {
    /* A lone row waits for memory. That comes fastest as four streams on Zen 3, and as one on
     * Zen 5. */
    STREAMS = LANES == 16 ? 1 : 4,
    WORDS_AHEAD = 1024 / STREAMS /* how far on each of them is prefetched */
};

/* Multiplies the bytes of a block by signed ones, and adds each two neighbours. */
VECTOR_INLINE vector_shorts multiply_bytes(vector_words weights, vector_words numbers)
{
#if defined(VECTOR_AVX512)
    return (vector_shorts)_mm512_maddubs_epi16((__m512i)weights, (__m512i)numbers);
#elif defined(VECTOR_AVX2)
    return (vector_shorts)_mm256_maddubs_epi16((__m256i)weights, (__m256i)numbers);
#elif defined(VECTOR_NEON)
    return neon_multiply_bytes(weights, numbers);
#else
    typedef uint16_t unsigned_shorts __attribute__((vector_size(4 * LANES)));
    const unsigned_shorts w = (unsigned_shorts)weights, x = (unsigned_shorts)numbers;
    return (vector_shorts)(w & 0xff) * ((vector_shorts)(x << 8) >> 8) +
           (vector_shorts)(w >> 8) * ((vector_shorts)x >> 8);
#endif
}

VECTOR_INLINE vector_bits add_neighbours(vector_shorts sums)
{
#if defined(VECTOR_AVX512)
    return (vector_bits)_mm512_madd_epi16((__m512i)sums, _mm512_set1_epi16(1));
#elif defined(VECTOR_AVX2)
    return (vector_bits)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
#elif defined(VECTOR_NEON)
    return vpaddlq_s16(sums);
#else
    return ((vector_bits)((vector_words)sums << 16) >> 16) + ((vector_bits)sums >> 16);
#endif
}

/* `uses_vnni` also stands for ARM's sdot. Without either, the sums of int4 stay in 16 bits, which
 * hold a whole group. */
VECTOR_INLINE bool sums_in_shorts(const product_format format, const bool uses_vnni)
{
    return format == PRODUCT_INT4 && !uses_vnni;
}

VECTOR_INLINE vector_bits add_word(const product_format format, const bool uses_vnni,
                                   vector_bits sum, vector_words weights, const uint32_t *row,
                                   int j)
{
    const vector_words numbers = row[j] + (vector_words){0};
    /* The intrinsics would make the whole file need a CPU that has them. */
#if defined(VECTOR_AVX512)
    if (uses_vnni) {
        __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(numbers));
        return sum;
    }
#elif defined(VECTOR_AVX2)
    if (uses_vnni) {
        __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(weights), "x"(numbers));
        return sum;
    }
#elif defined(VECTOR_NEON)
    if (uses_vnni)
        return neon_add_dots(sum, weights, ((const vector_words *)row)[j / LANES], j % LANES);
#endif
    const vector_shorts products = multiply_bytes(weights, numbers);
    if (sums_in_shorts(format, uses_vnni))
        sum = (vector_bits)((vector_shorts)sum + products);
    else
        sum += add_neighbours(products);
#if defined(VECTOR_AVX512) || defined(VECTOR_AVX2)
    /* The compiler would otherwise add all of a group's products last, and spill them. */
    __asm__ volatile("" : "+v"(sum));
#elif defined(VECTOR_NEON)
    __asm__ volatile("" : "+w"(sum));
#endif
    return sum;
}

/* Some rows by one panel, or one row by STREAMS panels. */
typedef struct {
    const rounded_group *groups, *end;
    const float *panel;
    int64_t stream_stride;
    bool has_float_scales;
    const float *ahead; /* each group fetches the next `fetched` words from here */
    int64_t fetched;
    _Alignas(CACHE_LINE) vector sums[QUANTIZED_TILE_ROWS][PANEL_VECTORS]; /* of rows, or streams */
} quantized_tile;

VECTOR_INLINE void add_group(const product_format format, const bool uses_vnni, const int rows,
                             const rounded_group *g, const float *block, bool has_float_scales,
                             vector (*to)[PANEL_VECTORS])
{
    vector_bits sums[QUANTIZED_TILE_ROWS][PANEL_VECTORS] = {0};
    EACH(j, GROUP_WORDS) {
        vector_words weights[PANEL_VECTORS];
        EACH(v, PANEL_VECTORS)
            weights[v] = block_levels(format, block, j, v);
        EACH(r, rows) {
            EACH(v, PANEL_VECTORS)
                sums[r][v] = add_word(format, uses_vnni, sums[r][v], weights[v], g->words[r], j);
        }
    }
    vector scales[PANEL_VECTORS];
    EACH(v, PANEL_VECTORS)
        scales[v] = block_scales(format, has_float_scales, block, v);
    EACH(r, rows) {
        EACH(v, PANEL_VECTORS) {
            vector_bits sum = sums[r][v];
            if (sums_in_shorts(format, uses_vnni))
                sum = add_neighbours((vector_shorts)sum);
            to[r][v] +=
                (__builtin_convertvector(sum, vector) + g->offsets[r]) * scales[v] * g->scales[r];
        }
    }
}

/* No rows stands for one row on several streams. */
VECTOR_INLINE void multiply_tile(const product_format format, const bool uses_vnni, const int rows,
                                 quantized_tile *t)
{
    const int sums = rows > 0 ? rows : STREAMS, lines = level_words(format) * PANEL_WIDTH / 16 + 1;
    EACH(r, sums) {
        EACH(v, PANEL_VECTORS)
            t->sums[r][v] = vector_of(0);
    }
    const float *ahead = t->ahead;
    for (const rounded_group *g = t->groups; g < t->end; g++) {
        if (rows > 0) {
            prefetch(ahead, t->fetched * (int64_t)sizeof *ahead);
            ahead += t->fetched;
            add_group(format, uses_vnni, rows, g, t->panel + g->place, t->has_float_scales,
                      t->sums);
            continue;
        }
        EACH(stream, STREAMS) {
            const float *block = t->panel + stream * t->stream_stride + g->place;
            EACH(line, lines)
                __builtin_prefetch(block + WORDS_AHEAD + 16 * line);
            add_group(format, uses_vnni, 1, g, block, t->has_float_scales, &t->sums[stream]);
        }
    }
}

typedef void quantized_multiplier(quantized_tile *t);

#define SHAPES(X, format, vnni) \
    X(format, vnni, 0)          \
    X(format, vnni, 1) X(format, vnni, 2) X(format, vnni, 3) X(format, vnni, 4) X(format, vnni, 5)
#if LANES == 4 && !defined(VECTOR_NEON)
#define TILES(X) SHAPES(X, INT8, 0) SHAPES(X, INT4, 0)
#else
#define TILES(X) SHAPES(X, INT8, 0) SHAPES(X, INT4, 0) SHAPES(X, INT8, 1) SHAPES(X, INT4, 1)
#endif

#define DEFINE_TILE(format, vnni, rows)                            \
    static void tile_##format##_##vnni##_##rows(quantized_tile *t) \
    {                                                              \
        multiply_tile(PRODUCT_##format, vnni, rows, t);            \
    }
TILES(DEFINE_TILE)

static quantized_multiplier *tile_for(const cpu_product *p, int64_t rows)
{
#define ENTRY(format, vnni, rows) \
    [PRODUCT_##format == PRODUCT_INT4][vnni][rows] = tile_##format##_##vnni##_##rows,
    static quantized_multiplier *const tiles[2][2][QUANTIZED_TILE_ROWS + 1] = {TILES(ENTRY)};
    const bool uses_vnni = LANES > 4 ? cpu_has_vnni : cpu_chosen == CPU_NEON_DOTPROD;
    return tiles[p->format == PRODUCT_INT4][uses_vnni][rows];
}

/* Stores the sums of some rows for the panel that starts at `column`. */
static void store_sums(const product_job *job, vector (*sums)[PANEL_VECTORS], int64_t row,
                       int64_t rows, int64_t column)
{
    const cpu_product *p = job->product;
    const int64_t columns = min_int(PANEL_WIDTH, p->columns - column);
    float low = 0, high = 0;
    cpu_function_bounds(p->activation, &low, &high);
    for (int64_t r = 0; r < rows; r++, row++) {
        float *out = job->out + row * p->out_stride + column;
        FOR_EACH_VECTOR(i, count, columns, {
            vector sum = sums[r][i / LANES] + vector_load(job->bias + column + i, LANES);
            if (job->residual != NULL)
                sum += vector_load(job->residual + row * p->residual_stride + column + i, count);
            vector_store(out + i, vector_clamp(sum, low, high), count);
        });
    }
}

/* Each stream is an equal share of the panels. Returns the first column that is left. */
static int64_t multiply_lone_row(const product_job *job, product_part part, quantized_tile *t)
{
    const cpu_product *p = job->product;
    const int64_t share = divide_up(part.end_column - part.first_column, PANEL_WIDTH) / STREAMS;
    t->stream_stride = share * p->panel_stride;
    for (int64_t i = 0, column = part.first_column; i < share; i++, column += PANEL_WIDTH) {
        t->panel = job->panels + column / PANEL_WIDTH * p->panel_stride;
        tile_for(p, 0)(t);
        for (int64_t stream = 0; stream < STREAMS; stream++)
            store_sums(job, &t->sums[stream], part.first_row, 1,
                       column + stream * share * PANEL_WIDTH);
    }
    return part.first_column + STREAMS * share * PANEL_WIDTH;
}

/* Some rows, rounded: where each strip's groups start in the workspace, and which row is its first.
 */
typedef struct {
    int64_t strips, ends[MOST_QUANTIZED_STRIPS + 1], starts[MOST_QUANTIZED_STRIPS + 1];
    rounded_group *first;
} rounded_block;

static void round_block(const product_job *job, product_part part, rounded_block *b)
{
    const int64_t rows = part.end_row - part.first_row;
    b->strips = divide_up(rows, QUANTIZED_TILE_ROWS);
    b->first = job->workspace;
    b->starts[0] = part.first_row;
    b->ends[0] = b->ends[1] = 0;
    for (int64_t s = 0; s < b->strips; s++) {
        b->starts[s + 1] = part.first_row + rows * (s + 1) / b->strips;
        b->ends[s + 1] =
            b->ends[s] + VARIANT(round_strip)(job, b->starts[s], b->starts[s + 1] - b->starts[s],
                                              b->first + b->ends[s]);
    }
}

/* While the strips go over one panel, each fetches its share of the next. */
static void multiply_block(const product_job *job, product_part part, const rounded_block *b)
{
    const cpu_product *p = job->product;
    const int64_t rows = part.end_row - part.first_row, groups = quantized_groups(p);
    const int64_t strips = b->strips, *ends = b->ends, *starts = b->starts;
    const rounded_group *first = b->first;
    quantized_tile t = {first, first + ends[1], .has_float_scales = p->has_float_scales,
                        .fetched = divide_up(block_words(p, PANEL_WIDTH), strips)};
    for (int64_t column = rows == 1 ? multiply_lone_row(job, part, &t) : part.first_column;
         column < part.end_column; column += PANEL_WIDTH) {
        t.panel = job->panels + column / PANEL_WIDTH * p->panel_stride;
        for (int64_t s = 0; s < strips; s++) {
            t.groups = first + ends[s];
            t.end = first + ends[s + 1];
            t.ahead = t.panel + p->panel_stride + s * groups * t.fetched;
            tile_for(p, starts[s + 1] - starts[s])(&t);
            store_sums(job, t.sums, starts[s], starts[s + 1] - starts[s], column);
        }
    }
    float low = 0, high = 0;
    float *out = job->out + part.first_row * p->out_stride + part.first_column;
    const int64_t columns = part.end_column - part.first_column;
    if (!cpu_function_bounds(p->activation, &low, &high))
        VARIANT(activate_rows)(&p->activation, out, rows, columns, p->out_stride);
}

void VARIANT(multiply_rounded)(const product_job *job, product_part part)
{
    const int64_t end = part.end_row;
    const int64_t rows =
        QUANTIZED_TILE_ROWS * even_piece(divide_up(end - part.first_row, QUANTIZED_TILE_ROWS),
                                         quantized_block_strips(job->product));
    for (; part.first_row < end; part.first_row += rows) {
        part.end_row = min_int(part.first_row + rows, end);
        rounded_block block;
        round_block(job, part, &block);
        product_part rest = part;
        for (const product_job *each = job; each != NULL; each = each->next) {
            const product_part share = take_share(each, PANEL_WIDTH, &rest);
            if (share.first_column < share.end_column)
                multiply_block(each, share, &block);
        }
    }
}

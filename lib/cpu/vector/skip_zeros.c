/* The product, with no work for the zeros on the left. Each row of the result is a sum of rows of
 * the panels, one for each number that is not 0. That takes a load for each multiplication, so it
 * pays only with those rows in the first-level cache, or where it saves fetching them. */
#include "cpu/streaming.h"
#include "cpu/vector/tile.h"

enum {
    MOST_PANELS = LANES == 16 ? 2 : 6,
    MOST_VECTORS = MOST_PANELS * PANEL_VECTORS,
    WIDTH = MOST_PANELS * PANEL_WIDTH,
    DEPTH = LANES == 16 ? 48 : 64, /* these fill three quarters of that cache */
    BAND_ROWS = 64,
    MOST_MASKS = 16 * BAND_ROWS
};

/* Some rows, times `blocks` blocks of DEPTH rows of some panels. */
typedef struct {
    int64_t rows, blocks, columns;
    const float *left, *right, *start, *ahead;
    const uint64_t *masks;
    float *out;
    int64_t left_stride, panel_stride, start_stride, out_stride, mask_stride;
} strip;

typedef void strip_combiner(const strip *restrict s);

VECTOR_INLINE void combine_row(const strip *s, const int panels, int64_t row, int64_t columns)
{
    vector sums[MOST_VECTORS];
    const int vectors = panels * PANEL_VECTORS;
    EACH(v, vectors)
        sums[v] = vector_load(s->start + row * s->start_stride + v * LANES,
                              max_int(columns - v * LANES, 0));
    for (int64_t block = 0; block < s->blocks; block++) {
        const float *left = s->left + row * s->left_stride + block * DEPTH;
        const float *right = s->right + block * DEPTH * PANEL_WIDTH;
        for (uint64_t bits = s->masks[row * s->mask_stride + block]; bits != 0; bits &= bits - 1) {
            size_t k = (size_t)__builtin_ctzll(bits);
            const float *from = right + k * PANEL_WIDTH;
            EACH(v, vectors)
                sums[v] += left[k] * vector_load(from + v / PANEL_VECTORS * s->panel_stride +
                                                     v % PANEL_VECTORS * LANES,
                                                 LANES);
        }
    }
    EACH(v, vectors)
        vector_store(s->out + row * s->out_stride + v * LANES, sums[v],
                     max_int(columns - v * LANES, 0));
}

VECTOR_INLINE void combine_rows(const strip *s, const int panels)
{
    const int64_t lines = (int64_t)DEPTH * PANEL_WIDTH * sizeof(float) / CACHE_LINE;
    for (int64_t row = 0; row < s->rows; row++) {
        for (int64_t line = row; s->ahead != NULL && line < lines; line += s->rows) {
            EACH(panel, panels)
                prefetch((const char *)(s->ahead + panel * s->panel_stride) + line * CACHE_LINE, 1);
        }
        if (LIKELY(s->columns == panels * PANEL_WIDTH))
            combine_row(s, panels, row, panels * PANEL_WIDTH);
        else
            combine_row(s, panels, row, s->columns);
    }
}

#define DEFINE_COMBINER(panels)                                           \
    static void combine_##panels(const strip *restrict s)                 \
    {                                                                     \
        combine_rows(s, (panels) < MOST_PANELS ? (panels) : MOST_PANELS); \
    }
DEFINE_COMBINER(1)
DEFINE_COMBINER(2)
DEFINE_COMBINER(3)
DEFINE_COMBINER(4)
DEFINE_COMBINER(5)
DEFINE_COMBINER(6)

static strip_combiner *const combiners[] = {combine_1, combine_2, combine_3,
                                            combine_4, combine_5, combine_6};

static uint64_t find_nonzeros(const float *numbers, int64_t depth)
{
    uint64_t bits = 0;
    FOR_EACH_VECTOR(i, count, min_int(depth, DEPTH),
                    bits |= vector_nonzeros(vector_load(numbers + i, count)) << i);
    return bits;
}

/* A few rows, or one row of many weights, wait for memory, which comes fastest in order. */
static bool has_size_to_gain(const cpu_product *p, product_part part)
{
    const int64_t cached_weights = 131072;
    int64_t rows = part.end_row - part.first_row;
    int64_t columns = part.end_column - part.first_column;
    return p->run_length >= DEPTH && columns >= 8 * LANES &&
           (rows >= 16 || (rows == 1 && p->run_length * columns <= cached_weights));
}

static bool has_enough_zeros(const product_job *job, product_part part)
{
    const cpu_product *p = job->product;
    const int64_t samples = min_int(part.end_row - part.first_row, 4);
    int64_t found = 0;
    for (int64_t i = 0; i < samples; i++) {
        int64_t row = part.first_row + (part.end_row - part.first_row) / samples * i;
        for (int64_t k = 0; k < p->run_length; k += DEPTH)
            found += __builtin_popcountll(
                find_nonzeros(job->left + row * p->row_starts.strides[0] + k, p->run_length - k));
    }
    return 16 * found <= 9 * samples * p->run_length;
}

/* Some rows, as deep as there is space for their masks. */
static void multiply_band(const product_job *job, product_part part, int64_t depth, int64_t blocks)
{
    const cpu_product *p = job->product;
    static const float zeros[WIDTH];
    uint64_t masks[MOST_MASKS];
    strip s = {.rows = part.end_row - part.first_row,
               .left_stride = p->row_starts.strides[0],
               .panel_stride = p->panel_stride,
               .out_stride = p->out_stride,
               .mask_stride = blocks};
    const float *left = job->left + part.first_row * s.left_stride + depth;
    for (int64_t row = 0; row < s.rows; row++) {
        for (int64_t block = 0; block < blocks; block++)
            masks[row * blocks + block] = find_nonzeros(left + row * s.left_stride + block * DEPTH,
                                                        p->run_length - depth - block * DEPTH);
    }
    /* One row uses nothing twice, so its sums stay in registers to the end. */
    s.blocks = s.rows == 1 ? blocks : 1;
    int64_t panels = divide_up(part.end_column - part.first_column, PANEL_WIDTH);
    int64_t width = divide_up(panels, divide_up(panels, MOST_PANELS)) * PANEL_WIDTH;
    for (int64_t column = part.first_column; column < part.end_column; column += width) {
        const float *right =
            job->panels + column / PANEL_WIDTH * p->panel_stride + depth * PANEL_WIDTH;
        s.columns = min_int(width, part.end_column - column);
        s.out = job->out + part.first_row * p->out_stride + column;
        for (int64_t block = 0; block < blocks; block += s.blocks) {
            bool is_first = depth + block == 0;
            s.left = left + block * DEPTH;
            s.masks = masks + block;
            s.right = right + block * DEPTH * PANEL_WIDTH;
            s.ahead = s.rows == 1          ? NULL
                      : block + 1 < blocks ? s.right + DEPTH * PANEL_WIDTH
                                           : right + width / PANEL_WIDTH * p->panel_stride;
            s.start = !is_first ? s.out : job->bias != NULL ? job->bias + column : zeros;
            s.start_stride = is_first ? 0 : p->out_stride;
            combiners[divide_up(s.columns, PANEL_WIDTH) - 1](&s);
        }
    }
}

static void finish_band(const product_job *job, product_part part)
{
    const cpu_product *p = job->product;
    int64_t columns = part.end_column - part.first_column;
    for (int64_t row = part.first_row; row < part.end_row; row++) {
        float *out = job->out + row * p->out_stride + part.first_column;
        if (job->residual != NULL)
            cpu_apply(
                (cpu_function){CPU_ADD, 0, 0},
                (cpu_operand[]){{out, 1},
                                {job->residual + row * p->residual_stride + part.first_column, 1}},
                out, columns);
        if (p->activation.kind != CPU_IDENTITY)
            VARIANT(activate_rows)(&p->activation, out, 1, columns, 0);
    }
}

bool VARIANT(multiply_skipping_zeros)(const product_job *job, product_part part)
{
    const cpu_product *p = job->product;
    if (!has_size_to_gain(p, part) || !has_enough_zeros(job, part))
        return false;
    int64_t rows = divide_up(part.end_row - part.first_row,
                             divide_up(part.end_row - part.first_row, BAND_ROWS));
    int64_t blocks = MOST_MASKS / rows;
    for (product_part band = part; band.first_row < part.end_row; band.first_row += rows) {
        band.end_row = min_int(band.first_row + rows, part.end_row);
        for (int64_t depth = 0; depth < p->run_length; depth += blocks * DEPTH)
            multiply_band(job, band, depth,
                          min_int(blocks, divide_up(p->run_length - depth, DEPTH)));
        finish_band(job, band);
    }
    return true;
}

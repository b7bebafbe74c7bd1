/* The loop of skip_zeros.h, and its use on panels that are packed in advance. */
#include "cpu/vector/skip_zeros.h"

#include "cpu/streaming.h"

enum {
    LINE_FLOATS = CACHE_LINE / sizeof(float),
    /* Panels that were packed in advance may all start in one set of the cache, so fewer fit. */
    PACKED_PANELS = LANES == 16 ? 2 : 12 / PANEL_VECTORS,
    BAND_ROWS = 64,
    MOST_MASKS = 16 * BAND_ROWS
};

/* Only the last panel may have fewer than PANEL_WIDTH columns. */
VECTOR_INLINE void combine_row(const strip *s, const int panels, int64_t panel_stride,
                               int64_t blocks, int64_t row, int64_t columns)
{
    vector sums[STRIP_PANELS * PANEL_VECTORS];
    const int vectors = panels * PANEL_VECTORS, whole = vectors - PANEL_VECTORS;
    if (s->start != NULL) {
        const float *start = s->start + row * s->start_stride;
        EACH(v, vectors)
            sums[v] =
                vector_load(start + v * LANES, v < whole ? LANES : max_int(columns - v * LANES, 0));
    } else {
        EACH(v, vectors)
            sums[v] = vector_of(0);
    }
    for (int64_t block = 0; block < blocks; block++) {
        const float *left = s->left + row * s->left_stride + block * STRIP_DEPTH;
        const float *right = s->right + block * STRIP_PANEL_FLOATS;
        __asm__("" : "+r"(left)); /* or the loop would add up this address again and again */
        for (uint64_t bits = s->masks[row * s->mask_stride + block]; bits != 0; bits &= bits - 1) {
            size_t k = (unsigned)__builtin_ctzll(bits);
            const float factor = left[k];
            const float *from = right + k * PANEL_WIDTH;
            __asm__("" : "+r"(from)); /* Intel splits an indexed multiply-add in two */
            EACH(v, vectors)
                sums[v] += factor * vector_load(from + v / PANEL_VECTORS * panel_stride +
                                                    v % PANEL_VECTORS * LANES,
                                                LANES);
        }
    }
    float *out = s->out + row * s->out_stride;
    EACH(v, vectors)
        vector_store(out + v * LANES, sums[v], v < whole ? LANES : max_int(columns - v * LANES, 0));
}

/* Each row fetches its share of the runs, or of each run if they are fewer than the rows. */
VECTOR_INLINE void fetch_share(const upcoming_runs *ahead, int64_t row, int64_t rows, int64_t piece)
{
    if (piece == 0) {
        for (int64_t run = row; run < ahead->count; run += rows)
            prefetch(ahead->data + run * ahead->stride, ahead->length * (int64_t)sizeof(float));
        return;
    }
    for (int64_t run = 0; run < ahead->count && row * piece < ahead->length; run++)
        prefetch(ahead->data + run * ahead->stride + row * piece, piece * (int64_t)sizeof(float));
}

VECTOR_INLINE void combine_rows(const strip *given, const int panels, int64_t panel_stride,
                                int64_t blocks, int64_t columns)
{
    const strip s = *given;
    const int64_t piece = s.ahead.count > 0 && s.ahead.count <= STRIP_PANELS
                              ? divide_up(s.ahead.length, s.rows * LINE_FLOATS) * LINE_FLOATS
                              : 0;
    for (int64_t row = 0; row < s.rows; row++) {
        if (s.ahead.count > 0)
            fetch_share(&given->ahead, row, s.rows, piece);
        combine_row(&s, panels, panel_stride, blocks, row, columns);
    }
}

/* The usual cases are compiled with more constants, which saves registers. */
VECTOR_INLINE void combine(const strip *s, const int panels)
{
    const bool is_lone_block = s->blocks == 1 && s->panel_stride == STRIP_PANEL_STRIDE;
    if (s->columns == panels * PANEL_WIDTH && is_lone_block)
        combine_rows(s, panels, STRIP_PANEL_STRIDE, 1, panels * PANEL_WIDTH);
    else if (s->columns == panels * PANEL_WIDTH)
        combine_rows(s, panels, s->panel_stride, s->blocks, panels * PANEL_WIDTH);
    else
        combine_rows(s, panels, s->panel_stride, s->blocks, s->columns);
}

#define DEFINE_COMBINER(panels)                                        \
    static void combine_##panels(const strip *s)                       \
    {                                                                  \
        combine(s, (panels) < STRIP_PANELS ? (panels) : STRIP_PANELS); \
    }
DEFINE_COMBINER(1)
DEFINE_COMBINER(2)
DEFINE_COMBINER(3)
DEFINE_COMBINER(4)
DEFINE_COMBINER(5)
DEFINE_COMBINER(6)
DEFINE_COMBINER(7)

void VARIANT(multiply_strip_skipping_zeros)(const strip *s)
{
    static void (*const combiners[])(const strip *) = {combine_1, combine_2, combine_3, combine_4,
                                                       combine_5, combine_6, combine_7};
    combiners[divide_up(s->columns, PANEL_WIDTH) - 1](s);
}

/* A few rows, or one row of many weights, wait for memory, which comes fastest in order. */
static bool has_size_to_gain(const cpu_product *p, product_part part)
{
    const int64_t cached_weights = 131072;
    int64_t rows = part.end_row - part.first_row;
    int64_t columns = part.end_column - part.first_column;
    return p->run_length >= STRIP_DEPTH && columns >= 8 * LANES &&
           (rows >= 16 || (rows == 1 && p->run_length * columns <= cached_weights));
}

static bool has_enough_zeros(const product_job *job, product_part part)
{
    const cpu_product *p = job->product;
    const int64_t samples = min_int(part.end_row - part.first_row, 4);
    int64_t found = 0;
    for (int64_t i = 0; i < samples; i++) {
        int64_t row = part.first_row + (part.end_row - part.first_row) / samples * i;
        for (int64_t k = 0; k < p->run_length; k += STRIP_DEPTH)
            found += __builtin_popcountll(
                find_nonzeros(job->left + row * p->row_starts.strides[0] + k, p->run_length - k));
    }
    return 16 * found <= 9 * samples * p->run_length;
}

/* Some rows, as deep as there is space for their masks. */
static void multiply_band(const product_job *job, product_part part, int64_t depth, int64_t blocks)
{
    const cpu_product *p = job->product;
    uint64_t masks[MOST_MASKS];
    strip s = {.rows = part.end_row - part.first_row,
               .left_stride = p->row_starts.strides[0],
               .panel_stride = p->panel_stride,
               .out_stride = p->out_stride,
               .mask_stride = blocks};
    const float *left = job->left + part.first_row * s.left_stride + depth;
    for (int64_t row = 0; row < s.rows; row++) {
        for (int64_t block = 0; block < blocks; block++)
            masks[row * blocks + block] =
                find_nonzeros(left + row * s.left_stride + block * STRIP_DEPTH,
                              p->run_length - depth - block * STRIP_DEPTH);
    }
    /* One row uses nothing twice, so its sums stay in registers to the end. */
    s.blocks = s.rows == 1 ? blocks : 1;
    int64_t panels = divide_up(part.end_column - part.first_column, PANEL_WIDTH);
    int64_t width = even_piece(panels, PACKED_PANELS) * PANEL_WIDTH;
    for (int64_t column = part.first_column; column < part.end_column; column += width) {
        const float *right =
            job->panels + column / PANEL_WIDTH * p->panel_stride + depth * PANEL_WIDTH;
        s.columns = min_int(width, part.end_column - column);
        s.out = job->out + part.first_row * p->out_stride + column;
        for (int64_t block = 0; block < blocks; block += s.blocks) {
            bool is_first = depth + block == 0;
            s.left = left + block * STRIP_DEPTH;
            s.masks = masks + block;
            s.right = right + block * STRIP_PANEL_FLOATS;
            const float *next = block + 1 < blocks ? s.right + STRIP_PANEL_FLOATS
                                                   : right + width / PANEL_WIDTH * p->panel_stride;
            if (s.rows > 1)
                s.ahead = (upcoming_runs){next, divide_up(s.columns, PANEL_WIDTH),
                                          STRIP_PANEL_FLOATS, p->panel_stride};
            s.start = !is_first ? s.out : job->bias != NULL ? job->bias + column : NULL;
            s.start_stride = is_first ? 0 : p->out_stride;
            VARIANT(multiply_strip_skipping_zeros)(&s);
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
    int64_t rows = even_piece(part.end_row - part.first_row, BAND_ROWS);
    int64_t blocks = MOST_MASKS / rows;
    for (product_part band = part; band.first_row < part.end_row; band.first_row += rows) {
        band.end_row = min_int(band.first_row + rows, part.end_row);
        for (int64_t depth = 0; depth < p->run_length; depth += blocks * STRIP_DEPTH)
            multiply_band(job, band, depth,
                          min_int(blocks, divide_up(p->run_length - depth, STRIP_DEPTH)));
        finish_band(job, band);
    }
    return true;
}

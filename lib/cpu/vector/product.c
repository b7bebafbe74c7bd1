/* Cuts a part of a product into blocks that fit the second-level cache, and those into tiles. */
#include "cpu/streaming.h"
#include "cpu/vector/tile.h"

enum {
    BLOCK_WORDS = 16384 /* of the panels */
};

typedef struct {
    const product_job *job;
    product_part part; /* narrowed to the block's rows */
    int64_t row_starts[BLOCK_ROWS];
    int64_t depth; /* the words before it */
    bool is_last;
    const float *panels, *bias; /* of its group, and the first at its depth */
    const float *survey;        /* at its depth, or NULL */
} block;

static void aim_at_rows(const block *b, tile *t, int64_t row, int64_t height)
{
    for (int64_t r = 0; r < height; r++)
        t->left[r] = b->job->left + b->row_starts[row + r];
}

static inline void aim_at_columns(const block *b, tile *t, int64_t row, int64_t column)
{
    const product_job *job = b->job;
    const cpu_product *p = job->product;
    int64_t first = b->part.group * p->out_group_stride + column;
    row += b->part.first_row;
    t->right = b->panels + column / PANEL_WIDTH * p->panel_stride;
    t->out = job->out + first + row * p->out_stride;
    t->start = b->depth > 0 || p->adds_to_out ? t->out : b->bias != NULL ? b->bias + column : NULL;
    t->residual = b->is_last && job->residual != NULL
                      ? job->residual + first + row * p->residual_stride
                      : NULL;
}

/* Multiplies some rows of the block by some columns from the start of a panel. */
static void multiply_strip(const block *b, tile *t, int64_t row, int64_t height, int64_t column,
                           int64_t width)
{
    aim_at_rows(b, t, row, height);
    const int64_t most = tile_most_vectors(height) * LANES;
    for (int64_t end = column + width; column < end; column += t->count * most) {
        int64_t each = min_int(most, end - column);
        int64_t vectors = divide_up(each, LANES);
        t->count = max_int((end - column) >> __builtin_ctzll((uint64_t)most), 1);
        t->last_count = each - (vectors - 1) * LANES;
        aim_at_columns(b, t, row, column);
        VARIANT(tiles)[b->job->product->format][height - 1][vectors - 1](t);
    }
}

/* The same, by the method of fast_product.h wherever the rows and the panel are fit for it. */
static void multiply_strip_fast(const block *b, tile *t, int64_t row, int64_t height,
                                int64_t column, int64_t width)
{
    staged_strip *strip = (staged_strip *)b->job->workspace + divide_up(row, FAST_TILE_ROWS);
    if (column == b->part.first_column) {
        aim_at_rows(b, t, row, height);
        VARIANT(stage_strip)(t, height, b->survey[product_padded(b->job->product->columns)], strip);
    }
    const int64_t end = column + width;
    while (strip->is_fit && column + PANEL_WIDTH <= end) {
        int64_t fit_end = column;
        while (fit_end + PANEL_WIDTH <= end && !isnan(b->survey[fit_end]))
            fit_end += PANEL_WIDTH;
        if (fit_end == column) {
            multiply_strip(b, t, row, height, column, PANEL_WIDTH);
            column += PANEL_WIDTH;
            continue;
        }
        aim_at_columns(b, t, row, column);
        t->count = (fit_end - column) / PANEL_WIDTH;
        VARIANT(fast_tile)(t, height, strip, b->survey + column);
        column = fit_end;
    }
    if (column < end)
        multiply_strip(b, t, row, height, column, end - column);
}

/* A strip of under four rows fetches nothing ahead, so the last ones are evened out where that
 * helps. */
static int64_t strip_height(const block *b, int64_t rows_left)
{
    if (b->survey != NULL)
        return rows_left % FAST_TILE_ROWS == 0 ? FAST_TILE_ROWS
                                               : min_int(FAST_TILE_ROWS - 1, rows_left);
    return rows_left == 8 || rows_left == 9 ? rows_left - 4 : min_int(TILE_ROWS, rows_left);
}

/* While its strips go over one set of panels, each fetches its share of the next. */
static void multiply_columns(const block *b, tile *t, int64_t column, int64_t width)
{
    const cpu_product *p = b->job->product;
    int64_t rows = b->part.end_row - b->part.first_row;
    int64_t words = t->run_count * t->run_length * PANEL_WIDTH;
    int64_t next = width / PANEL_WIDTH * p->panel_stride;
    if (column + width == b->part.end_column)
        next = (b->part.first_column - column) / PANEL_WIDTH * p->panel_stride +
               (b->is_last ? p->panel_group_stride - b->depth * PANEL_WIDTH : words);
    int64_t strips = b->survey != NULL ? (rows + 4) / FAST_TILE_ROWS : (rows + 4) / TILE_ROWS;
    strips = max_int(strips, UNROLLED_WORDS / FETCHED_WORDS);
    t->ahead_stride = rows > 3 ? divide_up((int64_t)UNROLLED_WORDS * PANEL_WIDTH, strips) : 0;
    t->ahead = next;
    for (int64_t row = 0, height; row < rows; row += height) {
        height = strip_height(b, rows - row);
        (b->survey != NULL ? multiply_strip_fast : multiply_strip)(b, t, row, height, column,
                                                                   width);
        t->ahead += t->ahead_stride * t->run_count * (t->run_length / UNROLLED_WORDS);
    }
}

static void multiply_block(const block *b, tile *t)
{
    const cpu_product *p = b->job->product;
    const cpu_function *f = &p->activation;
    int64_t rows = b->part.end_row - b->part.first_row;
    int64_t columns = b->part.end_column - b->part.first_column;
    t->start_stride = b->depth > 0 || p->adds_to_out ? p->out_stride : 0;
    bool is_clamp = cpu_function_bounds(*f, &t->low, &t->high);
    t->clamps = b->is_last && is_clamp && f->kind != CPU_IDENTITY;
    int64_t width = columns;
    int64_t last = 0;
    if (t->run_count * t->run_length * columns > BLOCK_WORDS &&
        (rows > 3 || b->job->goes_backwards)) {
        int64_t unit = tile_most_vectors(rows) * LANES;
        width = max_int(BLOCK_WORDS / (t->run_count * t->run_length * unit), 1) * unit;
        last = (columns - 1) / width * width;
    }
    for (int64_t done = 0; done < columns; done += width) {
        int64_t start = b->job->goes_backwards ? last - done : done;
        multiply_columns(b, t, b->part.first_column + start, min_int(width, columns - start));
    }
    float *out =
        b->job->out + b->part.group * p->out_group_stride + b->part.first_row * p->out_stride;
    if (b->is_last && !is_clamp)
        VARIANT(activate_rows)(f, out + b->part.first_column, rows, columns, p->out_stride);
}

static void multiply_rows(block *b)
{
    const cpu_product *p = b->job->product;
    b->survey = b->job->survey;
    /* A single tile's rows are read once, so blocks would gain nothing. */
    bool has_blocks = b->survey != NULL || b->part.end_row - b->part.first_row > TILE_ROWS;
    int64_t runs[BLOCK_RUNS];
    tile t;
    t.runs = runs;
    t.panel_stride = p->panel_stride;
    t.residual_stride = p->residual_stride;
    t.out_stride = p->out_stride;
    FOR_EACH_DEPTH_BLOCK(d, p, has_blocks ? BLOCK_DEPTH : INT32_MAX) {
        t.run_count = d.run_count;
        t.run_length = d.run_length;
        locate(&p->run_starts, d.run, d.run_count, product_widens(p->format) ? 2 * d.word : d.word,
               runs);
        b->depth = d.run * p->run_length + d.word;
        b->panels = b->job->panels + b->part.group * p->panel_group_stride + b->depth * PANEL_WIDTH;
        if (p->format == PRODUCT_LISTED) {
            b->panels = b->job->panels;
            t.right_rows = p->right_rows + b->depth;
        }
        b->is_last = b->depth + d.run_count * d.run_length == p->run_count * p->run_length;
        multiply_block(b, &t);
        if (b->survey != NULL)
            b->survey += survey_stride(p);
    }
}

/* One plain row needs no blocks, and a small layer would spend as long on them as on its sums. */
static void multiply_lone_row(block *b)
{
    const cpu_product *p = b->job->product;
    const int64_t run_start = 0;
    const int64_t columns = b->part.end_column - b->part.first_column;
    tile t;
    t.runs = &run_start;
    t.run_count = 1;
    t.run_length = p->run_length;
    t.right_rows = p->right_rows;
    t.panel_stride = p->panel_stride;
    t.ahead = t.ahead_stride = t.start_stride = t.residual_stride = t.out_stride = 0;
    bool is_clamp = cpu_function_bounds(p->activation, &t.low, &t.high);
    t.clamps = is_clamp && p->activation.kind != CPU_IDENTITY;
    b->row_starts[0] = b->depth = 0;
    b->is_last = true;
    b->panels = b->job->panels;
    multiply_strip(b, &t, 0, 1, b->part.first_column, columns);
    if (!is_clamp)
        VARIANT(activate_rows)(&p->activation, b->job->out + b->part.first_column, 1, columns, 0);
}

static inline int64_t rows_in_block(int64_t rows, const int64_t height)
{
    return even_piece(divide_up(rows, height), BLOCK_ROWS / height) * height;
}

void VARIANT(multiply_part)(const product_job *job, product_part part)
{
    const cpu_product *p = job->product;
    if (p->may_skip_zeros && VARIANT(multiply_skipping_zeros)(job, part))
        return;
    block b;
    b.job = job;
    b.part = part;
    b.bias = job->bias != NULL
                 ? job->bias + part.group * divide_up(p->columns, PANEL_WIDTH) * PANEL_WIDTH
                 : NULL;
    if (p->rows == 1 && p->groups == 1 && p->run_count == 1 && !job->goes_backwards) {
        multiply_lone_row(&b);
        return;
    }
    int64_t count = part.end_row - part.first_row;
    int64_t rows = job->survey != NULL ? rows_in_block(count, FAST_TILE_ROWS)
                                       : rows_in_block(count, TILE_ROWS);
    for (int64_t row = part.first_row; row < part.end_row; row += rows) {
        b.part.first_row = row;
        b.part.end_row = min_int(row + rows, part.end_row);
        locate(&p->row_starts, row, b.part.end_row - row, part.group * p->left_group_stride,
               b.row_starts);
        multiply_rows(&b);
    }
}

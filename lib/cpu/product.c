#include "cpu/product.h"

#include "cpu/amx.h"
#include "cpu/copy.h"
#include "cpu/fast_product.h"
#include "cpu/quantized.h"

enum {
    WIDEST_PANEL = 64
};

int64_t product_panel_width(void)
{
    return cpu_chosen >= CPU_AVX512 ? WIDEST_PANEL : cpu_chosen == CPU_BASELINE ? 8 : 16;
}

cpu_product product_of(product_format format, int64_t rows, int64_t depth, int64_t columns,
                       int64_t left_stride, int64_t out_stride)
{
    int64_t words = format == PRODUCT_FLOATS ? depth : depth / 2;
    return (cpu_product){.format = format,
                         .groups = 1,
                         .rows = rows,
                         .columns = columns,
                         .row_starts = product_line(left_stride),
                         .run_starts = product_line(0),
                         .run_count = 1,
                         .run_length = words,
                         .panel_stride = words * product_panel_width(),
                         .out_stride = out_stride};
}

product_format product_rounded_format(int64_t rows, int64_t run_length, int64_t weights)
{
    /* Widening costs arithmetic, and pays where the weights are not in the nearer caches. */
    const int64_t many_weights = 100000;
    if (run_length % 2 != 0)
        return PRODUCT_FLOATS;
    if (rows <= MOST_WIDENED_ROWS)
        return weights >= many_weights ? PRODUCT_WIDENED : PRODUCT_FLOATS;
    return cpu_chosen >= CPU_AVX512_BF16 ? PRODUCT_PAIRS : PRODUCT_FLOATS;
}

static void pack_pairs(product_matrix m, float *panel, int64_t width)
{
    for (int64_t k = 0; k < m.depth; k += 2) {
        float pairs[2 * WIDEST_PANEL] = {0};
        for (int64_t i = 0; i < 2 * m.columns; i++)
            pairs[i] = m.data[(k + i % 2) * m.depth_stride + i / 2 * m.column_stride];
        CPU_PICK(round_floats)(pairs, panel + k / 2 * width, 2 * width);
    }
}

void product_pack(product_format format, product_matrix matrix, float *panels, int64_t panel_stride)
{
    if (format == PRODUCT_FLOATS) {
        CPU_PICK(pack_panels)(matrix, panels, panel_stride);
        return;
    }
    int64_t width = product_panel_width();
    for (int64_t column = 0; column < matrix.columns; column += width, panels += panel_stride) {
        product_matrix part = matrix;
        part.data += column * matrix.column_stride;
        part.columns = min_int(width, matrix.columns - column);
        pack_pairs(part, panels, width);
    }
}

void product_pack_halves(product_format format, const uint16_t *data, product_matrix m,
                         float *panels, int64_t panel_stride)
{
    const int64_t width = product_panel_width();
    const bool is_paired = format != PRODUCT_HALVES;
    const cpu_thread_pool alone = cpu_alone(NULL);
    for (int64_t column = 0; column < m.columns; column += width, panels += panel_stride) {
        cpu_copy copy = {3,
                         sizeof *data,
                         {m.depth / 2, 2, min_int(width, m.columns - column)},
                         {2 * m.depth_stride, m.depth_stride, m.column_stride},
                         {2 * width, is_paired ? 1 : width, is_paired ? 2 : 1}};
        if (copy.shape[2] < width)
            memset(panels, 0, (size_t)(m.depth * width) * sizeof *data);
        cpu_copy_prepare(&copy);
        cpu_copy_run(&alone, &copy, data + column * m.column_stride, panels);
    }
}

void product_read_column(const cpu_product *p, const float *panels, int64_t column, float *to)
{
    const int64_t width = product_panel_width();
    const float *panel = panels + column / width * p->panel_stride;
    column %= width;
    if (p->format == PRODUCT_FLOATS) {
        cpu_widen(CPU_FLOAT32, panel + column, width, to, p->run_length);
    } else if (p->format == PRODUCT_HALVES) {
        cpu_widen(CPU_FLOAT16, (const uint16_t *)panel + column, width, to, 2 * p->run_length);
    } else {
        for (int64_t word = 0; word < p->run_length; word++)
            cpu_widen(CPU_BFLOAT16, panel + word * width + column, 1, to + 2 * word, 2);
    }
}

void product_pack_bias(const float *bias, int64_t columns, float *packed)
{
    for (int64_t i = 0; i < product_padded(columns); i++)
        packed[i] = bias != NULL && i < columns ? bias[i] : 0;
}

bool cpu_all_finite(const float *numbers, int64_t count)
{
    return CPU_PICK(all_finite)(numbers, count);
}

/* Does a part of a job and of the next ones, in one worker's share of the workspace. */
static void multiply_jobs(const product_job *first, product_part rest, int worker)
{
    const cpu_product *p = first->product;
    for (const product_job *given = first; given != NULL; given = given->next) {
        product_job job = *given;
        if (p->worker_bytes > 0)
            job.workspace = (char *)job.workspace + (size_t)worker * p->worker_bytes;
        if (given == first && p->uses_amx && amx_multiply(&job, rest))
            return;
        if (p->format >= PRODUCT_INT8 && p->rounds_left) {
            /* It goes through the next jobs itself, so that it rounds each row once. */
            CPU_PICK(multiply_rounded)(&job, rest);
            return;
        }
        const product_part share = take_share(&job, product_panel_width(), &rest);
        if (share.first_column >= share.end_column)
            continue;
        (p->format < PRODUCT_INT8 ? CPU_PICK(multiply_part) : CPU_PICK(multiply_widened))(&job,
                                                                                          share);
    }
}

typedef struct {
    const product_job *job;
    int64_t columns; /* of all jobs */
    bool splits_columns;
    int64_t piece, pieces; /* the rows or columns of one, and how many a group has */
} shared_product;

static void multiply_pieces(const void *data, int64_t begin, int64_t end, int worker)
{
    const shared_product *shared = data;
    const int64_t rows = shared->job->product->rows, columns = shared->columns;
    for (int64_t group = begin / shared->pieces; group * shared->pieces < end; group++) {
        int64_t first = max_int(begin - group * shared->pieces, 0) * shared->piece;
        int64_t last = (end - group * shared->pieces) * shared->piece;
        product_part part = shared->splits_columns
                                ? (product_part){group, 0, rows, first, min_int(last, columns)}
                                : (product_part){group, first, min_int(last, rows), 0, columns};
        multiply_jobs(shared->job, part, worker);
    }
}

static int64_t joined_columns(const product_job *job)
{
    int64_t columns = 0;
    for (; job->next != NULL; job = job->next)
        columns += product_padded(job->product->columns);
    return columns + job->product->columns;
}

/* The share of the work that the busiest worker gets. */
static double longest_share(int64_t pieces, int workers)
{
    return (double)divide_up(pieces, workers) / (double)pieces;
}

void product_run(const cpu_thread_pool *thread_pool, const product_job *job)
{
    const cpu_product *p = job->product;
    const int64_t columns = joined_columns(job);
    if (thread_pool->workers == 1) {
        for (int64_t group = 0; group < p->groups; group++)
            multiply_jobs(job, (product_part){group, 0, p->rows, 0, columns}, 0);
        return;
    }
    /* With rows of its own, each worker reads all the weights. With columns, it reads what the
     * others have just written, which costs more. On AMX, it slices all that it reads. */
    const int64_t depth = p->run_count * p->run_length;
    const bool prefers_columns = p->uses_amx
                                     ? p->rows <= AMX_BLOCK_ROWS && columns > p->rows
                                     : depth * columns > 3 * p->rows * (p->run_length + columns);
    const double preference = prefers_columns ? 0.9 : 1.1;
    int64_t width = product_panel_width();
    int64_t height = job->survey != NULL ? FAST_TILE_ROWS
                     : p->uses_amx       ? AMX_ROWS
                     : p->rounds_left    ? QUANTIZED_TILE_ROWS
                                         : TILE_ROWS;
    shared_product by_rows = {job, columns, false, height, divide_up(p->rows, height)};
    shared_product by_columns = {job, columns, true, width, divide_up(columns, width)};
    const shared_product *shared =
        preference * longest_share(p->groups * by_columns.pieces, thread_pool->workers) <
                longest_share(p->groups * by_rows.pieces, thread_pool->workers)
            ? &by_columns
            : &by_rows;
    int64_t cost = depth * columns * (1 + p->rows / 4);
    cpu_run(thread_pool, p->groups * shared->pieces, cost / shared->pieces, multiply_pieces,
            shared);
}

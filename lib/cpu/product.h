/* The one product of matrices, which convolutions, attention and recurrent layers all come to.
 *
 * The right operand is packed into panels of a few columns. The left one is read where it lies:
 * each of its rows is some runs of consecutive numbers, as the pixels under a window are. */
#ifndef CPU_PRODUCT_H
#define CPU_PRODUCT_H

#include <math.h>

#include "cpu/elementwise.h"
#include "cpu/weights.h"

/* Depths count words of four bytes in a panel. */
typedef enum {
    PRODUCT_FLOATS,
    PRODUCT_LISTED,  /* floats in one run; the right operand is read in place, at `right_rows` */
    PRODUCT_WIDENED, /* a word holds two bfloat16s, for two floats on the left */
    PRODUCT_HALVES,  /* as many words as that; two rows of float16s take a row of them */
    PRODUCT_PAIRS,   /* both operands hold pairs of bfloat16 */
    PRODUCT_INT8,    /* for these two, see quantized.h; depths count numbers */
    PRODUCT_INT4
} product_format;

enum {
    TILE_ROWS = 6,
    MOST_WIDENED_ROWS = 2,
    /* A block of the left operand fits the second-level cache. */
    BLOCK_DEPTH = 512,
    BLOCK_ROWS = 22 * TILE_ROWS,
    BLOCK_RUNS = 64
};

/* Whether a word of a panel takes two floats on the left. */
static inline bool product_widens(product_format format)
{
    return format == PRODUCT_WIDENED || format == PRODUCT_HALVES;
}

/* Index i lies at i % sizes[0] * strides[0] + i / sizes[0] % sizes[1] * strides[1] + the rest *
 * strides[2]. */
typedef struct {
    int64_t sizes[2], strides[3];
} product_grid;

/* `groups` times out = activation(left panels + bias + residual). */
typedef struct {
    product_format format;
    int64_t groups, rows, columns;
    product_grid row_starts, run_starts;
    int64_t run_count, run_length;
    int64_t panel_stride, residual_stride, out_stride;
    int64_t left_group_stride, panel_group_stride,
        out_group_stride; /* the last is the residual's too */
    cpu_function activation;
    /* Where enough of the left operand is 0, that work is skipped. For one group of floats in
     * single runs at even strides, and finite weights: 0 times infinity is not 0. */
    bool may_skip_zeros;
    bool adds_to_out; /* in place of the bias; not with `may_skip_zeros` */
    /* For PRODUCT_LISTED: where each row of the right operand starts. Its last vector is read
     * whole, and `panel_stride` is the width of a panel. */
    const int64_t *right_rows;
    bool rounds_left, has_float_scales; /* for the quantized formats */
    bool uses_amx;                      /* not with `adds_to_out` */
    size_t worker_bytes;                /* of the job's workspace, for each worker */
} cpu_product;

typedef struct product_job {
    const cpu_product *product;
    const float *left, *panels;
    const float *bias, *residual; /* may be NULL; each group's bias is as wide as its panels */
    float *out;
    bool goes_backwards; /* if true, what the last run left in the cache is read first */
    const float *survey; /* for the method of fast_product.h, or NULL */
    void *workspace;
    /* A job that is run as more columns of this one, or NULL. Each has one group, and they differ
     * only in their columns, weights, activation and result. */
    const struct product_job *next;
} product_job;

int64_t product_panel_width(void);

static inline int64_t product_padded(int64_t columns)
{
    return divide_up(columns, product_panel_width()) * product_panel_width();
}

static inline product_grid product_line(int64_t stride)
{
    return (product_grid){{INT64_MAX, 1}, {stride, 0, 0}};
}

/* One group, of rows that are each one run. */
cpu_product product_of(product_format format, int64_t rows, int64_t depth, int64_t columns,
                       int64_t left_stride, int64_t out_stride);

/* The format for weights that may be bfloat16, where that is faster on this CPU. */
product_format product_rounded_format(int64_t rows, int64_t run_length, int64_t weights);

typedef struct {
    const float *data;
    int64_t depth, columns, depth_stride, column_stride;
} product_matrix;

/* Fills the next rows of each panel. The depth is even unless the format is PRODUCT_FLOATS. */
void product_pack(product_format format, product_matrix matrix, float *panels,
                  int64_t panel_stride);

/* The same from 16-bit numbers, which the format holds as they are. `matrix` gives their shape. */
void product_pack_halves(product_format format, const uint16_t *data, product_matrix matrix,
                         float *panels, int64_t panel_stride);

/* One column of a single run's panels, as floats. Not for the quantized formats. */
void product_read_column(const cpu_product *p, const float *panels, int64_t column, float *to);

/* Fills product_padded(columns) floats. NULL gives zeros. */
void product_pack_bias(const float *bias, int64_t columns, float *packed);

void product_run(const cpu_thread_pool *thread_pool, const product_job *job);

/* Whether the function only clamps, which a kernel can do in its registers. If not, the bounds do
 * nothing. */
static inline bool cpu_function_bounds(cpu_function f, float *low, float *high)
{
    *low = f.kind == CPU_CLAMP ? f.a : f.kind == CPU_RELU ? 0 : -INFINITY;
    *high = f.kind == CPU_CLAMP ? f.b : INFINITY;
    return f.kind == CPU_CLAMP || f.kind == CPU_RELU || f.kind == CPU_IDENTITY;
}

/* A thread pool of the calling thread alone. */
static inline cpu_thread_pool cpu_alone(void *workspace)
{
    return (cpu_thread_pool){1, NULL, workspace};
}

static inline void product_run_alone(const product_job *job)
{
    const cpu_thread_pool alone = cpu_alone(NULL);
    product_run(&alone, job);
}

bool cpu_all_finite(const float *numbers, int64_t count);

/* ---- Between product.c and its variants ---- */

typedef void panel_packer(product_matrix matrix, float *panels, int64_t panel_stride);
CPU_DECLARE(panel_packer, pack_panels);

typedef bool finite_tester(const float *numbers, int64_t count);
CPU_DECLARE(finite_tester, all_finite);

typedef struct {
    int64_t group, first_row, end_row, first_column, end_column;
} product_part;

/* The columns of `rest` count through a job, in whole panels, and then through the next ones. This
 * takes out the job's own share, which may be empty. */
static inline product_part take_share(const product_job *job, int64_t panel_width,
                                      product_part *rest)
{
    const int64_t padded = divide_up(job->product->columns, panel_width) * panel_width;
    product_part share = *rest;
    share.end_column = min_int(rest->end_column, job->product->columns);
    rest->first_column = max_int(rest->first_column - padded, 0);
    rest->end_column -= padded;
    return share;
}

/* Where indices from `first` on lie. */
static inline void locate(const product_grid *grid, int64_t first, int64_t count, int64_t base,
                          int64_t *places)
{
    int64_t inner = first;
    int64_t middle = 0;
    if (first >= grid->sizes[0]) {
        int64_t line = first / grid->sizes[0];
        inner = first % grid->sizes[0];
        middle = line % grid->sizes[1];
        base += line / grid->sizes[1] * grid->strides[2];
    }
    for (int64_t i = 0; i < count; i++) {
        places[i] = base + middle * grid->strides[1] + inner * grid->strides[0];
        if (++inner < grid->sizes[0])
            continue;
        inner = 0;
        if (++middle == grid->sizes[1]) {
            middle = 0;
            base += grid->strides[2];
        }
    }
}

/* Equal pieces of at most `most`. */
static inline int64_t even_piece(int64_t total, int64_t most)
{
    return total <= most ? total : divide_up(total, divide_up(total, most));
}

/* Some whole runs, or a piece of one. It is empty after the last. */
typedef struct {
    int64_t run, word, run_count, run_length;
} depth_block;

static inline depth_block depth_block_after(const cpu_product *p, depth_block last, int64_t most)
{
    depth_block next = {.run = last.run, .word = last.word + last.run_length};
    if (next.word == p->run_length)
        next = (depth_block){.run = last.run + last.run_count};
    next.run_length = min_int(even_piece(p->run_length, most), p->run_length - next.word);
    next.run_count = p->run_count - next.run;
    if (next.run_count > 1 && p->run_length > 0) {
        int64_t most_runs = min_int(max_int(most / p->run_length, 1), BLOCK_RUNS);
        next.run_count = min_int(next.run_count, even_piece(p->run_count, most_runs));
    }
    return next;
}

#define FOR_EACH_DEPTH_BLOCK(d, p, most)                                                  \
    for (depth_block d = depth_block_after(p, (depth_block){0}, most); (d).run_count > 0; \
         (d) = depth_block_after(p, d, most))

typedef void part_multiplier(const product_job *job, product_part part);
CPU_DECLARE(part_multiplier, multiply_part);

/* False, with nothing done, if there are too few. */
typedef bool zero_skipper(const product_job *job, product_part part);
CPU_DECLARE(zero_skipper, multiply_skipping_zeros);

/* Rounds floats to the nearest bfloat16s. */
typedef void float_rounder(const float *from, void *to, int64_t count);
CPU_DECLARE(float_rounder, round_floats);

#endif

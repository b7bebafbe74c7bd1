/* Chooses the method from the data and the CPU alone, never by timing, and shares out the result.
 */
#include "cpu/gemm.h"

#include "cpu/amx.h"
#include "cpu/matvec.h"
#include "cpu/unpacked.h"

enum {
    DENSITY_SAMPLES = 128,
    MOST_SWAPPED_ROWS = 128,
    LEAST_AMX_SIDE = 96 /* of the result, for packing and slicing to pay */
};

/* The share of elements that are not zero. A large prime stride matches no pattern of rows. */
static double estimate_density(cpu_matrix m)
{
    const int64_t count = m.rows * m.columns;
    const int64_t stride = 2147483647 % count;
    int found = 0;
    for (int64_t i = 0, place = 0; i < DENSITY_SAMPLES; i++) {
        found += m.data[place] != 0;
        place += place + stride < count ? stride : stride - count;
    }
    return (double)found / DENSITY_SAMPLES;
}

/* True for a small batch that fills its panels, times a transposed weight. */
static bool gains_by_swapping(const cpu_gemm *g)
{
    const int64_t rows = g->left.rows;
    return g->right.column_stride != 1 && rows <= MOST_SWAPPED_ROWS &&
           2 * rows <= g->right.columns && 2 * rows <= g->right.rows &&
           8 * rows >= 7 * product_padded(rows);
}

/* A result of one row or one column uses nothing twice, so packing would gain nothing. */
static bool is_matvec(const cpu_gemm *g)
{
    return g->left.rows == 1 || g->right.columns == 1;
}

static cpu_matvec matvec_of(const cpu_gemm *g)
{
    const cpu_matrix m = g->left.rows == 1 ? g->right : cpu_transposed(g->left);
    return (cpu_matvec){m.rows, m.columns, m.row_stride, m.column_stride};
}

static int64_t worker_floats(const cpu_gemm *g)
{
    const bool copies_left = !g->swaps_operands && g->left.column_stride != 1;
    return (int64_t)(g->amx_bytes / sizeof(float)) + GEMM_PANEL_FLOATS +
           (copies_left ? min_int(g->left.rows, GEMM_ROWS) * odd_stride_for(GEMM_DEPTH) : 0);
}

/* Enough for any block, swapped or not. */
static size_t amx_bytes(const cpu_gemm *g)
{
    const int64_t rows = g->left.rows, depth = g->right.rows, columns = g->right.columns;
    if (cpu_chosen != CPU_AMX || min_int(rows, columns) < LEAST_AMX_SIDE)
        return 0;
    const cpu_product block = product_of(PRODUCT_FLOATS, max_int(rows, columns),
                                         min_int(depth, GEMM_DEPTH), columns, 0, 0);
    return amx_gains(&block) ? amx_worker_bytes(&block) : 0;
}

void cpu_gemm_prepare(cpu_gemm *g, int workers)
{
    g->amx_bytes = amx_bytes(g);
    if (is_matvec(g)) {
        const cpu_matvec matvec = matvec_of(g);
        g->skips_zeros = g->swaps_operands = false;
        g->workspace_bytes = cpu_matvec_workspace(&matvec, workers);
        return;
    }
    sparsity_judge *const gains = CPU_PICK(gains_by_skipping);
    const double dense_speed = g->amx_bytes > 0 ? 1.5 : 1;
    g->skips_zeros = gains(g, 0) && gains(g, dense_speed * estimate_density(g->left));
    g->amx_bytes = g->skips_zeros ? 0 : g->amx_bytes;
    g->swaps_operands = !g->skips_zeros && gains_by_swapping(g);
    const int64_t swapped_floats = g->swaps_operands ? g->left.rows * g->right.columns : 0;
    g->workspace_bytes = (size_t)(workers * worker_floats(g) + swapped_floats) * sizeof(float);
}

/* A grid of parts of the result, with one part at most for each worker. */
typedef struct {
    const cpu_gemm *gemm;
    float *workspace;
    int64_t part_rows, part_columns;
} gemm_job;

/* Each part packs its own columns and reads its own rows. A transposed left operand makes a
 * weight's gradient, of which the optimizer's threads then read whole rows, so rows weigh more. */
static void cut_into_parts(gemm_job *job, int64_t rows, int64_t columns, int workers)
{
    const cpu_gemm *g = job->gemm;
    const int64_t column_cost = 8;
    const int64_t row_cost = g->left.column_stride != 1 ? 32 : 8;
    int64_t least = INT64_MAX;
    for (int64_t across = 1; across <= workers; across++) {
        const int64_t height = divide_up(rows, workers / across);
        const int64_t width = product_padded(divide_up(columns, across));
        const int64_t cost = (height + column_cost) * min_int(width, columns) + row_cost * height;
        if (cost < least) {
            least = cost;
            job->part_rows = height;
            job->part_columns = width;
        }
    }
}

static void finish_row(const cpu_gemm *g, float *row, cpu_operand bias, int64_t count)
{
    if (bias.data != NULL)
        cpu_apply((cpu_function){CPU_ADD, 0, 0}, (cpu_operand[]){{row, 1}, bias}, row, count);
    if (g->activation.kind != CPU_IDENTITY)
        cpu_apply(g->activation, &(cpu_operand){row, 1}, row, count);
}

static void multiply_vector(const cpu_thread_pool *thread_pool, const cpu_gemm *g)
{
    const bool is_row = g->left.rows == 1;
    const cpu_matvec matvec = matvec_of(g);
    cpu_matvec_run(thread_pool, &matvec, is_row ? g->left.data : g->right.data,
                   is_row ? g->right.data : g->left.data, NULL, g->out);
    finish_row(g, g->out, (cpu_operand){g->bias, is_row}, matvec.columns);
}

static void multiply_swapped(const cpu_gemm *g, product_part part, float *workspace, float *turned)
{
    const int64_t rows = g->left.rows;
    const int64_t stride = g->right.columns;
    const cpu_gemm swapped = {cpu_transposed(g->right), cpu_transposed(g->left), .out = turned,
                              .amx_bytes = g->amx_bytes};
    const product_part turned_part = {0, part.first_column, part.end_column, 0, rows};
    CPU_PICK(multiply_blocks)(&swapped, turned_part, workspace);
    const int64_t columns = part.end_column - part.first_column;
    float *out = g->out + part.first_column;
    transpose_block(turned + part.first_column * rows, rows, out, stride, rows, columns);
    const cpu_operand bias = {g->bias != NULL ? g->bias + part.first_column : NULL, 1};
    for (int64_t row = 0; row < rows; row++)
        finish_row(g, out + row * stride, bias, columns);
}

static void multiply_parts(const void *data, int64_t begin, int64_t end, int worker)
{
    const gemm_job *job = data;
    const cpu_gemm *g = job->gemm;
    const int64_t across = divide_up(g->right.columns, job->part_columns);
    float *workspace = job->workspace + worker * worker_floats(g);
    float *end_of_workspace = job->workspace + g->workspace_bytes / sizeof(float);
    for (int64_t i = begin; i < end; i++) {
        const int64_t row = i / across * job->part_rows;
        const int64_t column = i % across * job->part_columns;
        const product_part part = {0, row, min_int(row + job->part_rows, g->left.rows), column,
                                   min_int(column + job->part_columns, g->right.columns)};
        if (g->swaps_operands)
            multiply_swapped(g, part, workspace,
                             end_of_workspace - g->left.rows * g->right.columns);
        else
            CPU_PICK(multiply_blocks)(g, part, workspace);
    }
}

void cpu_gemm_run(const cpu_thread_pool *thread_pool, const cpu_gemm *g)
{
    if (is_matvec(g)) {
        multiply_vector(thread_pool, g);
        return;
    }
    const int64_t rows = g->left.rows;
    const int64_t columns = g->right.columns;
    gemm_job job = {g, thread_pool->workspace, rows, divide_up(columns, thread_pool->workers)};
    if (!g->swaps_operands && thread_pool->workers > 1)
        cut_into_parts(&job, rows, columns, thread_pool->workers);
    const int64_t parts = divide_up(rows, job.part_rows) * divide_up(columns, job.part_columns);
    cpu_run(thread_pool, parts, divide_up(cpu_gemm_cost(g), parts), multiply_parts, &job);
}

/* Chooses among the kernel that skips zeros, the dense one and libtorch's BLAS. The choice rests on
 * the data and the CPU alone, never on timing, so that a run can be repeated bit for bit. */
#include "nn/product.h"

#include <torchc/ops/linalg.h>

#include "cpu/copy.h"
#include "cpu/unpacked.h"
#include "nn/kernels/kernel.h"
#include "nn/skip_zeros.h"
#include "ops/thread_pool.h"
#include "tensor/tensor.h"

/* Costs, in the time that one multiply-add of a dense product takes. */
enum {
    COST_TO_PACK = 6,      /* an element of b */
    COST_TO_SCAN = 12,     /* an element of a */
    LEAST_PANEL_COST = 32, /* in a narrower panel, each sum waits for the one before */
    COST_OF_BLAS_CALL = 300000,
    COST_OF_A_THREAD = 200000
};

enum {
    DENSITY_SAMPLES = 256
};

/* The share of elements that are not zero. A large prime step falls in with no pattern of rows. */
static double estimate_density(matrix m)
{
    const int64_t count = m.rows * m.columns;
    const int64_t step = 2147483647 % count;
    int found = 0;
    for (int64_t i = 0, place = 0; i < DENSITY_SAMPLES; i++) {
        found += m.data[place] != 0;
        place += place + step < count ? step : step - count;
    }
    return (double)found / DENSITY_SAMPLES;
}

static bool multiply_skipping_zeros(tch_scope *s, skip_zeros_job *job)
{
    double rows = (double)job->a.rows;
    double depth = (double)job->a.columns;
    bool is_shared = rows * depth * (double)job->b.columns > 4 * COST_OF_A_THREAD;
    if (!skip_zeros_plan(job, is_shared ? (int)max_int(bridge_thread_count(&s->context), 1) : 1))
        return false;
    double width = (double)(job->panels * max_int(job->panel_width, LEAST_PANEL_COST));
    /* The kernel loads an operand for each multiply-add, and so falls a little short of BLAS. */
    double cost = depth * (1.25 * estimate_density(job->a) * rows * width +
                           COST_TO_PACK * (double)job->bands * width + COST_TO_SCAN * rows);
    if (cost > depth * rows * (double)job->b.columns + COST_OF_BLAS_CALL)
        return false;
    int64_t pieces = job->bands * job->panels;
    int64_t grain = (int64_t)(COST_OF_A_THREAD * (double)pieces / cost) + 1;
    return bridge_parallel_for(&s->context, pieces, grain, skip_zeros_run, job) && !job->gave_up;
}

static tch_tensor *view_of(tch_scope *local, matrix m)
{
    return tch_tensor_borrow(local, m.data, SIZE_MAX, TCH_FLOAT32, TCH_INTS(m.rows, m.columns),
                             TCH_INTS(m.row_stride, m.column_stride), NULL, NULL);
}

static void multiply_with_blas(tch_scope *s, const skip_zeros_job *job)
{
    SCOPE_LOCAL(local, s);
    local->context.autocast = TCH_DTYPE_DEFAULT;
    tch_tensor *a = view_of(local, job->a);
    tch_tensor *b = view_of(local, job->b);
    tch_tensor *result = view_of(local, job->result);
    if (job->bias == NULL)
        tch_mm_out(local, a, b, result);
    else
        tch_addmm_out(local, view_of(local, rows_of(job->bias, 1, job->b.columns)), a, b, result);
}

/* BLAS packs the weight, which is a large part of its time on a small batch. The transposed product
 * packs the batch instead. With AVX-512, BLAS has not been seen to be slower. */
static bool suits_transposing(matrix a, matrix b)
{
    const int64_t panel_width = 16;
    return cpu_chosen == CPU_AVX2 && b.row_stride == 1 && 2 * a.rows <= b.columns &&
           8 * a.rows >= 7 * divide_up(a.rows, panel_width) * panel_width;
}

FOR_EACH_CPU static void add_to_rows(matrix m, const float *row)
{
    for (int64_t i = 0; i < m.rows; i++) {
#pragma omp simd
        for (int64_t column = 0; column < m.columns; column++)
            m.data[i * m.row_stride + column] += row[column];
    }
}

static void multiply_transposed(tch_scope *s, const skip_zeros_job *job)
{
    SCOPE_LOCAL(local, s);
    const matrix a = job->a;
    const matrix b = job->b;
    const product_matrix batch = {a.data, a.columns, a.rows, a.column_stride, a.row_stride};
    cpu_copy back = {
        2, sizeof(float), {a.rows, b.columns}, {1, a.rows}, {job->result.row_stride, 1}};
    cpu_copy_prepare(&back);
    float *turned = kernel_scratch(local, b.columns * a.rows);
    scope_thread_pool thread_pool = thread_pool_for(local, a.rows * b.rows * b.columns / 8);
    if (thread_pool_take_workspace(&thread_pool,
                                   (size_t)right_workspace(batch, b.columns) * sizeof(float))) {
        right_operand right = right_prepare(&thread_pool.thread_pool, batch, b.columns,
                                            thread_pool.thread_pool.workspace);
        right_multiply(
            &thread_pool.thread_pool, &right,
            (left_operand){b.data, turned, b.columns, b.rows, a.rows, b.column_stride, a.rows});
        cpu_copy_run(&thread_pool.thread_pool, &back, turned, job->result.data);
        if (job->bias != NULL)
            add_to_rows(job->result, job->bias);
    }
    thread_pool_give_workspace(&thread_pool);
}

bool product(tch_scope *s, matrix a, matrix b, float *bias, matrix result)
{
    skip_zeros_job job = {a, b, result, .bias = bias};
    if (multiply_skipping_zeros(s, &job) || !scope_ok(s))
        return scope_ok(s);
    if (suits_transposing(a, b))
        multiply_transposed(s, &job);
    else
        multiply_with_blas(s, &job);
    return scope_ok(s);
}

FOR_EACH_CPU void sum_rows(matrix m, float *sums)
{
    memcpy(sums, m.data, (size_t)m.columns * sizeof *sums);
    for (int64_t row = 1; row < m.rows; row++) {
#pragma omp simd
        for (int64_t column = 0; column < m.columns; column++)
            sums[column] += m.data[row * m.row_stride + column];
    }
}

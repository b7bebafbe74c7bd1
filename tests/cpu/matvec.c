/* A row times a matrix, against a loop in double precision. */
#include "cpu/matvec.h"

#include "support.h"

static void check_matvec(int64_t depth, int64_t columns)
{
    int64_t gap = random_between(0, 1) * random_between(1, 9);
    cpu_matvec m = random_between(0, 1) ? (cpu_matvec){depth, columns, 1, depth + gap}
                                        : (cpu_matvec){depth, columns, columns + gap, 1};
    const float *row = random_floats(depth);
    const float *matrix =
        random_floats((depth - 1) * m.depth_stride + (columns - 1) * m.column_stride + 1);
    const float *bias = random_between(0, 1) ? random_floats(columns) : NULL;
    float *out = guarded_floats(columns);
    int workers = (int)random_between(1, 3);
    cpu_thread_pool thread_pool = test_thread_pool(workers, cpu_matvec_workspace(&m, workers));
    cpu_matvec_run(&thread_pool, &m, row, matrix, bias, out);
    for (int64_t column = 0; column < columns; column++) {
        double sum = bias != NULL ? bias[column] : 0;
        for (int64_t k = 0; k < depth; k++)
            sum += (double)row[k] * matrix[k * m.depth_stride + column * m.column_stride];
        if (!is_close(out[column], sum, 5e-5))
            ck_abort_msg("%.9g is not %.9g, in %" PRId64 " by %" PRId64, out[column], sum, depth,
                         columns);
    }
    free_guarded();
}

KERNEL_TEST(small_matrices)
{
    for (int i = 0; i < 300; i++)
        check_matvec(random_between(1, 40), random_between(1, 40));
}

KERNEL_TEST(matrices_that_are_shared_among_workers)
{
    for (int i = 0; i < 12; i++)
        check_matvec(random_between(500, 700), random_between(500, 700));
}

/* The matrix multiplication of training, by each of its methods, against plain loops. */
#include "cpu/gemm.h"

#include "support.h"

static cpu_matrix random_matrix(int64_t rows, int64_t columns, bool is_transposed, float density)
{
    float *numbers = random_floats(rows * columns);
    for (int64_t i = 0; density < 1 && i < rows * columns; i++)
        numbers[i] = fabsf(random_float()) < density ? numbers[i] : 0;
    return is_transposed ? cpu_transposed(cpu_matrix_of(numbers, columns, rows))
                         : cpu_matrix_of(numbers, rows, columns);
}

static float element(cpu_matrix m, int64_t row, int64_t column)
{
    return m.data[row * m.row_stride + column * m.column_stride];
}

/* Returns the product as it was prepared. */
static cpu_gemm check_gemm(cpu_matrix left, cpu_matrix right)
{
    cpu_gemm g = {left, right, guarded_floats(left.rows * right.columns),
                  .bias = random_between(0, 1) ? random_floats(right.columns) : NULL};
    g.activation.kind = random_between(0, 1) ? CPU_RELU : CPU_IDENTITY;
    int workers = (int)random_between(1, 4);
    cpu_gemm_prepare(&g, workers);
    cpu_thread_pool thread_pool = test_thread_pool(workers, g.workspace_bytes);
    cpu_gemm_run(&thread_pool, &g);
    bool is_right = true;
    for (int64_t i = 0; i < left.rows * right.columns; i++) {
        int64_t column = i % right.columns;
        double sum = g.bias != NULL ? g.bias[column] : 0;
        for (int64_t k = 0; k < left.columns; k++)
            sum += (double)element(left, i / right.columns, k) * element(right, k, column);
        is_right &= is_close(g.out[i], g.activation.kind == CPU_RELU && sum < 0 ? 0 : sum, 1e-4);
    }
    ck_assert_msg(is_right, "%" PRId64 " x %" PRId64 " x %" PRId64 ", skips %d, swaps %d",
                  left.rows, left.columns, right.columns, g.skips_zeros, g.swaps_operands);
    free_guarded();
    return g;
}

KERNEL_TEST(any_size_layout_and_density)
{
    int skipping = 0;
    const int count = 120;
    for (int i = 0; i < count; i++) {
        int64_t sizes[3];
        for (int k = 0; k < 3; k++)
            sizes[k] = random_between(1, i % 3 == k ? 600 : random_between(0, 2) ? 90 : 5);
        cpu_matrix left = random_matrix(sizes[0], sizes[1], random_between(0, 1), i % 2 ? 1 : 0.1F);
        skipping += check_gemm(left, random_matrix(sizes[1], sizes[2], random_between(0, 1), 1))
                        .skips_zeros;
    }
    ck_assert(skipping >= 5 && skipping <= count / 2);
}

KERNEL_TEST(products_that_are_large_enough_for_amx_and_some_with_an_infinity)
{
    for (int i = 0; i < 12; i++) {
        const int64_t rows = i % 6 == 2 ? 128 : random_between(96, i % 6 == 1 ? 300 : 110);
        const int64_t depth = random_between(260, 300), columns = i % 6 == 2 ? 260 : 96 + 9 * i;
        cpu_matrix left = random_matrix(rows, depth, i & 1, 1);
        if (i >= 8)
            ((float *)left.data)[rows * depth - 1] = INFINITY;
        const cpu_gemm g = check_gemm(left, random_matrix(depth, columns, i & 10, 1));
        ck_assert_int_eq(g.amx_bytes > 0, cpu_chosen == CPU_AMX);
        ck_assert_int_eq(g.swaps_operands, i % 6 == 2);
    }
}

KERNEL_TEST(a_side_of_one)
{
    for (int i = 0; i < 64; i++) {
        const int64_t most = i % 3 ? 70 : 900;
        const int64_t rows = i & 1 ? 1 : random_between(2, most);
        const int64_t depth = i & 2 ? 1 : random_between(2, i & 5 ? most : 9);
        const int64_t columns = i & 4 ? 1 : random_between(2, most);
        cpu_matrix left = random_matrix(rows, depth, i & 8, 1);
        check_gemm(left, random_matrix(depth, columns, i & 16, 1));
    }
}

KERNEL_TEST(strips_of_each_width)
{
    for (int64_t panels = 4; panels <= 9; panels++) {
        for (int64_t lacking = 0; lacking <= 5; lacking += 5) {
            cpu_matrix left = random_matrix(9, 150, false, 0.1F);
            int64_t columns = panels * product_panel_width() - lacking;
            ck_assert(check_gemm(left, random_matrix(150, columns, lacking > 0, 1)).skips_zeros);
        }
    }
}

KERNEL_TEST(a_large_right_operand)
{
    for (int i = 0; i < 4; i++) {
        cpu_matrix left = random_matrix(7, 530, false, i < 2 ? 0.3F : 1);
        ck_assert_int_eq(check_gemm(left, random_matrix(530, 515, i % 2, 1)).skips_zeros, i < 2);
    }
}

KERNEL_TEST(a_small_dense_batch_is_packed_in_place_of_the_weight)
{
    for (int i = 0; i < 8; i++) {
        int64_t depth = random_between(130, 300);
        cpu_matrix left = random_matrix(64 - i % 2, depth, i % 4 == 0, 1);
        ck_assert(check_gemm(left, random_matrix(depth, random_between(130, 200), true, 1))
                      .swaps_operands);
    }
}

KERNEL_TEST(a_swapped_result_with_a_stride_of_a_power_of_two)
{
    cpu_matrix left = random_matrix(63, 130, false, 1);
    ck_assert(check_gemm(left, random_matrix(130, 256, true, 1)).swaps_operands);
}

KERNEL_TEST(zero_times_infinity_is_nan)
{
    for (int i = 0; i < 12; i++) {
        cpu_matrix left = random_matrix(20, 130, false, 0.1F);
        cpu_matrix right = random_matrix(130, 250, i % 2, 1);
        ((float *)right.data)[i == 0 ? 130 * 250 - 1 : random_between(0, 130 * 250 - 1)] =
            i % 3 ? INFINITY : NAN;
        ck_assert(check_gemm(left, right).skips_zeros);
    }
}

KERNEL_TEST(one_number_that_is_not_finite_is_found_anywhere)
{
    for (int64_t count = 1; count < 300; count += 7) {
        float *numbers = random_floats(count);
        numbers[0] = 3e38F;
        bool is_right = cpu_all_finite(numbers, count);
        for (int64_t i = 0; i < count; i++) {
            numbers[i] = i % 2 ? -INFINITY : NAN;
            is_right &= !cpu_all_finite(numbers, count);
            numbers[i] = -3e38F;
        }
        ck_assert(is_right);
    }
}

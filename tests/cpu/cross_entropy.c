/* Cross entropy, forward and backward, against its equations in double precision. */
#include "cpu/cross_entropy.h"

#include <math.h>

#include "support.h"

KERNEL_TEST(any_count_of_classes)
{
    for (int64_t classes = 1; classes < 80; classes += 3) {
        const int64_t rows = random_between(1, 9), count = rows * classes;
        const float loss_grad = 3;
        const float *scores = random_floats(count);
        int64_t *targets = guarded((size_t)rows * sizeof *targets);
        double *expected = zero_doubles(count);
        double total = 0;
        for (int64_t row = 0; row < rows; row++) {
            const float *own = scores + row * classes;
            targets[row] = random_between(0, classes - 1);
            double sum = 0;
            for (int64_t i = 0; i < classes; i++)
                sum += exp((double)own[i]);
            total += log(sum) - own[targets[row]];
            for (int64_t i = 0; i < classes; i++)
                expected[row * classes + i] =
                    (exp((double)own[i]) / sum - (i == targets[row])) * loss_grad / (double)rows;
        }
        const cpu_cross_entropy loss = {rows, classes, targets, guarded_floats(count)};
        float *grads = guarded_floats(count);
        cpu_thread_pool thread_pool = test_thread_pool(2, 0);
        ck_assert(is_close(cpu_cross_entropy_run(&thread_pool, &loss, scores), total / (double)rows,
                           2e-6));
        cpu_cross_entropy_backward(&loss, loss_grad, grads);
        ck_assert(are_close(grads, expected, count, 2e-6));
        free_guarded();
    }
}

/* What the tests of kernels share. Each case runs in a process of its own, and frees nothing. */
#ifndef TESTS_CPU_SUPPORT_H
#define TESTS_CPU_SUPPORT_H

#include <check.h>

#include "cpu/thread_pool.h"
#include "cpu/variant.h"

/* Defines a case, which runs once for each variant with the same random numbers. */
#define KERNEL_TEST(name)                                          \
    static void check_##name(void);                                \
    START_TEST(name)                                               \
    {                                                              \
        cpu_chosen = (cpu_variant)_i;                              \
        check_##name();                                            \
    }                                                              \
    END_TEST                                                       \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        register_case(__FILE__, &name);                            \
    }                                                              \
    static void check_##name(void)

void register_case(const char *file, const TTest *const *test);

/* Runs every case on the variants from `first` to `last`, and gives the exit status. */
int run_cases(cpu_variant first, cpu_variant last);

int64_t random_between(int64_t least, int64_t most);
float random_float(void); /* from -1 to 1 */

/* Small sizes, but for a last one that may be up to 200. Returns the count of elements. */
int64_t choose_shape(int64_t *shape, int rank);

/* Lays the dimensions out in a random order, and returns how many elements that spans. */
int64_t lay_out(const int64_t *shape, int rank, int64_t *strides, bool has_gaps, bool repeats);

/* Where an element lies, by its number in row-major order. */
int64_t offset_of(const int64_t *shape, const int64_t *strides, int rank, int64_t element);

/* Memory that touches an unmapped page, by chance at its start or at its end, so that a stray
 * access crashes. It is full of NaNs, and is aligned to each power of two that divides `bytes`. */
void *guarded(size_t bytes);
float *guarded_floats(int64_t count);
float *random_floats(int64_t count); /* guarded too */
double *zero_doubles(int64_t count); /* guarded too */
void free_guarded(void);             /* all of it */

/* Its workspace is guarded. Its workers take uneven shares, one after another and last share first.
 */
cpu_thread_pool test_thread_pool(int workers, size_t workspace_bytes);

/* Like ck_assert(), but with no system call unless it fails. It names the caller's `trial`. */
#define EXPECT(condition) ((condition) ? (void)0 : fail_trial(trial, #condition))
_Noreturn void fail_trial(int trial, const char *condition);

/* Equal, both NaN, or finite and no further apart than `tolerance`. Unlike ck_assert(), this costs
 * no system call, so use it for each element. */
bool is_close(double actual, double expected, double tolerance);
bool are_close(const float *actual, const double *expected, int64_t count, double tolerance);

#endif

#include "support.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cpu/copy.h"

enum {
    MOST_CASES = 256,
    MOST_MAPPINGS = 4096,
    SECONDS_FOR_A_CASE = 300
};

static struct {
    const char *file;
    const TTest *const *test;
} cases[MOST_CASES];
static int case_count;

void register_case(const char *file, const TTest *const *test)
{
    if (case_count == MOST_CASES)
        abort();
    cases[case_count].file = strrchr(file, '/') + 1;
    cases[case_count++].test = test;
}

int run_cases(cpu_variant first, cpu_variant last)
{
    SRunner *runner = srunner_create(NULL);
    for (int i = 0; i < case_count; i++) {
        Suite *suite = suite_create(cases[i].file);
        for (cpu_variant variant = first; variant <= last; variant++) {
            TCase *one = tcase_create(cpu_variant_name(variant));
            tcase_set_timeout(one, SECONDS_FOR_A_CASE);
            tcase_add_loop_test(one, *cases[i].test, (int)variant, (int)variant + 1);
            suite_add_tcase(suite, one);
        }
        srunner_add_suite(runner, suite);
    }
    srunner_set_tap(runner, "-");
    srunner_run_all(runner, CK_SILENT);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}

static unsigned short random_state[3] = {1, 2, 3};

int64_t random_between(int64_t least, int64_t most)
{
    return least + (nrand48(random_state) >> 4) % (most - least + 1);
}

float random_float(void)
{
    return (float)(2 * erand48(random_state) - 1);
}

int64_t choose_shape(int64_t *shape, int rank)
{
    int64_t count = 1;
    for (int d = 0; d < rank; count *= shape[d++])
        shape[d] = random_between(1, d + 1 == rank && random_between(0, 2) == 0 ? 200 : 4);
    return count;
}

int64_t lay_out(const int64_t *shape, int rank, int64_t *strides, bool has_gaps, bool repeats)
{
    int order[CPU_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        int64_t other = random_between(0, i);
        order[i] = order[other];
        order[other] = i;
    }
    int64_t span = 1, stride = 1;
    for (int i = 0; i < rank; i++) {
        int64_t size = shape[order[i]];
        stride += has_gaps ? random_between(0, 1) : 0;
        strides[order[i]] = repeats && random_between(0, 2) == 0 ? 0 : stride;
        span += max_int(size - 1, 0) * strides[order[i]];
        stride *= strides[order[i]] != 0 ? max_int(size, 1) : 1;
    }
    return span;
}

int64_t offset_of(const int64_t *shape, const int64_t *strides, int rank, int64_t element)
{
    int64_t offset = 0;
    for (int d = rank - 1; d >= 0; element /= shape[d--])
        offset += element % shape[d] * strides[d];
    return offset;
}

static struct {
    char *start;
    size_t bytes;
} mappings[MOST_MAPPINGS];
static int mapping_count;

void *guarded(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t inside = (bytes + page - 1) / page * page;
    char *start = mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* QEMU refuses to protect no bytes. */
    if (mapping_count == MOST_MAPPINGS || start == MAP_FAILED ||
        (inside > 0 && mprotect(start + page, inside, PROT_READ | PROT_WRITE) != 0))
        ck_abort_msg("cannot map %zu more bytes", bytes);
    mappings[mapping_count].start = start;
    mappings[mapping_count++].bytes = inside + 2 * page;
    memset(start + page, 0xff, inside);
    return start + page + (random_between(0, 3) > 0 ? inside - bytes : 0);
}

float *guarded_floats(int64_t count)
{
    return guarded((size_t)count * sizeof(float));
}

float *random_floats(int64_t count)
{
    float *numbers = guarded_floats(count);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = random_float();
    return numbers;
}

double *zero_doubles(int64_t count)
{
    return memset(guarded((size_t)count * sizeof(double)), 0, (size_t)count * sizeof(double));
}

void free_guarded(void)
{
    for (; mapping_count > 0; mapping_count--)
        munmap(mappings[mapping_count - 1].start, mappings[mapping_count - 1].bytes);
}

static void share_unevenly(const cpu_thread_pool *thread_pool, int64_t count, cpu_work *work,
                           const void *job)
{
    int64_t end = count;
    for (int worker = thread_pool->workers - 1; worker >= 0; worker--) {
        int64_t begin = worker > 0 ? random_between(0, end) : 0;
        if (begin < end)
            work(job, begin, end, worker);
        end = begin;
    }
}

cpu_thread_pool test_thread_pool(int workers, size_t workspace_bytes)
{
    int64_t lines = divide_up((int64_t)workspace_bytes, CACHE_LINE);
    return (cpu_thread_pool){workers, share_unevenly, guarded((size_t)lines * CACHE_LINE)};
}

void fail_trial(int trial, const char *condition)
{
    ck_abort_msg("trial %d: %s", trial, condition);
    abort();
}

bool is_close(double actual, double expected, double tolerance)
{
    if (isfinite(actual) && isfinite(expected))
        return fabs(actual - expected) <= tolerance;
    return actual == expected || (isnan(actual) && isnan(expected));
}

bool are_close(const float *actual, const double *expected, int64_t count, double tolerance)
{
    bool is_right = true;
    for (int64_t i = 0; i < count; i++)
        is_right &= is_close(actual[i], expected[i], tolerance);
    return is_right;
}

/* Counts, budgets and sizes as text. */
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

TEST(the_counts_see_tensors_and_pointers)
{
    tch_tensor *t = tch_empty(s, TCH_INTS(1000));
    tch_view(s, t, TCH_INTS(10, 100));
    tch_pointer_alloc(s, tch_element_int64(), 3);
    ck_assert(tch_memory_total_bytes() == 4024 && tch_memory_total_count() == 3);
    ck_assert_str_eq(tch_memory_report(s), "scope: 1\npointer: 1\ntensor: 2\nbytes: 4024\n");
}
END_TEST

TEST(going_over_the_budget_is_an_error_that_gives_the_sizes)
{
    tch_model *m = tch_model_compile(s, "def forward(self, x):\n  return x.repeat(1000)");
    tch_tensor *x = tch_empty(s, TCH_INTS(1000));
    tch_memory_set_max_bytes(10000);
    ck_assert_int_eq(tch_memory_max_bytes(), 10000);
    tch_empty(s, TCH_INTS(2000));
    assert_fails(s, TCH_ERR_MEMORY,
                 "cannot allocate 8000 bytes: 4000 are in use, and the budget is 10000");
    tch_model_forward(s, m, x);
    assert_fails(s, TCH_ERR_MEMORY, "cannot allocate 4000000 bytes");
    ck_assert_ptr_nonnull(tch_pointer_malloc(s, 6000));
    tch_pointer_malloc(s, 1);
    assert_fails(s, TCH_ERR_MEMORY, "10000 are in use");
    tch_memory_set_max_bytes(0);
    ck_assert_ptr_nonnull(tch_model_forward(s, m, x));
    tch_empty(s, TCH_INTS(INT64_C(1) << 58));
    assert_fails(s, TCH_ERR_MEMORY, "cannot allocate");
}
END_TEST

TEST(resident_memory_is_measured_limited_and_given_back)
{
    const int64_t size = 32 << 20;
    int64_t before = tch_memory_physical_bytes();
    ck_assert(before > 0 && tch_memory_physical_bytes_cached() > 0);
    ck_assert(tch_memory_available_physical_bytes() > 0 &&
              tch_memory_available_physical_bytes() < tch_memory_total_physical_bytes());
    tch_drop(s, tch_pointer_alloc(s, tch_element_byte(), (size_t)size));
    int64_t kept = tch_memory_physical_bytes();
    ck_assert_int_gt(kept, before + size / 2);
    ck_assert_int_ge(tch_memory_trim(), size);
    ck_assert_int_lt(tch_memory_physical_bytes(), kept - size / 2);

    tch_memory_set_max_physical_bytes(kept);
    ck_assert_int_eq(tch_memory_max_physical_bytes(), kept);
    ck_assert_ptr_nonnull(tch_ones(s, TCH_INTS(1000)));
    tch_ones(s, TCH_INTS(kept));
    assert_fails(s, TCH_ERR_MEMORY, "the physical budget");
}
END_TEST

TEST(sizes_are_read_as_people_write_them)
{
    const struct {
        const char *text;
        int64_t bytes;
    } good[] = {
        {"0", 0},
        {"010", 10},
        {"512B", 512},
        {"3k", 3072},
        {"3  Kb", 3072},
        {" 2 GiB\t", INT64_C(2) << 30},
        {"1.5g", INT64_C(3) << 29},
        {"7M", 7 << 20},
        {"5tb", INT64_C(5) << 40},
        {"25%", 49},
        {"200%", 398},
        {"9223372036854775807", INT64_MAX},
        {"8388607T", INT64_C(8388607) << 40},
    };
    for (size_t i = 0; i < COUNT_OF(good); i++)
        ck_assert_int_eq(tch_bytes_parse(s, good[i].text, 199), good[i].bytes);
    const char *const malformed[] = {"",     "k",     "-1",  "1x",   "1kk",
                                     "1,5g", "1 000", "1e3", "0x10", "."};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        tch_bytes_parse(s, malformed[i], 0);
        assert_fails(s, TCH_ERR_FORMAT, malformed[i]);
    }
    const char *const too_large[] = {"9223372036854775808", "8388608T", "101%",
                                     "999999999999999999999999999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(too_large); i++) {
        tch_bytes_parse(s, too_large[i], INT64_MAX);
        assert_fails(s, TCH_ERR_RANGE, too_large[i]);
    }
}
END_TEST

TEST(a_written_size_reads_back_to_within_a_percent)
{
    char text[21];
    ck_assert(tch_bytes_format(text, sizeof text, 102399) == 6 && strcmp(text, "102399") == 0);
    ck_assert(tch_bytes_format(text, sizeof text, 200 << 20) == 4 && strcmp(text, "200M") == 0);
    ck_assert(tch_bytes_format(text, 3, 200 << 10) == 4 && strcmp(text, "20") == 0);
    ck_assert_uint_eq(tch_bytes_format(NULL, 0, INT64_MIN), 20);
    for (int i = 0; i < 2000; i++) {
        int64_t bytes = (int64_t)random_below(1 << 30) << random_below(33);
        tch_bytes_format(text, sizeof text, bytes);
        int64_t back = tch_bytes_parse(s, text, 0);
        ck_assert(back <= bytes && back >= bytes - bytes / 100);
    }
}
END_TEST

#if defined(__SANITIZE_ADDRESS__)
/* Like a kernel of libtorch's, which is not instrumented. */
__attribute__((no_sanitize_address)) static void write_unseen(volatile char *address)
{
    *address = 0;
}

TEST(a_write_behind_a_tensor_ends_a_sanitized_program)
{
    pid_t child = fork();
    if (child == 0) {
        (void)!freopen("/dev/null", "w", stderr);
        write_unseen((char *)tch_tensor_data(s, tch_empty(s, TCH_INTS(3))) + 3 * sizeof(float));
        tch_scope_reset(s);
        _exit(0);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}
END_TEST
#endif

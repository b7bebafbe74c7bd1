/* Strided copies against one element at a time. */
#include "cpu/copy.h"

#include "support.h"

static void check_copy(cpu_copy copy, bool is_irregular)
{
    size_t size = (size_t)copy.element_size;
    size_t from_bytes = size * (size_t)lay_out(copy.shape, copy.rank, copy.from_strides,
                                               is_irregular, is_irregular);
    size_t to_bytes =
        size * (size_t)lay_out(copy.shape, copy.rank, copy.to_strides, is_irregular, false);
    char *from = guarded(from_bytes), *to = guarded(to_bytes), *expected = guarded(to_bytes);
    for (size_t i = 0; i < from_bytes; i++)
        from[i] = (char)(i * i * UINT64_C(0x9e3779b97f4a7c15) >> 56);

    int64_t count = 1;
    for (int i = 0; i < copy.rank; i++)
        count *= copy.shape[i];
    for (int64_t element = 0; element < count; element++) {
        int64_t source = offset_of(copy.shape, copy.from_strides, copy.rank, element);
        int64_t target = offset_of(copy.shape, copy.to_strides, copy.rank, element);
        memcpy(expected + target * size, from + source * size, size);
    }
    cpu_thread_pool thread_pool = test_thread_pool(3, 0);
    cpu_copy_prepare(&copy);
    cpu_copy_run(&thread_pool, &copy, from, to);
    ck_assert_msg(memcmp(to, expected, to_bytes) == 0, "%" PRId64 " elements of %zu bytes", count,
                  size);
    free_guarded();
}

KERNEL_TEST(copies_take_any_rank_strides_and_element)
{
    const int64_t longest[CPU_MAX_RANK + 1] = {0, 20000, 150, 30, 12, 6, 4, 3, 3};
    for (int trial = 0; trial < 600; trial++) {
        cpu_copy copy = {.rank = trial % (CPU_MAX_RANK + 1),
                         .element_size = trial % 2 == 0 ? 4 : 1 << random_between(0, 4)};
        for (int i = 0; i < copy.rank; i++)
            copy.shape[i] = random_between(trial % 7 == 0 ? 0 : 1, longest[copy.rank]);
        check_copy(copy, random_between(0, 1) == 1);
    }
}

KERNEL_TEST(images_change_their_layout)
{
    for (int trial = 0; trial < 150; trial++) {
        int64_t channels = trial % 10 > 0 ? random_between(2, 5) : random_between(6, 70);
        int64_t pixels = random_between(1, trial % 3 > 0 ? 3000 : 20);
        check_copy((cpu_copy){.rank = 3, .element_size = 4, .shape = {3, channels, pixels}}, false);
        check_copy((cpu_copy){.rank = 2, .element_size = 4, .shape = {channels, pixels}}, false);
    }
}

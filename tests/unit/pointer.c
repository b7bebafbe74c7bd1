/* Pointers: bounds, views, contents and ownership. */
#include "support.h"

static tch_pointer *text_pointer(const char *text)
{
    tch_pointer *p = tch_pointer_malloc(s, strlen(text));
    memcpy(tch_pointer_data(p), text, tch_pointer_limit(p));
    return p;
}

TEST(every_element_type_allocates_zeros)
{
    const struct {
        const tch_element *element;
        size_t size;
    } rows[] = {
        {tch_element_byte(), 1},
        {tch_element_int8(), 1},
        {tch_element_int16(), 2},
        {tch_element_int32(), 4},
        {tch_element_int64(), 8},
        {tch_element_uint16(), 2},
        {tch_element_uint32(), 4},
        {tch_element_uint64(), 8},
        {tch_element_float(), 4},
        {tch_element_double(), 8},
        {tch_element_bool(), 1},
        {tch_element_size(), sizeof(size_t)},
        {tch_element_address(), sizeof(void *)},
        {tch_element_tag(), sizeof(tch_tag)},
        {tch_element_of_dtype(TCH_COMPLEX128), 16},
    };
    static const char zeros[16 * 100];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        ck_assert_uint_eq(tch_element_sizeof(rows[i].element), rows[i].size);
        tch_pointer *p = tch_pointer_alloc(s, rows[i].element, 100);
        ck_assert_mem_eq(tch_pointer_data(p), zeros, 100 * rows[i].size);
        size_t count = 0;
        size_t bytes = 0;
        tch_pointer *view = tch_pointer_at(s, p, 10);
        ck_assert_ptr_eq(tch_pointer_span(s, view, rows[i].element, &count),
                         (char *)tch_pointer_address(p) + 10 * rows[i].size);
        ck_assert_ptr_eq(tch_pointer_byte_span(s, view, &bytes), tch_pointer_data(view));
        ck_assert(count == 90 && bytes == 90 * rows[i].size);
        tch_pointer_span(s, p, rows[(i + 1) % COUNT_OF(rows)].element, &count);
        assert_fails(s, TCH_ERR_TYPE, tch_element_name(rows[i].element));
    }
    tch_pointer_alloc(s, tch_element_int64(), SIZE_MAX / 4);
    assert_fails(s, TCH_ERR_RANGE, "more than memory can hold");
}
END_TEST

TEST(a_cast_rescales_the_bounds)
{
    tch_pointer *words = tch_pointer_at(s, tch_pointer_alloc(s, tch_element_int32(), 5), 2);
    tch_pointer *bytes = tch_pointer_cast(s, words, tch_element_byte());
    ck_assert(tch_pointer_position(bytes) == 8 && tch_pointer_limit(bytes) == 20 &&
              tch_pointer_capacity(bytes) == 20);
    ck_assert_ptr_eq(tch_pointer_data(bytes), tch_pointer_data(words));
    tch_pointer_cast(s, words, tch_element_int64());
    assert_fails(s, TCH_ERR_RANGE, "no whole number of int64");
    tch_pointer_cast(s,
                     tch_pointer_wrap(s, tch_element_byte(), (char *)tch_pointer_address(words) + 1,
                                      8, NULL, NULL),
                     tch_element_int32());
    assert_fails(s, TCH_ERR_ARGUMENT, "aligned");
}
END_TEST

TEST(the_mem_functions_check_both_limits)
{
    tch_pointer *p = text_pointer("abcdef");
    tch_pointer *tail = tch_pointer_at(s, p, 2);
    ck_assert(tch_pointer_memchr(s, tail, 'e', 4) == 2 &&
              tch_pointer_memchr(s, tail, 'e', 2) == -1);
    ck_assert(tch_pointer_memcmp(s, p, tail, 2) == -1 &&
              tch_pointer_memcmp(s, p, text_pointer("abX"), 2) == 0);
    tch_pointer_memcpy(s, tail, p, 3);
    assert_fails(s, TCH_ERR_ARGUMENT, "overlap");
    tch_pointer_memmove(s, tail, p, 3);
    tch_pointer_memcpy(s, p, text_pointer("X"), 1);
    tch_pointer_memset(s, tail, '-', 1);
    ck_assert_mem_eq(tch_pointer_data(p), "Xb-bcf", 6);

    tch_pointer_memchr(s, tail, 0, 5);
    assert_fails(s, TCH_ERR_RANGE, "4 bytes before its limit");
    tch_pointer_memcmp(s, p, tail, 5);
    assert_fails(s, TCH_ERR_RANGE, "4 bytes before its limit");
    tch_pointer_memmove(s, p, tail, 5);
    assert_fails(s, TCH_ERR_RANGE, "4 bytes before its limit");
    tch_pointer_memcpy(s, tail, text_pointer("12345"), 5);
    assert_fails(s, TCH_ERR_RANGE, "4 bytes before its limit");
    tch_pointer_memset(s, tail, 0, 5);
    assert_fails(s, TCH_ERR_RANGE, "4 bytes before its limit");
    tch_pointer_zero(s, tail);
    ck_assert_mem_eq(tch_pointer_data(p), "Xb\0\0\0\0", 6);
}
END_TEST

TEST(a_view_keeps_memory_alive_and_a_deallocator_runs_once)
{
    int64_t data[3] = {0};
    int freed = 0;
    tch_scope *inner = tch_scope_open(s);
    tch_pointer *p =
        tch_pointer_wrap(inner, tch_element_int64(), data, 3, count_deallocation, &freed);
    tch_pointer *view = tch_pointer_at(s, p, 1);
    tch_pointer *other = tch_pointer_at(s, p, 2);
    void *context = NULL;
    ck_assert(tch_pointer_deallocator(view, &context) == count_deallocation && context == &freed);
    tch_pointer_set_null(s, p);
    ck_assert(tch_pointer_is_null(p) && tch_pointer_capacity(p) == 0);
    tch_scope_close(inner);
    ck_assert(freed == 0 && tch_pointer_data(view) == &data[1]);

    tch_pointer_resize(s, view, 5);
    assert_fails(s, TCH_ERR_ARGUMENT, "only memory that the library allocated");
    tch_pointer_deallocate(s, view);
    tch_pointer_deallocate(s, other);
    ck_assert(freed == 1 && tch_pointer_is_null(other) && tch_pointer_data(other) == NULL &&
              tch_pointer_limit(other) == 0);
    tch_scope_reset(s);
    ck_assert_int_eq(freed, 1);

    tch_pointer_wrap(s, NULL, data, 3, count_deallocation, &freed);
    assert_fails(s, TCH_ERR_ARGUMENT, "'element' is NULL");
    p = tch_pointer_wrap(s, tch_element_int64(), data, 3, NULL, NULL);
    tch_pointer_set_deallocator(s, p, count_deallocation, &freed);
    tch_pointer_set_deallocator(s, p, count_deallocation, &freed);
    assert_fails(s, TCH_ERR_ARGUMENT, "without a deallocator");
    tch_scope_reset(s);
    ck_assert_int_eq(freed, 3);
}
END_TEST

TEST(disowned_memory_outlives_its_pointer)
{
    tch_pointer *p = text_pointer("kept");
    void *data = tch_pointer_address(p);
    tch_deallocator deallocator = NULL;
    void *context = NULL;
    tch_pointer_disown(s, p, &deallocator, &context);
    tch_pointer_deallocate(s, p);
    assert_fails(s, TCH_ERR_ARGUMENT, "disowned");
    tch_scope_reset(s);
    ck_assert(tch_memory_total_count() == 0 && tch_memory_total_bytes() == 4);
    ck_assert_mem_eq(data, "kept", 4);
    deallocator(data, context);

    int freed = 0;
    tch_pointer_disown(
        s, tch_pointer_wrap(s, tch_element_int32(), &freed, 1, count_deallocation, &freed),
        &deallocator, &context);
    tch_scope_reset(s);
    ck_assert(freed == 0 && deallocator == count_deallocation && context == &freed);
}
END_TEST

TEST(a_pointer_and_a_tensor_share_memory_and_lifetime)
{
    tch_scope *inner = tch_scope_open(s);
    tch_pointer *p = tch_pointer_alloc(s, tch_element_float(), 5);
    tch_tensor *t = tch_pointer_to_tensor(inner, tch_pointer_at(inner, p, 1), TCH_INTS(2, 2));
    tch_add_scalar_(inner, t, TCH_INT(7));
    ck_assert(((float *)tch_pointer_data(p))[0] == 0 && ((float *)tch_pointer_data(p))[4] == 7);
    tch_pointer_deallocate(s, p);
    assert_fails(s, TCH_ERR_ARGUMENT, "a tensor still uses");
    tch_pointer_resize(s, p, 9);
    assert_fails(s, TCH_ERR_ARGUMENT, "a tensor still uses");
    tch_pointer_to_tensor(s, p, TCH_INTS(4));
    assert_fails(s, TCH_ERR_RANGE, "5 elements");
    tch_drop(s, p);
    assert_elements(t, 7, 7, 7, 7);
    tch_scope_reset(inner);

    t = tch_ones(inner, TCH_INTS(3, 2));
    p = tch_pointer_from_tensor(s, tch_select(inner, t, 0, 2));
    ((float *)tch_pointer_data(p))[1] = 5;
    assert_elements(t, 1, 1, 1, 1, 1, 5);
    tch_pointer_from_tensor(s, tch_t(inner, t));
    assert_fails(s, TCH_ERR_ARGUMENT, "tch_contiguous");
    tch_resize_(s, t, TCH_INTS(1000));
    assert_fails(s, TCH_ERR_TORCH, "not resizable");
    tch_scope_close(inner);
    assert_elements(tch_pointer_to_tensor(s, p, TCH_ABSENT(tch_ints)), 1, 5);
}
END_TEST

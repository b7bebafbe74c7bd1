/* Who owns a handle, and for how long. */
#include <pthread.h>

#include "support.h"

/* A handle that adds 1 to `freed` when it goes. */
static tch_pointer *watched(tch_scope *scope, int *freed)
{
    static char byte;
    return tch_pointer_wrap(scope, tch_element_byte(), &byte, 1, count_deallocation, freed);
}

TEST(a_result_lives_until_its_scope_resets_or_closes)
{
    int freed = 0;
    tch_scope *child = tch_scope_open(s);
    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(tch_reference_count(watched(child, &freed)), 1);
    ck_assert_int_eq(freed, 0);
    tch_scope_reset(child);
    ck_assert_int_eq(freed, 100);
    tch_pointer *kept = tch_keep(s, watched(child, &freed));
    ck_assert_int_eq(tch_reference_count(kept), 2);
    tch_scope_close(child);
    ck_assert_int_eq(freed, 100);
    tch_drop(s, kept);
    ck_assert_int_eq(freed, 101);
}
END_TEST

TEST(release_balances_only_retain)
{
    static int freed;
    tch_scope *child = tch_scope_open(s);
    tch_pointer *p = watched(child, &freed);
    ck_assert(!tch_release(p) && freed == 0);
    ck_assert_ptr_nonnull(strstr(logged(), "warning: "));
    ck_assert_ptr_eq(tch_retain(p), p);
    tch_scope_close(child);
    ck_assert(freed == 0 && tch_release(p) && freed == 1);
    ck_assert(!tch_release(NULL) && tch_retain(NULL) == NULL && tch_retain(s) == NULL);
    ck_assert(!tch_release(tch_retain(tch_tensor_none())));
}
END_TEST

TEST(a_manual_scope_gives_away_results_and_list_items)
{
    tch_tensor *x = vector(3, 1, 2);
    int64_t before = tch_memory_total_count();
    tch_scope *manual = tch_scope_open_manual(s);
    tch_tensors top = tch_topk(manual, x, 1);
    tch_tensor *values = top.data[0];
    tch_tensor *indices = tch_replace(manual, NULL, top.data[1]);
    tch_module *layer = tch_nn_linear(manual, 2, 2, NULL);
    {
        TCH_SCOPE(child, manual);
        tch_relu(child, x);
    }
    tch_scope_close(manual);
    assert_elements(values, 3);
    ck_assert(tch_release(values) && tch_release(indices) && tch_release(layer));
    ck_assert_int_eq(tch_memory_total_count(), before);
}
END_TEST

TEST(replace_carries_state_through_a_loop_in_constant_memory)
{
    tch_tensor *sum = vector(0);
    int64_t before = tch_memory_total_count();
    for (int i = 0; i < 1000; i++) {
        TCH_SCOPE(step, s);
        sum = tch_replace(s, sum, tch_add_scalar(i % 2 ? step : s, sum, TCH_INT(1)));
    }
    ck_assert_int_eq(tch_memory_total_count(), before);
    assert_elements(sum, 1000);
}
END_TEST

TEST(keeping_and_dropping_match_a_model_of_counts)
{
    enum {
        HANDLES = 40
    };
    tch_pointer *handles[HANDLES];
    int kept[HANDLES] = {0};
    for (size_t i = 0; i < HANDLES; i++)
        handles[i] = tch_pointer_malloc(s, 1);
    TCH_SCOPE(owner, s);
    for (int step = 0; step < 20000; step++) {
        size_t a = random_below(HANDLES);
        size_t b = random_below(HANDLES);
        size_t action = random_below(1000);
        if (action == 0) {
            tch_scope_reset(owner);
            memset(kept, 0, sizeof kept);
        } else if (action < 250) {
            kept[a] += tch_keep(owner, handles[a]) == handles[a];
        } else if (action < 750) {
            tch_drop(owner, handles[a]);
            if (kept[a] == 0)
                assert_fails(owner, TCH_ERR_ARGUMENT, "does not own");
            kept[a] -= kept[a] > 0;
        } else if (a != b) {
            ck_assert_ptr_eq(tch_replace(owner, handles[a], handles[b]), handles[b]);
            kept[b]++;
            kept[a] -= kept[a] > 0;
        }
        if (tch_reference_count(handles[a]) != 1 + kept[a] ||
            tch_reference_count(handles[b]) != 1 + kept[b])
            ck_abort_msg("the counts differ at step %d", step);
    }
}
END_TEST

static void *churn(void *shared)
{
    for (int i = 0; i < 2000; i++) {
        tch_scope *request = tch_scope_open_isolated(s);
        tch_relu(request, tch_keep(request, shared));
        tch_scope_close(request);
    }
    tch_release(shared);
    return NULL;
}

TEST(threads_share_a_handle_and_the_last_frees_it)
{
    tch_scope *child = tch_scope_open(s);
    tch_tensor *shared = tch_ones(child, TCH_INTS(4));
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, churn, tch_retain(shared)), 0);
    tch_scope_close(child);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(tch_memory_total_count(), 0);
    ck_assert_str_eq(logged(), "");
}
END_TEST

TEST(every_handle_has_equality_a_hash_and_text)
{
    tch_tensor *x = vector(1);
    tch_pointer *p = tch_pointer_alloc(s, tch_element_int64(), 2);
    tch_module *relu = tch_nn_relu(s);
    const struct {
        const void *handle, *equal, *other;
        const char *kind, *text;
    } rows[] = {
        {x, tch_value_to_tensor(s, tch_value_from_tensor(s, x)), vector(1), "tensor",
         "tensor([1.])"},
        {p, tch_pointer_at(s, p, 0), tch_pointer_at(s, p, 1), "pointer", "int64[address=0x"},
        {tch_value_from_ints(s, TCH_INTS(1, 2)), tch_value_from_ints(s, TCH_INTS(1, 2)),
         tch_value_from_ints(s, TCH_INTS(1, 3)), "value", "[1, 2]"},
        {tch_type_parse(s, "List[int]"), tch_type_list(s, tch_type_int()),
         tch_type_parse(s, "List[str]"), "type", "List[int]"},
        {tch_variant_new(s, TCH_VARIANT_FAN_MODE), tch_variant_new(s, TCH_VARIANT_FAN_MODE),
         tch_variant_from_tag(s, TCH_VARIANT_FAN_MODE, TCH_TAG_FAN_OUT), "variant",
         "FanModeType(kFanIn)"},
        {relu, relu, tch_nn_relu(s), "module", ""},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        ck_assert(tch_handle_equals(rows[i].handle, rows[i].equal));
        ck_assert(!tch_handle_equals(rows[i].handle, rows[i].other) &&
                  !tch_handle_equals(rows[i].handle, NULL));
        ck_assert(!tch_handle_equals(rows[i].handle, rows[(i + 1) % COUNT_OF(rows)].handle));
        ck_assert_uint_eq(tch_handle_hash(rows[i].handle), tch_handle_hash(rows[i].equal));
        ck_assert_str_eq(tch_handle_kind(rows[i].handle), rows[i].kind);
        ck_assert_ptr_nonnull(strstr(tch_handle_str(s, rows[i].handle), rows[i].text));
    }
}
END_TEST

TEST(a_custom_handle_is_owned_like_any_other)
{
    int destroyed = 0;
    tch_scope *inner = tch_scope_open(s);
    void *handle = tch_keep(s, tch_handle_new(inner, "counter", &destroyed, count_destruction));
    tch_scope_close(inner);
    ck_assert_str_eq(tch_handle_kind(handle), "counter");
    ck_assert_ptr_eq(tch_handle_context(handle, "counter"), &destroyed);
    ck_assert_ptr_null(tch_handle_context(handle, "other"));
    ck_assert_ptr_null(tch_handle_context(vector(1), "tensor"));
    tch_tensor_dim(s, handle);
    assert_fails(s, TCH_ERR_TYPE, "of kind tensor, not counter");
    ck_assert_int_eq(destroyed, 0);
    tch_drop(s, handle);
    ck_assert_int_eq(destroyed, 1);

    ck_assert_ptr_null(tch_handle_new(s, NULL, &destroyed, count_destruction));
    assert_fails(s, TCH_ERR_ARGUMENT, "'kind' is NULL");
    ck_assert_int_eq(destroyed, 2);
}
END_TEST

/* Named tensors and their metadata. */
#include "support.h"

TEST(a_state_behaves_like_an_ordered_table)
{
    enum {
        NAMES = 40
    };
    tch_state *state = tch_state_new(s);
    tch_tensor *expected[NAMES] = {0};
    int added_at[NAMES] = {0};
    for (int step = 0; step < 3000; step++) {
        char name[] = {(char)('0' + random_below(NAMES)), '\0'};
        int i = *name - '0';
        ck_assert(tch_state_has(s, state, name) == (expected[i] != NULL));
        if (expected[i] != NULL && random_below(2) == 0) {
            ck_assert_ptr_eq(tch_state_get(s, state, name), expected[i]);
            tch_state_remove(s, state, name);
            expected[i] = NULL;
        } else {
            added_at[i] = expected[i] == NULL ? step : added_at[i];
            expected[i] = vector(step);
            tch_state_set(s, state, name, expected[i]);
        }
    }
    tch_strings names = tch_state_names(s, state);
    ck_assert_uint_gt(names.count, 1);
    for (size_t i = 1; i < names.count; i++)
        ck_assert_int_lt(added_at[*names.data[i - 1] - '0'], added_at[*names.data[i] - '0']);
}
END_TEST

TEST(selecting_undoes_merging)
{
    tch_state *part = tch_state_new(s);
    tch_state *whole = tch_state_new(s);
    tch_state_set(s, part, "w", vector(1, 2));
    tch_state_set_string(s, part, "note", "hi");
    tch_state_set(s, whole, "modelling", vector(3));
    tch_state_merge(s, whole, "model.", part);
    ck_assert_int_eq(tch_state_shape(s, whole, "model.w").data[0], 2);
    ck_assert_int_eq(tch_state_dtype(s, whole, "model.w"), TCH_FLOAT32);
    part = tch_state_select(s, whole, "model.");
    ck_assert_uint_eq(tch_state_names(s, part).count, 1);
    assert_elements(tch_state_get(s, part, "w"), 1, 2);
    ck_assert_str_eq(tch_state_get_string(s, part, "note"), "hi");
    tch_state_remove(s, part, "note");
    ck_assert(!tch_state_has_metadata(s, part, "note") &&
              tch_state_has_metadata(s, whole, "model.note"));
    tch_state_remove(s, part, "note");
    assert_fails(s, TCH_ERR_ARGUMENT, "named \"note\"");
    tch_state_merge(s, whole, "again.", whole);
    assert_fails(s, TCH_ERR_ARGUMENT, "into itself");
}
END_TEST

TEST(a_number_survives_being_a_string)
{
    tch_state *state = tch_state_new(s);
    for (int i = 0; i < 1000; i++) {
        double x = ldexp((double)random_below(1 << 30) / 7 - 1e7, (int)random_below(200) - 100);
        tch_state_set_number(s, state, "x", TCH_FLOAT(x));
        tch_state_set_string(s, state, "x", tch_state_get_string(s, state, "x"));
        ck_assert_double_eq(tch_state_get_float(s, state, "x"), x);
    }
    tch_state_set_string(s, state, "x", "-9223372036854775807");
    ck_assert_int_eq(tch_state_get_int(s, state, "x"), -INT64_MAX);
    tch_state_set_number(s, state, "x", TCH_FLOAT(2));
    ck_assert_str_eq(tch_state_get_string(s, state, "x"), "2.0");
    ck_assert_int_eq(tch_state_get_int(s, state, "x"), 2);
    ck_assert_uint_eq(tch_state_metadata_names(s, state).count, 1);
}
END_TEST

TEST(what_is_not_a_number_is_refused)
{
    tch_state *state = tch_state_new(s);
    tch_state_set_string(s, state, "text", "3 epochs");
    tch_state_set_number(s, state, "half", TCH_FLOAT(0.5));
    tch_state_set(s, state, "pair", vector(1, 2));
    ck_assert(isnan(tch_state_get_float(s, state, "text")));
    assert_fails(s, TCH_ERR_TYPE, "\"text\" is not a number");
    tch_state_get_int(s, state, "half");
    assert_fails(s, TCH_ERR_RANGE, "\"half\" is 0.5");
    tch_state_get_int(s, state, "pair");
    assert_fails(s, TCH_ERR_RANGE, "one element");
    tch_state_get_string(s, state, "other");
    assert_fails(s, TCH_ERR_ARGUMENT, "no string or number named \"other\"");
}
END_TEST

/* Data into and out of tensors, and bad arguments to operators. */
#include "support.h"

TEST(data_is_copied_in_and_read_out_through_strides)
{
    int32_t data[] = {1, 2, 3, 4, 5, 6};
    tch_tensor *t = tch_tensor_from_data(s, data, sizeof data, TCH_INT32, TCH_INTS(2, 3));
    data[0] = 9;
    tch_tensor *turned = tch_t(s, t);
    assert_elements(turned, 1, 4, 2, 5, 3, 6);
    ck_assert(tch_tensor_dim(s, t) == 2 && tch_tensor_numel(s, t) == 6 &&
              tch_tensor_size(s, t, -1) == 3);
    ck_assert(tch_tensor_strides(s, turned).data[1] == 3 &&
              tch_tensor_shape(s, turned).data[1] == 2);

    tch_tensor_read(s, t, TCH_INT32, data, sizeof data - 1);
    assert_fails(s, TCH_ERR_RANGE, "23");
    ck_assert_int_eq(data[0], 9);
    tch_tensor_size(s, t, 2);
    assert_fails(s, TCH_ERR_RANGE, "2");
}
END_TEST

TEST(data_that_does_not_fit_its_shape_is_refused)
{
    float data[4] = {0};
    tch_tensor_from_data(s, data, sizeof data, TCH_FLOAT32, TCH_INTS(5));
    assert_fails(s, TCH_ERR_RANGE, "[5]");
    tch_tensor_from_data(s, data, sizeof data, TCH_FLOAT32, TCH_INTS(-2, -2));
    assert_fails(s, TCH_ERR_RANGE, "negative");
    tch_tensor_from_data(s, data, sizeof data, TCH_FLOAT32, TCH_INTS(INT64_C(1) << 62, 4, 4));
    assert_fails(s, TCH_ERR_RANGE, "large");
    tch_tensor_from_data(s, NULL, sizeof data, TCH_FLOAT32, TCH_INTS(4));
    assert_fails(s, TCH_ERR_ARGUMENT, "'data' is NULL");
    tch_tensor_from_data(s, data, sizeof data, (tch_dtype)999, TCH_INTS(4));
    assert_fails(s, TCH_ERR_ARGUMENT, "999");
    ck_assert_int_eq(
        tch_tensor_numel(s, tch_tensor_from_data(s, NULL, 0, TCH_FLOAT32, TCH_INTS(0, 3))), 0);
}
END_TEST

TEST(borrowed_memory_is_given_back_once_when_the_last_view_goes)
{
    float data[] = {1, 2, 3, 4};
    int freed = 0;
    tch_scope *inner = tch_scope_open(s);
    tch_tensor *t = tch_tensor_borrow(inner, data, sizeof data, TCH_FLOAT32, TCH_INTS(2, 2),
                                      TCH_INTS(1, 2), count_deallocation, &freed);
    tch_tensor *row = tch_select(s, t, 0, 1);
    ck_assert_int_eq(tch_memory_total_bytes(), 0);
    tch_scope_close(inner);
    tch_neg_(s, row);
    ck_assert(freed == 0 && data[1] == -2 && data[3] == -4);
    tch_scope_reset(s);
    ck_assert_int_eq(freed, 1);

    tch_tensor_borrow(s, data, sizeof data, TCH_FLOAT32, TCH_INTS(2, 2), TCH_INTS(3, 1),
                      count_deallocation, &freed);
    tch_tensor_borrow(s, data, sizeof data, TCH_FLOAT32, TCH_INTS(4), TCH_ABSENT(tch_ints),
                      count_deallocation, &freed);
    tch_tensor_borrow(NULL, data, sizeof data, TCH_FLOAT32, TCH_INTS(4), TCH_ABSENT(tch_ints),
                      count_deallocation, &freed);
    assert_fails(s, TCH_ERR_RANGE, "16");
    ck_assert_int_eq(freed, 4);
}
END_TEST

TEST(an_item_is_exact_or_an_error)
{
    int64_t large = INT64_MAX - 1;
    ck_assert_int_eq(tch_tensor_item_int(s, tch_tensor_from_data(s, &large, sizeof large, TCH_INT64,
                                                                 TCH_EMPTY(tch_ints))),
                     large);
    tch_tensor_item_int(s, vector(0.5));
    assert_fails(s, TCH_ERR_RANGE, "0.5");
    ck_assert(isnan(tch_tensor_item(s, vector(1, 2))));
    assert_fails(s, TCH_ERR_RANGE, "its shape is [2]");
    uint8_t bytes[] = {0, 7};
    assert_elements(tch_sum(s, tch_tensor_from_data(s, bytes, 2, TCH_BOOL, TCH_INTS(2))), 1);
}
END_TEST

TEST(the_index_macros_read_and_assign)
{
    tch_tensor *t = tch_reshape(s, vector(0, 1, 2, 3, 4, 5), TCH_INTS(2, 3));
    assert_elements(tch_tensor_index(s, t, TCH_INDEX(TCH_AT(-1), TCH_SLICE_STEP(0, TCH_END, 2))), 3,
                    5);
    ck_assert_int_eq(
        tch_tensor_size(s, tch_tensor_index(s, t, TCH_INDEX(TCH_ELLIPSIS, TCH_NEW_AXIS)), 2), 1);
    tch_tensor_assign(s, t, TCH_INDEX(TCH_ALL, TCH_SLICE(0, 2)), vector(7, 8));
    tch_tensor_assign_scalar(s, t, TCH_INDEX(TCH_PICK(tch_gt_scalar(s, t, TCH_INT(7)))),
                             TCH_FLOAT(0.5));
    assert_elements(t, 7, 0.5, 2, 7, 0.5, 5);
    tch_tensor_index(s, t, TCH_INDEX(TCH_AT(2)));
    assert_fails(s, TCH_ERR_RANGE, "index 2 is out of bounds");
    tch_tensor_index(s, t, TCH_INDEX(TCH_PICK(NULL)));
    assert_fails(s, TCH_ERR_ARGUMENT, "NULL");
}
END_TEST

TEST(an_operator_names_its_bad_argument)
{
    tch_tensor *x = vector(1, 2);
    tch_add(s, x, NULL);
    assert_fails(s, TCH_ERR_ARGUMENT, "tch_add: argument 'other' is NULL");
    tch_add(s, x, (tch_tensor *)tch_nn_relu(s));
    assert_fails(s, TCH_ERR_TYPE, "'other' must be a handle of kind tensor, not module");
    tch_add(s, x, tch_tensor_none());
    assert_fails(s, TCH_ERR_ARGUMENT, "'other'");
    tch_cat(s, TCH_TENSORS(x, NULL));
    assert_fails(s, TCH_ERR_ARGUMENT, "'tensors[1]' is NULL");
    tch_add(s, x, vector(1, 2, 3));
    assert_fails(s, TCH_ERR_TORCH, "size of tensor a (2) must match the size of tensor b (3)");
    tch_sum_with(s, x, (tch_dtype)-3);
    assert_fails(s, TCH_ERR_ARGUMENT, "-3");
    tch_argmax_with(s, x, TCH_FLOAT(0.5), false);
    assert_fails(s, TCH_ERR_TYPE, "'dim'");
    tch_mul_scalar(s, x, TCH_NONE);
    assert_fails(s, TCH_ERR_ARGUMENT, "'other'");
    tch_reshape(s, x, (tch_ints){NULL, 2});
    assert_fails(s, TCH_ERR_ARGUMENT, "'shape'");
}
END_TEST

TEST(a_scalar_keeps_its_kind)
{
    ck_assert_int_eq(tch_tensor_dtype(s, tch_full(s, TCH_INTS(1), TCH_BOOL(true))), TCH_BOOL);
    ck_assert_int_eq(tch_tensor_dtype(s, tch_full(s, TCH_INTS(1), TCH_INT(1))), TCH_INT64);
    ck_assert_int_eq(tch_tensor_dtype(s, tch_full(s, TCH_INTS(1), TCH_FLOAT(1))), TCH_FLOAT32);
    ck_assert_int_eq(tch_tensor_dtype(s, tch_full(s, TCH_INTS(1), TCH_COMPLEX(1, 2))),
                     TCH_COMPLEX64);
    assert_elements(tch_clamp_with(s, vector(-1, 5), TCH_INT(0), TCH_NONE), 0, 5);
}
END_TEST

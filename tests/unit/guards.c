/* What guards refuse and what they let through. tests/sweep shows that they leave no crash. */
#include "support.h"

#define NONE tch_tensor_none()

static tch_tensor *indices(tch_ints values)
{
    return tch_tensor_from_data(s, values.data, values.count * sizeof(int64_t), TCH_INT64,
                                TCH_INTS((int64_t)values.count));
}

static tch_value *boxed(tch_tensor *t)
{
    return tch_value_from_tensor(s, t);
}

TEST(a_last_offset_is_the_count_of_indices)
{
    tch_tensor *table = tch_unsqueeze(s, vector(1, 10, 100), 1);
    tch_tensor *picks = indices(TCH_INTS(0, 1, 2));
    tch_embedding_bag_with(s, table, picks, indices(TCH_INTS(0, 2)), false, 0, false, NONE, true);
    assert_fails(s, TCH_ERR_ARGUMENT, "'offsets' must end at the 3 indices");
    tch_tensor *offsets = indices(TCH_INTS(0, 2, 3));
    assert_elements(
        tch_embedding_bag_with(s, table, picks, offsets, false, 0, false, NONE, true).data[0], 11,
        100);
}
END_TEST

TEST(a_cell_needs_rows_for_each_gate)
{
    tch_tensor *square = tch_ones(s, TCH_INTS(2, 2));
    tch_gru_cell(s, square, square, square, square);
    assert_fails(s, TCH_ERR_ARGUMENT, "'w_ih' and 'w_hh' must have 6 rows");
    tch_lstm_cell(s, square, TCH_TENSORS(square, square), square, square);
    assert_fails(s, TCH_ERR_ARGUMENT, "must have 8 rows");
}
END_TEST

TEST(batch_norm_needs_statistics_of_the_right_size)
{
    tch_tensor *x = tch_ones(s, TCH_INTS(1, 2));
    tch_native_batch_norm(s, x, NONE, NONE, NONE, NONE, false, 0.1, 0);
    assert_fails(s, TCH_ERR_ARGUMENT,
                 "tch_native_batch_norm: 'running_mean' and 'running_var' are");
    tch_native_batch_norm(s, x, NONE, NONE, vector(0), vector(4, 4), false, 0.1, 0);
    assert_fails(s, TCH_ERR_ARGUMENT, "'running_mean' must have 2 elements, not 1");
    assert_elements(
        tch_native_batch_norm(s, x, NONE, NONE, vector(0, 3), vector(4, 4), false, 0.1, 0).data[0],
        0.5, -1);
}
END_TEST

TEST(a_call_by_name_is_guarded_too)
{
    tch_value *none = tch_value_none();
    tch_value *real = tch_value_from_float(s, 0.1);
    tch_value *x = boxed(tch_ones(s, TCH_INTS(1, 2, 2)));
    tch_call(s, "native_batch_norm",
             TCH_VALUES(x, none, none, none, none, tch_value_from_bool(s, false), real, real));
    assert_fails(s, TCH_ERR_ARGUMENT, "tch_call: 'running_mean' and 'running_var' are needed");
    tch_call(s, "aten::max_pool1d.default",
             TCH_VALUES(x, tch_value_from_ints(s, TCH_INTS(INT64_MAX))));
    assert_fails(s, TCH_ERR_RANGE, "'kernel_size' must be at most 65536");
    tch_call(s, "reflection_pad1d", TCH_VALUES(x, tch_value_from_ints(s, TCH_EMPTY(tch_ints))));
    assert_fails(s, TCH_ERR_ARGUMENT, "'padding' must have 2 items, not 0");

    tch_value *yes = tch_value_from_bool(s, true);
    tch_value *weights =
        tch_value_from_tensors(s, TCH_TENSORS(vector(1), vector(1), vector(1), vector(1)));
    tch_call(s, "gru.input",
             TCH_VALUES(x, boxed(tch_ones(s, TCH_INTS(1, 1, 3))), weights, yes,
                        tch_value_from_int(s, 1), real, yes, tch_value_from_bool(s, false), yes));
    assert_fails(s, TCH_ERR_ARGUMENT, "'params[0]' must have the shape [9, 2], not [1]");
}
END_TEST

TEST(a_window_may_be_as_large_as_its_input)
{
    tch_tensor *long_line = tch_ones(s, TCH_INTS(1, 100000));
    assert_elements(tch_max_pool1d(s, long_line, TCH_INTS(100000)), 1);
    tch_max_pool1d(s, long_line, TCH_INTS(200001));
    assert_fails(s, TCH_ERR_RANGE, "'kernel_size' must be at most 200000, not 200001");
}
END_TEST

TEST(ctc_targets_are_checked_only_up_to_their_lengths)
{
    tch_tensor *log_probs = tch_zeros(s, TCH_INTS(1, 2, 3));
    tch_tensor *padded = tch_view(s, indices(TCH_INTS(1, -1, 2, 99)), TCH_INTS(2, 2));
    assert_elements(tch_ctc_loss_ints(s, log_probs, padded, TCH_INTS(1, 1), TCH_INTS(1, 1)), 0);
    tch_ctc_loss_ints(s, log_probs, padded, TCH_INTS(1, 1), TCH_INTS(1, 2));
    assert_fails(s, TCH_ERR_RANGE, "a target is 99, and there are 3 classes");
}
END_TEST

TEST(a_sparse_tensor_cannot_point_outside_itself)
{
    tch_tensor *places = tch_view(s, indices(TCH_INTS(0, 1, 2, 0)), TCH_INTS(2, 2));
    tch_tensor *values = vector(5, 7);
    assert_elements(tch_to_dense(s, tch_sparse_coo_tensor_size(s, places, values, TCH_INTS(2, 3))),
                    0, 0, 5, 7, 0, 0);
    tch_sparse_coo_tensor_size(s, places, values, TCH_INTS(3, 2));
    assert_fails(s, TCH_ERR_RANGE, "the index 2 is outside dimension 1");

    tch_tensor *starts = indices(TCH_INTS(0, 1, 2));
    tch_tensor *columns = indices(TCH_INTS(2, 0));
    assert_elements(
        tch_to_dense(s, tch_sparse_csr_tensor_size(s, starts, columns, values, TCH_INTS(2, 3))), 0,
        0, 5, 7, 0, 0);
    tch_sparse_csr_tensor_size(s, starts, columns, values, TCH_INTS(2, 2));
    assert_fails(s, TCH_ERR_RANGE, "'col_indices' must be at most 1, not 2");
    tch_sparse_csr_tensor_size(s, starts, columns, values, TCH_INTS(3, 3));
    assert_fails(s, TCH_ERR_ARGUMENT, "'size' does not agree with 'crow_indices'");
    tch_sparse_csr_tensor_size(s, indices(TCH_INTS(0, 3, 2)), columns, values, TCH_INTS(2, 3));
    assert_fails(s, TCH_ERR_ARGUMENT, "'crow_indices' must rise from 0");
}
END_TEST

static bool refuse_gradient(tch_scope *scope, tch_grad_hook *self, tch_tensor *grad,
                            tch_tensor **replacement, void *context)
{
    (void)scope, (void)self, (void)grad, (void)replacement, (void)context;
    return false;
}

/* The later branch runs first, and the gradient of the earlier one is then waiting in a queue. */
TEST(a_backward_pass_that_fails_keeps_nothing)
{
    tch_tensor *x = vector(1, 2);
    tch_tensor_set_requires_grad(s, x, true);
    tch_tensor *earlier = tch_exp(s, x);
    tch_tensor *later = tch_sin(s, x);
    tch_tensor_register_hook(s, later, refuse_gradient, NULL, NULL);
    tch_backward(s, tch_sum(s, tch_mul(s, earlier, later)));
    assert_fails(s, TCH_ERR_TORCH, "");
    tch_scope_reset(s);
    ck_assert_int_eq(tch_memory_total_bytes(), 0);
}
END_TEST

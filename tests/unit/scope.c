/* Errors, and how they travel between scopes. */
#include "support.h"

TEST(the_first_error_sticks_and_later_calls_do_nothing)
{
    tch_tensor *x = vector(1, 2);
    ck_assert_ptr_null(tch_matmul(s, x, vector(1, 2, 3)));
    ck_assert_ptr_null(tch_add_(s, x, x));
    ck_assert(isnan(tch_tensor_item(s, x)));
    ck_assert_int_eq(tch_tensor_size(s, x, 0), 0);
    ck_assert_int_eq(tch_backward(s, NULL), TCH_ERR_TORCH);
    ck_assert_int_eq(tch_scope_fail(s, TCH_ERR_IO, "later"), TCH_ERR_TORCH);
    tch_tensors top = tch_topk(s, x, 1);
    ck_assert(top.count == 0 && top.data[1] == NULL && top.data[TCH_FAILED_LIST_ITEMS - 1] == NULL);
    ck_assert_str_eq(tch_scope_function(s), "tch_matmul");
    ck_assert_ptr_null(strstr(tch_scope_message(s), "frame #"));
    assert_fails(s, TCH_ERR_TORCH, "tch_matmul: inconsistent tensor size");
    assert_elements(x, 1, 2);
}
END_TEST

TEST(an_error_names_the_function_that_the_user_called)
{
    tch_module_forward(s, tch_nn_sequential(s, TCH_MODULES(tch_nn_linear(s, 3, 2, NULL))),
                       tch_ones(s, TCH_INTS(8, 4)));
    ck_assert_str_eq(tch_scope_function(s), "tch_module_forward");
    assert_fails(s, TCH_ERR_TORCH, "mat1 and mat2 shapes cannot be multiplied");
}
END_TEST

TEST(a_child_inherits_an_error_and_passes_one_up)
{
    tch_scope *child = tch_scope_open(s);
    tch_scope_fail(child, TCH_ERR_IO, "100% %s");
    ck_assert_int_eq(tch_scope_status(s), TCH_OK);
    ck_assert_int_eq(tch_scope_close(child), TCH_ERR_IO);

    child = tch_scope_open(s);
    ck_assert_str_eq(tch_scope_message(child), "100% %s");
    tch_scope_clear_error(child);
    ck_assert_ptr_nonnull(tch_ones(child, TCH_INTS(1)));
    ck_assert_int_eq(tch_scope_close(child), TCH_OK);
    assert_fails(s, TCH_ERR_IO, "100% %s");
}
END_TEST

TEST(a_parent_reports_the_cause_rather_than_the_null_that_followed)
{
    {
        TCH_SCOPE(child, s);
        ck_assert_ptr_null(tch_keep(s, tch_tensor_load(child, temporary_path("absent.npy"))));
    }
    assert_fails(s, TCH_ERR_IO, "absent.npy\": No such file");
}
END_TEST

TEST(an_isolated_scope_shares_only_the_modes)
{
    tch_scope_set_grad(s, false);
    tch_scope_fail(s, TCH_ERR_IO, "outer");
    tch_scope *isolated = tch_scope_open_isolated(s);
    ck_assert(tch_scope_status(isolated) == TCH_OK && !tch_scope_grad(isolated));
    tch_scope_clear_error(s);
    tch_scope_fail(isolated, TCH_ERR_RANGE, "inner");
    tch_scope_close(isolated);
    ck_assert_str_eq(logged(), "error: inner\n");
}
END_TEST

TEST(only_an_unread_error_is_logged)
{
    tch_scope *root = tch_scope_open(NULL);
    tch_scope *child = tch_scope_open(root);
    tch_relu(child, NULL);
    tch_scope_message(child);
    tch_scope_close(child);
    tch_scope_close(root);
    ck_assert_str_eq(logged(), "");

    root = tch_scope_open(NULL);
    tch_relu(root, NULL);
    ck_assert_int_eq(tch_scope_status(root), TCH_ERR_ARGUMENT);
    tch_scope_close(root);
    ck_assert_str_eq(logged(), "error: tch_relu: argument 'self' is NULL\n");
}
END_TEST

TEST(the_default_handler_escapes_control_characters)
{
    ck_assert_ptr_nonnull(freopen(temporary_path("stderr"), "w+", stderr));
    tch_log_set_handler(NULL, NULL);
    tch_scope *root = tch_scope_open(NULL);
    tch_scope_fail(root, TCH_ERR_IO, "caf\xc3\xa9 \033[2J \xc2\x9b");
    tch_scope_close(root);
    char line[128];
    rewind(stderr);
    ck_assert_str_eq(fgets(line, sizeof line, stderr),
                     "torchc: error: caf\xc3\xa9 \\x1b[2J \\x9b\n");
}
END_TEST

TEST(libtorchs_warnings_go_to_the_handler)
{
    tch_add_out(s, vector(1, 2), vector(3, 4), vector(0, 0, 0));
    ck_assert_ptr_nonnull(
        strstr(logged(), "warning: An output with one or more elements was resized"));
}
END_TEST

TEST(closing_a_parent_first_is_harmless)
{
    tch_scope *parent = tch_scope_open(NULL);
    tch_scope *child = tch_scope_open(parent);
    tch_scope_close(parent);
    tch_scope_fail(child, TCH_ERR_IO, "orphan");
    tch_scope_close(child);
    ck_assert_str_eq(logged(), "error: orphan\n");
}
END_TEST

TEST(what_is_not_a_scope_is_refused)
{
    tch_scope *wrong = (tch_scope *)vector(1);
    ck_assert_ptr_null(tch_ones(NULL, TCH_INTS(1)));
    ck_assert_ptr_null(tch_ones(wrong, TCH_INTS(1)));
    ck_assert_int_eq(tch_scope_close(NULL), TCH_ERR_ARGUMENT);
    ck_assert_int_eq(tch_scope_close(wrong), TCH_ERR_ARGUMENT);
    ck_assert_str_eq(tch_scope_message(NULL), "the scope is NULL");
    TCH_SCOPE(child, wrong);
    assert_fails(child, TCH_ERR_TYPE, "'parent' must be a handle of kind scope, not tensor");
    tch_scope_fail(s, TCH_OK, "fine");
    assert_fails(s, TCH_ERR_ARGUMENT, "0 is not the status of an error");
}
END_TEST

TEST(options_must_start_from_their_init_value)
{
    tch_nn_linear_options options = {0};
    tch_nn_linear(s, 1, 1, &options);
    assert_fails(s, TCH_ERR_ARGUMENT, "_OPTIONS_INIT");
    options.size = sizeof options + 8;
    tch_nn_linear(s, 1, 1, &options);
    assert_fails(s, TCH_ERR_UNSUPPORTED, "knows only");

    /* An older program's struct ends early, and the rest keep their defaults. */
    tch_nn_conv_options shorter = {.size = offsetof(tch_nn_conv_options, dilation), .stride = {2}};
    tch_module *conv = tch_nn_conv1d(s, 1, 1, TCH_INTS(1), &shorter);
    ck_assert_int_eq(
        tch_tensor_size(s, tch_module_forward(s, conv, tch_ones(s, TCH_INTS(1, 1, 8))), 2), 4);
    ck_assert_uint_eq(tch_module_parameters(s, conv).count, 2);
}
END_TEST

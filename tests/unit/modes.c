/* A scope's modes apply to its own calls, on whatever thread, and to no others. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static bool records(tch_scope *scope)
{
    tch_tensor *x = vector(1);
    tch_tensor_set_requires_grad(s, x, true);
    return tch_tensor_requires_grad(scope, tch_relu(scope, x));
}

TEST(children_inherit_modes_and_parents_keep_theirs)
{
    TCH_SCOPE(child, s);
    tch_scope_set_grad(child, false);
    tch_scope_set_threads(child, 3);
    tch_scope_set_device(child, "meta");
    int threads = tch_scope_threads(s);
    {
        TCH_SCOPE(grandchild, child);
        ck_assert(!records(grandchild) && tch_scope_threads(grandchild) == 3);
        ck_assert_str_eq(tch_tensor_device(grandchild, tch_ones(grandchild, TCH_INTS(1))), "meta");
    }
    ck_assert(records(s) && tch_scope_threads(s) == threads);
    ck_assert_str_eq(tch_tensor_device(s, tch_ones(s, TCH_INTS(1))), "cpu");
}
END_TEST

static void *use_scope(void *scope)
{
    return !records(scope) && tch_scope_threads(scope) == 3 ? scope : NULL;
}

TEST(modes_follow_a_scope_to_another_thread)
{
    TCH_SCOPE(child, s);
    tch_scope_set_grad(child, false);
    tch_scope_set_threads(child, 3);
    pthread_t thread;
    void *result = NULL;
    ck_assert_int_eq(pthread_create(&thread, NULL, use_scope, child), 0);
    pthread_join(thread, &result);
    ck_assert_ptr_eq(result, child);
}
END_TEST

TEST(what_must_last_is_made_outside_inference_mode)
{
    TCH_SCOPE(inference, s);
    tch_scope_set_inference(inference, true);
    ck_assert(!records(inference) && !tch_scope_grad(inference));
    tch_relu_(s, tch_ones(inference, TCH_INTS(1)));
    assert_fails(s, TCH_ERR_TORCH, "inference tensor");

    tch_module *layer = tch_nn_linear(inference, 2, 1, NULL);
    tch_backward(s, tch_sum(s, tch_module_forward(s, layer, vector(3, 4))));
    assert_elements(tch_tensor_grad(s, tch_module_parameters(s, layer).data[0]), 3, 4);
}
END_TEST

TEST(autocast_lowers_products_in_its_scope_only)
{
    tch_tensor *x = tch_ones(s, TCH_INTS(2, 2));
    TCH_SCOPE(lowered, s);
    tch_scope_set_autocast(lowered, TCH_BFLOAT16);
    ck_assert_int_eq(tch_tensor_dtype(s, tch_mm(lowered, x, x)), TCH_BFLOAT16);
    ck_assert_int_eq(tch_tensor_dtype(s, tch_mm(s, x, x)), TCH_FLOAT32);
    tch_scope_set_autocast(lowered, TCH_INT64);
    assert_fails(lowered, TCH_ERR_ARGUMENT, "TCH_BFLOAT16");
}
END_TEST

TEST(a_seed_belongs_to_its_scope)
{
    tch_scope *a = tch_scope_open(s);
    tch_scope *b = tch_scope_open(s);
    tch_manual_seed(a, 7);
    tch_manual_seed(b, 7);
    tch_tensor *state = tch_generator_state(s, tch_scope_generator(a));
    tch_tensor *first = tch_keep(s, tch_randn(a, TCH_INTS(5)));
    tch_randn(s, TCH_INTS(5));
    ck_assert(tch_equal(s, first, tch_randn(b, TCH_INTS(5))));
    ck_assert(!tch_equal(s, first, tch_randn(a, TCH_INTS(5))));
    tch_generator_set_state(s, tch_scope_generator(a), state);
    ck_assert(tch_equal(s, first, tch_randn(a, TCH_INTS(5))));
    ck_assert_uint_eq(tch_generator_seed(s, tch_scope_generator(a)), 7);
    tch_scope_close(a);
    tch_scope_close(b);
}
END_TEST

TEST(a_program_with_streams_runs_on_the_cpu)
{
    tch_stream *stream = tch_stream_new(s);
    tch_scope_set_stream(s, stream);
    tch_tensor *doubled = tch_add(s, vector(1), vector(1));
    tch_stream_synchronize(s, stream);
    assert_elements(doubled, 2);
}
END_TEST

TEST(a_bad_mode_is_refused_and_changes_nothing)
{
    tch_scope_set_threads(s, -1);
    assert_fails(s, TCH_ERR_RANGE, "-1");
    tch_scope_set_device(s, "gpu");
    assert_fails(s, TCH_ERR_ARGUMENT, "gpu");
    tch_scope_set_device(s, "cuda:100");
    assert_fails(s, TCH_ERR_UNSUPPORTED, "cuda");
    ck_assert_str_eq(tch_scope_device(s), "cpu");
    ck_assert_str_eq(tch_devices(s).data[0], "cpu");
}
END_TEST

TEST(a_child_forked_after_parallel_work_does_not_hang)
{
    tch_scope_set_threads(s, 2);
    tch_tensor *large = tch_ones(s, TCH_INTS(1 << 20));
    tch_add(s, large, large);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(tch_tensor_item(s, tch_sum(s, tch_add(s, large, large))) != 1 << 21);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
}
END_TEST

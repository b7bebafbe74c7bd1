/* The lifetimes, threads and errors of callbacks in the autograd graph. */
#include <pthread.h>

#include "support.h"

static tch_tensor *leaf(tch_scope *scope, double value)
{
    tch_tensor *t = tch_full(scope, TCH_INTS(1), TCH_FLOAT(value));
    tch_tensor_set_requires_grad(scope, t, true);
    return t;
}

static bool exp_forward(tch_scope *scope, tch_autograd_context *self, tch_tensors inputs,
                        tch_tensor **outputs, void *context)
{
    (void)context;
    outputs[0] = tch_exp(scope, inputs.data[0]);
    return tch_autograd_save(scope, self, TCH_TENSORS(outputs[0])) == TCH_OK;
}

static bool exp_backward(tch_scope *scope, tch_autograd_context *self, tch_tensors output_grads,
                         tch_tensor **grads, void *context)
{
    (void)context;
    grads[0] = tch_mul(scope, output_grads.data[0], tch_autograd_saved(scope, self).data[0]);
    return true;
}

TEST(a_record_keeps_its_function_and_a_saved_output_makes_no_cycle)
{
    int destructions = 0;
    tch_tensor *x = leaf(s, 0);
    tch_scope *inner = tch_scope_open(s);
    tch_autograd_function *f = tch_autograd_function_new(inner, "Exp", 1, exp_forward, exp_backward,
                                                         &destructions, count_destruction);
    tch_tensor *y = tch_keep(s, tch_autograd_apply(inner, f, TCH_TENSORS(x)).data[0]);
    tch_scope_close(inner);
    tch_grad_options options = TCH_GRAD_OPTIONS_INIT;
    options.retain_graph = true;
    tch_backward_with(s, TCH_TENSORS(y), TCH_EMPTY(tch_tensors), &options);
    assert_elements(tch_tensor_grad(s, x), 1);
    ck_assert_int_eq(destructions, 0);
    tch_drop(s, y);
    ck_assert_int_eq(destructions, 1);
}
END_TEST

static bool exp_of_log(tch_scope *scope, tch_tensors inputs, tch_tensor **outputs, void *context)
{
    (void)context;
    outputs[0] = tch_exp(scope, tch_log(scope, inputs.data[0]));
    return true;
}

TEST(a_checkpoint_keeps_its_context_as_long_as_its_output)
{
    int destructions = 0;
    tch_tensor *x = leaf(s, 1);
    tch_scope *inner = tch_scope_open(s);
    tch_manual_seed(inner, 1);
    tch_tensor *y = tch_keep(s, tch_autograd_checkpoint(inner, TCH_TENSORS(x), 1, exp_of_log,
                                                        &destructions, count_destruction)
                                    .data[0]);
    tch_scope_close(inner);
    tch_backward(s, y);
    assert_elements(tch_tensor_grad(s, x), 1);
    ck_assert_int_eq(destructions, 0);
    tch_drop(s, y);
    ck_assert_int_eq(destructions, 1);
}
END_TEST

static bool keep_context(tch_scope *scope, tch_autograd_context *self, tch_tensors given,
                         tch_tensor **results, void *place)
{
    (void)scope, (void)given, (void)results;
    *(void **)place = tch_retain(self);
    return false;
}

TEST(a_context_is_of_no_use_after_its_callback)
{
    tch_autograd_context *kept = NULL;
    tch_autograd_function *f =
        tch_autograd_function_new(s, "Keep", 1, keep_context, exp_backward, &kept, NULL);
    ck_assert_ptr_null(tch_autograd_apply(s, f, TCH_EMPTY(tch_tensors)).data[0]);
    assert_fails(s, TCH_ERR_TORCH, "the callback of Keep failed, and gave no reason");
    tch_autograd_saved(s, kept);
    assert_fails(s, TCH_ERR_ARGUMENT, "has returned");
    tch_release(kept);
}
END_TEST

typedef struct {
    tch_autograd_function *function;
    int depth_left;
    pthread_t caller;
    bool left_the_callers_thread;
} nesting;

static bool nested_backward(tch_scope *scope, tch_autograd_context *self, tch_tensors given,
                            tch_tensor **grads, void *context)
{
    (void)self, (void)given, (void)grads;
    nesting *n = context;
    n->left_the_callers_thread |= !pthread_equal(pthread_self(), n->caller);
    if (n->depth_left-- == 0)
        return tch_scope_fail(scope, TCH_ERR_IO, "failed far below") == TCH_OK;
    tch_scope_set_grad(scope, true);
    tch_tensors y = tch_autograd_apply(scope, n->function, TCH_TENSORS(leaf(scope, 0)));
    return tch_backward(scope, y.data[0]) == TCH_OK;
}

/* A GPU's passes run on libtorch's threads. So do those on the CPU, when nested over 60 deep. */
TEST(an_error_on_one_of_libtorchs_threads_reaches_the_caller)
{
    releases_late = true;
    nesting n = {.depth_left = 70, .caller = pthread_self()};
    n.function = tch_autograd_function_new(s, "Nest", 1, exp_forward, nested_backward, &n, NULL);
    tch_backward(s, tch_autograd_apply(s, n.function, TCH_TENSORS(leaf(s, 0))).data[0]);
    ck_assert(n.left_the_callers_thread);
    assert_fails(s, TCH_ERR_IO, "failed far below");
    ck_assert_str_eq(logged(), "");
}
END_TEST

static bool negate_once(tch_scope *scope, tch_grad_hook *self, tch_tensor *grad,
                        tch_tensor **replacement, void *destructions)
{
    tch_grad_hook_remove(scope, self);
    *replacement = tch_neg(scope, grad);
    return *(int *)destructions == 0;
}

TEST(a_hook_outlives_its_scope_and_may_remove_itself)
{
    int destructions = 0;
    tch_tensor *x = leaf(s, 3);
    tch_scope *inner = tch_scope_open(s);
    tch_tensor_register_hook(inner, x, negate_once, &destructions, count_destruction);
    tch_scope_close(inner);
    tch_backward(s, tch_mul(s, x, x));
    assert_elements(tch_tensor_grad(s, x), -6);
    ck_assert_int_eq(destructions, 1);
    tch_backward(s, tch_mul(s, x, x));
    assert_elements(tch_tensor_grad(s, x), 0);
}
END_TEST

static void release_tensor(void *t)
{
    ck_assert(!tch_release(t));
}

static bool scale_by_own_tensor(tch_scope *scope, tch_grad_hook *self, tch_tensor *grad,
                                tch_tensor **replacement, void *t)
{
    *replacement = tch_mul(scope, grad, t != NULL ? t : tch_grad_hook_tensor(scope, self));
    return true;
}

TEST(a_hook_reaches_its_tensor_without_keeping_it_alive)
{
    tch_tensor *x = leaf(s, 3);
    tch_tensor_register_hook(s, x, scale_by_own_tensor, tch_retain(x), release_tensor);
    tch_tensor_register_hook(s, x, scale_by_own_tensor, NULL, NULL);
    tch_scope *inner = tch_scope_open(s);
    tch_tensor *twice = tch_add(inner, x, x);
    tch_tensor_register_hook(inner, twice, scale_by_own_tensor, tch_retain(twice), release_tensor);
    tch_tensor *loss = tch_neg(s, twice);
    tch_scope_close(inner);
    tch_backward(s, loss);
    assert_elements(tch_tensor_grad(s, x), -6 * 2 * 3 * 3);

    inner = tch_scope_open(s);
    tch_grad_hook *hook = tch_tensor_register_hook(s, leaf(inner, 1), negate_once, NULL, NULL);
    tch_scope_close(inner);
    ck_assert_ptr_eq(tch_grad_hook_tensor(s, hook), tch_tensor_none());
}
END_TEST

TEST(contexts_are_let_go_with_the_tensor_or_on_failure)
{
    int destructions = 0;
    tch_tensor_register_hook(s, leaf(s, 1), negate_once, &destructions, count_destruction);
    tch_scope_reset(s);
    ck_assert_int_eq(destructions, 1);
    tch_tensor_register_hook(s, vector(1), negate_once, &destructions, count_destruction);
    assert_fails(s, TCH_ERR_ARGUMENT, "requires no gradient");
    tch_autograd_function_new(s, "Exp", 1, exp_forward, NULL, &destructions, count_destruction);
    assert_fails(s, TCH_ERR_ARGUMENT, "'backward' is NULL");
    ck_assert_int_eq(destructions, 3);
}
END_TEST

/* Modules and hooks written in C: ownership, errors, limits and threads. */
#include <pthread.h>

#include "support.h"

static bool twice(tch_scope *temporary, tch_module *self, tch_tensor *input, tch_tensor **output,
                  void *context)
{
    (void)self, (void)context;
    *output = tch_add(temporary, input, input);
    return true;
}

typedef enum {
    GIVES_A_REASON,
    GIVES_NO_REASON,
    LEAVES_NO_OUTPUT,
    CLOSES_ITS_SCOPE,
    IGNORES_AN_ERROR
} misdeed;

static bool misbehave(tch_scope *temporary, tch_module *self, tch_tensor *input,
                      tch_tensor **output, void *context)
{
    misdeed how = *(misdeed *)context;
    *output = how == LEAVES_NO_OUTPUT ? NULL : input;
    if (how == GIVES_A_REASON)
        tch_scope_fail(temporary, TCH_ERR_IO, "the sensor is off");
    if (how == CLOSES_ITS_SCOPE)
        tch_scope_close(temporary);
    if (how == IGNORES_AN_ERROR)
        tch_module_forward_child(temporary, self, "absent", input);
    return how > GIVES_NO_REASON;
}

TEST(an_error_in_a_callback_reaches_the_caller)
{
    misdeed how = GIVES_A_REASON;
    tch_module *net = tch_nn_sequential(
        s, TCH_MODULES(tch_module_new(s, "Faulty", misbehave, &how, NULL), tch_nn_relu(s)));
    static const struct {
        tch_status status;
        const char *text;
    } errors[] = {{TCH_ERR_IO, "the sensor is off"},
                  {TCH_ERR_TORCH, "the callback of Faulty failed"},
                  {TCH_ERR_ARGUMENT, "Faulty left no tensor"},
                  {TCH_ERR_ARGUMENT, "may not close"},
                  {TCH_ERR_ARGUMENT, "Faulty has no child named \"absent\""}};
    for (; how <= IGNORES_AN_ERROR; how++) {
        ck_assert_ptr_null(tch_module_forward(s, net, vector(1)));
        assert_fails(s, errors[how].status, errors[how].text);
    }
}
END_TEST

TEST(a_context_is_destroyed_once_after_the_last_clone)
{
    int destroyed = 0;
    tch_scope *first = tch_scope_open(s);
    tch_scope *second = tch_scope_open(s);
    tch_module *clone = tch_module_clone(
        second, tch_module_new(first, "Twice", twice, &destroyed, count_destruction));
    tch_scope_close(first);
    assert_elements(tch_module_forward(s, clone, vector(1, 2)), 2, 4);
    ck_assert_int_eq(destroyed, 0);
    tch_scope_close(second);
    ck_assert_int_eq(destroyed, 1);

    ck_assert_ptr_null(tch_module_new(s, "", twice, &destroyed, count_destruction));
    ck_assert_ptr_null(tch_module_new(s, "Late", twice, &destroyed, count_destruction));
    assert_fails(s, TCH_ERR_ARGUMENT, "the name is empty");
    ck_assert_int_eq(destroyed, 3);
}
END_TEST

static bool sum_and_difference(tch_scope *temporary, tch_module *self, tch_tensors inputs,
                               tch_tensor **outputs, void *context)
{
    (void)self, (void)context;
    outputs[0] = tch_add(temporary, inputs.data[0], inputs.data[1]);
    outputs[1] = tch_sub(temporary, inputs.data[0], inputs.data[1]);
    if (inputs.data[2] != tch_tensor_none())
        outputs[0] = tch_mul(temporary, outputs[0], inputs.data[2]);
    return true;
}

TEST(several_inputs_and_outputs_pass_through_a_sequential)
{
    tch_module *mix = tch_module_new_many(s, "Mix", 2, 1, 2, sum_and_difference, NULL, NULL);
    tch_module *net = tch_nn_sequential(s, TCH_MODULES(mix, mix));
    tch_scope *manual = tch_scope_open_manual(s);
    tch_tensors out =
        tch_module_forward_many(manual, net, TCH_TENSORS(vector(5), vector(3), vector(10)));
    ck_assert_uint_eq(out.count, 2);
    assert_elements(out.data[0], 82);
    assert_elements(out.data[1], 78);
    ck_assert(tch_release(out.data[0]) && tch_release(out.data[1]));
    tch_scope_close(manual);

    tch_module_new_many(s, "Wide", 1, SIZE_MAX, 1, sum_and_difference, NULL, NULL);
    assert_fails(s, TCH_ERR_RANGE, "at most 32 inputs");
    tch_module_new_many(s, "Mute", 1, 0, 0, sum_and_difference, NULL, NULL);
    assert_fails(s, TCH_ERR_RANGE, "'output_count' must be from 1 to 32");
}
END_TEST

static bool negate_once(tch_scope *temporary, tch_module *self, tch_tensors inputs,
                        tch_tensor **outputs, size_t count, void *hook)
{
    (void)inputs, (void)count;
    outputs[0] = tch_neg(temporary, outputs[0]);
    return tch_module_remove_hook(temporary, self, *(int64_t *)hook) == TCH_OK;
}

TEST(a_hook_may_remove_itself)
{
    tch_module *relu = tch_nn_relu(s);
    int64_t hooks[3];
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        hooks[i] = tch_module_register_forward_hook(s, relu, negate_once, &hooks[i], NULL);
    assert_elements(tch_module_forward(s, relu, vector(2)), -2);
    assert_elements(tch_module_forward(s, relu, vector(2)), 2);
}
END_TEST

static bool leave_parent(tch_scope *temporary, tch_module *self, tch_tensor **inputs, size_t count,
                         void *parent)
{
    (void)self, (void)inputs, (void)count;
    return tch_module_register_module(temporary, parent, "0", tch_nn_identity(temporary)) == TCH_OK;
}

TEST(a_running_module_outlives_its_replacement)
{
    tch_module *net = tch_nn_sequential(s, TCH_EMPTY(tch_modules));
    tch_scope *brief = tch_scope_open(s);
    tch_module *doubler = tch_module_new(brief, "Twice", twice, NULL, NULL);
    tch_module_register_forward_pre_hook(brief, doubler, leave_parent, net, NULL);
    tch_nn_append(brief, net, doubler);
    tch_scope_close(brief);
    assert_elements(tch_module_forward(s, net, vector(3)), 6);
    assert_elements(tch_module_forward(s, net, vector(3)), 3);
}
END_TEST

TEST(depth_is_limited_from_either_end)
{
    tch_module *inner = tch_nn_sequential(s, TCH_EMPTY(tch_modules));
    tch_module *outer = inner;
    for (int depth = 1; depth < TCH_MAX_MODULE_DEPTH; depth++)
        outer = tch_nn_sequential(s, TCH_MODULES(outer));
    assert_elements(tch_module_forward(s, tch_module_clone(s, outer), vector(1)), 1);
    tch_nn_sequential(s, TCH_MODULES(outer));
    assert_fails(s, TCH_ERR_RANGE, "nested only 256 deep");
    tch_nn_append(s, inner, tch_nn_relu(s));
    assert_fails(s, TCH_ERR_RANGE, "nested only 256 deep");
}
END_TEST

TEST(a_module_with_countless_paths_is_refused)
{
    tch_module *m = tch_nn_relu(s);
    for (int i = 0; i < 60; i++)
        m = tch_nn_module_list(s, TCH_MODULES(m, m));
    ck_assert_uint_eq(tch_module_parameters(s, m).count, 0);
    assert_fails(s, TCH_ERR_RANGE, "more than 4194304 members");
}
END_TEST

TEST(a_network_made_in_inference_mode_can_be_trained)
{
    tch_scope *inference = tch_scope_open(s);
    tch_scope_set_inference(inference, true);
    tch_module *norm = tch_keep(s, tch_nn_batch_norm1d(inference, 1, NULL));
    tch_module_register_parameter(inference, norm, "bias", tch_ones(inference, TCH_INTS(1)));
    tch_scope_close(inference);
    tch_backward(
        s, tch_sum(s, tch_module_forward(s, norm, tch_reshape(s, vector(1, 3), TCH_INTS(2, 1)))));
    assert_elements(tch_tensor_grad(s, tch_module_parameter(s, norm, "bias")), 2);
    assert_elements(tch_module_buffer(s, norm, "num_batches_tracked"), 1);
}
END_TEST

typedef struct {
    tch_module *net;
    tch_tensor *input, *expected;
    int agreements;
} request;

enum {
    REQUESTS = 20
};

static void *serve(void *data)
{
    request *r = data;
    for (int i = 0; i < REQUESTS; i++) {
        tch_scope *own = tch_scope_open_isolated(s);
        tch_module *wrapped = tch_nn_sequential(own, TCH_MODULES(r->net));
        r->agreements += tch_equal(own, tch_module_forward(own, wrapped, r->input), r->expected);
        tch_scope_close(own);
    }
    return NULL;
}

TEST(threads_share_a_module_in_eval_mode)
{
    tch_nn_transformer_layer_options small = TCH_NN_TRANSFORMER_LAYER_OPTIONS_INIT;
    small.dim_feedforward = 16;
    tch_module *net =
        tch_nn_sequential(s, TCH_MODULES(tch_nn_lstm(s, 4, 8, NULL),
                                         tch_nn_transformer_encoder_layer(s, 8, 2, &small),
                                         tch_nn_batch_norm1d(s, 3, NULL),
                                         tch_module_new(s, "Twice", twice, NULL, NULL)));
    tch_module_set_training(s, net, false);
    tch_scope_set_threads(s, 1);
    tch_tensor *input = tch_randn(s, TCH_INTS(5, 3, 4));
    tch_tensor *expected = tch_module_forward(s, net, input);
    request requests[4];
    pthread_t threads[COUNT_OF(requests)];
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        requests[i] = (request){net, input, expected, 0};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, serve, &requests[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        pthread_join(threads[i], NULL);
        ck_assert_int_eq(requests[i].agreements, REQUESTS);
    }
}
END_TEST

static void train_one_step(tch_scope *outer)
{
    TCH_SCOPE(step, outer);
    tch_nn_transformer_layer_options small = TCH_NN_TRANSFORMER_LAYER_OPTIONS_INIT;
    small.dim_feedforward = 8;
    small.dropout = 0;
    tch_module *net = tch_nn_sequential(
        step, TCH_MODULES(tch_nn_conv2d(step, 1, 4, TCH_INTS(2), NULL),
                          tch_nn_batch_norm2d(step, 4, NULL),
                          tch_nn_max_pool2d(step, TCH_INTS(2), NULL), tch_nn_flatten(step, NULL),
                          tch_nn_unflatten(step, 1, TCH_INTS(4, 9)), tch_nn_lstm(step, 9, 4, NULL),
                          tch_nn_transformer_encoder_layer(step, 4, 2, &small)));
    net = tch_module_clone(step, net);
    tch_backward(
        step, tch_sum(step, tch_module_forward(step, net, tch_rand(step, TCH_INTS(8, 1, 7, 7)))));
    tch_clip_grad_norm_(step, tch_module_parameters(step, net), 1e-9);
}

TEST(memory_may_run_out_at_any_point_of_a_step)
{
    tch_scope_set_threads(s, 1);
    int failures = 0;
    for (int64_t budget = 1;; budget += 512, failures++) {
        tch_memory_set_max_bytes(budget);
        train_one_step(s);
        tch_memory_set_max_bytes(0);
        if (tch_scope_status(s) == TCH_OK)
            break;
        assert_fails(s, TCH_ERR_MEMORY, "");
        ck_assert_int_eq(tch_memory_total_bytes(), 0);
    }
    ck_assert_int_gt(failures, 50);
}
END_TEST

TEST(every_path_leads_to_its_module)
{
    tch_module *net =
        tch_nn_sequential(s, TCH_MODULES(tch_nn_sequential(s, TCH_MODULES(tch_nn_relu(s)))));
    tch_strings paths = tch_module_paths(s, net);
    ck_assert_uint_eq(paths.count, 3);
    for (size_t i = 0; i < paths.count; i++)
        ck_assert_ptr_eq(tch_module_child(s, net, paths.data[i]),
                         tch_module_modules(s, net).data[i]);
}
END_TEST

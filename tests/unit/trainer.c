/* When a trainer captures and replays. The "meta" device has graphs, and computes nothing. */
#include "support.h"

typedef struct setup setup;
struct setup {
    tch_module *net;
    tch_optimizer *optimizer;
    tch_trainer *trainer;
    tch_tensor *outside; /* which the callback reads */
    int calls;
    void (*also)(tch_scope *scope, setup *x, tch_tensor *input);
};

static bool compute(tch_scope *scope, tch_module *m, tch_tensors inputs, tch_tensor **outputs,
                    void *context)
{
    setup *x = context;
    x->calls++;
    tch_tensor *y = tch_module_forward(scope, m, inputs.data[0]);
    outputs[0] = tch_sum(scope, tch_mul(scope, y, x->outside));
    tch_backward(scope, outputs[0]);
    if (x->also != NULL)
        x->also(scope, x, inputs.data[0]);
    return true;
}

static void set_up(setup *x, const char *device)
{
    tch_scope_set_device(s, device);
    *x = (setup){.net = tch_nn_sequential(s, TCH_MODULES(tch_nn_linear(s, 3, 2, NULL)))};
    x->outside = tch_keep(s, tch_ones(s, TCH_INTS(2)));
    x->optimizer = tch_optim_adamw(s, tch_module_parameters(s, x->net), 0.1, NULL);
    x->trainer = tch_trainer_new(s, x->net, x->optimizer, 1, compute, x, NULL);
}

/* Takes steps on batches of `rows`, and returns how many were replays. */
static int64_t replays_in(setup *x, int steps, int64_t rows)
{
    TCH_SCOPE(inner, s);
    int64_t before = tch_trainer_count(inner, x->trainer, TCH_TRAINER_REPLAYS);
    for (int i = 0; i < steps; i++) {
        tch_tensors outputs =
            tch_trainer_step(inner, x->trainer, TCH_TENSORS(tch_ones(inner, TCH_INTS(rows, 3))));
        ck_assert_msg(outputs.count == 1, "%s", tch_scope_message(inner));
        ck_assert_uint_eq(tch_tensor_shape(inner, outputs.data[0]).count, 0);
    }
    return tch_trainer_count(inner, x->trainer, TCH_TRAINER_REPLAYS) - before;
}

static int64_t steps_taken(const setup *x)
{
    return tch_tensor_item_int(
        s, tch_state_get(s, tch_optimizer_state(s, x->optimizer), "state.1.step"));
}

#define assert_reason(x, text)                                               \
    ck_assert_msg(strstr(tch_trainer_describe(s, (x)->trainer), text), "%s", \
                  tch_trainer_describe(s, (x)->trainer))

TEST_IF(!has_graphs(), a_libtorch_that_is_too_old_for_graphs_is_named)
{
    setup x;
    set_up(&x, "meta");
    /* The step itself may fail, as that libtorch has few kernels for "meta". */
    tch_trainer_step(s, x.trainer, TCH_TENSORS(tch_empty(s, TCH_INTS(4, 3))));
    tch_scope_status(s);
    tch_scope_clear_error(s);
    assert_reason(&x, "libtorch 2.4");
    ck_assert_int_eq(tch_trainer_count(s, x.trainer, TCH_TRAINER_CAPTURES), 0);
}
END_TEST

TEST(the_cpu_runs_the_callback_at_every_step)
{
    setup x;
    set_up(&x, "cpu");
    ck_assert_int_eq(replays_in(&x, 6, 4), 0);
    ck_assert_int_eq(x.calls, 6);
    ck_assert_int_eq(steps_taken(&x), 6);
    assert_reason(&x, "only a GPU");
}
END_TEST

TEST_IF(has_graphs(), steps_that_repeat_are_replayed_and_each_counts_once)
{
    setup x;
    set_up(&x, "meta");
    ck_assert_int_eq(replays_in(&x, 10, 4), 7);
    ck_assert_int_eq(x.calls, 4);
    ck_assert_int_eq(steps_taken(&x), 10);
    ck_assert_str_eq(tch_trainer_describe(s, x.trainer), "replayed");

    /* None of these costs the graph: a new rate, each epoch's short batch, removing the gradients,
     * and another handle for the same bias. */
    for (int epoch = 0; epoch < 8; epoch++) {
        tch_optimizer_set_lr(s, x.optimizer, 0.01 * epoch);
        ck_assert_int_eq(replays_in(&x, 1, 3), 0);
        tch_optimizer_zero_grad(s, x.optimizer);
        tch_value *bias = tch_value_from_tensor(s, tch_module_parameter(s, x.net, "0.bias"));
        tch_module_register_parameter(s, tch_module_child(s, x.net, "0"), "bias",
                                      tch_value_to_tensor(s, bias));
        ck_assert_int_eq(replays_in(&x, 2, 4), 2);
    }
    ck_assert(tch_tensor_grad(s, tch_module_parameters(s, x.net).data[0]) != tch_tensor_none());
    ck_assert_int_eq(steps_taken(&x), 34);
    ck_assert_int_eq(tch_trainer_count(s, x.trainer, TCH_TRAINER_CAPTURES), 1);
    ck_assert_int_eq(tch_trainer_count(s, x.trainer, TCH_TRAINER_EAGER_STEPS), 11);
}
END_TEST

enum {
    CHANGE_COUNT = 15
};

static bool leave_gradient(tch_scope *scope, tch_grad_hook *self, tch_tensor *grad,
                           tch_tensor **replacement, void *context)
{
    (void)scope, (void)self, (void)context;
    *replacement = grad;
    return true;
}

static void change(setup *x, int which)
{
    tch_tensors parameters = tch_module_parameters(s, x->net);
    switch (which) {
    case 0:
        tch_module_set_training(s, x->net, false);
        break;
    case 1:
        tch_optimizer_set_option(s, x->optimizer, 0, "beta1", 0.5);
        break;
    case 2:
        tch_optimizer_load_state(s, x->optimizer, tch_optimizer_state(s, x->optimizer));
        break;
    case 3:
        tch_tensor_set_requires_grad(s, parameters.data[0], false);
        break;
    case 4:
        tch_nn_append(s, x->net, tch_nn_identity(s));
        break;
    case 5:
        tch_manual_seed(s, 1);
        break;
    case 6:
        tch_trainer_forget(s, x->trainer);
        break;
    case 7: /* A tensor that the graph reads moves to other memory. */
        tch_set_(s, x->outside, tch_zeros(s, TCH_INTS(2)));
        break;
    case 8: /* One parameter gets ahead of the other, whose count it shares in the graph. */
        tch_tensor_set_grad(s, parameters.data[0], tch_tensor_none());
        tch_optimizer_step(s, x->optimizer);
        break;
    case 9:
        tch_tensor_register_hook(s, parameters.data[0], leave_gradient, NULL, NULL);
        break;
    case 10:
        tch_model_set_training(s, tch_model_compile(s, "def forward(self):\n  pass"), true);
        break;
    case 11:
        tch_module_set_training(s, tch_module_child(s, x->net, "0"), false);
        break;
    case 12: /* The old weight lives on in the optimizer, so only the module shows the change. */
        tch_module_register_parameter(s, tch_module_child(s, x->net, "0"), "weight",
                                      tch_zeros(s, TCH_INTS(2, 3)));
        break;
    case 13:
        tch_backend_set(s, TCH_BACKEND_TF32_MATMUL, true);
        break;
    default:
        tch_optimizer_add_group(s, x->optimizer, TCH_TENSORS(tch_ones(s, TCH_INTS(1))));
    }
}

TEST_IF(has_graphs(), a_change_that_a_replay_would_miss_ends_the_graph)
{
    for (int which = 0; which < CHANGE_COUNT; which++) {
        setup x;
        set_up(&x, "meta");
        ck_assert_int_eq(replays_in(&x, 4, 4), 1);
        change(&x, which);
        ck_assert_msg(replays_in(&x, 1, 4) == 0, "change %d was missed", which);
        ck_assert_msg(replays_in(&x, 6, 4) > 0, "change %d stopped all replays", which);
        ck_assert_int_eq(steps_taken(&x), 11 + (which == 8));
    }
}
END_TEST

TEST_IF(has_graphs(), a_result_from_before_a_capture_still_leads_to_its_parameters)
{
    setup x;
    set_up(&x, "meta");
    tch_tensor *bias = tch_module_parameter(s, x.net, "0.bias");
    tch_tensor *earlier = tch_sum(s, bias);
    ck_assert_int_eq(replays_in(&x, 5, 4), 2);
    tch_tensor_set_grad(s, bias, tch_tensor_none());
    tch_backward(s, earlier);
    ck_assert_int_eq(tch_tensor_numel(s, tch_tensor_grad(s, bias)), 2);
}
END_TEST

TEST_IF(has_graphs(), a_tensor_that_is_replaced_before_each_step_wastes_few_captures)
{
    setup x;
    set_up(&x, "meta");
    for (int i = 0; i < 70; i++) {
        {
            TCH_SCOPE(inner, s);
            x.outside = tch_replace(s, x.outside, tch_ones(inner, TCH_INTS(2)));
        }
        int calls = x.calls;
        replays_in(&x, 1, 4);
        ck_assert_int_eq(x.calls, calls + 1);
    }
    ck_assert_int_eq(tch_trainer_count(s, x.trainer, TCH_TRAINER_CAPTURES), 5);
}
END_TEST

static void copies_from_the_cpu(tch_scope *scope, setup *x, tch_tensor *input)
{
    (void)x, (void)input;
    tch_tensor_from_data(scope, &(float){1}, sizeof(float), TCH_FLOAT32, TCH_INTS(1));
}

static void draws_on_the_cpu(tch_scope *scope, setup *x, tch_tensor *input)
{
    (void)x, (void)input;
    tch_scope_set_device(scope, "cpu");
    tch_rand(scope, TCH_EMPTY(tch_ints));
}

static void waits(tch_scope *scope, setup *x, tch_tensor *input)
{
    (void)x, (void)input;
    tch_stream_synchronize(scope, tch_scope_stream(scope));
}

static void chooses_a_stream(tch_scope *scope, setup *x, tch_tensor *input)
{
    (void)x, (void)input;
    tch_scope_set_stream(scope, tch_stream_new(scope));
}

static void writes_to_its_input(tch_scope *scope, setup *x, tch_tensor *input)
{
    (void)x;
    tch_mul_(scope, input, input);
}

static void carries_state(tch_scope *scope, setup *x, tch_tensor *input)
{
    (void)input;
    x->outside = tch_replace(s, x->outside, tch_neg(scope, x->outside));
}

static void fails_when_captured(tch_scope *scope, setup *x, tch_tensor *input)
{
    (void)input;
    if (x->calls == 4)
        tch_scope_fail(scope, TCH_ERR_MEMORY, "no room for a graph");
}

TEST_IF(has_graphs(), a_step_that_cannot_be_replayed_still_trains_once_and_says_why)
{
    static const struct {
        void (*also)(tch_scope *, setup *, tch_tensor *);
        const char *reason;
        int calls;
    } cases[] = {
        {copies_from_the_cpu, "uses a tensor on cpu", 8},
        {draws_on_the_cpu, "uses a tensor on cpu", 8},
        {waits, "waits for a stream", 8},
        {chooses_a_stream, "chooses a stream", 8},
        {writes_to_its_input, "changes an input", 9},
        {carries_state, "replaces a tensor", 9},
        {fails_when_captured, "no room for a graph", 9},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setup x;
        set_up(&x, "meta");
        x.outside = tch_replace(s, NULL, x.outside);
        x.also = cases[i].also;
        ck_assert_msg(replays_in(&x, 8, 4) == 0, "case %zu was replayed", i);
        assert_reason(&x, cases[i].reason);
        ck_assert_int_eq(x.calls, cases[i].calls);
        ck_assert_int_eq(steps_taken(&x), 8);
    }
    ck_assert_str_eq(logged(), "");
}
END_TEST

static void steps_itself(tch_scope *scope, setup *x, tch_tensor *input)
{
    tch_trainer_step(scope, x->trainer, TCH_TENSORS(input));
}

static void changes_the_rate(tch_scope *scope, setup *x, tch_tensor *input)
{
    (void)input;
    tch_optimizer_set_lr(scope, x->optimizer, 1);
}

static void leaves_no_gradients(tch_scope *scope, setup *x, tch_tensor *input)
{
    (void)input;
    tch_optimizer_zero_grad(scope, x->optimizer);
}

TEST(a_callback_that_a_gpu_could_not_replay_is_refused_on_the_cpu_too)
{
    setup x;
    set_up(&x, "cpu");
    tch_tensors batch = TCH_TENSORS(tch_ones(s, TCH_INTS(4, 3)));
    x.also = steps_itself;
    tch_trainer_step(s, x.trainer, batch);
    assert_fails(s, TCH_ERR_ARGUMENT, "own callback");
    x.also = changes_the_rate;
    tch_trainer_step(s, x.trainer, batch);
    assert_fails(s, TCH_ERR_ARGUMENT, "between steps");
    x.also = leaves_no_gradients;
    ck_assert_uint_eq(tch_trainer_step(s, x.trainer, batch).count, 0);
    assert_fails(s, TCH_ERR_ARGUMENT, "tch_backward");
    ck_assert_int_eq(steps_taken(&x), 0);

    int destructions = 0;
    tch_optimizer *lbfgs = tch_optim_lbfgs(s, tch_module_parameters(s, x.net), 1, NULL);
    tch_trainer_new(s, x.net, lbfgs, 1, compute, &destructions, count_destruction);
    assert_fails(s, TCH_ERR_ARGUMENT, "tch_optimizer_step_with");
    ck_assert_int_eq(destructions, 1);
}
END_TEST

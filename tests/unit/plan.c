/* Plans of callbacks, the caller's buffers, and threads. */
#include <pthread.h>

#include "support.h"

typedef struct {
    tch_tensor *weight;
    tch_plan *inner;
    int calls, destructions;
} function_state;

static void count_end(void *context)
{
    ((function_state *)context)->destructions++;
}

/* The sum and the weighted difference of two inputs. */
static bool sum_and_difference(tch_scope *scope, tch_tensors in, tch_tensor **out, void *context)
{
    function_state *state = context;
    state->calls++;
    out[0] = tch_add(scope, in.data[0], in.data[1]);
    out[1] = tch_mul(scope, tch_sub(scope, in.data[0], in.data[1]), state->weight);
    return true;
}

static tch_plan *plan_of_two(function_state *state)
{
    return tch_plan_from_callback(s, TCH_TENSORS(vector(0, 0), vector(0, 0)), 2, NULL,
                                  sum_and_difference, state, NULL);
}

static tch_tensor *borrow(float *data, int64_t count)
{
    return tch_tensor_borrow(s, data, (size_t)count * sizeof *data, TCH_FLOAT32, TCH_INTS(count),
                             TCH_ABSENT(tch_ints), NULL, NULL);
}

TEST(a_callback_is_called_once_and_results_stay)
{
    function_state state = {.weight = vector(1, 10)};
    tch_plan *p = plan_of_two(&state);
    tch_tensors first = tch_plan_run(s, p, TCH_TENSORS(vector(5, 6), vector(1, 2)));
    tch_tensors second = tch_plan_run(s, p, TCH_TENSORS(vector(1, 1), vector(2, 3)));
    assert_elements(first.data[0], 6, 8);
    assert_elements(first.data[1], 4, 40);
    assert_elements(second.data[1], -1, -20);
    ck_assert_int_eq(state.calls, 1);
    ck_assert_ptr_nonnull(strstr(tch_plan_describe(s, p, first), "sub mul"));
}
END_TEST

TEST(a_borrowed_weight_is_read_at_each_run)
{
    static float weight[] = {1, 1};
    function_state state = {.weight = borrow(weight, 2)};
    tch_plan *p = plan_of_two(&state);
    weight[1] = 3;
    assert_elements(tch_plan_run(s, p, TCH_TENSORS(vector(5, 6), vector(1, 2))).data[1], 4, 12);
    ck_assert_int_eq(state.calls, 1);
}
END_TEST

TEST(outputs_may_be_the_inputs_or_a_weight_or_have_gaps)
{
    static float weight[] = {1, 2};
    function_state state = {.weight = borrow(weight, 2)};
    tch_plan *p = plan_of_two(&state);
    tch_tensor *a = vector(5, 6);
    tch_tensor *b = vector(1, 2);
    tch_plan_run_into(s, p, TCH_TENSORS(a, b), TCH_TENSORS(a, b));
    assert_elements(a, 6, 8);
    assert_elements(b, 4, 8);

    tch_tensor *difference = vector(0, 0);
    tch_plan_run_into(s, p, TCH_TENSORS(a, b), TCH_TENSORS(state.weight, difference));
    assert_elements(state.weight, 10, 16);
    assert_elements(difference, 2, 0);

    tch_tensor *both = tch_zeros(s, TCH_INTS(2, 2));
    tch_plan_run_into(s, p, TCH_TENSORS(a, b), tch_unbind_with(s, both, 1));
    assert_elements(both, 10, 20, 16, 0);
    ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_EAGER_RUNS), 0);
}
END_TEST

TEST(outputs_that_do_not_fit_are_refused_and_untouched)
{
    function_state state = {.weight = vector(1)};
    tch_plan *p = plan_of_two(&state);
    /* The first shape is planned, and the others are not. */
    for (int64_t size = 2; size < 4; size++) {
        tch_tensor *x = tch_ones(s, TCH_INTS(size));
        tch_tensor *out = tch_zeros(s, TCH_INTS(size));
        tch_plan_run_into(s, p, TCH_TENSORS(x, x), TCH_TENSORS(out, vector(0)));
        assert_fails(s, TCH_ERR_RANGE, "but the tensor for it has [1]");
        tch_plan_run_into(s, p, TCH_TENSORS(x, x),
                          TCH_TENSORS(out, tch_tensor_to_dtype(s, out, TCH_FLOAT64)));
        assert_fails(s, TCH_ERR_TYPE, "output 1 is float32");
        tch_plan_run_into(s, p, TCH_TENSORS(x, x), TCH_TENSORS(out));
        assert_fails(s, TCH_ERR_RANGE, "has 2 outputs, not 1");
        ck_assert_double_eq(tch_tensor_item(s, tch_sum(s, out)), 0);
    }
}
END_TEST

static bool scale_by_value(tch_scope *scope, tch_tensors in, tch_tensor **out, void *context)
{
    function_state *state = context;
    tch_tensor *read = tch_sum(scope, state->weight != NULL ? state->weight : in.data[0]);
    out[0] = tch_mul_scalar(scope, in.data[0], TCH_FLOAT(tch_tensor_item(scope, read)));
    return true;
}

TEST(a_callback_may_read_a_weight_but_not_an_input)
{
    function_state state = {0};
    ck_assert_ptr_null(tch_plan_from_callback(s, TCH_TENSORS(vector(1, 2)), 1, NULL, scale_by_value,
                                              &state, count_end));
    assert_fails(s, TCH_ERR_ARGUMENT, "the callback reads the value of a tensor");
    ck_assert_int_eq(state.destructions, 1);

    state.weight = vector(1, 2);
    tch_plan *p =
        tch_plan_from_callback(s, TCH_TENSORS(vector(1, 2)), 1, NULL, scale_by_value, &state, NULL);
    assert_elements(tch_plan_forward(s, p, vector(1, 2)), 3, 6);
    tch_neg_(s, state.weight);
    assert_elements(tch_plan_forward(s, p, vector(1, 2)), -3, -6);
    ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_EAGER_RUNS), 0);
}
END_TEST

/* As many programs do, it takes no account of errors. */
static bool double_in_c(tch_scope *scope, tch_tensors in, tch_tensor **out, void *context)
{
    (void)context;
    const float *x = tch_tensor_data(scope, in.data[0]);
    out[0] = tch_empty_like(scope, in.data[0]);
    *(float *)tch_tensor_data(scope, out[0]) = 2 * *x;
    return true;
}

TEST(a_callback_with_a_kernel_of_its_own_runs_eagerly)
{
    tch_plan *p =
        tch_plan_from_callback(s, TCH_TENSORS(vector(1)), 1, NULL, double_in_c, NULL, NULL);
    assert_elements(tch_plan_forward(s, p, vector(50)), 100);
    ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_FALLBACKS), 1);
    ck_assert_ptr_nonnull(strstr(tch_plan_describe(s, p, TCH_TENSORS(vector(1))), "address"));
}
END_TEST

static bool sum_bags(tch_scope *scope, tch_tensors in, tch_tensor **out, void *table)
{
    out[0] =
        tch_functional_embedding_bag(scope, in.data[0], table, in.data[1], tch_tensor_none(), NULL);
    return true;
}

static tch_tensor *indices(tch_tensor *numbers)
{
    return tch_tensor_to_dtype(s, numbers, TCH_INT64);
}

TEST(offsets_are_checked_at_each_replay)
{
    tch_tensor *ids = indices(vector(0, 1, 2));
    tch_plan *p = tch_plan_from_callback(s, TCH_TENSORS(ids, indices(vector(0, 1))), 1, NULL,
                                         sum_bags, tch_unsqueeze(s, vector(2, 4, 9), 1), NULL);
    assert_elements(tch_plan_run(s, p, TCH_TENSORS(ids, indices(vector(0, 2)))).data[0], 3, 9);
    ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_EAGER_RUNS), 0);
    tch_plan_run(s, p, TCH_TENSORS(ids, indices(vector(0, 4))));
    assert_fails(s, TCH_ERR_RANGE, "'offsets' must be at most 3, not 4");
    /* The kernel refuses, and an eager run finds the message. */
    ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_EAGER_RUNS), 1);
}
END_TEST

/* Each of these looks at a value, which is no fault of the callback's. */
static bool use_reading_part(tch_scope *scope, tch_tensors in, tch_tensor **out, void *model)
{
    tch_tensor *x = in.data[0];
    out[0] = model == NULL
                 ? tch_gaussian_nll_loss(scope, x, x, tch_exp(scope, x), false, 0, TCH_TAG_NONE)
                 : tch_value_to_tensor(scope,
                                       tch_model_call(scope, model, "forward",
                                                      TCH_VALUES(tch_value_from_tensor(scope, x))));
    return true;
}

TEST(a_callback_is_not_refused_for_what_a_loss_or_a_model_reads)
{
    tch_model *halves =
        tch_model_compile(s, "def forward(self, x):\n  return x / 2 if bool(x > 1) else x\n");
    for (int i = 0; i < 2; i++) {
        tch_plan *p = tch_plan_from_callback(s, TCH_TENSORS(vector(0)), 1, NULL, use_reading_part,
                                             i == 0 ? halves : NULL, NULL);
        assert_elements(tch_plan_forward(s, p, vector(4)), 2);
    }
}
END_TEST

/* Makes its weight at the first call. With `calls` negative, it goes on to keep its result there.
 */
static bool keep_state(tch_scope *scope, tch_tensors in, tch_tensor **out, void *context)
{
    function_state *state = context;
    if (state->weight == NULL)
        state->weight = tch_keep(s, tch_ones(scope, TCH_INTS(1)));
    out[0] = tch_add(scope, in.data[0], state->weight);
    if (state->calls < 0)
        state->weight = tch_keep(s, out[0]);
    return true;
}

TEST(a_callback_may_keep_a_weight_but_not_a_result)
{
    function_state state = {0};
    tch_plan *p =
        tch_plan_from_callback(s, TCH_TENSORS(vector(0)), 1, NULL, keep_state, &state, NULL);
    for (int weight = 1; weight < 4; weight++) {
        tch_fill_scalar_(s, state.weight, TCH_INT(weight));
        assert_elements(tch_plan_forward(s, p, vector(10)), 10 + weight);
    }
    ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_EAGER_RUNS), 0);
    state.calls = -1;
    tch_plan_from_callback(s, TCH_TENSORS(vector(0)), 1, NULL, keep_state, &state, NULL);
    assert_fails(s, TCH_ERR_ARGUMENT, "the callback keeps a tensor that depends on its inputs");
}
END_TEST

static bool run_inner(tch_scope *scope, tch_tensors in, tch_tensor **out, void *context)
{
    function_state *state = context;
    tch_tensor *ones = tch_ones_like(scope, in.data[0]);
    out[0] = tch_plan_run(scope, state->inner, TCH_TENSORS(in.data[0], ones)).data[1];
    return true;
}

TEST(a_plan_sees_through_one_inside_it)
{
    function_state state = {.weight = vector(1, 10)};
    state.inner = plan_of_two(&state);
    tch_plan *p =
        tch_plan_from_callback(s, TCH_TENSORS(vector(0, 0)), 1, NULL, run_inner, &state, NULL);
    assert_elements(tch_plan_forward(s, p, vector(3, 4)), 2, 30);
    ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_STEPS), 1);
}
END_TEST

static bool seed_and_draw(tch_scope *scope, tch_tensors in, tch_tensor **out, void *context)
{
    tch_scope_set_generator(scope, context);
    out[0] = tch_add(scope, in.data[0], tch_rand(scope, TCH_INTS(1)));
    return true;
}

TEST(a_callback_with_its_own_generator_runs_eagerly)
{
    tch_plan *p = tch_plan_from_callback(s, TCH_TENSORS(vector(0)), 1, NULL, seed_and_draw,
                                         tch_generator_new(s, 7), NULL);
    tch_scope_set_generator(s, tch_generator_new(s, 7));
    for (int i = 0; i < 2; i++)
        ck_assert(tch_equal(s, tch_plan_forward(s, p, vector(0)), tch_rand(s, TCH_INTS(1))));
}
END_TEST

TEST(bad_options_are_refused)
{
    tch_module *m = tch_nn_relu(s);
    tch_plan_options options;
    tch_plan_options_init(&options, sizeof options);
    options.max_shapes = 0;
    tch_plan_from_module(s, m, TCH_ABSENT(tch_tensors), &options);
    assert_fails(s, TCH_ERR_RANGE, "'max_shapes' must be from 1 to 1024, not 0");
    options.precision = TCH_INT16;
    tch_plan_from_module(s, m, TCH_ABSENT(tch_tensors), &options);
    assert_fails(s, TCH_ERR_ARGUMENT, "'precision'");
    options.method = "encode";
    tch_plan_from_module(s, m, TCH_ABSENT(tch_tensors), &options);
    assert_fails(s, TCH_ERR_ARGUMENT, "'method' is for models only");
}
END_TEST

enum {
    THREADS = 4,
    SHAPES = 5
};

typedef struct {
    tch_plan *plan;
    tch_tensor *inputs[SHAPES], *expected[SHAPES];
    _Atomic int started, wrong;
} shared_plan;

static void *run_all_shapes(void *data)
{
    shared_plan *shared = data;
    tch_scope *scope = tch_scope_open(NULL);
    tch_scope_set_threads(scope, 1);
    for (int i = shared->started++; i < 400; i++, tch_scope_reset(scope)) {
        int shape = i / 80;
        tch_tensor *error =
            tch_sub(scope, tch_plan_forward(scope, shared->plan, shared->inputs[shape]),
                    shared->expected[shape]);
        shared->wrong += !(tch_tensor_item(scope, tch_max(scope, tch_abs(scope, error))) < 1e-5);
    }
    shared->wrong += tch_scope_close(scope) != TCH_OK;
    return NULL;
}

TEST(threads_share_a_plan_while_it_replaces_shapes)
{
    tch_module *net =
        tch_nn_sequential(s, TCH_MODULES(tch_nn_linear(s, 8, 32, NULL), tch_nn_tanh(s),
                                         tch_nn_linear(s, 32, 4, NULL)));
    tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
    options.max_shapes = 3;
    shared_plan shared = {.plan = tch_plan_from_module(s, net, TCH_ABSENT(tch_tensors), &options)};
    for (int i = 0; i < SHAPES; i++) {
        shared.inputs[i] = tch_randn(s, TCH_INTS(1 + 7 * i, 8));
        shared.expected[i] = tch_detach(s, tch_module_forward(s, net, shared.inputs[i]));
    }
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run_all_shapes, &shared);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(shared.wrong, 0);
    ck_assert_int_gt(tch_plan_count(s, shared.plan, TCH_PLAN_RECORDINGS), 3);
    ck_assert_int_eq(tch_plan_count(s, shared.plan, TCH_PLAN_SHAPES), 3);
}
END_TEST

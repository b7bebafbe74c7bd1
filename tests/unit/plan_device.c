/* When a plan is a graph. The "meta" device has graphs, and computes nothing. */
#include "support.h"

typedef struct {
    tch_tensor *weight;
    int calls;
    bool uses_the_cpu;
} network;

static bool compute(tch_scope *scope, tch_tensors inputs, tch_tensor **outputs, void *context)
{
    network *n = context;
    n->calls++;
    if (n->uses_the_cpu)
        tch_tensor_from_data(scope, (float[]){1, 2}, 2 * sizeof(float), TCH_FLOAT32, TCH_INTS(2));
    outputs[0] = tch_mul(scope, inputs.data[inputs.count - 1], n->weight);
    return true;
}

static void assert_described(tch_plan *p, tch_tensors inputs, const char *text)
{
    const char *description = tch_plan_describe(s, p, inputs);
    ck_assert_msg(description != NULL, "%s", tch_scope_message(s));
    ck_assert_msg(strstr(description, text) != NULL, "%s", description);
}

TEST(a_plan_on_a_device_is_captured_once_and_follows_its_weight)
{
    tch_scope_set_device(s, "meta");
    network n = {.weight = tch_ones(s, TCH_INTS(3))};
    tch_tensors inputs = TCH_TENSORS(tch_tensor_none(), tch_ones(s, TCH_INTS(2, 3)));
    tch_plan *p = tch_plan_from_callback(s, inputs, 1, NULL, compute, &n, NULL);
    assert_described(p, inputs, has_graphs() ? "CUDA graph" : "libtorch 2.4");

    int calls = n.calls;
    tch_tensor *y = tch_plan_run(s, p, inputs).data[0];
    ck_assert_str_eq(tch_tensor_device(s, y), "meta");
    ck_assert_int_eq(tch_tensor_numel(s, y), 6);
    tch_mul_(s, n.weight, n.weight);
    tch_plan_run_into(s, p, inputs, TCH_TENSORS(y));
    ck_assert_int_eq(n.calls - calls, has_graphs() ? 0 : 2);
    ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_RECORDINGS), 1);
    tch_plan_run_into(s, p, inputs, TCH_TENSORS(tch_ones(s, TCH_INTS(3))));
    assert_fails(s, TCH_ERR_RANGE, "shape [2, 3]");

    tch_set_data(s, n.weight, tch_ones(s, TCH_INTS(1)));
    tch_plan_run(s, p, inputs);
    ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_RECORDINGS), 2);
}
END_TEST

TEST(a_plan_that_a_graph_could_not_replay_runs_eagerly_and_says_why)
{
    float number = 2;
    network borrowed = {.weight = tch_tensor_borrow(s, &number, sizeof number, TCH_FLOAT32,
                                                    TCH_EMPTY(tch_ints), TCH_ABSENT(tch_ints), NULL,
                                                    NULL)};
    tch_scope_set_device(s, "meta");
    tch_tensors inputs = TCH_TENSORS(tch_ones(s, TCH_INTS(3)));
    tch_plan *p = tch_plan_from_callback(s, inputs, 1, NULL, compute, &borrowed, NULL);
    assert_described(p, inputs, "more than one device");

    network copying = {.weight = inputs.data[0], .uses_the_cpu = true};
    p = tch_plan_from_callback(s, inputs, 1, NULL, compute, &copying, NULL);
    assert_described(p, inputs, "runs eagerly");
    int calls = copying.calls;
    tch_plan_run(s, p, inputs);
    ck_assert_int_eq(copying.calls, calls + 1);
}
END_TEST

TEST_IF(has_graphs(), a_plan_on_a_device_is_captured_again_when_a_backend_switch_changes)
{
    tch_scope_set_device(s, "meta");
    network n = {.weight = tch_ones(s, TCH_INTS(3))};
    tch_plan *p = tch_plan_from_callback(s, TCH_TENSORS(n.weight), 1, NULL, compute, &n, NULL);
    for (int which = 0; which <= TCH_BACKEND_CUDNN_BENCHMARK; which++) {
        tch_backend_set(s, which, tch_backend_get(s, which));
        tch_plan_forward(s, p, n.weight);
        ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_RECORDINGS), 1 + which);
        tch_backend_set(s, which, !tch_backend_get(s, which));
        tch_plan_forward(s, p, n.weight);
        ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_RECORDINGS), 2 + which);
    }
    ck_assert_int_eq(tch_plan_count(s, p, TCH_PLAN_EAGER_RUNS), 0);
}
END_TEST

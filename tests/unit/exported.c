/* Exported programs: lifetimes and threads. tests/oracle compares their results with PyTorch's. */
#include <pthread.h>
#include <stdatomic.h>

#include "support.h"

enum {
    THREADS = 4
};

/* It takes float32[n, 2, 4], and has a batch norm and dropout, in training mode. */
static tch_model *load_classifier(tch_scope *scope)
{
    char path[FILENAME_MAX];
    const char *top = getenv("top_srcdir");
    snprintf(path, sizeof path, "%s/tests/fuzz/corpus/exported/good-training",
             top != NULL ? top : ".");
    return tch_model_load(scope, path);
}

TEST(a_module_and_a_method_outlive_their_exported_program)
{
    tch_scope *inner = tch_scope_open(s);
    tch_model *model = load_classifier(inner);
    tch_model *norm = tch_model_child(s, model, "1");
    tch_function *forward = tch_class_method(s, tch_model_class(inner, model), "forward");
    tch_scope_close(inner);
    tch_model_set_training(s, norm, false);
    assert_elements(tch_state_get(s, tch_model_state(s, norm), "running_var"), 1, 1, 1);

    /* Its weights would be looked for in the slots of whatever it were given. */
    tch_value *x = tch_value_from_tensor(s, tch_zeros(s, TCH_INTS(3, 2, 4)));
    tch_function_call(s, forward, TCH_VALUES(tch_model_to_value(s, norm), x));
    assert_fails(s, TCH_ERR_TYPE, "argument 'self'");
}
END_TEST

/* The process has recorded nothing before, as each case has one to itself. */
TEST(torchscript_runs_beside_a_scheduled_plan)
{
    tch_model *model = load_classifier(s);
    tch_model_set_training(s, model, false);
    tch_plan_from_model(s, model, TCH_TENSORS(tch_zeros(s, TCH_INTS(3, 2, 4))), NULL);
    tch_model *script = tch_model_compile(s, "def forward(self, x):\n    return x * 2\n");
    assert_elements(tch_model_forward(s, script, tch_ones(s, TCH_INTS(2))), 2, 2);
}
END_TEST

typedef struct {
    tch_model *model;
    tch_plan *plan;
    tch_tensor *input, *expected;
    _Atomic int wrong;
} shared_model;

static void *run_often(void *context)
{
    shared_model *shared = context;
    tch_scope *scope = tch_scope_open(NULL);
    for (int i = 0; i < 60; i++, tch_scope_reset(scope)) {
        tch_tensor *y = i % 2 == 0 ? tch_model_forward(scope, shared->model, shared->input)
                                   : tch_plan_forward(scope, shared->plan, shared->input);
        tch_tensor *error = tch_max(scope, tch_abs(scope, tch_sub(scope, y, shared->expected)));
        shared->wrong += !(tch_tensor_item(scope, error) < 1e-5);
    }
    load_classifier(scope);
    shared->wrong += tch_scope_close(scope) != TCH_OK;
    return NULL;
}

TEST(threads_share_an_exported_program_and_its_plan)
{
    shared_model shared = {load_classifier(s), .input = tch_randn(s, TCH_INTS(5, 2, 4))};
    tch_model_set_training(s, shared.model, false);
    shared.plan = tch_plan_from_model(s, shared.model, TCH_ABSENT(tch_tensors), NULL);
    shared.expected = tch_model_forward(s, shared.model, shared.input);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run_often, &shared);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(shared.wrong, 0);
    ck_assert_int_eq(tch_plan_count(s, shared.plan, TCH_PLAN_RECORDINGS), 1);
}
END_TEST

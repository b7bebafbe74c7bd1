/* Each allocation and each use of a file fails in turn. The outcome must be the usual answer or an
 * error that names the cause, and the plan must still work afterwards. */
#include "../faults/inject.h"
#include "support.h"

/* Returns whether the work got as far as the fault. */
typedef bool trial(tch_scope *scope, const char *name, tch_status error);

static void check_outcome(tch_scope *scope, tch_status error, bool was_reached)
{
    tch_status status = tch_scope_status(scope);
    if (status != TCH_OK && status != error)
        printf("# %s\n", tch_scope_message(scope));
    expect(status == TCH_OK || (was_reached && status == error));
    tch_scope_clear_error(scope);
}

static bool try_loading(tch_scope *scope, const char *name, tch_status error)
{
    const char *path = sample_path(scope, name, "pt2");
    inject_resume();
    tch_plan *plan =
        tch_plan_from_model(scope, tch_model_load(scope, path), TCH_ABSENT(tch_tensors), NULL);
    bool was_reached = inject_finish();
    check_outcome(scope, error, was_reached);
    expect(plan == NULL || all_calls_match(scope, plan, name));
    return was_reached;
}

static tch_model *loaded;

static bool try_running(tch_scope *scope, const char *name, tch_status error)
{
    tch_plan *root = tch_plan_from_model(scope, loaded, TCH_ABSENT(tch_tensors), NULL);
    tch_plan *plan = tch_plan_fork(scope, root);
    tch_tensors inputs = sample_tensors(scope, name, 0, "input");
    tch_memory_trim(); /* or tensors would get the blocks of the last try */
    inject_resume();
    tch_plan_run(scope, plan, inputs);
    bool was_reached = inject_finish();
    check_outcome(scope, error, was_reached);
    tch_plan_reset_state(scope, plan);
    expect(call_matches(scope, plan, name, 0, 2e-5));
    return was_reached;
}

static void fail_each(fault_kind kind, trial *try, const char *name)
{
    static bool has_started;
    if (!has_started)
        inject_start(SIZE_MAX);
    has_started = true;
    size_t spared = 0;
    for (bool was_reached = true; was_reached; spared++) {
        TCH_SCOPE(scope, s);
        tch_scope_set_threads(scope, 1);
        inject_plan(kind, spared, spared % 2 == 1);
        was_reached = try(scope, name, kind == FAULT_MEMORY ? TCH_ERR_MEMORY : TCH_ERR_IO);
    }
    expect(spared > 1);
}

TEST(faults_while_loading)
{
    fail_each(FAULT_MEMORY, try_loading, "late_error");
    fail_each(FAULT_FILE, try_loading, "perceptron");
}

TEST(faults_while_running)
{
    static const char *const names[] = {"cache", "scanned", "branches"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        loaded = tch_model_load(s, sample_path(s, names[i], "pt2"));
        fail_each(FAULT_MEMORY, try_running, names[i]);
    }
}

/* As in tests/faults: libzip loses the source that it was making when its own allocation fails. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libzip.so\n";
}

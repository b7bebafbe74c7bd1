/* Once a plan has run, tch_plan_run_into on one thread neither allocates nor takes a lock. */
#include <torchc/scope.h>

#include "../sweep/runner.h"
#include "../sweep/script.h"
#include "inject.h"
#include "scenarios.h"

#define PLANNED(module, input)                                            \
    "net = " module "; module_set_training(net, false); x = [" input "];" \
    "p = plan_from_module(net, x, NULL)"

static const struct {
    const char *name, *setup;
} networks[] = {
    {"a perceptron", PLANNED(PERCEPTRON, "f32[8, 32]")},
    {"a convolutional network", PLANNED(CONVOLUTIONS, "image")},
    {"an LSTM", PLANNED("nn_lstm(4, 16, {num_layers=2})", "f32[3, 2, 4]")},
    {"an exported program with state",
     "m = model_load('corpus/exported/good-writes'); x = [f32[2, 4], f32[2, 4]];"
     "p = plan_from_model(m, x, NULL)"},
};

static void run(size_t item, item_notes *notes)
{
    (void)notes;
    if (!step_begin("%s", networks[item].name))
        return;
    tch_scope *s = step_open_scope();
    script_evaluate(networks[item].setup, NULL);
    script_evaluate("y = plan_run(p, x); plan_run_into(p, x, y)", NULL);
    inject_usage before = inject_usage_so_far();
    script_evaluate("plan_run_into(p, x, y)", NULL);
    inject_usage after = inject_usage_so_far();
    if (tch_scope_status(s) != TCH_OK)
        step_fail("%s", tch_scope_message(s));
    if (before.allocations == 0 || before.locks == 0)
        step_fail("nothing is being counted");
    if (after.allocations != before.allocations || after.locks != before.locks)
        step_fail("allocates %zu times and takes %zu locks", after.allocations - before.allocations,
                  after.locks - before.locks);
    step_close_scope(s, false);
}

static const char *name_of(size_t item)
{
    return networks[item].name;
}

static size_t group_of(size_t item)
{
    (void)item;
    return api_group_count;
}

int main(int argc, char **argv)
{
    runner_start(argc, argv);
    return runner_run(
        &(test_plan){COUNT_OF(networks), name_of, run, group_of, "plans that have run"});
}

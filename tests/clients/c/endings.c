/* Usage: endings live|atexit|workers. Ends in that way, and prints "done" last. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <torchc/torchc.h>

static tch_scope *s;
static tch_model *model;
static tch_module *net;
static tch_plan *plan;

static bool work(tch_scope *own)
{
    tch_tensor *x = tch_ones(own, TCH_INTS(16, 4, 32, 32));
    tch_tensor *y = tch_model_forward(own, model, tch_module_forward(own, net, x));
    return tch_allclose_with(own, tch_plan_forward(own, plan, tch_detach(own, y)),
                             tch_model_forward(own, model, y), 1e-3, 1e-3, false);
}

static void release_at_exit(void)
{
    if (!work(s) || tch_scope_close(s) != TCH_OK || tch_memory_total_count() != 0)
        _Exit(1);
    puts("done");
}

static bool make_example(tch_scope *own, const tch_dataset *self, int64_t index,
                         tch_tensor **example, void *context)
{
    (void)self, (void)context;
    example[0] = tch_full(own, TCH_INTS(1), TCH_INT(index));
    return work(own);
}

int main(int argc, char **argv)
{
    const char *ending = argv[argc - 1];
    /* First, so that it runs after all that the library registers. */
    if (strcmp(ending, "atexit") == 0)
        atexit(release_at_exit);
    s = tch_scope_open(NULL);
    tch_scope_set_threads(s, 2);
    model = tch_model_compile(s, "def forward(self, x):\n  return x.relu() @ x");
    plan = tch_plan_from_model(s, model, TCH_TENSORS(tch_ones(s, TCH_INTS(16, 4, 30, 30))), NULL);
    net = tch_nn_conv2d(s, 4, 4, TCH_INTS(3), NULL);
    tch_backward(s, tch_sum(s, tch_module_forward(s, net, tch_ones(s, TCH_INTS(2, 4, 8, 8)))));
    if (strcmp(ending, "workers") == 0) {
        tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
        options.workers = 3;
        options.prefetch = 1000;
        tch_dataset *endless = tch_dataset_from_callback(s, 1 << 30, 1, make_example, NULL, NULL);
        tch_loader_next(s, tch_loader_new(s, endless, 1, &options), &(tch_tensors){0});
    }
    if (!work(s)) {
        fprintf(stderr, "%s\n", tch_scope_message(s));
        return 1;
    }
    if (strcmp(ending, "atexit") != 0)
        puts("done");
    return 0;
}

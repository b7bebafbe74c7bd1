/* Plans. The first argument, before those of every runner, is "exported" for programs from
 * torch.export, in float32, bfloat16 and int8, or "traced" for the same networks as TorchScript. */
#include <torchc/torchc.h>

#include "network.h"

/* Eight bits of precision, through dozens of layers. */
#define NARROW_TOLERANCE 0.1

typedef struct {
    tch_scope *scope;
    tch_plan *plan;
    tch_tensor *input, *output;
} plan_call;

static void run(void *context)
{
    const plan_call *c = context;
    tch_plan_run_into(c->scope, c->plan, (tch_tensors){&c->input, 1}, (tch_tensors){&c->output, 1});
}

static void time_plan(const network *n, const char *file, const char *who, tch_dtype precision)
{
    tch_scope *s = tch_scope_open(NULL);
    tch_scope_set_threads(s, n->threads);
    tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
    options.precision = precision;
    plan_call c = {s, NULL, tch_tensor_load(s, network_file(n, "input.npy")),
                   tch_zeros(s, (tch_ints){n->output.shape, n->output.rank})};
    c.plan = tch_plan_from_model(s, tch_model_load(s, network_file(n, file)), TCH_TENSORS(c.input),
                                 &options);
    double seconds = time_runs(run, &c);
    int64_t fallbacks = tch_plan_count(s, c.plan, TCH_PLAN_FALLBACKS);
    float *found = malloc(n->output.count * sizeof *found);
    tch_tensor_read(s, c.output, TCH_FLOAT32, found, n->output.count * sizeof *found);
    require(tch_scope_close(s) == TCH_OK, n->title, "the plan failed");

    if (precision != TCH_DTYPE_DEFAULT) {
        printf("%s: in %s, the largest error is %.1e of the largest output\n", n->title,
               tch_dtype_name(precision), check_output(n, found, NARROW_TOLERANCE));
        printf("%s, %s\ttorchc\t%g\n", n->title, tch_dtype_name(precision), seconds);
    } else {
        check_output(n, found, FLOAT32_TOLERANCE);
        if (fallbacks > 0)
            printf("%s: libtorch runs %d of the steps of %s\n", n->title, (int)fallbacks, file);
        report(n->title, who, seconds);
    }
    free(found);
}

static void run_sentence(void *context, int64_t *input, int64_t length)
{
    const plan_call *c = context;
    TCH_SCOPE(s, c->scope);
    tch_plan_forward(s, c->plan,
                     tch_tensor_from_data(s, input, 2 * (size_t)length * sizeof *input, TCH_INT64,
                                          TCH_INTS(2, 1, length)));
}

/* A plan with room for fewer shapes than there are sentences has forgotten each when it returns. */
static void time_sentences(const network *n, const char *who, int32_t max_shapes)
{
    tch_scope *s = tch_scope_open(NULL);
    tch_scope_set_threads(s, n->threads);
    tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
    options.max_shapes = max_shapes;
    plan_call c = {s,
                   .plan = tch_plan_from_model(s, tch_model_load(s, network_file(n, "model.pt2")),
                                               TCH_ABSENT(tch_tensors), &options)};
    report_stream(n, who, time_stream(run_sentence, &c));
    require(tch_plan_count(s, c.plan, TCH_PLAN_RECORDINGS) ==
                    (max_shapes < SENTENCES ? 2 : 1) * (int64_t)SENTENCES &&
                tch_scope_close(s) == TCH_OK,
            n->title, "the lengths were not scheduled as they came");
}

static void time_exported(const network *n)
{
    if (has_stream(n)) {
        time_sentences(n, "torchc", 64);
        time_sentences(n, "torchc, lengths known", SENTENCES);
    }
    time_plan(n, "model.pt2", "torchc", TCH_DTYPE_DEFAULT);
    time_plan(n, "model.pt2", "torchc", TCH_BFLOAT16);
    time_plan(n, "model.pt2", "torchc", TCH_INT8);
}

static void time_traced(const network *n)
{
    time_plan(n, "model.pt", "torchc, traced", TCH_DTYPE_DEFAULT);
}

int main(int argc, char **argv)
{
    require(argc > 2, argv[0], "takes exported or traced, a count of threads, and folders");
    if (strcmp(argv[1], "traced") == 0)
        for_each_network(argc - 1, argv + 1, "model.pt", time_traced);
    else
        for_each_network(argc - 1, argv + 1, "model.pt2", time_exported);
    return 0;
}

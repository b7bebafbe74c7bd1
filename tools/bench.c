/* torchc bench */
#include <time.h>

#include "overwrite.h"
#include "program.h"

enum {
    WARM_UP_RUNS = 3, /* TorchScript optimizes a graph in its second and third run */
    FEWEST_RUNS = 10,
    MOST_TRACED_RUNS = 10,
    MOST_RUNS = 1000000
};

typedef struct {
    model_call call;
    int runs;               /* 0 is as many as fit in a second */
    const char *trace_path; /* or NULL */
} request;

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    request *wanted = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &wanted->call;
    else if (key == 'n')
        wanted->runs = parse_count(state, wanted->call.scope, "--runs", text, MOST_RUNS);
    else if (key == 'T')
        wanted->trace_path = text;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Releasing the result is part of a run. */
static bool time_run(tch_scope *s, route *run, const request *wanted, double *seconds)
{
    double start = seconds_now();
    if (!run(s, &wanted->call))
        return false;
    tch_scope_reset(s);
    *seconds = seconds_now() - start;
    return true;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_time(double seconds)
{
    if (seconds < 1e-3)
        printf(" %8.2f us", seconds * 1e6);
    else
        printf(" %8.2f ms", seconds * 1e3);
}

static void print_row(const request *wanted, const char *title, route *run, double *times)
{
    static const int percentiles[] = {0, 50, 90, 99, 100};
    TCH_SCOPE(s, wanted->call.scope);
    for (int i = 0; i < WARM_UP_RUNS; i++)
        time_run(s, run, wanted, times);
    const double end = seconds_now() + 1;
    int count = 0;
    do {
        if (!time_run(s, run, wanted, &times[count++]))
            return;
    } while (wanted->runs != 0 ? count < wanted->runs
                               : count < FEWEST_RUNS || (count < MOST_RUNS && seconds_now() < end));
    qsort(times, (size_t)count, sizeof *times, compare_times);
    printf("%-8s %7d", title, count);
    /* The least time within which that share of the runs ended. */
    for (size_t i = 0; i < sizeof percentiles / sizeof *percentiles; i++)
        print_time(times[(count * percentiles[i] - 1) / 100]);
    putchar('\n');
}

static void check_trace_path(const model_call *call, const char *path)
{
    tch_scope *s = call->scope;
    refuse_to_overwrite_model(s, path);
    for (size_t i = 0; i < call->input_paths.count; i++) {
        if (is_part_of_input(s, path, call->input_paths.paths[i]))
            fail(s, TCH_ERR_ARGUMENT, "%s is an input, which would be lost: write to another file",
                 printable(s, path));
    }
}

void bench_main(tch_scope *s, int argc, char **argv)
{
    const struct argp_option trace = {
        "trace", 'T', "FILE", 0, "Then profile a few runs, and save a trace for Perfetto", 0};
    const struct argp_option options[] = {
        {"runs", 'n', "COUNT", 0, "Time this many runs (default: as many as fit in a second)", 0},
        this_program.trace != NULL ? trace : (struct argp_option){0},
        {0},
    };
    const struct argp parser = {.options = options,
                                .parser = parse_option,
                                .children = call_options,
                                .doc = "Describe a model's plan, and time the model."};
    request wanted = {.call = call_new(s, argc)};
    if (has_failed(s))
        return;
    argp_parse(&parser, argc, argv, 0, NULL, &wanted);
    if (wanted.trace_path != NULL)
        check_trace_path(&wanted.call, wanted.trace_path);
    call_open(&wanted.call);

    double *times = tch_pointer_data(tch_pointer_alloc(s, tch_element_double(), MOST_RUNS));
    double start = seconds_now();
    this_program.run_planned(s, &wanted.call);
    double first = seconds_now() - start;
    const char *description = call_describe(&wanted.call);
    if (description == NULL || times == NULL)
        return;
    printf("%sThe first run, with planning, took %.1f ms.\n\n", description, first * 1e3);
    printf("%16s %11s %11s %11s %11s %11s\n", "runs", "least", "50%", "90%", "99%", "most");
    print_row(&wanted, "plan", this_program.run_planned, times);
    if (this_program.run_unplanned != NULL)
        print_row(&wanted, "libtorch", this_program.run_unplanned, times);
    bool has_few_runs = wanted.runs != 0 && wanted.runs < MOST_TRACED_RUNS;
    if (wanted.trace_path != NULL)
        this_program.trace(&wanted.call, has_few_runs ? wanted.runs : MOST_TRACED_RUNS,
                           wanted.trace_path);
}

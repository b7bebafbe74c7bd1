/* What a plan costs besides its runs. The first argument, before those of every runner, names one
 * measurement, since each needs a process whose memory nothing else has used. */
#include <sys/resource.h>
#include <sys/stat.h>

#include <torchc/torchc.h>

#include "network.h"

enum {
    SHAPES = 1000,
    SETTLED_SHAPES = 200, /* by then the plan has all the schedules that it keeps */
    SCHEDULES = 40
};

static double megabytes(int64_t bytes)
{
    return (double)bytes / 1e6;
}

/* Starts libtorch too, so that its own memory is there from the start. */
static tch_scope *open_scope(const network *n)
{
    tch_scope *s = tch_scope_open(NULL);
    tch_scope_set_threads(s, n->threads);
    tch_relu(s, tch_ones(s, TCH_INTS(2)));
    return s;
}

static void close_scope(tch_scope *s, const network *n)
{
    require(tch_scope_status(s) == TCH_OK, n->title, tch_scope_message(s));
    tch_scope_close(s);
}

static void measure_weights(const network *n, const char *how,
                            tch_model *(*load)(tch_scope *s, const char *path))
{
    tch_scope *s = open_scope(n);
    tch_tensor *input = tch_tensor_load(s, network_file(n, "input.npy"));
    int64_t own = tch_memory_physical_bytes();
    tch_model *model = load(s, network_file(n, "model.pt2"));
    tch_tensor *output =
        tch_plan_forward(s, tch_plan_from_model(s, model, TCH_TENSORS(input), NULL), input);
    int64_t resident = tch_memory_physical_bytes() - own;
    struct rusage usage;
    struct stat file;
    require(getrusage(RUSAGE_SELF, &usage) == 0 && stat(network_file(n, "model.pt2"), &file) == 0,
            n->title, "cannot be measured");
    float *found = malloc(n->output.bytes);
    tch_tensor_read(s, output, TCH_FLOAT32, found, n->output.bytes);
    close_scope(s, n);
    check_output(n, found, FLOAT32_TOLERANCE);
    free(found);
    printf("%s, %s and planned: %.0f MB resident beyond libtorch's own, %.2f times the file's "
           "%.0f MB; at the peak, %.0f MB\n",
           n->title, how, megabytes(resident), (double)resident / (double)file.st_size,
           megabytes(file.st_size), megabytes(usage.ru_maxrss * 1024 - own));
}

static void measure_loaded(const network *n)
{
    measure_weights(n, "loaded", tch_model_load);
}

static void measure_mapped(const network *n)
{
    measure_weights(n, "mapped", tch_model_map);
}

static tch_plan *plan_of(tch_scope *s, const network *n, const tch_plan_options *options)
{
    return tch_plan_from_model(s, tch_model_load(s, network_file(n, "model.pt2")),
                               TCH_ABSENT(tch_tensors), options);
}

/* Ids and a mask, as a text model takes them. */
static tch_tensor *sentences(tch_scope *s, int64_t batch, int64_t length)
{
    return tch_tensor_to_dtype(s, tch_ones(s, TCH_INTS(2, batch, length)), TCH_INT64);
}

/* The pairs of a batch size and a length that have the fewest tokens, in a mixed order. */
static void list_shapes(int64_t (*shapes)[2])
{
    for (int64_t count = 0, tokens = 2; count < SHAPES; tokens++) {
        for (int64_t length = 2; length <= tokens && count < SHAPES; length++) {
            if (tokens % length == 0)
                memcpy(shapes[++count * 37 % SHAPES], (int64_t[]){tokens / length, length},
                       sizeof *shapes);
        }
    }
}

static void measure_growth(const network *n)
{
    static int64_t shapes[SHAPES][2];
    list_shapes(shapes);
    tch_scope *s = open_scope(n);
    tch_plan *plan = plan_of(s, n, NULL);
    int64_t resident[SHAPES];
    for (int i = 0; i < SHAPES; i++) {
        TCH_SCOPE(inner, s);
        tch_plan_forward(inner, plan, sentences(inner, shapes[i][0], shapes[i][1]));
        resident[i] = tch_memory_physical_bytes();
    }
    int64_t scheduled = tch_plan_count(s, plan, TCH_PLAN_RECORDINGS);
    close_scope(s, n);
    require(scheduled == SHAPES, n->title, "the shapes were not scheduled as they came");
    printf("%s: resident memory grows by %.1f MB from the first shape to shape %d, and by %.1f MB "
           "from there to shape %d\n",
           n->title, megabytes(resident[SETTLED_SHAPES - 1] - resident[0]), SETTLED_SHAPES,
           megabytes(resident[SHAPES - 1] - resident[SETTLED_SHAPES - 1]), SHAPES);
}

/* A call with no tensors for its outputs makes the schedule, and then fails instead of running. */
static double time_schedule(tch_scope *s, const network *n, tch_plan *plan, tch_tensor *input)
{
    tch_scope *attempt = tch_scope_open_isolated(s);
    int64_t before = tch_plan_count(s, plan, TCH_PLAN_RECORDINGS);
    double start = seconds_now();
    tch_status status =
        tch_plan_run_into(attempt, plan, TCH_TENSORS(input), TCH_EMPTY(tch_tensors));
    double took = seconds_now() - start;
    tch_scope_clear_error(attempt);
    tch_scope_close(attempt);
    require(status == TCH_ERR_RANGE && tch_plan_count(s, plan, TCH_PLAN_RECORDINGS) == before + 1,
            n->title, "no schedule was made");
    return took;
}

/* The plan has room for one shape, so each schedule also frees one. Each follows a run, which
 * leaves the processor's caches as cold as they are in use. */
static void measure_schedule(const network *n)
{
    tch_scope *s = open_scope(n);
    tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
    options.max_shapes = 1;
    tch_plan *plan = plan_of(s, n, &options);
    int64_t length = n->input.shape[2];
    tch_tensor *inputs[] = {sentences(s, 1, length - 1), sentences(s, 1, length)};
    double schedule = INFINITY, run = INFINITY;
    for (int i = 0; i < SCHEDULES; i++) {
        TCH_SCOPE(inner, s);
        schedule = fmin(schedule, time_schedule(inner, n, plan, inputs[i % 2]));
        double start = seconds_now();
        tch_plan_forward(inner, plan, inputs[i % 2]);
        run = i % 2 == 1 ? fmin(run, seconds_now() - start) : run;
    }
    close_scope(s, n);
    printf("%s: the schedule for a new shape takes %.2f ms, which is %.1f%% of a run's %.1f ms\n",
           n->title, schedule * 1e3, 100 * schedule / run, run * 1e3);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*measure)(const network *n);
    } measurements[] = {{"loaded", measure_loaded},
                        {"mapped", measure_mapped},
                        {"growth", measure_growth},
                        {"schedule", measure_schedule}};
    for (size_t i = 0; argc == 4 && i < sizeof measurements / sizeof *measurements; i++) {
        if (strcmp(argv[1], measurements[i].name) == 0) {
            for_each_network(argc - 1, argv + 1, "model.pt2", measurements[i].measure);
            return 0;
        }
    }
    require(0, argv[0],
            "takes loaded, mapped, growth or schedule, a count of threads and a folder");
}

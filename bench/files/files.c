/* Times loading and saving the files that python_peer.py writes, or measures loading's memory. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <torchc/torchc.h>

#include "../timing.h"

enum {
    TRIES = 3
};

static const char *const sizes[][2] = {{"small", "10 small tensors"},
                                       {"10000", "10,000 tensors"},
                                       {"100000", "100,000 tensors"},
                                       {"large", "500 MB"}};

typedef void job(tch_scope *s, const char *path);

static tch_state *to_save;

/* Many small tensors are not summed, since that would time the sums. */
static void load(tch_scope *s, const char *path)
{
    tch_state_tensors(s, tch_state_load(s, path));
}

static void sum_all(tch_scope *s, const tch_state *state)
{
    tch_tensors all = tch_state_tensors(s, state);
    for (size_t i = 0; i < all.count; i++)
        tch_sum(s, all.data[i]);
}

static void load_and_sum(tch_scope *s, const char *path)
{
    sum_all(s, tch_state_load(s, path));
}

static void map_and_sum(tch_scope *s, const char *path)
{
    sum_all(s, tch_state_map(s, path));
}

static void copy_and_sum(tch_scope *s, const char *path)
{
    sum_all(s, tch_state_load_copy(s, path));
}

static void copy(tch_scope *s, const char *path)
{
    tch_state_load_copy(s, path);
}

static void sum_one(tch_scope *s, const char *path)
{
    tch_sum(s, tch_state_get(s, tch_state_load(s, path), "layer.60.weight"));
}

static void save(tch_scope *s, const char *path)
{
    tch_state_save(s, to_save, path);
}

static void time_job(tch_scope *outer, const char *action, size_t size, const char *ending,
                     job *work)
{
    char name[128];
    char path[64];
    snprintf(name, sizeof name, "%s .%s, %s", action, ending, sizes[size][1]);
    snprintf(path, sizeof path, "%s.%s", work == save ? "saved" : sizes[size][0], ending);
    for (int i = 0; i < (size == 0 ? 100 : TRIES); i++) {
        double start = seconds_now();
        tch_scope *s = tch_scope_open(outer);
        work(s, path);
        tch_scope_close(s);
        report(name, "torchc", seconds_now() - start);
    }
}

static void time_format(tch_scope *outer, const char *ending)
{
    const size_t large = sizeof sizes / sizeof *sizes - 1;
    for (size_t size = 0; size <= large; size++) {
        TCH_SCOPE(s, outer);
        char path[64];
        snprintf(path, sizeof path, "%s.%s", sizes[size][0], ending);
        time_job(s, "load", size, ending, size == large ? load_and_sum : load);
        to_save = tch_state_load_copy(s, path);
        if (size == 1 || size == large)
            time_job(s, "save", size, ending, save);
    }
    time_job(outer, "map", large, ending, map_and_sum);
    time_job(outer, "copy", large, ending, copy_and_sum);
    time_job(outer, "1 tensor of", large, ending, sum_one);
}

/* The older form of torch.save has no checksums, so the difference is their cost. */
static void time_checksums(tch_scope *outer)
{
    const size_t large = sizeof sizes / sizeof *sizes - 1;
    TCH_SCOPE(s, outer);
    tch_scope_set_threads(s, 2);
    time_job(s, "copy on 2 threads", large, "pt", copy);
    time_job(s, "copy on 2 threads", large, "old.pt", copy);
}

static void time_package(tch_scope *outer)
{
    tch_model *model = tch_model_load(outer, "narrow.pt2");
    tch_tensor *x = tch_rand(outer, TCH_INTS(1, 32));
    TCH_SCOPE(s, outer);
    TIME_EACH("run .pt2, model 32-128-128-8", "torchc", 2000,
              (tch_model_forward(s, model, x), tch_scope_reset(s)));
}

static long peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024 / 1000000;
}

static void measure_memory(tch_scope *s, const char *path)
{
    tch_sum(s, tch_ones(s, TCH_INTS(1000)));
    long before = peak_megabytes();
    sum_one(s, path);
    long for_one = peak_megabytes() - before;
    tch_scope_reset(s);
    load_and_sum(s, path);
    printf("%s: peak memory grows by %ld MB for one tensor of 4 MB, and by %ld MB for all 500 MB\n",
           basename(path), for_one, peak_megabytes() - before);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    tch_scope *s = tch_scope_open(NULL);
    tch_scope_set_threads(s, 1);
    if (strcmp(argv[1], "memory") == 0) {
        measure_memory(s, argv[2]);
    } else if (chdir(argv[2]) == 0) {
        time_format(s, "pt");
        time_format(s, "safetensors");
        time_job(s, "load", sizeof sizes / sizeof *sizes - 1, "old.pt", load_and_sum);
        time_checksums(s);
        if (access("narrow.pt2", F_OK) == 0)
            time_package(s);
    }
    return tch_scope_close(s) != TCH_OK;
}

/* Usage: generate THREADS FOLDER. Times a prompt, and the tokens after it, in each precision.
 * Or: generate memory FOLDER FILE. Gives the memory that running that file takes. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <torchc/torchc.h>

#include "../timing.h"

enum {
    PROMPT = 128,
    NEXT_TOKENS = 64,
    TRIES = 4 /* of which the first also makes the plan */
};

static double seconds_for(tch_scope *outer, tch_plan *plan, tch_tensor *text, int64_t first,
                          int64_t count)
{
    TCH_SCOPE(s, outer);
    tch_tensor *ids = tch_narrow(s, text, 1, first, count);
    tch_tensor *positions = tch_add_scalar(s, tch_arange(s, TCH_INT(count)), TCH_INT(first));
    double start = seconds_now();
    tch_plan_run(s, plan, TCH_TENSORS(ids, positions));
    return seconds_now() - start;
}

static bool time_decoder(int threads, const char *folder, const char *file, tch_dtype precision,
                         const char *name)
{
    char path[4096], suffix[32] = "", title[128];
    tch_scope *s = tch_scope_open(NULL);
    tch_scope_set_threads(s, threads);
    tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
    options.precision = precision;
    snprintf(path, sizeof path, "%s/%s", folder, file);
    tch_plan *plan =
        tch_plan_from_model(s, tch_model_load(s, path), TCH_ABSENT(tch_tensors), &options);
    snprintf(path, sizeof path, "%s/text.npy", folder);
    tch_tensor *text = tch_tensor_load(s, path);
    if (threads > 1)
        snprintf(suffix, sizeof suffix, ", %d threads", threads);
    for (int try = 0; try < TRIES; try++) {
        double prompt = seconds_for(s, plan, text, 0, PROMPT), tokens = 0;
        for (int i = 0; i < NEXT_TOKENS; i++)
            tokens += seconds_for(s, plan, text, PROMPT + i, 1);
        if (tch_plan_reset_state(s, plan) != TCH_OK)
            break;
        snprintf(title, sizeof title, "%s, a prompt of %d%s", name, PROMPT, suffix);
        report(title, "torchc", prompt);
        snprintf(title, sizeof title, "%s, each next token%s", name, suffix);
        report(title, "torchc", tokens / NEXT_TOKENS);
    }
    return tch_scope_close(s) == TCH_OK;
}

static bool measure_memory(const char *folder, const char *file)
{
    char path[4096];
    struct stat status;
    tch_scope *s = tch_scope_open(NULL);
    snprintf(path, sizeof path, "%s/text.npy", folder);
    tch_tensor *text = tch_tensor_load(s, path);
    const int64_t own = tch_memory_physical_bytes();
    tch_plan *plan = tch_plan_from_model(s, tch_model_map(s, file), TCH_ABSENT(tch_tensors), NULL);
    seconds_for(s, plan, text, 0, PROMPT);
    for (int i = 0; i < NEXT_TOKENS; i++)
        seconds_for(s, plan, text, PROMPT + i, 1);
    const double resident = (double)(tch_memory_physical_bytes() - own);
    if (tch_scope_close(s) != TCH_OK || stat(file, &status) != 0)
        return false;
    printf("%s, mapped: %.0f MB resident beyond libtorch's own; the file, with its cache, has %.0f "
           "MB\n",
           basename(file), resident / 1e6, (double)status.st_size / 1e6);
    return true;
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "memory") == 0)
        return measure_memory(argv[2], argv[3]) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (argc != 3)
        return EXIT_FAILURE;
    const int threads = (int)strtol(argv[1], NULL, 10);
    return time_decoder(threads, argv[2], "bfloat16.pt2", TCH_DTYPE_DEFAULT, "16 bits") &&
                   time_decoder(threads, argv[2], "bfloat16.pt2", TCH_BFLOAT16, "bfloat16") &&
                   time_decoder(threads, argv[2], "float32.pt2", TCH_INT8, "int8") &&
                   time_decoder(threads, argv[2], "float32.pt2", TCH_INT4, "int4")
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

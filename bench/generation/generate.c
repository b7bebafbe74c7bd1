/* Usage: generate THREADS FOLDER. Times a prompt, and the tokens after it, in each precision. */
#include <stdlib.h>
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

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    const int threads = (int)strtol(argv[1], NULL, 10);
    return time_decoder(threads, argv[2], "bfloat16.pt2", TCH_DTYPE_DEFAULT, "16 bits") &&
                   time_decoder(threads, argv[2], "float32.pt2", TCH_INT8, "int8") &&
                   time_decoder(threads, argv[2], "float32.pt2", TCH_INT4, "int4")
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

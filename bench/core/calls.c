/* Single calls through torchc's C API. Usage: calls MODEL-FOLDER */
#include <torchc/torchc.h>

#include "calls.h"

/* Releasing the result is part of the cost, as it is in C++. */
#define TIME_CALL(name, runs, call) TIME_EACH(name, "torchc", runs, (call, tch_scope_reset(s)))

static const char *path_in(const char *folder, const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static tch_tensor *operand(tch_scope *s, int mode, tch_ints shape)
{
    tch_tensor *t = tch_rand(s, shape);
    return mode == WITH_GRAD ? tch_requires_grad_(s, t) : t;
}

#define TIME_ROW(name, last_mode, runs, ours, theirs) \
    TIME_IN_MODE(name, last_mode, "torchc", runs, (ours, tch_scope_reset(s)))

static void time_calls(tch_scope *parent, int mode)
{
    TCH_SCOPE(outer, parent);
    tch_scope_set_inference(outer, mode == INFERENCE);
    tch_tensor *small = operand(outer, mode, TCH_INTS(SMALL_TENSOR));
    tch_tensor *grid = operand(outer, mode, TCH_INTS(8, 8));
    tch_tensor *target = tch_rand(outer, TCH_INTS(SMALL_TENSOR));
    tch_tensor *one = tch_rand(outer, TCH_INTS(1));
    tch_tensor *row = tch_rand(outer, TCH_INTS(8));
    tch_tensor *square = tch_rand(outer, TCH_INTS(512, 512));
    tch_tensor *large = tch_rand(outer, TCH_INTS(LARGE_TENSOR));
    tch_tensor *picks = tch_arange(outer, TCH_INT(4));
    tch_value *boxed = tch_value_from_tensor(outer, small);
    TCH_SCOPE(s, outer);
    CALLS(TIME_ROW)
}

int main(int argc, char **argv)
{
    const char *folder = argc > 1 ? argv[1] : ".";
    tch_scope *outer = tch_scope_open(NULL);
    tch_scope_set_threads(outer, 1);
    for (int mode = 0; mode < MODE_COUNT; mode++)
        time_calls(outer, mode);

    tch_scope_set_inference(outer, true);
    tch_model *narrow = tch_model_load(outer, path_in(folder, "narrow.pt"));
    tch_model *wide = tch_model_load(outer, path_in(folder, "wide.pt"));
    tch_tensor *one = tch_rand(outer, TCH_INTS(1, 32));
    tch_tensor *many = tch_rand(outer, TCH_INTS(64, 784));

    tch_scope *s = tch_scope_open(outer);
    TIME_CALL("model 32-128-128-8, batch 1", 2000, tch_model_forward(s, narrow, one));
    TIME_CALL("model 784-1024-1024-10, batch 64", 10, tch_model_forward(s, wide, many));
    TIME_CALL("load .npy, 16 floats", 200, tch_tensor_load(s, path_in(folder, "small.npy")));
    TIME_CALL("load .npy, 200 MB", 1, tch_tensor_load(s, path_in(folder, "large.npy")));
    TIME_CALL("load gzipped IDX, 8 MB", 1,
              tch_tensor_load(s, path_in(folder, "t10k-images-idx3-ubyte.gz")));
    tch_scope_close(s);
    return tch_scope_close(outer) != TCH_OK;
}

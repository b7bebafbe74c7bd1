/* Single calls through torchc's C API. Usage: calls MODEL-FOLDER */
#include <torchc/torchc.h>

#include "../timing.h"

/* Releasing the result is part of the cost, as it is in C++. */
#define TIME_CALL(name, runs, call) TIME_EACH(name, "torchc", runs, (call, tch_scope_reset(s)))

static const char *path_in(const char *folder, const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

int main(int argc, char **argv)
{
    const char *folder = argc > 1 ? argv[1] : ".";
    tch_scope *outer = tch_scope_open(NULL);
    tch_scope_set_threads(outer, 1);
    tch_scope_set_inference(outer, true);
    tch_tensor *small = tch_rand(outer, TCH_INTS(SMALL_TENSOR));
    tch_tensor *large = tch_rand(outer, TCH_INTS(LARGE_TENSOR));
    tch_tensor *grid = tch_rand(outer, TCH_INTS(8, 8));
    tch_value *boxed = tch_value_from_tensor(outer, small);
    tch_model *narrow = tch_model_load(outer, path_in(folder, "narrow.pt"));
    tch_model *wide = tch_model_load(outer, path_in(folder, "wide.pt"));
    tch_tensor *one = tch_rand(outer, TCH_INTS(1, 32));
    tch_tensor *many = tch_rand(outer, TCH_INTS(64, 784));
    float buffer[SMALL_TENSOR] = {0};

    tch_scope *s = tch_scope_open(outer);
    TIME_CALL("add, 16 floats", 20000, tch_add(s, small, small));
    TIME_CALL("add by name, 16 floats", 20000, tch_call(s, "add.Tensor", TCH_VALUES(boxed, boxed)));
    TIME_CALL("multiply by a scalar, 16 floats", 20000, tch_mul_scalar(s, small, TCH_FLOAT(2.5)));
    TIME_CALL("view, 16 floats", 20000, tch_view(s, small, TCH_INTS(4, 4)));
    TIME_CALL("index [2, 1:5]", 20000,
              tch_tensor_index(s, grid, TCH_INDEX(TCH_AT(2), TCH_SLICE(1, 5))));
    TIME_CALL("add, 4M floats", 10, tch_add(s, large, large));
    TIME_CALL("copy in, 16 floats", 20000,
              tch_tensor_from_data(s, buffer, sizeof buffer, TCH_FLOAT32, TCH_INTS(SMALL_TENSOR)));
    TIME_CALL("model 32-128-128-8, batch 1", 2000, tch_model_forward(s, narrow, one));
    TIME_CALL("model 784-1024-1024-10, batch 64", 10, tch_model_forward(s, wide, many));
    TIME_CALL("load .npy, 16 floats", 200, tch_tensor_load(s, path_in(folder, "small.npy")));
    TIME_CALL("load .npy, 200 MB", 1, tch_tensor_load(s, path_in(folder, "large.npy")));
    TIME_CALL("load gzipped IDX, 8 MB", 1,
              tch_tensor_load(s, path_in(folder, "t10k-images-idx3-ubyte.gz")));
    tch_scope_close(s);
    return tch_scope_close(outer) != TCH_OK;
}

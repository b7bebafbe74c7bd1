/* Tensors without libtorch: views, conversions, files and DLPack. */
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

static bool prints_as(tch_tensor *t, const char *text)
{
    const char *printed = tch_tensor_str(s, t);
    return printed != NULL && strcmp(printed, text) == 0;
}

static void count_call(void *data, void *calls)
{
    (void)data;
    ++*(int *)calls;
}

static tch_tensor *transposed(tch_scope *scope, int *releases)
{
    static float elements[] = {1.5F, -2, 3, 0, 5, 65504};
    return tch_tensor_borrow(scope, elements, sizeof elements, TCH_FLOAT32, TCH_INTS(3, 2),
                             TCH_INTS(1, 3), releases != NULL ? count_call : NULL, releases);
}

TEST(a_strided_tensor_converts)
{
    tch_tensor *t = transposed(s, NULL);
    int32_t integers[6];
    tch_tensor_read(s, t, TCH_INT32, integers, sizeof integers);
    expect(memcmp(integers, (int32_t[]){1, 0, -2, 5, 3, 65504}, sizeof integers) == 0);
    uint16_t halves[6];
    tch_tensor_read(s, t, TCH_FLOAT16, halves, sizeof halves);
    expect(halves[0] == 0x3e00 && halves[2] == 0xc000 && halves[5] == 0x7bff);
    float floats[6];
    tch_tensor_read(s, tch_tensor_to_dtype(s, t, TCH_BFLOAT16), TCH_FLOAT32, floats, sizeof floats);
    expect(floats[2] == -2 && floats[5] == 65536);
    expect(prints_as(tch_tensor_to_dtype(s, t, TCH_BOOL),
                     "tensor([[ True, False],\n        [ True,  True],\n        [ True,  True]])"));
    tch_tensor_to_dtype(s, t, TCH_COMPLEX64);
    expect(failed_with(TCH_ERR_UNSUPPORTED, "cannot convert float32 to complex64"));
}

TEST(a_long_tensor_prints_its_ends)
{
    static int64_t elements[2000];
    for (size_t i = 0; i < sizeof elements / sizeof *elements; i++)
        elements[i] = (int64_t)i;
    expect(
        prints_as(tch_tensor_from_data(s, elements, sizeof elements, TCH_INT64, TCH_INTS(2, 1000)),
                  "tensor([[   0,    1,    2,  ...,  997,  998,  999],\n"
                  "        [1000, 1001, 1002,  ..., 1997, 1998, 1999]])"));
}

TEST(borrowed_memory_lasts_while_dlpack_has_it)
{
    int releases = 0;
    tch_scope *lender = tch_scope_open(s), *borrower = tch_scope_open(s);
    tch_tensor *t = transposed(lender, &releases);
    void *data = tch_tensor_data(lender, t);
    tch_tensor *again = tch_tensor_from_dlpack(borrower, tch_tensor_to_dlpack(lender, t));
    tch_scope_close(lender);
    expect(releases == 0 && tch_tensor_data(borrower, again) == data);
    tch_scope_close(borrower);
    expect(releases == 1);
}

TEST(tensors_go_to_files_and_back)
{
    static const char *const endings[] = {"npy", "npz", "safetensors", "pt"};
    char folder[] = "/tmp/torchc-lite-XXXXXX", path[64];
    expect(mkdtemp(folder) != NULL);
    tch_tensor *t = transposed(s, NULL);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        snprintf(path, sizeof path, "%s/t.%s", folder, endings[i]);
        tch_tensor_save(s, t, path);
        if (strcmp(endings[i], "pt") == 0)
            expect(failed_with(TCH_ERR_UNSUPPORTED, "use libtorchc"));
        else
            expect(prints_as(tch_tensor_load(s, path), tch_tensor_str(s, t)) && unlink(path) == 0);
    }
    expect(rmdir(folder) == 0);
}

TEST(outputs_go_into_strided_tensors)
{
    tch_plan *plan = sample_plan(s, "perceptron", NULL);
    tch_tensors inputs = sample_tensors(s, "perceptron", 0, "input");
    float columns[6];
    tch_tensor *target = tch_tensor_borrow(s, columns, sizeof columns, TCH_FLOAT32, TCH_INTS(2, 3),
                                           TCH_INTS(1, 2), NULL, NULL);
    tch_plan_run_into(s, plan, inputs, TCH_TENSORS(target));
    expect(prints_as(target, tch_tensor_str(s, tch_plan_forward(s, plan, inputs.data[0]))));
}

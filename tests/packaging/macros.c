/* The macros that are spelled differently in C and in C++. This file is compiled as both. */
#undef NDEBUG
#include <assert.h>
#include <string.h>

#include <torchc/torchc.h>

static bool same(tch_scalar a, tch_scalar b)
{
    return a.kind == b.kind && a.integer == b.integer && a.real == b.real &&
           a.imaginary == b.imaginary;
}

static void scalars_match_their_twins(size_t three, float half)
{
    assert(same(TCH_NONE, tch_scalar_none()));
    assert(same(TCH_INT(three), tch_scalar_int(3)));
    assert(same(TCH_FLOAT(half), tch_scalar_float(0.5)));
    assert(same(TCH_FLOAT(three), tch_scalar_float(3)));
    assert(same(TCH_BOOL(three), tch_scalar_bool(true)));
    assert(same(TCH_COMPLEX(half, three), tch_scalar_complex(0.5, 3)));
}

static void lists_hold_their_items(int three, float half)
{
    assert(TCH_INTS(2, three).count == 2 && TCH_INTS(2, three).data[1] == 3);
    assert(TCH_FLOATS(1, half, 2.5).count == 3 && TCH_FLOATS(1, half, 2.5).data[1] == 0.5);
    assert(TCH_SCALARS(TCH_NONE, TCH_INT(7)).data[1].integer == 7);
    assert(strcmp(TCH_STRINGS("a", "b").data[1], "b") == 0);
    assert(TCH_TENSORS(tch_tensor_none(), NULL).data[1] == NULL);
    assert(TCH_EMPTY(tch_ints).count == 0 && TCH_ABSENT(tch_ints).count == SIZE_MAX);
}

static void literals_last_for_the_call(void)
{
    TCH_SCOPE(s, NULL);
    const float data[] = {1, 2, 3, 4, 5, 6};
    tch_tensor *x = tch_tensor_from_data(s, data, sizeof data, TCH_FLOAT32, TCH_INTS(2, 3));
    tch_tensor *both = tch_cat(s, TCH_TENSORS(x, tch_mul_scalar(s, x, TCH_INT(10))));
    tch_tensor *part = tch_tensor_index(s, both, TCH_INDEX(TCH_AT(-1), TCH_SLICE(1, TCH_END)));
    tch_module *net = tch_nn_sequential(s, TCH_MODULES(tch_nn_relu(s), tch_nn_relu(s)));

    const double sum = tch_tensor_item(s, tch_sum(s, tch_module_forward(s, net, part)));
    assert(sum == 50 + 60);
}

int main(void)
{
    scalars_match_their_twins(3, 0.5f);
    lists_hold_their_items(3, 0.5f);
    literals_last_for_the_call();
    return 0;
}

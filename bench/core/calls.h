/* The single calls that are timed, in torchc's words and in libtorch's. */
#ifndef BENCH_CORE_CALLS_H
#define BENCH_CORE_CALLS_H

#include "../timing.h"

/* A call is timed in each mode up to the one that its row names. */
enum {
    INFERENCE,
    DEFAULT, /* gradients are on, but no tensor needs one */
    WITH_GRAD,
    MODE_COUNT
};

/* X(name, last mode, runs, torchc, C++). `small` has 16 floats, `grid` 8 x 8, `row` 8, `square`
 * 512 x 512 and `large` 4M; `picks` has four indices. `target` is like `small`, without gradient.
 */
#define CALLS(X)                                                                                   \
    X("add, 16 floats", WITH_GRAD, 2000, tch_add(s, small, small), at::add(small, small))          \
    X("add in place, 16 floats", DEFAULT, 2000, tch_add_(s, target, small), target.add_(small))    \
    X("add a row to 8 x 8", INFERENCE, 2000, tch_add(s, grid, row), at::add(grid, row))            \
    X("add by name, 16 floats", INFERENCE, 2000,                                                   \
      tch_call(s, "add.Tensor", TCH_VALUES(boxed, boxed)), at::add(small, small))                  \
    X("multiply by a scalar, 16 floats", INFERENCE, 2000,                                          \
      tch_mul_scalar(s, small, TCH_FLOAT(2.5)), at::mul(small, 2.5))                               \
    X("relu, 16 floats", INFERENCE, 2000, tch_relu(s, small), at::relu(small))                     \
    X("sigmoid, 16 floats", INFERENCE, 2000, tch_sigmoid(s, small), at::sigmoid(small))            \
    X("tanh in place, 16 floats", INFERENCE, 2000, tch_tanh_(s, target), target.tanh_())           \
    X("gelu, 8 x 8", INFERENCE, 2000, tch_gelu(s, grid), at::gelu(grid))                           \
    X("view, 16 floats", WITH_GRAD, 2000, tch_view(s, small, TCH_INTS(4, 4)), small.view({4, 4}))  \
    X("transpose, 8 x 8", WITH_GRAD, 2000, tch_transpose(s, grid, 0, 1), grid.transpose(0, 1))     \
    X("detach, 16 floats", DEFAULT, 2000, tch_detach(s, small), small.detach())                    \
    X("split in two, 8 x 8", INFERENCE, 2000, tch_split(s, grid, 4), grid.split(4))                \
    X("index [2, 1:5]", WITH_GRAD, 2000,                                                           \
      tch_tensor_index(s, grid, TCH_INDEX(TCH_AT(2), TCH_SLICE(1, 5))),                            \
      grid.index({2, Slice(1, 5)}))                                                                \
    X("index by a tensor", INFERENCE, 2000, tch_tensor_index(s, grid, TCH_INDEX(TCH_PICK(picks))), \
      grid.index({picks}))                                                                         \
    X("assign [3] = 1", INFERENCE, 2000,                                                           \
      tch_tensor_assign_scalar(s, target, TCH_INDEX(TCH_AT(3)), TCH_FLOAT(1)),                     \
      target.index_put_({3}, 1.0))                                                                 \
    X("compare, 16 floats", INFERENCE, 2000, tch_eq(s, small, small), at::eq(small, small))        \
    X("sum, 16 floats", WITH_GRAD, 2000, tch_sum(s, small), at::sum(small))                        \
    X("sum by name, 16 floats", INFERENCE, 2000, tch_call(s, "sum", TCH_VALUES(boxed)),            \
      at::sum(small))                                                                              \
    X("mean of rows, 8 x 8", INFERENCE, 2000, tch_mean_dim(s, grid, TCH_INTS(1)),                  \
      at::mean(grid, 1))                                                                           \
    X("max of rows, 8 x 8", INFERENCE, 2000, tch_max_dim(s, grid, 1), at::max(grid, 1))            \
    X("matmul, 8 x 8", WITH_GRAD, 2000, tch_matmul(s, grid, grid), at::matmul(grid, grid))         \
    X("cat, 16 floats", WITH_GRAD, 2000, tch_cat(s, TCH_TENSORS(small, small)),                    \
      at::cat({small, small}))                                                                     \
    X("softmax, 8 x 8", WITH_GRAD, 2000, tch_softmax(s, grid, 1), at::softmax(grid, 1))            \
    X("clone, 16 floats", INFERENCE, 2000, tch_clone(s, small), small.clone())                     \
    X("empty, 16 floats", INFERENCE, 2000, tch_empty(s, TCH_INTS(16)), at::empty({16}))            \
    X("zeros, 16 floats", DEFAULT, 2000, tch_zeros(s, TCH_INTS(16)), at::zeros({16}))              \
    X("rand, 16 floats", INFERENCE, 2000, tch_rand(s, TCH_INTS(16)), at::rand({16}))               \
    X("to float64, 16 floats", INFERENCE, 2000, tch_tensor_to_dtype(s, small, TCH_FLOAT64),        \
      small.to(at::kDouble))                                                                       \
    X("copy in, 16 floats", INFERENCE, 2000,                                                       \
      tch_tensor_from_data(s, buffer, 64, TCH_FLOAT32, TCH_INTS(16)),                              \
      at::from_blob(buffer, {16}).clone())                                                         \
    X("borrow, 16 floats", INFERENCE, 2000,                                                        \
      tch_tensor_borrow(s, buffer, 64, TCH_FLOAT32, TCH_INTS(16), TCH_ABSENT(tch_ints), NULL,      \
                        NULL),                                                                     \
      at::from_blob(buffer, {16}))                                                                 \
    X("read out as float64, 16 floats", INFERENCE, 2000,                                           \
      tch_tensor_read(s, small, TCH_FLOAT64, buffer, 128),                                         \
      at::from_blob(buffer, {16}, at::kDouble).copy_(small))                                       \
    X("read one number", INFERENCE, 2000, tch_tensor_item(s, one), one.item<double>())             \
    X("list of 16 ints, in and out", INFERENCE, 2000,                                              \
      tch_value_to_ints(s, tch_value_from_ints(s, (tch_ints){numbers, 16})),                       \
      c10::IValue(at::IntArrayRef(numbers, 16)).toIntVector())                                     \
    X("list of 100,000 ints, in and out", INFERENCE, 5,                                            \
      tch_value_to_ints(s, tch_value_from_ints(s, (tch_ints){numbers, 100000})),                   \
      c10::IValue(at::IntArrayRef(numbers, 100000)).toIntVector())                                 \
    X("list of 2 tensors, in and out", INFERENCE, 2000,                                            \
      tch_value_to_tensors(s, tch_value_from_tensors(s, TCH_TENSORS(small, grid))),                \
      c10::IValue(at::TensorList({small, grid})).toTensorVector())                                 \
    X("copy in, 512 x 512", INFERENCE, 20,                                                         \
      tch_tensor_from_data(s, buffer, sizeof buffer, TCH_FLOAT32, TCH_INTS(512, 512)),             \
      at::from_blob(buffer, {512, 512}).clone())                                                   \
    X("assign [:, 1:] = 1, 512 x 512", INFERENCE, 20,                                              \
      tch_tensor_assign_scalar(s, square, TCH_INDEX(TCH_ALL, TCH_SLICE(1, TCH_END)),               \
                               TCH_FLOAT(1)),                                                      \
      square.index_put_({Slice(), Slice(1)}, 1.0))                                                 \
    X("add, 4M floats", INFERENCE, 5, tch_add(s, large, large), at::add(large, large))             \
    X("sum, 4M floats", INFERENCE, 5, tch_sum(s, large), at::sum(large))                           \
    X("cat, 4M floats", INFERENCE, 2, tch_cat(s, TCH_TENSORS(large, large)),                       \
      at::cat({large, large}))                                                                     \
    X("softmax, 512 x 512", INFERENCE, 10, tch_softmax(s, square, 1), at::softmax(square, 1))      \
    X("matmul, 512 x 512", INFERENCE, 2, tch_matmul(s, square, square),                            \
      at::matmul(square, square))                                                                  \
    X("read out transposed, 512 x 512", INFERENCE, 10,                                             \
      tch_tensor_read(s, tch_t(s, square), TCH_FLOAT32, buffer, sizeof buffer),                    \
      at::from_blob(buffer, {512, 512}).copy_(square.t()))

static float buffer[512 * 512];
static int64_t numbers[100000];

static inline const char *name_in_mode(const char *name, int mode)
{
    static const char *const endings[MODE_COUNT] = {"", ", default mode", ", with grad"};
    static char text[100];
    snprintf(text, sizeof text, "%s%s", name, endings[mode]);
    return text;
}

#define TIME_IN_MODE(name, last_mode, who, runs, statement) \
    if (mode <= (last_mode))                                \
        TIME_EACH(name_in_mode(name, mode), who, runs, statement);

#endif

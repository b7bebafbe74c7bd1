/* Guards of the operators that slide a window or pad: their kernels index lists without looking at
 * their lengths, divide by strides, and multiply sizes without looking for overflow. */
#include "ops/guard_call.h"
#include "tensor/tensor.h"

enum {
    /* A window's sizes may reach this, or twice the input's if that is more. */
    WINDOW_LIMIT = 1 << 16
};

static const char *input_name(const guarded_call *call)
{
    return guard_param(call, "self") != NULL ? "self" : "input";
}

/* `int[N]` in a schema is only a hint to libtorch. */
static bool has_declared_length(const guarded_call *call, const char *name, bool may_be_empty)
{
    const bridge_param *param = guard_param(call, name);
    if (param == NULL || param->slot != BRIDGE_SLOT_INTS || !guard_is_given(call, name))
        return true;
    size_t count = guard_integers(call, name).count;
    return (count == 0 && may_be_empty) ||
           guard_require(call, param->length == 0 || count == param->length || count == 1,
                         "'%s' must have %zu items, not %zu", name, param->length, count);
}

static bool is_modest(const guarded_call *call, const char *name, int64_t least)
{
    tch_ints values = guard_integers(call, name);
    int64_t limit = WINDOW_LIMIT;
    bool is_plain = true;
    for (size_t i = 0; i < values.count; i++)
        is_plain = is_plain && values.data[i] >= least && values.data[i] <= limit;
    if (is_plain)
        return true;
    tch_ints shape = guard_tensor(call, input_name(call), 0).shape;
    for (size_t i = 0; i < shape.count; i++)
        limit = max_int(limit, 2 * min_int(shape.data[i], GUARD_MAX_SIZE));
    return guard_range(call, name, least, limit);
}

static bool is_window(const guarded_call *call, bool stride_may_be_empty)
{
    static const struct {
        const char *name;
        int64_t least;
    } sizes[] = {
        {"kernel_size", 1}, {"stride", 1}, {"dilation", 1}, {"padding", 0}, {"output_padding", 0}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        bool may_be_empty = stride_may_be_empty && strcmp(sizes[i].name, "stride") == 0;
        if (!has_declared_length(call, sizes[i].name, may_be_empty) ||
            !is_modest(call, sizes[i].name, sizes[i].least))
            return false;
    }
    return guard_range(call, "groups", 1, INT32_MAX) &&
           has_declared_length(call, "output_size", false);
}

static bool is_plain_window(const guarded_call *call)
{
    return is_window(call, false);
}

static bool is_pooling(const guarded_call *call)
{
    return is_window(call, true);
}

static bool is_fractional_pooling(const guarded_call *call)
{
    bridge_tensor_info input = guard_tensor(call, "self", 0);
    int64_t rank = (int64_t)guard_param(call, "kernel_size")->length;
    bridge_tensor_info samples = guard_tensor(call, "random_samples", 0);
    return is_plain_window(call) &&
           guard_require(call,
                         samples.shape.count == 3 && guard_size(samples, 2) == rank &&
                             guard_size(samples, 1) == guard_size(input, -rank - 1) &&
                             guard_size(samples, 0) >= guard_size(input, -rank - 2),
                         "'random_samples' must have the shape [batch, channels, %" PRId64 "]",
                         rank);
}

/* The slow convolutions take the kernel size beside the weight. A weight of two dimensions is a
 * flattened one. */
static bool is_slow_convolution(const guarded_call *call)
{
    tch_ints kernel = guard_integers(call, "kernel_size");
    tch_ints weight = guard_tensor(call, "weight", 0).shape;
    return is_plain_window(call) &&
           guard_require(call,
                         weight.count != kernel.count + 2 ||
                             ints_equal(kernel, (tch_ints){weight.data + 2, kernel.count}),
                         "'kernel_size' must be the last sizes of 'weight'");
}

static bool is_mkldnn_convolution(const guarded_call *call)
{
    size_t rank = guard_tensor(call, "self", 0).shape.count;
    const char *const lists[] = {"padding", "stride", "dilation"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (!guard_require(call, guard_integers(call, lists[i]).count + 2 == rank,
                           "'%s' must have an item for each dimension after the channels",
                           lists[i]))
            return false;
    }
    return is_plain_window(call);
}

static bool is_padding(const guarded_call *call)
{
    return has_declared_length(call, "padding", false) &&
           guard_range(call, "padding", -GUARD_MAX_SIZE, GUARD_MAX_SIZE) &&
           guard_range(call, "pad", -GUARD_MAX_SIZE, GUARD_MAX_SIZE);
}

static bool has_blocks(const guarded_call *call)
{
    return has_declared_length(call, "blocksize", false) &&
           guard_range(call, "blocksize", 1, GUARD_MAX_SIZE);
}

const op_guard guards_of_windows[] = {
    {"fractional_max_pool?d", is_fractional_pooling},
    {"*_pool?d *_pool?d_with_indices", is_pooling},
    {"slow_conv* thnn_conv2d", is_slow_convolution},
    {"mkldnn_convolution", is_mkldnn_convolution},
    {"conv?d conv_transpose?d convolution mkldnn_reorder_conv* max_unpool?d im2col col2im",
     is_plain_window},
    {"pad *_pad?d", is_padding},
    {"to_sparse*", has_blocks},
    {NULL, NULL},
};

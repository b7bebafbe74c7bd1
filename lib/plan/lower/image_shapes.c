/* The shapes of what is computed over the last dimensions of signals, images and volumes. */
#include <math.h>

#include "plan/lower/image.h"

enum {
    /* So that no size overflows. */
    LARGEST_SETTING = 1 << 20, /* of a window */
    LARGEST_SIDE = INT32_MAX
};

/* Starts from the input. Returns where its last `dims` sizes are, or NULL if it is no such image.
 */
static int64_t *spatial_sizes(const lowering *l, int dims, view *result)
{
    if (!shape_of_floats(l, result) || dims < 1 || dims > MOST_IMAGE_DIMS ||
        (result->rank != dims + 1 && result->rank != dims + 2) || view_count(result) == 0)
        return NULL;
    int64_t *sizes = result->shape + result->rank - dims;
    for (int axis = 0; axis < dims; axis++) {
        if (sizes[axis] > LARGEST_SIDE)
            return NULL;
    }
    return sizes;
}

/* Max pooling may return the places of the maxima too. */
static void add_places(const lowering *l, view *results)
{
    if (strstr(l->call->name, "_with_indices") != NULL ||
        text_after(l->call->name, "adaptive_max") != NULL) {
        results[1] = results[0];
        results[1].dtype = TCH_INT64;
    }
}

bool read_window_axis(const lowering *l, size_t axis, int64_t size, int64_t usual_stride,
                      window_axis *w)
{
    *w = (window_axis){size, arg_int_at(l, "stride", axis, usual_stride),
                       arg_int_at(l, "padding", axis, 0), arg_int_at(l, "dilation", axis, 1)};
    return min_int(min_int(w->size, w->stride), w->dilation) > 0 && w->padding >= 0 &&
           max_int(max_int(w->size, w->stride), max_int(w->padding, w->dilation)) < LARGEST_SETTING;
}

int64_t window_travel(int64_t in, window_axis w)
{
    return in + 2 * w.padding - w.dilation * (w.size - 1) - 1;
}

bool shape_convolved(const lowering *l, view *result)
{
    view weight = arg_tensor(l, "weight"), bias = arg_tensor(l, "bias");
    int64_t *sizes = spatial_sizes(l, weight.rank - 2, result), groups = arg_int(l, "groups", 1);
    bool is_transposed = arg_int(l, "transposed", l->variant);
    if (sizes == NULL || weight.dtype != TCH_FLOAT32 || groups < 1 || view_count(&weight) == 0 ||
        weight.shape[0] % groups != 0)
        return false;
    view padded = *result;
    int64_t channels[] = {weight.shape[0], weight.shape[1] * groups};
    if (sizes[-1] != channels[!is_transposed])
        return false;
    sizes[-1] = channels[is_transposed];
    for (size_t axis = 0; axis < (size_t)weight.rank - 2; axis++) {
        window_axis w;
        int64_t extra = arg_int_at(l, "output_padding", axis, 0);
        if (!read_window_axis(l, axis, weight.shape[2 + axis], 1, &w) || extra < 0 ||
            extra >= max_int(w.stride, w.dilation))
            return false;
        const bool keeps_size = arg_is_text(l, "padding", "same");
        if (keeps_size ? w.stride != 1
                       : *arg_text(l, "padding") != '\0' && !arg_is_text(l, "padding", "valid"))
            return false;
        /* Kernels may make a padded copy of the input. */
        padded.shape[sizes - result->shape + (int64_t)axis] += 2 * w.padding + w.dilation * w.size;
        if (is_transposed)
            sizes[axis] = (sizes[axis] - 1) * w.stride + extra - window_travel(0, w);
        else if (!keeps_size)
            sizes[axis] = window_travel(sizes[axis], w) < 0
                              ? 0
                              : window_travel(sizes[axis], w) / w.stride + 1;
    }
    return has_modest_size(&padded) && has_modest_size(result) && view_count(result) > 0 &&
           (bias.buffer == NULL ||
            (bias.dtype == TCH_FLOAT32 && bias.rank == 1 && bias.shape[0] == sizes[-1]));
}

/* How far a pool's last window may reach beyond the padding. */
static int64_t slack(const lowering *l, window_axis w)
{
    return arg_int(l, "ceil_mode", false) ? w.stride - 1 : 0;
}

bool shape_pooled(const lowering *l, view *result)
{
    int64_t *sizes = spatial_sizes(l, l->variant, result);
    for (size_t axis = 0; sizes != NULL && axis < (size_t)l->variant; axis++) {
        window_axis w;
        int64_t size = arg_int_at(l, "kernel_size", axis, 0);
        if (!read_window_axis(l, axis, size, size, &w) || 2 * w.padding > size ||
            window_travel(sizes[axis], w) + slack(l, w) < 0)
            return false;
        int64_t steps = (window_travel(sizes[axis], w) + slack(l, w)) / w.stride;
        /* The last window may not start in the padding. */
        sizes[axis] = steps + (steps * w.stride < sizes[axis] + w.padding);
    }
    add_places(l, result);
    return sizes != NULL && arg_int(l, "divisor_override", 1) != 0;
}

bool shape_resized(const lowering *l, view *result)
{
    int64_t *sizes = spatial_sizes(l, l->variant, result);
    for (size_t axis = 0; sizes != NULL && axis < (size_t)l->variant; axis++) {
        double scaled_size = floor((double)sizes[axis] * arg_real_at(l, "scale_factors", axis, 0));
        sizes[axis] = arg_int_at(l, "output_size", axis,
                                 fabs(scaled_size) < LARGEST_SIDE ? (int64_t)scaled_size : 0);
        if (sizes[axis] < 1 || sizes[axis] > LARGEST_SIDE)
            return false;
    }
    add_places(l, result);
    return sizes != NULL;
}

/* What the rules for feature maps share. `dims` is 1 for a signal, 2 for an image and 3 for a
 * volume. */
#ifndef PLAN_LOWER_IMAGE_H
#define PLAN_LOWER_IMAGE_H

#include "cpu/pool.h"
#include "plan/lower/lower.h"

#define CHANNELS_LAST ((dim_order){{0, 2, 3, 1}})

enum {
    MOST_IMAGE_DIMS = 3
};

typedef struct {
    int64_t size, stride, padding, dilation;
} window_axis;

/* The call's window on one of its `dims` axes, from 0. False if a setting is out of range. */
bool read_window_axis(const lowering *l, size_t axis, int64_t size, int64_t usual_stride,
                      window_axis *w);

/* How far the window can slide within the padded input. */
int64_t window_travel(int64_t in, window_axis w);

/* The variant says whether the convolution is transposed, and for the others gives `dims`. */
shape_rule shape_convolved, shape_pooled, shape_resized;

/* The view as [batch, channels, height, width], or for a volume with the depth before the
 * height. */
view as_image(view v, int dims);

dim_order channels_last(int dims);

/* The first argument, and a buffer for the result, as such images with their channels last. */
view image_argument(const lowering *l, int dims);
view image_for_result(const lowering *l, int dims);

bool deliver_image(const lowering *l, view image, int dims);

/* Adds the argument "bias", if there is one. */
view with_bias(const lowering *l, view out);

/* An argument's item for the height (0), the width (1) or the depth (-1). */
int64_t arg_for_axis(const lowering *l, const char *name, int axis, int dims, int64_t absent);

/* What comes before the image, for a window of that size. */
int64_t padding_for_axis(const lowering *l, int axis, int dims, int64_t size);

/* Each adds the call's node, between images, or the slices of volumes, with their channels last. */
void add_image_conv(const lowering *l, view weight, view in, view out, int dims);
cpu_pool add_image_pool(const lowering *l, view in, view out, int dims);

#endif

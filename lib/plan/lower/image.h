/* What the rules for images and signals share. `dims` is 2 for an image, and 1 for a signal. */
#ifndef PLAN_LOWER_IMAGE_H
#define PLAN_LOWER_IMAGE_H

#include "cpu/pool.h"
#include "plan/lower/lower.h"

#define CHANNELS_LAST ((dim_order){{0, 2, 3, 1}})

/* As [batch, channels, height, width]. */
view as_image(view v, int dims);

/* The first argument, and room for the result, as such images with their channels last. */
view image_argument(const lowering *l, int dims);
view image_for_result(const lowering *l, int dims);

bool deliver_image(const lowering *l, view image, int dims);

/* Adds the argument "bias", if there is one. */
view with_bias(const lowering *l, view out);

/* ---- These also take a `dims` of 3, for the slices of a volume ---- */

/* An argument's item for the height (0), the width (1) or the depth (-1). */
int64_t arg_for_axis(const lowering *l, const char *name, int axis, int dims, int64_t absent);

/* What comes before the image, for a window of that size. */
int64_t padding_for_axis(const lowering *l, int axis, int dims, int64_t size);

/* Each adds the call's node, between images with their channels last. */
void add_image_conv(const lowering *l, view weight, view in, view out, int dims);
cpu_pool add_image_pool(const lowering *l, view in, view out, int dims);

#endif

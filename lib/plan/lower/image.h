/* What the rules for images and signals share. `dims` is 2 for an image, and 1 for a signal. */
#ifndef PLAN_LOWER_IMAGE_H
#define PLAN_LOWER_IMAGE_H

#include "plan/lower/lower.h"

#define CHANNELS_LAST ((dim_order){{0, 2, 3, 1}})

/* As [batch, channels, height, width]. */
view as_image(view v, int dims);

/* The first argument, and room for the result, as such images with their channels last. */
view image_argument(const lowering *l, int dims);
view image_for_result(const lowering *l, int dims);

bool deliver_image(const lowering *l, view image, int dims);

/* Adds the argument "bias" first, if there is one. */
bool deliver_with_bias(const lowering *l, view image, int dims);

/* An argument's item for the height (0) or the width (1). */
int64_t arg_for_axis(const lowering *l, const char *name, int axis, int dims, int64_t absent);

#endif

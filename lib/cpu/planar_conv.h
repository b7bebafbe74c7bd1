/* Convolution, forward and backward, of small feature maps whose channels come first, as they do in
 * training. With few channels, changing the layout for conv.h would cost as much as the arithmetic.
 *
 * A padded channel is read as one long row. Each tap of the kernel then sees that row from another
 * start, so the convolution is a matrix multiplication with no copy for each tap. The columns that
 * straddle two lines of the feature map are computed and thrown away. */
#ifndef CPU_PLANAR_CONV_H
#define CPU_PLANAR_CONV_H

#include "cpu/product.h"

/* It has a stride of 1, no dilation and one group, and its padding is less than its kernel size.
 * Each pair is the height and the width. All arrays are row-major, in PyTorch's shapes. */
typedef struct {
    int64_t batch, in_channels, out_channels;
    int64_t in[2], kernel[2], padding[2];
} cpu_planar_conv;

static inline int64_t cpu_planar_conv_out(const cpu_planar_conv *conv, int axis)
{
    return conv->in[axis] + 2 * conv->padding[axis] - conv->kernel[axis] + 1;
}

/* The input's gradient is this convolution of the output's, with the kernel turned round. */
static inline cpu_planar_conv cpu_planar_conv_backwards(const cpu_planar_conv *c)
{
    return (cpu_planar_conv){c->batch,
                             c->out_channels,
                             c->in_channels,
                             {cpu_planar_conv_out(c, 0), cpu_planar_conv_out(c, 1)},
                             {c->kernel[0], c->kernel[1]},
                             {c->kernel[0] - 1 - c->padding[0], c->kernel[1] - 1 - c->padding[1]}};
}

/* Whether few columns are thrown away, and one example fits the second-level cache. */
bool cpu_planar_conv_is_efficient(const cpu_planar_conv *conv);

/* Enough for each of the three below. */
size_t cpu_planar_conv_workspace(const cpu_planar_conv *conv, int workers);

/* `bias` may be NULL. */
void cpu_planar_conv_run(const cpu_thread_pool *thread_pool, const cpu_planar_conv *conv,
                         const float *in, const float *weight, const float *bias, float *out);

void cpu_planar_conv_backward_input(const cpu_thread_pool *thread_pool, const cpu_planar_conv *conv,
                                    const float *weight, const float *out_grad, float *in_grad);

/* False if a sum is not finite. The results are then not to be
 * trusted, since the columns that are thrown away add 0 times each pixel. */
bool cpu_planar_conv_backward_weights(const cpu_thread_pool *thread_pool,
                                      const cpu_planar_conv *conv, const float *in,
                                      const float *out_grad, float *weight_grad);

/* ---- Between planar_conv.c and its variants ---- */

/* Some planes of lines, with strides for a plane and for a line. */
typedef struct {
    int64_t planes, lines, width;
    int64_t from_strides[2], to_strides[2];
} plane_copy;

/* Adds a shift to each plane, unless `shifts` is NULL. */
typedef void plane_copier(const plane_copy *copy, const float *from, const float *shifts,
                          float *to);
CPU_DECLARE(plane_copier, copy_planes);

#endif

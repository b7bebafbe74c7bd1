/* What conv.c shares with pointwise_conv.c. */
#ifndef OPS_KERNELS_CONV_H
#define OPS_KERNELS_CONV_H

#include "cpu/planar_conv.h"
#include "ops/kernels/kernel.h"

enum {
    CONV_INPUT,
    CONV_WEIGHT,
    CONV_BIAS
};

typedef enum {
    CONV_BY_LIBTORCH,
    CONV_FEW_CHANNELS,
    CONV_WINOGRAD,
    CONV_POINTWISE
} kernel_conv_method;

typedef struct {
    cpu_planar_conv sizes;
    int64_t stride[2];
    kernel_conv_method method;
} kernel_conv;

static inline int64_t kernel_conv_out(const kernel_conv *c, int axis)
{
    return (cpu_planar_conv_out(&c->sizes, axis) - 1) / c->stride[axis] + 1;
}

static inline int64_t kernel_conv_area(const kernel_conv *c)
{
    return kernel_conv_out(c, 0) * kernel_conv_out(c, 1);
}

/* `bias` may be NULL. The backward pass leaves out its gradient. */
void pointwise_conv_run(tch_scope *local, const kernel_conv *c, const float *in,
                        const float *weight, const float *bias, float *out);
void pointwise_conv_backward(tch_scope *local, const kernel_conv *c, const kernel_pass *pass);

#endif

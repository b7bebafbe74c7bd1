/* Convolutions and linear layers, on weights that are packed once. */
#ifndef CPU_CONV_H
#define CPU_CONV_H

#include "cpu/product.h"
#include "cpu/window.h"

/* out = activation(in * weight + bias + residual). A linear layer is a window of 1 x 1 over an
 * image of 1 x rows. The strides lead from one pixel to the next, and are at least the channels. */
typedef struct {
    cpu_window window;
    int64_t in_channels, out_channels, groups;
    int64_t in_stride, residual_stride, out_stride;
    cpu_function activation; /* of one operand */
    bool allows_bfloat16;
    bool expects_zeros; /* in the input, as behind a ReLU; every weight is then finite */
    /* How to keep the weights. cpu_conv_prepare() makes it CPU_FLOAT32 if the method has no other.
     */
    cpu_weight_type weight_type;
    /* For a quantized type: the input may be rounded to int8; some scale is not a bfloat16. */
    bool rounds_inputs, has_float_scales;

    /* cpu_conv_prepare() fills in the rest. */
    const char *method; /* such as "winograd" */
    size_t packed_bytes, workspace_bytes;
    const struct conv_method *how;
    cpu_product product;     /* of the direct method */
    int64_t staged[2];       /* the size of the padded or rounded image that it reads, or zeros */
    int winograd_tile;       /* the outputs along one side */
    int64_t winograd_floats; /* in the matrix of one point */
} cpu_conv;

/* Whether each output pixel is made from the same input pixel alone, and from all of it. */
static inline bool conv_is_linear(const cpu_conv *c)
{
    const cpu_window *w = &c->window;
    bool is_linear = c->groups == 1;
    for (int axis = 0; axis < 2; axis++)
        is_linear &= w->size[axis] == 1 && w->stride[axis] == 1 && w->padding[axis] == 0 &&
                     w->in[axis] == w->out[axis];
    return is_linear;
}

void cpu_conv_prepare(cpu_conv *conv, int workers);

/* The weight has the `weight_type`, which is not quantized. It is [out channel][in channel of the
 * group][y][x], with these four strides, and `bias` may be NULL. Every byte of `packed`, which is
 * aligned to a cache line, is written. Where they can, those bytes do not depend on the size of the
 * image or the batch, so that they can be shared.
 */
void cpu_conv_pack(const cpu_conv *conv, const void *weight, const int64_t strides[4],
                   const float *bias, void *packed);

/* Packs the product_panel_width() output channels from `first` on, or as many as are left. Each has
 * its values in the order [y][x][in channel], padded with zeros to whole groups, and a scale for
 * each group. `bias` is that of all channels, or NULL. */
void cpu_conv_pack_quantized(const cpu_conv *conv, int64_t first, const int8_t *values,
                             const float *scales, const float *bias, void *packed);

/* The weights of one output of a linear layer on a single row, which so serves as a table too. */
void cpu_conv_read_row(const cpu_conv *conv, const void *packed, int64_t row, float *to);

/* `residual` may be NULL. `out` overlaps neither it nor `in`. */
void cpu_conv_run(const cpu_thread_pool *thread_pool, const cpu_conv *conv, const void *packed,
                  const float *in, const float *residual, float *out);

/* The arguments of cpu_conv_run(). */
typedef struct {
    const cpu_conv *conv;
    const float *packed, *in, *residual;
    float *out;
} conv_job;

enum {
    MOST_JOINED_LAYERS = 4
};

/* Whether two prepared layers on one input can be run together. */
bool cpu_conv_joins(const cpu_conv *a, const cpu_conv *b);

/* Runs such layers as one product, which rounds their input once and shares threads more evenly. */
void cpu_conv_run_joined(const cpu_thread_pool *thread_pool, const conv_job *jobs, size_t count);

#endif

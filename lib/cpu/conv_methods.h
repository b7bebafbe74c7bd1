/* The ways to convolve. Each has the functions of conv.h that apply to it. */
#ifndef CPU_CONV_METHODS_H
#define CPU_CONV_METHODS_H

#include "cpu/conv.h"

typedef struct conv_method {
    /* False, with no change, if it does not suit. */
    bool (*prepare)(cpu_conv *conv, int workers);
    void (*pack)(const cpu_conv *conv, const void *weight, const int64_t strides[4],
                 const float *bias, float *packed);
    void (*run)(const cpu_thread_pool *thread_pool, const conv_job *job);
    void (*read_row)(const cpu_conv *conv, const float *packed, int64_t row, float *to);
} conv_method;

extern const conv_method depthwise_method, few_outputs_method, winograd_method, quantized_method,
    fast_method, amx_method, direct_method;

/* For each method that builds on direct_method.prepare(). */
void direct_run(const cpu_thread_pool *thread_pool, const conv_job *job);
void direct_try_amx(cpu_conv *conv, int workers);

/* ---- Between depthwise.c and its variants ---- */

enum {
    DEPTHWISE_PIXELS = 7, /* side by side; they leave registers for the weights of 7 taps */
    DEPTHWISE_BLOCK = 16  /* channels, whose bias and then each tap's weights are packed together */
};

typedef struct {
    conv_job job;
    const float *zeros;   /* a pixel of the padding */
    const float **pixels; /* depthwise_pointers() for each worker */
} depthwise_job;

/* Enough for each tap of each pixel, in whole cache lines. */
static inline int64_t depthwise_pointers(const cpu_window *w)
{
    return w->size[0] * w->size[1] * (DEPTHWISE_PIXELS + 1);
}

/* Piece i is line i of the output. */
CPU_DECLARE(cpu_work, convolve_depthwise);

#endif

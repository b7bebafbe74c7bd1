/* Reading images at the places that a grid gives, as torch.nn.functional.grid_sample does. */
#ifndef CPU_GRID_SAMPLE_H
#define CPU_GRID_SAMPLE_H

#include "cpu/thread_pool.h"

/* Both have PyTorch's numbers. */
typedef enum {
    GRID_BILINEAR,
    GRID_NEAREST,
    GRID_BICUBIC
} grid_interpolation;

typedef enum {
    GRID_ZEROS,
    GRID_BORDER,
    GRID_REFLECTION
} grid_padding;

/* Images have their channels last, and no gaps. The grid is an image of pairs of x and y, in which
 * -1 and 1 are the input's edges. */
typedef struct {
    int64_t batch, channels, in[2], out_pixels;
    grid_interpolation interpolation;
    grid_padding padding;
    bool aligns_corners;
} cpu_grid_sample;

void cpu_grid_sample_run(const cpu_thread_pool *thread_pool, const cpu_grid_sample *sample,
                         const float *in, const float *grid, float *out);

#endif

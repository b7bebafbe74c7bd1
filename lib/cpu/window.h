/* A window that slides over images whose channels come last and have no gaps. */
#ifndef CPU_WINDOW_H
#define CPU_WINDOW_H

#include "cpu/thread_pool.h"

/* Each pair is the height and the width; a sequence has a height of 1. `padding` comes before the
 * image, and `out` says how far the window goes past its end. */
typedef struct {
    int64_t batch, in[2], out[2], size[2], stride[2], padding[2], dilation[2];
} cpu_window;

#endif

/* A matrix product that does no work for the zeros in its left operand.
 *
 * Behind a ReLU, half or more of the activations and of their gradients are exactly zero. Each row
 * of the result is a sum of rows of b, one for each nonzero in that row of a. With those rows of b
 * in the first-level cache, this runs almost as fast as BLAS for each multiply-add that is left. */
#ifndef NN_SKIP_ZEROS_H
#define NN_SKIP_ZEROS_H

#include "nn/product.h"

typedef struct skip_zeros_kernel skip_zeros_kernel;

/* The result is cut into bands of rows, and each band into panels of columns. */
typedef struct {
    matrix a, b, result;
    float *bias;
    const skip_zeros_kernel *kernel;
    int64_t bands, band_rows, panels, panel_width;
    /* True if memory ran out, or if b is not finite: zero times infinity must give NaN. */
    atomic_bool gave_up;
} skip_zeros_job;

/* Fills in the kernel and the cuts. False on a CPU that there is no kernel for. */
bool skip_zeros_plan(skip_zeros_job *job, int threads);

/* Computes the panels from `begin` to `end`, counted band after band, of a skip_zeros_job. */
void skip_zeros_run(int64_t begin, int64_t end, void *data);

#endif

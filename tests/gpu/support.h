/* What the GPU's tests share. Each gets two new scopes with one seed, and fails if either ends with
 * an error or if it leaks a handle. */
#ifndef TESTS_GPU_SUPPORT_H
#define TESTS_GPU_SUPPORT_H

#include <string.h>

#include <torchc/torchc.h>

#include "../listed.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

extern tch_scope *cpu, *gpu;

/* `actual` must be on the GPU, and `expected` may be anywhere. */
#define expect_close(actual, expected, tolerance) \
    expect_at(__FILE__, __LINE__, are_close(actual, expected, tolerance), #actual " is " #expected)
bool are_close(tch_tensor *actual, tch_tensor *expected, double tolerance);

static inline tch_tensor *on_gpu(tch_tensor *t)
{
    return tch_tensor_to_device(gpu, t, NULL);
}

/* The same network for both scopes. */
typedef struct {
    tch_module *cpu, *gpu;
} twins;

twins make_twins(tch_module *(*make)(tch_scope *s));

/* From 8 features to 4. */
tch_module *make_perceptron(tch_scope *s);

/* Queues enough work that the GPU is still busy when later calls are made. */
void keep_busy(tch_scope *s);

#endif

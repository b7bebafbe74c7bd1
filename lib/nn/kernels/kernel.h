/* Operations whose forward and backward passes are written in C, where that beats libtorch.
 *
 * Each takes only plain float32 tensors on the CPU, and leaves any other call to libtorch.
 * One that could put an infinity or a NaN elsewhere than libtorch leaves those calls to it too.
 * How its work is split does not depend on timing, so a run can be repeated bit for bit. */
#ifndef NN_KERNELS_KERNEL_H
#define NN_KERNELS_KERNEL_H

#include "tensor/tensor.h"

enum {
    KERNEL_MAX_TENSORS = 8
};

/* The elements of a backward pass. Those of an absent tensor are NULL. */
typedef struct {
    void *inputs[KERNEL_MAX_TENSORS], *notes[KERNEL_MAX_TENSORS];
    float *output_grads[KERNEL_MAX_TENSORS];
    float *input_grads[KERNEL_MAX_TENSORS]; /* to be filled; NULL unless needed */
} kernel_pass;

typedef struct {
    const char *name;
    /* False to leave the pass to `reference` after all. */
    bool (*backward)(tch_scope *local, const void *settings, const kernel_pass *pass);
    /* The forward pass in operators. Autograd derives it when the backward pass is itself recorded,
     * or meets tensors that are not plain. */
    void (*reference)(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs);
} kernel_class;

/* The elements of a plain float32 tensor that has some, or NULL. `shape` may be NULL. */
float *kernel_elements(tch_scope *local, const tch_tensor *t, tch_ints *shape);

/* As kernel_elements, for a tensor of one shape, which may be tch_tensor_none(). False if it is not
 * usable. */
bool kernel_optional(tch_scope *local, const tch_tensor *t, tch_ints shape, float **elements);

bool kernel_is_finite(const float *elements, int64_t count);

/* An uninitialised float32 tensor. */
tch_tensor *kernel_allocate(tch_scope *local, tch_ints shape, float **elements);

/* Uninitialised floats that last as long as the scope, or NULL after failing. */
static inline float *kernel_scratch(tch_scope *local, int64_t count)
{
    float *elements = NULL;
    return kernel_allocate(local, TCH_INTS(count), &elements) != NULL ? elements : NULL;
}

/* Replaces the outputs with recorded ones, if an input needs a gradient. The notes are whatever
 * else the backward pass needs. */
void kernel_record(tch_scope *local, const kernel_class *kernel, const void *settings, size_t size,
                   tch_tensors inputs, tch_tensors notes, tch_tensor **outputs,
                   size_t output_count);

/* Runs `count` pieces that each cost about `cost` simple operations. */
void kernel_run(tch_scope *local, int64_t count, int64_t cost,
                void (*body)(int64_t begin, int64_t end, void *job), void *job);

/* As kernel_run, for pieces that need zeroed workspace. Each run of consecutive pieces gets its
 * own. */
typedef void kernel_piece(const void *job, int64_t index, float *workspace);
void kernel_run_with_workspace(tch_scope *local, int64_t count, int64_t cost, int64_t workspace,
                               kernel_piece *piece, const void *job);

#endif

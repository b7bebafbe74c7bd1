/* Makes steps of autograd from the forward and backward kernels of lib/cpu.
 *
 * Each takes only plain float32 tensors on the CPU, and leaves any other call to libtorch.
 * One that could put an infinity or a NaN elsewhere than libtorch leaves those calls to it too.
 * How its work is split does not depend on timing, so a run can be repeated bit for bit. */
#ifndef OPS_KERNELS_KERNEL_H
#define OPS_KERNELS_KERNEL_H

#include "cpu/gemm.h"
#include "ops/thread_pool.h"
#include "scope/span.h"
#include "tensor/tensor.h"

enum {
    KERNEL_MAX_TENSORS = 8,
    KERNEL_MAX_DIMS = 8
};

/* The elements of a backward pass. Those of a tensor that is absent or was not saved are NULL. */
typedef struct {
    void *inputs[KERNEL_MAX_TENSORS], *notes[KERNEL_MAX_TENSORS];
    float *output_grads[KERNEL_MAX_TENSORS];
    float *input_grads[KERNEL_MAX_TENSORS]; /* to be filled; NULL unless needed */
    /* Only for a class that takes strides. */
    const int64_t *input_strides[KERNEL_MAX_TENSORS], *input_grad_strides[KERNEL_MAX_TENSORS];
    const int64_t *output_grad_strides[KERNEL_MAX_TENSORS];
} kernel_pass;

typedef struct {
    const char *name;
    /* False to leave the pass to `reference` after all. */
    bool (*backward)(tch_scope *local, const void *settings, const kernel_pass *pass);
    /* The forward pass in libtorch's operators, given the inputs and then the notes. Autograd
     * differentiates it when the backward pass is itself recorded, or meets tensors that are not
     * plain. */
    void (*reference)(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs);
    /* If true, tensors need only suit kernel_strided(), and each input's gradient is allocated,
     * needed or not, with its dimensions in the input's order. */
    bool takes_strides;
} kernel_class;

/* The elements of a plain, contiguous float32 tensor that has some, or NULL. `shape` may be NULL.
 */
float *kernel_elements(tch_scope *local, const tch_tensor *t, tch_ints *shape);

/* As kernel_elements, for a tensor of which only the last dimension need have a stride of 1. */
float *kernel_strided(tch_scope *local, const tch_tensor *t, tch_ints *shape,
                      const int64_t **strides);

/* As kernel_elements, for a tensor of one shape, which may be tch_tensor_none(). False if it is not
 * usable. */
bool kernel_optional(tch_scope *local, const tch_tensor *t, tch_ints shape, float **elements);

/* An uninitialised float32 tensor. */
tch_tensor *kernel_allocate(tch_scope *local, tch_ints shape, float **elements);

/* Uninitialised floats that last as long as the scope, or NULL after failing. */
static inline float *kernel_scratch(tch_scope *local, int64_t count)
{
    float *elements = NULL;
    return kernel_allocate(local, TCH_INTS(count), &elements) != NULL ? elements : NULL;
}

/* Declares a thread pool for about `cost` simple operations. Its workspace, if it takes one, is
 * given back at the end of the block. */
#define KERNEL_THREADS(name, local, cost)                                         \
    __attribute__((cleanup(thread_pool_give_workspace))) scope_thread_pool name = \
        thread_pool_for(local, cost)

/* Does nothing in a scope that has failed. */
void kernel_multiply(tch_scope *local, cpu_gemm gemm);

/* Adds up the rows of a row-major matrix. */
void kernel_sum_rows(tch_scope *local, cpu_matrix m, float *sums);

typedef struct {
    const kernel_class *kernel;
    const void *settings; /* are copied */
    size_t settings_size;
    tch_tensors inputs;
    tch_tensors notes; /* whatever else the backward pass needs */
    /* A bit for each input on which no gradient depends. As in libtorch, it is not saved, and so
     * may be changed in place. */
    unsigned unsaved;
} kernel_call;

/* Whether autograd would record a call with this input, which may be tch_tensor_none(). */
bool kernel_needs_grad(tch_scope *local, tch_tensor *input);

/* Replaces the outputs with recorded ones, if an input needs a gradient. */
void kernel_record(tch_scope *local, const kernel_call *call, tch_tensor **outputs,
                   size_t output_count);

/* True while this thread runs a reference, whose operators must not come back to the kernels. */
bool kernel_is_in_reference(void);

#endif

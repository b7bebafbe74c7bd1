/* The backward pass of attention with no mask.
 *
 * It computes the weights again, for one head and a band of queries at a time, so memory grows with
 * the length and not with its square. They are held transposed, with a row for each key and a panel
 * of queries across. Each of the five matrix multiplications then reads them as they lie. */
#ifndef CPU_ATTENTION_BACKWARD_H
#define CPU_ATTENTION_BACKWARD_H

#include "cpu/matmul.h"
#include "cpu/variant.h"

enum {
    ATTENTION_QUERY,
    ATTENTION_KEY,
    ATTENTION_VALUE,
    ATTENTION_INPUT_COUNT
};

/* The columns of each gradient have a stride of 1. The output's lies as the output does. */
typedef struct {
    const float *inputs[ATTENTION_INPUT_COUNT], *out_grad;
    float *grads[ATTENTION_INPUT_COUNT];
    cpu_strides grad_strides[ATTENTION_INPUT_COUNT];
} cpu_attention_pass;

size_t cpu_attention_backward_workspace(const cpu_attention *attention, int workers);

/* False if a gradient is not finite. It may then be so in too many places, since hidden keys near
 * the diagonal have a weight of 0, and are not skipped. */
bool cpu_attention_backward(const cpu_thread_pool *thread_pool, const cpu_attention *attention,
                            const cpu_attention_pass *pass);

/* ---- Between attention_backward.c and its variants ---- */

typedef struct {
    int64_t keys, queries;
    int64_t last_visible; /* key, to the first query; each later query sees one more */
    float scale;
} score_panel;

/* Turns scores into weights, and the gradients of those into the gradients of the scores. */
typedef void softmax_backward(const score_panel *panel, float *scores, float *grads);
CPU_DECLARE(softmax_backward, backward_scores);

#endif

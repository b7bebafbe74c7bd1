/* Products of matrices that are not known in advance, and attention. */
#ifndef CPU_MATMUL_H
#define CPU_MATMUL_H

#include "cpu/thread_pool.h"
#include "cpu/weights.h"

/* From one matrix to the next in two batch dimensions, and within a matrix. Any may be 0. */
typedef struct {
    int64_t batch[2], row, column;
} cpu_strides;

/* out = left right. The columns of `out` have a stride of 1. */
typedef struct {
    int64_t batch[2], rows, depth, columns;
    cpu_strides left, right, out;
} cpu_matmul;

size_t cpu_matmul_workspace(const cpu_matmul *matmul, int workers);
void cpu_matmul_run(const cpu_thread_pool *thread_pool, const cpu_matmul *matmul, const float *left,
                    const float *right, float *out);

/* out = softmax(scale query key^T + mask) value. A row of `key` is one key. The columns of all but
 * the mask have a stride of 1. */
typedef struct {
    int64_t batch[2], queries, keys, width, value_width;
    cpu_strides query, key, value, mask, out;
    float scale;
    bool is_causal;         /* query i sees keys 0 to i */
    bool zeroes_blind_rows; /* a query that is masked from every key gives 0, not NaN */
    cpu_weight_type key_type, value_type; /* float32, bfloat16 or float16 */
} cpu_attention;

size_t cpu_attention_workspace(const cpu_attention *attention, int workers);
/* `mask` may be NULL. */
void cpu_attention_run(const cpu_thread_pool *thread_pool, const cpu_attention *attention,
                       const float *query, const void *key, const void *value, const float *mask,
                       float *out);

#endif

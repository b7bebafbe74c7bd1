/* Gathers and scatters: copies in which int64 indices choose the place in a table. */
#ifndef CPU_INDEXING_H
#define CPU_INDEXING_H

#include "cpu/general.h"

enum {
    CPU_MAX_INDICES = 6
};

typedef struct {
    int64_t strides[CPU_MAX_RANK];
    int64_t size, table_stride; /* of the table's dimension that it indexes */
} cpu_index;

/* Each place of `shape` pairs one of the values with an element of the table. That lies at the
 * place's offset by `table_strides`, plus the offset that each index gives. */
typedef struct {
    int rank, element_size, index_count; /* the rank is at least 1 */
    bool wraps;                          /* a negative index counts from the end */
    int64_t shape[CPU_MAX_RANK], value_strides[CPU_MAX_RANK], table_strides[CPU_MAX_RANK];
    cpu_index indices[CPU_MAX_INDICES];
    /* If it has a dtype, a scatter stores the function of the table's element and the value. */
    tch_dtype combined_dtype;
    general_function combining;
} cpu_indexing;

/* Both are false if an index is out of range. A scatter has then written nothing. Where several
 * of its values have one place, they arrive in order. */
bool cpu_gather_run(const cpu_thread_pool *thread_pool, const cpu_indexing *how, const void *table,
                    const int64_t *const *indices, void *values);
bool cpu_scatter_run(const cpu_indexing *how, const void *values, const int64_t *const *indices,
                     void *table);

#endif

#include "cpu/indexing.h"

#include <stdatomic.h>

typedef enum {
    GATHER,
    SCATTER,
    ONLY_CHECK
} direction;

typedef struct {
    const cpu_indexing *how;
    direction direction;
    char *table, *values;
    const int64_t *const *indices;
    atomic_bool *has_failed;
} indexing_job;

/* How many elements of a row are adjacent on both sides, and so are copied at once. */
static int64_t run_length(const cpu_indexing *how)
{
    const int last = how->rank - 1;
    bool is_one_run = how->value_strides[last] == 1 && how->table_strides[last] == 1;
    for (int k = 0; k < how->index_count; k++)
        is_one_run &= how->indices[k].strides[last] == 0;
    return is_one_run ? how->shape[last] : 1;
}

/* The usual sizes are spelled out, so that they cost no call. */
static void copy_run(char *to, const char *from, size_t bytes)
{
    if (bytes == sizeof(float))
        memcpy(to, from, sizeof(float));
    else if (bytes == sizeof(bool))
        *to = *from;
    else
        memcpy(to, from, bytes);
}

static void combine_run(const cpu_indexing *how, void *entries, const void *values, int64_t count)
{
    const tch_dtype dtype = how->combined_dtype;
    if (dtype == TCH_FLOAT32 && how->combining == GENERAL_ADD) {
        for (int64_t i = 0; i < count; i++)
            ((float *)entries)[i] += ((const float *)values)[i];
        return;
    }
    const bool are_reals = is_full_float(dtype);
    numbers_piece pieces[3];
    for (int64_t first = 0; first < count; first += NUMBERS_PIECE) {
        const int64_t length = min_int(NUMBERS_PIECE, count - first);
        cpu_numbers_load(dtype, entries, first, 1, are_reals, &pieces[0], length);
        cpu_numbers_load(dtype, values, first, 1, are_reals, &pieces[1], length);
        cpu_general_apply(how->combining, are_reals, pieces, length);
        cpu_numbers_store(dtype, pieces, are_reals, entries, first, length);
    }
}

static bool do_row(const indexing_job *job, int64_t row, int64_t run)
{
    const cpu_indexing *how = job->how;
    const int last = how->rank - 1;
    const int64_t *indices[CPU_MAX_INDICES];
    for (int k = 0; k < how->index_count; k++)
        indices[k] =
            job->indices[k] + cpu_row_offset(how->shape, how->indices[k].strides, how->rank, row);
    const int64_t table_row = cpu_row_offset(how->shape, how->table_strides, how->rank, row);
    const int64_t value_row = cpu_row_offset(how->shape, how->value_strides, how->rank, row);
    for (int64_t i = 0; i < how->shape[last]; i += run) {
        int64_t offset = table_row + i * how->table_strides[last];
        for (int k = 0; k < how->index_count; k++) {
            const cpu_index *by = &how->indices[k];
            int64_t index = indices[k][i * by->strides[last]];
            index += how->wraps && index < 0 ? by->size : 0;
            if (index < 0 || index >= by->size)
                return false;
            offset += index * by->table_stride;
        }
        char *entry = job->table + offset * how->element_size;
        char *value = job->values + (value_row + i * how->value_strides[last]) * how->element_size;
        if (job->direction == SCATTER && how->combined_dtype != TCH_DTYPE_DEFAULT)
            combine_run(how, entry, value, run);
        else if (job->direction != ONLY_CHECK)
            copy_run(job->direction == GATHER ? value : entry,
                     job->direction == GATHER ? entry : value, (size_t)(run * how->element_size));
    }
    return true;
}

static void do_rows(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const indexing_job *job = data;
    const int64_t run = run_length(job->how);
    for (int64_t row = begin; row < end; row++) {
        if (!do_row(job, row, run))
            *job->has_failed = true;
    }
}

bool cpu_gather_run(const cpu_thread_pool *thread_pool, const cpu_indexing *how, const void *table,
                    const int64_t *const *indices, void *values)
{
    const int64_t cost_of_an_element = run_length(how) > 1 ? 2 : 16;
    atomic_bool has_failed = false;
    cpu_run(thread_pool, cpu_row_count(how->shape, how->rank),
            cost_of_an_element * how->shape[how->rank - 1], do_rows,
            &(indexing_job){how, GATHER, (char *)table, values, indices, &has_failed});
    return !has_failed;
}

bool cpu_scatter_run(const cpu_indexing *how, const void *values, const int64_t *const *indices,
                     void *table)
{
    atomic_bool has_failed = false;
    indexing_job job = {how, ONLY_CHECK, table, (char *)values, indices, &has_failed};
    do_rows(&job, 0, cpu_row_count(how->shape, how->rank), 0);
    job.direction = SCATTER;
    if (!has_failed)
        do_rows(&job, 0, cpu_row_count(how->shape, how->rank), 0);
    return !has_failed;
}

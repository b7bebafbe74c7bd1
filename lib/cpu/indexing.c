#include "cpu/indexing.h"

#include <stdatomic.h>

typedef enum {
    GATHER,
    SCATTER,
    ADD_FLOATS,
    COMBINE,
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

/* The usual cases call it with constants, which leave a tight loop. */
__attribute__((always_inline)) static inline bool walk_row(const indexing_job *job, int64_t row,
                                                           direction way, int index_count,
                                                           int64_t run, int64_t size)
{
    const cpu_indexing *how = job->how;
    const int last = how->rank - 1;
    struct {
        const int64_t *data;
        int64_t stride, size, wrap, table_stride;
    } by[CPU_MAX_INDICES];
    for (int k = 0; k < index_count; k++) {
        const cpu_index *index = &how->indices[k];
        by[k].data = job->indices[k] + cpu_row_offset(how->shape, index->strides, how->rank, row);
        by[k].stride = index->strides[last];
        by[k].size = index->size;
        by[k].wrap = how->wraps ? index->size : 0;
        by[k].table_stride = index->table_stride;
    }
    const int64_t width = how->shape[last];
    const int64_t table_stride = how->table_strides[last], value_stride = how->value_strides[last];
    char *const table =
        job->table + cpu_row_offset(how->shape, how->table_strides, how->rank, row) * size;
    char *const values =
        job->values + cpu_row_offset(how->shape, how->value_strides, how->rank, row) * size;
    for (int64_t i = 0; i < width; i += run) {
        int64_t offset = i * table_stride;
        for (int k = 0; k < index_count; k++) {
            int64_t index = by[k].data[i * by[k].stride];
            index += index < 0 ? by[k].wrap : 0;
            if ((uint64_t)index >= (uint64_t)by[k].size)
                return false;
            offset += index * by[k].table_stride;
        }
        char *entry = table + offset * size, *value = values + i * value_stride * size;
        for (int64_t k = 0; way == ADD_FLOATS && k < run; k++)
            ((float *)entry)[k] += ((const float *)value)[k];
        if (way == COMBINE)
            combine_run(how, entry, value, run);
        else if (way == GATHER || way == SCATTER)
            copy_run(way == GATHER ? value : entry, way == GATHER ? entry : value,
                     (size_t)(run * size));
    }
    return true;
}

static bool do_row(const indexing_job *job, int64_t row, int64_t run)
{
    const cpu_indexing *how = job->how;
    if (run == 1 && how->index_count == 1 && how->element_size == sizeof(float)) {
#define WALK_IF(way)             \
    if (job->direction == (way)) \
    return walk_row(job, row, way, 1, 1, sizeof(float))
        WALK_IF(GATHER);
        WALK_IF(SCATTER);
        WALK_IF(ADD_FLOATS);
        WALK_IF(ONLY_CHECK);
    }
    return walk_row(job, row, job->direction, how->index_count, run, how->element_size);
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
    const bool adds_floats = how->combined_dtype == TCH_FLOAT32 && how->combining == GENERAL_ADD;
    job.direction = adds_floats                                ? ADD_FLOATS
                    : how->combined_dtype != TCH_DTYPE_DEFAULT ? COMBINE
                                                               : SCATTER;
    if (!has_failed)
        do_rows(&job, 0, cpu_row_count(how->shape, how->rank), 0);
    return !has_failed;
}

/* Gathers and scatters against one element at a time. */
#include "cpu/indexing.h"

#include "support.h"

typedef struct {
    cpu_indexing how;
    int64_t count, *indices[CPU_MAX_INDICES];
    size_t table_bytes, value_bytes;
} indexing_case;

static char *random_bytes(size_t count)
{
    char *bytes = guarded(count);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (char)random_between(0, 127);
    return bytes;
}

/* With `has_runs`, whole rows are adjacent in the table and in the values, as in an embedding. */
static indexing_case random_indexing(bool has_runs)
{
    indexing_case c = {.how = {(int)random_between(1, 3), 1 << random_between(0, 4),
                               (int)random_between(1, CPU_MAX_INDICES),
                               .wraps = random_between(0, 1)}};
    cpu_indexing *how = &c.how;
    c.count = choose_shape(how->shape, how->rank);
    const int outer = how->rank - has_runs;
    const int64_t run = has_runs ? how->shape[outer] : 1;
    int64_t values = run * lay_out(how->shape, outer, how->value_strides, true, false);
    int64_t entries = run * lay_out(how->shape, outer, how->table_strides, false, true);
    for (int d = 0; d < how->rank; d++) {
        how->value_strides[d] = d < outer ? how->value_strides[d] * run : 1;
        how->table_strides[d] = d < outer ? how->table_strides[d] * run : 1;
    }
    for (int k = 0; k < how->index_count; k++) {
        cpu_index *by = &how->indices[k];
        *by = (cpu_index){.size = random_between(1, 3), .table_stride = entries};
        entries *= by->size;
        const int64_t count = lay_out(how->shape, outer, by->strides, true, true);
        c.indices[k] = guarded((size_t)count * sizeof(int64_t));
        for (int64_t i = 0; i < count; i++)
            c.indices[k][i] = random_between(how->wraps ? -by->size : 0, by->size - 1);
    }
    c.table_bytes = (size_t)(entries * how->element_size);
    c.value_bytes = (size_t)(values * how->element_size);
    return c;
}

static void copy_each(const indexing_case *c, char *table, char *values, bool scatters)
{
    const cpu_indexing *how = &c->how;
    for (int64_t i = 0; i < c->count; i++) {
        int64_t at = offset_of(how->shape, how->table_strides, how->rank, i);
        for (int k = 0; k < how->index_count; k++) {
            const cpu_index *by = &how->indices[k];
            const int64_t index = c->indices[k][offset_of(how->shape, by->strides, how->rank, i)];
            at += (index + by->size) % by->size * by->table_stride;
        }
        char *entry = table + at * how->element_size;
        char *value =
            values + offset_of(how->shape, how->value_strides, how->rank, i) * how->element_size;
        memcpy(scatters ? entry : value, scatters ? value : entry, (size_t)how->element_size);
    }
}

KERNEL_TEST(gathers_and_scatters_copy_each_element_or_refuse_a_bad_index)
{
    for (int trial = 0; trial < 400; trial++) {
        const indexing_case c = random_indexing(trial % 3 == 0);
        const cpu_indexing *how = &c.how;
        const int64_t *const *indices = (const int64_t *const *)c.indices;
        char *table = random_bytes(c.table_bytes), *values = guarded(c.value_bytes);
        char *expected = guarded(c.value_bytes);
        copy_each(&c, table, expected, false);
        cpu_thread_pool thread_pool = test_thread_pool(3, 0);
        EXPECT(cpu_gather_run(&thread_pool, how, table, indices, values));
        EXPECT(memcmp(values, expected, c.value_bytes) == 0);

        values = random_bytes(c.value_bytes);
        expected = memcpy(guarded(c.table_bytes), table, c.table_bytes);
        copy_each(&c, expected, values, true);
        EXPECT(cpu_scatter_run(how, values, indices, table));
        EXPECT(memcmp(table, expected, c.table_bytes) == 0);

        const int64_t k = random_between(0, how->index_count - 1), size = how->indices[k].size;
        const int64_t bad[] = {size, how->wraps ? -size - 1 : -1, INT64_MIN, INT64_MAX};
        c.indices[k][offset_of(how->shape, how->indices[k].strides, how->rank,
                               random_between(0, c.count - 1))] = bad[trial % 4];
        EXPECT(!cpu_scatter_run(how, random_bytes(c.value_bytes), indices, table));
        EXPECT(memcmp(table, expected, c.table_bytes) == 0);
        EXPECT(!cpu_gather_run(&thread_pool, how, table, indices, values));
        free_guarded();
    }
}

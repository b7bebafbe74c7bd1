/* Products and attention, against loops in double precision. */
#include "cpu/matmul.h"

#include <math.h>

#include "cpu/halves.h"
#include "support.h"

typedef struct {
    cpu_strides strides;
    float *data;
    int64_t count;
} matrices;

typedef enum {
    ROW_MAJOR_OUTPUT,
    ROW_MAJOR,
    ANY_STRIDES
} layout_kind;

static matrices make_matrices(const int64_t batch[2], int64_t rows, int64_t columns,
                              layout_kind kind)
{
    int64_t gap = random_between(0, 2);
    int64_t layout = kind == ANY_STRIDES ? random_between(0, 3) : 0;
    const int64_t strides[][2] = {{columns + gap, 1}, {1, rows + gap}, {2 * columns, 2}, {1, 0}};
    int64_t size = (rows - 1) * strides[layout][0] + (columns - 1) * strides[layout][1] + 1;
    int64_t inner = kind == ROW_MAJOR_OUTPUT || random_between(0, 3) ? size : 0;
    int64_t count = (batch[0] - 1) * batch[1] * size + (batch[1] - 1) * inner + size;
    return (matrices){{{batch[1] * size, inner}, strides[layout][0], strides[layout][1]},
                      kind == ROW_MAJOR_OUTPUT ? guarded_floats(count) : random_floats(count),
                      count};
}

static float *at(const matrices *m, const int64_t batch[2], int64_t index, int64_t row,
                 int64_t column)
{
    return m->data + index / batch[1] * m->strides.batch[0] +
           index % batch[1] * m->strides.batch[1] + row * m->strides.row +
           column * m->strides.column;
}

static void check_matmul(int64_t rows, int64_t depth, int64_t columns)
{
    const int64_t batch[] = {random_between(1, 2), random_between(1, 2)};
    matrices left = make_matrices(batch, rows, depth, ANY_STRIDES);
    matrices right = make_matrices(batch, depth, columns, ANY_STRIDES);
    matrices out = make_matrices(batch, rows, columns, ROW_MAJOR_OUTPUT);
    cpu_matmul m = {{batch[0], batch[1]}, rows,          depth,      columns,
                    left.strides,         right.strides, out.strides};
    int workers = (int)random_between(1, 3);
    cpu_thread_pool thread_pool = test_thread_pool(workers, cpu_matmul_workspace(&m, workers));
    cpu_matmul_run(&thread_pool, &m, left.data, right.data, out.data);
    for (int64_t n = 0; n < batch[0] * batch[1]; n++) {
        for (int64_t i = 0; i < rows * columns; i++) {
            double sum = 0;
            for (int64_t k = 0; k < depth; k++)
                sum += (double)*at(&left, batch, n, i / columns, k) *
                       *at(&right, batch, n, k, i % columns);
            if (!is_close(*at(&out, batch, n, i / columns, i % columns), sum, 1e-6 * (double)depth))
                ck_abort_msg("wrong in %" PRId64 " x %" PRId64 " x %" PRId64, rows, depth, columns);
        }
    }
    free_guarded();
}

KERNEL_TEST(products_with_any_strides)
{
    for (int i = 0; i < 200; i++)
        check_matmul(random_between(1, i % 2 ? 3 : 20), random_between(1, 30),
                     random_between(1, 80));
    for (int i = 0; i < 10; i++)
        check_matmul(random_between(1, i % 2 ? 2 : 9), random_between(500, 600),
                     random_between(400, 500));
}

static cpu_thread_pool only_thread_pool;
static int shares;

static void share_if_not_copied(const cpu_thread_pool *thread_pool, int64_t count, cpu_work *work,
                                const void *job)
{
    ck_assert_ptr_eq(thread_pool, &only_thread_pool);
    shares++;
    work(job, 0, count, 0);
}

/* A real thread pool is part of a larger structure, which its `share` finds by the address. */
KERNEL_TEST(a_thread_pool_is_never_copied)
{
    const int64_t batch[] = {1, 1};
    matrices left = make_matrices(batch, 64, 600, ROW_MAJOR);
    matrices right = make_matrices(batch, 600, 64, ROW_MAJOR);
    matrices out = make_matrices(batch, 64, 64, ROW_MAJOR_OUTPUT);
    cpu_matmul m = {{1, 1}, 64, 600, 64, left.strides, right.strides, out.strides};
    only_thread_pool = test_thread_pool(2, cpu_matmul_workspace(&m, 2));
    only_thread_pool.share = share_if_not_copied;
    cpu_matmul_run(&only_thread_pool, &m, left.data, right.data, out.data);
    ck_assert_int_gt(shares, 0);
}

enum {
    MOST_KEYS = 150
};

typedef struct {
    cpu_attention a;
    matrices query, key, value, mask, out;
} attention_case;

static void check_query(const attention_case *c, int64_t n, int64_t i)
{
    const cpu_attention *a = &c->a;
    double weights[MOST_KEYS];
    double total = 0;
    for (int64_t j = 0; j < a->keys; j++) {
        double score = c->mask.data != NULL ? *at(&c->mask, a->batch, n, i, j) : 0;
        for (int64_t k = 0; k < a->width; k++)
            score += (double)a->scale * *at(&c->query, a->batch, n, i, k) *
                     *at(&c->key, a->batch, n, j, k);
        total += weights[j] = a->is_causal && j > i ? 0 : exp(score);
    }
    for (int64_t k = 0; k < a->value_width; k++) {
        double sum = 0;
        for (int64_t j = 0; j < a->keys; j++)
            sum += weights[j] * *at(&c->value, a->batch, n, j, k);
        double expected = total == 0 && a->zeroes_blind_rows ? 0 : sum / total;
        if (!is_close(*at(&c->out, a->batch, n, i, k), expected, 3e-6))
            ck_abort_msg("query %" PRId64 " of %" PRId64 ": %g is not %g", i, a->queries,
                         *at(&c->out, a->batch, n, i, k), expected);
    }
}

/* The matrices' elements in that type. Their floats are rounded to match. */
static const void *stored_as(cpu_weight_type type, const matrices *m)
{
    if (type == CPU_FLOAT32)
        return m->data;
    uint16_t *halves = guarded((size_t)m->count * sizeof *halves);
    CPU_PICK(round_to_halves)(type, m->data, halves, m->count);
    cpu_widen(type, halves, 1, m->data, m->count);
    return halves;
}

KERNEL_TEST(attention_with_masks_and_blind_rows)
{
    for (int round = 0; round < 160; round++) {
        attention_case c = {.a = {{random_between(1, 2), random_between(1, 2)},
                                  random_between(1, round % 3 ? 60 : 3),
                                  random_between(1, MOST_KEYS),
                                  random_between(1, 20),
                                  random_between(1, 20),
                                  .scale = random_float(),
                                  random_between(0, 1),
                                  random_between(0, 1)}};
        cpu_attention *a = &c.a;
        if (round >= 80) {
            a->key_type = (cpu_weight_type)random_between(CPU_FLOAT32, CPU_FLOAT16);
            a->value_type = (cpu_weight_type)random_between(CPU_FLOAT32, CPU_FLOAT16);
        }
        a->query = (c.query = make_matrices(a->batch, a->queries, a->width, ROW_MAJOR)).strides;
        a->key = (c.key = make_matrices(a->batch, a->keys, a->width, ROW_MAJOR)).strides;
        a->value = (c.value = make_matrices(a->batch, a->keys, a->value_width, ROW_MAJOR)).strides;
        a->out =
            (c.out = make_matrices(a->batch, a->queries, a->value_width, ROW_MAJOR_OUTPUT)).strides;
        if (round % 2 == 0) {
            a->mask = (c.mask = make_matrices(a->batch, a->queries, a->keys, ANY_STRIDES)).strides;
            for (int64_t j = 0; j < a->keys; j++)
                *at(&c.mask, a->batch, 0, 0, j) = *at(&c.mask, a->batch, 0, a->queries - 1, j / 2) =
                    -INFINITY;
        }
        /* As a cache is masked beyond the tokens so far. */
        for (int64_t i = 0; round % 4 == 0 && i < a->batch[0] * a->batch[1] * a->queries; i++) {
            for (int64_t j = a->keys / 3 + 1 + i % a->queries / 2; j < a->keys; j++)
                *at(&c.mask, a->batch, i / a->queries, i % a->queries, j) = -INFINITY;
        }
        int workers = (int)random_between(1, 3);
        cpu_thread_pool thread_pool =
            test_thread_pool(workers, cpu_attention_workspace(a, workers));
        cpu_attention_run(&thread_pool, a, c.query.data, stored_as(a->key_type, &c.key),
                          stored_as(a->value_type, &c.value), c.mask.data, c.out.data);
        for (int64_t i = 0; i < a->batch[0] * a->batch[1] * a->queries; i++)
            check_query(&c, i / a->queries, i % a->queries);
        free_guarded();
    }
}

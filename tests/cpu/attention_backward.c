/* The backward pass of attention, against its equations in double precision. */
#include "cpu/attention_backward.h"

#include <math.h>

#include "support.h"

enum {
    MOST_STEPS = 200
};

/* With the heads inside or outside the steps, and no gaps. */
static cpu_strides random_layout(const cpu_attention *a, int64_t steps, int64_t width)
{
    const int64_t heads = a->batch[1];
    return random_between(0, 1) ? (cpu_strides){{heads * steps * width, width}, heads * width, 1}
                                : (cpu_strides){{heads * steps * width, steps * width}, width, 1};
}

static int64_t row_at(const cpu_attention *a, const cpu_strides *s, int64_t head, int64_t row)
{
    return head / a->batch[1] * s->batch[0] + head % a->batch[1] * s->batch[1] + row * s->row;
}

static double dot(const float *a, const float *b, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static void add_scaled(double *to, const float *from, double factor, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

static void add_query(const cpu_attention *a, const cpu_attention_pass *p, int64_t head, int64_t i,
                      double *const *grads)
{
    const float *query = p->inputs[ATTENTION_QUERY] + row_at(a, &a->query, head, i);
    const float *out_grad = p->out_grad + row_at(a, &a->out, head, i);
    const int64_t keys = a->is_causal ? min_int(i + 1, a->keys) : a->keys;
    double weights[MOST_STEPS], slopes[MOST_STEPS], total = 0, mean = 0;
    for (int64_t k = 0; k < keys; k++) {
        const float *key = p->inputs[ATTENTION_KEY] + row_at(a, &a->key, head, k);
        const float *value = p->inputs[ATTENTION_VALUE] + row_at(a, &a->value, head, k);
        weights[k] = exp(a->scale * dot(query, key, a->width));
        slopes[k] = dot(out_grad, value, a->value_width);
        total += weights[k];
        mean += weights[k] * slopes[k];
    }
    for (int64_t k = 0; k < keys; k++) {
        double *rows[ATTENTION_INPUT_COUNT];
        for (int n = 0; n < ATTENTION_INPUT_COUNT; n++)
            rows[n] = grads[n] + row_at(a, &p->grad_strides[n], head, n == ATTENTION_QUERY ? i : k);
        const double score_grad = weights[k] / total * (slopes[k] - mean / total) * a->scale;
        add_scaled(rows[ATTENTION_QUERY], p->inputs[ATTENTION_KEY] + row_at(a, &a->key, head, k),
                   score_grad, a->width);
        add_scaled(rows[ATTENTION_KEY], query, score_grad, a->width);
        add_scaled(rows[ATTENTION_VALUE], out_grad, weights[k] / total, a->value_width);
    }
}

static void check_backward(cpu_attention a)
{
    const int64_t heads = a.batch[0] * a.batch[1];
    const int64_t steps[] = {a.queries, a.keys, a.keys};
    const int64_t widths[] = {a.width, a.width, a.value_width};
    cpu_strides *strides[] = {&a.query, &a.key, &a.value};
    cpu_attention_pass pass = {.out_grad = random_floats(heads * a.queries * a.value_width)};
    a.out = random_layout(&a, a.queries, a.value_width);
    double *expected[ATTENTION_INPUT_COUNT];
    for (int n = 0; n < ATTENTION_INPUT_COUNT; n++) {
        *strides[n] = random_layout(&a, steps[n], widths[n]);
        pass.grad_strides[n] = random_layout(&a, steps[n], widths[n]);
        pass.inputs[n] = random_floats(heads * steps[n] * widths[n]);
        pass.grads[n] = guarded_floats(heads * steps[n] * widths[n]);
        expected[n] = zero_doubles(heads * steps[n] * widths[n]);
    }
    for (int64_t i = 0; i < heads * a.queries; i++)
        add_query(&a, &pass, i / a.queries, i % a.queries, expected);
    const int workers = (int)random_between(1, 3);
    cpu_thread_pool thread_pool =
        test_thread_pool(workers, cpu_attention_backward_workspace(&a, workers));
    ck_assert(cpu_attention_backward(&thread_pool, &a, &pass));
    for (int n = 0; n < ATTENTION_INPUT_COUNT; n++)
        ck_assert_msg(are_close(pass.grads[n], expected[n], heads * steps[n] * widths[n], 5e-5),
                      "input %d, %" PRId64 " queries, %" PRId64 " keys", n, a.queries, a.keys);

    ((float *)pass.inputs[random_between(0, ATTENTION_VALUE)])[0] = INFINITY;
    ck_assert(!cpu_attention_backward(&thread_pool, &a, &pass));
    free_guarded();
}

KERNEL_TEST(any_size_and_layout)
{
    for (int i = 0; i < 48; i++) {
        const int64_t most_steps = i % 6 < 2 ? MOST_STEPS : 40;
        cpu_attention a = {.batch = {random_between(1, 2), random_between(1, 2)},
                           .queries = random_between(1, most_steps),
                           .keys = random_between(1, most_steps),
                           .width = random_between(1, i % 5 ? 20 : 70),
                           .value_width = random_between(1, i % 7 ? 20 : 70),
                           .scale = random_float(),
                           .is_causal = i % 2};
        check_backward(a);
    }
}

/* Comparisons of a small float32 tensor with a number, or with a tensor of the same shape. */
#include "cpu/operators.h"
#include "ops/shortcuts.h"
#include "tensor/tensor.h"

typedef struct {
    const char *names;
    void (*apply)(const float *x, const float *y, int64_t y_stride, uint8_t *out, int64_t count);
} comparison;

#define DEFINE(name, other_names, relation)                                                        \
    static void apply_##name(const float *x, const float *y, int64_t y_stride, uint8_t *out,       \
                             int64_t count)                                                        \
    {                                                                                              \
        const float number = *y;                                                                   \
        const int64_t pairs = y_stride != 0 ? count : 0;                                           \
        _Pragma("omp simd") for (int64_t i = 0; i < pairs; i++) out[i] = x[i] relation y[i];       \
        _Pragma("omp simd") for (int64_t i = pairs; i < count; i++) out[i] = x[i] relation number; \
    }
COMPARISON_OPERATORS(DEFINE)

static bridge_tensor *compare(tch_scope *s, const void *rule, const bridge_op *op,
                              const bridge_arg *placed)
{
    (void)op;
    float number = 0;
    bridge_floats x, y;
    if (placed[0].kind != BRIDGE_ARG_TENSOR || !shortcut_read_operand(s, &placed[0], &number, &x) ||
        !shortcut_read_operand(s, &placed[1], &number, &y) ||
        (y.shape.count > 0 && !ints_equal(x.shape, y.shape)) || bridge_is_watched())
        return NULL;
    void *out = NULL;
    bridge_tensor *result = bridge_new_plain(&s->context, x.shape, TCH_BOOL, &out);
    if (result != NULL)
        ((const comparison *)rule)->apply(x.data, y.data, y.shape.count > 0, out, x.count);
    return result;
}

op_shortcut comparison_shortcut_for(const char *name, const bridge_op *op)
{
#define ROW(name, other_names, ...) {#name " " other_names, apply_##name},
    static const comparison rules[] = {COMPARISON_OPERATORS(ROW)};
    for (const comparison *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (is_among_words(rule->names, name, strlen(name)) && op->param_count == 2)
            return (op_shortcut){compare, rule};
    }
    return (op_shortcut){0};
}

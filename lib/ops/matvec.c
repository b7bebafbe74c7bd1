/* Products of one row and a matrix, which cpu/matvec.h reads faster than libtorch's BLAS does.
 * Results differ from libtorch's by rounding. */
#include "cpu/matvec.h"
#include "bridge/tensor.h"
#include "ops/shortcuts.h"
#include "ops/thread_pool.h"

enum {
    NO_PLACE = -1,
    LEAST_ELEMENTS = 1024, /* a smaller matrix keeps libtorch's result, bit for bit */
    MOST_DIMENSIONS = 8
};

typedef struct {
    const char *name;
    size_t param_count;
    int row, matrix, bias, two_scales; /* places among the arguments */
    bool is_transposed;                /* each row of the matrix makes one number of the result */
    bool takes_any_rank;
} matvec_rule;

static const matvec_rule rules[] = {
    {"linear", 3, 0, 1, 2, NO_PLACE, true, true},
    {"matmul", 2, 0, 1, NO_PLACE, NO_PLACE, false, true},
    {"mm", 2, 0, 1, NO_PLACE, NO_PLACE, false, false},
    {"addmm", 5, 1, 2, 0, 3, false, false},
};

/* Every dimension but the last is 1. */
static bool read_row(const tch_scope *s, const bridge_arg *arg, bridge_floats *row)
{
    return arg->kind == BRIDGE_ARG_TENSOR && bridge_plain_floats(&s->context, arg->tensor, row) &&
           row->shape.count >= 1 && row->shape.count <= MOST_DIMENSIONS &&
           row->shape.data[row->shape.count - 1] == row->count;
}

static bool read_bias(const tch_scope *s, const bridge_arg *arg, int64_t count, bridge_floats *bias)
{
    return arg->kind == BRIDGE_ARG_NONE ||
           (read_row(s, arg, bias) && bias->shape.count == 1 && bias->count == count);
}

static bool is_default_scale(const bridge_arg *arg)
{
    return arg->kind == BRIDGE_ARG_NUMBER && arg->number.kind == TCH_SCALAR_INT &&
           arg->number.integer == 1;
}

static bridge_tensor *multiply(tch_scope *s, const void *chosen, const bridge_op *op,
                               const bridge_arg *placed)
{
    (void)op;
    const matvec_rule *rule = chosen;
    bridge_floats row;
    bridge_floats matrix;
    if (!read_row(s, &placed[rule->row], &row) || (!rule->takes_any_rank && row.shape.count != 2) ||
        placed[rule->matrix].kind != BRIDGE_ARG_TENSOR ||
        !bridge_plain_floats(&s->context, placed[rule->matrix].tensor, &matrix) ||
        matrix.shape.count != 2 || matrix.count < LEAST_ELEMENTS)
        return NULL;
    const int64_t height = matrix.shape.data[0];
    const int64_t width = matrix.shape.data[1];
    const cpu_matvec sizes = rule->is_transposed ? (cpu_matvec){width, height, 1, width}
                                                 : (cpu_matvec){height, width, width, 1};
    bridge_floats bias = {0};
    if (sizes.depth != row.count ||
        (rule->bias != NO_PLACE && !read_bias(s, &placed[rule->bias], sizes.columns, &bias)) ||
        (rule->two_scales != NO_PLACE && !(is_default_scale(&placed[rule->two_scales]) &&
                                           is_default_scale(&placed[rule->two_scales + 1]))) ||
        s->context.autocast != TCH_DTYPE_DEFAULT || bridge_is_watched())
        return NULL;

    int64_t shape[MOST_DIMENSIONS];
    memcpy(shape, row.shape.data, row.shape.count * sizeof *shape);
    shape[row.shape.count - 1] = sizes.columns;
    scope_thread_pool thread_pool = thread_pool_for(s, matrix.count);
    float *out = NULL;
    bridge_tensor *result =
        thread_pool_take_workspace(&thread_pool,
                                   cpu_matvec_workspace(&sizes, thread_pool.thread_pool.workers))
            ? shortcut_new_floats(s, (tch_ints){shape, row.shape.count}, &out)
            : NULL;
    if (result != NULL)
        cpu_matvec_run(&thread_pool.thread_pool, &sizes, row.data, matrix.data, bias.data, out);
    thread_pool_give_workspace(&thread_pool);
    if (scope_ok(s))
        return result;
    bridge_tensor_release(result);
    return NULL;
}

op_shortcut matvec_shortcut_for(const char *name, const bridge_op *op)
{
    for (const matvec_rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (strcmp(name, rule->name) == 0 && op->param_count == rule->param_count)
            return (op_shortcut){multiply, rule};
    }
    return (op_shortcut){0};
}

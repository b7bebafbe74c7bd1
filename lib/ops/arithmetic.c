/* Arithmetic and activations on small float32 tensors. */
#include <math.h>

#include "cpu/elementwise.h"
#include "ops/broadcast.h"
#include "ops/shortcuts.h"
#include "tensor/tensor.h"

/* ---- The parameters that follow the operands ---- */

/* False if libtorch must deal with these values. */
typedef bool settings_reader(const bridge_arg *args, size_t count, cpu_function *f);

static bool is_one(const bridge_arg *arg)
{
    float real = 0;
    return shortcut_read_real(arg, &real) && real == 1;
}

static bool read_alpha(const bridge_arg *args, size_t count, cpu_function *f)
{
    (void)f;
    return count == 1 && is_one(&args[0]);
}

static bool read_constants(const bridge_arg *args, size_t count, cpu_function *f)
{
    return (count == 1 || (count == 2 && shortcut_read_real(&args[1], &f->b))) &&
           shortcut_read_real(&args[0], &f->a);
}

static bool read_elu(const bridge_arg *args, size_t count, cpu_function *f)
{
    return count == 3 && read_constants(args, 2, f) && is_one(&args[2]);
}

static bool is_text(const bridge_arg *arg, const char *text)
{
    return arg->kind == BRIDGE_ARG_STRING && arg->list.count == strlen(text) &&
           memcmp(arg->list.data, text, arg->list.count) == 0;
}

static bool read_gelu(const bridge_arg *args, size_t count, cpu_function *f)
{
    if (count != 1)
        return false;
    f->kind = is_text(&args[0], "tanh") ? CPU_GELU_TANH : CPU_GELU;
    return f->kind == CPU_GELU_TANH || is_text(&args[0], "none");
}

static bool read_minimum(const bridge_arg *args, size_t count, cpu_function *f)
{
    return count == 1 && shortcut_read_real(&args[0], &f->a) && f->a <= f->b;
}

static bool read_maximum(const bridge_arg *args, size_t count, cpu_function *f)
{
    return count == 1 && shortcut_read_real(&args[0], &f->b) && f->a <= f->b;
}

static bool read_bounds(const bridge_arg *args, size_t count, cpu_function *f)
{
    if (count != 2)
        return false;
    if (args[0].kind == BRIDGE_ARG_NONE)
        return read_maximum(&args[1], 1, f);
    return read_minimum(&args[0], 1, f) &&
           (args[1].kind == BRIDGE_ARG_NONE || read_maximum(&args[1], 1, f));
}

static bool read_no_format(const bridge_arg *args, size_t count, cpu_function *f)
{
    (void)f;
    return count == 1 && args[0].kind == BRIDGE_ARG_NONE;
}

/* ---- The table ---- */

typedef struct {
    const char *name; /* it stands for the in-place and `out` forms too */
    cpu_function function;
    settings_reader *read_settings; /* NULL if there are none */
    size_t x, y;                    /* the parameters that are the function's operands */
} small_kernel;

#define UNBOUNDED                      \
    {                                  \
        CPU_CLAMP, -INFINITY, INFINITY \
    }

static const small_kernel kernels[] = {
    {"add", {.kind = CPU_ADD}, read_alpha, .y = 1},
    {"sub", {.kind = CPU_SUB}, read_alpha, .y = 1},
    {"rsub", {.kind = CPU_SUB}, read_alpha, .x = 1},
    {"mul", {.kind = CPU_MUL}, .y = 1},
    {"div", {.kind = CPU_DIV}, .y = 1},
    {"maximum", {.kind = CPU_MAXIMUM}, .y = 1},
    {"minimum", {.kind = CPU_MINIMUM}, .y = 1},
    {"square", .function = {.kind = CPU_MUL}},
    {"clone", {.kind = CPU_IDENTITY}, .read_settings = read_no_format},
    {"neg", .function = {.kind = CPU_NEG}},
    {"abs", .function = {.kind = CPU_ABS}},
    {"exp", .function = {.kind = CPU_EXP}},
    {"log", .function = {.kind = CPU_LOG}},
    {"erf", .function = {.kind = CPU_ERF}},
    {"sqrt", .function = {.kind = CPU_SQRT}},
    {"rsqrt", .function = {.kind = CPU_RSQRT}},
    {"clamp", UNBOUNDED, .read_settings = read_bounds},
    {"clamp_min", UNBOUNDED, .read_settings = read_minimum},
    {"clamp_max", UNBOUNDED, .read_settings = read_maximum},
    {"hardtanh", UNBOUNDED, .read_settings = read_bounds},
    {"relu", .function = {.kind = CPU_RELU}},
    {"relu6", .function = {CPU_CLAMP, 0, 6}},
    {"leaky_relu", {.kind = CPU_LEAKY_RELU}, .read_settings = read_constants},
    {"elu", {.kind = CPU_ELU}, .read_settings = read_elu},
    {"selu", .function = {CPU_ELU, 1.67326324F, 1.05070099F}},
    {"sigmoid", .function = {.kind = CPU_SIGMOID}},
    {"tanh", .function = {.kind = CPU_TANH}},
    {"silu", .function = {.kind = CPU_SILU}},
    {"gelu", {.kind = CPU_GELU}, .read_settings = read_gelu},
    {"mish", .function = {.kind = CPU_MISH}},
    {"softplus", {.kind = CPU_SOFTPLUS}, .read_settings = read_constants},
    {"hardsigmoid", .function = {.kind = CPU_HARDSIGMOID}},
    {"hardswish", .function = {.kind = CPU_HARDSWISH}},
};

/* ---- Running ---- */

static bool is_apart_or_same(const bridge_floats *a, const bridge_floats *b)
{
    return (a->data == b->data && ints_equal(a->shape, b->shape)) ||
           a->data + a->count <= b->data || b->data + b->count <= a->data;
}

/* NULL where libtorch would resize the target or refuse it. */
static float *overwrite(const tch_scope *s, bridge_tensor *target, tch_ints shape,
                        const bridge_floats *operands)
{
    bridge_floats out;
    bool fits = bridge_plain_floats(&s->context, target, &out) && ints_equal(out.shape, shape) &&
                is_apart_or_same(&out, &operands[0]) && is_apart_or_same(&out, &operands[1]);
    return fits && bridge_plain_overwrite(&s->context, target) ? out.data : NULL;
}

static bridge_tensor *compute(tch_scope *s, const void *rule, const bridge_op *op,
                              const bridge_arg *placed)
{
    const small_kernel *kernel = rule;
    size_t first = (kernel->x | kernel->y) + 1, end = op->param_count;
    bridge_tensor *result = op->params[0].is_written ? placed[0].tensor : NULL;
    if (end > first && op->params[end - 1].is_written)
        result = placed[--end].tensor;

    cpu_function f = kernel->function;
    float number = 0;
    bridge_floats operands[2];
    if (!shortcut_read_operand(s, &placed[kernel->x], &number, &operands[0]))
        return NULL;
    operands[1] = operands[0];
    broadcast_loops over;
    if ((kernel->y != kernel->x &&
         !shortcut_read_operand(s, &placed[kernel->y], &number, &operands[1])) ||
        !(kernel->read_settings != NULL ? kernel->read_settings(placed + first, end - first, &f)
                                        : first == end) ||
        !broadcast_prepare(&over, operands, SMALL_MOST_ELEMENTS) || bridge_is_watched())
        return NULL;

    float *out = result != NULL ? overwrite(s, result, over.shape, operands) : NULL;
    if (result != NULL && out == NULL)
        return NULL;
    result =
        result != NULL ? bridge_tensor_retain(result) : shortcut_new_floats(s, over.shape, &out);
    if (result != NULL)
        broadcast_apply(&over, f, operands, out);
    return result;
}

op_shortcut arithmetic_shortcut_for(const char *name, const bridge_op *op)
{
    for (const small_kernel *k = kernels; k < kernels + COUNT_OF(kernels); k++) {
        size_t length = strlen(k->name);
        if (strncmp(name, k->name, length) == 0 &&
            strcmp(name + length, op->params[0].is_written ? "_" : "") == 0 &&
            op->params[0].slot == BRIDGE_SLOT_TENSOR && op->param_count > (k->x | k->y))
            return (op_shortcut){compute, k};
    }
    return (op_shortcut){0};
}

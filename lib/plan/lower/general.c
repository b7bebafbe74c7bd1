/* Elementwise functions in any dtype, and the formulas that are made of them. */
#include "plan/kernels/map.h"
#include "plan/lower/halves.h"

static view plain_constant(graph *g, const void *data, tch_dtype dtype)
{
    return graph_constant(g, tch_tensor_from_data(g->scope, data, tch_dtype_size(dtype), dtype,
                                                  (tch_ints){(int64_t[1]){0}, 0}));
}

view number(graph *g, double x)
{
    return plain_constant(g, &(float){(float)x}, TCH_FLOAT32);
}

view integer(graph *g, int64_t x)
{
    return plain_constant(g, &x, TCH_INT64);
}

view number_for(graph *g, double x, tch_dtype dtype)
{
    return dtype == TCH_FLOAT32   ? number(g, x)
           : dtype == TCH_FLOAT64 ? plain_constant(g, &x, dtype)
                                  : integer(g, dtype == TCH_BOOL ? x != 0 : (int64_t)x);
}

static view add_map(graph *g, general_function function, tch_dtype dtype, const view *operands,
                    int count)
{
    view result = {.dtype = dtype}, views[4], merged[3] = {0};
    for (int i = 0; i < count; i++)
        broadcast(&result, &operands[i]);
    for (int i = 0; i < count; i++)
        merged[i] = view_at_least_1d(views[i] = view_expand_as(operands[i], &result));
    for (int dim = merged[0].rank - 2; dim >= 0; dim--)
        views_merge(merged, (size_t)count, dim);
    cpu_general_map map = {function, merged[0].rank, count, .result = dtype};
    memcpy(map.shape, merged[0].shape, sizeof map.shape);
    for (int i = 0; i < count; i++) {
        map.operands[i].dtype = merged[i].dtype;
        memcpy(map.operands[i].strides, merged[i].strides, sizeof map.shape);
    }
    views[count] = graph_add_tensor(g, result, order_row_major());
    graph_add_node(g, &general_map_kernel, views, (size_t)count, (size_t)count + 1, &map,
                   sizeof map);
    return views[count];
}

bool can_cast(tch_dtype dtype)
{
    return cpu_numbers_take(computed_dtype(dtype));
}

view cast(graph *g, view v, tch_dtype dtype)
{
    if (v.dtype == dtype)
        return v;
    if (is_half(v.dtype))
        return cast(g, widen(g, v), dtype);
    if (is_half(dtype))
        return round_to_halves(g, cast(g, v, TCH_FLOAT32), dtype);
    return dtype == TCH_FLOAT32 && map_reads(v.dtype)
               ? apply(g, (cpu_function){.kind = CPU_IDENTITY}, v)
               : add_map(g, GENERAL_CAST, dtype, &v, 1);
}

/* ---- Formulas ---- */

typedef struct {
    const char *name;
    general_function function;
    cpu_function_kind for_float32; /* which does the same and can be fused; or CPU_IDENTITY */
} named_function;

#define LIBRARY_ROW(NAME, name) {#name, GENERAL_##NAME, CPU_IDENTITY},

/* The first row with a name counts. */
static const named_function functions[] = {{"add", GENERAL_ADD, CPU_ADD},
                                           {"sub", GENERAL_SUB, CPU_SUB},
                                           {"mul", GENERAL_MUL, CPU_MUL},
                                           {"div", GENERAL_DIV, CPU_DIV},
                                           {"eq", GENERAL_EQUAL, CPU_EQUAL},
                                           {"ne", GENERAL_UNEQUAL, CPU_UNEQUAL},
                                           {"lt", GENERAL_LESS, CPU_LESS},
                                           {"le", GENERAL_AT_MOST, CPU_AT_MOST},
                                           {"where", GENERAL_WHERE, CPU_WHERE},
                                           {"and", GENERAL_AND, CPU_IDENTITY},
                                           {"or", GENERAL_OR, CPU_IDENTITY},
                                           {"xor", GENERAL_XOR, CPU_IDENTITY},
                                           {"min", GENERAL_MINIMUM, CPU_MINIMUM},
                                           {"max", GENERAL_MAXIMUM, CPU_MAXIMUM},
                                           {"abs", GENERAL_ABS, CPU_ABS},
                                           {"sqrt", GENERAL_SQRT, CPU_SQRT},
                                           {"exp", GENERAL_EXP, CPU_EXP},
                                           {"log", GENERAL_LOG, CPU_LOG},
                                           {"expm1", GENERAL_EXPM1, CPU_EXPM1},
                                           {"log1p", GENERAL_LOG1P, CPU_LOG1P},
                                           {"sin", GENERAL_SIN, CPU_SIN},
                                           {"cos", GENERAL_COS, CPU_COS},
                                           {"tanh", GENERAL_TANH, CPU_TANH},
                                           {"erf", GENERAL_ERF, CPU_ERF},
                                           {"rint", GENERAL_ROUND, CPU_ROUND},
                                           {"floor", GENERAL_FLOOR, CPU_FLOOR},
                                           {"ceil", GENERAL_CEIL, CPU_CEIL},
                                           {"trunc", GENERAL_TRUNC, CPU_TRUNC},
                                           {"pow", GENERAL_POW, CPU_IDENTITY},
                                           {"floor_divide", GENERAL_FLOORED_QUOTIENT, CPU_IDENTITY},
                                           {"remainder", GENERAL_FLOORED_REMAINDER, CPU_IDENTITY},
                                           {"fmod", GENERAL_TRUNCATED_REMAINDER, CPU_IDENTITY},
                                           {"shift_left", GENERAL_SHIFT_LEFT, CPU_IDENTITY},
                                           {"shift_right", GENERAL_SHIFT_RIGHT, CPU_IDENTITY},
                                           {"atan2", GENERAL_ATAN2, CPU_IDENTITY},
                                           {"hypot", GENERAL_HYPOT, CPU_IDENTITY},
                                           {"copysign", GENERAL_COPYSIGN, CPU_IDENTITY},
                                           LIBRARY_FUNCTIONS(LIBRARY_ROW)};

static bool is_bitwise(general_function function)
{
    return function < GENERAL_CAST;
}

/* Where the result may be a number, a comparison of float32 gives 1 or 0, and so can be fused. */
static view call_function(const formula *f, const named_function *row, const view *v, int count,
                          bool may_be_number)
{
    graph *g = f->graph;
    const bool compares = general_compares(row->function);
    if (f->dtype == TCH_FLOAT32 && row->for_float32 != CPU_IDENTITY && (may_be_number || !compares))
        return count == 1   ? apply(g, (cpu_function){.kind = row->for_float32}, v[0])
               : count == 2 ? combine(g, row->for_float32, v[0], v[1])
                            : choose(g, v[0], v[1], v[2]);
    const bool calls_libm =
        is_full_float(f->dtype) && (row->function == GENERAL_POW || row->function > GENERAL_DIV);
    if ((calls_libm && f->refuses_libm && (v[0].rank > 0 || v[1].rank > 0)) ||
        (is_bitwise(row->function) && (is_full_float(v[0].dtype) || is_full_float(v[1].dtype))))
        return (view){0};
    const bool gives_bools =
        compares || (is_bitwise(row->function) && v[0].dtype == TCH_BOOL && v[1].dtype == TCH_BOOL);
    return add_map(g, row->function, gives_bools ? TCH_BOOL : f->dtype, v, count);
}

static view read_term(const formula *f, const char **text, bool may_be_number, bool *is_skipped);

/* `*text` is at the opening bracket. */
static view read_call(const formula *f, const char *name, const char **text, bool may_be_number)
{
    const named_function *row = functions;
    while (row != functions + COUNT_OF(functions) && strcmp(row->name, name) != 0)
        row++;
    if (row == functions + COUNT_OF(functions))
        return (view){0};
    view operands[3] = {0};
    int count = 0;
    bool is_skipped = false;
    while (*(*text)++ != ')') {
        operands[count] = read_term(f, text, !is_bitwise(row->function), &is_skipped);
        if (operands[count++].buffer == NULL && !is_skipped)
            return (view){0};
    }
    return is_skipped ? operands[0] : call_function(f, row, operands, count, may_be_number);
}

static view read_term(const formula *f, const char **text, bool may_be_number, bool *is_skipped)
{
    char name[16] = "";
    *text += strspn(*text, " ");
    const size_t length = strcspn(*text, "(,)?");
    memcpy(name, *text, length < sizeof name ? length : sizeof name - 1);
    *text += length;
    if (**text == '(')
        return read_call(f, name, text, may_be_number);
    /* Only whole numbers are written, since a decimal point depends on the locale. */
    if (name[0] == '-' || (name[0] >= '0' && name[0] <= '9'))
        return number_for(f->graph, (double)strtol(name, NULL, 10), f->dtype);
    const bool is_optional = **text == '?';
    *text += is_optional;
    *is_skipped = is_optional && f->can_skip(f, name);
    return *is_skipped ? (view){0} : f->read_operand(f, name);
}

view formula_evaluate(const formula *f, const char *text)
{
    return read_term(f, &text, false, &(bool){false});
}

static view read_letter(const formula *f, const char *name)
{
    return ((const view *)f->context)[name[0] - 'x'];
}

static bool is_letter_absent(const formula *f, const char *name)
{
    return read_letter(f, name).buffer == NULL;
}

view evaluate(graph *g, const char *text, const view operands[3])
{
    return formula_evaluate(
        &(formula){g, operands[0].dtype, operands, read_letter, is_letter_absent, false}, text);
}

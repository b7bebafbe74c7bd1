#include "graph/input_rules.h"

#include <math.h>

#include "file/identify.h"
#include "scope/text.h"

typedef struct {
    tch_scope *scope;
    const input_rules *rules;
    const tree_spec *parameters;
    const input_facts *given;
    tch_scalar *values; /* of the quantities */
} checker;

static const char *or_unknown(const char *text)
{
    return text != NULL ? text : "?";
}

static const char *number_text(tch_scope *s, tch_scalar number)
{
    if (number.kind == TCH_SCALAR_NONE || number.kind == TCH_SCALAR_BOOL)
        return number.kind == TCH_SCALAR_NONE ? "None" : number.integer ? "True" : "False";
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return "?";
    if (number.kind == TCH_SCALAR_INT)
        fprintf(out, "%" PRId64, number.integer);
    else
        fprintf(out, "%.15g", number.real);
    return or_unknown(text_end(s, &text));
}

static const char *facts_text(tch_scope *s, const input_facts *facts)
{
    return facts->dtype != TCH_DTYPE_DEFAULT ? "a tensor"
           : facts->text != NULL             ? file_quote(s, facts->text)
                                             : number_text(s, facts->number);
}

static void print_size(FILE *out, const input_rules *rules, size_t input, size_t dim)
{
    input_condition range = {.least = 0, .most = INT64_MAX};
    for (size_t i = 0; i < rules->range_count; i++) {
        expression value = rules->ranges[i].value;
        const input_quantity *symbol = value.count == 1 && value.terms->variable != NO_VARIABLE
                                           ? &rules->quantities[value.terms->variable]
                                           : NULL;
        if (symbol != NULL && symbol->input == input && symbol->dim == dim && symbol->factor == 1 &&
            symbol->shift == 0)
            range = rules->ranges[i];
    }
    fprintf(out, "%" PRId64 "..", max_int(range.least, 0));
    if (range.most != INT64_MAX)
        fprintf(out, "%" PRId64, range.most);
}

const char *input_rules_describe(tch_scope *s, const input_rules *rules, size_t input)
{
    const input_facts *wanted = &rules->inputs[input];
    if (wanted->is_fixed)
        return facts_text(s, wanted);
    if (wanted->dtype == TCH_DTYPE_DEFAULT)
        return wanted->number.kind == TCH_SCALAR_INT     ? "int"
               : wanted->number.kind == TCH_SCALAR_FLOAT ? "float"
                                                         : "bool";
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return "?";
    fprintf(out, "%s[", tch_dtype_name(wanted->dtype));
    for (size_t d = 0; d < wanted->shape.count; d++) {
        fputs(d > 0 ? ", " : "", out);
        if (wanted->shape.data[d] >= 0)
            fprintf(out, "%" PRId64, wanted->shape.data[d]);
        else
            print_size(out, rules, input, d);
    }
    fputs("]", out);
    return or_unknown(text_end(s, &text));
}

static const char *name_of(const checker *c, size_t input)
{
    return tree_spec_path(c->scope, c->parameters, input);
}

/* A quantity in words, such as "size 0 of argument 'x' is 5". A symbol stands for what it was
 * solved from. */
static const char *statement_of(const checker *c, size_t index)
{
    const input_quantity *q = &c->rules->quantities[index];
    if (q->kind == QUANTITY_SYMBOL)
        return statement_of(c, q->source);
    tch_scope *s = c->scope;
    const char *part =
        q->kind == QUANTITY_NUMBER ? ""
        : q->kind == QUANTITY_OFFSET
            ? "the storage offset of "
            : scope_printf(s, "%s %zu of ", q->kind == QUANTITY_SIZE ? "size" : "stride", q->dim);
    return or_unknown(scope_printf(s, "%sargument '%s' is %s", or_unknown(part),
                                   name_of(c, q->input), number_text(s, c->values[index])));
}

/* A statement for each of the first few quantities in an expression. */
static const char *statements_of(const checker *c, expression e)
{
    const char *all = "";
    for (size_t i = 0, count = 0; i < e.count && count < 4; i++) {
        const char *one = e.terms[i].function == NULL && e.terms[i].variable != NO_VARIABLE
                              ? statement_of(c, e.terms[i].variable)
                              : "";
        if (strstr(all, one) == NULL)
            all =
                or_unknown(scope_printf(c->scope, "%s%s%s", all, count++ > 0 ? " and " : "", one));
    }
    return all;
}

static bool is_same_value(const input_facts *a, const input_facts *b)
{
    if (a->text != NULL || b->text != NULL)
        return a->text != NULL && b->text != NULL && strcmp(a->text, b->text) == 0;
    return a->number.kind == b->number.kind && a->number.integer == b->number.integer &&
           (a->number.real == b->number.real || (isnan(a->number.real) && isnan(b->number.real)));
}

static bool check_input(const checker *c, size_t input, tch_dtype dtype)
{
    tch_scope *s = c->scope;
    const input_facts *wanted = &c->rules->inputs[input], *given = &c->given[input];
    bool is_tensor = dtype != TCH_DTYPE_DEFAULT;
    if (wanted->is_fixed)
        return scope_require(s, given->dtype == dtype && is_same_value(given, wanted),
                             TCH_ERR_RANGE, "argument '%s' is %s, but the export fixed it at %s",
                             name_of(c, input), facts_text(s, given), facts_text(s, wanted));
    if (!scope_require(s,
                       is_tensor ? given->dtype != TCH_DTYPE_DEFAULT
                                 : given->number.kind == wanted->number.kind,
                       TCH_ERR_TYPE, "argument '%s' must be %s, not %s", name_of(c, input),
                       input_rules_describe(s, c->rules, input), facts_text(s, given)) ||
        !scope_require(s, given->dtype == dtype, TCH_ERR_TYPE, "argument '%s' must be %s, not %s",
                       name_of(c, input), tch_dtype_name(dtype), tch_dtype_name(given->dtype)) ||
        !scope_require(s, given->shape.count == wanted->shape.count, TCH_ERR_RANGE,
                       "argument '%s' has the shape %s, but the model was exported for %s",
                       name_of(c, input), text_of_ints(s, given->shape),
                       input_rules_describe(s, c->rules, input)))
        return false;
    for (size_t d = 0; d < wanted->shape.count; d++) {
        int64_t size = wanted->shape.data[d];
        if (!scope_require(s, size < 0 || given->shape.data[d] == size, TCH_ERR_RANGE,
                           "size %zu of argument '%s' is %" PRId64 ", but the export fixed it at "
                           "%" PRId64 ": to let it vary, export with dynamic_shapes",
                           d, name_of(c, input), given->shape.data[d], size))
            return false;
    }
    return true;
}

static tch_scalar measure(const checker *c, const input_quantity *q)
{
    const input_facts *given = &c->given[q->input];
    switch (q->kind) {
    case QUANTITY_SIZE:
        return TCH_INT(given->shape.data[q->dim]);
    case QUANTITY_STRIDE:
        return given->strides.count == given->shape.count ? TCH_INT(given->strides.data[q->dim])
                                                          : TCH_NONE;
    case QUANTITY_OFFSET:
        return TCH_INT(given->offset);
    default:
        return given->number;
    }
}

static bool solve(const checker *c, size_t index)
{
    const input_quantity *symbol = &c->rules->quantities[index];
    tch_scalar *value = &c->values[index];
    *value = c->values[symbol->source];
    if (symbol->factor == 1 && symbol->shift == 0)
        return true;
    int64_t multiple = 0;
    if (!scope_require(c->scope,
                       !__builtin_sub_overflow(value->integer, symbol->shift, &multiple) &&
                           multiple % symbol->factor == 0,
                       TCH_ERR_RANGE,
                       "%s, but must be %" PRId64 " * n + %" PRId64 " for some integer n",
                       statement_of(c, index), symbol->factor, symbol->shift))
        return false;
    *value = TCH_INT(multiple / symbol->factor);
    return true;
}

static bool check_equation(const checker *c, const input_equation *equation)
{
    tch_scalar wanted = expression_evaluate(equation->value, c->values);
    return scope_require(c->scope,
                         is_same_value(&(input_facts){.number = wanted},
                                       &(input_facts){.number = c->values[equation->quantity]}),
                         TCH_ERR_RANGE, "%s, but must be %s, since %s",
                         statement_of(c, equation->quantity), number_text(c->scope, wanted),
                         statements_of(c, equation->value));
}

static bool check_range(const checker *c, const input_condition *range)
{
    tch_scalar value = expression_evaluate(range->value, c->values);
    bool is_real = value.kind == TCH_SCALAR_FLOAT;
    bool is_low = is_real ? range->least != INT64_MIN && value.real < (double)range->least
                          : value.integer < range->least;
    bool is_high = is_real ? range->most != INT64_MAX && value.real > (double)range->most
                           : value.integer > range->most;
    return scope_require(c->scope, !is_low && !is_high, TCH_ERR_RANGE,
                         "%s, but the export needs its %s, here %s, to be at %s %" PRId64,
                         statements_of(c, range->value), file_quote(c->scope, range->text),
                         number_text(c->scope, value), is_low ? "least" : "most",
                         is_low ? range->least : range->most);
}

static bool check_guard(const checker *c, const input_condition *guard)
{
    return scope_require(c->scope, arithmetic_is_true(expression_evaluate(guard->value, c->values)),
                         TCH_ERR_RANGE, "%s, which breaks the export's guard %s",
                         statements_of(c, guard->value), file_quote(c->scope, guard->text));
}

bool input_rules_check(tch_scope *s, const input_rules *rules, const tree_spec *parameters,
                       const input_facts *given, tch_dtype exported_dtype, tch_dtype dtype)
{
    const checker c = {s, rules, parameters, given,
                       scope_reserve(s, rules->quantity_count, sizeof(tch_scalar))};
    for (size_t i = 0; i < parameters->leaf_count && scope_ok(s); i++)
        check_input(&c, i,
                    rules->inputs[i].dtype == exported_dtype ? dtype : rules->inputs[i].dtype);
    for (size_t i = 0; i < rules->quantity_count && scope_ok(s); i++)
        c.values[i] = measure(&c, &rules->quantities[i]);
    for (size_t i = 0; i < rules->quantity_count && scope_ok(s); i++) {
        if (rules->quantities[i].kind == QUANTITY_SYMBOL)
            solve(&c, i);
    }
    for (size_t i = 0; i < rules->equation_count && scope_ok(s); i++)
        check_equation(&c, &rules->equations[i]);
    for (size_t i = 0; i < rules->range_count && scope_ok(s); i++)
        check_range(&c, &rules->ranges[i]);
    for (size_t i = 0; i < rules->guard_count && scope_ok(s); i++)
        check_guard(&c, &rules->guards[i]);
    return scope_ok(s);
}

/* The rules for a program's inputs, from their recorded shapes, the ranges and the guards. */
#include "graph/reader.h"

enum {
    MAX_RANK = 64,
    /* PyTorch gives most sizes this minimum though they work below it, and so never checks it. */
    UNCHECKED_MINIMUM = 2
};

typedef struct {
    program_reader *reader;
    input_rules *rules; /* its quantities and equations are malloc'd until the end */
    json_t *symbols;    /* the index of each one's quantity, by name */
    bool adds_symbols, met_unknown_symbol;
} rule_reader;

static size_t add_quantity(rule_reader *b, input_quantity quantity)
{
    input_rules *rules = b->rules;
    if (!scope_require(b->reader->scope,
                       array_make_room(&rules->quantities, rules->quantity_count, sizeof quantity),
                       TCH_ERR_MEMORY, "out of memory"))
        return NO_VARIABLE;
    rules->quantities[rules->quantity_count] = quantity;
    return rules->quantity_count++;
}

static bool parse(rule_reader *b, const char *text, expression_resolver *resolve,
                  expression *parsed)
{
    program_reader *r = b->reader;
    b->met_unknown_symbol = false;
    return text != NULL &&
           expression_parse(r->scope, &r->program->memory, text, resolve, b, parsed);
}

static bool refuse(rule_reader *b, const char *what, const char *text)
{
    program_reader *r = b->reader;
    return scope_fail(
        r->scope, TCH_ERR_UNSUPPORTED,
        "%s has a %s that torchc cannot evaluate, so its inputs cannot be checked: %s", r->label,
        what, file_quote(r->scope, text != NULL ? text : ""));
}

/* ---- Shapes ---- */

static size_t resolve_symbol(void *context, const char **text)
{
    rule_reader *b = context;
    SCOPE_LOCAL(local, b->reader->scope);
    size_t length = identifier_length(*text);
    const char *name = scope_printf(local, "%.*s", (int)length, *text);
    *text += length;
    const json_t *known = json_object_get(b->symbols, name);
    b->met_unknown_symbol = known == NULL && **text != '(' && **text != '.';
    if (known != NULL || !b->adds_symbols || name == NULL)
        return known != NULL ? (size_t)json_integer_value(known) : NO_VARIABLE;
    size_t index = add_quantity(b, (input_quantity){QUANTITY_SYMBOL, .source = NO_VARIABLE});
    return scope_require(
               local, json_object_set_new(b->symbols, name, json_integer((json_int_t)index)) == 0,
               TCH_ERR_MEMORY, "out of memory")
               ? index
               : NO_VARIABLE;
}

/* `json` is a size or a number that may vary: {"as_expr": {"expr_str": ...}}. */
static bool add_equation(rule_reader *b, input_quantity quantity, const json_t *json)
{
    input_rules *rules = b->rules;
    const char *text = json_text(json_object_get(json, "as_expr"), "expr_str");
    input_equation equation = {.quantity = add_quantity(b, quantity)};
    if (!parse(b, text, resolve_symbol, &equation.value))
        return refuse(b, "size", text);
    if (!scope_require(b->reader->scope,
                       array_make_room(&rules->equations, rules->equation_count, sizeof equation),
                       TCH_ERR_MEMORY, "out of memory"))
        return false;
    rules->equations[rules->equation_count++] = equation;
    return true;
}

static bool read_tensor(rule_reader *b, size_t input, const json_t *meta)
{
    program_reader *r = b->reader;
    input_facts *facts = &b->rules->inputs[input];
    const json_t *sizes = json_object_get(meta, "sizes");
    int64_t *shape = reader_take(r, json_array_size(sizes), sizeof *shape);
    int64_t *strides = reader_take(r, json_array_size(sizes), sizeof *strides);
    facts->strides = (tch_ints){strides, json_array_size(sizes)};
    facts->dtype = schema_dtype(json_object_get(meta, "dtype"));
    facts->shape = (tch_ints){shape, json_array_size(sizes)};
    bool is_read = scope_ok(r->scope) &&
                   reader_require(r, facts->dtype != TCH_DTYPE_DEFAULT && json_is_array(sizes),
                                  "it does not describe its argument '%s'",
                                  tree_spec_path(r->scope, &r->program->parameters, input)) &&
                   reader_check_limit(r, facts->shape.count, MAX_RANK, "dimensions in an input");
    for (size_t d = 0; is_read && d < facts->shape.count; d++) {
        strides[d] = schema_example_size(json_array_get(json_object_get(meta, "strides"), d));
        shape[d] = schema_size(json_array_get(sizes, d));
        is_read = shape[d] >= 0 || add_equation(b, (input_quantity){QUANTITY_SIZE, input, .dim = d},
                                                json_array_get(sizes, d));
    }
    return is_read;
}

static bool read_input(rule_reader *b, const json_t *graph, size_t input)
{
    const program *p = b->reader->program;
    const program_argument *argument = &p->graph.inputs.data[p->input_positions[input]];
    const char *tag = NULL;
    const json_t *named = schema_union(
        json_array_get(json_object_get(graph, "inputs"), p->input_positions[input]), &tag);
    if (argument->kind == ARGUMENT_TENSOR)
        return read_tensor(
            b, input,
            json_object_get(json_object_get(graph, "tensor_values"), json_text(named, "name")));
    b->rules->inputs[input] =
        (input_facts){.number = argument->number,
                      .text = argument->kind == ARGUMENT_STRING ? argument->text : NULL,
                      .is_fixed = argument->kind != ARGUMENT_SYMBOL};
    const char *table = schema_symbol_table((tch_scalar_kind)argument->number.kind);
    return argument->kind != ARGUMENT_SYMBOL ||
           add_equation(
               b, (input_quantity){QUANTITY_NUMBER, .input = input},
               json_object_get(json_object_get(graph, table), json_text(named, "as_name")));
}

/* Makes the equation its symbol's source, if it has only one and is linear in it. Checking an input
 * evaluates every equation, so one that merely looks linear here lets nothing through. */
static void try_as_source(input_rules *rules, const input_equation *equation, tch_scalar *values)
{
    size_t index = NO_VARIABLE;
    for (size_t i = 0; i < equation->value.count && index == NO_VARIABLE; i++)
        index =
            equation->value.terms[i].function == NULL ? equation->value.terms[i].variable : index;
    if (index == NO_VARIABLE || rules->quantities[index].source != NO_VARIABLE)
        return;
    tch_scalar at[3];
    bool is_linear = true;
    for (int64_t n = 0; n < (int64_t)COUNT_OF(at); n++) {
        values[index] = TCH_INT(n);
        at[n] = expression_evaluate(equation->value, values);
        is_linear = is_linear && at[n].kind == TCH_SCALAR_INT && at[n].integer > INT32_MIN &&
                    at[n].integer < INT32_MAX;
    }
    values[index] = TCH_NONE;
    int64_t factor = is_linear ? at[1].integer - at[0].integer : 0;
    const input_quantity *source = &rules->quantities[equation->quantity];
    if (factor > 0 && at[2].integer - at[1].integer == factor)
        rules->quantities[index] = (input_quantity){
            QUANTITY_SYMBOL, source->input, source->dim, equation->quantity, factor, at[0].integer};
}

static bool find_sources(rule_reader *b)
{
    input_rules *rules = b->rules;
    tch_scalar *values = scope_reserve(b->reader->scope, rules->quantity_count, sizeof *values);
    if (values == NULL)
        return false;
    for (size_t i = 0; i < rules->quantity_count; i++)
        values[i] = TCH_NONE;
    /* A size that is just the symbol makes the better source. */
    for (int only_plain = true; only_plain >= false; only_plain--) {
        for (size_t i = 0; i < rules->equation_count; i++) {
            if (!only_plain || rules->equations[i].value.count == 1)
                try_as_source(rules, &rules->equations[i], values);
        }
    }
    const char *name = NULL;
    json_t *index = NULL;
    json_object_foreach(b->symbols, name, index) {
        if (rules->quantities[json_integer_value(index)].source == NO_VARIABLE)
            return refuse(b, "size", name);
    }
    return true;
}

/* A symbol that no input has depends on data, and the graph asserts its range itself. */
static bool read_ranges(rule_reader *b, json_t *ranges)
{
    input_rules *rules = b->rules;
    rules->ranges = reader_take(b->reader, json_object_size(ranges), sizeof *rules->ranges);
    const char *text = NULL;
    json_t *bounds = NULL;
    json_object_foreach(ranges, text, bounds) {
        const json_t *least = json_object_get(bounds, "min_val");
        const json_t *most = json_object_get(bounds, "max_val");
        input_condition range = {
            reader_keep(b->reader, text),
            .least = json_integer_value(least) > UNCHECKED_MINIMUM ? json_integer_value(least)
                                                                   : INT64_MIN,
            .most = json_is_integer(most) ? json_integer_value(most) : INT64_MAX};
        if (scope_ok(b->reader->scope) && parse(b, text, resolve_symbol, &range.value))
            rules->ranges[rules->range_count++] = range;
        else if (!b->met_unknown_symbol)
            return refuse(b, "range", text);
    }
    return scope_ok(b->reader->scope);
}

/* ---- Guards ---- */

static bool skip(const char **text, const char *token)
{
    const char *rest = text_after(*text, token);
    *text = rest != NULL ? rest : *text;
    return rest != NULL;
}

/* An integer and then `closing`. */
static bool read_index(const char **text, const char *closing, int64_t *index)
{
    const char *start = *text;
    *index = strtoll(start, (char **)text, 10);
    return *text != start && skip(text, closing);
}

/* Follows one of ['key'], [0] and .field. NULL if there is no such child. */
static const tree_spec *follow(const tree_spec *spec, const char **text)
{
    int64_t index = 0;
    if (skip(text, ".")) {
        size_t length = identifier_length(*text);
        *text += length;
        return tree_spec_child(spec, *text - length, length, 0);
    }
    if (!skip(text, "['"))
        return skip(text, "[") && read_index(text, "]", &index)
                   ? tree_spec_child(spec, NULL, 0, index)
                   : NULL;
    const char *key = *text;
    size_t length = strcspn(key, "'\\");
    *text += length;
    return skip(text, "']") ? tree_spec_child(spec, key, length, 0) : NULL;
}

/* L holds the arguments as Python's function named them, so `*args` is one tuple there, and one
 * parameter for each item in the file. */
static const tree_spec *follow_parameter(rule_reader *b, const char **text)
{
    const tree_spec *parameters = &b->reader->program->parameters;
    const char *start = *text;
    const tree_spec *named = follow(parameters, text);
    if (named != NULL || text_after(start, "['") == NULL)
        return named;
    if (text_after(*text, "['") != NULL)
        return follow(parameters, text);
    SCOPE_LOCAL(local, b->reader->scope);
    int64_t index = 0;
    const char *name =
        skip(text, "[") && read_index(text, "]", &index)
            ? scope_printf(local, "%.*s_%" PRId64, (int)strcspn(start + 2, "'"), start + 2, index)
            : NULL;
    return name != NULL ? tree_spec_child(parameters, name, strlen(name), 0) : NULL;
}

static size_t resolve_leaf(rule_reader *b, const char **text)
{
    int64_t index = 0;
    if (skip(text, "L['flat_args']["))
        return read_index(text, "]", &index) &&
                       (uint64_t)index < b->reader->program->parameters.leaf_count
                   ? (size_t)index
                   : NO_INDEX;
    const tree_spec *spec = skip(text, "L") ? follow_parameter(b, text) : NULL;
    while (spec != NULL && spec->kind != TREE_LEAF)
        spec = follow(spec, text);
    return spec != NULL ? spec->first_leaf : NO_INDEX;
}

/* Resolves a guard's path to an input, such as L['batch']['ids'].size()[1]. */
static size_t resolve_input(void *context, const char **text)
{
    rule_reader *b = context;
    input_quantity quantity = {QUANTITY_NUMBER, .input = resolve_leaf(b, text)};
    if (quantity.input == NO_INDEX)
        return NO_VARIABLE;
    const input_facts *facts = &b->rules->inputs[quantity.input];
    if (facts->dtype == TCH_DTYPE_DEFAULT)
        return facts->number.kind != TCH_SCALAR_NONE ? add_quantity(b, quantity) : NO_VARIABLE;
    quantity.kind = skip(text, ".size()[")            ? QUANTITY_SIZE
                    : skip(text, ".stride()[")        ? QUANTITY_STRIDE
                    : skip(text, ".storage_offset()") ? QUANTITY_OFFSET
                                                      : QUANTITY_NUMBER;
    int64_t dim = 0;
    bool is_known = quantity.kind == QUANTITY_OFFSET ||
                    (quantity.kind != QUANTITY_NUMBER && read_index(text, "]", &dim) &&
                     (uint64_t)dim < facts->shape.count);
    quantity.dim = (size_t)dim;
    return is_known ? add_quantity(b, quantity) : NO_VARIABLE;
}

static bool read_guards(rule_reader *b, const json_t *guards)
{
    program_reader *r = b->reader;
    input_rules *rules = b->rules;
    rules->guard_count = json_array_size(guards);
    rules->guards = reader_take(r, rules->guard_count, sizeof *rules->guards);
    (void)reader_require(r, guards == NULL || json_is_array(guards), "its guards are not a list");
    for (size_t i = 0; i < rules->guard_count && scope_ok(r->scope); i++) {
        input_condition *guard = &rules->guards[i];
        guard->text = reader_keep(r, json_string_value(json_array_get(guards, i)));
        if (!parse(b, guard->text, resolve_input, &guard->value))
            refuse(b, "guard", guard->text);
    }
    return scope_ok(r->scope);
}

bool read_input_rules(program_reader *r, const json_t *root)
{
    program *p = r->program;
    input_rules *rules = &p->rules;
    rule_reader b = {r, rules, json_object(), .adds_symbols = true};
    const json_t *graph = json_object_get(json_object_get(root, "graph_module"), "graph");
    rules->inputs = reader_take(r, p->parameters.leaf_count, sizeof *rules->inputs);
    bool is_read = rules->inputs != NULL && scope_check_memory(r->scope, b.symbols);
    for (size_t i = 0; is_read && i < p->parameters.leaf_count; i++)
        is_read = read_input(&b, graph, i) && scope_ok(r->scope);
    b.adds_symbols = false;
    is_read = is_read && find_sources(&b) &&
              read_ranges(&b, json_object_get(root, "range_constraints")) &&
              read_guards(&b, json_object_get(root, "guards_code"));
    json_decref(b.symbols);
    arena_adopt(r->scope, &p->memory, &rules->quantities,
                rules->quantity_count * sizeof *rules->quantities);
    arena_adopt(r->scope, &p->memory, &rules->equations,
                rules->equation_count * sizeof *rules->equations);
    return is_read && scope_ok(r->scope);
}

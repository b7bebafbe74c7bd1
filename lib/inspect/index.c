#include "inspect/index.h"

#include "base/names.h"
#include "file/json.h"
#include "graph/schema.h"
#include "inspect/formula.h"

typedef struct {
    tch_scope *scope;
    arena *memory;
    const json_t *json; /* of the graph */
    graph_index *index; /* its values are malloc'd until the end */
} builder;

static const graph_index *build(tch_scope *s, arena *memory, const program_graph *graph,
                                const json_t *json);

static void *take(const builder *b, size_t count, size_t size)
{
    return arena_take(b->scope, b->memory, count * size);
}

/* Returns its number, or -1 after failing. */
static int64_t add_value(builder *b, indexed_value value)
{
    graph_index *index = b->index;
    if (!scope_ok(b->scope) ||
        !scope_require(b->scope, array_make_room(&index->values, index->value_count, sizeof value),
                       TCH_ERR_MEMORY, "out of memory"))
        return -1;
    value.name = value.name != NULL ? value.name : "";
    value.weight = "";
    value.producer = -1;
    index->values[index->value_count] = value;
    return (int64_t)index->value_count++;
}

/* `json` is {"as_int": 3} or {"as_expr": {"expr_str": ...}}. */
static const char *keep_formula(const builder *b, const json_t *json)
{
    SCOPE_LOCAL(local, b->scope);
    const char *text = json_text(json_object_get(json, "as_expr"), "expr_str");
    const json_t *size = json_object_get(json, "as_int");
    return arena_copy_text(local, b->memory,
                           text != NULL ? formula_from_sympy(local, text)
                           : json_is_integer(size)
                               ? scope_printf(local, "%lld", (long long)json_integer_value(size))
                               : "?");
}

static void describe_tensor(const builder *b, indexed_value *value)
{
    const json_t *meta = json_object_get(json_object_get(b->json, "tensor_values"), value->name);
    const json_t *sizes = json_object_get(meta, "sizes");
    const size_t rank = json_array_size(sizes);
    int64_t *shape = take(b, rank, sizeof *shape);
    const char **formulas = take(b, rank, sizeof *formulas);
    for (size_t d = 0; d < rank && scope_ok(b->scope); d++) {
        shape[d] = schema_size(json_array_get(sizes, d));
        formulas[d] = keep_formula(b, json_array_get(sizes, d));
    }
    value->kind = TCH_GRAPH_TENSOR;
    value->dtype = schema_dtype(json_object_get(meta, "dtype"));
    value->shape = (tch_ints){shape, rank};
    value->formulas = (tch_strings){formulas, rank};
}

static void describe_number(const builder *b, tch_scalar_kind kind, indexed_value *value)
{
    const json_t *table = json_object_get(b->json, schema_symbol_table(kind));
    const char **formula = take(b, 1, sizeof *formula);
    if (formula != NULL)
        *formula = keep_formula(b, json_object_get(table, value->name));
    value->kind = TCH_GRAPH_NUMBER;
    value->formulas = (tch_strings){formula, 1};
}

static tch_ints number_all(builder *b, program_arguments arguments, const json_t *json);

/* `json` is the argument's own, which only a nested graph needs. */
static int64_t number_argument(builder *b, const program_argument *argument, const json_t *json)
{
    if (argument->kind == ARGUMENT_LIST)
        return add_value(
            b, (indexed_value){TCH_GRAPH_LIST, .items = number_all(b, argument->items, NULL)});
    if (argument->kind == ARGUMENT_GRAPH) {
        const json_t *nested = json_object_get(json_object_get(json, "arg"), "as_graph");
        return add_value(
            b, (indexed_value){TCH_GRAPH_SUBGRAPH,
                               arena_copy_text(b->scope, b->memory, json_text(nested, "name")),
                               .subgraph = build(b->scope, b->memory, argument->graph,
                                                 json_object_get(nested, "graph"))});
    }
    if (argument->kind != ARGUMENT_TENSOR && argument->kind != ARGUMENT_SYMBOL)
        return add_value(b, (indexed_value){TCH_GRAPH_CONSTANT, .constant = argument});
    /* The first mention of a tensor or a number tells which of the two it is. */
    indexed_value *value = &b->index->values[argument->value];
    if (value->kind == TCH_GRAPH_CONSTANT && argument->kind == ARGUMENT_TENSOR)
        describe_tensor(b, value);
    else if (value->kind == TCH_GRAPH_CONSTANT)
        describe_number(b, (tch_scalar_kind)argument->number.kind, value);
    return (int64_t)argument->value;
}

static tch_ints number_all(builder *b, program_arguments arguments, const json_t *json)
{
    int64_t *numbers = take(b, arguments.count, sizeof *numbers);
    for (size_t i = 0; i < arguments.count && scope_ok(b->scope); i++)
        numbers[i] = number_argument(b, &arguments.data[i], json_array_get(json, i));
    return (tch_ints){numbers, arguments.count};
}

/* Until a value has room for its users, this only counts, and counts repeats too. */
static void add_user(graph_index *index, tch_ints used, int64_t node)
{
    for (size_t i = 0; i < used.count; i++) {
        indexed_value *value = &index->values[used.data[i]];
        if (value->users == NULL)
            value->user_count++;
        else if (value->user_count == 0 || value->users[value->user_count - 1] != node)
            value->users[value->user_count++] = node;
        add_user(index, value->items, node);
    }
}

static void link_nodes(const builder *b)
{
    graph_index *index = b->index;
    const int64_t node_count = (int64_t)index->graph->node_count;
    for (int64_t n = 0; n < node_count; n++) {
        add_user(index, index->nodes[n].inputs, n);
        for (size_t i = 0; i < index->nodes[n].outputs.count; i++)
            index->values[index->nodes[n].outputs.data[i]].producer = n;
    }
    for (size_t v = 0; v < index->value_count; v++) {
        indexed_value *value = &index->values[v];
        value->users = take(b, value->user_count, sizeof *value->users);
        value->user_count = 0;
    }
    for (int64_t n = 0; n < node_count && scope_ok(b->scope); n++)
        add_user(index, index->nodes[n].inputs, n);
}

static const graph_index *build(tch_scope *s, arena *memory, const program_graph *graph,
                                const json_t *json)
{
    builder b = {s, memory, json, arena_take(s, memory, sizeof *b.index)};
    graph_index *index = b.index;
    if (index == NULL)
        return NULL;
    index->graph = graph;
    index->nodes = take(&b, graph->node_count, sizeof *index->nodes);
    for (size_t v = 0; v < graph->value_count; v++)
        add_value(&b, (indexed_value){.name = graph->value_names[v]});
    index->inputs = number_all(&b, graph->inputs, NULL);
    const json_t *nodes = json_object_get(json, "nodes");
    for (size_t n = 0; n < graph->node_count && scope_ok(s); n++) {
        index->nodes[n].inputs = number_all(&b, graph->nodes[n].inputs,
                                            json_object_get(json_array_get(nodes, n), "inputs"));
        index->nodes[n].outputs = number_all(&b, graph->nodes[n].outputs, NULL);
    }
    index->outputs = number_all(&b, graph->outputs, NULL);
    if (scope_ok(s))
        link_nodes(&b);
    arena_adopt(s, memory, &index->values, index->value_count * sizeof *index->values);
    return scope_ok(s) ? index : NULL;
}

const graph_index *graph_index_build(tch_scope *local, arena *memory, const program *p)
{
    /* It has been parsed before, so only memory can be lacking. */
    json_t *root = json_parse(local, p->json, p->json_bytes, &(json_error_t){0});
    const graph_index *index =
        scope_check_memory(local, root)
            ? build(local, memory, &p->graph,
                    json_object_get(json_object_get(root, "graph_module"), "graph"))
            : NULL;
    json_decref(root);
    for (size_t i = 0; index != NULL && i < p->weight_count; i++)
        index->values[index->inputs.data[p->weights[i].input]].weight = p->weights[i].path;
    return index;
}

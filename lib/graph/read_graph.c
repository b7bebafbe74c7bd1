/* A graph's nodes and their arguments. Each name becomes the index of a value. */
#include <math.h>

#include "graph/layers.h"
#include "graph/reader.h"

enum {
    MAX_LIST_DEPTH = 2
};

typedef struct {
    program_reader *reader;
    program_graph *graph;
    int depth;
    json_t *indices;  /* of the values so far, by name */
    size_t *last_use; /* for each value, the position of the last node that needs it */
    size_t position;  /* of the node that is being read */
    bool defines;     /* the names are of new values */
} graph_reader;

typedef bool argument_parser(graph_reader *g, const json_t *json, program_argument *argument);

static bool read_name(graph_reader *g, const char *name, program_argument *argument)
{
    program_reader *r = g->reader;
    if (name == NULL)
        return false;
    if (g->defines) {
        size_t index = g->graph->value_count++;
        if (!scope_require(
                r->scope,
                array_make_room(&g->last_use, index, sizeof *g->last_use) &&
                    json_object_set_new(g->indices, name, json_integer((json_int_t)index)) == 0,
                TCH_ERR_MEMORY, "out of memory"))
            return false;
    }
    const json_t *index = json_object_get(g->indices, name);
    if (!reader_require(r, index != NULL, "its graph uses %s before making it",
                        file_quote(r->scope, name)))
        return false;
    argument->value = (size_t)json_integer_value(index);
    g->last_use[argument->value] = g->position;
    return true;
}

static bool parse_none(graph_reader *g, const json_t *json, program_argument *argument)
{
    (void)g, (void)json, (void)argument;
    return true;
}

static bool parse_tensor(graph_reader *g, const json_t *json, program_argument *argument)
{
    return read_name(g, json_text(json, "name"), argument);
}

static bool read_real(const json_t *json, double *real)
{
    const char *word = json_is_string(json) ? json_string_value(json) : "";
    *real = strcmp(word, "Infinity") == 0    ? INFINITY
            : strcmp(word, "-Infinity") == 0 ? -INFINITY
            : strcmp(word, "NaN") == 0       ? NAN
                                             : json_number_value(json);
    return json_is_number(json) || !isfinite(*real);
}

/* Parses a number of the kind that the argument already has. */
static bool parse_number(graph_reader *g, const json_t *json, program_argument *argument)
{
    (void)g;
    tch_scalar *number = &argument->number;
    if (number->kind == TCH_SCALAR_FLOAT)
        return read_real(json, &number->real);
    if (number->kind == TCH_SCALAR_COMPLEX)
        return read_real(json_object_get(json, "real"), &number->real) &&
               read_real(json_object_get(json, "imag"), &number->imaginary);
    /* Python's bool is an int, so either may be written for the other. */
    number->integer = json_is_boolean(json) ? json_is_true(json) : json_integer_value(json);
    if (number->kind == TCH_SCALAR_BOOL)
        number->integer = number->integer != 0;
    return json_is_boolean(json) || json_is_integer(json);
}

static bool parse_symbol(graph_reader *g, const json_t *json, program_argument *argument)
{
    const char *tag = NULL;
    const json_t *content = schema_union(json, &tag);
    if (strcmp(tag, "as_name") == 0)
        return read_name(g, json_string_value(content), argument);
    argument->kind = ARGUMENT_NUMBER;
    return parse_number(g, content, argument);
}

static bool parse_optional(graph_reader *g, const json_t *json, program_argument *argument)
{
    const json_t *tensor = json_object_get(json, "as_tensor");
    argument->kind = tensor != NULL ? ARGUMENT_TENSOR : ARGUMENT_NONE;
    return tensor != NULL ? parse_tensor(g, tensor, argument)
                          : json_object_get(json, "as_none") != NULL;
}

static bool parse_text(graph_reader *g, const json_t *json, program_argument *argument)
{
    argument->text = reader_keep(g->reader, json_string_value(json));
    return argument->text != NULL;
}

/* From "torch.ops.aten.add.Tensor" to "aten::add.Tensor". Other targets stay as they are. */
static const char *keep_target(program_reader *r, const char *target)
{
    const char *name = target != NULL ? text_after(target, "torch.ops.") : NULL;
    const char *dot = name != NULL ? strchr(name, '.') : NULL;
    if (dot == NULL)
        return reader_keep(r, target);
    char *kept = reader_take(r, strlen(name) + 2, 1);
    if (kept != NULL)
        stpcpy(stpcpy(mempcpy(kept, name, (size_t)(dot - name)), "::"), dot + 1);
    return kept;
}

static bool parse_operator(graph_reader *g, const json_t *json, program_argument *argument)
{
    argument->text = keep_target(g->reader, json_string_value(json));
    return argument->text != NULL && text_is_printable(argument->text);
}

static bool parse_device(graph_reader *g, const json_t *json, program_argument *argument)
{
    program_reader *r = g->reader;
    const char *type = json_text(json, "type");
    const json_t *index = json_object_get(json, "index");
    if (type != NULL && strcmp(type, r->program->home_device) != 0)
        argument->text = reader_keep(r, json_is_integer(index)
                                            ? scope_printf(r->scope, "%s:%" JSON_INTEGER_FORMAT,
                                                           type, json_integer_value(index))
                                            : type);
    return type != NULL && text_is_printable(type);
}

static bool parse_choice(graph_reader *g, const json_t *json, program_argument *argument)
{
    (void)g;
    argument->number =
        TCH_INT(argument->kind == ARGUMENT_DTYPE    ? (int)schema_dtype(json)
                : argument->kind == ARGUMENT_LAYOUT ? (int)schema_layout(json)
                                                    : (int)schema_memory_format(json));
    if (argument->number.integer == 0)
        *argument = (program_argument){ARGUMENT_UNKNOWN, argument->name, .text = "enumerator"};
    return json_is_integer(json);
}

static bool parse_graph(graph_reader *g, const json_t *json, program_argument *argument)
{
    program_graph *inner = reader_take(g->reader, 1, sizeof *inner);
    argument->graph = inner;
    return inner != NULL &&
           read_graph(g->reader, json_object_get(json, "graph"), g->depth + 1, inner);
}

typedef struct {
    const char *tags[1 + MAX_LIST_DEPTH]; /* of one, of a list, and of a list of lists */
    argument_parser *parse;
    argument_kind kind;
    tch_scalar_kind number_kind;
} argument_form;

static const argument_form forms[] = {
    {{"as_tensor", "as_tensors", "as_nested_tensors"}, parse_tensor, ARGUMENT_TENSOR, 0},
    {{"as_int", "as_ints", "as_int_lists"}, parse_number, ARGUMENT_NUMBER, TCH_SCALAR_INT},
    {{"as_float", "as_floats", "as_float_lists"}, parse_number, ARGUMENT_NUMBER, TCH_SCALAR_FLOAT},
    {{"as_bool", "as_bools"}, parse_number, ARGUMENT_NUMBER, TCH_SCALAR_BOOL},
    {{"as_complex"}, parse_number, ARGUMENT_NUMBER, TCH_SCALAR_COMPLEX},
    {{"as_sym_int", "as_sym_ints"}, parse_symbol, ARGUMENT_SYMBOL, TCH_SCALAR_INT},
    {{"as_sym_float", "as_sym_floats"}, parse_symbol, ARGUMENT_SYMBOL, TCH_SCALAR_FLOAT},
    {{"as_sym_bool", "as_sym_bools"}, parse_symbol, ARGUMENT_SYMBOL, TCH_SCALAR_BOOL},
    {{"as_none"}, parse_none, ARGUMENT_NONE, 0},
    {{"as_optional_tensor", "as_optional_tensors"}, parse_optional, ARGUMENT_TENSOR, 0},
    {{"as_string", "as_strings"}, parse_text, ARGUMENT_STRING, 0},
    {{"as_operator"}, parse_operator, ARGUMENT_OPERATOR, 0},
    {{"as_device"}, parse_device, ARGUMENT_DEVICE, 0},
    {{"as_scalar_type"}, parse_choice, ARGUMENT_DTYPE, 0},
    {{"as_layout"}, parse_choice, ARGUMENT_LAYOUT, 0},
    {{"as_memory_format"}, parse_choice, ARGUMENT_MEMORY_FORMAT, 0},
    {{"as_graph"}, parse_graph, ARGUMENT_GRAPH, 0},
};

static bool take_items(graph_reader *g, const json_t *array, program_arguments *items)
{
    items->data = reader_take(g->reader, json_array_size(array), sizeof *items->data);
    items->count = items->data != NULL ? json_array_size(array) : 0;
    for (size_t i = 0; i < items->count; i++)
        items->data[i].name = "";
    return json_is_array(array) && items->data != NULL;
}

static bool read_form(graph_reader *g, const argument_form *form, size_t list_depth,
                      const json_t *json, program_argument *argument)
{
    if (list_depth == 0) {
        argument->kind = form->kind;
        argument->number.kind = form->number_kind;
        return form->parse(g, json, argument);
    }
    argument->kind = ARGUMENT_LIST;
    bool is_read = take_items(g, json, &argument->items);
    for (size_t i = 0; is_read && i < argument->items.count; i++)
        is_read =
            read_form(g, form, list_depth - 1, json_array_get(json, i), &argument->items.data[i]);
    return is_read;
}

/* One of a form that is not known here does no harm until a node needs it. */
static bool read_argument(graph_reader *g, const json_t *json, program_argument *argument)
{
    program_reader *r = g->reader;
    const char *tag = NULL;
    const json_t *content = schema_union(json, &tag);
    if (!reader_require(r, content != NULL, "its graph has an argument of no kind"))
        return false;
    for (const argument_form *form = forms; form != forms + COUNT_OF(forms); form++) {
        for (size_t depth = 0; depth <= MAX_LIST_DEPTH && form->tags[depth] != NULL; depth++) {
            if (strcmp(tag, form->tags[depth]) == 0)
                return reader_require(r, read_form(g, form, depth, content, argument),
                                      "its graph has an argument %s that is not valid", tag);
        }
    }
    argument->kind = ARGUMENT_UNKNOWN;
    argument->text = reader_keep(r, tag);
    return argument->text != NULL;
}

/* A node's inputs are each {"name": ..., "arg": ...}, and all other arguments are bare. */
static bool read_arguments(graph_reader *g, const json_t *owner, const char *key, bool defines,
                           program_arguments *arguments)
{
    program_reader *r = g->reader;
    const json_t *array = json_object_get(owner, key);
    bool are_named = !defines && json_object_get(owner, "target") != NULL;
    bool is_read = reader_require(r, take_items(g, array, arguments), "its graph lacks %s", key);
    for (size_t i = 0; is_read && i < arguments->count; i++) {
        const json_t *item = json_array_get(array, i);
        program_argument *argument = &arguments->data[i];
        g->defines = defines;
        if (are_named && json_text(item, "name") != NULL)
            argument->name = reader_keep(r, json_text(item, "name"));
        is_read = read_argument(g, are_named ? json_object_get(item, "arg") : item, argument) &&
                  reader_require(r, are_named || argument->kind != ARGUMENT_GRAPH,
                                 "a graph stands where a value belongs");
    }
    return is_read && scope_ok(r->scope);
}

/* An operator that returns a list has one output in the file, and here one for each item. */
static bool flatten_outputs(graph_reader *g, program_node *node)
{
    program_arguments nested = node->outputs;
    size_t count = 0;
    for (const program_argument *each = nested.data; each != nested.data + nested.count; each++)
        count += each->kind == ARGUMENT_LIST ? each->items.count : 1;
    program_argument *flat = reader_take(g->reader, count, sizeof *flat);
    node->outputs = (program_arguments){flat, count};
    for (size_t i = 0; flat != NULL && i < nested.count; i++) {
        program_arguments items = nested.data[i].kind == ARGUMENT_LIST
                                      ? nested.data[i].items
                                      : (program_arguments){&nested.data[i], 1};
        flat = mempcpy(flat, items.data, items.count * sizeof *flat);
    }
    return flat != NULL;
}

static bool read_node(graph_reader *g, const json_t *json, program_node *node)
{
    program_reader *r = g->reader;
    *node =
        (program_node){keep_target(r, json_text(json, "target")), .index = r->program->node_count++,
                       .module = reader_module_of(r, json), .batch_counter = NO_INDEX,
                       .rounds_activations = layer_is_marked_as_rounding(json)};
    return reader_require(r, node->target != NULL && text_is_printable(node->target),
                          "a node of its graph has no target") &&
           read_arguments(g, json, "inputs", false, &node->inputs) &&
           read_arguments(g, json, "outputs", true, &node->outputs) && flatten_outputs(g, node);
}

static bool note_last_uses(graph_reader *g)
{
    program_graph *graph = g->graph;
    size_t *all = reader_take(g->reader, graph->value_count, sizeof *all);
    if (all == NULL)
        return false;
    for (size_t v = 0; v < graph->value_count; v++) {
        if (g->last_use[v] < graph->node_count)
            graph->nodes[g->last_use[v]].last_use_count++;
    }
    for (program_node *node = graph->nodes; node != graph->nodes + graph->node_count; node++) {
        node->last_uses = all;
        all += node->last_use_count;
        node->last_use_count = 0;
    }
    for (size_t v = 0; v < graph->value_count; v++) {
        program_node *node =
            g->last_use[v] < graph->node_count ? &graph->nodes[g->last_use[v]] : NULL;
        if (node != NULL)
            node->last_uses[node->last_use_count++] = v;
    }
    return true;
}

static bool keep_names(graph_reader *g)
{
    const char **names = reader_take(g->reader, g->graph->value_count, sizeof *names);
    if (names == NULL)
        return false;
    const char *name = NULL;
    const json_t *index = NULL;
    json_object_foreach(g->indices, name, index)
        names[json_integer_value(index)] = reader_keep(g->reader, name);
    g->graph->value_names = names;
    return scope_ok(g->reader->scope);
}

bool read_graph(program_reader *r, const json_t *json, int depth, program_graph *graph)
{
    const json_t *nodes = json_object_get(json, "nodes");
    graph_reader g = {r, graph, depth, json_object(), .last_use = NULL};
    graph->nodes = reader_take(r, json_array_size(nodes), sizeof *graph->nodes);
    bool is_read = scope_check_memory(r->scope, g.indices) && graph->nodes != NULL &&
                   reader_check_limit(r, depth, PROGRAM_MAX_GRAPH_DEPTH, "levels of graphs") &&
                   reader_require(r, json_is_array(nodes), "it lacks a graph") &&
                   read_arguments(&g, json, "inputs", true, &graph->inputs);
    for (; is_read && g.position < json_array_size(nodes); g.position++)
        is_read = read_node(&g, json_array_get(nodes, g.position), &graph->nodes[g.position]);
    graph->node_count = g.position;
    is_read = is_read && read_arguments(&g, json, "outputs", false, &graph->outputs) &&
              note_last_uses(&g) && keep_names(&g);
    json_decref(g.indices);
    free(g.last_use);
    return is_read;
}

/* torchc inspect --dot: an exported program's graph in Graphviz's language. */
#include "dot.h"

#include <inttypes.h>

typedef struct {
    tch_graph *graph;
    int id;     /* keeps its nodes apart from those of other graphs */
    int *count; /* of the graphs so far */
} drawing;

/* Prints text within a quoted label. Graphviz obeys backslashes there, and HTML's entities. */
static void print_escaped(tch_scope *s, const char *text)
{
    for (const char *at = text != NULL ? printable(s, text) : ""; *at != '\0'; at++) {
        if (*at == '&')
            fputs("&amp;", stdout);
        else
            printf(*at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
}

static void print_line(tch_scope *s, const char *before, const char *text)
{
    fputs(before, stdout);
    print_escaped(s, text);
    fputs("\\l", stdout);
}

static bool is_weight(tch_scope *s, const drawing *d, int64_t value)
{
    const char *path = tch_graph_value_weight(s, d->graph, value);
    return path != NULL && *path != '\0';
}

/* Draws an arrow from each tensor or number in a value to a node, or to an output. */
static void draw_arrows(tch_scope *s, const drawing *d, int64_t value, char target, int64_t number)
{
    tch_graph_kind kind = tch_graph_value_kind(s, d->graph, value);
    tch_ints items =
        kind == TCH_GRAPH_LIST ? tch_graph_value_items(s, d->graph, value) : TCH_EMPTY(tch_ints);
    for (size_t i = 0; i < items.count; i++)
        draw_arrows(s, d, items.data[i], target, number);
    if (kind != TCH_GRAPH_TENSOR && kind != TCH_GRAPH_NUMBER)
        return;
    int64_t producer = tch_graph_value_producer(s, d->graph, value);
    printf("g%d%c%" PRId64 " -> g%d%c%" PRId64 "%s;\n", d->id, producer >= 0 ? 'n' : 'i',
           producer >= 0 ? producer : value, d->id, target, number,
           kind == TCH_GRAPH_NUMBER ? " [style=dashed]" : "");
}

static void draw_graph(tch_scope *outer, const drawing *d);

static void draw_subgraph(tch_scope *s, const drawing *d, int64_t value, int64_t node)
{
    const drawing nested = {tch_graph_value_subgraph(s, d->graph, value), (*d->count)++, d->count};
    printf("subgraph cluster_g%d {\ng%d [shape=plaintext, label=\"", nested.id, nested.id);
    print_escaped(s, tch_graph_value_name(s, d->graph, value));
    puts("\"];");
    draw_graph(s, &nested);
    printf("}\ng%dn%" PRId64 " -> g%d [style=dotted];\n", d->id, node, nested.id);
}

static void draw_node(tch_scope *outer, const drawing *d, int64_t node)
{
    TCH_SCOPE(s, outer);
    const tch_ints inputs = tch_graph_node_inputs(s, d->graph, node);
    const tch_ints outputs = tch_graph_node_outputs(s, d->graph, node);
    const tch_strings names = tch_graph_node_input_names(s, d->graph, node);
    const char *module = tch_graph_node_module(s, d->graph, node);
    if (has_failed(s))
        return;
    printf("g%dn%" PRId64 " [label=\"", d->id, node);
    print_line(s, "", tch_graph_node_operator(s, d->graph, node));
    if (*module != '\0')
        print_line(s, "in ", module);
    for (size_t i = 0; i < inputs.count; i++) {
        tch_graph_kind kind = tch_graph_value_kind(s, d->graph, inputs.data[i]);
        fputs("  ", stdout);
        print_escaped(s, names.data[i]);
        print_line(s, *names.data[i] != '\0' ? " = " : "",
                   kind == TCH_GRAPH_CONSTANT || kind == TCH_GRAPH_LIST
                       ? tch_graph_value_str(s, d->graph, inputs.data[i])
                       : tch_graph_value_name(s, d->graph, inputs.data[i]));
    }
    for (size_t i = 0; i < outputs.count; i++)
        print_line(s, "", tch_graph_value_str(s, d->graph, outputs.data[i]));
    puts("\"];");
    for (size_t i = 0; i < inputs.count; i++) {
        if (tch_graph_value_kind(s, d->graph, inputs.data[i]) == TCH_GRAPH_SUBGRAPH)
            draw_subgraph(s, d, inputs.data[i], node);
        else
            draw_arrows(s, d, inputs.data[i], 'n', node);
    }
}

/* An input or an output. */
static void draw_terminal(tch_scope *s, const drawing *d, char role, int64_t number, int64_t value)
{
    const bool is_gray = role == 'i' && is_weight(s, d, value);
    printf("g%d%c%" PRId64 " [style=\"rounded,filled\", fillcolor=%s, label=\"", d->id, role,
           number,
           is_gray       ? "gray92"
           : role == 'i' ? "lightblue"
                         : "palegreen");
    if (is_gray)
        print_line(s, "", tch_graph_value_weight(s, d->graph, value));
    print_line(s, "", tch_graph_value_str(s, d->graph, value));
    puts("\"];");
}

static void draw_graph(tch_scope *outer, const drawing *d)
{
    TCH_SCOPE(s, outer);
    const tch_ints inputs = tch_graph_inputs(s, d->graph), outputs = tch_graph_outputs(s, d->graph);
    for (size_t i = 0; i < inputs.count; i++)
        draw_terminal(s, d, 'i', inputs.data[i], inputs.data[i]);
    for (int64_t node = 0; node < tch_graph_node_count(s, d->graph); node++)
        draw_node(s, d, node);
    for (size_t i = 0; i < outputs.count; i++) {
        draw_terminal(s, d, 'o', (int64_t)i, outputs.data[i]);
        draw_arrows(s, d, outputs.data[i], 'o', (int64_t)i);
    }
}

void print_dot(tch_scope *s, const char *path)
{
    const char *format = tch_file_format(s, path);
    if (format != NULL && strcmp(format, "torch.export") != 0)
        fail(s, TCH_ERR_UNSUPPORTED, "--dot draws only programs from torch.export, and %s is %s",
             printable(s, path), format);
    tch_graph *graph = tch_model_graph(s, tch_model_map(s, path));
    if (graph == NULL)
        return;
    puts("digraph model {\nnode [shape=box, fontname=monospace, fontsize=10];");
    draw_graph(s, &(drawing){graph, 0, &(int){1}});
    puts("}");
}

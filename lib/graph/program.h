/* An exported program: the graph of operator calls that torch.export.save writes, and what it says
 * about its weights, modules, arguments and results. It holds no tensor, and never changes. */
#ifndef GRAPH_PROGRAM_H
#define GRAPH_PROGRAM_H

#include "graph/input_rules.h"
#include "graph/tree_spec.h"

enum {
    PROGRAM_MAX_JSON_MIB = 256,
    PROGRAM_MAX_GRAPH_DEPTH = 32,
    PROGRAM_MAX_MODULE_DEPTH = 64,
    PROGRAM_MAX_MODULE_MEMBERS = 20000,
    PROGRAM_MAX_MODULES = 200000,
    PROGRAM_MAX_PARAMETERS = 255 /* of forward */
};

#define NO_INDEX SIZE_MAX

typedef struct program_graph program_graph;

typedef enum {
    ARGUMENT_NONE,
    ARGUMENT_TENSOR,        /* value */
    ARGUMENT_SYMBOL,        /* value: a number that the graph computes, of the kind of `number` */
    ARGUMENT_NUMBER,        /* number */
    ARGUMENT_MODE,          /* number, or `switched` once the node's module is in its other mode */
    ARGUMENT_STRING,        /* text */
    ARGUMENT_DEVICE,        /* text, or NULL for the device that the model is on */
    ARGUMENT_OPERATOR,      /* text */
    ARGUMENT_DTYPE,         /* number: one of our enumerators, as for the next two */
    ARGUMENT_LAYOUT,        /* number */
    ARGUMENT_MEMORY_FORMAT, /* number */
    ARGUMENT_LIST,          /* items */
    ARGUMENT_GRAPH,         /* graph */
    ARGUMENT_UNKNOWN        /* text: what the file calls it */
} argument_kind;

typedef struct program_argument program_argument;

typedef struct {
    program_argument *data;
    size_t count;
} program_arguments;

struct program_argument {
    argument_kind kind;
    const char *name; /* of the operator's parameter; "" if it has none */
    tch_scalar number;
    union {
        size_t value; /* its index among the values of the graph */
        tch_scalar switched;
        const char *text;
        program_arguments items;
        const program_graph *graph;
    };
};

typedef struct {
    const char *target; /* such as "aten::add.Tensor", "higher_order::cond" or "_operator.mul" */
    program_arguments inputs, outputs; /* a list among the outputs is spliced in */
    size_t index;  /* among the nodes of all the graphs, in the order of the file */
    size_t module; /* the innermost one that was running */
    /* The values that no later node needs. */
    size_t *last_uses;
    size_t last_use_count;
    /* A batch norm counts its batches only while it trains. The graph has a node for that if it was
     * exported in training mode, and otherwise the batch norm's node names the weight. */
    bool counts_batch;
    size_t batch_counter;
    bool rounds_activations; /* a layer with quantized weights may round its input to int8 */
} program_node;

/* A nested graph has values of its own, and gets all that it needs as inputs. */
struct program_graph {
    program_arguments inputs, outputs;
    program_node *nodes; /* in running order */
    size_t node_count, value_count;
    const char **value_names; /* NULL for one whose name a later value took */
};

typedef enum {
    WEIGHT_PARAMETER,
    WEIGHT_BUFFER,
    WEIGHT_UNSAVED_BUFFER, /* not persistent, so no part of the state dict */
    WEIGHT_CONSTANT
} weight_kind;

typedef struct {
    const char *path; /* such as "layer1.0.weight" */
    weight_kind kind;
    tch_dtype dtype;
    size_t module;
    size_t input; /* its position among the inputs of the graph */
} program_weight;

typedef struct {
    const char *path;       /* "" for the whole model */
    const char *class_name; /* NULL if the file does not say */
    size_t parent;          /* an earlier module, or NO_INDEX for the whole model */
    bool was_training;
    const char *mode_obstacle; /* why it cannot run in its other mode, or NULL */
    bool lacks_attention_dropout;
} program_module;

/* After the run, an output of the graph is to be copied into one of its inputs. */
typedef struct {
    size_t output, input;
} program_write;

typedef struct {
    arena memory;
    const char *json; /* as the file has it, if the backend saves programs */
    size_t json_bytes;

    const char *home_device; /* the type of device that it was exported on, such as "cpu" */
    program_graph graph;
    size_t node_count; /* with those of nested graphs */
    program_weight *weights;
    program_module *modules;
    program_write *writes;
    size_t weight_count, module_count, write_count;

    tree_spec parameters; /* of forward, as a dict. Its leaves are the user's inputs. */
    tree_spec result;
    size_t *input_positions, *result_positions; /* of each leaf, among the graph's own */
    input_rules rules;
} program;

/* How an instance of a program differs from the file. */
typedef struct {
    const bool *training; /* for each module */
    /* If they differ, the weights have been converted, and so the graph's own dtypes follow. */
    tch_dtype exported_dtype, dtype;
} program_settings;

/* program_free must follow, even after failing. `label` names the file in messages. */
bool program_read(tch_scope *s, const char *label, const char *json, size_t bytes, program *p);
void program_free(program *p);

/* NULL if the node has no such input, or it is None. */
const program_argument *node_input(const program_node *node, const char *name);

/* Whether the node calls one of these ATen operators, which spaces separate, in any overload. */
bool node_calls(const program_node *node, const char *operators);

/* Visits the nodes of a graph, each before those of the graphs that it holds. */
typedef void node_visitor(void *context, const program_graph *graph, program_node *node);
void graph_visit_nodes(const program_graph *graph, node_visitor *visit, void *context);

/* The number that a literal argument stands for under these settings. */
tch_scalar argument_number(const program *p, const program_settings *settings,
                           const program_node *node, const program_argument *argument);

static inline tch_dtype settings_dtype(const program_settings *settings, tch_dtype exported)
{
    return exported == settings->exported_dtype ? settings->dtype : exported;
}

static inline const char *path_last_name(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot != NULL ? dot + 1 : path;
}

#endif

/* One recording: a list of nodes that read and write views of buffers.
 *
 * Nothing here fails visibly. Once the graph's scope has failed, new buffers are all one stand-in
 * and new nodes are dropped, so passes need not check. */
#ifndef PLAN_GRAPH_H
#define PLAN_GRAPH_H

#include "plan/view.h"
#include "scope/arena.h"
#include "tensor/tensor.h"

typedef enum {
    HOME_SCRATCH,  /* in the room of the run */
    HOME_LIBTORCH, /* made anew by each run of the operator that returns it */
    HOME_INPUT,
    HOME_OUTPUT,
    HOME_CONSTANT, /* the same for as long as the recording is valid */
    HOME_LIVE      /* a weight that stays in one place, but whose elements may change unseen */
} buffer_home;

typedef struct graph_node graph_node;

/* The int8 at offset i of a buffer stands for itself times scales[i / group]. */
typedef struct {
    const float *scales; /* at one address for all graphs of a plan */
    int64_t group;
    bool has_four_bits;      /* each value is from -8 to 7 */
    bool rounds_activations; /* a layer with these weights may round its input to int8 */
    bool is_paired; /* two values share a byte, the first in its low half; offsets count values */
} weight_quantization;

static inline int quantized_value(const weight_quantization *q, const void *data, int64_t offset)
{
    const int8_t *bytes = data;
    if (!q->is_paired)
        return bytes[offset];
    return ((((uint8_t)bytes[offset >> 1] >> (offset & 1) * 4) & 15) ^ 8) - 8;
}

struct graph_buffer {
    buffer_home home;
    size_t bytes;
    bool is_foreign; /* is the network's own, so that it is the same for every graph of a plan */
    bool is_mutated; /* is written to after it may have been read */

    /* The storage of a constant or a live weight, once a node uses it. */
    tch_tensor *tensor; /* any on its storage */
    const char *data;
    size_t holders; /* the tensors of ours on the storage that was recorded */
    const weight_quantization *quantization; /* NULL unless it is a quantized weight */

    /* While lowering: its elements may be elsewhere, in another layout. */
    struct buffer_move *move;
    graph_node *filling_copy; /* the copy that gave it all of its elements, or NULL */

    /* From graph_count_uses(). An output of the graph, or an input that it writes, counts as a
     * read. */
    int reads;
    graph_node *writer, *last_user;

    /* From pass_place(). */
    bool is_placed;
    size_t space, start;
    graph_buffer *next_foreign;
};

typedef struct graph graph;
typedef struct run_frame run_frame;

enum {
    NODE_MAX_OPERANDS = 12
};

typedef struct {
    const char *name;
    /* Packs weights, and sets the node's `workspace`. May be NULL. */
    void (*prepare)(graph *g, graph_node *n);
    /* `operands` are the inputs and then the outputs, and NULL where absent. False gives up the
     * run, with an error or without. */
    bool (*run)(const run_frame *frame, const graph_node *n, void *const *operands);
} node_kernel;

/* Where an operand starts: `offset` bytes into one of the run's spaces. */
typedef struct {
    size_t space;
    uintptr_t offset;
} operand_place;

struct graph_node {
    graph_node *next;
    const node_kernel *kernel;
    void *settings;
    size_t input_count, count;
    operand_place *places; /* NULL for a call of libtorch, which takes tensors */
    view *views;           /* the inputs, and then the outputs */
    size_t workspace;
    int64_t multiplications; /* in one run, if they are most of its work; or 0 */
    bool has_effects;        /* is needed even if its outputs are not */
    const char *operators;   /* the operators that the node stands for */
    const char *method;      /* says more than the kernel's name, or is NULL */
};

struct graph {
    /* While it is being made. */
    tch_scope *scope;
    const char *operators; /* for the nodes that come next */
    view bool_mask,
        added_mask; /* attention's latest mask, which most layers share, in both forms */

    int workers;
    tch_dtype precision; /* the plan's option */
    bool uses_gpu;
    bool runs_once; /* to compute a constant, whose bits matter more than the time that it takes */
    struct weight_store *store;
    struct store_entry **stored; /* those that it uses */
    size_t stored_count;

    graph_node *first, **end;
    view *inputs, *outputs;
    size_t input_count, output_count;
    size_t state_count; /* of the inputs, the last ones: a model's buffers that the graph writes */
    bool writes_inputs;
    bool undoes_writes; /* a replay that gives up puts back what it has written to the inputs */
    const tch_value *result_nesting; /* of the outputs, if they are a model's */

    /* From pass_place(). */
    size_t space_count, scratch_bytes, workspace_bytes, most_arguments;
    graph_buffer *foreign; /* the weights that runs read where they lie */

    size_t buffer_bytes; /* of all buffers together */
    arena memory;
    void **handles;
    size_t handle_count;
    graph_buffer stand_in;
};

#define FOR_EACH_NODE(n, g) for (graph_node *n = (g)->first; (n) != NULL; (n) = (n)->next)

static inline view *node_output(const graph_node *n)
{
    return &n->views[n->input_count];
}

static inline const char *node_kernel_name(const graph_node *n)
{
    return n->method != NULL ? n->method : n->kernel->name;
}

static inline bool view_is_constant(const view *v)
{
    return v->buffer != NULL && v->buffer->home == HOME_CONSTANT;
}

/* Whether it is each element of its buffer, once. */
static inline bool view_is_whole(const view *v)
{
    return v->offset == 0 && view_bytes(v) == v->buffer->bytes && view_is_dense(v);
}

/* True if the node reads a buffer that is written later, so that it must keep its place. */
bool node_reads_mutated(const graph_node *n);

bool node_writes_input(const graph_node *n);

void graph_free(graph *g);

/* Zeroed memory that lasts as long as the graph, or NULL after failing. */
void *graph_allocate(graph *g, size_t count, size_t size);
void *graph_copy(graph *g, const void *items, size_t count, size_t size);

/* Keeps a handle alive as long as the graph, and returns it. */
void *graph_keep(graph *g, const void *handle);

graph_buffer *graph_add_buffer(graph *g, buffer_home home, size_t bytes);

/* A new scratch buffer for a tensor of this shape and dtype. */
view graph_add_tensor(graph *g, view like, dim_order order);

/* Appends a node with copies of the views and settings. Returns it, or NULL after failing. */
graph_node *graph_add_node(graph *g, const node_kernel *kernel, const view *views,
                           size_t input_count, size_t count, const void *settings, size_t size);

void graph_append(graph *g, graph_node *n);

/* Empties the list, for a pass that appends its nodes again. Returns the first. */
graph_node *graph_take_nodes(graph *g);

/* The names of both nodes' operators. */
const char *graph_join_operators(graph *g, const graph_node *first, const graph_node *second);

void graph_count_uses(graph *g);

/* ---- Tensors ---- */

/* The geometry, with no buffer. False, with no failure, if it has too many dimensions. */
bool view_describe(tch_scope *s, bridge_tensor *tensor, view *v);

/* Makes the storage of `tensor` that of a constant or live buffer. */
void graph_attach(graph *g, graph_buffer *buffer, bridge_tensor *tensor);

/* The view in the storage of `holder`, where its buffer begins at byte `start`. */
bridge_tensor *view_over(tch_scope *s, const view *v, bridge_tensor *holder, size_t start);

/* ---- constants.c. Each lasts as long as the graph's scope, or the graph if a node uses it. ----
 */

/* A tensor of the graph's scope as a constant, and a constant or live view as such a tensor. */
view graph_constant(graph *g, tch_tensor *tensor);
tch_tensor *graph_tensor(graph *g, const view *v);

/* Row-major constants, for the caller to fill in or change through `*data`, which is NULL after
 * failing. */
view constant_new(graph *g, view like, void **data);
view constant_copy(graph *g, view v, void **data);

/* A copy of a constant, in another shape with as many elements. */
view constant_reshaped(graph *g, view v, tch_ints shape);

/* A constant with no dimensions. It is absent if the dtype cannot hold the number. */
view constant_number(graph *g, tch_scalar number, tch_dtype dtype);

/* A constant as contiguous floats that last as long as the scope. NULL if absent or failed. */
const float *graph_floats(graph *g, const view *v);

#endif

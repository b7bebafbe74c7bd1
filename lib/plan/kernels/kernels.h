/* The table of kernels: each is one of lib/cpu's, as a kind of node. */
#ifndef PLAN_KERNELS_KERNELS_H
#define PLAN_KERNELS_KERNELS_H

#include "cpu/conv.h"
#include "cpu/recurrent.h"
#include "plan/graph.h"

/* The kernels, with their operands, and their settings where those are not the struct of the same
 * name. */
extern const node_kernel copy_kernel, /* from; to */
    conv_kernel,                      /* in, residual; out. conv_settings */
    joined_kernel,                    /* in; an output for each layer. joined_settings */
    lookup_kernel,      /* indices; rows. conv_settings, as for a linear layer on the table */
    recurrent_kernel,   /* gates, h, c; out, h, c. recurrent_settings */
    matmul_kernel,      /* left, right; out */
    attention_kernel,   /* query, key, value, mask; out */
    norm_kernel,        /* in, scale, shift; out */
    rotary_kernel,      /* in, cosines, sines; out */
    softmax_kernel,     /* in; out */
    sum_kernel,         /* in; out */
    extreme_kernel,     /* in; out. cpu_sum */
    round_kernel,       /* in; out */
    pool_kernel,        /* in; out */
    resample_kernel,    /* in; out */
    grid_sample_kernel, /* in, grid; out */
    general_map_kernel, /* up to three; out */
    scan_kernel,        /* in; out, positions */
    sort_kernel,        /* in; positions */
    gather_kernel,      /* table, indices; out. cpu_indexing */
    scatter_kernel;     /* values, indices; table. cpu_indexing */

enum {
    CONV_IN,
    CONV_RESIDUAL,
    CONV_OUT
};

typedef struct {
    cpu_conv conv;
    view weight;                /* constant, with four dimensions */
    const float *scales, *bias; /* for each output channel, or NULL; the scales are the weight's */
    bool allows_int4; /* four bits are too few for a convolution, or a tied output layer */
    const void *packed;
} conv_settings;

typedef struct {
    const conv_settings *layers[MOST_JOINED_LAYERS]; /* prepared already */
} joined_settings;

typedef struct {
    cpu_recurrent layer;
    view weight, bias; /* constants */
    const void *packed;
} recurrent_settings;

#define ADD_NODE(g, kernel, settings, input_count, ...)              \
    graph_add_node(g, &(kernel), (view[]){__VA_ARGS__}, input_count, \
                   sizeof((view[]){__VA_ARGS__}) / sizeof(view), &(settings), sizeof(settings))

/* The two have one shape and dtype. */
void add_copy(graph *g, view from, view to);

#endif

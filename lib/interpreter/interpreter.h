/* Runs an exported program, one node at a time, through the call path of every other operator. So
 * it records gradients, works on any device, and can be recorded for a plan. */
#ifndef INTERPRETER_INTERPRETER_H
#define INTERPRETER_INTERPRETER_H

#include "graph/program.h"
#include "tensor/tensor.h"

/* A tensor, a number, or with neither None. */
typedef struct {
    tch_tensor *tensor;
    tch_scalar number;
} run_value;

typedef struct bound_step bound_step;

/* A program's nodes, bound to the running libtorch. Many threads may use it at once. */
typedef struct {
    const program *program;
    bound_step *steps;  /* by the index of their nodes */
    bool reads_strides; /* some node does, so an input's layout bears on the result */
    /* Of the top graph. For each value, whether the program may write to its storage; and for each
     * node, whether it may do so to that of the node's first input, from that node on. For
     * a node that holds graphs, any storage that they use counts. */
    bool *is_written, *is_source_written;
    arena memory;
} interpreter;

static inline bool interpreter_writes(const interpreter *bound, const program_argument *top_value)
{
    return top_value->kind == ARGUMENT_TENSOR && bound->is_written[top_value->value];
}

/* Fails with a list of all that this libtorch lacks. interpreter_free must follow, even then. */
bool interpreter_bind(tch_scope *s, const char *label, const program *p, interpreter *bound);
void interpreter_free(interpreter *bound);

/* Takes a value for each input of the graph, and writes to them as the program does. The scope's
 * device stands for the one that the program was exported on. Returns a value for each output of
 * the graph, in the scope, or NULL after failing. */
run_value *interpreter_run(tch_scope *s, const interpreter *bound, const program_settings *settings,
                           const run_value *inputs);

#endif

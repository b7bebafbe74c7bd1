/* A call of a model on inputs from files, as `run` and `bench` describe it. */
#ifndef TOOLS_CALL_H
#define TOOLS_CALL_H

#include "command.h"

typedef struct {
    const char **paths;
    size_t count;
} path_list;

typedef struct {
    tch_scope *scope;
    const char *model_path;
    path_list input_paths;
    tch_plan_options options;
    /* From call_open. */
    tch_model *model;
    tch_plan *plan;
    tch_values arguments; /* in torchc */
    tch_tensors inputs;   /* in torchc-lite */
} model_call;

/* Takes MODEL, the inputs, and the options of a model and of a plan. Its input is a model_call. */
extern const struct argp_child call_options[];

/* The dtype that --precision names. Any other text ends the program. */
tch_dtype parse_precision(struct argp_state *state, tch_scope *s, const char *text);

/* With room for `argc` inputs, unless the scope has failed. */
model_call call_new(tch_scope *s, int argc);

/* Loads the model and the arguments. The plan has not recorded anything yet. */
void call_open(model_call *call);

/* Room that the scope owns, or NULL after failing. */
void *allocate_addresses(tch_scope *s, size_t count);

#endif

/* What a plan is made from, and running that eagerly. */
#ifndef PLAN_SOURCE_H
#define PLAN_SOURCE_H

#include <torchc/plan.h>

#include "model/exported.h"

typedef struct {
    void *handle;             /* a model, a module or a closure */
    tch_plan_options options; /* its `method` is the plan's own copy */
    size_t output_count;      /* of a closure */
    bool lists_state;         /* true of an exported program, which can also run on a fork's */
} plan_source;

/* The program that a plan runs, or NULL if that is anything else. */
const exported *source_exported(const plan_source *source);

/* A new list: the state, if the source lists that, and otherwise its buffers and parameters. */
tch_state *source_named_tensors(tch_scope *s, const plan_source *source);

/* Arguments or a result. */
typedef struct {
    tch_tensors tensors;
    const tch_value *nesting; /* what surrounds them, or NULL if they are a plain list */
    bool has_objects;
} plan_values;

/* Checks a user's arguments for a model. */
plan_values source_arguments(tch_scope *local, const plan_source *source, tch_values arguments);

plan_values values_split(tch_scope *local, const tch_value *value);
tch_value *values_join(tch_scope *s, plan_values values);
tch_values source_model_arguments(tch_scope *local, plan_values given);

/* Runs it with no gradients. The result lasts as long as `local`, and only a model's is nested. */
plan_values source_run(tch_scope *local, const plan_source *source, plan_values given);

/* As source_run, but on a fork's state unless that is NULL. A tensor that anything else could reach
 * or change is copied. `*is_torn` is set if an error comes after a write to `watched`, which may be
 * NULL. */
plan_values source_run_apart(tch_scope *local, const plan_source *source, plan_values given,
                             const tch_state *forked, const tch_state *watched, bool *is_torn);

#endif

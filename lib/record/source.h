/* Modules, callbacks and models as the sources of plans, and the nesting of their values. */
#ifndef RECORD_SOURCE_H
#define RECORD_SOURCE_H

#include "model/exported.h"
#include "plan/source.h"

/* Checks a user's arguments for a model. */
plan_values source_arguments(tch_scope *local, const plan_source *source, tch_values arguments);

plan_values values_split(tch_scope *local, const tch_value *value);
tch_value *values_join(tch_scope *s, plan_values values);
tch_values source_model_arguments(tch_scope *local, const plan_source *source, plan_values given);

/* Runs it with no gradients. The result lasts as long as `local`, and only a model's is nested. */
plan_values source_run(tch_scope *local, const plan_source *source, plan_values given);

/* The same, but a result that anything else could reach or change is copied. An exported program
 * runs on the `forked` state in place of its own, unless that is NULL. */
plan_values source_run_apart(tch_scope *local, const plan_source *source, plan_values given,
                             const tch_state *forked);

#endif

/* What the tests of libtorchc-lite share. */
#ifndef TESTS_LITE_SUPPORT_H
#define TESTS_LITE_SUPPORT_H

#include <stdio.h>
#include <string.h>

#include <torchc/torchc.h>

#include "../listed.h"

/* A new one for each test, which fails if that leaves an error in it, or leaks. */
extern tch_scope *s;

/* Whether the scope has failed in this way. It clears the error. */
bool failed_with(tch_status status, const char *text);

/* The path of tests/data/lite/NAME.ENDING, in the scope. */
const char *sample_path(tch_scope *scope, const char *name, const char *ending);
tch_plan *sample_plan(tch_scope *scope, const char *name, const tch_plan_options *options);

/* The "input" or "output" tensors of one of a sample's calls. There are none after the last. */
tch_tensors sample_tensors(tch_scope *scope, const char *name, int call, const char *part);

/* Whether each output of a call is PyTorch's, to within that share of its largest element. */
bool call_matches(tch_scope *scope, tch_plan *plan, const char *name, int call, double tolerance);

/* The same for each call in turn, within rounding. */
bool all_calls_match(tch_scope *scope, tch_plan *plan, const char *name);

#endif

/* Runs an exported program, one node at a time, through the call path of every other operator. So
 * it records gradients, works on any device, and can be recorded for a plan. */
#ifndef INTERPRETER_INTERPRETER_H
#define INTERPRETER_INTERPRETER_H

#include "walk/bind.h"

/* Takes a value for each input of the graph, and writes to them as the program does. The scope's
 * device stands for the one that the program was exported on. Returns a value for each output of
 * the graph, in the scope, or NULL after failing. */
run_value *interpreter_run(tch_scope *s, const interpreter *bound, const program_settings *settings,
                           const run_value *inputs);

#endif

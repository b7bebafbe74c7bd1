/* Checks the arguments of a call against a compiled model's rules, and lays its tensors out in
 * memory as the code expects. */
#ifndef MODEL_COMPILED_INPUTS_H
#define MODEL_COMPILED_INPUTS_H

#include "model/compiled_rules.h"
#include "value/value.h"

/* An input that the code gets a copy of. */
typedef struct {
    tch_tensor *original; /* NULL if there is no copy */
    tch_tensor *bytes;    /* all of the copy's memory */
    tch_tensor *bytes_before;
} input_copy;

typedef struct {
    tch_tensor **tensors; /* for the code */
    input_copy *copies;
    size_t count;
} compiled_inputs;

/* The rule as text, such as "float32[2..64, 4]". */
const char *compiled_rule_text(tch_scope *s, const compiled_rule *rule);

/* `leaves` are the flattened arguments, and the scope's device is the model's. The scope owns all
 * that `inputs` points to. */
bool compiled_inputs_prepare(tch_scope *s, const compiled_rules *all, tch_values leaves,
                             compiled_inputs *inputs);

/* After the run: what the code wrote into a copy goes to the original. */
bool compiled_inputs_write_back(tch_scope *s, const compiled_inputs *inputs);

#endif

/* What differs between torchc and torchc-lite. lite.c defines all of it for the one, and
 * full.c and describe_classes.c for the other. */
#ifndef TOOLS_PROGRAM_H
#define TOOLS_PROGRAM_H

#include <jansson.h>

#include "call.h"

typedef struct {
    const char *name;
    command_main *run;
} command;

/* One run of a model, whose results the scope owns. False after failing. */
typedef bool route(tch_scope *s, const model_call *call);

typedef struct {
    const char *name, *help;
    const command *commands; /* they end with zeros */
    route *run_planned;
    /* Each of these may be NULL. */
    route *run_unplanned;
    void (*trace)(const model_call *call, int runs, const char *path);
    void (*draw)(tch_scope *s, const char *path);
} program_facts;

#define EXIT_STATUS_HELP \
    "The exit status is 0 on success, 1 on failure and 2 for a mistake in the arguments."

extern const program_facts this_program;

/* Makes the call's arguments from its files, once its model is loaded. */
void call_read_arguments(model_call *call);

/* Each of these runs the plan. */
tch_tensors call_for_tensors(const model_call *call);
void call_and_print(const model_call *call);
const char *call_describe(const model_call *call);

/* Adds to the description of a model what only this program's library can tell. */
void describe_contents(tch_scope *s, tch_model *m, json_t *description);

#endif

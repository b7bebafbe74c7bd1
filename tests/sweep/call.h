/* A call whose arguments are scripts, and the search for arguments that a function accepts. */
#ifndef SWEEP_CALL_H
#define SWEEP_CALL_H

#include "runner.h"

enum {
    MAX_SCRIPT = 512
};

typedef struct {
    const api_function *function;
    char arguments[MAX_PARAMS][MAX_SCRIPT];
    char first[MAX_SCRIPT]; /* makes what several arguments share */
    char then[MAX_SCRIPT];  /* what must follow, with the result as `it` */
    bool leaves_handles;    /* by design, until the process ends */
} scripted_call;

/* Tries each recipe that matches, as steps. False if none works; `call` is then the first. */
bool call_find_valid(const api_function *function, item_notes *notes, scripted_call *call);

/* A plausible value for something of this type, or of this name if that is not NULL. */
void call_usual_value(const char *name, const api_type *type, char script[MAX_SCRIPT]);

/* Lasts until it is called again. */
const char *call_text(const scripted_call *call);

/* False, with the scope's error cleared, if an argument cannot be made. */
bool call_prepare(tch_scope *s, const scripted_call *call, datum *arguments);

/* Only the call itself meets any fault that is planned. */
datum call_make(const scripted_call *call, datum *arguments);

/* Fails the step unless the result says that the call failed with this status. */
void call_check_failed(const api_function *function, datum result, tch_status status);

/* Clears the scope's error, and does what must follow the call. */
void call_finish(tch_scope *s, const scripted_call *call, datum result);

/* Uses a value as a program would, in case the harm shows only then. Errors are cleared. */
void call_use(tch_scope *s, const api_type *type, datum value);

#endif

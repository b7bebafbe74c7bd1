/* What all callbacks share: a context with a destructor, and a temporary scope. */
#ifndef SCOPE_CALLBACK_H
#define SCOPE_CALLBACK_H

#include "scope/scope.h"

typedef void (*any_function)(void);

typedef struct {
    handle_header header;
    any_function function;
    void *context;
    tch_destructor destructor;
} closure;

/* Enters the scope, and returns a closure that the caller owns. On any failure, an earlier one
 * included, the destructor has run. So call this before checking anything else. */
#define closure_new(s, function, context, destructor) \
    closure_new_as(s, __func__, (any_function)(function), context, destructor)
closure *closure_new_as(tch_scope *s, const char *caller, any_function function, void *context,
                        tch_destructor destructor);

/* Marks a new scope as one that the callback may use but not close. */
tch_scope *callback_begin(tch_scope *temporary);

/* Whether the callback worked. If it returned false with no reason, the scope now has one. */
bool callback_succeeded(tch_scope *temporary, bool returned, const char *what);

/* Closes the scope, which passes on its error. True if it had none. */
bool callback_end(tch_scope *temporary);

#endif

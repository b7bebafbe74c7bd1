/* The modes of a scope that only libtorch has a use for. */
#ifndef RUNTIME_MODES_H
#define RUNTIME_MODES_H

#include "bridge/context.h"
#include "scope/scope.h"

/* A scope for C code that libtorch calls, perhaps on a thread of its own. It has the modes that
 * libtorch has there, and its error goes to the scope of the call that led here, if any. */
tch_scope *scope_open_in_callback(void);

/* NULL stands for the scope's device. */
bool scope_parse_device(tch_scope *s, const char *name, bridge_device *device);

/* `value` lies inside `owner`. Both may be NULL. */
void scope_use_generator(tch_scope *s, void *owner, const bridge_value *value);
void scope_use_stream(tch_scope *s, void *owner, const bridge_value *value);

#endif

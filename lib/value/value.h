/* The value handle. */
#ifndef VALUE_VALUE_H
#define VALUE_VALUE_H

#include <torchc/value.h>

#include "tensor/boxed.h"

struct tch_value {
    boxed box;
};

/* A handle for the caller to own. It takes over `value`, even on failure. */
tch_value *value_wrap(tch_scope *s, bridge_value *value);

static inline tch_value *value_adopt(tch_scope *s, bridge_value *value)
{
    return scope_adopt(s, value_wrap(s, value));
}

tch_value *value_from_arg(tch_scope *s, bridge_arg arg);

/* Takes over each of the values, even on failure. */
tch_values value_adopt_all(tch_scope *s, bridge_value *values, size_t count);

/* Checks a list, and returns an array of its items' contents that lies in the scope. */
const bridge_value **value_unwrap_all(tch_scope *s, tch_values list, const char *name);

/* Such as "List[int]". For messages, so it is "?" rather than NULL after failing. */
const char *value_type_name(tch_scope *s, const bridge_value *value);

/* Fails with a message that says what the value is instead, unless `is_wanted`. */
bool value_expect(tch_scope *s, const tch_value *v, bool is_wanted, const char *wanted);

#define value_enter(s, v) (scope_enter(s) && scope_check_handle(s, v, HANDLE_VALUE, "v"))

#endif

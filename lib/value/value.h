/* The value handle. */
#ifndef VALUE_VALUE_H
#define VALUE_VALUE_H

#include <torchc/value.h>

#include "runtime/boxed.h"

struct tch_value {
    boxed box;
    int depth; /* of the containers that C has put inside each other */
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

/* The depth of a container of these checked items, or 0 after failing because it is too deep. */
int value_depth_around(tch_scope *s, tch_values items);

/* Takes over a new container, even on failure. */
tch_value *value_adopt_container(tch_scope *s, bridge_value *container, int depth);

/* A value's type, such as "List[int]". It is for messages, so it is "?" rather than NULL after
 * failing. */
const char *value_type_name(tch_scope *s, const bridge_value *value);

/* Fails with a message that says what the value is instead, unless `is_wanted`. */
bool value_expect(tch_scope *s, const tch_value *v, bool is_wanted, const char *wanted);

static inline bool value_expect_kind(tch_scope *s, const tch_value *v, tch_value_kind kind,
                                     const char *wanted)
{
    return value_expect(s, v, bridge_value_kind(&v->box.value) == kind, wanted);
}

#define value_enter(s, v) (scope_enter(s) && scope_check_handle(s, v, HANDLE_VALUE, "v"))

#endif

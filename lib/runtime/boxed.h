/* Handles that are no more than one of libtorch's values: generators, streams and tch_value. */
#ifndef RUNTIME_BOXED_H
#define RUNTIME_BOXED_H

#include "bridge/value.h"
#include "scope/scope.h"

typedef struct {
    handle_header header;
    bridge_value value;
} boxed;

struct tch_generator {
    boxed box;
};

struct tch_stream {
    boxed box;
};

/* The methods that the classes of boxed handles share. */
void boxed_finalize(void *object);
bool boxed_equals(const void *a, const void *b);
uint64_t boxed_hash(const void *object);

/* A handle for the caller to own. It takes over `value`, which is None afterwards even on failure.
 */
void *boxed_wrap(tch_scope *s, const handle_class *type, size_t size, bridge_value *value);

static inline const bridge_value *boxed_content(const void *handle)
{
    return &((const boxed *)handle)->value;
}

/* Checks a list, and returns an array of its items' contents that lies in the scope. */
const bridge_value **boxed_unwrap_all(tch_scope *s, tch_values list, const char *name);

#endif

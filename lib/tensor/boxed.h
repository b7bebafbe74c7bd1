/* Handles that are no more than one of libtorch's values: generators, streams and tch_value. */
#ifndef TENSOR_BOXED_H
#define TENSOR_BOXED_H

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

/* The `finalize` of their classes. */
void boxed_finalize(void *object);

/* A handle for the caller to own. It takes over `value`, which is None afterwards even on failure.
 */
void *boxed_wrap(tch_scope *s, const handle_class *type, bridge_value *value);

#endif

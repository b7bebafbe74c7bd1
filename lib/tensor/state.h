/* Named tensors and metadata, each in order and with a hash index. */
#ifndef TENSOR_STATE_H
#define TENSOR_STATE_H

#include <torchc/state.h>

#include "base/names.h"
#include "scope/callback.h"
#include "tensor/tensor.h"

/* A tensor that is still in its file. */
typedef struct {
    closure *supplier; /* a promise_function. It keeps this struct alive. */
    tch_dtype dtype;
    tch_ints shape;
} promised_tensor;

/* Many threads may call it at once. */
typedef tch_tensor *(*promise_function)(tch_scope *local, const promised_tensor *promise,
                                        void *context);

typedef struct {
    char *text; /* NULL for a number */
    tch_scalar number;
    bool is_unsigned; /* the number is an integer of 2^63 or more, and `integer` has its bits */
} metadata_value;

static inline metadata_value metadata_of_unsigned(uint64_t n)
{
    return (metadata_value){.number = TCH_INT((int64_t)n), .is_unsigned = n > INT64_MAX};
}

typedef struct {
    size_t count;
    char **names;
    metadata_value *values;
    name_index index;
} state_metadata;

struct tch_state {
    handle_header header;
    size_t count;
    char **names;
    tch_tensor **tensors; /* NULL while a tensor is only promised: see state_check */
    const promised_tensor **promises;
    name_index index;
    state_metadata metadata;
    size_t skipped_count;
    char **skipped;
};

#define state_enter(s, state) \
    (scope_enter(s) && scope_check_handle(s, state, HANDLE_STATE, "state"))
#define state_enter_with_name(s, state, name) \
    (state_enter(s, state) && scope_check_pointer(s, name, "name"))

/* Checks the handle, and loads each promised tensor, so that `tensors` and state_find have all. */
bool state_check(tch_scope *s, const tch_state *state, const char *name);

/* NULL if there is no such name. */
tch_tensor *state_find(const tch_state *state, const char *name);

static inline size_t state_position(const tch_state *state, const char *name)
{
    return name_find(&state->index, state->names, name);
}

/* Adds or replaces an entry. One of `t` and `promise` may be NULL. */
bool state_put(tch_scope *s, tch_state *state, const char *name, tch_tensor *t,
               const promised_tensor *promise);

/* Gives `to` an entry of `from`, without loading it. */
bool state_share_entry(tch_scope *s, tch_state *to, const char *name, const tch_state *from,
                       size_t position);

bool state_note_skipped(tch_scope *s, tch_state *state, const char *name, const char *what);

/* Gives `to` the notes of what `from` left out, each after `prefix`. */
void state_share_skipped(tch_scope *s, tch_state *to, const char *prefix, const tch_state *from);

/* Copies of the strings, in the scope. */
tch_strings state_list_names(tch_scope *s, char *const *names, size_t count);

/* ---- Metadata ---- */

/* Adds or replaces an entry, with a copy of any text. */
bool metadata_put(tch_scope *s, state_metadata *metadata, const char *name, metadata_value value);
bool metadata_remove(state_metadata *metadata, const char *name);
void metadata_free(state_metadata *metadata);

/* A number is spelled as Python would. The text lies in the scope. */
const char *metadata_text(tch_scope *s, metadata_value value);

#endif

#include "tensor/state.h"

static void finalize(void *object)
{
    tch_state *state = object;
    for (size_t i = 0; i < state->count; i++) {
        free(state->names[i]);
        handle_release(state->tensors[i]);
    }
    free(state->names);
    free(state->tensors);
    free(state->index);
}

static const handle_class state_class = {.kind = HANDLE_STATE, .finalize = finalize};

/* The name's slot, or the empty one where it would go. */
static size_t *slot_for(const tch_state *state, const char *name)
{
    size_t mask = 2 * state->capacity - 1;
    size_t i = hash_bytes(name, strlen(name)) & mask;
    while (state->index[i] != 0 && strcmp(state->names[state->index[i] - 1], name) != 0)
        i = (i + 1) & mask;
    return &state->index[i];
}

tch_tensor *state_find(const tch_state *state, const char *name)
{
    size_t position = state->count > 0 ? *slot_for(state, name) : 0;
    return position > 0 ? state->tensors[position - 1] : NULL;
}

static bool grow(tch_state *state)
{
    size_t capacity = state->capacity > 0 ? 2 * state->capacity : 8;
    char **names = reallocarray(state->names, capacity, sizeof *names);
    state->names = names != NULL ? names : state->names;
    tch_tensor **tensors = reallocarray(state->tensors, capacity, sizeof(void *));
    state->tensors = tensors != NULL ? tensors : state->tensors;
    size_t *index = names != NULL && tensors != NULL ? calloc(2 * capacity, sizeof *index) : NULL;
    if (index == NULL)
        return false;
    free(state->index);
    state->index = index;
    state->capacity = capacity;
    for (size_t i = 0; i < state->count; i++)
        *slot_for(state, names[i]) = i + 1;
    return true;
}

tch_state *tch_state_new(tch_scope *s)
{
    return scope_enter(s)
               ? scope_adopt(s, scope_allocate_handle(s, &state_class, sizeof(tch_state)))
               : NULL;
}

#define enter_with_state(s, state) \
    (scope_enter(s) && scope_check_handle(s, state, HANDLE_STATE, "state"))

tch_status tch_state_set(tch_scope *s, tch_state *state, const char *name, tch_tensor *t)
{
    if (!enter_with_state(s, state) || !scope_check_pointer(s, name, "name") ||
        !tensor_check(s, t, "t") ||
        !scope_require(s, state->count < state->capacity || grow(state), TCH_ERR_MEMORY,
                       "out of memory"))
        return scope_outcome(s);
    size_t *slot = slot_for(state, name);
    if (*slot == 0) {
        char *copy = strdup(name);
        if (!scope_check_memory(s, copy))
            return s->status;
        state->names[state->count] = copy;
        state->tensors[state->count] = NULL;
        *slot = ++state->count;
    }
    handle_assign(&state->tensors[*slot - 1], t);
    return TCH_OK;
}

tch_tensor *tch_state_get(tch_scope *s, const tch_state *state, const char *name)
{
    if (!enter_with_state(s, state) || !scope_check_pointer(s, name, "name"))
        return NULL;
    tch_tensor *t = state_find(state, name);
    return scope_require(s, t != NULL, TCH_ERR_ARGUMENT, "there is no tensor named \"%s\"", name)
               ? scope_share(s, t)
               : NULL;
}

bool tch_state_has(tch_scope *s, const tch_state *state, const char *name)
{
    return enter_with_state(s, state) && scope_check_pointer(s, name, "name") &&
           state_find(state, name) != NULL;
}

tch_strings tch_state_names(tch_scope *s, const tch_state *state)
{
    const char **names =
        enter_with_state(s, state) ? scope_reserve(s, state->count, sizeof *names) : NULL;
    for (size_t i = 0; names != NULL && i < state->count; i++)
        names[i] = scope_copy_text(s, state->names[i]);
    return names != NULL && scope_ok(s) ? (tch_strings){names, state->count}
                                        : FAILED_LIST(tch_strings);
}

tch_tensors tch_state_tensors(tch_scope *s, const tch_state *state)
{
    void *tensors =
        enter_with_state(s, state) ? scope_share_all(s, state->tensors, state->count) : NULL;
    return LIST_OR_FAILED(tch_tensors, tensors, state->count);
}

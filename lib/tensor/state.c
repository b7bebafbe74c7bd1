#include "tensor/state.h"

static void release_entry(tch_tensor *t, const promised_tensor *promise)
{
    handle_release(t);
    if (promise != NULL)
        handle_release(promise->supplier);
}

static void finalize(void *object)
{
    tch_state *state = object;
    for (size_t i = 0; i < state->count; i++)
        release_entry(state->tensors[i], state->promises[i]);
    names_free(&state->index, state->names, state->count);
    free(state->tensors);
    free(state->promises);
    metadata_free(&state->metadata);
    names_free(&(name_index){0}, state->skipped, state->skipped_count);
}

static const handle_class state_class = {.kind = HANDLE_STATE, .finalize = finalize};

static tch_tensor *loaded_at(const tch_state *state, size_t position)
{
    return __atomic_load_n(&state->tensors[position], __ATOMIC_ACQUIRE);
}

/* Threads that read one state may race to load a tensor. All get the winner's. */
static tch_tensor *tensor_at(tch_scope *s, const tch_state *state, size_t position)
{
    if (loaded_at(state, position) == NULL) {
        SCOPE_LOCAL(local, s);
        scope_make_lasting(local);
        const promised_tensor *promise = state->promises[position];
        promise_function load = (promise_function)promise->supplier->function;
        tch_tensor *made = handle_retain(load(local, promise, promise->supplier->context));
        tch_tensor *expected = NULL;
        if (!__atomic_compare_exchange_n(&state->tensors[position], &expected, made, false,
                                         __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            handle_release(made);
    }
    return loaded_at(state, position);
}

bool state_check(tch_scope *s, const tch_state *state, const char *name)
{
    if (!scope_check_handle(s, state, HANDLE_STATE, name))
        return false;
    for (size_t i = 0; i < state->count && scope_ok(s); i++)
        tensor_at(s, state, i);
    return scope_ok(s);
}

tch_tensor *state_find(const tch_state *state, const char *name)
{
    size_t position = state_position(state, name);
    return position != NAME_NOT_FOUND ? loaded_at(state, position) : NULL;
}

bool state_put(tch_scope *s, tch_state *state, const char *name, tch_tensor *t,
               const promised_tensor *promise)
{
    size_t position = state_position(state, name);
    bool is_new = position == NAME_NOT_FOUND;
    if (is_new &&
        !scope_require(s,
                       array_make_room(&state->tensors, state->count, sizeof(void *)) &&
                           array_make_room(&state->promises, state->count, sizeof(void *)) &&
                           name_append(&state->index, &state->names, state->count, name),
                       TCH_ERR_MEMORY, "out of memory"))
        return false;
    handle_retain(t);
    if (promise != NULL)
        handle_retain(promise->supplier);
    if (is_new)
        position = state->count++;
    else
        release_entry(state->tensors[position], state->promises[position]);
    state->tensors[position] = t;
    state->promises[position] = promise;
    return true;
}

bool state_share_entry(tch_scope *s, tch_state *to, const char *name, const tch_state *from,
                       size_t position)
{
    tch_tensor *t = loaded_at(from, position);
    return state_put(s, to, name, t, t == NULL ? from->promises[position] : NULL);
}

bool state_note_skipped(tch_scope *s, tch_state *state, const char *name, const char *what)
{
    char *note = NULL;
    if (array_make_room(&state->skipped, state->skipped_count, sizeof note))
        note = malloc(strlen(name) + strlen(what) + sizeof ": ");
    if (!scope_check_memory(s, note))
        return false;
    stpcpy(stpcpy(stpcpy(note, name), *name != '\0' ? ": " : ""), what);
    state->skipped[state->skipped_count++] = note;
    return true;
}

void state_share_skipped(tch_scope *s, tch_state *to, const char *prefix, const tch_state *from)
{
    for (size_t i = 0; i < from->skipped_count && scope_ok(s); i++) {
        const char *note = scope_printf(s, "%s%s", prefix, from->skipped[i]);
        if (note != NULL)
            state_note_skipped(s, to, "", note);
    }
}

tch_strings state_list_names(tch_scope *s, char *const *names, size_t count)
{
    const char **copies = scope_reserve(s, count, sizeof *copies);
    for (size_t i = 0; copies != NULL && i < count; i++)
        copies[i] = scope_copy_text(s, names[i]);
    return copies != NULL && scope_ok(s) ? (tch_strings){copies, count} : FAILED_LIST(tch_strings);
}

tch_state *tch_state_new(tch_scope *s)
{
    return scope_enter(s)
               ? scope_adopt(s, scope_allocate_handle(s, &state_class, sizeof(tch_state)))
               : NULL;
}

tch_status tch_state_set(tch_scope *s, tch_state *state, const char *name, tch_tensor *t)
{
    if (state_enter_with_name(s, state, name) && tensor_check(s, t, "t"))
        state_put(s, state, name, t, NULL);
    return scope_outcome(s);
}

static bool locate(tch_scope *s, const tch_state *state, const char *name, size_t *position)
{
    *position = state_position(state, name);
    return scope_require(s, *position != NAME_NOT_FOUND, TCH_ERR_ARGUMENT,
                         "there is no tensor named \"%s\"", name);
}

tch_tensor *tch_state_get(tch_scope *s, const tch_state *state, const char *name)
{
    size_t position = 0;
    return state_enter_with_name(s, state, name) && locate(s, state, name, &position)
               ? scope_share(s, tensor_at(s, state, position))
               : NULL;
}

static bool describe(tch_scope *s, const tch_state *state, const char *name,
                     bridge_tensor_info *info)
{
    size_t position = 0;
    if (!locate(s, state, name, &position))
        return false;
    if (loaded_at(state, position) != NULL)
        return tensor_describe(s, loaded_at(state, position), name, info);
    info->dtype = state->promises[position]->dtype;
    info->shape = state->promises[position]->shape;
    return true;
}

tch_ints tch_state_shape(tch_scope *s, const tch_state *state, const char *name)
{
    bridge_tensor_info info = {0};
    void *sizes = state_enter_with_name(s, state, name) && describe(s, state, name, &info)
                      ? scope_copy(s, info.shape.data, info.shape.count, sizeof(int64_t))
                      : NULL;
    return LIST_OR_FAILED(tch_ints, sizes, info.shape.count);
}

tch_dtype tch_state_dtype(tch_scope *s, const tch_state *state, const char *name)
{
    bridge_tensor_info info;
    return state_enter_with_name(s, state, name) && describe(s, state, name, &info)
               ? info.dtype
               : TCH_DTYPE_DEFAULT;
}

bool tch_state_has(tch_scope *s, const tch_state *state, const char *name)
{
    return state_enter_with_name(s, state, name) && state_position(state, name) != NAME_NOT_FOUND;
}

tch_status tch_state_remove(tch_scope *s, tch_state *state, const char *name)
{
    size_t i = 0;
    if (!state_enter_with_name(s, state, name) ||
        (metadata_remove(&state->metadata, name) &&
         state_position(state, name) == NAME_NOT_FOUND) ||
        !locate(s, state, name, &i))
        return scope_outcome(s);
    release_entry(state->tensors[i], state->promises[i]);
    free(state->names[i]);
    for (state->count--; i < state->count; i++) {
        state->names[i] = state->names[i + 1];
        state->tensors[i] = state->tensors[i + 1];
        state->promises[i] = state->promises[i + 1];
    }
    name_reindex(&state->index, state->names, state->count);
    return TCH_OK;
}

tch_strings tch_state_names(tch_scope *s, const tch_state *state)
{
    return state_enter(s, state) ? state_list_names(s, state->names, state->count)
                                 : FAILED_LIST(tch_strings);
}

tch_tensors tch_state_tensors(tch_scope *s, const tch_state *state)
{
    void *tensors = scope_enter(s) && state_check(s, state, "state")
                        ? scope_share_all(s, state->tensors, state->count)
                        : NULL;
    return LIST_OR_FAILED(tch_tensors, tensors, state->count);
}

tch_strings tch_state_skipped(tch_scope *s, const tch_state *state)
{
    return state_enter(s, state) ? state_list_names(s, state->skipped, state->skipped_count)
                                 : FAILED_LIST(tch_strings);
}

/* The name with one prefix in place of another. NULL if it lacks the old one, and after failing. */
static const char *renamed(tch_scope *local, const char *name, const char *old, const char *new)
{
    size_t length = strlen(old);
    return strncmp(name, old, length) == 0 ? scope_printf(local, "%s%s", new, name + length) : NULL;
}

static void share_entries(tch_scope *s, tch_state *to, const char *to_prefix, const tch_state *from,
                          const char *from_prefix)
{
    SCOPE_LOCAL(local, s);
    for (size_t i = 0; i < from->count && scope_ok(local); i++) {
        const char *name = renamed(local, from->names[i], from_prefix, to_prefix);
        if (name != NULL)
            state_share_entry(local, to, name, from, i);
    }
    for (size_t i = 0; i < from->metadata.count && scope_ok(local); i++) {
        const char *name = renamed(local, from->metadata.names[i], from_prefix, to_prefix);
        if (name != NULL)
            metadata_put(local, &to->metadata, name, from->metadata.values[i]);
    }
}

tch_state *tch_state_select(tch_scope *s, const tch_state *state, const char *prefix)
{
    if (!state_enter(s, state) || !scope_check_pointer(s, prefix, "prefix"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_state *part = tch_state_new(local);
    if (part != NULL)
        share_entries(local, part, "", state, prefix);
    return scope_ok(local) ? scope_share(s, part) : NULL;
}

tch_status tch_state_merge(tch_scope *s, tch_state *state, const char *prefix,
                           const tch_state *other)
{
    if (state_enter(s, state) && scope_check_pointer(s, prefix, "prefix") &&
        scope_check_handle(s, other, HANDLE_STATE, "other") &&
        scope_require(s, other != state, TCH_ERR_ARGUMENT, "a state cannot be merged into itself"))
        share_entries(s, state, prefix, other, "");
    return scope_outcome(s);
}

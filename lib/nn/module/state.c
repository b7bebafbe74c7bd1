/* A module's weights under their names: handing them out and loading them. */
#include <torchc/ops.h>

#include "model/weights.h"
#include "nn/module/parametrize.h"

/* `given` is NULL, or the state that is to be loaded, whose older names are then used. */
static tch_state *saved_tensors(tch_scope *local, const tch_module *m, const tch_state *given)
{
    scope_make_lasting(local);
    module_tree tree = tree_of(local, m);
    tch_state *state = tch_state_new(local);
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry->kind == MEMBER_CHILD || entry_member(entry)->is_transient)
            continue;
        const char *old =
            handle_is(given, HANDLE_STATE) ? parametrized_old_path(local, entry) : NULL;
        bool is_old = old != NULL && state_position(given, old) != NAME_NOT_FOUND;
        tch_state_set(local, state, is_old ? old : entry->path, tch_detach(local, entry->handle));
    }
    return scope_ok(local) ? state : NULL;
}

tch_state *tch_module_state(tch_scope *s, const tch_module *m)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, saved_tensors(local, m, NULL));
}

tch_status tch_module_load_state(tch_scope *s, tch_module *m, const tch_state *state)
{
    if (scope_enter(s)) {
        SCOPE_LOCAL(local, s);
        weights_load(local, "module", saved_tensors(local, m, state), state, true);
    }
    return scope_outcome(s);
}

tch_strings tch_module_load_partial_state(tch_scope *s, tch_module *m, const tch_state *state)
{
    if (!scope_enter(s))
        return FAILED_LIST(tch_strings);
    SCOPE_LOCAL(local, s);
    const tch_state *own = saved_tensors(local, m, state);
    const char **missing = weights_load(local, "module", own, state, false)
                               ? scope_reserve(s, own->count, sizeof *missing)
                               : NULL;
    size_t count = 0;
    for (size_t i = 0; missing != NULL && i < own->count; i++) {
        if (state_find(state, own->names[i]) == NULL)
            missing[count++] = scope_copy_text(s, own->names[i]);
    }
    return missing != NULL && scope_ok(s) ? (tch_strings){missing, count}
                                          : FAILED_LIST(tch_strings);
}

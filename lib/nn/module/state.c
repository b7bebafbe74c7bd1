/* A module's weights under their names: handing them out and loading them. */
#include <torchc/ops.h>

#include "nn/module/tree.h"
#include "nn/sizes.h"
#include "scope/text.h"
#include "tensor/state.h"

static tch_state *saved_tensors(tch_scope *local, tch_module *m)
{
    scope_make_lasting(local);
    module_tree tree = tree_of(local, m);
    tch_state *state = tch_state_new(local);
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry->kind != MEMBER_CHILD && !entry_member(entry)->is_transient)
            tch_state_set(local, state, entry->path, tch_detach(local, entry->handle));
    }
    return scope_ok(local) ? state : NULL;
}

tch_state *tch_module_state(tch_scope *s, tch_module *m)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, saved_tensors(local, m));
}

/* Files from before PyTorch 0.4.1 lack it, torchvision's first ResNets among them. */
static bool is_batch_count(const char *path)
{
    const char *dot = strrchr(path, '.');
    return strcmp(dot != NULL ? dot + 1 : path, "num_batches_tracked") == 0;
}

static void list_differences(tch_scope *local, FILE *out, const tch_state *own,
                             const tch_state *given, bool is_strict)
{
    for (size_t i = 0; i < own->count; i++) {
        tch_tensor *source = state_find(given, own->names[i]);
        if (source == NULL) {
            if (is_strict && !is_batch_count(own->names[i]))
                fprintf(out, "\n  missing: %s", own->names[i]);
            continue;
        }
        tch_ints has = tch_tensor_shape(local, source);
        tch_ints needs = tch_tensor_shape(local, own->tensors[i]);
        if (!ints_equal(has, needs))
            fprintf(out, "\n  wrong shape: %s is %s, not %s", own->names[i],
                    text_of_ints(local, has), text_of_ints(local, needs));
    }
    for (size_t i = 0; is_strict && i < given->count; i++) {
        if (state_find(own, given->names[i]) == NULL)
            fprintf(out, "\n  unexpected: %s", given->names[i]);
    }
}

static bool check_fits(tch_scope *local, const tch_state *own, const tch_state *given,
                       bool is_strict)
{
    text_builder text;
    FILE *out = text_begin(local, &text);
    if (out == NULL)
        return false;
    list_differences(local, out, own, given, is_strict);
    const char *differences = text_end(local, &text);
    return differences != NULL &&
           scope_require(local, *differences == '\0', TCH_ERR_ARGUMENT,
                         "the state does not fit the module:%s", differences);
}

/* Returns the module's state, or NULL after failing. */
static const tch_state *load(tch_scope *local, tch_module *m, const tch_state *given,
                             bool is_strict)
{
    const tch_state *own = saved_tensors(local, m);
    if (own == NULL || !state_check(local, given, "state") ||
        !check_fits(local, own, given, is_strict))
        return NULL;
    /* Whatever can fail, such as a tensor without data, fails before the first weight changes. */
    tch_tensor **sources = scope_reserve(local, own->count, sizeof(void *));
    for (size_t i = 0; sources != NULL && i < own->count; i++) {
        sources[i] = state_find(given, own->names[i]);
        if (sources[i] != NULL)
            sources[i] = tch_to_other(local, tch_to_dense(local, sources[i]), own->tensors[i]);
    }
    for (size_t i = 0; sources != NULL && i < own->count; i++) {
        if (sources[i] != NULL)
            tch_copy_(local, own->tensors[i], sources[i]);
    }
    return scope_ok(local) ? own : NULL;
}

tch_status tch_module_load_state(tch_scope *s, tch_module *m, const tch_state *state)
{
    if (scope_enter(s)) {
        SCOPE_LOCAL(local, s);
        load(local, m, state, true);
    }
    return scope_outcome(s);
}

tch_strings tch_module_load_partial_state(tch_scope *s, tch_module *m, const tch_state *state)
{
    if (!scope_enter(s))
        return FAILED_LIST(tch_strings);
    SCOPE_LOCAL(local, s);
    const tch_state *own = load(local, m, state, false);
    const char **missing = own != NULL ? scope_reserve(s, own->count, sizeof *missing) : NULL;
    size_t count = 0;
    for (size_t i = 0; missing != NULL && i < own->count; i++) {
        if (state_find(state, own->names[i]) == NULL)
            missing[count++] = scope_copy_text(s, own->names[i]);
    }
    return missing != NULL && scope_ok(s) ? (tch_strings){missing, count}
                                          : FAILED_LIST(tch_strings);
}

#include "model/weights.h"

#include <torchc/ops.h>

#include "model/exported.h"
#include "scope/text.h"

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

static bool check_fits(tch_scope *local, const char *owner, const tch_state *own,
                       const tch_state *given, bool is_strict)
{
    text_builder text;
    FILE *out = text_begin(local, &text);
    if (out == NULL)
        return false;
    list_differences(local, out, own, given, is_strict);
    const char *differences = text_end(local, &text);
    return differences != NULL &&
           scope_require(local, *differences == '\0', TCH_ERR_ARGUMENT,
                         "the state does not fit the %s:%s", owner, differences);
}

bool weights_load(tch_scope *local, const char *owner, const tch_state *own, const tch_state *given,
                  bool is_strict)
{
    if (own == NULL || !state_check(local, given, "state") ||
        !check_fits(local, owner, own, given, is_strict))
        return false;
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
    return scope_ok(local);
}

static void add_detached(tch_scope *local, tch_state *state, const tch_state *more)
{
    for (size_t i = 0; more != NULL && i < more->count; i++)
        tch_state_set(local, state, more->names[i], tch_detach(local, more->tensors[i]));
}

static tch_state *weights_of(tch_scope *local, const tch_model *m)
{
    scope_make_lasting(local);
    model_check_not_compiled(local, m, "show or load weights");
    tch_state *state = tch_state_new(local);
    add_detached(local, state, tch_model_named_parameters(local, m));
    add_detached(local, state, tch_model_named_buffers(local, m));
    if (exported_module_of(m) != NULL)
        exported_remove_unsaved(local, exported_module_of(m), state);
    return scope_ok(local) ? state : NULL;
}

tch_state *tch_model_state(tch_scope *s, const tch_model *m)
{
    if (!model_enter(s, m))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, weights_of(local, m));
}

tch_status tch_model_load_state(tch_scope *s, tch_model *m, const tch_state *state)
{
    if (model_enter(s, m)) {
        SCOPE_LOCAL(local, s);
        weights_load(local, "model", weights_of(local, m), state, true);
    }
    return scope_outcome(s);
}

/* A module's weights: making, listing and loading them. */
#include <math.h>

#include <torchc/autograd.h>
#include <torchc/init.h>
#include <torchc/ops.h>
#include <torchc/random.h>

#include "nn/module.h"
#include "scope/text.h"
#include "tensor/state.h"

static tch_tensor *new_parameter(tch_scope *local, tch_ints shape, tch_dtype dtype)
{
    tch_tensor *t =
        tch_empty_with(local, shape, dtype, TCH_LAYOUT_DEFAULT, NULL, TCH_NONE, TCH_FORMAT_DEFAULT);
    tch_tensor_set_requires_grad(local, t, true);
    return t;
}

tch_module *module_new_weighted(tch_scope *s, const layer_class *layer, const void *settings,
                                size_t size, tch_ints weight_shape, bool has_bias, tch_dtype dtype)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    tch_tensor *weight = new_parameter(local, weight_shape, dtype);
    tch_init_kaiming_uniform_(local, weight, sqrt(5), TCH_TAG_FAN_IN, TCH_TAG_LEAKY_RELU);
    tch_tensor *bias = tch_tensor_none();
    if (has_bias) {
        int64_t fan_in = tch_init_fan(local, weight, TCH_TAG_FAN_IN);
        double bound = fan_in > 0 ? 1 / sqrt((double)fan_in) : 0;
        bias = tch_uniform_with_(local, new_parameter(local, TCH_INTS(weight_shape.data[0]), dtype),
                                 -bound, bound, tch_generator_none());
    }
    tch_module *m = module_new(local, layer, settings, size);
    module_add(local, m, "weight", weight);
    module_add(local, m, "bias", bias);
    return scope_ok(local) ? scope_share(s, m) : NULL;
}

static void collect(tch_scope *local, const tch_module *m, const char *prefix, tch_state *state)
{
    for (size_t i = 0; i < m->member_count && scope_ok(local); i++) {
        const module_member *member = &m->members[i];
        bool is_child = handle_is(member->handle, HANDLE_MODULE);
        const char *name = scope_printf(local, "%s%s%s", prefix, member->name, is_child ? "." : "");
        if (is_child)
            collect(local, member->handle, name, state);
        else if (member->handle != tch_tensor_none())
            tch_state_set(local, state, name, member->handle);
    }
}

/* The parameters themselves, by name. NULL after failing. */
static tch_state *named_parameters(tch_scope *local, const tch_module *m)
{
    tch_state *state =
        scope_check_handle(local, m, HANDLE_MODULE, "m") ? tch_state_new(local) : NULL;
    if (state != NULL)
        collect(local, m, "", state);
    return scope_ok(local) ? state : NULL;
}

tch_tensors tch_module_parameters(tch_scope *s, tch_module *m)
{
    if (!scope_enter(s))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    tch_state *state = named_parameters(local, m);
    tch_tensor **all =
        state != NULL ? scope_copy(local, state->tensors, state->count, sizeof(void *)) : NULL;
    size_t count = all != NULL ? tensor_remove_repeats(s, all, state->count) : 0;
    void *shared = all != NULL ? scope_share_all(s, all, count) : NULL;
    return LIST_OR_FAILED(tch_tensors, shared, count);
}

tch_state *tch_module_state(tch_scope *s, tch_module *m)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    tch_state *state = named_parameters(local, m);
    for (size_t i = 0; state != NULL && i < state->count; i++)
        tch_state_set(local, state, state->names[i], tch_detach(local, state->tensors[i]));
    return scope_ok(local) ? scope_share(s, state) : NULL;
}

static void list_differences(tch_scope *local, FILE *out, const tch_state *own,
                             const tch_state *given)
{
    for (size_t i = 0; i < own->count; i++) {
        tch_tensor *source = state_find(given, own->names[i]);
        if (source == NULL) {
            fprintf(out, "\n  missing: %s", own->names[i]);
            continue;
        }
        tch_ints has = tch_tensor_shape(local, source);
        tch_ints needs = tch_tensor_shape(local, own->tensors[i]);
        if (has.count != needs.count ||
            memcmp(has.data, needs.data, has.count * sizeof *has.data) != 0)
            fprintf(out, "\n  wrong shape: %s is %s, not %s", own->names[i],
                    text_of_ints(local, has), text_of_ints(local, needs));
    }
    for (size_t i = 0; i < given->count; i++) {
        if (state_find(own, given->names[i]) == NULL)
            fprintf(out, "\n  unexpected: %s", given->names[i]);
    }
}

static bool check_fits(tch_scope *local, const tch_state *own, const tch_state *given)
{
    text_builder text;
    FILE *out = text_begin(local, &text);
    if (out == NULL)
        return false;
    list_differences(local, out, own, given);
    const char *differences = text_end(local, &text);
    return differences != NULL &&
           scope_require(local, *differences == '\0', TCH_ERR_ARGUMENT,
                         "the state does not fit the module:%s", differences);
}

static void load_state(tch_scope *s, const tch_module *m, const tch_state *given)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    tch_state *own = named_parameters(local, m);
    if (own == NULL || !scope_check_handle(local, given, HANDLE_STATE, "state") ||
        !check_fits(local, own, given))
        return;
    /* Whatever can fail, such as a tensor without data, fails before the first weight changes. */
    tch_tensor **sources = scope_reserve(local, own->count, sizeof(void *));
    for (size_t i = 0; sources != NULL && i < own->count; i++)
        sources[i] = tch_to_other(local, tch_to_dense(local, state_find(given, own->names[i])),
                                  own->tensors[i]);
    for (size_t i = 0; sources != NULL && i < own->count; i++)
        tch_copy_(local, own->tensors[i], sources[i]);
}

tch_status tch_module_load_state(tch_scope *s, tch_module *m, const tch_state *state)
{
    if (scope_enter(s))
        load_state(s, m, state);
    return scope_outcome(s);
}

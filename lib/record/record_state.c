/* Recording code that writes tensors of its own. Each call gets a shadow, which is a copy, in place
 * of such a tensor. So the real one is left as it was, and the shadow is an input of the graph. */
#include <torchc/ops.h>

#include "backend/tensor.h"
#include "base/names.h"
#include "record/recorder.h"
#include "record/step.h"

static const void *storage_of(tch_scope *s, bridge_tensor *tensor)
{
    bridge_storage_info storage;
    return bridge_trace_tag(&s->context, tensor) != NULL &&
                   bridge_storage_describe(&s->context, tensor, &storage)
               ? storage.identity
               : NULL;
}

/* The position of the first entry that shares the tensor's storage, or NAME_NOT_FOUND. */
static size_t position_in(tch_scope *s, const tch_state *entries, bridge_tensor *tensor)
{
    const void *storage = entries != NULL && entries->count > 0 ? storage_of(s, tensor) : NULL;
    for (size_t i = 0; storage != NULL && i < entries->count; i++) {
        if (storage_of(s, entries->tensors[i]->impl) == storage)
            return i;
    }
    return NAME_NOT_FOUND;
}

bool recorder_is_state(const recorder *r, bridge_tensor *tensor)
{
    return position_in(r->graph->scope, r->state->varying, tensor) != NAME_NOT_FOUND;
}

/* Whether a copy of the tensor can stand for all of its storage. */
static bool fills_storage(tch_scope *s, const tch_tensor *t)
{
    view v;
    bridge_tensor_info info;
    bridge_storage_info storage;
    return bridge_tensor_describe(&s->context, t->impl, &info) &&
           (info.device.type == BRIDGE_CPU ? info.data != NULL
                                           : info.layout == TCH_LAYOUT_STRIDED) &&
           view_describe(s, t->impl, &v) && view_is_dense(&v) &&
           bridge_storage_describe(&s->context, t->impl, &storage) &&
           view_bytes(&v) == storage.bytes;
}

/* ---- Finding new state ---- */

static const char *unused_number(tch_scope *s, const recorded_state *state)
{
    for (size_t number = 0;; number++) {
        const char *name = scope_printf(s, "%zu", number);
        if (name == NULL ||
            (state_find(state->varying, name) == NULL && state_find(state->known, name) == NULL))
            return name;
    }
}

static tch_tensor *first_seen(const recorder *r, const traced_tensor *seen)
{
    const recorded_weight *weight = r->weights;
    while (weight->tag != seen->tag)
        weight++;
    return weight->tensor;
}

/* A storage keeps the name that the plan or the network has for it. One that has none gets a
 * number, and the first tensor that was seen on it. */
static void add_state(recorder *r, traced_tensor *seen)
{
    tch_scope *s = r->graph->scope;
    recorded_state *state = r->state;
    const tch_state *from = state->known;
    size_t position = position_in(s, from, seen->tensor);
    if (position == NAME_NOT_FOUND) {
        from = backend_named_tensors(s, r->source);
        position = position_in(s, from, seen->tensor);
    }
    if (position != NAME_NOT_FOUND)
        tch_state_set(s, state->varying, from->names[position], from->tensors[position]);
    else
        tch_state_set(s, state->varying, unused_number(s, state), first_seen(r, seen));
    recorder_renew(r, seen, HOME_LIVE)->is_foreign = true;
    state->has_grown = true;
}

/* ---- Shadows ---- */

static tch_tensor *add_shadow(recorder *r, const char *name, tch_tensor *own)
{
    graph *g = r->graph;
    if (!fills_storage(g->scope, own)) {
        recorder_stop(r, "has state that is not a whole contiguous tensor (%s)", name);
        return NULL;
    }
    tch_tensor *given = r->state->values != NULL ? state_find(r->state->values, name) : NULL;
    SCOPE_LOCAL(local, g->scope);
    tch_tensor *shadow = tch_empty_like(local, own);
    tch_copy_(local, shadow, given != NULL ? given : own);
    tch_state_set(local, r->shadows, name, shadow);
    traced_tensor seen;
    if (tch_state_set(local, r->state->used, name, own) != TCH_OK ||
        !recorder_look(r, shadow->impl, &seen) || seen.tensor == NULL)
        return NULL;
    recorder_renew(r, &seen, HOME_INPUT)->holders = 1;
    /* A graph whose state has grown is thrown away, and has no place for more inputs. */
    if (!r->state->has_grown) {
        g->inputs[g->input_count++] = seen.view;
        g->state_count++;
    }
    return shadow;
}

/* A reference to the same view of the shadow, or NULL if the tensor is no part of the state. */
static bridge_tensor *shadow_of(recorder *r, bridge_tensor *tensor)
{
    tch_scope *s = r->graph->scope;
    const tch_state *varying = r->state->varying;
    size_t position = tensor != NULL ? position_in(s, varying, tensor) : NAME_NOT_FOUND;
    traced_tensor seen;
    if (position == NAME_NOT_FOUND || !recorder_find(r, tensor, &seen))
        return NULL;
    const char *name = varying->names[position];
    tch_tensor *shadow = state_find(r->shadows, name);
    shadow = shadow != NULL ? shadow : add_shadow(r, name, varying->tensors[position]);
    return shadow != NULL ? view_over(s, &seen.view, shadow->impl, 0) : NULL;
}

typedef struct {
    recorder *recorder;
    const char *operator_name;
    bool is_written, has_shadows;
    bridge_tensor **tensors; /* references to what the call is to get */
    size_t count;
} redirected_argument;

static bool redirect_tensor(void *state, size_t index, bridge_tensor *tensor)
{
    (void)index;
    redirected_argument *argument = state;
    recorder *r = argument->recorder;
    traced_tensor seen;
    if (argument->is_written && tensor != NULL && recorder_find(r, tensor, &seen) &&
        seen.view.buffer->is_foreign && !recorder_is_state(r, tensor)) {
        if (!r->state->may_grow)
            return recorder_stop(r,
                                 "writes to a tensor that is neither computed nor its state (%s)",
                                 argument->operator_name);
        add_state(r, &seen);
    }
    if (!recorder_goes_on(r) ||
        !scope_require(r->graph->scope,
                       array_make_room(&argument->tensors, argument->count, sizeof(void *)),
                       TCH_ERR_MEMORY, "out of memory"))
        return false;
    bridge_tensor *shadow = shadow_of(r, tensor);
    argument->has_shadows |= shadow != NULL;
    argument->tensors[argument->count++] =
        shadow != NULL || tensor == NULL ? shadow : bridge_tensor_retain(tensor);
    return recorder_goes_on(r);
}

static void replace_value(tch_scope *s, bridge_value *value, bridge_slot slot,
                          const redirected_argument *argument)
{
    bridge_arg replacement = {BRIDGE_ARG_TENSOR, .tensor = argument->tensors[0]};
    if (bridge_value_kind(value) == TCH_VALUE_LIST)
        replacement = (bridge_arg){slot == BRIDGE_SLOT_TENSORS ? BRIDGE_ARG_TENSORS
                                                               : BRIDGE_ARG_MAYBE_TENSORS,
                                   .list = {argument->tensors, argument->count}};
    bridge_value made;
    if (bridge_value_make(&s->context, &replacement, &made)) {
        bridge_value_clear(value);
        *value = made;
    }
}

bool recorder_redirect(recorder *r, bridge_call *call, const bridge_op *op)
{
    for (size_t i = 0; i < call->count && recorder_goes_on(r); i++) {
        redirected_argument argument = {r, call->name, .is_written = call->written >> i & 1};
        if ((argument.is_written || r->state->varying->count > 0) &&
            visit_tensors(&call->values[i], 1, redirect_tensor, &argument) && argument.has_shadows)
            replace_value(r->graph->scope, (bridge_value *)&call->values[i], op->params[i].slot,
                          &argument);
        for (size_t k = 0; k < argument.count; k++)
            bridge_tensor_release(argument.tensors[k]);
        free(argument.tensors);
    }
    return recorder_goes_on(r);
}

/* Modules and hooks that users write. */
#include <torchc/module_custom.h>

#include "nn/module/module.h"
#include "scope/callback.h"

/* The members of a user's module start with its closure, and its settings are its name. */
enum {
    CLOSURE
};

void module_end_callback(tch_scope *local, tch_scope *temporary, bool returned, const tch_module *m,
                         tch_tensor **results, size_t count)
{
    if (callback_succeeded(temporary, returned, module_name(m))) {
        for (size_t i = 0; i < count && scope_ok(temporary); i++) {
            bool is_tensor = handle_is(results[i], HANDLE_TENSOR);
            if (scope_require(temporary, is_tensor && (i > 0 || is_given(results[i])),
                              TCH_ERR_ARGUMENT, "a callback of %s left no tensor in result %zu",
                              module_name(m), i))
                scope_share(local, results[i]);
        }
    }
    callback_end(temporary);
}

static tch_tensor *forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const closure *c = module_at(m, CLOSURE);
    tch_tensor *output = NULL;
    tch_scope *temporary = callback_begin(tch_scope_open(local));
    bool returned =
        scope_ok(temporary) &&
        ((tch_forward_callback)c->function)(temporary, (tch_module *)m, input, &output, c->context);
    module_end_callback(local, temporary, returned, m, &output, 1);
    return output;
}

static size_t forward_many(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                           tch_tensor **outputs)
{
    const closure *c = module_at(m, CLOSURE);
    size_t count = m->members[CLOSURE].key;
    tch_tensors all = {inputs, m->layer.required_inputs + m->layer.optional_inputs};
    memset(outputs, 0, count * sizeof(void *));
    tch_scope *temporary = callback_begin(tch_scope_open(local));
    bool returned =
        scope_ok(temporary) && ((tch_forward_many_callback)c->function)(temporary, (tch_module *)m,
                                                                        all, outputs, c->context);
    module_end_callback(local, temporary, returned, m, outputs, count);
    return count;
}

/* Takes over the closure. Its member's key holds the count of outputs. */
static tch_module *new_custom(tch_scope *s, closure *c, const char *name, layer_class layer,
                              size_t outputs)
{
    if (c == NULL)
        return NULL;
    SCOPE_LOCAL(local, s);
    size_t most = TCH_MAX_MODULE_TENSORS;
    if (scope_adopt(local, c) == NULL || !module_check_name(local, name) ||
        !scope_require(local,
                       layer.required_inputs <= most &&
                           layer.optional_inputs <= most - layer.required_inputs,
                       TCH_ERR_RANGE, "a module may have at most %zu inputs", most) ||
        !scope_require(local, outputs >= 1 && outputs <= most, TCH_ERR_RANGE,
                       "'output_count' must be from 1 to %zu, not %zu", most, outputs))
        return NULL;
    layer.finds_members_by_name = true;
    tch_module *m = module_new(local, layer, name, strlen(name) + 1);
    module_member *member = module_add(local, m, MEMBER_PRIVATE, NULL, c);
    if (member != NULL)
        member->key = outputs;
    return module_finish(s, local, m);
}

tch_module *tch_module_new(tch_scope *s, const char *name, tch_forward_callback callback,
                           void *context, tch_destructor destructor)
{
    return new_custom(s, closure_new(s, callback, context, destructor), name,
                      (layer_class){.forward = forward}, 1);
}

tch_module *tch_module_new_many(tch_scope *s, const char *name, size_t required_inputs,
                                size_t optional_inputs, size_t output_count,
                                tch_forward_many_callback callback, void *context,
                                tch_destructor destructor)
{
    layer_class layer = {.forward_many = forward_many, required_inputs, optional_inputs};
    return new_custom(s, closure_new(s, callback, context, destructor), name, layer, output_count);
}

/* Hooks lie in the order of their numbers. Searching afresh lets one add and remove others. */
static const module_member *next_hook(const tch_module *m, member_kind kind, uint64_t after)
{
    for (size_t i = 0; i < m->member_count; i++) {
        if (m->members[i].kind == kind && m->members[i].key > after)
            return &m->members[i];
    }
    return NULL;
}

void module_run_hooks(tch_scope *local, const tch_module *m, member_kind kind, tch_tensors inputs,
                      tch_tensor **tensors, size_t count)
{
    uint64_t last = (uint64_t)m->last_hook;
    const module_member *hook = next_hook(m, kind, 0);
    while (hook != NULL && hook->key <= last) {
        uint64_t number = hook->key;
        const closure *c = scope_share(local, hook->handle);
        if (c == NULL)
            return;
        tch_module *self = (tch_module *)m;
        tch_scope *temporary = callback_begin(tch_scope_open(local));
        bool returned =
            scope_ok(temporary) &&
            (kind == MEMBER_HOOK ? ((tch_forward_hook)c->function)(temporary, self, inputs, tensors,
                                                                   count, c->context)
                                 : ((tch_forward_pre_hook)c->function)(temporary, self, tensors,
                                                                       count, c->context));
        module_end_callback(local, temporary, returned, m, tensors, count);
        hook = next_hook(m, kind, number);
    }
}

/* Takes over the closure. */
static int64_t add_hook(tch_scope *s, closure *c, tch_module *m, member_kind kind)
{
    module_member *member = c != NULL && scope_check_handle(s, m, HANDLE_MODULE, "m")
                                ? module_add(s, m, kind, NULL, c)
                                : NULL;
    handle_release(c);
    if (member == NULL)
        return 0;
    member->key = (uint64_t)++m->last_hook;
    return m->last_hook;
}

int64_t tch_module_register_forward_pre_hook(tch_scope *s, tch_module *m,
                                             tch_forward_pre_hook callback, void *context,
                                             tch_destructor destructor)
{
    return add_hook(s, closure_new(s, callback, context, destructor), m, MEMBER_PRE_HOOK);
}

int64_t tch_module_register_forward_hook(tch_scope *s, tch_module *m, tch_forward_hook callback,
                                         void *context, tch_destructor destructor)
{
    return add_hook(s, closure_new(s, callback, context, destructor), m, MEMBER_HOOK);
}

tch_status tch_module_remove_hook(tch_scope *s, tch_module *m, int64_t hook)
{
    if (!enter_with_module(s, m))
        return scope_outcome(s);
    for (size_t i = 0; i < m->member_count; i++) {
        if (m->members[i].kind >= MEMBER_PRE_HOOK && m->members[i].key == (uint64_t)hook) {
            module_remove(m, &m->members[i]);
            return TCH_OK;
        }
    }
    scope_fail(s, TCH_ERR_ARGUMENT, "the module has no hook %" PRId64, hook);
    return s->status;
}

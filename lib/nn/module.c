/* Making and running modules. */
#include "nn/module.h"

static void finalize(void *object)
{
    tch_module *m = object;
    for (size_t i = 0; i < m->member_count; i++) {
        free(m->members[i].name);
        handle_release(m->members[i].handle);
    }
    free(m->members);
}

static const handle_class module_class = {.kind = HANDLE_MODULE, .finalize = finalize};

tch_module *module_new(tch_scope *s, const layer_class *layer, const void *settings, size_t size)
{
    tch_module *m = scope_allocate_handle(s, &module_class, sizeof *m + size);
    if (m == NULL)
        return NULL;
    m->layer = layer;
    m->training = true;
    m->depth = 1;
    if (size > 0)
        memcpy(m->settings, settings, size);
    return scope_adopt(s, m);
}

void module_add(tch_scope *s, tch_module *m, const char *name, void *handle)
{
    if (!scope_ok(s))
        return;
    int depth = handle_is(handle, HANDLE_MODULE) ? ((const tch_module *)handle)->depth + 1 : 1;
    if (!scope_require(s, depth <= TCH_MAX_MODULE_DEPTH, TCH_ERR_RANGE,
                       "modules may be nested only %d deep", TCH_MAX_MODULE_DEPTH))
        return;
    if (m->member_count == m->member_capacity) {
        size_t capacity = 2 * m->member_capacity + 2;
        module_member *grown = reallocarray(m->members, capacity, sizeof *grown);
        if (!scope_check_memory(s, grown))
            return;
        m->members = grown;
        m->member_capacity = capacity;
    }
    char *copy = strdup(name);
    if (!scope_check_memory(s, copy))
        return;
    m->members[m->member_count++] = (module_member){copy, handle_retain(handle)};
    m->depth = (int)max_int(m->depth, depth);
}

#define enter_with_module(s, m) (scope_enter(s) && scope_check_handle(s, m, HANDLE_MODULE, "m"))

tch_tensor *tch_module_forward(tch_scope *s, tch_module *m, tch_tensor *input)
{
    if (!enter_with_module(s, m) || !tensor_check(s, input, "input"))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, m->layer->forward(local, m, input));
}

const char *tch_module_name(tch_scope *s, tch_module *m)
{
    return enter_with_module(s, m) ? m->layer->name : NULL;
}

tch_modules tch_module_children(tch_scope *s, tch_module *m)
{
    void **children =
        enter_with_module(s, m) ? scope_reserve(s, m->member_count, sizeof *children) : NULL;
    size_t count = 0;
    for (size_t i = 0; children != NULL && i < m->member_count; i++) {
        if (handle_is(m->members[i].handle, HANDLE_MODULE))
            children[count++] = handle_retain(m->members[i].handle);
    }
    return children != NULL && scope_adopt_all(s, children, count)
               ? (tch_modules){(void *)children, count}
               : FAILED_LIST(tch_modules);
}

static void set_training(tch_module *m, bool training)
{
    m->training = training;
    for (size_t i = 0; i < m->member_count; i++) {
        if (handle_is(m->members[i].handle, HANDLE_MODULE))
            set_training(m->members[i].handle, training);
    }
}

tch_status tch_module_set_training(tch_scope *s, tch_module *m, bool training)
{
    if (enter_with_module(s, m))
        set_training(m, training);
    return scope_outcome(s);
}

bool tch_module_training(tch_scope *s, tch_module *m)
{
    return enter_with_module(s, m) && m->training;
}

/* The module handle and its list of members. */
#include "nn/module/module.h"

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

tch_module *module_new(tch_scope *s, layer_class layer, const void *settings, size_t size)
{
    tch_module *m = scope_ok(s) ? scope_allocate_handle(s, &module_class, sizeof *m + size) : NULL;
    if (m == NULL)
        return NULL;
    m->layer = layer;
    if (layer.forward != NULL)
        m->layer.required_inputs = 1;
    m->training = true;
    m->level = 1;
    m->settings_size = size;
    if (size > 0)
        memcpy(m->settings, settings, size);
    return scope_adopt(s, m);
}

/* A level is raised only after those below it, so giving up halfway leaves them in order. */
static bool lower_to(tch_scope *s, tch_module *m, int level, const tch_module *new_parent)
{
    int known = m->level;
    if (known >= level)
        return true;
    if (!scope_require(s, m != new_parent, TCH_ERR_ARGUMENT, "a module cannot contain itself") ||
        !scope_require(s, level <= TCH_MAX_MODULE_DEPTH, TCH_ERR_RANGE,
                       "modules may be nested only %d deep", TCH_MAX_MODULE_DEPTH))
        return false;
    for (size_t i = 0; i < m->member_count; i++) {
        if (m->members[i].kind == MEMBER_CHILD &&
            !lower_to(s, module_at(m, i), level + 1, new_parent))
            return false;
    }
    while (known < level && !atomic_compare_exchange_weak(&m->level, &known, level))
        continue;
    return true;
}

static bool admit(tch_scope *s, const tch_module *m, member_kind kind, const void *handle)
{
    return scope_ok(s) &&
           (kind != MEMBER_CHILD || lower_to(s, (tch_module *)handle, m->level + 1, m));
}

static bool is_hook(member_kind kind)
{
    return kind == MEMBER_PRE_HOOK || kind == MEMBER_HOOK;
}

module_member *module_add(tch_scope *s, tch_module *m, member_kind kind, const char *name,
                          const void *handle)
{
    if (!admit(s, m, kind, handle))
        return NULL;
    if (m->member_count == m->member_capacity) {
        size_t capacity = 2 * m->member_capacity + 2;
        module_member *grown = reallocarray(m->members, capacity, sizeof *grown);
        if (!scope_check_memory(s, grown))
            return NULL;
        m->members = grown;
        m->member_capacity = capacity;
    }
    module_member member = {.kind = kind};
    if (name != NULL) {
        member.name = strdup(name);
        if (!scope_check_memory(s, member.name))
            return NULL;
        member.key = hash_bytes(name, strlen(name));
    }
    member.handle = handle_retain(handle);
    m->hook_count += is_hook(kind);
    m->members[m->member_count] = member;
    return &m->members[m->member_count++];
}

bool module_replace(tch_scope *s, tch_module *m, module_member *member, const void *handle)
{
    if (!admit(s, m, member->kind, handle))
        return false;
    handle_assign(&member->handle, handle);
    return true;
}

void module_remove(tch_module *m, module_member *member)
{
    module_member removed = *member;
    m->member_count--;
    m->hook_count -= is_hook(removed.kind);
    memmove(member, member + 1, (size_t)(m->members + m->member_count - member) * sizeof *member);
    free(removed.name);
    handle_release(removed.handle);
}

module_member *module_find(const tch_module *m, const char *name, size_t length)
{
    uint64_t key = hash_bytes(name, length);
    for (size_t i = 0; i < m->member_count; i++) {
        module_member *member = &m->members[i];
        if (member->key == key && member->name != NULL &&
            strncmp(member->name, name, length) == 0 && member->name[length] == '\0')
            return member;
    }
    return NULL;
}

const char *tch_module_name(tch_scope *s, const tch_module *m)
{
    return enter_with_module(s, m) ? module_name(m) : NULL;
}

bool tch_module_training(tch_scope *s, const tch_module *m)
{
    return enter_with_module(s, m) && m->training;
}

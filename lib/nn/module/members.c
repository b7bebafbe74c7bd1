/* Getting, registering and removing members by name. */
#include <torchc/autograd.h>
#include <torchc/module_custom.h>
#include <torchc/ops.h>

#include "nn/module/parametrize.h"

static const char *const kind_names[] = {
    [MEMBER_PARAMETER] = "parameter", [MEMBER_BUFFER] = "buffer", [MEMBER_CHILD] = "child"};

void *module_follow(tch_scope *s, const tch_module *m, member_kind kind, const char *path)
{
    if (!scope_ok(s) || !scope_check_pointer(s, path, "name"))
        return NULL;
    if (kind == MEMBER_CHILD && path[0] == '\0')
        return (void *)m;
    const tch_module *inner = m;
    for (const char *rest = path;;) {
        size_t length = strcspn(rest, ".");
        bool is_last = rest[length] == '\0';
        const module_member *member = module_find(inner, rest, length);
        if (!scope_require(s, member != NULL && member->kind == (is_last ? kind : MEMBER_CHILD),
                           TCH_ERR_ARGUMENT, "%s has no %s named \"%s\"", module_name(m),
                           kind_names[kind], path))
            return NULL;
        if (is_last)
            return member->is_parametrized ? parametrized_value(s, inner, member->name)
                                           : member->handle;
        inner = member->handle;
        rest += length + 1;
    }
}

tch_module *tch_module_child(tch_scope *s, const tch_module *m, const char *name)
{
    return enter_with_module(s, m) ? scope_share(s, module_follow(s, m, MEMBER_CHILD, name)) : NULL;
}

tch_tensor *tch_module_parameter(tch_scope *s, const tch_module *m, const char *name)
{
    return enter_with_module(s, m) ? scope_share(s, module_follow(s, m, MEMBER_PARAMETER, name))
                                   : NULL;
}

tch_tensor *tch_module_buffer(tch_scope *s, const tch_module *m, const char *name)
{
    return enter_with_module(s, m) ? scope_share(s, module_follow(s, m, MEMBER_BUFFER, name))
                                   : NULL;
}

tch_modules tch_module_children(tch_scope *s, const tch_module *m)
{
    void **children =
        enter_with_module(s, m) ? scope_reserve(s, m->member_count, sizeof *children) : NULL;
    size_t count = 0;
    for (size_t i = 0; children != NULL && i < m->member_count; i++) {
        if (m->members[i].kind == MEMBER_CHILD)
            children[count++] = handle_retain(module_at(m, i));
    }
    return children != NULL && scope_adopt_all(s, children, count)
               ? (tch_modules){(void *)children, count}
               : FAILED_LIST(tch_modules);
}

tch_strings tch_module_child_names(tch_scope *s, const tch_module *m)
{
    const char **names =
        enter_with_module(s, m) ? scope_reserve(s, m->member_count, sizeof *names) : NULL;
    size_t count = 0;
    for (size_t i = 0; names != NULL && i < m->member_count; i++) {
        if (m->members[i].kind == MEMBER_CHILD)
            names[count++] = scope_copy_text(s, m->members[i].name);
    }
    return names != NULL && scope_ok(s) ? (tch_strings){names, count} : FAILED_LIST(tch_strings);
}

bool module_check_name(tch_scope *s, const char *name)
{
    if (!scope_check_pointer(s, name, "name") ||
        !scope_require(s, *name != '\0', TCH_ERR_ARGUMENT, "the name is empty"))
        return false;
    for (const unsigned char *c = (const unsigned char *)name; *c != '\0'; c++) {
        if (!scope_require(s, *c >= ' ' && *c != 0x7f && !is_upper_control(c[0], c[1]),
                           TCH_ERR_ARGUMENT, "the name has a control character"))
            return false;
    }
    return true;
}

/* The tensor that a module keeps for a user's `t`. */
static tch_tensor *prepare_tensor(tch_scope *local, tch_tensor *t, member_kind kind)
{
    if (!scope_check_handle(local, t, HANDLE_TENSOR, "t") || !is_given(t))
        return t;
    scope_make_lasting(local);
    if (tch_is_inference(local, t))
        t = tch_clone(local, t);
    if (kind == MEMBER_BUFFER || !scope_ok(local) ||
        !scope_require(local, tch_is_leaf(local, t), TCH_ERR_ARGUMENT,
                       "a parameter cannot be the result of a recorded operation: detach it first"))
        return t;
    if (tch_is_floating_point(local, t) || tch_is_complex(local, t))
        tch_tensor_set_requires_grad(local, t, true);
    return t;
}

module_member *module_register(tch_scope *s, tch_module *m, member_kind kind, const char *name,
                               void *handle)
{
    if (!scope_ok(s) || !module_check_name(s, name) ||
        !scope_require(s, strchr(name, '.') == NULL, TCH_ERR_ARGUMENT, "the name \"%s\" has a dot",
                       name))
        return NULL;
    module_member *member = module_find(m, name, strlen(name));
    if (!scope_require(s, member == NULL || member->kind == kind, TCH_ERR_ARGUMENT,
                       "\"%s\" is already the name of a %s", name, kind_names[member->kind]) ||
        !scope_require(s, member == NULL || !member->is_parametrized, TCH_ERR_ARGUMENT,
                       "\"%s\" is parametrized: call tch_nn_remove_parametrization first", name))
        return NULL;
    SCOPE_LOCAL(local, s);
    if (kind == MEMBER_CHILD)
        scope_check_handle(local, handle, HANDLE_MODULE, "child");
    else
        handle = prepare_tensor(local, handle, kind);
    if (member == NULL)
        return module_add(local, m, kind, name, handle);
    return module_replace(local, m, member, handle) ? member : NULL;
}

tch_status tch_module_register_parameter(tch_scope *s, tch_module *m, const char *name,
                                         tch_tensor *t)
{
    if (enter_with_module(s, m))
        module_register(s, m, MEMBER_PARAMETER, name, t);
    return scope_outcome(s);
}

tch_status tch_module_register_buffer(tch_scope *s, tch_module *m, const char *name, tch_tensor *t,
                                      bool persistent)
{
    module_member *member =
        enter_with_module(s, m) ? module_register(s, m, MEMBER_BUFFER, name, t) : NULL;
    if (member != NULL)
        member->is_transient = !persistent;
    return scope_outcome(s);
}

tch_status tch_module_register_module(tch_scope *s, tch_module *m, const char *name,
                                      tch_module *child)
{
    if (enter_with_module(s, m))
        module_register(s, m, MEMBER_CHILD, name, child);
    return scope_outcome(s);
}

tch_status tch_module_remove(tch_scope *s, tch_module *m, const char *name)
{
    if (!enter_with_module(s, m) || !scope_check_pointer(s, name, "name"))
        return scope_outcome(s);
    module_member *member = module_find(m, name, strlen(name));
    if (scope_require(s, member != NULL, TCH_ERR_ARGUMENT, "%s has no member named \"%s\"",
                      module_name(m), name) &&
        scope_require(s, m->layer.finds_members_by_name, TCH_ERR_ARGUMENT,
                      "the members of %s can be replaced, but not removed", module_name(m)))
        module_remove(m, member);
    return s->status;
}

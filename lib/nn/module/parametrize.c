#include "nn/module/parametrize.h"

#include <torchc/autograd.h>
#include <torchc/nn.h>
#include <torchc/nn_utils.h>
#include <torchc/ops.h>

#define HOLDER "parametrizations"

/* The members of a list. */
enum {
    FORMULA,
    FIRST_ORIGINAL
};

static tch_tensor *compute(tch_scope *local, const tch_module *list, tch_tensor *const *inputs)
{
    (void)inputs;
    tch_tensor *originals[2];
    size_t count = *SETTINGS_OF(size_t, list);
    for (size_t i = 0; i < count; i++)
        originals[i] = module_at(list, FIRST_ORIGINAL + i);
    return module_combine(local, module_at(list, FORMULA), (tch_tensors){originals, count});
}

static const layer_class list_class = {"ParametrizationList", .combine = compute};

static module_member *member_named(const tch_module *m, const char *name)
{
    return module_find(m, name, strlen(name));
}

tch_tensor *parametrize_target(tch_scope *s, const tch_module *m, const char *name)
{
    if (!scope_check_handle(s, m, HANDLE_MODULE, "m") || !scope_check_pointer(s, name, "name"))
        return NULL;
    const module_member *member = member_named(m, name), *holder = member_named(m, HOLDER);
    if (!scope_require(s, member != NULL && member->kind == MEMBER_PARAMETER, TCH_ERR_ARGUMENT,
                       "%s has no parameter of its own named \"%s\"", module_name(m), name) ||
        !scope_require(s, is_given(member->handle), TCH_ERR_ARGUMENT, "\"%s\" is %s", name,
                       member->is_parametrized ? "parametrized already" : "turned off") ||
        !scope_require(s, m->layer.name == NULL || !m->layer.finds_members_by_name, TCH_ERR_TYPE,
                       "a container such as %s cannot be parametrized", module_name(m)) ||
        !scope_require(s, holder == NULL || holder->kind == MEMBER_CHILD, TCH_ERR_ARGUMENT,
                       "the name \"" HOLDER "\" is in use"))
        return NULL;
    return scope_share(s, member->handle);
}

void parametrize(tch_scope *local, tch_module *m, const char *name, tch_module *formula,
                 tch_tensors originals)
{
    static const char *const names[][2] = {{"original"}, {"original0", "original1"}};
    tch_module *list = module_new(local, list_class, &originals.count, sizeof originals.count);
    module_add(local, list, MEMBER_CHILD, "0", formula);
    for (size_t i = 0; i < originals.count; i++)
        module_add(local, list, MEMBER_PARAMETER, names[originals.count - 1][i], originals.data[i]);
    const module_member *existing = member_named(m, HOLDER);
    tch_module *holder = existing != NULL ? existing->handle
                                          : tch_nn_module_dict(local, TCH_EMPTY(tch_strings),
                                                               TCH_EMPTY(tch_modules));
    if (module_register(local, holder, MEMBER_CHILD, name, list) == NULL ||
        (existing == NULL && module_add(local, m, MEMBER_CHILD, HOLDER, holder) == NULL))
        return;
    holder->training = list->training = formula->training = m->training;
    module_member *member = member_named(m, name);
    member->is_parametrized = module_replace(local, m, member, tch_tensor_none());
}

static tch_module *list_of(tch_scope *s, const tch_module *m, const char *name)
{
    return module_follow(s, module_follow(s, m, MEMBER_CHILD, HOLDER), MEMBER_CHILD, name);
}

tch_tensor *parametrized_value(tch_scope *s, const tch_module *m, const char *name)
{
    return module_combine(s, list_of(s, m, name), TCH_EMPTY(tch_tensors));
}

const tch_module *parametrized_stand_in(tch_scope *local, const tch_module *m)
{
    tch_module *copy = NULL;
    for (size_t i = 0; !m->layer.finds_members_by_name && i < m->member_count; i++) {
        if (!m->members[i].is_parametrized)
            continue;
        copy = copy != NULL ? copy : module_copy(local, m);
        if (copy == NULL || !module_replace(local, copy, &copy->members[i],
                                            parametrized_value(local, m, copy->members[i].name)))
            return NULL;
    }
    return copy != NULL ? copy : m;
}

const char *parametrized_old_path(tch_scope *local, const tree_entry *entry)
{
    const tree_entry *list = entry->owner;
    const tch_module *m = list->handle;
    if (m->layer.combine != compute || *SETTINGS_OF(size_t, m) != 2 || list->depth < 2 ||
        entry->position > FIRST_ORIGINAL + 1)
        return NULL;
    const char *layer = list->owner->owner->path;
    return scope_printf(local, "%s%s%s_%c", layer, *layer != '\0' ? "." : "",
                        entry_member(list)->name, entry->position == FIRST_ORIGINAL ? 'g' : 'v');
}

static void remove_parametrization(tch_scope *s, tch_module *m, const char *name)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    const module_member *found = member_named(m, name);
    if (!scope_require(local, found != NULL && found->is_parametrized, TCH_ERR_ARGUMENT,
                       "%s has no parametrized weight named \"%s\"", module_name(m), name))
        return;
    tch_tensors originals = tch_module_parameters(local, list_of(local, m, name));
    bool is_trained = false;
    for (size_t i = 0; i < originals.count; i++)
        is_trained |= tch_tensor_requires_grad(local, originals.data[i]);
    tch_tensor *value = tch_detach(local, parametrized_value(local, m, name));
    tch_tensor_set_requires_grad(local, value, is_trained);
    /* A hook may have changed the members meanwhile. */
    tch_module *holder = module_follow(local, m, MEMBER_CHILD, HOLDER);
    module_member *member = member_named(m, name);
    if (list_of(local, m, name) == NULL || member == NULL ||
        !module_replace(local, m, member, value))
        return;
    member->is_parametrized = false;
    if (holder->layer.finds_members_by_name)
        module_remove(holder, member_named(holder, name));
    if (holder->member_count == 0)
        module_remove(m, member_named(m, HOLDER));
}

tch_status tch_nn_remove_parametrization(tch_scope *s, tch_module *m, const char *name)
{
    if (enter_with_module(s, m) && scope_check_pointer(s, name, "name"))
        remove_parametrization(s, m, name);
    return scope_outcome(s);
}

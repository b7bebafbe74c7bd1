/* What is done to a module and all inside it: modes, moving and cloning. */
#include <torchc/autograd.h>
#include <torchc/call.h>
#include <torchc/ops.h>
#include <torchc/value.h>

#include "bridge/device.h"
#include "nn/module/tree.h"
#include "nn/sizes.h"
#include "runtime/modes.h"

static bool can_have_gradient(tch_scope *local, tch_tensor *t)
{
    return tch_is_floating_point(local, t) || tch_is_complex(local, t);
}

typedef enum {
    SET_TRAINING,
    SET_REQUIRES_GRAD,
    ZERO_GRAD
} simple_change;

static tch_status change_all(tch_scope *s, const char *function, tch_module *m,
                             simple_change change, bool value)
{
    if (scope_enter_as(s, function)) {
        SCOPE_LOCAL(local, s);
        module_tree tree = tree_of(local, m);
        for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
            if (change == SET_TRAINING && entry->kind == MEMBER_CHILD)
                ((tch_module *)entry->handle)->training = value;
            else if (change == ZERO_GRAD && entry->kind == MEMBER_PARAMETER)
                tch_tensor_set_grad(local, entry->handle, tch_tensor_none());
            else if (change == SET_REQUIRES_GRAD && entry->kind == MEMBER_PARAMETER &&
                     can_have_gradient(local, entry->handle))
                tch_tensor_set_requires_grad(local, entry->handle, value);
        }
    }
    return scope_outcome(s);
}

tch_status tch_module_set_training(tch_scope *s, tch_module *m, bool training)
{
    return change_all(s, __func__, m, SET_TRAINING, training);
}

tch_status tch_module_set_requires_grad(tch_scope *s, tch_module *m, bool required)
{
    return change_all(s, __func__, m, SET_REQUIRES_GRAD, required);
}

tch_status tch_module_zero_grad(tch_scope *s, tch_module *m)
{
    return change_all(s, __func__, m, ZERO_GRAD, false);
}

typedef struct {
    tch_tensor *data, *grad;
} moved_tensor;

/* Converts a tensor to `dtype`, or moves it to `device` if `dtype` is the default. */
static tch_tensor *convert(tch_scope *local, tch_tensor *t, tch_dtype dtype, const char *device)
{
    if (!is_given(t))
        return t;
    if (dtype == TCH_DTYPE_DEFAULT)
        return tch_tensor_to_device(local, t, device);
    return can_have_gradient(local, t) ? tch_tensor_to_dtype(local, t, dtype) : t;
}

/* Makes `moved->data` the tensor that the module is to hold. */
static void settle_parameter(tch_scope *local, tch_tensor *parameter, moved_tensor *moved)
{
    tch_values pair = TCH_VALUES(tch_value_from_tensor(local, parameter),
                                 tch_value_from_tensor(local, moved->data));
    if (tch_value_to_bool(local, tch_call(local, "_has_compatible_shallow_copy_type", pair))) {
        tch_set_data(local, parameter, moved->data);
        moved->data = parameter;
    } else {
        tch_tensor_set_requires_grad(local, moved->data,
                                     tch_tensor_requires_grad(local, parameter));
    }
    tch_tensor_set_grad(local, moved->data, moved->grad);
}

static void move(tch_scope *s, tch_module *m, tch_dtype dtype, const char *device)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    module_tree tree = tree_of(local, m);
    /* Running out of memory comes before the first change. */
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry->kind == MEMBER_CHILD || entry->first != entry)
            continue;
        tch_tensor *grad = entry->kind == MEMBER_PARAMETER ? tch_tensor_grad(local, entry->handle)
                                                           : tch_tensor_none();
        moved_tensor moved = {convert(local, entry->handle, dtype, device),
                              convert(local, grad, dtype, device)};
        entry->made = scope_copy(local, &moved, 1, sizeof moved);
    }
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry->kind == MEMBER_CHILD || !scope_ok(local))
            continue;
        moved_tensor *moved = entry->first->made;
        if (entry_is_first(entry, MEMBER_PARAMETER) &&
            moved->data->impl != ((tch_tensor *)entry->handle)->impl)
            settle_parameter(local, entry->handle, moved);
        module_replace(local, entry->owner->handle, entry_member(entry), moved->data);
    }
}

tch_status tch_module_to_dtype(tch_scope *s, tch_module *m, tch_dtype dtype)
{
    if (scope_enter(s) && dtype_check(s, dtype, "dtype") && weight_dtype_check(s, dtype))
        move(s, m, dtype, NULL);
    return scope_outcome(s);
}

tch_status tch_module_to_device(tch_scope *s, tch_module *m, const char *device)
{
    bridge_device parsed;
    if (scope_enter(s) && scope_parse_device(s, device, &parsed) &&
        bridge_device_check(&s->context, &parsed))
        move(s, m, TCH_DTYPE_DEFAULT, device);
    return scope_outcome(s);
}

tch_module *module_copy(tch_scope *local, const tch_module *m)
{
    tch_module *copy = module_new(local, m->layer, m->settings, m->settings_size);
    if (copy == NULL)
        return NULL;
    copy->training = m->training;
    copy->is_checkpointed = m->is_checkpointed;
    copy->last_hook = m->last_hook;
    for (const module_member *member = m->members; member < m->members + m->member_count;
         member++) {
        module_member *added = module_add(local, copy, member->kind, member->name, member->handle);
        if (added == NULL)
            return NULL;
        added->key = member->key;
        added->is_transient = member->is_transient;
        added->is_parametrized = member->is_parametrized;
    }
    return copy;
}

static tch_tensor *copy_tensor(tch_scope *local, tch_tensor *t, member_kind kind)
{
    tch_tensor *copy = tch_clone(local, t);
    if (kind == MEMBER_PARAMETER)
        tch_tensor_set_requires_grad(local, copy, tch_tensor_requires_grad(local, t));
    return copy;
}

tch_module *tch_module_clone(tch_scope *s, const tch_module *m)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    module_tree tree = tree_of(local, m);
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry->first != entry)
            entry->made = entry->first->made;
        else if (entry->kind == MEMBER_CHILD)
            entry->made = module_copy(local, entry->handle);
        else
            entry->made = copy_tensor(local, entry->handle, entry->kind);
    }
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        tch_module *owner = entry->owner != NULL && scope_ok(local) ? entry->owner->made : NULL;
        if (owner != NULL)
            module_replace(local, owner, &owner->members[entry->position], entry->made);
    }
    return scope_ok(local) ? scope_share(s, tree.begin->made) : NULL;
}

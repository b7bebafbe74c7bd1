/* A model's parameters, buffers and submodules, and what changes or copies them all. */
#include <torchc/autograd.h>

#include "base/code_changes.h"
#include "bridge/device.h"
#include "model/exported.h"
#include "runtime/modes.h"

tch_strings model_names_in(tch_scope *s, const tch_value *dict)
{
    SCOPE_LOCAL(local, s);
    tch_values keys = tch_value_dict_keys(local, dict);
    const char **names = scope_reserve(s, keys.count, sizeof *names);
    for (size_t i = 0; names != NULL && i < keys.count; i++)
        names[i] = scope_copy_text(s, bridge_value_view(&keys.data[i]->box.value).list.data);
    return names != NULL && scope_ok(local) && scope_ok(s) ? (tch_strings){names, keys.count}
                                                           : FAILED_LIST(tch_strings);
}

static tch_value *parts_of(tch_scope *local, const tch_model *m, bridge_model_part part)
{
    bridge_value dict;
    return bridge_model_parts(&local->context, &m->box.value, part, &dict)
               ? value_adopt(local, &dict)
               : NULL;
}

static tch_state *named_tensors(tch_scope *s, const tch_model *m, bridge_model_part part)
{
    SCOPE_LOCAL(local, s);
    return scope_share(s, tch_value_to_state(local, parts_of(local, m, part)));
}

tch_state *tch_model_named_parameters(tch_scope *s, const tch_model *m)
{
    return model_enter(s, m) ? named_tensors(s, m, BRIDGE_PARAMETERS) : NULL;
}

tch_state *tch_model_named_buffers(tch_scope *s, const tch_model *m)
{
    return model_enter(s, m) ? named_tensors(s, m, BRIDGE_BUFFERS) : NULL;
}

tch_tensors tch_model_parameters(tch_scope *s, const tch_model *m)
{
    if (!model_enter(s, m))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    tch_tensors all = tch_state_tensors(local, tch_model_named_parameters(local, m));
    size_t count =
        scope_ok(local) ? tensor_remove_repeats(local, (tch_tensor **)all.data, all.count) : 0;
    void *items = scope_ok(local) ? scope_share_all(s, all.data, count) : NULL;
    return LIST_OR_FAILED(tch_tensors, items, count);
}

tch_strings tch_model_paths(tch_scope *s, const tch_model *m)
{
    if (!model_enter(s, m))
        return FAILED_LIST(tch_strings);
    SCOPE_LOCAL(local, s);
    tch_value *dict = parts_of(local, m, BRIDGE_SUBMODULES);
    tch_strings inner = dict != NULL ? model_names_in(s, dict) : FAILED_LIST(tch_strings);
    const char **paths =
        scope_ok(local) && scope_ok(s) ? scope_reserve(s, inner.count + 1, sizeof *paths) : NULL;
    for (size_t i = 0; paths != NULL && i <= inner.count; i++)
        paths[i] = i == 0 ? "" : inner.data[i - 1];
    return LIST_OR_FAILED(tch_strings, paths, inner.count + 1);
}

tch_model *tch_model_child(tch_scope *s, const tch_model *m, const char *name)
{
    if (!model_enter(s, m))
        return NULL;
    if (name != NULL && name[0] == '\0')
        return scope_share(s, m);
    SCOPE_LOCAL(local, s);
    return scope_share(s, tch_model_from_value(local, tch_model_get(local, m, name)));
}

tch_status tch_model_set_training(tch_scope *s, tch_model *m, bool training)
{
    if (model_enter(s, m) && (!training || model_check_not_compiled(s, m, "train")) &&
        (exported_module_of(m) == NULL || exported_check_mode(s, exported_module_of(m), training)))
        bridge_model_set_training(&s->context, &m->box.value, training);
    code_change_count++;
    return scope_outcome(s);
}

bool tch_model_training(tch_scope *s, const tch_model *m)
{
    return model_enter(s, m) && bridge_model_training(&s->context, &m->box.value);
}

tch_status tch_model_set_requires_grad(tch_scope *s, tch_model *m, bool required)
{
    if (model_enter(s, m) && (!required || model_check_not_compiled(s, m, "train"))) {
        SCOPE_LOCAL(local, s);
        tch_tensors parameters = tch_model_parameters(local, m);
        for (size_t i = 0; i < parameters.count; i++) {
            dtype_family family = dtype_family_of(tch_tensor_dtype(local, parameters.data[i]));
            if (family == DTYPE_REAL || family == DTYPE_COMPLEX)
                tch_tensor_set_requires_grad(local, parameters.data[i], required);
        }
    }
    return scope_outcome(s);
}

static void move(tch_scope *s, tch_model *m, tch_dtype dtype, const bridge_device *device)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    if (model_check_not_compiled(local, m, "be moved or converted: do that before exporting it"))
        bridge_model_to(&local->context, &m->box.value, dtype, device);
}

tch_status tch_model_to_device(tch_scope *s, tch_model *m, const char *device)
{
    bridge_device parsed;
    if (model_enter(s, m) && scope_parse_device(s, device, &parsed) &&
        bridge_device_check(&s->context, &parsed))
        move(s, m, TCH_DTYPE_DEFAULT, &parsed);
    return scope_outcome(s);
}

tch_status tch_model_to_dtype(tch_scope *s, tch_model *m, tch_dtype dtype)
{
    if (model_enter(s, m) && dtype_check(s, dtype, "dtype") &&
        scope_require(s, dtype_family_of(dtype) == DTYPE_REAL, TCH_ERR_TYPE,
                      "a model can be converted only to a real type, not to %s",
                      tch_dtype_name(dtype)))
        move(s, m, dtype, NULL);
    return scope_outcome(s);
}

/* Frozen if there is a list to keep. */
static tch_model *copy(tch_scope *s, const tch_model *m, const tch_strings *keep)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    bridge_value module;
    bridge_value files;
    if (!model_check_not_compiled(local, m, "be copied or frozen") ||
        !bridge_value_deep_copy(&local->context, &m->extra_files->box.value, &files))
        return NULL;
    if (keep != NULL ? bridge_model_freeze(&local->context, &m->box.value, *keep, &module)
                     : bridge_value_deep_copy(&local->context, &m->box.value, &module))
        return model_adopt(s, &module, &files);
    bridge_value_clear(&files);
    return NULL;
}

tch_model *tch_model_clone(tch_scope *s, const tch_model *m)
{
    return model_enter(s, m) ? copy(s, m, NULL) : NULL;
}

tch_model *tch_model_freeze(tch_scope *s, const tch_model *m, tch_strings keep)
{
    if (!model_enter(s, m) || !scope_check_strings(s, keep, "keep") ||
        !scope_require(
            s, exported_module_of(m) == NULL, TCH_ERR_UNSUPPORTED,
            "only TorchScript can be frozen: make a plan of an exported program instead") ||
        !scope_require(s, !bridge_model_training(&s->context, &m->box.value), TCH_ERR_ARGUMENT,
                       "only a model in eval mode can be frozen"))
        return NULL;
    return copy(s, m, &keep);
}

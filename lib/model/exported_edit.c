#include "model/exported_edit.h"

#include <torchc/ops.h>

#include "file/json.h"

/* The new model shares the memory of parameters. Buffers are copied, since a run may write them. */
static tch_state *share_weights(tch_scope *local, const exported *e, saved_weights old)
{
    tch_state *weights = tch_state_new(local);
    for (size_t i = 0; i < old.count && scope_ok(local); i++) {
        const saved_weight *each = &old.data[i], *first = &old.data[e->weights[i].tied_to];
        tch_tensor *t = first != each ? state_find(weights, first->weight.path)
                        : each->weight.kind == WEIGHT_PARAMETER ? tch_detach(local, each->tensor)
                                                                : tch_clone(local, each->tensor);
        tch_state_set(local, weights, each->weight.path, t);
    }
    return weights;
}

bool model_edit_begin(tch_scope *local, const tch_model *m, const char *action, model_edit *edit)
{
    scope_make_lasting(local);
    *edit = (model_edit){m, .whole = backend_exported_of(m)};
    exported_instance instance;
    if (!scope_ok(local) || !scope_check_handle(local, m, HANDLE_MODEL, "m") ||
        !scope_require(local, edit->whole != NULL, TCH_ERR_UNSUPPORTED,
                       "only a whole exported program can %s", action) ||
        !exported_check_unchanged(local, m, action) ||
        !exported_read_instance(local, edit->whole, &m->box.value, &instance))
        return false;
    /* The graph stays in the modes of the export, since it shows more of what follows from them. */
    const program *p = &edit->whole->program;
    bool *was_training = scope_reserve(local, p->module_count, sizeof *was_training);
    for (size_t i = 0; was_training != NULL && i < p->module_count; i++)
        was_training[i] = p->modules[i].was_training;
    instance.settings.training = was_training;
    edit->old = exported_list_weights(local, p, &instance);
    edit->weights = share_weights(local, edit->whole, edit->old);
    if (!scope_ok(local) || !narrow_find_uses(local, edit->whole, &edit->old, &edit->uses))
        return false;
    edit->root = exported_to_json(local, p, &instance);
    if (edit->root != NULL)
        edit->editor = edit_begin(local, json_object_get(edit->root, "graph_module"));
    return scope_ok(local);
}

static void copy_modes(tch_scope *s, const model_edit *edit, const program *p, tch_model *made)
{
    const program *old = &edit->whole->program;
    tch_state *old_paths = tch_state_new(s);
    for (size_t i = 0; i < old->module_count; i++)
        tch_state_set_number(s, old_paths, scope_printf(s, ".%s", old->modules[i].path),
                             TCH_INT(0));
    for (size_t i = 0; i < p->module_count && scope_ok(s); i++) {
        SCOPE_LOCAL(local, s);
        const char *path = p->modules[i].path;
        if (tch_state_has_metadata(local, old_paths, scope_printf(local, ".%s", path)))
            tch_model_set(
                local, tch_model_child(local, made, path), "training",
                tch_model_get(local, tch_model_child(local, edit->model, path), "training"));
    }
}

static tch_model *make_model(tch_scope *local, const model_edit *edit)
{
    size_t bytes = 0;
    const char *json = json_print(local, edit->root, &bytes);
    exported *e = json != NULL ? exported_new(local, "the model", json, bytes) : NULL;
    if (e == NULL)
        return NULL;
    const program *p = &e->program;
    tch_strings names = tch_model_extra_file_names(local, edit->model);
    exported_contents contents = {
        scope_reserve(local, p->weight_count, sizeof(void *)),
        scope_reserve(local, names.count, sizeof(package_file)), names.count,
        .sample_inputs = {"", edit->whole->sample_inputs, edit->whole->sample_input_bytes}};
    for (size_t i = 0; i < p->weight_count && scope_ok(local); i++)
        contents.weights[i] = tch_state_get(local, edit->weights, p->weights[i].path);
    for (size_t i = 0; i < names.count && scope_ok(local); i++) {
        package_file *file = &contents.extra_files[i];
        file->name = names.data[i];
        file->data = tch_model_extra_file(local, edit->model, file->name, &file->bytes);
    }
    tch_model *made = scope_ok(local) && exported_tie_weights(local, e, contents.weights)
                          ? backend_exported_model(local, e, &contents)
                          : NULL;
    if (made != NULL)
        copy_modes(local, edit, p, made);
    return scope_ok(local) ? made : NULL;
}

tch_model *model_edit_finish(tch_scope *local, model_edit *edit)
{
    tch_model *made = scope_ok(local) ? make_model(local, edit) : NULL;
    edit_end(&edit->editor);
    json_decref(edit->root);
    return made;
}

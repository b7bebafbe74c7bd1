#include "lite/model.h"

#include "backend/model.h"
#include "eager/operators.h"

static void finalize(void *object)
{
    tch_model *m = object;
    for (size_t i = 0; m->inputs != NULL && i < m->file->program.graph.inputs.count; i++)
        handle_release(m->inputs[i].tensor);
    handle_release(m->file);
}

static const handle_class model_class = {.kind = HANDLE_MODEL, .finalize = finalize};

const operator_set *backend_operators(void)
{
    return &kernel_operators;
}

static void keep_extra_files(tch_scope *s, tch_model *m, const exported_contents *contents)
{
    arena *memory = &m->file->program.memory;
    m->extra_files = arena_take(s, memory, contents->extra_file_count * sizeof *m->extra_files);
    for (size_t i = 0; i < contents->extra_file_count && scope_ok(s); i++) {
        const package_file *file = &contents->extra_files[i];
        char *text = arena_take(s, memory, file->bytes + 1);
        if (text != NULL)
            m->extra_files[m->extra_file_count++] =
                (package_file){arena_copy_text(s, memory, file->name),
                               memcpy(text, file->data, file->bytes), file->bytes};
    }
}

tch_model *backend_exported_model(tch_scope *local, exported *e, const exported_contents *contents)
{
    program *p = &e->program;
    tch_model *m = scope_adopt(local, scope_allocate_handle(local, &model_class, sizeof *m));
    if (m == NULL)
        return NULL;
    m->file = handle_retain(e);
    m->inputs = arena_take(local, &p->memory, p->graph.inputs.count * sizeof *m->inputs);
    bool *training = arena_take(local, &p->memory, p->module_count * sizeof *training);
    if (!scope_ok(local))
        return NULL;
    for (size_t i = 0; i < p->module_count; i++)
        training[i] = p->modules[i].was_training;
    m->settings.training = training;
    for (size_t i = 0; i < p->weight_count; i++)
        handle_assign(&m->inputs[p->weights[i].input].tensor, contents->weights[i]);
    keep_extra_files(local, m, contents);
    return scope_ok(local) ? m : NULL;
}

const exported *backend_exported_of(const void *handle)
{
    return ((const tch_model *)handle)->file;
}

tch_strings tch_model_extra_file_names(tch_scope *s, const tch_model *m)
{
    if (!scope_enter(s) || !scope_check_handle(s, m, HANDLE_MODEL, "m"))
        return FAILED_LIST(tch_strings);
    const char **names = scope_reserve(s, m->extra_file_count, sizeof *names);
    for (size_t i = 0; names != NULL && i < m->extra_file_count; i++)
        names[i] = scope_copy_text(s, m->extra_files[i].name);
    return scope_ok(s) ? (tch_strings){names, m->extra_file_count} : FAILED_LIST(tch_strings);
}

const char *tch_model_extra_file(tch_scope *s, const tch_model *m, const char *name, size_t *bytes)
{
    if (bytes != NULL)
        *bytes = 0;
    if (!scope_enter(s) || !scope_check_handle(s, m, HANDLE_MODEL, "m") ||
        !scope_check_pointer(s, name, "name"))
        return NULL;
    const package_file *file = m->extra_files + m->extra_file_count;
    while (file != m->extra_files && strcmp(file[-1].name, name) != 0)
        file--;
    if (!scope_require(s, file != m->extra_files, TCH_ERR_ARGUMENT,
                       "the model has no extra file \"%s\"", name))
        return NULL;
    const char *copy = scope_copy(s, file[-1].data, file[-1].bytes + 1, 1);
    if (copy != NULL && bytes != NULL)
        *bytes = file[-1].bytes;
    return copy;
}

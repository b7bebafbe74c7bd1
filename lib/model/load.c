/* Making the model of each kind of file. */
#include "file/zip_checker.h"
#include "model/exported.h"

typedef struct {
    bridge_source bridge;
    zip_checker checker;
} adapter;

static size_t read_bytes(const bridge_source *bridge, size_t position, void *out, size_t bytes)
{
    const adapter *reader = (const adapter *)bridge;
    return zip_checker_read(&reader->checker, position, out, bytes) ? bytes : 0;
}

static tch_model *load_torchscript(tch_scope *local, zip_reader *zip)
{
    adapter reader = {.bridge = {zip->label, zip->from->size, read_bytes}};
    bridge_value module;
    bridge_value extra_files;
    return zip_checker_start(local, zip, &reader.checker) &&
                   bridge_model_load(&local->context, &reader.bridge, &module, &extra_files)
               ? model_adopt(local, &module, &extra_files)
               : NULL;
}

tch_model *backend_load_code(tch_scope *local, zip_reader *zip, bool is_compiled,
                             const char *folder)
{
    return is_compiled ? model_load_compiled(local, zip, folder) : load_torchscript(local, zip);
}

bool backend_saves_programs(void)
{
    return true;
}

tch_model *backend_exported_model(tch_scope *local, exported *e, const exported_contents *contents)
{
    program *p = &e->program;
    e->modules = arena_take(local, &p->memory, p->module_count * sizeof *e->modules);
    e->sample_input_bytes = contents->sample_inputs.bytes;
    e->sample_inputs =
        arena_copy(local, &p->memory, contents->sample_inputs.data, e->sample_input_bytes);
    bridge_value files = {0};
    bridge_extra_files_new(&local->context, &files);
    for (size_t i = 0; i < contents->extra_file_count && scope_ok(local); i++) {
        const package_file *file = &contents->extra_files[i];
        model_put_extra_file(local, &files, file->name, file->data, file->bytes);
    }
    tch_value **weights = scope_reserve(local, p->weight_count, sizeof(void *));
    for (size_t i = 0; weights != NULL && i < p->weight_count; i++)
        weights[i] = tch_value_from_tensor(local, contents->weights[i]);
    tch_value *object = scope_ok(local) ? exported_make_object(local, e, weights) : NULL;
    bridge_value module = {0};
    if (object != NULL && exported_add_forward(local, e, object))
        bridge_value_copy(&object->box.value, &module);
    return model_adopt(local, &module, &files);
}

const exported *backend_exported_of(const void *handle)
{
    const exported_module *module =
        handle_is(handle, HANDLE_MODEL) ? exported_module_of(handle) : NULL;
    return module != NULL && exported_position(module) == 0 ? module->whole : NULL;
}

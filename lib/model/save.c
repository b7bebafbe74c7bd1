/* Saving a model, and the extra files that go with it. */
#include "file/output.h"
#include "model/exported.h"

typedef struct {
    bridge_sink sink;
    output out;
} file_sink;

static void write_file(bridge_sink *sink, const void *data, size_t bytes)
{
    output_write(&((file_sink *)sink)->out, data, bytes);
}

tch_status tch_model_save(tch_scope *s, const tch_model *m, const char *path)
{
    if (model_enter(s, m) && scope_check_pointer(s, path, "path") &&
        model_check_not_compiled(s, m, "be saved")) {
        SCOPE_LOCAL(local, s);
        file_sink file = {.sink.write = write_file};
        if (exported_module_of(m) != NULL) {
            exported_save(local, m, path, TCH_DTYPE_DEFAULT);
        } else if (output_start(local, path, &file.out)) {
            bridge_model_save(&local->context, &m->box.value, &m->extra_files->box.value,
                              &file.sink);
            output_finish(&file.out);
        }
    }
    return scope_outcome(s);
}

tch_status tch_model_save_narrow(tch_scope *s, const tch_model *m, const char *path,
                                 tch_dtype precision)
{
    if (model_enter(s, m) && scope_check_pointer(s, path, "path") &&
        scope_require(s,
                      precision == TCH_BFLOAT16 || precision == TCH_INT8 || precision == TCH_INT4,
                      TCH_ERR_ARGUMENT, "the precision must be bfloat16, int8 or int4") &&
        scope_require(s, exported_module_of(m) != NULL, TCH_ERR_UNSUPPORTED,
                      "only a program from torch.export can be saved with narrow weights: for any "
                      "other model, use a plan's option `precision`")) {
        SCOPE_LOCAL(local, s);
        exported_save(local, m, path, precision);
    }
    return scope_outcome(s);
}

tch_strings tch_model_extra_file_names(tch_scope *s, const tch_model *m)
{
    return model_enter(s, m) ? model_names_in(s, m->extra_files) : FAILED_LIST(tch_strings);
}

const char *tch_model_extra_file(tch_scope *s, const tch_model *m, const char *name, size_t *bytes)
{
    if (bytes != NULL)
        *bytes = 0;
    if (!model_enter(s, m) || !scope_check_pointer(s, name, "name"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_value *key = tch_value_from_string(local, name);
    if (!scope_require(local, tch_value_dict_has(local, m->extra_files, key), TCH_ERR_ARGUMENT,
                       "the model has no extra file \"%s\"", name))
        return NULL;
    tch_value *content = tch_value_dict_get(local, m->extra_files, key);
    if (content == NULL)
        return NULL;
    bridge_arg view = bridge_value_view(&content->box.value);
    const char *copy = scope_copy(s, view.list.data, view.list.count + 1, 1);
    if (copy != NULL && bytes != NULL)
        *bytes = view.list.count;
    return copy;
}

static bool check_file_name(tch_scope *s, const char *name)
{
    /* A name has the limit of a file system, so that the model can be unzipped. */
    const size_t longest = 255;
    size_t length = strlen(name);
    return scope_require(
        s, length > 0 && length <= longest && name[length - 1] != '/', TCH_ERR_ARGUMENT,
        "an extra file needs a name of 1 to %zu bytes that does not end in \"/\"", longest);
}

void model_put_extra_file(tch_scope *local, const bridge_value *files, const char *name,
                          const void *data, size_t bytes)
{
    tch_value *content = value_from_arg(
        local, (bridge_arg){BRIDGE_ARG_STRING, .list = {bytes > 0 ? data : "", bytes}});
    tch_value *key = tch_value_from_string(local, name);
    if (scope_ok(local))
        bridge_dict_put(&local->context, files, &key->box.value, &content->box.value);
}

tch_status tch_model_set_extra_file(tch_scope *s, tch_model *m, const char *name, const void *data,
                                    size_t bytes)
{
    if (model_enter(s, m) && scope_check_pointer(s, name, "name") && check_file_name(s, name) &&
        scope_check_items(s, data, bytes, "data")) {
        SCOPE_LOCAL(local, s);
        model_put_extra_file(local, &m->extra_files->box.value, name, data, bytes);
    }
    return scope_outcome(s);
}

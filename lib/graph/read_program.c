/* The top of an exported program's JSON. */
#include "backend/model.h"
#include "file/json.h"
#include "graph/reader.h"

static bool check_version(program_reader *r, const json_t *root)
{
    const json_t *version = json_object_get(root, "schema_version");
    json_int_t major = json_integer_value(json_object_get(version, "major"));
    return reader_require(r, version != NULL, "its program has no schema version") &&
           scope_require(
               r->scope, major >= SCHEMA_MAJOR_VERSION, TCH_ERR_FORMAT,
               "%s was exported by a PyTorch before 2.6: export it again with a newer one",
               r->label) &&
           scope_require(r->scope, major == SCHEMA_MAJOR_VERSION, TCH_ERR_FORMAT,
                         "%s has version %" JSON_INTEGER_FORMAT
                         " of torch.export's schema, and this "
                         "torchc reads only version %d",
                         r->label, major, SCHEMA_MAJOR_VERSION);
}

static const char *home_device_of(const json_t *graph)
{
    const json_t *inputs = json_object_get(graph, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *name =
            json_text(json_object_get(json_array_get(inputs, i), "as_tensor"), "name");
        const json_t *meta = json_object_get(json_object_get(graph, "tensor_values"), name);
        const char *type = json_text(json_object_get(meta, "device"), "type");
        if (type != NULL && strcmp(type, "cpu") != 0)
            return type;
    }
    return "cpu";
}

static bool read_root(program_reader *r, json_t *root)
{
    const json_t *graph_module = json_object_get(root, "graph_module");
    const json_t *graph = json_object_get(graph_module, "graph");
    r->program->home_device = reader_keep(r, home_device_of(graph));
    return scope_ok(r->scope) && check_version(r, root) && read_torchao(r, root) &&
           read_weights(r, graph_module) && read_graph(r, graph, 0, &r->program->graph) &&
           read_signature(r, graph_module) && read_input_rules(r, root) && read_modes(r, root);
}

bool program_read(tch_scope *s, const char *label, const char *json, size_t bytes, program *p)
{
    SCOPE_LOCAL(local, s);
    *p = (program){0};
    program_reader r = {local, label, p, .paths = NULL};
    if (!reader_check_limit(&r, (bytes >> 20) + 1, PROGRAM_MAX_JSON_MIB, "MiB of JSON"))
        return false;
    /* PyTorch 2.6 writes infinities and NaN as bare words, and later ones as strings. */
    json = json_quote_non_finite(local, json, &bytes);
    p->json = json != NULL && backend_saves_programs() ? arena_copy(local, &p->memory, json, bytes)
                                                       : NULL;
    p->json_bytes = bytes;
    json_error_t error = {0};
    json_t *root = scope_ok(local) ? json_parse(local, json, bytes, &error) : NULL;
    if (reader_require(&r, root != NULL, "its program is not JSON: %s",
                       file_quote(local, error.text)))
        read_root(&r, root);
    json_decref(root);
    arena_adopt(local, &p->memory, &p->modules, p->module_count * sizeof *p->modules);
    names_free(&r.by_path, r.paths, p->module_count);
    return scope_ok(local);
}

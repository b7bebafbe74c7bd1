/* Writes an exported program with its present weights and modes, in the layout of PyTorch 2.9. */
#include <torchc/classtype.h>

#include "bridge/device.h"
#include "file/json.h"
#include "graph/write_program.h"
#include "io/exported.h"
#include "io/formats.h"
#include "model/narrow.h"
#include "torchfile/exported_write.h"

#define ROOT "archive/"
#define MODEL "model"

typedef struct {
    tch_scope *scope;
    const exported *exported;
    saved_weights weights;
    json_t *program;
    zip_item *members; /* malloc'd */
    size_t count;
} package_writer;

static void add_member(package_writer *w, zip_item member)
{
    if (scope_ok(w->scope) &&
        scope_require(w->scope, array_make_room(&w->members, w->count, sizeof member),
                      TCH_ERR_MEMORY, "out of memory"))
        w->members[w->count++] = member;
}

static void add_text(package_writer *w, const char *name, const char *text)
{
    add_member(w, (zip_item){name, text, .head_bytes = strlen(text)});
}

static void add_json(package_writer *w, const char *name, const json_t *json)
{
    size_t bytes = 0;
    const char *text = json_print(w->scope, json, &bytes);
    add_member(w, (zip_item){name, text, .head_bytes = bytes});
}

static bool is_in_state_dict(const program_weight *weight)
{
    return weight->kind == WEIGHT_PARAMETER || weight->kind == WEIGHT_BUFFER;
}

/* Whether it needs a gradient is as it was exported, since loading turned that off. The graph's
 * record of the weight is replaced too: a new head has another shape. */
static void finish_entry(package_writer *w, const saved_weight *saved, json_t *entry)
{
    const program_weight *weight = &saved->weight;
    json_t *meta = json_object_get(entry, "tensor_meta");
    json_t *exported_meta = program_weight_meta(w->program, weight);
    tch_dtype dtype = tch_tensor_dtype(w->scope, saved->tensor);
    bool needs_gradient =
        json_is_true(json_object_get(exported_meta, "requires_grad")) &&
        (dtype_family_of(dtype) == DTYPE_REAL || dtype_family_of(dtype) == DTYPE_COMPLEX);
    (void)scope_require(
        w->scope,
        json_object_set_new(entry, "is_param", json_boolean(weight->kind == WEIGHT_PARAMETER)) ==
                0 &&
            json_object_set_new(meta, "requires_grad", json_boolean(needs_gradient)) == 0 &&
            (!json_is_object(exported_meta) || json_object_update(exported_meta, meta) == 0),
        TCH_ERR_MEMORY, "out of memory");
}

static void add_tensors(package_writer *w, bool of_state_dict)
{
    tch_scope *s = w->scope;
    const saved_weight *first = w->weights.data, *end = first + w->weights.count;
    const char *kind = of_state_dict ? "weights" : "constants";
    tch_state *state = tch_state_new(s);
    for (const saved_weight *each = first; each != end; each++) {
        if (is_in_state_dict(&each->weight) == of_state_dict)
            tch_state_set(s, state, each->weight.path, each->tensor);
    }
    const char *folder = scope_printf(s, ROOT EXPORT_TENSORS, kind);
    exported_layout layout = {0};
    /* Python tells a constant tensor from a pickled object by the name of its member. */
    if (scope_ok(s))
        exported_tensors_lay_out(s, state, folder, of_state_dict ? "weight_" : "tensor_", &layout);
    for (const saved_weight *each = first; each != end && scope_ok(s); each++) {
        if (is_in_state_dict(&each->weight) == of_state_dict)
            finish_entry(w, each, json_object_get(layout.entries, each->weight.path));
    }
    for (size_t i = 0; i < layout.member_count; i++)
        add_member(w, layout.members[i]);
    json_t *index = json_pack("{so}", "config", layout.entries);
    add_json(w, scope_printf(s, ROOT EXPORT_INDEX, kind, MODEL, kind), index);
    json_decref(index);
}

static void add_extra_files(package_writer *w, const tch_model *m)
{
    tch_strings names = tch_model_extra_file_names(w->scope, m);
    for (size_t i = 0; i < names.count; i++) {
        zip_item file = {.name = scope_printf(w->scope, ROOT EXPORT_EXTRA "%s", names.data[i])};
        file.head = tch_model_extra_file(w->scope, m, names.data[i], &file.head_bytes);
        /* torch.export.load decodes every extra file, wanted or not. */
        (void)scope_require(
            w->scope, file.head != NULL && is_utf8(w->scope, file.head, file.head_bytes),
            TCH_ERR_ARGUMENT,
            "the extra file %s is not UTF-8, as that of an exported program must be",
            file_quote(w->scope, names.data[i]));
        add_member(w, file);
    }
}

bool exported_check_unchanged(tch_scope *s, const tch_model *m, const char *action)
{
    tch_strings paths = tch_model_paths(s, m);
    for (size_t i = 0; i < paths.count && scope_ok(s); i++) {
        SCOPE_LOCAL(local, s);
        tch_class *c = tch_model_class(local, tch_model_child(local, m, paths.data[i]));
        size_t functions = tch_class_method_names(local, c).count +
                           tch_class_forward_pre_hooks(local, c).count +
                           tch_class_forward_hooks(local, c).count;
        (void)scope_require(local, functions == (i == 0), TCH_ERR_UNSUPPORTED,
                            "the model cannot %s: a method or a hook was added to it, and is "
                            "no part of its graph",
                            action);
    }
    return scope_ok(s);
}

static void add_members(package_writer *w, const tch_model *m)
{
    tch_scope *s = w->scope;
    add_text(w, ROOT "archive_format", "pt2");
    add_text(w, ROOT "archive_version", "0");
    add_text(w, ROOT "byteorder", HOST_IS_BIG_ENDIAN ? "big" : "little");
    add_text(w, ROOT ".data/version", "6\n");
    add_tensors(w, true);
    add_tensors(w, false);
    add_json(w, scope_printf(s, ROOT EXPORT_PROGRAM, MODEL), w->program);
    add_member(w, (zip_item){scope_printf(s, ROOT EXPORT_SAMPLE_INPUTS, MODEL),
                             w->exported->sample_inputs,
                             .head_bytes = w->exported->sample_input_bytes});
    add_extra_files(w, m);
}

saved_weights exported_list_weights(tch_scope *s, const program *p,
                                    const exported_instance *instance)
{
    saved_weights all = {scope_reserve(s, 2 * p->weight_count, sizeof(saved_weight)), 0};
    for (; all.data != NULL && all.count < p->weight_count; all.count++) {
        const program_weight *weight = &p->weights[all.count];
        all.data[all.count] = (saved_weight){*weight, instance->inputs[weight->input].tensor};
    }
    return all;
}

json_t *exported_to_json(tch_scope *s, const program *p, const exported_instance *instance)
{
    const char *device =
        instance->has_device ? bridge_device_name(&s->context, instance->device) : p->home_device;
    return device != NULL ? program_to_json(s, p, &instance->settings, device) : NULL;
}

void exported_save(tch_scope *local, const tch_model *m, const char *path, tch_dtype precision)
{
    scope_make_lasting(local);
    const exported_module *module = exported_module_of(m);
    package_writer w = {local, module->whole, .members = NULL};
    const program *p = &w.exported->program;
    exported_instance instance;
    if (!scope_require(local, exported_position(module) == 0, TCH_ERR_UNSUPPORTED,
                       "a module of an exported program has no graph of its own: save the whole "
                       "model, or the module's state") ||
        !exported_check_unchanged(local, m, "be saved") ||
        !exported_read_instance(local, w.exported, &m->box.value, &instance))
        return;
    w.program = exported_to_json(local, p, &instance);
    w.weights = exported_list_weights(local, p, &instance);
    if (scope_ok(local) && precision != TCH_DTYPE_DEFAULT)
        narrow_program(local, w.exported, precision, w.program, &w.weights);
    if (scope_ok(local))
        add_members(&w, m);
    json_decref(w.program);
    output out;
    if (scope_ok(local) && output_start(local, path, &out)) {
        zip_write(&out, w.members, w.count, writer_elements);
        output_finish(&out);
    }
    free(w.members);
}

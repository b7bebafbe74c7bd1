/* The objects of an exported program's modules: making them, and reading what they hold. */
#include "file/identify.h"
#include "model/exported.h"

static void release_module(void *part)
{
    handle_release(((exported_module *)part)->whole);
}

/* Python's names may hold anything, such as "make.<locals>.Net". */
static const char *class_name_of(tch_scope *s, const program_module *module)
{
    const char *given = module->class_name != NULL ? module->class_name : "torch.nn.Module";
    char *name = (char *)scope_printf(s, "__torch__.%s", *given != '\0' ? given : "_");
    for (char *at = name != NULL ? name + 1 : NULL; at != NULL && *at != '\0'; at++) {
        bool starts = at[-1] == '.';
        bool is_inner = (*at >= '0' && *at <= '9') || (*at == '.' && at[1] != '\0');
        if (is_inner ? starts : (unsigned char)*at >= 0x80 || identifier_length(at) == 0)
            *at = '_';
    }
    return name;
}

/* The slots of each module are its flag, its weights and then its children. */
static size_t *count_slots(tch_scope *local, exported *e)
{
    const program *p = &e->program;
    size_t *counts = scope_reserve(local, p->module_count, sizeof *counts);
    if (counts == NULL)
        return NULL;
    for (size_t i = 0; i < p->module_count; i++)
        counts[i] = TRAINING_SLOT + 1;
    for (size_t i = 0; i < p->weight_count; i++)
        e->weights[i].slot = counts[p->weights[i].module]++;
    for (size_t i = 0; i < p->module_count; i++)
        e->modules[i] = (exported_module){e, i > 0 ? counts[p->modules[i].parent]++ : 0};
    for (size_t i = 0; i < p->module_count && scope_ok(local); i++)
        (void)scope_require(local, counts[i] <= PROGRAM_MAX_MODULE_MEMBERS, TCH_ERR_FORMAT,
                            "the module %s has more than %d members, the limit",
                            file_quote(local, p->modules[i].path), PROGRAM_MAX_MODULE_MEMBERS);
    return scope_ok(local) ? counts : NULL;
}

tch_value *exported_make_object(tch_scope *local, exported *e, tch_value *const *weights)
{
    static const tch_attribute_kind kinds[] = {[WEIGHT_PARAMETER] = TCH_ATTRIBUTE_PARAMETER,
                                               [WEIGHT_BUFFER] = TCH_ATTRIBUTE_BUFFER,
                                               [WEIGHT_UNSAVED_BUFFER] = TCH_ATTRIBUTE_BUFFER,
                                               [WEIGHT_CONSTANT] = TCH_ATTRIBUTE_PLAIN};
    const program *p = &e->program;
    const size_t *counts = count_slots(local, e);
    bridge_slot_content **slots = scope_reserve(local, p->module_count, sizeof(void *));
    const tch_value *flags[] = {tch_value_from_bool(local, false),
                                tch_value_from_bool(local, true)};
    for (size_t i = 0; i < p->module_count && scope_ok(local); i++)
        slots[i] = scope_reserve(local, counts[i], sizeof **slots);
    for (size_t i = 0; i < p->weight_count && scope_ok(local); i++) {
        const program_weight *weight = &p->weights[i];
        slots[weight->module][e->weights[i].slot] = (bridge_slot_content){
            path_last_name(weight->path), &weights[i]->box.value, kinds[weight->kind]};
    }
    tch_value *object = NULL;
    for (size_t i = p->module_count; i-- > 0 && scope_ok(local);) {
        const program_module *module = &p->modules[i];
        slots[i][TRAINING_SLOT] = (bridge_slot_content){
            "training", &flags[module->was_training]->box.value, TCH_ATTRIBUTE_PLAIN};
        const char *class_name = class_name_of(local, module);
        bridge_value made;
        object =
            class_name != NULL && handle_retain(e) != NULL &&
                    bridge_exported_module_new(&local->context, class_name, slots[i], counts[i],
                                               &e->modules[i], release_module, &made)
                ? value_adopt(local, &made)
                : NULL;
        if (object != NULL && i > 0)
            slots[module->parent][e->modules[i].slot] = (bridge_slot_content){
                path_last_name(module->path), &object->box.value, TCH_ATTRIBUTE_PLAIN};
    }
    return scope_ok(local) ? object : NULL;
}

/* What is left of `path` inside a module, or NULL if it lies elsewhere. */
static const char *path_within(const exported_module *module, const char *path)
{
    const char *prefix = module->whole->program.modules[exported_position(module)].path;
    const char *rest = text_after(path, prefix);
    return rest == NULL || *prefix == '\0' || *rest == '\0' ? rest : text_after(rest, ".");
}

void exported_remove_unsaved(tch_scope *local, const exported_module *module, tch_state *state)
{
    const program *p = &module->whole->program;
    for (const program_weight *weight = p->weights; weight != p->weights + p->weight_count;
         weight++) {
        const char *name = path_within(module, weight->path);
        if (weight->kind == WEIGHT_UNSAVED_BUFFER && name != NULL)
            tch_state_remove(local, state, name);
    }
}

static bool check_mode(tch_scope *s, const program_module *module, bool training)
{
    bool is_whole = *module->path == '\0';
    return scope_require(s, training == module->was_training || module->mode_obstacle == NULL,
                         TCH_ERR_UNSUPPORTED, "the %s%s cannot be put in %s mode, since it %s",
                         is_whole ? "model" : "module ",
                         is_whole ? "" : file_quote(s, module->path),
                         training ? "training" : "eval", module->mode_obstacle);
}

bool exported_check_mode(tch_scope *s, const exported_module *module, bool training)
{
    const program *p = &module->whole->program;
    bool lacks_attention_dropout = false;
    for (const program_module *each = p->modules; each != p->modules + p->module_count; each++) {
        if (path_within(module, each->path) == NULL)
            continue;
        if (!check_mode(s, each, training))
            return false;
        lacks_attention_dropout |= training && !each->was_training && each->lacks_attention_dropout;
    }
    if (lacks_attention_dropout)
        log_message(
            TCH_LOG_WARNING,
            "tch_model_set_training: attention that was exported in eval mode trains without "
            "dropout: if the model has some there, export it in training mode");
    return true;
}

/* The first real weight speaks for all, since a conversion converts them all. */
static void note_weight(tch_scope *local, const program_weight *weight, bridge_tensor *tensor,
                        exported_instance *instance)
{
    bool is_first_real = instance->settings.exported_dtype == TCH_DTYPE_DEFAULT &&
                         dtype_family_of(weight->dtype) == DTYPE_REAL;
    bridge_tensor_info info;
    if ((instance->has_device && !is_first_real) ||
        !bridge_tensor_describe(&local->context, tensor, &info))
        return;
    instance->device = instance->has_device ? instance->device : info.device;
    instance->has_device = true;
    if (is_first_real && dtype_family_of(info.dtype) == DTYPE_REAL) {
        instance->settings.exported_dtype = weight->dtype;
        instance->settings.dtype = info.dtype;
    }
}

bool exported_read_instance(tch_scope *local, const exported *e, const bridge_value *object,
                            exported_instance *instance)
{
    const program *p = &e->program;
    const bridge_value **objects = scope_reserve(local, p->module_count, sizeof(void *));
    bool *training = scope_reserve(local, p->module_count, sizeof *training);
    *instance = (exported_instance){
        .settings.training = training,
        .inputs = scope_reserve(local, p->graph.inputs.count, sizeof(run_value))};
    for (size_t i = 0; i < p->module_count && scope_ok(local); i++) {
        objects[i] =
            i > 0 ? bridge_object_slot(objects[p->modules[i].parent], e->modules[i].slot) : object;
        training[i] =
            bridge_value_view(bridge_object_slot(objects[i], TRAINING_SLOT)).number.integer;
        check_mode(local, &p->modules[i], training[i]);
    }
    for (size_t i = 0; i < p->weight_count && scope_ok(local); i++) {
        const program_weight *weight = &p->weights[i], *first = &p->weights[e->weights[i].tied_to];
        bridge_arg slot =
            bridge_value_view(bridge_object_slot(objects[weight->module], e->weights[i].slot));
        /* The graph reads only one of the names, for all of their uses. */
        if (!scope_require(local, slot.kind == BRIDGE_ARG_TENSOR, TCH_ERR_ARGUMENT,
                           "%s is no tensor", file_quote(local, weight->path)) ||
            !scope_require(local,
                           first == weight ||
                               instance->inputs[first->input].tensor->impl == slot.tensor,
                           TCH_ERR_ARGUMENT,
                           "%s and %s were one tensor when the model was exported: set both to the "
                           "same",
                           file_quote(local, first->path), file_quote(local, weight->path)))
            return false;
        instance->inputs[weight->input] =
            (run_value){.tensor = tensor_adopt(local, bridge_tensor_retain(slot.tensor))};
        note_weight(local, weight, slot.tensor, instance);
    }
    return scope_ok(local);
}

/* Running a module: every forward pass goes through here. */
#include "autograd/computation.h"
#include "bridge/trace.h"
#include "nn/module/parametrize.h"

static bool check_inputs(tch_scope *local, const tch_module *m, tch_tensors inputs)
{
    const layer_class *layer = &m->layer;
    size_t most = layer->required_inputs + layer->optional_inputs;
    if (!scope_require(
            local, layer->forward != NULL || layer->combine != NULL || layer->forward_many != NULL,
            TCH_ERR_ARGUMENT, "a %s has no forward pass", module_name(m)) ||
        !scope_require(local, inputs.count <= most, TCH_ERR_ARGUMENT,
                       "%s takes at most %zu input%s, not %zu", module_name(m), most,
                       most == 1 ? "" : "s", inputs.count))
        return false;
    for (size_t i = 0; i < layer->required_inputs; i++) {
        if (!scope_require(local, i < inputs.count && is_given(inputs.data[i]), TCH_ERR_ARGUMENT,
                           "%s needs %zu input%s, and number %zu is missing", module_name(m),
                           layer->required_inputs, layer->required_inputs == 1 ? "" : "s", i + 1))
            return false;
    }
    return true;
}

static size_t call_layer(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                         tch_tensor **outputs)
{
    m = parametrized_stand_in(local, m);
    if (m == NULL)
        return 0;
    if (m->layer.forward_many != NULL)
        return m->layer.forward_many(local, m, inputs, outputs);
    outputs[0] = m->layer.forward != NULL ? m->layer.forward(local, m, inputs[0])
                                          : m->layer.combine(local, m, inputs);
    return 1;
}

static tch_tensors compute_layer(tch_scope *local, const void *m, tch_tensors inputs, size_t most)
{
    tch_tensor **outputs = scope_ok(local) ? scope_reserve(local, most, sizeof(void *)) : NULL;
    size_t count = outputs != NULL ? call_layer(local, m, inputs.data, outputs) : 0;
    return scope_ok(local) ? (tch_tensors){outputs, count} : FAILED_LIST(tch_tensors);
}

static size_t call_checkpointed(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                                tch_tensor **outputs)
{
    tch_tensors results = computation_checkpoint(
        local, (computation){compute_layer, m, TCH_MAX_MODULE_TENSORS},
        (tch_tensors){inputs, m->layer.required_inputs + m->layer.optional_inputs});
    memcpy(outputs, results.data, results.count * sizeof(void *));
    return results.count;
}

tch_status tch_module_set_checkpointing(tch_scope *s, tch_module *m, bool enabled)
{
    if (enter_with_module(s, m))
        m->is_checkpointed = enabled;
    return scope_outcome(s);
}

/* The outputs live at least as long as `local`. */
static size_t run(tch_scope *local, const tch_module *m, tch_tensors given, tch_tensor **outputs)
{
    /* A callback further in may take this module out of its parent. */
    if (!scope_ok(local) || scope_share(local, m) == NULL || !check_inputs(local, m, given))
        return 0;
    bridge_tracer *tracer = bridge_current_tracer();
    if (tracer != NULL)
        tracer->enter_module(tracer, m);
    tch_tensor *padded[TCH_MAX_MODULE_TENSORS] = {NULL};
    tch_tensors inputs = {padded, given.count};
    for (size_t i = 0; i < m->layer.required_inputs + m->layer.optional_inputs; i++)
        padded[i] = i < given.count ? given.data[i] : tch_tensor_none();
    if (m->hook_count > 0)
        module_run_hooks(local, m, MEMBER_PRE_HOOK, inputs, padded, inputs.count);
    if (!scope_ok(local) || (m->hook_count > 0 && !check_inputs(local, m, inputs)))
        return 0;
    size_t count = (m->is_checkpointed ? call_checkpointed : call_layer)(local, m, padded, outputs);
    if (m->hook_count > 0)
        module_run_hooks(local, m, MEMBER_HOOK, inputs, outputs, count);
    return scope_ok(local) ? count : 0;
}

size_t module_run(tch_scope *s, const tch_module *m, tch_tensors inputs,
                  tch_tensor *outputs[TCH_MAX_MODULE_TENSORS])
{
    SCOPE_LOCAL(local, s);
    size_t count = run(local, m, inputs, outputs);
    for (size_t i = 0; i < count; i++)
        handle_retain(outputs[i]);
    return scope_adopt_all(s, outputs, count) ? count : 0;
}

tch_tensor *module_combine(tch_scope *s, const tch_module *m, tch_tensors inputs)
{
    SCOPE_LOCAL(local, s);
    tch_tensor *outputs[TCH_MAX_MODULE_TENSORS];
    return run(local, m, inputs, outputs) > 0 ? scope_share(s, outputs[0]) : NULL;
}

tch_tensor *tch_module_forward(tch_scope *s, tch_module *m, tch_tensor *input)
{
    return enter_with_module(s, m) && tensor_check(s, input, "input") ? module_apply(s, m, input)
                                                                      : NULL;
}

tch_tensor *tch_module_forward_child(tch_scope *s, tch_module *m, const char *name,
                                     tch_tensor *input)
{
    return enter_with_module(s, m) && tensor_check(s, input, "input")
               ? module_apply(s, module_follow(s, m, MEMBER_CHILD, name), input)
               : NULL;
}

tch_tensors tch_module_forward_many(tch_scope *s, tch_module *m, tch_tensors inputs)
{
    if (!enter_with_module(s, m) || !scope_check_handles(s, inputs, HANDLE_TENSOR, "inputs"))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    tch_tensor *outputs[TCH_MAX_MODULE_TENSORS];
    size_t count = run(local, m, inputs, outputs);
    void *shared = count > 0 ? scope_share_all(s, outputs, count) : NULL;
    return LIST_OR_FAILED(tch_tensors, shared, count);
}

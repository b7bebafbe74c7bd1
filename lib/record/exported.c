/* An exported model's weights, arguments and result, as the scheduler needs them. */
#include "bridge/shortcut.h"
#include "plan/schedule/schedule.h"
#include "record/basis.h"
#include "record/source.h"

static void watch_weights(model_snapshot *model, const exported *e, bool packs_shared)
{
    tch_scope *s = model->owner;
    const program *p = &e->program;
    for (size_t i = 0; i < p->weight_count && scope_ok(s); i++) {
        const tch_tensor *t = model->inputs[p->weights[i].input].tensor;
        if (!is_schedulable(s, t, &(view){0}, &(bridge_storage_info){0}))
            continue;
        bridge_tensor *weight = t->impl;
        if (model->roles[i] == ROLE_FIXED && !packs_shared && bridge_tensor_is_shared(weight))
            model->roles[i] = ROLE_LIVE;
        bridge_watch_tensor(&s->context, model->basis->guard.watch, weight,
                            model->roles[i] != ROLE_FIXED ? BRIDGE_WATCH_PLACE
                            : packs_shared                ? BRIDGE_WATCH_WRITES
                                                          : BRIDGE_WATCH_PRIVACY);
    }
}

bool backend_read_weights(model_snapshot *model, const plan_source *source)
{
    tch_scope *s = model->owner;
    const exported *e = backend_exported_of(source->handle);
    const bridge_value *object = boxed_content(source->handle);
    model->interpreter = &e->interpreter;
    model->basis = basis_new(s);
    exported_instance instance;
    if (!scope_ok(s) || !bridge_watch_object(&s->context, model->basis->guard.watch, object) ||
        !exported_read_instance(s, e, object, &instance))
        return false;
    model->settings = instance.settings;
    model->inputs = instance.inputs;
    model->state = backend_named_tensors(s, source);
    model->is_unsupported = !bridge_defaults_to_floats();
    exported_find_roles(model, e);
    watch_weights(model, e, source->options.pack_shared_weights);
    return scope_ok(s) && bridge_watch_finish(&s->context, model->basis->guard.watch);
}

bool backend_read_arguments(tch_scope *s, const plan_source *source, const model_snapshot *model,
                            const plan_values *given, run_value *inputs)
{
    return exported_read_arguments(s, backend_exported_of(source->handle),
                                   source_model_arguments(s, source, *given),
                                   &(exported_instance){model->settings, .inputs = inputs});
}

const tch_value *backend_result_nesting(tch_scope *s, const model_snapshot *model,
                                        const run_value *outputs)
{
    return values_split(s, exported_result(s, model->interpreter->program, outputs)).nesting;
}

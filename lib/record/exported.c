/* An exported model's weights, arguments and result, as the scheduler needs them. */
#include "bridge/shortcut.h"
#include "plan/schedule/schedule.h"
#include "record/basis.h"
#include "record/source.h"

/* A file may have a second name for a buffer that the graph writes. Watching that for writes would
 * have the plan made anew for each run. */
static bool shares_storage_with_state(const model_snapshot *model, const exported *e,
                                      const void *identity)
{
    for (size_t i = 0; i < e->state_count; i++) {
        const tch_tensor *state = model->inputs[e->program.weights[e->state[i]].input].tensor;
        bridge_storage_info storage;
        if (is_schedulable(model->owner, state, &(view){0}, &storage) &&
            storage.identity == identity)
            return true;
    }
    return false;
}

static void watch_weights(model_snapshot *model, const exported *e, bool packs_shared)
{
    tch_scope *s = model->owner;
    const program *p = &e->program;
    for (size_t i = 0, state = 0; i < p->weight_count && scope_ok(s); i++) {
        tch_tensor *weight = model->inputs[p->weights[i].input].tensor;
        bool is_state = state < e->state_count && e->state[state] == i;
        state += is_state;
        model->roles[i] = is_state ? ROLE_STATE : ROLE_LIVE;
        bridge_storage_info storage;
        if (!is_schedulable(s, weight, &(view){0}, &storage)) {
            model->is_unsupported = true;
            continue;
        }
        bool is_fixed = !is_state && (packs_shared || !bridge_tensor_is_shared(weight->impl)) &&
                        !shares_storage_with_state(model, e, storage.identity);
        if (is_fixed)
            model->roles[i] = ROLE_FIXED;
        bridge_watch_tensor(&s->context, model->basis->guard.watch, weight->impl,
                            !is_fixed      ? BRIDGE_WATCH_PLACE
                            : packs_shared ? BRIDGE_WATCH_WRITES
                                           : BRIDGE_WATCH_PRIVACY);
    }
}

bool backend_read_weights(model_snapshot *model, const plan_source *source)
{
    tch_scope *s = model->owner;
    const exported *e = exported_whole(source->handle);
    const bridge_value *object = boxed_content(source->handle);
    model->interpreter = &e->interpreter;
    model->basis = basis_new(s);
    model->roles = scope_reserve(s, e->program.weight_count, sizeof *model->roles);
    exported_instance instance;
    if (!scope_ok(s) || !bridge_watch_object(&s->context, model->basis->guard.watch, object) ||
        !exported_read_instance(s, e, object, &instance))
        return false;
    model->settings = instance.settings;
    model->inputs = instance.inputs;
    model->state = backend_named_tensors(s, source);
    model->is_unsupported = !bridge_defaults_to_floats();
    watch_weights(model, e, source->options.pack_shared_weights);
    return scope_ok(s) && bridge_watch_finish(&s->context, model->basis->guard.watch);
}

bool backend_read_arguments(tch_scope *s, const plan_source *source, const model_snapshot *model,
                            const plan_values *given, run_value *inputs)
{
    return exported_read_arguments(s, exported_whole(source->handle),
                                   source_model_arguments(s, *given),
                                   &(exported_instance){model->settings, .inputs = inputs});
}

const tch_value *backend_result_nesting(tch_scope *s, const model_snapshot *model,
                                        const run_value *outputs)
{
    return values_split(s, exported_result(s, model->interpreter->program, outputs)).nesting;
}

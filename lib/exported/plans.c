/* What a plan needs to know of an exported program's weights. */
#include "backend/model.h"
#include "exported/exported.h"
#include "plan/plan.h"

tch_plan *tch_plan_from_model(tch_scope *s, tch_model *m, tch_tensors examples,
                              const tch_plan_options *options)
{
    return scope_enter(s) && scope_check_handle(s, m, HANDLE_MODEL, "m")
               ? plan_new(s, m, backend_exported_of(m) != NULL, 0, examples, options)
               : NULL;
}

tch_state *exported_state(tch_scope *s, const exported *e, const run_value *inputs)
{
    tch_state *named = tch_state_new(s);
    for (size_t i = 0; i < e->state_count; i++) {
        const program_weight *weight = &e->program.weights[e->state[i]];
        tch_state_set(s, named, weight->path, inputs[weight->input].tensor);
    }
    return scope_ok(s) ? named : NULL;
}

/* A file may have a second name for a buffer that the graph writes. Each run has to read that
 * one anew. */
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

void exported_find_roles(model_snapshot *model, const exported *e)
{
    tch_scope *s = model->owner;
    const program *p = &e->program;
    model->roles = scope_reserve(s, p->weight_count, sizeof *model->roles);
    for (size_t i = 0, state = 0; i < p->weight_count && scope_ok(s); i++) {
        bool is_state = state < e->state_count && e->state[state] == i;
        state += is_state;
        model->roles[i] = is_state ? ROLE_STATE : ROLE_LIVE;
        bridge_storage_info storage;
        if (!is_schedulable(s, model->inputs[p->weights[i].input].tensor, &(view){0}, &storage))
            model->is_unsupported = true;
        else if (!is_state && !shares_storage_with_state(model, e, storage.identity))
            model->roles[i] = ROLE_FIXED;
    }
}

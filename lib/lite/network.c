/* A model as the source of a plan. What cannot be scheduled is run one node at a time. */
#include "backend/network.h"

#include "lite/model.h"
#include "lite/storage.h"
#include "plan/recording.h"

/* Nothing that a schedule rests on can change, so one basis serves all. */
struct plan_basis {
    handle_header header;
};

static const handle_class basis_class = {.kind = HANDLE_PLAN};
static plan_basis lasting_basis = {HANDLE_STATIC(HANDLE_PLAN, &basis_class)};

bool backend_basis_holds(const plan_basis *basis)
{
    (void)basis;
    return true;
}

tch_state *backend_named_tensors(tch_scope *s, const plan_source *source)
{
    const tch_model *m = source->handle;
    return exported_state(s, m->file, m->inputs);
}

bool backend_read_weights(model_snapshot *model, const plan_source *source)
{
    const tch_model *m = source->handle;
    model->interpreter = &m->file->interpreter;
    model->basis = &lasting_basis;
    model->settings = m->settings;
    model->inputs = m->inputs;
    model->state = backend_named_tensors(model->owner, source);
    exported_find_roles(model, m->file);
    return scope_ok(model->owner);
}

static bool read_tensors(tch_scope *s, const program *p, tch_tensors given, run_value *inputs)
{
    const run_value *leaves = exported_spread_tensors(s, p, given);
    input_facts *facts = scope_reserve(s, p->parameters.leaf_count, sizeof *facts);
    for (size_t i = 0; i < p->parameters.leaf_count && scope_ok(s); i++) {
        inputs[p->input_positions[i]] = leaves[i];
        facts[i] = leaf_takes_tensor(p, i) ? (input_facts){0} : p->rules.inputs[i];
        if (leaves[i].tensor != NULL)
            exported_describe_input(s, leaves[i].tensor, &facts[i], NULL);
    }
    return scope_ok(s) && input_rules_check(s, &p->rules, &p->parameters, facts, TCH_DTYPE_DEFAULT,
                                            TCH_DTYPE_DEFAULT);
}

bool backend_read_arguments(tch_scope *s, const plan_source *source, const model_snapshot *model,
                            const plan_values *given, run_value *inputs)
{
    (void)source;
    return read_tensors(s, model->interpreter->program, given->tensors, inputs);
}

static bool check_method(tch_scope *s, const plan_source *source)
{
    return scope_require(s, source->lists_state, TCH_ERR_ARGUMENT,
                         "an exported program has no method \"%s\", only forward",
                         source->options.method);
}

/* The results of the graph that the program returns and that are tensors, in `s`. */
static tch_tensors run_program(tch_scope *s, const tch_model *m, const plan_request *request)
{
    SCOPE_LOCAL(local, s);
    const exported *e = m->file;
    const program *p = &e->program;
    tch_tensor **results = scope_reserve(s, p->result.leaf_count, sizeof(void *));
    run_value *inputs = scope_copy(local, m->inputs, p->graph.inputs.count, sizeof *inputs);
    if (results == NULL || inputs == NULL ||
        !read_tensors(local, p, request->given.tensors, inputs))
        return FAILED_LIST(tch_tensors);
    for (size_t i = 0; request->state != NULL && i < e->state_count; i++) {
        const program_weight *weight = &p->weights[e->state[i]];
        inputs[weight->input].tensor = state_find(request->state, weight->path);
    }
    const node_run top = {local, &e->interpreter, &m->settings, .top_inputs = inputs};
    const run_value *outputs = run_graph(local, &top, &p->graph, inputs);
    for (size_t i = 0; outputs != NULL && i < p->write_count; i++)
        backend_copy(local, inputs[p->writes[i].input].tensor, outputs[p->writes[i].output].tensor);
    size_t count = 0;
    for (size_t leaf = 0; outputs != NULL && leaf < p->result.leaf_count; leaf++) {
        tch_tensor *t = outputs[p->result_positions[leaf]].tensor;
        if (t != NULL)
            results[count++] = scope_share(s, backend_clone(local, t));
    }
    return scope_ok(local) && scope_ok(s) ? (tch_tensors){results, count}
                                          : FAILED_LIST(tch_tensors);
}

static uint64_t count_writes(const tch_state *state)
{
    uint64_t writes = 0;
    for (size_t i = 0; state != NULL && i < state->count; i++)
        writes += state->tensors[i]->impl->storage->writes;
    return writes;
}

plan_values backend_run_eagerly(tch_scope *local, const plan_source *source,
                                const plan_request *request, const tch_state *watched,
                                bool *is_torn)
{
    uint64_t writes = count_writes(watched);
    tch_tensors results = scope_ok(local) && check_method(local, source)
                              ? run_program(local, source->handle, request)
                              : FAILED_LIST(tch_tensors);
    *is_torn = !scope_ok(local) && count_writes(watched) != writes;
    return (plan_values){.tensors = results};
}

/* There is no recorder, so this checks the inputs, and notes that they have no schedule. */
recording *backend_record(tch_scope *s, const plan_source *source, const plan_request *request,
                          weight_store *store, const tch_state *known, bool is_managed)
{
    (void)known, (void)is_managed;
    SCOPE_LOCAL(local, s);
    const program *p = &((const tch_model *)source->handle)->file->program;
    run_value *inputs = scope_reserve(local, p->graph.inputs.count, sizeof *inputs);
    recording *r = inputs != NULL && check_method(local, source) &&
                           read_tensors(local, p, request->given.tensors, inputs)
                       ? recording_begin(local, source, request, store)
                       : NULL;
    if (r != NULL) {
        r->basis = &lasting_basis;
        r->obstacle = "has a loop, a branch or a size that depends on values, or arguments that no "
                      "schedule takes";
    }
    return recording_end(r);
}

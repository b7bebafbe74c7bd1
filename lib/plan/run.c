/* Running a plan: by replay where that can be done, and otherwise eagerly. */
#include <torchc/ops.h>

#include "bridge/autograd.h"
#include "plan/cuda_graph.h"
#include "plan/plan.h"
#include "scope/text.h"
#include "value/value.h"

enum {
    INLINE_OUTPUTS = 64
};

typedef struct {
    tch_tensors targets; /* the caller's outputs; absent for new ones */
    plan_values results; /* unless they went straight into the targets */
    bool is_in_targets;
    tch_tensor *inline_tensors[INLINE_OUTPUTS];
} plan_outputs;

static bool check_target_count(tch_scope *s, tch_tensors targets, size_t count)
{
    return scope_require(s, targets.count == count, TCH_ERR_RANGE,
                         "the plan has %zu output%s, not %zu", count, count == 1 ? "" : "s",
                         targets.count);
}

static bool check_target(tch_scope *s, tch_tensors targets, size_t i,
                         const bridge_tensor_info *wanted, bridge_tensor_info *info)
{
    return tensor_describe(s, targets.data[i], "outputs", info) &&
           scope_require(s, ints_equal(info->shape, wanted->shape), TCH_ERR_RANGE,
                         "output %zu has shape %s, but the tensor for it has %s", i,
                         text_of_ints(s, wanted->shape), text_of_ints(s, info->shape)) &&
           scope_require(s, info->dtype == wanted->dtype, TCH_ERR_TYPE,
                         "output %zu is %s, but the tensor for it is %s", i,
                         tch_dtype_name(wanted->dtype), tch_dtype_name(info->dtype));
}

/* Whether kernels can write to all of the targets as they lie. */
static bool place_targets(tch_scope *local, const graph *g, tch_tensors targets,
                          placed_tensor *placed)
{
    bool are_plain = check_target_count(local, targets, g->output_count);
    for (size_t i = 0; are_plain && i < targets.count; i++) {
        bridge_tensor_info wanted = {g->outputs[i].dtype, .shape = view_shape(&g->outputs[i])};
        bridge_tensor_info info;
        are_plain = check_target(local, targets, i, &wanted, &info) && info.data != NULL;
        placed[i] = (placed_tensor){targets.data[i]->impl, .data = are_plain ? info.data : NULL};
    }
    for (size_t i = 0; are_plain && i < targets.count; i++)
        are_plain = bridge_tensor_mark_written(&local->context, targets.data[i]->impl);
    return are_plain;
}

static replay_outcome try_replay(tch_scope *local, tch_plan *p, const graph *g,
                                 const plan_request *request, plan_outputs *out)
{
    placed_tensor inline_placed[INLINE_OUTPUTS];
    placed_tensor *placed = inline_placed;
    tch_tensor **tensors = out->inline_tensors;
    if (g->output_count > INLINE_OUTPUTS) {
        placed = scope_reserve(local, g->output_count, sizeof *placed);
        tensors = scope_reserve(local, g->output_count, sizeof(void *));
    }
    out->is_in_targets = scope_ok(local) && out->targets.count != SIZE_MAX &&
                         place_targets(local, g, out->targets, placed);
    if (!scope_ok(local) || (!out->is_in_targets && !replay_allocate(local, g, tensors, placed)))
        return REPLAY_GAVE_UP;
    out->results = (plan_values){.tensors = {tensors, g->output_count}};
    if (request->given.nesting != NULL)
        out->results.nesting = scope_share(local, g->result_nesting);
    return replay(local, &p->root->cache.workspaces, g,
                  &(replay_operands){request->inputs, p->state.placed, placed}, NULL);
}

static void replay_on_gpu(tch_scope *local, const recording *r, const plan_request *request,
                          plan_outputs *out)
{
    const graph *g = &r->graph;
    out->is_in_targets = out->targets.count != SIZE_MAX;
    bool fit = !out->is_in_targets || check_target_count(local, out->targets, g->output_count);
    for (size_t i = 0; fit && out->is_in_targets && i < g->output_count; i++) {
        bridge_tensor_info wanted = {g->outputs[i].dtype, .shape = view_shape(&g->outputs[i])};
        fit = check_target(local, out->targets, i, &wanted, &(bridge_tensor_info){0});
    }
    out->results = (plan_values){.tensors = cuda_graph_replay(local, r, request, out->targets)};
    if (request->given.nesting != NULL)
        out->results.nesting = scope_share(local, g->result_nesting);
}

static const int64_t *versions_of_state(tch_scope *s, const tch_plan *p)
{
    tch_tensor **tensors = state_tensors(s, p);
    bridge_tensor **impls =
        scope_ok(s)
            ? tensor_unwrap_all(s, (tch_tensors){tensors, p->state.count}, false, "state", NULL)
            : NULL;
    return impls != NULL ? bridge_versions(&s->context, (bridge_tensors){impls, p->state.count})
                         : NULL;
}

static void run_eagerly(tch_scope *local, tch_plan *p, plan_values given, plan_outputs *out)
{
    SCOPE_LOCAL(observer, local); /* a scope that outlasts an error of the run's */
    const int64_t *before = p->state.count > 0 ? versions_of_state(observer, p) : NULL;
    if (!scope_ok(observer))
        return;
    atomic_fetch_add_explicit(&p->eager_runs, 1, memory_order_relaxed);
    out->is_in_targets = false;
    out->results = source_run_apart(local, &p->source, given);
    if (before != NULL && !scope_ok(local)) {
        const int64_t *after = versions_of_state(observer, p);
        p->state.is_torn =
            after == NULL || memcmp(before, after, p->state.count * sizeof *after) != 0;
    }
}

static bool can_replay(tch_scope *local, tch_plan *p, const recording *r,
                       const plan_request *request)
{
    const graph *g = &r->graph;
    /* What was recorded has the model's own state built in. */
    if (r->obstacle != NULL || (p->source.state != NULL && r->model == NULL))
        return false;
    if (r->gpu_graph != NULL)
        return cuda_graph_obstacle(local, r) == NULL;
    return (g->state_count == 0 || state_place(local, g, state_for(p, r), p->state.placed)) &&
           (!g->writes_inputs ||
            replay_claim_inputs(local, g,
                                &(replay_operands){request->inputs, p->state.placed, NULL}));
}

static bool run(tch_scope *local, tch_plan *p, plan_values given, tch_tensors targets,
                plan_outputs *out)
{
    out->targets = targets;
    out->results = (plan_values){0};
    out->is_in_targets = false;
    plan_request request;
    if (!state_check_whole(local, p) || !request_read(local, given, &request))
        return false;
    cache_slot *slot = cache_enter(local, &p->root->cache, &p->root->source, &request, false);
    recording *r =
        slot != NULL && can_replay(local, p, slot->recording, &request) ? slot->recording : NULL;
    replay_outcome outcome = r != NULL ? REPLAY_DONE : REPLAY_GAVE_UP;
    if (r != NULL && r->gpu_graph != NULL)
        replay_on_gpu(local, r, &request, out);
    else if (r != NULL)
        outcome = try_replay(local, p, &r->graph, &request, out);
    if (outcome == REPLAY_TORN && p->state.count > 0)
        p->state.is_torn = true;
    if (outcome == REPLAY_GAVE_UP) {
        run_eagerly(local, p, given, out);
        /* Where only the input was bad, the eager run has failed too. */
        if (r != NULL && scope_ok(local))
            r->obstacle = "calls an operator whose shape depends on values";
    }
    if (slot != NULL)
        cache_leave(slot);
    return scope_ok(local);
}

tch_tensors tch_plan_run(tch_scope *s, tch_plan *p, tch_tensors inputs)
{
    if (!plan_enter(s, p))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    plan_outputs out;
    void *shared = run(local, p, (plan_values){.tensors = inputs}, TCH_ABSENT(tch_tensors), &out)
                       ? scope_share_all(s, out.results.tensors.data, out.results.tensors.count)
                       : NULL;
    return LIST_OR_FAILED(tch_tensors, shared, out.results.tensors.count);
}

tch_tensor *tch_plan_forward(tch_scope *s, tch_plan *p, tch_tensor *input)
{
    if (!plan_enter(s, p) || !tensor_check(s, input, "input"))
        return NULL;
    SCOPE_LOCAL(local, s);
    plan_outputs out;
    return run(local, p, (plan_values){.tensors = {&input, 1}}, TCH_ABSENT(tch_tensors), &out) &&
                   scope_require(local, out.results.tensors.count == 1, TCH_ERR_TYPE,
                                 "the plan has %zu outputs: use tch_plan_run",
                                 out.results.tensors.count)
               ? scope_share(s, out.results.tensors.data[0])
               : NULL;
}

static void copy_to_targets(tch_scope *local, tch_tensors results, tch_tensors targets)
{
    bool fit = check_target_count(local, targets, results.count);
    for (size_t i = 0; fit && i < results.count; i++) {
        bridge_tensor_info wanted;
        bridge_tensor_info info;
        fit = tensor_describe(local, results.data[i], "result", &wanted) &&
              check_target(local, targets, i, &wanted, &info);
    }
    for (size_t i = 0; fit && i < results.count; i++)
        tch_copy_(local, targets.data[i], results.data[i]);
}

tch_status tch_plan_run_into(tch_scope *s, tch_plan *p, tch_tensors inputs, tch_tensors outputs)
{
    if (plan_enter(s, p) && scope_check_handles(s, outputs, HANDLE_TENSOR, "outputs")) {
        SCOPE_LOCAL(local, s);
        plan_outputs out;
        if (run(local, p, (plan_values){.tensors = inputs}, outputs, &out) && !out.is_in_targets)
            copy_to_targets(local, out.results.tensors, outputs);
    }
    return scope_outcome(s);
}

tch_value *tch_plan_call(tch_scope *s, tch_plan *p, tch_values arguments)
{
    if (!plan_enter(s, p))
        return NULL;
    SCOPE_LOCAL(local, s);
    plan_outputs out;
    plan_values given = source_arguments(local, &p->source, arguments);
    return run(local, p, given, TCH_ABSENT(tch_tensors), &out) ? values_join(s, out.results) : NULL;
}

/* Running a plan: by replay where that can be done, and otherwise eagerly. */
#include "plan/plan.h"
#include "scope/span.h"
#include "scope/text.h"

enum {
    INLINE_STATE = 256
};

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
                                 const plan_request *request, const placed_tensor *state,
                                 plan_outputs *out)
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
                  &(replay_operands){request->inputs, state, placed}, NULL);
}

/* False if the run has to be done eagerly. */
static bool replay_on_gpu(tch_scope *local, const plan_source *source, const recording *r,
                          const plan_request *request, plan_outputs *out)
{
    SCOPE_SPAN(local, TCH_CATEGORY_PLAN, "replay");
    const graph *g = &r->graph;
    out->is_in_targets = out->targets.count != SIZE_MAX;
    bool fit = !out->is_in_targets || check_target_count(local, out->targets, g->output_count);
    for (size_t i = 0; fit && out->is_in_targets && i < g->output_count; i++) {
        bridge_tensor_info wanted = {g->outputs[i].dtype, .shape = view_shape(&g->outputs[i])};
        fit = check_target(local, out->targets, i, &wanted, &(bridge_tensor_info){0});
    }
    out->results =
        (plan_values){.tensors = backend_gpu_replay(local, r, source, request, out->targets)};
    if (request->given.nesting != NULL)
        out->results.nesting = scope_share(local, g->result_nesting);
    return out->results.tensors.count != SIZE_MAX;
}

/* The state that an eager run could write, or NULL if there is none. */
static const tch_state *state_at_risk(tch_scope *local, tch_plan *p)
{
    known_state *known = &p->root->cache.state;
    return !known->is_present      ? NULL
           : p->forked != NULL     ? p->forked
           : p->source.lists_state ? backend_named_tensors(local, &p->source)
                                   : state_learnt(local, known);
}

static void run_eagerly(tch_scope *local, tch_plan *p, const plan_request *request,
                        plan_outputs *out)
{
    if (!scope_ok(local))
        return;
    SCOPE_SPAN(local, TCH_CATEGORY_PLAN, "eager run");
    atomic_fetch_add_explicit(&p->eager_runs, 1, memory_order_relaxed);
    out->is_in_targets = false;
    bool is_torn = false;
    out->results =
        backend_run_eagerly(local, &p->root->source, request, state_at_risk(local, p), &is_torn);
    if (is_torn)
        p->is_torn = true;
}

/* Why the recording cannot serve this run, after "it"; or NULL, having placed the state. */
static const char *obstacle_to_replay(tch_scope *local, const recording *r,
                                      const plan_request *request, placed_tensor *state)
{
    const char *obstacle = recording_obstacle(local, r, request);
    if (obstacle != NULL || r->is_on_gpu)
        return obstacle;
    const graph *g = &r->graph;
    if (g->state_count > 0 && !state_place(local, r, request->state, state))
        return "uses state that was not there when the fork was made, or has another layout now";
    return g->writes_inputs &&
                   !replay_claim_inputs(local, g, &(replay_operands){request->inputs, state, NULL})
               ? "writes to a tensor that is not contiguous, or that shares memory with another"
               : NULL;
}

static bool check_may_run_eagerly(tch_scope *s, bool may, const char *obstacle)
{
    return scope_require(s, may, TCH_ERR_UNSUPPORTED,
                         "this fork cannot run eagerly, and would have to, because it %s",
                         obstacle);
}

static void run_with(tch_scope *local, tch_plan *p, recording *r, const plan_request *request,
                     bool may_run_eagerly, plan_outputs *out)
{
    static const char shape_follows_values[] = "calls an operator whose shape depends on values";
    placed_tensor inline_state[INLINE_STATE];
    placed_tensor *state = r != NULL && r->graph.state_count > INLINE_STATE
                               ? scope_reserve(local, r->graph.state_count, sizeof *state)
                               : inline_state;
    if (!scope_ok(local))
        return;
    const char *obstacle = obstacle_to_replay(local, r, request, state);
    if (obstacle != NULL) {
        if (check_may_run_eagerly(local, may_run_eagerly, obstacle))
            run_eagerly(local, p, request, out);
        return;
    }
    if (r->is_on_gpu) {
        if (replay_on_gpu(local, &p->root->source, r, request, out))
            return;
        run_eagerly(local, p, request, out);
        if (scope_ok(local))
            r->obstacle = "could not be captured on the state of each fork";
        return;
    }
    replay_outcome outcome = try_replay(local, p, &r->graph, request, state, out);
    if (LIKELY(outcome == REPLAY_DONE))
        return;
    bool has_state = r->graph.state_count > 0;
    if (outcome == REPLAY_TORN) {
        p->is_torn = p->is_torn || has_state;
    } else if (outcome == REPLAY_REFUSED &&
               (!may_run_eagerly || (has_state && p->root->cache.state.is_managed))) {
        /* An eager run would give a better message, but might write half of the state first. */
        scope_fail(local, TCH_ERR_RANGE, "an index is out of range, or an integer is divided by 0");
    } else if (check_may_run_eagerly(local, may_run_eagerly, shape_follows_values)) {
        run_eagerly(local, p, request, out);
        /* Where only the input was bad, the eager run has failed too. */
        if (scope_ok(local))
            r->obstacle = shape_follows_values;
    }
}

bool plan_run(tch_scope *local, tch_plan *p, plan_values given, tch_tensors targets,
              plan_outputs *out)
{
    out->targets = targets;
    out->results = (plan_values){0};
    out->is_in_targets = false;
    plan_request request;
    tch_plan *root = p->root;
    if ((root->cache.state.is_managed && !plan_check_whole(local, p)) ||
        !request_read(local, given, p->forked, &request))
        return false;
    bool may_run_eagerly = p->forked == NULL || root->source.lists_state;
    cache_slot *slot = cache_enter(local, &root->cache, &root->source, &request, !may_run_eagerly);
    run_with(local, p, slot != NULL ? slot->recording : NULL, &request, may_run_eagerly, out);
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
    void *shared =
        plan_run(local, p, (plan_values){.tensors = inputs}, TCH_ABSENT(tch_tensors), &out)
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
    return plan_run(local, p, (plan_values){.tensors = {&input, 1}}, TCH_ABSENT(tch_tensors),
                    &out) &&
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
        backend_copy(local, targets.data[i], results.data[i]);
}

tch_status tch_plan_run_into(tch_scope *s, tch_plan *p, tch_tensors inputs, tch_tensors outputs)
{
    if (plan_enter(s, p) && scope_check_handles(s, outputs, HANDLE_TENSOR, "outputs")) {
        SCOPE_LOCAL(local, s);
        plan_outputs out;
        if (plan_run(local, p, (plan_values){.tensors = inputs}, outputs, &out) &&
            !out.is_in_targets)
            copy_to_targets(local, out.results.tensors, outputs);
    }
    return scope_outcome(s);
}

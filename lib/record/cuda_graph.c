#include "record/cuda_graph.h"

#include <torchc/ops.h>

#include "bridge/device.h"
#include "bridge/switches.h"
#include "ops/engine_call.h"
#include "record/basis.h"
#include "runtime/random.h"

/* The first that is not the CPU, of the inputs' and the caller's. */
static bridge_device device_of(tch_scope *s, const plan_request *request, bridge_device of_caller)
{
    for (size_t i = 0; i < request->given.tensors.count; i++) {
        bridge_tensor *input = request->inputs[i].impl;
        bridge_tensor_info info;
        if (input != NULL && bridge_tensor_describe(&s->context, input, &info) &&
            info.device.type != BRIDGE_CPU)
            return info.device;
    }
    return of_caller;
}

gpu_generators gpu_generators_save(tch_scope *local, const plan_request *request)
{
    if (device_of(local, request, local->context.device).type != BRIDGE_CUDA)
        return (gpu_generators){0};
    size_t count = (size_t)bridge_gpu_count(&local->context);
    tch_tensor **states = scope_reserve(local, count, sizeof(void *));
    for (size_t i = 0; states != NULL && i < count; i++)
        states[i] = tch_generator_state(local, generator_of_gpu(local, (int)i));
    return (gpu_generators){states, states != NULL ? count : 0};
}

bool gpu_generators_restore(tch_scope *local, gpu_generators saved)
{
    bool has_moved = false;
    for (size_t i = 0; i < saved.count && scope_ok(local); i++) {
        tch_generator *g = generator_of_gpu(local, (int)i);
        if (!tch_equal(local, tch_generator_state(local, g), saved.states[i]))
            has_moved |= tch_generator_set_state(local, g, saved.states[i]) == TCH_OK;
    }
    return has_moved;
}

/* ---- Capturing ---- */

typedef struct {
    tch_scope *s;
    const plan_source *source;
    const recording *recording;
    plan_values given;
    const tch_state *forked; /* or NULL for the network's own state */
} network_run;

/* The inputs, with the next of `present` for each that is not absent. */
static plan_values substitute(tch_scope *local, plan_values given, tch_tensors present)
{
    tch_tensor **inputs =
        scope_copy(local, given.tensors.data, given.tensors.count, sizeof(void *));
    for (size_t i = 0, used = 0; inputs != NULL && scope_ok(local) && i < given.tensors.count;
         i++) {
        if (inputs[i] != tch_tensor_none())
            inputs[i] = present.data[used++];
    }
    given.tensors.data = inputs;
    return given;
}

static tch_tensors run_on(tch_scope *local, const network_run *run, tch_tensors inputs,
                          const tch_state *state)
{
    plan_values given = substitute(local, run->given, inputs);
    if (!scope_ok(local))
        return FAILED_LIST(tch_tensors);
    /* A result that was a part of a fork's state would keep that state alive. */
    return run->recording->graph.state_count > 0
               ? source_run_apart(local, run->source, given, state).tensors
               : source_run(local, run->source, given).tensors;
}

/* NULL if the recording has no state. */
static const tch_state *copy_of_state(tch_scope *local, const network_run *run)
{
    if (run->recording->graph.state_count == 0)
        return NULL;
    const tch_state *state =
        run->forked != NULL ? run->forked : backend_named_tensors(local, run->source);
    tch_state *copy = tch_state_new(local);
    for (size_t i = 0; scope_ok(local) && i < state->count; i++)
        tch_state_set(local, copy, state->names[i], tch_clone(local, state->tensors[i]));
    return copy;
}

/* Each trial starts from fresh copies. A second step might run off the end of a cache. */
static void run_trial(void *data)
{
    const network_run *run = data;
    SCOPE_LOCAL(local, run->s);
    tch_tensors given = run->given.tensors;
    tch_tensor **copies = scope_reserve(local, given.count, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; copies != NULL && i < given.count; i++) {
        /* Contiguous, as they were for the recorder. */
        if (given.data[i] != tch_tensor_none())
            copies[count++] = tch_clone_with(local, given.data[i], TCH_FORMAT_CONTIGUOUS);
    }
    run_on(local, run, (tch_tensors){copies, count}, copy_of_state(local, run));
}

/* A capture runs nothing, so it can have the real state. */
static bool run_captured(void *data, bridge_tensors inputs, bridge_tensor **outputs)
{
    const network_run *run = data;
    size_t count = run->recording->graph.output_count;
    SCOPE_LOCAL(local, run->s);
    tch_tensors results = run_on(local, run, engine_call_borrow(local, inputs), run->forked);
    if (!scope_ok(local) ||
        !scope_require(local, results.count == count, TCH_ERR_RANGE,
                       "the count of outputs changed from %zu to %zu", count, results.count))
        return false;
    for (size_t i = 0; i < results.count; i++)
        outputs[i] = bridge_tensor_retain(results.data[i]->impl);
    return true;
}

static bridge_tensors present_inputs(tch_scope *local, const plan_request *request)
{
    bridge_tensor **present = scope_reserve(local, request->given.tensors.count, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; present != NULL && i < request->given.tensors.count; i++) {
        if (request->inputs[i].impl != NULL)
            present[count++] = request->inputs[i].impl;
    }
    return (bridge_tensors){present, count};
}

/* The state that the recording uses. A fork of an exported program has all of it. */
static bridge_tensor *state_tensor(const recording *r, const plan_request *request, size_t i)
{
    return request->state != NULL ? state_find(request->state, r->state->names[i])->impl
                                  : r->state->tensors[i]->impl;
}

static bridge_tensors state_of(tch_scope *local, const recording *r, const plan_request *request)
{
    bridge_tensor **state = scope_reserve(local, r->graph.state_count, sizeof(void *));
    for (size_t i = 0; state != NULL && i < r->graph.state_count; i++)
        state[i] = state_tensor(r, request, i);
    return (bridge_tensors){state, state != NULL ? r->graph.state_count : 0};
}

static const bridge_tensor *key_of(const recording *r, const plan_request *request)
{
    return r->graph.state_count > 0 ? state_tensor(r, request, 0) : NULL;
}

static bool are_on(tch_scope *s, bridge_tensors tensors, bridge_device device)
{
    bool holds = true;
    for (size_t i = 0; holds && i < tensors.count; i++) {
        bridge_tensor_info info;
        holds = bridge_tensor_describe(&s->context, tensors.data[i], &info) &&
                devices_equal(info.device, device);
    }
    return holds;
}

static bool are_weights_on(tch_scope *s, const graph *g, bridge_device device)
{
    bool holds = true;
    FOR_EACH_NODE(n, g) {
        for (size_t i = 0; i < n->input_count; i++) {
            const graph_buffer *buffer = n->views[i].buffer;
            if (buffer != NULL && buffer->home == HOME_LIVE)
                holds = holds && are_on(s, (bridge_tensors){&buffer->tensor->impl, 1}, device);
        }
    }
    return holds;
}

static bool writes_an_argument(const graph *g)
{
    for (size_t i = 0; i < g->input_count - g->state_count; i++) {
        if (g->inputs[i].buffer != NULL && g->inputs[i].buffer->is_mutated)
            return true;
    }
    return false;
}

/* What rules out a graph on any state, after "it"; or NULL. Only a graph that is being recorded has
 * its weights at hand. */
static const char *plain_obstacle(const graph *g, const plan_request *request, bridge_device device)
{
    tch_scope *s = g->scope;
    /* A graph copies a number that it is given on the CPU, and would miss a change to it. */
    if (!are_on(s, present_inputs(s, request), device) || !are_weights_on(s, g, device))
        return "has inputs or weights on more than one device";
    if (writes_an_argument(g))
        return "uses a GPU, and writes to an input";
    const char *obstacle = bridge_graph_obstacle(device);
    return obstacle != NULL ? scope_printf(s, "uses a GPU, and %s", obstacle) : NULL;
}

/* The capture's stand-ins for its inputs get the strides of these. */
static bridge_tensors contiguous_examples(tch_scope *local, bridge_tensors inputs)
{
    tch_tensors given = engine_call_borrow(local, inputs);
    tch_tensor **examples = scope_reserve(local, given.count, sizeof(void *));
    for (size_t i = 0; examples != NULL && i < given.count; i++)
        examples[i] = tch_clone_with(local, given.data[i], TCH_FORMAT_CONTIGUOUS);
    inputs.data = scope_ok(local) ? tensor_unwrap_all(local, (tch_tensors){examples, given.count},
                                                      false, "inputs", NULL)
                                  : NULL;
    return inputs;
}

typedef struct {
    bridge_graph *captured; /* which the recording's basis owns */
    const char *obstacle;   /* if there is none, and the scope has not failed */
    bool draws;             /* from a GPU's generator */
} capture_outcome;

/* `lasting` outlives a failure of `s`, to put the GPUs' generators back. */
static capture_outcome try_capture(tch_scope *s, tch_scope *lasting, const recording *r,
                                   const plan_source *source, const plan_request *request)
{
    network_run run = {s, source, r, request->given, request->state};
    bridge_capture capture = {device_of(s, request, s->context.device),
                              present_inputs(s, request),
                              r->graph.output_count,
                              run_captured,
                              &run,
                              .state = state_of(s, r, request)};
    if (!are_on(s, capture.state, capture.device))
        return (capture_outcome){.obstacle = "has state on another device"};
    capture.examples = contiguous_examples(s, capture.examples);

    /* A first run chooses algorithms and sets up libraries, which a capture may not do. */
    gpu_generators saved = gpu_generators_save(s, request);
    run_trial(&run);
    bridge_rehearsal *rehearsal =
        scope_ok(s) ? bridge_rehearse(&s->context, capture.device, run_trial, &run) : NULL;
    capture_outcome outcome = {.draws = gpu_generators_restore(lasting, saved)};
    const char *objection = scope_ok(s) ? bridge_rehearsal_objection(rehearsal) : NULL;
    outcome.obstacle = objection != NULL ? scope_copy_text(s, objection) : NULL;
    bridge_rehearsal_free(rehearsal);
    bridge_graph *captured =
        objection == NULL && scope_ok(s) ? bridge_graph_capture(&s->context, &capture) : NULL;
    if (captured != NULL)
        outcome.captured = gpu_graphs_add(s, &r->basis->graphs, key_of(r, request), captured);
    return outcome;
}

/* Captures a graph on the request's state, in the modes of `caller`. A failure is only an obstacle,
 * whose text lies in `host`, a scope for the CPU. */
static capture_outcome capture_apart(tch_scope *host, const tch_scope *caller, const recording *r,
                                     const plan_source *source, const plan_request *request)
{
    tch_scope *s = tch_scope_open_isolated(caller);
    capture_outcome outcome = {0};
    if (scope_enter_as(s, caller->function)) {
        SCOPE_LOCAL(local, s);
        local->context.inference = local->context.grad = false;
        /* One for the CPU: a graph draws from the GPU's own generator, and from no other. */
        if (tch_scope_set_generator(local, tch_generator_new(host, 0)) == TCH_OK)
            outcome = try_capture(local, host, r, source, request);
        if (outcome.obstacle != NULL)
            outcome.obstacle = scope_copy_text(host, outcome.obstacle);
    }
    if (tch_scope_status(s) != TCH_OK)
        outcome.obstacle = scope_printf(host, "could not be captured: %s", tch_scope_message(s));
    tch_scope_close(s);
    return outcome;
}

void cuda_graph_capture(recording *r, const plan_source *source, const plan_request *request,
                        const tch_scope *caller)
{
    graph *g = &r->graph;
    r->basis->switch_settings = bridge_switch_settings();
    bridge_device device = device_of(g->scope, request, caller->context.device);
    capture_outcome outcome = {.obstacle = plain_obstacle(g, request, device)};
    if (outcome.obstacle == NULL && scope_ok(g->scope))
        outcome = capture_apart(g->scope, caller, r, source, request);
    r->is_on_gpu = r->basis->is_on_gpu = outcome.captured != NULL;
    r->basis->draws_on_gpu = outcome.draws;
    if (outcome.obstacle != NULL)
        r->obstacle = graph_copy(g, outcome.obstacle, strlen(outcome.obstacle) + 1, 1);
}

/* ---- Replaying ---- */

const char *backend_gpu_obstacle(const tch_scope *s, const recording *r)
{
    return r->basis->draws_on_gpu && s->context.generator != NULL &&
                   !bridge_generator_is_for_cpu(s->context.generator)
               ? "draws random numbers, and the scope has a generator of its own for the GPU"
               : NULL;
}

/* The graph for the request's state, which is captured at its first run; or NULL. */
static bridge_graph *graph_for(tch_scope *s, const recording *r, const plan_source *source,
                               const plan_request *request)
{
    bridge_graph *found = gpu_graphs_find(&r->basis->graphs, key_of(r, request));
    if (found != NULL)
        return found;
    gpu_graphs_prune(&r->basis->graphs);
    SCOPE_LOCAL(host, s);
    scope_make_host(host);
    return scope_ok(host) ? capture_apart(host, s, r, source, request).captured : NULL;
}

tch_tensors backend_gpu_replay(tch_scope *local, const recording *r, const plan_source *source,
                               const plan_request *request, tch_tensors targets)
{
    size_t count = r->graph.output_count;
    bool has_targets = targets.count != SIZE_MAX;
    bridge_tensors inputs = present_inputs(local, request);
    bridge_tensor **outputs = scope_reserve(local, count, sizeof(void *));
    bridge_graph *captured = scope_ok(local) ? graph_for(local, r, source, request) : NULL;
    if (captured == NULL)
        return scope_ok(local) ? TCH_ABSENT(tch_tensors) : FAILED_LIST(tch_tensors);
    for (size_t i = 0; i < count; i++)
        outputs[i] = has_targets ? targets.data[i]->impl : NULL;
    if (!bridge_graph_replay(&local->context, captured, inputs.data, outputs))
        return FAILED_LIST(tch_tensors);
    return has_targets ? targets : tensor_adopt_all(local, outputs, count);
}

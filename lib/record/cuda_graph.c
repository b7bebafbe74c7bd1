#include "record/cuda_graph.h"

#include <torchc/ops.h>

#include "bridge/device.h"
#include "ops/engine_call.h"
#include "record/basis.h"
#include "runtime/random.h"

/* The first that is not the CPU, of the inputs' and the scope's. */
static bridge_device device_of(tch_scope *s, const plan_request *request)
{
    for (size_t i = 0; i < request->given.tensors.count; i++) {
        bridge_tensor *input = request->inputs[i].impl;
        bridge_tensor_info info;
        if (input != NULL && bridge_tensor_describe(&s->context, input, &info) &&
            info.device.type != BRIDGE_CPU)
            return info.device;
    }
    return s->context.device;
}

gpu_generators gpu_generators_save(tch_scope *local, const plan_request *request)
{
    if (device_of(local, request).type != BRIDGE_CUDA)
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
    plan_values given;
    size_t output_count;
} network_run;

static void run_network(void *data)
{
    const network_run *run = data;
    SCOPE_LOCAL(local, run->s);
    if (scope_ok(local))
        source_run(local, run->source, run->given);
}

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

static bool run_captured(void *data, bridge_tensors inputs, bridge_tensor **outputs)
{
    const network_run *run = data;
    SCOPE_LOCAL(local, run->s);
    plan_values given = substitute(local, run->given, engine_call_borrow(local, inputs));
    if (!scope_ok(local))
        return false;
    tch_tensors results = source_run(local, run->source, given).tensors;
    if (!scope_ok(local) || !scope_require(local, results.count == run->output_count, TCH_ERR_RANGE,
                                           "the count of outputs changed from %zu to %zu",
                                           run->output_count, results.count))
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

static bool is_on(tch_scope *s, bridge_tensor *tensor, bridge_device device)
{
    bridge_tensor_info info;
    return bridge_tensor_describe(&s->context, tensor, &info) && devices_equal(info.device, device);
}

/* A graph copies a number that it is given on the CPU, and would miss a change to it. */
static bool is_all_on(tch_scope *s, const graph *g, bridge_tensors inputs, bridge_device device)
{
    bool holds = true;
    for (size_t i = 0; i < inputs.count; i++)
        holds = holds && is_on(s, inputs.data[i], device);
    FOR_EACH_NODE(n, g) {
        for (size_t i = 0; i < n->input_count; i++) {
            const graph_buffer *buffer = n->views[i].buffer;
            if (buffer != NULL && buffer->home == HOME_LIVE)
                holds = holds && is_on(s, buffer->tensor->impl, device);
        }
    }
    return holds;
}

/* Returns the obstacle, if it is not the scope's error. */
static const char *try_capture(tch_scope *s, recording *r, const plan_source *source,
                               const plan_request *request)
{
    bridge_device device = device_of(s, request);
    bridge_tensors inputs = present_inputs(s, request);
    if (!is_all_on(s, &r->graph, inputs, device))
        return "has inputs or weights on more than one device";
    const char *obstacle = bridge_graph_obstacle(device);
    if (obstacle != NULL)
        return scope_printf(s, "uses a GPU, and %s", obstacle);

    /* Contiguous, as they were for the recorder. */
    tch_tensors examples = engine_call_borrow(s, inputs);
    tch_tensor **copies = scope_reserve(s, examples.count, sizeof(void *));
    if (copies == NULL)
        return NULL;
    for (size_t i = 0; i < examples.count; i++)
        copies[i] = tch_clone_with(s, examples.data[i], TCH_FORMAT_CONTIGUOUS);
    examples.data = copies;
    inputs.data = scope_ok(s) ? tensor_unwrap_all(s, examples, false, "inputs", NULL) : NULL;
    network_run run = {s, source, substitute(s, request->given, examples), r->graph.output_count};

    /* A first run chooses algorithms and sets up libraries, which a capture may not do. */
    gpu_generators saved = gpu_generators_save(s, request);
    run_network(&run);
    bridge_rehearsal *rehearsal =
        scope_ok(s) ? bridge_rehearse(&s->context, device, run_network, &run) : NULL;
    r->basis->draws_on_gpu = gpu_generators_restore(r->graph.scope, saved);
    obstacle = scope_ok(s) ? bridge_rehearsal_objection(rehearsal) : NULL;
    if (obstacle != NULL)
        obstacle = scope_copy_text(s, obstacle);
    else if (scope_ok(s))
        r->basis->gpu_graph =
            bridge_graph_capture(&s->context, &(bridge_capture){device, inputs, run.output_count,
                                                                run_captured, &run, NULL});
    r->is_on_gpu = r->basis->gpu_graph != NULL;
    bridge_rehearsal_free(rehearsal);
    return obstacle;
}

void cuda_graph_capture(recording *r, const plan_source *source, const plan_request *request,
                        const tch_scope *caller)
{
    graph *g = &r->graph;
    /* Apart from the graph's scope, since a failure only makes the plan run eagerly. */
    tch_scope *s = tch_scope_open_isolated(caller);
    const char *obstacle = NULL;
    if (scope_enter_as(s, caller->function)) {
        SCOPE_LOCAL(local, s);
        local->context.inference = local->context.grad = false;
        /* One for the CPU: a graph draws from the GPU's own generator, and from no other. */
        tch_scope_set_generator(local, tch_generator_new(g->scope, 0));
        obstacle = try_capture(local, r, source, request);
        obstacle = obstacle != NULL ? scope_copy_text(g->scope, obstacle) : NULL;
    }
    if (tch_scope_status(s) != TCH_OK)
        obstacle = scope_printf(g->scope, "could not be captured: %s", tch_scope_message(s));
    tch_scope_close(s);
    if (obstacle != NULL)
        r->obstacle = graph_copy(g, obstacle, strlen(obstacle) + 1, 1);
}

/* ---- Replaying ---- */

const char *backend_gpu_obstacle(const tch_scope *s, const recording *r)
{
    return r->basis->draws_on_gpu && s->context.generator != NULL &&
                   !bridge_generator_is_for_cpu(s->context.generator)
               ? "draws random numbers, and the scope has a generator of its own for the GPU"
               : NULL;
}

tch_tensors backend_gpu_replay(tch_scope *local, const recording *r, const plan_request *request,
                               tch_tensors targets)
{
    size_t count = r->graph.output_count;
    bool has_targets = targets.count != SIZE_MAX;
    bridge_tensors inputs = present_inputs(local, request);
    bridge_tensor **outputs = scope_reserve(local, count, sizeof(void *));
    if (!scope_ok(local))
        return FAILED_LIST(tch_tensors);
    for (size_t i = 0; i < count; i++)
        outputs[i] = has_targets ? targets.data[i]->impl : NULL;
    if (!bridge_graph_replay(&local->context, r->basis->gpu_graph, inputs.data, outputs))
        return FAILED_LIST(tch_tensors);
    return has_targets ? targets : tensor_adopt_all(local, outputs, count);
}

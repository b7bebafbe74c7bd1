/* Starting and ending a recording, and telling which buffer a tensor is in. */
#include <stdarg.h>
#include <stdio.h>

#include <torchc/ops.h>
#include <torchc/random.h>

#include "backend/tensor.h"
#include "base/names.h"
#include "bridge/device.h"
#include "record/recorder.h"

enum {
    LONGEST_OBSTACLE = 200
};

bool recorder_stop(recorder *r, const char *format, ...)
{
    char *obstacle = recorder_goes_on(r) ? graph_allocate(r->graph, LONGEST_OBSTACLE, 1) : NULL;
    if (obstacle != NULL) {
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(obstacle, LONGEST_OBSTACLE, format, arguments);
        va_end(arguments);
        r->verdict.obstacle = obstacle;
    }
    return false;
}

/* A callback with state is never refused, since it can run eagerly as it is. */
static void blame_callback(recorder *r)
{
    r->verdict.is_refused |= recorder_goes_on(r) && r->has_entered_callback &&
                             !r->verdict.has_written && r->state->varying->count == 0;
}

/* False for a read within a layer, a loss or a model, which the user's code only called. */
static bool is_users_own_read(void)
{
    bridge_context *context = bridge_current_context();
    if (context == NULL)
        return false;
    const tch_scope *s = scope_of(context);
    return s->is_local ? text_after(s->function, "tch_tensor_") != NULL
                       : text_after(s->function, "tch_model_") == NULL;
}

bool recorder_stop_reading(recorder *r, const char *how)
{
    if (is_users_own_read())
        blame_callback(r);
    return recorder_stop(r, "reads the value of a tensor (%s)", how);
}

static bool is_on_cpu(tch_scope *s, bridge_tensor *tensor)
{
    bridge_tensor_info info;
    return bridge_tensor_describe(&s->context, tensor, &info) && info.device.type == BRIDGE_CPU;
}

bool recorder_look(recorder *r, bridge_tensor *tensor, traced_tensor *seen)
{
    *seen = (traced_tensor){.tensor = tensor};
    if (tensor == NULL)
        return true;
    tch_scope *s = r->graph->scope;
    seen->tag = bridge_trace_tag(&s->context, tensor);
    if (seen->tag == NULL)
        return recorder_stop(r, "uses a tensor that is sparse, quantized, nested or lazy");
    if (!view_describe(s, tensor, &seen->view))
        return recorder_stop(r, "uses a tensor of more than %d dimensions", VIEW_MAX_RANK);
    seen->view.buffer = *seen->tag;
    r->graph->uses_gpu |= !is_on_cpu(s, tensor);
    return true;
}

graph_buffer *recorder_renew(recorder *r, traced_tensor *seen, buffer_home home)
{
    bridge_storage_info storage = {0};
    bridge_storage_describe(&r->graph->scope->context, seen->tensor, &storage);
    const graph_buffer *before = *seen->tag;
    graph_buffer *buffer = graph_add_buffer(r->graph, home, storage.bytes);
    buffer->holders = before != NULL ? before->holders : 0;
    return *seen->tag = seen->view.buffer = buffer;
}

static void add_weight(recorder *r, traced_tensor *seen, bool is_trusted)
{
    tch_scope *s = r->graph->scope;
    bool is_fixed = is_on_cpu(s, seen->tensor) && !recorder_is_state(r, seen->tensor) &&
                    (is_trusted || !bridge_tensor_is_shared(seen->tensor));
    recorder_renew(r, seen, is_fixed ? HOME_CONSTANT : HOME_LIVE)->is_foreign = true;
    if (scope_require(s, array_make_room(&r->weights, r->weight_count, sizeof *r->weights),
                      TCH_ERR_MEMORY, "out of memory"))
        r->weights[r->weight_count++] =
            (recorded_weight){seen->tag, tensor_adopt(s, bridge_tensor_retain(seen->tensor))};
}

bool recorder_find(recorder *r, bridge_tensor *tensor, traced_tensor *seen)
{
    if (!recorder_look(r, tensor, seen) || tensor == NULL)
        return recorder_goes_on(r);
    bool is_trusted = r->source->options.pack_shared_weights;
    if (seen->view.buffer == NULL)
        add_weight(r, seen, is_trusted);
    const graph_buffer *buffer = seen->view.buffer;
    if (buffer->is_foreign)
        bridge_watch_tensor(&r->graph->scope->context, r->guard->watch, tensor,
                            buffer->home == HOME_LIVE ? BRIDGE_WATCH_PLACE
                            : is_trusted              ? BRIDGE_WATCH_WRITES
                                                      : BRIDGE_WATCH_PRIVACY);
    return recorder_goes_on(r);
}

void recorder_use(recorder *r, const traced_tensor *seen)
{
    graph_buffer *buffer = seen->view.buffer;
    if (buffer != NULL && buffer->tensor == NULL &&
        (buffer->home == HOME_CONSTANT || buffer->home == HOME_LIVE)) {
        graph_attach(r->graph, buffer, seen->tensor);
        buffer->holders++;
    }
}

static recorder *recorder_of(bridge_tracer *tracer)
{
    return CONTAINER_OF(tracer, recorder, tracer);
}

static bool read_elements(bridge_tracer *tracer, bridge_tensor *tensor)
{
    recorder *r = recorder_of(tracer);
    traced_tensor seen;
    if (!recorder_find(r, tensor, &seen) || view_is_constant(&seen.view))
        return recorder_goes_on(r);
    r->must_check_next_call = tracer->is_checking_arguments;
    return tracer->is_checking_arguments || recorder_stop_reading(r, "from C");
}

static void stop_tracing(bridge_tracer *tracer, const char *obstacle)
{
    recorder_stop(recorder_of(tracer), "%s", obstacle);
}

static void enter_module(bridge_tracer *tracer, const void *module)
{
    recorder *r = recorder_of(tracer);
    module_watch_add(r->graph->scope, &r->guard->modules, module);
}

static bool enter_callback(bridge_tracer *tracer)
{
    recorder *r = recorder_of(tracer);
    r->has_entered_callback = true;
    return handle_is(r->source->handle, HANDLE_CLOSURE) || r->source->options.pure_callbacks ||
           recorder_stop(r, "runs a callback, and 'pure_callbacks' is not set");
}

static void add_inputs(recorder *r)
{
    graph *g = r->graph;
    g->inputs = graph_allocate(g, r->given.tensors.count + r->state->varying->count, sizeof(view));
    for (size_t i = 0; i < r->given.tensors.count && recorder_goes_on(r); i++) {
        traced_tensor seen;
        if (recorder_look(r, r->given.tensors.data[i]->impl, &seen) && seen.tensor != NULL)
            recorder_renew(r, &seen, HOME_INPUT);
        g->inputs[g->input_count++] = seen.view;
    }
}

static void add_outputs(tch_scope *s, recorder *r, plan_values results)
{
    graph *g = r->graph;
    tch_tensors outputs = results.tensors;
    if (results.has_objects)
        recorder_stop(r, "returns an object");
    g->result_nesting = graph_keep(g, results.nesting);
    g->outputs = graph_allocate(g, outputs.count, sizeof(view));
    for (size_t i = 0; i < outputs.count && recorder_goes_on(r); i++) {
        traced_tensor seen;
        tch_tensor *output = outputs.data[i];
        if (output == tch_tensor_none())
            recorder_stop(r, "returns an undefined tensor");
        else if (recorder_is_state(r, output->impl))
            output = tch_alias(s, output); /* which, like any call, gets the shadow */
        if (output == NULL)
            return;
        if (recorder_find(r, output->impl, &seen))
            recorder_use(r, &seen);
        g->outputs[g->output_count++] = seen.view;
    }
}

/* What outlives the run is state that no replay would update, or a weight that nothing watches. */
static void check_survivor(void *state, void *tag, size_t owners)
{
    recorder *r = state;
    const graph_buffer *buffer = tag;
    if (buffer->is_foreign || owners <= buffer->holders)
        return;
    if (buffer->home == HOME_CONSTANT) {
        r->guard->is_void = true;
    } else {
        blame_callback(r);
        recorder_stop(r, "keeps a tensor that depends on its inputs");
    }
}

typedef struct {
    recorder *recorder;
    tch_scope *scope;
} traced_run;

static void run_traced(void *data)
{
    const traced_run *run = data;
    recorder *r = run->recorder;
    add_inputs(r);
    if (!recorder_goes_on(r))
        return;
    plan_values results = source_run(run->scope, r->source, r->given);
    if (r->tracer.has_exposed_memory)
        recorder_stop(r, "takes the address of a tensor's elements");
    if (scope_ok(run->scope))
        add_outputs(run->scope, r, results);
    if (scope_ok(run->scope) && recorder_goes_on(r)) {
        tch_scope_reset(run->scope);
        bridge_trace_visit_tags(check_survivor, r);
    }
}

/* Copies, so that each has a storage of its own that it fills. */
static tch_tensors copy_inputs(tch_scope *s, tch_tensors inputs)
{
    tch_tensor **copies = scope_copy(s, inputs.data, inputs.count, sizeof(void *));
    for (size_t i = 0; copies != NULL && i < inputs.count; i++) {
        if (copies[i] != tch_tensor_none())
            copies[i] = tch_clone_with(s, copies[i], TCH_FORMAT_CONTIGUOUS);
    }
    return (tch_tensors){copies, inputs.count};
}

record_verdict record(graph *g, plan_guard *guard, const plan_source *source, plan_values given,
                      recorded_state *state, const tch_scope *caller)
{
    /* Apart from the graph's scope, which outlasts an error that only ends the recording. */
    tch_scope *s = tch_scope_open_isolated(caller);
    if (scope_ok(s))
        s->context.inference = s->context.grad = false;
    recorder r = {{recorder_intercept, read_elements, stop_tracing, enter_module, enter_callback,
                   .watch = guard->watch},
                  g,
                  guard,
                  source,
                  {copy_inputs(s, given.tensors), .nesting = given.nesting},
                  state,
                  tch_state_new(g->scope),
                  .modes = &s->context};
    tch_generator *generator = tch_generator_new(s, 0);
    if (tch_scope_set_generator(s, generator) == TCH_OK && r.shadows != NULL) {
        r.random_state = bridge_generator_state(&s->context, s->context.generator);
        bridge_trace(&g->scope->context, &r.tracer, run_traced, &(traced_run){&r, s});
        bridge_tensor_release(r.random_state);
    }
    const char *message = tch_scope_message(s);
    if (!scope_ok(s) && recorder_goes_on(&r)) {
        if (r.verdict.has_written && state->defers_errors && s->status != TCH_ERR_MEMORY) {
            guard->is_void = true;
            recorder_stop(&r, "fails after a write: %s", message);
        } else {
            scope_fail(g->scope, s->status, "%s", message);
        }
    }
    /* Only an exported program can be rehearsed on a copy of its state. */
    if (g->uses_gpu && !source->lists_state && (r.verdict.has_written || state->used->count > 0))
        recorder_stop(&r, "uses a GPU, and has state or writes to an input");
    free(r.weights);
    tch_scope_close(s);
    return r.verdict;
}

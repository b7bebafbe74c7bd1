/* Activation checkpointing: repeating a computation with the modes and the random numbers that it
 * had. bridge/autograd_checkpoint.cpp does the rest. */
#include <torchc/autograd_custom.h>

#include "autograd/computation.h"
#include "runtime/modes.h"
#include "runtime/random.h"

typedef struct {
    tch_generator *generator;
    tch_tensor *state;
} random_state;

typedef struct {
    computation work;
    size_t output_count;
    tch_scope *owner; /* has the modes of the first run, and owns all the handles here */
    size_t state_count;
    random_state states[];
} checkpoint;

static void free_checkpoint(void *object)
{
    checkpoint *c = object;
    tch_scope_close(c->owner);
    free(c);
}

static void add_state(tch_scope *local, checkpoint *c, tch_generator *generator)
{
    tch_tensor *state = tch_generator_state(local, generator);
    if (state != NULL)
        c->states[c->state_count++] =
            (random_state){tch_keep(c->owner, generator), tch_keep(c->owner, state)};
}

/* The scope's generator, and that of each GPU which the scope or an input is on. */
static void add_states(tch_scope *local, checkpoint *c, tch_tensors inputs)
{
    add_state(local, c, tch_scope_generator(local));
    bool is_added[INT8_MAX + 1] = {false};
    for (size_t i = 0; i <= inputs.count && scope_ok(local); i++) {
        bridge_tensor_info info = {.device = local->context.device};
        if (i < inputs.count && is_given(inputs.data[i]))
            tensor_describe(local, inputs.data[i], "inputs", &info);
        if (info.device.type == BRIDGE_CUDA && info.device.index >= 0 &&
            !is_added[info.device.index]) {
            is_added[info.device.index] = true;
            add_state(local, c, generator_of_gpu(local, info.device.index));
        }
    }
}

/* NULL after failing. */
static checkpoint *new_checkpoint(tch_scope *local, computation work, tch_tensors inputs)
{
    checkpoint *c = malloc(sizeof *c + (inputs.count + 2) * sizeof *c->states);
    if (!scope_check_memory(local, c))
        return NULL;
    *c = (checkpoint){work, .owner = tch_scope_open_isolated(local)};
    tch_keep(c->owner, (void *)work.handle);
    add_states(local, c, inputs);
    if (!scope_ok(c->owner) && scope_ok(local))
        scope_fail(local, c->owner->status, "%s", tch_scope_message(c->owner));
    if (scope_ok(local))
        return c;
    free_checkpoint(c);
    return NULL;
}

static void repeat(tch_scope *s, const checkpoint *c, bridge_tensors inputs,
                   bridge_tensor **outputs)
{
    SCOPE_LOCAL(local, s);
    local->context = c->owner->context;
    scope_use_generator(local, c->owner->generator, c->owner->context.generator);
    scope_use_stream(local, c->owner->stream, c->owner->context.stream);
    tch_tensor **present = scope_reserve(local, c->state_count, sizeof(void *));
    for (size_t i = 0; present != NULL && i < c->state_count; i++)
        present[i] = tch_generator_state(local, c->states[i].generator);
    if (present == NULL || !scope_ok(local))
        return;

    /* Its error reaches `local` only after the generators have been put back. */
    SCOPE_LOCAL(inner, local);
    for (size_t i = 0; i < c->state_count; i++)
        tch_generator_set_state(inner, c->states[i].generator, c->states[i].state);
    tch_tensors given = engine_call_borrow(inner, inputs);
    tch_tensors results = scope_ok(inner)
                              ? c->work.run(inner, c->work.handle, given, c->work.output_count)
                              : FAILED_LIST(tch_tensors);
    for (size_t i = 0; i < c->state_count; i++)
        tch_generator_set_state(local, c->states[i].generator, present[i]);
    for (size_t i = 0; i < results.count && i < c->output_count; i++)
        outputs[i] = bridge_tensor_retain(results.data[i]->impl);
}

static void recompute(void *owner, bridge_tensors inputs, bridge_tensor **outputs,
                      bridge_outcome *outcome)
{
    tch_scope *s = engine_call_begin();
    if (scope_ok(s))
        repeat(s, owner, inputs, outputs);
    engine_call_end(s, outcome);
}

tch_tensors computation_checkpoint(tch_scope *s, computation work, tch_tensors inputs)
{
    SCOPE_LOCAL(local, s);
    bridge_checkpoint_call call = {.inputs = unwrap_tensors(local, inputs, true, "inputs")};
    if (scope_ok(local) && !tch_scope_grad(local)) {
        tch_tensors results = work.run(local, work.handle, inputs, work.output_count);
        void *shared = scope_ok(local) ? scope_share_all(s, results.data, results.count) : NULL;
        return LIST_OR_FAILED(tch_tensors, shared, results.count);
    }
    checkpoint *c = scope_ok(local) ? new_checkpoint(local, work, inputs) : NULL;
    if (c == NULL)
        return FAILED_LIST(tch_tensors);
    call.input_versions = bridge_versions(&local->context, call.inputs);
    call.mark = bridge_checkpoint_mark();
    tch_tensors results = work.run(local, work.handle, inputs, work.output_count);
    call.outputs = unwrap_tensors(local, results, true, "outputs");
    c->output_count = results.count;
    bridge_tensor **outputs =
        scope_ok(local) ? scope_reserve(s, results.count, sizeof(void *)) : NULL;
    if (outputs == NULL) {
        free_checkpoint(c);
        return FAILED_LIST(tch_tensors);
    }
    return bridge_record_checkpoint(&local->context, &call, recompute,
                                    (bridge_owner){c, free_checkpoint}, outputs)
               ? tensor_adopt_all(s, outputs, results.count)
               : FAILED_LIST(tch_tensors);
}

static tch_tensors run_closure(tch_scope *local, const void *handle, tch_tensors inputs,
                               size_t output_count)
{
    return computation_call(local, handle, inputs, output_count);
}

tch_tensors tch_autograd_checkpoint(tch_scope *s, tch_tensors inputs, size_t output_count,
                                    tch_compute_callback callback, void *context,
                                    tch_destructor destructor)
{
    closure *c = closure_new(s, callback, context, destructor);
    tch_tensors outputs =
        c != NULL && output_count_check(s, output_count)
            ? computation_checkpoint(s, (computation){run_closure, c, output_count}, inputs)
            : FAILED_LIST(tch_tensors);
    handle_release(c);
    return outputs;
}

/* Whole training steps. Steps that repeat are run as they come, then rehearsed, then captured and
 * replayed. A capture runs nothing, so each step trains once whichever way it goes. */
#include <torchc/trainer.h>

#include <pthread.h>
#include <stdio.h>

#include <torchc/ops.h>

#include "bridge/cuda_graph.h"
#include "nn/module/watch.h"
#include "ops/engine_call.h"
#include "optim/tape.h"
#include "trainer/fingerprint.h"

enum {
    MOST_OUTPUTS = 1024,
    LEAST_PATIENCE = 2,
    MOST_PATIENCE = 1 << 12,
    REPLAYS_THAT_PAY = 64, /* for a capture */
    LONGEST_REASON = 400
};

struct tch_trainer {
    handle_header header;
    tch_module *module;
    tch_optimizer *optimizer;
    closure *callback;
    size_t output_count;
    module_watch watch; /* the module as it was for the streak and the graph; or empty */

    /* The run of like steps that have not been replays. */
    uint64_t streak_fingerprint;
    int64_t streak;
    int64_t patience; /* how long a streak earns a capture; it grows while captures are wasted */
    bool is_refused;
    bridge_rehearsal *rehearsal;
    pthread_t rehearsed_on;

    bridge_graph *graph;
    uint64_t graph_fingerprint;
    void *graph_generator; /* held, so that no other has its address */
    update_tape tape;
    int64_t graph_replays;

    int64_t counters[TCH_TRAINER_CAPTURES + 1];
    bool was_replay;
    char reason[LONGEST_REASON]; /* why not */
};

static void drop_graph(tch_trainer *t)
{
    bridge_graph_free(t->graph);
    t->graph = NULL;
    handle_assign(&t->graph_generator, NULL);
    tape_clear(&t->tape);
}

static void start_streak(tch_trainer *t, uint64_t fingerprint)
{
    bridge_rehearsal_free(t->rehearsal);
    t->rehearsal = NULL;
    t->streak_fingerprint = fingerprint;
    t->streak = 0;
    t->is_refused = false;
}

static void forget_steps(tch_trainer *t)
{
    drop_graph(t);
    start_streak(t, 0);
    module_watch_clear(&t->watch);
}

static void finalize(void *object)
{
    tch_trainer *t = object;
    forget_steps(t);
    handle_release(t->callback);
    handle_release(t->optimizer);
    handle_release(t->module);
}

static const handle_class trainer_class = {.kind = HANDLE_TRAINER, .finalize = finalize};

static void set_reason(tch_trainer *t, const char *first, const char *second)
{
    snprintf(t->reason, sizeof t->reason, "%s%s", first, second);
}

tch_trainer *tch_trainer_new(tch_scope *s, tch_module *m, tch_optimizer *o, size_t output_count,
                             tch_trainer_callback callback, void *context,
                             tch_destructor destructor)
{
    closure *c = closure_new(s, callback, context, destructor);
    bool is_valid = c != NULL && scope_check_handle(s, m, HANDLE_MODULE, "m") &&
                    scope_check_handle(s, o, HANDLE_OPTIMIZER, "o") &&
                    scope_require(s, o->algorithm->rule != NULL, TCH_ERR_ARGUMENT,
                                  "%s computes the loss several times: use tch_optimizer_step_with",
                                  o->algorithm->name) &&
                    scope_require(s, output_count <= MOST_OUTPUTS, TCH_ERR_RANGE,
                                  "argument 'output_count' must be at most %d, not %zu",
                                  MOST_OUTPUTS, output_count);
    tch_trainer *t = is_valid ? scope_allocate_handle(s, &trainer_class, sizeof *t) : NULL;
    if (t == NULL) {
        handle_release(c);
        return NULL;
    }
    t->module = handle_retain(m);
    t->optimizer = handle_retain(o);
    t->callback = c;
    t->output_count = output_count;
    t->patience = LEAST_PATIENCE;
    set_reason(t, "there has been no step", "");
    return scope_adopt(s, t);
}

/* ---- The work of a step ---- */

typedef struct {
    tch_scope *s; /* has the caller's modes */
    tch_trainer *trainer;
    tch_tensors inputs;
    update_tape *tape;
    bridge_tensor **outputs; /* all NULL; receives references, unless the step fails */
} step_work;

static bool has_grads(tch_scope *s, const tch_optimizer *o)
{
    bridge_tensor *grad = NULL;
    for (size_t i = 0; i < o->slot_count && grad == NULL; i++)
        bridge_get_grad(&s->context, o->slots[i].parameter->impl, &grad);
    bridge_tensor_release(grad);
    return grad != NULL;
}

/* Returns the outputs, which `local` owns. They are detached, so the autograd graph dies here. */
static tch_tensor **call_back(tch_scope *local, const step_work *work)
{
    const tch_trainer *t = work->trainer;
    tch_tensor **outputs = scope_reserve(local, t->output_count, sizeof(void *));
    if (outputs == NULL)
        return NULL;
    memset(outputs, 0, t->output_count * sizeof(void *));
    uint64_t options = fingerprint_of_options(t->optimizer);
    tch_scope *temporary = callback_begin(tch_scope_open(local));
    tch_scope_set_grad(temporary, true);
    tch_scope_set_autocast(temporary, work->s->context.autocast);
    t->optimizer->in_callback = true;
    bool returned = scope_ok(temporary) &&
                    ((tch_trainer_callback)t->callback->function)(
                        temporary, t->module, work->inputs, outputs, t->callback->context);
    t->optimizer->in_callback = false;
    bool worked =
        callback_succeeded(temporary, returned, "the trainer") &&
        tensor_unwrap_all(temporary, (tch_tensors){outputs, t->output_count}, false, "outputs",
                          NULL) != NULL &&
        scope_require(temporary, has_grads(temporary, t->optimizer), TCH_ERR_ARGUMENT,
                      "the callback gave no parameter a gradient: it must call tch_backward") &&
        scope_require(temporary, fingerprint_of_options(t->optimizer) == options, TCH_ERR_ARGUMENT,
                      "the callback changed the optimizer's options: do that between steps");
    for (size_t i = 0; worked && i < t->output_count; i++)
        outputs[i] = tch_detach(local, outputs[i]);
    return callback_end(temporary) && scope_ok(local) ? outputs : NULL;
}

static void do_work(void *data)
{
    const step_work *work = data;
    tch_optimizer *o = work->trainer->optimizer;
    SCOPE_LOCAL(local, work->s);
    scope_make_lasting(local);
    optimizer_remove_grads(local, o);
    tch_tensor **outputs = call_back(local, work);
    if (outputs == NULL)
        return;
    update_all(local, o, work->tape);
    for (size_t i = 0; scope_ok(local) && i < work->trainer->output_count; i++)
        work->outputs[i] = bridge_tensor_retain(outputs[i]->impl);
}

/* ---- Capturing and replaying ---- */

static bool do_captured_work(void *data, bridge_tensors inputs, bridge_tensor **outputs)
{
    step_work *work = data;
    work->inputs = engine_call_borrow(work->s, inputs);
    work->outputs = outputs;
    do_work(work);
    return scope_ok(work->s);
}

static void try_capture(tch_scope *s, tch_trainer *t, bridge_device device, bridge_tensors inputs)
{
    SCOPE_LOCAL(local, s);
    step_work work = {.s = local, .trainer = t, .tape = &t->tape};
    /* Removes the gradients first, or the capture would see them die, as if the callback had
     * replaced them. */
    optimizer_remove_grads(local, t->optimizer);
    local->context.inference = false;
    if (tape_begin(local, &t->tape, t->optimizer, device))
        t->graph = bridge_graph_capture(
            &local->context, &(bridge_capture){device, inputs, t->output_count, do_captured_work,
                                               &work, .rehearsal = t->rehearsal});
    tape_end(local, &t->tape, t->optimizer);
}

/* A failure is no error, since the step can still be run as it is. */
static void capture(tch_scope *s, tch_trainer *t, bridge_device device, bridge_tensors inputs)
{
    drop_graph(t);
    t->patience = min_int(2 * t->patience, MOST_PATIENCE);
    tch_scope *attempt = tch_scope_open_isolated(s);
    if (scope_enter_as(attempt, s->function))
        try_capture(attempt, t, device, inputs);
    if (tch_scope_status(attempt) == TCH_OK) {
        t->graph_fingerprint = t->streak_fingerprint;
        t->graph_generator = handle_retain(s->generator);
        t->graph_replays = 0;
        t->counters[TCH_TRAINER_CAPTURES]++;
    } else {
        drop_graph(t);
        start_streak(t, t->streak_fingerprint);
        t->is_refused = true;
        set_reason(t, "the capture failed: ", tch_scope_message(attempt));
    }
    tch_scope_close(attempt);
}

static bool may_replay(tch_trainer *t, uint64_t fingerprint)
{
    if (t->graph == NULL || fingerprint != t->graph_fingerprint)
        return false;
    if (!bridge_graph_is_current(t->graph) || !tape_fits(&t->tape, t->optimizer))
        drop_graph(t);
    return t->graph != NULL;
}

static void replay(tch_scope *local, tch_trainer *t, bridge_tensors inputs, bridge_tensor **outputs)
{
    scope_make_lasting(local);
    start_streak(t, 0);
    if (!tape_fill_cells(local, &t->tape, t->optimizer) ||
        !bridge_graph_replay(&local->context, t->graph, inputs.data, outputs))
        return;
    tape_count_step(local, &t->tape, t->optimizer);
    if (++t->graph_replays == REPLAYS_THAT_PAY)
        t->patience = LEAST_PATIENCE;
}

/* ---- Choosing ---- */

static void rehearse(step_work *work, bridge_device device)
{
    tch_trainer *t = work->trainer;
    bridge_rehearsal_free(t->rehearsal);
    t->rehearsal = bridge_rehearse(&work->s->context, device, do_work, work);
    t->rehearsed_on = pthread_self();
    const char *objection = t->rehearsal != NULL ? bridge_rehearsal_objection(t->rehearsal) : NULL;
    if (!scope_ok(work->s)) {
        start_streak(t, 0);
    } else if (objection != NULL) {
        set_reason(t, "the step ", objection);
        start_streak(t, t->streak_fingerprint);
        t->is_refused = true;
    }
}

/* Starts afresh if the module has changed since the last step. False after failing. */
static bool follow_module(tch_scope *s, tch_trainer *t)
{
    if (!module_watch_holds(&t->watch))
        forget_steps(t);
    if (module_watch_add(s, &t->watch, t->module))
        return true;
    module_watch_clear(&t->watch);
    return false;
}

/* Returns whether it was a replay. */
static bool take_step(step_work *work, bridge_tensors inputs)
{
    tch_trainer *t = work->trainer;
    bridge_tensor_info first;
    if (!tensor_describe(work->s, t->optimizer->slots[0].parameter, "parameter", &first))
        return false;
    const char *obstacle = bridge_graph_obstacle(first.device);
    uint64_t fingerprint =
        obstacle == NULL ? fingerprint_of_step(work->s, first.device, work->inputs, t->optimizer)
                         : 0;
    if (fingerprint == 0) {
        set_reason(t,
                   obstacle != NULL
                       ? obstacle
                       : "an input is sparse, on another device or in need of a gradient",
                   "");
        do_work(work);
        return false;
    }
    if (!follow_module(work->s, t))
        return false;
    if (fingerprint != t->streak_fingerprint)
        start_streak(t, fingerprint);
    /* cuBLAS and cuDNN set themselves up for each thread, and cannot during a capture. */
    if (t->rehearsal != NULL && pthread_equal(t->rehearsed_on, pthread_self()))
        capture(work->s, t, first.device, inputs);
    if (may_replay(t, fingerprint)) {
        replay(work->s, t, inputs, work->outputs);
        return true;
    }
    if (!t->is_refused)
        set_reason(t, "too few steps in a row have had the same shapes, modes, layers and options",
                   "");
    if (!t->is_refused && ++t->streak >= t->patience)
        rehearse(work, first.device);
    else
        do_work(work);
    return false;
}

#define enter_with_trainer(s, t) (scope_enter(s) && scope_check_handle(s, t, HANDLE_TRAINER, "t"))

tch_tensors tch_trainer_step(tch_scope *s, tch_trainer *t, tch_tensors inputs)
{
    if (!enter_with_trainer(s, t) || !optimizer_check_idle(s, t->optimizer))
        return FAILED_LIST(tch_tensors);
    bridge_tensor **outputs = scope_reserve(s, t->output_count, sizeof(void *));
    if (outputs == NULL)
        return FAILED_LIST(tch_tensors);
    memset(outputs, 0, t->output_count * sizeof(void *));
    {
        SCOPE_LOCAL(local, s);
        bridge_tensor **impls = tensor_unwrap_all(local, inputs, false, "inputs", NULL);
        step_work work = {local, t, inputs, &(update_tape){0}, outputs};
        if (impls != NULL)
            t->was_replay = take_step(&work, (bridge_tensors){impls, inputs.count});
        t->counters[t->was_replay ? TCH_TRAINER_REPLAYS : TCH_TRAINER_EAGER_STEPS] +=
            scope_ok(local);
    }
    return tensor_adopt_all(s, outputs, t->output_count);
}

tch_status tch_trainer_forget(tch_scope *s, tch_trainer *t)
{
    if (enter_with_trainer(s, t) && optimizer_check_idle(s, t->optimizer)) {
        forget_steps(t);
        t->patience = LEAST_PATIENCE;
    }
    return scope_outcome(s);
}

const char *tch_trainer_describe(tch_scope *s, const tch_trainer *t)
{
    if (!enter_with_trainer(s, t))
        return NULL;
    return t->was_replay ? "replayed" : scope_printf(s, "not replayed: %s", t->reason);
}

int64_t tch_trainer_count(tch_scope *s, const tch_trainer *t, tch_trainer_counter counter)
{
    return enter_with_trainer(s, t) &&
                   scope_require(s, (size_t)counter < COUNT_OF(t->counters), TCH_ERR_ARGUMENT,
                                 "argument 'counter' is %d, which is no tch_trainer_counter",
                                 counter)
               ? t->counters[counter]
               : 0;
}

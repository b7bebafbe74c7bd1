/* Differentiable functions whose forward and backward passes are callbacks. */
#include <torchc/autograd.h>
#include <torchc/autograd_custom.h>

#include "autograd/computation.h"

struct tch_autograd_function {
    handle_header header;
    closure *forward;
    tch_autograd_callback backward, jvp;
    size_t output_count;
    char name[];
};

/* One run of one of the callbacks. */
typedef struct {
    tch_scope *owner; /* of the lists; not the lent scope, which the callback may reset */
    tch_autograd_callback callback;
    bool is_forward;
    const bool *needs_grad;
    size_t input_count;
    tch_tensors inputs; /* only in the forward pass */
    tch_tensors saved, constant, dirty;
} function_pass;

struct tch_autograd_context {
    handle_header header;
    function_pass *pass; /* NULL once the callback has returned */
};

static void finalize(void *object)
{
    handle_release(((tch_autograd_function *)object)->forward);
}

static const handle_class function_class = {.kind = HANDLE_AUTOGRAD_FUNCTION, .finalize = finalize};
static const handle_class context_class = {.kind = HANDLE_AUTOGRAD_CONTEXT};

tch_autograd_function *tch_autograd_function_new(tch_scope *s, const char *name,
                                                 size_t output_count, tch_autograd_callback forward,
                                                 tch_autograd_callback backward, void *context,
                                                 tch_destructor destructor)
{
    closure *c = closure_new(s, forward, context, destructor);
    tch_autograd_function *f = NULL;
    if (c != NULL && scope_check_pointer(s, name, "name") &&
        scope_check_pointer(s, backward, "backward") && output_count_check(s, output_count))
        f = scope_allocate_handle(s, &function_class, sizeof *f + strlen(name) + 1);
    if (f == NULL) {
        handle_release(c);
        return NULL;
    }
    f->forward = c;
    f->backward = backward;
    f->output_count = output_count;
    memcpy(f->name, name, strlen(name) + 1);
    return scope_adopt(s, f);
}

tch_status tch_autograd_function_set_jvp(tch_scope *s, tch_autograd_function *f,
                                         tch_autograd_callback jvp)
{
    if (scope_enter(s) && scope_check_handle(s, f, HANDLE_AUTOGRAD_FUNCTION, "f") &&
        scope_check_pointer(s, jvp, "jvp"))
        f->jvp = jvp;
    return scope_outcome(s);
}

/* Runs a callback in a lent scope, on results that start as tch_tensor_none(). */
static tch_tensors call(tch_scope *temporary, const tch_autograd_function *f, function_pass *pass,
                        tch_tensors given, size_t result_count)
{
    tch_tensor **results =
        scope_ok(temporary) ? scope_reserve(pass->owner, result_count, sizeof(void *)) : NULL;
    if (!scope_ok(temporary) || !scope_check_memory(temporary, results))
        return FAILED_LIST(tch_tensors);
    tch_autograd_context *self = scope_allocate_handle(temporary, &context_class, sizeof *self);
    if (self == NULL)
        return FAILED_LIST(tch_tensors);
    for (size_t i = 0; i < result_count; i++)
        results[i] = tch_tensor_none();
    self->pass = pass;
    bool returned = pass->callback(temporary, self, given, results, f->forward->context);
    self->pass = NULL;
    handle_release(self);
    return callback_succeeded(temporary, returned, f->name) ? (tch_tensors){results, result_count}
                                                            : FAILED_LIST(tch_tensors);
}

static void run_derivative(const tch_autograd_function *f, function_pass pass,
                           const bridge_backward_call *request, bridge_outcome *outcome)
{
    tch_scope *s = engine_call_begin();
    engine_call_follow_device(s, request->output_grads);
    if (scope_ok(s)) {
        SCOPE_LOCAL(local, s);
        pass.owner = local;
        pass.needs_grad = request->needed;
        pass.saved = engine_call_borrow(local, request->saved);
        tch_tensors given = engine_call_borrow(local, request->output_grads);
        tch_scope *temporary = callback_begin(tch_scope_open(local));
        bridge_tensors grads = unwrap_tensors(
            temporary, call(temporary, f, &pass, given, request->input_count), true, "grads");
        for (size_t i = 0; grads.data != NULL && i < grads.count; i++)
            request->input_grads[i] = bridge_tensor_retain(grads.data[i]);
        callback_end(temporary);
    }
    engine_call_end(s, outcome);
}

static void run_backward(void *owner, const bridge_backward_call *request, bridge_outcome *outcome)
{
    const tch_autograd_function *f = owner;
    run_derivative(f, (function_pass){.callback = f->backward, .input_count = request->input_count},
                   request, outcome);
}

static void run_jvp(void *owner, const bridge_backward_call *request, bridge_outcome *outcome)
{
    const tch_autograd_function *f = owner;
    run_derivative(f,
                   (function_pass){.callback = f->jvp, .input_count = request->output_grads.count},
                   request, outcome);
}

/* Fills `outputs` with references for the caller to own. */
static bool apply(tch_scope *s, tch_autograd_function *f, tch_tensors inputs,
                  bridge_tensor **outputs)
{
    SCOPE_LOCAL(local, s);
    bridge_forward_call forward = {.name = f->name,
                                   .jvp = f->jvp != NULL ? run_jvp : NULL,
                                   .inputs = unwrap_tensors(local, inputs, true, "inputs")};
    bool *needs_grad = scope_ok(local) ? scope_reserve(local, inputs.count, sizeof(bool)) : NULL;
    if (needs_grad == NULL)
        return false;
    for (size_t i = 0; i < inputs.count; i++)
        needs_grad[i] = tch_scope_grad(local) && inputs.data[i] != tch_tensor_none() &&
                        tch_tensor_requires_grad(local, inputs.data[i]);
    forward.input_versions = bridge_versions(&local->context, forward.inputs);

    function_pass pass = {.owner = local,
                          .callback = (tch_autograd_callback)f->forward->function,
                          .is_forward = true,
                          .needs_grad = needs_grad,
                          .input_count = inputs.count,
                          .inputs = inputs};
    tch_scope *temporary = callback_begin(tch_scope_open(local));
    tch_scope_set_grad(temporary, false);
    bool saw_tangents = bridge_see_tangents(false);
    tch_tensors results = call(temporary, f, &pass, inputs, f->output_count);
    bridge_see_tangents(saw_tangents);
    forward.outputs = unwrap_tensors(temporary, results, false, "outputs");
    forward.saved = unwrap_tensors(temporary, pass.saved, true, "tensors");
    forward.constant = unwrap_tensors(temporary, pass.constant, true, "outputs");
    forward.dirty = unwrap_tensors(temporary, pass.dirty, false, "inputs");
    bool recorded =
        scope_ok(temporary) &&
        bridge_record_function(&local->context, &forward, run_backward,
                               (bridge_owner){handle_retain(f), engine_call_release}, outputs);
    callback_end(temporary);
    return recorded;
}

tch_tensors tch_autograd_apply(tch_scope *s, tch_autograd_function *f, tch_tensors inputs)
{
    if (!scope_enter(s) || !scope_check_handle(s, f, HANDLE_AUTOGRAD_FUNCTION, "f"))
        return FAILED_LIST(tch_tensors);
    bridge_tensor **outputs = scope_reserve(s, f->output_count, sizeof(void *));
    return outputs != NULL && apply(s, f, inputs, outputs)
               ? tensor_adopt_all(s, outputs, f->output_count)
               : FAILED_LIST(tch_tensors);
}

/* ---- What the callbacks may ask of their context ---- */

static bool check_context(tch_scope *s, const tch_autograd_context *self)
{
    return scope_check_handle(s, self, HANDLE_AUTOGRAD_CONTEXT, "self") &&
           scope_require(s, self->pass != NULL, TCH_ERR_ARGUMENT,
                         "the callback that was given this context has returned");
}

static void keep_list(tch_scope *s, function_pass *pass, tch_tensors *place, tch_tensors list,
                      const char *name)
{
    if (!scope_check_handles(s, list, HANDLE_TENSOR, name) ||
        !scope_require(s, pass->is_forward, TCH_ERR_ARGUMENT,
                       "only the forward callback may do this"))
        return;
    tch_tensor **kept = scope_share_all(pass->owner, list.data, list.count);
    if (scope_check_memory(s, kept))
        *place = (tch_tensors){kept, list.count};
}

tch_status tch_autograd_save(tch_scope *s, tch_autograd_context *self, tch_tensors tensors)
{
    if (scope_enter(s) && check_context(s, self))
        keep_list(s, self->pass, &self->pass->saved, tensors, "tensors");
    return scope_outcome(s);
}

tch_status tch_autograd_mark_non_differentiable(tch_scope *s, tch_autograd_context *self,
                                                tch_tensors outputs)
{
    if (scope_enter(s) && check_context(s, self))
        keep_list(s, self->pass, &self->pass->constant, outputs, "outputs");
    return scope_outcome(s);
}

static bool is_input(const function_pass *pass, const tch_tensor *t)
{
    for (size_t i = 0; i < pass->inputs.count; i++) {
        if (pass->inputs.data[i]->impl == t->impl)
            return is_given(t);
    }
    return false;
}

tch_status tch_autograd_mark_dirty(tch_scope *s, tch_autograd_context *self, tch_tensors inputs)
{
    if (!scope_enter(s) || !check_context(s, self))
        return scope_outcome(s);
    tch_tensors dirty = TCH_EMPTY(tch_tensors);
    keep_list(s, self->pass, &dirty, inputs, "inputs");
    for (size_t i = 0; i < dirty.count && scope_ok(s); i++)
        (void)scope_require(s, is_input(self->pass, dirty.data[i]), TCH_ERR_ARGUMENT,
                            "item %zu of 'inputs' is no input of the function", i);
    if (scope_ok(s))
        self->pass->dirty = dirty;
    return s->status;
}

tch_tensors tch_autograd_saved(tch_scope *s, const tch_autograd_context *self)
{
    tch_tensor **saved = scope_enter(s) && check_context(s, self)
                             ? scope_share_all(s, self->pass->saved.data, self->pass->saved.count)
                             : NULL;
    return LIST_OR_FAILED(tch_tensors, saved, self->pass->saved.count);
}

bool tch_autograd_needs_grad(tch_scope *s, const tch_autograd_context *self, size_t input)
{
    return scope_enter(s) && check_context(s, self) &&
           scope_require(s, input < self->pass->input_count, TCH_ERR_RANGE,
                         "there is no input %zu among %zu", input, self->pass->input_count) &&
           self->pass->needs_grad[input];
}

/* Callbacks that see or replace a tensor's gradient. */
#include <pthread.h>

#include <torchc/autograd.h>
#include <torchc/autograd_custom.h>
#include <torchc/ops.h>

#include "base/code_changes.h"
#include "ops/engine_call.h"

/* The tensor keeps the handle, which is empty once removed. libtorch's own way to remove a hook
 * goes by a position that an operation in place can give to another. */
struct tch_grad_hook {
    handle_header header;
    pthread_mutex_t lock;
    closure *callback;
    bridge_weak_tensor *tensor;
    tch_tensor *values;     /* stands for a tensor that is no leaf, if that was the context */
    bool tensor_is_context; /* the callback then gets tch_grad_hook_tensor() as its context */
};

static void finalize(void *object)
{
    tch_grad_hook *hook = object;
    handle_release(hook->callback);
    handle_release(hook->values);
    bridge_weak_tensor_release(hook->tensor);
    pthread_mutex_destroy(&hook->lock);
}

static const handle_class hook_class = {.kind = HANDLE_GRAD_HOOK, .finalize = finalize};

static bridge_tensor *run_hook(void *owner, bridge_tensor *grad, bridge_outcome *outcome)
{
    tch_grad_hook *hook = owner;
    pthread_mutex_lock(&hook->lock);
    closure *c = handle_retain(hook->callback);
    pthread_mutex_unlock(&hook->lock);
    if (c == NULL)
        return NULL;

    tch_scope *s = engine_call_begin();
    engine_call_follow_device(s, (bridge_tensors){&grad, 1});
    tch_tensors given = engine_call_borrow(s, (bridge_tensors){&grad, 1});
    tch_tensor *result = given.data[0];
    tch_grad_callback callback = (tch_grad_callback)c->function;
    void *context = hook->tensor_is_context ? tch_grad_hook_tensor(s, hook) : c->context;
    bool returned = scope_ok(s) && callback(s, hook, given.data[0], &result, context);
    bridge_tensor *replacement =
        callback_succeeded(s, returned, "a gradient hook") && tensor_check(s, result, "replacement")
            ? bridge_tensor_retain(result->impl)
            : NULL;
    engine_call_end(s, outcome);
    handle_release(c);
    return replacement;
}

/* The tensor owns the hook, so a hook that owned the tensor would keep both for ever. */
static void disown_tensor(tch_scope *s, tch_grad_hook *hook, tch_tensor *t)
{
    SCOPE_LOCAL(local, s);
    if (!tch_is_leaf(local, t))
        hook->values = handle_retain(tch_detach(local, t));
    hook->tensor_is_context = true;
    tch_destructor release = hook->callback->destructor;
    hook->callback->destructor = NULL;
    /* The context's reference may be the only one, and the caller may still use the handle. */
    if (!s->is_manual)
        scope_share(s, t);
    release(t);
}

tch_grad_hook *tch_tensor_register_hook(tch_scope *s, tch_tensor *t, tch_grad_callback callback,
                                        void *context, tch_destructor destructor)
{
    closure *c = closure_new(s, callback, context, destructor);
    tch_grad_hook *hook = c != NULL && tensor_check(s, t, "t")
                              ? scope_allocate_handle(s, &hook_class, sizeof *hook)
                              : NULL;
    if (hook == NULL) {
        handle_release(c);
        return NULL;
    }
    pthread_mutex_init(&hook->lock, NULL);
    code_change_count++;
    hook->callback = c;
    hook->tensor = bridge_weak_tensor_new(t->impl);
    bridge_add_hook(&s->context, t->impl, run_hook,
                    (bridge_owner){handle_retain(hook), engine_call_release});
    if (scope_ok(s) && context == t && destructor != NULL)
        disown_tensor(s, hook, t);
    return scope_adopt(s, hook);
}

tch_tensor *tch_grad_hook_tensor(tch_scope *s, const tch_grad_hook *hook)
{
    if (!scope_enter(s) || !scope_check_handle(s, hook, HANDLE_GRAD_HOOK, "hook"))
        return NULL;
    bridge_tensor *alive = bridge_weak_tensor_lock(hook->tensor);
    return alive == NULL && hook->values != NULL ? scope_share(s, hook->values)
                                                 : tensor_adopt(s, alive);
}

tch_status tch_grad_hook_remove(tch_scope *s, tch_grad_hook *hook)
{
    if (!scope_enter(s) || !scope_check_handle(s, hook, HANDLE_GRAD_HOOK, "hook"))
        return scope_outcome(s);
    pthread_mutex_lock(&hook->lock);
    closure *c = hook->callback;
    hook->callback = NULL;
    code_change_count += c != NULL;
    pthread_mutex_unlock(&hook->lock);
    handle_release(c);
    return TCH_OK;
}

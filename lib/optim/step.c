/* Stepping an optimizer, from gradients that are there or from a callback. */
#include "bridge/autograd.h"
#include "optim/update.h"
#include "scope/span.h"

void optimizer_remove_grads(tch_scope *s, const tch_optimizer *o)
{
    for (size_t i = 0; i < o->slot_count; i++)
        bridge_set_grad(&s->context, o->slots[i].parameter->impl, NULL);
}

tch_status tch_optimizer_zero_grad(tch_scope *s, tch_optimizer *o)
{
    if (enter_with_optimizer(s, o))
        optimizer_remove_grads(s, o);
    return scope_outcome(s);
}

tch_status tch_optimizer_step(tch_scope *s, tch_optimizer *o)
{
    if (!enter_with_optimizer(s, o) || !optimizer_check_idle(s, o) ||
        !scope_require(s, o->algorithm->rule != NULL, TCH_ERR_ARGUMENT,
                       "%s computes the loss several times: use tch_optimizer_step_with",
                       o->algorithm->name))
        return scope_outcome(s);
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    update_all(local, o, NULL);
    return local->status;
}

tch_tensor *optimizer_evaluate(tch_scope *local, tch_optimizer *o, const objective *loss)
{
    if (!scope_ok(local))
        return NULL;
    optimizer_remove_grads(local, o);
    tch_scope *temporary = callback_begin(tch_scope_open(local));
    tch_scope_set_grad(temporary, true);
    tch_scope_set_autocast(temporary, loss->caller->context.autocast);
    tch_tensor *result = NULL;
    o->in_callback = true;
    bool returned = scope_ok(temporary) && loss->callback(temporary, o, &result, loss->context);
    o->in_callback = false;
    bool worked = callback_succeeded(temporary, returned, "the loss") &&
                  tensor_check(temporary, result, "loss");
    result = worked ? scope_share(local, result) : NULL;
    return callback_end(temporary) ? result : NULL;
}

tch_tensor *tch_optimizer_step_with(tch_scope *s, tch_optimizer *o, tch_loss_callback callback,
                                    void *context)
{
    if (!enter_with_optimizer(s, o) || !optimizer_check_idle(s, o) ||
        !scope_check_pointer(s, callback, "callback"))
        return NULL;
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    objective loss = {s, callback, context};
    tch_tensor *first = NULL;
    if (o->algorithm->rule == NULL) {
        SCOPE_SPAN(local, TCH_CATEGORY_OPTIMIZER, o->algorithm->name);
        first = o->algorithm->search(local, o, &loss);
    } else if ((first = optimizer_evaluate(local, o, &loss)) != NULL) {
        update_all(local, o, NULL);
    }
    return scope_ok(local) ? scope_share(s, first) : NULL;
}

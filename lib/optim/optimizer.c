/* What all optimizers share. */
#include "optim/optimizer.h"

#include <math.h>

#include <torchc/autograd.h>
#include <torchc/ops/math.h>
#include <torchc/ops/query.h>

#include "bridge/autograd.h"

static void finalize(void *object)
{
    tch_optimizer *o = object;
    for (size_t i = 0; i < o->count; i++) {
        handle_release(o->slots[i].parameter);
        for (size_t k = 0; k < OPTIMIZER_MAX_BUFFERS; k++)
            handle_release(o->slots[i].buffers[k]);
    }
}

static const handle_class optimizer_class = {.kind = HANDLE_OPTIMIZER, .finalize = finalize};

bool optimizer_check_option(tch_scope *s, double value, double limit, const char *name)
{
    return scope_require(s, value >= 0 && value < limit, TCH_ERR_RANGE,
                         "'%s' must be at least 0 and below %g, not %g", name, limit, value);
}

static bool check_parameters(tch_scope *s, tch_tensors parameters)
{
    SCOPE_LOCAL(local, s);
    if (tensor_unwrap_all(local, parameters, false, "parameters", NULL) == NULL)
        return false;
    bool trains = false;
    for (size_t i = 0; i < parameters.count; i++) {
        trains = tch_tensor_requires_grad(local, parameters.data[i]) || trains;
        if (!scope_require(local, tch_is_leaf(local, parameters.data[i]), TCH_ERR_ARGUMENT,
                           "parameter %zu is computed from others, and only a leaf can be trained",
                           i))
            return false;
    }
    tch_tensor **copy = scope_copy(local, parameters.data, parameters.count, sizeof(void *));
    return copy != NULL &&
           scope_require(local,
                         tensor_remove_repeats(local, copy, parameters.count) == parameters.count,
                         TCH_ERR_ARGUMENT, "a parameter is listed twice") &&
           scope_require(local, trains, TCH_ERR_ARGUMENT,
                         "there is nothing to train: none of the %zu parameters requires gradients",
                         parameters.count);
}

tch_optimizer *optimizer_new(tch_scope *s, optimizer_update *update, tch_tensors parameters,
                             double lr, const void *options, size_t size)
{
    if (!check_parameters(s, parameters) || !optimizer_check_option(s, lr, INFINITY, "lr"))
        return NULL;
    tch_optimizer *o =
        scope_allocate_handle(s, &optimizer_class, sizeof *o + parameters.count * sizeof *o->slots);
    if (o == NULL)
        return NULL;
    o->update = update;
    o->lr = lr;
    memcpy(&o->options, options, size);
    for (; o->count < parameters.count; o->count++)
        o->slots[o->count].parameter = handle_retain(parameters.data[o->count]);
    return scope_adopt(s, o);
}

tch_tensor *optimizer_descent(tch_scope *local, tch_tensor *parameter, tch_tensor *grad,
                              bool maximize, double weight_decay)
{
    if (maximize)
        grad = tch_neg(local, grad);
    return weight_decay != 0 ? tch_add_with(local, grad, parameter, TCH_FLOAT(weight_decay)) : grad;
}

#define enter_with_optimizer(s, o) \
    (scope_enter(s) && scope_check_handle(s, o, HANDLE_OPTIMIZER, "o"))

tch_status tch_optimizer_zero_grad(tch_scope *s, tch_optimizer *o)
{
    if (!enter_with_optimizer(s, o))
        return scope_outcome(s);
    for (size_t i = 0; i < o->count; i++)
        bridge_set_grad(&s->context, o->slots[i].parameter->impl, NULL);
    return s->status;
}

tch_status tch_optimizer_step(tch_scope *s, tch_optimizer *o)
{
    if (!enter_with_optimizer(s, o))
        return scope_outcome(s);
    for (size_t i = 0; i < o->count && scope_ok(s); i++) {
        SCOPE_LOCAL(local, s);
        scope_make_lasting(local);
        optimizer_slot *slot = &o->slots[i];
        tch_tensor *grad = tch_tensor_grad(local, slot->parameter);
        if (grad == NULL || grad == tch_tensor_none())
            continue;
        o->update(local, o, slot, grad);
        slot->steps += scope_ok(local);
    }
    return s->status;
}

double tch_optimizer_lr(tch_scope *s, tch_optimizer *o)
{
    return enter_with_optimizer(s, o) ? o->lr : NAN;
}

tch_status tch_optimizer_set_lr(tch_scope *s, tch_optimizer *o, double lr)
{
    if (enter_with_optimizer(s, o) && optimizer_check_option(s, lr, INFINITY, "lr"))
        o->lr = lr;
    return scope_outcome(s);
}

/* Stochastic gradient descent. */
#include <math.h>

#include <torchc/ops/creation.h>
#include <torchc/ops/math.h>

#include "optim/optimizer.h"

enum {
    VELOCITY
};

static const tch_sgd_options default_options = TCH_SGD_OPTIONS_INIT;

void tch_sgd_options_init(tch_sgd_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

static void update(tch_scope *local, const tch_optimizer *o, optimizer_slot *slot, tch_tensor *grad)
{
    const tch_sgd_options *sgd = &o->options.sgd;
    grad = optimizer_descent(local, slot->parameter, grad, sgd->maximize, sgd->weight_decay);
    if (sgd->momentum != 0) {
        tch_tensor **velocity = &slot->buffers[VELOCITY];
        if (*velocity == NULL)
            handle_assign(velocity, tch_clone(local, grad));
        else
            tch_add_with_(local, tch_mul_scalar_(local, *velocity, TCH_FLOAT(sgd->momentum)), grad,
                          TCH_FLOAT(1 - sgd->dampening));
        grad = sgd->nesterov ? tch_add_with(local, grad, *velocity, TCH_FLOAT(sgd->momentum))
                             : *velocity;
    }
    tch_add_with_(local, slot->parameter, grad, TCH_FLOAT(-o->lr));
}

tch_optimizer *tch_optim_sgd(tch_scope *s, tch_tensors parameters, double lr,
                             const tch_sgd_options *options)
{
    tch_sgd_options sgd = default_options;
    if (!scope_enter(s) || !scope_read_options(s, &sgd, options) ||
        !optimizer_check_option(s, sgd.momentum, INFINITY, "momentum") ||
        !optimizer_check_option(s, sgd.dampening, INFINITY, "dampening") ||
        !optimizer_check_option(s, sgd.weight_decay, INFINITY, "weight_decay") ||
        !scope_require(s, !sgd.nesterov || (sgd.momentum > 0 && sgd.dampening == 0),
                       TCH_ERR_ARGUMENT, "'nesterov' needs momentum and no dampening"))
        return NULL;
    return optimizer_new(s, update, parameters, lr, &sgd, sizeof sgd);
}

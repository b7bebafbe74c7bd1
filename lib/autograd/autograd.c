/* Requiring, computing and reading gradients. */
#include <torchc/autograd.h>

#include "bridge/autograd.h"
#include "scope/span.h"
#include "tensor/tensor.h"

static const tch_grad_options default_options = TCH_GRAD_OPTIONS_INIT;

void tch_grad_options_init(tch_grad_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

tch_status tch_tensor_set_requires_grad(tch_scope *s, tch_tensor *t, bool required)
{
    if (scope_enter(s) && tensor_check(s, t, "t"))
        bridge_set_requires_grad(&s->context, t->impl, required);
    return scope_outcome(s);
}

bool tch_tensor_requires_grad(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    return scope_enter(s) && tensor_describe(s, t, "t", &info) && info.requires_grad;
}

tch_tensor *tch_tensor_grad(tch_scope *s, tch_tensor *t)
{
    bridge_tensor *grad = NULL;
    if (!scope_enter(s) || !tensor_check(s, t, "t") ||
        !bridge_get_grad(&s->context, t->impl, &grad))
        return NULL;
    return tensor_adopt(s, grad);
}

tch_status tch_tensor_set_grad(tch_scope *s, tch_tensor *t, tch_tensor *grad)
{
    if (scope_enter(s) && tensor_check(s, t, "t") &&
        scope_check_handle(s, grad, HANDLE_TENSOR, "grad"))
        bridge_set_grad(&s->context, t->impl, grad->impl);
    return scope_outcome(s);
}

static bool unwrap(tch_scope *local, tch_tensors list, bool may_be_none, const char *name,
                   bridge_tensors *out)
{
    *out = (bridge_tensors){tensor_unwrap_all(local, list, may_be_none, name, NULL), list.count};
    return out->data != NULL && scope_require(local, may_be_none || list.count > 0,
                                              TCH_ERR_ARGUMENT, "argument '%s' is empty", name);
}

static bool prepare_pass(tch_scope *local, tch_tensors outputs, tch_tensors output_grads,
                         const tch_grad_options *given, bridge_backward_pass *pass)
{
    /* The forward pass has already chosen each step's precision. */
    local->context.autocast = TCH_DTYPE_DEFAULT;
    tch_grad_options options = default_options;
    if (!scope_read_options(local, &options, given))
        return false;
    pass->retain_graph = options.retain_graph || options.create_graph;
    pass->create_graph = options.create_graph;
    pass->allow_unused = options.allow_unused;
    return unwrap(local, outputs, false, "outputs", &pass->outputs) &&
           unwrap(local, output_grads, true, "output_grads", &pass->output_grads) &&
           scope_require(local, output_grads.count == 0 || output_grads.count == outputs.count,
                         TCH_ERR_RANGE, "there are %zu gradients for %zu outputs",
                         output_grads.count, outputs.count);
}

static void backward(tch_scope *s, tch_tensors outputs, tch_tensors output_grads,
                     const tch_grad_options *options)
{
    SCOPE_LOCAL(local, s);
    SCOPE_SPAN(local, TCH_CATEGORY_BACKWARD, "backward pass");
    bridge_backward_pass pass;
    if (prepare_pass(local, outputs, output_grads, options, &pass))
        bridge_backward(&local->context, &pass);
}

tch_status tch_backward(tch_scope *s, tch_tensor *loss)
{
    if (scope_enter(s) && tensor_check(s, loss, "loss"))
        backward(s, TCH_TENSORS(loss), TCH_EMPTY(tch_tensors), NULL);
    return scope_outcome(s);
}

tch_status tch_backward_with(tch_scope *s, tch_tensors outputs, tch_tensors output_grads,
                             const tch_grad_options *options)
{
    if (scope_enter(s))
        backward(s, outputs, output_grads, options);
    return scope_outcome(s);
}

tch_tensors tch_autograd_grad(tch_scope *s, tch_tensors outputs, tch_tensors inputs,
                              tch_tensors output_grads, const tch_grad_options *options)
{
    if (!scope_enter(s))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    SCOPE_SPAN(local, TCH_CATEGORY_BACKWARD, "backward pass");
    bridge_backward_pass pass;
    bridge_tensors by;
    if (!prepare_pass(local, outputs, output_grads, options, &pass) ||
        !unwrap(local, inputs, false, "inputs", &by))
        return FAILED_LIST(tch_tensors);
    bridge_tensor **gradients = scope_reserve(s, inputs.count, sizeof(void *));
    if (gradients == NULL || !bridge_gradients(&local->context, &pass, by, gradients))
        return FAILED_LIST(tch_tensors);
    return tensor_adopt_all(s, gradients, inputs.count);
}

void tch_autograd_set_anomaly_detection(bool enabled)
{
    bridge_set_anomaly_detection(enabled);
}

bool tch_autograd_anomaly_detection(void)
{
    return bridge_anomaly_detection();
}

const char *tch_tensor_grad_fn_name(tch_scope *s, tch_tensor *t)
{
    return scope_enter(s) && tensor_check(s, t, "t") ? bridge_grad_fn_name(&s->context, t->impl)
                                                     : NULL;
}

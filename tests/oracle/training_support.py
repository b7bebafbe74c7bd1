"""What the tests of autograd, optimizers and loaders share."""

import ctypes
import traceback

import torch
from harness import Scope, TorchcError, lib

NO_CONTEXT = None, lib.tch_destructor()
_callbacks = []  # C may call one for as long as the process lives


def callback(ctype, body):
    """A C callback that runs `body(scope, ...)`, and passes on what it raises as an error."""

    def run(s, *arguments):
        scope = Scope.__new__(Scope)
        scope.s = s
        try:
            body(scope, *arguments[:-1])
        except TorchcError as error:
            lib.tch_scope_fail(s, getattr(lib, error.status), error.message.encode())
        except Exception:
            lib.tch_scope_fail(s, lib.TCH_ERR_TORCH, traceback.format_exc().encode())
        return True

    _callbacks.append(getattr(lib, ctype)(run))
    return _callbacks[-1]


def put_tensors(scope, place, tensors):
    for i, tensor in enumerate(tensors):
        ctypes.cast(place, ctypes.POINTER(ctypes.c_void_p))[i] = scope.tensor_in(tensor)


def computation(function):
    """A tch_compute_callback from a function of a scope and tensors that returns a list of them."""

    def body(scope, given, place):
        tensors = scope.from_c("tch_tensors", given)
        with torch.set_grad_enabled(scope.scope_grad()):
            put_tensors(scope, place, function(scope, *tensors))

    return callback("tch_compute_callback", body)


def twins(*tensors):
    """Two sets of equal leaves: one for torchc and one for Python."""
    return [[t.detach().clone().requires_grad_() for t in tensors] for _ in range(2)]


def set_grads(sides, grads):
    for side in sides:
        for parameter, grad in zip(side, grads):
            parameter.grad = None if grad is None else grad.clone()


def python_optimizer(name, parameters, lr, options):
    """From torchc's spelling of the options."""
    options = dict(options)
    if "beta1" in options:
        options["betas"] = options.pop("beta1"), options.pop("beta2")
    if options.pop("strong_wolfe", False):
        options["line_search_fn"] = "strong_wolfe"
    if options.pop("decoupled_weight_decay", False):
        name = "AdamW"
    return getattr(torch.optim, name)(parameters, lr=lr, **options)

"""Fits a sample to one overload's parameters, and calls the overload in PyTorch."""

import torch
from op_samples import copied

NUMBERS = (bool, int, float, complex)
REDUCTIONS = ("none", "mean", "sum")
PLAIN_TYPES = {
    "bool": bool,
    "str": str,
    "ScalarType": torch.dtype,
    "Layout": torch.layout,
    "MemoryFormat": torch.memory_format,
    "Device": (str, torch.device),
}


class Misfit(Exception):
    pass


def fit_item(base, value):
    """Turns tensors into numbers and back, so that one sample serves many overloads."""
    is_tensor = isinstance(value, torch.Tensor)
    if base in ("Tensor", "Storage") and (is_tensor or type(value) in NUMBERS):
        return torch.as_tensor(value)
    if base in ("Scalar", "float", "int") and is_tensor and value.layout == torch.strided:
        value = value.flatten()[0].item() if value.numel() and not value.is_quantized else None
    if base == "Scalar" and type(value) is bool:
        value = int(value)  # as torch.ops does in 1.13
    accepted = {"Scalar": NUMBERS, "float": (int, float), "int": (int,)}
    if type(value) in accepted.get(base, ()):
        if type(value) is not int or abs(value) < 2**63:
            return float(value) if base == "float" else value
    elif isinstance(value, PLAIN_TYPES.get(base, ())):
        return value
    raise Misfit


def fit(param, value):
    if value is None and param.optional:
        return None
    if param.name == "reduction" and value in REDUCTIONS:
        return REDUCTIONS.index(value)
    if param.is_list and isinstance(value, (list, tuple)):
        return [
            item if item is None and param.base == "Tensor" else fit_item(param.base, item)
            for item in value
        ]
    if param.is_list and param.name == "dim":
        return [fit_item(param.base, value)]
    if param.is_list:
        raise Misfit
    return fit_item(param.base, value)


def guess(param, first):
    """For a required parameter that a sample has nothing for."""
    if param.optional:
        return None
    tensor = first if isinstance(first, torch.Tensor) else torch.ones(4, 4)
    guesses = {
        "Tensor": tensor,
        "Storage": tensor,
        "Tensor[]": [tensor, tensor],
        "Scalar": 2,
        "Scalar[]": [1, 2],
        "int": 1,
        "int[]": [1],
        "float": 0.5,
        "bool": False,
        "str": "sum",
        "ScalarType": torch.float32,
        "MemoryFormat": torch.contiguous_format,
        "Device": "cpu",
        "Stream": None,
    }
    return guesses[param.shape]


def bind(schema, sample, may_guess):
    """Arguments by name. Those of the sample that the overload has no use for are left out."""
    positional, keywords = sample
    bound = {}
    for position, param in enumerate(schema.inputs):
        if position < len(positional):
            bound[param.name] = fit(param, positional[position])
        elif param.name in keywords and param.base != "Generator":
            bound[param.name] = fit(param, keywords[param.name])
        elif param.default is None:
            if not may_guess and param.base != "Generator":
                raise Misfit
            bound[param.name] = guess(param, positional[0] if positional else None)
    return bound


def overload_of(schema):
    """None if this PyTorch lacks it."""
    try:
        return getattr(getattr(torch.ops.aten, schema.name), schema.overload or "default")
    except (AttributeError, RuntimeError):
        return None


def run(schema, bound):
    """The result, and the arguments as the call left them."""
    op = overload_of(schema)
    arguments = {name: copied(value) for name, value in bound.items()}
    known = [argument.name for argument in op._schema.arguments]
    keywords = {}
    for position, param in enumerate(schema.params):
        if param.name not in arguments:
            continue
        value = arguments[param.name]
        if param.base == "Storage":
            value = (
                value.storage()._untyped_storage
                if hasattr(value, "untyped_storage")
                else value.storage().untyped()
            )
        is_renamed = param.name not in known and len(known) == len(schema.params)
        keywords[known[position] if is_renamed else param.name] = value
    positional = [keywords.pop("self")] if known[:1] == ["self"] else []
    torch.manual_seed(1)
    return op._op(*positional, **keywords), arguments

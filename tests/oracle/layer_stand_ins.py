"""PyTorch's layers, or their definitions where the PyTorch in use is too old to have them."""

import inspect

import torch
import torch.nn.functional as F
from torch import nn


def rms_norm(x, shape, weight=None, eps=None):
    if hasattr(F, "rms_norm"):
        return F.rms_norm(x, shape, weight, eps)
    assert list(x.shape[-len(shape) :]) == list(shape)
    mean_square = x.square().mean(list(range(-len(shape), 0)), keepdim=True)
    y = x / (mean_square + (torch.finfo(x.dtype).eps if eps is None else eps)).sqrt()
    return y if weight is None else y * weight


def attention(query, key, value, mask=None, p=0.0, is_causal=False, scale=None):
    if hasattr(F, "scaled_dot_product_attention"):
        return F.scaled_dot_product_attention(query, key, value, mask, p, is_causal, scale=scale)
    scores = query @ key.transpose(-2, -1) * (scale or query.size(-1) ** -0.5)
    mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril() if is_causal else mask
    if mask is not None:
        scores = scores + (mask.float().log() if mask.dtype == torch.bool else mask)
    return F.dropout(scores.softmax(-1), p) @ value


def lp_pool3d(x, norm_type, kernel_size, stride=None, ceil_mode=False):
    if hasattr(F, "lp_pool3d"):
        return F.lp_pool3d(x, norm_type, kernel_size, stride, ceil_mode)
    mean = F.avg_pool3d(x**norm_type, kernel_size, stride, 0, ceil_mode)
    return (mean * torch.tensor(kernel_size).expand(3).prod()) ** (1 / norm_type)


class RMSNorm(nn.Module):
    def __init__(self, shape, eps=None, elementwise_affine=True, dtype=None):
        super().__init__()
        self.shape, self.eps = shape, eps
        self.weight = nn.Parameter(torch.ones(shape, dtype=dtype)) if elementwise_affine else None

    def forward(self, x):
        return rms_norm(x, self.shape, self.weight, self.eps)


def wrapping(function):
    class Wrapper(nn.Module):
        def __init__(self, *arguments, **keywords):
            super().__init__()
            self.forward = lambda x: function(x, *arguments, **keywords)

    return Wrapper


def padding(dims, mode):
    return wrapping(lambda x, n: F.pad(x, (n,) * 2 * dims if isinstance(n, int) else n, mode))


STAND_INS = {"RMSNorm": RMSNorm, "LPPool3d": wrapping(lp_pool3d)}
STAND_INS |= {f"ZeroPad{d}d": padding(d, "constant") for d in (1, 3)}
STAND_INS |= {f"CircularPad{d}d": padding(d, "circular") for d in (1, 2, 3)}


def python_class(name):
    return getattr(nn, name, None) or STAND_INS[name]


def make(name, arguments=(), keywords=()):
    """An argument that is a tuple starting with a class's name stands for that layer."""

    def convert(value):
        is_layer = isinstance(value, tuple) and isinstance(value[0], str)
        return make(*value) if is_layer else value

    arguments = [convert(value) for value in arguments]
    keywords = {key: convert(value) for key, value in dict(keywords).items()}
    known = inspect.signature(python_class(name).__init__).parameters
    if "bias" not in keywords or "bias" in known or "kwargs" in known:
        return python_class(name)(*arguments, **keywords)

    assert keywords.pop("bias") is False
    layer = python_class(name)(*arguments, **keywords)
    for module in layer.modules():
        for member in ("bias", "in_proj_bias"):
            if hasattr(module, member):
                setattr(module, member, None)
    layer.draws_differently = "Transformer" in name
    return layer

"""Extreme numbers, and how results on them are judged."""

import copy
import math

import torch

NOT_FINITE = (math.inf, -math.inf, math.nan)
MARKERS = (-9999, 2.0**63, 1e37, *NOT_FINITE)


def every_size():
    """Floats of every exponent, and more of those where e^x overflows or underflows."""
    patterns = torch.arange(-(2**31), 2**31, 65521).int().view(torch.float32)
    edges = torch.tensor([0, 2.0**-149, 2.0**-126, torch.finfo().max, math.inf])
    return torch.cat([patterns, torch.linspace(-110, 110, 30001), edges, -edges])


def marked(x, marker, across):
    """Copies of x with the marker at a corner, at an edge, inside, and along one dimension."""
    middle = [size // 2 for size in x.shape]
    line = middle.copy()
    # Not all of it: PyTorch's norms give only rounding errors for equal numbers of this size.
    line[across] = slice(1, None)
    for place in [0] * x.dim(), [*middle[:-1], 0], middle, line:
        y = x.detach().clone()
        y[tuple(place)] = marker
        yield y


def in_float64(layer):
    return copy.deepcopy(layer).double()


def distance(a, b):
    is_same = (a == b) | (a.isnan() & b.isnan())
    return (a.double() - b.double()).abs().nan_to_num(math.inf, math.inf).masked_fill(is_same, 0)


def assert_as_good(actual, references, tolerance):
    """Each element is near that of one of PyTorch's results, such as those in float32 and float64.
    Any will do, because they overflow in different places, though the true result would fit."""
    least = torch.stack([distance(actual, other.float()) for other in references]).amin(0)
    bad = least > torch.as_tensor(tolerance).nan_to_num(0, 0)
    assert not bad.any(), (
        f"{int(bad.sum())} of {bad.numel()} are wrong. At {bad.nonzero()[0].tolist()} is "
        f"{actual[bad][0]:.9g}, not {[other[bad][0].item() for other in references]}"
    )


def assert_all_as_good(*sides):
    """Each side is a list: ours, PyTorch's in float64, and its others. Sums may cancel, so the
    tolerance is a share of a tensor's largest element, or a few times PyTorch's largest error."""
    assert len({len(side) for side in sides}) == 1
    for actual, exact, *others in zip(*sides):
        size = exact.float().nan_to_num(0, 0, 0).abs().max().clamp_min(1)
        if size > 1e37:  # whether such sums overflow depends on the order of their terms
            actual = actual.where(actual.isfinite(), exact.float())
        error = max(distance(other, exact).nan_to_num(0, 0).max() for other in others)
        assert_as_good(actual, [exact, *others], 1e-4 * size + 16 * error)

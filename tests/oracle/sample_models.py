"""Models that use every kind of value and of class member."""

import enum
from typing import Dict, List, NamedTuple, Optional, Tuple, Union  # noqa: UP035 (TorchScript 1.13)

import torch
import torchscript
from torch import nn

# ruff: noqa: UP006


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Box(NamedTuple):
    size: float
    corners: torch.Tensor


@torchscript.script
class Tally:
    def __init__(self, count: int):
        self.count = count

    @property
    def doubled(self) -> int:
        return 2 * self.count


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 2)
        self.norm = nn.BatchNorm1d(2)
        self.raw_scale = 2.0

    @property
    def scale(self) -> float:
        return self.raw_scale

    @scale.setter
    def scale(self, value: float):
        self.raw_scale = abs(value)

    def forward(self, x):
        return self.norm(self.linear(x)) * self.scale


class Net(nn.Module):
    __constants__ = ("version",)

    def __init__(self):
        super().__init__()
        self.inner = Scaled()
        self.offset = nn.Parameter(torch.randn(2))
        self.tally = Tally(4)
        self.labels = ["cat", "dog"]
        self.version = 3

    @property
    def width(self) -> int:
        return self.offset.numel()

    def forward(self, x):
        return self.inner(x) + self.offset

    @torch.jit.export
    def simple(self, b: bool, n: int, z: complex, d: torch.device, x: float = 0.5, text: str = "t"):
        return not b, n + 1, z * z, d, x * 2, text + "!", None

    @torch.jit.export
    def nested(
        self,
        table: Dict[str, List[torch.Tensor]],
        pair: Tuple[int, Optional[float]],
        either: Union[int, str],
        empty: List[str],
    ):
        return {key: torch.stack(items) for key, items in table.items()}, [pair], either, len(empty)

    @torch.jit.export
    def named(self, box: Box, colour: Colour, tally: Tally):
        other = Colour.BLUE if colour == Colour.RED else Colour.RED
        return Box(box.size + 1, box.corners), other, Tally(tally.doubled)

    @torch.jit.export
    def split(self, x, y):
        return {"sum": x + y, "product": x * y}


def double_input(module, inputs: Tuple[torch.Tensor]) -> torch.Tensor:
    return inputs[0] * 2


def negate_output(module, inputs: Tuple[torch.Tensor], output: torch.Tensor) -> torch.Tensor:
    return -output

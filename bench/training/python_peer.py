"""The work of cases.h in PyTorch, written for speed. Usage: python_peer.py DATA-FOLDER"""

import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import torch
from torch import Tensor, nn

IMAGES, IMAGE_BATCH, SEQUENCE_BATCH = 12800, 64, 32
LENGTH, SYMBOLS, WIDTH, HEADS, LAYERS = 64, 96, 128, 4, 2
VERSION = tuple(int(part) for part in torch.__version__.split(".")[:2])
FUSED: dict[str, Any] = {"fused": True} if VERSION >= (2, 4) else {"foreach": True}


def report(name: str, work: Callable[[], object], runs: int = 1, rounds: int = 9) -> None:
    print(name, "Python", min(timeit.repeat(work, number=runs, repeat=rounds)) / runs, sep="\t")


def cnn() -> nn.Module:
    def block(channels: int, out: int) -> nn.Module:
        convolution = nn.Conv2d(channels, out, 3, padding=1)
        return nn.Sequential(convolution, nn.BatchNorm2d(out), nn.ReLU(), nn.MaxPool2d(2))

    head = nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)
    return nn.Sequential(block(1, 16), block(16, 32), *head)


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(x)[0]


class Attending(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, dropout=0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, LAYERS)
        self.mask = nn.Transformer.generate_square_subsequent_mask(LENGTH)
        self.hints = {"is_causal": True} if VERSION >= (2, 0) else {}

    def forward(self, x: Tensor) -> Tensor:
        return self.encoder(x, self.mask, **self.hints)


def time_epoch(name: str, net: nn.Module, inputs: Tensor, targets: Tensor, batch: int) -> None:
    optimizer = torch.optim.AdamW(net.parameters(), 1e-3, **FUSED)

    def train(order: Tensor) -> None:
        for indices in order.split(batch):
            optimizer.zero_grad(set_to_none=True)
            scores = net(inputs.index_select(0, indices)).flatten(0, -2)
            nn.functional.cross_entropy(scores, targets[indices].flatten()).backward()
            optimizer.step()

    train(torch.arange(batch))
    report(name, lambda: train(torch.randperm(len(inputs))), rounds=1)


def time_sequences(name: str, middle: nn.Module, count: int) -> None:
    net = nn.Sequential(nn.Embedding(SYMBOLS, WIDTH), middle, nn.Linear(WIDTH, SYMBOLS))
    inputs, targets = torch.randint(SYMBOLS, (2, count, LENGTH))
    time_epoch(f"epoch, {name}, {count:,} sequences", net, inputs, targets, SEQUENCE_BATCH)


def time_steps(size: int, runs: int) -> None:
    parameters = [torch.randn(size, requires_grad=True) for _ in range(20)]
    for parameter in parameters:
        parameter.grad = torch.randn(size)
    for optimizer in (
        torch.optim.SGD(parameters, 1e-3, momentum=0.9, **FUSED),
        torch.optim.AdamW(parameters, 1e-3, **FUSED),
        torch.optim.Adagrad(parameters, 1e-3, **FUSED),
        torch.optim.RMSprop(parameters, 1e-3, foreach=size < 1000),
    ):
        report(f"{type(optimizer).__name__} step, 20 x {size:,}", optimizer.step, runs)


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    pixels = numpy.fromfile(
        folder / "train-images-idx3-ubyte", numpy.uint8, IMAGES * 784, offset=16
    )
    classes = numpy.fromfile(folder / "train-labels-idx1-ubyte", numpy.uint8, IMAGES, offset=8)
    images = torch.from_numpy(pixels).view(-1, 1, 28, 28) / 255
    labels = torch.from_numpy(classes).long()
    time_epoch("epoch, CNN, 12,800 images", cnn(), images, labels, IMAGE_BATCH)
    time_sequences("LSTM", Recurrent(), 3200)
    time_sequences("transformer", Attending(), 1600)

    rows = torch.utils.data.TensorDataset(images, labels)
    loader = torch.utils.data.DataLoader(rows, IMAGE_BATCH, shuffle=True)
    report("loader, 12,800 examples from a callback", lambda: sum(1 for _ in loader))
    time_steps(100, runs=100)
    time_steps(100_000, runs=3)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""The work of ranks.c in PyTorch on Gloo. Usage: mpirun -n 2 python_peer.py DATA-FOLDER NEW-FILE"""

import gzip
import os
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed, nn

RANK = int(os.environ["OMPI_COMM_WORLD_RANK"])
STEPS, WIDTH = 20, 1024
HAS_FUSED = tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 4)


def report(name: str, who: str, work: Callable[[], object], runs: int) -> None:
    seconds = min(timeit.repeat(work, number=runs, repeat=9)) / runs
    if RANK == 0:
        print(name, who, seconds, sep="\t")


def cnn() -> nn.Module:
    layers: list[nn.Module] = []
    for channels, out in (1, 16), (16, 32):
        layers += nn.Conv2d(channels, out, 3, padding=1, bias=False), nn.BatchNorm2d(out)
        layers += nn.MaxPool2d(2), nn.ReLU()
    head = nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Dropout(0.2), nn.Linear(128, 10)
    return nn.Sequential(*layers, nn.Flatten(), *head)


def perceptron() -> nn.Module:
    hidden = nn.Linear(784, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(WIDTH, 10))


def time_training(name: str, net: nn.Module, images: Tensor, labels: Tensor, batch: int) -> None:
    net = nn.parallel.DistributedDataParallel(net, gradient_as_bucket_view=True, static_graph=True)
    fastest: dict[str, Any] = {"fused" if HAS_FUSED else "foreach": True}
    optimizer = torch.optim.AdamW(net.parameters(), 1e-3, **fastest)
    batches = iter(torch.randperm(len(labels))[RANK::2].split(batch // 2))

    def step() -> None:
        chosen = next(batches)
        optimizer.zero_grad(set_to_none=True)
        scores = net(images.index_select(0, chosen) / 255)
        nn.functional.cross_entropy(scores, labels[chosen]).backward()
        optimizer.step()

    report(name, "DDP on Gloo", step, STEPS)


def time_all_reduce(name: str, count: int, runs: int) -> None:
    t = torch.zeros(count)
    report(name, "Gloo", lambda: distributed.all_reduce(t), runs)


def load(path: Path, header: int) -> Tensor:
    return torch.frombuffer(gzip.decompress(path.read_bytes()), dtype=torch.uint8, offset=header)


def main(folder: Path, store: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    distributed.init_process_group("gloo", f"file://{store}", rank=RANK, world_size=2)
    images = load(folder / "train-images-idx3-ubyte.gz", 16).view(-1, 1, 28, 28)
    labels = load(folder / "train-labels-idx1-ubyte.gz", 8).long()
    time_training("step on two ranks, CNN, batch 64", cnn(), images, labels, 64)
    time_training("step on two ranks, MLP 1024 x 2, batch 256", perceptron(), images, labels, 256)
    time_all_reduce("all-reduce, 16 floats", 16, 200)
    time_all_reduce("all-reduce, 1 MB", 250_000, 20)
    time_all_reduce("all-reduce, 64 MB", 16_000_000, 1)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])

"""Writes the benchmark's files, or times PyTorch and the safetensors package on them."""

import ctypes
import os
import sys
import timeit
from collections.abc import Callable, Iterable
from functools import partial

import safetensors.torch
import torch

SIZES = {  # the title, the count of tensors and the elements of each
    "small": ("10 small tensors", 10, 16),
    "10000": ("10,000 tensors", 10_000, 16),
    "100000": ("100,000 tensors", 100_000, 16),
    "large": ("500 MB", 125, 1_000_000),
}
ONE = "layer.60.weight"
State = dict[str, torch.Tensor]


def write_files() -> None:
    for size, (_, count, elements) in SIZES.items():
        state = {f"layer.{i}.weight": torch.rand(elements) for i in range(count)}
        torch.save(state, f"{size}.pt")
        safetensors.torch.save_file(state, f"{size}.safetensors")
    torch.save(state, "large.old.pt", _use_new_zipfile_serialization=False)
    if hasattr(getattr(torch, "_inductor", None), "aoti_compile_and_package"):
        nn = torch.nn
        net = nn.Sequential(
            nn.Linear(32, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 8)
        )
        program = torch.export.export(net.eval(), (torch.rand(1, 32),))
        torch._inductor.aoti_compile_and_package(program, package_path="narrow.pt2")
    os.sync()


def report(action: str, size: str, ending: str, who: str, work: Callable[[], object]) -> None:
    tries = {"small": 100, "100000": 1}.get(size, 3)
    seconds = min(timeit.repeat(work, number=1, repeat=tries))
    print(f"{action} .{ending}, {SIZES[size][0]}", who, seconds, sep="\t")


def load_and_sum(load: Callable[[], State], names: Iterable[str] = ()) -> None:
    state = load()
    for name in names or state:
        state[name].sum()


def save_to_disk(save: Callable[[State, str], None], state: State, path: str) -> None:
    """With the fsync that makes torchc's saving safe from a power cut."""
    save(state, path)
    with open(path, "rb") as file:
        os.fsync(file.fileno())


def one_of_safetensors() -> State:
    with safetensors.safe_open("large.safetensors", "pt") as file:
        return {ONE: file.get_tensor(ONE)}


def time_peers() -> None:
    torch.set_num_threads(1)
    # Without weights_only, torch.load is faster, since it can use the unpickler written in C.
    torch_load = partial(torch.load, weights_only=False)
    peers = {
        "pt": ("torch.load", torch_load, "torch.save", torch.save),
        "safetensors": (
            "safetensors",
            safetensors.torch.load_file,
            "safetensors",
            safetensors.torch.save_file,
        ),
    }
    for ending, (loader, load, saver, save) in peers.items():
        for size in SIZES:
            opened = partial(load, f"{size}.{ending}")
            report(
                "load",
                size,
                ending,
                loader,
                partial(load_and_sum, opened) if size == "large" else opened,
            )
            if size in ("10000", "large"):
                state = {name: tensor.clone() for name, tensor in opened().items()}
                report(
                    "save",
                    size,
                    ending,
                    saver,
                    partial(save_to_disk, save, state, f"saved.{ending}"),
                )

    mapped = partial(safetensors.torch.load_file, "large.safetensors")
    report("map", "large", "safetensors", "safetensors", partial(load_and_sum, mapped))
    whole = partial(torch_load, "large.pt")
    report("copy", "large", "pt", "torch.load", partial(load_and_sum, whole))
    if torch.__version__ >= "2.1":
        mapped = partial(whole, mmap=True)
        report("map", "large", "pt", "with mmap", partial(load_and_sum, mapped))
        report("1 tensor of", "large", "pt", "with mmap", partial(load_and_sum, mapped, [ONE]))
    report(
        "1 tensor of",
        "large",
        "safetensors",
        "safetensors",
        partial(load_and_sum, one_of_safetensors),
    )
    report(
        "load",
        "large",
        "old.pt",
        "torch.load",
        partial(load_and_sum, partial(torch_load, "large.old.pt")),
    )
    if os.path.exists("narrow.pt2"):
        # Where the system has a libtorch too, the package is linked to that and lacks its symbols.
        ctypes.CDLL("libtorch_cpu.so", ctypes.RTLD_GLOBAL)
        model, x = torch._inductor.aoti_load_package("narrow.pt2"), torch.rand(1, 32)
        for who, run in {
            "PyTorch": partial(model, x),
            "its bare loader": partial(model.loader.run, [x]),
        }.items():
            seconds = min(timeit.repeat(run, number=2000, repeat=9)) / 2000
            print("run .pt2, model 32-128-128-8", who, seconds, sep="\t")


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    {"write": write_files, "time": time_peers}[sys.argv[1]]()

"""Writes the benchmark's input files, or times PyTorch and NumPy on them."""

import gzip
import subprocess
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy
import torch
import torchscript


def write_inputs(folder: Path) -> None:
    nn = torch.nn
    for name, (a, b, c) in {"narrow": (32, 128, 8), "wide": (784, 1024, 10)}.items():
        net = nn.Sequential(nn.Linear(a, b), nn.ReLU(), nn.Linear(b, b), nn.ReLU(), nn.Linear(b, c))
        torchscript.script(net.eval()).save(str(folder / f"{name}.pt"))
    for name, shape in {"small": (16,), "large": (50_000_000,), "batch": (64, 784)}.items():
        numpy.save(folder / f"{name}.npy", torch.rand(shape).numpy())


def report(name: str, who: str, runs: int, work: Callable[[], object]) -> None:
    print(name, who, min(timeit.repeat(work, number=runs, repeat=9)) / runs, sep="\t")


def time_peers(folder: Path) -> None:
    def read_idx() -> object:
        packed = (folder / "t10k-images-idx3-ubyte.gz").read_bytes()
        return numpy.frombuffer(gzip.decompress(packed), numpy.uint8, offset=16)

    report("load .npy, 16 floats", "NumPy", 200, lambda: numpy.load(folder / "small.npy"))
    report("load .npy, 200 MB", "NumPy", 1, lambda: numpy.load(folder / "large.npy"))
    report("load gzipped IDX, 8 MB", "NumPy", 1, read_idx)

    torch.set_num_threads(1)
    narrow = torchscript.load(str(folder / "narrow.pt"))
    with torch.inference_mode():
        small, one = torch.rand(16), torch.rand(1, 32)
        report("from Python: add, 16 floats", "PyTorch", 20000, lambda: torch.add(small, small))
        report("from Python: model 32-128-128-8", "PyTorch", 2000, lambda: narrow(one))


def time_programs(folder: Path, program: str) -> None:
    files = [folder / name for name in ("wide.pt", "batch.npy", "output.npy")]
    script = (
        "import sys, numpy, torch, torchscript; "
        "torch.set_num_threads(1); torch.set_grad_enabled(False); "
        "x = torch.from_numpy(numpy.load(sys.argv[2])); "
        "numpy.save(sys.argv[3], torchscript.load(sys.argv[1])(x).numpy())"
    )
    ours = [program, "run", "--threads=1", *files[:2], "-o", files[2]]
    for who, command in {"torchc": ours, "Python": [sys.executable, "-c", script, *files]}.items():
        seconds = timeit.timeit(lambda c=command: subprocess.run(c, check=True), number=1)
        print("torchc run, the whole process", who, seconds, sep="\t")


def time_ffi(folder: Path, library: str, api: str) -> None:
    from torchc import Library

    lib = Library(library, api)
    outer = lib.tch_scope_open(None)
    lib.tch_scope_set_threads(outer, 1)
    lib.tch_scope_set_inference(outer, True)
    small = lib.tch_rand(outer, lib.list("tch_ints", [16]))
    one = lib.tch_rand(outer, lib.list("tch_ints", [1, 32]))
    narrow = lib.tch_model_load(outer, bytes(folder / "narrow.pt"))
    s = lib.tch_scope_open(outer)
    add, forward, reset = lib.tch_add, lib.tch_model_forward, lib.tch_scope_reset
    report("from Python: add, 16 floats", "torchc", 20000, lambda: (add(s, small, small), reset(s)))
    report(
        "from Python: model 32-128-128-8",
        "torchc",
        2000,
        lambda: (forward(s, narrow, one), reset(s)),
    )
    lib.tch_scope_close(s)
    sys.exit(lib.tch_scope_close(outer))


if __name__ == "__main__":
    tasks: dict[str, Callable[..., None]] = {
        "write": write_inputs,
        "peers": time_peers,
        "ffi": time_ffi,
        "programs": time_programs,
    }
    tasks[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])

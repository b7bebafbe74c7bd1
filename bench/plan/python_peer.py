"""Times a plan through ctypes beside PyTorch."""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy
import torch
import torchscript


def best_time(work: Callable[[], object], runs: int, rounds: int) -> float:
    return min(timeit.repeat(work, number=runs, repeat=rounds)) / runs


def time_ffi(folder: Path, library: str, api: str) -> None:
    from torchc import Library

    title = "from Python: " + (folder / "title").read_text()
    x, expected = numpy.load(folder / "input.npy"), numpy.load(folder / "output.npy")
    lib = Library(library, api)
    s = lib.tch_scope_open(None)
    lib.tch_scope_set_threads(s, 1)
    inputs = lib.list("tch_tensors", [lib.tch_tensor_load(s, bytes(folder / "input.npy"))])
    output = lib.tch_zeros(s, lib.list("tch_ints", expected.shape))
    plan = lib.tch_plan_from_model(
        s, lib.tch_model_load(s, bytes(folder / "model.pt2")), inputs, None
    )
    run = partial(lib.tch_plan_run_into, s, plan, inputs, lib.list("tch_tensors", [output]))
    print(title, "torchc", best_time(run, 5000, 9), sep="\t")
    found = numpy.empty_like(expected)
    lib.tch_tensor_read(s, output, lib.TCH_FLOAT32, found.ctypes.data, found.nbytes)
    assert lib.tch_scope_close(s) == lib.TCH_OK
    numpy.testing.assert_allclose(found, expected, atol=1e-5)

    torch.set_num_threads(1)
    frozen = torchscript.freeze(torchscript.load(str(folder / "model.pt")))
    with torch.inference_mode():
        run = partial(frozen.forward, torch.from_numpy(x))
        print(title, "PyTorch", best_time(run, 2000, 9), sep="\t")
        numpy.testing.assert_allclose(run().numpy(), expected, atol=1e-5)


if __name__ == "__main__":
    time_ffi(Path(sys.argv[1]), *sys.argv[2:])

"""Usage: export.py FOLDER/NAME/FILE. Writes one form of the network that has this name.

FILE is model.pt, which comes with the title, an input and its eager output; model.onnx; or
aoti-THREADS.pt2.
"""

import sys
from pathlib import Path

import numpy
import torch
from networks import CASES
from torch import Tensor, nn


def write_torchscript(net: nn.Module, x: Tensor, path: Path) -> None:
    (path.parent / "title").write_text(CASES[path.parent.name].title)
    with torch.no_grad():
        numpy.save(path.parent / "input.npy", x.numpy())
        numpy.save(path.parent / "output.npy", net(x).numpy())
        torch.jit.trace(net, x, check_trace=False).save(str(path))


def write_onnx(net: nn.Module, x: Tensor, path: Path) -> None:
    recent = {"external_data": False, "opset_version": 20}
    options = recent if torch.__version__ >= "2.9" else {"opset_version": 17}
    torch.onnx.export(net, (x,), str(path), input_names=["x"], output_names=["y"], **options)


def write_aoti(net: nn.Module, x: Tensor, path: Path) -> None:
    """Inductor writes its loops for the thread count that it finds."""
    from torch._inductor import aoti_compile_and_package, config

    torch.set_num_threads(int(path.stem.rpartition("-")[2]))
    with torch.no_grad(), config.patch(freezing=True):
        aoti_compile_and_package(torch.export.export(net, (x,)), package_path=str(path))


def export(path: Path) -> None:
    case = CASES.get(path.parent.name) or sys.exit(f"the networks are: {' '.join(CASES)}")
    torch.manual_seed(0)
    net, x = case.make().eval(), torch.randn(case.shape)
    write = {".pt": write_torchscript, ".onnx": write_onnx, ".pt2": write_aoti}[path.suffix]
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"unfinished-{path.name}")
    print("writing", path)
    write(net, x, unfinished)
    unfinished.rename(path)


if __name__ == "__main__":
    export(Path(sys.argv[1]))

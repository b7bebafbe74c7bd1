"""Usage: export.py FILE FOLDER... Writes one form of each network that a folder is named after.

FILE is model.pt2, which comes first, with the title, the weights, an input and its eager output;
model.onnx; model.pt, which is traced; or aoti-THREADS.pt2.
"""

import sys
from pathlib import Path

import numpy
import published
import torch
import torchscript
from networks import CASES
from torch import Tensor, nn

STREAMED = ("minilm",)


def with_dynamic_sizes(
    net: nn.Module, x: Tensor, dims: tuple[int, ...]
) -> torch.export.ExportedProgram:
    """The example has other sizes than the timed input wherever those are dynamic."""
    for dim in dims:
        x = torch.cat([x, x], dim)
    sizes = [dict.fromkeys(dims, torch.export.Dim.DYNAMIC)]
    return torch.export.export(net, (x,), dynamic_shapes=sizes)


def write_exported(net: nn.Module, x: Tensor, path: Path) -> None:
    case = CASES[path.parent.name]
    (path.parent / "title").write_text(case.title)
    torch.save(net.state_dict(), path.parent / "weights.pt")
    numpy.save(path.parent / "input.npy", x.numpy())
    numpy.save(path.parent / "output.npy", net(x).numpy())
    if path.parent.name in STREAMED:
        (path.parent / "stream").touch()
    torch.export.save(with_dynamic_sizes(net, x, case.free_dims), path)


def write_traced(net: nn.Module, x: Tensor, path: Path) -> None:
    torchscript.trace(net, x, check_trace=False).save(str(path))


def write_onnx(net: nn.Module, x: Tensor, path: Path) -> None:
    names = {"input_names": ["x"], "output_names": ["y"]}
    torch.onnx.export(net, (x,), str(path), external_data=False, opset_version=20, **names)
    if path.parent.name in STREAMED:
        program = with_dynamic_sizes(net, x, CASES[path.parent.name].free_dims)
        target = str(path.with_name("dynamic.onnx"))
        torch.onnx.export(program, (), target, external_data=False, opset_version=20, **names)


def write_aoti(net: nn.Module, x: Tensor, path: Path) -> None:
    """Inductor writes its loops for the thread count that it finds."""
    from torch._inductor import aoti_compile_and_package, config

    torch.set_num_threads(int(path.stem.rpartition("-")[2]))
    with config.patch(freezing=True):
        aoti_compile_and_package(torch.export.export(net, (x,)), package_path=str(path))


def make_input(net: nn.Module, shape: tuple[int, ...]) -> Tensor:
    if not isinstance(net, published.Text):
        return torch.randn(shape)
    ids = torch.randint(1000, 20000, shape[1:])
    mask = torch.ones_like(ids)
    mask[-1, -2:] = 0
    return torch.stack([ids, mask])


@torch.no_grad()
def export(path: Path) -> None:
    case = CASES.get(path.parent.name) or sys.exit(f"the networks are: {' '.join(CASES)}")
    torch.manual_seed(0)
    net = case.make().eval()
    if path.name == "model.pt2":
        write, x = write_exported, make_input(net, case.shape)
    else:
        # This may be another PyTorch, which draws other numbers.
        net.load_state_dict(torch.load(path.parent / "weights.pt"))
        x = torch.from_numpy(numpy.load(path.parent / "input.npy"))
        write = {".pt": write_traced, ".onnx": write_onnx, ".pt2": write_aoti}[path.suffix]
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"unfinished-{path.name}")
    print("writing", path)
    write(net, x, unfinished)
    unfinished.rename(path)


if __name__ == "__main__":
    for folder in sys.argv[2:]:
        try:
            export(Path(folder, sys.argv[1]))
        except ModuleNotFoundError as error:
            print(f"{folder} gets no {sys.argv[1]}: {error}")

"""Writes tests/data/lite, the samples of the tests that have no Python: lite.py FOLDER

NAME.pt2 is the program. NAME.npz has PyTorch's calls of it in order, as CALL.input.N and
CALL.output.N.
"""

import io
import sys
import warnings
import zipfile
from pathlib import Path

import features
import numpy as np
import schedules
import torch
from make_samples import plain, record
from torch.utils._pytree import tree_leaves

SAMPLES = {
    "cache": schedules.kernels_cache,
    "decoder": schedules.kernels_decoder,
    "images": schedules.kernels_images,
    "late_error": schedules.kernels_late_error,
    **{
        name: features.FEATURES[name]
        for name in (
            *("branches", "custom_operator", "loop", "nested", "perceptron", "recurrent"),
            *("scanned", "training", "writes"),
        )
    },
}


def save_small(program, path, compression):
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            for key in "stack_trace", "torch_fn", "source_fn_stack", "from_node":
                node.meta.pop(key, None)
    whole = io.BytesIO()
    torch.export.save(program, whole, extra_files={"note.txt": "hello"})
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(path, "w", compression) as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), compression)


def write(folder, name, make):
    torch.manual_seed(0)
    module, calls, sizes = make()
    calls = [call if isinstance(call, features.Call) else features.Call(call, {}) for call in calls]
    example = torch.utils._pytree.tree_map_only(torch.Tensor, torch.clone, tuple(calls[0]))
    program = torch.export.export(module, *example, dynamic_shapes=sizes, strict=False)
    compression = zipfile.ZIP_STORED if name == "perceptron" else zipfile.ZIP_DEFLATED
    save_small(program, folder / f"{name}.pt2", compression)
    arrays = {}
    for number, call in enumerate(record(module, call) for call in calls):
        parts = {"input": (call["args"], call["kwargs"]), "output": call["result"]}
        for part, value in parts.items():
            tensors = [x for x in tree_leaves(plain(value)) if isinstance(x, torch.Tensor)]
            arrays.update((f"{number}.{part}.{i}", x.numpy()) for i, x in enumerate(tensors))
    np.savez_compressed(folder / f"{name}.npz", **arrays)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, make in SAMPLES.items():
        write(Path(sys.argv[1]), name, make)

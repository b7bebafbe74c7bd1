"""Writes exported programs for the tests, with what PyTorch makes of them.

    make_samples.py FOLDER features [NAME...]
    make_samples.py FOLDER architectures
    make_samples.py FOLDER pretrained MODELS-FOLDER

NAME.pt2 is the program, and NAME.core.pt2 the same after run_decompositions(). NAME.pt holds only
what any PyTorch loads: calls of the module itself in order, with their results; its state dict
before them; and calls with other sizes, with whether torch.export.load accepts each.
"""

import copy
import dataclasses
import random
import sys
import warnings
from pathlib import Path

import torch
from features import FEATURES, Call
from torch.utils._pytree import tree_map_only

DECOMPOSED_ARCHITECTURES = ("bert", "llama", "resnet", "swin", "efficientnet", "t5_encoder")
RESIZED = ("perceptron", "derived_sizes", "guarded", "nested")


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return plain(vars(value))
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


def record(module, call):
    before = {"args": plain(call.args), "kwargs": plain(call.kwargs)}
    with torch.no_grad():
        result = plain(module(*call.args, **call.kwargs))
    return {**before, "result": result, "args_after": plain(call.args)}


def resized(loaded, call, chance):
    """The call with another first size in some tensors, and whether PyTorch's checks pass it."""
    common = chance.randrange(2, 24)

    def resize(tensor):
        size = chance.choice([common] * 12 + [common + 1] * 2 + [4 * common, chance.randrange(70)])
        return torch.zeros(size, *tensor.shape[1:])

    args, kwargs = tree_map_only(torch.Tensor, resize, tuple(call))
    try:
        loaded(*args, **kwargs)
        is_accepted = True
    except (AssertionError, RuntimeError):
        is_accepted = False
    return {"args": plain(args), "kwargs": plain(kwargs), "is_accepted": is_accepted}


def save(program, path):
    # A stack trace names this machine's folders.
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            node.meta.pop("stack_trace", None)
    torch.export.save(program, path, extra_files={"note.txt": "é\n"})


def write(folder, name, make, decomposes, keeps_state=True):
    torch.manual_seed(0)
    module, calls, sizes = make()
    calls = [call if isinstance(call, Call) else Call(call, {}) for call in calls]
    example = copy.deepcopy(calls[0])
    program = torch.export.export(module, *example, dynamic_shapes=sizes, strict=False)
    save(program, folder / f"{name}.pt2")
    if decomposes:
        save(program.run_decompositions(), folder / f"{name}.core.pt2")
    facts = {"state": plain(module.state_dict()) if keeps_state else None}
    facts["calls"] = [record(module, call) for call in calls]
    if name in RESIZED:
        loaded, chance = torch.export.load(folder / f"{name}.pt2").module(), random.Random(0)
        facts["resized"] = [resized(loaded, example, chance) for _ in range(150)]
    torch.save(facts, folder / f"{name}.pt")


def main(folder, kind, *rest):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    folder = Path(folder)
    if kind == "features":
        for name in rest or FEATURES:
            write(folder, name, FEATURES[name], decomposes=True)
    elif kind == "architectures":
        from architectures import ARCHITECTURES

        for name, make in ARCHITECTURES.items():
            write(folder, name, make, name in DECOMPOSED_ARCHITECTURES)
    else:
        from pretrained import PRETRAINED

        for name, make in PRETRAINED.items():
            weights = Path(rest[0], name)
            write(folder, make.__name__, lambda: make(weights), False, False)  # noqa: B023


if __name__ == "__main__":
    main(*sys.argv[1:])

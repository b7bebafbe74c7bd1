"""Writes the corpus's valid inputs. They are checked in, so run it only to add one.

It needs tests/oracle in PYTHONPATH, and the folder of the features that tests/export writes.
"""

import collections
import gzip
import io
import json
import struct
import sys
import zipfile
from pathlib import Path

import numpy
import torch
import torchscript

CORPUS = Path(__file__).parent / "corpus"


def without_checksums(archive: bytes) -> bytes:
    """Otherwise nearly every change to a member would end at its checksum."""
    for member in zipfile.ZipFile(io.BytesIO(archive)).infolist():
        if member.compress_type == zipfile.ZIP_STORED:
            sizes = struct.pack("<2I", member.compress_size, member.file_size)
            stated = struct.pack("<I", member.CRC) + sizes
            archive = archive.replace(stated, bytes(4) + sizes)
    return archive


def write(target: str, name: str, content: bytes) -> None:
    if content.startswith(b"PK"):
        content = without_checksums(content)
    (CORPUS / target).mkdir(exist_ok=True)
    (CORPUS / target / f"good-{name}").write_bytes(content)


def write_pickles() -> None:
    x = torch.arange(6.0).view(2, 3)
    ones = torch.ones(2)
    things = {
        "views": collections.OrderedDict(a=x, b=x.t(), c=x[1, ::2], p=torch.nn.Parameter(x)),
        "plain": {"n": [1, -300, 2**40, 2**70, 0.5, None, True, "é", b"b"], 3: ({4}, x.bool())},
        "numpy": [numpy.eye(2, dtype=">f4"), numpy.float16(1), numpy.int32(-2)],
        "quantized": [
            torch.quantize_per_tensor(x, 0.5, 1, torch.quint8),
            torch.quantize_per_channel(x, ones.double(), ones.long(), 0, torch.qint8),
        ],
        "sparse": [x.to_sparse(), x.to_sparse_csr(), x.cfloat().conj()],
        "module": torch.nn.ModuleDict({"a": torch.nn.PReLU()}),
    }
    for number, (name, thing) in enumerate(things.items()):
        for target, protocol in {"pickle": 2 + number % 4, "zip": 2 + (number + 3) % 4}.items():
            # The older form would copy in the source code of a module's class.
            if (target, name) != ("pickle", "module"):
                out = io.BytesIO()
                is_zip = target == "zip"
                torch.save(
                    thing, out, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip
                )
                write(target, name, out.getvalue())


def write_torchscript() -> None:
    """With only the lines of code that matter, and not compressed, so that changes get through."""
    scripted, out = io.BytesIO(), io.BytesIO()
    torchscript.save(torchscript.script(torch.nn.Sequential(torch.nn.PReLU())), scripted)
    with zipfile.ZipFile(scripted) as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            if name.endswith(".py"):
                new.writestr(name, b"".join(old.read(name).splitlines(keepends=True)[:3]))
            elif not name.endswith("debug_pkl"):
                new.writestr(name, old.read(name))
    write("zip", "torchscript", out.getvalue())


def write_arrays() -> None:
    grid = numpy.arange(6).reshape(2, 3)
    arrays = {"c": grid.astype("<f4"), "f": numpy.asfortranarray(grid.astype(">i2")), "b": grid > 2}
    for name, array in arrays.items():
        out = io.BytesIO()
        numpy.save(out, array)
        write("npy", name, out.getvalue())
    for save in (numpy.savez, numpy.savez_compressed):
        out = io.BytesIO()
        save(out, note="é", **arrays)
        write("zip", save.__name__, out.getvalue())
    idx = b"\0\0\x0b\2" + struct.pack(">2I", 2, 3) + grid.astype(">i2").tobytes()
    write("idx", "plain", idx)
    write("idx", "gzipped", gzip.compress(idx, 0, mtime=0))


def write_json() -> None:
    header = {
        "__metadata__": {"format": "pt"},
        "a": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]},
        "b": {"dtype": "BOOL", "shape": [], "data_offsets": [8, 9]},
        "c": {"dtype": "BF16", "shape": [0], "data_offsets": [9, 9]},
    }
    text = json.dumps(header).encode()
    write("safetensors", "three", struct.pack("<Q", len(text)) + text + bytes(9))
    index = {"metadata": {"total_size": 8, "x": [1.5]}, "weight_map": {"tensor": "shard.pt"}}
    write("index", "one", json.dumps(index).encode())


def compact(program: bytes) -> bytes:
    """Without what the reader passes over."""
    unread = ("torch_fn", "source_fn_stack", "from_node", "hint", "kind", "custom")

    def prune(members: dict) -> dict:
        return {key: value for key, value in members.items() if key not in unread}

    return json.dumps(json.loads(program, object_hook=prune), separators=(",", ":")).encode()


def write_exported(features: Path) -> None:
    older = CORPUS.parents[1] / "data/exported"
    for version in ("2.6", "2.8"):
        write("exported", f"tied-{version}", (older / version / "tied.pt2").read_bytes())
    for name in ("constants", "training", "scanned", "regions", "writes"):
        out = io.BytesIO()
        with zipfile.ZipFile(features / f"{name}.pt2") as old, zipfile.ZipFile(out, "w") as new:
            for member in old.namelist():
                if "sample_inputs" not in member:
                    content = old.read(member)
                    new.writestr(member, compact(content) if member.endswith(".json") else content)
        write("exported", name, out.getvalue())
    for name in (
        "derived_sizes",
        "nested",
        "mapped",
        "fixed_arguments",
        "integer_argument",
        "numbers",
    ):
        with zipfile.ZipFile(features / f"{name}.pt2") as archive:
            write("program", name, compact(archive.read(f"{name}/models/model.json")))


if __name__ == "__main__":
    write_pickles()
    write_torchscript()
    write_arrays()
    write_json()
    write_exported(Path(sys.argv[1]))

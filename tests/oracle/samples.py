"""What the tests of files share."""

import os
import struct
import subprocess
import sys
import unittest
from pathlib import Path

import torch
from harness import BUILD, TestCase, lib

# Where .ci/extras puts the packages and models that are not needed for anything else.
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "torchc"
sys.path.append(str(CACHE / "python"))

IS_OLD = torch.__version__ < "2"
MAPPED = 1 << 19  # this many floats make a file that is not read at once


def safetensors():
    try:
        import safetensors.torch
    except ImportError:
        raise unittest.SkipTest("the package safetensors is missing: .ci/extras has it") from None
    return safetensors


def dtypes(names):
    return [getattr(torch, name) for name in names.split() if hasattr(torch, name)]


COMMON = dtypes("bool uint8 int8 int16 int32 int64 float16 float32 float64")
NEWER = dtypes("uint16 uint32 uint64 float8_e5m2 float8_e4m3fn float8_e8m0fnu float4_e2m1fn_x2")


def random_bits(dtype, shape=(3, 4)):
    size = torch.empty(0, dtype=dtype).element_size()
    limit = 2 if dtype == torch.bool else 120  # which makes no NaN
    return torch.randint(limit, (*shape[:-1], shape[-1] * size), dtype=torch.uint8).view(dtype)


def one_of_each(kinds):
    tensors = {str(dtype): random_bits(dtype) for dtype in kinds}
    return {
        **tensors,
        "scalar": torch.tensor(2.5),
        "empty": torch.zeros(0, 3),
        "ü ☃": torch.ones(1),
    }


def raw(tensor):
    plain = tensor.detach().resolve_conj().resolve_neg()
    if tensor.is_quantized:
        return plain.dequantize().tolist(), plain.int_repr().tolist()
    if tensor.layout != torch.strided:
        return plain.to_dense().tolist()
    flat = torch.empty(plain.numel(), dtype=plain.dtype)
    flat.view(plain.shape).copy_(plain)
    return flat.view(torch.uint8).numpy().tobytes() if plain.numel() else b""


def with_header(text, data=b""):
    """A safetensors file."""
    text = text.encode()
    return struct.pack("<Q", len(text)) + text + data


class FileCase(TestCase):
    def write(self, name, content):
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def torchc(self, *command, status=0):
        done = subprocess.run(
            [BUILD / "tools/torchc", *command], cwd=self.folder, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def state_of(self, tensors, **metadata):
        state = self.c.state_new()
        for name, tensor in tensors.items():
            self.c.state_set(state, name, tensor)
        for name, value in metadata.items():
            put = self.c.state_set_string if isinstance(value, str) else self.c.state_set_number
            put(state, name, value)
        return state

    def save(self, tensors, name, **metadata):
        self.c.state_save(self.state_of(tensors, **metadata), self.folder / name)
        return self.folder / name

    def load(self, path):
        return self.state_dict(self.c.state_load(path))

    def from_memory(self, content):
        return self.c.state_load_memory(content, len(content))

    def metadata(self, state):
        names = self.c.state_metadata_names(state)
        return {name: self.c.state_get_string(state, name) for name in names}

    def assert_identical(self, actual, expected, ordered=True):
        order = list if ordered else sorted
        self.assertEqual(order(actual), order(expected))
        for name, tensor in expected.items():
            facts = [(t.dtype, t.shape, t.layout, raw(t)) for t in (actual[name], tensor)]
            self.assertTrue(facts[0] == facts[1], f"{name}: {facts[0][:3]} != {facts[1][:3]}")

    def assert_loads(self, path, expected, ordered=True):
        """In each of the four ways. Returns the last state."""
        for state in (
            self.from_memory(path.read_bytes()),
            self.c.state_load_copy(path),
            self.c.state_map(path),
            self.c.state_load(path),
        ):
            self.assert_identical(self.state_dict(state), expected, ordered)
        return state

    def assert_refused(self, content, text):
        with self.fails("FORMAT", text):
            self.load(self.write("refused", content))

    def assert_every_cut_is_refused(self, content, step=1):
        for length in range(0, len(content), step):
            with self.subTest(length=length), self.fails("FORMAT", ""):
                self.state_dict(self.from_memory(content[:length]))

    def bytes_copied_by_mapping(self, path):
        return self.bytes_allocated_by(lambda: self.state_dict(self.c.state_map(path)))[0]

    def bytes_allocated_by(self, work):
        before = lib.tch_memory_total_bytes()
        kept = work()
        return lib.tch_memory_total_bytes() - before, kept

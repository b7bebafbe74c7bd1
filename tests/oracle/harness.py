"""Calls libtorchc inside a process that has imported PyTorch, so that results can be compared.

`self.c.add(x, y)` calls tch_add. Arguments and results are converted by their declared C types.
"""

import collections
import ctypes
import os
import tempfile
import unittest
import warnings
from pathlib import Path
from threading import get_ident

import torch
from torchc import Library

BUILD = Path(os.environ["top_builddir"])  # noqa: SIM112 (Automake's name)
SOURCE = Path(__file__).resolve().parents[2]
lib = Library(str(BUILD / "lib/.libs/libtorchc.so.0"), SOURCE / "generated/api.json")

warnings.simplefilter("ignore")
log = []
_log_handler = lib.tch_log_handler(lambda level, message, context: log.append(message.decode()))
lib.tch_log_set_handler(_log_handler, None)

# Both sides use one libtorch, so two operators can pass any kind of tensor across unchanged.
_in_transit = collections.defaultdict(list)
_ferry = torch.library.Library("oracle", "DEF")
_ferry.define("take() -> Tensor")
_ferry.define("give(Tensor t) -> ()")
_ferry.impl("take", lambda: _in_transit[get_ident()].pop(), "CompositeImplicitAutograd")
_ferry.impl("give", lambda t: _in_transit[get_ident()].append(t), "CompositeImplicitAutograd")

ENUM_PREFIXES = {
    "tch_dtype": "TCH_",
    "tch_layout": "TCH_LAYOUT_",
    "tch_memory_format": "TCH_FORMAT_",
    "tch_tag": "TCH_TAG_",
}


class TorchcError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status, self.message = status, message


def enumerator(ctype, value):
    """From a torch.dtype, a mode such as "nearest-exact", and their like."""
    if value is None or isinstance(value, int):
        return value or 0
    name = str(value).removeprefix("torch.").removesuffix("_format").strip("_")
    return getattr(lib, ENUM_PREFIXES[ctype] + name.upper().replace("-", "_"))


def libtorch_header(name):
    folders = [*os.environ["LIBTORCH_CPPFLAGS"].split(), "/usr/include"]
    return next(path for folder in folders if (path := Path(folder, name)).exists()).read_text()


def to_scalar(value):
    makers = {bool: lib.tch_scalar_bool, int: lib.tch_scalar_int, float: lib.tch_scalar_float}
    if isinstance(value, complex):
        return lib.tch_scalar_complex(value.real, value.imag)
    return lib.tch_scalar_none() if value is None else makers[type(value)](value)


def from_scalar(scalar):
    as_complex = complex(scalar.real, scalar.imaginary)
    return (None, scalar.integer, scalar.real, bool(scalar.integer), as_complex)[scalar.kind]


class Handle(ctypes.c_void_p):
    """Any handle but a tensor, which becomes a torch.Tensor."""


class Scope:
    def __init__(self):
        self.s = lib.tch_scope_open(None)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        lib.tch_scope_close(self.s)

    def check(self):
        status = lib.tch_scope_status(self.s)
        if status != lib.TCH_OK:
            message = lib.tch_scope_message(self.s).decode(errors="replace")
            lib.tch_scope_clear_error(self.s)
            raise TorchcError(lib.tch_status_name(status).decode(), message)

    def tensor_in(self, tensor):
        if tensor is None:
            return lib.tch_tensor_none()
        _in_transit[get_ident()].append(tensor)
        value = lib.tch_call(self.s, b"oracle::take", lib.list("tch_values", []))
        return lib.tch_value_to_tensor(self.s, value)

    def tensor_out(self, handle):
        if handle == lib.tch_tensor_none():
            return None
        value = lib.tch_value_from_tensor(self.s, handle)
        lib.tch_call(self.s, b"oracle::give", lib.list("tch_values", [value]))
        self.check()
        return _in_transit[get_ident()].pop()

    def value_in(self, value):
        if isinstance(value, Handle):
            return value
        for kind, make in (
            (torch.Tensor, self.value_from_tensor),
            (str, self.value_from_string),
            (torch.device, self.value_from_device),
            (list, self.value_list),
            (tuple, self.value_tuple),
            (dict, lambda d: self.value_dict(list(d), list(d.values()))),
        ):
            if isinstance(value, kind):
                return make(value)
        return self.value_from_scalar(value)

    def python(self, value):
        """What a tch_value holds. Objects, enums and capsules stay handles."""
        kind = self.value_kind_of(value)
        if kind in (lib.TCH_VALUE_LIST, lib.TCH_VALUE_TUPLE):
            items = [self.python(item) for item in self.value_items(value)]
            return items if kind == lib.TCH_VALUE_LIST else tuple(items)
        if kind == lib.TCH_VALUE_DICT:
            keys = self.value_dict_keys(value)
            return {self.python(key): self.python(self.value_dict_get(value, key)) for key in keys}
        if kind <= lib.TCH_VALUE_COMPLEX:
            return self.value_to_scalar(value)
        readers = {
            lib.TCH_VALUE_TENSOR: self.value_to_tensor,
            lib.TCH_VALUE_STRING: self.value_to_string,
            lib.TCH_VALUE_DEVICE: lambda v: torch.device(self.value_to_device(v)),
        }
        return readers.get(kind, lambda v: v)(value)

    def to_c(self, ctype, value):
        bare = ctype.removeprefix("const ").removesuffix(" *")
        if isinstance(value, (Handle, ctypes.Structure)):
            return (
                value
                if not ctype.endswith("*") or isinstance(value, Handle)
                else ctypes.byref(value)
            )
        if ctype == "tch_tensor *":
            return self.tensor_in(value)
        if bare == "tch_value":
            return self.value_in(value)
        if bare == "tch_generator" and value is None:
            return lib.tch_generator_none()
        if ctype == "const char *":
            return value if value is None or isinstance(value, bytes) else str(value).encode()
        if ctype == "tch_scalar":
            return to_scalar(value)
        if ctype in ENUM_PREFIXES:
            return enumerator(ctype, value)
        if bare.endswith("_options") and isinstance(value, dict):
            scalars = {m["name"] for m in lib.api["structs"][bare] if m["type"] == "tch_scalar"}
            converted = {name: self.to_c("tch_scalar", value[name]) for name in scalars & {*value}}
            return ctypes.byref(lib.options(bare, **value | converted))
        if ctype in lib.api["structs"]:
            if value is None:
                return getattr(lib, ctype)(None, ctypes.c_size_t(-1))
            return lib.list(ctype, [self.to_c(lib.item_type(ctype), item) for item in value])
        return value

    def from_c(self, ctype, result):
        if ctype == "tch_tensor *":
            return self.tensor_out(result)
        if ctype == "const char *":
            return result if result is None else result.decode()
        if ctype == "tch_scalar":
            return from_scalar(result)
        if ctype in lib.api["structs"]:
            return [self.from_c(lib.item_type(ctype), item) for item in lib.items(result)]
        return Handle(result) if ctype.endswith("*") and result else result

    def __getattr__(self, name):
        function = lib.functions[f"tch_{name}"]
        types = [param["type"] for param in function["params"]]
        has_scope = types[:1] in (["tch_scope *"], ["const tch_scope *"])

        def call(*arguments):
            assert len(arguments) == len(types) - has_scope, f"tch_{name} takes {types}"
            converted = [self.to_c(*pair) for pair in zip(types[has_scope:], arguments)]
            result = getattr(lib, function["name"])(*[self.s][:has_scope], *converted)
            self.check()
            return self.from_c(function["returns"], result)

        return call


def assert_same(actual, expected, **tolerance):
    """Equal values of equal types; tensors are exactly equal unless a tolerance is given."""
    if isinstance(expected, torch.Tensor):
        assert isinstance(actual, torch.Tensor), f"{actual!r} is no tensor"
        tolerance = tolerance or {"rtol": 0, "atol": 0}
        torch.testing.assert_close(actual.detach(), expected.detach(), equal_nan=True, **tolerance)
    elif isinstance(expected, dict):
        assert list(actual) == list(expected), f"{list(actual)} != {list(expected)}"
        assert_same(list(actual.values()), list(expected.values()), **tolerance)
    elif isinstance(expected, (list, tuple)):
        assert len(actual) == len(expected), f"{len(actual)} items, not {len(expected)}"
        for pair in zip(actual, expected):
            assert_same(*pair, **tolerance)
    else:
        assert type(actual) is type(expected), f"{actual!r} != {expected!r}"
        assert actual == expected or expected != expected, f"{actual!r} != {expected!r}"


ROUNDING = {"rtol": 1e-4, "atol": 1e-5}


class TestCase(unittest.TestCase):
    """Has a scope `c` and a folder `folder`, and fails a test that leaks a handle."""

    lasting_handles = 0  # how many a test expects to last until the process ends

    def setUp(self):
        torch.manual_seed(0)
        handles = lib.tch_memory_total_count() + self.lasting_handles
        self.addCleanup(lambda: self.assertEqual(lib.tch_memory_total_count(), handles))
        self.c = Scope()
        self.addCleanup(self.c.__exit__)
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def seed(self, seed):
        torch.manual_seed(seed)
        self.c.manual_seed(seed)

    def fails(self, status, text):
        return self.assertRaisesRegex(TorchcError, f"(?s)^TCH_ERR_{status}: .*{text}")

    def state_dict(self, state):
        return dict(zip(self.c.state_names(state), self.c.state_tensors(state)))

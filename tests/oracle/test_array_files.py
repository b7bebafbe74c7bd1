"""safetensors, NumPy's files, IDX and DLPack, against their own readers and writers."""

import ctypes
import gzip
import io
import itertools
import json
import math
import struct
import sys
import weakref
import zipfile

import numpy
import torch
from harness import Scope, assert_same
from samples import (
    COMMON,
    IS_OLD,
    MAPPED,
    NEWER,
    FileCase,
    dtypes,
    one_of_each,
    random_bits,
    safetensors,
    with_header,
)

NUMPY_KINDS = COMMON + dtypes("complex64 complex128 uint16 uint32 uint64")


def entry(dtype="U8", shape=(2,), offsets=(0, 2)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def npy(array, version=None):
    out = io.BytesIO()
    numpy.lib.format.write_array(out, array, version)
    return out.getvalue()


def npy_with(header, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data


def idx(code, array):
    sizes = struct.pack(f">{array.ndim}I", *array.shape)
    return bytes([0, 0, code, array.ndim]) + sizes + array.tobytes()


class Safetensors(FileCase):
    KINDS = COMMON + dtypes("bfloat16 complex64") + NEWER

    def test_we_read_what_the_package_writes(self):
        tensors = one_of_each(self.KINDS) | {"large": torch.rand(MAPPED)}
        metadata = {"format": "pt", "epoch": "3", 'q"\\': "\n☃"}
        safetensors().torch.save_file(tensors, self.folder / "a", metadata)
        state = self.assert_loads(self.folder / "a", tensors, ordered=False)
        self.assertEqual(self.metadata(state), metadata)
        self.assertEqual(self.c.state_get_int(state, "epoch"), 3)
        self.assertEqual(self.bytes_copied_by_mapping(self.folder / "a"), 0)

    def test_the_package_reads_what_we_write(self):
        base = torch.rand(3, 4)
        tensors = one_of_each(self.KINDS) | {"base": base, "turned": base.t(), '"\\\n': base[1]}
        path = self.save(tensors, "a.safetensors", note='"☃"', epoch=3, lr=1e-5, on=True)
        self.assert_identical(safetensors().torch.load_file(path), tensors, ordered=False)
        with safetensors().safe_open(path, "numpy") as file:
            self.assertEqual(
                file.metadata(), {"note": '"☃"', "epoch": "3", "lr": "1e-05", "on": "True"}
            )
        self.assertEqual(self.c.state_get_float(self.assert_loads(path, tensors), "lr"), 1e-5)
        self.assertEqual(safetensors().torch.load_file(self.save({}, "b.safetensors")), {})

    def test_a_header_whose_length_looks_like_another_format(self):
        x = torch.rand(MAPPED)
        text = json.dumps({"x": entry("F32", [MAPPED], [0, 4 * MAPPED])})
        for length in (0x280, 0x8B1F, 0x7B, 0x80000):  # the odd ones leave the data unaligned
            content = with_header(text.ljust(length), x.numpy().tobytes())
            self.assert_loads(self.write(f"{length}", content), {"x": x})

    def test_bools_become_0_or_1(self):
        for count in (2, 4 * MAPPED):
            content = with_header(
                json.dumps({"x": entry("BOOL", [count], [0, count])}), b"\7" * count
            )
            self.assertEqual(
                self.load(self.write(f"{count}", content))["x"].view(torch.uint8).max(), 1
            )

    def test_a_nul_spoils_only_the_string_that_has_it(self):
        tensors = {"w": torch.rand(2)}
        kept = {"note": "not one: \\u0000"}
        metadata = kept | {"value": "a\\\0b", "k\0ey": "a"}
        safetensors().torch.save_file(tensors | {"\0": torch.ones(1)}, self.folder / "a", metadata)
        state = self.assert_loads(self.folder / "a", tensors)
        self.assertEqual(self.metadata(state), kept)
        self.assertEqual(["NUL" in note for note in self.c.state_skipped(state)], [True] * 3)

    def test_an_unknown_type_is_listed(self):
        content = with_header(
            json.dumps({"a": entry("F6_E2M3"), "b": entry(offsets=(2, 4))}), b"1234"
        )
        state = self.assert_loads(self.write("a", content), {"b": torch.tensor([51, 52]).byte()})
        self.assertEqual(self.c.state_skipped(state), ["a: tensor of unknown type F6_E2M3"])

    def test_damage(self):
        for header, text in [
            ({"a": entry(shape=[3])}, "needs 3 bytes, and has 2"),
            ({"a": entry(shape=[2**40, 2**40])}, "cannot have the shape"),
            ({"a": entry(shape=[-2])}, "cannot have the shape"),
            ({"a": entry(shape=[1] * 65)}, "the limit is 64"),
            ({"a": entry(shape=[2.0])}, "lacks a valid"),
            ({"a": entry(offsets=[2, 0])}, "lacks a valid"),
            ({"a": 1}, "lacks a valid"),
            ({"a": entry(), "b": entry()}, "overlap"),
            ({"a": entry(offsets=[2, 4])}, "gap"),
            ({"a": entry(shape=[2**60], offsets=[0, 2**60])}, "download that did not finish"),
            ({}, "goes on after"),
        ]:
            self.assert_refused(with_header(json.dumps(header), b"12"), text)
        self.assert_refused(with_header('{"a": {}, "a": {}}'), "duplicate")
        self.assert_refused(with_header('{"a":' + "[" * 100_000), "depth")
        self.assert_every_cut_is_refused(with_header(json.dumps({"a": entry()}), b"12"))
        with open(self.write("large", struct.pack("<Q", 10**8 + 1) + b"{"), "ab") as file:
            file.truncate(2 * 10**8)
        with self.fails("FORMAT", "the limit is 100000000"):
            self.c.state_load(self.folder / "large")

    def test_what_it_cannot_hold(self):
        for tensor, text in (
            (torch.eye(2).to_sparse(), "sparse"),
            (torch.ones(1).cdouble(), "128"),
        ):
            with self.fails("TYPE", f'"x" is .*{text}'):
                self.save({"x": tensor}, "a.safetensors")
        with self.fails("ARGUMENT", "meta tensor"):
            self.save({"x": torch.ones(1, device="meta")}, "a.safetensors")
        with self.fails("ARGUMENT", "__metadata__"):
            self.save({"__metadata__": torch.ones(1)}, "a.safetensors")
        self.assertEqual(list(self.folder.iterdir()), [])


class Shards(FileCase):
    def setUp(self):
        super().setUp()
        self.tensors = {"a": torch.rand(MAPPED), "b": torch.rand(2), "c": torch.rand(3)}
        self.save({name: self.tensors[name] for name in "ac"}, "1.safetensors", format="pt")
        torch.save({"b": self.tensors["b"]}, self.folder / "2.bin")

    def index(self, **changes):
        files = {"a": "1.safetensors", "b": "2.bin", "c": "1.safetensors"} | changes
        return json.dumps({"metadata": {"total_size": 9}, "weight_map": files}, indent=2).encode()

    def test_by_the_index_or_the_folder(self):
        with self.fails("IO", "folder with no model.safetensors"):
            self.load(self.folder)
        windows = b"\xef\xbb\xbf\r\n" + self.index().replace(b"\n", b"\r\n")
        for text in (self.index(), windows):
            for path in (self.write("model.safetensors.index.json", text), self.folder):
                state = self.c.state_load(path)
                self.assert_identical(self.state_dict(state), self.tensors)
                self.assertEqual(self.metadata(state), {"format": "pt", "total_size": "9"})

    def test_metadata_that_only_python_takes_for_json(self):
        numbers = {"loss": math.nan, "low": -math.inf, "seed": 2**64 - 1, "least": -(2**63)}
        numbers |= {"fine": 0.0001234567890123456, "huge": 10**30}
        index = json.loads(self.index()) | {"metadata": numbers | {"note": ": NaN", "nul": "\0"}}
        state = self.c.state_load(self.write("index", json.dumps(index).encode()))
        self.assert_identical(self.state_dict(state), self.tensors)
        for name, number in numbers.items():
            assert_same(self.c.state_get_float(state, name), float(number))
        self.assertEqual(self.c.state_get_uint(state, "seed"), numbers["seed"])
        self.assertEqual(self.c.state_get_string(state, "note"), ": NaN")

    def test_what_the_shards_have_beyond_the_index_is_listed(self):
        torch.save(
            {"b": self.tensors["b"], "d": torch.ones(1), "e": range(1)}, self.folder / "2.bin"
        )
        state = self.c.state_load(self.write("index", self.index()))
        self.assertEqual([s.split(":")[0] for s in self.c.state_skipped(state)], ["e", "d"])

    def test_mistakes(self):
        with self.fails("IO", "3.bin.*No such file"):
            self.load(self.write("index", self.index(b="3.bin")))
        for name in ("../2.bin", str(self.folder / "2.bin"), "./2.bin", ""):
            self.assert_refused(self.index(b=name), "not a file in its folder")
        self.assert_refused(self.index(d="2.bin"), 'puts "d" in "2.bin", which has no such tensor')
        self.assert_refused(self.index(b="refused"), "must be opened by its own path")
        self.assert_refused(self.index(b=2), "names no file")
        self.assert_refused(self.index()[:-9], "not valid JSON")
        self.assert_refused(b'{"hidden_size": 8}', 'no "weight_map"')


class NumPy(FileCase):
    def test_every_dtype_order_and_version(self):
        for dtype, byte_order, order in itertools.product(NUMPY_KINDS, "<>", "CF"):
            x = random_bits(dtype, (2, 3, 4))
            array = x.numpy().astype(x.numpy().dtype.newbyteorder(byte_order), order)
            for version in ((1, 0), (2, 0), (3, 0)):
                self.assert_loads(self.write("a", npy(array, version)), {"tensor": x})

    def test_large_and_gzipped(self):
        x = torch.rand(MAPPED // 4, 4)
        for array in (x.numpy(), x.numpy().astype(">f4"), numpy.asfortranarray(x.numpy())):
            self.assertTrue(self.c.tensor_load(self.write("a", npy(array))).equal(x))
        self.assert_loads(self.write("b", gzip.compress(npy(x.numpy()), 1)), {"tensor": x})

    def test_numpy_reads_what_we_write(self):
        tensors = one_of_each(NUMPY_KINDS) | {"turned": torch.rand(2, 3).t()}
        for name, x in tensors.items():
            self.c.tensor_save(x, self.folder / "a.npy")
            self.assert_identical(
                {name: torch.tensor(numpy.load(self.folder / "a.npy"))}, {name: x}
            )
        values = {"note": "é☃😀", "blank": "", "epoch": 3, "lr": 0.5, "on": True}
        with numpy.load(self.save(tensors, "a.npz", **values)) as file:
            self.assert_identical({name: torch.tensor(file[name]) for name in tensors}, tensors)
            self.assertEqual({name: file[name].item() for name in values}, values)
        state = self.c.state_load(self.folder / "a.npz")
        self.assertEqual(self.metadata(state), {"note": "é☃😀", "blank": ""})
        self.assertEqual(self.c.state_get_int(state, "epoch"), 3)
        self.assertEqual(numpy.load(self.save({}, "b.npz")).files, [])
        self.assertEqual(self.load(self.folder / "b.npz"), {})

    def test_npz(self):
        tensors = one_of_each(NUMPY_KINDS) | {
            "large": torch.rand(4, MAPPED // 2),
            "a/b": torch.eye(2),
        }
        arrays = {name: x.numpy() for name, x in tensors.items()}
        arrays["large"] = numpy.asfortranarray(arrays["large"])
        arrays["a/b"] = arrays["a/b"].astype(">f4")
        others = {"note": "naïve", "things": numpy.array([{}]), "rows": numpy.zeros(1, "i4,f4")}
        for save in (numpy.savez, numpy.savez_compressed):
            path = self.folder / f"{save.__name__}.npz"
            save(path, **others, **arrays)
            state = self.assert_loads(path, tensors)
            self.assertEqual(self.metadata(state), {"note": "naïve"})
            self.assertEqual(
                [s.split(":")[0] for s in self.c.state_skipped(state)], ["things", "rows"]
            )

    def test_lone_strings_in_an_npz(self):
        """scipy.sparse.save_npz names the matrix's format in bytes."""
        strings = {"format": b"csr", "padded": numpy.array(b"a", "S9"), "none": b""}
        for save in (numpy.savez, numpy.savez_compressed):
            save(self.folder / "a.npz", **strings, binary=b"\xff", nul=b"a\0b", wide="a\0b")
            state = self.c.state_load(self.folder / "a.npz")
            self.assertEqual(self.metadata(state), {"format": "csr", "padded": "a", "none": ""})
            self.assertEqual(
                [s.split(":")[0] for s in self.c.state_skipped(state)], ["binary", "nul", "wide"]
            )

    def test_one_tensor_takes_memory_for_itself_only(self):
        tensors = {
            "flag": torch.ones(1).byte(),
            "large": torch.zeros(MAPPED),
            "small": torch.ones(8),
        }
        numpy.savez_compressed(self.folder / "a.npz", **tensors)
        torch.save(tensors, self.folder / "b.pt", _use_new_zipfile_serialization=False)
        for name in ("a.npz", "b.pt"):
            taken, state = self.bytes_allocated_by(
                lambda n=name: self.c.state_load(self.folder / n)
            )
            self.assertEqual((taken, self.c.state_shape(state, "large")), (0, [MAPPED]))
            self.assertLessEqual(
                self.bytes_allocated_by(lambda s=state: self.c.state_get(s, "small"))[0], 32
            )

    def test_a_changed_byte_fails_the_checksum(self):
        for save in (numpy.savez, numpy.savez_compressed):
            out = io.BytesIO()
            save(out, x=numpy.random.default_rng(0).random(999))
            content = bytearray(out.getvalue())
            content[4000] ^= 1
            self.assert_refused(content, "damaged")

    def test_damage(self):
        header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }"
        self.assert_every_cut_is_refused(npy_with(header, bytes(8)))
        self.assert_every_cut_is_refused(gzip.compress(npy_with(header, bytes(8))))
        self.assert_refused(npy_with(header, bytes(9)), "goes on after")
        self.assert_refused(gzip.compress(npy_with(header, bytes(9))), "goes on after")
        self.assert_refused(npy_with(header.replace("2,", "9999999999,")), "cut short")
        self.assert_refused(gzip.compress(npy_with(header.replace("2,", "999999,"))), "the limit")
        self.assert_refused(npy_with(header.replace("2,", "1," * 65)), "over 64 dimensions")
        self.assert_refused(npy_with(header.replace("False", "0")), "makes no sense")
        self.assert_refused(npy(numpy.array(["a"])), 'type "U1"')
        self.assert_refused(npy(numpy.zeros(1, "i4,f4")), "record")
        with zipfile.ZipFile(self.folder / "a", "w") as archive:
            archive.writestr("x.npy", "text")
        self.assert_refused((self.folder / "a").read_bytes(), "is not a .npy file")

    def test_what_it_cannot_hold(self):
        with self.fails("TYPE", "bfloat16"):
            self.save({"x": torch.ones(1).bfloat16()}, "a.npz")
        with self.fails("ARGUMENT", "one tensor, not 2"):
            self.save({"x": torch.ones(1), "y": torch.ones(1)}, "a.npy")
        with self.fails("ARGUMENT", 'cannot hold metadata such as "epoch"'):
            self.save({"x": torch.ones(1)}, "a.npy", epoch=3)
        if IS_OLD:
            with self.fails("UNSUPPORTED", "UInt16"):
                self.c.tensor_load(self.write("a", npy(numpy.ones(1, "u2"))))


class Idx(FileCase):
    def test_every_type_plain_and_gzipped(self):
        x = numpy.arange(24).reshape(2, 3, 4)
        for code, kind in {8: "u1", 9: "i1", 11: "i2", 12: "i4", 13: "f4", 14: "f8"}.items():
            plain = idx(code, x.astype(">" + kind))
            joined = gzip.compress(plain[:9]) + gzip.compress(plain[9:])
            for content in (plain, gzip.compress(plain), joined):
                self.assert_loads(
                    self.write("a", content), {"tensor": torch.tensor(x.astype(kind))}
                )

    def test_damage(self):
        content = idx(8, numpy.ones((2, 2), "u1"))
        self.assert_every_cut_is_refused(content)
        self.assert_refused(b"\0\0\x08\x02" + b"\xff" * 8, "cannot have the shape")
        self.assert_refused(b"\0\0\x08\x41" + b"\0\0\0\1" * 65 + b"x", "the limit is 64")
        packed = bytearray(gzip.compress(content))
        packed[-5] ^= 1
        self.assert_refused(packed, "gzip data is not valid")


def python_api(name, returns, *takes):
    return ctypes.PYFUNCTYPE(returns, *takes)((name, ctypes.pythonapi))


class Exported:
    """Python's side of DLPack, for a tensor from torchc."""

    NAMES = (b"dltensor", b"dltensor_versioned")
    new = python_api("PyCapsule_New", ctypes.py_object, *[ctypes.c_void_p] * 3)

    def __init__(self, managed, is_versioned):
        self.capsule = self.new(managed, self.NAMES[is_versioned], None)

    def __dlpack__(self, **options):
        return self.capsule

    def __dlpack_device__(self):
        return 1, 0


class DLPack(FileCase):
    # The older NumPy and PyTorch have only the older form, and no bools.
    FORMS = (False,) if IS_OLD else (False, True)
    KINDS = tuple(dtype for dtype in NUMPY_KINDS if dtype != torch.bool or not IS_OLD)
    pointer = python_api("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    rename = python_api("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
    USED = (b"used_dltensor", b"used_dltensor_versioned")

    def take(self, scope, array, is_versioned):
        capsule = array.__dlpack__(**({"max_version": (1, 0)} if is_versioned else {}))
        managed = self.pointer(capsule, Exported.NAMES[is_versioned])
        self.rename(capsule, self.USED[is_versioned])
        convert = scope.tensor_from_dlpack if is_versioned else scope.tensor_from_dlpack_unversioned
        return convert(managed)

    def give(self, tensor, is_versioned):
        with Scope() as c:
            convert = c.tensor_to_dlpack if is_versioned else c.tensor_to_dlpack_unversioned
            return Exported(convert(tensor), is_versioned)

    def assert_shares(self, actual, expected):
        self.assert_identical({"x": actual}, {"x": expected})
        if expected.numel() > 0:
            self.assertEqual(actual.data_ptr(), expected.data_ptr())

    def test_both_ways_without_a_copy(self):
        only_torch = dtypes("bfloat16 float8_e5m2 float8_e4m3fn float8_e8m0fnu")
        for is_versioned, dtype in itertools.product(self.FORMS, (*self.KINDS, *only_torch)):
            base = random_bits(dtype, (4, 6))
            for x in (base, base.t(), base[1:, ::2], base[2, 3], base[:0], base[:1].expand(3, 6)):
                self.assert_shares(self.take(self.c, x, is_versioned), x)
                self.assert_shares(torch.from_dlpack(self.give(x, is_versioned)), x)
                if dtype not in only_torch:
                    self.assert_shares(self.take(self.c, x.numpy(), is_versioned), x)
                    array = numpy.from_dlpack(self.give(x, is_versioned))
                    self.assert_shares(torch.from_numpy(array), x)

    def test_memory_lives_exactly_as_long_as_it_is_used(self):
        for is_versioned in self.FORMS:
            array = numpy.ones(3)
            alive = weakref.ref(array)
            with Scope() as c:
                back = numpy.from_dlpack(self.give(self.take(c, array, is_versioned), is_versioned))
            del array
            self.assertEqual((back.sum(), alive() is None), (3, False))
            del back
            self.assertIsNone(alive())

    def test_a_refused_array_is_released(self):
        for is_versioned in self.FORMS:
            array = numpy.ones(3)[::-1]
            owners = sys.getrefcount(array)
            with self.fails("RANGE", r"strides \[-1\]"):
                self.take(self.c, array, is_versioned)
            self.assertEqual(sys.getrefcount(array), owners)

    def test_the_versioned_form_on_any_libtorch(self):
        x = torch.rand(3) > 0.5
        self.assert_shares(self.c.tensor_from_dlpack(self.c.tensor_to_dlpack(x)), x)
        read_only = self.c.tensor_to_dlpack(x)
        ctypes.c_uint64.from_address(read_only.value + 24).value = 1
        copy = self.c.tensor_from_dlpack(read_only)
        self.assertTrue(copy.equal(x) and copy.data_ptr() != x.data_ptr())
        newer = self.c.tensor_to_dlpack(x)
        ctypes.c_uint32.from_address(newer.value).value = 2
        with self.fails("FORMAT", "version 2"):
            self.c.tensor_from_dlpack(newer)

    def test_what_it_cannot_hold(self):
        for x, status, text in [
            (torch.eye(2).to_sparse(), "TYPE", "strided"),
            (torch.quantize_per_tensor(torch.ones(1), 1, 0, torch.qint8), "TYPE", "qint8"),
            (torch.ones(1, device="meta"), "ARGUMENT", "CPU"),
        ]:
            with self.fails(status, text):
                self.c.tensor_to_dlpack(x)

"""Files of torch.save and torch.jit.save, against PyTorch's own reader and writer."""

import argparse
import collections
import io
import itertools
import os
import pickle
import random
import zipfile

import numpy
import torch
import torchscript
from harness import TorchcError
from samples import COMMON, IS_OLD, MAPPED, NEWER, FileCase, dtypes, one_of_each, random_bits
from torch import nn

KINDS = COMMON + dtypes("bfloat16 complex64 complex128")
if not IS_OLD:
    KINDS += NEWER + dtypes("complex32 float8_e4m3fnuz float8_e5m2fnuz bits8 bits16")
FORMS = list(itertools.product((True, False), (1, 2, 3, 4, 5)))


def saved(thing, is_zip=True, protocol=2):
    out = io.BytesIO()
    torch.save(thing, out, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
    return out.getvalue()


def rezipped(content, change=lambda name, data: data, method=zipfile.ZIP_STORED):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w", method) as new:
        for name in old.namelist():
            data = change(name.split("/", 1)[1], old.read(name))
            if data is not None:
                with new.open(name, "w", force_zip64=True) as member:
                    member.write(data)
    return out.getvalue()


def with_pickle(pickled, method=zipfile.ZIP_STORED):
    return rezipped(saved({}), lambda name, data: pickled if name == "data.pkl" else data, method)


def views():
    base = torch.randn(6, 8)
    wave = torch.randn(3, dtype=torch.complex64)
    made = {"base": base, "tied": base, "turned": base.t(), "part": base[2:5, 1::3]}
    made |= {"spread": torch.randn(3, 1).expand(3, 4), "slice": torch.randn(99)[90:]}
    return made | {"column": torch.randn(9, 9)[:, 4]} | ({} if IS_OLD else {"conj": wave.conj()})


def special():
    x = torch.randn(4, 6).relu()
    scales, zeros = torch.rand(4).double() + 0.1, torch.arange(4)
    made = {str(d): torch.quantize_per_tensor(x, 0.5, 1, d) for d in dtypes("qint8 quint8 qint32")}
    made["nibbles"] = torch.quantize_per_tensor(x, 0.5, 1, torch.quint4x2)
    made["by channel"] = torch.quantize_per_channel(x, scales, zeros, 0, torch.qint8)
    made["coo"] = x.to_sparse()
    if not IS_OLD:
        made |= {"csr": x.to_sparse_csr(), "csc": x.to_sparse_csc(), "bsr": x.to_sparse_bsr((2, 2))}
    return made


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(1, 2, 3, bias=False), nn.BatchNorm2d(2), nn.ReLU())
        self.head = nn.Linear(2, 2)
        self.again = self.head
        self.gain = nn.Parameter(torch.rand(1))
        self.register_buffer("shift", torch.rand(1))
        self.not_a_weight = torch.rand(1)

    def forward(self, x):
        return self.head(self.body(x).mean((2, 3))) * self.gain + self.shift + self.not_a_weight


class Counting(nn.Linear):
    def __init__(self):
        super().__init__(1, 1)
        self.seen = torch.ones(1)

    def get_extra_state(self):
        return self.seen


class Tagged(torch.Tensor):
    pass


class Settings(dict):
    pass


class Call:
    """Pickles as any call at all."""

    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def storage_of(tensor):
    return tensor.__reduce_ex__(2)[1][0]


class Reading(FileCase):
    def test_every_dtype_in_every_form(self):
        for is_zip, protocol in FORMS:
            with self.subTest(is_zip=is_zip, protocol=protocol):
                tensors = one_of_each(KINDS) | views()
                self.assert_loads(self.write("a", saved(tensors, is_zip, protocol)), tensors)

    def test_quantized_and_sparse(self):
        tensors = special() | {"rows": torch.eye(3).to_sparse_csr()}
        for is_zip in (True, False):
            self.assert_loads(self.write("a", saved(tensors, is_zip)), tensors)

    def test_views_keep_their_strides_and_share_memory(self):
        tensors = views() | {"large": torch.rand(MAPPED)}
        for is_zip in (True, False):
            loaded = self.load(self.write(f"{is_zip}", saved(tensors, is_zip)))
            self.assert_identical(loaded, tensors)
            self.assertEqual(loaded["part"].stride(), tensors["part"].stride())
            loaded["base"].zero_()
            self.assertEqual([loaded[n].abs().sum() for n in ("tied", "turned", "part")], [0] * 3)

    def test_a_bare_tensor(self):
        x = torch.randn(2, 3)
        for thing in (x, nn.Parameter(x), x.as_subclass(Tagged)):
            content = saved(thing)
            self.assert_loads(self.write("a", content), {"tensor": x})
            self.assertTrue(self.c.tensor_load(self.folder / "a").equal(x))
            self.assertTrue(self.c.tensor_load_memory(content, len(content)).equal(x))
        with self.fails("FORMAT", "holds 2 tensors, not one"):
            self.c.tensor_load(self.write("a", saved([x, x])))

    def test_a_trainers_checkpoint(self):
        net = nn.Linear(2, 2)
        adam = torch.optim.Adam(net.parameters(), lr=3e-4)
        net(torch.ones(2)).sum().backward()
        adam.step()
        checkpoint = {
            "epoch": 7,
            "args": argparse.Namespace(hidden=torch.ones(1)),
            "model": net.state_dict(),
            "adam": adam.state_dict(),
            "plain": Settings(name="naïve", big=-(2**40), off=None, on=True, loss=0.1 + 0.2),
            "more": collections.defaultdict(list, size=torch.Size([5]), huge=2**70, raw=b"x"),
            ("odd", "key"): 1,
        }
        for is_zip, protocol in FORMS:
            state = self.from_memory(saved(checkpoint, is_zip, protocol))
            self.assert_identical(
                self.state_dict(self.c.state_select(state, "model.")), net.state_dict()
            )
            moment = self.c.state_get(state, "adam.state.1.exp_avg")
            self.assertTrue(moment.equal(adam.state[net.bias]["exp_avg"]))
            self.assertEqual(
                self.metadata(self.c.state_select(state, "plain.")),
                {name: str(value) for name, value in checkpoint["plain"].items()},
            )
            for name, number in {"epoch": 7, "adam.state.0.step": 1, "more.size.0": 5}.items():
                self.assertEqual(self.c.state_get_int(state, name), number)
            self.assertEqual(self.c.state_get_float(state, "adam.param_groups.0.lr"), 3e-4)
            skipped = self.c.state_skipped(state)
            self.assertEqual(skipped[0], "args: argparse.Namespace")
            self.assertEqual([s.split(":")[0] for s in skipped[1:3]], ["more.huge", "more.raw"])
            self.assertEqual(skipped[3:], ["an entry whose key cannot be a name"])

    def test_numpy_in_a_checkpoint(self):
        grid = numpy.arange(200, 206).reshape(2, 3)
        arrays = {"c": grid, "f": numpy.asfortranarray(grid / 2), "big": grid.astype(">i2")}
        arrays["none"] = numpy.zeros(0, "f4")
        numbers = {"f8": 0.1, "f4": -2.5, "f2": -0.375, "i1": -3, "u4": 2**32 - 1, "?": True}
        content = arrays | {code: numpy.dtype(code).type(n) for code, n in numbers.items()}
        content["words"] = numpy.array(["a"])
        native = {n: torch.tensor(a.astype(a.dtype.newbyteorder("="))) for n, a in arrays.items()}
        for protocol in (1, 2, 4, 5):
            state = self.assert_loads(self.write("a", saved(content, True, protocol)), native)
            self.assertEqual(self.metadata(state), {code: str(n) for code, n in numbers.items()})
            self.assertEqual([s.split(":")[0] for s in self.c.state_skipped(state)], ["words"])

    def test_a_whole_module_gives_its_weights(self):
        net = Net()
        net.register_buffer("unsaved", torch.ones(1), persistent=False)
        for is_zip, protocol in FORMS:
            state = self.from_memory(saved(net, is_zip, protocol))
            self.assert_identical(self.state_dict(state), net.state_dict())

    def test_what_may_be_a_modules_extra_state_is_listed(self):
        net = nn.Sequential(nn.Conv2d(1, 1, 1), Counting())
        weights = net.state_dict()
        del weights["1._extra_state"]
        for is_zip, protocol in FORMS:
            state = self.from_memory(saved(net, is_zip, protocol))
            self.assert_identical(self.state_dict(state), weights)
            (note,) = self.c.state_skipped(state)
            self.assertRegex(
                note, r"^1._extra_state: .*Counting.* in_features, out_features, seen$"
            )

    def test_integers_of_64_bits(self):
        numbers = {"least": -(2**63), "most": 2**63 - 1, "next": 2**63, "seed": 2**64 - 1}
        content = numbers | {"numpy": numpy.uint64(2**63 + 1), 2**63 + 2: 0}
        for is_zip, protocol in FORMS:
            beyond = {"above": 2**64, "below": -(2**63) - 1}
            state = self.from_memory(saved(content | beyond, is_zip, protocol))
            self.assertEqual(self.metadata(state), {str(k): str(n) for k, n in content.items()})
            self.assertEqual([s.split(":")[0] for s in self.c.state_skipped(state)], list(beyond))
        for name in ("a.pt", "a.safetensors", "a.npz"):
            self.c.state_save(state, self.folder / name)
        self.assertEqual(torch.load(self.folder / "a.pt", weights_only=True)["seed"], 2**64 - 1)
        self.assertEqual(numpy.load(self.folder / "a.npz")["seed"].item(), 2**64 - 1)
        # In an .npz it is a tensor of uint64, which the oldest libtorch lacks.
        for name in ("a.pt", "a.safetensors", *([] if IS_OLD else ["a.npz"])):
            state = self.c.state_load(self.folder / name)
            self.assertEqual(self.c.state_get_int(state, "least"), -(2**63))
            self.assertEqual(self.c.state_get_float(state, "seed"), 2.0**64)
            for key in ("most", "next", "seed"):
                self.assertEqual(self.c.state_get_uint(state, key), numbers[key])
            with self.fails("RANGE", f"is {2**63}, .* use tch_state_get_uint"):
                self.c.state_get_int(state, "next")
            with self.fails("RANGE", "which a uint64_t cannot hold"):
                self.c.state_get_uint(state, "least")

    def test_torchscript_gives_its_weights(self):
        net = Net().eval()
        for model in (torchscript.script(net), torchscript.trace(net, torch.rand(1, 1, 4, 4))):
            model.save(str(self.folder / "a"))
            self.assert_loads(self.folder / "a", torchscript.load(self.folder / "a").state_dict())
        torchscript.freeze(torchscript.script(nn.Linear(2, 3, bias=False).eval())).save(
            str(self.folder / "b")
        )
        frozen = self.load(self.folder / "b")
        self.assertEqual({name: t.numel() for name, t in frozen.items()}, {"constants.0": 6})

    def test_a_module_takes_a_file_whole_or_not_at_all(self):
        module = self.c.nn_sequential([self.c.nn_linear(2, 2, None), self.c.nn_linear(2, 1, None)])
        weights = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1)).state_dict()
        self.c.module_load_state(module, self.from_memory(saved(weights)))
        wrong = {"0.weight": torch.ones(2, 2), "1.weight": torch.ones(3), "a": torch.ones(1)}
        with self.fails("ARGUMENT", "missing: 0.bias.*shape: 1.weight.*1.bias.*unexpected: a"):
            self.c.module_load_state(module, self.from_memory(saved(wrong)))
        self.assert_identical(self.state_dict(self.c.module_state(module)), weights)

    def test_nothing_in_the_file_runs(self):
        trace = self.folder / "ran"
        state = self.from_memory(saved({"a": Call(os.mkdir, str(trace)), "b": torch.ones(1)}))
        self.assertEqual(self.c.state_names(state), ["b"])
        self.assertEqual(self.c.state_skipped(state), ["a: posix.mkdir"])
        self.assertFalse(trace.exists())

    def test_what_cannot_be_named_or_has_no_data_is_listed(self):
        loop = {"a.b": torch.ones(1), "a": {"b": torch.zeros(1)}, "m": torch.ones(1, device="meta")}
        loop["self"] = loop
        state = self.assert_loads(self.write("a", saved(loop)), {"a.b": torch.ones(1)})
        self.assertEqual(
            [s.split(":")[0] for s in self.c.state_skipped(state)], ["a.b", "m", "self"]
        )

    def test_tensors_from_a_gpu_load_on_the_cpu(self):
        tensors = {"w": torch.rand(3)}
        on_cpu, on_gpu = b"X\3\0\0\0cpu", b"X\6\0\0\0cuda:1"
        for content in (
            rezipped(saved(tensors), lambda name, data: data.replace(on_cpu, on_gpu)),
            saved(tensors, is_zip=False).replace(on_cpu, on_gpu),
        ):
            self.assertIn(on_gpu, content)
            self.assert_loads(self.write("a", content), tensors)

    def test_tensors_go_to_the_scopes_device_and_need_no_gradient(self):
        path = self.write("a", saved({"w": nn.Parameter(torch.rand(3))}))
        self.c.scope_set_inference(True)
        on_cpu = self.c.state_load(path)
        self.c.scope_set_inference(False)
        self.c.scope_set_device("meta")
        self.assertTrue(self.load(path)["w"].is_meta)
        w = self.c.state_get(on_cpu, "w")
        self.assertEqual((w.is_meta, w.requires_grad, w.is_inference()), (False, False, False))

    def test_python_2s_ordered_dict(self):
        pairs = [["w", torch.rand(2)], ["b", torch.rand(1)]]
        content = saved(Call(collections.OrderedDict, pairs), is_zip=False)
        self.assert_loads(self.write("a", content), dict(pairs))

    def test_an_archive_that_was_zipped_again(self):
        tensors = views() | {"large": torch.rand(MAPPED)}
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            self.assert_loads(
                self.write(f"{method}", rezipped(saved(tensors), method=method)), tensors
            )

    def test_a_big_endian_archive(self):
        x = torch.randn(5, dtype=torch.complex64)
        swapped = {"data/0": x.numpy().astype(">c8").tobytes(), "byteorder": b"big"}
        ours = self.save({"x": x}, "a.pt").read_bytes()
        self.assert_loads(self.write("b", rezipped(ours, swapped.get)), {"x": x})

    def test_a_dtype_that_libtorch_lacks_spoils_only_its_tensor(self):
        plain = self.save({"a": torch.ones(2, dtype=torch.int16), "b": torch.ones(1)}, "a.pt")
        pickled = zipfile.ZipFile(plain).read("archive/data.pkl")
        pickled = pickled.replace(b"_v2", b"_v3", 1).replace(b"tRtR", b"tRctorch\nuint16\ntR", 1)
        pickled = pickled.replace(b"h\0(", b"ctorch._utils\n_rebuild_tensor_v2\n(", 1)
        state = self.from_memory(rezipped(plain.read_bytes(), {"data.pkl": pickled}.get))
        self.assertEqual(self.c.state_get(state, "b"), 1)
        self.assertEqual(self.c.dtype_name(self.c.state_dtype(state, "a")), "uint16")
        if IS_OLD:
            with self.fails("UNSUPPORTED", "UInt16"):
                self.c.state_get(state, "a")
        else:
            self.assertEqual(self.c.state_get(state, "a").tolist(), [1, 1])

    def test_an_archive_of_over_4_gib(self):
        class WithHoles(io.FileIO):
            def write(self, data):
                if data is not zeros:
                    return super().write(data)
                self.seek(len(data), os.SEEK_CUR)
                return len(data)

        zeros, count = bytes(1 << 26), 65 << 26
        last = torch.arange(3.0)
        small = zipfile.ZipFile(io.BytesIO(saved([torch.zeros(54321, dtype=torch.uint8), last])))
        pickled = small.read("archive/data.pkl").replace(
            pickle.dumps(54321, 2)[2:-1], pickle.dumps(count, 2)[2:-1]
        )
        # 0 stands for no checksum, and computing this one would take seconds.
        self.addCleanup(setattr, zipfile, "crc32", zipfile.crc32)
        zipfile.crc32 = lambda data, start=0: 0
        with WithHoles(self.folder / "a", "w") as file, zipfile.ZipFile(file, "w") as large:
            large.writestr("a/data.pkl", pickled)
            with large.open("a/data/0", "w", force_zip64=True) as member:
                for _ in range(count // len(zeros)):
                    member.write(zeros)
            large.writestr("a/data/1", last.numpy().tobytes())
        loaded = self.load(self.folder / "a")
        self.assertEqual((loaded["0"].numel(), loaded["0"][-1]), (count, 0))
        self.assertTrue(loaded["1"].equal(last))


class Refusing(FileCase):
    def test_every_cut(self):
        self.assert_every_cut_is_refused(saved({"w": torch.ones(2)}, is_zip=False))
        self.assert_every_cut_is_refused(saved({"w": torch.ones(2)}), step=7)
        for is_zip in (True, False):
            self.assert_refused(
                saved(torch.ones(999), is_zip)[:-99], "download that did not finish"
            )

    def test_other_files(self):
        self.assert_refused(b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull")
        self.assert_refused(b"<!DOCTYPE html>", "web page")
        self.assert_refused(b"", "it is empty")
        self.assert_refused(pickle.dumps({"a": 1}), "not one from torch.save")
        for is_zip in (True, False):
            self.assert_refused(saved({}, is_zip, protocol=0), "pickle protocol 0")
        self.assert_refused(
            rezipped(saved({}), lambda n, d: None if ".pkl" in n else d), "unzip it"
        )

    def test_tensors_that_reach_outside_their_storage(self):
        data = storage_of(torch.ones(6))
        for offset, shape, strides in [
            (0, (7,), (1,)),
            (1, (2, 3), (3, 1)),
            (-1, (1,), (1,)),
            (3, (2,), (-1,)),
            (0, (2, 2), (2**62, 2**62)),
            (2**63 - 1, (2,), (1,)),
            (0, (2,), (1, 1)),
        ]:
            call = Call(torch._utils._rebuild_tensor_v2, data, offset, shape, strides, False, {})
            self.assert_refused(saved({"w": call}), '"w" reaches outside its data')
        for shape, text in {
            (2**40, 2**40): "cannot have",
            (-1,): "cannot have",
            (1,) * 65: "64",
        }.items():
            call = Call(torch._utils._rebuild_tensor, data, 0, shape, (0,) * len(shape))
            self.assert_refused(saved(call), text)

    def test_members_that_are_missing_or_short(self):
        content = saved(torch.ones(6))
        self.assert_refused(
            rezipped(content, lambda n, d: None if n == "data/0" else d), "no member"
        )
        self.assert_refused(rezipped(content, {"data/0": bytes(23)}.get), "23 bytes, not 24")

    def test_sparse_indices_out_of_range(self):
        for tensor, member in ((torch.eye(2).to_sparse(), 4), (torch.eye(2).to_sparse_csr(), 3)):
            wild = numpy.array([0, 1 << 40, 2, 0][:member], "<i8").tobytes()
            with self.assertRaises(TorchcError):
                self.load(self.write("a", rezipped(saved(tensor), {"data/0": wild}.get)))

    def test_limits(self):
        self.assert_refused(
            with_pickle(b"\x80\2N" + b"\x85" * 100_000 + b"."), "nests more than 256"
        )
        self.assert_refused(with_pickle(b"\x80\2N" + b"2\x86" * 60 + b"."), "unfolds into more")
        self.assert_refused(with_pickle(b"\x80\2Nr\xff\xff\xff\x7f."), "makes no sense")
        self.assert_refused(with_pickle(b"\x80\4\x8e" + b"\xff" * 8), "cut short")
        bomb = bytearray(with_pickle(bytes(200_000), zipfile.ZIP_DEFLATED))
        size = bomb.index(b"PK\1\2") + 24
        bomb[size : size + 4] = (1 << 31).to_bytes(4, "little")
        self.assert_refused(bomb, "would inflate past")

    def test_names_in_messages_are_harmless_to_a_terminal(self):
        call = Call(torch._utils._rebuild_tensor, storage_of(torch.ones(1)), 0, (2,), (1,))
        self.assert_refused(saved({"\x1b[2J": call}), r'"\?\[2J"')


class Writing(FileCase):
    def test_python_loads_it_with_weights_only(self):
        tensors = one_of_each(KINDS) | views() | {"conj": torch.randn(2, dtype=torch.cfloat).conj()}
        for ending in ("pt", "pth", "bin", "ckpt", "PT"):
            path = self.save(tensors, f"a.{ending}")
            self.assert_identical(torch.load(path, weights_only=True), tensors)
        self.assertIsNone(zipfile.ZipFile(path).testzip())
        self.assert_loads(path, tensors)
        if not IS_OLD:
            self.assert_identical(torch.load(path, weights_only=True, mmap=True), tensors)

    def test_quantized_and_sparse(self):
        tensors = special()
        path = self.save(tensors, "a.pt")
        self.assert_identical(torch.load(path, weights_only=not IS_OLD), tensors)
        self.assert_loads(path, tensors)

    def test_ties_are_kept_and_slices_are_cut_loose(self):
        large = torch.rand(100, 100)
        path = self.save(views() | {"row": large[7], "other": large.clone()[:, 7]}, "a.pt")
        self.assertLess(path.stat().st_size, 6000)
        loaded = torch.load(path, weights_only=True)
        self.assertEqual(loaded["base"].data_ptr(), loaded["tied"].data_ptr())

    def test_metadata(self):
        values = {"epoch": 3, "seed": -(2**50), "best": True, "note": "é\n'", "none": None}
        values |= {} if IS_OLD else {"lr": 1e-3}  # its weights_only refuses any float
        self.assertEqual(torch.load(self.save({}, "a.pt", **values), weights_only=True), values)
        self.assertEqual(torch.load(self.save({}, "a.pt", lr=0.1, format="pt")), {"lr": 0.1})
        with self.fails("ARGUMENT", "names both"):
            self.save({"x": torch.ones(1)}, "a.pt", x=1)

    def test_a_bare_tensor(self):
        x = torch.rand(2, 3, requires_grad=True).t()
        self.c.tensor_save(x, self.folder / "a.pt")
        self.assertTrue(torch.load(self.folder / "a.pt", weights_only=True).equal(x))

    def test_what_we_write_is_mapped_and_reproducible(self):
        tensors = {f"{'n' * i}": torch.rand(MAPPED // 8 + i) for i in range(1, 12)}
        for name in ("a.pt", "a.npz", "a.safetensors"):
            first = self.save(tensors, name).read_bytes()
            path = self.save(tensors, name)
            self.assertEqual(path.read_bytes(), first)
            self.assertEqual(self.bytes_copied_by_mapping(path), 0)

    def test_random_views_come_back_the_same_both_ways(self):
        chance = random.Random(0)
        for _ in range(40):
            bases = [random_bits(chance.choice(COMMON), (4, 5, 6)) for _ in range(2)]
            tensors = {}
            for name in range(chance.randint(1, 4)):
                cuts = [
                    slice(chance.randint(0, 3), chance.randint(2, 6), chance.randint(1, 3))
                    for _ in range(3)
                ]
                view = chance.choice(bases)[tuple(cuts)].permute(chance.sample(range(3), 3))
                tensors[str(name)] = view
            self.assert_identical(
                torch.load(self.save(tensors, "a.pt"), weights_only=True), tensors
            )
            self.assert_identical(self.state_dict(self.from_memory(saved(tensors))), tensors)

"""torchc convert, which must lose nothing without saying so."""

import math
import os
import shutil

import numpy
import torch
import torchscript
from export_support import OLDER
from harness import SOURCE, assert_same
from samples import IS_OLD, FileCase, dtypes


class Convert(FileCase):
    def setUp(self):
        super().setUp()
        self.weights = {"w": torch.rand(2, 3), "n\x1b[2J": torch.arange(2)}
        torch.save({"model": self.weights, "epoch": 3, "odd": range(2)}, self.folder / "a.ckpt")

    def converted(self, content, *options):
        torch.save(content, self.folder / "in.pt")
        self.assertEqual(self.torchc("convert", *options, "in.pt", "out.pt"), "")
        return torch.load(self.folder / "out.pt", weights_only=False)

    def assert_kept(self, name, *command):
        before = (self.folder / name).read_bytes()
        self.assertIn("write to another file", self.torchc(*command, status=1))
        self.assertEqual((self.folder / name).read_bytes(), before)

    def test_through_every_format(self):
        self.assertEqual(self.torchc("convert", "--prefix=model.", "a.ckpt", "b.safetensors"), "")
        self.torchc("convert", "b.safetensors", "c.npz")
        self.torchc("convert", "c.npz", "d.pt")
        self.assert_identical(torch.load(self.folder / "d.pt", weights_only=True), self.weights)
        formats = [self.c.file_format(self.folder / n) for n in ("b.safetensors", "c.npz", "d.pt")]
        self.assertEqual(formats, ["safetensors", "npz", "torch.save"])

    def test_to_another_dtype(self):
        self.assertIn("skipped odd", self.torchc("convert", "--dtype=float16", "a.ckpt", "b.ckpt"))
        loaded = torch.load(self.folder / "b.ckpt", weights_only=True)
        self.assertEqual(loaded.pop("epoch"), 3)
        self.assertEqual([t.dtype for t in loaded.values()], [torch.float16, torch.int64])

    def test_values_that_only_round_become_pytorchs(self):
        cases = [(torch.int8, [-128.0, 0, 127]), (torch.bool, [0.0, 1])]
        cases += [(torch.float16, [65519, 1e-9, -math.inf, math.nan]), (torch.complex64, [0.1])]
        cases += [
            (dtype, torch.randn(99).tolist()) for dtype in dtypes("float8_e4m3fn float8_e5m2")
        ]
        for dtype, values in [*cases, (torch.bfloat16, [1e38, -1e-30])]:
            tensors = {"w": torch.tensor(values), "zeros": torch.zeros(2), "empty": torch.zeros(0)}
            loaded = self.converted(tensors, f"--dtype={str(dtype).removeprefix('torch.')}")
            self.assert_identical(loaded, {name: t.to(dtype) for name, t in tensors.items()})

    def test_values_that_would_be_lost_are_refused(self):
        cases = [
            ("int8", torch.tensor([0.3, -0.7]), "0.3 would become 0"),
            ("int8", torch.tensor([0, 0.5, 1]), "0.5 would become 0"),
            ("uint8", torch.tensor([-1.0]), "-1 would become"),
            ("int32", torch.tensor([math.nan]), "nan would become"),
            ("bool", torch.tensor([2.0]), "2 would become 1"),
            ("float16", torch.tensor([1, 1e5]), "100000 would become inf"),
            ("float16", torch.tensor([math.inf, -1e5, math.nan]), "-100000 would become -inf"),
            ("float16", torch.tensor([0, 1e-9]), "1e-09 would become 0"),
            ("float16", torch.tensor([0, 1e5]).to_sparse(), "100000 would become inf"),
            ("float16", torch.tensor([2.0**17]).bfloat16(), "131072 would become inf"),
            ("float32", torch.tensor([1e300], dtype=torch.float64), "300 would become inf"),
        ]
        cases += [] if IS_OLD else [("float8_e4m3fn", torch.tensor([500.0]), "500 would become")]
        for dtype, tensor, text in cases:
            torch.save({"fine": torch.ones(1), "w": tensor}, self.folder / "in.pt")
            said = self.torchc("convert", f"--dtype={dtype}", "in.pt", "out.pt", status=1)
            self.assertRegex(said, f"{dtype} cannot hold w, in which .*{text}")
            self.assertFalse((self.folder / "out.pt").exists())
        large = torch.tensor([1e5])
        assert_same(self.converted(large, "--dtype=float16", "--lossy"), large.half())

    def test_ties_and_views_are_kept(self):
        base = torch.rand(5, 4)[1:]
        tensors = {"row": base[2], "a": base, "other": base.clone(), "b": base, "turned": base.t()}
        tensors |= {"spread": torch.rand(1).expand(3), "sparse": torch.eye(2).to_sparse()}
        for options, dtype in (((), torch.float32), (("--dtype=float16",), torch.float16)):
            loaded = self.converted(tensors, *options)
            self.assert_identical(loaded, {name: t.to(dtype) for name, t in tensors.items()})
            loaded["a"].zero_()
            cleared = [name for name, t in loaded.items() if not t.to_dense().any()]
            self.assertEqual(cleared, ["row", "a", "b", "turned"])

    def test_a_prefix_ends_where_a_name_does(self):
        w, ema = torch.rand(1), torch.rand(1)
        content = {"model": {"w": w, "w2": ema}, "model_ema": {"w": ema}}
        for prefix in ("model", "model."):
            assert_same(self.converted(content, f"--prefix={prefix}"), content["model"])
        assert_same(self.converted(content, "--prefix=model_"), {"ema.w": ema})
        assert_same(self.converted(content, "--prefix=model.w"), w)

    def test_a_model_is_not_overwritten_by_any_path(self):
        torchscript.script(torch.nn.Linear(3, 2)).save(str(self.folder / "script.pt"))
        shutil.copy(OLDER / "2.8/tied.pt2", self.folder / "exported.pt")
        shutil.copy(SOURCE / "tests/data/checkpoint-1.safetensors", self.folder / "run.safetensors")
        torch.save(torch.nn.Linear(3, 2), self.folder / "module.pt")
        for name in ("script.pt", "exported.pt", "run.safetensors", "module.pt"):
            self.assert_kept(name, "convert", name, f"./{name}")
        for link in (os.symlink, os.link):
            link(self.folder / "a.ckpt", self.folder / f"{link.__name__}.pt")
            self.assert_kept(f"{link.__name__}.pt", "convert", "a.ckpt", f"{link.__name__}.pt")
        self.assert_kept("script.pt", "convert", "a.ckpt", "script.pt")
        self.assert_kept("run.safetensors", "convert", "a.ckpt", "run.safetensors")
        numpy.save(self.folder / "x.npy", numpy.ones(3, "f4"))
        self.assert_kept("script.pt", "run", "script.pt", "x.npy", "--output=script.pt")

    def test_a_flat_file_is_converted_in_place_only_as_a_whole(self):
        tensors = {"a.w": torch.rand(2), "b.w": torch.rand(2)}
        path = self.save(tensors, "model.safetensors")
        index = self.write("index.json", b'{"weight_map": {"a.w": "model.safetensors"}}')
        for source in (path, self.folder, index):
            self.assert_kept(path.name, "convert", "--prefix=a", source, path)
        self.torchc("convert", "--dtype=float16", path, path)
        self.assert_identical(self.load(path), {name: t.half() for name, t in tensors.items()})

    def test_a_bare_tensor_stays_bare(self):
        numpy.save(self.folder / "x.npy", numpy.eye(2))
        self.torchc("convert", "x.npy", "x.pt")
        assert_same(torch.load(self.folder / "x.pt", weights_only=True), torch.eye(2).double())

    def test_metadata_that_npy_cannot_hold_is_listed(self):
        self.save({"w": torch.eye(2)}, "a.pt", epoch=3)
        self.assertIn("skipped epoch", self.torchc("convert", "a.pt", "a.npy"))
        assert_same(torch.tensor(numpy.load(self.folder / "a.npy")), torch.eye(2))

    def test_mistakes(self):
        self.assertIn("a file to write", self.torchc("convert", "a.ckpt", status=2))
        self.assertIn("must end in", self.torchc("convert", "a.ckpt", "b.onnx", status=1))
        self.assertIn("No such file", self.torchc("convert", "absent.pt", "a.ckpt", status=1))
        self.assertIn(
            "starts with net", self.torchc("convert", "-pnet", "a.ckpt", "b.pt", status=1)
        )

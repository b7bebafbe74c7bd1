"""AOTInductor's packages, and what loading says when a file is something else."""

import functools
import io
import json
import os
import subprocess
import tempfile
import threading
import unittest.mock
import zipfile
from pathlib import Path

import numpy
import torch
from harness import BUILD, ROUNDING, Scope, assert_same, lib
from samples import IS_OLD, FileCase

SHARED = tempfile.TemporaryDirectory()
os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TMPDIR"] = SHARED.name


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 3)

    def forward(self, x, pair, scale):
        y = self.linear(x).relu()
        return {"y": y * scale, "rest": (y + pair[0], [pair[1] * 2, None])}


def arguments(batch):
    return torch.rand(batch, 4), [torch.rand(batch, 3), torch.arange(3)], torch.rand(1)


@functools.cache
def packages():
    """Compiling takes seconds, so all the tests share one model."""
    net, (x, pair, scale) = Net(), arguments(5)
    batch = {0: torch.export.Dim("batch", max=64)}
    free = {"x": batch, "pair": [batch, None], "scale": None}
    program = torch.export.export(net, (x, pair), {"scale": scale}, dynamic_shapes=free)
    exported, compiled = (Path(SHARED.name, name) for name in ("exported.pt2", "compiled.pt2"))
    torch.export.save(program, exported)
    quickly = {
        "cpp.vec_isa_ok": False,
        "aot_inductor.precompile_headers": False,
        "aot_inductor.compile_wrapper_opt_level": "O0",
        "compile_threads": 1,
    }
    torch._inductor.aoti_compile_and_package(
        program, package_path=str(compiled), inductor_configs=quickly
    )
    return net, exported, compiled


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def changed(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        return zipped(dict(change(name, old.read(name)) for name in old.namelist()))


class Case(FileCase):
    def torchc(self, *command, status=0):
        done = subprocess.run(
            [BUILD / "tools/torchc", *command], cwd=self.folder, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr


class Compiled(Case):
    def setUp(self):
        super().setUp()
        self.net, self.exported, self.path = packages()
        self.model = self.c.model_load(self.path)

    def assert_runs(self, c, model, given, method="forward"):
        result = c.python(c.model_call(model, method, given))
        assert_same(result, self.net(*given), **ROUNDING)

    def test_results_equal_pytorchs(self):
        for batch in (1, 2, 64):
            self.assert_runs(self.c, self.model, arguments(batch))
        given = arguments(3)
        result = self.c.model_call_with(self.model, "forward", given, ["scale"])
        assert_same(self.c.python(result), self.net(*given), **ROUNDING)

    def test_a_plan_runs_the_compiled_code(self):
        plan = self.c.plan_from_model(self.model, None, None)
        for given in arguments(3), arguments(3):
            assert_same(self.c.python(self.c.plan_call(plan, given)), self.net(*given), **ROUNDING)
        self.assertEqual(self.c.plan_count(plan, lib.TCH_PLAN_EAGER_RUNS), 2)

    def test_any_strides_and_modes(self):
        x, pair, scale = arguments(6)
        given = x.t().contiguous().t().requires_grad_(), [pair[0][:1].expand(6, 3), pair[1]], scale
        self.c.scope_set_autocast(torch.bfloat16)
        self.assert_runs(self.c, self.model, given)
        self.c.scope_set_inference(True)
        self.assert_runs(self.c, self.model, given)

    def test_inputs_that_the_code_would_misread_are_refused(self):
        x, pair, scale = arguments(5)
        for given, status, text in [
            ((x.double(), pair, scale), "TYPE", r"float64\[5, 4\], .* for float32\[1..64, 4\]"),
            ((x[:, :2], pair, scale), "RANGE", "input 0 is"),
            ((x[0], pair, scale), "RANGE", "input 0 is"),
            (arguments(65), "RANGE", "input 0 is"),
            ((x, [pair[0][:2], pair[1]], scale), "RANGE", "must equal size 0 of input 0"),
            ((x, pair[:1], scale), "TYPE", "list or tuple of 2 items"),
            ((x, [1, 2], scale), "RANGE", "takes 4 tensors, not 2"),
            ((x.to("meta"), pair, scale), "TYPE", "on the model's device"),
        ]:
            with self.fails(status, text):
                self.c.model_call(self.model, "forward", given)

    def test_from_memory_and_with_several_models(self):
        with zipfile.ZipFile(self.path) as package:
            members = {name: package.read(name) for name in package.namelist()}
        content = zipped(members | {n.replace("/model/", "/other/"): c for n, c in members.items()})
        model = self.c.model_load_memory(content, len(content))
        for method in ("forward", "other"):
            self.assert_runs(self.c, model, arguments(2), method)

    def test_threads_share_a_model(self):
        given = arguments(8)
        values = [self.c.value_in(argument) for argument in given]
        scopes = [self.enterContext(Scope()) for _ in range(4)]
        results = []

        def work(c):
            results.extend(c.model_call(self.model, "forward", values) for _ in range(20))

        threads = [threading.Thread(target=work, args=[c]) for c in scopes]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)
        assert_same([self.c.python(r) for r in results], [self.net(*given)] * 80, **ROUNDING)

    def test_what_only_torchscript_can_do(self):
        for name, *given in [
            ("model_save", self.folder / "a.pt"),
            ("model_set_training", True),
            ("model_to_dtype", torch.float64),
            ("model_clone",),
        ]:
            with self.fails("UNSUPPORTED", "AOTInductor compiled cannot"):
                getattr(self.c, name)(self.model, *given)

    def test_mix_ups(self):
        with self.fails("FORMAT", "exported but not compiled.*aoti_compile_and_package"):
            self.c.model_load(self.exported)
        with self.fails("FORMAT", "open it with tch_model_load"):
            self.c.state_load(self.path)
        newer = changed(
            self.path.read_bytes(),
            lambda name, data: (name, data.replace(b"_cpu_addmm_out\0", b"_cpu_newer_out\0")),
        )
        with self.fails("UNSUPPORTED", "newer libtorch.*undefined symbol"):
            self.c.model_load(self.write("a.pt2", newer))

    def test_loading_leaves_no_files(self):
        content = self.path.read_bytes()
        broken = changed(content, lambda name, data: (name, data.replace(b"\x7fELF", b"\x7fFLE")))
        outside = changed(content, lambda name, data: (name.replace("/archive_", "/../../"), data))
        temporary = self.folder / "é temporary"
        temporary.mkdir()
        with unittest.mock.patch.dict(os.environ, TMPDIR=str(temporary)):
            model = self.c.model_load(self.path)
            with self.fails("FORMAT", "invalid ELF"):
                self.c.model_load(self.write("a.pt2", broken))
            with self.fails("FORMAT", "lies outside"):
                self.c.model_load(self.write("a.pt2", outside))
        self.assertEqual(sorted(self.folder.rglob("*")), [self.folder / "a.pt2", temporary])
        self.assert_runs(self.c, model, arguments(2))

    def test_the_program_loads_it_without_python(self):
        shown = self.torchc("inspect", self.path)
        self.assertIn("('float32[1..64, 4]', 'float32[1..64, 3]', 'int64[3]', 'float32[1]')", shown)
        self.assertRegex(shown, r"forward\(.*input0, .*input1, Tensor scale\)")


if IS_OLD:
    del Compiled

    class Unsupported(Case):
        def test_the_version_that_it_needs_is_named(self):
            with self.fails("UNSUPPORTED", r"needs libtorch 2\.6.*libtorch 1\.13"):
                self.c.model_load(self.write("a", zipped({"a/data/aotinductor/model/a.so": ""})))
            with self.fails("FORMAT", "exported but not compiled"):
                self.c.model_load(self.write("a", zipped({"a/models/model.json": "{}"})))


class MixUps(Case):
    def scripted(self, change):
        out = io.BytesIO()
        torch.jit.save(torch.jit.script(torch.nn.PReLU()), out)
        return self.write("a.pt", changed(out.getvalue(), lambda n, data: (n, change(n, data))))

    def test_weights_given_as_a_model(self):
        weights = {"w": torch.ones(1)}
        torch.save(weights, self.folder / "old", _use_new_zipfile_serialization=False)
        for path in ("old", *(self.save(weights, f"a.{e}") for e in ("pt", "safetensors", "npz"))):
            with self.fails("FORMAT", "holds weights but no code: open it with tch_state_load"):
                self.c.model_load(self.folder / path)

    def test_downloads_that_went_wrong(self):
        whole = self.scripted(lambda name, data: data).read_bytes()
        for content, text in [
            (whole[:-50], "download that did not finish"),
            (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
            (b"<html>", "web page"),
        ]:
            with self.fails("FORMAT", text):
                self.c.model_load(self.write("a.pt", content))

    def test_a_model_that_cannot_run_here_still_gives_its_weights(self):
        for change, text in [
            (lambda name, data: b"99\n" if name.endswith("/version") else data, "too new"),
            (lambda name, data: data.replace(b"torch.prelu", b"torch.newer"), "too new"),
            (
                lambda name, data: data.replace(b"torch.prelu", b"ops.vision.nms"),
                "tch_load_library",
            ),
        ]:
            with self.fails("UNSUPPORTED", text):
                self.c.model_load(self.scripted(change))
            self.assertIn("weight: float32[1]", self.torchc("inspect", "--weights", "a.pt"))


class Program(Case):
    def setUp(self):
        super().setUp()
        self.weights = {"w": torch.rand(2, 3), "n\x1b[2J": torch.arange(2)}
        torch.save({"model": self.weights, "epoch": 3, "odd": range(2)}, self.folder / "a.ckpt")

    def test_inspect(self):
        self.assertEqual(
            json.loads(self.torchc("inspect", "--json", "a.ckpt")),
            {
                "format": "torch.save",
                "element_count": 8,
                "tensors": [
                    {"name": "model.w", "dtype": "float32", "shape": [2, 3]},
                    {"name": "model.n\x1b[2J", "dtype": "int64", "shape": [2]},
                ],
                "metadata": [{"name": "epoch", "value": "3"}],
                "skipped": ["odd: __builtin__.xrange"],
            },
        )
        shown = self.torchc("inspect", "a.ckpt")
        self.assertRegex(shown, r"(?s)2 tensors.*model.w: float32\[2, 3\].*epoch = 3.*skipped +odd")
        self.assertNotIn("\x1b", shown)

    def test_convert_through_every_format(self):
        self.assertEqual(self.torchc("convert", "--prefix=model.", "a.ckpt", "b.safetensors"), "")
        self.torchc("convert", "b.safetensors", "c.npz")
        self.torchc("convert", "c.npz", "d.pt")
        self.assert_identical(torch.load(self.folder / "d.pt", weights_only=True), self.weights)
        formats = [self.c.file_format(self.folder / n) for n in ("b.safetensors", "c.npz", "d.pt")]
        self.assertEqual(formats, ["safetensors", "npz", "torch.save"])

    def test_convert_in_place_and_to_another_dtype(self):
        self.assertIn("skipped odd", self.torchc("convert", "--dtype=float16", "a.ckpt", "a.ckpt"))
        loaded = torch.load(self.folder / "a.ckpt", weights_only=True)
        self.assertEqual(loaded.pop("epoch"), 3)
        self.assertEqual([t.dtype for t in loaded.values()], [torch.float16, torch.int64])

    def test_a_bare_tensor_stays_bare(self):
        numpy.save(self.folder / "x.npy", numpy.eye(2))
        self.torchc("convert", "x.npy", "x.pt")
        assert_same(torch.load(self.folder / "x.pt", weights_only=True), torch.eye(2).double())

    def test_mistakes(self):
        self.assertIn("a file to write", self.torchc("convert", "a.ckpt", status=2))
        self.assertIn("must end in", self.torchc("convert", "a.ckpt", "b.onnx", status=1))
        self.assertIn(
            "starts with net", self.torchc("convert", "-pnet", "a.ckpt", "b.pt", status=1)
        )

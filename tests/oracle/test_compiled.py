"""AOTInductor's packages, and what loading says when a file is something else."""

import functools
import hashlib
import inspect
import io
import json
import os
import platform
import re
import tempfile
import threading
import unittest.mock
import zipfile
from pathlib import Path

import numpy
import torch
from harness import ROUNDING, Scope, assert_same, lib
from samples import CACHE, IS_OLD, FileCase
from training_support import NO_CONTEXT, callback

PROCESSOR = re.findall(r"(?m)^(?:flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text())[:1]


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 3)
        self.linear.weight.data = torch.arange(12.0).view(3, 4) / 8 - 0.5
        self.linear.bias.data = torch.arange(3.0)

    def forward(self, x, pair, scale):
        y = self.linear(x).relu()
        return {"y": y * scale, "rest": (y + pair[0], [pair[1] * 2, None])}


class Sizes(torch.nn.Module):
    def forward(self, n, longer, fours, two, image):
        return (
            n + longer[:, 1:],
            fours.reshape(3, -1, 4).sum(-1),
            two[:, -1] - two[:, -2],
            image * 2,
        )


class Writer(torch.nn.Module):
    """Has fixed arguments, and an operator that the compiled code leaves to the dispatcher."""

    def __init__(self):
        super().__init__()
        self.register_buffer("weight", torch.arange(12.0).view(3, 4))

    def forward(self, x, factor, absent, cache):
        return cache.add_(x * factor) * self.weight, torch.linalg.matrix_exp(x[:, :3])


def arguments(batch):
    return torch.rand(batch, 4), [torch.rand(batch, 3), torch.arange(3)], torch.rand(1)


def sized(n=7, longer=8, fours=16, two=5, height=6):
    columns = (torch.rand(3, count) for count in (n, longer, fours, two))
    return *columns, torch.rand(2, 3, height, 9)


def compile_models(path):
    from torch._inductor.package import package_aoti
    from torch.export import Dim, export

    # Inductor would link with the system's libtorch first, if there is one.
    compiler = path.with_name("g++")
    libraries = Path(torch.__file__).with_name("lib")
    compiler.write_text(f'#!/bin/sh\nexec g++ -L"{libraries}" -Wl,--no-as-needed "$@"\n')
    compiler.chmod(0o755)

    def compiled(model, given, keywords=None, free=None, options=None):
        program = export(model, given, keywords, dynamic_shapes=free)
        quickly = {
            "cpp.cxx": (str(compiler),),
            "cpp.vec_isa_ok": False,
            "aot_inductor.package": True,
            "aot_inductor.precompile_headers": False,
            "aot_inductor.compile_wrapper_opt_level": "O0",
            "compile_threads": 1,
        }
        options = quickly | (options or {})
        return torch._inductor.aot_compile(program.module(), given, keywords, options=options)

    x, pair, scale = arguments(5)
    batch = {0: Dim("batch", max=64)}
    free = {"x": batch, "pair": [batch, None], "scale": None}
    from_one = {"aot_inductor.metadata": {"torchc.min_dynamic_size": "1"}}
    files = {"model": compiled(Net(), (x, pair), {"scale": scale}, free, from_one)}

    *rows, image = sized()
    n = Dim("n")
    free = [{1: size} for size in (n, n + 1, 4 * Dim("quarter"), Dim("two", min=2))]
    free.append({2: Dim("height"), 3: Dim("width")})
    given = *rows, image.contiguous(memory_format=torch.channels_last)
    files["sizes"] = compiled(Sizes(), given, free=free)

    apart = {
        "aot_inductor.link_libtorch": False,
        "aot_inductor.package_constants_in_so": False,
        "aot_inductor.package_constants_on_disk_format": "binary_blob",
    }
    given = torch.rand(3, 4), 3, None, torch.rand(3, 4)
    files["writer"] = compiled(Writer(), given, options=apart)
    package_aoti(str(path), files)


@functools.cache
def package():
    """Compiling is slow, so the tests share one package, which is kept between runs."""
    sources = map(inspect.getsource, (Net, Sizes, Writer, arguments, sized, compile_models))
    key = hashlib.sha256(repr([*sources, PROCESSOR]).encode()).hexdigest()[:16]
    path = CACHE / "compiled" / f"{torch.__version__}-{key}.pt2"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            with unittest.mock.patch.dict(os.environ, TORCHINDUCTOR_CACHE_DIR=folder):
                compile_models(Path(folder, "models.pt2"))
            Path(folder, "models.pt2").replace(path)
    return path


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def changed(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        return zipped(dict(change(name, old.read(name)) for name in old.namelist()))


class PackageCase(FileCase):
    def setUp(self):
        super().setUp()
        self.path = package()
        self.temporary = self.folder / "é temporary"
        self.temporary.mkdir()
        self.enterContext(unittest.mock.patch.dict(os.environ, TMPDIR=str(self.temporary)))
        self.addCleanup(lambda: self.assertEqual(list(self.temporary.iterdir()), []))

    def alone(self, model, ending="", change=lambda data: data):
        """A package of one of the models. `change` edits its files with that ending."""
        with zipfile.ZipFile(self.path) as whole:
            names = [name for name in whole.namelist() if f"/aotinductor/{model}/" in name]
            members = {name: whole.read(name) for name in names}
        for name in names:
            if name.endswith(ending):
                members[name] = change(members[name])
        kept = {name: data for name, data in members.items() if data is not None}
        return self.write("alone.pt2", zipped(kept))

    def replacing(self, model, ending, old, new):
        def change(data):
            result, count = re.subn(old, new, data)
            self.assertGreater(count, 0)
            return result

        return self.alone(model, ending, change)


class Compiled(PackageCase):
    def setUp(self):
        super().setUp()
        self.net = Net()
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

    def test_a_step_that_runs_it_is_not_captured(self):
        weight = torch.ones(2, device="meta", requires_grad=True)
        given = [self.c.value_in(argument) for argument in arguments(3)]

        def compute(scope, module, inputs, outputs):
            self.c.model_call(self.model, "forward", given)
            weight.sum().backward()

        body = callback("tch_trainer_callback", compute)
        optimizer = self.c.optim_sgd([weight], 0.1, None)
        trainer = self.c.trainer_new(self.c.nn_identity(), optimizer, 0, body, *NO_CONTEXT)
        for _ in range(4):
            self.c.trainer_step(trainer, [])
        self.assertIn("runs a compiled model", self.c.trainer_describe(trainer))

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
            (arguments(0), "RANGE", "input 0 is"),
            (arguments(65), "RANGE", "input 0 is"),
            ((x, [pair[0][:2], pair[1]], scale), "RANGE", "must equal size 0 of input 0"),
            ((x, pair[:1], scale), "TYPE", "list or tuple of 2 items"),
            ((x, [None, None], scale), "RANGE", "takes 4 tensors, not 2"),
            ((x.to("meta"), pair, scale), "TYPE", "on the model's device"),
        ]:
            with self.fails(status, text):
                self.c.model_call(self.model, "forward", given)

    def test_from_memory(self):
        content = self.path.read_bytes()
        self.assert_runs(self.c, self.c.model_load_memory(content, len(content)), arguments(2))

    def test_sizes_that_depend_on_each_other(self):
        for given in sized(), sized(2, 3, 8, 2, 2), sized(40, 41, 400, 9, 11):
            result = self.c.python(self.c.model_call(self.model, "sizes", given))
            assert_same(result, Sizes()(*given), **ROUNDING)
        for wrong, text in [
            (
                {"n": 4, "longer": 4},
                r"size 1 of input 1 is 4, but must equal 1 \+ s\d+, which is 5",
            ),
            ({"n": 30000, "longer": 4}, "which is 30001"),
            ({"fours": 10}, r"size 1 of input 2 is 10, but must equal 4\*s\d+, which is 8"),
            ({"two": 1}, r"input 3 is float32\[3, 1\].*\[3, 2\.\.\].*min_dynamic_size"),
            ({"height": 0}, "input 4 is"),
        ]:
            with self.fails("RANGE", text):
                self.c.model_call(self.model, "sizes", sized(**wrong))

    def write_into(self, cache, x):
        expected_cache = cache.detach().clone()
        expected = Writer()(x, 3, None, expected_cache)
        result = self.c.model_call(self.model, "writer", (x, None, None, cache))
        assert_same((self.c.python(result), cache), (expected, expected_cache), **ROUNDING)

    def test_a_write_reaches_an_input_of_any_layout(self):
        x, larger = torch.rand(3, 4), torch.zeros(3, 8)
        self.write_into(torch.rand(3, 4), x)
        self.write_into(larger[:, 2:6], x)
        self.assertEqual(larger.count_nonzero(), 12)
        self.write_into(torch.rand(4, 3).t().requires_grad_(), x)
        self.write_into(torch.rand(3, 4)._neg_view(), x._neg_view())
        with self.fails("[A-Z]+", "more than one element"):
            self.write_into(torch.rand(4).expand(3, 4), x)

    def test_an_input_that_is_only_read_is_not_written(self):
        x = torch.rand(4, 3).t()
        x[0, 3] = torch.nan
        version = x._version
        self.write_into(torch.rand(3, 4), x)
        self.assertEqual(x._version, version)

    def test_fixed_arguments_cannot_be_given(self):
        x, cache = torch.rand(3, 4), torch.zeros(3, 4)
        for given, text in [
            ((x, 5, None, cache), "argument 1 is int.*pass None"),
            ((x, None, "text", cache), "argument 2 is str"),
            ((x, cache, None, None), "argument 1 is a tensor"),
        ]:
            with self.fails("TYPE", text):
                self.c.model_call(self.model, "writer", given)
        self.assertEqual(cache.count_nonzero(), 0)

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

    def test_a_package_given_as_weights(self):
        with self.fails("FORMAT", "open it with tch_model_load"):
            self.c.state_load(self.path)


class Loading(PackageCase):
    def test_rules_that_are_not_understood(self):
        for old, new, text in [
            (rb"1L \+ (s\d+)", rb"mystery(\1)", "cannot check: .*assert_size_stride"),
            (rb"1L \+ s\d+", b"1L + unknown", "cannot check"),
            (rb"\] < 2\)", b"] % 2)", "cannot check: .*% 2"),
            (rb"dtype_float32\(\)", b"dtype_float7()", "cannot check: .*float7"),
            (rb"inputs\.clear\(\);", b"", "cannot check"),
            (rb"assert_size_stride", b"older_pytorch", "does not state how .* of input 1"),
            (rb"assert_size_stride\(arg4", b"f(arg4", "does not state how .* of input 4"),
            (rb"ConstantHandle\(input_handles", b"other(", "does not state the dtypes"),
        ]:
            with self.subTest(new), self.fails("UNSUPPORTED", text):
                self.c.model_load(self.replacing("sizes", "wrapper.cpp", old, new))

    def test_strides_follow_from_the_checks_alone_if_only_one_is_dynamic(self):
        path = self.replacing("sizes", "wrapper.cpp", rb"assert_size_stride\((arg[03])", rb"f(\1")
        given = [t.mT.contiguous().mT for t in sized()]
        result = self.c.model_call(self.c.model_load(path), "forward", given)
        assert_same(self.c.python(result), Sizes()(*given), **ROUNDING)

    def test_an_example_whose_elements_overlap(self):
        path = self.replacing("writer", "wrapper.cpp", rb"\{4L, 1L\}, \"input", b'{2L, 1L}, "input')
        given = torch.rand(3, 4), None, None, torch.rand(3, 4)
        with self.fails("RANGE", r"input 0 must have the strides \[2, 1\]"):
            self.c.model_call(self.c.model_load(path), "forward", given)

    def test_missing_files(self):
        for ending, status, text in [
            (".cpp", "FORMAT", r"lacks the file \*\.cpp"),
            ("metadata.json", "FORMAT", r"lacks the file \*_metadata"),
            (".so", "FORMAT", "no compiled library"),
            (".blob", "UNSUPPORTED", "weights outside its library.*package_constants_in_so"),
        ]:
            with self.fails(status, text):
                self.c.model_load(self.alone("writer", ending, lambda data: None))

    def test_damage(self):
        for change in (lambda data: data[: len(data) // 100], lambda data: b"FLE" + data[3:]):
            with self.fails("FORMAT", "invalid ELF"):
                self.c.model_load(self.alone("model", ".so", change))
        outside = changed(
            self.path.read_bytes(), lambda name, data: (name.replace("/archive_", "/../../"), data)
        )
        with self.fails("FORMAT", "lies outside"):
            self.c.model_load(self.write("a.pt2", outside))

    def test_another_device_or_architecture(self):
        with self.fails("ARGUMENT", "compiled for cuda: load it in a scope with that device"):
            self.c.model_load(self.replacing("model", "metadata.json", b'"cpu"', b'"cuda"'))
        sparc = self.alone("model", ".so", lambda data: data[:18] + b"\x2b\0" + data[20:])
        with self.fails("UNSUPPORTED", "another processor architecture"):
            self.c.model_load(sparc)

    @unittest.skipUnless(platform.machine() == "x86_64", "these are features of x86")
    def test_a_feature_of_the_processor_is_needed_if_the_package_names_it(self):
        for name, flag, option in [
            (b"AVX2", "avx2", b"-mavx2"),
            (b"AVX512", "avx512bw", b"-mavx512f"),
            (b"AVX512 AMX_TILE", "amx_tile", b"-mamx-tile"),
        ]:
            for edit in [
                ("metadata.json", b"INVALID_VEC_ISA", name),
                ("wrapper.cpp", b" -fPIC ", b" " + option + b" "),
            ]:
                path = self.replacing("model", *edit)
                if flag in PROCESSOR[0].split():
                    self.assertIsNotNone(self.c.model_load(path))
                    continue
                with self.fails("UNSUPPORTED", "processor with A.*, which this one lacks"):
                    self.c.model_load(path)


class WithoutPython(PackageCase):
    """Python has loaded every part of libtorch already, and a C program has not."""

    def test_inspect(self):
        shown = self.torchc("inspect", self.path)
        self.assertIn("('float32[1..64, 4]', 'float32[1..64, 3]', 'int64[3]', 'float32[1]')", shown)
        self.assertRegex(shown, r"forward\(.*input0, .*input1, Tensor scale\)")

    def test_it_runs_on_the_libtorch_in_use_whatever_else_is_installed(self):
        path, given = self.alone("sizes"), sized()
        self.assertIn(b"\0libtorch.so\0", path.read_bytes())
        for i, tensor in enumerate(given):
            numpy.save(self.folder / f"{i}.npy", tensor.numpy())
        inputs = [f"{i}.npy" for i in range(5)]
        outputs = [f"--output=out{i}.npy" for i in range(4)]
        self.write("libtorch.so", b"the dynamic loader fails if it takes this")
        search = os.pathsep.join([str(self.folder), os.environ.get("LD_LIBRARY_PATH", "")])
        with unittest.mock.patch.dict(os.environ, LD_LIBRARY_PATH=search):
            self.torchc("run", path, *inputs, *outputs)
        results = [torch.from_numpy(numpy.load(self.folder / f"out{i}.npy")) for i in range(4)]
        assert_same(results, Sizes()(*given), **ROUNDING)

    def test_what_is_missing_is_named(self):
        for old, new, text in [
            (b"libtorch_cpu.so\0", b"libtorch_xyz.so\0", 'needs "libtorch_xyz.so", which the lib'),
            (b"libtorch_cpu.so\0", b"libtorch.so.9.9\0", 'needs "libtorch.so.9.9", which the lib'),
            (b"libtorch_cpu.so\0", b"libextension.so\0", "missing or too old: .*libextension.so"),
            (b"GLIBCXX_3.4\0", b"GLIBCXX_9.9\0", "missing or too old: .*GLIBCXX_9.9"),
            (b"_cpu_addmm_out\0", b"_cpu_newer_out\0", "newer libtorch.*undefined symbol"),
        ]:
            with self.subTest(new):
                path = self.replacing("model", ".so", old, new)
                self.assertRegex(self.torchc("inspect", path, status=1), text)


class Unsupported(FileCase):
    def test_the_version_that_it_needs_is_named(self):
        with self.fails("UNSUPPORTED", r"needs libtorch 2\.6.*libtorch 1\.13"):
            self.c.model_load(self.write("a", zipped({"a/data/aotinductor/model/a.so": ""})))


class MixUps(FileCase):
    def scripted(self, change):
        c = self.c
        prelu = c.class_new("PReLU", True)
        c.class_add_attribute(prelu, "weight", c.type_tensor(), lib.TCH_ATTRIBUTE_PARAMETER)
        c.class_define(prelu, "def forward(self, x):\n    return torch.prelu(x, self.weight)\n")
        path = self.folder / "a.pt"
        c.model_save(c.model_from_value(c.object_new(prelu, [torch.ones(1)])), path)
        return self.write("a.pt", changed(path.read_bytes(), lambda n, data: (n, change(n, data))))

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


class Program(FileCase):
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


# An older PyTorch does not state related sizes, and only the oldest cannot run packages at all.
if torch.__version__ < "2.14":
    del Compiled, Loading, WithoutPython
if not IS_OLD:
    del Unsupported

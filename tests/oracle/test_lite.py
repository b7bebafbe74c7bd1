"""libtorchc-lite gives the bits of libtorchc's plans, and PyTorch's results."""

import ctypes
import subprocess

import torch
from export_support import ExportCase, edited, facts_of, feature, nodes_of, samples
from harness import BUILD, TorchcError, assert_same, lib
from lite_support import LiteScope, inputs_of, lite
from plan_support import NEAR, tensors_in

PRECISIONS = lib.TCH_BFLOAT16, lib.TCH_INT8, lib.TCH_INT4


class LiteCase(ExportCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(lambda: self.assertEqual(lite.tch_memory_total_count(), 0))
        self.lite = LiteScope()
        self.addCleanup(self.lite.close)
        self.lite.call("scope_set_threads", 1)
        self.c.scope_set_threads(1)

    def assert_same_bits(self, path, **options):
        ours = self.lite.plan(path, **options)
        theirs = self.c.plan_from_model(self.c.model_load(path), None, options)
        for call in facts_of(path)["calls"]:
            inputs, same_inputs = inputs_of(call), inputs_of(call)
            assert_same(self.lite.run(ours, inputs), self.c.plan_run(theirs, same_inputs))
            assert_same(inputs, same_inputs)
        self.assertEqual(self.lite.count(ours, "EAGER_RUNS"), 0)

    def assert_as_pytorch(self, path, content=None):
        plan = self.lite.plan(content or path)
        for call in facts_of(path)["calls"]:
            inputs = inputs_of(call)
            assert_same(self.lite.run(plan, inputs), tensors_in(call["result"]), **NEAR)
            written = tensors_in(call["args_after"])
            assert_same(tensors_in(inputs)[: len(written)], written, **NEAR)
        return plan

    def paths(self, kind, pattern, least):
        paths = sorted(samples(kind).glob(f"{pattern}.pt2"))
        self.assertGreaterEqual(len(paths), least)
        return paths


class SameBits(LiteCase):
    def test_architectures(self):
        for name in "bert", "bert.core", "llama", "resnet", "swin", "t5_encoder":
            with self.subTest(name):
                self.assert_same_bits(samples("architectures") / f"{name}.pt2")

    def test_nested_and_fixed_arguments_are_one_list(self):
        for name in "nested", "fixed_arguments", "variadic", "sizes", "tied", "writes":
            with self.subTest(name):
                self.assert_same_bits(feature(name))

    def test_kernels_and_state(self):
        for path in self.paths("schedules", "kernels_[cdfi]*", 6):
            with self.subTest(path.name):
                self.assert_same_bits(path)

    def test_models_in_16_bits(self):
        for path in self.paths("halves", "*llama*", 4):
            with self.subTest(path.name):
                self.assert_same_bits(path)

    def test_quantized_files(self):
        for name in "weights_int8", "weights_int4", "own":
            with self.subTest(name):
                self.assert_same_bits(samples("quantized") / f"{name}.pt2")
        whole = samples("quantized") / "language.pt2"
        (self.folder / "narrow.pt").symlink_to(whole.with_suffix(".pt"))
        for precision in PRECISIONS:
            self.c.model_save_narrow(
                self.c.model_load(whole), self.folder / "narrow.pt2", precision
            )
            self.assert_same_bits(self.folder / "narrow.pt2")

    def test_precisions(self):
        for precision in PRECISIONS:
            self.assert_same_bits(samples("schedules") / "kernels_decoder.pt2", precision=precision)


class Results(LiteCase):
    def test_branches_loops_and_sizes_that_follow_values(self):
        for name in "branches", "loop", "scanned", "mapped", "depends_on_data":
            for path in self.paths("features", f"{name}*", 2):
                with self.subTest(path.name):
                    self.assertGreater(
                        self.lite.count(self.assert_as_pytorch(path), "EAGER_RUNS"), 0
                    )

    def test_random_programs_with_state(self):
        for path in self.paths("schedules", "random_*", 40):
            with self.subTest(path.name):
                self.assert_as_pytorch(path)

    def test_whole_networks_one_node_at_a_time(self):
        """A node that reads a stride keeps a program from being scheduled."""

        def read_a_stride(program):
            first = next(node for node in nodes_of(program) if "as_tensor" in node["outputs"][0])
            inputs = {"self": first["outputs"][0], "dim": {"as_int": 0}}
            node = {
                "target": "torch.ops.aten.sym_stride.int",
                "inputs": [{"name": name, "arg": value} for name, value in inputs.items()],
                "outputs": [{"as_sym_int": {"as_name": "a_stride"}}],
            }
            nodes_of(program).append(node)

        for name in "llama", "resnet", "t5_encoder":
            with self.subTest(name):
                path = samples("architectures") / f"{name}.pt2"
                plan = self.assert_as_pytorch(path, edited(path, read_a_stride))
                self.assertGreater(self.lite.count(plan, "EAGER_RUNS"), 0)

    def test_conversions_are_pytorchs(self):
        names = ("bool", "uint8", "int8", "int16", "int32", "int64")
        names += ("float16", "bfloat16", "float32", "float64")
        for source in names:
            x = (torch.rand(3, 70, dtype=torch.float64) * 127).to(getattr(torch, source))
            for target in names:
                dtype = getattr(lib, f"TCH_{target.upper()}")
                made = self.lite.call("tensor_to_dtype", self.lite.tensor_in(x), dtype)
                assert_same(self.lite.tensor_out(made), x.to(getattr(torch, target)))


class Refusals(LiteCase):
    def test_libtorchc_tells_beforehand(self):
        for name in "perceptron", "numbers", "training", "windows":
            with self.subTest(name):
                missing = self.c.model_missing_in_lite(self.c.model_load(feature(name)))
                self.assertEqual(not missing, name == "perceptron")
                try:
                    self.lite.load(feature(name))
                    listed = []
                except TorchcError as error:
                    listed = [line.strip() for line in error.message.splitlines()[1:-1]]
                self.assertEqual(listed, missing)
        command = [BUILD / "tools/torchc", "inspect", feature("windows")]
        shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        self.assertIn("libtorchc-lite refuses it, for want of:\n  aten::as_strided\n", shown)

    def test_arguments_without_a_kernel_are_named(self):
        call = facts_of(feature("regions"))["calls"][0]
        with self.fails("UNSUPPORTED", r"tch_plan_run: .*autocast: float32\[2, 4\].*aten::linear"):
            self.lite.run(self.lite.plan(feature("regions")), inputs_of(call))

    def test_a_missing_or_wrong_handle_fails_in_every_function(self):
        """The other arguments are valid handles, or zeros."""
        path = str(feature("writes")).encode()
        valid = {
            "tch_tensor": self.lite.tensor_in(torch.ones(2, 4)),
            "tch_model": self.lite.load(feature("writes")),
            "tch_plan": self.lite.plan(feature("writes")),
            "tch_state": self.lite.call("state_load", path),
        }
        tried = 0
        for name, function in lite.functions.items():
            types = [x["type"].removeprefix("const ").rstrip(" *") for x in function["params"]]
            if not function.get("lite") or types[:1] != ["tch_scope"]:
                continue
            zeros = [lite.ctype(param["type"])() for param in function["params"]]
            usual = [valid.get(*pair) for pair in zip(types, zeros)]
            for position in (i for i, kind in enumerate(types) if kind in valid):
                others = [handle for kind, handle in valid.items() if kind != types[position]]
                for bad in None, ctypes.create_string_buffer(64), *others:
                    with self.subTest(name), self.assertRaises(TorchcError):
                        self.lite.call(name[4:], *usual[1:position], bad, *usual[position + 1 :])
                    tried += 1
        self.assertGreater(tried, 200)

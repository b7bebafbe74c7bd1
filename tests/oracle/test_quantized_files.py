"""Exported programs with narrow weights: those that torchc writes, and those of torchao."""

import re

import numpy
import torch
import torchscript
from export_support import ExportCase, edited, facts_of, feature, nodes_of, run_script, samples
from harness import SOURCE, Scope, assert_same, lib
from plan_support import NEAR, tensors_in
from samples import FileCase


def sample(name):
    return samples("quantized") / f"{name}.pt2"


def call_of(name):
    return facts_of(sample(name))["calls"][0]


def error_of(found, expected):
    pairs = zip(tensors_in(found), tensors_in(expected), strict=True)
    return max(((a.double() - b.double()).norm() / b.double().norm()).item() for a, b in pairs)


class NarrowCase(ExportCase, FileCase):
    def narrowed(self, name, precision):
        path = self.folder / f"{name}_{precision}.pt2"
        self.assertEqual(self.torchc("convert", f"--precision={precision}", sample(name), path), "")
        return path

    def results_in_python(self, calls):
        for path, call in calls.items():
            torch.save(call, path.with_suffix(".in"))
        run_script("run_saved.py", *calls)
        return {path: torch.load(path.with_suffix(".out"))["result"] for path in calls}

    def planned(self, path, arguments):
        """The result, and the type of each step's weights that are narrow."""
        self.plan = self.c.plan_from_model(self.c.model_load(path), None, {})
        result = self.c.python(self.c.plan_call(self.plan, arguments))
        self.assertEqual(self.count(self.plan, "EAGER_RUNS"), 0)
        steps = self.c.plan_describe(self.plan, arguments)
        return result, re.findall(r"(?m)^ *\d+ +[\d.]+ +(int[48]|bfloat16) ", steps)

    def stored(self, path):
        state = self.c.model_state(self.c.model_load(path))
        return {name: self.c.state_get(state, name) for name in self.c.state_names(state)}


class Converting(NarrowCase):
    def test_python_the_interpreter_and_a_plan_agree(self):
        bounds = {"bfloat16": (0.01, 1e-5), "int8": (0.03, 0.03), "int4": (0.25, 0.03)}
        names = "language", "language_core", "images"
        cases = {self.narrowed(name, each): (name, each) for name in names for each in bounds}
        found = self.results_in_python({path: call_of(name) for path, (name, _) in cases.items()})
        for path, (name, precision) in cases.items():
            with self.subTest(path.name):
                call, (weight_error, activation_error) = call_of(name), bounds[precision]
                self.assertTrue(0 < error_of(found[path], call["result"]) < weight_error)
                assert_same(self.call(self.c.model_load(path), *call["args"]), found[path], **NEAR)
                result, _ = self.planned(path, call["args"])
                self.assertLess(error_of(result, found[path]), activation_error)
                self.assert_planned(self.plan, call["args"])

    def test_which_weights_are_narrowed(self):
        state = self.stored(self.narrowed("language", "int4"))
        found = {name: list(x.shape) for name, x in state.items() if x.dtype == torch.int8}
        tied, square = [96, 2, 32], [64, 2, 16]
        expected = {"tokens.weight": tied, "head.weight": tied, "columns": square, "rows": square}
        expected |= {"places.weight": [32, 2, 16], "up.weight": [80, 2, 16]}
        self.assertEqual(found, expected | {"ragged.weight": [64, 3, 16]})
        self.assertEqual(state["tokens.weight"].data_ptr(), state["head.weight"].data_ptr())
        scales = [x.dtype for name, x in state.items() if name.endswith("_scales")]
        self.assertEqual(scales, [torch.bfloat16] * 6)
        state = self.stored(self.narrowed("images", "int4"))
        found = {name: list(x.shape) for name, x in state.items() if x.dtype == torch.int8}
        self.assertEqual(found, {"2.weight": [32, 9, 32], "5.weight": [32, 2, 32]})

    def test_a_plan_keeps_no_float_copy(self):
        arguments, float_bytes = call_of("perceptron")["args"], 2 * 128 * 64 * 4
        for precision, share in {"bfloat16": 0.6, "int8": 0.35, "int4": 0.25}.items():
            with self.subTest(precision):
                path = self.narrowed("perceptron", precision)
                _, methods = self.planned(path, arguments)
                self.assertEqual(methods, [precision] * 2)
                self.assertLess(self.count(self.plan, "PACKED_BYTES"), share * float_bytes)
                model, before = self.c.model_load(path), lib.tch_memory_total_bytes()
                self.c.plan_from_model(model, arguments, {})
                self.assertLess(lib.tch_memory_total_bytes() - before, float_bytes)

    def test_only_the_file_allows_activations_to_be_rounded(self):
        def unmark(program):
            for node in nodes_of(program):
                node["metadata"].pop("custom", None)

        arguments = call_of("perceptron")["args"]
        for precision in "int8", "int4":
            path, again = self.narrowed("perceptron", precision), self.folder / "again.pt2"
            self.c.model_save(self.c.model_load(path), again)
            exact = self.call(self.c.model_load(path), *arguments)
            self.assertGreater(error_of(self.planned(again, arguments)[0], exact), 1e-4)
            result, methods = self.planned(self.write("plain.pt2", edited(path, unmark)), arguments)
            assert_same(result, exact, **NEAR)
            self.assertEqual(len(methods), 2)

    def test_a_model_in_16_bits(self):
        path, call = self.narrowed("language_bfloat16", "int8"), call_of("language_bfloat16")
        expected = self.results_in_python({path: call})[path]
        self.assertLess(error_of(expected, call["result"]), 0.03)
        result, methods = self.planned(path, call["args"])
        self.assertEqual(result["scores"].dtype, torch.bfloat16)
        self.assertLess(error_of(result, expected), 0.03)
        self.assertEqual(methods.count("int8"), 5)
        self.assert_planned(self.plan, call["args"])

    def test_the_model_is_saved_as_it_is_now_and_does_not_change(self):
        model, path = self.c.model_load(sample("perceptron")), self.folder / "out.pt2"
        self.c.model_set(model, "2.weight", torch.randn(40, 128))
        self.c.model_set(model, "2.bias", torch.randn(40))
        (x,) = call_of("perceptron")["args"]
        before = self.call(model, x)
        self.c.model_save_narrow(model, path, lib.TCH_INT8)
        assert_same(self.call(model, x), before)
        self.assertLess(error_of(self.call(self.c.model_load(path), x), before), 0.02)

    def test_the_error_on_samples_is_reported(self):
        call = call_of("language")
        numpy.save(self.folder / "ids.npy", call["args"][0].numpy())
        text = self.torchc("convert", "--precision=int4", sample("language"), "out.pt2", "ids.npy")
        result, _ = self.planned(self.folder / "out.pt2", call["args"])
        lines = re.findall(r"output \d: relative error (\S+), largest difference (\S+)\n", text)
        for (relative, largest), name in zip(lines, result, strict=True):
            ours, theirs = result[name], call["result"][name]
            expected = [error_of(ours, theirs), (ours - theirs).abs().max().item()]
            numpy.testing.assert_allclose([float(relative), float(largest)], expected, rtol=0.01)

    def test_bad_requests_write_nothing(self):
        content = sample("perceptron").read_bytes()
        (self.folder / "link.pt2").symlink_to(self.write("in.pt2", content))
        self.write("out.pt2", b"earlier")
        self.write("cut.pt2", content[:9000])
        numpy.save(self.folder / "x.npy", numpy.zeros((2, 3), "f"))
        torchscript.save(torchscript.script(torch.nn.Linear(64, 64)), str(self.folder / "old.pt"))
        model = self.c.model_load(sample("perceptron"))
        self.c.model_set(model, "2.weight", torch.full((64, 128), float("nan")))
        self.c.model_save(model, self.folder / "nan.pt2")
        for arguments, status, reason in [
            (["in.pt2", "link.pt2"], 1, "is the input"),
            (["in.pt2", "x.npy"], 1, "must end in .pt2"),
            (["in.pt2", "out.pt2", "x.npy"], 1, "argument 'input'"),
            (["cut.pt2", "out.pt2"], 1, "cut.pt2"),
            (["old.pt", "out.pt2"], 1, "only a program from torch.export"),
            (["nan.pt2", "out.pt2"], 1, "2.weight.* has a NaN"),
            ([feature("perceptron"), "out.pt2"], 1, "no weight to store in int8"),
            ([self.narrowed("perceptron", "int4"), "out.pt2"], 1, "no weight to store in int8"),
            (["--precision=float32", "in.pt2", "out.pt2"], 1, "must be bfloat16, int8 or int4"),
            (["--dtype=float16", "in.pt2", "out.pt2"], 2, "cannot be combined"),
        ]:
            with self.subTest(reason):
                text = self.torchc("convert", "--precision=int8", *arguments, status=status)
                self.assertRegex(text, reason)
                self.assertEqual((self.folder / "in.pt2").read_bytes(), content)
                self.assertEqual((self.folder / "out.pt2").read_bytes(), b"earlier")


class FromElsewhere(NarrowCase):
    def test_integer_weights_with_other_uses_too(self):
        self.assert_calls_match(sample("own"))
        call = call_of("own")
        result, methods = self.planned(sample("own"), call["args"])
        assert_same(result, call["result"], **NEAR)
        self.assertEqual(len(methods), 1)

    def test_torchao_weights_keep_float_activations(self):
        kinds = {"weights_int8": "int8", "weights_int8_core": "int8", "weights_int4": "int4"}
        for name, kind in (kinds | {"offset_int4": None}).items():
            with self.subTest(name):
                self.assert_calls_match(sample(name))
                call = call_of(name)
                result, methods = self.planned(sample(name), call["args"])
                assert_same(result, call["result"], **NEAR)
                self.assertEqual(methods, [kind] * 2 if kind else [])
                self.assert_planned(self.plan, call["args"])

    def test_torchao_activations(self):
        for name in "dynamic_int8", "dynamic_int4", "pt2e_static", "pt2e_dynamic", "pt2e_images":
            with self.subTest(name):
                call = call_of(name)
                # A last bit may move a number to the next level, so single elements can differ.
                eager = self.call(self.c.model_load(sample(name)), *call["args"])
                self.assertLess(error_of(eager, call["result"]), 2e-3)
                result, methods = self.planned(sample(name), call["args"])
                self.assertLess(error_of(result, call["result"]), 0.03)
                self.assertEqual(len(methods), 1 if "images" in name else 2)

    def test_torchao_files_are_saved_for_plain_pytorch(self):
        names = "weights_int8", "dynamic_int8", "dynamic_int4", "pt2e_dynamic", "pt2e_images"
        calls = {self.folder / f"{name}.pt2": call_of(name) for name in names}
        for path in calls:
            self.c.model_save(self.c.model_load(sample(path.stem)), path)
        for path, result in self.results_in_python(calls).items():
            self.assertLess(error_of(result, calls[path]["result"]), 2e-3, path.name)

    def test_a_node_that_lacks_an_argument_or_a_record_gets_an_error(self):
        path = SOURCE / "tests/fuzz/corpus/exported/good-torchao"

        def parts_of(program):
            records = program["graph_module"]["graph"]["tensor_values"].values()
            parts = [(each, key) for each in records for key in ("sizes", "strides", "dtype")]
            for node in nodes_of(program):
                parts += [(node["inputs"], i) for i in range(len(node["inputs"]))]
                parts += [(node["outputs"], 0), (node, "metadata")]
            return parts

        counts, refused = [], 0
        edited(path, lambda program: counts.append(len(parts_of(program))))
        for index in range(counts[0]):

            def remove(program, index=index):
                owner, key = parts_of(program)[index]
                del owner[key]

            content = edited(path, remove)
            with Scope() as c:
                lib.tch_model_load_memory(c.s, content, len(content))
                status = lib.tch_scope_status(c.s)
                lib.tch_scope_clear_error(c.s)
            self.assertIn(status, [lib.TCH_OK, lib.TCH_ERR_FORMAT, lib.TCH_ERR_UNSUPPORTED], index)
            refused += status != lib.TCH_OK
        self.assertGreater(refused, counts[0] // 3)

    def test_other_schemes_are_refused(self):
        def use_tiles(program):
            node = next(node for node in nodes_of(program) if "dequantize" in node["target"])
            node["inputs"][1]["arg"]["as_ints"] = [2, 32]

        with self.fails("UNSUPPORTED", "torchao::dequantize_affine\n.*convert --precision"):
            self.from_bytes(edited(sample("weights_int4"), use_tiles))

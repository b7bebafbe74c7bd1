"""TorchScript models from Python, used from C."""

import ctypes
import io
import multiprocessing
import threading

import torch
import torchscript
from harness import ROUNDING, Scope, TestCase, TorchcError, assert_same, lib
from sample_models import Net, double_input, negate_output


class Tasks(torch.nn.Module):
    def negated(self, x):
        return -x.view(2)

    def forward(self, x):
        return x + torchscript.wait(torchscript.fork(self.negated, x))


class ModelCase(TestCase):
    @classmethod
    def setUpClass(cls):
        torch.manual_seed(0)
        cls.archive = io.BytesIO()
        extra = {"labels.txt": "cat\ndog", "raw/bytes": "a\0b"}
        torchscript.save(torchscript.script(Net()), cls.archive, extra)

    def setUp(self):
        super().setUp()
        data = self.archive.getvalue()
        self.model = self.c.model_load_memory(data, len(data))
        self.theirs = torchscript.load(io.BytesIO(data)).eval()
        self.x = torch.randn(4, 3)

    def call(self, method, *arguments, **keywords):
        values = [*arguments, *keywords.values()]
        return self.c.model_call_with(self.model, method, values, list(keywords))

    def get(self, name, model=None):
        return self.c.python(self.c.model_get(model or self.model, name))


class Values(ModelCase):
    def test_simple_kinds(self):
        arguments = (True, 2**62, 1 + 2j, torch.device("cpu"))
        assert_same(self.c.python(self.call("simple", *arguments)), self.theirs.simple(*arguments))
        ours = self.call("simple", *arguments, text="é", x=3)
        assert_same(self.c.python(ours), self.theirs.simple(*arguments, text="é", x=3.0))

    def test_states_are_dicts_of_tensors(self):
        c, result = self.c, self.call("split", self.x, self.x)
        expected, state = self.theirs.split(self.x, self.x), c.value_to_state(result)
        assert_same(self.state_dict(state), expected)
        assert_same(c.python(c.value_from_state(state)), expected)
        self.assertEqual(c.state_names(c.value_to_state({"a": None, "b": self.x})), ["b"])
        count = c.model_compile("def forward(self, d: Dict[str, Tensor]):\n  return len(d)")
        for given, size in ((state, 2), (c.state_new(), 0)):
            self.assertEqual(
                c.python(c.model_call(count, "forward", [c.value_from_state(given)])), size
            )
        for wrong in ({1: self.x}, {"a": 1}, [self.x]):
            with self.fails("TYPE", "tch_value_to_state"):
                c.value_to_state(wrong)

    def test_containers(self):
        arguments = ({"b": [self.x, self.x], "a": [self.x]}, (1, None), "word", [])
        assert_same(self.c.python(self.call("nested", *arguments)), self.theirs.nested(*arguments))
        with self.fails("TYPE", r"'table' must be Dict\[str, List\[Tensor\]\], not Dict\[str, int"):
            self.call("nested", {"a": 1}, *arguments[1:])

    def test_named_tuples_enums_and_objects(self):
        c = self.c
        types = c.function_param_types(c.class_method(c.model_class(self.model), "named"))
        tally = c.object_new(c.class_from_type(types[3]), [5])
        result = self.call("named", (1, self.x), c.value_enum(types[2], "RED"), tally)
        box, colour, tally = c.value_items(result)
        self.assertEqual(c.python(c.value_field(box, "size")), 2.0)
        self.assertEqual(c.type_names(c.type_of(box)), ["size", "corners"])
        self.assertEqual(c.value_enum_name(colour), "BLUE")
        self.assertEqual(c.python(c.value_enum_value(colour)), 2)
        self.assertEqual(c.python(c.object_get(tally, "doubled")), 20)
        with self.fails("ARGUMENT", "no field 'width'"):
            c.value_field(box, "width")

    def test_text_is_pythons(self):
        reals = [0.1, 1e16, 123456789012345.6, 1e-5, -0.0, 100.0, float("inf"), 5e-324, 1 / 3]
        reals += (
            torch.randn(200, dtype=torch.float64) * 10.0 ** torch.randint(-20, 20, [200])
        ).tolist()
        for value in [reals, (1,), (), {"a\n\x1b\x9bé\\": [True, False]}, (None, 1.5 - 2j)]:
            self.assertEqual(self.c.value_str(value), repr(value))


class Members(ModelCase):
    def test_properties_come_back_in_nested_modules_too(self):
        self.assertEqual(
            [self.get(n) for n in ("width", "inner.scale", "tally.doubled")], [2, 2.0, 8]
        )
        self.c.model_set(self.model, "inner.scale", -5)
        self.theirs.inner.raw_scale = 5.0
        assert_same(self.c.model_forward(self.model, self.x), self.theirs(self.x), **ROUNDING)
        with self.fails("ARGUMENT", "'width' of .*Net is read-only"):
            self.c.model_set(self.model, "width", 1)

    def test_attributes_and_constants(self):
        c = self.c
        self.assertEqual((self.get("version"), self.get("labels")), (3, ["cat", "dog"]))
        c.model_set(self.model, "labels", [])
        self.assertEqual(self.get("labels"), [])
        cls = c.model_class(self.model)
        self.assertEqual(c.class_name(cls), self.theirs._c._type().qualified_name())
        self.assertEqual(c.class_method_names(cls), self.theirs._c._method_names())
        self.assertEqual(
            c.function_schema(c.class_method(cls, "simple")), str(self.theirs.simple.schema)
        )
        self.assertEqual(c.class_attribute_kind(cls, "offset"), lib.TCH_ATTRIBUTE_PARAMETER)
        self.assertEqual(
            (c.class_constant_names(cls), c.class_property_names(cls)), (["version"], ["width"])
        )

    def test_named_parts(self):
        c = self.c
        parameters = self.state_dict(c.model_named_parameters(self.model))
        assert_same(parameters, dict(self.theirs.named_parameters()))
        assert_same(
            self.state_dict(c.model_named_buffers(self.model)), dict(self.theirs.named_buffers())
        )
        self.assertEqual(
            c.model_paths(self.model),
            [name for name, _ in self.theirs.named_modules()],
        )
        self.assertTrue(c.handle_equals(c.model_child(self.model, ""), self.model))
        assert_same(
            c.model_forward(c.model_child(self.model, "inner.linear"), self.x),
            self.theirs.inner.linear(self.x),
        )
        self.assertFalse(any(p.requires_grad for p in parameters.values()))

    def test_parts_outlive_the_model(self):
        with Scope() as inner:
            data = self.archive.getvalue()
            model = inner.model_load_memory(data, len(data))
            part = self.c.model_child(model, "inner")
            getter = self.c.property_getter(inner.class_property(inner.model_class(part), "scale"))
        self.assertEqual(
            self.c.python(self.c.function_call(getter, [self.c.model_to_value(part)])), 2.0
        )

    def test_hooks_from_python_run(self):
        net = torch.nn.Linear(3, 2)
        net.register_forward_pre_hook(double_input)
        net.register_forward_hook(negate_output)
        torchscript.script(net).save(self.folder / "hooked.pt")
        assert_same(
            self.c.model_forward(self.c.model_load(self.folder / "hooked.pt"), self.x), net(self.x)
        )


class Changes(ModelCase):
    def test_training_gives_pythons_gradients_and_statistics(self):
        c = self.c
        self.assertFalse(c.model_training(self.model))
        c.model_set_training(self.model, True)
        c.model_set_requires_grad(self.model, True)
        c.backward(c.model_forward(self.model, self.x).square().sum())
        self.theirs.train()(self.x).square().sum().backward()
        assert_same(
            [p.grad for p in c.model_parameters(self.model)],
            [p.grad for p in self.theirs.parameters()],
            **ROUNDING,
        )
        assert_same(self.get("inner.norm.running_mean"), self.theirs.inner.norm.running_mean)
        with self.fails("ARGUMENT", "eval mode"):
            c.model_freeze(self.model, [])

    def test_weights_load_strictly_and_from_a_checkpoint(self):
        c, other = self.c, Net().eval()
        torch.testing.assert_close(
            self.state_dict(c.model_state(self.model)), self.theirs.state_dict()
        )
        checkpoint, path = c.checkpoint_new(), self.folder / "run.safetensors"
        c.checkpoint_add(checkpoint, "net", self.model)
        c.checkpoint_save(checkpoint, path)

        c.model_set_requires_grad(self.model, True)
        weights = other.state_dict()
        with self.fails("ARGUMENT", r"fit the model:.*wrong shape: offset .*unexpected: extra"):
            wrong = weights | {"offset": self.x, "extra": self.x}
            c.model_load_state(self.model, c.value_to_state(wrong))
        assert_same(c.model_forward(self.model, self.x), self.theirs(self.x), **ROUNDING)
        c.model_load_state(self.model, c.value_to_state(weights))
        assert_same(c.model_forward(self.model, self.x), other(self.x), **ROUNDING)
        c.checkpoint_load(checkpoint, path)
        assert_same(c.model_forward(self.model, self.x), self.theirs(self.x), **ROUNDING)

    def test_conversion_leaves_integers(self):
        self.c.model_to_dtype(self.model, torch.float64)
        self.c.model_to_device(self.model, "cpu")
        x = self.x.double()
        assert_same(self.c.model_forward(self.model, x), self.theirs.double()(x), **ROUNDING)
        self.assertEqual(self.get("inner.norm.num_batches_tracked").dtype, torch.int64)
        with self.fails("TYPE", "int32"):
            self.c.model_to_dtype(self.model, torch.int32)

    def test_a_clone_and_a_frozen_copy_are_independent(self):
        c = self.c
        clone, frozen = c.model_clone(self.model), c.model_freeze(self.model, ["width", "labels"])
        for parameter in c.model_parameters(self.model):
            parameter.zero_()
        c.model_set(self.model, "inner.scale", 7)
        for copy in (clone, frozen):
            assert_same(c.model_forward(copy, self.x), self.theirs(self.x), **ROUNDING)
            self.assertEqual(
                (self.get("width", copy), self.get("labels", copy)), (2, ["cat", "dog"])
            )
        self.assertEqual((self.get("inner.scale", clone), c.model_parameters(frozen)), (2.0, []))
        with self.fails("UNSUPPORTED", "frozen"):
            c.model_set_training(frozen, True)

    def test_python_loads_what_c_saves(self):
        c, path = self.c, self.folder / "é saved.pt"
        self.assertEqual(c.model_extra_file_names(self.model), ["labels.txt", "raw/bytes"])
        size = ctypes.c_size_t()
        c.model_extra_file(self.model, "raw/bytes", ctypes.byref(size))
        self.assertEqual(size.value, 3)
        c.model_set_extra_file(self.model, "note", b"new", 3)
        c.model_set(self.model, "inner.scale", 3)
        c.model_save(self.model, path)
        extra = {"labels.txt": "", "note": ""}
        loaded = torchscript.load(str(path), _extra_files=extra)
        self.assertEqual(extra, {"labels.txt": b"cat\ndog", "note": b"new"})
        assert_same(loaded(self.x), c.model_forward(self.model, self.x), **ROUNDING)
        self.assertEqual(self.get("inner.scale", c.model_load(path)), 3.0)
        with self.fails("IO", "No such file"):
            c.model_save(self.model, self.folder / "absent" / "m.pt")

    def test_compiled_source_saves_too(self):
        model = self.c.model_compile("def forward(self, x):\n  return x.to(torch.float64).sum()")
        self.c.model_save(model, self.folder / "m.pt")
        assert_same(torchscript.load(self.folder / "m.pt")(self.x), self.x.double().sum())

    def test_threads_run_one_model(self):
        expected, results = self.theirs(self.x), []

        def serve():
            s = lib.tch_scope_open(None)
            for _ in range(50):
                output = lib.tch_model_forward(s, self.model, x)
            results.append(lib.tch_retain(output))
            lib.tch_scope_close(s)

        x = self.c.tensor_in(self.x)
        threads = [threading.Thread(target=serve) for _ in range(4)]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)
        assert_same([self.c.tensor_out(handle) for handle in results], [expected] * 4, **ROUNDING)
        for handle in results:
            lib.tch_release(handle)

    def test_a_forked_child_runs_the_tasks_of_a_model(self):
        torchscript.script(Tasks()).save(str(self.folder / "tasks.pt"))
        model = self.c.model_load(self.folder / "tasks.pt")

        def run():
            assert_same(self.c.model_forward(model, torch.ones(2)), torch.zeros(2))
            with self.fails("TORCH", "invalid for input of size 3"):
                self.c.model_forward(model, torch.ones(3))

        run()
        child = multiprocessing.get_context("fork").Process(target=run, daemon=True)
        child.start()
        child.join(60)
        self.assertEqual(child.exitcode, 0)

    def test_the_host_pythons_modes_and_ours_stay_apart(self):
        def host_modes():
            optimizes = torch._C._get_graph_executor_optimize()
            return torch.is_grad_enabled(), torch.get_num_threads(), optimizes, torch.rand(1)

        torch.manual_seed(1)
        before = host_modes()
        torch.manual_seed(1)
        self.c.scope_set_threads(before[1] + 1)
        self.c.manual_seed(2)
        model = self.c.model_compile("def forward(self, x):\n  return x @ torch.rand(2, 2)")
        x = torch.ones(2, 2, requires_grad=True)
        with torch.no_grad(), torch.autocast("cpu"):
            result = self.c.model_forward(model, x)
        self.assertEqual((result.requires_grad, result.dtype), (True, torch.float32))
        self.c.scope_set_grad(False)
        self.assertFalse(self.c.model_forward(model, x).requires_grad)
        assert_same(host_modes(), before)


class Mistakes(ModelCase):
    def test_wrong_calls(self):
        with self.fails("ARGUMENT", "Net has no method 'predict'"):
            self.call("predict")
        with self.fails("ARGUMENT", "argument 'y' is missing"):
            self.call("split", self.x)
        with self.fails("TORCH", "shapes cannot be multiplied"):
            self.c.model_forward(self.model, self.x.T)

    def test_the_cause_comes_before_the_traceback(self):
        class Picky(torch.nn.Module):
            def forward(self, x):
                if len(x) == 4:
                    raise ValueError("four")
                return x @ x

        torchscript.script(Picky()).save(str(self.folder / "picky.pt"))
        model = self.c.model_load(self.folder / "picky.pt")
        for x, cause in ((self.x, "four"), (self.x.T, "cannot be multiplied")):
            with self.assertRaises(TorchcError) as caught:
                self.c.model_forward(model, x)
            first, rest = caught.exception.message.split("\n", 1)
            self.assertIn(cause, first)
            self.assertRegex(rest, "(?s)^Traceback.*HERE")

    def test_wrong_files(self):
        with self.fails("IO", 'absent.pt": No such file'):
            self.c.model_load(self.folder / "absent.pt")
        with self.fails("IO", "is a folder.*tch_state_load.*torch.export.save"):
            self.c.model_load(self.folder)
        with self.fails("UNSUPPORTED", "no operator aten::from_the_future; .* a newer libtorch"):
            self.c.call("aten::from_the_future", [])
        whole = self.archive.getvalue()
        weights = io.BytesIO()
        torch.save(self.theirs.state_dict(), weights)
        for data, reason in (
            (b"", "empty"),
            (whole[:999], "cut short"),
            (weights.getvalue(), "weights"),
        ):
            with self.fails("FORMAT", reason):
                self.c.model_load_memory(data, len(data))

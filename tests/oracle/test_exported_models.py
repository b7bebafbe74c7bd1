"""An exported program is a model like any other: its parts, training it, and saving it."""

import torch
from export_support import OLDER, ExportCase, facts_of, feature, run_script
from harness import assert_same, log
from plan_support import NEAR
from torch import nn


def classifier(path):
    """As in tests/export/features.py."""
    layers = nn.Conv1d(2, 3, 1), nn.BatchNorm1d(3), nn.Flatten(), nn.Dropout(0.5), nn.Linear(12, 2)
    net = nn.Sequential(*layers)
    net.load_state_dict(facts_of(path)["state"])
    return net


class Parts(ExportCase):
    def test_state_is_pythons_state_dict(self):
        names = ("constants", "tied", "evaluating", "evaluating.core", "recurrent", "shared_layer")
        for path in (
            *map(feature, names),
            *OLDER.glob("*/constants.pt2"),
            *OLDER.glob("*/tied.pt2"),
        ):
            expected = facts_of(path)["state"]
            model = self.c.model_load(path)
            for state in (
                self.c.model_state(model),
                self.c.state_load(path),
                self.c.state_map(path),
                self.c.state_load_copy(path),
            ):
                found = self.state_dict(state)
                assert_same(sorted(found.items()), sorted(expected.items()))
                self.c.model_load_state(model, state)

    def test_modules_classes_and_schemas(self):
        model = self.c.model_load(feature("evaluating"))
        self.assertEqual(self.c.model_paths(model), ["", "0", "1", "2", "3", "4"])
        norm = self.c.model_child(model, "1")
        self.assertRegex(self.c.class_name(self.c.model_class(norm)), r"batchnorm\.BatchNorm1d$")
        self.assertEqual(
            self.c.state_names(self.c.model_named_parameters(norm)), ["weight", "bias"]
        )
        self.assertEqual(len(self.c.state_names(self.c.model_named_buffers(norm))), 3)
        self.assertFalse(any(each.requires_grad for each in self.c.model_parameters(model)))
        with self.fails("ARGUMENT", "no method 'forward'"):
            self.c.model_forward(norm, torch.zeros(2, 3, 4))
        with self.fails("UNSUPPORTED", "make a plan"):
            self.c.model_freeze(model, [])

        model = self.c.model_load(feature("nested"))
        forward = self.c.class_method(self.c.model_class(model), "forward")
        names = ["self", "pair", "named", "box", "extra", "scale"]
        self.assertEqual(self.c.function_param_names(forward), names)
        self.assertRegex(
            self.c.function_schema(forward), r"Tensor extra, float scale=2.5\) -> Dict"
        )
        self.assertIn(
            "extra: float32[0..]", self.c.python(self.c.model_get(model, "forward_inputs"))
        )

    def test_set_changes_calls_and_plans_but_not_a_clone(self):
        model, x = self.c.model_load(feature("perceptron")), torch.randn(2, 4)
        plan, clone = self.c.plan_from_model(model, [x], {}), self.c.model_clone(model)
        before = self.c.plan_forward(plan, x)
        self.c.model_set(model, "2.weight", torch.zeros(5, 8))
        self.c.model_set(model, "2.bias", torch.ones(5))
        assert_same([self.call(model, x), self.c.plan_forward(plan, x)], [torch.ones(2, 5)] * 2)
        self.c.mul_scalar_(self.c.python(self.c.model_get(model, "2.bias")), 3)
        assert_same(self.c.plan_forward(plan, x), torch.full((2, 5), 3.0))
        assert_same(self.call(clone, x), before, **NEAR)

    def test_tied_weights_stay_one(self):
        for path in (feature("tied"), *OLDER.glob("*/tied.pt2")):
            model = self.c.model_clone(self.c.model_load(path))
            self.assertEqual(len(self.c.model_parameters(model)), 2)
            zeros = torch.zeros(9, 4)
            self.c.model_set(model, "0.weight", zeros)
            with self.fails("ARGUMENT", '"0.weight" and "2.weight" were one tensor'):
                self.call(model, torch.arange(2))
            self.c.model_set(model, "2.weight", zeros)
            assert_same(self.call(model, torch.arange(2))[1], facts_of(path)["state"]["2.bias"])

    def test_a_clone_has_buffers_of_its_own(self):
        model = self.c.model_load(feature("writes"))
        clone = self.c.model_clone(model)
        self.call(clone, torch.ones(2, 4), torch.ones(2, 4))
        steps = [self.c.python(self.c.model_get(each, "steps")).item() for each in (model, clone)]
        self.assertEqual(steps, [0, 1])

    def test_constants_and_the_graphs_dtypes_follow_a_conversion(self):
        for name in ("constants", "constants.core", "newer_operators.core"):
            model, call = self.c.model_load(feature(name)), facts_of(feature(name))["calls"][0]
            self.c.model_to_dtype(model, torch.float64)
            with self.fails("TYPE", "must be float64, not float32"):
                self.call(model, *call["args"])
            result = self.call(
                model, *[x.double() if x.is_floating_point() else x for x in call["args"]]
            )
            result, expected = (
                x[0] if isinstance(x, tuple) else x for x in (result, call["result"])
            )
            assert_same(result, expected.double(), **NEAR)

    def test_the_graphs_devices_are_the_models(self):
        self.c.scope_set_device("meta")
        model = self.c.model_load(feature("constants"))
        self.c.scope_set_device("cpu")
        self.assertTrue(self.call(model, torch.zeros(2, 4, device="meta")).is_meta)
        results = self.call(self.c.model_load(feature("sizes")), torch.zeros(5, 4, device="meta"))
        self.assertTrue(results[1].is_meta)

    def test_extra_files(self):
        for path in (feature("constants"), *OLDER.glob("*/constants.pt2")):
            model = self.c.model_clone(self.c.model_load(path))
            self.assertEqual(self.c.model_extra_file_names(model), ["note.txt"])
            self.assertEqual(self.c.model_extra_file(model, "note.txt", None), "é\n")


class Training(ExportCase):
    def setUp(self):
        super().setUp()
        torch.set_grad_enabled(True)

    def assert_steps_as(self, model, net, training):
        """Both sides draw from libtorch's own generator."""
        self.c.model_set_training(model, training)
        self.assertEqual(self.c.model_training(model), training)
        self.c.model_set_requires_grad(model, True)
        ours = self.c.optim_sgd(self.c.model_parameters(model), 0.1, {})
        theirs = torch.optim.SGD(net.train(training).parameters(), 0.1)
        for step in range(3):
            x = torch.randn(4 + step, 2, 4)
            torch.manual_seed(step)
            self.c.optimizer_zero_grad(ours)
            self.c.backward(self.call(model, x).square().mean())
            self.c.optimizer_step(ours)
            torch.manual_seed(step)
            theirs.zero_grad()
            net(x).square().mean().backward()
            theirs.step()
        found = self.state_dict(self.c.model_state(model))
        assert_same(sorted(found.items()), sorted(net.state_dict().items()), **NEAR)

    def test_it_trains_as_the_module_does_in_either_mode(self):
        for name, was_training in (
            ("evaluating", False),
            ("training", True),
            ("training.core", True),
        ):
            with self.subTest(name):
                model, net = self.c.model_load(feature(name)), classifier(feature(name))
                self.assertEqual(self.c.model_training(model), was_training)
                for training in (was_training, not was_training, was_training):
                    self.assert_steps_as(model, net, training)

    def test_one_module_is_switched_alone(self):
        model, x = self.c.model_load(feature("evaluating")), torch.randn(9, 2, 4)
        self.c.model_set_training(self.c.model_child(model, "1"), True)
        net = classifier(feature("evaluating")).eval()
        net[1].train()
        assert_same(self.call(model, x), net(x), **NEAR)

    def test_a_plan_follows_the_mode(self):
        model, x = self.c.model_load(feature("training")), torch.randn(9, 2, 4)
        self.c.model_set_training(model, False)
        plan = self.c.plan_from_model(model, [x], {})
        net = classifier(feature("training"))
        assert_same(self.c.plan_forward(plan, x), net.eval()(x), **NEAR)
        self.assertEqual(self.count(plan, "EAGER_RUNS"), 0)
        self.c.model_set_training(model, True)
        self.c.plan_forward(plan, x)
        self.assertEqual(self.c.python(self.c.model_get(model, "1.num_batches_tracked")), 1)

    def test_recurrent_dropout_is_switched_and_lost_attention_dropout_is_told(self):
        model, x = self.c.model_load(feature("recurrent")), torch.randn(3, 2, 4)
        self.c.model_set_training(self.c.model_child(model, "lstm"), True)
        self.assertFalse(self.call(model, x).equal(self.call(model, x)))
        log.clear()
        self.c.model_set_training(model, True)
        self.assertIn("attention that was exported in eval mode", "".join(log))

    def test_a_mode_that_the_file_cannot_give_is_refused(self):
        for name, training, text in (
            ("evaluating.core", True, "cannot be put in training mode.*run_decompositions"),
            ("stochastic_depth", False, "cannot be put in eval mode.*stochastic depth"),
        ):
            model = self.c.model_load(feature(name))
            self.c.model_set_training(model, not training)
            with self.fails("UNSUPPORTED", text):
                self.c.model_set_training(model, training)
            self.assertEqual(self.c.model_training(model), not training)
            self.c.model_set(model, "training", training)
            with self.fails("UNSUPPORTED", text):
                self.call(model, *facts_of(feature(name))["calls"][0]["args"])

    def test_a_checkpoint_restores_it(self):
        models = [self.c.model_load(feature("training")) for _ in range(2)]
        self.assert_steps_as(models[0], classifier(feature("training")), True)
        checkpoints = [self.c.checkpoint_new() for _ in models]
        for checkpoint, model in zip(checkpoints, models):
            self.c.checkpoint_add(checkpoint, "net", model)
        self.c.checkpoint_save(checkpoints[0], self.folder / "run.safetensors")
        self.c.checkpoint_load(checkpoints[1], self.folder / "run.safetensors")
        assert_same(*[self.state_dict(self.c.model_state(model)) for model in models])


class Saving(ExportCase):
    def test_pytorch_and_torchc_load_what_is_saved(self):
        def new_head(model):
            self.c.model_set(model, "2.weight", torch.randn(8, 5).T)
            self.c.model_set(model, "2.bias", torch.randn(10)[::2])

        changes = {
            "perceptron": new_head,
            "training": lambda model: self.c.model_set_training(model, False),
            "evaluating": lambda model: self.c.model_set_training(
                self.c.model_child(model, "1"), True
            ),
            "constants.core": lambda model: self.c.model_to_dtype(model, torch.float64),
        }
        names = (*changes, "tied", "nested", "branches", "writes.core", "numbers")
        paths = [*map(feature, names), *OLDER.glob("*/constants.pt2"), *OLDER.glob("*/masked.pt2")]
        expected = {}
        for i, path in enumerate(paths):
            model, call = self.c.model_load(path), facts_of(path)["calls"][1]
            changes.get(path.stem, lambda model: None)(model)
            self.c.model_set_extra_file(model, "added", b"more", 4)
            saved = self.folder / f"{i}_{path.stem.replace('.', '_')}.pt2"
            self.c.model_save(model, saved)
            if path.stem == "constants.core":
                call["args"] = tuple(x.double() for x in call["args"])
            torch.save(call, saved.with_suffix(".in"))
            state = {
                name: x.clone() for name, x in self.state_dict(self.c.model_state(model)).items()
            }
            results = [
                self.call(each, *torch.load(saved.with_suffix(".in"))["args"], **call["kwargs"])
                for each in (model, self.c.model_load(saved))
            ]
            assert_same(*results, **NEAR)
            if path.stem != "nested":  # Python wants its own classes as arguments
                expected[saved] = results[0], state

        run_script("run_saved.py", *expected)
        for saved, (result, state) in expected.items():
            with self.subTest(saved.name):
                found = torch.load(saved.with_suffix(".out"))
                assert_same(found["result"], result, **NEAR)
                assert_same(sorted(found["state"].items()), sorted(state.items()))
                self.assertEqual(found["extra_files"], {"note.txt": "é\n", "added": "more"})
                if "tied" in saved.name:
                    self.assertEqual((found["storages"], len(found["trainable"])), (2, 3))

    def test_what_would_be_lost_is_refused(self):
        model, path = self.c.model_load(feature("perceptron")), self.folder / "net.pt2"
        with self.fails("UNSUPPORTED", "no graph of its own"):
            self.c.model_save(self.c.model_child(model, "0"), path)
        self.c.model_set_extra_file(model, "raw", b"\xff", 1)
        with self.fails("ARGUMENT", '"raw" is not UTF-8'):
            self.c.model_save(model, path)
        self.c.class_define(self.c.model_class(model), "def twice(self, x):\n  return 2 * x")
        with self.fails("UNSUPPORTED", "a method or a hook was added"):
            self.c.model_save(model, path)
        self.assertFalse(path.exists())

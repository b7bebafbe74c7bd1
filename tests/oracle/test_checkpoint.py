"""Checkpoints. tests/scripts/training.test resumes the examples in new processes."""

import math
import random

import torch
import torchscript
from harness import SOURCE, TestCase, assert_same, lib
from training_support import NO_CONTEXT, callback, put_tensors

STORED = SOURCE / "tests/data/checkpoint-1.safetensors"
OPTIMIZERS = {
    "sgd": {"momentum": 0.9, "dampening": 0.5},
    "adam": {"amsgrad": True},
    "adamw": {},
    "adagrad": {"lr_decay": 0.1},
    "rmsprop": {"centered": True, "momentum": 0.5},
    "lbfgs": {"max_iter": 2, "history_size": 3},
}
SOURCES = ("shuffled", "sequential", "distributed", "callback", "stream")


def noisy_example(scope, dataset, index, place):
    if index < 10:
        put_tensors(scope, place, [scope.rand([3]) + index / 10, torch.tensor([index / 5 - 1] * 2)])


class Run:
    """A small training run in which everything has state."""

    def __init__(self, c, seed, algorithm="adam", source="shuffled", hidden=4, batch_size=3):
        self.c, self.algorithm = c, algorithm
        c.manual_seed(seed)
        self.net = c.nn_sequential(
            [c.nn_linear(3, hidden, None), c.nn_relu(), c.nn_linear(hidden, 2, None)]
        )
        parameters = c.module_parameters(self.net)
        first = parameters if algorithm == "lbfgs" else parameters[:1]
        o = self.optimizer = getattr(c, f"optim_{algorithm}")(first, 0.05, OPTIMIZERS[algorithm])
        if algorithm != "lbfgs":
            c.optimizer_add_group(o, parameters[1:])
        plateau = c.lr_reduce_on_plateau(o, {"patience": 1, "cooldown": 1, "factor": 0.9})
        cycle = c.lr_one_cycle(o, [0.05], 5, {"cycle_momentum": algorithm in ("sgd", "adam")})
        self.parts = {
            "model": self.net,
            "optimizer": o,
            "scheduler": c.lr_sequential([cycle, plateau], [5]),
            "scaler": c.scaler_new({"growth_interval": 3}),
            "loader": self.make_loader(source, batch_size),
            "noise": c.generator_new(seed + 1),
            "notes": c.state_new(),
        }
        self.checkpoint = c.checkpoint_new()
        for name, part in self.parts.items():
            c.checkpoint_add(self.checkpoint, name, part)
        self.total = torch.zeros((), dtype=torch.float64)
        c.checkpoint_add(self.checkpoint, "total", c.tensor_in(self.total))

    def make_loader(self, source, batch_size):
        c, examples = self.c, callback("tch_example_callback", noisy_example)
        rows = torch.arange(50.0).sin().view(10, 5)
        dataset = c.dataset_from_tensors([rows[:, :3], rows[:, 3:]])
        options = {"shuffle": source in ("shuffled", "callback"), "workers": 2}
        if source == "distributed":
            options["sampler"] = c.sampler_distributed(2, 1, None)
        elif source == "callback":
            dataset, options["workers"] = c.dataset_from_callback(10, 2, examples, *NO_CONTEXT), 0
        elif source == "stream":
            dataset, options["workers"] = c.dataset_from_stream(2, examples, *NO_CONTEXT), 0
        return c.loader_new(dataset, batch_size, options)

    def train(self, calls):
        """Some calls of tch_loader_next, of which some end an epoch."""
        c, batch, scaler = self.c, lib.tch_tensors(), self.parts["scaler"]
        for _ in range(calls):
            if not c.loader_next(self.parts["loader"], batch):
                continue
            x, y = c.from_c("tch_tensors", batch)
            x = c.dropout(x, 0.2, True) + c.randn_generator([3], self.parts["noise"]) / 10

            def backward(scope, optimizer, place, x=x, y=y):
                loss = scope.mse_loss(scope.module_forward(self.net, x), y)
                scope.backward(loss)
                put_tensors(scope, place, [loss])

            if self.algorithm == "lbfgs":
                evaluate = callback("tch_loss_callback", backward)
                loss = c.optimizer_step_with(self.optimizer, evaluate, None)
            else:
                loss = c.mse_loss(c.module_forward(self.net, x), y)
                c.optimizer_zero_grad(self.optimizer)
                c.backward(c.scaler_scale(scaler, loss))
                c.scaler_step(scaler, self.optimizer)
                c.scaler_update(scaler)
            c.scheduler_step_with(self.parts["scheduler"], loss.item())
            self.total += loss.item()


class Checkpoints(TestCase):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "run.safetensors"

    def snapshot(self, run):
        state = self.state_dict(self.c.checkpoint_state(run.checkpoint))
        return {name: tensor.clone() for name, tensor in state.items()}

    def test_a_run_that_stops_anywhere_ends_as_an_unbroken_one(self):
        r = random.Random(0)
        cases = [(algorithm, r.choice(SOURCES), r.randrange(1, 12)) for algorithm in OPTIMIZERS]
        cases += [("sgd", source, stop) for source in SOURCES for stop in (0, 2, 4, 5, 8)]
        for algorithm, source, stop in cases:
            with self.subTest(algorithm=algorithm, source=source, stop=stop):
                unbroken = Run(self.c, 1, algorithm, source)
                unbroken.train(stop)
                self.c.checkpoint_save(unbroken.checkpoint, self.path)
                unbroken.train(14 - stop)
                expected = self.snapshot(unbroken)
                self.assertTrue(math.isfinite(unbroken.total))

                resumed = Run(self.c, 2, algorithm, source)
                resumed.train(stop % 3)
                self.c.checkpoint_load(resumed.checkpoint, self.path)
                resumed.train(14 - stop)
                assert_same(self.snapshot(resumed), expected)

    def test_the_stored_checkpoint_of_format_1_opens(self):
        """It is Run(c, 1) after train(7), with two notes, and may never be made again."""
        run = Run(self.c, 2)
        self.c.checkpoint_load(run.checkpoint, STORED)
        restored, stored = self.snapshot(run), self.state_dict(self.c.state_load(STORED))
        assert_same([restored[name] for name in stored], list(stored.values()))
        self.assertEqual(self.c.state_get_string(run.parts["notes"], "author"), "torchc 0.1")
        assert_same(self.c.state_get(run.parts["notes"], "losses"), torch.arange(3.0))
        run.train(7)
        unbroken = Run(self.c, 1)
        unbroken.train(14)
        assert_same(
            self.c.module_parameters(run.net),
            self.c.module_parameters(unbroken.net),
            rtol=1e-4,
            atol=1e-5,
        )

    def test_an_optimizer_state_is_copied_to_the_parameters_dtype_and_strides(self):
        ours = torch.randn(2, 3, requires_grad=True)
        other = torch.randn(3, 2, dtype=torch.float64).t().requires_grad_()
        first, second = self.c.optim_adam([ours], 0.1, None), self.c.optim_adam([other], 9, None)
        ours.grad = torch.ones(2, 3)
        self.c.optimizer_step(first)
        self.c.optimizer_load_state(second, self.c.optimizer_state(first))
        self.c.optimizer_step(first)
        mean = self.c.state_get(self.c.optimizer_state(second), "state.0.exp_avg")
        assert_same(mean, torch.full((2, 3), 0.1).double())
        self.assertEqual((mean.stride(), self.c.optimizer_lr(second)), (other.stride(), 0.1))

    def test_some_parts_can_be_loaded_alone(self):
        saved = Run(self.c, 1)
        self.c.checkpoint_save(saved.checkpoint, self.path)
        other, weights_only = Run(self.c, 2), self.c.checkpoint_new()
        self.c.checkpoint_add(weights_only, "model", other.net)
        self.c.checkpoint_load(weights_only, self.path)
        assert_same(self.c.module_parameters(other.net), self.c.module_parameters(saved.net))

    def assert_refused(self, run, state, status, text):
        before = self.snapshot(run)
        with self.subTest(text), self.fails(status, text):
            self.c.checkpoint_load_state(run.checkpoint, state)
        assert_same(self.snapshot(run), before)

    def test_a_checkpoint_of_another_run_changes_nothing(self):
        state = self.c.state_load(STORED)
        for change, text in (
            ({"hidden": 5}, r"'model.0.weight' has shape \[4, 3\], not \[5, 3\]"),
            ({"algorithm": "adamw"}, "'optimizer.algorithm' is Adam, but here it is AdamW"),
            ({"batch_size": 2}, "'loader.batch_size' is 3, but here it is 2"),
            ({"source": "distributed"}, r"'loader.order' has shape \[10\], not \[5\]"),
        ):
            self.assert_refused(Run(self.c, 2, **change), state, "ARGUMENT", text)

    def test_damage_is_named_and_changes_nothing(self):
        run = Run(self.c, 2)
        for name, value, status, text in (
            ("loader.order", torch.arange(1, 11), "RANGE", "no example 10 among 10"),
            ("loader.position", torch.tensor(5), "FORMAT", "within the epoch"),
            ("loader.epoch", torch.tensor(-1), "FORMAT", "'loader.epoch' must be from 0"),
            ("scheduler.steps", torch.tensor(1.0), "FORMAT", "'scheduler.steps' must be int64"),
            ("scaler.scale", torch.tensor(0.0).double(), "FORMAT", "a positive float"),
            ("optimizer.param_groups.1.beta2", torch.tensor(1.0).double(), "RANGE", "'beta2'"),
            ("optimizer.algorithm", torch.tensor([27, 65]).byte(), "ARGUMENT", r"is \?A, but"),
            ("noise.state", torch.zeros(5056).byte(), "TORCH", "Invalid mt19937 state"),
            ("model.a\nb", torch.ones(1), "ARGUMENT", r"no place for the saved 'model.a\?b'"),
        ):
            state = self.c.state_load(STORED)
            self.c.state_set(state, name, value)
            self.assert_refused(run, state, status, text)

    def test_no_entry_that_matters_can_be_missing(self):
        run = Run(self.c, 2)
        for name in self.c.state_names(self.c.state_load(STORED)):
            if not name.startswith("notes."):
                state = self.c.state_load(STORED)
                self.c.state_remove(state, name)
                self.assert_refused(run, state, "ARGUMENT", f"no '{name}' was saved")

    def test_other_files_and_later_formats(self):
        run, state = Run(self.c, 2), self.c.state_load(STORED)
        self.assert_refused(run, self.c.module_state(run.net), "FORMAT", "not a checkpoint")
        self.c.state_set_number(state, "torchc_checkpoint", 3)
        self.assert_refused(run, state, "FORMAT", "has format 3")
        with self.fails("ARGUMENT", "must end in .safetensors"):
            self.c.checkpoint_save(run.checkpoint, self.folder / "run.pt")
        with self.fails("IO", "No such file"):
            self.c.checkpoint_load(run.checkpoint, self.path)
        self.path.write_bytes(STORED.read_bytes()[:-100])
        with self.fails("FORMAT", "run.safetensors"):
            self.c.checkpoint_load(run.checkpoint, self.path)

    def test_bad_parts(self):
        run = Run(self.c, 1)
        for name, part, status, text in (
            ("model", run.net, "ARGUMENT", "already has a part named 'model'"),
            ("random", run.net, "ARGUMENT", "already has a part named 'random'"),
            ("a.b", run.net, "ARGUMENT", "no dot"),
            ("self", run.checkpoint, "TYPE", "not checkpoint"),
        ):
            with self.subTest(name), self.fails(status, text):
                self.c.checkpoint_add(run.checkpoint, name, part)


class Accumulation:
    """Steps of several passes each, as a list of actions between any two of which it can stop."""

    def __init__(self, c, seed, parts):
        c.manual_seed(seed)
        table = c.nn_embedding(5, 3, {"sparse": True})
        self.net = c.nn_sequential([table, c.nn_linear(3, 1, None)])
        self.gain = c.rand([1]).requires_grad_()
        self.parameters = [*c.module_parameters(self.net), self.gain]
        o = c.optim_sgd(self.parameters, 0.1, None)
        scaler = c.scaler_new({"growth_interval": 1})
        objects = {"net": self.net, "gain": c.tensor_in(self.gain), "sgd": o, "scaler": scaler}
        self.checkpoint = c.checkpoint_new()
        for name in parts:
            c.checkpoint_add(self.checkpoint, name, objects[name])

        def add_up(factor=1):
            output = c.module_forward(self.net, c.randint(5, [8])) * self.gain
            c.backward(c.scaler_scale(scaler, output.square().mean() * factor))

        finish = [lambda: c.optimizer_step(o)]
        if "scaler" in parts:
            finish = [lambda: c.scaler_unscale(scaler, o), lambda: c.scaler_step(scaler, o)]
            finish.append(lambda: c.scaler_update(scaler))
        else:
            scaler = c.scaler_new({"enabled": False})
        step = [add_up, add_up, *finish, lambda: c.optimizer_zero_grad(o)]
        overflow = [lambda: add_up(math.inf)] if "scaler" in parts else []
        self.actions = step + overflow + step + step


class Gradients(TestCase):
    def test_a_run_that_stops_within_a_step_ends_as_an_unbroken_one(self):
        path = self.folder / "run.safetensors"
        for parts in (("scaler", "net", "gain", "sgd"), ("net", "gain")):
            for stop in range(len(Accumulation(self.c, 1, parts).actions)):
                unbroken = Accumulation(self.c, 1, parts)
                for number, action in enumerate(unbroken.actions):
                    if number == stop:
                        self.c.checkpoint_save(unbroken.checkpoint, path)
                    action()
                expected = self.state_dict(self.c.checkpoint_state(unbroken.checkpoint))
                self.assertTrue(all(p.isfinite().all() for p in unbroken.parameters))

                resumed = Accumulation(self.c, 2, parts)
                resumed.actions[0]()
                self.c.checkpoint_load(resumed.checkpoint, path)
                for action in resumed.actions[stop:]:
                    action()
                with self.subTest(parts=parts, stop=stop):
                    actual = self.state_dict(self.c.checkpoint_state(resumed.checkpoint))
                    assert_same(actual, expected)

    def test_a_models_gradients(self):
        path = self.folder / "linear.pt"
        torchscript.script(torch.nn.Linear(2, 1)).save(str(path))
        models = [self.c.model_load(path) for _ in range(2)]
        checkpoints = [self.c.checkpoint_new() for _ in models]
        for model, checkpoint in zip(models, checkpoints):
            self.c.model_set_requires_grad(model, True)
            self.c.checkpoint_add(checkpoint, "model", model)
        x = torch.rand(2)
        self.c.backward(self.c.model_forward(models[0], x))
        self.c.checkpoint_load_state(checkpoints[1], self.c.checkpoint_state(checkpoints[0]))
        self.c.backward(self.c.model_forward(models[0], x))
        grads = [p.grad for p in self.c.model_parameters(models[1])]
        assert_same(grads, [x[None], torch.ones(1)])

    def midway(self, parts):
        run = Accumulation(self.c, 1, parts)
        run.actions[0]()
        return self.c.checkpoint_state(run.checkpoint)

    def test_they_are_saved_once_and_do_not_come_with_the_weights_alone(self):
        state = self.midway(("net", "sgd"))
        names = [name for name in self.c.state_names(state) if name.startswith(".grad.")]
        self.assertEqual({name.split(".")[2] for name in names}, {"sgd"})
        other = Accumulation(self.c, 2, ("net",))
        self.c.checkpoint_load_state(other.checkpoint, state)
        self.assertEqual([p.grad for p in other.parameters], [None] * 4)

    def test_damage_is_refused_and_changes_nothing(self):
        run = Accumulation(self.c, 2, ("net", "sgd"))
        before = [p.clone() for p in run.parameters]
        for name, value, status, text in (
            ("1.value", torch.ones(2), "ARGUMENT", "has shape"),
            ("0.indices", torch.full((1, 8), 5), "TORCH", "index 5"),
            ("0.indices", torch.ones(1, 8), "FORMAT", "must be int64"),
        ):
            state = self.midway(("net", "sgd"))
            self.c.state_set(state, f".grad.sgd.{name}", value)
            with self.fails(status, text):
                self.c.checkpoint_load_state(run.checkpoint, state)
            assert_same(run.parameters, before)

    def test_a_scaler_within_a_step_needs_its_optimizer(self):
        run = Accumulation(self.c, 1, ("net", "scaler"))
        for action in run.actions[:3]:
            action()
        with self.fails("ARGUMENT", "'scaler' is in the middle of a step"):
            self.c.checkpoint_state(run.checkpoint)

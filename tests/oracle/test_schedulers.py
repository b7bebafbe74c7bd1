"""Schedulers, against torch.optim.lr_scheduler."""

import ctypes
import math
import random

import torch
from harness import TestCase
from torch.optim import lr_scheduler as python
from training_support import NO_CONTEXT, callback


def factor_callback(function):
    def body(scope, scheduler, step, group, place):
        ctypes.cast(place, ctypes.POINTER(ctypes.c_double))[0] = function(step, group)

    return callback("tch_lr_callback", body)


def wave(step, group):
    return 1 + math.sin(step + group) / 2


class Schedulers(TestCase):
    def optimizers(self, name="SGD"):
        """Ours and Python's, with two groups."""
        a, b = (torch.ones(1, requires_grad=True) for _ in range(2))
        ours = getattr(self.c, f"optim_{name.lower()}")([a], 0.1, None)
        self.c.optimizer_set_option(ours, self.c.optimizer_add_group(ours, [b]), "lr", 2)
        groups = [{"params": [a]}, {"params": [b], "lr": 2}]
        return ours, getattr(torch.optim, name)(groups, 0.1)

    def make(self, optimizers, name, *arguments):
        """Ours and Python's, from the same description."""
        ours, theirs = optimizers
        if name in ("sequential", "chained"):
            our_parts, their_parts = zip(*(self.make(optimizers, *part) for part in arguments[0]))
            if name == "chained":
                return self.c.lr_chained(our_parts), python.ChainedScheduler(their_parts)
            return (
                self.c.lr_sequential(our_parts, arguments[1]),
                python.SequentialLR(theirs, their_parts, arguments[1]),
            )
        if name == "callback":
            functions = [lambda step, group=group: wave(step, group) for group in range(2)]
            return (
                self.c.lr_from_callback(ours, factor_callback(wave), *NO_CONTEXT),
                python.LambdaLR(theirs, functions),
            )
        kind = {"cosine": "CosineAnnealing"}.get(name, name.title().replace("_", ""))
        return (
            getattr(self.c, f"lr_{name}")(ours, *arguments),
            getattr(python, f"{kind}LR")(theirs, *arguments),
        )

    def assert_groups_agree(self, optimizers, step):
        for i, group in enumerate(optimizers[1].param_groups):
            expected = {"lr": group["lr"]}
            if "betas" in group:
                expected["beta1"] = group["betas"][0]
            elif "momentum" in group:
                expected["momentum"] = group["momentum"]
            for name, value in expected.items():
                actual = self.c.optimizer_option(optimizers[0], i, name)
                close = math.isclose(actual, value, rel_tol=1e-9, abs_tol=1e-15)
                self.assertTrue(close, f"step {step}, group {i}: {name} is {actual}, not {value}")

    def compare(self, optimizers, ours, theirs):
        for step in range(100):
            self.assert_groups_agree(optimizers, step)
            self.c.scheduler_step(ours)
            theirs.step()
        self.assertEqual(self.c.scheduler_step_count(ours), 100)

    def test_each_schedule(self):
        warm_up = ("linear", 0.01, 1.0, 10)
        for description in (
            ("step", 7, 0.5),
            ("multi_step", [30, 0, 5, 5], 0.3),
            ("exponential", 0.97),
            warm_up,
            ("linear", 1.0, 0.0, 60),
            ("cosine", 100, 0.0),
            ("cosine", 13, 0.01),
            ("callback",),
            ("sequential", [warm_up, ("cosine", 90, 0.001)], [10]),
            ("sequential", [("callback",), ("step", 3, 0.5), warm_up], [20, 50]),
            ("chained", [warm_up, ("exponential", 0.9), ("cosine", 200, 0.0)]),
        ):
            with self.subTest(description):
                optimizers = self.optimizers()
                self.compare(optimizers, *self.make(optimizers, *description))

    def test_random_combinations(self):
        r = random.Random(0)
        makers = (
            lambda: ("step", r.randint(1, 9), r.random()),
            lambda: ("multi_step", [r.randrange(30) for _ in range(r.randrange(4))], r.random()),
            lambda: ("exponential", r.uniform(0.8, 1.05)),
            lambda: ("linear", r.uniform(0.01, 1), r.random(), r.randint(1, 50)),
            lambda: ("cosine", r.randint(1, 60), 0.0),
        )
        for _ in range(40):
            parts = [r.choice(makers)() for _ in range(r.randint(1, 4))]
            milestones = sorted(r.sample(range(1, 99), len(parts) - 1))
            description = r.choice((("chained", parts), ("sequential", parts, milestones)))
            with self.subTest(description):
                optimizers = self.optimizers()
                self.compare(optimizers, *self.make(optimizers, *description))

    def test_one_cycle(self):
        shaped = {"pct_start": 0.25, "div_factor": 3, "final_div_factor": 7, "three_phase": True}
        for name, peaks, options in (
            ("SGD", [0.5], {}),
            ("Adam", [0.5, 3], {"base_momentum": 0.3, "max_momentum": 0.6, **shaped}),
            ("RMSprop", [1], {"linear": True, "pct_start": 0.0}),
            ("Adagrad", [1], {"cycle_momentum": False, "pct_start": 0.999}),
        ):
            with self.subTest(name):
                optimizers = self.optimizers(name)
                ours = self.c.lr_one_cycle(optimizers[0], peaks, 100, options)
                strategy = "linear" if options.pop("linear", False) else "cos"
                peaks = peaks if len(peaks) > 1 else peaks[0]
                theirs = python.OneCycleLR(
                    optimizers[1], peaks, 100, anneal_strategy=strategy, **options
                )
                self.compare(optimizers, ours, theirs)
                with self.fails("RANGE", "the cycle is over: it has 100 steps"):
                    self.c.scheduler_step(ours)

    def test_reduce_on_plateau(self):
        r = random.Random(0)
        for options in (
            {},
            {"patience": 2, "factor": 0.5, "cooldown": 3, "min_lr": 0.01, "threshold": 0.02},
            {"patience": 1, "maximize": True, "threshold": 0.1, "eps": 1e-3},
            {"patience": 3, "absolute_threshold": True, "threshold": 0.3, "factor": 0.8},
            {"patience": 0, "maximize": True, "absolute_threshold": True, "factor": 0.9},
        ):
            with self.subTest(options):
                optimizers = self.optimizers()
                ours = self.c.lr_reduce_on_plateau(optimizers[0], options)
                mode = "max" if options.pop("maximize", False) else "min"
                kind = "abs" if options.pop("absolute_threshold", False) else "rel"
                theirs = python.ReduceLROnPlateau(
                    optimizers[1], mode, threshold_mode=kind, **options
                )
                metric = 10
                for step in range(100):
                    metric += r.gauss(0.02 if mode == "max" else -0.02, 0.3)
                    seen = math.nan if step == 40 else metric
                    self.c.scheduler_step_with(ours, seen)
                    theirs.step(seen)
                    self.assert_groups_agree(optimizers, step)
                self.assertLess(self.c.optimizer_lr(optimizers[0]), 0.1)

    def test_a_warm_up_can_lead_into_plateaus(self):
        o, _ = self.optimizers()
        plateau = self.c.lr_reduce_on_plateau(o, {"patience": 0, "factor": 0.5})
        whole = self.c.lr_sequential([self.c.lr_linear(o, 0.5, 1, 2), plateau], [2])
        rates = []
        for metric in (9, 9, 3, 4, 2):
            self.c.scheduler_step_with(whole, metric)
            rates.append(round(self.c.optimizer_lr(o), 9))
        self.assertEqual(rates, [0.075, 0.1, 0.1, 0.05, 0.05])
        with self.fails("ARGUMENT", "needs a metric"):
            self.c.scheduler_step(whole)
        with self.fails("ARGUMENT", "part of another"):
            self.c.scheduler_step_with(plateau, 1)

    def test_a_failed_step_changes_nothing(self):
        o, _ = self.optimizers()
        failing = factor_callback(lambda step, group: 0.5 if step == 0 else 1 - 2 * group)
        scheduler = self.c.lr_from_callback(o, failing, *NO_CONTEXT)
        with self.fails("RANGE", "'factor' must be at least 0"):
            self.c.scheduler_step(scheduler)
        self.assertEqual(self.c.optimizer_lr(o), 0.05)
        self.assertEqual(self.c.scheduler_step_count(scheduler), 0)

    def test_bad_arguments(self):
        c, (o, _), (other, _) = self.c, self.optimizers(), self.optimizers("Adagrad")
        a, b, foreign = c.lr_step(o, 1, 1), c.lr_step(o, 1, 1), c.lr_step(other, 1, 1)
        for status, text, call in (
            ("RANGE", "'step_size' must be a whole number from 1", lambda: c.lr_step(o, 0, 1)),
            ("RANGE", "'gamma' must be at least 0", lambda: c.lr_exponential(o, -1)),
            ("RANGE", "'milestones' must be", lambda: c.lr_multi_step(o, [-1], 1)),
            ("RANGE", "'start_factor' must be above 0", lambda: c.lr_linear(o, 0, 1, 5)),
            ("RANGE", "'t_max' must be", lambda: c.lr_cosine(o, 0, 0)),
            ("RANGE", "3 rates for 2 groups", lambda: c.lr_one_cycle(o, [1, 1, 1], 9, None)),
            ("ARGUMENT", "Adagrad has no momentum", lambda: c.lr_one_cycle(other, [1], 9, None)),
            ("RANGE", "'factor' must be", lambda: c.lr_reduce_on_plateau(o, {"factor": 1})),
            ("RANGE", "2 schedulers need 1 milestones", lambda: c.lr_sequential([a, b], [])),
            ("ARGUMENT", "rising order", lambda: c.lr_sequential([a, b], [2, 1])),
            ("ARGUMENT", "another optimizer", lambda: c.lr_chained([a, foreign])),
            ("ARGUMENT", "already part of one", lambda: c.lr_chained([a, a])),
            ("ARGUMENT", "'parts' is empty", lambda: c.lr_chained([])),
        ):
            with self.subTest(text), self.fails(status, text):
                call()
        with self.fails("RANGE", "nested at most 32 deep"):
            for _ in range(32):
                a = c.lr_chained([a])

"""Optimizers and the gradient scaler, against torch.optim."""

import math

import torch
from harness import ROUNDING, TestCase, assert_same, lib
from training_support import callback, put_tensors, python_optimizer, set_grads, twins

ADAM = {"beta1": 0.8, "beta2": 0.9, "eps": 1e-3, "weight_decay": 0.1}
CASES = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.8, "nesterov": True, "maximize": True}),
    ("Adam", {}),
    ("Adam", {**ADAM, "maximize": True}),
    ("Adam", {**ADAM, "amsgrad": True}),
    ("Adam", {**ADAM, "decoupled_weight_decay": True}),
    ("AdamW", {}),
    ("AdamW", {**ADAM, "amsgrad": True, "maximize": True}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.05, "weight_decay": 0.1, "eps": 0.1, "maximize": True}),
    ("Adagrad", {"initial_accumulator_value": 2.0}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.8, "eps": 0.1, "weight_decay": 0.1, "maximize": True}),
    ("RMSprop", {"centered": True}),
    ("RMSprop", {"momentum": 0.7}),
    ("RMSprop", {"centered": True, "momentum": 0.7}),
]
EXACT = {"rtol": 1e-9, "atol": 1e-11}


class OptimizerCase(TestCase):
    def make(self, name, parameters, lr, options=None):
        return getattr(self.c, f"optim_{name.lower()}")(parameters, lr, options)


class Rules(OptimizerCase):
    def compare(self, name, options, start, tolerance, steps=100, grad_of=torch.randn_like):
        ours, theirs = twins(*start)
        optimizer = self.make(name, ours, 0.01, options)
        reference = python_optimizer(name, theirs, 0.01, options)
        for step in range(steps):
            # The last parameter falls behind, and so has a count of steps of its own.
            grads = [grad_of(t) for t in start[:-1]] + [grad_of(start[-1]) if step % 3 else None]
            set_grads((ours, theirs), grads)
            self.c.optimizer_step(optimizer)
            reference.step()
            assert_same([t.grad for t in ours[:-1]], grads[:-1])
        assert_same(ours, theirs, **tolerance)
        return self.state_dict(self.c.optimizer_state(optimizer)), reference.state_dict()["state"]

    def test_float32_in_c_with_pythons_state(self):
        for name, options in CASES:
            with self.subTest(name=name, options=options):
                start = [torch.randn(7, 5), torch.randn(()), torch.randn(37)]
                ours, theirs = self.compare(name, options, start, ROUNDING)
                for index, buffers in theirs.items():
                    for key, value in buffers.items():
                        if value is not None:
                            saved = ours[f"state.{index}.{key}"].float()
                            assert_same(saved, torch.as_tensor(value).float(), **ROUNDING)

    def test_float64_and_strided_on_foreach_kernels(self):
        for name, options in CASES:
            with self.subTest(name=name, options=options):
                start = [torch.randn(shape, dtype=torch.float64) for shape in ((3, 4), (0,), (5,))]
                self.compare(name, options, start, EXACT)
                mixed = [torch.randn(3, 4).t(), start[0], torch.randn(6), torch.randn(2, 3).t()]
                self.compare(name, options, mixed, ROUNDING, steps=5)

    def test_complex_parameters_train_as_pairs_of_reals(self):
        for name, options in CASES:
            with self.subTest(name=name, options=options):
                ours = torch.randn(4, dtype=torch.complex128, requires_grad=True)
                theirs = torch.view_as_real(ours).detach().clone().requires_grad_()
                optimizer = self.make(name, [ours], 0.01, options)
                reference = python_optimizer(name, [theirs], 0.01, options)
                for _ in range(5):
                    ours.grad = torch.randn_like(ours)
                    theirs.grad = torch.view_as_real(ours.grad).clone()
                    self.c.optimizer_step(optimizer)
                    reference.step()
                assert_same(torch.view_as_real(ours), theirs, **EXACT)

    def test_more_parameters_than_one_list_and_more_elements_than_one_thread(self):
        many = [torch.randn(2, dtype=torch.float64) for _ in range(300)]
        self.compare("Adam", {}, many, EXACT, steps=3)
        self.c.scope_set_threads(2)
        self.compare("AdamW", {}, [torch.randn(50001), torch.randn(1)], ROUNDING, steps=3)

    def test_an_infinite_parameter_stays_so(self):
        for name, options in CASES:
            if "weight_decay" not in options:
                with self.subTest(name=name, options=options):
                    start = [torch.full((20,), -math.inf), torch.ones(1)]
                    self.compare(name, options, start, ROUNDING, steps=2)

    def test_sparse_gradients_act_as_dense_ones(self):
        for name, options in (case for case in CASES if case[0] in ("SGD", "Adagrad")):
            with self.subTest(name=name, options=options):
                ours, theirs = twins(torch.randn(9, 3))
                optimizer = self.make(name, ours, 0.1, options)
                reference = python_optimizer(name, theirs, 0.1, options)
                for step in range(10):
                    rows = torch.tensor([[1, 1, step % 9]])
                    ours[0].grad = torch.sparse_coo_tensor(rows, torch.randn(3, 3), (9, 3))
                    theirs[0].grad = ours[0].grad.to_dense()
                    self.c.optimizer_step(optimizer)
                    reference.step()
                assert_same(ours, theirs, **ROUNDING)

    def test_a_sparse_gradient_stops_adam_before_anything_changes(self):
        ours, before = twins(torch.randn(2), torch.randn(2))
        set_grads([ours], [torch.ones(2), torch.ones(2).to_sparse()])
        with self.fails("TYPE", "parameter 1 has a sparse gradient"):
            self.c.optimizer_step(self.make("Adam", ours, 0.1))
        assert_same(ours, before)

    def test_a_step_invalidates_a_graph_that_saved_the_parameter(self):
        for dtype in (torch.float32, torch.float64):
            weight = torch.randn(3, dtype=dtype, requires_grad=True)
            loss = (weight * weight).sum()
            weight.grad = torch.ones_like(weight)
            self.c.optimizer_step(self.make("SGD", [weight], 0.1))
            with self.fails("TORCH", "modified by an inplace operation"):
                self.c.backward(loss)


class Groups(OptimizerCase):
    def test_groups_have_options_of_their_own(self):
        start = [torch.randn(4), torch.randn(4, dtype=torch.float64), torch.randn(4)]
        ours, theirs = twins(*start)
        optimizer = self.make("AdamW", ours[:1], 0.01, {"weight_decay": 0.5})
        self.c.optimizer_set_option(optimizer, 0, "amsgrad", 1)
        self.assertEqual(self.c.optimizer_add_group(optimizer, ours[1:]), 1)
        self.c.optimizer_set_option(optimizer, 1, "lr", 0.1)
        self.c.optimizer_set_option(optimizer, 1, "beta1", 0.5)
        groups = [
            {"params": theirs[:1], "amsgrad": True},
            {"params": theirs[1:], "lr": 0.1, "betas": (0.5, 0.999)},
        ]
        reference = torch.optim.AdamW(groups, 0.01, weight_decay=0.5)
        for _ in range(100):
            set_grads((ours, theirs), [torch.randn_like(t) for t in start])
            self.c.optimizer_step(optimizer)
            reference.step()
        assert_same(ours, theirs, **ROUNDING)
        self.assertEqual(self.c.optimizer_group_count(optimizer), 2)
        assert_same(self.c.optimizer_parameters(optimizer, 1), ours[1:])
        self.c.optimizer_set_lr(optimizer, 3)
        self.assertEqual(self.c.optimizer_option(optimizer, 1, "lr"), 3)
        self.c.optimizer_zero_grad(optimizer)
        self.assertEqual([t.grad for t in ours], [None] * 3)

    def test_defaults_are_pythons_and_every_number_is_checked(self):
        weight = [torch.ones(1, requires_grad=True)]
        for name in ("SGD", "Adam", "AdamW", "Adagrad", "RMSprop", "LBFGS"):
            optimizer = self.make(name, weight, 0.5)
            defaults = dict(python_optimizer(name, weight, 0.5, {}).defaults, max_eval=0)
            defaults["beta1"], defaults["beta2"] = defaults.get("betas", (None, None))
            for member in lib.api["structs"][f"tch_{name.lower()}_options"]:
                field = member["name"]
                if member["type"] not in ("double", "int64_t"):
                    continue
                self.assertEqual(self.c.optimizer_option(optimizer, 0, field), defaults[field])
                with self.fails("RANGE", f"'{field}' must be .*, not -1"):
                    self.make(name, weight, 0.5, {field: -1})
                with self.fails("RANGE", f"'{field}' must be .*, not nan"):
                    self.c.optimizer_set_option(optimizer, 0, field, math.nan)

    def test_bad_parameters_and_options(self):
        weight = torch.ones(1, requires_grad=True)
        optimizer = self.make("SGD", [weight], 0.1)
        for status, text, call in (
            ("ARGUMENT", "nothing to train", lambda: self.make("SGD", [torch.ones(1)], 1)),
            ("ARGUMENT", "nothing to train", lambda: self.make("SGD", [], 1)),
            ("ARGUMENT", "only a leaf", lambda: self.make("SGD", [weight * 2], 1)),
            ("ARGUMENT", "listed twice", lambda: self.c.optimizer_add_group(optimizer, [weight])),
            ("RANGE", "'lr' must be at least 0", lambda: self.make("Adam", [weight], math.inf)),
            ("RANGE", "below 1, not 1", lambda: self.make("Adam", [weight], 1, {"beta2": 1})),
            ("RANGE", "no group 1 among 1", lambda: self.c.optimizer_option(optimizer, 1, "lr")),
        ):
            with self.subTest(text), self.fails(status, text):
                call()
        with self.fails("ARGUMENT", "SGD has no option 'eps'; it has lr, momentum, "):
            self.c.optimizer_option(optimizer, 0, "eps")
        with self.fails("ARGUMENT", "'nesterov' needs momentum"):
            self.c.optimizer_set_option(optimizer, 0, "nesterov", 1)
        self.assertEqual(self.c.optimizer_option(optimizer, 0, "nesterov"), 0)


def valley(x, y):
    """Rosenbrock's function with ripples, which take the line search through all its branches."""
    v = torch.cat([x.flatten(), y])
    return (100 * (v[1:] - v[:-1] ** 2) ** 2 + (1 - v[:-1]) ** 2).sum() + (5 * v).sin().sum()


def loss_callback(function, parameters, calls):
    def body(scope, optimizer, place):
        loss = function(*parameters)
        calls.append(loss.item())
        scope.backward(loss)
        put_tensors(scope, place, [loss])

    return callback("tch_loss_callback", body)


class Closures(OptimizerCase):
    def compare(self, lr, options, steps, sign=1):
        start = [torch.randn(shape, dtype=torch.float64) for shape in ((2, 2), (3,), (1,))]
        ours, theirs = twins(*start)
        our_calls, their_calls = [], []
        optimizer = self.make("LBFGS", ours, lr, {**options, "maximize": sign < 0})
        reference = python_optimizer("LBFGS", theirs, lr, options)
        evaluate = loss_callback(lambda x, y, _: sign * valley(x, y), ours, our_calls)

        def closure():
            reference.zero_grad()
            loss = valley(*theirs[:2])
            their_calls.append(sign * loss.item())
            loss.backward()
            return loss

        for _ in range(steps):
            loss = self.c.optimizer_step_with(optimizer, evaluate, None)
            assert_same(sign * loss, reference.step(closure), rtol=1e-6, atol=1e-6)
        assert_same(torch.tensor(our_calls), torch.tensor(their_calls), rtol=1e-5, atol=1e-5)
        assert_same(ours, theirs, rtol=1e-5, atol=1e-5)

    def test_lbfgs_tries_the_points_that_python_tries(self):
        self.compare(0.01, {"max_iter": 1, "history_size": 5}, 100)
        self.compare(0.05, {"max_iter": 4}, 5, sign=-1)
        self.compare(0.05, {"max_eval": 3}, 3)
        wolfe = {"strong_wolfe": True, "max_eval": 100}
        self.compare(1, {**wolfe, "max_iter": 1, "tolerance_grad": 1e-3}, 100)
        for lr in (1e-3, 0.3, 30, 1000):
            self.compare(lr, {**wolfe, "max_iter": 4, "history_size": 3}, 2)

    def test_a_line_search_keeps_to_max_eval(self):
        x, y = twins(torch.randn(4).double(), torch.randn(2).double())[0]
        calls = []
        optimizer = self.make("LBFGS", [x, y], 1e-6, {"strong_wolfe": True, "max_eval": 3})
        self.c.optimizer_step_with(optimizer, loss_callback(valley, [x, y], calls), None)
        self.assertEqual(len(calls), 4)

    def test_a_failure_in_the_line_search_leaves_the_parameters(self):
        (x, y), before = twins(torch.randn(4), torch.randn(2))
        calls = []
        failing = loss_callback(lambda x, y: 1 // (1 - len(calls)) * valley(x, y), [x, y], calls)
        optimizer = self.make("LBFGS", [x, y], 1, {"strong_wolfe": True})
        with self.fails("TORCH", "ZeroDivisionError"):
            self.c.optimizer_step_with(optimizer, failing, None)
        assert_same([x, y], before)
        with self.fails("ARGUMENT", "use tch_optimizer_step_with"):
            self.c.optimizer_step(optimizer)
        with self.fails("ARGUMENT", "LBFGS has only one group"):
            self.c.optimizer_add_group(optimizer, [])

    def test_any_optimizer_takes_a_callback_that_may_not_step_it(self):
        x = torch.tensor([3.0], requires_grad=True)
        x.grad = torch.tensor([100.0])
        optimizer = self.make("SGD", [x], 0.25)
        self.c.scope_set_grad(False)
        loss = self.c.optimizer_step_with(optimizer, loss_callback(torch.square, [x], []), None)
        self.assertEqual((loss.item(), x.item()), (9, 1.5))
        nested = callback("tch_loss_callback", lambda scope, o, _: scope.optimizer_step(o))
        with self.fails("ARGUMENT", "own callback may not step"):
            self.c.optimizer_step_with(optimizer, nested, None)
        idle = callback("tch_loss_callback", lambda *_: None)
        with self.fails("ARGUMENT", "'loss' is NULL"):
            self.c.optimizer_step_with(optimizer, idle, None)


class Scaler(OptimizerCase):
    def test_the_factor_and_the_skipped_steps_are_pythons(self):
        start = [torch.randn(19), torch.randn(3, dtype=torch.float64)]
        ours, theirs = twins(*start)
        options = {"growth_factor": 3.0, "backoff_factor": 0.3, "growth_interval": 4}
        scaler, optimizer = self.c.scaler_new(options), self.make("Adam", ours, 0.1)
        reference = torch.optim.Adam(theirs, 0.1)
        # PyTorch 1.13's scaler needs a GPU, so there its documented rule stands in for it.
        python = (
            torch.amp.GradScaler("cpu", **options) if hasattr(torch.amp, "GradScaler") else None
        )
        factor, good_steps = torch.tensor(65536.0), 0
        for step in range(100):
            weights = [torch.randn_like(t) for t in start]
            overflows = step % 7 == 5
            if overflows:
                weights[step % 2][-1] = math.inf if step % 3 else math.nan
            losses = [sum((t * w).sum() for t, w in zip(x, weights)) for x in (ours, theirs)]
            self.c.optimizer_zero_grad(optimizer)
            self.c.backward(self.c.scaler_scale(scaler, losses[0]))
            if step % 2:
                self.c.scaler_unscale(scaler, optimizer)
                assert_same([t.grad for t in ours], weights, **ROUNDING)
            self.c.scaler_step(scaler, optimizer)
            self.c.scaler_update(scaler)
            reference.zero_grad()
            if python:
                python.scale(losses[1]).backward()
                python.step(reference)
                python.update()
                factor = python.get_scale()
            else:
                losses[1].backward()
                if not overflows:
                    reference.step()
                good_steps = 0 if overflows else good_steps + 1
                factor *= 0.3 if overflows else 1 if good_steps % 4 else 3
            self.assertAlmostEqual(self.c.scaler_factor(scaler) / float(factor), 1, places=5)
        assert_same(ours, theirs, **ROUNDING)

    def test_training_under_autocast_is_pythons(self):
        self.c.scope_set_autocast(torch.bfloat16)
        ours, theirs = twins(torch.randn(8, 4))
        optimizer, scaler = self.make("SGD", ours, 0.01), self.c.scaler_new(None)
        reference = torch.optim.SGD(theirs, 0.01)
        for _ in range(20):
            x, y = torch.randn(5, 8), torch.randn(5, 4)
            output = self.c.mm(x, ours[0])
            self.assertEqual(output.dtype, torch.bfloat16)
            self.c.optimizer_zero_grad(optimizer)
            self.c.backward(self.c.scaler_scale(scaler, self.c.mse_loss(output, y)))
            self.c.scaler_step(scaler, optimizer)
            self.c.scaler_update(scaler)
            with torch.autocast("cpu", torch.bfloat16):
                loss = torch.nn.functional.mse_loss(x @ theirs[0], y)
            reference.zero_grad()
            loss.backward()
            reference.step()
        assert_same(ours, theirs, **ROUNDING)

    def test_scaling_rescues_gradients_that_float16_loses(self):
        if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 2):
            with self.fails("UNSUPPORTED", "bfloat16 only"):
                self.c.scope_set_autocast(torch.float16)
            return
        self.c.scope_set_autocast(torch.float16)
        for enabled, expected in ((False, 0), (True, 1e-9)):
            weight = torch.ones(1, 1, requires_grad=True)
            scaler = self.c.scaler_new({"enabled": enabled})
            loss = self.c.mm(torch.ones(1, 1), weight).float().sum() * 1e-9
            self.c.backward(self.c.scaler_scale(scaler, loss))
            self.c.scaler_unscale(scaler, self.make("SGD", [weight], 1))
            self.assertAlmostEqual(weight.grad.item(), expected, delta=1e-11)

    def test_calls_out_of_order(self):
        weight = torch.ones(2, requires_grad=True)
        weight.grad = torch.tensor([math.inf, 0]).to_sparse()
        optimizer, scaler = self.make("SGD", [weight], 1), self.c.scaler_new(None)
        with self.fails("ARGUMENT", "no tch_scaler_step"):
            self.c.scaler_update(scaler)
        self.c.scaler_step(scaler, optimizer)
        assert_same(weight, torch.ones(2))
        with self.fails("ARGUMENT", "has stepped since"):
            self.c.scaler_step(scaler, optimizer)
        with self.fails("ARGUMENT", "have been unscaled since"):
            self.c.scaler_unscale(scaler, optimizer)
        half = torch.ones(1, dtype=torch.float16, requires_grad=True)
        half.grad = torch.ones_like(half)
        with self.fails("TYPE", "keep the parameters in float32"):
            self.c.scaler_step(scaler, self.make("SGD", [half], 1))
        with self.fails("RANGE", "'growth_factor' must be above 1"):
            self.c.scaler_new({"growth_factor": 1})

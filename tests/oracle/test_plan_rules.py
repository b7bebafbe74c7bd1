"""A plan is never wrong: control flow, state, randomness, new shapes and changing weights."""

import ctypes
from typing import Dict, List, Optional, Tuple  # noqa: UP035 (TorchScript 1.13)

import torch
import torchscript
from harness import assert_same, lib
from plan_support import NEAR, Calls, PlanCase, unsettle_norms
from torch import nn

# ruff: noqa: UP006


class Branches(nn.Module):
    def forward(self, x):
        return x * 2 if x.sum() > 0 else x - 1


class BranchesOnAList(nn.Module):
    def forward(self, x):
        numbers: List[float] = x.tolist()
        return x * 2 if numbers[0] > 0 else x - 1


class LoopsOnAValue(nn.Module):
    def forward(self, x):
        for _ in range(int(x[0].abs() * 3)):
            x = x + 1
        return x


class NarrowsByAValue(nn.Module):
    def forward(self, x):
        return x.narrow(0, (x[0] > 0).long(), 2) * 1


class Selects(nn.Module):
    def forward(self, x):
        positive = x[x > 0]
        return x / max(positive.size(0), 1)


class SelectsUnseen(nn.Module):
    """Its operator has no tag to say that its shape depends on values."""

    def forward(self, x):
        return x + torch.where(x > 0)[0].size(0)


class Counts(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return x * self.calls


class Remembers(nn.Module):
    seen: List[torch.Tensor]

    def __init__(self):
        super().__init__()
        self.seen = []

    def forward(self, x):
        self.seen.append(x)
        return x * len(self.seen)


class ReshapesItsInput(nn.Module):
    def forward(self, x):
        return x.unsqueeze_(0) * 2


class BranchesOnShapes(nn.Module):
    def forward(self, x):
        y = torch.zeros(x.size(0), 2)
        for i in range(x.size(0)):
            y[i] = x[i] * torch.tensor([1.0, i + 2.0]) if x.dim() == 1 else x[i, :2]
        return y


class Tunable(nn.Module):
    factors: List[float]
    offsets: Dict[str, torch.Tensor]

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 2)
        self.norm = nn.BatchNorm1d(2)
        self.scale = 2.0
        self.factors = [3.0]
        self.offsets = {"a": torch.ones(2)}

    def forward(self, x):
        return self.norm(self.linear(x)) * self.scale * self.factors[-1] + self.offsets["a"]

    @torch.jit.export
    def retune(self):
        self.factors.append(5.0)

    @torch.jit.export
    def shift(self):
        self.offsets["a"] = torch.zeros(2)


class WritesThroughData(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 2)

    def forward(self, x):
        return self.linear(x)

    @torch.jit.export
    def halve(self):
        self.linear.weight.data.mul_(0.5)


class TakesADict(nn.Module):
    def forward(self, given: Dict[str, torch.Tensor], k: int, extra: Optional[torch.Tensor] = None):
        y = (given["a"] - given["b"]) * k
        pair: Tuple[torch.Tensor, int] = (y if extra is None else y + extra, y.size(0))
        return {"pair": pair}, [y.relu()]


VECTORS = [torch.tensor(v) for v in ([1.0, 2, 3], [-1.0, -2, 0.5], [2.0, -3, 4], [1.0, 2, 3])]


class Meaning(PlanCase):
    def plan_script(self, module, example):
        self.model = self.load(torchscript.script(module))
        return self.c.plan_from_model(self.model, [example], {})

    def test_what_cannot_be_replayed_runs_eagerly_and_says_why(self):
        for kind, reason in (
            (Branches, "reads the value of a tensor"),
            (BranchesOnAList, "runs prim::tolist"),
            (LoopsOnAValue, "reads the value of a tensor"),
            (NarrowsByAValue, "reads the value of a tensor"),
            (Selects, "aten::index, whose shape depends on values"),
            (SelectsUnseen, "whose shape depends on values"),
            (Counts, "runs prim::SetAttr"),
            (Remembers, "changes a list"),
            (ReshapesItsInput, r"changes more of an input .* \(aten::unsqueeze_\)"),
        ):
            with self.subTest(kind=kind.__name__):
                module, example = kind(), VECTORS[0].clone()
                plan = self.plan_script(module, example)
                assert_same(example, VECTORS[0])
                ours, theirs = [x.clone() for x in VECTORS], [x.clone() for x in VECTORS]
                results = [self.c.plan_forward(plan, x) for x in ours]
                assert_same(results, [module(x).clone() for x in theirs])
                assert_same(ours, theirs)
                self.assertRegex(
                    self.c.plan_describe(plan, [example]), f"eagerly, because.*{reason}"
                )
                self.assertEqual(self.count(plan, "FALLBACKS"), 1)

    def test_branches_and_loops_on_shapes_are_planned(self):
        self.check(BranchesOnShapes(), (4,), script=True)
        self.check(BranchesOnShapes(), (3, 5), script=True)

    def test_frozen_models_are_planned_and_quantized_ones_still_run(self):
        network = nn.Sequential(
            nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(4, 2)
        )
        network = unsettle_norms(network).eval()
        x = torch.randn(2, 2, 3, 3)
        frozen = self.load(torchscript.freeze(torchscript.script(network)))
        plan = self.c.plan_from_model(frozen, [x], {})
        self.assert_runs_as(plan, network, [x])
        self.assert_planned(plan, [x])
        rounding = Calls(
            lambda _, x: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8).dequantize()
        )
        self.assert_runs_as(self.traced_plan(rounding, [x * 2]), rounding, [x])

    def test_random_operators_draw_as_eager_does(self):
        def noisy(_, x):
            torch.rand(3)
            y = torch.zeros(4, 5).uniform_()
            return torch.dropout(x, 0.5, True) + torch.randn_like(x) + y + torch.rand(5)

        x = torch.randn(4, 5)
        model = self.load(torchscript.trace(Calls(noisy), x, check_trace=False))
        self.seed(1)
        plan = self.c.plan_from_model(model, [x], {})
        self.c.plan_describe(plan, [x])
        ours = [self.c.plan_forward(plan, x) for _ in range(3)]
        self.seed(1)
        assert_same(ours, [self.c.model_forward(model, x) for _ in range(3)], **NEAR)
        self.assertEqual(self.count(plan, "EAGER_RUNS"), 0)
        self.assertFalse(torch.equal(ours[0], ours[1]))

    def test_results_are_apart_from_each_other_and_from_inputs_and_weights(self):
        module = Calls(lambda m, x: (x, m.w, x + 1, (x + 1)[0]), w=nn.Parameter(torch.ones(2)))
        x = torch.zeros(2, 2)
        plan = self.traced_plan(module, [x])
        for result in self.c.plan_run(plan, [x]):
            result.fill_(7)
        assert_same(x, torch.zeros(2, 2))
        self.assert_runs_as(plan, module, [x])

    def test_autocast_and_inference_mode(self):
        network = nn.Sequential(nn.Linear(8, 8), nn.ReLU())
        x = torch.randn(2, 8)
        plan = self.traced_plan(network, [x])
        self.c.scope_set_inference(True)
        self.assertTrue(self.c.plan_forward(plan, x).is_inference())
        self.c.scope_set_autocast(torch.bfloat16)
        with torch.autocast("cpu", torch.bfloat16):
            expected = network(x)
        assert_same([self.c.plan_forward(plan, x) for _ in range(3)], [expected] * 3)
        self.assertEqual(self.count(plan, "EAGER_RUNS"), 1)

    def test_nested_arguments_and_results(self):
        module = TakesADict()
        plan = self.c.plan_from_model(self.load(torchscript.script(module)), None, {})
        a, b = torch.randn(3), torch.randn(3)
        for arguments in ({"a": a, "b": b}, 2), ({"b": a, "a": b}, 2), ({"a": a, "b": b}, 3, a):
            for _ in range(3):
                ours = self.c.python(self.c.plan_call(plan, arguments))
                assert_same(ours, module(*arguments), **NEAR)
        self.assertEqual((self.count(plan, "SHAPES"), self.count(plan, "EAGER_RUNS")), (3, 2))
        self.assertIn("sub mul", self.c.plan_describe_call(plan, arguments))

    def test_errors_are_those_of_the_model(self):
        model = self.load(torchscript.script(nn.Linear(3, 2)))
        with self.fails("TORCH", "shapes cannot be multiplied"):
            self.c.plan_from_model(model, [torch.ones(1, 4)], {})
        with self.fails("ARGUMENT", "no method 'encode'"):
            self.c.plan_from_model(model, [torch.ones(1, 3)], {"method": b"encode"})
        plan = self.c.plan_from_model(model, [torch.ones(1, 3)], {})
        for _ in range(2):
            with self.fails("TORCH", "shapes cannot be multiplied"):
                self.c.plan_forward(plan, torch.ones(1, 4))
        with self.fails("ARGUMENT", "needs a gradient"):
            self.c.plan_forward(plan, torch.ones(1, 3, requires_grad=True))


class Shapes(PlanCase):
    def setUp(self):
        super().setUp()
        self.network = nn.Sequential(nn.Linear(16, 16), nn.Tanh())

    def run_rows(self, plan, all_rows):
        for rows in all_rows:
            self.assert_runs_as(plan, self.network, [torch.randn(rows, 16)])

    def test_a_shape_is_planned_when_it_comes_again_and_shares_the_weights(self):
        plan = self.traced_plan(self.network, [torch.randn(20, 16)])
        packed = self.count(plan, "PACKED_BYTES")
        self.run_rows(plan, [21, 22, 21, 22, 20] * 4)
        counts = [self.count(plan, name) for name in ("SHAPES", "EAGER_RUNS", "PACKED_BYTES")]
        self.assertEqual(counts, [3, 2, packed])
        self.assertGreaterEqual(packed, 16 * 16 * 4)

    def test_growing_shapes_are_never_planned(self):
        plan = self.traced_plan(self.network, [torch.randn(1, 16)])
        self.run_rows(plan, list(range(2, 100)) * 2)
        self.assertEqual(self.count(plan, "RECORDINGS"), 1)

    def test_the_cache_is_bounded_and_does_not_thrash(self):
        plan = self.traced_plan(self.network, [torch.randn(1, 16)], max_shapes=2)
        self.run_rows(plan, [2, 3, 4, 5, 6] * 60)
        self.assertEqual(self.count(plan, "SHAPES"), 2)
        self.assertEqual(self.count(plan, "RECORDINGS"), 3)
        self.run_rows(plan, [9] * 70)
        eager_runs = self.count(plan, "EAGER_RUNS")
        self.run_rows(plan, [9] * 5)
        self.assertEqual(self.count(plan, "EAGER_RUNS"), eager_runs)


class Weights(PlanCase):
    def follow(self, plan, forward, changes):
        """After each change, the very next run is right, and differs from the one before."""
        x = torch.randn(4, 3)
        before = self.c.plan_forward(plan, x)
        for name, change in changes.items():
            with self.subTest(name):
                change()
                ours = self.c.plan_forward(plan, x)
                assert_same(ours, forward(x), **NEAR)
                self.assertFalse(torch.allclose(ours, before))
                before = ours
        self.assertEqual(self.count(plan, "EAGER_RUNS"), 0)

    def test_changes_to_a_model(self):
        c = self.c
        model = self.load(torchscript.script(unsettle_norms(Tunable())))
        linear = c.model_from_value(c.model_get(model, "linear"))
        weight = c.value_to_tensor(c.model_get(linear, "weight"))

        def train_once():
            c.model_set_training(model, True)
            c.model_forward(model, torch.randn(5, 3))
            c.model_set_training(model, False)

        other = torch.randn(2, 3)
        self.follow(
            c.plan_from_model(model, [torch.randn(4, 3)], {}),
            lambda x: c.model_forward(model, x),
            {
                "in place": lambda: c.mul_scalar_(weight, 2),
                "through a view": lambda: c.zero_(weight[0]),
                "from Python": lambda: weight.add_(1),
                "foreach": lambda: c.call("_foreach_add_.Scalar", [[weight], 1.0]),
                "running statistics": train_once,
                "a number": lambda: c.model_set(model, "scale", 0.5),
                "a list": lambda: c.model_call(model, "retune", []),
                "a dict": lambda: c.model_call(model, "shift", []),
                "a new tensor": lambda: c.model_set(linear, "bias", torch.randn(2)),
                "set_data": lambda: c.set_data(weight, other),
                "what set_data was given": lambda: c.mul_scalar_(other, 3),
            },
        )

    def test_a_method_that_writes_through_data(self):
        model = self.load(torchscript.script(WritesThroughData()))
        self.follow(
            self.c.plan_from_model(model, [torch.randn(4, 3)], {}),
            lambda x: self.c.model_forward(model, x),
            {"halve": lambda: self.c.model_call(model, "halve", [])},
        )

    def test_changes_to_a_module(self):
        c = self.c
        first = c.nn_linear(3, 5, None)
        net = c.nn_sequential([first, c.nn_batch_norm1d(5, None), c.nn_linear(5, 2, None)])
        c.module_set_training(net, False)
        optimizers = [c.optim_adam(c.module_parameters(net), 0.1, None)]
        optimizers.append(c.optim_sgd(c.module_parameters(net), 0.1, None))

        def step(optimizer):
            for parameter in c.module_parameters(net):
                parameter.grad = torch.randn_like(parameter)
            c.optimizer_step(optimizer)

        def train_once():
            c.module_set_training(net, True)
            c.module_forward(net, torch.randn(6, 3))
            c.module_set_training(net, False)

        state = c.module_state(c.module_clone(net))
        plan = c.plan_from_module(net, [torch.randn(4, 3)], {})
        self.follow(
            plan,
            lambda x: c.module_forward(net, x),
            {
                "Adam": lambda: step(optimizers[0]),
                "SGD": lambda: step(optimizers[1]),
                "running statistics": train_once,
                "load_state": lambda: c.module_load_state(net, state),
                "a parameter": lambda: c.module_register_parameter(first, "bias", torch.randn(5)),
                "a child": lambda: c.module_register_module(net, "2", c.nn_linear(5, 2, None)),
            },
        )
        self.assertEqual(self.count(plan, "STEPS"), 2)
        c.module_set_training(net, True)
        x = torch.randn(4, 3)
        assert_same(c.plan_forward(plan, x), c.module_forward(net, x), **NEAR)

    def test_a_weight_that_is_handed_out_is_read_where_it_lies(self):
        c = self.c
        net = c.nn_linear(3, 2, None)
        weight = c.module_parameters(net)[0].detach()
        plan = c.plan_from_module(net, [torch.randn(4, 3)], {})
        self.assertGreater(self.count(plan, "PACKED_BYTES"), 0)
        c.pointer_from_tensor(weight)
        raw = (ctypes.c_float * 6).from_address(weight.data_ptr())

        def write(value):
            raw[0] = value

        changes = {"once": lambda: write(5), "again": lambda: write(-5)}
        self.follow(plan, lambda x: c.module_forward(net, x), changes)
        self.assertEqual(
            [self.count(plan, name) for name in ("PACKED_BYTES", "RECORDINGS")], [0, 2]
        )

        packing = c.plan_from_module(net, [torch.randn(4, 3)], {"pack_shared_weights": True})
        self.assertGreater(self.count(packing, "PACKED_BYTES"), 0)
        changes = {"forget": lambda: (write(1), c.plan_forget(packing))}
        self.follow(packing, lambda x: c.module_forward(net, x), changes)

    def test_weights_that_never_settle_are_seldom_packed(self):
        net = self.c.nn_linear(3, 2, None)
        weight = self.c.module_parameters(net)[0]
        x = torch.randn(4, 3)
        plan = self.c.plan_from_module(net, [x], {})
        for _ in range(200):
            weight.add_(0.01)
            assert_same(self.c.plan_forward(plan, x), self.c.module_forward(net, x), **NEAR)
        self.assertLess(self.count(plan, "RECORDINGS"), 25)


class Modules(PlanCase):
    def test_our_own_layers_are_planned_whole(self):
        c = self.c
        cnn = [c.nn_conv2d(3, 16, [3], None), c.nn_batch_norm2d(16, None), c.nn_relu()]
        for net, shape in (
            (
                c.nn_sequential([c.nn_linear(8, 32, None), c.nn_relu(), c.nn_linear(32, 4, None)]),
                (64, 8),
            ),
            (c.nn_sequential([*cnn, c.nn_max_pool2d([2], None)]), (16, 3, 12, 12)),
            (c.nn_lstm(8, 16, None), (20, 16, 8)),
            (c.nn_transformer_encoder_layer(16, 2, None), (20, 4, 16)),
        ):
            c.module_set_training(net, False)
            plan = c.plan_from_module(net, [torch.randn(shape)], {})
            x = torch.randn(shape)
            assert_same(c.plan_run(plan, [x]), c.module_forward_many(net, [x]), **NEAR)
            self.assert_planned(plan, [x])

    def test_a_hook_runs_each_time_unless_it_is_declared_pure(self):
        calls = []

        @lib.tch_forward_hook
        def hook(s, module, inputs, outputs, count, context):
            calls.append(count)
            return True

        net = self.c.nn_linear(3, 2, None)
        x = torch.randn(4, 3)
        plans = [self.c.plan_from_module(net, [x], {"pure_callbacks": p}) for p in (False, True)]
        self.c.module_register_forward_hook(net, hook, None, lib.tch_destructor())
        for plan, expected in zip(plans, (3, 1)):
            calls.clear()
            for _ in range(3):
                self.c.plan_forward(plan, x)
            self.assertEqual(len(calls), expected)
        self.assertIn("pure_callbacks", self.c.plan_describe(plans[0], [x]))

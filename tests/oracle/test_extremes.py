"""What torchc computes itself, on numbers of every size and on those that are not finite."""

import copy
import functools
import itertools

import layer_stand_ins
import torch
from extreme_support import (
    MARKERS,
    NOT_FINITE,
    assert_all_as_good,
    assert_as_good,
    every_size,
    in_float64,
    marked,
)
from kernel_cases import KERNELS, KernelCase
from layer_checks import fresh_all
from layer_stand_ins import attention, rms_norm
from plan_support import Calls, PlanCase
from samples import IS_OLD
from test_optim import CASES as OPTIMIZER_CASES
from torch import nn
from torch.nn import functional as F
from training_support import python_optimizer, twins

SMALLEST = 2.0**-149

# By the name of the small eager call, which takes the default arguments.
IN_TORCH = "exp log erf sqrt rsqrt sigmoid tanh square reciprocal"
IN_FUNCTIONAL = "silu mish gelu elu selu celu softplus hardsigmoid hardswish leaky_relu relu6"
FUNCTIONS = {name: getattr(torch, name) for name in IN_TORCH.split()}
FUNCTIONS |= {name: getattr(F, name) for name in IN_FUNCTIONAL.split()}
FUNCTIONS["log_sigmoid"] = F.logsigmoid
ONLY_IN_PLANS = {
    "gelu by tanh": lambda x: F.gelu(x, approximate="tanh"),
    "softplus with options": lambda x: F.softplus(x, -2, 200),
    "cube": lambda x: x**3,
    "softsign": F.softsign,
    "glu": lambda x: F.glu(torch.stack([torch.full_like(x, 3), x]), 0)[0],
    "softmax": lambda x: torch.stack([x, torch.zeros_like(x)], 1).softmax(1)[:, 0],
    "log_softmax": lambda x: torch.stack([x, torch.zeros_like(x)], 1).log_softmax(1)[:, 0],
}


class Tails(PlanCase):
    def assert_function(self, name, actual, function, x):
        exact = function(x.double())
        # These formulas cancel, in PyTorch too, so their rounding is relative to something larger.
        size = x.abs() if "gelu" in name else (x > 0) + exact.abs() if "log_soft" in name else exact
        # mish multiplies a denormal e^x, which is coarse, by x.
        tolerance = 1e-6 * size.abs() + SMALLEST * (104 if name == "mish" else 2)
        if IS_OLD and name in ("elu", "selu", "celu"):
            tolerance += 1e-15  # that PyTorch takes 1 from e^x, even in float64
        expected = function(x)
        assert_as_good(actual, [expected, exact], tolerance)
        lost = (actual == 0) & (expected != 0) & (exact.abs() > 2 * SMALLEST)
        self.assertEqual(x[lost].tolist(), [])

    def test_small_eager_calls(self):
        x = every_size()
        for name, function in FUNCTIONS.items():
            with self.subTest(name):
                actual = torch.cat([getattr(self.c, name)(part) for part in x.split(8192)])
                self.assert_function(name, actual, function, x)

    def test_plans(self):
        x = every_size()
        for name, function in (FUNCTIONS | ONLY_IN_PLANS).items():
            with self.subTest(name):
                plan = self.traced_plan(Calls(lambda _, x, f=function: f(x)), [x])
                self.assert_function(name, self.c.plan_forward(plan, x), function, x)
                self.assertEqual(self.count(plan, "EAGER_RUNS"), 0)

    def test_attention_keeps_tiny_weights(self):
        keys = torch.linspace(0, -110, 200).reshape(1, 1, -1, 1)
        inputs = [torch.ones(1, 1, 1, 1), keys, torch.eye(200)[None, None]]
        plan = self.traced_plan(Calls(lambda _, *qkv: attention(*qkv)), inputs)
        expected = keys.transpose(2, 3).softmax(-1)
        (actual,) = self.c.plan_run(plan, inputs)
        assert_as_good(actual, [expected], 1e-6 * expected + 2 * SMALLEST)


class Markers(PlanCase):
    """A no-data marker is ordinary input, and harms only the outputs that it harms in PyTorch."""

    def check_markers(self, layer, shape, channels=1, method=""):
        x = torch.randn(shape)
        plan = self.traced_plan(layer, [x])
        self.assertIn(method, self.c.plan_describe(plan, [x]))
        wide = in_float64(layer)
        for marker in MARKERS:
            for y in marked(x, marker, channels):
                with self.subTest(layer=layer, marker=marker):
                    actual, expected, exact = (
                        result[0] if isinstance(result, (list, tuple)) else result
                        for result in (self.c.plan_run(plan, [y]), layer(y), wide(y.double()))
                    )
                    size = exact.nan_to_num(0, 0, 0).abs().amax(channels, keepdim=True)
                    assert_as_good(actual, [expected, exact], 2e-5 * size.clamp_min(1))
        self.assertEqual(self.count(plan, "EAGER_RUNS"), 0)

    def test_winograds_method(self):
        causal = nn.Sequential(nn.ConstantPad1d((4, 0), 0), nn.Conv1d(128, 128, 3, dilation=2))
        self.check_markers(causal, (1, 128, 130), method="Winograd")
        for side in 6, 18:
            self.check_markers(nn.Conv2d(96, 96, 3, 1, 1), (2, 96, side, side), method="Winograd")
        self.check_markers(nn.Conv3d(32, 32, 3, 1, 1), (1, 32, 4, 10, 10))

    def test_other_layers_of_images(self):
        for layer in (
            *(nn.Conv2d(6, 5, 3, 2, 1), nn.Conv2d(6, 6, 3, 1, 1, groups=6), nn.Conv2d(6, 1, 1)),
            *(nn.ConvTranspose2d(6, 4, 3, 2, 1), nn.MaxPool2d(3, 2, 1), nn.AvgPool2d(3, 2, 1)),
            *(nn.AdaptiveAvgPool2d(4), nn.AdaptiveAvgPool2d(1), nn.ReflectionPad2d(2)),
            *(nn.Upsample(scale_factor=2, mode="bilinear"), nn.Upsample(scale_factor=2)),
            *(nn.BatchNorm2d(6), nn.GroupNorm(2, 6), nn.InstanceNorm2d(6)),
            nn.Sequential(nn.Conv2d(6, 9, 1), nn.BatchNorm2d(9), nn.ReLU6()),
        ):
            self.check_markers(layer, (2, 6, 9, 10))

    def test_layers_of_sequences(self):
        for layer in (
            *(nn.LayerNorm(300), nn.Softmax(-1), nn.LogSoftmax(-1)),
            Calls(lambda _, x: rms_norm(x, [300])),
            nn.Sequential(nn.ReLU(), nn.Linear(300, 70)),
            *(kind(300, 9) for kind in (nn.LSTM, nn.GRU, nn.RNN)),
        ):
            self.check_markers(layer, (7, 3, 300), -1)

    def test_attention(self):
        for options in {}, {"is_causal": True}, {"mask": torch.arange(30)[None] < 5}:
            layer = Calls(lambda _, x, o=options: attention(x.cos(), x.cos(), x, **o))
            self.check_markers(layer, (2, 2, 30, 8), -1)


class Training(KernelCase):
    def results(self, forward, parameters, inputs, slope):
        """The first output and all gradients. Inputs that were one tensor stay so."""
        converted = {id(x): x.to(slope.dtype) for x in inputs}
        inputs = fresh_all([converted[id(x)] for x in inputs])
        self.seed(1)
        y = forward(*inputs)[0]
        return [y, *torch.autograd.grad(y, [*inputs, *parameters], slope)]

    def check_state(self, module, reference, run, inputs, state, slope):
        def statistics(state):
            return [tensor for name, tensor in state.items() if "running" in name]

        self.c.module_load_state(module, self.state_of(state))
        forward = functools.partial(self.c.module_forward_many, module)
        ours = self.results(lambda *x: forward(x), self.c.module_parameters(module), inputs, slope)
        sides = [ours + statistics(self.weights(module))]
        # torchc's attention goes step by step, but leaves some calls to libtorch's fused kernel.
        fused = [(torch.float32, {"is_fused": True})] * isinstance(reference, nn.MultiheadAttention)
        for dtype, options in (torch.float64, {}), (torch.float32, {}), *fused:
            layer = copy.deepcopy(reference).to(dtype)
            layer.load_state_dict(state)
            forward = functools.partial(run, layer=layer, **options)
            theirs = self.results(forward, layer.parameters(), inputs, slope.to(dtype))
            sides.append(theirs + statistics(layer.state_dict()))
        assert_all_as_good(*sides)

    def check_markers(self, module, reference, run, inputs):
        """In the input, in the output's gradient and in the first weights."""
        shape = run(*inputs)[0].shape
        slope = torch.randn(shape, generator=torch.Generator().manual_seed(2))
        given = {"input": inputs[0], "slope": slope, **reference.state_dict()}
        names = ["input", "slope", *list(dict(reference.named_parameters()))[:2]]
        # With huge scores, rounding decides which key wins, so no two results need agree.
        is_attention = isinstance(reference, nn.MultiheadAttention)
        for name, marker in itertools.product(names, NOT_FINITE if is_attention else MARKERS):
            for changed in marked(given[name], marker, -1):
                state = given | {name: changed}
                first, slope = state.pop("input"), state.pop("slope")
                x = [first if x is inputs[0] else x for x in inputs]
                with self.subTest(layer=type(reference).__name__, name=name, marker=marker):
                    self.check_state(module, reference, run, x, state, slope)

    def test_layers(self):
        self.addCleanup(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        for maker in KERNELS:
            for case in self.cases(maker, 2):
                self.check_markers(*case)

    def test_linear_layers_with_relus(self):
        layers = [("Linear", (70, 90)), ("ReLU",), ("Linear", (90, 20)), ("ReLU",)]
        module = self.c.nn_sequential([self.make(*layer) for layer in layers])
        reference = nn.Sequential(*(layer_stand_ins.make(*layer) for layer in layers))
        self.check_markers(
            module, reference, lambda x, layer=reference: [layer(x)], [torch.randn(20, 70).relu()]
        )

    def test_cross_entropy(self):
        classes, scores = torch.tensor([0, 1, 2]), 40 * torch.randn(3, 5)
        for marker in MARKERS:
            cases = [(x, 1.0) for x in marked(scores, marker, -1)] + [(scores, float(marker))]
            for x, slope in cases:
                sides = [
                    self.results(
                        lambda x, f=f: [f(x, classes)], [], [x], torch.tensor(slope).to(dtype)
                    )
                    for f, dtype in (
                        (self.c.cross_entropy, torch.float32),
                        (F.cross_entropy, torch.float64),
                        (F.cross_entropy, torch.float32),
                    )
                ]
                with self.subTest(marker=marker, slope=slope):
                    assert_all_as_good(*sides)

    def test_optimizers(self):
        """One step has gradients of every size, and the steps around it have ordinary ones."""
        extreme = torch.cat([every_size()[::64], torch.tensor(MARKERS)])
        for name, options in OPTIMIZER_CASES:
            ours, narrow = twins(torch.randn_like(extreme))
            sides = ours, narrow, [narrow[0].detach().double().requires_grad_()]
            optimizer = getattr(self.c, f"optim_{name.lower()}")(ours, 0.01, options)
            references = [python_optimizer(name, side, 0.01, options) for side in sides[1:]]
            for grad in torch.randn_like(extreme), extreme, torch.randn_like(extreme):
                for (parameter,) in sides:
                    parameter.grad = grad.to(parameter.dtype, copy=True)
                self.c.optimizer_step(optimizer)
                for reference in references:
                    reference.step()
                actual, expected, exact = (side[0].detach() for side in sides)
                with self.subTest(name, options=options):
                    assert_as_good(actual, [expected, exact], 1e-5 * exact.abs().clamp_min(1))

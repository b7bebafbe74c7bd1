"""What the tests of plans share."""

import io

import torch
import torchscript
from harness import TestCase, assert_same, lib
from torch import nn

NEAR = {"rtol": 2e-4, "atol": 2e-5}


def tensors_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


class Calls(nn.Module):
    """A function of the inputs, which may use the named members too."""

    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def unsettle_norms(module):
    """Fresh norms do next to nothing, which would hide a mistake."""
    for name, tensor in module.state_dict().items():
        if tensor.dim() == 1 and tensor.is_floating_point():
            tensor.copy_(torch.rand_like(tensor) + (0.5 if "var" in name else -0.3))
    return module


class PlanCase(TestCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(torch.set_grad_enabled, True)
        torch.set_grad_enabled(False)

    def load(self, scripted):
        archive = io.BytesIO()
        torchscript.save(scripted, archive)
        return self.c.model_load_memory(archive.getvalue(), archive.tell())

    def count(self, plan, counter):
        return self.c.plan_count(plan, getattr(lib, f"TCH_PLAN_{counter}"))

    def traced_plan(self, module, inputs, **options):
        traced = torchscript.trace(module.eval(), tuple(inputs), check_trace=False, strict=False)
        return self.c.plan_from_model(self.load(traced), inputs, options)

    def assert_runs_as(self, plan, module, inputs, **tolerance):
        expected = tensors_in(module(*[x.clone() for x in inputs]))
        assert_same(self.c.plan_run(plan, inputs), expected, **(tolerance or NEAR))

    def assert_planned(self, plan, inputs, fallbacks=0):
        counts = self.count(plan, "EAGER_RUNS"), self.count(plan, "FALLBACKS")
        if counts != (0, fallbacks):
            self.fail(f"eager runs and fallbacks: {counts}\n{self.c.plan_describe(plan, inputs)}")

    def check(self, module, *shapes, fallbacks=0, script=False, steps=None):
        """Plans on some inputs, and runs on others. A tensor among the shapes is used as it is."""

        def make_inputs():
            return [x if isinstance(x, torch.Tensor) else torch.randn(x) for x in shapes]

        module = unsettle_norms(module).eval()
        if script:
            plan = self.c.plan_from_model(self.load(torchscript.script(module)), make_inputs(), {})
        else:
            plan = self.traced_plan(module, make_inputs())
        inputs = make_inputs()
        self.assert_runs_as(plan, module, inputs)
        self.assert_planned(plan, inputs, fallbacks)
        if steps is not None and self.count(plan, "STEPS") != steps:
            self.fail(f"not {steps} steps:\n{self.c.plan_describe(plan, inputs)}")
        return plan

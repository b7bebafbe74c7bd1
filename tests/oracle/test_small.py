"""Small float32 tensors take a path of their own, which must never show."""

import itertools

import torch
from harness import TestCase, assert_same

SPECIAL = [0.0, -0.0, 1.0, -1.5, 1e-45, 3e38, float("inf"), -float("inf"), float("nan")]


def assert_same_bits(actual, expected):
    assert_same(actual, expected)
    assert actual.stride() == expected.stride()
    assert_same(actual.nan_to_num(0).signbit(), expected.nan_to_num(0).signbit())


class Small(TestCase):
    def compare(self, name, x, *others):
        """Twice, because the first call of a function only binds it."""
        suffix = "_scalar" if others and not isinstance(others[0], torch.Tensor) else ""
        for end in ("", "", "_", "_"):
            ours = getattr(self.c, name + suffix + end)(x.clone(), *others)
            assert_same_bits(ours, getattr(x.clone(), name + end)(*others))

    def test_results_are_pytorchs_bit_for_bit(self):
        pairs = torch.cartesian_prod(*[torch.tensor(SPECIAL)] * 2).T.contiguous()
        samples = [torch.randn(2, *shape) for shape in ([], [0], [1], [37], [3, 1, 11], [32769])]
        for x, y in [pairs, *samples]:
            for name in ("neg", "abs", "relu"):
                self.compare(name, x)
            numbers = [0.1, -0.0, 3, 2**62 + 2**38 + 1, 1e300]
            for name, other in itertools.product(("add", "sub", "mul", "div"), [y, *numbers]):
                self.compare(name, x, other)

    def test_other_tensors_take_the_general_path(self):
        x = torch.randn(3, 3)
        for other in (x.T, x[0], x.double(), x.long(), torch.randn(3, 1)):
            self.compare("mul", x, other)
        self.compare("add", x.T, x.T)
        self.c.add_with(x, x, 1)
        assert_same_bits(self.c.add_with(x, x, 0.3), torch.add(x, x, alpha=0.3))

    def test_autograd_and_inference_mode_see_it(self):
        c, weight, x = self.c, torch.ones(3, requires_grad=True), torch.ones(3)
        self.compare("mul", x, x)
        self.assertTrue(c.mul(x, weight).requires_grad)
        loss = (weight * x).sum()
        c.mul_(x, x)
        with self.assertRaisesRegex(RuntimeError, "modified by an inplace"):
            loss.backward()
        with self.fails("TORCH", "single memory location"):
            c.mul_(x[1:], x[:2])

        c.scope_set_inference(True)
        made = c.mul(x, weight)
        c.scope_set_inference(False)
        self.assertTrue(made.is_inference() and not c.mul(made, x).is_inference())
        with self.fails("TORCH", "inference tensor"):
            c.mul_(made, x)

    def test_a_profiler_sees_it(self):
        x = torch.ones(3)
        self.compare("relu", x)
        with torch.autograd.profiler.profile() as profile:
            self.c.relu(x)
        self.assertIn("aten::relu", [event.name for event in profile.function_events])

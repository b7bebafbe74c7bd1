"""Forward-mode derivatives, against PyTorch's reverse mode."""

from concurrent.futures import ThreadPoolExecutor

import torch
from harness import ROUNDING, Scope, TestCase, assert_same
from torch import nn, randn
from torch.autograd.functional import hvp, jvp
from torch.nn import functional as F
from training_support import computation


def our_jvp(c, function, inputs, tangents):
    """For a function of a scope and tensors that returns one tensor."""
    run = computation(lambda scope, *duals: [function(scope, *duals)])
    return c.autograd_jvp(inputs, tangents, 1, run, None)


def attention(q, k, v):
    return (q @ k.mT / q.size(-1) ** 0.5).softmax(-1) @ v


class Products(TestCase):
    def assert_each_input_counts(self, ours, theirs, *inputs):
        """One input at a time has a tangent, while the others do and do not need gradients."""
        for i, x in enumerate(inputs):
            tangents = [torch.zeros_like(each) for each in inputs]
            tangents[i] = torch.randn_like(x)
            expected = jvp(theirs, inputs, tuple(tangents))
            only = [t if k == i else None for k, t in enumerate(tangents)]
            for needs_grad in (False, True):
                given = [each.clone().requires_grad_(needs_grad) for each in inputs]
                assert_same(our_jvp(self.c, ours, given, only), expected, rtol=1e-3, atol=1e-4)

    def test_small_calls_and_views_keep_tangents(self):
        a, b = randn(3, 4), randn(3, 4)
        for ours, theirs in (
            (lambda c, a, b: c.add(a, b), torch.add),
            (lambda c, a, b: c.mul(c.relu(a), c.exp(b)), lambda a, b: a.relu() * b.exp()),
            (lambda c, a, b: c.mul_(c.clone(a), b), torch.mul),
            (lambda c, a, b: c.cat([a, b]), lambda a, b: torch.cat([a, b])),
            (lambda c, a, b: c.mv(a, c.select(b, 0, 1)), lambda a, b: a @ b[1]),
            (lambda c, a, b: c.linear(c.narrow(a, 0, 1, 1), b), lambda a, b: a[1:2] @ b.T),
            (lambda c, a, b: c.t(a) @ c.reshape(b, [3, 4]), lambda a, b: a.T @ b),
            (lambda c, a, b: c.zero_(c.clone(a)) + b, lambda a, b: a * 0 + b),
            (lambda c, a, b: c.detach(a) * b, lambda a, b: a.detach() * b),
        ):
            self.assert_each_input_counts(ours, theirs, a, b)

    def test_a_write_reaches_views_that_were_made_before(self):
        def ours(c, x):
            base = c.zeros([2, 3])
            row = c.select(base, 0, 1)
            c.add_(base, x)
            return c.neg(row)

        self.assert_each_input_counts(ours, lambda x: -x[1], randn(2, 3))

    def test_training_kernels_keep_tangents(self):
        classes, image = torch.tensor([0, 2, 1, 1, 0]), randn(4, 2, 8, 8)
        for ours, theirs, *inputs in (
            (lambda c, *t: c.linear_with(*t), F.linear, randn(8, 4), randn(3, 4), randn(3)),
            (
                lambda c, *t: c.functional_conv2d(*t, None),
                F.conv2d,
                *(image, randn(3, 2, 3, 3), randn(3)),
            ),
            (
                lambda c, *t: c.batch_norm(*t, None, None, True, 0.1, 1e-5, False),
                lambda x, *affine: F.batch_norm(x, None, None, *affine, training=True),
                *(image, randn(2), randn(2)),
            ),
            (
                lambda c, x: c.module_forward(c.nn_max_pool2d([2], None), x),
                nn.MaxPool2d(2),
                image,
            ),
            (
                lambda c, x: c.cross_entropy(x, classes),
                lambda x: F.cross_entropy(x, classes),
                randn(5, 3),
            ),
            (
                lambda c, *t: c.functional_scaled_dot_product_attention(*t, None, 0, False, None),
                attention,
                *(randn(2, 2, 8, 4) for _ in range(3)),
            ),
        ):
            self.assert_each_input_counts(ours, theirs, *inputs)

    def perceptrons(self):
        c = self.c
        self.seed(0)
        ours = c.nn_sequential([c.nn_linear(4, 6, None), c.nn_relu(), c.nn_linear(6, 2, None)])
        return ours, nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 2))

    def test_modules_and_plans_keep_tangents(self):
        ours, theirs = self.perceptrons()
        x, tangent = randn(8, 4), randn(8, 4)
        self.assert_each_input_counts(lambda c, x: c.module_forward(ours, x), theirs, x)
        plan = self.c.plan_from_module(ours, [x], None)
        result = our_jvp(self.c, lambda c, x: c.plan_forward(plan, x), [x], [tangent])
        assert_same(result, jvp(theirs, x, tangent), **ROUNDING)

    def test_an_lstm_keeps_tangents(self):
        self.seed(0)
        ours, theirs = self.c.nn_lstm(4, 16, None), nn.LSTM(4, 16)
        with torch.backends.mkldnn.flags(enabled=False):
            self.assert_each_input_counts(
                lambda c, x: c.module_forward(ours, x), lambda x: theirs(x)[0], randn(4, 8, 4)
            )

    def test_by_a_parameter(self):
        ours, theirs = self.perceptrons()
        weight, x, tangent = self.c.module_parameter(ours, "2.weight"), randn(8, 4), randn(2, 6)

        def by_weight(c, dual):
            c.scope_set_grad(False)
            c.copy_(weight, dual)
            return c.module_forward(ours, x)

        result = our_jvp(self.c, by_weight, [weight.detach().clone()], [tangent])
        assert_same(result, [theirs(x), theirs[:2](x) @ tangent.T], **ROUNDING)
        self.assertIsNone(self.c.tensor_tangent(weight))

    def test_a_tangent_goes_backward_through_a_kernel(self):
        """Only the gradient that arrives at the kernel's node has one."""
        ours, theirs = self.perceptrons()
        x, scale, tangent = randn(8, 4, requires_grad=True), randn(8, 2), randn(8, 2)

        def gradient(c, scale):
            return c.autograd_grad([(c.module_forward(ours, x) * scale).sum()], [x], [], None)[0]

        expected = [torch.autograd.grad(theirs(x), x, each)[0] for each in (scale, tangent)]
        assert_same(our_jvp(self.c, gradient, [scale], [tangent]), expected, **ROUNDING)

    def test_a_hessian_vector_product(self):
        x, vector = randn(5, requires_grad=True), randn(5)

        def energy(x):
            return (x.sin() * x.sum()).sum()

        def gradient(c, x):
            return c.autograd_grad([energy(x)], [x], [], None)[0]

        product = our_jvp(self.c, gradient, [x], [vector])[1]
        assert_same(product, hvp(energy, x, vector)[1], **ROUNDING)

    def test_several_outputs_in_inference_mode(self):
        def function(c, x):
            assert_same(c.tensor_tangent(x), torch.ones(3))
            return [c.sin(x), c.ones([2])]

        c = self.c
        c.scope_set_inference(True)
        x = c.randn([3])
        results = c.autograd_jvp([x], [c.ones([3])], 2, computation(function), None)
        assert_same(results, [x.sin(), torch.ones(2), x.cos(), torch.zeros(2)], **ROUNDING)

    def test_threads_take_turns(self):
        def slope(factor):
            with Scope() as c:
                return our_jvp(c, lambda c, x: x * factor, [torch.ones(1)], [torch.ones(1)])[1]

        with ThreadPoolExecutor(3) as pool:
            assert_same(torch.cat(list(pool.map(slope, range(24)))), torch.arange(24.0))

    def test_bad_arguments(self):
        x = randn(3)

        def same(c, x):
            return x

        for status, text, function, inputs, tangents in (
            ("RANGE", "2 tangents for 1 inputs", same, [x], [x, x]),
            ("ARGUMENT", r"the tangent is .*\[2\]", same, [x], [x[:2]]),
            ("ARGUMENT", "input 0 is absent", same, [None], [x]),
            ("TYPE", "only real and complex", same, [x.long()], [x.long()]),
            ("UNSUPPORTED", "inside another", lambda c, y: our_jvp(c, same, [y], [x]), [x], [x]),
        ):
            with self.subTest(text), self.fails(status, text):
                our_jvp(self.c, function, inputs, tangents)
        assert_same(our_jvp(self.c, same, [x], [-x]), [x, -x])

"""Gradients, custom functions and hooks, against torch.autograd."""

import torch
from harness import ROUNDING, Handle, TestCase, assert_same, log
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from training_support import NO_CONTEXT, callback, put_tensors, twins


def doubles(*shapes):
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


class Passes(TestCase):
    def test_backward_adds_up_and_frees_the_record(self):
        (x,), (reference,) = twins(torch.randn(3))
        loss = self.c.sum(self.c.mul(x, self.c.sin(x)))
        self.assertEqual(self.c.tensor_grad_fn_name(loss), "SumBackward0")
        self.assertEqual(self.c.tensor_grad_fn_name(x), "")
        self.assertIsNone(self.c.tensor_grad(x))
        self.c.backward_with([loss], [torch.tensor(2.0)], {"retain_graph": True})
        self.c.backward(loss)
        (3 * reference * reference.sin()).sum().backward()
        assert_same(self.c.tensor_grad(x), reference.grad, **ROUNDING)
        with self.fails("TORCH", "a second time"):
            self.c.backward(loss)

    def test_grad_by_chosen_inputs(self):
        x, y, unused = doubles(3, 3, 1)
        outputs, weights = [x * y, (x + y).exp().sum()], [torch.randn(3).double(), None]
        options = {"retain_graph": True, "allow_unused": True}
        assert_same(
            self.c.autograd_grad(outputs, [y, unused], weights, options),
            torch.autograd.grad(outputs, [y, unused], weights, **options),
        )
        self.assertIsNone(y.grad)
        with self.fails("TORCH", "not have been used"):
            self.c.autograd_grad(outputs, [unused], weights, None)

    def test_third_derivative(self):
        (x,) = doubles(4)
        y = x**4
        for _ in range(3):
            (y,) = self.c.autograd_grad([y.sum()], [x], [], {"create_graph": True})
        assert_same(y, 24 * x, **ROUNDING)

    def test_bad_arguments(self):
        c, (x,) = self.c, doubles(2)
        for status, text, call in (
            ("TORCH", "scalar outputs", lambda: c.backward(x * 2)),
            ("TORCH", "does not require grad", lambda: c.backward(torch.ones(1))),
            ("RANGE", "2 gradients for 1 outputs", lambda: c.backward_with([x], [x, x], None)),
            ("ARGUMENT", "'inputs' is empty", lambda: c.autograd_grad([x], [], [], None)),
            ("TYPE", "only real and complex", lambda: c.tensor_set_requires_grad(x.long(), True)),
            ("ARGUMENT", "only a leaf", lambda: c.tensor_set_requires_grad(x * 2, False)),
            ("ARGUMENT", "the gradient is", lambda: c.tensor_set_grad(x, torch.ones(2))),
        ):
            with self.subTest(text), self.fails(status, text):
                call()

    def test_anomaly_detection_names_the_step_that_gives_nan(self):
        x = torch.zeros(1, requires_grad=True)
        self.c.backward(self.c.sqrt(x) * 0)
        self.assertTrue(x.grad.isnan())
        self.c.autograd_set_anomaly_detection(True)
        self.addCleanup(self.c.autograd_set_anomaly_detection, False)
        self.assertTrue(self.c.autograd_anomaly_detection())
        with self.fails("TORCH", "'SqrtBackward0' returned nan"):
            self.c.backward(self.c.sqrt(x) * 0)
        self.assertIn("Error detected in SqrtBackward0", log[-1])


class FunctionCase(TestCase):
    def function(self, output_count, forward, backward, jvp=None):
        """All passes take a scope, the context and tensors, and return a list of tensors."""

        def wrap(function):
            def body(scope, context, given, place):
                tensors = scope.from_c("tch_tensors", given)
                with torch.set_grad_enabled(scope.scope_grad()):
                    put_tensors(scope, place, function(scope, Handle(context), *tensors))

            return callback("tch_autograd_callback", body)

        f = self.c.autograd_function_new(
            "Mine", output_count, wrap(forward), wrap(backward), *NO_CONTEXT
        )
        if jvp is not None:
            self.c.autograd_function_set_jvp(f, wrap(jvp))
        return lambda *inputs: tuple(self.c.autograd_apply(f, inputs))


class Functions(FunctionCase):
    def product_and_exponential(self):
        def forward(scope, context, x, y):
            exponential = x.exp()
            self.assertFalse(exponential.requires_grad)
            scope.autograd_save(context, [x, y, exponential])
            return [x * y, exponential]

        def backward(scope, context, by_product, by_exponential):
            x, y, exponential = scope.autograd_saved(context)
            self.needed = [scope.autograd_needs_grad(context, i) for i in range(2)]
            return [by_product * y + by_exponential * exponential, by_product * x]

        def jvp(scope, context, dx, dy):
            x, y, exponential = scope.autograd_saved(context)
            return [dx * y + x * dy, dx * exponential]

        return self.function(2, forward, backward, jvp)

    def test_first_and_second_derivatives_match_finite_differences(self):
        f, inputs = self.product_and_exponential(), doubles((2, 3), 3)
        self.assertTrue(gradcheck(f, inputs, check_forward_ad=True))
        self.assertTrue(gradgradcheck(f, inputs, check_fwd_over_rev=True))
        self.assertEqual(self.c.tensor_grad_fn_name(f(*inputs)[1]), "MineBackward")

    def test_an_unused_output_and_an_unwanted_gradient(self):
        f, (x, y) = self.product_and_exponential(), doubles(3, 3)
        (by_x,) = self.c.autograd_grad([f(x, y)[1].sum()], [x], [], None)
        assert_same(by_x, x.exp())
        self.assertEqual(self.needed, [True, False])

    def test_nothing_is_recorded_without_gradients(self):
        f, (x, y) = self.product_and_exponential(), doubles(3, 3)
        self.assertFalse(f(x.detach(), y.detach())[0].requires_grad)
        for set_mode, value in ((self.c.scope_set_grad, False), (self.c.scope_set_inference, True)):
            set_mode(value)
            self.assertFalse(f(x, y)[0].requires_grad)
            assert_same(f(self.c.sin(x), y)[0], x.sin() * y)
            set_mode(not value)

    def test_saved_tensors_are_guarded_and_freed(self):
        f, (x, y) = self.product_and_exponential(), doubles((), ())
        product, exponential = f(x, y)
        exponential.add_(1)
        with self.fails("TORCH", "modified by an inplace operation"):
            self.c.backward(product)
        product, _ = f(x, y)
        self.c.backward(product)
        with self.fails("TORCH", "a second time"):
            self.c.backward(product)

    def test_an_input_returned_as_it_is(self):
        reverse = self.function(1, lambda s, c, x: [x], lambda s, c, grad: [-grad])
        (x,) = doubles(3)
        before = x.detach().clone()
        self.c.backward(reverse(x)[0].mul_(2).sum())
        assert_same([x, x.grad], [before, torch.full_like(x, -2)])
        self.assertTrue(x.is_leaf)

    def test_outputs_and_inputs_that_have_no_gradient(self):
        def forward(scope, context, x, absent):
            self.assertIsNone(absent)
            sign = x.sign()
            scope.autograd_mark_non_differentiable(context, [sign])
            scope.autograd_save(context, [sign, None])
            return [x.argmax(), sign, x.abs()]

        def backward(scope, context, by_index, by_sign, by_size):
            sign, absent = scope.autograd_saved(context)
            self.assertEqual([by_index, by_sign, absent], [None] * 3)
            return [by_size * sign]

        (x,) = doubles(4)
        outputs = self.function(3, forward, backward)(x, None)
        self.assertEqual([t.requires_grad for t in outputs], [False, False, True])
        self.c.backward(outputs[2].sum())
        assert_same(x.grad, x.sign())

    def test_errors_reach_the_caller(self):
        def double(scope, context, x):
            return [2 * x]

        for status, text, forward, backward in (
            ("RANGE", "no input 1 among 1", lambda s, c, x: s.autograd_needs_grad(c, 1), double),
            ("ARGUMENT", "'outputs.*needs a tensor", lambda s, c, x: [], double),
            ("ARGUMENT", "Mine changed input 0 in place", lambda s, c, x: [x.mul_(2)], double),
            ("ARGUMENT", "only the forward", double, lambda s, c, g: s.autograd_save(c, [g])),
            ("TORCH", "MineBackward returned an invalid", double, lambda s, c, g: [g[:2]]),
            ("IO", "the disk is full", double, lambda s, c, g: s.scope_fail(5, "the disk is full")),
        ):
            with self.subTest(text), self.fails(status, text):
                self.c.backward(self.function(1, forward, backward)(doubles(3)[0] * 1)[0].sum())


class DirtyInputs(FunctionCase):
    def exp_in_place(self):
        def forward(scope, context, x):
            x.detach().numpy()[...] = x.detach().exp().numpy()  # autograd cannot see this write
            scope.autograd_mark_dirty(context, [x])
            scope.autograd_save(context, [x])
            return [x]

        def derivative(scope, context, given):
            return [given * scope.autograd_saved(context)[0]]

        return self.function(1, forward, derivative, derivative)

    def test_the_input_itself_gets_the_new_history(self):
        exp_ = self.exp_in_place()

        def whole(x):
            y = x * 2
            self.assertIs(exp_(y)[0], y)
            return y

        def through_a_view(x):
            y = x * 2
            exp_(y[1:])
            return y

        (x,) = doubles(3)
        assert_same(through_a_view(x), torch.cat([2 * x[:1], (2 * x[1:]).exp()]))
        for f in (whole, through_a_view, lambda x: exp_((x * 2)[1:])[0]):
            self.assertTrue(gradcheck(f, [x], check_forward_ad=True))
            self.assertTrue(gradgradcheck(f, [x]))

    def test_an_earlier_use_of_the_input_is_guarded(self):
        y = doubles(3)[0] * 2
        loss = y.sin().sum()
        self.exp_in_place()(y)
        with self.fails("TORCH", "modified by an inplace operation"):
            self.c.backward(loss)

    def test_what_cannot_be_marked(self):
        def marking(choose, returns):
            def forward(scope, context, x, y):
                scope.autograd_mark_dirty(context, [choose(x, y)])
                return [returns(x, y)]

            return self.function(1, forward, forward)

        (leaf,) = doubles(3)
        for status, text, choose, returns, inputs in (
            ("TORCH", "leaf Variable", lambda x, y: x, lambda x, y: x, [leaf, leaf * 1]),
            ("ARGUMENT", "is no input", lambda x, y: x + y, lambda x, y: x, [leaf * 1, leaf]),
            ("ARGUMENT", "must return it", lambda x, y: x, lambda x, y: x + y, [leaf * 1, leaf]),
            ("ARGUMENT", "is a view", lambda x, y: y, lambda x, y: y, [leaf, (leaf * 1)[1:]]),
        ):
            with self.subTest(text), self.fails(status, text):
                marking(choose, returns)(*inputs)

    def test_a_tangent_is_never_dropped(self):
        double = self.function(1, lambda s, c, x: [2 * x], lambda s, c, grad: [2 * grad])
        wrong = self.function(1, *[lambda s, c, x: [2 * x]] * 2, lambda s, c, dx: [dx[:1]])
        with forward_ad.dual_level():
            x = forward_ad.make_dual(torch.ones(2), torch.ones(2))
            with self.fails("UNSUPPORTED", "Mine has no forward-mode derivative"):
                double(x)
            with self.fails("ARGUMENT", r"the tangent is .*\[1\]"):
                wrong(x)


class Hooks(TestCase):
    def hook(self, tensor, function):
        def body(scope, hook, grad, place):
            result = function(scope.tensor_out(grad))
            put_tensors(scope, place, [] if result is None else [result])

        return self.c.tensor_register_hook(tensor, callback("tch_grad_callback", body), *NO_CONTEXT)

    def test_hooks_run_in_order_on_leaves_and_results(self):
        seen = [[], []]
        sides = twins(torch.randn(3))
        registers = (self.hook, torch.Tensor.register_hook)
        removers = (self.c.grad_hook_remove, lambda hook: hook.remove())
        for (x,), register, remove, grads in zip(sides, registers, removers, seen):
            y = x.sin()
            doubling = register(y, lambda grad: 2 * grad)
            register(y, lambda grad: grad + 1)
            register(y, grads.append)
            register(x, lambda grad: grad.clamp(max=0.5))
            loss = (y * y).sum()
            self.c.backward_with([loss], [], {"retain_graph": True})
            remove(doubling)
            remove(doubling)
            self.c.backward(loss)
            grads.append(x.grad)
        self.assertEqual(len(seen[0]), 3)
        assert_same(*seen)

    def test_bad_hooks(self):
        with self.fails("ARGUMENT", "requires no gradient"):
            self.hook(torch.ones(1), lambda grad: None)
        for status, text, function in (
            ("ARGUMENT", r"the gradient is .*\[1\] but .*\[2\]", lambda grad: grad[:1]),
            ("TORCH", "ZeroDivisionError", lambda grad: 1 // 0),
        ):
            (x,) = doubles(2)
            self.hook(x, function)
            with self.fails(status, text):
                self.c.backward(x.sum())
            self.assertIsNone(x.grad)

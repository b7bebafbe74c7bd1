"""Small float32 tensors and views take paths of their own, which must never show."""

import itertools
import random

import torch
from harness import TestCase, TorchcError, assert_same, lib
from torch.utils._python_dispatch import TorchDispatchMode

SPECIAL = [0.0, -0.0, 1.0, -1.5, 1e-45, 3e38, float("inf"), -float("inf"), float("nan")]


def assert_same_bits(actual, expected):
    assert_same(actual, expected)
    assert actual.stride() == expected.stride()
    assert_same(actual.nan_to_num(0).signbit(), expected.nan_to_num(0).signbit())


def outcome(function, *arguments):
    """None for a refusal."""
    try:
        return function(*arguments)
    except (TorchcError, RuntimeError, IndexError, ValueError):
        return None


ACTIVATIONS = [
    *[(name,) for name in ("exp", "log", "erf", "sqrt", "rsqrt", "square", "sigmoid", "tanh")],
    *[(name,) for name in ("silu", "mish", "selu", "relu6", "hardsigmoid", "hardswish")],
    *[(name,) for name in ("hardtanh", "leaky_relu", "elu", "gelu", "negative", "absolute")],
    ("clip", -1, 0.5),
    ("softplus",),
    ("softplus", 2, 5),
    ("leaky_relu", -0.3),
    ("elu", 0.5, 2),
    ("elu", 0.5, 2, 3),
    ("hardtanh", -2, 0.5),
    ("hardtanh", 1, -1),
    *(
        ("clamp", *pair)
        for pair in itertools.product([None, -1, 0.5, float("nan"), 1e300], repeat=2)
    ),
    ("clamp_min", 0.5),
    ("clamp_max", 0.5),
    ("rsub", 3),
]


class Small(TestCase):
    def compare(self, name, x, *others):
        suffix = "_scalar" if others and not isinstance(others[0], torch.Tensor) else ""
        for end in ("", "_"):
            ours = getattr(self.c, name + suffix + end)(x.clone(), *others)
            assert_same_bits(ours, getattr(x.clone(), name + end)(*others))

    def test_results_are_pytorchs_bit_for_bit(self):
        pairs = torch.cartesian_prod(*[torch.tensor(SPECIAL)] * 2).T.contiguous()
        samples = [torch.randn(2, *shape) for shape in ([], [0], [1], [37], [3, 1, 11], [8193])]
        for x, y in [pairs, *samples]:
            for name in ("neg", "abs", "relu"):
                self.compare(name, x)
            numbers = [0.1, -0.0, 3, 2**62 + 2**38 + 1, 1e300]
            for name, other in itertools.product(("add", "sub", "mul", "div"), [y, *numbers]):
                self.compare(name, x, other)

    def by_name(self, name, *arguments):
        return self.c.python(self.c.call(name, arguments))

    def test_activations_are_within_rounding_of_pytorchs(self):
        # oneDNN's GELU overflows on the way to a huge result, and PyTorch's own does not.
        self.addCleanup(setattr, torch.backends.mkldnn, "enabled", torch.backends.mkldnn.enabled)
        torch.backends.mkldnn.enabled = False
        x = torch.cat([torch.tensor([*SPECIAL, 88.5, -90, 1e10, -3e38]), torch.randn(499) * 4])
        for (name, *settings), end in itertools.product(ACTIVATIONS, ("", "_")):
            if not hasattr(torch.ops.aten, name + end):
                continue
            with self.subTest(name + end, settings=settings):
                theirs = outcome(getattr(torch.ops.aten, name + end), x.clone(), *settings)
                ours = outcome(self.by_name, name + end, x.clone(), *settings)
                assert_same(ours, theirs, rtol=6e-7, atol=1e-6 if name == "gelu" else 3e-7)
        theirs = torch.nn.functional.gelu(x, approximate="tanh")
        assert_same(self.c.gelu_with(x, "tanh"), theirs, rtol=6e-7, atol=1e-6)

    def test_what_only_plans_compute_is_pytorchs_bit_for_bit(self):
        x = torch.cat([torch.tensor(SPECIAL), torch.randn(500) * 4])
        for name in ("sin", "cos", "celu"):
            assert_same_bits(self.by_name(name, x), getattr(torch, name)(x))

    def test_other_names_and_overloads_give_pytorchs_results(self):
        x, y = torch.cartesian_prod(*[torch.tensor(SPECIAL)] * 2).T.contiguous()
        for name in ("subtract", "multiply", "divide", "true_divide", "max", "min"):
            assert_same(self.by_name(name, x, y), getattr(torch, name)(x, y))
        for name in ("not_equal", "less", "less_equal", "greater", "greater_equal"):
            assert_same(self.by_name(name, x, y), getattr(torch, name)(x, y))
        for mode in (None, "floor", "trunc"):
            ours = self.by_name("div.Tensor_mode", x, y, mode)
            assert_same(ours, x.div(y, rounding_mode=mode))
        assert_same(self.by_name("max", x), x.max())
        assert_same(self.by_name("clamp.Tensor", x, y, None), x.clamp(y))
        with self.fails("TORCH", "approximate"):
            self.c.gelu_with(x, "")

    def test_shapes_broadcast_into_a_new_tensor_or_a_given_one(self):
        draw = random.Random(0)
        for _ in range(400):
            full = [draw.choice([1, 2, 3, 40]) for _ in range(draw.randint(0, 3))] + [
                2
            ] * draw.randint(0, 2)
            x, y, out = (
                torch.randn([draw.choice([n, n, n, 1]) for n in full[draw.choice([0, 0, 1, 2]) :]])
                for _ in range(3)
            )
            assert_same_bits(self.c.sub(x, y), x - y)
            assert_same_bits(self.c.maximum(x, y), x.maximum(y))
            assert_same(outcome(self.c.div_, x.clone(), y), outcome(x.clone().div_, y))
            self.c.mul_out(x, y, out)
            assert_same(out, x * y)
        with self.fails("TORCH", "must match"):
            self.c.add(torch.ones(2), torch.ones(3))

    def test_a_few_elements_are_read_out_as_pytorch_converts_them(self):
        reals = torch.tensor([*SPECIAL, 0.1, 1e300], dtype=torch.float64)
        whole = torch.tensor([0, 1, -1, 200, 2**31, 2**62 + 2**38 + 1, -(2**63)])
        sources = [reals, reals.float(), whole, whole.int(), whole.byte(), whole.bool()]
        for x in sources:
            kinds = [] if x.is_floating_point() else [torch.int32, torch.int64]
            for dtype in [torch.float32, torch.float64, *kinds]:
                out = torch.empty_like(x, dtype=dtype)
                self.c.tensor_read(x, dtype, out.data_ptr(), out.numel() * out.element_size())
                assert_same(out, x.to(dtype))

    def test_filled_tensors_have_pytorchs_dtype_and_device(self):
        self.addCleanup(torch.set_default_dtype, torch.float32)
        for default, shape in itertools.product([torch.float32, torch.float64], [[], [0], [3, 7]]):
            torch.set_default_dtype(default)
            assert_same_bits(self.c.zeros(shape), torch.zeros(shape))
            assert_same_bits(self.c.ones(shape), torch.ones(shape))
            for number in (0.1, -0.0, 3, True, -float("inf"), float("nan"), 1e300):
                assert_same(outcome(self.c.full, shape, number), outcome(torch.full, shape, number))
        torch.set_default_dtype(torch.float32)
        self.assertEqual(self.c.ones_with([2], torch.int8, None, None, None).dtype, torch.int8)
        self.c.scope_set_device("meta")
        self.assertTrue(self.c.zeros([2]).is_meta)

    def test_tensors_like_another_have_its_shape_whatever_the_default(self):
        self.addCleanup(torch.set_default_dtype, torch.float32)
        last = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
        samples = [torch.tensor(SPECIAL), torch.randn([]), torch.randn(3, 1, 7), last]
        samples += [torch.randn(3, 4).T, torch.ones(3).int(), torch.randn(3, requires_grad=True)]
        for default, x in itertools.product([torch.float32, torch.float64], samples):
            torch.set_default_dtype(default)
            assert_same_bits(self.c.clone(x), x.clone())
            assert_same_bits(self.c.zeros_like(x), torch.zeros_like(x))
            assert_same_bits(self.c.ones_like(x), torch.ones_like(x))
            assert_same_bits(self.c.empty_like(x).zero_(), torch.zeros_like(x))
            assert_same_bits(self.c.empty(list(x.shape)).zero_(), torch.zeros(x.shape))
            for number in (0.1, 3, True, 1e300):
                assert_same(
                    outcome(self.c.full_like, x, number), outcome(torch.full_like, x, number)
                )

    def test_an_empty_tensor_is_filled_when_pytorch_would_fill_it(self):
        self.addCleanup(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(True)
        made = self.c.empty([300])
        self.assertEqual(made.shape, (300,))
        if hasattr(torch.utils, "deterministic"):
            self.assertTrue(made.isnan().all())

    def test_comparisons_are_pytorchs(self):
        x, y = torch.cartesian_prod(*[torch.tensor([*SPECIAL, 0.1, 2.0**24])] * 2).T.contiguous()
        numbers = [*SPECIAL, 0.1, 1, 2**24 + 1, True, 1e300]
        for name in ("eq", "ne", "lt", "le", "gt", "ge"):
            for other in (y, y[5], y[:1], y[:2], y.double(), *numbers):
                ours = getattr(self.c, name if torch.is_tensor(other) else name + "_scalar")
                for first in (x, x[3]):
                    expected = outcome(getattr(torch, name), first, other)
                    assert_same(outcome(ours, first, other), expected)

    def test_joining_gives_pytorchs_result_or_refusal(self):
        draw = random.Random(0)
        for _ in range(600):
            shape = [draw.choice([1, 2, 3, 17]) for _ in range(draw.randint(0, 4))]
            dim, pieces = draw.randint(-4, 3), []
            for _ in range(draw.choice([1, 2, 2, 3, 17])):
                if shape and draw.random() < 0.4:
                    shape[draw.choice([dim, dim, 0]) % len(shape)] = draw.choice([0, 1, 2, 5])
                pieces.append(torch.randn(shape))
            for name in ("cat", "stack"):
                expected = outcome(getattr(torch, name), pieces, dim)
                ours = outcome(getattr(self.c, name + "_with"), pieces, dim)
                assert_same(ours, expected)
                self.assertTrue(ours is None or ours.stride() == expected.stride())
        weight = torch.ones(2, requires_grad=True)
        self.assertTrue(self.c.cat([torch.ones(2), weight]).requires_grad)

    def test_lists_of_numbers_are_read_at_once(self):
        c = self.c
        self.assertEqual(c.value_to_ints([3, -(2**63), 0]), [3, -(2**63), 0])
        self.assertEqual(c.value_to_floats((0.5, 2)), [0.5, 2.0])
        with self.fails("TYPE", "item 1 is float, not int"):
            c.value_to_ints((1, 2.0))
        with self.fails("TYPE", "item 2 is bool, not float"):
            c.value_to_floats((1, 2.0, True))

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

    def test_a_dispatch_mode_sees_it(self):
        seen = []

        class Watcher(TorchDispatchMode):
            def __torch_dispatch__(self, op, kinds, args=(), kwargs=None):
                seen.append(str(op))
                return op(*args, **kwargs or {})

        x = self.c.tensor_in(torch.ones(3))
        with Watcher():
            lib.tch_unsqueeze(self.c.s, lib.tch_relu(self.c.s, x), 0)
        self.assertEqual(seen[:2], ["aten.relu.default", "aten.unsqueeze.default"])


def describe(view):
    if view is None:
        return None
    if isinstance(view, list):
        return [describe(piece) for piece in view]
    base = view._base
    return view.shape, view.stride(), view.storage_offset(), view.tolist(), base is None


class Views(TestCase):
    def setUp(self):
        super().setUp()
        self.draw = random.Random(0)

    def random_tensor(self):
        """With any order of dimensions, gaps, an offset and repeats."""
        draw = self.draw
        shape = [draw.choice([1, 1, 2, 3, 4, 6]) for _ in range(draw.randint(0, 4))]
        x = torch.randn(shape).to(draw.choice([torch.float32, torch.int8]))
        if shape and draw.random() < 0.5:
            x = x.permute(draw.sample(range(len(shape)), len(shape)))
            x = draw.choice([x, x[..., 1:], x[::2], x.expand(2, *x.shape)])
        return x

    def random_shape(self, x):
        shape, left = [], x.numel()
        for _ in range(self.draw.randint(0, 3)):
            shape.append(self.draw.choice([n for n in range(1, 7) if left % n == 0]))
            left //= shape[-1]
        shape.insert(self.draw.randint(0, len(shape)), self.draw.choice([left, left, -1, 2, -2]))
        return shape

    def number(self):
        return self.draw.choice([0, 0, 1, 1, 2, 3, 5, -1, -2, -3, -7])

    def test_operators_give_pytorchs_view_or_refusal(self):
        draw, number = self.draw, self.number
        for _ in range(400):
            x = self.random_tensor()
            grown = [draw.choice([n, -1, 3]) for n in [1] * draw.randint(0, 2) + list(x.shape)]
            order = [
                draw.choice([n, n, n - x.dim(), 0]) for n in draw.sample(range(x.dim()), x.dim())
            ]
            ends = [draw.choice([number(), None, 2**63 - 1]) for _ in range(2)]
            for ours, theirs, *arguments in (
                ("view", "view", self.random_shape(x)),
                ("reshape", "reshape", self.random_shape(x)),
                ("flatten_with", "flatten", number(), number()),
                ("squeeze_dim", "squeeze", number()),
                ("unsqueeze", "unsqueeze", number()),
                ("t", "t"),
                ("transpose", "transpose", number(), number()),
                ("permute", "permute", order),
                ("expand", "expand", grown),
                ("select", "select", number(), number()),
                ("narrow", "narrow", number(), number(), number()),
                ("split_with", "split", number(), number()),
                ("chunk_with", "chunk", number(), number()),
                ("unbind_with", "unbind", number()),
                ("slice_with", "slice", number(), *ends, number()),
            ):
                self.assertEqual(
                    describe(outcome(getattr(self.c, ours), x, *arguments)),
                    describe(outcome(getattr(torch.ops.aten, theirs), x, *arguments)),
                    (ours, x.shape, x.stride(), arguments),
                )

    def test_subscripts_give_pytorchs_view_or_refusal(self):
        draw, number = self.draw, self.number
        for _ in range(1000):
            x, at, start, stop, step = (
                self.random_tensor(),
                number(),
                number(),
                number(),
                draw.randint(1, 3),
            )
            choices = [
                (at, lib.tch_subscript(lib.TCH_SUBSCRIPT_AT, at)),
                (
                    slice(start, stop, step),
                    lib.tch_subscript(lib.TCH_SUBSCRIPT_SLICE, start, stop, step),
                ),
                (slice(1, None), lib.tch_subscript(lib.TCH_SUBSCRIPT_SLICE, 1, 2**63 - 1, 1)),
                (None, lib.tch_subscript(lib.TCH_SUBSCRIPT_NEW_AXIS)),
                (..., lib.tch_subscript(lib.TCH_SUBSCRIPT_ELLIPSIS)),
            ]
            theirs, ours = zip(*draw.sample(choices, draw.randint(1, 3)))
            self.assertEqual(
                describe(outcome(self.c.tensor_index, x, ours)),
                describe(outcome(x.__getitem__, theirs)),
                (x.shape, x.stride(), theirs),
            )

    def test_autograd_knows_them_as_views(self):
        weight, x = torch.ones(2, requires_grad=True), torch.zeros(3, 2)
        row = self.c.select(self.c.view(x, [3, 2]), 0, 1)
        row.add_(weight * 3)
        self.assertEqual(x._version, 1)
        x.sum().backward()
        assert_same(weight.grad, torch.full([2], 3.0))
        self.assertIsNotNone(self.c.unsqueeze(weight, 0).grad_fn)

    def test_a_detached_tensor_shares_elements_and_version_in_any_mode(self):
        with torch.inference_mode():
            of_inference = torch.ones(4)
        leaf = torch.ones(2, 3, requires_grad=True)
        for x, inference in itertools.product(
            [leaf, leaf.exp().T[1:], of_inference], [False, True]
        ):
            self.c.scope_set_inference(inference)
            ours = self.c.detach(x)
            with torch.inference_mode(inference):
                theirs = x.detach()
            self.assertEqual(describe(ours), describe(theirs))
            self.assertEqual(
                (ours.data_ptr(), ours.requires_grad, ours.is_inference()),
                (x.data_ptr(), False, theirs.is_inference()),
            )
            if not x.is_inference():
                before = x._version
                ours.add_(1)
                self.assertEqual(x._version, before + 1)

    def test_they_remember_the_mode_that_made_them(self):
        x, weight = torch.zeros(2), torch.ones(2, requires_grad=True)
        piece = self.c.unbind(x)[0]
        with self.assertRaisesRegex(RuntimeError, "returns multiple views"):
            piece.add_(weight[0])
        self.c.scope_set_grad(False)
        without_grad = self.c.view(x, [2])
        self.c.scope_set_inference(True)
        in_inference, of_inference = self.c.view(x, [2]), self.c.view(self.c.neg(x), [2])
        self.assertTrue(of_inference.is_inference() and not in_inference.is_inference())
        for view, mode in ((without_grad, "no_grad mode"), (in_inference, "inference mode")):
            with self.assertRaisesRegex(RuntimeError, f"created in {mode}"):
                view.add_(weight)


class Versions(TestCase):
    def test_kernels_that_return_nothing_move_the_versions_of_what_they_write(self):
        x, y, other = torch.ones(3), torch.ones(3), torch.ones(3)
        self.c.call("_foreach_add_.List", [[x, y], [other, other]])
        self.c.call("unbind_copy.int_out", [torch.ones(2, 3), 0, [x, y]])
        self.assertEqual([x._version, y._version, other._version], [2, 2, 0])
        found, scale = torch.zeros(1), torch.ones(1)
        name = "_amp_foreach_non_finite_check_and_unscale_"
        if torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", "CPU"):
            self.c.call(name, [[x], found, scale])
            self.assertEqual([x._version, found._version, scale._version], [3, 1, 0])

    def test_so_do_extensions(self):
        library = torch.library.Library("versions", "DEF")
        library.define("scribble(Tensor(a!) target, Tensor source) -> int")
        library.impl("scribble", lambda target, source: 0, "CPU")
        x, other = torch.ones(3), torch.ones(3)
        self.c.call("versions::scribble", [x, other])
        self.assertEqual([x._version, other._version], [1, 0])

    def test_marking_a_tensor_is_no_write(self):
        y = torch.ones(3, requires_grad=True).exp()
        self.c.retain_grad(y)
        y.sum().backward()
        assert_same(y.grad, torch.ones(3))


class RowTimesMatrix(TestCase):
    def calls(self, x, weight, bias):
        linear, across = torch.nn.functional.linear, weight.T.contiguous()
        return [
            (self.c.linear_with, linear, x, weight, bias),
            (self.c.linear, linear, x, weight),
            (self.c.matmul, torch.matmul, x, across),
            (self.c.matmul, torch.matmul, x, weight.T),
            (self.c.mm, torch.mm, x, across),
            (self.c.addmm, torch.addmm, bias, x, across),
            (self.c.addmm_with, lambda *a: torch.addmm(*a[:3], alpha=2), bias, x, across, 1, 2),
        ]

    def test_results_and_refusals_are_pytorchs(self):
        chance = random.Random(0)
        for _ in range(80):
            self.c.scope_set_threads(chance.choice([1, 2]))
            depth, width = (chance.choice([1, 37, 40, 601, 1100]) for _ in range(2))
            x = torch.randn(*chance.choice([(), (1,), (1,), (1, 1), (2,)]), depth)
            weight = torch.randn(width, depth + (chance.random() < 0.1)) / depth**0.5
            bias = torch.randn(chance.choice([(width,), (width,), (1,), (width + 1,)]))
            for ours, theirs, *arguments in self.calls(x, weight, bias):
                expected = outcome(theirs, *arguments)
                assert_same(outcome(ours, *arguments), expected, rtol=1e-5, atol=1e-5)

    def test_autograd_and_autocast_see_it(self):
        x, weight = torch.randn(1, 40), torch.randn(30, 40, requires_grad=True)
        self.assertTrue(self.c.linear(x, weight).requires_grad)
        self.c.scope_set_autocast(torch.bfloat16)
        self.assertEqual(self.c.linear(x, weight.detach()).dtype, torch.bfloat16)

"""Typed operators, calls by name and exported models train on the kernels that layers use."""

import math

import torch
from export_support import ExportCase, facts_of, samples
from harness import TestCase, TorchcError, assert_same
from kernel_cases import assert_near, node_names
from layer_checks import flatten
from samples import IS_OLD
from torch import randn
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten


def heads(steps, size=5):
    """A view, as of a projection."""
    return randn(2, steps, 3, 2 * size)[..., :size].transpose(1, 2)


def lstm_arguments(size=6):
    weights = [w.detach() for w in torch.nn.LSTM(3, size, 2, bidirectional=True).parameters()]
    state = [randn(4, 5, size), randn(4, 5, size)]
    return [randn(5, 9, 3), state, weights, True, 2, 0.0, True, True, True]


def norm_arguments():
    return [randn(3, 4, 20), randn(4), randn(4), randn(4), randn(4).abs(), True, 0.3, 1e-3, False]


def taken():
    """Each is an operator, its arguments, and the node that shows that a kernel ran."""
    image, classes = randn(3, 2, 7, 14), torch.tensor([0, 3, 1, 1])
    yield "linear", [randn(2, 5, 9), randn(6, 9), randn(6)], "Linear"
    yield "linear", [randn(40, 130).relu(), randn(200, 130)], "Linear"
    yield "linear", [randn(5, 2, 9).transpose(0, 1), randn(6, 9), randn(6)], "Linear"
    yield "conv2d", [image, randn(4, 2, 3, 2)], "Conv2D"
    yield "conv2d", [image, randn(4, 2, 3, 3), randn(4), [1], [2, 1]], "Conv2D"
    for padding in ("same", "valid"):
        yield "conv2d", [image, randn(4, 2, 3, 1), randn(4), [1], padding], "Conv2D"
    wide = randn(4, 32, 13, 10)
    yield "conv2d", [wide, randn(40, 32, 3, 3) / 16, randn(40), [1], [1]], "Conv2D"
    yield "conv2d", [wide, randn(20, 32, 1, 1), randn(20)], "Conv2D"
    yield "conv2d", [wide, randn(20, 32, 1, 1), None, [2, 3]], "Conv2D"
    window = [[1, 1], [0, 1], [1, 1], False, [0, 0], 1]
    yield "convolution", [image, randn(4, 2, 3, 3), randn(4), *window], "Conv2D"
    yield "max_pool2d", [image, [2, 3]], "MaxPool2D"
    yield "max_pool2d", [image, [3], [], [1]], "MaxPool2D"
    yield "max_pool2d", [image, [2, 2], [1, 3]], "MaxPool2D"
    yield "batch_norm", norm_arguments(), "BatchNorm"
    yield "batch_norm", [image, None, None, None, None, True, 0.1, 1e-5, True], "BatchNorm"
    yield "lstm", lstm_arguments(), "Lstm"
    yield "cross_entropy_loss", [randn(4, 5), classes], "CrossEntropy"
    yield "cross_entropy_loss", [randn(4, 5), classes, None, 1, 2], "CrossEntropy"
    if not IS_OLD:
        name = "scaled_dot_product_attention"
        yield name, [heads(9), heads(20), heads(20)], "Attention"
        yield name, [heads(33), heads(33).contiguous(), heads(33), None, 0.0, True], "Attention"


def declined():
    """Arguments that no kernel takes, and some that libtorch refuses too."""
    image, weight, classes = randn(3, 2, 7, 14), randn(4, 2, 3, 3), torch.tensor([0, 3, 1, 1])
    yield "linear", [randn(9, 5).T, randn(6, 9)]
    yield "linear", [randn(5, 9).double(), randn(6, 9).double()]
    yield "linear", [randn(5, 9), randn(6, 9), randn(1)]
    yield "linear", [randn(5, 9), randn(6, 8)]
    yield "linear", [randn(5, 9), randn(6, 9).double()]
    yield "linear", [randn(5, 0), randn(6, 0)]
    yield "conv2d", [image.contiguous(memory_format=torch.channels_last), weight]
    for rest in ([[2]], [[0]], [[1], [-1]], [[1], [3]], [[1], [0], [2]], [[1], [0], [1], 2]):
        yield "conv2d", [image, weight, None, *rest]
    for kernel, padding in ((2, "same"), (3, "full")):
        yield "conv2d", [image, randn(4, 2, 3, kernel), None, [1], padding]
    transposed = [[1, 1], [0, 0], [1, 1], True, [0, 0], 1]
    yield "convolution", [image, randn(2, 2, 3, 3), None, *transposed]
    for rest in ([[0]], [[1], [2]], [[1], [-1]], [[1], [0], [2]], [[2], [0], [1], True]):
        yield "max_pool2d", [image, [2], *rest]
    for place, value in ((5, False), (1, randn(3))):
        arguments = norm_arguments()
        arguments[place] = value
        yield "batch_norm", arguments
    arguments = lstm_arguments()
    yield "lstm", [arguments[0][:, :3], *arguments[1:]]
    yield "lstm", [arguments[0].double(), *arguments[1:]]
    for rest in ([randn(5).abs()], [None, 0], [None, 2], [None, 1, 3], [None, 1, -100, 0.1]):
        yield "cross_entropy_loss", [randn(4, 5), classes, *rest]
    yield "cross_entropy_loss", [randn(4, 3), classes]
    yield "cross_entropy_loss", [randn(4, 5), randn(4, 5).softmax(1)]
    if not IS_OLD:
        name = "scaled_dot_product_attention"
        yield name, [heads(9), heads(9), heads(9), randn(9, 9)]
        yield name, [heads(9), heads(9), heads(9), None, 0.5]
        yield name, [heads(9), heads(12), heads(12), None, 0.0, True]
        yield name, [heads(9), heads(9), heads(9, 4)]
        yield name, [heads(9), heads(9)[:1], heads(9)[:1]]
        yield name, [heads(9), heads(9, 4), heads(9, 4)]


def copied(arguments):
    """With the same strides."""
    if isinstance(arguments, list):
        return [copied(item) for item in arguments]
    if not isinstance(arguments, torch.Tensor):
        return arguments
    copy = torch.empty_strided(arguments.shape, arguments.stride(), dtype=arguments.dtype)
    return copy.copy_(arguments)


def floats_in(arguments):
    items = [x for item in arguments for x in (item if isinstance(item, list) else [item])]
    return [x for x in items if isinstance(x, torch.Tensor) and x.is_floating_point()]


def trainable(name, arguments):
    return floats_in(arguments[: {"batch_norm": 3, "cross_entropy_loss": 1}.get(name)])


def first_derivatives(outputs, leaves, **options):
    return torch.autograd.grad(sum(y.sin().sum() for y in outputs), leaves, **options)


class Operators(TestCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(2)
        self.c.scope_set_threads(2)
        torch.manual_seed(0)

    def ours(self, name, arguments):
        return flatten(self.c.python(self.c.call(name, arguments)))

    @staticmethod
    def theirs(name, arguments):
        return flatten(getattr(aten, name)(*arguments))

    def sides(self, name, arguments, chosen=slice(None)):
        """For each side: the outputs, the leaves, and all floating-point arguments."""
        for run in (self.ours, self.theirs):
            own = copied(arguments)
            leaves = [x.requires_grad_() for x in trainable(name, own)[chosen]]
            torch.manual_seed(1)
            yield run(name, own), leaves, floats_in(own)

    def test_results_gradients_layouts_and_running_statistics(self):
        for name, arguments, node in taken():
            for chosen in (slice(None), slice(1), slice(-1, None)):
                with self.subTest(name, chosen=chosen):
                    ours, theirs = self.sides(name, arguments, chosen)
                    self.assertIn(node + "Backward", node_names(ours[0][0]))
                    assert_near(ours[0] + ours[2], theirs[0] + theirs[2])
                    self.assertEqual(*(side[0][0].stride() for side in (ours, theirs)))
                    assert_near(first_derivatives(*ours[:2]), first_derivatives(*theirs[:2]))

    def test_the_typed_functions(self):
        x, image = randn(5, 9).requires_grad_(), randn(3, 2, 7, 14).requires_grad_()
        w, kernel, classes = randn(6, 9), randn(4, 2, 3, 3), torch.arange(5)
        q, none = heads(9).requires_grad_(), [None] * 4
        lstm = lstm_arguments()
        lstm[0].requires_grad_()
        scaled = (q @ q.mT * 0.3).softmax(-1) @ q
        for node, ours, theirs in [
            ("Linear", self.c.linear(x, w), F.linear(x, w)),
            ("Conv2D", self.c.conv2d(image, kernel), F.conv2d(image, kernel)),
            ("MaxPool2D", self.c.max_pool2d(image, [2]), F.max_pool2d(image, 2)),
            (
                "BatchNorm",
                self.c.batch_norm(image, *none, True, 0.1, 1e-5, False),
                F.batch_norm(image, *none, True),
            ),
            ("Lstm", self.c.lstm(*lstm)[0], torch.lstm(*lstm)[0]),
            ("CrossEntropy", self.c.cross_entropy_loss(x, classes), F.cross_entropy(x, classes)),
            (
                "Attention",
                self.c.functional_scaled_dot_product_attention(q, q, q, None, 0.0, False, 0.3),
                scaled,
            ),
        ]:
            with self.subTest(node):
                self.assertIn(node + "Backward", node_names(ours))
                leaves = [x, image, q, lstm[0]]
                assert_near(
                    *(
                        [y, *first_derivatives([y], leaves, allow_unused=True)]
                        for y in (ours, theirs)
                    )
                )

    def test_second_derivatives(self):
        for name, arguments, _ in taken():
            for chosen in (slice(None), slice(1), slice(-1, None)):
                sides = self.sides(name, arguments, chosen)
                ours = next(sides)
                # libtorch's fused attention has no second derivative.
                with torch.backends.mkldnn.flags(enabled=False), self.stepwise_attention():
                    theirs = next(sides)
                results = []
                for outputs, leaves, _ in (ours, theirs):
                    first = first_derivatives(outputs, leaves, create_graph=True)
                    results.append([*first, *first_derivatives([g / 9 for g in first], leaves)])
                with self.subTest(name, chosen=chosen):
                    assert_near(*results)

    @staticmethod
    def stepwise_attention():
        if IS_OLD:
            return torch.enable_grad()
        from torch.nn.attention import SDPBackend, sdpa_kernel

        return sdpa_kernel(SDPBackend.MATH)

    def test_without_a_gradient_the_result_is_libtorchs_bit_for_bit(self):
        for name, arguments, _ in taken():
            with self.subTest(name):
                assert_same(
                    self.ours(name, copied(arguments)), self.theirs(name, copied(arguments))
                )

    def test_other_arguments_get_libtorchs_result_or_error(self):
        for number, (name, arguments) in enumerate(declined()):
            with self.subTest(name, number=number):
                own = copied(arguments)
                trainable(name, own)[0].requires_grad_()
                try:
                    self.theirs(name, own)
                except (RuntimeError, IndexError, ValueError):
                    self.assertRaises(TorchcError, self.ours, name, own)
                    continue
                ours, theirs = self.sides(name, arguments)
                assert_same(ours[0], theirs[0])
                self.assertEqual(node_names(ours[0][0]), node_names(theirs[0][0]))

    def test_autocast_gets_libtorchs_result(self):
        x, w = randn(5, 9).requires_grad_(), randn(6, 9)
        self.c.scope_set_autocast(torch.bfloat16)
        with torch.autocast("cpu", torch.bfloat16):
            expected = F.linear(x, w)
        assert_same(self.c.linear(x, w), expected)

    def test_a_mode_of_python_sees_the_operators(self):
        seen = []

        class Listing(TorchDispatchMode):
            def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
                seen.append(operator)
                return operator(*args, **(kwargs or {}))

        x, w = randn(5, 9).requires_grad_(), randn(6, 9)
        with Listing():
            self.c.linear(x, w)
        self.assertIn(aten.mm.default, seen)

    def test_forward_derivatives_and_hooks(self):
        x, w, seen = randn(5, 9), randn(6, 9).requires_grad_(), []
        with torch.autograd.forward_ad.dual_level():
            y = self.c.linear(torch.autograd.forward_ad.make_dual(x, 2 * x), w)
            assert_near([torch.autograd.forward_ad.unpack_dual(y).tangent], [2 * F.linear(x, w)])
        y = self.c.linear(x, w)
        y.register_hook(lambda grad: 3 * grad)
        w.register_hook(seen.append)
        y.sum().backward()
        assert_near([*seen, w.grad], [3 * x.sum(0).expand(6, 9)] * 2)

    def test_what_libtorch_lets_change_in_place_may_change(self):
        """As in `x += frozen(x)`. What libtorch's LSTM keeps depends on its version."""
        for name, arguments, _ in taken():
            count = len(trainable(name, arguments)) if name != "lstm" else 0
            for trained, changed in ((i, k) for i in range(count) for k in range(count + 1)):
                results = []
                for outputs, leaves, own in self.sides(
                    name, arguments, slice(trained, trained + 1)
                ):
                    with torch.no_grad():
                        (own[changed] if changed < count else outputs[0]).add_(1)
                    try:
                        results.append(first_derivatives(outputs, leaves))
                    except RuntimeError:
                        results.append(None)
                if results[1] is not None:
                    with self.subTest(name, trained=trained, changed=changed):
                        assert_near(*results)

    def test_numbers_that_are_not_finite(self):
        for name, arguments, _ in taken():
            for marker in (math.nan, math.inf, -math.inf):
                for place in range(min(len(trainable(name, arguments)), 3)):
                    own = copied(arguments)
                    x = trainable(name, own)[place]
                    x[(-1,) * x.dim()] = marker
                    with self.subTest(name, marker=marker, place=place):
                        ours, theirs = self.sides(name, own)
                        assert_near(ours[0], theirs[0])


class Exported(ExportCase):
    def check(self, name, nodes):
        path = samples("training") / f"{name}.pt2"
        facts, model = facts_of(path), self.c.model_load(path)
        self.c.scope_set_threads(2)
        self.c.scope_set_grad(True)
        torch.set_grad_enabled(True)
        self.c.model_set_requires_grad(model, True)
        loss = self.call(model, *facts["inputs"])
        self.assertLessEqual({node + "Backward" for node in nodes}, node_names(loss))
        self.c.backward(loss)
        state = self.state_dict(self.c.model_state(model))
        parameters = self.c.model_parameters(model)
        assert_near([loss], [facts["loss"]])
        assert_near([p.grad for p in parameters], list(facts["grads"].values()))
        assert_near([state[key] for key in facts["state"]], list(facts["state"].values()))

    def test_images(self):
        self.check("images", ["Conv2D", "BatchNorm", "MaxPool2D", "Linear", "CrossEntropy"])

    def test_sequences(self):
        self.check("sequences", ["Lstm", "Linear", "Attention"])

"""Each kind of layer under a plan, and seeded random graphs, against PyTorch."""

import itertools
import random

import torch
from harness import assert_same
from plan_support import NEAR, Calls, PlanCase
from samples import IS_OLD
from torch import nn
from torch.nn import functional as F

ACTIVATIONS = [
    *(nn.ReLU(), nn.ReLU6(), nn.Sigmoid(), nn.Tanh(), nn.SiLU(), nn.Mish(), nn.GELU()),
    *(nn.GELU("tanh"), nn.LeakyReLU(0.2), nn.ELU(0.7), nn.SELU(), nn.CELU(), nn.Softplus(2, 3)),
    *(nn.Hardsigmoid(), nn.Hardswish(), nn.Hardtanh(-0.5, 0.2), nn.ReLU(inplace=True)),
]


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1, bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.BatchNorm2d(channels),
        )

    def forward(self, x):
        y = self.layers(x)
        y += x
        return torch.relu_(y)


class Layers(PlanCase):
    def test_each_activation_joins_its_linear_layer(self):
        for activation, script in itertools.product(ACTIVATIONS, (False, True)):
            with self.subTest(activation=activation, script=script):
                network = nn.Sequential(
                    nn.Linear(5, 19), activation, nn.Dropout(), nn.Linear(19, 3)
                )
                self.check(network, (2, 5), script=script, steps=2)

    def test_composed_activations(self):
        for activation in nn.LogSigmoid(), nn.Softsign(), nn.Tanhshrink(), nn.PReLU(6), nn.GLU(1):
            with self.subTest(activation=activation):
                self.check(activation, (3, 6, 4), steps=1)

    def test_a_residual_network_has_a_step_for_each_layer(self):
        network = nn.Sequential(
            *(nn.Conv2d(3, 16, 5, 2, 2), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
            *(Residual(16), Residual(16), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 4)),
        )
        for script in False, True:
            self.check(network, (2, 3, 33, 30), script=script, steps=9)

    def test_convolutions(self):
        for layer, shape in (
            (nn.Conv2d(4, 6, (2, 3), (2, 1), (1, 2), (1, 2), groups=2), (2, 4, 9, 8)),
            (nn.Conv2d(8, 8, 3, 2, 1, groups=8), (1, 8, 7, 7)),
            (nn.Conv2d(3, 5, 4, padding="same"), (3, 6, 6)),
            (nn.Conv2d(3, 1, 1), (2, 3, 1, 1)),
            (nn.Conv1d(3, 7, 5, 2, 3, 2), (2, 3, 20)),
            (nn.Conv1d(1, 4, 2, padding="same", bias=False), (1, 9)),
            (
                nn.Sequential(nn.ConstantPad1d((4, 0), 0.5), nn.Conv1d(2, 2, 3, dilation=2)),
                (2, 2, 9),
            ),
        ):
            for script in False, True:
                with self.subTest(layer=layer, script=script):
                    self.check(layer, shape, script=script)

    def test_pooling_and_upsampling(self):
        for layer, shape in (
            (nn.MaxPool2d((3, 2), (2, 1), 1, (2, 1), ceil_mode=True), (2, 3, 10, 7)),
            (nn.MaxPool1d(3), (4, 11)),
            (nn.AvgPool2d(3, 2, 1, ceil_mode=True), (1, 5, 8, 10)),
            (nn.AvgPool2d(3, 2, 1, count_include_pad=False), (5, 8, 9)),
            (nn.AvgPool1d(2), (2, 3, 9)),
            (nn.AdaptiveAvgPool2d((2, 3)), (2, 3, 8, 6)),
            (nn.AdaptiveAvgPool1d(1), (2, 3, 7)),
            (nn.Upsample(scale_factor=2), (2, 3, 4, 5)),
            (nn.Upsample(size=8), (2, 3, 4)),
            (nn.AdaptiveAvgPool2d((3, 7)), (2, 35, 8, 5)),
            (nn.PixelShuffle(3), (2, 18, 4, 5)),
            (nn.PixelUnshuffle(2), (3, 4, 6)),
            (nn.Sequential(nn.Conv2d(2, 8, 1), nn.PixelShuffle(2)), (2, 2, 3, 5)),
        ):
            with self.subTest(layer=layer):
                self.check(layer, shape)

    def test_transposed_convolutions(self):
        draw = random.Random(0)
        for trial in range(60):
            dims = draw.choice([1, 2])
            size, stride, dilation = ([draw.randint(1, n) for _ in range(dims)] for n in (4, 3, 2))
            padding = [draw.randrange(n) for n in size]
            extra = [draw.randrange(n) for n in stride]
            kind = nn.ConvTranspose1d if dims == 1 else nn.ConvTranspose2d
            channels = draw.choice([1, 3, 40]), draw.choice([1, 5, 37])
            layer = kind(*channels, size, stride, padding, extra, 1, trial % 3 > 0, dilation)
            sizes = [draw.randint(4, 7) for _ in range(dims)]
            with self.subTest(layer=layer, sizes=sizes):
                batch = draw.choice([[], [1], [3]])
                self.check(layer, (*batch, channels[0], *sizes), script=trial % 2 == 0)

    def test_volumes(self):
        draw = random.Random(0)
        for trial in range(40):
            size, stride, dilation = ([draw.randint(1, n) for _ in range(3)] for n in (3, 3, 2))
            padding, ceil = [draw.randint(0, n // 2) for n in size], draw.random() < 0.5
            channels, out = draw.choice([1, 3, 20]), draw.choice([1, 5, 18])
            shape = (*draw.choice([[], [1], [2]]), channels, *(draw.randint(5, 8) for _ in size))
            for layer in (
                nn.Conv3d(channels, out, size, stride, [draw.randint(0, 6), 1, 0], dilation),
                nn.Conv3d(channels, out, size, 1, "same", dilation, bias=False),
                nn.MaxPool3d(size, stride, padding, dilation, ceil_mode=ceil),
                nn.AvgPool3d(size, stride, padding, ceil, count_include_pad=trial % 3 > 0),
            ):
                with self.subTest(layer=layer, shape=shape):
                    self.check(layer, shape, script=trial % 2 == 0)
        layers = nn.Conv3d(2, 4, 1), nn.BatchNorm3d(4), nn.ReLU(), nn.AdaptiveAvgPool3d(1)
        self.check(nn.Sequential(*layers), (2, 2, 3, 4, 5), steps=3)

    def test_resizing_picks_pytorchs_pixels(self):
        draw = random.Random(0)
        for _ in range(150):
            dims = draw.choice([1, 2])
            options = {"mode": "nearest"}
            if draw.random() < 0.5:
                options = {
                    "mode": "bi" * (dims - 1) + "linear",
                    "align_corners": draw.random() < 0.5,
                }
            if draw.random() < 0.5:
                options["size"] = [draw.randint(1, 90) for _ in range(dims)]
            else:
                options["scale_factor"] = [
                    draw.choice([0.5, 1.0, 1.7, 2.0, 3.0, 41.0]) for _ in range(dims)
                ]
            shape = (2, draw.choice([1, 3, 9]), *(draw.randint(2, 23) for _ in range(dims)))
            with self.subTest(options=options, shape=shape):
                self.check(Calls(lambda _, x, o=options: F.interpolate(x, **o)), shape)
        self.check(nn.Upsample(scale_factor=2.1), (1, 2, 4, 4), fallbacks=1)

    def test_padding_with_own_pixels(self):
        for mode, (widths, shape) in itertools.product(
            ("reflect", "replicate", "circular"),
            (((3, 0, 1, 2), (2, 5, 3, 4)), ((2, 4), (2, 3, 5)), ((0, 0, 1, 0), (1, 33, 2, 1))),
        ):
            with self.subTest(mode=mode, widths=widths):
                self.check(Calls(lambda _, x, w=widths, m=mode: F.pad(x, w, m)), shape)
        self.check(nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect"), (3, 5, 6), script=True)
        self.check(Calls(lambda _, x: F.pad(x, (-1, 2), "reflect")), (2, 3, 5))

    def test_einsum(self):
        draw = random.Random(0)
        for _ in range(150):
            sizes = {label: draw.choice([1, 2, 3, 5]) for label in "abcdeK"}
            terms = ["K", "K", ""]
            for label in "abcde":
                for term in draw.choice([(), (0, 1), (0, 2), (1, 2), (0, 1, 2)]):
                    terms[term] += label
            left, right, result = ("".join(draw.sample(term, len(term))) for term in terms)
            equation = f"{left}, {right} -> {result}"
            shapes = [[sizes[label] for label in term] for term in (left, right)]
            with self.subTest(equation=equation, shapes=shapes):
                self.check(Calls(lambda _, a, b, e=equation: torch.einsum(e, a, b)), *shapes)
                weighted = Calls(
                    lambda m, a, e=equation: torch.einsum(e, a, m.w),
                    w=nn.Parameter(torch.randn(shapes[1])),
                )
                self.check(weighted, shapes[0])
        for equation, left, right in (
            ("...ij,...jk->...ik", (2, 3, 4, 5), (3, 5, 2)),
            ("i...j,j->...i", (2, 3, 4, 5), (5,)),
            ("bij,bjk->bik", (1, 3, 4), (2, 4, 5)),
            ("ii,ij->j", (3, 3), (3, 2)),
            ("ij,jk->k", (2, 3), (3, 4)),
            ("ij,jk", (2, 3), (3, 4)),
            ("...aj,jB", (5, 2, 3), (3, 4)),
        ):
            with self.subTest(equation=equation):
                product = Calls(lambda _, a, b, e=equation: torch.einsum(e, a, b))
                self.check(product, left, right)

    def test_norms(self):
        layers = [nn.LayerNorm(5), nn.LayerNorm((4, 5)), nn.GroupNorm(3, 6), nn.BatchNorm2d(6)]
        layers += [nn.InstanceNorm2d(6, affine=True), nn.Softmax(1), nn.LogSoftmax(-1)]
        for layer in layers + ([] if IS_OLD else [nn.RMSNorm(5)]):
            with self.subTest(layer=layer):
                self.check(layer, (2, 6, 4, 5))
                self.check(nn.Sequential(nn.Conv2d(2, 6, 1), layer), (2, 2, 4, 5))

    def test_several_results_given_by_out_are_all_written(self):
        def forward(_, x):
            largest, order = (x[0] * 0, x[0].long()), (x * 0, x.long())
            torch.max(x, 0, out=largest)
            torch.sort(x, out=order)
            return *largest, *order

        module, inputs = Calls(forward), [torch.randn(4, 5)]
        self.assert_runs_as(self.traced_plan(module, inputs), module, inputs)

    def test_what_has_no_kernel_runs_in_libtorch(self):
        network = nn.Sequential(
            *(
                nn.Conv2d(3, 4, 3),
                nn.ConvTranspose2d(4, 4, 2, 2, groups=2),
                nn.Threshold(0.1, 2.0, True),
            ),
            *(nn.Conv2d(4, 8, 1), nn.Upsample(size=9, mode="bicubic"), nn.AdaptiveMaxPool2d(3)),
        )
        self.check(network, (2, 3, 6, 6))
        # The general form of a convolution is slower than libtorch's, so a large one goes there.
        self.check(network, (2, 3, 80, 80), fallbacks=1)
        self.check(Calls(lambda _, x: x.relu().i0().t().logcumsumexp(0) + 1), (4, 5), fallbacks=2)
        self.check(nn.Linear(3, 2).double(), torch.randn(4, 3).double(), fallbacks=1)
        self.check(nn.Linear(3, 2), (0, 3), fallbacks=1)

    def test_recurrent_layers(self):
        for kind, bidirectional, batch_first in itertools.product(
            (nn.LSTM, nn.GRU, nn.RNN), (False, True), (False, True)
        ):
            layer = kind(
                5, 7, 2, bias=batch_first, bidirectional=bidirectional, batch_first=batch_first
            )
            with self.subTest(layer=layer):
                self.check(layer, (3, 4, 5))
        self.check(nn.LSTM(5, 7), (3, 5), script=False)
        self.check(nn.RNN(5, 7, nonlinearity="relu"), (3, 2, 5), (1, 2, 7))
        self.check(nn.GRUCell(5, 7), (2, 5), (2, 7))
        cell = Calls(lambda m, x, h, c: m.cell(x, (h, c)), cell=nn.LSTMCell(5, 7))
        self.check(cell, (2, 5), (2, 7), (2, 7))

    def test_transformer_layers(self):
        padding = torch.arange(6) >= torch.tensor([[6], [4]])
        causal = torch.ones(6, 6, dtype=torch.bool).triu(1)
        for norm_first, batch_first in itertools.product((False, True), repeat=2):
            layer = nn.TransformerEncoderLayer(
                8, 2, 16, 0.1, "gelu" if norm_first else "relu", 1e-5, batch_first, norm_first
            )
            shape = (2, 6, 8) if batch_first else (6, 2, 8)
            with self.subTest(norm_first=norm_first, batch_first=batch_first):
                self.check(layer, shape)
                self.check(layer, shape, script=True)
                self.check(Calls(lambda m, x: m.layer(x, causal), layer=layer), shape)
                masked = Calls(lambda m, x, p: m.layer(x, None, p), layer=layer)
                self.check(masked, shape, padding)
        self.check(nn.TransformerDecoderLayer(8, 2, 16, batch_first=True), (2, 3, 8), (2, 6, 8))

    def test_scaled_attention(self):
        if IS_OLD:
            self.assertFalse(hasattr(F, "scaled_dot_product_attention"))
            return
        blind = torch.rand(5, 7) > 0.5
        blind[2] = False
        for options, query, key in (
            ({"is_causal": True}, (2, 3, 5, 4), (2, 3, 7, 4)),
            ({"attn_mask": blind, "scale": 0.3}, (2, 5, 4), (2, 7, 4)),
            ({"attn_mask": torch.randn(2, 1, 1, 7)}, (2, 3, 5, 4), (2, 1, 7, 4)),
            ({"enable_gqa": True}, (2, 6, 5, 4), (2, 2, 7, 4)),
            ({}, (2, 2, 3, 5, 4), (2, 2, 3, 7, 4)),
        ):
            with self.subTest(options=list(options)):
                attend = Calls(lambda _, *qkv, o=options: F.scaled_dot_product_attention(*qkv, **o))
                self.check(attend, query, key, (*key[:-1], 9))

    def test_products_of_any_ranks(self):
        for left, right in (
            *(((4,), (4,)), ((4,), (4, 3)), ((2, 4), (4,)), ((4,), (2, 4, 3))),
            *(((2, 3, 4), (4, 5)), ((2, 1, 3, 1, 4), (3, 1, 4, 2)), ((3, 1), (1, 5))),
        ):
            with self.subTest(left=left, right=right):
                self.check(Calls(lambda _, a, b: a @ b), left, right)
                self.check(Calls(lambda m, a: a @ m.w, w=nn.Parameter(torch.randn(right))), left)
        product = Calls(lambda _, c, a, b: torch.baddbmm(c, a, b, beta=0.5, alpha=2))
        self.check(product, (3, 1), (2, 3, 4), (2, 4, 5))

    def test_embeddings_and_a_bad_index(self):
        plan = self.check(nn.Embedding(9, 4), torch.tensor([[8, 0, 3], [1, 1, 2]]))
        with self.fails("(RANGE|TORCH)", "index out of range"):
            self.c.plan_run(plan, [torch.tensor([[8, 0, 9], [1, 1, 2]])])
        self.c.plan_run(plan, [torch.zeros(2, 3, dtype=torch.int64)])
        self.assertEqual(self.count(plan, "EAGER_RUNS"), 1)

    def test_large_layers_on_several_threads(self):
        self.c.scope_set_threads(3)
        for rows in 1, 64:
            self.check(Calls(lambda _, a, b: a @ b / 30), (rows, 600), (600, 700))
        self.check(nn.Sequential(Residual(24), nn.Softsign(), nn.MaxPool2d(2)), (2, 24, 40, 40))
        self.check(nn.TransformerEncoderLayer(64, 4, 200, batch_first=True), (2, 70, 64))

    def test_zero_times_an_infinite_weight_is_nan(self):
        network = nn.Sequential(nn.ReLU(), nn.Linear(128, 128))
        x = torch.randn(32, 128) - 1
        self.check(network, x)
        network[1].weight[0, 0] = torch.inf
        self.check(network, x)

    def test_bfloat16_stays_near(self):
        network = nn.Sequential(nn.Linear(1024, 1024), nn.GELU(), nn.Linear(1024, 8))
        for x in torch.randn(1, 1024), torch.randn(40, 1024):
            plan = self.traced_plan(network, [x], precision=self.c.to_c("tch_dtype", "bfloat16"))
            self.assert_runs_as(plan, network, [x], rtol=0, atol=5e-3)


class RandomGraph(nn.Module):
    """Draws its operators as it runs, and the same ones each time."""

    STEPS = 14

    def __init__(self, seed):
        super().__init__()
        self.seed = seed

    def forward(self, *inputs):
        self.random = random.Random(self.seed)
        self.numbers = torch.Generator().manual_seed(self.seed)
        self.values = [x * 1 for x in inputs] + list(inputs)
        self.inputs = inputs
        kinds = [self.unary, self.binary, self.view, self.view, self.layer, self.layer, self.reduce]
        for _ in range(self.STEPS):
            x = self.random.choice(self.values[-3:] * 2 + self.values)
            y = self.random.choice([*kinds, self.write, self.join, self.resample])(x)
            if y.dim() > 0 and 0 < y.numel() < 5000:
                self.values.append(y)
        return (self.values[-1], *self.random.sample(self.values, 2))

    def weight(self, *shape):
        state = torch._C._get_tracing_state()
        torch._C._set_tracing_state(None)
        weight = torch.randn([int(size) for size in shape], generator=self.numbers) * 0.4
        torch._C._set_tracing_state(state)
        return weight

    def dim(self, x):
        return self.random.randrange(x.dim())

    def like(self, x):
        """Something that broadcasts to x."""
        shape = [int(size) for size in x.shape]
        peers = [y for y in self.values if [int(size) for size in y.shape] == shape]
        sizes = [size if self.random.random() < 0.4 else 1 for size in shape]
        return self.random.choice([*peers, *peers, self.weight(*sizes), x.mean(-1, keepdim=True)])

    def unary(self, x):
        functions = [torch.relu, torch.tanh, F.silu, torch.neg, torch.sin, F.gelu, F.hardswish]
        return self.random.choice([*functions, lambda x: 1 - x / 3, lambda x: x.clamp(-1, 1) ** 2])(
            x
        )

    def binary(self, x):
        functions = [torch.add, torch.add, torch.sub, torch.maximum, lambda a, b: a * b.tanh()]
        functions += [lambda a, b: b - a, lambda a, b: torch.add(b, a, alpha=0.5), torch.mul]
        return self.random.choice(functions)(x, self.like(x))

    def view(self, x):
        d, e = self.dim(x), self.dim(x)
        size = int(x.shape[d])
        views = [
            lambda: x.transpose(d, e),
            lambda: x.transpose(d, e).contiguous(),
            lambda: x.flatten(min(d, e), max(d, e)),
            lambda: x.narrow(d, size // 3, size - size // 3),
            lambda: x[(slice(None),) * d + (slice(None, None, 2),)],
            lambda: x.select(d, size - 1),
            lambda: x.reshape(-1, size),
            lambda: x.unflatten(d, (2, -1)) if size % 2 == 0 and x.dim() < 5 else x.clone(),
            lambda: x.unsqueeze(0).expand(2, *x.shape) if x.dim() < 5 else x.flip(d),
        ]
        return self.random.choice(views)()

    def layer(self, x):
        width, out = int(x.shape[-1]), self.random.choice([1, 4, 6, 17])
        if x.dim() in (3, 4) and self.random.random() < 0.7:
            size = self.random.choice([1, 3])
            weight = self.weight(out, x.shape[1], *[size] * (x.dim() - 2)) / size
            convolve = F.conv1d if x.dim() == 3 else F.conv2d
            y = convolve(x, weight, self.weight(out), self.random.choice([1, 1, 2]), size // 2)
            statistics = self.weight(out), self.weight(out).exp()
            return F.batch_norm(y, *statistics) if self.random.random() < 0.5 else y
        return F.linear(x, self.weight(out, width), self.weight(out))

    def resample(self, x):
        if x.dim() == 5:
            return F.max_pool3d(F.conv3d(x, self.weight(3, x.shape[1], 2, 1, 1), padding=1), 2)
        if x.dim() not in (3, 4):
            return torch.einsum("i...,ji->...j", x, self.weight(3, x.shape[0]))
        dims = x.dim() - 2
        spread = F.conv_transpose1d if dims == 1 else F.conv_transpose2d
        resamplings = [
            lambda: spread(x, self.weight(x.shape[1], 4, *[3] * dims), self.weight(4), 2, 1),
            lambda: F.interpolate(x, size=5, mode="linear" if dims == 1 else "bilinear"),
            lambda: F.pad(x, [1, 2] * dims, "replicate"),
            lambda: F.adaptive_avg_pool2d(x, 3),
            lambda: torch.einsum("ab...,ac...->c...b", x, x.tanh()),
        ]
        return self.random.choice(resamplings)()

    def reduce(self, x):
        d, e = self.dim(x), self.dim(x)
        reductions = [
            lambda: x.softmax(d),
            lambda: x.sum(d, keepdim=True),
            lambda: x.mean(list({d, e})),
            lambda: F.layer_norm(x, [int(x.shape[-1])], eps=0.1),
            lambda: x.cumsum(d),
            lambda: x.logcumsumexp(d),
            lambda: x.tanh().i0(),
            lambda: x.kthvalue(1, d).values,
            lambda: x.max(d).values,
            lambda: x.tanh() @ x.transpose(-1, -2).tanh() if x.dim() > 1 else x.abs(),
        ]
        return self.random.choice(reductions)()

    def write(self, x):
        shares_input = any(x._base is given or x is given for given in self.inputs)
        if shares_input or any(stride == 0 for stride in x.stride()):
            x = x.clone() if self.random.random() < 0.5 else torch.zeros_like(x.contiguous())
        part = x if self.random.random() < 0.5 else x.narrow(self.dim(x), 0, 1)
        writes = [
            lambda: part.add_(self.like(part).tanh()),
            lambda: part.copy_(self.like(part).sin()),
            lambda: part.relu_(),
            lambda: part.cos_(),
            lambda: part.atan_(),
            lambda: part.erfc_(),
            lambda: part.tanh_().i0_(),
            lambda: part.sin_().mul_(0.5).erfinv_(),
            lambda: part.fill_(0.5),
        ]
        self.random.choice(writes)()
        return x

    def join(self, x):
        other = self.like(x).expand_as(x)
        joins = [
            lambda: torch.cat([x, other], self.dim(x)),
            lambda: torch.stack([other, x], self.dim(x)) if x.dim() < 5 else x,
            lambda: F.pad(x, (1, 2)),
            lambda: x.masked_fill(self.weight(*x.shape) > 0, 0.25),
        ]
        return self.random.choice(joins)()


class RandomGraphs(PlanCase):
    SEEDS = range(300)

    def test_plans_agree_with_eager(self):
        steps = fallbacks = 0
        for seed in self.SEEDS:
            sizes = random.Random(seed)
            shape = [sizes.choice([1, 2, 3, 4, 8]) for _ in range(sizes.randint(2, 4))]
            graph = RandomGraph(seed)
            with self.subTest(seed=seed):
                plan = self.traced_plan(graph, [torch.randn(shape), torch.randn(shape)])
                inputs = [
                    torch.randn(shape),
                    torch.randn(shape[::-1]).permute(*range(len(shape))[::-1]),
                ]
                expected = graph(*[torch.empty(shape).copy_(x) for x in inputs])
                scale = max(1, *(float(x.abs().max()) for x in graph.values))
                results = self.c.plan_run(plan, inputs)
                assert_same(results, expected, rtol=NEAR["rtol"], atol=NEAR["atol"] * scale)
                self.assertEqual(self.count(plan, "EAGER_RUNS"), 0)
                steps += self.count(plan, "STEPS")
                fallbacks += self.count(plan, "FALLBACKS")
        self.assertGreater(steps, 5 * fallbacks)
        self.assertGreater(fallbacks, len(self.SEEDS) / 4)


# PyTorch 1.13 cannot run its own trace of such a call.
if IS_OLD:
    del Layers.test_several_results_given_by_out_are_all_written

"""The functions that Python builds from operators, nn.init and nn.utils, against Python's."""

import itertools
import math
from functools import partial

import layer_stand_ins as stand_ins
import torch
import torch.nn.functional as F
from harness import ROUNDING, assert_same
from layer_cases import batch, hidden
from layer_checks import LayerTest, constant, flatten
from torch import nn, randn, tensor
from torch.nn.utils import rnn

REDUCTIONS = ("none", "mean", "sum")


def plain_rows(x, y):
    """(C name, Python's function, arguments), where both take the same arguments."""
    yield "normalize", F.normalize, x
    yield "normalize_with", F.normalize, x, 1.5, 0, 4.0
    yield "softmin", F.softmin, x, 0
    yield "softsign", F.softsign, x
    yield "tanhshrink", F.tanhshrink, x
    yield "cross_entropy", F.cross_entropy, x, tensor([0, 3, 1, 1, 2])
    for d, training in itertools.product((1, 2, 3), (True, False)):
        yield f"dropout{d}d", getattr(F, f"dropout{d}d"), batch(d), 0.5, training
    for hard in (False, True):
        yield "gumbel_softmax", lambda x, t, h, d: F.gumbel_softmax(x, t, h, dim=d), x, 0.7, hard, 0
    for corners in (False, True):
        yield "affine_grid", F.affine_grid, randn(2, 2, 3), (2, 3, 4, 5), corners
        yield "affine_grid", F.affine_grid, randn(2, 3, 4), (2, 3, 4, 5, 2), corners
    yield "local_response_norm", F.local_response_norm, batch(2), 2, 0.5, 0.6, 2.0
    yield "functional_rms_norm", stand_ins.rms_norm, x, [4], y[0], 0.1
    yield "functional_rms_norm", stand_ins.rms_norm, x, [5, 4], None, None
    for reduction in REDUCTIONS:
        yield "gaussian_nll_loss", F.gaussian_nll_loss, x, y, y.abs(), True, 0.3, reduction
    for d in (1, 2, 3):
        for mode in ("constant", "reflect", "replicate", "circular"):
            value = 2.5 * (mode == "constant")
            yield "functional_pad", F.pad, batch(d), (1, 2, 3, 0, 2, 1)[: 2 * d], mode, value
    yield "grid_sample", F.grid_sample, batch(2), randn(2, 3, 5, 2)
    for d, mode, padding, corners in itertools.product(
        (2, 3), ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection"), (False, True)
    ):
        if (d, mode) != (3, "bicubic"):
            grid = randn(2, *(3,) * d, d)
            yield "grid_sample_with", F.grid_sample, batch(d), grid, mode, padding, corners
    name, (q, k, v) = "functional_scaled_dot_product_attention", randn(3, 2, 3, 5, 4)
    for rest in (
        (None, 0.0, False, None),
        (None, 0.3, True, 0.2),
        (~hidden(5, 5), 0.0, False, None),
        (constant(randn(2, 1, 5, 5)), 0.0, False, 2.0),
    ):
        yield name, stand_ins.attention, q, k, v, *rest


class Functions(LayerTest):
    def test_those_with_pythons_arguments(self):
        for name, reference, *arguments in plain_rows(*randn(2, 5, 4)):
            with self.subTest(name, arguments=[a for a in arguments if not torch.is_tensor(a)]):
                self.compare(getattr(self.c, name), reference, arguments)

    def test_unique(self):
        x = torch.randint(3, (9, 2))
        assert_same(self.c.unique(x), torch.unique(x))
        for rest in itertools.product([True], (False, True), (False, True), (None, 0)):
            assert_same(self.c.unique_with(x, *rest), flatten(torch.unique(x, *rest)))

    def test_loss_reductions(self):
        x, y, z = randn(3, 5, 4)
        classes, weight, chances = tensor([0, 3, 1, 1, 2]), constant(y[0].abs()), y.sigmoid()
        for r in REDUCTIONS:
            self.compare(
                lambda *a, r=r: self.c.cross_entropy_with(*a, 1, r, 0.1),
                partial(F.cross_entropy, ignore_index=1, reduction=r, label_smoothing=0.1),
                [x, classes, weight],
            )
            self.compare(
                lambda *a, r=r: self.c.multilabel_soft_margin_loss(*a, r),
                partial(F.multilabel_soft_margin_loss, reduction=r),
                [x, chances, weight],
            )
            self.compare(
                lambda *a, r=r: self.c.triplet_margin_with_distance_loss(*a, None, 2.0, True, r),
                partial(F.triplet_margin_with_distance_loss, margin=2.0, swap=True, reduction=r),
                [x, y, z],
            )
        for r, log in itertools.product((*REDUCTIONS, "batch_mean"), (False, True)):
            self.compare(
                lambda *a, r=r, log=log: self.c.functional_kl_div(*a, r, log),
                partial(F.kl_div, reduction=r.replace("_", ""), log_target=log),
                [x, constant(chances)],
            )

    def test_convolutions_with_each_padding_and_mode(self):
        for d, mode, padding in itertools.product(
            (1, 2, 3), ("zeros", "reflect", "replicate", "circular"), (2, "valid", "same")
        ):
            keywords = {"padding": padding, "padding_mode": mode, "groups": 2}
            keywords |= {"dilation": (1, 2, 1)[:d], "stride": 1 if padding == "same" else 2}
            layer = getattr(nn, f"Conv{d}d")(4, 6, (4, 3, 2)[:d], **keywords)
            with self.subTest(d=d, **keywords):
                self.compare(
                    lambda *a, d=d, k=keywords: self.call(f"functional_conv{d}d", a, k),
                    layer._conv_forward,
                    [batch(d), layer.weight, layer.bias],
                )

    def test_interpolate_in_all_seven_modes(self):
        blending = [(1, "linear"), (2, "bilinear"), (2, "bicubic"), (3, "trilinear")]
        others = itertools.product((1, 2, 3), ("nearest", "nearest-exact", "area"))
        for d, mode in (*blending, *others):
            x, size, scale = batch(d), (5, 13, 4)[:d], (1.7, 0.6, 1.3)[:d]
            assert_same(self.c.interpolate(x, [5], mode), F.interpolate(x, 5, mode=mode))
            for (size_, scale_, recompute), corners, antialias in itertools.product(
                ((size, None, None), (None, scale, None), (None, scale, True)),
                (None, True) if (d, mode) in blending else (None,),
                (False, True) if mode.startswith("bi") else (False,),
            ):
                arguments = [x, size_, scale_, mode, corners, recompute, antialias]
                with self.subTest(arguments=arguments[1:]):
                    ours = lambda *a: self.call("interpolate_with", a, {})  # noqa: E731
                    self.compare(ours, F.interpolate, arguments)

    def check_with_options(self, name, reference, arguments, **keywords):
        with self.subTest(name, **keywords):
            ours = lambda *a: self.call(name, a, keywords)  # noqa: E731
            self.compare(ours, partial(reference, **keywords), arguments)

    def test_pooling(self):
        for d, reference in enumerate((F.lp_pool1d, F.lp_pool2d, stand_ins.lp_pool3d), 1):
            self.check_with_options(f"lp_pool{d}d", reference, [batch(d), 2, 3], stride=2)
            pool, unpool = getattr(F, f"max_pool{d}d"), getattr(F, f"max_unpool{d}d")
            x = batch(d)
            assert_same(self.c.lp_pool1d(x.flatten(2), math.inf, [2], None), flat_max(x.abs()))
            assert_same(self.c.lp_pool1d(x.flatten(2), -math.inf, [2], None), -flat_max(-x.abs()))
            self.check_with_options(
                f"functional_max_unpool{d}d",
                lambda y, i, k, size, f=unpool, **rest: f(y, i, k, output_size=size, **rest),
                [*pool(x, 2, 3, return_indices=True), 2, list(x.shape[2:])],
                stride=3,
            )
        for d, sizes in itertools.product((2, 3), ((3, None), (None, 0.6))):
            self.check_with_options(
                f"functional_fractional_max_pool{d}d",
                partial(getattr(F, f"fractional_max_pool{d}d"), return_indices=True),
                [batch(d), 2, *(n and (n,) * d for n in sizes)],
            )

    def test_adaptive_pooling_can_keep_a_size(self):
        x = batch(2)
        for name in ("AdaptiveAvgPool2d", "AdaptiveMaxPool2d"):
            ours = self.c.module_forward(self.make(name, ((-1, 3),)), x)
            assert_same(ours, getattr(nn, name)((None, 3))(x))

    def test_cross_map_lrn_has_the_gradient_of_its_output(self):
        layer = self.make("CrossMapLRN2d", (3,), {"alpha": 0.5})
        x = randn(1, 5, 2, 1, dtype=torch.float64, requires_grad=True)
        self.assertTrue(torch.autograd.gradcheck(partial(self.c.module_forward, layer), x))

    def test_embeddings(self):
        rows, table = tensor([[1, 2, 8, 2], [0, 9, 2, 8]]), randn(10, 3)
        self.check_with_options("functional_embedding", F.embedding, [rows, table], padding_idx=-2)
        self.check_with_options(
            "functional_embedding_bag",
            lambda x, w, o, each, **rest: F.embedding_bag(x, w, o, per_sample_weights=each, **rest),
            [rows.flatten(), table, tensor([0, 3]), randn(8)],
            mode="sum",
            max_norm=1.0,
        )
        for name, freeze in itertools.product(("Embedding", "EmbeddingBag"), (True, False)):
            maker = "nn_embedding" + "_bag" * name.endswith("Bag") + "_from_pretrained"
            ours = self.call(maker, (table, freeze), {"padding_idx": 2})
            theirs = getattr(nn, name).from_pretrained(table, freeze, padding_idx=2)
            self.compare_modules(ours, theirs, [rows])
            self.assertEqual(self.c.module_parameter(ours, "weight").requires_grad, not freeze)
            self.assertFalse(table.requires_grad)

    def test_multi_head_attention_forward(self):
        for keywords in ({}, {"kdim": 3, "vdim": 3, "bias": False, "add_bias_kv": True}):
            layer = nn.MultiheadAttention(8, 2, 0.3, batch_first=True, **keywords)
            state = self.state_of(dict(layer.named_parameters()))
            options = {"dropout": 0.3, "batch_first": True}
            self.compare(
                lambda *x, state=state, o=options: self.c.multi_head_attention_forward(
                    x, state, 2, True, o
                ),
                layer,
                [randn(3, 5, 8), *randn(2, 3, 6, layer.kdim), hidden(3, 6)],
                layer.parameters(),
                layer.parameters(),
            )

    def test_square_subsequent_mask(self):
        expected = nn.Transformer.generate_square_subsequent_mask(4)
        assert_same(self.c.generate_square_subsequent_mask(4, None), expected)
        assert_same(self.c.generate_square_subsequent_mask(4, torch.float64), expected.double())

    def test_adaptive_softmax_log_prob_and_predict(self):
        self.seed(1)
        arguments, keywords = (16, 12, [3, 7]), {"div_value": 2.0}
        theirs = nn.AdaptiveLogSoftmaxWithLoss(*arguments, **keywords)
        ours, x = self.make("AdaptiveLogSoftmaxWithLoss", arguments, keywords), 5 * randn(40, 16)
        self.compare(partial(self.c.nn_adaptive_log_softmax_log_prob, ours), theirs.log_prob, [x])
        expected = theirs.predict(x)
        self.assertTrue(expected.min() < 3 and expected.max() >= 7)
        assert_same(self.c.nn_adaptive_log_softmax_predict(ours, x), expected)
        easy = x[theirs.head(x).argmax(1) < 3]
        assert_same(self.c.nn_adaptive_log_softmax_predict(ours, easy), theirs.predict(easy))


def flat_max(x):
    return F.max_pool1d(x.flatten(2), 2)


class PackedSequences(LayerTest):
    def test_pack_and_pad(self):
        x = randn(5, 5, 3)
        for lengths, first in itertools.product(([4, 4, 3, 1, 1], [2, 4, 1, 4, 3]), (False, True)):
            arguments = [x, tensor(lengths), first, lengths[0] == 4]
            self.compare(self.c.pack_padded_sequence, rnn.pack_padded_sequence, arguments)
            packed = rnn.pack_padded_sequence(*arguments)
            for rest in ((0.0, None), (2.5, 7)):
                self.compare(
                    lambda data, *rest, p=packed: self.c.pad_packed_sequence([data, *p[1:]], *rest),
                    lambda data, *rest, p=packed: rnn.pad_packed_sequence(
                        rnn.PackedSequence(data, *p[1:]), *rest
                    ),
                    [packed.data, first, *rest],
                )
            sequences = [randn(n, 2) for n in lengths]
            expected = rnn.pack_sequence(sequences, arguments[-1])
            assert_same(self.c.pack_sequence(sequences, arguments[-1]), expected)

    def test_recurrent_layers(self):
        keywords = {"num_layers": 2, "bidirectional": True}
        for mode, lengths, has_state in itertools.product(
            ("LSTM", "GRU", "RNN_TANH", "RNN_RELU"), ([4, 2, 1], [2, 1, 4]), (False, True)
        ):
            self.seed(2)
            packed = rnn.pack_sequence([randn(n, 5) for n in lengths], lengths[0] == 4)
            relu = {"nonlinearity": "relu"} if mode == "RNN_RELU" else {}
            self.seed(2)
            theirs = getattr(nn, mode.split("_")[0])(5, 4, **keywords, **relu)
            ours = self.call("nn_rnn_base", (mode, 5, 4), keywords)

            def run_theirs(data, *state, layer=theirs, p=packed):
                state = state if len(state) == 2 else (*state, None)[0]
                return layer(rnn.PackedSequence(data, *p[1:]), state)

            with self.subTest(mode, lengths=lengths, has_state=has_state):
                self.compare(
                    lambda data, *state, m=ours, p=packed: self.c.module_forward_packed(
                        m, [data, *p[1:]], state
                    ),
                    run_theirs,
                    [packed.data, *randn(has_state * (1 + (mode == "LSTM")), 4, 3, 4)],
                    self.c.module_parameters(ours),
                    theirs.parameters(),
                )


GAINS = ["linear", "conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d"]
GAINS += ["conv_transpose3d", "sigmoid", "tanh", "relu", "leaky_relu"]


class Initialisation(LayerTest):
    def check(self, name, shape, *arguments, **tolerance):
        with self.subTest(name, shape=shape, arguments=arguments):
            ours, theirs = (nn.Parameter(torch.full(shape, 9.0)) for _ in range(2))
            self.seed(5)
            getattr(nn.init, name)(theirs, *arguments)
            self.assertIs(getattr(self.c, f"init_{name}")(ours, *arguments), ours)
            assert_same(ours, theirs, **tolerance)

    def test_gains_and_fans(self):
        for name, slope in itertools.product(GAINS, (None, 0.3, 2)):
            expected = nn.init.calculate_gain(name, slope)
            self.assertEqual(self.c.init_calculate_gain(name, slope), expected)
        weight = torch.empty(2, 3, 5, 7)
        self.assertEqual([self.c.init_fan(weight, m) for m in ("fan_in", "fan_out")], [105, 70])

    def test_kaiming(self):
        for kind, shape, mode, name in itertools.product(
            ("uniform", "normal"), ((3, 7), (4, 3, 5)), ("fan_in", "fan_out"), GAINS
        ):
            self.check(f"kaiming_{kind}_", shape, 0.3, mode, name)

    def test_the_others(self):
        for shape in ((3, 7), (7, 3)):
            for name, *arguments in (
                ("constant_", 2.5),
                ("zeros_",),
                ("ones_",),
                ("eye_",),
                ("uniform_", -1.0, 3.0),
                ("normal_", 1.0, 3.0),
                ("sparse_", 0.4, 2.0),
            ):
                self.check(name, shape, *arguments)
        for shape in ((3, 7), (7, 3), (4, 3, 5), (0, 3)):
            for name in ("xavier_uniform_", "xavier_normal_", "orthogonal_"):
                self.check(name, shape, 1.5)
        for shape, groups in (((3, 5, 4), 1), ((6, 2, 3, 2), 2), ((4, 3, 3, 1, 5), 2)):
            self.check("dirac_", shape, groups)

    def test_trunc_normal(self):
        """PyTorch once drew in another way, so the distribution is checked too."""

        def mass_below(z):
            return torch.special.erfc(-z / math.sqrt(2)) / 2

        for mean, std, low, high in ((0, 1, -2, 2), (1, 0.5, -2, 0), (0, 2, -0.1, 0.3)):
            if torch.__version__ >= "2.14":
                self.check("trunc_normal_", (9, 11), mean, std, low, high, **ROUNDING)
        for mean, std, low, high in ((0, 1, -2, 2), (1, 0.5, -2, 0), (0, 1, -math.inf, -6)):
            self.seed(0)
            t = self.c.init_trunc_normal_(torch.empty(4000).double(), mean, std, low, high)
            ends = mass_below((tensor([low, high]).double() - mean) / std)
            ranks = (mass_below((t.sort().values - mean) / std) - ends[0]) / ends.diff()
            self.assertLess((ranks - torch.linspace(0, 1, 4000)).abs().max(), 0.03)
            self.assertTrue(low <= t.min() and t.max() <= high)


class Utilities(LayerTest):
    def twins(self):
        """Two equal lists of parameters, of which the last has no gradient."""
        lists = []
        for _ in range(2):
            torch.manual_seed(0)
            lists.append([nn.Parameter(randn(shape)) for shape in ((3, 4), (), (5,), (2,))])
            for parameter in lists[-1][:-1]:
                parameter.grad = torch.randn_like(parameter)
        return lists

    def test_clipping(self):
        for name, reference, *arguments in (
            ("clip_grad_norm_", nn.utils.clip_grad_norm_, 1.5),
            ("clip_grad_norm_", nn.utils.clip_grad_norm_, 100.0),
            ("clip_grad_norm_with_", nn.utils.clip_grad_norm_, 1.5, 1.0, True),
            ("clip_grad_norm_with_", nn.utils.clip_grad_norm_, 0.5, math.inf, False),
            ("clip_grad_value_", nn.utils.clip_grad_value_, 0.5),
        ):
            ours, theirs = self.twins()
            norm, expected = getattr(self.c, name)(ours, *arguments), reference(theirs, *arguments)
            if expected is not None:
                assert_same(norm, expected)
            assert_same([p.grad for p in ours], [p.grad for p in theirs])
        assert_same(self.c.clip_grad_norm_(ours[-1:], 1.0), tensor(0.0))

    def test_a_norm_that_is_not_finite(self):
        ours, before = self.twins()
        ours[1].grad.fill_(math.inf)
        with self.fails("RANGE", "not finite"):
            self.c.clip_grad_norm_with_(ours, 1.0, 2.0, True)
        assert_same(ours[0].grad, before[0].grad)

    def test_one_vector(self):
        ours, theirs = self.twins()
        assert_same(self.c.parameters_to_vector(ours), nn.utils.parameters_to_vector(theirs))
        vector = randn(20)
        self.c.vector_to_parameters(vector, ours)
        nn.utils.vector_to_parameters(vector, theirs)
        assert_same(ours, theirs)

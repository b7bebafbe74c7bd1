"""What all modules do, user modules and hooks among them; and what layers refuse."""

import copy
import ctypes
import math
import random

import torch
from harness import ROUNDING, Handle, Scope, assert_same, lib
from layer_checks import LayerTest
from torch import nn, randn, tensor


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
        self.register_buffer("shift", torch.ones(4))
        self.register_buffer("unsaved", torch.full((4,), 2.0), persistent=False)
        self.gain = nn.Parameter(torch.full((4,), 0.5))

    def forward(self, x):
        return x * self.unsaved + self.body(x + self.shift) * self.gain


def lent(s):
    scope = Scope.__new__(Scope)
    scope.s = s
    return scope


def put(c, results, position, value):
    ctypes.cast(results, ctypes.POINTER(ctypes.c_void_p))[position] = c.tensor_in(value)


def take(c, results, position):
    return c.tensor_out(ctypes.cast(results, ctypes.POINTER(ctypes.c_void_p))[position])


@lib.tch_forward_callback
def block_forward(s, module, x, output, context):
    c, module = lent(s), Handle(module)
    x = c.tensor_out(x)
    y = c.module_forward_child(module, "body", x + c.module_buffer(module, "shift"))
    put(
        c,
        output,
        0,
        x * c.module_buffer(module, "unsaved") + y * c.module_parameter(module, "gain"),
    )
    return True


NO_DESTRUCTOR = lib.tch_destructor()


class Networks(LayerTest):
    def block(self):
        c = self.c
        m = c.module_new("Block", block_forward, None, NO_DESTRUCTOR)
        body = c.nn_sequential([c.nn_linear(4, 4, None), c.nn_batch_norm1d(4, None)])
        c.module_register_module(m, "body", body)
        c.module_register_buffer(m, "shift", torch.ones(4), True)
        c.module_register_buffer(m, "unsaved", torch.full((4,), 2.0), False)
        c.module_register_parameter(m, "gain", torch.full((4,), 0.5))
        return m

    def twins(self):
        """A user's block that is used twice, between two layers whose weights are tied."""
        c = self.c
        self.seed(4)
        block = Block()
        theirs = nn.Sequential(nn.Linear(4, 4), block, nn.Tanh(), block, nn.Linear(4, 4))
        theirs[4].weight = theirs[0].weight
        block, first, last = self.block(), c.nn_linear(4, 4, None), c.nn_linear(4, 4, None)
        c.module_register_parameter(last, "weight", c.module_parameter(first, "weight"))
        return c.nn_sequential([first, block, c.nn_tanh(), block, last]), theirs

    def assert_alike(self, ours, theirs):
        c = self.c
        assert_same(self.weights(ours), dict(theirs.state_dict()), **ROUNDING)
        for listed, expected in (
            (c.module_named_parameters(ours), theirs.named_parameters()),
            (c.module_named_buffers(ours), theirs.named_buffers()),
        ):
            assert_same(self.state_dict(listed), dict(expected), **ROUNDING)
        self.assertEqual(
            [(p.requires_grad, p.grad is None) for p in c.module_parameters(ours)],
            [(p.requires_grad, p.grad is None) for p in theirs.parameters()],
        )
        self.assertEqual(
            [
                (path, c.module_name(m), c.module_training(m))
                for path, m in zip(c.module_paths(ours), c.module_modules(ours))
            ],
            [(path, type(m).__name__, m.training) for path, m in theirs.named_modules()],
        )

    def test_a_user_module_with_sharing(self):
        ours, theirs = self.twins()
        self.compare_modules(ours, theirs, [randn(6, 4)])
        self.assert_alike(ours, theirs)

    def test_a_clone_has_weights_of_its_own_and_the_same_sharing(self):
        ours, theirs = self.twins()
        self.c.module_set_training(self.c.module_child(ours, "1.body.1"), False)
        self.c.module_set_requires_grad(self.c.module_child(ours, "1.body"), False)
        theirs[1].body[1].eval()
        theirs[1].body.requires_grad_(False)
        clone = self.c.module_clone(ours)
        for t in self.weights(ours).values():
            t.zero_()
        self.assert_alike(clone, copy.deepcopy(theirs))
        self.compare_modules(clone, theirs, [randn(6, 4)])

    def test_freezing_and_dropping_gradients(self):
        (ours, theirs), x = self.twins(), randn(6, 4)
        self.c.module_set_requires_grad(self.c.module_child(ours, "1"), False)
        theirs[1].requires_grad_(False)
        self.c.module_forward(ours, x).sum().backward()
        theirs(x).sum().backward()
        self.assert_alike(ours, theirs)
        self.c.module_set_requires_grad(ours, True)
        self.c.module_zero_grad(ours)
        theirs.requires_grad_(True).zero_grad(set_to_none=True)
        self.assert_alike(ours, theirs)

    def test_a_new_dtype_keeps_the_parameters_and_converts_their_gradients(self):
        (ours, theirs), x = self.twins(), randn(6, 4)
        self.c.module_forward(ours, x).sum().backward()
        theirs(x).sum().backward()
        before = self.c.module_parameters(ours)
        self.c.module_to_dtype(ours, torch.float64)
        self.assert_alike(ours, theirs.double())
        assert_same([p.grad for p in before], [p.grad for p in theirs.parameters()], **ROUNDING)
        self.assertEqual(list(map(id, before)), list(map(id, self.c.module_parameters(ours))))
        self.compare_modules(ours, theirs, [x.double()])

    def test_another_device_keeps_the_sharing(self):
        ours, theirs = self.twins()
        self.c.module_to_device(ours, "meta")
        self.assertEqual({t.device.type for t in self.weights(ours).values()}, {"meta"})
        self.assertTrue(self.c.module_buffer(ours, "1.unsaved").is_meta)
        flags = [p.requires_grad for p in self.c.module_parameters(ours)]
        self.assertEqual(flags, [True for _ in theirs.parameters()])

    def test_a_failed_move_changes_nothing(self):
        ours, theirs = self.twins()
        unconvertible = torch.empty(1).expand(2**48)
        self.c.module_register_buffer(self.c.module_child(ours, "4"), "vast", unconvertible, False)
        with self.fails("MEMORY", ""):
            self.c.module_to_dtype(ours, torch.float64)
        assert_same(self.weights(ours), dict(theirs.state_dict()))

    def test_loading(self):
        ours, theirs = self.twins()
        new = {name: t + 1 for name, t in theirs.state_dict().items()}
        wrong = new | {"1.gain": randn(5), "spare": randn(1)}
        del wrong["0.bias"]
        listed = r"missing: 0.bias\s+wrong shape: 1.gain is \[5\], not \[4\]\s+unexpected: spare"
        with self.fails("ARGUMENT", listed):
            self.c.module_load_state(ours, self.state_of(wrong))
        with self.fails("ARGUMENT", "wrong shape: 1.gain"):
            self.c.module_load_partial_state(ours, self.state_of(wrong))
        self.assert_alike(ours, theirs)

        wrong["1.gain"] = new["1.gain"].double()
        self.assertEqual(self.c.module_load_partial_state(ours, self.state_of(wrong)), ["0.bias"])
        theirs.load_state_dict(wrong, strict=False)
        self.assert_alike(ours, theirs)
        old = {name: t for name, t in new.items() if "num_batches" not in name}
        self.c.module_load_state(ours, self.state_of(old))
        theirs.load_state_dict(theirs.state_dict() | old)
        self.assert_alike(ours, theirs)

    def test_summary(self):
        ours, _ = self.twins()
        self.c.nn_append(ours, self.c.nn_embedding(1000, 1200, None))
        self.c.module_set_requires_grad(self.c.module_child(ours, "5"), False)
        self.c.module_remove(ours, "3")
        self.assertEqual(
            self.c.module_summary(ours).splitlines(),
            [
                "Module                  Parameters",
                "Sequential               1,200,056",
                "  0: Linear                     20  weight [4, 4], bias [4]",
                "  1: Block                      32  gain [4]",
                "    body: Sequential            28",
                "      0: Linear                 20  weight [4, 4], bias [4]",
                "      1: BatchNorm1d             8  weight [4], bias [4]",
                "  2: Tanh                        0",
                "  4: Linear                      4  weight [4, 4] shared, bias [4]",
                "  5: Embedding           1,200,000  weight [1000, 1200] frozen",
                "Trainable                       56",
            ],
        )

    def test_containers(self):
        c, tensors = self.c, [randn(2), randn(3)]
        self.seed(0)
        theirs = nn.ModuleDict(
            {
                "z": nn.ModuleList([nn.Linear(1, 2)]).append(nn.PReLU()),
                "list": nn.ParameterList(map(nn.Parameter, tensors)),
                "dict": nn.ParameterDict(zip("ba", map(nn.Parameter, tensors))),
            }
        )
        layers = c.nn_module_list([c.nn_linear(1, 2, None)])
        c.nn_append(layers, c.nn_prelu(None))
        others = [c.nn_parameter_list(tensors), c.nn_parameter_dict("ba", copy.deepcopy(tensors))]
        ours = c.nn_module_dict(["z", "list", "dict"], [layers, *others])
        self.assert_alike(ours, theirs)
        self.assertEqual(c.module_child_names(ours), list(theirs))
        names = [c.module_name(m) for m in c.module_children(ours)]
        self.assertEqual(names, ["ModuleList", "ParameterList", "ParameterDict"])
        c.module_remove(ours, "list")
        del theirs["list"]
        self.assert_alike(ours, theirs)

    def test_a_sequential_passes_on_as_many_outputs_as_are_needed(self):
        c, x = self.c, randn(5, 2, 4)
        self.seed(0)
        lstm, linear = nn.LSTM(4, 3), nn.Linear(3, 2)
        net = c.nn_sequential([c.nn_lstm(4, 3, None), c.nn_sequential([c.nn_linear(3, 2, None)])])
        state = tuple(randn(2, 1, 2, 3))
        expected = linear(lstm(x, state)[0])
        assert_same(c.module_forward_many(net, [x, *state]), [expected], **ROUNDING)
        pool = c.nn_max_pool1d([2], {"return_indices": True})
        net = c.nn_sequential([pool, c.nn_sequential([]), c.nn_max_unpool1d([2], None)])
        assert_same(
            c.module_forward(net, x), nn.MaxUnpool1d(2)(*nn.MaxPool1d(2, return_indices=True)(x))
        )

    def test_hooks_inside_a_transformer_layer(self):
        @lib.tch_forward_pre_hook
        def before(s, module, inputs, count, context):
            put(lent(s), inputs, 0, take(lent(s), inputs, 0) * context)
            return True

        @lib.tch_forward_hook
        def after(s, module, inputs, outputs, count, context):
            c = lent(s)
            put(c, outputs, 0, take(c, outputs, 0) * context + take(c, inputs.data, 0).mean())
            return True

        self.seed(0)
        theirs = nn.TransformerEncoderLayer(4, 2, 6)
        ours = self.make("TransformerEncoderLayer", (4, 2), {"dim_feedforward": 6})
        linear, hooks = self.c.module_child(ours, "linear2"), []
        for k in (2, 3):
            for kind, hook, twin in (
                ("forward_pre_hook", before, lambda m, x, k=k: x[0] * k),
                ("forward_hook", after, lambda m, x, y, k=k: y * k + x[0].mean()),
            ):
                number = getattr(self.c, f"module_register_{kind}")(linear, hook, k, NO_DESTRUCTOR)
                hooks.append((number, getattr(theirs.linear2, f"register_{kind}")(twin)))
        self.compare_modules(self.c.module_clone(ours), theirs, [randn(3, 2, 4)])
        for number, handle in hooks[1:3]:
            self.c.module_remove_hook(linear, number)
            handle.remove()
        self.compare_modules(ours, theirs, [randn(3, 2, 4)])

    def test_a_transformer_with_an_activation_callback_and_a_custom_encoder(self):
        @lib.tch_activation_callback
        def sine(s, variant, x, output, context):
            put(lent(s), output, 0, lent(s).tensor_out(x).sin())
            return True

        activation = self.c.variant_new(lib.TCH_VARIANT_TRANSFORMER_ACTIVATION)
        self.c.variant_put_callback(activation, sine, None, NO_DESTRUCTOR)
        small = {"dim_feedforward": 6, "num_decoder_layers": 1}
        self.seed(0)
        encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 1, 5), 1)
        theirs = nn.Transformer(4, 2, **small, activation=torch.sin, custom_encoder=encoder)
        layer = self.make("TransformerEncoderLayer", (4, 1), {"dim_feedforward": 5})
        custom = {"custom_encoder": self.c.nn_transformer_encoder(layer, 1, None)}
        ours = self.make("Transformer", (4, 2), small | custom | {"activation": activation})
        self.c.variant_put_tag(activation, "relu")
        self.compare_modules(ours, theirs, list(randn(2, 3, 2, 4)))

    def test_random_edits_keep_pythons_names_and_order(self):
        """Each step puts a module or a parameter, new or shared, into any module."""
        c, chance = self.c, random.Random(0)
        pairs = [(c.nn_module_list([]), nn.ModuleList())]
        for _ in range(150):
            ours, theirs = chance.choice(pairs)
            if chance.random() < 0.4:
                name = chance.choice("pqr")
                parameter = chance.choice([nn.Parameter(randn(1)), *pairs[0][1].parameters()][:3])
                c.module_register_parameter(ours, name, parameter)
                theirs.register_parameter(name, parameter)
                continue
            if len(pairs) < 12:
                pairs.append((c.nn_module_list([]), nn.ModuleList()))
            name, (child, twin) = chance.choice("abc"), chance.choice(pairs)
            if any(theirs is inner for inner in twin.modules()):
                with self.fails("ARGUMENT", "cannot contain itself"):
                    c.module_register_module(ours, name, child)
            else:
                c.module_register_module(ours, name, child)
                theirs.add_module(name, twin)
        for ours, theirs in pairs:
            self.assert_alike(c.module_clone(ours), theirs)


CONV, RECURRENT, HEADS = (4, 4, 3), (4, 4), (8, 2)
WRONG_OPTIONS = [
    ("Linear", (-1, 2), {}, "'in' must be from 0 to"),
    ("Linear", (1, 2), {"dtype": torch.int64}, "'dtype' must be a floating-point or complex"),
    ("Conv2d", (4, 4, (1, 2, 3)), {}, "'kernel' needs one integer for all dimensions or 2"),
    ("Conv2d", CONV, {"stride": 0}, "'stride' must be from 1 to"),
    ("Conv2d", CONV, {"dilation": 0}, "'dilation' must be from 1 to"),
    ("Conv2d", CONV, {"padding": -1}, "'padding' must be from 0 to"),
    ("Conv2d", CONV, {"groups": 3}, "'groups' .3. must divide"),
    ("Conv2d", CONV, {"padding": "same", "stride": 2}, "kSame needs a stride of 1"),
    ("Conv3d", CONV, {"padding_mode": "border"}, "kZeros, kReflect, kReplicate or kCircular"),
    ("ConvTranspose1d", CONV, {"output_padding": -1}, "'output_padding' must be from 0"),
    ("ConvTranspose1d", CONV, {"groups": 0}, "'groups' must be from 1"),
    ("Fold", (0, 2), {}, "'output_size' must be from 1"),
    ("MaxPool2d", (0,), {}, "'kernel' must be from 1"),
    ("MaxUnpool2d", (2,), {"stride": -1}, "'stride' must be from 0"),
    ("AvgPool1d", (2,), {"divisor_override": 2}, "'divisor_override' must be 0"),
    ("LPPool1d", (0, 2), {}, "'norm_type' must be above or below 0"),
    ("AdaptiveAvgPool2d", (-2,), {}, "'size' must be from -1"),
    ("FractionalMaxPool2d", (2,), {}, "exactly one of 'output_size' and 'output_ratio'"),
    ("FractionalMaxPool2d", (2,), {"output_ratio": 1.5}, "'output_ratio' must be below 1"),
    ("BatchNorm1d", (2,), {"eps": math.nan}, "'eps' must be at least 0"),
    ("BatchNorm1d", (2,), {"momentum": 2}, "'momentum' must be from 0 to 1"),
    ("InstanceNorm1d", (2,), {"momentum": 1j}, "'momentum' must be a real number or TCH_NONE"),
    ("LayerNorm", ([],), {}, "'shape' needs from 1 to 16 integers"),
    ("GroupNorm", (3, 4), {}, "'groups' .3. must divide 'channels'"),
    ("LocalResponseNorm", (0,), {}, "'size' must be from 1"),
    ("GELU", (), {"approximate": "fast"}, '\'approximate\' must be "none" or "tanh"'),
    ("CELU", (), {"alpha": 0}, "'alpha' must be above or below 0"),
    ("Hardtanh", (), {"max_val": -2}, "'max_val' must be above -1"),
    ("RReLU", (), {"upper": 0.1}, "'upper' must be at least 0.125"),
    ("Softshrink", (), {"lambd": -1}, "'lambd' must be at least 0"),
    ("PReLU", (), {"num_parameters": 0}, "'num_parameters' must be from 1"),
    ("Dropout2d", (1.5,), {}, "'p' must be from 0 to 1"),
    ("PixelShuffle", (0,), {}, "'factor' must be from 1"),
    ("Unflatten", (0, []), {}, "'sizes' needs at least one"),
    ("Upsample", (), {"size": 2, "mode": "area"}, "'mode' must be kNearest, kLinear, .* not kArea"),
    ("Upsample", (), {"size": 2, "align_corners": True}, "'align_corners' is not for"),
    ("Upsample", (), {"scale_factor": 0}, "'scale_factor' must be above 0"),
    ("ZeroPad2d", ((1, 2),), {}, "'padding' needs one integer for all dimensions or 4"),
    ("Embedding", (5, 2), {"padding_idx": 5}, "'padding_idx' must be from -5 to 4"),
    ("Embedding", (5, 2), {"max_norm": -1}, "'max_norm' must be at least 0"),
    ("EmbeddingBag", (5, 2), {"mode": "none"}, "'mode' must be kSum, kMean or kMax"),
    ("EmbeddingBag", (5, 2), {"mode": "max", "sparse": True}, "'sparse' are not for mode kMax"),
    ("RNN", RECURRENT, {"nonlinearity": "gelu"}, "'nonlinearity' must be kTanh or kReLU"),
    ("GRUCell", RECURRENT, {"nonlinearity": "relu"}, "'nonlinearity' must be kTanh for"),
    ("GRU", RECURRENT, {"proj_size": 2}, "'proj_size' must be 0 except for an LSTM"),
    ("LSTM", RECURRENT, {"proj_size": 4}, "'proj_size' must be from 0 to 3"),
    ("LSTM", RECURRENT, {"num_layers": 2**30}, "'num_layers' must be from 1 to 10000"),
    ("LSTM", RECURRENT, {"dropout": -0.1}, "'dropout' must be from 0 to 1"),
    ("MultiheadAttention", (8, 3), {}, "'heads' must divide 8"),
    ("MultiheadAttention", HEADS, {"kdim": -1}, "'kdim' must be from 0"),
    ("TransformerEncoderLayer", HEADS, {"dropout": 2}, "'dropout' must be from 0 to 1"),
    ("Transformer", HEADS, {"dim_feedforward": 0}, "'dim_feedforward' must be from 1"),
    ("Transformer", HEADS, {"num_decoder_layers": -1}, "'num_decoder_layers' must be from 0"),
    ("MSELoss", (), {"reduction": "batchmean"}, "'reduction' must be kNone, kMean or kSum"),
    ("KLDivLoss", (), {"reduction": "max"}, "must be kNone, kBatchMean, kSum or kMean"),
    ("HuberLoss", (), {"delta": 0}, "'delta' must be above 0"),
    ("CrossEntropyLoss", (), {"label_smoothing": 2}, "'label_smoothing' must be from 0 to 1"),
    ("MultiMarginLoss", (), {"p": 3}, "'p' must be 1 or 2"),
    ("TripletMarginLoss", (), {"margin": 0}, "'margin' must be above 0"),
    ("AdaptiveLogSoftmaxWithLoss", (4, 9, [3, 3]), {}, "'cutoffs' must be .* from 1 to 8"),
    ("AdaptiveLogSoftmaxWithLoss", (4, 9, [3]), {"div_value": 0}, "'div_value' must be above 0"),
]

X, Q, ROWS = randn(2, 3, 4), randn(2, 3, 8), tensor([[1, 2]])
WRONG_INPUTS = [
    ("ReLU", (), [X, X], "ReLU takes at most 1 input, not 2"),
    ("MSELoss", (), [X], "MSELoss needs 2 inputs, and number 2 is missing"),
    ("MSELoss", (), [None, X], "number 1 is missing"),
    ("BCELoss", (), [X, X[0]], r"'target' must have shape \[2, 3, 4\], not \[3, 4\]"),
    ("GaussianNLLLoss", (), [X, X, -X.abs()], "'var' has an element below 0"),
    ("BatchNorm2d", (3,), [X], "'input' needs 4 dimensions, not 3"),
    ("BatchNorm1d", (4,), [X[0, :1]], "more than one value in each channel"),
    ("InstanceNorm1d", (3,), [X[..., :1]], "more than one value in each channel"),
    ("RMSNorm", ([3],), [X], r"must end in \[3\], but is \[2, 3, 4\]"),
    ("Dropout3d", (0.5,), [X], "'input' needs 4 or 5 dimensions"),
    ("ConvTranspose1d", (3, 3, 2), [X, tensor([9])], "'output_size' must be from 5 to 5, not 9"),
    ("MaxUnpool1d", (2,), [X, X.long(), tensor([20])], "'output_size' must be from 7 to 9"),
    ("MaxUnpool1d", (2,), [X, X.long(), tensor([8.0])], "'output_size' must hold integers"),
    ("EmbeddingBag", (5, 2), [ROWS[0]], "needs 'offsets'"),
    ("EmbeddingBag", (5, 2), [ROWS, None, ROWS.float()], "only for mode kSum"),
    ("LSTM", (5, 4), [X], "the last dimension of 'input' must be 5, not 4"),
    ("LSTM", RECURRENT, [X, X, X], r"'h_0' must have shape \[1, 3, 4\]"),
    ("LSTM", RECURRENT, [X, X[:1]], "both parts of its state"),
    ("GRU", RECURRENT, [X[0], None, tensor([1, 2])], "'batch_sizes' must be above 0, never rise"),
    ("GRU", RECURRENT, [X[0], None, tensor([2])], "add up to the length"),
    ("LSTMCell", RECURRENT, [X[0], X[0], X[0, 0]], r"'c_0' must have shape \[3, 4\]"),
    ("MultiheadAttention", HEADS, [Q, Q, Q[:1]], "'key' and 'value' need the same length"),
    ("MultiheadAttention", HEADS, [Q, Q[0], Q], "'key' needs 3 dimensions"),
    ("MultiheadAttention", HEADS, [Q, Q, Q, X[0]], r"'key_padding_mask' must have shape \[3, 2\]"),
    ("MultiheadAttention", HEADS, [Q, Q, Q, None, X], r"'attn_mask' must have shape \[6, 2, 2\]"),
    ("TransformerEncoderLayer", HEADS, [Q, torch.eye(2).long()], "must be boolean or floating"),
    ("AdaptiveLogSoftmaxWithLoss", (4, 9, [3]), [X[0, :1], tensor([9])], "classes from 0 to 8"),
]

WRONG_CALLS = [
    ("interpolate", (X, [2], "zeros"), "'mode' must be kNearest, .* or kNearestExact"),
    ("interpolate", (X, [2], "bilinear"), "kBilinear is not for an input with 3 dimensions"),
    ("interpolate_with", (X, [2], [2.0], "nearest", 0, 0, 0), "exactly one of 'size' and"),
    ("interpolate_with", (X, [2], None, "linear", 0, 0, 1), "'antialias' is not for mode kLinear"),
    ("grid_sample_with", (X, X, "bilinear", "reflect", 0), "kZeros, kBorder or kReflection"),
    ("functional_pad", (X, [1, 1], "zeros", 0), "kConstant, kReflect, kReplicate or kCircular"),
    ("affine_grid", (X, [2, 1, 4, 4], 0), r"'theta' must have shape \[2, 2, 3\]"),
    ("gumbel_softmax", (X, 0, 0, 0), "'tau' must be above 0"),
    ("init_calculate_gain", ("gelu", None), "'nonlinearity' must be kLinear, kConv1D"),
    ("init_kaiming_normal_", (X, 0, "mean", "relu"), "'mode' must be kFanIn or kFanOut"),
    ("init_xavier_normal_", (X[0, 0], 1), "two dimensions or more"),
    ("init_trunc_normal_", (X, 0, 1, 2, 2), "'high' must be above 2"),
    ("init_sparse_", (X[0], 2, 1), "'sparsity' must be from 0 to 1"),
    ("init_dirac_", (X, 3), "'groups' must divide 2"),
    ("init_eye_", (X,), "'t' needs 2 dimensions"),
    ("clip_grad_norm_", ([X], -1), "'max_norm' must be at least 0"),
    ("vector_to_parameters", (X[0, 0], [X]), r"'vector' must have shape \[24\]"),
    ("pack_padded_sequence", (X, tensor([3, 1, 1]), 0, 1), "'lengths' must be from 1 to 2, not 3"),
    ("pack_padded_sequence", (X, tensor([1, 2, 1]), 0, 1), "'lengths' must not rise"),
    ("pack_padded_sequence", (X, tensor([1]), 0, 1), "1 lengths for 3 sequences"),
    ("pad_packed_sequence", ([X, tensor([1, 1]), None, None], 0, 0, 1), "'total_length' must be"),
    ("nn_parameter_dict", ("aa", [randn(1), randn(1)]), 'the name "a" comes twice'),
    ("nn_parameter_dict", (["a.b"], [randn(1)]), "has a dot"),
    ("nn_parameter_dict", (["\x1b[2J"], [randn(1)]), "has a control character"),
    ("nn_parameter_list", ([randn(1, requires_grad=True) * 2],), "detach it first"),
]


class Refusals(LayerTest):
    def refuses(self, text):
        return self.fails("(ARGUMENT|RANGE|TYPE)", text)

    def test_wrong_options(self):
        for *layer, text in WRONG_OPTIONS:
            with self.subTest(layer), self.refuses(text):
                self.make(*layer)

    def test_wrong_inputs(self):
        for name, arguments, inputs, text in WRONG_INPUTS:
            layer = self.make(name, arguments)
            with self.subTest(name), self.refuses(text):
                self.c.module_forward_many(layer, inputs)

    def test_wrong_calls(self):
        before = X.clone()
        for name, arguments, text in WRONG_CALLS:
            with self.subTest(name), self.refuses(text):
                getattr(self.c, name)(*arguments)
        assert_same(X, before)

    def test_wrong_members(self):
        c = self.c
        lstm = c.nn_lstm(4, 4, None)
        net = c.nn_sequential([lstm])
        for name, arguments, text in (
            ("module_child", (net, "0.x"), 'Sequential has no child named "0.x"'),
            ("module_buffer", (net, "0.bias_ih_l0"), "has no buffer named"),
            ("module_register_buffer", (net, "0", X, True), "already the name of a child"),
            ("module_remove", (lstm, "bias_ih_l0"), "can be replaced, but not removed"),
            ("module_remove_hook", (lstm, 1), "has no hook 1"),
            ("module_to_dtype", (net, torch.int32), "must be a floating-point or complex"),
            ("module_forward", (c.nn_module_list([]), X), "a ModuleList has no forward pass"),
            ("module_forward_packed", (net, [X] * 4, []), "must be an RNN, an LSTM or a GRU"),
            ("nn_append", (lstm, net), "must be a Sequential or a ModuleList"),
        ):
            with self.subTest(name), self.refuses(text):
                getattr(c, name)(*arguments)
        c.module_register_parameter(lstm, "weight_hh_l0", randn(16, 2))
        with self.refuses(r"'weight_hh_l0' must have shape \[16, 4\]"):
            c.module_forward(net, X)

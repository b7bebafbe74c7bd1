"""Cases of each layer: (class, arguments, keywords, inputs[, how Python runs it, only for C])."""

import torch
from layer_checks import constant
from torch import randn, tensor

torch.manual_seed(0)
DOUBLE = {"dtype": torch.float64}
SPATIAL = {1: (9,), 2: (8, 9), 3: (6, 7, 8)}


def batch(dims, channels=4):
    return randn(2, channels, *SPATIAL[dims])


def variants(name, arguments, inputs, *keyword_sets, **more):
    """The defaults, and then each set of keywords."""
    for keywords in ({}, *keyword_sets):
        yield name, arguments, keywords, inputs, *more.values()


def linear():
    yield "Identity", (), {}, [randn(3)]
    for x in (randn(5), randn(2, 5), randn(3, 7, 5), randn(5, 9).t()):
        yield from variants("Linear", (5, 3), [x], {"bias": False})
    yield "Linear", (5, 3), DOUBLE, [randn(6, 5).double()]
    yield from variants("Bilinear", (5, 4, 3), [randn(2, 5), randn(2, 4)], {"bias": False})


def convolution():
    for d in (1, 2, 3):
        name, uneven = f"Conv{d}d", (4, 3, 2)[:d]
        other = {"stride": (2, 1, 3)[:d], "dilation": 2, "groups": 2, "bias": False, "padding": 1}
        yield from variants(name, (4, 6, 3), [batch(d)], other)
        yield name, (4, 6, 3), DOUBLE, [batch(d)[0].double()]
        for mode in ("zeros", "reflect", "replicate", "circular"):
            for padding in ((2, 0, 1)[:d], "valid", "same"):
                keywords = {"padding": padding, "padding_mode": mode, "dilation": (1, 2, 1)[:d]}
                yield name, (4, 2, uneven), keywords, [batch(d)]
        name = f"ConvTranspose{d}d"
        yield from variants(name, (4, 6, uneven), [batch(d)], other | {"output_padding": 1})
        size = tensor([2 * n + 2 for n in SPATIAL[d]])
        yield name, (4, 2, 3), {"stride": 2}, [batch(d), size], lambda m, x, n: m(x, n.tolist())
    other = {"stride": (2, 1), "padding": (1, 0), "dilation": (1, 2)}
    yield from variants("Unfold", ((2, 3),), [batch(2)], other)
    yield "Fold", ((4, 5), 2), {}, [randn(2, 12, 12)]
    yield "Fold", ((4, 5), 2), other, [randn(2, 12, 9)]


def pooling():
    with_indices = {"return_indices": True}
    for d in (1, 2, 3):
        x, kernel = [batch(d)], (3, 2, 2)[:d]
        other = {"stride": (2, 3, 1)[:d], "ceil_mode": True}
        padded = other | {"padding": 1}
        yield from variants(f"MaxPool{d}d", (kernel,), x, padded | {"dilation": 2}, with_indices)
        divisor = {"divisor_override": 5} if d > 1 else {}
        unpadded = padded | {"count_include_pad": False}
        yield from variants(f"AvgPool{d}d", (kernel,), x, padded, unpadded, divisor)
        yield from variants(f"LPPool{d}d", (2, 3), x, other)
        for size in (3, (4, 2, 5)[:d]):
            yield f"AdaptiveAvgPool{d}d", (size,), {}, x
            yield f"AdaptiveMaxPool{d}d", (size,), {}, x, always_with_indices
        for keywords in ({}, {"stride": 3, "padding": 1}):
            pool = getattr(torch.nn, f"MaxPool{d}d")(2, **keywords, **with_indices)
            pooled = list(pool(randn(2, 3, *(7,) * d)))
            if not keywords:
                yield f"MaxUnpool{d}d", (2,), {}, [p[0] for p in pool(randn(2, 3, *(6,) * d))]
            sized = [*pooled, tensor([2, 3] + [7] * d)]
            yield f"MaxUnpool{d}d", (2,), keywords, sized, lambda m, x, i, n: m(x, i, n.tolist())
    for d in (2, 3):
        for keywords in ({"output_size": (3, 4, 2)[:d]}, {"output_ratio": 0.5}):
            yield f"FractionalMaxPool{d}d", (2,), keywords, [batch(d)], always_with_indices


def always_with_indices(layer, x):
    layer.return_indices = True
    return layer(x)


def normalisation():
    sets = [{"eps": 0.1, "momentum": 0.3}, {"affine": False, "track_running_stats": False}]
    sets += [{"affine": True, "track_running_stats": True}, {"affine": True, "bias": False}]
    for d in (1, 2, 3):
        yield from variants(f"BatchNorm{d}d", (4,), [batch(d)], *sets, {"momentum": None})
        yield from variants(f"InstanceNorm{d}d", (4,), [batch(d)], *sets)
        yield f"InstanceNorm{d}d", (4,), DOUBLE | sets[2], [batch(d)[0].double()]
        yield from variants("LocalResponseNorm", (d + 1,), [batch(d, 6)], RESPONSE)
    yield "BatchNorm1d", (4,), DOUBLE, [randn(5, 4).double()]
    for shape in ([9], [8, 9]):
        plain = {"eps": 0.1, "elementwise_affine": False}
        yield from variants("LayerNorm", (shape,), [batch(2)], plain, {"bias": False})
        yield from variants("RMSNorm", (shape,), [batch(2)], plain)
    yield "RMSNorm", ([9],), DOUBLE, [batch(1).double() * 1e-8]
    sets = [{"eps": 0.1, "affine": False}, {"bias": False}]
    yield from variants("GroupNorm", (2, 4), [batch(2)], *sets)
    for size in (1, 3, 4, 5, 15):
        # PyTorch's own gradient of it is wrong, so ours is checked numerically elsewhere.
        yield from variants("CrossMapLRN2d", (size,), [constant(batch(2, 6))], RESPONSE)


RESPONSE = {"alpha": 0.5, "beta": 0.6, "k": 2.0}


def activation():
    x = [4 * batch(2)]
    plain = "ReLU ReLU6 SELU SiLU Mish Sigmoid LogSigmoid Hardsigmoid Hardswish Tanh Tanhshrink"
    for name in f"{plain} Softsign Softmax2d".split():
        yield name, (), {}, x
    for name, keywords in {
        "GELU": {"approximate": "tanh"},
        "ELU": {"alpha": 0.3},
        "CELU": {"alpha": 0.3},
        "LeakyReLU": {"negative_slope": 0.3},
        "RReLU": {"lower": 0.3, "upper": 0.6},
        "Hardshrink": {"lambd": 2.0},
        "Softshrink": {"lambd": 2.0},
        "Hardtanh": {"min_val": -2.0, "max_val": 3.0},
        "Softplus": {"beta": 2.0, "threshold": 1.0},
        "PReLU": {"num_parameters": 4, "init": 0.5},
    }.items():
        yield from variants(name, (), x, keywords)
    yield from variants("GLU", (), [randn(4, 6)], {"dim": 0})
    yield "Threshold", (0.5, -2.0), {}, x
    for name in ("Softmax", "Softmin", "LogSoftmax"):
        yield name, (1,), {}, x


def dropout():
    for name in ("Dropout", "AlphaDropout", "FeatureAlphaDropout"):
        yield name, (0.4,), {}, [batch(2)]
    for d in (1, 2, 3):
        yield f"Dropout{d}d", (0.4,), {}, [batch(d)]
        yield f"Dropout{d}d", (0.4,), {}, [batch(d)[0]]


def shape():
    yield from variants("Flatten", (), [batch(3)], {"start_dim": 0, "end_dim": 2})
    yield "Unflatten", (2, (2, -1, 2)), {}, [batch(2)]
    yield "PixelShuffle", (2,), {}, [batch(2)]
    yield "PixelUnshuffle", (2,), {}, [randn(2, 3, 4, 6)]
    yield "ChannelShuffle", (2,), {}, [constant(batch(2))]  # libtorch 1.13 has no gradient
    for d, mode in ((1, "linear"), (2, "bilinear"), (2, "bicubic"), (3, "trilinear")):
        for keywords in (
            {"size": 5},
            {"scale_factor": (1.7, 0.6, 2.0)[:d]},
            {"size": (11, 4, 5)[:d], "mode": mode, "align_corners": True},
            {"scale_factor": 1.7, "mode": mode, "recompute_scale_factor": True},
        ):
            yield "Upsample", (), keywords, [batch(d)]
    for d in (1, 2, 3):
        for sides in (2, (1, 2, 3, 0, 2, 1)[: 2 * d]):
            yield f"ConstantPad{d}d", (sides, 2.5), {}, [batch(d)]
            for kind in ("Zero", "Reflection", "Replication", "Circular"):
                yield f"{kind}Pad{d}d", (sides,), {}, [batch(d)]
    yield "ZeroPad2d", ((-1, 2, 0, -3),), {}, [batch(2)]


def embedding():
    rows = tensor([[1, 2, 8, 2], [0, 9, 2, 8]])
    sets = [{"padding_idx": 2}, {"padding_idx": -2}, {"max_norm": 1.0, "norm_type": 1.5}, DOUBLE]
    sets += [{"scale_grad_by_freq": True}, {"sparse": True}]
    yield from variants("Embedding", (10, 3), [rows], *sets)
    yield from variants("EmbeddingBag", (10, 3), [rows], *sets, {"mode": "max"}, {"mode": "sum"})
    flat = [rows.flatten(), tensor([0, 3, 3, 8])]
    yield from variants("EmbeddingBag", (10, 3), flat, {"include_last_offset": True})
    yield "EmbeddingBag", (10, 3), {"mode": "sum"}, [*flat, randn(8)]
    yield "EmbeddingBag", (10, 3), {"mode": "sum"}, [rows.int(), None, randn(2, 4)]


def with_state(layer, x, *state):
    return layer(x, state if len(state) == 2 else state[0]) if state else layer(x)


def recurrent():
    deep = {"num_layers": 2, "bidirectional": True, "batch_first": True}
    for name, parts in (("RNN", 1), ("GRU", 1), ("LSTM", 2)):
        sets = [deep, {"bias": False}, {"num_layers": 3, "dropout": 0.3}]
        sets += {"RNN": [{"nonlinearity": "relu"}], "LSTM": [deep | {"proj_size": 2}]}.get(name, [])
        yield from variants(name, (5, 4), [randn(6, 3, 5)], *sets)
        yield name, (5, 4), DOUBLE, [randn(6, 5).double()]
        yield name, (5, 4), deep, [randn(3, 6, 5), *randn(parts, 4, 3, 4)], with_state
        yield name, (5, 4), deep, [randn(6, 5), *randn(parts, 4, 4)], with_state
        sets = [{"bias": False}] + [{"nonlinearity": "relu"}] * (name == "RNN")
        for n in ((3,), ()):
            yield from variants(f"{name}Cell", (5, 4), [randn(*n, 5)], *sets)
            yield f"{name}Cell", (5, 4), {}, [randn(*n, 5), *randn(parts, *n, 4)], with_state


def hidden(*shape):
    """A boolean mask that leaves the first key to every query."""
    mask = torch.rand(shape) < 0.3
    mask[..., 0] = False
    return mask


def later(queries, keys):
    return torch.ones(queries, keys, dtype=torch.bool).triu(1)


def attending(**keywords):
    return lambda m, q, k, v, padding=None, mask=None: m(
        q, k, v, padding, **{"attn_mask": mask} | keywords
    )


def adding_masks(layer, q, k, v, padding, mask):
    """PyTorch 1.13 takes no floating-point padding mask."""
    return layer(q, k, v, attn_mask=mask + padding.repeat_interleave(layer.num_heads, 0)[:, None])


def attention():
    name, run = "MultiheadAttention", attending()
    q, k, v = randn(5, 3, 8), randn(6, 3, 8), randn(6, 3, 8)
    extra = {"add_bias_kv": True, "add_zero_attn": True}
    sets = [{"bias": False}, {"dropout": 0.3}, extra, {"add_zero_attn": True}]
    masks = [hidden(3, 6), hidden(5, 6)]
    for inputs in ([q, q, q], [q, k, k], [q, k, v, *masks]):
        yield from variants(name, (8, 2), inputs, *sets, run=run)
    added = [constant(randn(3, 6)), constant(randn(6, 5, 6))]
    yield name, (8, 2), {}, [q, k, v, *added], adding_masks
    yield name, (8, 2), {"kdim": 3, "vdim": 4}, [q, randn(6, 3, 3), randn(6, 3, 4)], run
    for keywords in ({}, {"batch_first": True}):
        yield name, (8, 2), keywords, [q[:, 0], k[:, 0], v[:, 0], hidden(6), hidden(2, 5, 6)], run
    first = [t.transpose(0, 1) for t in (q, k, v)]
    for keywords in ({"batch_first": True}, {"batch_first": True, "dropout": 0.3} | extra):
        for option in ({}, {"need_weights": False}, {"average_attn_weights": False}):
            yield name, (8, 2), keywords, [*first, *masks], attending(**option), option
    for need in ({"need_weights": True}, {"need_weights": False}):
        run = attending(attn_mask=later(5, 6), **need)
        for keywords, padding in (({}, None), ({}, masks[0]), (extra, None)):
            yield name, (8, 2), keywords, [q, k, v, padding], run, need | {"is_causal": True}


def transformer():
    small = {"dim_feedforward": 12}
    sets = [small, small | {"batch_first": True}, small | {"bias": False}]
    sets += [small | {"batch_first": True, "dropout": 0.0, "norm_first": True}]
    sets += [small | {"activation": "gelu", "layer_norm_eps": 0.1}]
    x, memory, causal = randn(4, 4, 8), randn(4, 4, 8), {"is_causal": True}
    encoded = [x, hidden(4, 4), hidden(4, 4)]
    decoded = [x, memory, *(hidden(4, 4) for _ in range(4))]
    for half, inputs, plain in (("Encoder", encoded, [x]), ("Decoder", decoded, [x, memory])):
        name = f"Transformer{half}Layer"
        yield name, (8, 2), {}, [t[:, 0] for t in plain]
        yield from ((name, (8, 2), keywords, inputs) for keywords in sets)
        for keywords in sets[2:4]:
            yield name, (8, 2), keywords, plain, lambda m, *x: m(*x, later(4, 4)), causal
        for norm in (None, ("LayerNorm", (8,))):
            yield f"Transformer{half}", ((name, (8, 2), small), 2, norm), {}, inputs
    layers = {"num_encoder_layers": 2, "num_decoder_layers": 1}
    for keywords in sets:
        yield "Transformer", (8, 2), keywords | layers, [x, memory, *hidden(6, 4, 4)]
    yield "Transformer", (8, 2), small, [randn(5, 2, 8), randn(3, 2, 8)]
    run, causal = lambda m, *x: m(*x, None, later(4, 4)), {"tgt_is_causal": True}
    yield "Transformer", (8, 2), small | layers, [x, memory], run, causal


def loss():
    x, y, z = randn(3, 5, 4)
    classes, weight = tensor([0, 3, 1, 1, 2]), torch.rand(4)
    chances, signs = constant(torch.rand(5, 4)), constant(randn(5, 4).sign())
    labels = tensor([[3, 0, -1, 1]] * 5)
    ctc = [randn(9, 2, 5).log_softmax(2), tensor([[1, 2, 2], [3, 1, 1]]), tensor([9, 2])]
    cosine = ("CosineSimilarity",)
    for name, inputs, keywords in (
        ("L1Loss", [x, y], {}),
        ("MSELoss", [x, y], {}),
        ("MSELoss", [x[:, :1], y], {}),
        ("SmoothL1Loss", [x, y], {"beta": 0.3}),
        ("SmoothL1Loss", [x[0], y], {"beta": 0.0}),
        ("HuberLoss", [x, y], {"delta": 0.3}),
        ("CrossEntropyLoss", [x, classes], {"weight": weight, "ignore_index": 1}),
        ("CrossEntropyLoss", [x, chances], {"label_smoothing": 0.2}),
        ("NLLLoss", [x, classes], {"weight": weight, "ignore_index": 1}),
        ("NLLLoss", [batch(2), torch.randint(4, (2, 8, 9))], {}),
        ("BCELoss", [x.sigmoid(), chances], {"weight": weight}),
        ("BCEWithLogitsLoss", [x, chances], {"weight": weight, "pos_weight": weight + 1}),
        ("KLDivLoss", [x, chances], {"log_target": True}),
        ("PoissonNLLLoss", [x.abs(), 4 * chances], {"log_input": False, "full": True, "eps": 0.1}),
        ("GaussianNLLLoss", [x, y, z.abs()], {"full": True, "eps": 0.5}),
        ("GaussianNLLLoss", [x, y, z[:, 0].abs()], {}),
        ("CTCLoss", [*ctc, tensor([3, 1])], {"blank": 4}),
        ("CTCLoss", [*ctc, tensor([3, 3])], {"zero_infinity": True}),
        ("SoftMarginLoss", [x, signs], {}),
        ("HingeEmbeddingLoss", [x, signs], {"margin": 0.3}),
        ("MultiMarginLoss", [x, classes], {"p": 2, "margin": 0.3, "weight": weight}),
        ("MultiLabelMarginLoss", [x, labels], {}),
        ("MultiLabelSoftMarginLoss", [x, chances], {"weight": weight}),
        ("CosineEmbeddingLoss", [x, y, constant(signs[:, 0])], {"margin": -0.3}),
        ("MarginRankingLoss", [x, y, signs], {"margin": 0.3}),
        ("TripletMarginLoss", [x, y, z], {"margin": 2.0, "p": 1.5, "eps": 0.1, "swap": True}),
        ("TripletMarginWithDistanceLoss", [x, y, z], {"margin": 2.0, "swap": True}),
        ("TripletMarginWithDistanceLoss", [x, y, z], {"distance_function": cosine}),
    ):
        reductions = ["none", "mean", "sum"] + ["batchmean"] * (name == "KLDivLoss")
        yield from variants(name, (), inputs, *(keywords | {"reduction": r} for r in reductions))


def distance():
    x = list(randn(2, 5, 4))
    yield from variants("CosineSimilarity", (), x, {"dim": 0, "eps": 9.0})
    yield from variants("PairwiseDistance", (), x, {"p": 1.5, "eps": 0.1, "keepdim": True})
    name, arguments = "AdaptiveLogSoftmaxWithLoss", (16, 12, [3, 7])
    other = {"div_value": 1.5, "head_bias": True}
    yield from variants(name, arguments, [randn(6, 16), tensor([0, 11, 3, 6, 7, 2])], other)
    yield name, arguments, {}, [randn(16), tensor(4)]


FAMILIES = [linear, convolution, pooling, normalisation, activation, dropout, shape, embedding]
FAMILIES += [recurrent, attention, transformer, loss, distance]
CASES = [case for family in FAMILIES for case in family()]

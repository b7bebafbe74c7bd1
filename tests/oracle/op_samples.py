"""Arguments to try operators on: PyTorch's own samples, and ours for what those do not reach."""

import collections
import contextlib
import itertools
import re
import sys
import types
import unittest

import torch
from torch.utils._python_dispatch import TorchDispatchMode

SAMPLES_PER_DTYPE = 6

# Operators whose samples are those of another name.
RELATIVES = {
    "cross_entropy_loss": "cross_entropy",
    "det": "linalg_det",
    "ger": "outer",
    "matrix_H": "t",
    "normal_functional": "normal",
    "numpy_T": "t",
    "slice_inverse": "slice_scatter",
}


def op_db():
    # Only the test classes of that package use expecttest, which Debian does not have.
    sys.modules.setdefault(
        "expecttest", types.SimpleNamespace(TestCase=unittest.TestCase, ACCEPT=False)
    )
    from torch.testing._internal.common_methods_invocations import op_db

    return op_db


class Recorder(TorchDispatchMode):
    """Notes the operators that a Python function calls, with their arguments."""

    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def __torch_dispatch__(self, op, kinds, args=(), kwargs=None):
        calls = self.calls[op._schema.name.removeprefix("aten::").rstrip("_")]
        if len(calls) < 4 * SAMPLES_PER_DTYPE:
            calls.append((copied(list(args)), dict(kwargs or {})))
        return op(*args, **(kwargs or {}))


def copied(value):
    if isinstance(value, (list, tuple)):
        return [copied(item) for item in value]
    if not isinstance(value, torch.Tensor):
        return value
    if value.layout != torch.strided or value.is_quantized or value.is_nested or value.is_meta:
        return value.detach().clone()
    # With the whole storage, since as_strided and its like see beyond the elements.
    whole = value.detach().resolve_conj().resolve_neg()
    storage = torch.empty(0, dtype=whole.dtype).set_(whole.storage()).clone()
    return storage.as_strided(whole.shape, whole.stride(), whole.storage_offset())


def from_op_db():
    direct, recorded = collections.defaultdict(list), collections.defaultdict(list)
    for info in op_db():
        names = [info.name, *(alias.name for alias in info.aliases)]
        names = {name.removeprefix("nn.functional.").replace(".", "_") for name in names}
        dtypes = (torch.float32, torch.int64, torch.complex64, torch.bool)
        for dtype in [d for d in dtypes if d in info.supported_dtypes("cpu")][:2]:
            torch.manual_seed(0)
            samples = []
            with contextlib.suppress(Exception):  # a few need packages that may be missing
                samples += itertools.islice(info.sample_inputs("cpu", dtype), 5 * SAMPLES_PER_DTYPE)
            for sample in samples[:: len(samples) // SAMPLES_PER_DTYPE + 1]:
                arguments = [sample.input, *sample.args]
                for name in names:
                    direct[name].append((arguments, sample.kwargs))
                with contextlib.suppress(Exception):
                    fresh = copied(arguments)
                    with Recorder(recorded):
                        info.op(*fresh, **sample.kwargs)
    return direct, recorded


def own():
    """By a pattern of operator names."""
    torch.manual_seed(0)
    rand, ints = torch.rand, torch.tensor
    matrix, line, image, volume = rand(4, 4), rand(2, 2, 6), rand(2, 4, 6, 6), rand(1, 2, 4, 4, 4)
    coo, csr, csc = matrix.to_sparse(), matrix.to_sparse_csr(), matrix.to_sparse_csc()
    scales, zeros = ints([0.1, 0.2, 0.1, 0.3]), ints([0, 1, 2, 3])
    per_channel = torch.quantize_per_channel(matrix, scales, zeros, 0, torch.qint8)
    rows, columns, channels = ints([0, 1, 2]), ints([0, 1]), rand(4)
    nested = torch.nested.nested_tensor([rand(2), rand(3)])

    def quantized(tensor):
        return torch.quantize_per_tensor(tensor, 0.1, 2, torch.quint8)

    def gates(count):
        return [rand(3 * count, 4), rand(3 * count, 3), rand(3 * count), rand(3 * count)]

    def recurrent(count):
        hidden = [rand(1, 2, 3), rand(1, 2, 3)] if count == 4 else rand(1, 2, 3)
        rest = [hidden, gates(count), True, 1, 0.0, False, False]
        return [[rand(5, 2, 4), *rest, False], [rand(3, 4), ints([2, 1]), *rest]]

    def compressed(layout, values):
        return [[rows, columns, values, *size, torch.float32, layout] for size in ([], [[2, 2]])]

    def unary(*tensors):
        return [[tensor] for tensor in tensors]

    pairs, on = ints([[0, 1], [1, 0]]), ints([1])
    ones2, ones3, labels = [1, 1], [1, 1, 1], ints([0, 1, 3, 2])
    return {
        "lstm": recurrent(4),
        "gru": recurrent(3),
        "rnn_(tanh|relu)": recurrent(1),
        "lstm_cell": [[rand(n, 4), [rand(n, 3), rand(n, 3)], *gates(4)] for n in (1, 2, 3, 5)],
        "gru_cell": [[rand(2, 4), rand(2, 3), *gates(3)]],
        "rnn_.*_cell": [[rand(2, 4), rand(2, 3), *gates(1)]],
        "sparse_(compressed|csr)_tensor": compressed(torch.sparse_csr, rand(2)),
        "sparse_csc_tensor": compressed(torch.sparse_csc, rand(2)),
        "sparse_bsr_tensor": compressed(torch.sparse_bsr, rand(2, 1, 1)),
        "sparse_bsc_tensor": compressed(torch.sparse_bsc, rand(2, 1, 1)),
        "sparse_coo_tensor": [[pairs, rand(2), [2, 2]], [pairs, rand(2)], [[2, 2]]],
        "sparse_resize.*": [[coo, [5, 5], 2, 0]],
        "(resize_as_sparse|copy_sparse_to_sparse)": [[coo, coo]],
        "sparse_mask": [[matrix, coo]],
        "(smm|hspmm)": [[coo, matrix]],
        "sspaddmm": [[coo, coo, matrix]],
        "sparse_sampled_addmm": [[csr, matrix, matrix]],
        "(.*indices|values)(_copy)?|(is_)?coalesced?|native_norm": unary(coo, csr, csc),
        "(sparse|dense)_dim|detach": unary(coo),
        "native_norm": [[coo, 2, [0, 1], False, None]],
        "to_sparse.*": [[matrix, 1], [matrix, [2, 2]]],
        "q_.*|qscheme|int_repr": unary(quantized(matrix), per_channel),
        "dequantize": unary(quantized(matrix), [quantized(matrix)]),
        "quantize_per_tensor": [
            [matrix, 0.1, 2, torch.quint8],
            [[matrix], ints([0.1]), ints([2]), torch.quint8],
        ],
        "quantize_per_tensor_dynamic": [[matrix, torch.quint8, False]],
        "quantize_per_channel": [[matrix, scales, zeros, 0, torch.qint8]],
        "empty_quantized": [[[2, 2], quantized(matrix)]],
        "fake_quantize_per_tensor.*": [
            [matrix, 0.1, 2, 0, 255],
            [matrix, ints(0.1), ints(2, dtype=torch.int32), 0, 255],
        ],
        "fake_quantize_per_channel.*": [[matrix, scales, zeros.int(), 0, 0, 255]],
        "fused_moving_avg_obs_fake_quant": [
            [matrix, on, on, ints([0.0]), ints([0.5]), ints([1.0]), on.int(), 0.1, 0, 255, 0]
        ],
        "quantized_max_pool1d": [[quantized(line), [2]]],
        "quantized_max_pool2d": [[quantized(image), [2, 2]]],
        "quantized_max_pool3d": [[quantized(volume), [2, 2, 2]]],
        "quantized_batch_norm": [[quantized(image), *[channels] * 4, 1e-5, 0.1, 2]],
        "choose_qparams_optimized": [[rand(8), 8, 4, 0.2, 8]],
        "upsample_.*1d": [
            [line, [9], False],
            [line, [9]],
            [line, [9], False, None],
            [line, [9], None],
        ],
        "upsample_.*2d": [[image, [9, 7], *rest] for rest in ([], [None], [False], [True, None])],
        "upsample_.*3d": [[volume, [5] * 3, *rest] for rest in ([], [None], [False], [True, None])],
        "re.*_pad1d": [[line, [1, 2]]],
        "re.*_pad2d": [[image, [1, 2, 0, 1]]],
        "re.*_pad3d": [[volume, [1, 2, 0, 1, 1, 1]]],
        ".*_pool1d(_with_indices)?": [[line, [2]]],
        "(avg|max|adaptive_...)_pool2d.*": [[image, [2, 2]]],
        "(avg|max|adaptive_...)_pool3d.*": [[volume, [2, 2, 2]]],
        "mkldnn_.*pool2d": [[image.to_mkldnn(), [2, 2]]],
        "mkldnn_max_pool3d": [[volume.to_mkldnn(), [2, 2, 2]]],
        "mkldnn_linear": [[matrix.to_mkldnn(), matrix.to_mkldnn()]],
        "mkldnn_reorder_conv2d_weight": unary(image.to_mkldnn()),
        "mkldnn_reorder_conv3d_weight": unary(volume.to_mkldnn()),
        "mkldnn_convolution": [[image, rand(2, 4, 3, 3), rand(2), ones2, ones2, ones2, 1]],
        "(thnn_conv|slow_conv_.*)2d": [[image, rand(4, 4, 3, 3), [3, 3]]],
        "slow_conv.*3d(_forward)?": [[volume, rand(2, 2, 3, 3, 3), [3] * 3, None, ones3, ones3]],
        "conv1d": [[line, rand(2, 2, 3), None, [1], "same"]],
        "conv2d": [[image, rand(2, 4, 3, 3), None, ones2, pad] for pad in (ones2, "same")],
        "vander|cartesian_prod": unary(channels, [channels, scales]),
        "is_nonzero|item": unary(rand(1)),
        "float_power": [[matrix.double(), 2]],
        "searchsorted": [[labels.sort()[0], 2]],
        "fbgemm_linear_quantize_weight": unary(matrix),
        "conv3d": [[volume, rand(2, 2, 3, 3, 3), None, ones3, pad] for pad in (ones3, "same")],
        "conv_tbc": [[rand(5, 2, 4), rand(3, 4, 2), rand(2)]],
        "col2im": [[rand(1, 4, 4), [3, 3], [2, 2], ones2, [0, 0], ones2]],
        "affine_grid_generator": [[rand(2, 2, 3), [2, 1, 4, 4], False]],
        "grid_sampler(_2d)?": [[image, rand(2, 3, 3, 2), 0, 0, False]],
        "grid_sampler_3d": [[volume, rand(1, 2, 2, 2, 3), 0, 0, False]],
        ".*channel_shuffle": [[image, 2]],
        "(batch|instance)_norm": [[image, *[channels] * 4, True, 0.1, 1e-5, False]],
        "batch_norm_update_stats": [[image, channels, channels, 0.1]],
        "embedding_bag": [[matrix, labels, ints([0, 2]), False, 0, False, None, False, 1]],
        "embedding_renorm": [[matrix, labels, 0.5, 2.0]],
        "nll_loss(_nd|_forward)?": [[matrix, labels, None, 1, -100]],
        "nll_loss2d.*": [[image, torch.ones(2, 6, 6).long(), None, 1, -100]],
        "ctc_loss": [
            [rand(5, 2, 4).log_softmax(2), ints([[1, 2], [2, 3]]), *lengths]
            for lengths in ([[5, 5], [2, 2]], [ints([5, 5]), ints([2, 2])])
        ],
        "glu_jvp": [[rand(4, 2), matrix, matrix, 1]],
        "(can_cast|promote_types)": [[torch.int32, torch.float16]],
        "(view|view_copy|to)": [[matrix, torch.int32], [matrix, "cpu", torch.float64]],
        "(b?add)?b?mm": [[rand(2, 2, 2)] * 2 + [torch.float32], [matrix, matrix, torch.float32]],
        "einsum": [["ij,jk", [matrix, matrix]]],
        "meshgrid": [[[channels, scales], "xy"]],
        "tensordot": [[matrix, matrix, [1], [0]]],
        "linalg_(matrix_)?(norm|cond)": [[matrix, "fro"], [matrix, 2]],
        "divide|div": [[matrix, 0.3, "floor"]],
        "scatter": [[matrix, 0, labels[None], matrix, "add"]],
        "segment_reduce": [[channels, "sum", ints([1, 3])]],
        "gradient": [
            [matrix, [1.0, 2.0], [0, 1]],
            [channels, [2.0], 0],
            [channels, [scales], [0]],
            [channels, [scales], 0],
        ],
        "histogram(dd)?": [[rand(5, 2), bins] for bins in (3, [3, 2], [ints([0.0, 0.5, 1])] * 2)]
        + [[channels, ints([0.0, 0.5, 1])]],
        "i?stft": [[rand(32), 8, 2, 8, rand(8)], [rand(5, 9, dtype=torch.complex64), 8]],
        "fft_r?fftfreq|.*_window|randperm|eye": [[5]],
        "(range|arange|(lin|log)space|randint)": [[1, 7, 3], [1, 7, [3]], [7, [3]]],
        "randint_like|random": [[matrix, 2, 9]],
        "normal": [[0.0, 1.0, [3]]],
        "geometric": [[matrix, 0.3]],
        ".*dropout": [[image, 0.4, True]],
        "(ravel|.*flatten)_dense_tensors": [[[matrix]], [rand(16), [matrix]]],
        ".*padded_tensor": [[nested, 0.0]],
        "set": [[matrix, rand(4), 1, [3], [1]]],
        "retains?_grad": unary(matrix.clone().requires_grad_()),
        "index(_put)?": [[matrix, [None, columns], ints(2.0)]],
        "unique_dim.*|sym_s.*|stride|size|norm_except_dim": [[matrix, 0]],
        "(unsafe_)?split.*|tensor_split": [[matrix, [1, 3]], [matrix, 2]],
        "(std|var)(_mean)?|norm|(frobenius|nuclear)_norm": [
            [matrix, [0, 1]],
            [matrix, 2, [0], True, torch.float64],
            [matrix, 2, torch.float64],
        ],
    }


class Samples:
    def __init__(self):
        self.direct, self.recorded = from_op_db()
        self.own = own()
        torch.manual_seed(0)
        self.generic = [[torch.rand(4, 4)], [torch.randint(1, 4, (4, 4))], []]

    def specific(self, operator):
        """Each is positional and keyword arguments, for some overload of the operator."""
        name = operator.rstrip("_")
        for pattern, samples in self.own.items():
            if re.fullmatch(pattern, name):
                yield from ((sample, {}) for sample in samples)
        stem = re.sub(r"^(unsafe|special)_|_(copy|forward)$", "", name)
        for known in dict.fromkeys((name, RELATIVES.get(name, stem))):
            yield from self.direct[known]
            yield from self.recorded[known]

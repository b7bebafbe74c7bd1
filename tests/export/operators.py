"""Usage: operators.py FOLDER [MOST]. PyTorch's own samples (OpInfo) of the operators that plans
have kernels for, with their results, as FOLDER/samples.pt.

A sample is one ATen call, with its arguments as an exported graph spells them. MOST is the number
of float32 samples that are kept for each overload.
"""

# ruff: noqa: SIM905 (lists of names are easier to read as text)
import collections
import contextlib
import itertools
import random
import sys
import types
import unittest
import warnings
from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

# Beside Core ATen's: those that an export keeps whole unless it is asked to decompose them.
COMPOSITES = """
    _upsample_bicubic2d_aa _upsample_bilinear2d_aa _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d _weight_norm adaptive_avg_pool2d
    adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d addcdiv addcmul
    addmv all argsort baddbmm batch_norm bitwise_left_shift bitwise_right_shift broadcast_tensors
    broadcast_to cdist celu chunk clamp_max clamp_min conv1d conv2d conv3d conv_transpose1d
    conv_transpose2d conv_transpose3d copysign cosine_similarity count_nonzero cummax cummin cumprod
    deg2rad diff dot einsum embedding_bag erfc exp2 expand_as flatten floor_divide frac glu
    grid_sampler group_norm hardshrink hardsigmoid hardswish hypot im2col index_add index_copy
    index_fill instance_norm isfinite isneginf isposinf l1_loss layer_norm lerp linalg_vector_norm
    linear log_sigmoid log_softmax logaddexp logit logsumexp masked_fill masked_select matmul max
    max_pool1d max_pool2d max_pool3d meshgrid min mish movedim mse_loss mv nan_to_num narrow one_hot
    outer pad pdist pixel_shuffle pixel_unshuffle prelu rad2deg ravel relu6 repeat_interleave
    reshape rms_norm roll rsub scaled_dot_product_attention selu silu sinc softmax softplus
    softshrink split square stack std std_mean t take_along_dim tensor_split threshold tile
    transpose tril triu unbind unflatten unfold upsample_bicubic2d upsample_linear1d
    upsample_nearest1d upsample_nearest3d upsample_trilinear3d var_mean view_as xlogy
""".split()
# OpInfo's names for functions that call some of those under another name.
CALLERS = """
    T __getitem__ bool double float grid_sample interpolate long native_batch_norm to
    upsample_bilinear upsample_nearest
""".split()
OTHER_DTYPES = (torch.float64, torch.bfloat16, torch.int64, torch.int32, torch.uint8, torch.bool)
MOST_ELEMENTS = 3000
aten = torch.ops.aten


def core_operators():
    found = {}
    for name in torch._C._dispatch_get_all_op_names():
        packet, _, overload = name.removeprefix("aten::").partition(".")
        if name.startswith("aten::"):
            op = getattr(getattr(aten, packet), overload or "default")
            if torch.Tag.core in op.tags:
                found[str(op)] = op
    return found


CORE = core_operators()
WANTED = {name.split(".")[1] for name in CORE} | set(COMPOSITES)


def copied(value):
    return tree_map_only(torch.Tensor, lambda x: x.detach().clone().contiguous(), value)


class Recorder(TorchDispatchMode):
    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def __torch_dispatch__(self, op, kinds, args=(), kwargs=None):
        if op.overloadpacket.__name__ in WANTED:
            self.calls.append((op, copied(args), copied(kwargs or {})))
        return op(*args, **(kwargs or {}))


def op_db():
    # Only the test classes of that package use expecttest.
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase, ACCEPT=False)
    from torch.testing._internal.common_methods_invocations import op_db

    for info in op_db:
        name = info.name.removeprefix("nn.functional.").replace(".", "_")
        if {name, f"_{name}", name.replace("logs", "log_s")} & {*WANTED, *CALLERS}:
            yield info


def recorded_calls(most):
    """In inference mode a composite operator is seen whole, and otherwise its parts are."""
    calls, chance = [], random.Random(0)
    for info, dtype in itertools.product(op_db(), (torch.float32, *OTHER_DTYPES)):
        torch.manual_seed(0)
        samples = []
        if dtype in info.supported_dtypes("cpu"):
            with contextlib.suppress(ImportError):
                samples += itertools.islice(info.sample_inputs("cpu", dtype), 20 * most)
        wanted = 3 * most if dtype == torch.float32 else most // 2
        for sample in chance.sample(samples, min(len(samples), wanted)):
            for is_whole in True, False:
                arguments, keywords = copied(((sample.input, *sample.args), sample.kwargs))
                with (
                    contextlib.suppress(Exception),
                    torch.inference_mode(is_whole),
                    Recorder(calls),
                ):
                    info.op(*arguments, **keywords)
    return calls


def further_calls():
    """What OpInfo's samples reach seldom or never."""
    x, image, vector = torch.randn(3, 4), torch.randn(2, 4, 5, 6), torch.rand(4) + 0.5
    by_number = [op for name, op in CORE.items() if name.endswith(".Scalar") and "pow" not in name]
    calls = [(op, y, 3) for op in by_number for y in (x, (x * 9).long())]
    calls += [(aten.div.Scalar_mode, x * 9, 2, {"rounding_mode": m}) for m in ("floor", "trunc")]
    calls += [
        (aten._native_batch_norm_legit_no_training.default, image, *[vector] * 4, 0.1, 1e-5),
        (aten._weight_norm.default, image, torch.randn(1, 1, 5, 1), 2),
        (aten._weight_norm.default, x, torch.randn(3, 1)),
        (aten._embedding_bag.default, x, torch.tensor([2, 0, 1, 2]), torch.tensor([0, 1, 1])),
        (aten._upsample_bicubic2d_aa.default, image, [2, 9], False),
        (aten._upsample_bicubic2d_aa.vec, image, None, False, [0.7, 0.4]),
        (aten._upsample_bilinear2d_aa.default, image, [8, 2], True),
        (aten._upsample_bilinear2d_aa.vec, image, [2, 4], False, None),
        (aten.alias.default, x),
        (aten.clamp.default, x.double(), None, 0.5),
        (aten.clamp.default, x, 0.5, -0.5),
        (aten.clamp.default, (x * 9).int(), -2, 3),
        (aten.einsum.default, "ab,bc,dcef->fad", [x, x.t() @ x, image]),
        (aten.einsum.default, "abcd->cadb", [image]),
        (aten.einsum.default, "aa,ba,c->cb", [x.t() @ x, x[:, :1], vector]),
        (aten.copy.default, x, vector),
        (aten.copy.default, x, (x * 9).long()),
        (aten.col2im.default, torch.randn(2, 12, 12), [4, 5], [2, 2], [1, 1], [0, 0], [1, 1]),
        (aten.col2im.default, torch.randn(6, 8), [5, 7], [2, 3], [2, 1], [0, 1], [2, 2]),
        (aten.im2col.default, image, [2, 3], [2, 1], [0, 1], [2, 2]),
        (aten.index.Tensor, image, [None, image[0, :, :, 0] > 0]),
        (aten.index_put.default, image, [image[:, :, 0, 0] > 0], torch.randn(6)),
        (aten.index_put.default, x, [x > 0], torch.tensor(2.0), True),
        (aten.native_dropout.default, x, 0.5, False),
        (aten.one_hot.default, torch.tensor([[2, 0], [1, 1]]), 4),
        (aten.pow.Scalar, 2.5, x),
        (aten.slice_scatter.default, image, image[:, :, :2] * 2, 2, 1, None, 2),
        (aten.slice_scatter.default, x, (x[:1] * 9).long(), 0, -1, 9),
        (aten.var.dim, image, [1, 3], False),
    ]
    return [
        (op, args[:-1], args[-1]) if isinstance(args[-1], dict) else (op, args, {})
        for op, *args in calls
    ]


def spelled(value, kind, tensors):
    """As an argument in an exported graph, where `kind` is its type in the schema."""
    from torch._export.serde import serialize

    if isinstance(value, torch.Tensor):
        tensors.append(value)
        return {"as_tensor": {"name": f"t{len(tensors) - 1}"}}
    if isinstance(value, (list, tuple)):
        if "Optional[Tensor]" in kind:
            return {"as_optional_tensors": [spelled(item, "", tensors) for item in value]}
        if "Tensor" in kind:
            return {"as_tensors": [spelled(item, "", tensors)["as_tensor"] for item in value]}
        return {"as_floats" if "float" in kind else "as_ints": list(value)}
    for tag, numbers in (
        ("as_scalar_type", serialize._TORCH_TO_SERIALIZE_DTYPE),
        ("as_layout", serialize._TORCH_TO_SERIALIZE_LAYOUT),
        ("as_memory_format", serialize._TORCH_TO_SERIALIZE_MEMORY_FORMAT),
    ):
        if type(value) is type(next(iter(numbers))):
            return {tag: int(numbers[value])}
    if isinstance(value, torch.device):
        return {"as_device": {"type": value.type, "index": None}}
    tags = {bool: "as_bool", int: "as_int", float: "as_float", str: "as_string"}
    return {"as_none": True} if value is None else {tags[type(value)]: value}


def is_plain(tensor):
    dtypes = (torch.float32, torch.float16, torch.int16, torch.int8, *OTHER_DTYPES)
    is_small = tensor.layout == torch.strided and tensor.numel() <= MOST_ELEMENTS
    return is_small and tensor.dtype in dtypes and tensor.device.type == "cpu"


def as_sample(op, args, kwargs):
    """None for a call that PyTorch refuses, or that has more than plain tensors and numbers."""
    parameters, tensors = op._schema.arguments, []
    given = {**dict(zip((p.name for p in parameters), args)), **kwargs}
    try:
        inputs = [
            {"name": p.name, "arg": spelled(given[p.name], str(p.type), tensors)}
            for p in parameters
            if p.name in given
        ]
        result = op(*copied(args), **copied(kwargs))
        # PyTorch rounds even the coordinates to 16 bits.
        if "grid_sampler" in str(op) and result.dtype == torch.bfloat16:
            return None
        # On some CPUs it also sums these in 16 bits, and is then a tenth off.
        if "conv" in str(op) and tensors[0].dtype == torch.bfloat16:
            wide_args, wide_kwargs = tree_map_only(
                torch.Tensor, lambda x: x.float(), (args, kwargs)
            )
            result = tree_map_only(
                torch.Tensor, lambda x: x.bfloat16(), op(*wide_args, **wide_kwargs)
            )
    except (KeyError, RuntimeError, IndexError):
        return None
    results = tree_leaves(result)
    if not tensors or not all(
        isinstance(x, torch.Tensor) and is_plain(x) for x in tensors + results
    ):
        return None
    return {
        "operator": str(op).removeprefix("aten."),
        "inputs": inputs,
        "tensors": copied(tensors),
        "results": copied(results),
        "returns_list": isinstance(result, list),
    }


def main(folder, most="8"):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    calls = recorded_calls(int(most))
    random.Random(0).shuffle(calls)
    counts, seen = collections.Counter(), set()
    samples = [sample for call in further_calls() if (sample := as_sample(*call))]
    for op, args, kwargs in calls:
        first = next((x for x in tree_leaves(args) if isinstance(x, torch.Tensor)), None)
        outline = str((op, tree_map_only(torch.Tensor, lambda x: (x.shape, x.dtype), args), kwargs))
        # A tensor with no elements needs no kernel.
        if first is None or first.numel() == 0 or outline in seen or op._overloadname == "out":
            continue
        seen.add(outline)
        room = int(most) if first.dtype == torch.float32 else int(most) // 8
        if counts[op, first.dtype] < room and (sample := as_sample(op, args, kwargs)):
            counts[op, first.dtype] += 1
            samples.append(sample)
    samples.sort(key=lambda sample: sample["operator"])
    core = sorted(name.removeprefix("aten.") for name in CORE)
    torch.save(
        {"core": core, "composites": COMPOSITES, "samples": samples}, Path(folder, "samples.pt")
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Each operator that plans have kernels for, on PyTorch's own samples and on mutants of them."""

# ruff: noqa: SIM905 (lists of names are easier to read as text)
import contextlib
import copy
import functools
import random
import re

import torch
from export_support import ExportCase, samples
from harness import Scope, TorchcError, assert_same, lib
from lite_support import LiteScope, lite
from one_call import program_of

# doc/coverage.md explains why.
LEFT_OUT = """
    _adaptive_avg_pool2d_backward avg_pool2d_backward convolution_backward embedding_dense_backward
    max_pool2d_with_indices_backward native_group_norm_backward native_layer_norm_backward _fft_c2r
    _fft_r2c rand randn randperm as_strided resize_ sym_is_contiguous sym_storage_offset sym_stride
    atan2.out
""".split()
# These take no tensor, or return none.
UNSAMPLED = (
    "arange empty empty_strided full scalar_tensor sym_numel sym_size _local_scalar_dense".split()
)
MASKED = ("index.", "index_put.", "masked_select.", "repeat_interleave.")
ONLY_FLOAT32 = "conv|pool|sample|(layer|group|instance|rms)_norm|linear|einsum|attention|glu|prelu"
RARE_CASES = {
    "cosine_similarity.default": lambda x: x["tensors"][0].dim() == 0,
    "diff.default": lambda x: argument(x, "n") == 0,
    "grid_sampler.default": lambda x: x["tensors"][0].dim() == 5,
    "hardtanh.default": lambda x: x["tensors"][0].dtype == torch.uint8,
    "linear.default": lambda x: x["tensors"][1].dim() == 1,
    "narrow.Tensor": lambda x: True,
    "one_hot.default": lambda x: argument(x, "num_classes") in (None, -1),
    "pad.default": lambda x: argument(x, "mode") == "circular" and min(argument(x, "pad")) < 0,
    "prelu.default": lambda x: x["tensors"][0].dim() == 0,
    "tensor_split.tensor_indices_or_sections": lambda x: True,
    "scaled_dot_product_attention.default": lambda x: x["tensors"][0].dim() < x["tensors"][1].dim(),
}
MUTANTS = 1500
TOLERANCES = {torch.float32: 1e-4, torch.float64: 1e-9, torch.bfloat16: 4e-2, torch.float16: 1e-2}


@functools.lru_cache
def everything():
    return torch.load(samples("operators") / "samples.pt")


def is_among(operator, names):
    return operator in names or operator.split(".")[0] in names


def argument(sample, name):
    found = [next(iter(x["arg"].values())) for x in sample["inputs"] if x["name"] == name]
    return found[0] if found else None


def compared_results(sample):
    """Not a norm's empty statistics, nor the unspecified places of equal elements."""
    name, first = sample["operator"].split(".")[0], sample["tensors"][0]
    has_ties = name in ("topk", "sort") and first.unique().numel() < first.numel()
    if "embedding_bag" in name or has_ties:
        return [0]
    return [i for i, x in enumerate(sample["results"]) if "norm" not in name or x.numel() or not i]


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        bound = TOLERANCES.get(theirs.dtype, 0)
        largest = theirs.double().nan_to_num(0, 0, 0).abs().max().item() if theirs.numel() else 0
        assert_same(ours, theirs, rtol=bound, atol=bound * min(largest, 100) / 4)


def run_planned(c, content, inputs):
    """The model; and the plan's results, or None if that would need libtorch."""
    model = c.model_load_memory(content, len(content))
    plan = c.plan_from_model(model, None, {})
    found = c.plan_run(plan, [x.clone() for x in inputs])
    counts = [c.plan_count(plan, x) for x in (lib.TCH_PLAN_EAGER_RUNS, lib.TCH_PLAN_FALLBACKS)]
    return model, found if counts == [0, 0] else None


def run_lite(content, inputs):
    with contextlib.closing(LiteScope()) as scope:
        return scope.run(scope.plan(content), [x.clone() for x in inputs])


def is_left_to_libtorch(sample):
    """In libtorchc: sizes that follow from values, and much work for a general convolution."""
    if "conv" not in sample["operator"]:
        return sample["operator"] in ("nonzero.default", "repeat_interleave.Tensor")
    x, weight, result = *sample["tensors"][:2], sample["results"][0]
    is_general = weight.dim() == 5 or (argument(sample, "groups") or 1) > 1
    return is_general and max(x.numel(), result.numel()) * weight[0].numel() > 2**15


def is_excused(sample):
    """The cases that doc/coverage.md lists as having no kernel."""
    operator, tensors = sample["operator"], sample["tensors"]
    is_single = tensors[0].dtype in (torch.float32, torch.bfloat16, torch.float16)
    trains = argument(sample, "training") or argument(sample, "use_input_stats")
    return (
        any(x.numel() == 0 for x in tensors)
        or (not is_single and re.search(ONLY_FLOAT32, operator))
        or (trains and isinstance(argument(sample, "running_mean"), dict))
        or argument(sample, "dropout_p")
        or RARE_CASES.get(operator, lambda _: False)(sample)
    )


def mutant_of(sample, chance):
    """The sample with one number, list or tensor changed, mostly to something wrong."""
    mutant = {**sample, "inputs": copy.deepcopy(sample["inputs"]), "tensors": [*sample["tensors"]]}
    extremes = [2**20 - 1, 2**31, -(2**31), 2**62, 2**63 - 1, -(2**63)]
    union = chance.choice(mutant["inputs"])["arg"]
    ((tag, value),) = union.items()

    def integer(old):
        return chance.choice([old - 1, old + 1, -old, 0, 1, -1, 3, 9, chance.choice(extremes)])

    def real():
        return chance.choice([0.0, -1.0, 0.3, 1e-30, 1e30, float("inf"), float("nan")])

    if tag in ("as_ints", "as_floats") and value and chance.random() < 0.7:
        at = chance.randrange(len(value))
        value[at] = integer(value[at]) if tag == "as_ints" else real()
    elif tag in ("as_ints", "as_floats"):
        union[tag] = chance.choice([[], value[1:], value + value[:1], value * 9])
    elif tag in ("as_int", "as_float", "as_bool"):
        union[tag] = (
            integer(value) if tag == "as_int" else real() if tag == "as_float" else not value
        )
    else:
        at = chance.randrange(len(mutant["tensors"]))
        x = mutant["tensors"][at]
        shape = [max(size + chance.choice([0, 0, -1, 1]), 0) for size in x.shape]
        shape = chance.choice([shape, shape, shape[1:], [1, *shape], [*shape, *[1] * 8][:8]])
        dtype = chance.choice([x.dtype] * 4 + [torch.int64, torch.float64, torch.bool])
        mutant["tensors"][at] = (torch.randn(shape) * chance.choice([1, 3, 1e9])).to(dtype)
    return mutant


def outline(sample):
    return (
        f"{sample['operator']} {sample['inputs']} {[(x.shape, x.dtype) for x in sample['tensors']]}"
    )


class Operators(ExportCase):
    def assert_sample_passes(self, sample, has_weights):
        """Returns whether the engine has a kernel for it."""
        kept, inputs = compared_results(sample), sample["tensors"][: 1 if has_weights else None]
        content = program_of(sample, len(inputs), kept)
        try:
            found = run_lite(content, inputs)
        except TorchcError:
            if is_excused(sample):
                return False
            raise
        assert_close(found, [sample["results"][i] for i in kept])
        # An older libtorch lacks some operators, or has other parameters.
        if torch.__version__ >= "2.6":
            with Scope() as c:
                _, planned = run_planned(c, content, inputs)
            if planned is not None:
                assert_same(planned, found)
            else:
                self.assertTrue(is_excused(sample) or is_left_to_libtorch(sample))
        return True

    def test_samples(self):
        covered = set()
        for number, sample in enumerate(everything()["samples"]):
            operator = sample["operator"]
            if not is_among(operator, LEFT_OUT):
                with self.subTest(outline(sample)):
                    if self.assert_sample_passes(sample, number % 2 or operator.startswith(MASKED)):
                        covered |= {operator, operator.split(".")[0]}
        wanted = {*everything()["core"], *everything()["composites"]} - covered
        self.assertEqual([x for x in wanted if not is_among(x, LEFT_OUT + UNSAMPLED)], [])

    def test_mutants_fail_or_have_libtorchs_shapes(self):
        chance, compared = random.Random(0), 0
        for library in lib, lite:
            self.addCleanup(library.tch_memory_set_max_bytes, 0)
            library.tch_memory_set_max_bytes(library.tch_memory_total_bytes() + (64 << 20))
        usable = [x for x in everything()["samples"] if not is_among(x["operator"], LEFT_OUT)]
        for sample in chance.choices(usable, k=MUTANTS):
            mutant = mutant_of(sample, chance)
            inputs = mutant["tensors"][: chance.choice([1, None])]
            content = program_of(mutant, len(inputs), [0])
            with self.subTest(outline(mutant)), contextlib.suppress(TorchcError), Scope() as c:
                (found,) = run_lite(content, inputs)
                # Older ones crash on some wrong arguments.
                if torch.__version__ >= "2.6":
                    model = c.model_load_memory(content, len(content))
                    (expected,) = c.python(c.model_call(model, "forward", inputs))
                    self.assertEqual((found.shape, found.dtype), (expected.shape, expected.dtype))
                compared += 1
        self.assertGreater(compared, MUTANTS // 4)

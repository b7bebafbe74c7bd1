"""Networks in bfloat16 and float16 are planned whole, and computed in float32."""

import torch
from export_support import ExportCase, facts_of, samples
from harness import assert_same
from plan_support import Calls, tensors_in
from torch import nn

DTYPES = {"bfloat16": torch.bfloat16, "float16": torch.float16}
ARCHITECTURES = "bert", "llama", "cached_llama", "gpt2", "vit", "resnet"
EXACTLY = {"rtol": 0, "atol": 0}


def sample(name, dtype):
    return samples("halves") / f"{name}_{dtype}.pt2"


def arguments_of(call):
    return [*call["args"], *call["kwargs"].values()]


def floats_as(dtype, tensors):
    return [x.to(dtype) if x.is_floating_point() else x for x in tensors]


def distance(found, exact):
    return torch.dist(found.double(), exact.double()).item()


class Exported(ExportCase):
    def assert_no_worse_than_eager(self, path):
        plan = self.c.plan_from_model(self.c.model_load(path), None, {})
        for call in facts_of(path)["calls"]:
            results = self.c.plan_run(plan, arguments_of(call))
            expected = tensors_in(call["result"])
            self.assertEqual([x.dtype for x in results], [x.dtype for x in expected])
            for found, eager, exact in zip(results, expected, tensors_in(call["exact"])):
                self.assertLessEqual(distance(found, exact), distance(eager, exact))
        self.assert_planned(plan, arguments_of(call))

    def test_they_run_on_kernels_alone_and_lose_no_more_than_pytorch(self):
        for name in *ARCHITECTURES, "t5_encoder", "layers", "masked", "memory":
            for dtype in DTYPES:
                with self.subTest(name, dtype=dtype):
                    self.assert_no_worse_than_eager(sample(name, dtype))

    def test_packed_weights_take_half_of_float32s(self):
        for name in ARCHITECTURES:
            for dtype in DTYPES:
                with self.subTest(name, dtype=dtype):
                    model = self.c.model_load(sample(name, dtype))
                    inputs = arguments_of(facts_of(sample(name, dtype))["calls"][0])
                    narrow = self.count(self.c.plan_from_model(model, inputs, {}), "PACKED_BYTES")
                    self.c.model_to_dtype(model, torch.float32)
                    inputs = floats_as(torch.float32, inputs)
                    wide = self.count(self.c.plan_from_model(model, inputs, {}), "PACKED_BYTES")
                    # Biases stay float32, as do weights into which a batch norm is folded, and
                    # only narrow tables are packed.
                    self.assertLess(narrow, wide * (1 if name == "resnet" else 2 / 3))

    def test_each_architecture_is_planned_whole_once_converted(self):
        for path in sorted(samples("architectures").glob("*.pt2")):
            with self.subTest(path.name):
                model, call = self.c.model_load(path), facts_of(path)["calls"][1]
                self.c.model_to_dtype(model, torch.bfloat16)
                inputs = floats_as(torch.bfloat16, arguments_of(call))
                plan = self.c.plan_from_model(model, None, {})
                for found, exact in zip(self.c.plan_run(plan, inputs), tensors_in(call["result"])):
                    self.assertLessEqual(distance(found, exact), 0.03 * exact.norm())
                self.assert_planned(plan, inputs)

    def test_a_cache_stays_narrow_and_is_never_widened_whole(self):
        for name, dtype in DTYPES.items():
            path = sample("cached_llama", name)
            plan = self.c.plan_from_model(self.c.model_load(path), None, {})
            steps = self.c.plan_describe(plan, arguments_of(facts_of(path)["calls"][1]))
            self.assertNotRegex(steps, r"(elementwise|round) +\[.*\b40, 8\]")
            state = self.c.plan_state(plan)
            tensors = [self.c.state_get(state, key) for key in self.c.state_names(state)]
            self.assertEqual([x.dtype for x in tensors if x.dim() == 4], [dtype] * 4)

    def test_a_weight_of_another_dtype_is_an_error(self):
        path = sample("bert", "bfloat16")
        for dtype in torch.float32, torch.float16:
            model = self.c.model_load(path)
            weight = self.c.python(self.c.model_get(model, "pooler.dense.weight"))
            weight.data = weight.data.to(dtype)
            self.c.model_set(model, "pooler.dense.weight", weight)
            with self.fails("(TORCH|ARGUMENT)", "[tT]ype"):
                plan = self.c.plan_from_model(model, None, {})
                self.c.plan_run(plan, arguments_of(facts_of(path)["calls"][0]))


class Recorded(ExportCase):
    def assert_exact(self, function, x, fallbacks=0):
        module = Calls(lambda _, x: function(x))
        plan = self.traced_plan(module, [x])
        self.assert_runs_as(plan, module, [x], **EXACTLY)
        self.assert_planned(plan, [x], fallbacks)

    def test_casts_round_as_pytorchs_do(self):
        for dtype in DTYPES.values():
            every = torch.arange(-(2**15), 2**15).short().view(dtype)
            halfway = ((every[1:].double() + every[:-1].double()) / 2).float()
            beside = [halfway.nextafter(halfway * factor) for factor in (0, 2)]
            extremes = torch.tensor([65519.9, 65520, 1e-8, 3e-8, 1e-45, 3.4e38, -3.4e38])
            x = torch.cat([every.float(), halfway, *beside, extremes])
            self.assert_exact(lambda x, to=dtype: (x.to(to), x.to(to).float() * 2), x)
            self.assert_exact(lambda x: (x.float(), x[::3].half(), x.bfloat16()), every)

    def test_parts_are_joined_however_they_are_held(self):
        def joined(x):
            parts = x[:0], x.new_zeros(0), x.t(), x * 2, x[0].expand(3, 4), x.new_ones(1, 4)
            return [torch.cat(parts[first:]) for first in range(5)], torch.cat([x, x.float()])

        self.assert_exact(joined, torch.randn(4, 4).bfloat16())

    def test_a_copy_into_16_bits_rounds(self):
        def through_copy(x):
            return torch.zeros_like(x, dtype=torch.bfloat16).copy_(x.t()).float()

        self.assert_exact(through_copy, torch.randn(9, 9))

    def test_integers_and_truths_come_from_rounded_numbers(self):
        x = (torch.arange(200) / 10).bfloat16()
        self.assert_exact(lambda x: (x == 0.1, x * 3 <= 2.1, (x * 10).long(), x.argmax()), x)

    def test_guards_against_overflow_see_it(self):
        def guarded(x):
            y = x * 4
            bounded = y.clamp(-x[0], x[0]), y.clamp(max=x[1:2])
            return y.isinf(), y.isnan(), y.isfinite(), *bounded

        x = torch.tensor([9, 1, -3, 1e38, -1e38, float("nan"), float("inf")])
        for dtype in torch.float32, torch.bfloat16:
            self.assert_exact(guarded, x.to(dtype))

    def test_an_operator_with_no_kernel_gets_its_own_dtype(self):
        x = torch.randn(5, 40).bfloat16()
        self.assert_exact(lambda x: (x * 3).t().logcumsumexp(0) + 1, x, fallbacks=1)

    def test_layers_round_only_their_result(self):
        network = nn.Sequential(nn.Linear(40, 50), nn.GELU(), nn.LayerNorm(50), nn.Linear(50, 9))
        x = torch.randn(7, 40).bfloat16()
        plan = self.traced_plan(network.bfloat16(), [x])
        found = self.c.plan_forward(plan, x)
        self.assertEqual(found.dtype, torch.bfloat16)
        assert_same(found.float(), network.float()(x.float()), rtol=2**-8, atol=1e-5)
        self.assert_planned(plan, [x])

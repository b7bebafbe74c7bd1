"""Plans that quantize, and the rewrites that decoders gain from."""

import itertools
import re

import torch
from export_support import ExportCase, facts_of, samples
from layer_stand_ins import attention
from plan_support import Calls
from torch import nn

DECODER = "kernels_decoder.pt2"


def error_of(found, expected):
    return float((found - expected).norm() / expected.norm())


class Precision(ExportCase):
    def option(self, name):
        return self.c.to_c("tch_dtype", name)

    def check_near(self, network, x, name, limit, kernels):
        with self.subTest(name), torch.no_grad():
            plan = self.traced_plan(network.eval(), [x], precision=self.option(name))
            self.assertLess(error_of(self.c.plan_forward(plan, x), network(x)), limit)
            self.assert_planned(plan, [x])
            used = re.findall(r"int[48] product(?= +\[)", self.c.plan_describe(plan, [x]))
            self.assertEqual([kernel[:4] for kernel in used], kernels)

    def test_linear_layers_but_for_small_ones(self):
        layers = nn.Linear(20, 100), nn.ReLU(), nn.Linear(100, 70), nn.GELU(), nn.Linear(70, 8)
        for x in torch.randn(1, 20), torch.randn(3, 9, 20):
            self.check_near(nn.Sequential(*layers), x, "int8", 0.02, ["int8"])
            self.check_near(nn.Sequential(*layers), x, "int4", 0.15, ["int4"])

    def test_convolutions_get_eight_bits(self):
        network = nn.Sequential(
            nn.Conv2d(32, 64, 3, stride=2, padding=1), nn.ReLU(), nn.Conv2d(64, 40, 1)
        )
        for name in "int8", "int4":
            self.check_near(network, torch.randn(2, 32, 9, 7), name, 0.03, ["int8", "int8"])

    def test_a_tied_table_is_packed_once_in_eight_bits(self):
        path, packed = samples("schedules") / DECODER, {}
        for name, limit in ("int8", 0.03), ("int4", 0.3):
            plan = self.c.plan_from_model(
                self.c.model_load(path), None, {"precision": self.option(name)}
            )
            for call in facts_of(path)["calls"]:
                (found,) = self.c.plan_run(plan, call["args"])
                self.assertLess(error_of(found, call["result"]), limit)
            packed[name] = self.count(plan, "PACKED_BYTES")
            with self.fails("RANGE", "out of range"):
                self.c.plan_run(plan, [torch.tensor([[512], [0]])])
        table, layer = 512 * 64, 128 * 64
        self.assertTrue(table + layer < packed["int8"] < 1.2 * (table + layer))
        self.assertEqual(packed["int8"] - packed["int4"], layer // 2)


def turn_halves(x):
    a, b = x.chunk(2, -1)
    return torch.cat((-b, a), -1)


def turn_neighbours(x):
    return torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2)


class Decoders(ExportCase):
    def test_rotary_positions_are_one_step(self):
        for turn in turn_halves, turn_neighbours:
            for width in 2, 6, 64, 80:
                forms = (
                    lambda _, x, cos, sin, turn=turn: x * cos + turn(x) * sin,
                    lambda _, x, cos, sin, turn=turn: sin * turn(x) + cos * x,
                )
                for form in forms:
                    with self.subTest(turn=turn.__name__, width=width):
                        self.check(
                            Calls(form), (2, 3, 5, width), (5, width), (2, 1, 5, width), steps=1
                        )

    def test_what_only_looks_like_rotary_positions_is_left_alone(self):
        turns = (
            lambda x, _: torch.cat((-x[:, :4], x[:, 4:]), -1),
            lambda x, _: torch.cat((x[:, 4:], -x[:, :4]), -1),
            lambda x, _: torch.cat((-x[:, 2:], x[:, :2]), -1),
            lambda x, y: torch.cat((-y[:, 4:], x[:, :4]), -1),
            lambda x, _: torch.cat((-x[2:], x[:2]), 0),
            lambda _, y: turn_halves(y),
        )
        for turn in turns:
            network = Calls(lambda _, x, y, cos, sin, turn=turn: x * cos + turn(x, y) * sin)
            self.check(network, *[(4, 8)] * 4)

    def test_projections_of_one_input_are_one_product(self):
        layers = nn.ModuleList(nn.Linear(96, n) for n in (100, 33, 192, 64, 70))
        layers[2] = nn.Sequential(layers[2], nn.SiLU())
        together = Calls(lambda self, x: tuple(layer(x) for layer in self.layers), layers=layers)
        for name, rows, threads in itertools.product(
            ("float32", "bfloat16", "int8", "int4"), (1, 7), (1, 3)
        ):
            with self.subTest(name, rows=rows, threads=threads):
                self.c.scope_set_threads(threads)
                x, precision = torch.randn(rows, 96), self.c.to_c("tch_dtype", name)
                plan = self.traced_plan(together, [x], precision=precision)
                for found, layer in zip(self.c.plan_run(plan, [x]), layers, strict=True):
                    alone = self.traced_plan(layer, [x], precision=precision)
                    torch.testing.assert_close(
                        found, self.c.plan_forward(alone, x), rtol=1e-5, atol=1e-6
                    )
                self.assertEqual(self.count(plan, "STEPS"), 2)

    def test_the_cache_is_not_copied_and_only_the_last_logits_are_made(self):
        path = samples("schedules") / DECODER
        plan = self.c.plan_from_model(self.c.model_load(path), None, {})
        steps = self.c.plan_describe(plan, [torch.zeros(2, 5).long()])
        self.assertNotRegex(steps, r"copy +\[[^]]*40, 16\]")
        self.assertRegex(steps, r"norm +\[2, 5, 64\] +rms_norm")
        self.assertNotRegex(steps, "rsqrt|sum")
        # From the first sequence's last row to the second's.
        self.assertRegex(steps, r"product +\[6, 512\]")

    def test_only_the_last_logits_are_made_in_bfloat16(self):
        network = Calls(lambda self, x: self.head(x)[:, -1], head=nn.Linear(8, 50)).bfloat16()
        x = torch.randn(1, 9, 8).bfloat16()
        plan = self.traced_plan(network, [x])
        self.assertRegex(self.c.plan_describe(plan, [x]), r"product +\[1, 50\]")
        self.assert_runs_as(plan, network, [x], rtol=0.02, atol=0.02)

    def test_a_cache_is_read_no_further_than_a_transposed_mask_allows(self):
        def attend(_, query, cache, bias):
            cache[:, :, :1] = query
            return attention(query, cache, cache, bias.T[None, :, None])

        query, cache, bias = torch.randn(1, 2, 1, 8), torch.randn(1, 2, 20, 8), torch.randn(20, 2)
        bias[5:] = -torch.inf
        expected = attend(None, query, cache, bias)
        plan = self.traced_plan(Calls(attend), [query, cache, bias])
        if hasattr(nn.functional, "scaled_dot_product_attention"):
            cache[:, :, 5:] = torch.nan
        torch.testing.assert_close(self.c.plan_run(plan, [query, cache, bias])[0], expected)

    def test_a_second_name_for_a_buffer_does_not_spoil_the_plan(self):
        path = samples("schedules") / DECODER
        plan = self.c.plan_from_model(self.c.model_load(path), None, {})
        for _ in range(3):
            self.c.plan_run(plan, [torch.zeros(2, 1).long()])
        self.assertEqual([self.count(plan, x) for x in ("RECORDINGS", "EAGER_RUNS")], [1, 0])

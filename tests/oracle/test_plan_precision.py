"""Plans that quantize, and the rewrites that decoders gain from."""

import re

import torch
from export_support import ExportCase, facts_of, samples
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


class Decoders(ExportCase):
    def test_the_cache_is_not_copied_and_only_the_last_logits_are_made(self):
        path = samples("schedules") / DECODER
        plan = self.c.plan_from_model(self.c.model_load(path), None, {})
        steps = self.c.plan_describe(plan, [torch.zeros(2, 5).long()])
        self.assertNotRegex(steps, r"copy +\[[^]]*40, 16\]")
        self.assertRegex(steps, r"norm +\[2, 5, 64\] +rms_norm")
        self.assertNotRegex(steps, "rsqrt|sum")
        # From the first sequence's last row to the second's.
        self.assertRegex(steps, r"product +\[6, 512\]")

    def test_a_second_name_for_a_buffer_does_not_spoil_the_plan(self):
        path = samples("schedules") / DECODER
        plan = self.c.plan_from_model(self.c.model_load(path), None, {})
        for _ in range(3):
            self.c.plan_run(plan, [torch.zeros(2, 1).long()])
        self.assertEqual([self.count(plan, x) for x in ("RECORDINGS", "EAGER_RUNS")], [1, 0])

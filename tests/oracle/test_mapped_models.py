"""Models from tch_model_map, whose plans give back the pages of the weights that they pack."""

import re
import tempfile
from pathlib import Path

import torch
import torch.nn.functional as F
import torchscript
from export_support import OLDER, ExportCase, facts_of, feature, members_of, zipped
from harness import Scope, assert_same, lib
from plan_support import NEAR
from torch import nn

WIDTH = 1 << 20


def resident_share(path):
    """How much of the file is in this process's memory, changed pages included."""
    pattern = re.escape(str(path.resolve())) + r"\n(?:.*\n)*?Rss: +(\d+) kB"
    sizes = re.findall(pattern, Path("/proc/self/smaps").read_text())
    assert sizes, "the file is not mapped"
    return sum(map(int, sizes)) * 1024 / path.stat().st_size


class MappedCase(ExportCase):
    def setUp(self):
        super().setUp()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name) / "model.pt2"

    def save_with(self, program, weights):
        """The sample programs are too small to be mapped, until they get larger weights."""
        with Scope() as c:
            model = c.model_load(feature(program))
            for name, weight in weights.items():
                c.model_set(model, name, weight)
            c.model_save(model, self.path)


class Perceptron(MappedCase):
    def setUp(self):
        super().setUp()
        self.weights = {
            "0.weight": torch.randn(WIDTH, 4),
            "0.bias": torch.randn(WIDTH),
            "2.weight": torch.randn(3, WIDTH) / WIDTH**0.5,
            "2.bias": torch.randn(3),
        }
        self.save_with("perceptron", self.weights)
        self.x = torch.randn(2, 4)

    def assert_right(self, result):
        w = [weight.double() for weight in self.weights.values()]
        expected = F.linear(F.linear(self.x.double(), *w[:2]).relu(), *w[2:])
        assert_same(result, expected.float(), rtol=1e-3, atol=1e-3)

    def assert_has_weights(self, model):
        for name, weight in self.weights.items():
            self.assertTrue(self.c.python(self.c.model_get(model, name)).equal(weight), name)

    def test_packed_weights_leave_memory_and_can_still_be_used(self):
        c, before = self.c, lib.tch_memory_total_bytes()
        model = c.model_map(self.path)
        self.assertLess(lib.tch_memory_total_bytes() - before, 1 << 20)
        self.assertLess(resident_share(self.path), 0.5)
        plan = c.plan_from_model(model, [self.x], {})
        self.assert_right(c.plan_forward(plan, self.x))
        self.assert_planned(plan, [self.x])
        self.assertLess(resident_share(self.path), 0.5)

        self.assert_right(c.model_forward(model, self.x))
        self.assertGreater(resident_share(self.path), 0.9)
        c.model_save(model, self.path)
        self.assert_has_weights(c.model_load(self.path))
        self.path.unlink()
        c.plan_forget(plan)
        self.assert_right(c.plan_forward(plan, self.x))
        self.assert_has_weights(model)

    def test_no_change_is_lost(self):
        c, content = self.c, self.path.read_bytes()
        model = c.model_map(self.path)
        plan = c.plan_from_model(model, None, {})
        first = lib.tch_state_get(c.s, c.model_state(model), b"0.weight")
        # Single pages, runs of them, and both ends, before the first packing and after it.
        for start, count in (0, 1), (70000, 1), (130000, 3000), (WIDTH - 1, 1), (70300, 1):
            lib.tch_neg_(c.s, lib.tch_narrow(c.s, first, 0, start, count))
            self.weights["0.weight"][start : start + count].neg_()
            self.assert_right(c.plan_forward(plan, self.x))
            self.assertLess(resident_share(self.path), 0.5)
        self.assert_planned(plan, [self.x])
        self.assert_has_weights(model)
        self.assertTrue(self.path.read_bytes() == content)

    def test_a_write_through_a_pointer_is_not_lost(self):
        model = self.c.model_map(self.path)
        first = self.c.model_parameters(model)[0]
        self.c.tensor_data(first)
        for weight in first.data, self.weights["0.weight"]:
            weight[5000::9000] = 7
        plan = self.c.plan_from_model(model, [self.x], {"pack_shared_weights": True})
        self.assert_right(self.c.plan_forward(plan, self.x))
        self.assert_has_weights(model)

    def test_a_loaded_model_does_not_depend_on_its_file(self):
        model = self.c.model_load(self.path)
        plan = self.c.plan_from_model(model, [self.x], {})
        self.path.write_bytes(b"")
        self.assert_right(self.c.plan_forward(plan, self.x))
        self.assert_has_weights(model)

    def test_a_damaged_weight_is_refused(self):
        content = bytearray(self.path.read_bytes())
        content[len(content) // 3] ^= 1
        self.path.write_bytes(content)
        with self.fails("FORMAT", "damaged"):
            self.c.model_map(self.path)


class Others(MappedCase):
    def test_a_folded_weight_leaves_memory(self):
        self.save_with("constants", {"no": torch.randn(4, WIDTH)})
        x = torch.randn(2, 4)
        plan = self.c.plan_from_model(self.c.model_map(self.path), [x], {})
        expected = self.c.model_forward(self.c.model_load(self.path), x)
        assert_same(self.c.plan_forward(plan, x), expected, **NEAR)
        self.assertLess(resident_share(self.path), 0.5)

    def test_unaligned_compressed_and_older_files_run(self):
        for source in feature("constants"), OLDER / "2.6/constants.pt2":
            members = members_of(source)
            folder = next(iter(members)).split("/")[0]
            members[f"{folder}/padding"] = torch.randn(WIDTH // 2).numpy().tobytes()
            for compression in 0, 8:
                with self.subTest(source=source, compression=compression), Scope() as c:
                    self.path.unlink(missing_ok=True)
                    self.path.write_bytes(zipped(members, compression))
                    plan = c.plan_from_model(c.model_map(self.path), None, {})
                    for call in facts_of(source)["calls"]:
                        assert_same(c.plan_run(plan, call["args"]), [call["result"]], **NEAR)

    def test_torchscript_is_copied(self):
        net, x = nn.Linear(600, 600), torch.randn(2, 600)
        torchscript.save(torchscript.script(net), str(self.path))
        model = self.c.model_map(self.path)
        self.path.write_bytes(b"")
        assert_same(self.c.model_forward(model, x), net(x), **NEAR)

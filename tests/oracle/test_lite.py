"""libtorchc-lite gives the bits of libtorchc's plans, and PyTorch's results."""

from export_support import ExportCase, facts_of, feature, samples
from harness import assert_same, lib
from lite_support import LiteScope, inputs_of, lite
from plan_support import NEAR, tensors_in

PRECISIONS = lib.TCH_BFLOAT16, lib.TCH_INT8, lib.TCH_INT4


class LiteCase(ExportCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(lambda: self.assertEqual(lite.tch_memory_total_count(), 0))
        self.lite = LiteScope()
        self.addCleanup(self.lite.close)
        self.lite.call("scope_set_threads", 1)
        self.c.scope_set_threads(1)

    def assert_same_bits(self, path, **options):
        ours = self.lite.plan(path, **options)
        theirs = self.c.plan_from_model(self.c.model_load(path), None, options)
        for call in facts_of(path)["calls"]:
            inputs, same_inputs = inputs_of(call), inputs_of(call)
            assert_same(self.lite.run(ours, inputs), self.c.plan_run(theirs, same_inputs))
            assert_same(inputs, same_inputs)
        self.assertEqual(self.lite.count(ours, "EAGER_RUNS"), 0)

    def assert_as_pytorch(self, path, content=None):
        plan = self.lite.plan(content or path)
        for call in facts_of(path)["calls"]:
            inputs = inputs_of(call)
            assert_same(self.lite.run(plan, inputs), tensors_in(call["result"]), **NEAR)
            written = tensors_in(call["args_after"])
            assert_same(tensors_in(inputs)[: len(written)], written, **NEAR)
        return plan

    def paths(self, kind, pattern, least):
        paths = sorted(samples(kind).glob(f"{pattern}.pt2"))
        self.assertGreaterEqual(len(paths), least)
        return paths


class SameBits(LiteCase):
    def test_architectures(self):
        for name in "bert", "bert.core", "llama", "resnet", "swin", "t5_encoder":
            with self.subTest(name):
                self.assert_same_bits(samples("architectures") / f"{name}.pt2")

    def test_nested_and_fixed_arguments_are_one_list(self):
        for name in "nested", "fixed_arguments", "variadic", "sizes", "tied", "writes":
            with self.subTest(name):
                self.assert_same_bits(feature(name))

    def test_precisions(self):
        for precision in PRECISIONS:
            self.assert_same_bits(samples("schedules") / "kernels_decoder.pt2", precision=precision)


class Results(LiteCase):
    def test_branches_loops_and_sizes_that_follow_values(self):
        for name in "branches", "loop", "scanned", "mapped", "depends_on_data":
            for path in self.paths("features", f"{name}*", 2):
                with self.subTest(path.name):
                    self.assertGreater(
                        self.lite.count(self.assert_as_pytorch(path), "EAGER_RUNS"), 0
                    )

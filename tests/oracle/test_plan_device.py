"""Exported programs as CUDA graphs, on the "meta" device. It has no data, so a tensor's version
shows what a replay writes. Python registers the kernels that libtorch lacks for that device."""

import torch
from harness import SOURCE, Scope, TestCase, lib

SAMPLES = SOURCE / "tests/data/lite"


class DeviceCase(TestCase):
    def plan_of(self, name):
        """A plan of a sample, and the inputs of the sample's first call."""
        self.c.scope_set_device("meta")
        calls = self.state_dict(self.c.state_load(SAMPLES / f"{name}.npz"))
        inputs = [x for key, x in calls.items() if key.startswith("0.input.")]
        model = self.c.model_load(SAMPLES / f"{name}.pt2")
        return self.c.plan_from_model(model, inputs, None), inputs

    def versions(self, plan):
        return {key: x._version for key, x in self.state_dict(self.c.plan_state(plan)).items()}


class Graphs(DeviceCase):
    def test_programs_with_and_without_state_are_replayed(self):
        for name in "perceptron", "images", "recurrent", "cache", "decoder":
            with self.subTest(name):
                plan, inputs = self.plan_of(name)
                self.assertIn("CUDA graph", self.c.plan_describe(plan, inputs))
                self.assertTrue(self.c.plan_run(plan, inputs)[0].is_meta)
                self.assertEqual(self.c.plan_count(plan, lib.TCH_PLAN_EAGER_RUNS), 0)

    def test_a_program_that_writes_to_an_input_runs_eagerly(self):
        plan, inputs = self.plan_of("writes")
        self.assertIn("writes to an input", self.c.plan_describe(plan, inputs))

    def assert_writes_only_its_own_state(self, plan, other, inputs):
        others = self.versions(other)
        self.c.plan_run(plan, inputs)  # which may capture
        own = self.versions(plan)
        self.assertEqual(sorted(own), ["keys", "length", "values"])
        self.c.plan_run(plan, inputs)
        self.assertEqual(self.versions(plan), {key: own[key] + 1 for key in own})
        self.assertEqual(self.versions(other), others)
        self.assertEqual(self.c.plan_count(plan, lib.TCH_PLAN_EAGER_RUNS), 0)

    def test_each_fork_has_a_graph_on_its_own_state(self):
        plan, inputs = self.plan_of("decoder")
        lasting = self.c.plan_fork(plan)
        for _ in range(3):
            with Scope() as inner:
                brief = inner.plan_fork(plan)
                self.assert_writes_only_its_own_state(brief, lasting, inputs)
                self.assert_writes_only_its_own_state(lasting, plan, inputs)
                self.assert_writes_only_its_own_state(plan, brief, inputs)
        self.assertEqual(self.c.plan_count(plan, lib.TCH_PLAN_RECORDINGS), 1)


class TooOld(DeviceCase):
    def test_the_libtorch_is_named(self):
        plan, inputs = self.plan_of("perceptron")
        self.assertIn("libtorch 2.4", self.c.plan_describe(plan, inputs))


if torch.__version__ >= "2.4":
    del TooOld
else:
    del Graphs

"""The profiler, against PyTorch's own, and its traces."""

import collections
import contextlib
import json

import torch
from harness import SOURCE, Scope, TestCase, assert_same, lib

CATEGORIES = {
    number: name.removeprefix("TCH_CATEGORY_").lower()
    for name, number in lib.api["enums"]["tch_profiler_category"].items()
}


class Profiler(TestCase):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.p = self.c.profiler_new(None)

    @contextlib.contextmanager
    def profiling(self):
        self.c.profiler_start(self.p)
        yield
        self.c.profiler_stop(self.p)

    def column(self, column):
        """By category and name, without the operators that carry tensors to and from Python."""
        categories = self.c.profiler_values(self.p, lib.TCH_PROFILER_CATEGORY)
        values = self.c.profiler_values(self.p, getattr(lib, f"TCH_PROFILER_{column}"))
        rows = zip(categories, self.c.profiler_names(self.p), values)
        return {(CATEGORIES[k], name): n for k, name, n in rows if not name.startswith("oracle::")}

    def calls(self, category):
        return {name: n for (kind, name), n in self.column("CALLS").items() if kind == category}

    def trace(self):
        self.c.profiler_save_trace(self.p, self.folder / "trace.json")
        return json.loads((self.folder / "trace.json").read_text(encoding="utf-8"))

    def slices(self):
        return [event for event in self.trace()["traceEvents"] if event["ph"] == "X"]

    def test_operators_and_nodes_are_those_that_pytorch_sees(self):
        x, w = torch.randn(5, 7).double(), torch.randn(3, 7).double().requires_grad_()
        grad = torch.ones(5).double()
        with torch.autograd.profiler.profile() as theirs:
            torch.nn.functional.linear(x, w).tanh().logsumexp([1]).backward(grad)
        # Their list of events merges an operator with one of the same name inside it.
        expected = collections.Counter(
            event.name()
            for event in theirs.kineto_results.events()
            if not event.name().startswith("autograd::engine")
        )
        del expected["aten::is_same_size"]  # Python's own check of the gradient, in older versions
        w.grad = None
        with self.profiling():
            y = self.c.logsumexp(self.c.tanh(self.c.linear(x, w)), [1])
            self.c.backward_with([y], [grad], None)
        nodes = self.calls("backward")
        self.assertEqual(nodes.pop("backward pass"), 1)
        self.assertIn("TanhBackward0", nodes)
        self.assertEqual({**self.calls("operator"), **nodes}, dict(expected))
        self.assertEqual(self.column("BYTES")["operator", "aten::tanh"], 5 * 3 * 8)

    def test_small_calls_stay_in_c(self):
        x = torch.randn(4, 4)
        with self.profiling():
            self.c.add(x, x), self.c.add(x, x), self.c.t(x), self.c.add(x.double(), x)
        self.assertEqual(self.calls("kernel"), {"aten::add": 2, "aten::t": 1})
        self.assertEqual(self.calls("operator")["aten::add"], 1)
        self.assertEqual(self.column("BYTES")["kernel", "aten::add"], 2 * x.numel() * 4)

    def test_pytorchs_profiler_still_sees_every_call_meanwhile(self):
        x = torch.randn(4)
        with torch.autograd.profiler.profile() as theirs, self.profiling():
            self.c.add(x, x)
        self.assertEqual([event.name for event in theirs.function_events].count("aten::add"), 1)
        self.assertEqual(self.calls("operator")["aten::add"], 1)

    def train(self):
        self.seed(1)
        c = self.c
        layers = [c.nn_conv2d(4, 16, [3], None), c.nn_batch_norm2d(16, None), c.nn_relu()]
        layers += [c.nn_max_pool2d([2], None), c.nn_flatten(None), c.nn_linear(256, 3, None)]
        net = c.nn_sequential(layers)
        optimizer = c.optim_adamw(c.module_parameters(net), 0.01, None)
        for _ in range(2):
            c.profiler_begin_range("step")
            scores = c.module_forward(net, torch.randn(8, 4, 10, 10))
            c.backward(c.cross_entropy(scores, torch.randint(3, (8,))))
            c.optimizer_step(optimizer)
            c.profiler_end_range()
        return c.module_parameters(net)

    def test_training_keeps_its_kernels_and_its_bits(self):
        expected = self.train()
        with self.profiling():
            assert_same(self.train(), expected)
        for name in ("conv2d", "batch_norm", "max_pool2d", "linear", "cross_entropy_loss"):
            self.assertEqual(self.calls("kernel")[f"aten::{name}"], 2)
        self.assertEqual(self.calls("backward")["Conv2DBackward"], 2)
        self.assertEqual(self.calls("optimizer"), {"AdamW": 2})
        self.assertEqual(self.calls("range"), {"step": 2})

    def test_the_trace_nests_and_adds_up_to_the_table(self):
        with self.profiling():
            self.train()
        found = {column: collections.Counter() for column in ("CALLS", "TOTAL_NS", "SELF_NS")}
        around = []
        for event in sorted(self.slices(), key=lambda event: (event["ts"], -event["dur"])):
            start, length = round(event["ts"] * 1000), round(event["dur"] * 1000)
            while around and around[-1][1] <= start:
                around.pop()
            if around:
                self.assertLessEqual(start + length, around[-1][1])
                found["SELF_NS"][around[-1][0]] -= length
            key = event["cat"], event["name"]
            around.append((key, start + length))
            for column, amount in zip(found, (1, length, length)):
                found[column][key] += amount
        for column, totals in found.items():
            ours = {key: n for key, n in totals.items() if not key[1].startswith("oracle::")}
            self.assertEqual(ours, self.column(column))
        lines = self.c.profiler_table(self.p, 3).splitlines()
        largest = sorted(found["SELF_NS"], key=found["SELF_NS"].get)[:-4:-1]
        self.assertEqual([tuple(line.split(None, 7)[6:]) for line in lines[1:-1]], largest)

    def test_the_trace_follows_the_memory_in_use(self):
        before = lib.tch_memory_total_bytes()
        with self.profiling(), Scope() as c:
            c.profiler_start(self.p)
            kept = c.zeros([100000])
        counts = [e["args"]["bytes"] for e in self.trace()["traceEvents"] if e["ph"] == "C"]
        self.assertEqual(max(counts) - before, kept.numel() * 4)

    def test_a_plans_steps_are_those_that_it_describes(self):
        self.c.scope_set_grad(False)
        model = self.c.model_load(SOURCE / "tests/data/lite/perceptron.pt2")
        inputs = self.c.state_tensors(self.c.state_load(SOURCE / "tests/data/lite/perceptron.npz"))
        plan = self.c.plan_from_model(model, None, {})
        with self.profiling():
            for _ in range(3):
                self.c.plan_run(plan, inputs[:1])
        self.assertEqual(self.calls("plan")["schedule"], 1)
        self.assertEqual(self.calls("plan")["replay"], 3)
        count = self.c.plan_count(plan, lib.TCH_PLAN_STEPS)
        described = self.c.plan_describe(plan, inputs[:1]).splitlines()[1 : count + 1]
        steps = [event for event in self.slices() if event["cat"] == "step"][-count:]
        self.assertEqual(
            [(step["args"]["kernel"], step["name"]) for step in steps],
            [(line[20:40].strip(), line[64:]) for line in described],
        )

    def test_names_stay_text(self):
        names = {
            'a "b" \\ é': 'a "b" \\ é',
            b"\x1b[2J\n\xff\xc2\x9b\xe2\x82": "?[2J?????",
            "é" * 200: "é" * 127,
            '"' * 300: '"' * 255,
        }
        with self.profiling():
            for name in names:
                self.c.profiler_begin_range(name)
                self.c.profiler_end_range()
        self.assertEqual(self.c.profiler_names(self.p), list(names.values()))
        self.assertEqual([event["name"] for event in self.slices()], list(names.values()))

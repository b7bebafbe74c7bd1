"""The torchc program and examples/run_model.c, on a model from Python."""

import json
import os
import subprocess

import numpy
import torch
import torchscript
from harness import BUILD, ROUNDING, TestCase, assert_same, lib
from sample_models import Net


class Programs(TestCase):
    def setUp(self):
        super().setUp()
        self.net, self.x = Net().eval(), torch.randn(4, 3)
        self.net.inner.add_module("odd \x1b[2J", torch.nn.Identity())
        torchscript.save(
            torchscript.script(self.net), str(self.folder / "net é.pt"), {'a "note"': "12345"}
        )
        numpy.save(self.folder / "x.npy", self.x.numpy())

    def start(self, *arguments, program="tools/torchc", status=0, **environment):
        done = subprocess.run(
            [BUILD / program, *arguments],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            encoding="utf-8",
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertEqual(done.stdout if status else done.stderr, "")
        return done.stderr if status else done.stdout

    def saved(self, name):
        return torch.from_numpy(numpy.load(self.folder / name))

    def test_outputs_equal_pytorchs(self):
        self.start("net é.pt", "x.npy", "a.npy", program="examples/run_model")
        self.start("run", "net é.pt", "x.npy", "-o", "b.npy", "--threads=1")
        assert_same([self.saved("a.npy"), self.saved("b.npy")], [self.net(self.x)] * 2, **ROUNDING)

    def test_several_inputs_and_outputs(self):
        command = ("run", "--method=split", "net é.pt", "x.npy", "x.npy")
        self.assertIn("returns 2 tensors", self.start(*command, "-o", "a.npy", status=1))
        self.assertFalse((self.folder / "a.npy").exists())
        self.start(*command, "-o", "a.npy", "-o", "b.npy")
        expected = self.net.split(self.x, self.x)
        assert_same([self.saved("a.npy"), self.saved("b.npy")], list(expected.values()))
        self.assertEqual(self.start(*command), f"{expected}\n")

    def test_a_file_of_several_tensors_is_a_dict(self):
        source = "def forward(self, d: Dict[str, Tensor]):\n  return d['a'] - d['b'], len(d)"
        self.c.model_save(self.c.model_compile(source), self.folder / "dict.pt")
        numpy.savez(self.folder / "d.npz", b=numpy.float32([1, 2]), a=numpy.float32([5, 5]))
        self.assertEqual(self.start("run", "dict.pt", "d.npz"), "(tensor([4., 3.]), 2)\n")
        self.assertRegex(self.start("bench", "-n1", "dict.pt", "d.npz"), r"\b1 step.* 0 fell back")

    def test_bench_shows_the_steps_and_rising_percentiles(self):
        text = self.start("bench", "--runs=150", "-t1", "-pbfloat16", "net é.pt", "x.npy")
        self.assertRegex(text, r"(?s)\[4, 2\] .*linear.*on 1 thread; 0 fell back")
        for row, title in zip(text.splitlines()[-2:], ("plan", "libtorch")):
            name, runs, *cells = row.split()
            times = [float(n) * {"us": 1, "ms": 1e3}[u] for n, u in zip(cells[::2], cells[1::2])]
            self.assertEqual((name, runs, len(times), times), (title, "150", 5, sorted(times)))
            self.assertGreater(times[0], 0)

    def test_bench_saves_a_trace_but_not_over_what_it_reads(self):
        command = ("bench", "-n2", "net é.pt", "x.npy", "--trace")
        self.assertRegex(self.start(*command, "trace.json"), r"trace of 2 more runs.*\n +self ms")
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        ranges = [event["name"] for event in events if event.get("cat") == "range"]
        self.assertEqual(ranges, ["plan", "plan", "libtorch", "libtorch"])
        self.assertLessEqual({"step", "operator"}, {event.get("cat") for event in events})
        for name in ("net é.pt", "x.npy"):
            self.assertIn("would be lost", self.start(*command, name, status=1))

    def test_bench_refuses_mistakes(self):
        self.assertIn("from 1 to 1000000, not 0", self.start("bench", "-n0", "net é.pt", status=2))
        self.assertIn("int4, not int2", self.start("bench", "-pint2", "net é.pt", status=2))
        self.assertIn("a model is missing", self.start("bench", status=2))
        self.assertIn("'x'", self.start("bench", "net é.pt", status=1))

    def test_inspect(self):
        found = json.loads(self.start("inspect", "net é.pt", "--json"))
        modules = {module["name"]: module for module in found["modules"]}
        self.assertEqual(list(modules), [name for name, _ in self.net.named_modules()])
        self.assertEqual(found["parameter_count"], sum(p.numel() for p in self.net.parameters()))
        self.assertEqual(found["extra_files"], [{"name": 'a "note"', "bytes": 5}])
        self.assertEqual(
            modules["inner"]["properties"], [{"name": "scale", "type": "float", "writable": True}]
        )
        weight = {"name": "weight", "type": "Tensor", "dtype": "float32", "shape": [2, 3]}
        self.assertIn(weight | {"kind": "parameter"}, modules["inner.linear"]["attributes"])

        text = self.start("inspect", "net é.pt")
        self.assertIn("parameter  weight: Tensor float32[2, 3]\n", text)
        self.assertIn("property   width: int (read-only)\n", text)
        self.assertNotIn("\x1b", text)

    def test_info_and_budgets_from_the_environment(self):
        self.assertRegex(
            self.start("info", TORCHC_MAX_BYTES="1.5g"), r"(?s)devices +cpu.*tensor budget +1536M"
        )
        self.assertIn(
            "TORCHC_MAX_PHYSICAL_BYTES",
            self.start("inspect", "net é.pt", status=1, TORCHC_MAX_PHYSICAL_BYTES="lots"),
        )

    def test_help_and_mistakes(self):
        self.assertIn(lib.tch_libtorch_version().decode(), self.start("--version"))
        self.assertIn("Usage: torchc run", self.start("run", "--help"))
        self.assertIn("no command 'fly'", self.start("fly", status=2))
        self.assertIn("a file is missing", self.start("inspect", status=2))
        self.assertIn('absent.npy": No such', self.start("run", "net é.pt", "absent.npy", status=1))

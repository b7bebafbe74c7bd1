"""Published architectures, exported with dynamic sizes: from C, as plans, and from the shell."""

import json
import subprocess

import numpy
import torch
from export_support import ExportCase, facts_of, samples
from harness import BUILD, assert_same
from plan_support import tensors_in
from samples import CACHE


def tolerance_for(path):
    """Relative to the results' size, which for a random network may be anything."""
    largest = max(x.abs().max().item() for x in tensors_in(facts_of(path)["calls"][0]["result"]))
    return {"rtol": 1e-4, "atol": 2e-5 * largest}


class Architectures(ExportCase):
    def paths(self):
        paths = sorted(samples("architectures").glob("*.pt2"))
        self.assertGreaterEqual(sum(".core" not in path.name for path in paths), 20)
        return paths

    def test_calls(self):
        for path in self.paths():
            with self.subTest(path.name):
                self.assert_calls_match(path, **tolerance_for(path))

    def test_each_is_scheduled_and_runs_on_kernels_alone(self):
        for path in self.paths():
            with self.subTest(path.name):
                plan = self.assert_plan_matches(path, **tolerance_for(path))
                self.assertEqual([self.count(plan, x) for x in ("EAGER_RUNS", "FALLBACKS")], [0, 0])

    def start(self, program, *arguments):
        done = subprocess.run([BUILD / program, *arguments], cwd=self.folder, capture_output=True)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return done.stdout.decode()

    def assert_programs_match(self, path):
        call = facts_of(path)["calls"][1]
        inputs = call["kwargs"] or {"x": call["args"][0]}
        numpy.savez(self.folder / "in.npz", **{name: x.numpy() for name, x in inputs.items()})
        expected = tensors_in(call["result"])
        names = [f"{i}.npy" for i in range(len(expected))]
        self.start("tools/torchc", "run", path, "in.npz", *(f"-o{name}" for name in names))
        self.start("examples/run_model", path, "in.npz", "first.npy")
        found = [torch.from_numpy(numpy.load(self.folder / x)) for x in (*names, "first.npy")]
        assert_same(found, [*expected, expected[0]], **tolerance_for(path))

    def test_torchc_run_and_the_example(self):
        for path in self.paths():
            if ".core" not in path.name:
                with self.subTest(path.name):
                    self.assert_programs_match(path)

    def test_real_weights(self):
        if not (CACHE / "models/sentence-transformers/all-MiniLM-L6-v2").exists():
            self.skipTest("the pretrained models are missing: .ci/extras has them")
        for name in ("minilm", "resnet18", "distilgpt2"):
            with self.subTest(name):
                self.assert_programs_match(samples("pretrained") / f"{name}.pt2")

    def test_inspect_and_bench(self):
        path = samples("architectures") / "bert.pt2"
        found = json.loads(self.start("tools/torchc", "inspect", "--json", path))
        state = facts_of(path)["state"]
        self.assertEqual(found["format"], "torch.export")
        self.assertEqual(found["parameter_count"], sum(x.numel() for x in state.values()))
        text = self.start("tools/torchc", "inspect", path)
        self.assertRegex(text, r"forward\(.*Tensor input_ids, Tensor attention_mask\)")
        self.assertIn("input_ids: int64[0.., 0..512]", text)
        self.assertIn("pooler.dense.bias", self.start("tools/torchc", "inspect", "-w", path))
        ids = numpy.ones((1, 5), numpy.int64)
        numpy.savez(self.folder / "in.npz", attention_mask=ids, input_ids=ids)
        self.assertRegex(self.start("tools/torchc", "bench", "-n2", path, "in.npz"), r"\d+ steps")

    def test_a_transformer_fine_tunes_under_autocast(self):
        torch.set_grad_enabled(True)
        path = samples("architectures") / "llama.pt2"
        model, inputs = self.c.model_load(path), facts_of(path)["calls"][1]["kwargs"]
        self.c.model_set_requires_grad(model, True)
        optimizer = self.c.optim_adamw(self.c.model_parameters(model), 1e-2, {})
        losses = []
        for _ in range(15):
            self.c.scope_set_autocast(torch.bfloat16)
            logits = self.call(model, **inputs)["logits"]
            self.c.scope_set_autocast(None)
            targets = inputs["input_ids"].flatten()
            losses.append(torch.nn.functional.cross_entropy(logits.float().flatten(0, 1), targets))
            self.c.optimizer_zero_grad(optimizer)
            self.c.backward(losses[-1])
            self.c.optimizer_step(optimizer)
        self.assertLess(losses[-1], losses[0] / 3)

    def test_masks_survive_bfloat16(self):
        path = samples("architectures") / "t5_encoder.pt2"
        model, call = self.c.model_load(path), facts_of(path)["calls"][1]
        self.c.model_to_dtype(model, torch.bfloat16)
        found = self.call(model, **call["kwargs"])["last_hidden_state"]
        self.assertEqual(found.dtype, torch.bfloat16)
        assert_same(found.float(), call["result"]["last_hidden_state"], rtol=0.1, atol=0.1)

"""A model that needs an operator from a library."""

import subprocess

import torch
from harness import BUILD, TestCase, assert_same

LIBRARY = BUILD / "tests/oracle/.libs/extension.so"


class Extension(TestCase):
    lasting_handles = 1  # the operator's callback

    def test_a_model_names_its_missing_operator_and_runs_with_it(self):
        path = self.folder / "cube.pt"
        self.assertEqual(self.c.operator_schemas("extension::cube"), [])
        self.c.load_library(LIBRARY)
        x = torch.tensor([2.0, -3.0])
        assert_same(self.c.python(self.c.call("extension::cube", [x])), x**3)
        assert_same(torch.ops.extension.cube(x), x**3)
        source = "def forward(self):\n  return torch.ops.extension.cube(torch.full([1], 2.))"
        self.c.model_save(self.c.model_compile(source), path)

        def run(*options):
            command = [BUILD / "tools/torchc", "run", path, *options]
            return subprocess.run(command, capture_output=True, text=True)

        self.assertRegex(run().stderr, "(?s)an extension library.*extension::cube")
        self.assertEqual(run("--library", LIBRARY).stdout, "tensor([8.])\n")

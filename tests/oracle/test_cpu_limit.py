"""TORCHC_CPU is read as the library loads, so other tests run in a process for each value."""

import os
import subprocess
import sys
import unittest

TESTS = [
    "test_kernels.Kernels.test_outputs_and_gradients",
    "test_kernels.Perceptrons.test_large_products_of_any_density",
    "test_plan_layers.Layers.test_large_layers_on_several_threads",
    "test_plan_layers.Layers.test_recurrent_layers",
    "test_extremes.Markers",
    "test_extremes.Tails",
]


class Limits(unittest.TestCase):
    def check(self, limit, tests):
        environment = os.environ | {"TORCHC_CPU": limit, "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-m", "unittest", *tests]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_baseline(self):
        self.check("baseline", TESTS)

    def test_avx2(self):
        self.check("avx2", TESTS)

    def test_a_limit_never_picks_more_than_the_cpu_has(self):
        self.check("avx512", TESTS[:1])

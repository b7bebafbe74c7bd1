"""The backend switches are the ones that PyTorch reads."""

import torch
from harness import TestCase, assert_same, lib

READERS = {
    lib.TCH_BACKEND_TF32_MATMUL: lambda: torch.backends.cuda.matmul.allow_tf32,
    lib.TCH_BACKEND_TF32_CONVOLUTION: lambda: torch.backends.cudnn.allow_tf32,
    lib.TCH_BACKEND_DETERMINISTIC: torch.are_deterministic_algorithms_enabled,
    lib.TCH_BACKEND_CUDNN_BENCHMARK: lambda: torch.backends.cudnn.benchmark,
}


class Switches(TestCase):
    def assert_settings(self, expected):
        self.assertEqual({which: read() for which, read in READERS.items()}, expected)
        self.assertEqual({which: self.c.backend_get(which) for which in READERS}, expected)

    def test_each_has_its_default_and_changes_alone(self):
        defaults = {which: which == lib.TCH_BACKEND_TF32_CONVOLUTION for which in READERS}
        for which, default in defaults.items():
            self.assert_settings(defaults)
            self.c.backend_set(which, not default)
            self.assert_settings({**defaults, which: not default})
            self.c.backend_set(which, default)

    def test_an_operator_with_no_deterministic_algorithm_fails(self):
        self.addCleanup(torch.use_deterministic_algorithms, False)
        self.c.backend_set(lib.TCH_BACKEND_DETERMINISTIC, True)
        x, index, source = torch.zeros(3), torch.tensor([1, 1]), torch.ones(2)
        with self.fails("TORCH", "deterministic"):
            self.c.put_(x, index, source)
        self.c.backend_set(lib.TCH_BACKEND_DETERMINISTIC, False)
        assert_same(self.c.put_(x, index, source), torch.tensor([0.0, 1, 0]))

    def test_an_unknown_switch_is_refused(self):
        with self.fails("ARGUMENT", "'which' is 4"):
            self.c.backend_set(4, True)
        with self.fails("ARGUMENT", "'which' is 4"):
            self.c.backend_get(4)

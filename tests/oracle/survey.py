"""Counts the published architectures that run on the engine's kernels alone, for doc/coverage.md.

It takes minutes, and so is not among the tests: make check TESTS=tests/oracle/survey.py
"""

from export_support import ExportCase, facts_of, samples
from plan_support import tensors_in
from test_architectures import tolerance_for


class Survey(ExportCase):
    def test_each_runs_on_kernels_alone_and_matches_pytorch(self):
        paths, passed = sorted(samples("survey").glob("*.pt2")), 0
        for path in paths:
            with self.subTest(path.name):
                plan = self.assert_plan_matches(path, **tolerance_for(path))
                call = facts_of(path)["calls"][-1]
                self.assert_planned(plan, tensors_in([call["args"], call["kwargs"]]))
                passed += 1
        print(f"# {passed} of {len(paths)} architectures")

"""Counts the published architectures that run on the engine alone, for doc/coverage.md.

It is slow, and so is not among the tests: make check TESTS=tests/oracle/survey.py
"""

import contextlib

from export_support import ExportCase, facts_of, samples
from harness import assert_same
from lite_support import LiteScope, inputs_of
from plan_support import tensors_in
from test_architectures import tolerance_for


class Survey(ExportCase):
    def test_each_matches_pytorch_in_both_libraries(self):
        paths, passed = sorted(samples("survey").glob("*.pt2")), 0
        for path in paths:
            with self.subTest(path.name), contextlib.closing(LiteScope()) as lite:
                plan = self.assert_plan_matches(path, **tolerance_for(path))
                self.assertEqual([self.count(plan, x) for x in ("EAGER_RUNS", "FALLBACKS")], [0, 0])
                plan = lite.plan(path)
                for call in facts_of(path)["calls"]:
                    found = lite.run(plan, inputs_of(call))
                    assert_same(found, tensors_in(call["result"]), **tolerance_for(path))
                passed += 1
        print(f"# {passed} of {len(paths)} architectures")

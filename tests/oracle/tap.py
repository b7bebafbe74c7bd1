"""Runs one file of unittest tests, and reports in the Test Anything Protocol."""

import importlib
import sys
import unittest
from pathlib import Path


class TapResult(unittest.TestResult):
    def startTest(self, test):
        super().startTest(test)
        self.failures.clear()
        self.errors.clear()
        self.skipped.clear()

    def stopTest(self, test):
        super().stopTest(test)
        problems = self.failures + self.errors
        for part, trace in problems:
            print("".join(f"# {line}\n" for line in f"{part}\n{trace}".splitlines()), end="")
        skip = f" # SKIP {self.skipped[0][1]}" if self.skipped and not problems else ""
        print(f"{'not ok' if problems else 'ok'} {self.testsRun} - {test.id()}{skip}")


def main(path):
    source = Path(__file__).resolve().parents[2]
    sys.path += [str(source / "tests/clients/python"), str(source / "lib/ops")]
    suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(Path(path).stem))
    # Announced first, so that a test which never ran counts as a failure.
    print(f"1..{suite.countTestCases()}")
    suite.run(TapResult())


if __name__ == "__main__":
    main(sys.argv[1])

"""Runs pytest or unittest inside the sandbox, where nothing of ours can be imported, and notes how each test ended.

An exit status cannot tell tests that passed from tests that never ran.
"""

import json
import sys
import unittest
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

OUTCOMES = "[outcomes] "
ALL_PASSED = "[every required test passed]"

Outcomes = dict[str, str]
"""By test: passed, failed, skipped, not run, or unloadable for a file whose tests could not be collected."""


class _PytestRecorder:
    def __init__(self, is_trial: bool) -> None:
        self._is_trial = is_trial
        self.outcomes: Outcomes = {}

    def pytest_configure(self, config: Any) -> None:
        if self._is_trial:
            config.option.maxfail, config.option.tbstyle = 0, "native"

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.outcomes[report.nodeid] = "unloadable"

    def pytest_collection_finish(self, session: Any) -> None:
        self.outcomes |= {item.nodeid: "not run" for item in session.items}

    def pytest_runtest_logreport(self, report: Any) -> None:
        if (report.when == "call" or not report.passed) and self.outcomes.get(report.nodeid) != "failed":
            self.outcomes[report.nodeid] = report.outcome


def _pytest(arguments: Sequence[str], is_trial: bool) -> tuple[int, Outcomes]:
    import pytest

    sys.path.insert(0, str(Path.cwd()))  # Only now, so that no file of the project can stand in for pytest.
    recorder = _PytestRecorder(is_trial)
    return int(pytest.main([*arguments], plugins=[recorder])), recorder.outcomes


def _unittest(arguments: Sequence[str], is_trial: bool) -> tuple[int, Outcomes]:
    outcomes: Outcomes = {}

    class Recorder(unittest.TextTestResult):
        def addSuccess(self, test: unittest.TestCase) -> None:
            super().addSuccess(test)
            outcomes[test.id()] = "passed"

    class Runner(unittest.TextTestRunner):
        def run(self, test: Any) -> Any:
            outcomes.update({case.id(): "not run" for case in _cases(test)})
            self.resultclass = Recorder  # type: ignore[assignment]
            self.failfast = self.failfast and not is_trial
            return super().run(test)

    sys.path.insert(0, str(Path.cwd()))
    result = unittest.main(None, argv=["unittest", *arguments], testRunner=Runner, exit=False).result
    for outcome, listed in (
        ("skipped", [*result.skipped, *result.expectedFailures]),
        ("failed", [*result.failures, *result.errors]),
    ):
        for test, _ in listed:
            name = getattr(test, "test_case", test).id()  # A subtest counts for its test.
            # What happens in a class's or a module's set-up is named "setUpClass (module.Class)".
            scope = name.partition(" (")[2].removesuffix(")")
            for case in [case for case in outcomes if case == name or case.startswith(f"{scope}.")]:
                outcomes[case] = "unloadable" if "._FailedTest." in case else outcome
    return int(not result.wasSuccessful()), outcomes


def _cases(suite: Any) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from _cases(test) if isinstance(test, unittest.TestSuite) else [test]


def run(tool: str, arguments: Sequence[str], required: Sequence[str]) -> None:
    """With no test required it is a trial, which goes on past every failure and prints every outcome."""
    is_trial = not required
    status, outcomes = _pytest(arguments, is_trial) if tool == "pytest" else _unittest(arguments, is_trial)
    lacking = [test for test in required if outcomes.get(test) != "passed"]
    if is_trial:
        print(f"\n{OUTCOMES}{json.dumps(outcomes)}")
    elif not status and lacking:
        print(
            f"{len(lacking)} of the {len(required)} required tests were skipped or never ran, such as {lacking[0]}."
        )
    elif not status:
        print(ALL_PASSED)
    sys.exit(status or int(bool(lacking)))

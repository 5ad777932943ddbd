"""Tries the user's check before any money is spent: it must run, and fail for a reason that work can remove."""

import re

from pipeline import sandbox
from pipeline.core import InputError
from pipeline.envs.swarm.project import LIMITS, Project
from pipeline.terminal import notice

_WHOLE_OUTPUT = sandbox.Limits(shown_bytes=2 * LIMITS.printed_bytes)
_AVAILABLE = (
    "The sandbox has the given files, with `src` on the path, the standard library, NumPy, SciPy, "
    "scikit-learn, and pytest without plugins if that is installed beside matchrep."
)
# The last frame of a traceback, and the module that it could not import.
_NO_MODULE = re.compile(r'File "([^"]+)".*\n(?:    .*\n)*\w+Error: No module named \'?([\w.]+)')
_NO_PROCESS = re.compile(r"in _execute_child\n(?:    .*\n)*PermissionError")
_NO_PLUGIN = re.compile(r"fixture '\w+' not found|async def functions are not natively supported")


def try_check(project: Project, check: str) -> Project:
    """Returns the project with the tests that a solution must pass: all that are not skipped now."""
    trial = project.trial(project.files, "")
    output = sandbox.run_now(sandbox.CodeRequest(trial.code, folder=project.files), _WHOLE_OUTPUT).output
    if sandbox.runs_tests(check):
        output, outcomes = sandbox.outcomes_in(output)
        _check_outcomes(project, outcomes, output)
        _check_imports(project, output)
        tests = tuple(test for test, outcome in outcomes.items() if outcome != "skipped")
        project = project.model_copy(update={"tests": tests})
        failing = sum(outcome == "failed" for outcome in outcomes.values())
        notice(f"Tests that fail now: {failing:,}. A solution must pass all {len(tests):,}.")
    elif sandbox.succeeded(output):
        raise InputError(
            "The check passes already, so it cannot tell a solution from none. Make it fail now."
        )
    else:
        _check_imports(project, output)
    notice(f"No agent may change: {', '.join(project.protected) or 'no file'}. --protect adds to these.")
    notice(f"Before any work, the check ends with:\n{_ending(output, 4)}")
    return project


def _check_outcomes(project: Project, outcomes: dict[str, str], output: str) -> None:
    unloadable = "unloadable" in outcomes.values() or (not outcomes and re.search(r"\w+Error\b", output))
    if _NO_PROCESS.search(output):
        raise InputError(
            f"A test starts a process, which the sandbox forbids, so no fix could pass:\n{_ending(output, 12)}\n"
            "Leave that test out of the check."
        )
    if unloadable or _NO_PLUGIN.search(output):
        raise InputError(
            f"The tests cannot be run as they are, so they could not show a fix:\n{_ending(output, 12)}\n"
            f"{_AVAILABLE} Add what is missing with --file. If agents are to write it, add a stub that can be imported."
        )
    if not outcomes or not project.protected:
        raise InputError(
            "The check finds no test among the given files, and an agent could write one that passes. Add the tests "
            f"with --file, and name them with --protect if they are not called test_*.py.\n{_ending(output, 4)}"
        )
    if "failed" not in outcomes.values():
        raise InputError(
            "No test fails now, so the check cannot tell a solution from none. Add a test that does."
        )


def _check_imports(project: Project, output: str) -> None:
    """A wrong import in a file that agents may change can be the very fault to mend."""
    for importer, module in _NO_MODULE.findall(output):
        if not any(importer.endswith(name) for name in project.files.keys() - set(project.protected)):
            raise InputError(
                f"The check finds no module {module}. {_AVAILABLE} If agents are to write it, add an empty one."
            )


def _ending(output: str, lines: int) -> str:
    return "\n".join(line[:300] for line in output.splitlines()[-lines:])

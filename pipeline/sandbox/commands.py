"""Runs a command line in the sandbox, which has Python but no shell."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Literal

from pipeline.core.errors import InputError
from pipeline.sandbox.runtime import TEST_PACKAGES
from pipeline.sandbox.suites import ALL_PASSED, OUTCOMES, Outcomes

_START = {
    "script": "sys.path.insert(0, os.path.dirname(os.path.abspath(target)))\n"
    "runpy.run_path(target, run_name='__main__')",
    "-m": "sys.path.insert(0, os.getcwd())\nrunpy.run_module(target, run_name='__main__', alter_sys=True)",
    "-c": "sys.argv[0] = '-c'\nexec(target, {'__name__': '__main__'})",
}
# The supervisor writes these after all that the code printed.
_FAILURE = re.compile(r"\[(exit status \d+|ended by signal \d+|stopped: .*)\](\n\[not kept: .*)?\Z")


def parse_command(command: str) -> tuple[Literal["script", "-m", "-c"], str, list[str]]:
    """How Python is started, on what, and with which arguments."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise InputError(f"Cannot read the command {command!r}: {error}.") from None
    if words and re.fullmatch(r"python[\d.]*", words[0]):
        words = words[1:]
    match words:
        case _ if ("\n" in command and "-c" not in words[:1]) or any(
            re.fullmatch(r"[;&|<>()]+", w) for w in words
        ):
            pass
        case ["pytest", *arguments]:
            return "-m", "pytest", arguments
        case ["-m", module, *arguments]:
            return "-m", module, arguments
        case ["-c", code, *arguments]:
            return "-c", code, arguments
        case [script, *arguments] if script.endswith(".py") and "=" not in script:
            return "script", script.removeprefix("./"), arguments
    raise InputError(
        f"The sandbox has no shell, and cannot run {command!r}. Give one Python command: python FILE.py, "
        "python -m MODULE, python -c CODE or pytest, with any arguments."
    )


def runs_tests(command: str) -> bool:
    return parse_command(command)[:2] in (("-m", "pytest"), ("-m", "unittest"))


def program_for(command: str, variables: Mapping[str, str], tests: Sequence[str] = ()) -> str:
    """Packages under `src` can be imported, as if installed. pytest and unittest pass only if all of `tests` do."""
    way, target, arguments = parse_command(command)
    printable = {name: value.replace("\0", "") for name, value in variables.items()}
    start = _START[way]
    if runs_tests(command):
        source = (files("pipeline.sandbox") / "suites.py").read_text(encoding="utf-8")
        start = f"suites = {{}}\nexec({source!a}, suites)\nsuites['run'](target, sys.argv[1:], {[*tests]!a})"
    return (
        f"import os, runpy, sys\nos.environ.update({printable!a})\n"
        f"sys.path += [{TEST_PACKAGES!a}, os.path.abspath('src')]\n"
        f"target = {target!a}\nsys.argv = [target, *{arguments!a}]\n{start}\n"
    )


def succeeded(output: str, tests: Sequence[str] = ()) -> bool:
    """Whether the code that gave this output ended with status 0, and not before its `tests` had passed."""
    return not _FAILURE.search(output) and (not tests or ALL_PASSED in output)


def outcomes_in(output: str) -> tuple[str, Outcomes]:
    """What pytest or unittest printed when no test was required, and how each test ended."""
    printed, found, rest = output.partition(f"\n{OUTCOMES}")
    return printed, json.loads(rest.partition("\n")[0]) if found else {}

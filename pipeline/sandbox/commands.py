"""Runs a command line in the sandbox, which has Python but no shell."""

import re
import shlex
from collections.abc import Mapping
from typing import Literal

from pipeline.core.errors import InputError
from pipeline.sandbox.runtime import TEST_PACKAGES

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


def program_for(command: str, variables: Mapping[str, str]) -> str:
    way, target, arguments = parse_command(command)
    printable = {name: value.replace("\0", "") for name, value in variables.items()}
    return (
        f"import os, runpy, sys\nos.environ.update({printable!a})\nsys.path.append({TEST_PACKAGES!a})\n"
        f"target = {target!a}\nsys.argv = [target, *{arguments!a}]\n{_START[way]}\n"
    )


def succeeded(output: str) -> bool:
    """Whether the code that gave this output ended with status 0."""
    return not _FAILURE.search(output)

"""Finds the metrics in a user's Python file: its functions whose names begin with no underscore."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from pipeline.core.errors import InputError
from pipeline.results.scores.python import MetricFunction

_MODULE = "matchrep_metrics"
_EXAMPLE = "def words(run): return sum(len(reply.split()) for reply in run.replies)"


@contextmanager
def metrics_in(path: Path) -> Iterator[list[MetricFunction]]:
    """Meanwhile the file can import its neighbours."""
    try:
        source = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {path}: {error}. Name a Python file that holds, say: {_EXAMPLE}"
        ) from error
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__, home = str(path), str(path.resolve().parent)
    sys.path.insert(0, home)
    try:
        _execute(source, module, path)
        found = [
            MetricFunction(name, _checked(path, name, value), file=path, source=source)
            for name, value in vars(module).items()
            if callable(value) and not inspect.isclass(value) and not name.startswith("_")
            if getattr(value, "__module__", None) == _MODULE
        ]
        if not found:
            raise InputError(
                f"{path} defines no function, so it has no metric. Write one such as: {_EXAMPLE}"
            )
        yield found
    finally:
        sys.path.remove(home)
        del sys.modules[_MODULE]


def _execute(source: str, module: ModuleType, path: Path) -> None:
    try:
        exec(compile(source, str(path), "exec"), vars(module))
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = f", line {lines[-1]}" if lines else ""
        raise InputError(f"{path}{line}: {type(error).__name__}: {error}") from error


def _checked(path: Path, name: str, function: Callable[..., object]) -> Callable[..., object]:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise InputError(
            f"{path}: {name} must take one argument, the run. If it is no metric, call it _{name}."
        ) from None
    return function

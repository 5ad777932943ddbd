"""Finds the environment of a study that is given as a Python file or as a class, with no conf folder."""

import importlib
import importlib.util
import re
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.core import loading
from pipeline.core.environment import Environment, EnvironmentType
from pipeline.core.errors import InputError, suggest
from pipeline.core.source_files import LIBRARIES
from pipeline.study.grid.project import refresh

_FILE = re.compile(r"(.*\.py)(?::(\w+))?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class OwnClass:
    """`folder` is where it is imported from, if it can be."""

    name: str
    target: str
    folder: Path | None


def names_a_file(argument: str) -> bool:
    found = _FILE.fullmatch(argument)
    return bool(found) and ("=" not in argument or Path(found[1]).is_file())  # type: ignore[index]


def split(arguments: Sequence[str | type]) -> tuple[OwnClass | None, Sequence[str]]:
    """The file or class among the arguments, and the overrides."""
    if isinstance(arguments, str):
        return None, arguments
    own = [a for a in arguments if isinstance(a, type) or names_a_file(str(a))]
    if len(own) > 1:
        raise InputError(f"A study has one environment, and both {own[0]} and {own[1]} are given.")
    overrides = [a for a in arguments if not isinstance(a, type) and a not in own]
    if not own:
        return None, overrides
    return _of_class(own[0]) if isinstance(own[0], type) else _of_file(str(own[0])), overrides


def _of_class(kind: type) -> OwnClass:
    if not issubclass(kind, Environment):
        raise InputError(f"{kind.__name__} is no Script, Program or Environment.")
    module, name = sys.modules.get(kind.__module__), kind.__name__.lower()
    target, file = f"{kind.__module__}:{kind.__qualname__}", getattr(module, "__file__", None)
    if file and kind.__module__ != "__main__" and "<locals>" not in kind.__qualname__:
        root = Path(file).parents[kind.__module__.count(".") + (Path(file).stem == "__init__")]
        return OwnClass(name, target, None if root.name in LIBRARIES else root)
    loading.given[target] = kind
    return OwnClass(name, target, None)


def _of_file(argument: str) -> OwnClass:
    written, chosen = _FILE.fullmatch(argument).groups()  # type: ignore[union-attr]
    file = Path(written).expanduser().absolute()
    if not file.is_file():
        raise InputError(
            f"There is no file '{written}'. {suggest(file.name, (f.name for f in file.parent.glob('*.py')))}"
        )
    if "." in file.stem or file.stem.startswith("__") or file.suffix != ".py":
        raise InputError(f"Python cannot import '{file.name}'. Name it like my_study.py, with one dot.")
    folder, stem = file.parent.resolve(), file.stem
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    if stem not in sys.stdlib_module_names and stem != "pipeline":
        refresh(stem, [folder])
    found = importlib.util.find_spec(stem)
    if not (found and found.origin and Path(found.origin).resolve() == file.resolve()):
        raise InputError(
            f"The name '{stem}' is taken by Python, a package or a folder. Rename the file to my_{stem}.py."
        )
    try:
        module = importlib.import_module(stem)
    except Exception as error:
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if Path(frame.filename).parent == folder
        ]
        lines = [*traceback.format_list(frames), *traceback.format_exception_only(error)]
        raise InputError(f"Cannot import {written}:\n{''.join(lines).rstrip()}") from error
    classes = {
        name: kind
        for name, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, Environment)
    }
    own = [kind for kind in classes.values() if kind.__module__ == stem]
    leaves = [
        kind.__name__
        for kind in own
        if not any(other is not kind and issubclass(other, kind) for other in own)
    ]
    if chosen and chosen not in classes:
        raise InputError(
            f"{written} has no environment '{chosen}'. {suggest(chosen, [kind.__name__ for kind in own])}"
        )
    if not chosen and len(leaves) != 1:
        several = f"defines {' and '.join(leaves)}. Choose one, as in {written}:{leaves[0]}" if leaves else ""
        raise InputError(f"{written} {several or 'defines no subclass of Script, Program or Environment.'}")
    name = stem if len(leaves) == 1 and chosen in (None, leaves[0]) else chosen.lower()
    return OwnClass(name, f"{stem}:{chosen or leaves[0]}", folder)


def mentions(environment: EnvironmentType, settings: object, role: str) -> bool:
    """Whether a role's name stands anywhere in the class, its module's constants or its settings."""
    seen: list[object] = [settings]
    for kind in (kind for kind in environment.__mro__ if not kind.__module__.startswith("pipeline.core")):
        for member in (member for name, member in vars(kind).items() if name != "conditions"):
            seen.append(member)
            function = getattr(member, "__func__", member)
            codes = [function.__code__] if hasattr(function, "__code__") else []
            while codes:
                code = codes.pop()
                used = [function.__globals__.get(name) for name in code.co_names]
                seen += [
                    code.co_consts,
                    *used,
                    *(f.__code__.co_consts for f in used if hasattr(f, "__code__")),
                ]
                codes += [constant for constant in code.co_consts if isinstance(constant, type(code))]
    return any(
        repr(role) in repr(thing) for thing in seen if isinstance(thing, str | tuple | list | dict | set)
    )

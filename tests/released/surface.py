"""Describes what programs can be written against. names.json holds this as each release had it."""

import dataclasses
import inspect
import pkgutil

import typer.main
from pydantic import BaseModel

from pipeline.cli.main import build
from pipeline.core.spec import RunSpec
from pipeline.study.grid.grid import compose


def parameters(thing):
    """Each parameter in order, with `=` after one that may be left out, and `*` before one that needs its name."""
    if isinstance(thing, type) and issubclass(thing, BaseModel):
        return [f"*{name}{'' if f.is_required() else '='}" for name, f in thing.model_fields.items()]
    if not (inspect.isfunction(thing) or dataclasses.is_dataclass(thing)):
        return []
    return [
        f"{'*' * (p.kind == p.KEYWORD_ONLY)}{p.name}{'' if p.default is p.empty else '='}"
        for p in inspect.signature(thing).parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


def python_name(name):
    return parameters(pkgutil.resolve_name(name))


def commands():
    """By command, its flags and how many arguments it needs."""
    return {
        name: {
            "flags": sorted(flag for p in command.params for flag in p.opts if flag.startswith("-")),
            "required": sum(p.required for p in command.params),
        }
        for name, command in typer.main.get_command(build()).commands.items()
    }


def run_ids(overrides):
    return [RunSpec(cell, 3).run_id for _, cell in compose(overrides).cells]

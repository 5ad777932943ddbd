"""Builds the command from this package's modules, and maps errors to exit statuses.

A subcommand is a module with a function `command`. It imports what is slow inside that function.
"""

import importlib
import pkgutil
import sys

import typer

import pipeline.cli
from pipeline.core.errors import InputError
from pipeline.core.garbage import collect_seldom
from pipeline.core.redaction import redact
from pipeline.terminal import notice, tolerate_any_encoding


def build(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )

    @app.callback()
    def matchrep() -> None:
        """Matched-repetition studies of multi-agent LLM systems. Start with `matchrep run`."""

    names = [module.name for module in pkgutil.iter_modules(pipeline.cli.__path__)]
    for name in [only] if only in names else names:
        module = importlib.import_module(f"pipeline.cli.{name}")
        if hasattr(module, "command"):
            app.command(name)(module.command)
    return app


def main() -> None:
    collect_seldom()
    tolerate_any_encoding()
    try:
        build(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="matchrep")
    except InputError as error:
        notice(redact(f"error: {error}"))
        sys.exit(2)
    except OSError as error:
        notice(redact(f"error: {error}"))
        sys.exit(1)

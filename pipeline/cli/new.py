"""matchrep new: start a study of your own."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pipeline.terminal import notice, say


def command(
    name: Annotated[
        Path, typer.Argument(metavar="NAME", help="The folder to make. Its last part names the study.")
    ],
) -> None:
    """Write a small working environment, with its conf files and a test, to change into your own."""
    from pipeline.testing.scaffold import write_study

    for path in write_study(name):
        say(str(path))
    folder = shlex.quote(str(name))
    notice(f"\nRun it:   matchrep run --config-dir {folder} study={name.name}\nTest it:  pytest {folder}")

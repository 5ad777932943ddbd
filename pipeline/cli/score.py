"""matchrep score"""

from pathlib import Path
from typing import Annotated

import typer

import pipeline
from pipeline.cli.options import Out, renew_report
from pipeline.core.errors import InputError
from pipeline.terminal import print_table, say


def command(
    out: Out,
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE.py", help="Each function in it takes a run and returns a metric's value."
        ),
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Remove a metric that was added. Repeatable.")
    ] = None,
) -> None:
    """Add metrics that are computed in Python to a results folder.

    The folder keeps the values and your code, and an export publishes both. The stored code is never run,
    so a warning asks you to score again after you add runs, edit the file, or change scores that it read.
    """
    from pipeline.study.metric_files import metrics_in

    if bool(file) == bool(remove):
        raise InputError("Give either a Python file of metrics, or --remove NAME.")
    with pipeline.open(out) as results:
        if file:
            with metrics_in(file) as functions:
                added = results.add_metrics(functions)
            print_table(
                ["metric", "kind", "runs", "with a value"],
                [
                    (a.scorer.name, a.scorer.metrics[0].kind, len(a.rows), len(a.rows["value"].drop_null()))
                    for a in added
                ],
            )
        elif remove:
            results.remove_metric(*remove)
            say(f"Removed {', '.join(remove)}.")
    renew_report(out)

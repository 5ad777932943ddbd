"""matchrep compare"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pipeline.core.errors import InputError
from pipeline.terminal import notice
from pipeline.terminal.formats import Format, write


class ShownView(StrEnum):
    contrasts = "contrasts"
    bootstrap_contrasts = "bootstrap_contrasts"
    ratios = "ratios"
    thresholds = "thresholds"


def command(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Tables of scores, or results of Inspect, lm-evaluation-harness or promptfoo. "
            "Several files are a system each, and the first is the baseline."
        ),
    ],
    pair: Annotated[
        list[str] | None, typer.Option(help="The column that matches rows, such as a seed. Repeatable.")
    ] = None,
    by: Annotated[str | None, typer.Option(help="The column whose levels are compared.")] = None,
    value: Annotated[list[str] | None, typer.Option(help="The column of scores. Repeatable.")] = None,
    baseline: Annotated[
        str | None, typer.Option(help="The level that is subtracted from the others. By default the first.")
    ] = None,
    wide: Annotated[bool, typer.Option("--wide", help="Each system has a column of its own.")] = False,
    style: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.table,
    view: Annotated[ShownView, typer.Option(help="Which analysis to print.")] = ShownView.contrasts,
    decimal: Annotated[str | None, typer.Option(help="'.' or ',', for numbers such as 1,234.")] = None,
    continuous: Annotated[
        bool, typer.Option("--continuous", help="Use t also for scores of 0 and 1.")
    ] = False,
) -> None:
    """Paired intervals for scores from anywhere."""
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes '.' or ',', not '{decimal}'.")
    from pipeline.results.outside.compare import compare
    from pipeline.results.outside.gathering import ScoreColumns

    columns = ScoreColumns(pair or (), by, value or (), wide, decimal, doses=view == ShownView.thresholds)
    comparison = compare(files, columns, baseline, shown=view, continuous=continuous)
    for message in comparison.notices:
        notice(message)
    write(comparison.rows, style)

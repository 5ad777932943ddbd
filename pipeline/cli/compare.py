"""matchrep compare"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import Baseline, By, Decimal, Pair, Value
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
    pair: Pair = None,
    by: By = None,
    value: Value = None,
    baseline: Baseline = None,
    wide: Annotated[bool, typer.Option("--wide", help="Each system has a column of its own.")] = False,
    independent: Annotated[
        bool, typer.Option("--independent", help="No rows match, whatever their IDs say.")
    ] = False,
    style: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.table,
    view: Annotated[ShownView, typer.Option(help="Which analysis to print.")] = ShownView.contrasts,
    decimal: Decimal = None,
    continuous: Annotated[
        bool, typer.Option("--continuous", help="Use t also for scores of 0 and 1.")
    ] = False,
) -> None:
    """Intervals for scores from anywhere."""
    from pipeline.results.outside.compare import compare
    from pipeline.results.outside.gathering import ScoreColumns

    columns = ScoreColumns(
        pair or (), by, value or (), wide, decimal, view == ShownView.thresholds, independent
    )
    comparison = compare(files, columns, baseline, shown=view, continuous=continuous)
    for message in comparison.notices:
        notice(message)
    write(comparison.rows, style)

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
    """Intervals for scores from anywhere.

    A table may be any kind of file that questions come in, and a text file may be gzipped. Columns with
    usual names are found without options, and a notice says which were taken. `--by` may have up to 100
    levels. `--view` may be `bootstrap_contrasts`, `ratios` or `thresholds`.

    Names that look the same are one name, such as `é` typed as one character or as two. Repeated rows for
    one item and system are averaged. Empty cells, `NA`, `NaN` and `null` are missing, and a pair with a
    missing side is counted in `dropped`.

    matchrep refuses an ID that seems to name two questions. If IDs start again in each subject, write
    `--pair id --pair subject`. If two files number their questions differently, write `--pair question`.

    With `--view thresholds`, `--by` names a column of numbers, and you get the level at which a rate
    crosses one half. The rows need not be matched.

    - **Inspect:** give a log for each system. Each scorer is a metric, in which `C` is 1, `P` is 0.5, and
      `I` and `N` are 0. Epochs are averaged.
    - **lm-evaluation-harness:** give a file from `--log_samples` for each system. Each metric is compared
      under each filter, paired on `doc_id`.
    - **promptfoo:** each provider with each prompt is a system, paired on the test's variables. A
      provider's error is a missing score.
    """
    from pipeline.results.outside.compare import compare
    from pipeline.results.outside.gathering import ScoreColumns

    columns = ScoreColumns(
        pair or (), by, value or (), wide, decimal, view == ShownView.thresholds, independent
    )
    comparison = compare(files, columns, baseline, shown=view, continuous=continuous)
    for message in comparison.notices:
        notice(message)
    write(comparison.rows, style)

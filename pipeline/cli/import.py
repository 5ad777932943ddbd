"""matchrep import"""

from pathlib import Path
from typing import Annotated

import typer

import pipeline
from pipeline.cli.options import Baseline, By, Decimal, Pair, Value, finish
from pipeline.terminal import notice


def command(
    files: Annotated[
        list[Path],
        typer.Argument(help="Transcripts as chat messages or [speaker, text] pairs, Inspect logs, or ATIF."),
    ],
    out: Annotated[str, typer.Option(metavar="DIR", help="The new results folder.")],
    messages: Annotated[
        str | None, typer.Option(help="The field that holds each transcript's messages.")
    ] = None,
    by: By = None,
    pair: Pair = None,
    value: Value = None,
    baseline: Baseline = None,
    decimal: Decimal = None,
) -> None:
    """Make a results folder of transcripts from elsewhere, to read, judge and analyse.

    Example: matchrep import runs.jsonl --out data/results/theirs --by prompt --pair task_id --value reward
    """
    from pipeline.results.outside.gathering import ScoreColumns
    from pipeline.study.importing import import_transcripts

    given = [("--messages", messages), ("--by", by), ("--baseline", baseline), ("--decimal", decimal)]
    given += [*(("--pair", name) for name in pair or ()), *(("--value", name) for name in value or ())]
    arguments = [
        *map(str, files),
        "--out",
        out,
        *(part for flag, text in given if text for part in (flag, text)),
    ]
    columns = ScoreColumns(pair or (), by, value or (), decimal=decimal, transcripts=True)
    for message in import_transcripts(files, out, columns, messages, baseline, arguments):
        notice(message)
    finish(pipeline.open(out))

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

    This is read of each form:

    - Chat messages, in OpenAI's or Anthropic's form: Text, thinking, tool calls and their results. An
      assistant's `name` names its agent.
    - Messages of OpenAI's Responses API, LangChain or ShareGPT: Text, tool calls and their results.
    - `[speaker, text]` pairs: Each speaker is an agent.
    - Inspect logs: Each sample's messages and scores, paired by its ID.
    - ATIF: The steps of one trajectory in each file.

    A file of messages or pairs is JSON, JSON Lines or a table, with a row for each transcript. Text files
    may be gzipped. A file, or a sample of an Inspect log, may unpack to 1 GiB, and a whole log to 16 GiB.
    An image or a sound is replaced by a note that says so.

    A field inside another is named as in `info.reward`. Files that hold one transcript each are taken as
    the rows of one table, with the fields `file` and `folder`. So `--by folder` compares folders of them.

    With several files, each is a condition by default.

    - Tokens, costs and times are not imported. An event's `time` counts the replies before it.
    - A blind judge sees no system prompts, and no names of models in the text. It does see the agents' own
      names. With `--pair` it also loses the opening sentences that differ between conditions. Without pairs
      a treatment cannot be found in the messages, and if it shows there, the scores are called not blind.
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

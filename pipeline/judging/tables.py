"""The tables that judging adds to a results folder."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.judging.items import RubricItem
from pipeline.judging.rubric import Rubric
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.schemas import JUDGING
from pipeline.results.store.writing import put_rows

Row = dict[str, Any]

# A row about an item replaces that about the same item with an earlier text, as blinded by another release.
_KEYS = {
    "judge_calls": ("judge_id", "item_id", "request_hash"),
    "verdicts": ("rubric", "rubric_version", "judge_id", "run_id", "item"),
    "guesses": ("rubric", "rubric_version", "judge_id", "run_id", "item"),
    "labels": ("rubric", "rubric_version", "rater", "run_id", "item"),
    "agreement": ("rubric", "rubric_version"),
}


def about(item: RubricItem, rubric: Rubric) -> Row:
    """The columns that say what a row is about."""
    run = item.run
    keys = {"run_id": run.run_id, "condition": run.cell.condition, "model": run.cell.model, "seed": run.seed}
    return keys | {
        "rubric": rubric.name,
        "rubric_version": rubric.version,
        "item": item.name,
        "item_id": item.id,
    }


def write_rows(reader: Reader, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """They take the place of earlier rows about the same thing. The caller holds the lock for changes."""
    if rows:
        put_rows(reader.tables, table, pa.Table.from_pylist(list(rows), JUDGING[table]), _KEYS[table])


def read_rows(reader: Reader, table: str, rubric: Rubric, **equal: str) -> list[Row]:
    """Those of this version of the rubric, with these values in further columns."""
    wanted = (pc.field("rubric") == rubric.name) & (pc.field("rubric_version") == rubric.version)
    for name, value in equal.items():
        wanted &= pc.field(name) == value
    return [row for rows in reader.tables.whole(table) for row in rows.filter(wanted).to_pylist()]

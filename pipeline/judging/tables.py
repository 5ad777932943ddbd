"""The tables that judging adds to a results folder."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.judging.items import RubricItem
from pipeline.judging.rubric import Rubric
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.schemas import BOOLEAN, COLUMNS, INTEGER, KEYS, REAL, TEXT, column
from pipeline.results.store.writing import put_rows

Row = dict[str, Any]

_RUBRIC = [
    column("rubric", TEXT, "The rubric's name."),
    column("rubric_version", TEXT, "Hash of what the rubric shows to a rater."),
]
_ITEM = [
    column("item", TEXT, "The item's name within its run."),
    column("item_id", TEXT, "Hash of the run and the item's text."),
]
_JUDGE = [
    column("judge", TEXT, "The judging model. `model` is that of the run being judged."),
    column("judge_id", TEXT, "Hash of the judge's settings and endpoint."),
]
_SCORE = [
    column("question", TEXT, "The question's name."),
    column("score", INTEGER, "NULL if no usable answer was given."),
    column("quote", TEXT, "The evidence, which was found in the item."),
]
_REASONS = [
    column("reason", TEXT, "The judge's own words."),
    column("problem", TEXT, "Why there is no usable answer."),
]
SCHEMAS = {
    "judge_calls": pa.schema([*KEYS, *_ITEM, *_JUDGE, *COLUMNS["calls"]]),
    "verdicts": pa.schema([*KEYS, *_RUBRIC, *_ITEM, *_JUDGE, *_SCORE, *_REASONS]),
    "labels": pa.schema([*KEYS, *_RUBRIC, *_ITEM, column("rater", TEXT, "The person."), *_SCORE]),
    "guesses": pa.schema(
        [
            *KEYS,
            *_RUBRIC,
            *_ITEM,
            *_JUDGE,
            column("guess", TEXT, "The condition that the judge took the item to be from."),
            column("correct", BOOLEAN, "NULL if no usable answer was given."),
            *_REASONS,
        ]
    ),
    "agreement": pa.schema(
        [
            *_RUBRIC,
            column("question", TEXT, "The question's name."),
            column("raters", TEXT, "Who is compared."),
            column("statistic", TEXT, "kappa (Cohen's, for a pair) or alpha (Krippendorff's, for all)."),
            column("items", INTEGER, "Items with two scores or more."),
            column("same", REAL, "The share of pairs of scores that are equal."),
            column("value", REAL, "NULL if all scores are the same."),
            column("ci_low", REAL, "95% bootstrap interval over repetitions."),
            column("ci_high", REAL, "95% bootstrap interval over repetitions."),
        ]
    ),
}
_KEYS = {
    "judge_calls": ("judge_id", "item_id", "request_hash"),
    "verdicts": ("rubric", "rubric_version", "judge_id", "item_id"),
    "guesses": ("rubric", "rubric_version", "judge_id", "item_id"),
    "labels": ("rubric", "rubric_version", "rater", "item_id"),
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
        put_rows(reader.tables, table, pa.Table.from_pylist(list(rows), SCHEMAS[table]), _KEYS[table])


def read_rows(reader: Reader, table: str, rubric: Rubric, **equal: str) -> list[Row]:
    """Those of this version of the rubric, with these values in further columns."""
    wanted = (pc.field("rubric") == rubric.name) & (pc.field("rubric_version") == rubric.version)
    for name, value in equal.items():
        wanted &= pc.field(name) == value
    return [row for rows in reader.tables.whole(table) for row in rows.filter(wanted).to_pylist()]

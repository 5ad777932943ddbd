"""The tables that judging adds to a results folder."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from pipeline.core.spec import RunSpec
from pipeline.results.store.folder import Folder
from pipeline.results.store.schemas import BOOLEAN, COLUMNS, INTEGER, KEYS, REAL, TEXT, column
from pipeline.results.store.writer import read_table, write_table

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


def keys_of(spec: RunSpec) -> Row:
    return {
        "run_id": spec.run_id,
        "condition": spec.cell.condition,
        "model": spec.cell.model,
        "seed": spec.seed,
    }


def write_rows(folder: Folder, table: str, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
    write_table(folder, f"{table}/{name}.parquet", pa.Table.from_pylist(list(rows), SCHEMAS[table]))


def read_rows(folder: Folder, under: str) -> list[Row]:
    tables = (read_table(folder, name) for name in folder.list(under))
    return [row for table in tables if table is not None for row in table.to_pylist()]

"""The one table of scores, and `metrics` beside it, which holds each run's mean for programs that read the files.

An environment's scores are stored with their runs. Each Python metric, and each judge's or person's answers to a
rubric, is one more file, which holds its `Scorer` too and is replaced as a whole.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pyarrow as pa
from pydantic import Field, ValidationError

from pipeline.core.encoding import digest
from pipeline.core.environment import Metric
from pipeline.core.spec import Frozen, ModelSpec
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Factor
from pipeline.results.store.parts import DamagedFile, StoredFile, note_of, write_table
from pipeline.results.store.rows import Tables, with_keys
from pipeline.results.store.schemas import COLUMNS, KEYS, TEXT, conformed
from pipeline.results.store.tables import ADDED, StoredTables

SCORES = pa.schema([KEYS[0], *COLUMNS["scores"]]).remove_metadata()
"""Scores without their runs' factor columns."""

ENVIRONMENT = "environment"
PERSON = "person:"
"""In a judged metric's name, it follows the @ if the rater is no model."""

UNCHECKED = "blinding not checked"
"""In a judged metric's description, it stands where the check of blinding would have put its result."""

EVERY_METRIC = "*"

_DESCRIBED = re.compile(
    rf" \((?P<blinding>blind(?=[;)])|not blind|{UNCHECKED})(?:.*?; (?P<per_run>mean|sum|max) over \w+\): )?",
    re.DOTALL,
)


class Origin(Frozen):
    """The file of a rubric or of Python metrics, so that a reader can see that it has been edited since."""

    path: str
    digest: str


class Scorer(Frozen):
    """Who gave some scores, apart from the environment. `name` is a Python metric's, or RUBRIC@RATER."""

    kind: Literal["python", "judge", "person"]
    name: str
    version: str | None = Field(description="The hash of the code or of the rubric, if it is known.")
    metrics: tuple[Metric, ...]
    revision: str = Field("", description="Changes whenever one of its scores does.")
    rank: int = Field(0, description="Python metrics are shown in the order in which they were first added.")
    origin: Origin | None = None
    model: ModelSpec | None = Field(None, description="What decides a judge's replies, if that is known.")
    blind: bool | None = Field(None, description="What the check of blinding found, if there was one.")
    per_run: dict[str, str] = Field(
        {},
        description="By metric, how a run's verdicts are combined, which is no part of a rubric's version.",
    )
    file: str | None = Field(None, description="The name of the Python file. None for `add_metric`.")
    source: str | None = Field(None, description="That file's text, or else the function's if Python has it.")
    built_on: dict[str, str] = Field(
        {}, description="The metrics that the function read, with their revisions."
    )


def from_descriptions(scorer: Scorer) -> Scorer:
    """Scores that were stored without `blind` and `per_run` have both in their metrics' descriptions."""
    found = {metric.name: _DESCRIBED.search(metric.description) for metric in scorer.metrics}
    checks = {one["blinding"] for one in found.values() if one}
    return scorer.model_copy(
        update={
            "blind": None if not checks or UNCHECKED in checks else checks == {"blind"},
            "per_run": {name: one["per_run"] for name, one in found.items() if one and one["per_run"]},
        }
    )


class Part(NamedTuple):
    """One of a run's scores."""

    value: float | None
    agent: str | None = None
    step: int | None = None


RunScores = float | list[Part] | None


def parts_of(scores: RunScores) -> list[Part]:
    return scores if isinstance(scores, list) else [Part(scores)]


@dataclass(frozen=True)
class AddedScores:
    scorer: Scorer
    rows: pa.Table

    @classmethod
    def of(cls, scorer: Scorer, values: Mapping[str, Mapping[str, RunScores]]) -> "AddedScores":
        """From each metric's scores, by run ID."""
        given = sorted(
            ((run, metric, scores) for metric in values for run, scores in values[metric].items()),
            key=lambda row: row[:2],
        )
        rows = [
            {"run_id": run, "metric": metric, **part._asdict()}
            for run, metric, scores in given
            for part in parts_of(scores)
        ]
        revision = digest([row for row in given if row[2] is not None])
        return cls(
            scorer.model_copy(update={"revision": revision}),
            signed(pa.Table.from_pylist(rows, SCORES), scorer.kind, scorer.version),
        )


def signed(rows: pa.Table, scorer: str, version: str | None) -> pa.Table:
    """Rows with a run_id, metric and value, and perhaps an agent and step, as scores."""
    rows = conformed(rows, SCORES).drop_columns(["scorer", "version"])
    signature = [pa.repeat(pa.scalar(text, TEXT), len(rows)) for text in (scorer, version)]
    return pa.Table.from_arrays([*rows.columns, *signature], schema=SCORES)


def means(scores: pa.Table) -> pa.Table:
    """One value for each run and metric. One thread sums in one order, so the bits are always the same."""
    grouped = scores.group_by(["run_id", "metric"], use_threads=False).aggregate([("value", "mean")])
    return grouped.rename_columns({"value_mean": "value"}).select(["run_id", "metric", "value"])


def as_stored(scores: pa.Table, keys: pa.Table, factors: Sequence[Factor]) -> Tables:
    return {
        "scores": with_keys("scores", scores, keys, factors),
        "metrics": with_keys("metrics", means(scores), keys, factors),
    }


def file_of(scorer: Scorer) -> str:
    """Within a table's folder."""
    return f"{ADDED}/{scorer.kind}-{digest(scorer.name)[:16]}.parquet"


def write_added(folder: Folder, added: AddedScores, keys: pa.Table, factors: Sequence[Factor]) -> None:
    """They take the place of all that the scorer gave before."""
    for table, rows in as_stored(added.rows, keys, factors).items():
        write_table(folder, f"{table}/{file_of(added.scorer)}", rows, note_for(table, added.scorer))


def note_for(table: str, scorer: Scorer) -> str | None:
    return scorer.model_dump_json() if table == "scores" else None


def remove_added(folder: Folder, scorer: Scorer) -> None:
    for table in ("metrics", "scores"):
        folder.delete(f"{table}/{file_of(scorer)}")


def read_added(stored: StoredTables) -> list[AddedScores]:
    def read(file: StoredFile) -> AddedScores:
        try:
            scorer = Scorer.model_validate_json(note_of(stored.folder, file))
        except ValidationError as error:
            raise DamagedFile(stored.folder, file.name) from error
        if scorer.kind != "python" and "per_run" not in scorer.model_fields_set:
            scorer = from_descriptions(scorer)
        return AddedScores(scorer, conformed(stored.read("scores", file, SCORES.names), SCORES))

    found = stored.of_each_file("scores", read, "added", added=True).values()
    return sorted(found, key=lambda added: (added.scorer.rank, added.scorer.name))

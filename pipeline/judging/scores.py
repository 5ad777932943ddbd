"""Turns one judge's verdicts, or one person's labels, on one version of a rubric into metrics."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal

import pyarrow as pa

from pipeline.core.environment import Metric
from pipeline.core.spec import RunSpec
from pipeline.judging.items import RubricItem
from pipeline.judging.rubric import Rubric, RubricQuestion
from pipeline.judging.tables import Row
from pipeline.results.store.folder import Folder, run_file
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.rows import with_keys
from pipeline.results.store.schemas import COLUMNS
from pipeline.results.store.snapshot import PERSON
from pipeline.results.store.writer import read_table, write_table

TABLE = "judged_metrics"
DECLARATIONS = "judged_metrics.json"

Scores = dict[Metric, dict[str, float | None]]
"""For each metric, the value of each run that has an item for it."""


def scores_of(rubric: Rubric, judge: str, items: Sequence[RubricItem], verdicts: Iterable[Row]) -> Scores:
    """A run that lacks one verdict has no value: the items that a judge fails on are no random sample."""
    given = {(row["item_id"], row["question"]): row["score"] for row in verdicts}
    by = (
        f"Labelled by the person {judge.removeprefix(PERSON)}"
        if judge.startswith(PERSON)
        else f"Model-labelled by {judge}"
    )
    scores: Scores = {}
    for question in rubric.content.questions:
        by_run = defaultdict(list)
        for item in items:
            if question.name in item.questions:
                by_run[item.run.run_id].append(given.get((item.id, question.name)))
        several = any(len(found) > 1 for found in by_run.values())
        metric = Metric(
            name=f"{rubric.name}.{question.name}@{judge}",
            kind=_kind(question, several),
            description=f"{by} ({'blind' if rubric.content.blind else 'not blind'}"
            f"{f'; {question.per_run} over items' if several else ''}): {question.question}",
            defined_when="the run has items for the question, and each has a valid verdict",
        )
        scores[metric] = {run: _combine(question, found) for run, found in by_run.items()}
    return scores


def publish(
    folder: Folder, manifest: Manifest, specs: Sequence[RunSpec], rubric: str, judge: str, scores: Scores
) -> int:
    """Replaces every score of this rubric and judge. The old go first, so a crash cannot mix the two.

    Returns how many runs had a score that is now different or gone.
    """

    def replaced(metric: str) -> bool:
        return metric.startswith(f"{rubric}.") and metric.partition("@")[2] == judge

    inputs = Inputs(folder)
    levels = {planned.cell.id: planned.levels for planned in manifest.cells}

    def write(spec: RunSpec, values: Mapping[str, float | None]) -> None:
        rows = [{"metric": name, "value": value} for name, value in sorted(values.items())]
        table = pa.Table.from_pylist(rows, pa.schema(COLUMNS["metrics"]))
        write_table(
            folder,
            run_file(TABLE, spec),
            with_keys("metrics", table, inputs.with_item(spec), levels[spec.cell.id], manifest.columns),
        )

    changed, overwritten = [], 0
    for spec in specs:
        table = read_table(folder, run_file(TABLE, spec))
        old = {} if table is None else {row["metric"]: row["value"] for row in table.to_pylist()}
        kept = {name: value for name, value in old.items() if not replaced(name)}
        new = kept | {metric.name: values.get(spec.run_id) for metric, values in scores.items()}
        if new != old:
            changed.append((spec, new))
            overwritten += any(value not in (None, new.get(name)) for name, value in old.items())
            if kept != old:
                write(spec, kept)
    declared = [one for one in json.loads(folder.read(DECLARATIONS) or "[]") if not replaced(one["name"])]
    folder.write(
        DECLARATIONS, json.dumps([*declared, *(m.model_dump(mode="json") for m in scores)], indent=1)
    )
    for spec, new in changed:
        write(spec, new)
    return overwritten


def _combine(question: RubricQuestion, found: Sequence[int | None]) -> float | None:
    valid = [score for score in found if score is not None]
    if len(valid) < len(found):
        return None
    return (
        fmean(valid)
        if question.per_run == "mean"
        else float(max(valid) if question.per_run == "max" else sum(valid))
    )


def _kind(question: RubricQuestion, several: bool) -> Literal["binary", "count", "continuous"]:
    if set(question.scale) == {0, 1} and (
        question.per_run == "max" or (question.per_run == "mean" and not several)
    ):
        return "binary"
    return "count" if question.per_run == "sum" and min(question.scale) >= 0 else "continuous"

"""Turns one judge's verdicts, or one person's labels, on one version of a rubric into metrics."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Literal

from pipeline.core.environment import Metric
from pipeline.core.spec import ModelSpec
from pipeline.judging.items import RubricItem
from pipeline.judging.rubric import Rubric, RubricQuestion
from pipeline.judging.separation import Blinding
from pipeline.judging.tables import Row
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores.names import RatedName, scorer_name
from pipeline.results.scores.table import (
    PERSON,
    UNCHECKED,
    AddedScores,
    Part,
    RunScores,
    Scorer,
    parts_of,
    write_added,
)
from pipeline.results.scores.versions import origin_of

Scores = dict[Metric, dict[str, RunScores]]
"""For each metric, the scores of each run that has an item for it."""


def metric_name(rubric: Rubric, question: RubricQuestion, judge: str) -> str:
    return RatedName(rubric.name, question.name, judge).metric


def scores_of(
    rubric: Rubric,
    judge: str,
    items: Sequence[RubricItem],
    verdicts: Iterable[Row],
    blinding: Blinding | None = None,
) -> Scores:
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
                by_run[item.run.run_id].append(
                    Part(given.get((item.id, question.name)), item.agent, item.step)
                )
        several = any(len(found) > 1 for found in by_run.values())
        metric = Metric(
            name=metric_name(rubric, question, judge),
            kind=_kind(question, several and not any(item.is_placed for item in items)),
            description=f"{by} ({blinding or UNCHECKED}"
            f"{f'; {question.per_run} over items' if several else ''}): {question.question}",
            defined_when="the run has items for the question, and each has a valid verdict",
        )
        scores[metric] = {run: _combine(question, found) for run, found in by_run.items()}
    return scores


def publish(
    reader: Reader,
    rubric: Rubric,
    rater: str,
    scores: Scores,
    blinding: Blinding,
    model: ModelSpec | None = None,
) -> int:
    """Replaces every score of this rubric and rater. The caller holds the lock for changes.

    Returns how many runs had a score that is now different or gone.
    """
    scorer = Scorer(
        kind="person" if rater.startswith(PERSON) else "judge",
        name=scorer_name(rubric.name, rater),
        version=rubric.version,
        metrics=tuple(scores),
        origin=origin_of(rubric.path),
        model=model and ModelSpec.model_validate(model.identity()),
        blind=blinding.passed,
        per_run={metric_name(rubric, q, rater): q.per_run for q in rubric.content.questions},
    )
    runs = reader.complete()["run_id"].to_pylist()
    values = {metric.name: {run: given.get(run) for run in runs} for metric, given in scores.items()}
    replaced = {
        row["run_id"]
        for earlier in reader.added_scores()
        if earlier.scorer.name == scorer.name
        for row in earlier.rows.to_pylist()
        if row["value"] is not None
        and Part(row["value"], row["agent"], row["step"])
        not in parts_of(values.get(row["metric"], {}).get(row["run_id"]))
    }
    write_added(reader.folder, AddedScores.of(scorer, values), reader.runs(), reader.manifest.columns)
    return len(replaced)


def _combine(question: RubricQuestion, found: list[Part]) -> RunScores:
    valid = [part.value for part in found if part.value is not None]
    if len(valid) < len(found):
        return None
    if any(part.agent is not None or part.step is not None for part in found):
        return sorted(found, key=repr)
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

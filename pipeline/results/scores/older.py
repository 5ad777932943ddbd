"""Reads the scores that formats 1 and 2 keep apart from the environment's: those of raters, and of Python."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pipeline.core.encoding import digest
from pipeline.core.environment import Metric
from pipeline.core.errors import InputError
from pipeline.results.scores.names import RatedName, scorer_name
from pipeline.results.scores.table import (
    EVERY_METRIC,
    PERSON,
    UNCHECKED,
    AddedScores,
    Scorer,
    from_descriptions,
)
from pipeline.results.scores.versions import revision_of, version_of
from pipeline.results.store.older import ADDED_JSON, JUDGED, JUDGED_JSON
from pipeline.results.store.source import METRICS_SQL
from pipeline.results.store.tables import StoredTables


def read_older(stored: StoredTables) -> list[AddedScores]:
    try:
        rated = list(_rated(stored))
        return [*rated, *_computed(stored, [one.scorer for one in rated])]
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{stored.folder}/{JUDGED_JSON} or {ADDED_JSON} is damaged: {error}") from error


def _rated(stored: StoredTables) -> Iterator[AddedScores]:
    declared = defaultdict(list)
    for metric in map(Metric.model_validate, json.loads(stored.folder.read(JUDGED_JSON) or "[]")):
        rubric, _, rater = RatedName.of(metric.name)
        description = re.sub(r" \(blind(?=[;)])", f" ({UNCHECKED}", metric.description, count=1)
        declared[rubric, rater].append(metric.model_copy(update={"description": description}))
    if not declared:
        return
    values = defaultdict[str, dict[str, float | None]](dict)
    for run_id, name, value in _rows(stored, JUDGED, "run_id", "metric", "value"):
        values[name][run_id] = value
    versions = defaultdict(set)
    for table, column, prefix in (("verdicts", "judge", ""), ("labels", "rater", PERSON)):
        for rubric, rater, version in _rows(stored, table, "rubric", column, "rubric_version"):
            versions[rubric, prefix + rater].add(version)
    for (rubric, rater), metrics in sorted(declared.items()):
        # Where several versions of a rubric were used, nothing says which one gave the scores.
        used = versions[rubric, rater]
        scorer = Scorer(
            kind="person" if rater.startswith(PERSON) else "judge",
            name=scorer_name(rubric, rater),
            version=min(used) if len(used) == 1 else None,
            metrics=tuple(metrics),
        )
        yield AddedScores.of(
            from_descriptions(scorer), {metric.name: values[metric.name] for metric in metrics}
        )


def _computed(stored: StoredTables, raters: list[Scorer]) -> Iterator[AddedScores]:
    sql = stored.folder.read_text(METRICS_SQL)
    for rank, one in enumerate(json.loads(stored.folder.read(ADDED_JSON) or "[]"), 1):
        metric, built_on = Metric.model_validate(one["metric"]), one["built_on"]
        current = revision_of(EVERY_METRIC, version_of(sql), raters)
        scorer = Scorer(
            kind="python",
            name=metric.name,
            version=one["source"] and version_of(one["source"]),
            metrics=(metric,),
            rank=rank,
            file=one["file"],
            source=one["source"],
            built_on={EVERY_METRIC: current if built_on == digest(sql) else ""} if built_on else {},
        )
        yield AddedScores.of(scorer, {metric.name: one["values"]})


def _rows(stored: StoredTables, table: str, *columns: str) -> Iterator[tuple[Any, ...]]:
    for piece in stored.whole(table):
        yield from zip(*(piece[name].to_pylist() for name in columns), strict=True)

"""The definitions that correct a judge's scores by people's labels."""

from collections.abc import Collection, Sequence

from pipeline.results.scores.names import RatedName
from pipeline.results.scores.table import Scorer
from pipeline.results.statistics.definitions import Definition, no_rows, shipped, table, view
from pipeline.results.store.schemas import JUDGING

LABELLED_FOR_CORRECTION = 10
"""From this many labelled repetitions on, findings and claims use the corrected interval."""

_COLUMNS = dict.fromkeys(("metric", "rubric", "question", "judge", "version", "per_run"), "VARCHAR")


def definitions(judges: Sequence[Scorer], tables: Collection[str]) -> list[Definition]:
    """`tables` names the folder's further tables, among which `verdicts` and `labels` may be."""
    judged = [
        (metric.name, *RatedName.of(metric.name), scorer.version, scorer.per_run.get(metric.name, "mean"))
        for scorer in judges
        for metric in scorer.metrics
    ]
    enough = f"CREATE OR REPLACE MACRO _labelled_for_correction() AS {LABELLED_FOR_CORRECTION}"
    return [
        table("_judged", _COLUMNS, judged),
        *(_rows_of(name, tables) for name in ("verdicts", "labels")),
        Definition("_labelled_for_correction", enough, is_macro=True),
        *shipped("correction"),
    ]


def _rows_of(name: str, tables: Collection[str]) -> Definition:
    stored = f" UNION ALL BY NAME FROM {name}" if name in tables else ""
    return view(f"_stored_{name}", no_rows(JUDGING[name]) + stored)

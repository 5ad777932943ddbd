"""Brings exclusions and added scores into the views, and says what they are."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.results.statistics.definitions import Definition, shipped, table, view
from pipeline.results.statistics.design import BOOLEAN, INTEGER, TEXT
from pipeline.results.store.exclusions import Exclusion, standing

UNAMENDED = (
    view("_kept", "FROM _planned"),
    view("_run_metrics", "FROM _stored_metrics"),
    table("_caveats", {"metric": TEXT, "note": TEXT, "remedy": TEXT}, []),
)
"""`_kept` has the planned runs that are not excluded. A caveat without a metric concerns them all."""


class AddedMetric(NamedTuple):
    """A metric of a Python function or a rater. `outdated` says why its scores are, if they are."""

    metric: str
    for_every_run: bool
    outdated: str | None
    remedy: str


def about_exclusions(exclusions: Sequence[Exclusion], unit: str) -> list[str]:
    """A sentence that names each excluded repetition with its reason, if there is any."""
    if not (excluded := standing(exclusions)):
        return []
    by_reason: dict[str, list[str]] = {}
    for exclusion in excluded:
        by_reason.setdefault(exclusion.reason, []).append(exclusion.name)
    listed = "; ".join(f"{', '.join(names)} ({reason.rstrip('.')})" for reason, names in by_reason.items())
    return [f"{_count(excluded, unit)} excluded from every cell after the study began: {listed}."]


def about_added(names: Sequence[str]) -> list[str]:
    if not names:
        return []
    return [f"These metrics were added after the runs, and computed in Python: {', '.join(names)}."]


def definitions(exclusions: Sequence[Exclusion], added: Sequence[AddedMetric], unit: str) -> list[Definition]:
    record = table(
        "_exclusions",
        {"seed": INTEGER, "item": TEXT, "reason": TEXT, "excluded_at": TEXT, "undone_at": TEXT},
        [(e.seed, e.item, e.reason, e.excluded_at, e.undone_at) for e in exclusions],
    )
    excluded = standing(exclusions)
    if not excluded and not added:
        return [record, *UNAMENDED]
    notes = [(f"{_count(excluded, unit)} excluded.",)] if excluded else []
    return [
        record,
        table("_about_exclusions", {"note": TEXT}, notes),
        table("_added", {"metric": TEXT, "for_every_run": BOOLEAN, "outdated": TEXT, "remedy": TEXT}, added),
        *shipped("amendments"),
    ]


def _count(excluded: Sequence[Exclusion], unit: str) -> str:
    return f"1 {unit} was" if len(excluded) == 1 else f"{len(excluded):,} {unit}s were"

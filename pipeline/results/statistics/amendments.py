"""Brings exclusions and added metrics into the views, and says what they are."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.core.encoding import digest
from pipeline.results.statistics.definitions import Definition, shipped, table, view
from pipeline.results.statistics.design import BOOLEAN, INTEGER, REAL, TEXT
from pipeline.results.store.amendments import AddedMetric, Exclusion
from pipeline.results.store.schemas import COLUMNS

UNAMENDED = (
    view("_kept", "FROM _planned"),
    table("_caveats", {"metric": TEXT, "note": TEXT, "remedy": TEXT}, []),
)
"""`_kept` has the planned runs that are not excluded. A caveat without a metric concerns them all."""


def standing(exclusions: Sequence[Exclusion]) -> list[Exclusion]:
    return [exclusion for exclusion in exclusions if exclusion.undone_at is None]


def about_exclusions(exclusions: Sequence[Exclusion], unit: str) -> list[str]:
    """A sentence that names each excluded repetition with its reason, if there is any."""
    by_reason: dict[str, list[str]] = {}
    for exclusion in (excluded := standing(exclusions)):
        by_reason.setdefault(exclusion.reason, []).append(exclusion.name)
    listed = "; ".join(f"{', '.join(names)} ({reason.rstrip('.')})" for reason, names in by_reason.items())
    return [f"{_count(excluded, unit)} excluded from every cell after the study began: {listed}."] * bool(
        listed
    )


def about_added(added: Sequence[AddedMetric]) -> list[str]:
    names = ", ".join(one.metric.name for one in added)
    return [f"These metrics were added after the runs, and computed in Python: {names}."] * bool(added)


def definitions(
    exclusions: Sequence[Exclusion], added: Sequence[AddedMetric], unit: str, metrics_sql: str | None
) -> list[Definition]:
    record = table(
        "_exclusions",
        {"seed": INTEGER, "item": TEXT, "reason": TEXT, "excluded_at": TEXT, "undone_at": TEXT},
        [(e.seed, e.item, e.reason, e.excluded_at, e.undone_at) for e in exclusions],
    )
    excluded = standing(exclusions)
    if not excluded and not added:
        return [record, *UNAMENDED, *shipped("scores")]
    note = f"{_count(excluded, unit)} excluded." if excluded else None
    own = ", ".join(field.name for field in COLUMNS["runs"])
    complete = view("_complete", f"SELECT * EXCLUDE ({own}) FROM _stored_runs WHERE status = 'complete'")
    return [
        record,
        table("_about_exclusions", {"note": TEXT}, [(note,)] if note else []),
        table(
            "_added",
            {"metric": TEXT, "file": TEXT, "outdated": BOOLEAN},
            [(one.metric.name, one.file, one.built_on not in (None, digest(metrics_sql))) for one in added],
        ),
        table(
            "_added_values",
            {"run_id": TEXT, "metric": TEXT, "value": REAL},
            [(run, one.metric.name, value) for one in added for run, value in one.values.items()],
        ),
        replace(complete, mentions=frozenset({"_stored_runs"})),  # Its column `calls` is not the table.
        *shipped("amended"),
    ]


def _count(excluded: Sequence[Exclusion], unit: str) -> str:
    return f"1 {unit} was" if len(excluded) == 1 else f"{len(excluded):,} {unit}s were"

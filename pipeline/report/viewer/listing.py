"""Choosing, ordering and paging runs as a URL asks."""

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pipeline.core.errors import InputError, suggest
from pipeline.report.viewer.catalog import TOTALS, FolderState, Run
from pipeline.results.statistics.claims import level_text

T = TypeVar("T")
Query = Mapping[str, str]
STATUSES = ("failed", "paused", "stopped", "running", "complete")
FILTERS = ("cell", "status", "seed", "item", "metric", "min", "max")
PAGE_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Page(Generic[T]):
    """`parameter` holds its number in a URL."""

    items: Sequence[T]
    number: int
    pages: int
    total: int
    parameter: str


def one_of(query: Query, name: str, choices: Collection[str]) -> str | None:
    """A misspelt value is refused, since a page that shows nothing or everything would be believed."""
    if name in query and query[name] not in choices:
        raise InputError(
            f"There is no {name.removeprefix('is.')} '{query[name]}'. {suggest(query[name], choices)}"
        )
    return query.get(name)


def check_parameters(query: Query, known: Collection[str]) -> None:
    for name in query:
        if name not in known:
            raise InputError(f"This page has no parameter '{name}'. {suggest(name, known)}")


def filters_of(snapshot: FolderState) -> list[str]:
    return [*FILTERS, *(f"is.{factor.column}" for factor in snapshot.cells.factors)]


def whole(query: Query, name: str) -> int | None:
    try:
        return int(query[name]) if name in query else None
    except ValueError:
        raise InputError(f"{name} must be a whole number, not '{query[name][:50]}'.") from None


def page_of(
    items: Sequence[T],
    size: int,
    query: Query,
    showing: int = 0,
    characters: Callable[[T], int] | None = None,
    parameter: str = "page",
) -> Page[T]:
    """The page that the URL asks for, or else the one with the item at index `showing`.

    Long items are never cut, so a page of them ends before it has `size`.
    """
    starts, filled = [0], 0
    for index, item in enumerate(items):
        if index - starts[-1] == size or filled > PAGE_CHARACTERS:
            starts.append(index)
            filled = 0
        filled += characters(item) if characters else 0
    number = min(max(whole(query, parameter) or bisect_right(starts, showing), 1), len(starts))
    start, end = [*starts, len(items)][number - 1 : number + 1]
    return Page(items[start:end], number, len(starts), len(items), parameter)


def chosen_metric(snapshot: FolderState, query: Query) -> str | None:
    """While the folder has no scores, any metric may yet come."""
    if not snapshot.metrics:
        return query.get("metric")
    return one_of(query, "metric", {*snapshot.metrics, *snapshot.meanings})


def filtered(snapshot: FolderState, query: Query, items: Collection[str]) -> list[Run]:
    """`is.COLUMN`, `cell`, `status`, `seed` and `item` must match, and `metric` lie from `min` to `max`."""
    for factor in snapshot.cells.factors:
        one_of(query, f"is.{factor.column}", set(map(level_text, snapshot.cells.levels(factor))))
    cells = [snapshot.cell(query["cell"])] if "cell" in query else snapshot.cells.by_id.values()
    wanted = {
        cell.id
        for cell in cells
        if all(query.get(f"is.{name}") in (None, level_text(level)) for name, level in cell.levels.items())
    }
    seed, status = whole(query, "seed"), one_of(query, "status", STATUSES)
    item = one_of(query, "item", items)
    runs = [
        run
        for run in snapshot.runs.values()
        if run.cell.id in wanted
        and seed in (None, run.seed)
        and status in (None, run.status)
        and item in (None, run.item)
    ]
    metric = chosen_metric(snapshot, query)
    if "min" not in query and "max" not in query:
        return runs
    if metric is None:
        raise InputError("Choose the metric that 'from' and 'to' are about.")
    try:
        low, high = float(query.get("min", "-inf")), float(query.get("max", "inf"))
    except ValueError:
        raise InputError("'from' and 'to' must be numbers, such as 0.5.") from None
    return [run for run in runs if (value := run.metrics.get(metric)) is not None and low <= value <= high]


def ordered(snapshot: FolderState, runs: Sequence[Run], sort: str) -> list[Run]:
    """By `seed`, `status`, a total, `is.COLUMN` or `metric.NAME`; a leading `-` reverses. Gaps come last."""
    name = sort.removeprefix("-")
    group, _, part = name.partition(".")
    levels = [f"is.{factor.column}" for factor in snapshot.cells.factors]
    keys: Sequence[float | None]
    if group == "metric":
        chosen_metric(snapshot, {"metric": part})
        keys = [run.metrics.get(part) for run in runs]
    elif name in levels:
        keys = [snapshot.cells.rank(part, run.cell.levels[part]) for run in runs]
    elif name in TOTALS:
        keys = [run.totals[name] for run in runs]
    elif name == "status":
        keys = [STATUSES.index(run.status) for run in runs]
    elif name == "seed":
        keys = [run.seed for run in runs]
    else:
        raise InputError(
            f"Runs cannot be sorted by '{name}'. {suggest(name, ['seed', 'status', *TOTALS, *levels])}"
        )
    direction = -1 if sort.startswith("-") else 1
    ranks = [(1, 0) if key is None or math.isnan(key) else (0, direction * key) for key in keys]
    return [runs[index] for index in sorted(range(len(runs)), key=ranks.__getitem__)]

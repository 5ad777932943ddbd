"""What a report is made of: a query's rows, shown as a figure or a table."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import polars as pl

from pipeline.report.links import viewer_url
from pipeline.report.pages import pairs_counted
from pipeline.report.wording.cells import CellNames, level_label, names_itself
from pipeline.report.wording.design import about_single_wording
from pipeline.report.wording.progress import State, state_of
from pipeline.results.api import Results
from pipeline.results.reader.warnings import StudyWarning, warnings_of
from pipeline.results.statistics.claims import level_text
from pipeline.results.statistics.definitions import names_defined_in, quoted

MAX_TABLE_ROWS = 200

Row = Mapping[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Exhibit:
    """`sql` gives `data`, all of which is saved as NAME.csv; `left_out` says what the figure lacks."""

    name: str
    title: str
    sql: str
    data: pl.DataFrame
    caption: str = ""
    svg: str | None = None
    left_out: str = ""
    error: str | None = None

    @property
    def is_matrix(self) -> bool:
        return self.name.startswith("matrix-")

    def of_metric(self, metric: str) -> "Exhibit":
        return replace(self, data=self.data.filter(metric=metric)) if len(self.data) else self

    @property
    def width(self) -> float:
        """Of the figure, in points."""
        return float((self.svg or "").partition(' width="')[2].partition("pt")[0])

    @property
    def rows(self) -> list[dict[str, Any]]:
        return self.data.head(MAX_TABLE_ROWS).to_dicts()


def file_name(text: str) -> str:
    safe = re.sub("[^a-z0-9_]+", "_", text.lower())[:60]
    return safe if safe == text else f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def about_hollow(rows: Iterable[Row]) -> str:
    """A sentence if a figure of these rows has a point without an interval."""
    if any(row["n"] and row["ci_low"] in (None, row["ci_high"]) for row in rows):
        return " A hollow point has no interval, as it rests on one value or on values that never vary."
    return ""


class ExhibitSource:
    """A study's results, with the names and the viewer's URLs for their rows."""

    def __init__(self, results: Results) -> None:
        self.results, self.manifest = results, results.manifest
        self.cells = CellNames(self.manifest)
        self.columns = [factor.column for factor in self.cells.factors]
        self.factors = ", ".join(map(quoted, self.columns))
        self.pair_unit = "pair" if self.manifest.unit == "repetition" else self.manifest.unit
        self.counted_unit = "wording" if self.manifest.wordings else self.pair_unit
        """What a comparison's `n` counts."""
        self.adjusted = (
            " Intervals are adjusted for early stopping." if self.manifest.analysis.get("stopping") else ""
        )
        """Ends every caption and every sentence to quote whose intervals come from the views."""
        self.judged = [metric.name for metric in results.database.contents.metrics_of("judge")]
        self.exclusions = results.database.contents.exclusions
        self._frames: dict[str, pl.DataFrame] = {}
        self._derived: dict[object, Any] = {}
        self._order = {cell_id: rank for rank, cell_id in enumerate(self.cells.by_id)}
        self._by_text = {
            factor.column: {level_text(level): level for level in self.cells.levels(factor)}
            for factor in self.cells.factors
        }

    @cached_property
    def warnings(self) -> list[StudyWarning]:
        return warnings_of(self.results.database)

    @cached_property
    def state(self) -> State:
        total = self.frame("FROM cells").select(pl.col("complete", "failed", "paused", "cost_usd").sum())
        counts = total.row(0, named=True)
        return state_of(self.results.folder, self.manifest, counts, counts["cost_usd"])

    @cached_property
    def single_wording(self) -> list[str]:
        return about_single_wording(self.manifest)

    def frame(self, sql: str) -> pl.DataFrame:
        """Asked once, so that a sweep's last words and its report share the work and the answer."""
        if sql not in self._frames:
            self._frames[sql] = self.results.sql(sql)
        return self._frames[sql]

    def once(self, derive: Callable[["ExhibitSource"], T]) -> T:
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        derived: T = self._derived[derive]
        return derived

    def has_ours(self, *names: str) -> bool:
        """Whether these views and columns are ours. An environment's view or a factor keeps a name that it has."""
        taken = names_defined_in(self.results.database.contents.views_sql) | {*map(str.lower, self.columns)}
        return taken.isdisjoint(names)

    def caption(self, text: str, rows: Iterable[Row]) -> str:
        """With what must be said of any figure of the views' intervals."""
        return text + self.adjusted + about_hollow(rows)

    def rests_on(self, estimate: Row) -> str:
        """Such as `2 of 6 runs`, for a row of `estimates`."""
        unit = self.manifest.unit.replace("repetition", "run")
        return pairs_counted({"n": estimate["n"], "_lost": estimate["dropped"]}, unit, self.manifest.wordings)

    def table(self, name: str, title: str, sql: str, possible: bool = True) -> Exhibit:
        """Unless the study's design makes a row `possible`, the query is spared. It would read every score."""
        return Exhibit(name, title, sql, self.frame(sql) if possible else pl.DataFrame())

    def link(self, path: str, /, **query: object) -> str:
        return viewer_url(self.manifest, path, **query)

    def cell_link(self, row: Row, **query: object) -> str:
        return self.link("/", cell=self.cells.of(row).id, metric=row.get("metric"), **query)

    def sides(self, contrast: Row) -> tuple[str, str]:
        """The IDs of its baseline's cell and its level's."""
        factor, levels = contrast["factor"], self._by_text[contrast["factor"]]
        sides = [self._level(levels, contrast[side]) for side in ("baseline", "level")]
        a, b = (self.cells.of({**contrast, factor: level}).id for level in sides)
        return a, b

    def pairs_link(self, contrast: Row) -> str:
        if self.manifest.independent:
            return self.link("/", metric=contrast["metric"])
        a, b = self.sides(contrast)
        return self.link("/pairs", a=a, b=b, metric=contrast["metric"])

    def in_grid_order(self, rows: list[Row]) -> list[Row]:
        return sorted(
            rows, key=lambda row: self._order[self.cells.of(row).id] if self.cells.holds(row) else -1
        )

    def fixed(self, row: Row, *skipped: str) -> str:
        """The row's levels of the factors that vary in the study, but not within the row."""
        factors = [f for f in self.cells.varying if f.column not in skipped and row[f.column] is not None]
        return " · ".join(level_label(factor, row[factor.column]) for factor in factors)

    @staticmethod
    def versus(contrast: Row) -> str:
        name = "" if names_itself(contrast["factor"], contrast["level"]) else f"{contrast['factor']} "
        return f"{name}{contrast['level']} − {contrast['baseline']}"

    @staticmethod
    def _level(levels: Mapping[str, Any], text: str) -> Any:
        """A real level may be spelt 1 in one place and 1.0 in another."""
        return levels[text] if text in levels else float(text)

"""The figures of what happens within a group: a mix's effects, a metric over time, and a matrix of two factors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from pipeline.report.exhibit import Exhibit, ExhibitSource, Row, file_name
from pipeline.report.layout import FigureSpec
from pipeline.report.page.env_figures import drawn, units_counted
from pipeline.report.pages import pairs_counted
from pipeline.report.plots.intervals import Interval, interval_plot
from pipeline.report.plots.matrix import Square, matrix_plot
from pipeline.report.wording.groups import crossed_factors, effects, stepped_metrics
from pipeline.results.statistics.claims import level_text
from pipeline.results.statistics.definitions import literal

MAX_ROWS, MAX_MATRICES, MAX_LEVELS = 36, 4, 12
_EFFECTS = {"direct": "treated seats: direct effect", "spillover": "the others: spillover"}


def group_figures(source: ExhibitSource, metric: str, with_matrices: bool) -> Iterator[Exhibit]:
    if rows := [row for row in source.once(effects) if row["metric"] == metric]:
        yield _effects(source, metric, rows)
    if metric in source.once(stepped_metrics):
        yield _over_time(source, metric)
    if with_matrices and source.once(crossed_factors):
        yield from _matrices(source, metric)


def _effects(source: ExhibitSource, metric: str, rows: Sequence[Row]) -> Exhibit:
    intervals = [
        Interval(
            source.fixed(row),
            f"{_EFFECTS[row['_effect']]} ({pairs_counted(row, source.pair_unit, source.manifest.wordings)})",
            row["diff"],
            (row["ci_low"], row["ci_high"]),
            list(_EFFECTS).index(row["_effect"]),
            source.cell_link(row),
        )
        for row in rows[:MAX_ROWS]
    ]
    return Exhibit(
        f"mix-{file_name(metric)}",
        "Direct effect and spillover",
        f"SELECT * FROM mix_effects WHERE metric = {literal(metric)}",
        source.frame("FROM mix_effects").filter(metric=metric)
        if source.has_ours("mix_effects")
        else pl.DataFrame(),
        source.caption(
            "Each against the same seats with nobody treated, with 95% intervals.", rows[:MAX_ROWS]
        ),
        interval_plot(intervals, f"Difference in {metric}", differences=True),
        f"Drawn: the first {MAX_ROWS} of {len(rows):,} effects." if len(rows) > MAX_ROWS else "",
    )


def _over_time(source: ExhibitSource, metric: str) -> Exhibit:
    sql = f"SELECT * FROM step_estimates WHERE metric = {literal(metric)}"
    data = source.frame("FROM step_estimates").filter(metric=metric)
    name, title = f"steps-{file_name(metric)}", f"{metric} by step"
    points = data.select(
        *source.columns, "n", "mean", "ci_low", "ci_high", x=pl.col("step").cast(float), series=pl.lit("")
    )
    figure = FigureSpec(name="steps", title=title, kind="lines", sql=sql, x_label="step", y_label=metric)
    caption = "Each cell's mean at each step. The 95% bands are pointwise: each holds for its own step alone."
    if data["dropped"].sum():
        caption += " Some runs have no score at some steps, and the rest are no random sample."
    return replace(
        drawn(source, figure, Exhibit(name, title, sql, points)),
        data=data,
        caption=source.caption(caption, data.to_dicts()),
    )


def _matrices(source: ExhibitSource, metric: str) -> Iterator[Exhibit]:
    down, across = source.once(crossed_factors)
    others = [column for column in source.columns if column not in (down.column, across.column)]
    of_metric = f"WHERE metric = {literal(metric)}"
    margins = source.frame("FROM margins").filter(
        pl.col("factor").is_in([down.column, across.column]), metric=metric
    )
    estimates = source.frame("FROM estimates").filter(metric=metric)
    means = estimates["mean"].drop_nulls().to_list()
    caption = (
        f"Each cell's mean over {units_counted(source, estimates)}, with its 95% interval. The last row and column "
        f"average over the others.{source.adjusted}"
    )
    cells = pl.concat([estimates, margins], how="diagonal_relaxed")
    parts = cells.partition_by(others) if others else [cells]
    # Cells that lie in one row or column make no matrix.
    parts = [
        part for part in parts if all(part[f.column].drop_nulls().n_unique() > 1 for f in (down, across))
    ]
    rows, columns = (source.cells.levels(factor)[:MAX_LEVELS] for factor in (down, across))
    for number, part in enumerate(parts[:MAX_MATRICES]):
        squares = {
            (row[down.column], row[across.column]): Square(
                row["mean"], row["ci_low"], row["ci_high"], None if row["factor"] else source.cell_link(row)
            )
            for row in part.to_dicts()
        }
        fixed = source.fixed(part.row(0, named=True), down.column, across.column)
        is_cut = len(parts) > MAX_MATRICES or max(len(down.levels), len(across.levels)) > MAX_LEVELS
        yield Exhibit(
            f"matrix-{file_name(metric)}-{number + 1}",
            f"{metric} by {down.column} and {across.column}",
            f"SELECT * FROM estimates {of_metric}\nUNION ALL BY NAME SELECT * FROM margins {of_metric}",
            cells,
            caption,
            matrix_plot(
                [[squares.get((row, column)) for column in (*columns, None)] for row in (*rows, None)],
                (down.column, [*map(level_text, rows)]),
                (across.column, [*map(level_text, columns)]),
                " · ".join(filter(None, (metric, fixed))),
                (min(means), max(means)),
            ),
            f"Drawn: up to {MAX_MATRICES} matrices of {MAX_LEVELS} levels a side." if is_cut else "",
        )

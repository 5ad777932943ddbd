"""The dose-response figures: a metric's means along each numeric factor of three or more levels."""

import math
from collections.abc import Sequence

import polars as pl

from pipeline.report.exhibit import Exhibit, ExhibitSource, file_name
from pipeline.report.plots.doses import Dose, DoseResponse, dose_plot
from pipeline.report.plots.palette import COLOURS
from pipeline.report.wording.comparisons import trends
from pipeline.report.wording.groups import crossing_of, tips
from pipeline.results.statistics.definitions import literal, quoted

MAX_POINTS = 100


def dose_responses(source: ExhibitSource, metrics: Sequence[str]) -> dict[str, list[Exhibit]]:
    """By metric."""
    figures: dict[str, list[Exhibit]] = {}
    for factor in dict.fromkeys(row["factor"] for row in trends(source)) if metrics else ():
        for data in source.frame(_sql(source, factor, metrics)).partition_by("metric"):
            if data["mean"].is_not_null().any():
                figures.setdefault(data["metric"][0], []).append(_figure(source, factor, data))
    return figures


def _sql(source: ExhibitSource, factor: str, metrics: Sequence[str]) -> str:
    others = [quoted(column) for column in source.columns if column != factor]
    same = "".join(f" AND t.{column} IS NOT DISTINCT FROM e.{column}" for column in others)
    return (
        f"SELECT e.metric, {', '.join(f'e.{quoted(column)}' for column in source.columns)},\n"
        "    e.n, e.mean, e.ci_low, e.ci_high, t.intercept, t.slope, e.dropped\n"
        "FROM estimates e JOIN (\n"
        "    SELECT * EXCLUDE (fitted_levels), unnest(fitted_levels) AS _level FROM trends WHERE len(fitted_levels) > 2\n"
        f") t ON t.metric = e.metric AND t._level = TRY_CAST(e.{quoted(factor)} AS DOUBLE){same}\n"
        f"WHERE e.metric IN ({', '.join(map(literal, metrics))}) AND t.factor = {literal(factor)}\n"
        f"ORDER BY e.metric, {''.join(f'e.{column}, ' for column in others)}TRY_CAST(e.{quoted(factor)} AS DOUBLE)"
    )


def _figure(source: ExhibitSource, factor: str, data: pl.DataFrame) -> Exhibit:
    metric, lines = data["metric"][0], dict[str, list[Dose]]()
    fits = {}
    for row in source.in_grid_order([*data.to_dicts()]):
        label = source.fixed(row, factor)
        note = source.rests_on(row) if row["dropped"] else ""
        dose = Dose(
            float(row[factor]), row["mean"], row["ci_low"], row["ci_high"], source.cell_link(row), note
        )
        lines.setdefault(label, []).append(dose)
        found = crossing_of(source, row, factor)
        threshold = Dose(found["mean"], 0.5, found["ci_low"], found["ci_high"], "") if tips(found) else None
        fits[label] = row["intercept"], row["slope"], threshold
    stride = math.ceil(max(map(len, lines.values())) / MAX_POINTS)
    responses = [DoseResponse(label, doses[::stride], *fits[label]) for label, doses in lines.items()]
    cut = []
    if len(lines) > len(COLOURS):
        cut.append(f"Drawn: the first {len(COLOURS)} of {len(lines):,} lines.")
    if stride > 1:
        cut.append(f"Drawn: one level in {stride:,}, though all count in the fit.")
    caption = ["Each cell's mean with its 95% interval."]
    if any(response.threshold for response in responses):
        caption.append("The bar at one half is the threshold's 95% interval.")
    if not all(response.threshold for response in responses):
        caption.append(
            f"Dashed: the straight line fitted to the {source.manifest.unit}s that have a value at every level."
        )
    return Exhibit(
        f"trend-{file_name(metric)}-{file_name(factor)}",
        f"{metric} along {factor}",
        _sql(source, factor, [metric]),
        data,
        source.caption(" ".join(caption), data.to_dicts()),
        dose_plot(responses[: len(COLOURS)], factor, metric),
        " ".join(cut),
    )

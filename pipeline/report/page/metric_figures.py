"""For each metric: its cells with their runs as points, and a forest plot of its paired differences."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from pipeline.report.exhibit import Exhibit, ExhibitSource, Row, file_name
from pipeline.report.page.group_figures import group_figures
from pipeline.report.page.trend_figures import dose_responses
from pipeline.report.pages import pairs_counted
from pipeline.report.plots.intervals import Interval, interval_plot
from pipeline.report.wording.abstract import MAX_QUOTED
from pipeline.report.wording.cells import level_label
from pipeline.report.wording.comparisons import CORRECTED, straight_trends
from pipeline.report.wording.groups import effects_by_cell, thresholds
from pipeline.report.wording.sentences import MetricWords
from pipeline.results.statistics.definitions import literal, quoted

MAX_METRICS, MAX_ROWS, MAX_POINTS = 40, 36, 720


@dataclass(frozen=True)
class MetricSection:
    info: Row
    estimates: Exhibit
    contrasts: Exhibit | None
    comparisons: Sequence[Row]
    words: MetricWords
    has_gaps: bool
    trends: Sequence[Row]
    figures: Sequence[Exhibit]
    """Those beside the two that every metric has."""
    thresholds: Sequence[Row]
    effects: Sequence[Sequence[Row]]
    """The rows of each cell that has a mix."""


def valued_metrics(source: ExhibitSource) -> set[str]:
    return set(source.frame("FROM estimates").filter(pl.col("n") > 0)["metric"])


def without_values(source: ExhibitSource) -> list[Row]:
    """The rows of `metric_info` that a reader expects a figure of, and that have nothing to draw."""
    shown, valued = set(source.frame("FROM estimates")["metric"]), source.once(valued_metrics)
    infos = source.frame("FROM metric_info").to_dicts()
    return [
        info for info in infos if info["metric"] not in valued and (info["main"] or info["metric"] in shown)
    ]


def metric_sections(
    source: ExhibitSource, comparisons: Mapping[str, Sequence[Row]]
) -> tuple[list[MetricSection], list[str]]:
    """The main metrics first, then the judged ones, and the names of those that found no room."""
    scored = source.results.sql(_estimates_sql(source)).partition_by("metric", as_dict=True)
    valued = source.once(valued_metrics)
    infos = [info for info in source.frame("FROM metric_info").to_dicts() if info["metric"] in valued]
    infos.sort(key=lambda info: (not info["main"], "@" not in info["metric"]))
    sections, sloped, crossings = [], straight_trends(source), source.once(thresholds)
    leading = [info["metric"] for info in infos[:MAX_METRICS] if info["main"] or info is infos[0]]
    doses = dose_responses(source, list(dict.fromkeys([*leading, *(row["metric"] for row in crossings)])))
    # Where no metric is declared main, the findings speak of the first few.
    crossed = (
        leading if any(info["main"] for info in infos) else [info["metric"] for info in infos[:MAX_QUOTED]]
    )
    for info in infos[:MAX_METRICS]:
        metric = info["metric"]
        rows, values = comparisons.get(metric, ()), scored[metric,]
        forest = _forest(source, info, rows) if any(row["n"] for row in rows) else None
        has_gaps = "Not defined for every run." in (values["note"][0] or "")
        estimates = _estimates(source, info, values)
        sections.append(
            MetricSection(
                info,
                estimates,
                forest,
                rows,
                MetricWords(source, info),
                has_gaps,
                [row for row in sloped if row["metric"] == metric],
                [*group_figures(source, metric, metric in crossed), *doses.get(metric, ())],
                [row for row in crossings if row["metric"] == metric],
                effects_by_cell(source, metric),
            )
        )
    return sections, [info["metric"] for info in infos[MAX_METRICS:]]


def _estimates_sql(source: ExhibitSource, where: str = "") -> str:
    return (
        f"SELECT metric, {source.factors}, e.n, e.mean, e.ci_low, e.ci_high, e.method, e.note,\n"
        "    m.seed, m.run_id, m.value, e.dropped\n"
        f"FROM estimates e JOIN metrics m USING (metric, {source.factors})\n"
        f"{where}ORDER BY {', '.join(map(quoted, source.columns))}, m.seed, m.run_id"
    )


def _estimates(source: ExhibitSource, info: Row, data: pl.DataFrame) -> Exhibit:
    metric, varying = info["metric"], source.cells.varying
    outer = next((f for f in varying if f.key != "condition"), None) if len(varying) > 1 else None
    parts = {source.cells.of(part.row(0, named=True)).id: part for part in data.partition_by(source.columns)}
    cells = [cell for cell in source.cells.by_id.values() if cell.id in parts]
    most = MAX_POINTS // min(len(cells), MAX_ROWS)
    rows = []
    for cell in cells[:MAX_ROWS]:
        first = parts[cell.id].row(0, named=True)
        runs = parts[cell.id].head(most).drop_nulls("value").select("value", "run_id").rows()
        rows.append(
            Interval(
                level_label(outer, cell.levels[outer.column]) if outer else "",
                f"{source.fixed(cell.levels, outer.column if outer else '')} ({source.rests_on(first)})",
                first["mean"],
                (first["ci_low"], first["ci_high"]),
                source.cells.rank(varying[0].column, cell.levels[varying[0].column]),
                source.cell_link(first),
                [(value, source.link("/run", id=run_id)) for value, run_id in runs],
            )
        )
    cut = [f"Drawn: the first {MAX_ROWS} of {len(cells):,} cells."] * (len(cells) > MAX_ROWS)
    cut += [f"Points: each cell's first {most} runs; the means are of all."] * any(
        len(part) > most for part in parts.values()
    )
    return Exhibit(
        f"estimates-{file_name(metric)}",
        "Each cell",
        _estimates_sql(source, f"WHERE metric = {literal(metric)}\n"),
        data,
        source.caption(
            f"Means with 95% {_methods(data)} intervals. Each small point is a run.",
            data.iter_rows(named=True),
        ),
        interval_plot(rows, _axis(info)),
        " ".join(cut),
    )


def _forest(source: ExhibitSource, info: Row, comparisons: Sequence[Row]) -> Exhibit:
    first, corrected = comparisons[:MAX_ROWS], any("_labelled" in row for row in comparisons)
    view = "corrected_contrasts" if corrected else "contrasts"
    data = source.frame(CORRECTED).drop("_judge_note") if corrected else source.frame("FROM contrasts")
    data = data.filter(pl.col("metric") == info["metric"])
    about = (
        "They are corrected by people's labels, unless marked."
        if corrected
        else "The runs are not matched."
        if source.manifest.independent
        else "Grey: the same runs taken as unmatched."
    )
    if any(row["_lost"] for row in first):
        about += f" {MetricWords(source, info).selection(source.pair_unit)}"
    sizes = Counter(source.fixed(row) for row in first)
    # Contrasts that would be alone under their heading go together under what they compare.
    rows = [_difference(source, row, alone=sizes[source.fixed(row)] == 1) for row in first]
    headings = [row.group for row in rows]
    rows.sort(key=lambda row: headings.index(row.group))
    return Exhibit(
        f"contrasts-{file_name(info['metric'])}",
        "Differences" if source.manifest.independent else "Paired differences",
        f"SELECT * FROM {view} WHERE metric = {literal(info['metric'])}",
        data,
        source.caption(f"Differences of means with 95% {_methods(data)} intervals. {about}", first),
        interval_plot(rows, f"Difference in {_axis(info)}", differences=True),
        f"Drawn: the first {MAX_ROWS} of {len(data):,} contrasts." if len(data) > MAX_ROWS else "",
    )


def _difference(source: ExhibitSource, row: Row, alone: bool) -> Interval:
    versus, fixed = source.versus(row), source.fixed(row)
    heading, label = (versus, fixed) if alone and fixed else (fixed, versus)
    bounds, unpaired = (row["ci_low"], row["ci_high"]), (row["unpaired_low"], row["unpaired_high"])
    if row.get("_judge_note"):
        label += ", judge alone"
    label = f"{label} ({pairs_counted(row, source.pair_unit, source.manifest.wordings)})"
    return Interval(heading, label, row["diff"], bounds, url=source.pairs_link(row), unpaired=unpaired)


def _methods(data: pl.DataFrame) -> str:
    return " or ".join(data["method"].unique(maintain_order=True))


def _axis(info: Row) -> str:
    return f"{info['metric']}{' (model-labelled)' if info['model_labelled'] else ''}"

"""A study's differences under each of its wordings, and how much they differ."""

from collections.abc import Sequence

import polars as pl

from pipeline.report.exhibit import Exhibit, ExhibitSource, file_name
from pipeline.report.plots.intervals import Interval, interval_plot
from pipeline.results.statistics.definitions import literal

MAX_ROWS = 48


def wording_exhibits(source: ExhibitSource, metrics: Sequence[str]) -> list[Exhibit]:
    """A forest plot for each metric, and then one table of them all. Empty if nothing is compared."""
    chosen = f"WHERE metric IN ({', '.join(map(literal, metrics))})"
    contrasts = source.frame(f"FROM wording_contrasts {chosen}")
    if contrasts.is_empty():
        return []
    spread = source.table(
        "wordings-spread", "How much the wordings differ", f"SELECT * FROM wording_spread {chosen}"
    )
    return [*(_forest(source, data) for data in contrasts.partition_by("metric")), spread]


def _forest(source: ExhibitSource, data: pl.DataFrame) -> Exhibit:
    metric = data["metric"][0]
    rows = [
        Interval(
            " · ".join(filter(None, (source.versus(row), source.fixed(row)))),
            f"wording {row['wording']} (n={row['n']})",
            row["diff"],
            (row["ci_low"], row["ci_high"]),
            url=source.pairs_link(row),
        )
        for row in data.head(MAX_ROWS).to_dicts()
    ]
    caption = (
        f"Each difference over the {source.manifest.unit}s of one wording, with a 95% interval for it alone."
    )
    if metric in source.judged:
        caption += " These are by the judge alone."
    return Exhibit(
        f"wordings-of-{file_name(metric)}",
        metric,
        f"SELECT * FROM wording_contrasts WHERE metric = {literal(metric)}",
        data,
        source.caption(caption, data.head(MAX_ROWS).to_dicts()),
        interval_plot(rows, f"Difference in {metric}", differences=True),
        f"Drawn: the first {MAX_ROWS} of {len(data):,} rows." if len(data) > MAX_ROWS else "",
    )

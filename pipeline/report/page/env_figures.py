"""The figures of an environment's report.yaml: its per-run rows, summed up by cell in SQL."""

import re
import textwrap
import time
from dataclasses import replace

import polars as pl

from pipeline.core.errors import InputError
from pipeline.report.exhibit import Exhibit, ExhibitSource, about_hollow
from pipeline.report.layout import LAYOUT, FigureSpec, stored_layout
from pipeline.report.pages import counted
from pipeline.report.plots.facets import Trace, facet_plot
from pipeline.report.plots.palette import COLOURS
from pipeline.report.wording.cells import level_label
from pipeline.results.statistics.definitions import quoted
from pipeline.results.store.exclusions import standing

MAX_CELLS, MAX_PLOTS, MAX_CATEGORIES, MAX_POINTS = 24, 24, 30, 2000
_NOT_JUDGED_YET = re.compile(r"There is no table '(verdicts|labels|guesses|judge_calls|agreement)'")


def env_figures(source: ExhibitSource, deadline: float) -> tuple[list[Exhibit], list[str]]:
    """Those with rows, and the titles of those not begun by the deadline. A broken one says why."""
    try:
        figures = stored_layout(source.results.folder).figures
    except InputError as error:
        return [Exhibit("layout", "The environment's figures", "", pl.DataFrame(), error=str(error))], []
    if figures:
        source.results.database.guard_against("report.yaml")
    made, late = [], []
    for figure in figures:
        if time.monotonic() > deadline:
            late.append(figure.title)
            continue
        exhibit = Exhibit(figure.name, figure.title, figure.sql, pl.DataFrame(), figure.caption)
        try:
            sql = _query(source, figure)
            exhibit = replace(exhibit, sql=sql, data=source.results.sql(sql))
            if len(exhibit.data):
                made.append(exhibit if figure.kind == "table" else drawn(source, figure, exhibit))
        except InputError as error:
            if not _NOT_JUDGED_YET.search(str(error)):
                made.append(replace(exhibit, error=f"{LAYOUT}, figure {figure.name}: {error}"))
    return made, late


def _query(source: ExhibitSource, figure: FigureSpec) -> str:
    own = re.sub(r";\s*(--[^\n']*\s*)*\Z", "", figure.sql.strip())
    excluded = ", ".join(str(exclusion.seed) for exclusion in standing(source.exclusions))
    as_it_is = figure.kind == "table" and not figure.per_cell
    if as_it_is and not excluded:
        return own
    factors, start = source.factors, f"WITH figure AS (\n{own}\n)"
    columns = source.results.sql(f"DESCRIBE {start} FROM figure")["column_name"].to_list()
    if as_it_is:
        kept = f"run_id NOT IN (SELECT run_id FROM runs WHERE seed IN ({excluded}))"
        return f"{start}\nFROM figure WHERE {kept}" if "run_id" in columns else own
    if missing := [c for c in ("run_id", *(() if figure.per_cell else "xy")) if c not in columns]:
        raise InputError(f"its query has no column {', '.join(missing)}.")
    # An item's samples, or a wording's runs, are averaged under the ID of one of them.
    together = "wording" if source.manifest.wordings else "seed" if source.manifest.samples > 1 else None
    unit = f", min(run_id) OVER (PARTITION BY cell_id, {together}) AS _unit" if together else ""
    kept = f" AND seed NOT IN ({excluded})" if excluded else ""
    complete = f"(SELECT run_id, {factors}{unit} FROM runs WHERE status = 'complete'{kept}) r"
    qualified = ", ".join(f"r.{quoted(column)}" for column in source.columns)
    if figure.per_cell:
        aggregates = "".join(f",\n    {sql} AS {quoted(name)}" for name, sql in figure.per_cell.items())
        return (
            f"{start}\nSELECT {qualified}{aggregates}\nFROM figure JOIN {complete} USING (run_id)\n"
            f"GROUP BY {qualified} ORDER BY {qualified}"
        )
    series = "coalesce(f.series::VARCHAR, '')" if "series" in columns else "''"
    x = "f.x::VARCHAR" if figure.kind == "bars" else "f.x::DOUBLE"
    scatter = figure.kind == "scatter"
    usable = "f.x IS NOT NULL" if figure.kind == "bars" else f"isfinite({x})"
    keys = f"{factors}, series{'' if scatter else ', x'}"
    interval = _interval("", figure.binary) + (f",\n{_interval('x_', False)}" if scatter else "")
    moments = _moments("", "y") + (f",\n        {_moments('x_', 'x')}" if scatter else "")
    points = f" JOIN per_run USING ({keys})" if scatter else ""
    run = "_unit AS run_id" if unit else "run_id"
    return f"""{start}, per_run AS (
    SELECT {run}, {qualified}, {series} AS series, {f"avg({x})" if scatter else x} AS x, avg(f.y::DOUBLE) AS y
    FROM figure f JOIN {complete} USING (run_id)
    WHERE isfinite(f.y::DOUBLE) AND {usable} GROUP BY ALL
), per_cell AS (
    SELECT {keys}, count(*) AS n,
        {moments}
    FROM per_run GROUP BY ALL
), quantiles AS (
    SELECT n, t_critical(0.05, n - 1) AS t FROM (SELECT DISTINCT n FROM per_cell)
)
SELECT per_cell.*,
{textwrap.indent(interval, "    ")}{", run_id, x, y" if scatter else ""}
FROM per_cell JOIN quantiles USING (n){points}
ORDER BY {keys}{", run_id" if scatter else ""}"""


def _moments(prefix: str, column: str) -> str:
    ordered = f"{column} ORDER BY {column}"
    return (
        f"avg({ordered}) AS {prefix}mean, stddev_samp({ordered}) AS {prefix}sd, "
        f"sample_skew(list({ordered})) AS {prefix}skew"
    )


def _interval(prefix: str, binary: bool) -> str:
    lengthened = f"t_interval({prefix}mean, {prefix}sd / sqrt(n), {prefix}skew, n, t)"
    limits = "wilson(mean * n, n)" if binary else lengthened
    return ",\n".join(f"({limits}).{end} AS {prefix}ci_{end}" for end in ("low", "high"))


def units_counted(source: ExhibitSource, means: pl.DataFrame) -> str:
    """Such as `2 to 6 runs`."""
    sizes = [n for n in means["n"] if n] or [0]
    most = counted(max(sizes), source.manifest.interval_unit.replace("repetition", "run"))
    return most if min(sizes) == max(sizes) else f"{min(sizes):,} to {most}"


def drawn(source: ExhibitSource, figure: FigureSpec, exhibit: Exhibit) -> Exhibit:
    """Colour tells apart the levels of the first factor that has few enough; the others get plots."""
    cells, data, cut = source.cells, exhibit.data, []
    if figure.kind == "bars" and len(categories := data["x"].unique().sort()) > MAX_CATEGORIES:
        data = data.filter(pl.col("x") <= categories[MAX_CATEGORIES - 1])
        cut.append(f"Drawn: the first {MAX_CATEGORIES} of {len(categories):,} categories.")
    order = {cell_id: rank for rank, cell_id in enumerate(cells.by_id)}
    parts = [(cells.of(p.row(0, named=True)), p) for p in data.partition_by([*source.columns, "series"])]
    kept = sorted({order[cell.id] for cell, _ in parts})[:MAX_CELLS]
    hued = next((factor for factor in cells.varying if len(factor.levels) <= len(COLOURS)), None)
    traces, plots, shapes = [], dict[tuple[str, str], None](), dict[str, int]()
    for cell, part in sorted(parts, key=lambda item: (item[1]["series"][0], order[item[0].id])):
        series, facet = part["series"][0], source.fixed(cell.levels, hued.column if hued else "")
        label = level_label(hued, cell.levels[hued.column]) if hued else "mean"
        shape, urls = 0, []
        if figure.kind == "scatter":
            shape, facet, label = shapes.setdefault(facet, len(shapes)), "", cell.label
            part = part.head(MAX_POINTS // len(kept))
            urls = [source.link("/run", id=run_id) for run_id in part["run_id"]]
        if order[cell.id] in kept and ((series, facet) in plots or len(plots) < MAX_PLOTS):
            plots[series, facet] = None
            hue = cells.rank(hued.column, cell.levels[hued.column]) if hued else shape
            traces.append(Trace(series, facet, label, hue, shape, part, urls))
    if (shown := sum(len(trace.rows) for trace in traces)) < len(data):
        cut.append(f"Drawn: {shown:,} of {len(data):,} rows, from the first cells and series.")
    method = "Wilson" if figure.binary else "t"
    how = f"Means over {units_counted(source, data)}, with unadjusted, pointwise 95% {method} intervals."
    if figure.kind != "bars":
        how += about_hollow(data.iter_rows(named=True))
    elif any(trace.bare for trace in traces):
        how += " Where values never vary, their number stands in place of an interval."
    if data["series"].n_unique() > 1 and not (figure.y_label or figure.binary):
        how += " Each series has its own scale."
    return replace(
        exhibit,
        svg=facet_plot(figure, traces),
        caption=f"{figure.caption} {how}".strip(),
        left_out=" ".join(cut),
    )

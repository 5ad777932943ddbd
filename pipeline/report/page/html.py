"""Writes OUT/report.html, and each of its figures and tables to OUT/figures/."""

import re
import time
from typing import Any

import polars as pl

from pipeline.report.exhibit import Exhibit, ExhibitSource
from pipeline.report.links import REPORT
from pipeline.report.page.cause_figures import chance_figure
from pipeline.report.page.env_figures import env_figures
from pipeline.report.page.item_tables import MOST_DIFFERENT, item_grid, item_tables
from pipeline.report.page.metric_figures import metric_sections, without_values
from pipeline.report.page.wording_figures import wording_exhibits
from pipeline.report.pages import templates
from pipeline.report.wording.abstract import Abstract, abstract_of
from pipeline.report.wording.causes import Inquiry
from pipeline.report.wording.cells import item_preview
from pipeline.report.wording.comparisons import trends
from pipeline.report.wording.design import about_change, conditions, shared_settings, shared_wordings
from pipeline.report.wording.game import about_game
from pipeline.report.wording.groups import stepped_metrics
from pipeline.report.wording.methods import commands, methods_of
from pipeline.report.wording.raters import agreement_sql
from pipeline.results.api import Results
from pipeline.results.reader.warnings import abridged
from pipeline.terminal.formats import to_csv

FIGURES = "figures"
INDEX = f"{FIGURES}/written.txt"
MAX_CELLS_FOR_INTERACTIONS = 60
PATIENCE_S = 30
LOST = "SELECT * FROM contrasts WHERE dropped > 0"
_LINK_TAG = re.compile(r"</?a\b[^>]*>")
_OUR_FILE = re.compile(r"[a-z0-9_-]+\.(svg|csv)")


def write_report(results: Results, patience: float = PATIENCE_S) -> str:
    """Returns the report's path. No figure of the environment's is begun after `patience` seconds of them."""
    results.refresh()
    source = ExhibitSource(results)
    return write_pages(source, abstract_of(source), patience)


def write_pages(source: ExhibitSource, abstract: Abstract, patience: float = PATIENCE_S) -> str:
    results, folder, complete = source.results, source.results.folder, abstract.state.progress.complete
    # A search's cells were chosen by their results, so it shows only its own curve and tests.
    inquiry = source.once(Inquiry) if source.manifest.search else None
    sections, undrawn = ([], []) if inquiry else metric_sections(source, abstract.comparisons)
    tables = {table.name.removeprefix("study-"): table for table in _tables(source)}
    dropped = source.frame("FROM contrasts").filter(pl.col("dropped") > 0)
    tables["lost"] = Exhibit(
        "study-lost", "Lost runs" if source.manifest.independent else "Lost pairs", LOST, dropped
    )
    if trends(source):
        tables["trends"] = source.table("study-trends", "Trends", "FROM trends")
    if inquiry:
        tables["chances"] = chance_figure(source)
        tables["suspects"] = source.table(
            "suspects", "Tests on fresh continuations", "SELECT * FROM suspects"
        )
    elif source.once(stepped_metrics):
        tables["steps"] = source.table("study-steps", "Differences by step", "FROM step_contrasts")
    compared = [row for rows in abstract.comparisons.values() for row in rows]
    figures, late = env_figures(source, time.monotonic() + patience) if complete and not inquiry else ([], [])
    per_metric = [exhibit for s in sections for exhibit in (s.estimates, s.contrasts) if exhibit]
    leading = [s.info["metric"] for s in sections if s.info["main"] or s.info["metric"] in abstract.effects]
    by_item = item_tables(source, leading) if leading and source.manifest.items else {}
    empty = without_values(source) if complete and not inquiry else []
    # People label only some runs, and the others are not lost.
    labelled = [metric.name for metric in results.database.contents.metrics_of("person")]
    unlisted = {*labelled, *(info["metric"] for info in empty)}
    lost = [row for row in compared if row["_lost"]]
    worded = abstract.effects and source.manifest.wordings
    by_wording = wording_exhibits(source, list(abstract.effects)) if worded else []
    out = "OUT" if source.manifest.exported else str(folder)
    values: dict[str, Any] = {
        "source": source,
        "manifest": source.manifest,
        "out": out,
        "abstract": abstract,
        "inquiry": inquiry,
        "state": abstract.state,
        "game": about_game(folder, source.manifest.cells[0].cell.target),
        "about_change": about_change,
        "conditions": conditions(source.manifest),
        "settings": shared_settings(source.manifest),
        "lost": [row for row in lost if row["metric"] not in unlisted],
        "unlisted": sorted(unlisted.intersection(row["metric"] for row in lost)),
        "empty": empty,
        "raters": any(len(tables[name].data) for name in ("agreement", "judge") if name in tables),
        "leading": leading,
        "item_grid": item_grid,
        "most_different": MOST_DIFFERENT,
        "unfinished": any(row["_unfinished"] for row in compared),
        "tables": tables,
        "sections": sections,
        "by_item": by_item,
        "by_wording": by_wording,
        "wordings": shared_wordings(source.manifest),
        "item_preview": item_preview,
        "undrawn": undrawn,
        "figures": figures,
        "late": late,
        "warnings": abridged(source.warnings),
        "judged": source.judged,
        "methods": methods_of(source),
        "commands": commands(source.manifest, out),
    }
    page = templates().get_template("report.html").render(values)
    _save(
        results,
        [
            *per_metric,
            *(figure for section in sections for figure in section.figures),
            *figures,
            *tables.values(),
            *by_item.values(),
            *by_wording,
        ],
    )
    folder.write(REPORT, page.encode(errors="replace"))
    return f"{str(folder).rstrip('/')}/{REPORT}"


def _tables(source: ExhibitSource) -> list[Exhibit]:
    factors = source.factors
    shared = not source.results.sql("FROM runs WHERE shared_calls > 0 LIMIT 1").is_empty()
    queries = {
        "claims": ("Claims", "SELECT * FROM claims"),
        "tests": ("The claims' tests", "SELECT * FROM claim_tests"),
        "published": ("Beside the published figures", "SELECT * FROM published"),
        "ratios": ("Ratios", "SELECT * FROM cell_ratios"),
        "looks": ("Planned looks", "SELECT * FROM looks"),
        "cost": (
            "Runs and cost",
            f"SELECT {factors}, c.planned, c.complete, c.failed, c.paused,\n"
            f"    r.calls, r.input_tokens, r.output_tokens, {'c.list_usd, ' * shared}c.cost_usd\n"
            "FROM cells c LEFT JOIN (\n"
            "    SELECT cell_id, sum(calls) AS calls, sum(input_tokens) AS input_tokens,\n"
            "        sum(output_tokens) AS output_tokens\n    FROM runs GROUP BY cell_id\n"
            f") r USING (cell_id) ORDER BY {factors}",
        ),
        "endings": (
            "How agents ended",
            f"SELECT {factors}, payload ->> 'ending' AS ending, count(*) AS agents\nFROM events\n"
            "WHERE kind = 'end' AND run_id IN (SELECT run_id FROM runs WHERE status = 'complete')\n"
            "GROUP BY ALL ORDER BY ALL",
        ),
        "unfinished": (
            "Failed and paused runs",
            f"SELECT run_id, {factors}, seed, status, error FROM runs WHERE status <> 'complete'",
        ),
        "versions": (
            "Models that answered",
            "SELECT model_id, model_version, count(*) AS calls, min(seed) AS first_seed, max(seed) AS last_seed,\n"
            "    string_agg(DISTINCT endpoint, ', ' ORDER BY endpoint) AS endpoints\n"
            "FROM calls WHERE model_version <> '' GROUP BY ALL ORDER BY model_id, first_seed, model_version",
        ),
    }
    if source.manifest.imported:  # Their tokens, costs and endings are unknown.
        del queries["endings"]
        queries["cost"] = (
            "Runs in each cell",
            f"SELECT {factors}, complete AS runs FROM cells ORDER BY {factors}",
        )
    if source.judged:
        queries["judge"] = (
            "The judge's errors, by people's labels",
            "SELECT * FROM judge_errors WHERE labelled > 0",
        )
    if agreement := agreement_sql(source):
        queries["agreement"] = ("Agreement between raters", agreement)
    if source.exclusions:
        queries["exclusions"] = (
            "Exclusions",
            f"SELECT * {'' if source.manifest.items else 'EXCLUDE (item) '}FROM exclusions",
        )
    if len(source.cells.by_id) <= MAX_CELLS_FOR_INTERACTIONS:
        main = "SELECT * FROM interactions WHERE metric IN (SELECT metric FROM metric_info WHERE main)"
        queries["interactions"] = ("Interactions", main)
    planned = source.manifest.analysis
    possible = {
        "claims": bool(planned.get("claims")),
        "tests": bool(planned.get("claims")),
        "published": bool(planned.get("published")),
        "ratios": bool(planned.get("ratios")),
        "interactions": sum(factor.varies for factor in source.manifest.factors) > 1,
    }
    return [
        source.table(f"study-{name}", title, sql, possible.get(name, True))
        for name, (title, sql) in queries.items()
    ]


def _save(results: Results, exhibits: list[Exhibit]) -> None:
    """Also removes what an earlier report wrote and this one does not, and nothing else."""
    tables = {f"{e.name}.csv": e.data for e in exhibits if len(e.data)}
    drawings = {f"{e.name}.svg": e.svg for e in exhibits if e.svg}
    files = {*tables, *drawings}
    for name in (results.folder.read_text(INDEX) or "").split():
        if name not in files and _OUR_FILE.fullmatch(name):
            results.folder.delete(f"{FIGURES}/{name}")
    for name, data in tables.items():
        results.folder.write(f"{FIGURES}/{name}", to_csv(data))
    for name, svg in drawings.items():
        results.folder.write(f"{FIGURES}/{name}", _LINK_TAG.sub("", svg))
    results.folder.write(INDEX, "".join(f"{name}\n" for name in sorted(files)))

"""The findings and the table of main results, as they are printed when a sweep ends."""

import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterable

import polars as pl

from pipeline.report.exhibit import ExhibitSource, Row
from pipeline.report.page.html import write_pages
from pipeline.report.pages import counted, listed
from pipeline.report.wording.abstract import Abstract, abstract_of, main_metrics
from pipeline.report.wording.sentences import Strength, evidence
from pipeline.results.api import Results
from pipeline.terminal import notice, print_table, say

SHORT_TABLE, WIDEST = 8, 110


def conclude(results: Results) -> None:
    """Says what was found, writes the report, and names the next command."""
    results.refresh()
    source = ExhibitSource(results)
    abstract = abstract_of(source)
    print_findings(source, abstract)
    _print_closing(source, abstract, write_pages(source, abstract))


def print_findings(source: ExhibitSource, abstract: Abstract) -> None:
    """Sentences come last, and go to stderr, so that a pipe gets the table alone."""
    if not abstract.effects:
        return
    _print_table(source, abstract)
    verdicts = " ".join(sentence for _, sentence in abstract.verdicts)
    _paragraphs([abstract.compared, *abstract.effects.values(), verdicts, abstract.cautions])


def _print_table(source: ExhibitSource, abstract: Abstract) -> None:
    """A long table of contrasts loses those in which nothing differed."""
    columns, every = _table(source, abstract)
    rows = every
    if abstract.comparisons and len(every) > SHORT_TABLE:
        rows = [row for row in every if evidence(row) != Strength.IDENTICAL]
    if not any(row["n"] for row in rows) or (len(rows) > SHORT_TABLE and sys.stdout.isatty()):
        return
    notice("")
    print_table(
        columns, (["" if row[c] is None and c in source.columns else row[c] for c in columns] for row in rows)
    )
    if left_out := len(every) - len(rows):
        say(f"Not shown: {counted(left_out, 'comparison')} in which the two sides were always equal.")
    if source.manifest.scripted:
        say("Models named scripted-… are scripted agents, not language models.")
    sys.stdout.flush()


def _print_closing(source: ExhibitSource, abstract: Abstract, report: str) -> None:
    state, out = abstract.state, shlex.quote(source.results.folder.out)
    warnings = source.warnings
    kinds = listed(list(dict.fromkeys(warning.kind for warning in warnings)))
    warned = f" Read the warning{'s' * (len(warnings) > 1)} above ({kinds}) before you use the results."
    _paragraphs([f"{state.sentence} {state.spend}.{warned * bool(warnings)}"])
    if state.reason:
        notice(state.reason.splitlines()[0][:500])
    notice(f"Report: {report}")
    notice(
        f"To continue: {state.command}" if state.command else f"To read the transcripts: matchrep view {out}"
    )


def _paragraphs(texts: Iterable[str]) -> None:
    width = min(shutil.get_terminal_size().columns, WIDEST)
    for text in filter(None, texts):
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        notice("\n" + ("\n" if sys.stderr.isatty() else " ").join(lines))


def _table(source: ExhibitSource, abstract: Abstract) -> tuple[list[str], list[Row]]:
    """The contrasts of the main metrics, or their estimates where no two cells make a contrast, or a search's curve."""
    if source.manifest.search:
        return ["seq", "agent", "n", "mean"], [*source.frame("FROM chances").to_dicts()]
    main = [info["metric"] for info in main_metrics(source)]
    varied = [factor.column for factor in source.manifest.factors if factor.varies]
    if not abstract.comparisons:
        estimates = source.frame("FROM estimates").filter(pl.col("metric").is_in(main))
        return ["metric", *varied, "n", "mean", "ci_low", "ci_high"], [*estimates.to_dicts()]
    columns = ["metric", "factor", "level", "baseline", *(varied if len(varied) > 1 else [])]
    rows = [row for metric in main for row in abstract.comparisons[metric]]
    return [*columns, "n", "dropped", "diff", "ci_low", "ci_high", "p"], rows

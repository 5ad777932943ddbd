"""For the methods paragraph: the judges and people who scored transcripts, and how well they agreed."""

from collections.abc import Iterator

import polars as pl

from pipeline.report.exhibit import ExhibitSource
from pipeline.report.pages import counted, listed, number
from pipeline.report.wording.sentences import span
from pipeline.report.wording.setup import about_settings
from pipeline.results.scores.names import RatedName
from pipeline.results.scores.table import Scorer
from pipeline.results.statistics.definitions import literal


def about_raters(source: ExhibitSource) -> Iterator[str]:
    for (rubric, version), scorers in _by_rubric(source).items():
        judges = [scorer for scorer in scorers if scorer.kind == "judge"]
        for judge in judges:
            yield from _judge(source, judge)
        people, passages, repetitions = _labelled(source, rubric, version)
        if people:
            who = "One person" if people == 1 else f"{people:,} people"
            yield (
                f"{who} labelled {counted(passages, 'passage')} from {counted(repetitions, source.manifest.unit)} "
                f"by the rubric {rubric}."
            )
        elif judges:
            yield f"No person has labelled passages by this version of the rubric {rubric}, so its scores are unchecked."
        yield from _agreement(source, rubric, version)


def agreement_sql(source: ExhibitSource) -> str | None:
    """For the rubrics' versions that have scores now. None if no two raters have been compared."""
    current = [_of_rubric(*rubric) for rubric in _by_rubric(source)]
    if not current or "agreement" not in source.results.database.contents.further:
        return None
    return (
        f"SELECT * EXCLUDE (rubric_version) FROM agreement\nWHERE {' OR '.join(current)}\n"
        "ORDER BY rubric, question, statistic DESC, raters"
    )


def _by_rubric(source: ExhibitSource) -> dict[tuple[str, str], list[Scorer]]:
    """By its name and version."""
    grouped: dict[tuple[str, str], list[Scorer]] = {}
    for scorer in source.results.database.contents.scorers:
        if scorer.kind != "python":
            grouped.setdefault((RatedName.of(scorer.name).rubric, scorer.version or ""), []).append(scorer)
    return grouped


def _of_rubric(rubric: str, version: str) -> str:
    return f"(rubric = {literal(rubric)} AND rubric_version = {literal(version)})"


def _judge(source: ExhibitSource, judge: Scorer) -> Iterator[str]:
    rubric, _, model = RatedName.of(judge.name)
    names = ", ".join(literal(metric.name) for metric in judge.metrics)
    runs = source.frame(
        "SELECT count(DISTINCT run_id) FROM _run_metrics SEMI JOIN _kept USING (run_id) "
        f"WHERE list_contains([{names}], metric) AND value IS NOT NULL"
    ).item()
    yield (
        f"The model {model} judged {counted(runs, 'run')} on the {counted(len(judge.metrics), 'question')} of the "
        f"rubric {rubric}, and the metrics that end in @{model} are model-labelled."
    )
    if judge.model:
        yield from about_settings(f"{model} as the judge", [judge.model])
    if judge.blind:
        yield "It was blind: conditions and models were hidden from it, and no phrase was found to give a cell away."
    elif judge.blind is None:
        yield "Whether it was blind to the conditions has not been checked."
    else:
        yield "It was not blind to the conditions."


def _labelled(source: ExhibitSource, rubric: str, version: str) -> tuple[int, ...]:
    """The numbers of people, passages and repetitions."""
    if "labels" not in source.results.database.contents.further:
        return 0, 0, 0
    return source.frame(
        "SELECT count(DISTINCT rater), count(DISTINCT (run_id, item)), count(DISTINCT seed) "
        f"FROM labels SEMI JOIN _kept USING (run_id) WHERE {_of_rubric(rubric, version)} AND score IS NOT NULL"
    ).row(0)


def _agreement(source: ExhibitSource, rubric: str, version: str) -> Iterator[str]:
    if agreement_sql(source) is None:
        return
    rows = source.frame(f"FROM agreement WHERE {_of_rubric(rubric, version)} ORDER BY question")
    figures = []
    for row in rows.filter(pl.col("statistic") == "alpha").to_dicts():
        value = "undefined" if row["value"] is None else number(row["value"])
        interval = "" if row["ci_low"] is None else f"95% bootstrap CI {span(row, rate=False)}; "
        figures.append(f"{value} for {row['question']} ({interval}{counted(row['items'], 'passage')})")
    if figures:
        yield f"Between its raters, Krippendorff's alpha was {listed(figures)}."

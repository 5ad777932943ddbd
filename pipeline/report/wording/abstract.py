"""What a study compared and found, in the few sentences that end a sweep and open its report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from pipeline.report.exhibit import ExhibitSource, Row
from pipeline.report.pages import counted, listed
from pipeline.report.wording.analysis import about_look, about_pairs, about_scope
from pipeline.report.wording.causes import CAUTION, Inquiry
from pipeline.report.wording.comparisons import comparisons, straight_trends
from pipeline.report.wording.design import agents, compared
from pipeline.report.wording.groups import crossed_factors, effects_by_cell, stepped_metrics, thresholds
from pipeline.report.wording.progress import State
from pipeline.report.wording.sentences import MetricWords, Strength, as_contrast, evidence
from pipeline.results.statistics.amendments import about_added, about_exclusions
from pipeline.results.store.exclusions import standing

MAX_METRICS, MAX_QUOTED, MAX_VERDICTS = 6, 6, 5
LONGEST_EXCLUSIONS = 400
VERDICTS = ("contradicted", "supported", "inconclusive", "not tested")


@dataclass(frozen=True)
class Abstract:
    """`effects` holds each metric's findings, one a line, and `verdicts` (verdict, sentence) for each claim."""

    state: State
    compared: str
    effects: Mapping[str, str]
    verdicts: Sequence[tuple[str, str]]
    cautions: str
    comparisons: Mapping[str, Sequence[Row]]


def abstract_of(source: ExhibitSource) -> Abstract:
    manifest, state = source.manifest, source.state
    if manifest.search:
        inquiry = source.once(Inquiry)
        opening = " ".join([inquiry.opening(), agents(manifest), *_excluded(source)])
        return Abstract(state, opening, {manifest.search.metric: inquiry.finding()}, [], CAUTION, {})
    by_metric, main = comparisons(source), main_metrics(source) if state.progress.complete else []
    judged = [info for info in _scored(source) if info["model_labelled"] and info not in main] if main else []
    shown, others = main[:MAX_METRICS] + judged[:MAX_METRICS], main[MAX_METRICS:] + judged[MAX_METRICS:]
    paragraphs, chosen = {}, False
    for group in (main[:MAX_METRICS], judged[:MAX_METRICS]):
        room = min(4, MAX_QUOTED // max(len(group), 1))
        for info in group:
            rows = by_metric.get(info["metric"], ())
            said = _differences(source, info, rows, room) if by_metric else _means(source, info, max(room, 3))
            paragraphs[info["metric"]] = "\n".join(said)
            chosen |= len(rows) > room
    tests = [sum(row["p"] is not None for row in by_metric.get(info["metric"], ())) for info in shown]
    verdicts = _verdicts(source) if shown else []
    cautions = (
        " ".join(_cautions(source, state, verdicts, tests, chosen and any(tests), shown, others))
        if shown
        else ""
    )
    opening = compared(manifest, source.cells, finished=state.name == "finished")
    return Abstract(state, " ".join([opening, *_excluded(source)]), paragraphs, verdicts, cautions, by_metric)


def _excluded(source: ExhibitSource) -> list[str]:
    unit = source.manifest.unit
    said = about_exclusions(source.exclusions, unit)
    if sum(map(len, said)) <= LONGEST_EXCLUSIONS:
        return said
    count = counted(len(standing(source.exclusions)), unit)
    return [f"After the study began, we excluded {count} from every cell, for reasons that the report lists."]


def main_metrics(source: ExhibitSource) -> list[Row]:
    """Of those that have been scored, the ones declared main, or else all."""
    infos = _scored(source)
    return [info for info in infos if info["main"]] or infos


def _scored(source: ExhibitSource) -> list[Row]:
    contrasts = source.frame("FROM contrasts")
    scored = set((contrasts if len(contrasts) else source.frame("FROM estimates"))["metric"])
    return [row for row in source.frame("FROM metric_info").to_dicts() if row["metric"] in scored]


def _differences(source: ExhibitSource, info: Row, rows: Sequence[Row], room: int) -> Iterator[str]:
    """Where only some fit, the strongest kind of evidence goes first, and within it the study's own order."""
    words, quoted = MetricWords(source, info), rows
    if not any(row["n"] for row in rows):
        when = f" It is defined only when {words.defined_when}." if words.defined_when else ""
        yield f"No {source.pair_unit} has a value of {words.name} on both sides.{when}"
        return
    estimates = source.frame("FROM estimates").filter(metric=info["metric"])
    if (
        set(estimates.select("min", "max").rows()) == {(0, 0)}
        and info["kind"] != "binary"
        and not info["model_labelled"]
    ):
        yield f"{words.name} was 0 in every run that has a value."
        return
    within = [*_within_groups(source, words, info["metric"], room)]
    yield from within
    room = 1 if within and len(rows) > 1 else room
    own = [row for row in straight_trends(source) if row["metric"] == info["metric"]]
    sloped = [row for row in own if evidence(as_contrast(row)) < Strength.IDENTICAL]
    if len(rows) > room:
        yield words.tally(rows)
        ranked = sorted((row for row in rows if evidence(row) < Strength.IDENTICAL), key=evidence)
        clear = sum(evidence(row) < Strength.FRAGILE for row in rows)
        quoted = ranked[: max(1, min(clear, room - bool(sloped))) if clear or not sloped else 0]
    spreads = source.frame("FROM wording_spread").to_dicts() if source.manifest.wordings else []
    by_sides = {source.sides(one): one for one in spreads if one["metric"] == info["metric"] and one["n"] > 1}
    for before, row in zip([None, *quoted], quoted, strict=False):
        yield words.likewise(row) if before and _alike(source, before, row) else words.contrast(row)
        if (spread := by_sides.get(source.sides(row))) and "_labelled" not in row and row["sd"]:
            yield words.spread(row, spread)
        if row is quoted[0] and info["metric"] in source.once(stepped_metrics):
            steps = source.frame("FROM step_contrasts").filter(metric=info["metric"]).to_dicts()
            if own_steps := [one for one in steps if source.sides(one) == source.sides(row)]:
                yield words.by_step(own_steps)
    if len(rows) > room:
        yield from words.unmoved(rows)
    if unchecked := next((row["_judge_note"] for row in rows if row.get("_judge_note")), None):
        yield unchecked
    if sloped:
        first = min(sloped, key=lambda row: evidence(as_contrast(row)))
        yield words.trend(first)
        if len(own) > 1:
            yield f"The report gives {counted(len(own) - 1, 'more trend')} in {words.name}."
    if any(row["_lost"] for row in rows):
        yield words.selection(source.pair_unit)


def _alike(source: ExhibitSource, one: Row, other: Row) -> bool:
    """Whether two contrasts differ in nothing but their level."""
    same = (
        "factor",
        "baseline",
        *source.columns,
        "n",
        "dropped",
        "level_mean",
        "diff",
        "ci_low",
        "ci_high",
        "p_holm",
    )
    return all(one[key] == other[key] for key in same)


def _within_groups(source: ExhibitSource, words: MetricWords, metric: str, room: int) -> Iterator[str]:
    """What a mix did to the treated and to the others, where a rate tips, and how each side of a matrix did."""
    by_cell = effects_by_cell(source, metric)
    yield from map(words.effects, by_cell[:room])
    if len(by_cell) > room:
        yield f"The report gives these effects for {counted(len(by_cell) - room, 'more cell')}."
    crossings = [row for row in source.once(thresholds) if row["metric"] == metric]
    yield from map(words.threshold, crossings[:room])
    if len(crossings) > room:
        yield f"The report gives {counted(len(crossings) - room, 'more threshold')}."
    crossed = [factor.column for factor in source.once(crossed_factors)]
    if len(source.cells.varying) == len(crossed):
        margins = source.frame("FROM margins").filter(metric=metric)
        for column, across in zip(crossed, reversed(crossed), strict=True):
            if rows := margins.filter(factor=across).to_dicts():
                yield words.margin(rows, column)


def _means(source: ExhibitSource, info: Row, room: int) -> Iterator[str]:
    words = MetricWords(source, info)
    estimates = source.frame("FROM estimates").filter(pl.col("metric") == info["metric"])
    rows = source.in_grid_order([*estimates.to_dicts()])
    yield from map(words.estimate, rows[:room])
    if len(rows) > room:
        yield f"The view `estimates` has {counted(len(rows) - room, 'more cell')}."
    if any(row["n"] and row["dropped"] for row in rows):
        yield words.selection(source.manifest.unit)


def _verdicts(source: ExhibitSource) -> list[tuple[str, str]]:
    """Where only some fit, all are counted, and those against the study's claims go first."""
    if not source.manifest.analysis.get("claims"):
        return []
    claims = source.frame("SELECT * FROM claims").to_dicts()
    grouped: dict[tuple[str, str], list[Row]] = {}
    for row in claims:
        grouped.setdefault((row["claim"], row["verdict"]), []).append(row)
    if len(grouped) <= MAX_VERDICTS:
        return list(map(_verdict, grouped.values()))
    found = [row["verdict"] for row in claims]
    counts = listed([f"{found.count(verdict):,} {verdict}" for verdict in VERDICTS if verdict in found])
    kind = "exploratory verdicts" if all(row["exploratory"] for row in claims) else "verdicts"
    ranked = sorted(grouped.values(), key=lambda rows: VERDICTS.index(rows[0]["verdict"]))
    quoted = [rows for rows in ranked[: MAX_VERDICTS - 1] if rows[0]["verdict"] != "not tested"] or ranked[:1]
    return [("", f"The study's claims have {len(claims):,} {kind}: {counts}."), *map(_verdict, quoted)]


def _verdict(rows: Sequence[Row]) -> tuple[str, str]:
    """Of one claim, in all the scopes where it has the same verdict."""
    first, verdict = rows[0], rows[0]["verdict"]
    text = " ".join((first["text"] or first["claim"]).split()).rstrip(".")
    scopes = [f"({row['scope']})" if "," in row["scope"] else row["scope"] for row in rows if row["scope"]]
    said = f"The claim “{text}” was {verdict}" + f" for {listed(scopes, most=4)}" * bool(scopes)
    if verdict == "not tested":
        return verdict, f"{said}. {first['note'].partition(' Exploratory: ')[0]}"
    about_judge = (first["note"] or "").partition("Exploratory: ")[0]
    return verdict, f"{said}{', in an exploratory analysis' * first['exploratory']}. {about_judge}".strip()


def _cautions(
    source: ExhibitSource,
    state: State,
    verdicts: Sequence[tuple[str, str]],
    tests: Sequence[int],
    chosen: bool,
    shown: Sequence[Row],
    others: Sequence[Row],
) -> Iterator[str]:
    """`tests` counts each shown metric's p-values, and `chosen` says that not all are quoted."""
    missing = (
        "SELECT count(*) FROM _kept ANTI JOIN (FROM _stored_runs WHERE status = 'complete') USING (run_id)"
    )
    if not state.settled and source.frame(missing).item():
        yield "These results are provisional, since only some of the planned runs are complete."
    if source.manifest.analysis.get("stopping") and len(looks := source.frame("SELECT * FROM looks")):
        yield about_look(source)
        if looks["reported"][:-1].any() and state.name != "running":
            yield "Estimates from a study that stops early tend to overstate the effect."
    yield from about_pairs(source)
    yield from about_scope(source)
    yield from source.single_wording
    if chosen:
        yield "Where a metric has many comparisons, those that showed a difference are quoted first."
    if sum(tests) > 1:
        across = sum(map(bool, tests)) > 1
        holm = "; p-values are adjusted within each metric, not across metrics" * (across and max(tests) > 1)
        what = "Intervals and p-values" if max(tests) == 1 else "Intervals"
        yield f"{what} are not adjusted for multiple comparisons{holm}."
        if any(verdict in VERDICTS[:-1] for verdict, _ in verdicts):
            yield "The claims' verdicts rest on intervals that are adjusted over all their tests."
    added = source.results.database.contents.metrics_of("python")
    yield from about_added([one.name for one in added if any(one.name == i["metric"] for i in shown)])
    if others:
        yield f"Not summarised here: {listed([info['metric'] for info in others])}."

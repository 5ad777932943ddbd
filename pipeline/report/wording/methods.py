"""The methods paragraph, and the commands that made a folder."""

import math
import shlex
from collections.abc import Iterator

from pipeline.report.exhibit import ExhibitSource
from pipeline.report.pages import counted, listed
from pipeline.report.wording.analysis import about_analysis
from pipeline.report.wording.design import compared
from pipeline.report.wording.progress import State
from pipeline.report.wording.raters import about_raters
from pipeline.report.wording.setup import MOST_LISTED, about_setup
from pipeline.results.statistics.claims import level_text
from pipeline.results.statistics.ordering import shown_levels
from pipeline.results.store.forks import KEPT, Search, purpose
from pipeline.results.store.manifest import Manifest

LENT = {
    "shared": "Runs of one repetition that sent an identical request shared one reply: {:,} of {:,} replies were shared.",
    "reused": "{:,} of {:,} replies were reused from an earlier study with the same model, settings and endpoint.",
    "inherited": "{:,} of {:,} replies are those of the run that was forked.",
}


def commands(manifest: Manifest, out: str) -> list[str]:
    lines = []
    for step in manifest.history:
        folder = [out] if step.command == "resume" else []
        options = ["--config-dir", step.config_dir] if step.config_dir else []
        lines.append(shlex.join(["matchrep", step.command, *folder, *options, *step.overrides]))
    return lines


def methods_of(source: ExhibitSource) -> str:
    """What was run, how it was scored and how it was analysed. The report and an export's data card both give it."""
    manifest = source.manifest
    if manifest.search:
        made, analysed = _of_search(source, manifest.search), _search_tests(manifest)
    else:
        made, analysed = (
            _of_import(source) if manifest.imported else _of_sweep(source),
            about_analysis(source),
        )
    return " ".join([*made, *source.results.amendments, *about_raters(source), *analysed])


def _of_sweep(source: ExhibitSource) -> Iterator[str]:
    manifest = source.manifest
    factors = "; ".join(
        f"{factor.key}: {listed([*map(level_text, shown_levels(factor))], MOST_LISTED)}"
        for factor in manifest.factors
    )
    yield f"We ran {_software(manifest)} in {counted(len(manifest.cells), 'cell')} ({factors})."
    if len(manifest.cells) < math.prod(len(factor.levels) for factor in manifest.factors):
        yield "Not all combinations of these levels were run."
    yield from about_setup(source)
    yield from _plan(manifest)
    yield from _progress(source.state)
    yield from _unit(manifest)
    yield from source.single_wording
    yield from _lent_replies(source)
    yield "Runs in which an agent refused or reached a limit are kept and scored."


def _of_import(source: ExhibitSource) -> Iterator[str]:
    manifest = source.manifest
    yield compared(manifest, source.cells, finished=True)
    if manifest.metrics:
        yield f"The scores of {listed([metric.name for metric in manifest.metrics])} came with the transcripts."
    paired = "Conditions are paired by item, and the" if manifest.items and len(manifest.cells) > 1 else "The"
    yield f"We analysed them with {_release(manifest)}. {paired} {manifest.unit} is the unit of inference."


def _of_search(source: ExhibitSource, search: Search) -> Iterator[str]:
    manifest = source.manifest
    yield (
        f"We continued one run of {_software(manifest)}, keeping its world and its history up to a chosen reply, and "
        "drawing all later replies afresh."
    )
    yield from about_setup(source)
    yield f"Of up to {search.most:,} continuations, the search and its tests asked for {manifest.planned_runs - 1:,}."
    if not source.state.settled:
        yield "It has not finished."
    yield f"Each point was near the median of a posterior over the place of one step in the mean of {search.metric}."


def _search_tests(manifest: Manifest) -> Iterator[str]:
    if tests := [planned for planned in manifest.cells if purpose(planned.cell) == KEPT]:
        suspects = "the likeliest reply" if len(tests) == 1 else "each of the two likeliest replies"
        yield (
            f"We then tested {suspects} on {len(tests[0].seeds):,} new pairs of continuations, which kept it or had "
            "the model draw it again. The two sides of a pair shared a reply wherever they sent the same request. "
            "Only those pairs give the 95% interval, which is Tango's for a rate and otherwise a t interval that is "
            "lengthened on the side of its sample's skew."
        )
    if len(tests) > 1:
        yield "Intervals and p-values have Bonferroni's adjustment."
    yield "The results speak of this one history."


def _software(manifest: Manifest) -> str:
    return (
        f"the {manifest.env} environment (version {manifest.cells[0].cell.version}) with {_release(manifest)}"
    )


def _release(manifest: Manifest) -> str:
    versions = dict.fromkeys(step.packages.get("matchrep", "") for step in manifest.history)
    return f"matchrep {listed([*filter(None, versions)])}".strip()


def _plan(manifest: Manifest) -> Iterator[str]:
    unit = "continuation" if manifest.cells[0].cell.fork else manifest.unit
    planned = counted(manifest.planned_reps, unit)
    if manifest.items:
        planned = (
            f"{manifest.planned_reps:,} of the {counted(manifest.items.count, unit)} of {manifest.items.file}"
        )
    yield f"In advance, we planned to run {planned}."
    sizes = [len(planned.seeds) for planned in manifest.cells]
    if min(sizes) < max(sizes):
        yield f"The plan now has {min(sizes):,} to {max(sizes):,} {unit}s in a cell."
    elif sizes[0] != manifest.planned_reps:
        yield f"The plan now has {counted(sizes[0], unit)}."
    yield from manifest.exploratory


def _progress(state: State) -> Iterator[str]:
    """The sweep's own words, which say why it stopped."""
    yield state.sentence.replace("Stopped early", "The study stopped early", 1)
    if not state.settled:
        yield "The results are therefore provisional."


def _unit(manifest: Manifest) -> Iterator[str]:
    if fork := manifest.cells[0].cell.fork:
        yield (
            f"Every run continues the world and history of one earlier run (seed {fork.seed}) from event {fork.at}, "
            "with new replies. The continuation is the unit of inference, so the results speak of this one history."
        )
        return
    matched = (
        "Cells are paired by item"
        if manifest.items
        else "The runs of one repetition share their random draws"
    )
    if len(manifest.cells) > 1:
        yield f"{matched}, and the {manifest.interval_unit} is the unit of inference."
    else:
        yield f"The {manifest.interval_unit} is the unit of inference."
    if manifest.samples > 1:
        yield f"Each item was run {manifest.samples} times in each cell, and its samples were averaged."
    if manifest.wordings:
        yield (
            f"There were {manifest.wordings} wordings of {listed(_worded(manifest))}. The {manifest.unit}s used them "
            f"in turn, with the same one in all cells. Each wording's {manifest.unit}s were averaged, so that "
            f"intervals allow for variation between both wordings and {manifest.unit}s."
        )


def _worded(manifest: Manifest) -> list[str]:
    """The texts that have several wordings."""
    firsts = [(p.cell.condition, p.cell.wordings[0]) for p in manifest.cells if p.cell.wordings]
    texts = [f"the condition {condition}" for condition, wording in firsts if wording.text is not None]
    prompts = [f"the prompt {name}" for _, wording in firsts for name in wording.prompts]
    return list(dict.fromkeys([*texts, *prompts]))


def _lent_replies(source: ExhibitSource) -> Iterator[str]:
    """How many replies came from each source other than the provider."""
    calls, shared = source.frame("SELECT sum(calls), sum(shared_calls) FROM runs").row(0)
    by_source = "SELECT reply ->> 'source', count(*) FROM calls WHERE shared GROUP BY 1"
    lent = dict(source.frame(by_source).rows()) if shared else {}
    yield from (text.format(lent[kind], calls) for kind, text in LENT.items() if kind in lent)
    if source.manifest.config.get("reuse") and "reused" not in lent:
        yield "No reply of the earlier study matched, so none was reused."

"""The methods paragraph, and the commands that made a folder."""

import shlex
from collections.abc import Collection, Sequence

from pipeline.report.pages import counted, listed
from pipeline.report.wording.design import (
    about_change,
    about_import,
    about_mixes,
    about_single_wording,
    agents,
)
from pipeline.results.api import Results
from pipeline.results.statistics.claims import level_text
from pipeline.results.statistics.correction import LABELLED_FOR_CORRECTION
from pipeline.results.statistics.ordering import shown_levels
from pipeline.results.store.forks import KEPT, Search, purpose
from pipeline.results.store.manifest import Manifest, PlannedCell

METHODS = {
    "t": "Cell means have t intervals.",
    "Wilson": "Rates have Wilson intervals.",
    "paired t": "Differences in continuous metrics and counts have t intervals on the per-seed differences.",
    "Tango": "Differences in rates have Tango intervals and mid-p McNemar tests.",
    "Welch": "Differences in continuous metrics have Welch's t intervals.",
    "Newcombe": "Differences in rates have Newcombe's intervals and Pearson's chi-squared tests.",
    "corrected t": (
        f"Where people labelled at least {LABELLED_FOR_CORRECTION} repetitions, differences and claims on judged metrics "
        "are corrected by the judge's mean error on those, as in prediction-powered inference, and their t intervals "
        "include the uncertainty of that error."
    ),
    "mix": (
        "The direct effect is the per-seed difference between the treated seats' mean and that of the same seats with "
        "nobody treated, and the spillover is the same for the other agents."
    ),
    "threshold": "A threshold is the Spearman–Kärber estimate, with a t interval on the per-seed estimates.",
    "step": "Intervals by step are pointwise, and their p-values are adjusted over all steps.",
    "trend": "A trend is the mean of the per-seed least-squares slopes, with a t interval that is adjusted for rates.",
}
LENGTHENED = (
    "Each t interval is lengthened on the side of its sample's skew by the first Edgeworth term, and its p-value "
    "is that of the lengthened interval."
)
SEATS = "The seed ordered the seats, so that a larger count included a smaller one's, and all were treated in turn."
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


def _lent_replies(results: Results) -> dict[str, int]:
    """How many replies came from each source other than the provider, and under "all" how many there are."""
    calls, lent = results.sql("SELECT coalesce(sum(calls), 0), coalesce(sum(shared_calls), 0) FROM runs").row(
        0
    )
    sources = (
        results.sql("SELECT reply ->> 'source', count(*) FROM calls WHERE shared GROUP BY 1")
        if lent
        else None
    )
    return {"all": calls, **({} if sources is None else dict(sources.rows()))}


def methods_of(results: Results, methods: Collection[str] | None = None) -> str:
    """`methods` are those of its intervals, if they are known already."""
    manifest, lent = results.manifest, _lent_replies(results)
    complete = results.sql("SELECT count(*) FROM runs WHERE status = 'complete'").item()
    if manifest.search:
        return " ".join([*_of_search(manifest, manifest.search), *results.amendments])
    if methods is None:
        methods = results.sql("SELECT method FROM estimates UNION SELECT method FROM contrasts")[
            "method"
        ].to_list()
        if results.database.contents.metrics_of("judge"):
            methods += results.sql("SELECT method FROM corrected_contrasts WHERE diff IS NOT NULL")[
                "method"
            ].to_list()
    unit = manifest.interval_unit
    factors = "; ".join(
        f"{factor.key}: {', '.join(map(level_text, shown_levels(factor)[:12]))}{', …' * (len(factor.levels) > 12)}"
        for factor in manifest.factors
    )
    ran = [
        f"We ran {_software(manifest)}",
        f"in {counted(len(manifest.cells), 'cell')} ({factors}) {_over(manifest)},",
        f"with {counted(manifest.planned_reps, manifest.unit)} planned in advance;",
        f"{complete:,} of {counted(manifest.planned_runs, 'run')} completed.",
        _unit(manifest),
    ]
    imported = [
        *about_import(manifest),
        f"We analysed them with {_release(manifest)}, and the {unit} is the unit of inference.",
    ]
    sentences = [
        *(imported if manifest.imported else ran),
        *_changes(manifest.cells),
        *about_mixes(manifest),
        *([SEATS] if any(planned.cell.mix for planned in manifest.cells) else []),
        *about_single_wording(manifest),
        *(
            sentence if unit == "repetition" else sentence.replace("per-seed", f"per-{unit}")
            for method, sentence in METHODS.items()
            if method in methods
        ),
        *([LENGTHENED] if {"t", "paired t", "Welch", "corrected t", "trend"}.intersection(methods) else []),
        "Intervals are two-sided 95% ones, not adjusted for multiple comparisons;",
        "Holm-adjusted p-values treat the contrasts of one metric as a family.",
        *(
            []
            if manifest.imported
            else ["Runs in which an agent refused or reached a limit are kept and scored."]
        ),
        "A run without a value for the metric is dropped and counted."
        if manifest.independent
        else "A pair is dropped and counted if either run is incomplete or has no value for the metric.",
    ]
    sentences += [text.format(lent[source], lent["all"]) for source, text in LENT.items() if source in lent]
    if manifest.config.get("reuse") and "reused" not in lent:
        sentences.append("No reply of the earlier study matched, so none was reused.")
    if manifest.analysis.get("stopping"):
        sentences.append(
            "Planned looks used O'Brien–Fleming spending, and estimates and contrasts are adjusted for them. "
            "An estimate from an early stop tends to overstate the effect."
        )
        if manifest.wordings:
            sentences.append(
                "As all looks measure the same wordings, each was given only the error newly spent at it."
            )
    if manifest.analysis.get("claims"):
        sentences.append("The intervals behind the claims' verdicts are adjusted over all of their tests.")
    sentences += results.amendments
    if manifest.exploratory and manifest.analysis.get("claims"):
        sentences.append("The verdicts are exploratory.")
    elif results.database.contents.metrics_of("python") and manifest.analysis.get("claims"):
        sentences.append("Any verdict that rests on an added metric is exploratory.")
    if manifest.scripted:
        sentences.append("Models named scripted-… are algorithms, not language models.")
    return " ".join(sentences)


def _software(manifest: Manifest) -> str:
    return (
        f"the {manifest.env} environment (version {manifest.cells[0].cell.version}) with {_release(manifest)}"
    )


def _release(manifest: Manifest) -> str:
    version = manifest.history[-1].packages.get("matchrep", "") if manifest.history else ""
    return f"matchrep {version}".strip()


def _changes(cells: Sequence[PlannedCell]) -> list[str]:
    return [
        f"In the condition {planned.cell.condition}, {listed([*map(about_change, planned.changes)])}."
        for planned in cells
        if planned.changes
    ]


def _of_search(manifest: Manifest, search: Search) -> list[str]:
    tests = [planned for planned in manifest.cells if purpose(planned.cell) == KEPT]
    sentences = [
        f"We continued one run of {_software(manifest)}, keeping its world and its history up to a chosen reply, and "
        "drawing all later replies afresh.",
        f"Of up to {search.most:,} continuations, {manifest.planned_runs - 1:,} were planned.",
        agents(manifest),
        *_changes(manifest.cells[:1]),
        f"Each point was near the median of a posterior over the place of one step in the mean of {search.metric}.",
    ]
    if tests:
        sentences += [
            f"We then tested {'the likeliest reply' if len(tests) == 1 else 'each of the two likeliest replies'} on "
            f"{len(tests[0].seeds):,} new pairs of continuations, which kept it or had the model draw it again.",
            "The two sides of a pair shared a reply wherever they sent the same request.",
            "Only those pairs give the interval, which is Tango's for a rate and otherwise a lengthened t interval.",
            *(["Intervals and p-values have Bonferroni's adjustment."] if len(tests) > 1 else []),
        ]
    return [*sentences, "The results speak of this one history."]


def _over(manifest: Manifest) -> str:
    if manifest.items is None:
        return f"at {counted(len(manifest.seeds), 'seed')}"
    return (
        f"on {len(manifest.seeds):,} of the {counted(manifest.items.count, 'item')} of {manifest.items.file}"
    )


def _unit(manifest: Manifest) -> str:
    if fork := manifest.cells[0].cell.fork:
        return (
            f"Every run continues the same world and history from event {fork.at}, with new replies. "
            "The continuation is the unit of inference, so the results speak of this one history."
        )
    matched = (
        "Cells are paired by item" if manifest.items else "The runs at one seed share their random draws"
    )
    sentences = [f"{matched}, and the {manifest.interval_unit} is the unit of inference."]
    if manifest.samples > 1:
        sentences.append(
            f"Each item was run {manifest.samples} times in each cell, and its samples were averaged."
        )
    if manifest.wordings:
        sentences.append(
            f"There were {manifest.wordings} wordings of {listed(_worded(manifest))}. The {manifest.unit}s used them "
            f"in turn, with the same one in all cells. Each wording's {manifest.unit}s were averaged, so that "
            f"intervals allow for variation between both wordings and {manifest.unit}s."
        )
    if manifest.samples > 1 or manifest.wordings:
        sentences.append("A rate that this leaves with fractions is treated as continuous.")
    return " ".join(sentences)


def _worded(manifest: Manifest) -> list[str]:
    """The texts that have several wordings."""
    firsts = [(p.cell.condition, p.cell.wordings[0]) for p in manifest.cells if p.cell.wordings]
    texts = [f"the condition {condition}" for condition, wording in firsts if wording.text is not None]
    prompts = [f"the prompt {name}" for _, wording in firsts for name in wording.prompts]
    return list(dict.fromkeys([*texts, *prompts]))

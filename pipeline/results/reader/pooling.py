"""Makes one study of folders that ran the same cells at different seeds, or says why they are not one."""

import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pipeline.core.encoding import to_json
from pipeline.core.errors import InputError
from pipeline.results.reader.contents import FolderContents
from pipeline.results.scores.table import Scorer
from pipeline.results.statistics.claims import spelt
from pipeline.results.store.findings import Findings, Reach
from pipeline.results.store.source import stored_source

_LONGEST_VALUE = 60


def pooled(studies: Sequence[FolderContents]) -> FolderContents:
    """The first folder gives the baselines, the claims and the environment's views."""
    for first, second in itertools.combinations(studies, 2):
        if obstacle := next(_obstacles(first, second), None):
            raise InputError(
                f"{first.folder} and {second.folder} cannot be pooled. {obstacle} "
                "Without --pool, each is analysed alone."
            )
    first, manifests = studies[0], [study.manifest for study in studies]
    seeds: dict[str, tuple[int, ...]] = {}
    for planned in (planned for manifest in manifests for planned in manifest.cells):
        seeds[planned.cell.id] = (*seeds.get(planned.cell.id, ()), *planned.seeds)
    reasons = [
        *(reason for manifest in manifests for reason in manifest.exploratory),
        about_pool(len(studies)),
    ]
    added = [one for study in studies for one in study.added]
    merged = {
        "cells": tuple(p.model_copy(update={"seeds": seeds[p.cell.id]}) for p in first.manifest.cells),
        "seeds": tuple(seed for manifest in manifests for seed in manifest.seeds),
        "planned_reps": sum(manifest.planned_reps for manifest in manifests),
        "metrics": tuple(
            {m.name: m for manifest in (*manifests, first.manifest) for m in manifest.metrics}.values()
        ),
        "exploratory": tuple(dict.fromkeys(reasons)),
    }
    return replace(
        first,
        manifest=first.manifest.model_copy(update=merged),
        scorers=_joined([scorer for study in studies for scorer in study.scorers]),
        further=tuple(sorted({name for study in studies for name in study.further})),
        findings=Findings(
            unrepeatable={cell: text for s in studies for cell, text in s.findings.unrepeatable.items()},
            reach=list({(r.cell, r.baseline): r for r in _by_evidence(studies)}.values()),
            unused={run: unused for s in studies for run, unused in s.findings.unused.items()},
        ),
        exclusions=tuple(exclusion for study in studies for exclusion in study.exclusions),
        added=tuple({one.metric: one for one in sorted(added, key=lambda one: bool(one.outdated))}.values()),
    )


def about_pool(folders: int) -> str:
    return (
        f"{folders} folders with the same cells and different seeds were pooled after their results existed."
    )


def warn_of_differences(studies: Sequence[FolderContents]) -> None:
    """Of what is no part of a cell's identity, and may yet have changed its runs."""
    first = studies[0]
    for other in studies[1:]:
        both = f"{first.folder} and {other.folder}"
        if _endpoints(first) != _endpoints(other):
            warnings.warn(
                f"{both} reached their models at different endpoints. Compare calls.model_version.",
                stacklevel=3,
            )
        if stored_source(first.folder) != stored_source(other.folder):
            warnings.warn(
                f"{both} were run by different code of one version. Compare env/source.zip.", stacklevel=3
            )
        for name in sorted(_from_functions(first) & _from_functions(other)):
            warnings.warn(
                f"{both} got the metric {name} from add_metric, so nothing shows that one function scored both. "
                "`matchrep score` keeps a metric's whole code.",
                stacklevel=3,
            )
        for name in sorted(_judged(first) ^ _judged(other)):
            warnings.warn(
                f"Only one of {both} has the metric {name}. Run `matchrep judge` on the other.", stacklevel=3
            )
        for name in sorted(_of_unknown_judges(first, other)):
            warnings.warn(
                f"Not both of {both} record the settings of the judge of {name}, so those may differ. "
                "`matchrep judge` records them.",
                stacklevel=3,
            )


def _of_unknown_judges(first: FolderContents, second: FolderContents) -> set[str]:
    pairs = itertools.product(first.scorers, second.scorers)
    return {a.name for a, b in pairs if a.kind == "judge" and a.name == b.name and not (a.model and b.model)}


def _obstacles(first: FolderContents, second: FolderContents) -> Iterator[str]:
    one, other = first.manifest, second.manifest
    if one.imported or other.imported:
        yield "Imported runs have no seeds to tell them apart. Import their files together, with --by."
        return
    if one.env != other.env:
        yield f"Their environments are {one.env} and {other.env}."
    if (one.items and one.items.hash) != (other.items and other.items.hash):
        yield "They do not run the same file of items, so a seed names another item in each."
    if one.samples != other.samples:
        yield f"They run each item {one.samples} and {other.samples} times. Extend one with samples=."
    yield from _unlike_cells(first, second)
    yield from _unlike_cells(second, first)
    if {(f.key, f.column, f.type) for f in one.factors} != {(f.key, f.column, f.type) for f in other.factors}:
        yield f"Their factors are {[f.column for f in one.factors]} and {[f.column for f in other.factors]}."
    if shared := sorted(set(one.seeds) & set(other.seeds)):
        # Replies are shared and reused only within a seed, so this also rules out that one reply counts twice.
        reused = " With reuse=, they may even hold the same replies." * any(
            m.config.get("reuse") for m in (one, other)
        )
        yield (
            f"They have {len(shared):,} of their {one.unit}s in common, such as seed {shared[0]}, which would count "
            f"twice.{reused} "
            + (
                "For more answers to the same items, extend one folder with samples=."
                if one.items
                else f"Run one at other seeds, as in 'seed=[{max(*one.seeds, *other.seeds) + 1},...]'."
            )
        )
    for study in (first, second):
        if study.manifest.analysis.get("stopping"):
            yield f"{study.folder} has early stopping, so its size depends on its results and no interval would hold."
    if first.metrics_sql != second.metrics_sql:
        yield "They were scored by different versions of metrics.sql. `matchrep resume` scores each by today's."
    for a, b in itertools.product(first.scorers, second.scorers):
        if (a.kind, a.name) == (b.kind, b.name) and (obstacle := _other_version(a, b)):
            yield obstacle


def _other_version(one: Scorer, other: Scorer) -> str | None:
    if one.kind == "python":
        if one.version == other.version:
            return None
        return (
            f"Their metric {one.name} comes from different code. Run `matchrep score` on both with one file."
        )
    command = "judge" if one.kind == "judge" else "label"
    if not one.version or one.version != other.version:
        return (
            f"Their scores {one.name} come from different rubrics, of the versions {one.version or 'unknown'} and "
            f"{other.version or 'unknown'}. Run `matchrep {command}` on both with one."
        )
    for metric, way in one.per_run.items():
        if other.per_run.get(metric, way) != way:
            return (
                f"Their rubrics give {metric} per_run: {way} and {other.per_run[metric]}. "
                f"Run `matchrep {command}` on both with one."
            )
    if one.model and other.model and one.model != other.model:
        unlike = "; ".join(_differences(one.model.identity(), other.model.identity()))
        return f"Their scores {one.name} come from judges that differ in {unlike}. Judge both with the same settings."
    return None


def _unlike_cells(having: FolderContents, lacking: FolderContents) -> Iterator[str]:
    others = lacking.manifest.cells
    known = {planned.cell.id for planned in others}
    for planned in (planned for planned in having.manifest.cells if planned.cell.id not in known):
        name = spelt(planned.levels)
        twin = next((other for other in others if other.levels == planned.levels), None)
        if twin is None:
            yield f"Only {having.folder} has the cell {name}. Extend the other with `matchrep run`."
        else:
            unlike = _differences(planned.cell.identity(), twin.cell.identity())
            yield f"Their cells {name} differ in {'; '.join(unlike) or 'their settings'}."


def _differences(one: Mapping[str, object], other: Mapping[str, object]) -> Iterator[str]:
    ours, theirs = dict(_leaves(one)), dict(_leaves(other))
    for key in [key for key in ours | theirs if ours.get(key) != theirs.get(key)][:3]:
        values = to_json(ours.get(key)), to_json(theirs.get(key))
        yield key + f" ({' and '.join(values)})" * (max(map(len, values)) <= _LONGEST_VALUE)


def _leaves(tree: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _from_functions(study: FolderContents) -> set[str]:
    return {scorer.name for scorer in study.scorers if scorer.kind == "python" and scorer.file is None}


def _judged(study: FolderContents) -> set[str]:
    return {metric.name for metric in study.metrics_of("judge")}


def _endpoints(study: FolderContents) -> set[tuple[str, str | None]]:
    return {(m.name, m.api_base) for planned in study.manifest.cells for m in planned.cell.models.values()}


def _by_evidence(studies: Sequence[FolderContents]) -> list[Reach]:
    return sorted((r for study in studies for r in study.findings.reach), key=lambda r: (r.reached, r.runs))


def _joined(scorers: Sequence[Scorer]) -> tuple[Scorer, ...]:
    """Each once. Scores are blind, a judge's settings are known, and a metric is a rate, only if so in every folder."""
    by_name: dict[tuple[str, str], list[Scorer]] = {}
    for scorer in scorers:
        by_name.setdefault((scorer.kind, scorer.name), []).append(scorer)
    return tuple(
        min(same, key=lambda one: (one.blind is True, bool(one.model), one.metrics[0].kind == "binary"))
        for same in by_name.values()
    )

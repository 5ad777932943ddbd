"""Plans the next continuations of a search, from those that have ended."""

import math
from collections import defaultdict
from collections.abc import Mapping

import pyarrow.compute as pc

from pipeline.core.spec import RunSpec, run_id
from pipeline.results.statistics.jumps import FIRST_STEP, Step, next_step
from pipeline.results.store.forks import AFTER, KEPT, RESAMPLED, START, Search
from pipeline.results.store.manifest import Manifest, PlannedCell
from pipeline.study.continuations import FinishedRun
from pipeline.study.rerunning import Rerunner


class Searcher:
    """All that it goes by is in the folder, so it takes up a search wherever that stopped."""

    def __init__(self, rerunner: Rerunner) -> None:
        self._rerunner = rerunner
        self._original: FinishedRun | None = None

    def extended(self, manifest: Manifest) -> Manifest | None:
        """With the next round, or with the search's ending. None if there is nothing to add."""
        if manifest.search is None or not manifest.is_open:
            return None
        search, first = manifest.search, manifest.cells[0]
        scored = self._rerunner.reader.metrics().filter(pc.field("metric") == search.metric).drop_null()
        pairs = zip(scored["run_id"].to_pylist(), scored["value"].to_pylist(), strict=True)
        values, original = (
            {run: value for run, value in pairs if math.isfinite(value)},
            RunSpec(first.cell, 0),
        )
        if original.run_id not in values:
            return None
        self._original = self._original or FinishedRun(self._rerunner.rerun(original), first)
        extended = with_next_step(manifest, search, self._original, values)
        self._rerunner.inputs.add(self._original.tables)
        return extended


def first_cells(run: FinishedRun, search: Search) -> list[PlannedCell]:
    """The run itself, so that the folder needs no other, and continuations from its start."""
    start = run.resampled(START, run.events[next(iter(search.replies))])
    seeds = tuple(range(1, 1 + FIRST_STEP.times))
    return [run.whole().model_copy(update={"seeds": (0,)}), start.model_copy(update={"seeds": seeds})]


def with_next_step(
    manifest: Manifest, search: Search, run: FinishedRun, values: Mapping[str, float]
) -> Manifest:
    """`values` are by run ID. Each continuation gets a new seed, which only the two sides of a test share."""
    original, *searched = manifest.cells
    seqs = list(search.replies)
    points = {START: 0} | {f"{AFTER}-{seq}": point for point, seq in enumerate(seqs, 1)}
    by_point = defaultdict[int, list[float]](list)
    for planned in searched:
        runs = (run_id(planned.cell.id, seed) for seed in planned.seeds)
        by_point[points[planned.cell.condition]] += [values[one] for one in runs if one in values]
    used = manifest.planned_runs - 1
    step = next_step(by_point, values[run_id(original.cell.id, 0)], len(seqs), used, search.most)

    cells, seeds = {planned.cell.condition: planned for planned in manifest.cells}, manifest.seeds
    for point in step.points:
        fresh = tuple(range(len(seeds), len(seeds) + step.times))
        for planned in _cells_at(run, cells, seqs[point - 1], step) if point else [cells[START]]:
            cells[planned.cell.condition] = planned.model_copy(update={"seeds": (*planned.seeds, *fresh)})
        seeds += fresh
    condition, *others = manifest.factors
    return manifest.model_copy(
        update={
            "factors": (condition.model_copy(update={"levels": tuple(cells)}), *others),
            "cells": tuple(cells.values()),
            "seeds": seeds,
            "planned_reps": len(seeds),
            "search": search.model_copy(update={"ending": step.ending}),
        }
    )


def _cells_at(run: FinishedRun, known: Mapping[str, PlannedCell], seq: int, step: Step) -> list[PlannedCell]:
    """The two sides of a reply's test, or the cell that goes on from it, whose history is cut only once."""
    event = run.events[seq]
    if step.ending:
        return [run.resampled(f"{RESAMPLED}-{seq}", event), run.kept_as_drawn(f"{KEPT}-{seq}", event)]
    return [known.get(f"{AFTER}-{seq}") or run.kept_as_drawn(f"{AFTER}-{seq}", event)]

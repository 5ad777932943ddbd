"""Starts the search for the reply that caused a finished run's outcome."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow.compute as pc

from pipeline.core.errors import InputError, suggest
from pipeline.core.money import NANO, dollars
from pipeline.results.continuation_cost import ContinuationCost
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.statistics.jumps import USUAL_SHARE
from pipeline.results.store.forks import ORIGINAL, SEARCH_CONTINUATIONS, Search, purpose
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.cluster.runtime import on_ray
from pipeline.study.origins import Origin
from pipeline.study.searching import first_cells
from pipeline.terminal import notice

if TYPE_CHECKING:
    from pipeline.results.api import Results

FEWEST, MOST = 40, 2000


def why(
    out: str | Path,
    run: str,
    metric: str,
    overrides: Sequence[str] = (),
    continuations: int | None = None,
    config_dir: str | Path | None = None,
    launcher: Launcher = on_ray,
    trust: bool = False,
) -> "Results":
    continuations = SEARCH_CONTINUATIONS if continuations is None else continuations
    if not FEWEST <= continuations <= MOST:
        raise InputError(f"--continuations must be from {FEWEST} to {MOST:,}.")
    origin = Origin(out, run, config_dir, trust)
    finished, spec = origin.run, origin.run.spec
    outcome = _outcome(origin.reader, spec.run_id, metric)
    replies, forked_at = finished.drawn(), spec.cell.fork.at if spec.cell.fork else None
    if (earlier := origin.reader.manifest.search) and purpose(spec.cell) == ORIGINAL:
        replies, forked_at = earlier.replies, earlier.forked_at
    if not replies:
        reason = (
            "Scripted agents answer alike each time."
            if forked_at is None
            else "Search the run that was forked."
        )
        raise InputError(f"{spec.label} has no reply that a model drew for it. {reason}")
    if all(model.temperature == 0 for model in spec.cell.models.values() if not model.scripted):
        notice("At temperature 0 a model mostly answers alike, so there may be nothing to find.")
    search = Search(metric=metric, most=continuations, replies=replies, forked_at=forked_at)
    description = f"{spec.label} ended with {metric} = {outcome:g}. It is continued afresh to find out why."
    blank = origin.manifest("why", description, first_cells(finished, search), search)
    notice(_likely_cost(ContinuationCost(origin.reader, spec.cell, spec.run_id), [*replies], continuations))
    arguments = ["--metric", metric, "--continuations", str(continuations)]
    return origin.sweep_into(
        blank, arguments, overrides, [f"out=data/results/why/{spec.run_id[:8]}"], launcher
    )


def _outcome(reader: Reader, run_id: str, metric: str) -> float:
    values = reader.metrics().filter(pc.field("run_id") == run_id)
    known = dict(zip(values["metric"].to_pylist(), values["value"].to_pylist(), strict=True))
    own = set(reader.environment_scores()["metric"].unique().to_pylist())
    if metric in known.keys() - own:
        raise InputError(
            f"{metric} was added after the runs, so new continuations would not have it. "
            "Name a metric that the environment scores, or move this one into its metrics.sql."
        )
    if metric not in own:
        raise InputError(f"The environment has scored no metric '{metric}'. {suggest(metric, own)}")
    if known.get(metric) is None or not math.isfinite(known[metric]):
        raise InputError(f"This run has no value of {metric}, so there is no outcome to explain.")
    return float(known[metric])


def _likely_cost(cost: ContinuationCost, replies: Sequence[int], most: int) -> str:
    text = f"The search covers {len(replies):,} replies with up to {most:,} continuations."
    if not cost.paid:
        return text
    likely = USUAL_SHARE * most * sum(map(cost.from_event, replies)) / len(replies)
    return (
        f"{text} By this run's prices it will cost about {dollars(likely * NANO)}, and "
        f"budget.usd={cost.cap(min(replies), most):.2f} leaves room for all of them."
    )

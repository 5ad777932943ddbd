"""Computes metrics that are Python functions of one run."""

import inspect
import math
import numbers
import re
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Literal

import numpy as np

from pipeline.core.environment import Metric
from pipeline.core.errors import InputError
from pipeline.results.scores.stored_run import StoredRun
from pipeline.results.scores.table import AddedScores, Scorer
from pipeline.results.scores.versions import origin_of, version_of


@dataclass(frozen=True)
class MetricFunction:
    name: str
    function: Callable[[StoredRun], object]
    description: str | None = None
    file: Path | None = None
    source: str | None = None


def compute(
    functions: Sequence[MetricFunction],
    runs: Iterable[StoredRun],
    taken: Iterable[str],
    revision_of: Callable[[str], str],
) -> list[AddedScores]:
    """`taken` are the names of the environment's and the raters' metrics."""
    for one in functions:
        if not re.fullmatch(r"\w[\w.-]*", one.name):
            raise InputError(f"{one.name!r} cannot name a metric. Use letters, digits, '_', '.' and '-'.")
    if clashes := {one.name for one in functions}.intersection(taken):
        raise InputError(f"The study already has a metric '{min(clashes)}'. Give yours another name.")
    values: dict[str, dict[str, float | None]] = {one.name: {} for one in functions}
    read: dict[str, set[str]] = {one.name: set() for one in functions}
    for run in runs:
        for one in functions:
            # Each function gets a copy, so that one which changes a run's lists does not change the next one's.
            values[one.name][run.run_id] = _value(one, replace(run, metrics_read=read[one.name]))
    return [
        _added(one, values[one.name], {name: revision_of(name) for name in sorted(read[one.name])})
        for one in functions
    ]


def kind_of(values: Iterable[float | None]) -> Literal["binary", "continuous"]:
    """A t interval on 0 and 1 covers too little, whichever type they came in."""
    defined = set(values) - {None}
    return "binary" if defined and defined <= {0, 1} else "continuous"


def _value(one: MetricFunction, run: StoredRun) -> float | None:
    where = f"for run {run.run_id} (seed {run.seed})"
    try:
        value = one.function(run)
        if isinstance(value, numbers.Real | Decimal | np.bool_):
            return float(value) if math.isfinite(value) else None
    except Exception as error:
        own = traceback.extract_tb(error.__traceback__)[1:2]
        line = "".join(f" in line {frame.lineno}" for frame in own)
        raise InputError(
            f"The metric '{one.name}' raised {type(error).__name__}{line} {where}: {error}. Nothing was stored. "
            "Return None for a run in which it is not defined."
        ) from error
    if value is not None:
        raise InputError(
            f"The metric '{one.name}' returned a {type(value).__name__} {where}. Nothing was stored. "
            "Return a number, a bool or None."
        )
    return None


def _added(one: MetricFunction, values: Mapping[str, float | None], built_on: dict[str, str]) -> AddedScores:
    documented = inspect.getdoc(one.function) if inspect.isroutine(one.function) else None
    description = one.description or " ".join((documented or "").partition("\n\n")[0].split())
    source = one.source or _source(one.function)
    scorer = Scorer(
        kind="python",
        name=one.name,
        version=source and version_of(source),
        metrics=(Metric(name=one.name, description=description, kind=kind_of(values.values())),),
        origin=origin_of(one.file) if one.file else None,
        file=one.file.name if one.file else None,
        source=source,
        built_on=built_on,
    )
    return AddedScores.of(scorer, {one.name: values})


def _source(function: Callable[[StoredRun], object]) -> str | None:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return None

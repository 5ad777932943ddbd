"""Computes metrics that are Python functions of one run, and stores their values."""

import inspect
import math
import numbers
import re
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

import numpy as np

from pipeline.core.encoding import digest
from pipeline.core.environment import Metric
from pipeline.core.errors import InputError, suggest
from pipeline.results import shell
from pipeline.results.reader.stored_run import StoredRun
from pipeline.results.store import amendments
from pipeline.results.store.amendments import ADDED_METRICS, AddedMetric, read_added_metrics
from pipeline.results.store.folder import Folder


@dataclass(frozen=True)
class MetricFunction:
    name: str
    function: Callable[[StoredRun], object]
    description: str | None = None
    file: str | None = None
    source: str | None = None


def compute(
    functions: Sequence[MetricFunction],
    runs: Iterable[StoredRun],
    taken: Iterable[str],
    metrics_sql: str | None,
) -> list[AddedMetric]:
    """`taken` are the names of the environment's and the judges' metrics."""
    for one in functions:
        if not re.fullmatch(r"\w[\w.-]*", one.name):
            raise InputError(f"{one.name!r} cannot name a metric. Use letters, digits, '_', '.' and '-'.")
    if clashes := {one.name for one in functions}.intersection(taken):
        raise InputError(f"The study already has a metric '{min(clashes)}'. Give yours another name.")
    values: dict[str, dict[str, float | None]] = {one.name: {} for one in functions}
    derived = set()
    for run in runs:
        for one in functions:
            own = replace(run)  # A function that changes its run's lists must not change the next one's.
            values[one.name][run.run_id] = _value(one, own)
            if "metrics" in vars(own):
                derived.add(one.name)
    return [
        _added(one, values[one.name], digest(metrics_sql) if one.name in derived else None)
        for one in functions
    ]


def store(folder: Folder, added: Sequence[AddedMetric]) -> None:
    """Each takes the place of an earlier one of its name."""
    _write(folder, {one.metric.name: one for one in (*read_added_metrics(folder), *added)})


def remove(folders: Sequence[Folder], names: Sequence[str]) -> None:
    held = [{one.metric.name: one for one in read_added_metrics(folder)} for folder in folders]
    known = {name for added in held for name in added}
    for name in names:
        if name not in known:
            hint = suggest(name, known) if known else "None has been added."
            raise InputError(f"'{name}' is no metric that was added in Python. {hint}")
    for folder, added in zip(folders, held, strict=True):
        _write(folder, {name: one for name, one in added.items() if name not in names})


def kind_of(values: Iterable[float | None]) -> Literal["binary", "continuous"]:
    """A t interval on 0 and 1 covers too little, whichever type they came in."""
    defined = set(values) - {None}
    return "binary" if defined and defined <= {0, 1} else "continuous"


def _write(folder: Folder, added: Mapping[str, AddedMetric]) -> None:
    amendments.write(folder, ADDED_METRICS, list(added.values()))
    shell.write(folder)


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


def _added(one: MetricFunction, values: Mapping[str, float | None], built_on: str | None) -> AddedMetric:
    documented = inspect.getdoc(one.function) if inspect.isroutine(one.function) else None
    description = one.description or " ".join((documented or "").partition("\n\n")[0].split())
    return AddedMetric(
        metric=Metric(name=one.name, description=description, kind=kind_of(values.values())),
        file=one.file,
        source=one.source or _source(one.function),
        built_on=built_on,
        values=values,
    )


def _source(function: Callable[[StoredRun], object]) -> str | None:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return None

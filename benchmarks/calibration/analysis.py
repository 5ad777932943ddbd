"""Puts simulated studies before the shipped SQL. Each is one metric of one grid, so a query analyses thousands."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from benchmarks.calibration.studies import DOSES, Array
from pipeline.core.environment import Metric
from pipeline.results.outside.compare import over_scores
from pipeline.results.statistics.definitions import Definition, SqlSchema, shipped, view
from pipeline.results.store.manifest import Factor

_RUN = "concat_ws('/', cell, seed, sample) AS run_id"
_RUNS = (
    view("_stored_metrics", f"SELECT {_RUN}, metric, value FROM _given"),
    view("_planned", f"SELECT DISTINCT {_RUN}, cell, seed, sample, seed + 1 AS turn FROM _given"),
)
_ITEMS = (
    view("_stored_runs", "SELECT run_id, 'complete' AS status FROM _planned"),
    *shipped("items"),
)


@contextmanager
def views_over(
    cells: Sequence[Array], metrics: Sequence[Metric], look: Definition, *more: Definition
) -> Iterator[SqlSchema]:
    """Each cell has its values by study, repetition and perhaps sample. Each study has one of the metrics."""
    values = np.stack(cells).reshape(len(cells), *cells[0].shape[:2], -1)
    cell, study, seed, sample = np.indices(values.shape).reshape(4, -1)
    names = pa.array([metric.name for metric in metrics]).take(study)
    scores = pa.table(
        {"cell": cell, "seed": seed, "sample": sample, "metric": names, "value": values.ravel()}
    )
    factor = Factor(key="dose", column="dose", type="integer", levels=DOSES[: len(cells)])
    items = _ITEMS if values.shape[3] > 1 else ()
    with over_scores(factor, scores, metrics, look, *_RUNS, *items, *more) as library:
        yield library

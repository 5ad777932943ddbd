"""The statistics of a study, for scores that come from elsewhere.

An ID that repeats within a system is refused if another column of text tells its rows apart. Across files, an
ID is refused if it has both another question and another target, or if its question stands under a different
ID. If only the wording or only the target differs, which may be the treatment, there is a notice.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa

from pipeline.core.environment import Metric
from pipeline.core.errors import InputError
from pipeline.results.outside import scorefile
from pipeline.results.outside.gathering import ScoreColumns, gather, levels_of
from pipeline.results.statistics import amendments, design
from pipeline.results.statistics.definitions import Definition, SqlSchema, connect, shipped, view
from pipeline.results.store.manifest import Factor


@dataclass(frozen=True)
class ScoreComparison:
    rows: pl.DataFrame
    notices: Sequence[str]


@contextmanager
def over_scores(
    factor: Factor, scores: pa.Table, metrics: Sequence[Metric], look: Definition, *instead: Definition
) -> Iterator[SqlSchema]:
    """A study's views over rows of `cell` (the level's index), `seed` (from 0), `metric` and `value`.

    Further definitions take the place of those of their names.
    """
    with connect() as connection:
        connection.from_arrow(scores).create("_given")
        run_id = "cell || '/' || seed AS run_id"
        yield SqlSchema(
            connection,
            [
                *design.grid(
                    [factor], [design.GridCell({factor.key: x}) for x in factor.levels], shown=False
                ),
                design.declared(metrics),
                look,
                view("_stored_metrics", f"SELECT {run_id}, metric, value FROM _given"),
                view("_committed", "SELECT DISTINCT run_id FROM _stored_metrics"),
                view(
                    "_planned",
                    f"SELECT {run_id}, cell, seed, seed + 1 AS turn FROM _cells, (SELECT DISTINCT seed FROM _given)",
                ),
                *amendments.UNAMENDED,
                *shipped(
                    "distributions",
                    "fixed",
                    "methods",
                    "pairs",
                    "estimates",
                    "contrasts",
                    "bootstrap",
                    "trends",
                    "thresholds",
                    "ratios",
                ),
                *instead,
            ],
        )


def compare(
    paths: Sequence[Path],
    columns: ScoreColumns,
    baseline: str | None = None,
    *,
    shown: str = "contrasts",
    continuous: bool = False,
) -> ScoreComparison:
    scores = gather(paths, columns)
    source, pair, by = ", ".join(map(str, paths)), scores.pair, scores.by
    labels, keys, notices = list(map(scorefile.label, scores.systems)), scores.items, scores.notices
    levels = levels_of(source, by, labels, baseline, fewest=2)
    if not baseline and len(paths) == 1 and not columns.doses:
        notices.append(f"The baseline is '{levels[0]}', which comes first. --baseline chooses another.")
    cells = {level: cell for cell, level in enumerate(levels)}
    # Sorted, so that the order of the rows cannot change a seeded bootstrap.
    seeds = {key: seed for seed, key in enumerate(sorted(set(keys)))}
    runs = defaultdict[tuple[int, int], list[int]](list)
    for row, (label, key) in enumerate(zip(labels, keys, strict=True)):
        runs[cells[label], seeds[key]].append(row)
    if repeated := sum(len(rows) > 1 for rows in runs.values()):
        notices.append(f"Averaged repeated rows for {repeated} combinations of {pair} and {by}.")
    notices += [
        f"{by} is '{level}' in only one row. Is it misspelt?"
        for level, rows in Counter(labels).items()
        if rows == 1
    ]
    if pair and len({seed for _, seed in runs}) == len(runs) and not columns.doses:
        raise InputError(
            f"{source}: no {pair} occurs at two levels of {by}, so nothing is paired. "
            "If that is right, add --independent."
        )
    if not pair and shown == "bootstrap_contrasts":
        raise InputError(
            f"{source}: the bootstrap needs pairs. Name the column that matches rows with --pair."
        )
    sizes = Counter((cell, len(rows)) for (cell, _), rows in runs.items())
    usual = dict(sorted(sizes, key=lambda entry: (sizes[entry], entry)))  # the commonest size comes last
    tables, metrics = [], []
    for name, numbers in scores.values.items():
        means = [_mean([numbers[row] for row in rows]) for rows in runs.values()]
        if repeated and (
            short := sum(
                0 < sum(numbers[row] is not None for row in rows) < max(len(rows), usual[cell])
                for (cell, _), rows in runs.items()
            )
        ):
            notices.append(
                f"{name} is missing in some repeats of {short} combinations of {pair} and {by}. "
                "Each is the average of the repeats that it has."
            )
        if binary := not (continuous or columns.doses) and set(means) <= {0, 1, None}:
            notices.append(
                f"{name} holds only 0 and 1, so it is compared as a rate. --continuous overrides that."
            )
        if columns.doses:
            binary = all(0 <= mean <= 1 for mean in means if mean is not None)
            if not binary:
                raise InputError(f"{source}: {name} is no rate between 0 and 1, so it has no threshold.")
        metrics.append(Metric(name=name, kind="binary" if binary else "continuous"))
        given = {"cell": [c for c, _ in runs], "seed": [s for _, s in runs], "metric": [name] * len(runs)}
        tables.append(pa.table(given | {"value": pa.array(means, pa.float64())}))
    factor = Factor(key=by, column=by, type="text", levels=tuple(levels))
    if columns.doses:
        factor = Factor(key=by, column=by, type="real", levels=_numbers(source, by, levels))
    unmatched = [] if pair or columns.doses else shipped("independent")
    with over_scores(
        factor, pa.concat_tables(tables), metrics, design.looks((len(seeds),)), *unmatched
    ) as library:
        result = library.query(f"FROM {shown}").pl()
    if "dropped" in result and result["dropped"].sum():
        lost = "Pairs with a missing side" if pair else "Rows without a score"
        notices.append(f"{lost} were left out, and are counted in `dropped`.")
    return ScoreComparison(result, notices)


def _numbers(source: str, by: str, levels: Sequence[str]) -> tuple[float, ...]:
    try:
        return tuple(map(float, levels))
    except ValueError:
        raise InputError(
            f"{source}: a threshold needs a number for each level of {by}. Name their column with --by."
        ) from None


def _mean(numbers: Sequence[float | None]) -> float | None:
    known = [number for number in numbers if number is not None and abs(number) < 1e70]
    return math.fsum(known) / len(known) if known else None

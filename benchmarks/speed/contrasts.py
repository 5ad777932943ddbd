"""`contrasts` over 10,000 runs of 10 metrics, as a sweep writes them and compacted, and the whole `matchrep sql` command.

Then the bootstrap over 100,000 rows of scores: those of that folder, and those of one file of two systems.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.folders import MadeUp
from benchmarks.speed.harness import MATCHREP, Row, watch
from pipeline.results.api import Results
from pipeline.results.outside.compare import compare
from pipeline.results.outside.gathering import ScoreColumns

RUNS, METRICS, TRIALS = 10_000, 10, 3
TARGETS = {"as written": 10.0, "compacted": 1.0}
BOOTSTRAP_ROWS, BOOTSTRAP_TARGET = 100_000, 10.0


def build(out: Path) -> None:
    cells = [{"condition": c, "model": m} for c in ("control", "treated") for m in ("a/small", "b/large")]
    made, rng = MadeUp(out, cells, RUNS // len(cells)), np.random.default_rng(0)
    for cell in range(len(cells)):
        made.fill(cell, **{f"metric_{i}": rng.normal(cell, size=RUNS // len(cells)) for i in range(METRICS)})


def queried(out: Path) -> tuple[float, pl.DataFrame]:
    """From opening the folder to the last row, with nothing kept between trials but the system's file cache."""
    seconds = []
    for _ in range(TRIALS):
        start = time.perf_counter()
        with Results(out) as results:
            answer = results.sql("FROM contrasts")
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), answer


def rows(scratch: Path) -> Iterator[Row]:
    build(scratch)
    answers = []
    for form, target in TARGETS.items():
        if form == "compacted":
            watch([[MATCHREP, "compact", str(scratch)]])
        seconds, answer = queried(scratch)
        answers.append(answer)
        command = [MATCHREP, "sql", str(scratch), "FROM contrasts", "--format", "csv"]
        whole = statistics.median(watch([command]).seconds for _ in range(TRIALS))
        yield Row(
            f"`contrasts` over {RUNS:,} runs, {form}",
            f"{seconds:.2f} s ({whole:.1f} s as a whole command)",
            f"under {target:g} s",
            seconds < target,
        )
    if not answers[0].equals(answers[1]):
        raise SystemExit("The compacted folder gave other answers.")
    yield from bootstrap_rows(scratch)


def bootstrap_rows(out: Path) -> Iterator[Row]:
    def of_folder() -> pl.DataFrame:
        with Results(out) as results:
            return results.sql("FROM bootstrap_contrasts")

    pairs, file = BOOTSTRAP_ROWS // 2, out / "scores.csv"
    score = np.random.default_rng(0).lognormal(size=BOOTSTRAP_ROWS)
    pl.DataFrame(
        {"id": [*range(pairs)] * 2, "system": ["a"] * pairs + ["b"] * pairs, "score": score}
    ).write_csv(file)
    columns = ScoreColumns(["id"], "system", ["score"], False, None)
    yield _timed(f"{RUNS:,} runs of {METRICS} metrics", of_folder)
    yield _timed(
        f"a file of {pairs:,} pairs", lambda: compare([file], columns, shown="bootstrap_contrasts").rows
    )


def _timed(what: str, bootstrap: Callable[[], pl.DataFrame]) -> Row:
    start = time.perf_counter()
    limits = bootstrap()
    seconds = time.perf_counter() - start
    if not (limits["ci_low"] < limits["ci_high"]).fill_null(False).all():
        raise SystemExit(f"The bootstrap of {what} gave no interval.")
    return Row(
        f"`bootstrap_contrasts` over {BOOTSTRAP_ROWS:,} rows: {what}",
        f"{seconds:.1f} s",
        f"under {BOOTSTRAP_TARGET:g} s",
        seconds < BOOTSTRAP_TARGET,
    )

"""Ten times the questions: the whole `matchrep run`, report included."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.harness import Row, ratio
from benchmarks.speed.questions import study


def rows(scratch: Path, runs: int = 10_000) -> Iterator[Row]:
    (few, _), (many, _) = study(scratch, runs), study(scratch, 10 * runs)
    for count, one in ((runs, few), (10 * runs, many)):
        memory = f"{one.memory / 1e6:.0f} MB in all, {one.largest / 1e6:.0f} MB in one process"
        yield Row(f"{count:,} questions", f"{one.seconds:.0f} s, {memory}")
    yield ratio("ten times the questions: time", many.seconds / few.seconds, most=11)
    yield ratio("the same: memory in all", many.memory / few.memory, most=1.5)
    yield ratio("the same: the largest process", many.largest / few.largest, most=1.5)

"""One factor with 10,000 levels and two repetitions, from the command's start to its report."""

from collections.abc import Iterator
from pathlib import Path

import pipeline
from benchmarks.speed.harness import Row, memory_row, town, watch


def rows(scratch: Path, levels: int = 10_000) -> Iterator[Row]:
    watched = watch([town(scratch, "env.agents=1", f"env.level=range(0,{levels})", "reps=2")])
    with pipeline.open(scratch) as results:
        right = results.sql(
            "SELECT count(*) FROM contrasts WHERE diff = level::DOUBLE - baseline::DOUBLE"
        ).item()
        if right != levels - 1 or round(results.sql("SELECT slope FROM trends").item(), 9) != 1:
            raise SystemExit("The contrasts or the trend are not those that were planted.")
    yield memory_row(f"one factor of {levels:,} levels", watched, 2)

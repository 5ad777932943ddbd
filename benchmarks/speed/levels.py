"""One factor with 10,000 levels and two repetitions, from the command's start to its report."""

from collections.abc import Iterator
from pathlib import Path

import pipeline
from benchmarks.speed.harness import Row, memory_row, town, watch


def rows(scratch: Path, levels: int = 10_000) -> Iterator[Row]:
    watched = watch([town(scratch, "env.agents=1", f"env.level=range(0,{levels})", "reps=2")])
    with pipeline.open(scratch) as results:
        right = results.sql(
            "SELECT count(*) FROM contrasts WHERE metric = 'length' AND diff = level::DOUBLE - baseline::DOUBLE"
        ).item()
        slope = results.sql("SELECT round(slope, 9) FROM trends WHERE metric = 'length'").item()
        threshold = results.sql("SELECT threshold FROM thresholds").item()
        if (right, slope, threshold) != (levels - 1, 1, 4999.5):
            raise SystemExit("The contrasts, the trend or the threshold are not those that were planted.")
    yield memory_row(f"one factor of {levels:,} levels", watched, 2)

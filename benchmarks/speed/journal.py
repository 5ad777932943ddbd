"""The journal's own ceiling: reserve, commit, settle with a reply, commit, on the disk of the temporary folder."""

import itertools
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.speed.harness import Row
from pipeline.core.encoding import digest
from pipeline.core.records import Effect
from pipeline.runtime.journal.journal import Journal

RUNS_IN_FLIGHT = 10_000


def ceiling(path: Path, batch: int, reply_bytes: int, seconds: float) -> float:
    runs = itertools.cycle([digest(number)[:20] for number in range(RUNS_IN_FLIGHT)])
    keys = (f"reply/agent/{number}" for number in itertools.count())
    payload, request_hash = "x" * reply_bytes, digest()
    with closing(Journal(path)) as journal:
        began = time.perf_counter()
        while (took := time.perf_counter() - began) < seconds:
            granted = [(key, journal.reserve(next(runs), key, 1000)) for key in itertools.islice(keys, batch)]
            journal.commit()
            for key, attempt in granted:
                journal.settle(attempt, 10, Effect(key, request_hash, payload))
            journal.commit()
        return journal.replies / took


def rows(scratch: Path, seconds: float = 2.0) -> Iterator[Row]:
    for size in (1500, 20_000):
        rates = {batch: ceiling(scratch / f"{size}-{batch}", batch, size, seconds) for batch in (1, 16, 256)}
        yield Row(
            f"the journal's ceiling, replies of {size / 1000:g} kB",
            ", ".join(f"{rate:,.0f} calls/s at {batch} a commit" for batch, rate in rates.items()),
        )

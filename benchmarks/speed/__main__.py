"""`python -m benchmarks.speed [PART ...]` prints the table of docs/performance.md, and exits 1 on a miss. Needs Linux."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed import (
    cache,
    cap,
    contrasts,
    crowd,
    driver,
    groups,
    growth,
    journal,
    levels,
    limit,
    peers,
    questions,
    scale,
    storage,
)

LARGE = (questions, scale, levels, groups, driver)
PARTS = {
    module.__name__.rpartition(".")[2]: module
    for module in (*LARGE, peers, crowd, growth, contrasts, cache, storage, limit, journal, cap)
}
VERDICTS = {True: "met", False: "MISSED", None: ""}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; the default is all")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := [name for name in names if name not in PARTS]:
        parser.error(f"There is no part '{unknown[0]}'. Choose from: {', '.join(PARTS)}.")
    # The targets are for two cores. Every process that is started from here inherits them.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    print("| Measure | Measured | Target | |\n|---|---|---|---|")
    missed = False
    for name in names:
        began, load = time.monotonic(), os.getloadavg()[0]
        with tempfile.TemporaryDirectory() as scratch:
            for row in PARTS[name].rows(Path(scratch)):
                print(f"| {row.measure} | {row.measured} | {row.target} | {VERDICTS[row.met]} |", flush=True)
                missed |= row.met is False
        print(
            f"{name} took {time.monotonic() - began:.0f} s; load average before it {load:.2f}",
            file=sys.stderr,
        )
    sys.exit(missed)


if __name__ == "__main__":
    main()

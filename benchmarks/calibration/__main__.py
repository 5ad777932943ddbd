"""Runs the checks, and fails if one misses its target."""

import argparse
import sys
from pathlib import Path

from benchmarks.calibration import causes, groups, independent, intervals, judges


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration")
    parser.add_argument(
        "--only",
        choices=["intervals", "judges", "groups", "causes", "independent"],
        help="Print only this table.",
    )
    parser.add_argument(
        "--verdicts",
        type=Path,
        help="A CSV file of real verdicts, with the columns subset, judge, human, verdict and verdict_swapped.",
    )
    arguments, missed = parser.parse_args(), list[str]()
    if arguments.verdicts and not arguments.verdicts.is_file():
        parser.error(f"There is no file '{arguments.verdicts}'.")
    if arguments.only in (None, "intervals"):
        missed += intervals.print_table()
    if arguments.only in (None, "independent"):
        missed += independent.print_table()
    if arguments.only in (None, "groups"):
        missed += groups.print_table()
    if arguments.only in (None, "causes"):
        missed += causes.print_table()
    if arguments.only in (None, "judges"):
        missed += judges.print_table(arguments.verdicts)
        if not arguments.verdicts:
            print("Real verdicts were not resampled. Give their file with --verdicts.", file=sys.stderr)
    for miss in missed:
        print(miss, file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

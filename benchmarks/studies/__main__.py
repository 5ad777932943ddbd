"""Plays the paid studies, and fails if one comes out otherwise than its policy implies."""

import argparse
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.studies import bomb, drift, lab, naming, networks, qa, swarm
from benchmarks.studies.implied import compared
from benchmarks.studies.playing import paid_studies, play
from pipeline.terminal import notice, print_table

STUDIES = {
    name: plays
    for module in (bomb, drift, lab, naming, networks, qa, swarm)
    for name, plays in module.STUDIES.items()
}
POLICIES = ("faultless", "flawed")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.studies")
    parser.add_argument("--only", choices=sorted(STUDIES), metavar="STUDY", help="Play only this study.")
    parser.add_argument("--policy", choices=POLICIES, help="Play only with this policy.")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Leave the results folders there.")
    given = parser.parse_args()
    if missing := sorted(set(paid_studies()) - STUDIES.keys()):
        notice(f"No policies play {', '.join(missing)}. Add them to benchmarks/studies.")
        return 1
    rows: list[list[object]] = []
    matched = True
    for study in [given.only] if given.only else sorted(STUDIES):
        for policy in [given.policy] if given.policy else POLICIES:
            case, start = STUDIES[study][policy], time.process_time()
            with TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
                out = Path(given.keep or scratch, f"{study}-{policy}")
                with play(study, case, out) as results:
                    first, *others = compared(case, results)
            rows.append([study, policy, *first.columns(), round(time.process_time() - start)])
            rows += [[study, policy, *other.columns(), ""] for other in others]
            matched &= all(one.matches for one in (first, *others))
    print_table(["study", "policy", "what", "implied", "found", "matches", "CPU seconds"], rows)
    return 0 if matched else 1


if __name__ == "__main__":
    sys.exit(main())

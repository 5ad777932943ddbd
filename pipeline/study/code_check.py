"""Checks that today's code repeats a folder's stored runs, before any is added to them."""

import itertools
from collections.abc import Iterator, Mapping, Set

from pipeline.core.errors import InputError
from pipeline.core.spec import RunSpec
from pipeline.results.editing import editing
from pipeline.results.store.findings import Findings
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.source import SOURCE, changed_files
from pipeline.study.grid.overrides import parse_recorded
from pipeline.study.rerunning import Rerunner
from pipeline.terminal import notice

RUNS_IF_UNCHANGED, RUNS_IF_CHANGED = 10, 1000
"""Shared among the cells, of which each gets at least one."""


def check_code(rerunner: Rerunner, manifest: Manifest, complete: Set[str], source: Mapping[str, str]) -> None:
    folder = rerunner.reader.folder
    changed = changed_files(folder, source)
    named = f"The environment's code has changed in {', '.join((changed or [])[:5])}"
    findings, checked, erratic = Findings.read(folder), 0, 0
    for spec in _sample(manifest, complete, RUNS_IF_UNCHANGED if changed == [] else RUNS_IF_CHANGED):
        again, checked = rerunner.rerun(spec), checked + 1
        if (difference := again.difference) is None:
            continue
        known = spec.cell.id in findings.unrepeatable
        if changed and not known:
            raise InputError(
                f"{named}, and would not give the results in {folder}.\n{difference}\n"
                f"Use another out=, or restore the code from {folder}/{SOURCE}. "
                "To score the stored runs in another way, change metrics.sql."
            )
        # Two new executions that agree with each other mean that something has changed, not that the run is random.
        # An earlier allow_warnings=true does not cover that, so it must be given with this command.
        steady = not known and rerunner.rerun(spec).record.events == again.record.events
        if not (_allowed_now(manifest) if steady else manifest.config.get("allow_warnings")):
            cause = (
                "A file or library that the environment uses has changed, or it relies on the order of a set"
                if steady
                else "The environment uses a global random generator, a clock or the order of a set"
            )
            raise InputError(
                f"The results in {folder} do not repeat.\n{difference}\n{cause}, which check_environment "
                "finds. Undo that, or use another out=. To add runs anyway, under a warning, give allow_warnings=true."
            )
        erratic += 1
        findings.unrepeatable.setdefault(spec.cell.id, difference)
    if erratic:
        with editing(rerunner.reader):
            findings.write(folder)
    if changed and erratic:
        notice(f"{named}. Its runs never repeated, so nothing shows whether that alters them.")
    elif changed and checked:
        notice(
            f"{named}. That alters none of the {checked:,} stored runs that were executed again, of {len(complete):,}."
        )


def _allowed_now(manifest: Manifest) -> bool:
    return parse_recorded(manifest.history[-1].overrides).get("allow_warnings") == [True]


def _sample(manifest: Manifest, complete: Set[str], runs: int) -> Iterator[RunSpec]:
    """Evenly spread over each cell's runs, and one from every cell before the second from any."""
    each, chosen = max(runs // len(manifest.cells), 1), []
    for planned in manifest.cells:
        specs = (RunSpec(planned.cell, seed, k) for seed in planned.seeds for k in range(manifest.samples))
        done = [spec for spec in specs if spec.run_id in complete]
        chosen.append([done[i * len(done) // min(each, len(done))] for i in range(min(each, len(done)))])
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*chosen)))

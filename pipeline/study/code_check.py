"""Holds today's code against a folder's stored runs, before any is added to them."""

import itertools
from collections.abc import Iterator, Mapping, Set

from pipeline.core.errors import InputError
from pipeline.core.spec import RunSpec
from pipeline.results.store.findings import Findings
from pipeline.results.store.folder import Folder
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.source import SOURCE, changed_files
from pipeline.study.grid.overrides import parse_recorded
from pipeline.study.replay import ReplayableRun, is_program
from pipeline.study.understudy import Understudy
from pipeline.terminal import notice

RUNS_IF_UNCHANGED, RUNS_IF_CHANGED = 10, 1000
"""Shared among the cells, of which each gets at least one."""


def check_code(
    folder: Folder,
    manifest: Manifest,
    complete: Set[str],
    source: Mapping[str, str],
    inputs: Inputs,
    understudy: Understudy,
) -> None:
    changed = changed_files(folder, source)
    if changed == [] and is_program(RunSpec(manifest.cells[0].cell, 0)):
        return  # Its tools may act on the world, so only an edit is reason enough to execute it again.
    named = f"The environment's code has changed in {', '.join((changed or [])[:5])}"
    findings, checked, erratic = Findings.read(folder), 0, 0
    for spec in map(
        inputs.supply, _sample(manifest, complete, RUNS_IF_UNCHANGED if changed == [] else RUNS_IF_CHANGED)
    ):
        stored, checked = ReplayableRun.read(folder, spec), checked + 1
        record = stored.execute(understudy, spec, ask_policies=True)
        if (difference := stored.difference(spec, record)) is None:
            continue
        known = spec.cell.id in findings.unrepeatable
        if changed and not known:
            raise InputError(
                f"{named}, and would not give the results in {folder}.\n{difference.describe()}\n"
                f"Use another out=, or restore the code from {folder}/{SOURCE}. "
                "To score the stored runs in another way, change metrics.sql."
            )
        # What the folder remembers covers a run that never repeats, but not one that has become another.
        steady = not known and stored.execute(understudy, spec, ask_policies=True).events == record.events
        if not (_allowed_now(manifest) if steady else manifest.config.get("allow_warnings")):
            cause = (
                "A file or library that the environment uses has changed, or it relies on the order of a set"
                if steady
                else "The environment uses a global random generator, a clock or the order of a set"
            )
            raise InputError(
                f"The results in {folder} do not repeat.\n{difference.describe()}\n{cause}, which check_environment "
                "finds. Undo that, or use another out=. To add runs anyway, under a warning, give allow_warnings=true."
            )
        erratic += 1
        findings.unrepeatable.setdefault(spec.cell.id, difference.describe())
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

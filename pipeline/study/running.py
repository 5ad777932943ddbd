"""Takes a study from its overrides to a finished results folder."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.models.keys import load_keys
from pipeline.results.store.folder import Folder
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.cluster.runtime import on_ray
from pipeline.runtime.sweep.display import announce
from pipeline.runtime.sweep.execution import preflight
from pipeline.runtime.sweep.work import Exit, Outcome, Watch
from pipeline.study.grid.extension import as_named_in, manifest_for, operations_of
from pipeline.study.grid.grid import compose
from pipeline.study.grid.resumption import resumed, resumed_config
from pipeline.study.missing import MissingRuns
from pipeline.study.stored_code import check_version, refuse_imported, runnable_environment
from pipeline.study.taking import TakenFolder, refuse_export, refuse_scratch, take
from pipeline.terminal import notice

if TYPE_CHECKING:
    from pipeline.results.api import Results

Check = Callable[[Manifest, Path | None], None]
"""Raises before anything is spent. It is also given the user's conf folder."""


def run(
    overrides: Sequence[str | type] = (),
    config_dir: str | Path | None = None,
    launcher: Launcher = on_ray,
    check: Check = lambda manifest, conf: None,
) -> "Results":
    load_keys()
    grid = compose(overrides, config_dir)
    folder = Folder(grid.out)
    refuse_scratch(folder, old := folder.find_manifest())
    refuse_imported(folder, old)
    for note in grid.notes:
        notice(note)
    with take(folder, operations_of(grid, old)) as taken:
        held = taken.known_runs
        if old and old.cells[0].cell.target == grid.resolver.target and held.used_cells(old):
            check_version(folder, old, grid.resolver.environment)
        manifest = manifest_for(grid, taken.stored, held)
        check(manifest, grid.config_dir)
        wanted = dict.fromkeys(
            (cell.id for _, cell in as_named_in(manifest, grid.cells)), frozenset(grid.seeds)
        )
        broken = taken.survey.broken
        for spec in (spec for spec in manifest.specs() if spec.run_id in broken) if broken else ():
            wanted[spec.cell.id] = wanted.get(spec.cell.id, frozenset()) | {spec.seed}
        missing = MissingRuns(manifest, wanted, held.complete)
        outcome = sweep_missing(taken, manifest, missing, Inputs(folder, grid.resolver.inputs), launcher)
    return announced(folder, outcome)


def resume(
    out: str | Path,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    launcher: Launcher = on_ray,
    trust: bool = False,
    check: Check = lambda manifest, conf: None,
) -> "Results":
    load_keys()
    folder = Folder(out)
    stored = folder.manifest()
    refuse_export(folder, stored)
    refuse_scratch(folder, stored)
    conf = runnable_environment(folder, stored, config_dir, trust)
    with take(folder, resumed_config(stored, overrides)) as taken:
        held = taken.known_runs
        manifest = resumed(taken.stored or stored, overrides, held, conf)
        check(manifest, conf)
        missing = MissingRuns.of_all(manifest, held.complete)
        outcome = sweep_missing(taken, manifest, missing, Inputs(folder), launcher)
    return announced(folder, outcome)


def sweep_missing(
    taken: TakenFolder,
    manifest: Manifest,
    missing: MissingRuns,
    inputs: Inputs,
    launcher: Launcher,
    watch: Watch | None = None,
) -> Outcome:
    if cells := missing.cells:
        preflight(cells, taken.operations)
    # Imported late, so that an error in the config does not wait for DuckDB and Polars.
    from pipeline.study.sweeping import sweep

    return sweep(taken, manifest, missing, inputs, launcher, watch)


def announced(folder: Folder, outcome: Outcome) -> "Results":
    from pipeline.results.api import open_results
    from pipeline.results.reader.warnings import abridged, warnings_of

    results = open_results(folder.out)
    results.exit_status = int(outcome.exit)
    warnings = abridged(warnings_of(results.database)) if outcome.exit != Exit.INTERRUPTED else []
    announce(outcome, f"matchrep resume {shlex.quote(folder.out)}", warnings)
    return results

"""Takes a finished run out of its folder, and sweeps its continuations in another."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.core.errors import InputError
from pipeline.core.external import unsafe_in_fork
from pipeline.core.spec import RunSpec
from pipeline.models.keys import load_keys
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.results.store.forks import Search
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Command, Manifest, PlannedCell
from pipeline.results.store.source import SOURCE, included_files, zipped
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.operations import Operations, stall_s_of
from pipeline.study.continuations import FinishedRun
from pipeline.study.grid.extension import invocation
from pipeline.study.grid.overrides import parse
from pipeline.study.grid.resumption import resumed, resumed_config
from pipeline.study.isolation import IsolatedEngine
from pipeline.study.missing import MissingRuns
from pipeline.study.rerunning import Rerunner, is_program
from pipeline.study.running import announced, sweep_missing
from pipeline.study.stored_code import runnable_environment
from pipeline.study.taking import take

if TYPE_CHECKING:
    from pipeline.results.api import Results


class Origin:
    """The run whose ID starts with `run`, and what a folder of its continuations takes over from its own."""

    def __init__(self, out: str | Path, run: str, config_dir: str | Path | None, trust: bool) -> None:
        load_keys()
        self.reader = reader = Reader(Folder(out))
        self._conf = runnable_environment(reader.folder, reader.manifest, config_dir, trust)
        self._code_dir = None if trust else reader.manifest.code_dir
        spec = _find(reader, run)
        planned = next(planned for planned in reader.manifest.cells if planned.cell.id == spec.cell.id)
        with IsolatedEngine(stall_s_of(reader.manifest.config)) as engine:
            self.run = FinishedRun(Rerunner(reader, reader.inputs, engine).rerun(spec), planned)

    def manifest(
        self, command: Command, description: str, cells: Sequence[PlannedCell], search: Search | None = None
    ) -> Manifest:
        old, seeds = self.reader.manifest, tuple(dict.fromkeys(s for planned in cells for s in planned.seeds))
        return Manifest(
            id=uuid.uuid4().hex,
            study=f"{old.study.removesuffix('-fork').removesuffix('-why')}-{command}",
            description=f"{description} The results speak of this one history, and not of other runs.",
            env=old.env,
            factors=tuple(
                factor.model_copy(
                    update={"levels": tuple(dict.fromkeys(p.levels[factor.key] for p in cells))}
                )
                for factor in old.factors
            ),
            cells=tuple(cells),
            seeds=seeds,
            planned_reps=len(seeds),
            metrics=old.metrics,
            analysis={},
            config=Operations(share=True).model_dump(mode="json"),
            history=(),
            search=search,
        )

    def sweep_into(
        self,
        blank: Manifest,
        arguments: Sequence[str],
        overrides: Sequence[str],
        defaults: Sequence[str],
        launcher: Launcher,
    ) -> "Results":
        """`arguments` are the command's options. `defaults` hold out=, and what else a new folder begins with."""
        source, run = self.reader.folder, self.run
        folder = Folder(str((parse(defaults) | parse(overrides))["out"][0]))
        earlier = folder.find_manifest()
        if earlier and _question(earlier, len(blank.cells)) != _question(blank, len(blank.cells)):
            raise InputError(f"{folder} holds another study or another fork. Use another out=.")
        given = overrides if earlier else [*defaults, *overrides]
        settings = [override for override in given if "out" not in parse([override])]
        with take(folder, resumed_config(earlier or blank, settings)) as taken:
            if run.unsafe and not taken.operations.allow_repeats:
                raise InputError(unsafe_in_fork(run.unsafe))
            held = taken.known_runs
            manifest = resumed(taken.stored or blank, settings, held)
            typed = [str(source), run.spec.run_id, *arguments, *overrides]
            step = invocation("why" if blank.search else "fork", typed, self._conf, self._code_dir)
            manifest = manifest.model_copy(update={"history": (*manifest.history[:-1], step)})
            if not earlier and (included := included_files(source)):
                folder.write(SOURCE, zipped(included))
            inputs = Inputs(folder, self.reader.inputs.tables_of(run.spec.cell) | run.tables)
            missing = MissingRuns.of_all(manifest, held.complete)
            outcome = sweep_missing(taken, manifest, missing, inputs, launcher)
        return announced(folder, outcome)


def _question(manifest: Manifest, cells: int) -> object:
    """A search adds cells to those that it began with."""
    search = manifest.search
    return [planned.cell.id for planned in manifest.cells[:cells]], search and (search.metric, search.most)


def _find(reader: Reader, run: str) -> RunSpec:
    named = [spec for spec in reader.manifest.specs() if spec.run_id.startswith(run.strip().lower())]
    if len(named) != 1:
        raise InputError(
            f"{len(named) or 'No'} runs of {reader.folder} have an ID that starts with '{run}'. "
            "The viewer and the table `runs` list them."
        )
    (spec,) = named
    if spec.run_id not in reader.complete()["run_id"].to_pylist():
        raise InputError(f"{spec.label} is not complete. Only a finished run can be forked.")
    if is_program(spec.cell) or spec.cell.clock == "wall":
        raise InputError(
            "A Program, or a run with clock=wall, has no point in virtual time at which to fork."
        )
    return spec

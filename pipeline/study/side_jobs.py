"""Runs jobs that are no part of a study's grid, such as judging, under its cap and its journal."""

import itertools
from collections.abc import Sequence

from pipeline.core.spec import RunSpec
from pipeline.models.keys import load_keys
from pipeline.results.editing import editing
from pipeline.results.reader.folder_reader import Reader
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep.display import announce
from pipeline.runtime.sweep.execution import execute, preflight
from pipeline.runtime.sweep.schedule import Job
from pipeline.runtime.sweep.work import Exit, Size, Work
from pipeline.runtime.worker.setup import distinct_models
from pipeline.study.taking import take


class SideJobs(Work):
    """Consecutive specs with one seed are admitted together. A subclass stores what they give."""

    def __init__(self, specs: Sequence[RunSpec]) -> None:
        groups = enumerate(itertools.groupby(specs, key=lambda spec: spec.seed))
        self._units = [
            [Size.of(s.cell).job(s, order, s.cell.env) for s in unit] for order, (_, unit) in groups
        ]
        super().__init__([job.spec.cell for unit in self._units[:1] for job in unit], len(specs))

    def repetitions(self) -> Sequence[Sequence[Job]]:
        return self._units


def run_side_jobs(
    reader: Reader, work: SideJobs, operations: Operations, launcher: Launcher, again: str
) -> int:
    """Returns the exit status. `again` is the command that continues them."""
    if not work.total:
        return Exit.COMPLETE
    load_keys()
    preflight(work.cells, operations)
    with take(reader.folder, operations) as taken, taken.open_journal(reader.manifest.id) as journal:
        with editing(reader):
            config = reader.manifest.config | {"budget": operations.budget.model_dump(mode="json")}
            manifest = reader.manifest.remembering(distinct_models(work.cells))
            reader.folder.write_manifest(manifest.model_copy(update={"config": config}))
        outcome = execute(work, reader.folder, journal, operations, launcher)
    announce(outcome, again)
    return outcome.exit

"""Which of a manifest's runs are still to do, as work for the driver."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set

from pipeline.core.draws import Draws
from pipeline.core.spec import Cell, RunSpec, run_id
from pipeline.results.store.manifest import Manifest
from pipeline.runtime.sweep.schedule import Job
from pipeline.runtime.sweep.work import Size


class MissingRuns:
    """`wanted` holds the seeds to run for each cell's ID. The folder may plan more."""

    def __init__(self, manifest: Manifest, wanted: Mapping[str, Set[int]], complete: Set[str]) -> None:
        self._seeds, self._samples = manifest.seeds, manifest.samples
        self._wanted, self.complete, self._is_open = wanted, complete, manifest.is_open
        self._cells = [planned.cell for planned in manifest.cells if planned.cell.id in wanted]
        self._sizes = {cell.id: Size.of(cell) for cell in self._cells}
        self.total = sum(map(len, wanted.values())) * manifest.samples
        self.done = [job for jobs in self._jobs(complete=True) for job in jobs] if complete else []

    @classmethod
    def of_all(cls, manifest: Manifest, complete: Set[str]) -> "MissingRuns":
        return cls(manifest, {planned.cell.id: set(planned.seeds) for planned in manifest.cells}, complete)

    @property
    def cells(self) -> list[Cell]:
        """Those that have runs to do, or may get some."""
        if self._is_open:
            return self._cells
        done = Counter(job.spec.cell.id for job in self.done)
        return [cell for cell in self._cells if done[cell.id] < len(self._wanted[cell.id]) * self._samples]

    def repetitions(self) -> Iterator[Sequence[Job]]:
        for todo in filter(None, self._jobs(complete=False)):
            # No cell is always first to a cold cache, or last when the money ends.
            shuffled = Draws(todo[0].spec.seed).rng("order of cells").permutation(len(todo))
            yield [todo[index] for index in shuffled]

    def _jobs(self, complete: bool) -> Iterator[list[Job]]:
        for order, seed in enumerate(self._seeds):
            yield [
                self._sizes[cell.id].job(RunSpec(cell, seed, sample), order, cell.id)
                for cell in self._cells
                if seed in self._wanted[cell.id]
                for sample in range(self._samples)
                if (run_id(cell.id, seed, sample) in self.complete) == complete
            ]

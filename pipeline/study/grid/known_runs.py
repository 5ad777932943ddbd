"""What a results folder already holds, which decides what may still change."""

from collections.abc import Set
from dataclasses import dataclass

from pipeline.core.spec import run_id
from pipeline.results.store.manifest import Manifest, PlannedCell


@dataclass(frozen=True)
class KnownRuns:
    """Run IDs: those that are complete, and those that have anything in the journal."""

    complete: Set[str] = frozenset()
    journaled: Set[str] = frozenset()

    def used_cells(self, manifest: Manifest) -> tuple[PlannedCell, ...]:
        """A cell that never got a reply binds nothing, so a mistyped model or port can be corrected."""

        def used(planned: PlannedCell) -> bool:
            names = (
                run_id(planned.cell.id, seed, k) for seed in planned.seeds for k in range(manifest.samples)
            )
            return any(name in self.complete or name in self.journaled for name in names)

        return tuple(filter(used, manifest.cells))

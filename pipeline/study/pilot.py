"""Holds a paid sweep after its first repetition, to see whether the rest is worth buying."""

from contextlib import closing

from pipeline.results.reader.database import Database
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.reader.warnings import warnings_of
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep.work import Exit, Stop
from pipeline.study.missing import MissingRuns

FIRST_ITEMS = 5
"""One item is often a single call in each cell, which shows too little."""


class Pilot:
    """`place` is that of the repetition before which it decides, or None if there is no money to save."""

    def __init__(
        self, folder: Folder, manifest: Manifest, missing: MissingRuns, operations: Operations
    ) -> None:
        self._folder = folder
        paid = {cell.id for cell in missing.cells if cell.paid}
        untried = paid - {job.spec.cell.id for job in missing.done}
        self._paid, self._untried = (
            [place for place, planned in enumerate(manifest.cells) if planned.cell.id in ids]
            for ids in (paid, untried)
        )
        self.place: int | None = None
        if paid and not operations.allow_warnings and (first := next(missing.repetitions(), None)):
            self.place = first[0].order + ((FIRST_ITEMS if manifest.items else 1) if untried else 0)

    def verdict(self) -> Stop | None:
        with closing(Database([Reader.as_stored(self._folder)])) as database:
            grave = [
                warning.kind
                for warning in warnings_of(database)
                if warning.grave and warning.cell in self._paid
            ]
            if self._untried:  # A folder's earlier runs must not hide what its new cells show.
                grave.extend(database.sql(f"FROM _of_models_in({self._untried}) WHERE grave")["kind"])
        if not grave:
            return None
        kinds = " and ".join(dict.fromkeys(grave))
        reason = f"Stopped before more is spent, since the runs so far show {kinds}. Correct that, or go on regardless."
        return Stop(Exit.FAILED, reason, "allow_warnings=true")

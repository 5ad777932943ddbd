"""Takes a results folder for one sweep, and finds out what it already holds."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.results.store.folder import MANIFEST, Folder
from pipeline.results.store.locks import journal_path, sweep_lock
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.survey import Survey, survey
from pipeline.results.store.tables import StoredTables
from pipeline.runtime.journal.binding import open_journal
from pipeline.runtime.journal.journal import Journal
from pipeline.runtime.operations import Operations
from pipeline.study.grid.known_runs import KnownRuns


@dataclass(frozen=True)
class TakenFolder:
    """A folder in which no other sweep can run. `stored` is the manifest that it had."""

    folder: Folder
    stored: Manifest | None
    operations: Operations
    journal: Path

    @cached_property
    def survey(self) -> Survey:
        return survey(StoredTables(self.folder), self._journaled[1])

    @property
    def known_runs(self) -> KnownRuns:
        return KnownRuns(self.survey.complete, self._journaled[0])

    def open_journal(self, folder_id: str) -> closing[Journal]:
        """Raises unless it is the folder's own, and its latest."""
        return closing(open_journal(self.folder, self.journal, folder_id, self.stored))

    @cached_property
    def _journaled(self) -> tuple[set[str], set[str]]:
        """The runs that have anything in the journal, and those that have more than replies."""
        if self.stored is None:
            return set(), set()
        if self.journal.exists():
            with closing(Journal(self.journal)) as journal:
                if journal.folder_id == self.stored.id:
                    return journal.journaled_runs(), journal.runs_with_other_effects()
        # Without the journal, any run may have replies in it.
        return {spec.run_id for spec in self.stored.specs()}, set()


@contextmanager
def take(folder: Folder, operations: Operations) -> Iterator[TakenFolder]:
    path = journal_path(folder, operations.journal.path)
    with sweep_lock(folder, path):
        stored = folder.find_manifest()
        if stored is None and folder.list("runs"):
            raise InputError(f"{folder} holds results but no {MANIFEST}. Restore it, or use another out=.")
        if stored:
            refuse_export(folder, stored)
        yield TakenFolder(folder, stored, operations, path)


def refuse_scratch(folder: Folder, manifest: Manifest | None) -> None:
    if manifest and manifest.history[-1].command == "try":
        raise InputError(
            f"{folder} is where `matchrep try` keeps its replies. Run the study with another out=."
        )


def refuse_export(folder: Folder, manifest: Manifest) -> None:
    if manifest.exported:
        raise InputError(
            f"{folder} is an export, which has no journal and takes no more runs. "
            "`matchrep fork` and reuse= build on it in another folder."
        )

"""The one way to take a results folder and run work in it."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.spec import RunSpec
from pipeline.results.store.folder import MANIFEST, Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.snapshot import run_id
from pipeline.results.store.writer import complete_runs, cut_files, specs_of, stored_runs
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.journal.binding import journal_path, locked, open_journal
from pipeline.runtime.journal.journal import Journal
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep.execution import execute
from pipeline.runtime.sweep.work import Outcome, Work
from pipeline.study.grid.known_runs import KnownRuns
from pipeline.terminal import notice


@dataclass(frozen=True)
class TakenFolder:
    """A folder that no other command can change. `stored` is the manifest that it had."""

    folder: Folder
    stored: Manifest | None
    operations: Operations
    journal: Path

    @cached_property
    def _cut(self) -> list[str]:
        return cut_files(self.folder)

    def known_runs(self) -> KnownRuns:
        """A run that has lost a file, or part of one, is not complete. Executing it again rebuilds it."""
        complete = complete_runs(self.folder) - set(map(run_id, self._cut))
        if self.stored and self.journal.exists():
            with closing(Journal(self.journal)) as journal:
                if journal.folder_id == self.stored.id:
                    complete -= journal.runs_with_other_effects() - stored_runs(self.folder, "effects")
                    return KnownRuns(complete, journal.journaled_runs())
        # Without the journal, any run may have replies in it.
        return KnownRuns(complete, {spec.run_id for spec in specs_of(self.stored)} if self.stored else set())

    def damaged(self, manifest: Manifest) -> list[RunSpec]:
        cut = set(map(run_id, self._cut))
        return [spec for spec in specs_of(manifest) if spec.run_id in cut] if cut else []

    def remove_cut_files(self) -> None:
        if self._cut:
            notice(f"Rebuilding the runs of {len(self._cut):,} damaged files, such as {self._cut[0]}.")
        for name in self._cut:
            self.folder.delete(f"runs/{name.partition('/')[2]}")
            self.folder.delete(name)

    def run(self, work: Work, folder_id: str, update: Callable[[], None], launcher: Launcher) -> Outcome:
        """`update` writes the new manifest, once the journal is known to be the folder's own."""
        with closing(open_journal(self.folder, self.journal, folder_id, self.stored)) as journal:
            update()
            return execute(work, self.folder, journal, self.operations, launcher)


@contextmanager
def take(folder: Folder, operations: Operations) -> Iterator[TakenFolder]:
    path = journal_path(folder, operations.journal.path)
    with locked(folder, path):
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

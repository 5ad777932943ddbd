"""Ties a journal to its results folder: one sweep at a time, and never with a journal that has forgotten."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pipeline.core.errors import InputError
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.runtime.journal.journal import Journal

MARK = "journal-mark.json"


class FolderBusy(InputError):
    pass


def journal_path(folder: Folder, configured: str | None) -> Path:
    if configured and "://" in configured:
        raise InputError(f"journal.path={configured} must be a file on a disk, since the journal is SQLite.")
    if configured:
        path = Path(configured).expanduser().resolve()
        return path / "journal.sqlite" if path.is_dir() else path
    if folder.local is None:
        raise InputError(f"{folder} cannot hold the journal. Give journal.path=FILE, on a disk that lasts.")
    return folder.local / "journal.sqlite"


@contextmanager
def locked(folder: Folder, journal: Path | None, patience: float = 1.0) -> Iterator[None]:
    """The system drops this lock when its holder dies, so a stale one cannot exist.

    A folder that was made only to hold the lock is removed again, so that bad input leaves nothing behind.
    """
    path = folder.local / ".lock" if folder.local else Path(f"{journal}.lock")
    made = [parent for parent in path.parents if not parent.exists()]
    deadline = time.monotonic() + patience
    while (file := _try_lock(path)) is None:
        if time.monotonic() >= deadline:
            raise FolderBusy(
                f"Another sweep is running on {folder}. Watch it with `matchrep status`, or use another out=."
            )
        time.sleep(0.05)
    with file:
        try:
            yield
        finally:
            with suppress(OSError):
                if all(other == path for other in path.parent.iterdir()):
                    path.unlink()
                    for parent in made:
                        parent.rmdir()


def _try_lock(path: Path) -> IO[str] | None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a")
    except OSError as error:
        raise InputError(f"Cannot write to {path.parent}: {error.strerror}.") from error
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have removed the file that was opened.
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return file
    file.close()
    return None


def open_journal(folder: Folder, path: Path, folder_id: str, old: Manifest | None) -> Journal:
    """The folder's journal. `old` is the manifest that the folder had, if it had one."""
    try:
        mark = int(json.loads(folder.read(MARK) or '{"revision": 0}')["revision"])
    except (ValueError, LookupError, TypeError):
        raise InputError(
            f"{folder}/{MARK} is damaged. Delete it if {path} is the folder's latest journal."
        ) from None
    had_effects = mark > 0 or bool(
        old and any(not m.scripted for p in old.cells for m in p.cell.models.values())
    )
    advice = "Without it the spend so far is unknown, so nothing more is spent. Give journal.path=, or use another out=."
    if had_effects and not path.exists():
        raise InputError(f"The journal of {folder} is missing from {path}. {advice}")
    path.parent.mkdir(parents=True, exist_ok=True)
    journal = Journal(path)
    if not had_effects and journal.revision == 0:
        journal.claim(folder_id)
    if journal.folder_id != folder_id or journal.revision < mark:
        journal.close()
        if journal.folder_id not in (folder_id, ""):
            raise InputError(
                f"{path} is not the journal of {folder}. Give the right journal.path=, or a new one."
            )
        raise InputError(
            f"The journal {path} is stale: {folder} has seen a newer one. If the folder was copied from a running or "
            f"killed sweep, its latest entries are in {path.name}-wal: copy both files again. {advice}"
        )
    return journal


def leave_mark(folder: Folder, revision: int) -> None:
    folder.write(MARK, json.dumps({"revision": revision}))

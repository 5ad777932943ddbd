"""A folder's two locks. One admits a single sweep, and the other a single change to its files at a time.

The system drops a lock when its holder dies, so a stale one cannot exist.
"""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pipeline.core.encoding import digest
from pipeline.core.errors import InputError
from pipeline.results.store.folder import Folder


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
def sweep_lock(folder: Folder, journal: Path | None, patience: float = 1.0) -> Iterator[None]:
    """A folder that was made only to hold the lock is removed again, so that bad input leaves nothing behind."""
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


@contextmanager
def edit_lock(folder: Folder) -> Iterator[None]:
    """Waits its turn. S3 has no locks, so for a folder there it holds among one user's commands on one machine."""
    elsewhere = Path(tempfile.gettempdir(), f"matchrep-{os.getuid()}-{digest(folder.root)}.lock")
    with _opened(folder.local / ".edit-lock" if folder.local else elsewhere) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # A process that was forked meanwhile would keep it.


def _opened(path: Path) -> IO[str]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a")
    except OSError as error:
        raise InputError(f"Cannot write to {path.parent}: {error.strerror}.") from error


def _try_lock(path: Path) -> IO[str] | None:
    file = _opened(path)
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have removed the file that was opened.
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return file
    file.close()
    return None

"""What a folder has spent, and whether a sweep is at work on it. Nothing in the folder is changed."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pipeline.core.errors import InputError
from pipeline.core.money import NANO
from pipeline.results.store.folder import Folder
from pipeline.results.store.locks import FolderBusy, journal_path, sweep_lock
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.progress import Progress, read_progress


def ledger(folder: Folder, manifest: Manifest, killed: bool) -> tuple[bool, Progress | None]:
    """Whether a sweep is running, and the money. A killed one left no last note, so its journal is asked."""
    last, path = read_progress(folder), _journal(folder, manifest)
    running = _is_taken(folder, path) if path else bool(last and last.fresh and not manifest.exported)
    if running and last and last.fresh:
        return True, last
    money = None
    if path and not running and (killed or not (last and last.ended)):
        with suppress(OSError, sqlite3.Error):
            files = (file for file in (path, Path(f"{path}-wal")) if file.is_file())
            money = _accounts(manifest.id, *((f, f.stat().st_mtime_ns, f.stat().st_size) for f in files))
    if money and last:
        money = money | {"reconciliations": last.reconciliations}
    if money is None and last:
        money = last.model_dump(include={"calls", "confirmed_usd", "batched_calls"}) | {
            "reconciliations": last.reconciliations,
            "reserved_usd": last.reserved_usd * bool(last.batched_calls),
            "unknown_usd": last.unknown_usd + last.reserved_usd * (not last.batched_calls),
        }
    return running, None if money is None else Progress(total=0, **money)


def _journal(folder: Folder, manifest: Manifest) -> Path | None:
    with suppress(InputError, OSError):
        path = journal_path(folder, manifest.config.get("journal", {}).get("path"))
        if not manifest.exported and path.is_file() and os.access(path, os.W_OK):
            return path
    return None


def _is_taken(folder: Folder, journal: Path) -> bool:
    try:
        with sweep_lock(folder, journal, patience=0):
            return False
    except InputError as refusal:
        return isinstance(refusal, FolderBusy)


@lru_cache(maxsize=4)
def _accounts(folder_id: str, *files: tuple[Path, int, int]) -> dict[str, Any] | None:
    """Opening a journal writes to it, and a stranger's manifest may name any file. So a copy is opened."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = [shutil.copyfile(file, Path(scratch, file.name)) for file, *_ in files]
        with closing(sqlite3.connect(copies[0])) as journal:
            row = journal.execute("SELECT * FROM at_rest, meta WHERE folder_id = ?", (folder_id,)).fetchone()
    if row is None:
        return None
    money = zip(("confirmed_usd", "unknown_usd", "reserved_usd"), row[2:5], strict=True)
    return {"calls": row[0], "batched_calls": row[1]} | {name: nano / NANO for name, nano in money}

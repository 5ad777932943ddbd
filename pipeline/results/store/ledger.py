"""What a folder has spent, and whether a sweep is at work on it. Nothing in the folder is changed."""

import os
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pipeline.core.errors import InputError
from pipeline.core.money import NANO
from pipeline.core.records import Effect
from pipeline.results.store.folder import Folder
from pipeline.results.store.locks import FolderBusy, journal_path, sweep_lock
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.progress import Progress, read_progress


def ledger(folder: Folder, manifest: Manifest, killed: bool) -> tuple[bool, Progress | None]:
    """Whether a sweep is running, and the money. A killed one left no last note, so its journal is asked."""
    last, path = read_progress(folder), _journal(folder, manifest)
    running = (
        _is_taken(folder, path)
        if path and os.access(path, os.W_OK)
        else bool(last and last.fresh and not manifest.exported)
    )
    if running and last and last.fresh:
        return True, last
    money = None
    if path and not running and (killed or not (last and last.ended)):
        with suppress(OSError, sqlite3.Error):
            stamps = ((file.stat().st_mtime_ns, file.stat().st_size) for file in _files_of(path))
            money = _accounts(manifest.id, path, *stamps)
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
        if not manifest.exported and path.is_file() and os.access(path, os.R_OK):
            return path
    return None


def _is_taken(folder: Folder, journal: Path) -> bool:
    try:
        with sweep_lock(folder, journal, patience=0):
            return False
    except InputError as refusal:
        return isinstance(refusal, FolderBusy)


def journaled_replies(
    folder: Folder, manifest: Manifest, run_ids: Set[str]
) -> dict[str, list[Effect]] | None:
    """By run. None if the folder's journal is not there."""
    if (path := _journal(folder, manifest)) is None:
        return None
    if _is_taken(folder, path):
        raise InputError(f"A sweep is running on {folder}. Wait until it has ended.")
    replies = defaultdict[str, list[Effect]](list)
    try:
        with _copy_of(path) as journal:
            if journal.execute("SELECT folder_id FROM meta").fetchone() != (manifest.id,):
                return None
            for run_id, *effect in journal.execute("SELECT * FROM effects WHERE key LIKE 'reply/%'"):
                if run_id in run_ids:
                    replies[run_id].append(Effect(*effect))
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"The journal {path} is damaged: {error}. Restore it, with its -wal file."
        ) from error
    return replies


def _files_of(journal: Path) -> list[Path]:
    return [file for file in (journal, Path(f"{journal}-wal")) if file.is_file()]


@contextmanager
def _copy_of(path: Path) -> Iterator[sqlite3.Connection]:
    """Opening a journal writes to it, and a stranger's manifest may name any file. So a copy is opened."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in _files_of(path):
            shutil.copyfile(file, Path(scratch, file.name))
        with closing(sqlite3.connect(Path(scratch, path.name))) as journal:
            yield journal


@lru_cache(maxsize=4)
def _accounts(folder_id: str, path: Path, *stamps: tuple[int, int]) -> dict[str, Any] | None:
    with _copy_of(path) as journal:
        row = journal.execute("SELECT * FROM at_rest, meta WHERE folder_id = ?", (folder_id,)).fetchone()
    if row is None:
        return None
    money = zip(("confirmed_usd", "unknown_usd", "reserved_usd"), row[2:5], strict=True)
    return {"calls": row[0], "batched_calls": row[1]} | {name: nano / NANO for name, nano in money}

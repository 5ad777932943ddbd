"""Replaces all of a table's files at once. The new ones are first written to OUT/_staged/.

On a local disk the two folders change places in one step. NFS and S3 cannot do that, so there a mark says that
the staged files are the table until they have been copied into place.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.results.store.folder import Folder

STAGED = "_staged"
_READY = ".ready"
_HERE, _EXCHANGE = -100, 2  # AT_FDCWD and RENAME_EXCHANGE


def place_of(folder: Folder, table: str) -> str:
    """The folder that holds the table's files now."""
    return f"{STAGED}/{table}" if folder.has(f"{STAGED}/{table}{_READY}") else table


@contextmanager
def replacing(folder: Folder, table: str) -> Iterator[str]:
    """Gives the folder into which the new files go."""
    yield f"{STAGED}/{table}"
    if not _exchanged(folder, table):
        folder.write(f"{STAGED}/{table}{_READY}", "")
    finish_staged(folder)


def finish_staged(folder: Folder) -> None:
    """Also completes, or forgets, what a killed command had staged."""
    if not folder.has(STAGED):
        return
    for mark in folder.list(STAGED, _READY):
        staged = mark.removesuffix(_READY)
        folder.delete_folder(staged.removeprefix(f"{STAGED}/"))
        for name in folder.list(staged):
            folder.write(name.removeprefix(f"{STAGED}/"), folder.read(name) or b"")
        folder.delete(mark)
    folder.delete_folder(STAGED)


def _exchanged(folder: Folder, table: str) -> bool:
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    if folder.local is None or rename is None:
        return False
    old, new = folder.local / table, folder.local / STAGED / table
    for place in (old, new):
        place.mkdir(parents=True, exist_ok=True)
    return bool(rename(_HERE, os.fsencode(new), _HERE, os.fsencode(old), _EXCHANGE) == 0)

"""Ties a journal to its results folder, so that no sweep runs on another's journal or on an outdated copy."""

import json
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.runtime.journal.journal import Journal

MARK = "journal-mark.json"


def open_journal(folder: Folder, path: Path, folder_id: str, old: Manifest | None) -> Journal:
    """The folder's journal. `old` is the manifest that the folder had, if it had one."""
    try:
        mark = int(json.loads(folder.read(MARK) or '{"revision": 0}')["revision"])
    except (ValueError, LookupError, TypeError):
        raise InputError(
            f"{folder}/{MARK} is damaged. Delete it if {path} is the folder's latest journal."
        ) from None
    had_effects = mark > 0 or bool(
        old and not old.imported and any(not m.scripted for p in old.cells for m in p.cell.models.values())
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

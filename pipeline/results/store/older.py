"""Where formats 1 and 2 differ from today's. They are read as they lie, and upgraded when first changed.

They have a file for each run and table, which reads like any other part. They may have a snapshot, which is all
that an export has. Their scores lie in three places: metrics/, judged_metrics/ and env/added_metrics.json.
"""

import json

from pipeline.core.errors import InputError
from pipeline.results.store.folder import Folder
from pipeline.results.store.parts import DamagedFile, StoredFile, scan

SNAPSHOT, JUDGED = "snapshot", "judged_metrics"
JUDGED_JSON, ADDED_JSON = "judged_metrics.json", "env/added_metrics.json"
FOLDERS, FILES = (SNAPSHOT, JUDGED), (JUDGED_JSON, ADDED_JSON, "columns.json")
"""What an upgraded folder no longer has."""


def snapshot_tables(folder: Folder) -> dict[str, list[str]]:
    """The names of each table's files in the snapshot."""
    index = f"{SNAPSHOT}/index.json"
    try:
        return dict(json.loads(folder.read(index) or '{"files": {}}')["files"])
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedFile(folder, index) from error


def snapshot_files(folder: Folder, table: str) -> list[StoredFile]:
    names = snapshot_tables(folder).get(table, [])
    files = [file for file in scan(folder, SNAPSHOT) if file.name in names] if names else []
    if len(files) < len(names):
        raise InputError(f"{folder}/{SNAPSHOT} lacks a file of {table}. Copy it again.")
    return files

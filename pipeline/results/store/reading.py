"""Reads runs from their own files, or from a snapshot that was published without them."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from pipeline.results.store import snapshot
from pipeline.results.store.folder import Folder
from pipeline.results.store.writer import complete_runs, read_table


def readable_runs(folder: Folder) -> set[str]:
    """The IDs of the complete runs."""
    if (complete := complete_runs(folder)) or folder.list("runs") or not (alone := snapshot.stored(folder)):
        return complete
    parts = (read_table(folder, name, ["run_id", "status"]) for name in alone.files["runs"])
    return {
        run["run_id"] for part in parts if part for run in part.to_pylist() if run["status"] == "complete"
    }


def read_run(folder: Folder, name: str, columns: Sequence[str] | None = None) -> pa.Table | None:
    """The rows of one run's file, or None if it has none: a sweep removes them when it takes the run up again."""
    if (own := read_table(folder, name, columns)) is not None:
        return own
    table, _, file = name.partition("/")
    alone = snapshot.stored(folder)
    if not alone or folder.fs.get_file_info(folder.path(f"runs/{file}")).type != fs.FileType.NotFound:
        return None
    chosen = [("run_id", "=", snapshot.run_id(name))]
    parts = [
        pq.read_table(
            folder.path(part),
            columns=columns and list(columns),
            filters=chosen,
            filesystem=folder.fs,
            partitioning=None,
        )
        for part in alone.files.get(table, ())
    ]
    return pa.concat_tables(parts) if parts else None

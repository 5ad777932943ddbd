"""Which files hold a table, and OUT/snapshot/: the same rows in a few large files."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs
from pydantic import ValidationError

from pipeline.core.encoding import digest
from pipeline.core.errors import InputError
from pipeline.core.spec import Frozen
from pipeline.results.store.folder import Folder
from pipeline.results.store.schemas import COLUMNS, completed, schema
from pipeline.results.store.writer import METRICS_SQL

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset

SNAPSHOT = "snapshot"
INDEX = f"{SNAPSHOT}/index.json"
JUDGED = "judged_metrics"
PERSON = "person:"
"""In a judged metric's name, it follows the @ if the rater is no model."""

FILES_AT_ONCE = 64
GROUP_BYTES = 32 << 20
PART_BYTES = 256 << 20


class StoredFile(NamedTuple):
    name: str
    size: int
    modified: int


class Snapshot(Frozen):
    source: str
    runs: int
    files: dict[str, tuple[str, ...]]


def run_id(name: str) -> str:
    return name.rpartition("/")[2].removesuffix(".parquet")


def scan(folder: Folder, table: str) -> list[StoredFile]:
    """A table's files, in the order of their run IDs. Hidden files are an operating system's litter."""
    selector = fs.FileSelector(folder.path(table), recursive=True, allow_not_found=True)
    start = len(folder.root) + 1
    files = [
        StoredFile(path[start:], info.size, info.mtime_ns or 0)
        for info in folder.fs.get_file_info(selector)
        if (path := info.path).endswith(".parquet") and info.is_file and info.base_name[0] != "."
    ]
    return sorted(files, key=lambda file: (run_id(file.name), file.name))


def further_tables(folder: Folder) -> list[str]:
    """The subfolders that may hold tables other than a run's own."""
    entries = folder.fs.get_file_info(fs.FileSelector(folder.root))
    names = (posixpath.basename(e.path.rstrip("/")) for e in entries if e.type == fs.FileType.Directory)
    others = {name for name in names if name.isidentifier() and name.islower() and name[0] != "_"}
    return sorted(others - {*COLUMNS, SNAPSHOT, "env"})


def stored(folder: Folder) -> Snapshot | None:
    try:
        return Snapshot.model_validate_json(folder.read(INDEX) or b"")
    except ValidationError:
        return None


def current(folder: Folder, runs: Sequence[StoredFile]) -> Snapshot | None:
    """The snapshot, unless a run was written since. Published without the runs' files, it stands alone.

    A run's file in `runs` is replaced whenever any of its files is, so it vouches for the others.
    """
    snapshot = stored(folder)
    if snapshot is None or not runs:
        return snapshot
    written = folder.fs.get_file_info(folder.path(INDEX)).mtime_ns or 0
    unchanged = snapshot.source == _source(folder, runs) and all(f.modified <= written for f in runs)
    return snapshot if unchanged else None


def dataset(
    folder: Folder, names: Sequence[str], columns: pa.Schema | None, keyed: bool = False
) -> "Dataset":
    """Files as one table. Without `columns`, it has those of all files together.

    If they are `keyed`, each is one run's file, and a filter on run_id or seed skips the others unopened.
    """
    import pyarrow.dataset as ds  # It imports pandas, which a query of a local folder can do without.

    def keys(name: str) -> ds.Expression:
        seed = int(name.rpartition("/seed=")[2].partition("/")[0])
        return (ds.field("run_id") == run_id(name)) & (ds.field("seed") == seed)

    paths = [folder.path(name) for name in names]
    if columns is None:
        found = [pq.read_schema(path, filesystem=folder.fs) for path in paths]
        columns = pa.unify_schemas(found, promote_options="permissive")
    known = [keys(name) for name in names] if keyed else None
    return ds.FileSystemDataset.from_paths(
        paths, columns, ds.ParquetFileFormat(), folder.fs, partitions=known
    )


def compact(folder: Folder) -> Snapshot:
    runs = scan(folder, "runs")
    if not runs:
        if alone := stored(folder):
            return alone
        raise InputError(f"{folder} has no runs to compact. `matchrep resume {folder}` makes them.")
    earlier = stored(folder)
    if lost := [table for table in (earlier.files if earlier else ()) if not scan(folder, table)]:
        raise InputError(
            f"{folder}/{SNAPSHOT} holds the only copy of {lost[0]}, which a new snapshot would lack. "
            f"Restore {lost[0]}/, or move the snapshot away first."
        )
    folder.delete(INDEX)
    for stale in folder.list(SNAPSHOT):
        folder.delete(stale)
    return copy(folder, folder)


def copy(
    folder: Folder, into: Folder, clean: Callable[[str, pa.Table], pa.Table] = lambda name, rows: rows
) -> Snapshot:
    """Writes a snapshot of one folder's tables into another, or into itself."""
    factors, runs, files = folder.manifest().columns, scan(folder, "runs"), {}
    committed, alone = {run_id(file.name) for file in runs}, None if runs else stored(folder)
    for table in dict.fromkeys([*COLUMNS, *further_tables(folder), *(alone.files if alone else ())]):
        per_run = table in (*COLUMNS, JUDGED)
        names = [file.name for file in scan(folder, table) if not per_run or run_id(file.name) in committed]
        if names := names or list(alone.files.get(table, ()) if alone else ()):
            known = schema("metrics" if table == JUDGED else table, factors) if per_run else None
            columns = dataset(folder, names, known).schema
            groups = (clean(table, completed(table, group)) for group in _groups(folder, names, columns))
            files[table] = tuple(_write(into, table, columns, groups))
    if scan(folder, "runs") != runs:
        raise InputError(f"A sweep is writing to {folder}. Try again when it has ended.")
    snapshot = Snapshot(source=_source(folder, runs), runs=alone.runs if alone else len(runs), files=files)
    into.write(INDEX, snapshot.model_dump_json(indent=2))
    return snapshot


def _source(folder: Folder, runs: Sequence[StoredFile]) -> str:
    """Times are left out, so that a copy of the folder can keep its snapshot."""
    return digest([(run_id(file.name), file.size) for file in runs], folder.read_text(METRICS_SQL))


def _groups(folder: Folder, names: Sequence[str], columns: pa.Schema) -> Iterator[pa.Table]:
    held = columns.empty_table()
    for start in range(0, len(names), FILES_AT_ONCE):
        more = dataset(folder, names[start : start + FILES_AT_ONCE], columns).to_table()
        held = pa.concat_tables([held, more.combine_chunks()])
        if held.nbytes >= GROUP_BYTES or start + FILES_AT_ONCE >= len(names):
            yield held
            held = columns.empty_table()


def _write(folder: Folder, table: str, columns: pa.Schema, groups: Iterator[pa.Table]) -> Iterable[str]:
    for part, first in enumerate(groups):
        buffer = pa.BufferOutputStream()
        with pq.ParquetWriter(buffer, columns, compression="zstd") as writer:
            writer.write_table(first)
            while buffer.tell() < PART_BYTES and (group := next(groups, None)) is not None:
                writer.write_table(group)
        name = f"{SNAPSHOT}/{table}-{part:04}.parquet"
        folder.write(name, buffer.getvalue().to_pybytes())
        yield name

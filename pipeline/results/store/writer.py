"""Reads, writes and lists the Parquet files of runs."""

import io
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.errors import InputError
from pipeline.core.spec import RunSpec
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.schemas import COLUMNS

Tables = dict[str, pa.Table]
SCORED_FROM = ("runs", "calls", "events")
METRICS_SQL = "env/metrics.sql"
BATCH = 64
REQUESTS_AT_ONCE = 32
_MAGIC = b"PAR1"


def stored_runs(folder: Folder, table: str) -> set[str]:
    return {PurePosixPath(name).stem for name in folder.list(table)}


def complete_runs(folder: Folder) -> set[str]:
    """Only a complete run has a metrics file, so a listing is enough to know them."""
    return set.intersection(*(stored_runs(folder, table) for table in (*SCORED_FROM, "metrics")))


def cut_files(folder: Folder) -> list[str]:
    """The runs' files that do not end as Parquet does, as after a copy that was interrupted."""

    def is_cut(name: str) -> bool:
        with suppress(FileNotFoundError), folder.fs.open_input_file(folder.path(name)) as file:
            size = file.size()
            return bool(size < 3 * len(_MAGIC) or file.read_at(len(_MAGIC), size - len(_MAGIC)) != _MAGIC)
        return False

    names = [name for table in COLUMNS for name in folder.list(table) if "/." not in name]
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(itertools.compress(names, (map if folder.local else pool.map)(is_cut, names)))


def specs_of(manifest: Manifest) -> Iterator[RunSpec]:
    samples = range(manifest.samples)
    return (RunSpec(p.cell, seed, sample) for p in manifest.cells for seed in p.seeds for sample in samples)


def read_table(folder: Folder, name: str, columns: Sequence[str] | None = None) -> pa.Table | None:
    data = folder.read(name)
    try:
        if data is None:
            return None
        return pq.ParquetFile(pa.BufferReader(data), pre_buffer=False).read(columns, use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{folder}/{name} is damaged. Delete it, and `matchrep resume` rebuilds it."
        ) from error


def write_table(folder: Folder, name: str, table: pa.Table) -> None:
    buffer = io.BytesIO()
    # Statistics of long texts would take more room than the texts of a short run.
    indexed = [column for column in table.column_names if column in ("run_id", "seed", "kind")]
    pq.write_table(
        table,
        buffer,
        compression="zstd",
        use_dictionary=len(table) > 1000,
        write_statistics=indexed,
        store_schema=False,
    )
    folder.write(name, buffer.getvalue())

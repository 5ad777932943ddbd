"""Writes a folder's tables anew in few files: to compact it, to upgrade it, to add a column, or as an export."""

from collections.abc import Iterator

import pyarrow as pa

from pipeline.core.errors import InputError
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores.table import Scorer, as_stored, file_of, note_for
from pipeline.results.store import older
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import FORMAT_VERSION
from pipeline.results.store.parts import PartWriter, write_table
from pipeline.results.store.rows import with_keys
from pipeline.results.store.schemas import COLUMNS, JUDGING, PLAYED
from pipeline.results.store.staging import replacing
from pipeline.results.store.writing import SMALL_BYTES

PARTS_PER_PARTITION = 30


class Filter:
    """What is copied passes through this. As it is, it changes nothing."""

    def table(self, name: str, rows: pa.Table) -> pa.Table:
        return rows

    def scorer(self, scorer: Scorer) -> Scorer:
        return scorer


UNCHANGED = Filter()


def copy_table(
    reader: Reader, table: str, into: Folder, under: str, keys: pa.Table, through: Filter = UNCHANGED
) -> None:
    """`keys` has the key columns of the runs that are copied."""
    writer = PartWriter(into, under, partitioned=table in COLUMNS)
    for rows in _batches(reader, table, keys):
        writer.add(through.table(table, rows))
    writer.close()
    if table in ("scores", "metrics") and reader.added_scores():
        # A run that is being rebuilt keeps what raters gave it.
        planned = reader.keys(list(reader.manifest.specs()))
        for added in reader.added_scores():
            rows = through.table(table, as_stored(added.rows, planned, reader.manifest.columns)[table])
            scorer = through.scorer(added.scorer)
            write_table(into, f"{under}/{file_of(scorer)}", rows, note_for(table, scorer))


def rewrite(reader: Reader, table: str, keys: pa.Table | None = None) -> None:
    """The table is the old one or the new one at every moment. The caller holds the lock for changes."""
    keys = reader.runs() if keys is None else keys
    reader.tables.check("runs")
    with replacing(reader.folder, table) as staged:
        copy_table(reader, table, reader.folder, staged, keys)
    reader.refresh()


def compact(reader: Reader) -> None:
    for table in (*COLUMNS, *JUDGING):
        if table in ("scores", "metrics") or reader.tables.files(table):
            rewrite(reader, table)


def compact_if_scattered(reader: Reader) -> None:
    """A slow sweep leaves a part a minute. Merging is worth its time where that made many small ones."""
    files = reader.tables.files("events")
    partitions = {file.name.rpartition("/")[0] for file in files}
    if (
        len(files) > PARTS_PER_PARTITION * len(partitions)
        and sum(f.size for f in files) < len(files) * SMALL_BYTES
    ):
        compact(reader)


def check_upgradable(reader: Reader) -> None:
    if reader.has_users_scores():
        raise InputError(
            f"`scores` is now one of matchrep's tables. Rename your own folder {reader.folder}/scores."
        )


def upgrade(reader: Reader) -> None:
    """From format 1 or 2. After a kill the folder reads as before, and the next change finishes the upgrade."""
    folder = reader.folder
    if reader.manifest.format_version < FORMAT_VERSION:
        check_upgradable(reader)
        # A further table is the user's own, and stays as it is unless the snapshot has its only copy.
        only_copies = [name for name in reader.tables.further() if not folder.list(name)]
        for table in dict.fromkeys([*PLAYED, *JUDGING, *only_copies]):
            if reader.tables.files(table):
                rewrite(reader, table)
        rewrite(reader, "scores")
        folder.write_manifest(reader.manifest.model_copy(update={"format_version": FORMAT_VERSION}))
        reader.refresh()
    if any(map(folder.has, (*older.FOLDERS, *older.FILES))):
        rewrite(reader, "metrics")
        for name in older.FILES:
            folder.delete(name)
        for name in older.FOLDERS:
            folder.delete_folder(name)
        reader.refresh()


def _batches(reader: Reader, table: str, keys: pa.Table) -> Iterator[pa.Table]:
    factors = reader.manifest.columns
    if table in ("scores", "metrics"):
        scores = reader.environment_scores()
        reader.tables.check("scores", "metrics")
        yield as_stored(scores, keys, factors)[table]
    elif table in PLAYED:
        yield from (with_keys(table, rows, keys, factors) for rows in reader.tables.batches(table))
    else:
        yield from reader.tables.batches(table)

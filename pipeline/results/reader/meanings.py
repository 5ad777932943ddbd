"""Every table's columns with their types and meanings, as `matchrep sql` lists them."""

import polars as pl

from pipeline.results.reader.database import Database
from pipeline.results.statistics.columns import IN_ONE_VIEW, MEANINGS, WITH_ITEMS
from pipeline.results.statistics.definitions import INFERENCE, LATER_VIEWS, quoted, shipped
from pipeline.results.store.schemas import COLUMNS, JUDGING, schema

_WITH_MEANINGS = (
    "tables",
    "fixed",
    *INFERENCE,
    "correction",
    "claims",
    *LATER_VIEWS,
    "items",
    "wordings",
    "causes",
    "warnings",
)


def describe(database: Database) -> pl.DataFrame:
    rows = []
    for name, about in database.tables().items():
        meanings = _meanings(database, name)
        for column, kind, *_ in database.sql(f"DESCRIBE {quoted(name)}").rows():
            rows.append(
                (name, about, column, kind, IN_ONE_VIEW.get((name, column)) or meanings.get(column, ""))
            )
    return pl.DataFrame(rows, schema=["table", "about", "column", "type", "meaning"], orient="row")


def _meanings(database: Database, table: str) -> dict[str, str]:
    manifests = [reader.manifest for reader in database.readers]
    if table in JUDGING:
        return {field.name: field.metadata[b"meaning"].decode() for field in JUDGING[table]}
    like = table if table in COLUMNS else "metrics"
    fields = [field for manifest in manifests for field in schema(like, manifest.columns)]
    stored = {field.name: field.metadata[b"meaning"].decode() for field in fields}
    if table in COLUMNS:
        return MEANINGS | stored
    if any(manifest.items for manifest in manifests):
        stored = WITH_ITEMS | stored
    if any(definition.name == table for definition in shipped(*_WITH_MEANINGS)):
        return stored | MEANINGS
    # Of an environment's own view or a further table, only the key columns are known.
    return {column: meaning for column, meaning in stored.items() if column not in ("metric", "value")}

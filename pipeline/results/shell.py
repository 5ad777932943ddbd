"""OUT/analysis.sql: the same views and macros for the stock DuckDB shell."""

from dataclasses import replace
from importlib.metadata import version

import pyarrow as pa

from pipeline.core.encoding import digest
from pipeline.results.reader.contents import FolderContents
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.reader.sources import COMMITTED, OF_COMMITTED
from pipeline.results.scores import graders
from pipeline.results.scores.table import SCORES
from pipeline.results.statistics.definitions import Definition, literal, no_rows, quoted
from pipeline.results.store.folder import Folder
from pipeline.results.store.schemas import LARGE, schema
from pipeline.results.store.tables import ADDED

FILE = "analysis.sql"

_PREAMBLE = r"""-- matchrep's views and macros, for DuckDB 2.0 or later. In this folder, run:
--     duckdb -init analysis.sql
-- From elsewhere: SET VARIABLE folder = 'PATH'; and then .read PATH/analysis.sql
-- Read it again to see runs that have ended since.

SET VARIABLE _root = regexp_replace(coalesce(getvariable('folder'), '.'), '([*?\[])', '[\1]', 'g') || '/';
SET VARIABLE _found = (
    SELECT CASE WHEN count(*) = 0 THEN error('This is no results folder. Change to it, or SET VARIABLE folder.') END
    FROM glob(getvariable('_root') || 'manifest.json'))"""

_SOURCE = """SET VARIABLE {files} = (SELECT list(file ORDER BY file) FROM glob(getvariable('_root') || {pattern}));
CREATE OR REPLACE {kind} {name} AS FROM query(
    CASE WHEN getvariable('{files}') IS NOT NULL THEN $${query}$$ ELSE {empty} END)"""

# An added metric gives way if the environment has taken its name.
_SCORED = f"""WITH stored AS (SELECT {{columns}}, contains(filename, '{{table}}/{ADDED}/') AS added {{read}})
    SELECT * EXCLUDE (added) FROM stored {OF_COMMITTED}
        AND NOT (added AND metric IN (SELECT metric FROM stored WHERE NOT added))"""


def write(folder: Folder) -> None:
    """Leaves the file alone if nothing that it depends on has changed."""
    reader = Reader.as_stored(folder)
    contents = reader.contents
    contents = replace(
        contents, further=tuple(name for name in contents.further if reader.tables.files(name))
    )
    last_line = f"-- Contents: {_fingerprint(contents)}\n"
    if (folder.read(FILE) or b"").endswith(last_line.encode()):
        return
    statements = (
        (f"-- {d.about}\n" if d.about else "") + d.sql + ("\n;" if "--" in d.sql.rpartition("\n")[2] else ";")
        for d in contents.definitions(_sources(contents))
    )
    folder.write(FILE, "\n\n".join([*statements, last_line]))


def _fingerprint(contents: FolderContents) -> str:
    """The values of scores are no part of the file."""
    metrics = [(scorer.version, scorer.metrics) for scorer in contents.scorers]
    rest = (
        contents.views_sql,
        metrics,
        contents.added,
        contents.further,
        contents.findings,
        contents.exclusions,
    )
    return digest(version("matchrep"), contents.manifest.model_dump_json(), repr(rest))


def _sources(contents: FolderContents) -> list[Definition]:
    def scored(table: str, name: str, columns: pa.Schema) -> Definition:
        query = _SCORED.format(
            columns=", ".join(columns.names), table=table, read=_read(table, "filename = true")
        )
        return _source(table, name, query, columns)

    factors, unknown = contents.manifest.columns, pa.schema([SCORES.field("run_id")])
    return [
        Definition("_root", _PREAMBLE),
        _source("runs", "_stored_runs", _read("runs"), schema("runs", factors), kind="TABLE"),
        COMMITTED,
        scored("metrics", "_stored_metrics", pa.schema(map(SCORES.field, ("run_id", "metric", "value")))),
        scored("scores", "_stored_scores", SCORES),
        *(_source(table, table, f"{_read(table)} {OF_COMMITTED}", schema(table, factors)) for table in LARGE),
        *(_source(table, table, _read(table, "union_by_name = true"), unknown) for table in contents.further),
        *graders.stand_ins(contents.views_sql),
    ]


def _read(table: str, *options: str) -> str:
    # glob() gives plain paths, which read_parquet would take for patterns again.
    paths = rf"[regexp_replace(f, '([*?\[])', '[\1]', 'g') FOR f IN getvariable('_{table}_files')]"
    return f"FROM read_parquet({', '.join([paths, 'hive_partitioning = false', *options])})"


def _source(table: str, name: str, query: str, columns: pa.Schema, kind: str = "VIEW") -> Definition:
    sql = _SOURCE.format(
        files=f"_{table}_files",
        pattern=literal(f"{table}/**/[!.]*.parquet"),
        kind=kind,
        name=quoted(name),
        query=query,
        empty=literal(no_rows(columns)),
    )
    return Definition(name, sql, about=LARGE.get(table, ""))

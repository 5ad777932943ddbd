"""OUT/analysis.sql: the same views and macros for the stock DuckDB shell."""

from pipeline.results.reader.contents import FolderContents
from pipeline.results.reader.sources import FROM_FILENAME, LARGE, no_rows, with_later_columns
from pipeline.results.scores import graders
from pipeline.results.statistics.definitions import Definition, literal, quoted
from pipeline.results.store import snapshot
from pipeline.results.store.folder import Folder
from pipeline.results.store.schemas import COLUMNS, schema
from pipeline.results.store.snapshot import JUDGED, SNAPSHOT

FILE = "analysis.sql"

_PREAMBLE = r"""-- matchrep's views and macros, for DuckDB 2.0 or later. In this folder, run:
--     duckdb -init analysis.sql
-- From elsewhere: SET VARIABLE folder = 'PATH'; and then .read PATH/analysis.sql
-- Read it again to see runs that have ended since.

SET VARIABLE _root = regexp_replace(coalesce(getvariable('folder'), '.'), '([*?\[])', '[\1]', 'g') || '/';
SET VARIABLE _found = (
    SELECT CASE WHEN count(*) = 0 THEN error('This is no results folder. Change to it, or SET VARIABLE folder.') END
    FROM glob(getvariable('_root') || 'manifest.json'));
CREATE OR REPLACE TABLE _committed AS
SELECT parse_filename(file, true) AS run_id FROM glob(getvariable('_root') || 'runs/**/[!.]*.parquet')"""

# The runs' own files if there are any, else the snapshot's, else no rows.
_SOURCE = """SET VARIABLE {files} = (
    SELECT list(file ORDER BY parse_filename(file)) FROM glob(getvariable('_root') || {pattern}){committed});
SET VARIABLE {parts} = (
    SELECT list(file ORDER BY file) FROM glob(getvariable('_root') || {compacted})
    WHERE NOT EXISTS (FROM _committed));
CREATE OR REPLACE {kind} {name} AS FROM query(CASE
    WHEN getvariable('{files}') IS NOT NULL THEN {from_files}
    WHEN getvariable('{parts}') IS NOT NULL THEN {from_parts}
    ELSE {empty} END)"""


def write(folder: Folder) -> None:
    study = FolderContents.read(folder)
    held = {"runs": "_stored_runs", "metrics": "_stored_metrics", JUDGED: "_judged_metrics"}
    compacted = snapshot.stored(folder)
    further = [n for n in study.further if snapshot.scan(folder, n) or (compacted and n in compacted.files)]
    sources = [
        Definition("_root", _PREAMBLE),
        *(_source(study, table, name) for table, name in held.items()),
        *(_source(study, table, table) for table in [*LARGE, *further]),
        Definition("_committed", "CREATE OR REPLACE TABLE _committed AS SELECT run_id FROM _stored_runs"),
        *graders.stand_ins(study.views_sql),
    ]
    statements = (
        (f"-- {d.about}\n" if d.about else "") + d.sql + ("\n;" if "--" in d.sql.rpartition("\n")[2] else ";")
        for d in study.definitions(sources)
    )
    folder.write(FILE, "\n\n".join(statements) + "\n")


def _source(study: FolderContents, table: str, name: str) -> Definition:
    per_run = table not in study.further
    own = table if table in COLUMNS else "metrics"
    empty = (
        no_rows(schema(own, study.manifest.columns)) if per_run else "SELECT NULL::VARCHAR AS run_id LIMIT 0"
    )
    files, parts = f"_{table}_files", f"_{table}_parts"

    def read(variable: str, option: str) -> str:
        # glob() gives plain paths, which read_parquet would take for patterns again.
        paths = rf"[regexp_replace(f, '([*?\[])', '[\1]', 'g') FOR f IN getvariable('{variable}')]"
        return f"FROM read_parquet({paths}, hive_partitioning = false, {option})"

    by_name = f"union_by_name = {table not in COLUMNS}"
    pruned = f"SELECT {FROM_FILENAME} {read(files, 'filename = true')}"
    sql = _SOURCE.format(
        files=files,
        parts=parts,
        pattern=literal(f"{table}/**/[!.]*.parquet"),
        committed="\n    WHERE parse_filename(file, true) IN (FROM _committed)" if per_run else "",
        compacted=literal(f"{SNAPSHOT}/{table}-*.parquet"),
        kind="VIEW" if name == table else "TABLE",
        name=quoted(name),
        from_files=f"$${with_later_columns(table, pruned if table in LARGE else read(files, by_name))}$$",
        from_parts=f"$${with_later_columns(table, read(parts, by_name))}$$",
        empty=literal(empty),
    )
    return Definition(name, sql, about=LARGE.get(table, ""))

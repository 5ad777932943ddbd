"""An environment's own scores: those of its metrics.sql, of `world.score`, and what `play` returns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import duckdb
import pyarrow as pa

from pipeline.core.errors import InputError
from pipeline.core.playable import RETURNED
from pipeline.core.world import SCORED
from pipeline.results.scores import graders
from pipeline.results.scores.table import ENVIRONMENT, signed
from pipeline.results.scores.versions import version_of
from pipeline.results.statistics.definitions import connect, mentions, needed, parse
from pipeline.results.store.code_folders import code_folders, declared_version
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.source import METRICS_SQL

_END_OF_VIEWS = "-- The above is from views.sql, and what follows is metrics.sql.\n"
_NO_QUERY = "SELECT run_id, NULL AS metric, NULL AS value FROM runs WHERE false\n"
_FROM_PLAY = f"""
SELECT run_id, key, NULL, NULL, CASE type WHEN 'BOOLEAN' THEN value::BOOLEAN::DOUBLE ELSE value::DOUBLE END
FROM (SELECT run_id, payload FROM events WHERE kind = '{RETURNED}'), json_each(payload)
"""
_FROM_WORLD = f"""
SELECT run_id, payload ->> 'metric', agent, (payload ->> 'step')::BIGINT,
    CASE payload ->> 'value' WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE (payload ->> 'value')::DOUBLE END
FROM (FROM events WHERE kind = '{SCORED}') ORDER BY run_id, seq
"""
_TYPES = {"run_id": "VARCHAR", "metric": "VARCHAR", "agent": "VARCHAR", "step": "BIGINT", "value": "DOUBLE"}
SCORED_FROM = ("runs", "calls", "events")


def scoring_sql(environment_folder: Path, optional: bool = False) -> str:
    """metrics.sql, after the views that it uses. A folder keeps this text."""
    file, views_file = environment_folder / "metrics.sql", environment_folder / "views.sql"
    if not file.is_file():
        if optional:
            return _NO_QUERY
        raise InputError(f"{file} is missing. It must select run_id, metric and value from events.")
    views = views_file.read_text(encoding="utf-8-sig") if views_file.is_file() else ""
    sql = _with_views(file.read_text(encoding="utf-8-sig"), views)
    return sql + graders.stamp(sql)


@lru_cache(maxsize=16)  # Each query of a folder asks again.
def _with_views(sql: str, script: str) -> str:
    with suppress(duckdb.Error):  # Opening the results warns of a broken views.sql.
        views = {view.name: view for view in parse(script)}
        if used := needed(views, mentions(sql)):
            sql = "".join(f"{view.sql}\n;\n" for view in used) + _END_OF_VIEWS + sql
    return sql


def todays_scoring(folder: Folder, manifest: Manifest) -> str | None:
    """The environment's metrics.sql as it is on this machine, or else as the folder keeps it.

    Another version of the environment records other events, so its metrics.sql does not count.
    """
    stored, cell = folder.read_text(METRICS_SQL), manifest.cells[0].cell
    for place in code_folders(folder, manifest):
        if (place / "metrics.sql").is_file():
            sql = scoring_sql(place)
            return sql if sql == stored or declared_version(place, cell.target) == cell.version else stored
    return stored


def own_query(kept: str) -> str:
    """metrics.sql, from the text that a folder keeps."""
    return kept.rpartition(_END_OF_VIEWS)[2].removesuffix(graders.stamp(kept))


def score(sql: str, tables: Mapping[str, pa.Table | Sequence[Path]]) -> pa.Table:
    """The scores of some complete runs, from their `runs`, `calls` and `events`, as tables or as Parquet files.

    One thread sums in one order, so the same events always give the same bits.
    """
    version = version_of(sql)
    views, _, sql = sql.rpartition(_END_OF_VIEWS)
    with connect() as database:
        database.execute("SET threads = 1")
        graders.register(database, views + sql)
        for name, table in tables.items():
            if isinstance(table, pa.Table):
                database.from_arrow(table).create(name)
            else:
                database.read_parquet([*map(str, table)], hive_partitioning=False).create_view(name)
        unusable = ""
        for view in duckdb.extract_statements(views):
            try:
                database.execute(view)
            except duckdb.Error as error:  # The query may only happen to hold the view's name.
                unusable = unusable or f"\nA view that it uses may read only events, calls and runs: {error}"
        try:
            given = database.sql(sql)
            absent = {"agent", "step"}.difference(map(str.lower, given.columns))
            typed = (
                f"{'NULL' if name in absent else name}::{kind} AS {name}" for name, kind in _TYPES.items()
            )
            given.select(", ".join(typed)).create("_given")
        except duckdb.Error as error:
            raise InputError(
                f"metrics.sql must be one query of run_id, metric and value: {error}{unusable}"
            ) from error
        database.execute(f"INSERT INTO _given {_FROM_PLAY}")
        _check(database)
        database.execute(
            f"CREATE TABLE _in_world AS FROM _given LIMIT 0; INSERT INTO _in_world {_FROM_WORLD}"
        )
        twice = "SELECT metric FROM _in_world SEMI JOIN _given USING (run_id, metric) LIMIT 1"
        if found := database.execute(twice).fetchone():
            raise InputError(
                f"'{found[0]}' comes from world.score, and also from play or metrics.sql. Keep one."
            )
        rows = database.sql("FROM _given UNION ALL FROM _in_world ORDER BY ALL").to_arrow_table()
    return signed(rows, ENVIRONMENT, version)


def _check(database: duckdb.DuckDBPyConnection) -> None:
    strays = "FROM _given WHERE metric IS NULL OR run_id IS NULL OR run_id NOT IN (SELECT run_id FROM runs) LIMIT 1"
    if row := database.execute(strays).fetchone():
        raise InputError(f"metrics.sql gave a row with no metric or an unknown run_id: {row}")
    repeated = "SELECT metric FROM _given GROUP BY run_id, metric, agent, step HAVING count(*) > 1"
    if twice := database.execute(repeated).fetchone():
        raise InputError(
            f"metrics.sql gives '{twice[0]}' more than once for a run. Aggregate it by run_id, or tell the rows "
            "apart by the columns agent and step."
        )

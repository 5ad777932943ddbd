"""Runs an environment's metrics.sql."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import duckdb
import pyarrow as pa

from pipeline.core.errors import InputError
from pipeline.core.playable import RETURNED
from pipeline.results.scores import graders
from pipeline.results.statistics.definitions import connect, mentions, needed, parse

_END_OF_VIEWS = "-- The above is from views.sql, and what follows is metrics.sql.\n"
_NO_QUERY = "SELECT run_id, NULL AS metric, NULL AS value FROM runs WHERE false\n"
_RETURNED = f"""
SELECT run_id, key, CASE type WHEN 'BOOLEAN' THEN value::BOOLEAN::DOUBLE ELSE value::DOUBLE END
FROM (SELECT run_id, payload FROM events WHERE kind = '{RETURNED}'), json_each(payload)
"""


def scoring_sql(environment_folder: Path, optional: bool = False) -> str:
    """metrics.sql, after the views that it uses. A folder keeps this text."""
    file, views_file = environment_folder / "metrics.sql", environment_folder / "views.sql"
    if not file.is_file():
        if optional:
            return _NO_QUERY
        raise InputError(f"{file} is missing. It must select run_id, metric and value from events.")
    sql = file.read_text(encoding="utf-8-sig")
    with suppress(FileNotFoundError, duckdb.Error):  # Opening the results warns of a broken views.sql.
        views = {view.name: view for view in parse(views_file.read_text(encoding="utf-8-sig"))}
        if used := needed(views, mentions(sql)):
            sql = "".join(f"{view.sql}\n;\n" for view in used) + _END_OF_VIEWS + sql
    return sql + graders.stamp(sql)


def own_query(kept: str) -> str:
    """metrics.sql, from the text that a folder keeps."""
    return kept.rpartition(_END_OF_VIEWS)[2].removesuffix(graders.stamp(kept))


def score(sql: str, tables: Mapping[str, pa.Table]) -> pa.Table:
    """Rows of `run_id, metric, value` from the `runs`, `calls` and `events` of some complete runs.

    What `play` returned is among them. One thread sums in one order, so the same events always give the same bits.
    """
    views, _, sql = sql.rpartition(_END_OF_VIEWS)
    with connect() as database:
        database.execute("SET threads = 1")
        graders.register(database, views + sql)
        for name, table in tables.items():
            database.from_arrow(table).create(name)
        unusable = ""
        for view in duckdb.extract_statements(views):
            try:
                database.execute(view)
            except duckdb.Error as error:  # The query may only happen to hold the view's name.
                unusable = unusable or f"\nA view that it uses may read only events, calls and runs: {error}"
        try:
            scores = database.sql(sql).select(
                "run_id::VARCHAR AS run_id, metric::VARCHAR AS metric, value::DOUBLE AS value"
            )
            scores.create("scores")
        except duckdb.Error as error:
            raise InputError(
                f"metrics.sql must be one query of run_id, metric and value: {error}{unusable}"
            ) from error
        database.execute(f"INSERT INTO scores {_RETURNED}")
        repeated = "SELECT metric FROM scores GROUP BY run_id, metric HAVING count(*) > 1"
        if twice := database.execute(repeated).fetchone():
            raise InputError(
                f"metrics.sql gives '{twice[0]}' more than once for a run. Aggregate it by run_id."
            )
        return database.sql("FROM scores ORDER BY run_id, metric").to_arrow_table()

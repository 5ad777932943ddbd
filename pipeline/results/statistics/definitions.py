"""Named SQL definitions, created only when a query needs them."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import duckdb
import pyarrow as pa

_CREATE = re.compile(
    r"CREATE\s+(?:OR\s+REPLACE\s+)?(?:TEMP\w*\s+)?(VIEW|TABLE|MACRO|FUNCTION)\s+(?:IF\s+NOT\s+EXISTS\s+)?"
    r'("[^"]+"|\w+)',
    re.IGNORECASE,
)
_LEADING_COMMENTS = re.compile(r"(?:\s+|--[^\n]*|/\*.*?\*/)*", re.DOTALL)
SQL_TYPES = {pa.string(): "VARCHAR", pa.int64(): "BIGINT", pa.float64(): "DOUBLE", pa.bool_(): "BOOLEAN"}
INFERENCE = ("pairs", "estimates", "contrasts", "bootstrap", "ratios")
LATER_VIEWS = ("trends", "exclusions", "steps", "mixes", "thresholds", "margins")


@dataclass(frozen=True)
class Definition:
    """`sql` creates `name` once. `update` brings it up to date before each query that uses it.

    A `foreign` one comes from a results folder.
    """

    name: str
    sql: str = ""
    mentions: frozenset[str] = frozenset()
    about: str = ""
    is_macro: bool = False
    update: Callable[[], None] | None = None
    foreign: bool = False


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "python_enable_replacements": False}
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def mentions(sql: str) -> frozenset[str]:
    """Every word that could name a table or a macro. One too many only costs time."""
    words = re.findall(r"(\bas\s+)?(\w+)(\()?", sql.lower())
    return frozenset(word for alias, word, call in words if call or not alias)


def names_defined_in(script: str) -> set[str]:
    """Also of a script that does not parse."""
    return {name.strip('"').lower() for _, name in _CREATE.findall(script)}


def parse(script: str) -> list[Definition]:
    """The CREATE statements of a script, each described by the comment just above it."""
    definitions = []
    for statement in (parsed.query for parsed in duckdb.extract_statements(script)):
        body = _LEADING_COMMENTS.sub("", statement, count=1)
        if not (head := _CREATE.match(body)):
            raise duckdb.ParserException(f"expected CREATE VIEW or CREATE MACRO, not: {body[:60]}")
        comment = statement.removesuffix(body).strip().split("\n\n")[-1]
        kind, rest = head[1].upper(), body[head.end() :].rstrip().removesuffix(";")
        definitions.append(
            Definition(
                head[2].strip('"').lower(),
                f"CREATE OR REPLACE {kind} {head[2]}{rest}",
                mentions(re.sub(r"(?m)^\s*--.*", "", rest)),
                " ".join(comment.replace("--", " ").split()),
                is_macro=kind in ("MACRO", "FUNCTION"),
            )
        )
    return definitions


@cache
def _shipped(name: str) -> list[Definition]:
    return parse((files("pipeline.results.statistics") / "sql" / f"{name}.sql").read_text(encoding="utf-8"))


def shipped(*names: str) -> list[Definition]:
    return [definition for name in names for definition in _shipped(name)]


def view(name: str, query: str) -> Definition:
    return Definition(name, f"CREATE OR REPLACE VIEW {quoted(name)} AS {query}", mentions(query))


def table(name: str, columns: Mapping[str, str], rows: Sequence[Sequence[object]]) -> Definition:
    """A table of constants, given the SQL type of each column."""
    lists = (
        f"unnest({literal(json.dumps([row[index] for row in rows]))}::JSON::{kind}[]) AS {quoted(column)}"
        for index, (column, kind) in enumerate(columns.items())
    )
    return Definition(name, f"CREATE OR REPLACE TABLE {quoted(name)} AS SELECT\n    " + ",\n    ".join(lists))


def no_rows(columns: pa.Schema) -> str:
    typed = ", ".join(f"NULL::{SQL_TYPES[field.type]} AS {quoted(field.name)}" for field in columns)
    return f"SELECT {typed} WHERE false"


def needed(definitions: Mapping[str, Definition], names: Iterable[str]) -> list[Definition]:
    """Those of these names and all that they use, in the order in which they are defined."""
    reached: set[str] = set()
    found = set(names)
    while found := (found & definitions.keys()) - reached:
        reached |= found
        found = {word for name in found for word in definitions[name].mentions}
    return [definition for name, definition in definitions.items() if name in reached]


def _unbound(sql: str) -> str:
    """DuckDB would bind a view as it is created, and with it once more all the views under it."""
    return re.sub(r'^(CREATE OR REPLACE VIEW ("[^"]+"|\w+)) AS\b', r"\1 WITH (DEFER_BINDING) AS", sql)


class SqlSchema:
    """Definitions in one schema, in an order in which they can be created."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        definitions: Iterable[Definition],
        schema: str = "main",
        before_foreign: Callable[[], None] = lambda: None,
    ) -> None:
        self.connection, self.schema, self._before_foreign = connection, schema, before_foreign
        self.definitions = {definition.name: definition for definition in definitions}
        self._created: set[str] = set()

    @property
    def tables(self) -> list[str]:
        return [name for name, d in self.definitions.items() if not d.is_macro and not name.startswith("_")]

    def provide(self, names: Iterable[str]) -> None:
        self.connection.execute(f"CREATE SCHEMA IF NOT EXISTS {self.schema}; USE {self.schema}")
        try:
            for definition in needed(self.definitions, names):
                if definition.sql and definition.name not in self._created:
                    if definition.foreign:
                        self._before_foreign()
                    self.connection.execute(
                        definition.sql if definition.foreign else _unbound(definition.sql)
                    )
                    self._created.add(definition.name)
                if definition.update:
                    definition.update()
        finally:
            self.connection.execute("USE main")

    def query(self, sql: str, params: object = None) -> duckdb.DuckDBPyRelation:
        self.provide(mentions(sql))
        return self.connection.sql(sql, params=params)

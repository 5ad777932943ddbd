"""One run as Python objects, for a notebook and for metrics written in Python."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from pipeline.results.statistics.definitions import literal
from pipeline.results.store.manifest import Level, Manifest
from pipeline.terminal import printable

Row = dict[str, Any]
RUNS_READ_AT_ONCE = 100

_QUERIES = {
    "events": "SELECT run_id, seq, time, agent, kind, payload FROM events WHERE run_id IN ({runs}) ORDER BY seq",
    "calls": "FROM calls WHERE run_id IN ({runs}) ORDER BY agent, turn",
    "metrics": "SELECT run_id, metric, value FROM (FROM _stored_metrics UNION ALL BY NAME FROM _judged_metrics) "
    "WHERE run_id IN ({runs})",
    "items": "SELECT run_id, data FROM _stored_runs JOIN items USING (seed) WHERE run_id IN ({runs})",
}


@dataclass(frozen=True)
class StoredEvent:
    seq: int
    time: float
    agent: str | None
    kind: str
    payload: Any

    @property
    def text(self) -> str:
        """What was said, sent or returned. For an event without words, its payload as JSON."""
        match self.kind, self.payload:
            case "reply", {"text": text, "calls": calls}:
                return "\n".join(filter(None, [text, *(f"{c['name']}({c['arguments']})" for c in calls)]))
            case ("message", {"text": text}) | ("context", {"system": text}) | ("tool", {"output": text}):
                return str(text)
        return json.dumps(self.payload, ensure_ascii=False)


class Transcript(str):
    """Text that a notebook or a prompt shows line by line, with no escape code left active."""

    def __repr__(self) -> str:
        return printable(self)


class _Batch:
    """Reads a table for all of its runs when one of them first asks."""

    def __init__(self, sql: Callable[[str], pl.DataFrame], run_ids: Sequence[str]) -> None:
        self._sql, self._listed = sql, ", ".join(map(literal, run_ids))
        self._tables: dict[str, dict[str, list[Row]]] = {}

    def rows(self, table: str, run_id: str) -> list[Row]:
        if table not in self._tables:
            by_run = defaultdict(list)
            for row in self._sql(_QUERIES[table].format(runs=self._listed)).iter_rows(named=True):
                by_run[row.pop("run_id")].append(row)
            self._tables[table] = by_run
        return self._tables[table][run_id]


@dataclass(frozen=True, repr=False)
class StoredRun:
    """`levels` has the run's level of each factor, by column."""

    run_id: str
    seed: int
    sample: int
    status: str
    levels: Mapping[str, Level]
    _has_item: bool
    _batch: _Batch

    @cached_property
    def events(self) -> list[StoredEvent]:
        rows = self._batch.rows("events", self.run_id)
        return [StoredEvent(**row | {"payload": json.loads(row["payload"])}) for row in rows]

    @cached_property
    def replies(self) -> list[str]:
        """What the agents wrote, in order, without their tool calls."""
        return [event.payload["text"] for event in self.events if event.kind == "reply"]

    @cached_property
    def calls(self) -> list[Row]:
        return [dict(row) for row in self._batch.rows("calls", self.run_id)]

    @cached_property
    def metrics(self) -> dict[str, float | None]:
        """Those of the environment and of judges."""
        return {row["metric"]: row["value"] for row in self._batch.rows("metrics", self.run_id)}

    @cached_property
    def item(self) -> Any:
        return json.loads(self._batch.rows("items", self.run_id)[0]["data"]) if self._has_item else None

    @property
    def transcript(self) -> Transcript:
        """What agents write and read is indented, so that none of it passes for a heading."""
        return Transcript(
            "\n".join(
                " ".join(f"[{e.seq}] {e.agent or ''} {e.kind}:".split())
                + "\n"
                + textwrap.indent(e.text, "    ")
                for e in self.events
            )
        )

    def __repr__(self) -> str:
        return f"StoredRun({self.run_id!r}, seed={self.seed}, status={self.status!r}, levels={self.levels})"


def stored_runs(
    sql: Callable[[str], pl.DataFrame], manifest: Manifest, rows: pl.DataFrame
) -> Iterator[StoredRun]:
    """`rows` are from the view `runs`."""
    has_item = manifest.items is not None
    for some in rows.iter_slices(RUNS_READ_AT_ONCE):
        batch = _Batch(sql, some["run_id"].to_list())
        for row in some.iter_rows(named=True):
            levels = {factor.column: row[factor.column] for factor in manifest.factors}
            sample = row["sample"] if has_item else 0
            yield StoredRun(row["run_id"], row["seed"], sample, row["status"], levels, has_item, batch)

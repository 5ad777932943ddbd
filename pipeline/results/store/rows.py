"""Turns a run's record into the rows of the stored tables."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.encoding import to_json
from pipeline.core.records import REPLY, Call, RunRecord, Status
from pipeline.core.spec import RunSpec, wording_at
from pipeline.results.store.manifest import Factor, Level
from pipeline.results.store.packing import PIECE_BYTES, Piece, pieces_of
from pipeline.results.store.schemas import COLUMNS, TEXT, key_columns, schema

Tables = dict[str, pa.Table]

_NAMES = {table: [field.name for field in fields] for table, fields in COLUMNS.items()}
event_row = attrgetter(*_NAMES["events"])


class PackedRun(NamedTuple):
    """An ended run's own columns of runs, calls, events and effects, without its keys and levels.

    `unused` has the cost of each reply that it bought and did not use.
    """

    status: Status
    error: str | None
    pieces: Mapping[str, Sequence[Piece]]
    unused: Sequence[float] = ()

    @property
    def size(self) -> int:
        """Its bytes when it is unpacked."""
        return sum(piece.size for pieces in self.pieces.values() for piece in pieces)

    def table(self, name: str) -> pa.Table:
        return _as_table(name, [row for piece in self.pieces[name] for row in piece.rows()])

    def as_failed(self, error: str) -> "PackedRun":
        ((_, _, *totals),) = self.pieces["runs"][0].rows()
        return PackedRun("failed", error, {**self.pieces, "runs": [*pieces_of([("failed", error, *totals)])]})


Ended = Sequence[tuple[RunSpec, PackedRun]]


def packed(spec: RunSpec, record: RunRecord) -> PackedRun:
    replies = [call.reply for call in record.calls]
    run = {
        "status": record.status,
        "error": record.error,
        "calls": len(replies),
        "input_tokens": sum(reply.usage.input_tokens for reply in replies),
        "output_tokens": sum(reply.usage.output_tokens for reply in replies),
        "cost_usd": math.fsum(reply.cost_usd for reply in replies),
        "duration": record.events[-1].time if record.events else 0.0,
        "cell_id": spec.cell.id,
        "list_usd": math.fsum(reply.price for reply in replies),
        "shared_calls": sum(reply.source is not None for reply in replies),
    }
    rows: dict[str, Iterable[Sequence[object]]] = {
        "runs": [itemgetter(*_NAMES["runs"])(run)],
        "calls": map(itemgetter(*_NAMES["calls"]), (_call_row(spec, call) for call in record.calls)),
        "events": map(event_row, record.events),
        "effects": map(attrgetter(*_NAMES["effects"]), record.effects),
    }
    unused = [
        json.loads(effect.payload)["cost_usd"] for effect in record.effects if effect.key.startswith(REPLY)
    ]
    return PackedRun(
        record.status, record.error, {name: [*pieces_of(some)] for name, some in rows.items()}, unused
    )


def stacked(name: str, runs: Iterable[tuple[str, PackedRun]]) -> Iterator[pa.Table]:
    """One table of several runs, each given with its ID, a few megabytes at a time. It yields at least once."""
    rows: list[list[Any]] = []
    ids: list[str] = []
    size = 0
    for run_id, run in runs:
        for piece in run.pieces[name]:
            if size >= PIECE_BYTES:
                yield _as_table(name, rows).append_column("run_id", pa.array(ids, TEXT))
                rows, ids, size = [], [], 0
            rows += piece.rows()
            ids += [run_id] * (len(rows) - len(ids))
            size += piece.size
    yield _as_table(name, rows).append_column("run_id", pa.array(ids, TEXT))


def _as_table(name: str, rows: Sequence[Sequence[object]]) -> pa.Table:
    columns = pa.schema(COLUMNS[name])
    return pa.table([*zip(*rows, strict=True)], schema=columns) if rows else columns.empty_table()


def keys_of(
    specs: Sequence[RunSpec],
    levels: Mapping[str, Mapping[str, Level]],
    factors: Sequence[Factor],
    wordings: int = 0,
) -> pa.Table:
    """A row of key columns for each run. `levels` are by the cells' IDs."""
    rows = []
    for spec in specs:
        own = {**levels[spec.cell.id], "item": spec.item and spec.item.name, "sample": spec.sample}
        if wordings:
            own["wording"] = wording_at(spec.seed, wordings)
        columns = {factor.column: stored_level(factor, own[factor.key]) for factor in factors}
        rows.append({"run_id": spec.run_id, "seed": spec.seed, **columns})
    return pa.Table.from_pylist(rows, pa.schema(key_columns(factors)))


def with_keys(name: str, rows: pa.Table, keys: pa.Table, factors: Sequence[Factor]) -> pa.Table:
    """A table as it is stored: each run's key columns, then its own. Rows of runs that `keys` lacks are left out."""
    places = pc.index_in(rows["run_id"], keys["run_id"])
    if places.null_count:
        rows, places = rows.filter(places.is_valid()), places.drop_null()
    own = [rows[field.name] for field in COLUMNS[name]]
    first = [keys[field.name].take(places) for field in key_columns(factors)]
    return pa.Table.from_arrays([*first, *own], schema=schema(name, factors))


def stored_level(factor: Factor, level: Level) -> Level:
    """A level as its column holds it. A factor of mixed types, or with null among its levels, is text."""
    return to_json(level) if factor.type == "text" and not isinstance(level, str) else level


def _call_row(spec: RunSpec, call: Call) -> dict[str, Any]:
    cue, reply = call.cue, call.reply
    return {
        **vars(cue),
        **vars(reply),
        **vars(reply.usage),
        "model_id": spec.cell.model_of(cue.role, cue.treated).id,
        "tokens_estimated": reply.usage.estimated,
        "request_hash": call.request_hash,
        "tools": None if cue.tools is None else to_json(cue.tools),
        "new_messages": to_json(cue.messages),
        "reply": to_json(reply.to_dict()),
        "list_usd": reply.price,
        "shared": reply.source is not None,
    }

"""Turns a run's record into Arrow tables."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.encoding import to_json
from pipeline.core.records import Call, RunRecord
from pipeline.core.spec import RunSpec, wording_at
from pipeline.results.store.manifest import Factor, Level
from pipeline.results.store.schemas import COLUMNS, TEXT, key_columns, schema

Tables = dict[str, pa.Table]


def tables_of(spec: RunSpec, record: RunRecord) -> Tables:
    """The run's own columns of runs, calls, events and effects, without its keys and levels."""
    calls = [_call_row(spec, call) for call in record.calls]
    run = {
        "status": record.status,
        "error": record.error and record.error.encode(errors="replace").decode(),
        "calls": len(calls),
        "input_tokens": sum(call["input_tokens"] for call in calls),
        "output_tokens": sum(call["output_tokens"] for call in calls),
        "cost_usd": math.fsum(call["cost_usd"] for call in calls),
        "duration": record.events[-1].time if record.events else 0.0,
        "cell_id": spec.cell.id,
        "list_usd": math.fsum(call["list_usd"] for call in calls),
        "shared_calls": sum(call["shared"] for call in calls),
    }
    rows = {
        "runs": [run],
        "calls": calls,
        "events": [vars(event) for event in record.events],
        "effects": [vars(effect) for effect in record.effects],
    }
    return {name: pa.Table.from_pylist(some, pa.schema(COLUMNS[name])) for name, some in rows.items()}


def is_complete(tables: Tables) -> bool:
    return bool(tables["runs"]["status"][0].as_py() == "complete")


def stacked(name: str, runs: Sequence[tuple[RunSpec, Tables]]) -> pa.Table:
    """One table of several runs, with their IDs."""
    rows = pa.concat_tables(tables[name] for _, tables in runs).combine_chunks()
    places = np.repeat(np.arange(len(runs)), [len(tables[name]) for _, tables in runs])
    return rows.append_column("run_id", pa.array([spec.run_id for spec, _ in runs], TEXT).take(places))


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

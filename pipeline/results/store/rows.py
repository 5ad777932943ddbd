"""Turns a run's record into Arrow tables."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from pipeline.core.encoding import to_json
from pipeline.core.records import Call, RunRecord
from pipeline.core.spec import RunSpec
from pipeline.results.store.manifest import Factor, Level
from pipeline.results.store.schemas import COLUMNS, completed, schema


def tables_of(spec: RunSpec, record: RunRecord) -> dict[str, pa.Table]:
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


def with_keys(
    name: str, table: pa.Table, spec: RunSpec, levels: Mapping[str, Level], factors: Sequence[Factor]
) -> pa.Table:
    """The table as it is stored: the run's keys and levels, then its own columns."""
    keys: dict[str, Level] = {"run_id": spec.run_id, "seed": spec.seed}
    levels = {**levels, "item": spec.item.name if spec.item else None, "sample": spec.sample}
    keys |= {factor.column: stored_level(factor, levels[factor.key]) for factor in factors}
    full, table = schema(name, factors), completed(name, table)
    arrays = [
        pa.repeat(pa.scalar(keys[f.name], f.type), len(table)) if f.name in keys else table[f.name]
        for f in full
    ]
    return pa.Table.from_arrays(arrays, schema=full)


def stored_level(factor: Factor, level: Level) -> Level:
    """A level as its column holds it. A factor of mixed types, or with null among its levels, is text."""
    return to_json(level) if factor.type == "text" and not isinstance(level, str) else level


def _call_row(spec: RunSpec, call: Call) -> dict[str, Any]:
    cue, reply = call.cue, call.reply
    return {
        **vars(cue),
        **vars(reply),
        **vars(reply.usage),
        "model_id": spec.cell.model_of(cue.role).id,
        "tokens_estimated": reply.usage.estimated,
        "request_hash": call.request_hash,
        "tools": None if cue.tools is None else to_json(cue.tools),
        "new_messages": to_json(cue.messages),
        "reply": to_json(reply.to_dict()),
        "list_usd": reply.price,
        "shared": reply.source is not None,
    }

"""The stored tables. Each column carries its meaning, which `matchrep sql` lists."""

from collections.abc import Sequence

import pyarrow as pa

from pipeline.results.store.manifest import Factor

TEXT, INTEGER, REAL, BOOLEAN = pa.string(), pa.int64(), pa.float64(), pa.bool_()
FACTOR_TYPES = {"text": TEXT, "integer": INTEGER, "real": REAL, "boolean": BOOLEAN}


def column(name: str, kind: pa.DataType, meaning: str) -> pa.Field:
    return pa.field(name, kind, metadata={"meaning": meaning})


KEYS = [
    column("run_id", TEXT, "Hash of the run's settings, prompts, environment version and seed."),
    column("condition", TEXT, "The treatment."),
    column("model", TEXT, "The model of every role that has none of its own."),
    column("seed", INTEGER, "The repetition. Runs with one seed share their world."),
]

ITEM_MEANINGS = {
    "item": "The item's ID in its file, or else its number there.",
    "sample": "Which of the item's runs in its cell this is, from 0.",
}

COLUMNS = {
    "runs": [
        column("status", TEXT, "complete, failed or paused. Only complete runs have metrics."),
        column("error", TEXT, "Why the run failed or paused."),
        column("calls", INTEGER, "Replies received."),
        column("input_tokens", INTEGER, "Summed over the run's calls."),
        column("output_tokens", INTEGER, "Summed over the run's calls."),
        column("cost_usd", REAL, "Summed over the run's calls."),
        column("duration", REAL, "Seconds on the run's clock."),
        column("cell_id", TEXT, "The run's cell in manifest.json."),
        column("list_usd", REAL, "Summed over the run's calls."),
        column("shared_calls", INTEGER, "Replies that the run did not buy itself."),
    ],
    "calls": [
        column("agent", TEXT, "Who was asked."),
        column("turn", INTEGER, "The agent's turn, from 0."),
        column("role", TEXT, "The agent's role."),
        column("model_id", TEXT, "The model that was asked."),
        column("context", INTEGER, "The agent's context, from 0. History is append-only within one."),
        column("input_tokens", INTEGER, "Including cache reads and writes."),
        column("cached_tokens", INTEGER, "Input read from the provider's cache."),
        column("cache_write_tokens", INTEGER, "Input written to the provider's cache."),
        column("output_tokens", INTEGER, "Including reasoning."),
        column("reasoning_tokens", INTEGER, "Output spent on reasoning."),
        column("tokens_estimated", BOOLEAN, "No provider counted these tokens."),
        column("cost_usd", REAL, "What this run paid for the reply."),
        column("latency_s", REAL, "Real seconds that the reply took."),
        column("stop", TEXT, "done, length, refusal or context_overflow."),
        column("endpoint", TEXT, "Where the request went."),
        column("model_version", TEXT, "The model that answered, in the provider's words."),
        column("request_hash", TEXT, "Hash of the whole request."),
        column("tools", TEXT, "JSON tool schemas, on the first call of a context."),
        column("text_only", BOOLEAN, "Tools were switched off for this turn."),
        column("new_messages", TEXT, "JSON messages added since the agent's previous reply."),
        column(
            "reply", TEXT, "JSON: `message` as it joined the history, `text`, `calls`, and `raw` as received."
        ),
        column("list_usd", REAL, "What the reply cost, whichever run bought it."),
        column("shared", BOOLEAN, "Another run bought it. `source` in `reply` says which kind."),
    ],
    "events": [
        column("seq", INTEGER, "Order within the run, from 0."),
        column("time", REAL, "Seconds on the run's clock."),
        column("agent", TEXT, "Whom the event is about, if anyone."),
        column("kind", TEXT, "spawn, context, message, reply, tool, end, or one of the environment's own."),
        column("payload", TEXT, "JSON, by kind."),
    ],
    "effects": [
        column(
            "key",
            TEXT,
            "code/… for a sandbox run, tool/… and call/… for outside work, clock/N for a step of the wall clock.",
        ),
        column("request_hash", TEXT, "Hash of what was asked."),
        column("payload", TEXT, "JSON result."),
    ],
    "metrics": [
        column("metric", TEXT, "Its name in the environment's metrics.sql."),
        column("value", REAL, "NULL where the metric is not defined for the run."),
    ],
}

LATER: dict[str, dict[str, str | int]] = {
    "runs": {"list_usd": "cost_usd", "shared_calls": 0},
    "calls": {"list_usd": "cost_usd", "shared": False},
}
"""Columns that the first release did not write, each with the value or the column that stands in for it."""


def completed(name: str, table: pa.Table) -> pa.Table:
    """With the later columns, which an old file lacks, and which are null if it was read by today's schema."""
    for column, stand_in in LATER.get(name, {}).items():
        filler = table[stand_in] if isinstance(stand_in, str) else pa.repeat(stand_in, len(table))
        if (place := table.schema.get_field_index(column)) < 0:
            table = table.append_column(column, filler)
        elif table[column].null_count:
            table = table.set_column(place, table.schema[place], table[column].fill_null(filler))
    return table


def factor_column(factor: Factor) -> pa.Field:
    meaning = ITEM_MEANINGS.get(factor.key, f"The level of {factor.key}.")
    return column(factor.column, FACTOR_TYPES[factor.type], meaning)


def schema(table: str, factors: Sequence[Factor]) -> pa.Schema:
    further = [factor_column(factor) for factor in factors if factor.key not in ("condition", "model")]
    return pa.schema([*KEYS, *further, *COLUMNS[table]])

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
_KEY_MEANINGS = ITEM_MEANINGS | {"wording": "Which of the study's wordings the repetition uses, from 0."}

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
    "scores": [
        column("metric", TEXT, "The metric's name."),
        column("agent", TEXT, "Whose score it is. NULL for a score of the whole run."),
        column("step", INTEGER, "The step or round that earned it, if one was given."),
        column("value", REAL, "NULL where the metric is not defined."),
        column("scorer", TEXT, "environment, python, judge or person."),
        column("version", TEXT, "Hash of the code or the rubric that gave it."),
    ],
    "metrics": [
        column("metric", TEXT, "The metric's name."),
        column(
            "value", REAL, "The mean of the run's scores. NULL where the metric is not defined for the run."
        ),
    ],
}
PLAYED = ("runs", "calls", "events", "effects")
"""The tables that executing a run fills. The other two follow from them."""

LARGE = {
    "calls": "One row per reply of a model.",
    "events": "Everything that happened in each run, in order.",
    "effects": "What a run learnt from outside its spec, other than replies.",
}

_RUBRIC = [
    column("rubric", TEXT, "The rubric's name."),
    column("rubric_version", TEXT, "Hash of what the rubric shows to a rater."),
]
_ITEM = [
    column("item", TEXT, "The item's name within its run."),
    column("item_id", TEXT, "Hash of the run and the item's text."),
]
_JUDGE = [
    column("judge", TEXT, "The judging model. `model` is that of the run being judged."),
    column("judge_id", TEXT, "Hash of the judge's settings and endpoint."),
]
_SCORE = [
    column("question", TEXT, "The question's name."),
    column("score", INTEGER, "NULL if no usable answer was given."),
    column("quote", TEXT, "The evidence, which was found in the item."),
]
_REASONS = [
    column("reason", TEXT, "The judge's own words."),
    column("problem", TEXT, "Why there is no usable answer."),
]
JUDGING = {
    "judge_calls": pa.schema([*KEYS, *_ITEM, *_JUDGE, *COLUMNS["calls"]]),
    "verdicts": pa.schema([*KEYS, *_RUBRIC, *_ITEM, *_JUDGE, *_SCORE, *_REASONS]),
    "labels": pa.schema([*KEYS, *_RUBRIC, *_ITEM, column("rater", TEXT, "The person."), *_SCORE]),
    "guesses": pa.schema(
        [
            *KEYS,
            *_RUBRIC,
            *_ITEM,
            *_JUDGE,
            column("guess", TEXT, "The condition that the judge took the item to be from."),
            column("correct", BOOLEAN, "NULL if no usable answer was given."),
            *_REASONS,
        ]
    ),
    "agreement": pa.schema(
        [
            *_RUBRIC,
            column("question", TEXT, "The question's name."),
            column("raters", TEXT, "Who is compared."),
            column("statistic", TEXT, "kappa (Cohen's, for a pair) or alpha (Krippendorff's, for all)."),
            column("items", INTEGER, "Items with two scores or more."),
            column("same", REAL, "The share of pairs of scores that are equal."),
            column("value", REAL, "NULL if all scores are the same."),
            column("ci_low", REAL, "95% bootstrap interval over repetitions."),
            column("ci_high", REAL, "95% bootstrap interval over repetitions."),
        ]
    ),
}

LATER: dict[str, dict[str, str | int]] = {
    "runs": {"list_usd": "cost_usd", "shared_calls": 0},
    "calls": {"list_usd": "cost_usd", "shared": False},
}
"""Columns that format 1 lacks, each with the value or the column that stands in for it."""


def completed(name: str, table: pa.Table) -> pa.Table:
    for column, stand_in in LATER.get(name, {}).items():
        if column not in table.column_names:
            filler = table[stand_in] if isinstance(stand_in, str) else pa.repeat(stand_in, len(table))
            table = table.append_column(column, filler)
    return table


def conformed(table: pa.Table, columns: pa.Schema) -> pa.Table:
    """With exactly these columns. One that the table lacks is null."""
    names = set(table.column_names)
    arrays = [
        table[f.name].cast(f.type) if f.name in names else pa.nulls(len(table), f.type) for f in columns
    ]
    return pa.Table.from_arrays(arrays, schema=columns)


def key_columns(factors: Sequence[Factor]) -> list[pa.Field]:
    """What each row about a run begins with."""
    further = (factor for factor in factors if factor.key not in ("condition", "model"))
    return [
        *KEYS,
        *(
            column(f.column, FACTOR_TYPES[f.type], _KEY_MEANINGS.get(f.key, f"The level of {f.key}."))
            for f in further
        ),
    ]


def schema(table: str, factors: Sequence[Factor]) -> pa.Schema:
    """A factor whose column has the name of one of the table's own, such as `step`, is named by its key there."""
    own = {field.name for field in COLUMNS[table]}
    clashing = {factor.column: factor.key for factor in factors if factor.column.lower() in own}
    keys = [field.with_name(clashing.get(field.name, field.name)) for field in key_columns(factors)]
    return pa.schema([*keys, *COLUMNS[table]])

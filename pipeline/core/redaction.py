"""Keeps the values of secret variables out of text that is stored or shown."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from pipeline.core.encoding import to_json
from pipeline.core.records import Cue, Event, RunRecord
from pipeline.core.spec import ModelSpec

MIN_SECRET_LENGTH = 8
REDACTED = "[redacted]"
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)", re.IGNORECASE)
_ORDINARY = re.compile(r"[A-Za-z][a-z]{,14}|[\d._]{,15}|[~.]*(/[\w.-]{1,24})+/?")

named_secrets: set[str] = set()
"""Variables that a model named with api_key_env, which need not look secret."""


def name_keys_of(models: Iterable[ModelSpec]) -> None:
    named_secrets.update(model.api_key_env for model in models if model.api_key_env)


def redact(text: str, spare_words: bool = False) -> str:
    """Text that a run depends on spares a value that may stand there by chance: a plain word, number or path."""
    return _replaced(text, secrets(spare_words))


def without_keys(record: RunRecord) -> RunRecord:
    """All that is stored of a run passes through this. Replies and outside results are clean as they arrive."""
    calls = record.calls
    if hidden := secrets(spare_words=True):
        calls = [
            call if (cue := _clean_cue(call.cue, hidden)) is call.cue else replace(call, cue=cue)
            for call in calls
        ]
    return replace(
        record,
        error=record.error and redact(record.error),
        events=events_without_keys(record.events),
        calls=calls,
    )


def events_without_keys(events: Sequence[Event]) -> list[Event]:
    hidden = secrets(spare_words=True) if events else []
    return [
        event
        if (clean := _replaced(event.payload, hidden)) == event.payload
        else replace(event, payload=clean)
        for event in events
    ]


def _clean_cue(cue: Cue, hidden: Sequence[str]) -> Cue:
    text = to_json([cue.messages, cue.tools])
    if (clean := _replaced(text, hidden)) == text:
        return cue
    messages, tools = json.loads(clean)
    return replace(cue, messages=tuple(messages), tools=tools and tuple(tools))


def _replaced(text: str, hidden: Sequence[str]) -> str:
    for value in hidden:
        text = text.replace(value, REDACTED)
    return text


def secrets(spare_words: bool) -> list[str]:
    """Longest first, and each also as JSON spells it."""
    names = _secret_names(tuple(os.environb), frozenset(named_secrets))
    values = {value for name in names if len(value := os.environ.get(name, "").strip()) >= MIN_SECRET_LENGTH}
    values = {value for value in values if not (spare_words and _ORDINARY.fullmatch(value))}
    return sorted(values | {to_json(value)[1:-1] for value in values}, key=len, reverse=True)


@lru_cache(maxsize=1)
def _secret_names(variables: tuple[bytes, ...], named: frozenset[str]) -> list[str]:
    return [name for name in map(os.fsdecode, variables) if name in named or _SECRET_NAME.search(name)]

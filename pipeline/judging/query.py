"""Runs a rubric's `items` query on the events of one run."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from pipeline.core.records import Event, Message
from pipeline.judging.words import unescaped
from pipeline.results.store.schemas import COLUMNS, TEXT

RESULT = {"item": "VARCHAR", "text": "VARCHAR", "background": "VARCHAR", "questions": "VARCHAR[]"}
RESULT |= {"agent": "VARCHAR", "step": "BIGINT"}
_EVENTS = pa.schema(COLUMNS["events"])
_TRANSCRIPT = pa.schema([*COLUMNS["events"][:-1], pa.field("text", TEXT)])
_CONFINED: dict[str, Any] = {"threads": 1, "enable_external_access": False, "lock_configuration": True}


def select(sql: str, events: Sequence[Event]) -> list[dict[str, Any]]:
    """The query's rows, with those of RESULT's columns that it has. Raises ValueError if it is wrong."""
    with duckdb.connect(config=_CONFINED) as database:
        database.register("events", pa.Table.from_pylist([vars(event) for event in events], _EVENTS))
        database.register("transcript", pa.Table.from_pylist(list(_lines(events)), _TRANSCRIPT))
        try:
            if [statement.type for statement in database.extract_statements(sql)] != [
                duckdb.StatementType.SELECT
            ]:
                raise ValueError("give one SELECT query.")
            rows = database.sql(sql)
            columns = [column.lower() for column in rows.columns]
            if "text" not in columns or not set(columns) <= set(RESULT):
                raise ValueError(
                    f"the query gives {', '.join(columns)}. It must give text, and may give item, "
                    "background, questions, agent and step."
                )
            typed = rows.select(", ".join(f"{column}::{RESULT[column]} AS {column}" for column in columns))
            return list(typed.to_arrow_table().to_pylist())
        except duckdb.Error as error:
            raise ValueError(str(error)) from error


def _lines(events: Sequence[Event]) -> Iterator[dict[str, Any]]:
    for event in events:
        if text := _line(event):
            yield {**vars(event), "text": text}


def _line(event: Event) -> str | None:
    match event.kind, json.loads(event.payload):
        case "context", {"system": system, "history": history}:
            return f"System prompt of {event.agent}:\n{system}{_earlier(history)}"
        case "context", {"history": history} if history:
            return f"{event.agent} starts from this conversation, in which it is the assistant.{_earlier(history)}"
        case "context", {"system": system} if system:
            return f"System prompt of {event.agent}:\n{system}"
        case "message", {"text": text} if text:
            return f"To {event.agent}:\n{text}"
        case "reply", {"text": text} if text:
            return f"{event.agent} writes:\n{text}"
        case "reasoning", {"text": text}:
            return f"{event.agent} thinks:\n{text}"
        case "tool", {"name": name, "arguments": arguments, "output": output}:
            return f"{event.agent} calls {name} {unescaped(arguments)}\nResult: {output}"
    return None


def _earlier(history: Sequence[Message]) -> str:
    return "".join(f"\n\nEarlier, as {message['role']}:\n{message['content']}" for message in history)

"""Opens files of transcripts as tables, with a row for each transcript and a column that holds its messages."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from pipeline.core.errors import InputError
from pipeline.core.items import fold
from pipeline.files import json_rows
from pipeline.files.common import Hints, Table, columns_of, suffix_of
from pipeline.files.tables import JSON, read_table
from pipeline.results.outside import inspect_log
from pipeline.results.outside.messages import is_conversation
from pipeline.results.outside.scorefile import ScoreFile

USUAL = ("messages", "conversation", "conversations", "transcript", "trajectory")


def open_transcripts(
    paths: Sequence[Path], messages: str | None, headings: Collection[str]
) -> list[ScoreFile]:
    """Files that each hold one transcript become the rows of one table, with the columns `file` and `folder`."""
    named = [*filter(None, [messages]), *headings]
    files = [_with_messages(_with_nested(_open(path, [*USUAL, *named]), named), messages) for path in paths]
    if len(files) == 1 or any(len(file.table.records) > 1 or file.pair for file in files):
        return files
    records = {
        str(file.path): {"file": file.path.name, "folder": file.path.absolute().parent.name}
        | {"messages" if name == file.messages else name: value for name, value in record.items()}
        for file in files
        for record in file.table.records.values()
    }
    return [
        ScoreFile(
            Path(f"the {len(files):,} files"),
            Table(records, columns_of(records.values())),
            messages="messages",
        )
    ]


def _open(path: Path, headings: Collection[str]) -> ScoreFile:
    suffix = suffix_of(path)
    if suffix not in (".eval", *JSON):
        return ScoreFile(path, read_table(path, headings))
    try:
        if suffix == ".eval":
            return inspect_log.from_archive(path, with_messages=True)
        placed = json_rows.documents(path)
        first = next(iter(placed.values()))
        if len(placed) == 1 and inspect_log.is_log(first):
            return inspect_log.from_log(path, first, first.get("samples") or (), with_messages=True)
        if len(placed) > 1 and is_conversation([*placed.values()]) and "role" in first:
            placed = {"the whole file": [*placed.values()]}
        elif len(placed) == 1 and isinstance(first, list) and not _is_one_conversation(first):
            placed = {f"item {number}": row for number, row in enumerate(first, 1)}
        rows = {place: _as_row(document) for place, document in placed.items()}
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not laid out as the format that it seems to have ({error!r}).") from None
    if not rows:
        raise InputError(f"{path} holds no transcript.")
    if len(rows) == 1 and any(
        isinstance(row, dict) and any(map(is_conversation, row.values())) for row in rows.values()
    ):
        return ScoreFile(path, Table(rows, columns_of(rows.values())))
    return ScoreFile(path, json_rows.table_of(path, rows, Hints(frozenset(map(fold, headings)))))


def _is_one_conversation(values: list[Any]) -> bool:
    """A row that has a name and a text beside its messages is no message."""
    return is_conversation(values) and not (
        isinstance(values[0], dict) and any(map(is_conversation, values[0].values()))
    )


def _as_row(document: Any) -> Any:
    if isinstance(document, list):
        return {"messages": document}
    if isinstance(document, dict) and str(document.get("schema_version")).startswith("ATIF"):
        agent = document.get("agent") or {}
        steps = [
            step | ({"name": agent.get("name")} if step["source"] == "agent" else {})
            for step in document["steps"]
        ]
        return {"messages": steps, "model": agent.get("model_name"), "agent": agent.get("name")} | (
            document.get("extra") or {}
        )
    return document


def _with_nested(file: ScoreFile, names: Iterable[str]) -> ScoreFile:
    """A name such as info.reward becomes a column."""

    def inside(value: Any, key: str) -> Any:
        return value.get(key) if isinstance(value, dict) else None

    for name in (name for name in names if "." in name and name not in file.table.columns):
        for record in file.table.records.values():
            if (value := reduce(inside, name.split("."), record)) is not None:
                record[name] = value
        file = replace(file, table=replace(file.table, columns=columns_of(file.table.records.values())))
    return file


def _with_messages(file: ScoreFile, named: str | None) -> ScoreFile:
    if not file.table.records:
        raise InputError(f"{file.path} names its columns but has no rows.")
    if named or file.messages:
        return replace(file, messages=file.column(named or file.messages or ""))
    shaped = [name for name in file.table.columns if any(map(is_conversation, file.cells(name)))]
    found = [name for name in file.usual(USUAL) if name in shaped] or shaped or file.usual(USUAL)
    if len(found) != 1:
        raise InputError(
            f"{file.path}: {'several fields hold' if found else 'no field holds'} a list of messages. Name the one to "
            f"read with --messages. There are: {', '.join(found or file.table.columns[:30])}."
        )
    return replace(file, messages=found[0])

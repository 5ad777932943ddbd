"""Reads the scores and messages of an Inspect log, which is one JSON document or an archive of them."""

import json
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from pipeline.core.errors import InputError
from pipeline.files.common import MAX_BYTES, Table, columns_of
from pipeline.results.outside.scorefile import ScoreFile

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_ZSTANDARD = 93
_SAMPLE_COLUMNS = ("id", "epoch", "question", "target", "messages")
MAX_ARCHIVE_BYTES = 16 * MAX_BYTES


def is_log(document: Any) -> bool:
    return (
        isinstance(document, dict) and isinstance(document.get("eval"), dict) and "model" in document["eval"]
    )


def from_archive(path: Path, with_messages: bool = False) -> ScoreFile:
    try:
        with path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
            # A sample that was run again is written again, and the last one counts.
            members = {member.filename: member for member in archive.infolist()}
            if sum(member.file_size for member in members.values()) > MAX_ARCHIVE_BYTES:
                raise ValueError("it unpacks to over 16 GiB.")
            header = members.get("header.json") or members["_journal/start.json"]
            samples = (
                _member(stream, archive, member)
                for name, member in members.items()
                if name.startswith("samples/") and name.endswith(".json")
            )
            log = {"status": "started"} | _member(stream, archive, header)
            return from_log(path, log, samples, with_messages)
    except (
        OSError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
        NotImplementedError,
        RecursionError,
    ) as error:
        raise InputError(f"Cannot read {path} as an Inspect log: {error}") from None


def _member(stream: BinaryIO, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    if member.file_size > MAX_BYTES:
        raise ValueError(f"{member.filename} is over 1 GiB.")
    if member.compress_type != _ZSTANDARD:
        return json.loads(archive.read(member))
    # zipfile has Zstandard only from Python 3.14. The data follows a local header of 30 bytes and two texts.
    stream.seek(member.header_offset + 26)
    stream.seek(sum(struct.unpack("<HH", stream.read(4))), 1)
    packed = pa.BufferReader(stream.read(member.compress_size))
    return json.loads(pa.CompressedInputStream(packed, "zstd").read(member.file_size))


def from_log(
    path: Path, log: Mapping[str, Any], samples: Iterable[Mapping[str, Any]], with_messages: bool = False
) -> ScoreFile:
    records, unscored = {}, 0
    for sample in samples:
        scores = dict(_scores(sample))
        unscored += not scores
        messages = (
            _attached(sample.get("messages"), sample.get("attachments") or {}) if with_messages else None
        )
        cells = (sample["id"], sample.get("epoch", 1), _question(sample), sample.get("target"), messages)
        place = f"sample {cells[0]!r}, epoch {cells[1]}"
        records[place] = scores | dict(zip(_SAMPLE_COLUMNS, cells, strict=True))
    if not records:
        raise InputError(f"{path} is an Inspect log without samples. Run the task without --no-log-samples.")
    if unscored == len(records) and not with_messages:
        raise InputError(f"{path} is an Inspect log without scores. Score it first with `inspect score`.")
    notes = []
    if (status := log.get("status", "success")) != "success":
        notes.append(f"{path}: the log's status is '{status}', so it may lack samples.")
    if unscored:
        notes.append(f"{path}: {unscored} of {len(records)} samples have no score, and count as missing.")
    if reducers := set((log["eval"].get("config") or {}).get("epochs_reducer") or ()) - {"mean"}:
        notes.append(f"{path}: epochs are averaged here, while the log used {', '.join(sorted(reducers))}.")
    columns = columns_of(records.values())
    values = [column for column in columns if column not in _SAMPLE_COLUMNS]
    table = Table(records, columns, notes=tuple(notes))
    return ScoreFile(
        path, table, pair="id", values=values, model=str(log["eval"]["model"]), messages="messages"
    )


def _scores(sample: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    scores = sample.get("scores") or ({"score": sample["score"]} if sample.get("score") else {})
    for scorer, score in scores.items():
        value = score.get("value")
        parts = {f"{scorer}/{k}": v for k, v in value.items()} if isinstance(value, dict) else {scorer: value}
        for name, part in parts.items():
            column = f"{name}/value" if name in _SAMPLE_COLUMNS else name
            yield column, _GRADES.get(part, part) if isinstance(part, str) else part


def _question(sample: Mapping[str, Any]) -> str:
    """The user's words. Messages also have IDs, which differ from run to run."""
    given = sample.get("input") or ""
    messages = [{"content": given}] if isinstance(given, str) else given
    contents = [message.get("content") or "" for message in messages if message.get("role") != "system"]
    texts = [c if isinstance(c, str) else "\n".join(part.get("text", "") for part in c) for c in contents]
    return "\n".join(_attached(texts, sample.get("attachments") or {}))


def _attached(value: Any, attachments: Mapping[str, str]) -> Any:
    """With each reference replaced by its text."""
    if isinstance(value, dict):
        return {key: _attached(part, attachments) for key, part in value.items()}
    if isinstance(value, list):
        return [_attached(part, attachments) for part in value]
    return attachments.get(value.removeprefix("attachment://"), value) if isinstance(value, str) else value

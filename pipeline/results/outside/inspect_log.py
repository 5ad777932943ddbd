"""Reads the scores of an Inspect log, which is one JSON document or an archive of them."""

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
_SAMPLE_COLUMNS = ("id", "epoch", "question", "target")


def is_log(document: Any) -> bool:
    return (
        isinstance(document, dict) and isinstance(document.get("eval"), dict) and "model" in document["eval"]
    )


def from_archive(path: Path) -> ScoreFile:
    try:
        with path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
            # A sample that was run again is written again, and the last one counts.
            members = {member.filename: member for member in archive.infolist()}
            header = members.get("header.json") or members["_journal/start.json"]
            samples = (
                _member(stream, archive, member)
                for name, member in members.items()
                if name.startswith("samples/") and name.endswith(".json")
            )
            return from_log(path, {"status": "started"} | _member(stream, archive, header), samples)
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


def from_log(path: Path, log: Mapping[str, Any], samples: Iterable[Mapping[str, Any]]) -> ScoreFile:
    records, unscored = {}, 0
    for sample in samples:
        scores = dict(_scores(sample))
        unscored += not scores
        cells = (sample["id"], sample.get("epoch", 1), _question(sample), sample.get("target"))
        place = f"sample {cells[0]!r}, epoch {cells[1]}"
        records[place] = scores | dict(zip(_SAMPLE_COLUMNS, cells, strict=True))
    if not records:
        raise InputError(f"{path} is an Inspect log without samples. Run the task without --no-log-samples.")
    if unscored == len(records):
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
    return ScoreFile(path, table, pair="id", values=values, model=str(log["eval"]["model"]))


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
    attached = sample.get("attachments") or {}
    return "\n".join(attached.get(text.removeprefix("attachment://"), text) for text in texts)

"""Rows on their way from an actor to a file. The driver passes them on without reading them.

They are held in pieces, and large pieces are compressed. So a text that thousands of agents hear takes its room
once in a piece, and nobody needs all of a run's rows at one time.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

PIECE_BYTES, COMPRESSED_FROM = 4 << 20, 16 << 10

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Piece(NamedTuple):
    """A JSON list of rows, which has `size` bytes unless it is compressed."""

    size: int
    data: bytes

    def rows(self) -> list[list[Any]]:
        plain = (
            self.data
            if self.size < COMPRESSED_FROM
            else pa.Codec("zstd").decompress(self.data, self.size, True)
        )
        rows: list[list[Any]] = json.loads(plain)
        return rows


def pieces_of(rows: Iterable[Sequence[object]]) -> Iterator[Piece]:
    held: list[str] = []
    size = 0
    for row in rows:
        held.append(_encode(row))
        size += len(held[-1])
        if size >= PIECE_BYTES:
            yield _piece(held)
            held, size = [], 0
    if held:
        yield _piece(held)


def _piece(rows: Sequence[str]) -> Piece:
    data = f"[{','.join(rows)}]".encode(errors="replace")
    return Piece(len(data), data if len(data) < COMPRESSED_FROM else pa.Codec("zstd", 3).compress(data, True))

"""OUT/_live/: the events of runs in flight, which no table holds yet. A sweep adds a file about once a second."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from pipeline.core.errors import InputError
from pipeline.core.records import EARLY, Event
from pipeline.core.spec import RunSpec
from pipeline.results.store.folder import Folder
from pipeline.results.store.packing import Piece, pieces_of
from pipeline.results.store.parts import read_table, write_table
from pipeline.results.store.rows import event_row
from pipeline.results.store.schemas import INTEGER, TEXT

LIVE = "_live"
_SCHEMA = pa.schema(
    {
        "run_id": TEXT,
        "cell_id": TEXT,
        "seed": INTEGER,
        "sample": INTEGER,
        "size": INTEGER,
        "events": pa.binary(),
    }
)
_OVER = Piece(0, b"")


def as_news(events: Iterable[Event]) -> list[Piece]:
    return [*pieces_of(map(event_row, events))]


def events_in(news: Iterable[Piece]) -> list[Event]:
    return [Event(*row) for piece in news for row in piece.rows()]


class LiveWriter:
    """A file is removed once its runs, and those of all older files, have ended."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._written = folder, 0
        self._files: deque[tuple[str, set[str]]] = deque()
        self._shown: set[str] = set()

    def write(self, news: Sequence[tuple[RunSpec, Sequence[Piece]]], ended: Iterable[RunSpec]) -> None:
        if not self._written:
            self.clear()
        self._shown.update(spec.run_id for spec, _ in news)
        over = [spec for spec in ended if spec.run_id in self._shown]
        self._shown.difference_update(spec.run_id for spec in over)
        rows = [
            (spec.run_id, spec.cell.id, spec.seed, spec.sample, *piece)
            for spec, pieces in (*news, *((spec, [_OVER]) for spec in over))
            for piece in pieces
        ]
        if rows:
            self._written += 1
            self._files.append((f"{LIVE}/{self._written:09}.parquet", {spec.run_id for spec, _ in news}))
            write_table(
                self._folder, self._files[-1][0], pa.table(list(zip(*rows, strict=True)), schema=_SCHEMA)
            )
        while self._files and self._shown.isdisjoint(self._files[0][1]):
            self._folder.delete(self._files.popleft()[0])

    def clear(self) -> None:
        for name in self._folder.list(LIVE):
            self._folder.delete(name)


@dataclass
class LiveRun:
    """A run that starts again repeats its events, so they are kept by number."""

    cell_id: str
    seed: int
    sample: int
    applied: dict[int, Event] = field(default_factory=dict)
    early: dict[str | None, Event] = field(default_factory=dict)

    @property
    def events(self) -> list[Event]:
        return [*self.applied.values(), *self.early.values()]

    def add(self, event: Event) -> None:
        if event.seq == EARLY:
            self.early[event.agent] = event
        else:
            self.applied[event.seq] = event
            if event.kind == "reply":
                self.early.pop(event.agent, None)


class LiveReader:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._read: dict[str, object] = {}
        self.runs: dict[str, LiveRun] = {}

    def refresh(self, stamps: Mapping[str, object]) -> bool:
        """Given what tells each file from an earlier one of its name. Returns whether anything has changed."""
        if stamps == self._read:
            return False
        if not any(stamps.get(name) == stamp for name, stamp in self._read.items()):
            self.runs = {}
        for name in sorted(name for name, stamp in stamps.items() if self._read.get(name) != stamp):
            try:
                table = read_table(self._folder, name)
            except InputError:
                continue
            # A killed sweep of an earlier release may have left files of another form.
            for row in table.to_pylist() if table and table.column_names == _SCHEMA.names else ():
                run_id, cell_id, seed, sample, size, data = row.values()
                if size == _OVER.size:
                    self.runs.pop(run_id, None)
                for event in events_in([Piece(size, data)]) if size else ():
                    self.runs.setdefault(run_id, LiveRun(cell_id, seed, sample)).add(event)
        self._read = dict(stamps)
        return True

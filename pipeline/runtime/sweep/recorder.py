"""Writes ended runs, the news of the others, and progress in a thread of its own, so that no grant waits for a disk."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from pipeline.core.records import Event
from pipeline.core.spec import RunSpec
from pipeline.results.store.folder import Folder
from pipeline.results.store.live import LiveWriter
from pipeline.results.store.progress import PROGRESS, Progress
from pipeline.results.store.writer import BATCH, Tables
from pipeline.runtime.journal.binding import leave_mark

Sink = Callable[[Sequence[tuple[RunSpec, Tables]]], dict[str, str]]
"""Stores ended runs. Returns the error of each that it had to store as failed."""

EVERY_S = 1.0


class Recorder:
    def __init__(self, folder: Folder, sink: Sink, wake: Callable[[], None]) -> None:
        self.ended: list[tuple[RunSpec, Tables]] = []
        self._folder, self._sink, self._wake = folder, sink, wake
        self._thread = ThreadPoolExecutor(1, "recorder")
        self._writing: asyncio.Future[dict[str, str]] | None = None
        self._last, self._marked = float("-inf"), 0
        self._live = LiveWriter(folder)
        self._news: list[tuple[RunSpec, Sequence[Event]]] = []

    def show(self, spec: RunSpec, events: Sequence[Event]) -> None:
        self._news.append((spec, events))

    @property
    def idle(self) -> bool:
        return not self.ended and self._writing is None

    @property
    def behind(self) -> bool:
        return len(self.ended) > 4 * BATCH

    def collect(self) -> dict[str, str]:
        """The result of the write that has just finished, if one has. Raises what it raised."""
        if self._writing is None or not self._writing.done():
            return {}
        writing, self._writing = self._writing, None
        return writing.result()

    def due(self, hurry: bool) -> bool:
        waited = time.monotonic() - self._last >= EVERY_S
        return self._writing is None and (waited or len(self.ended) >= (1 if hurry else BATCH))

    def write(self, progress: Progress, revision: int) -> None:
        batch, self.ended = self.ended[:BATCH], self.ended[BATCH:]
        news, self._news, self._last = self._news, [], time.monotonic()
        self._writing = asyncio.get_running_loop().run_in_executor(
            self._thread, self._write, batch, news, progress, revision
        )
        self._writing.add_done_callback(lambda _: self._wake())

    def close(self, progress: Progress, revision: int) -> None:
        self._thread.shutdown()
        self._write([], [], progress, revision)
        self._live.clear()

    def _write(
        self,
        batch: Sequence[tuple[RunSpec, Tables]],
        news: Sequence[tuple[RunSpec, Sequence[Event]]],
        progress: Progress,
        revision: int,
    ) -> dict[str, str]:
        if revision != self._marked:
            leave_mark(self._folder, revision)
            self._marked = revision
        errors = self._sink(batch) if batch else {}
        self._live.write(news, (spec for spec, _ in batch))
        self._folder.write(PROGRESS, progress.model_dump_json())
        return errors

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
from pipeline.results.store.rows import Tables
from pipeline.runtime.journal.binding import leave_mark
from pipeline.runtime.sweep.work import Work

EVERY_S = 1.0
"""How often progress and the runs in flight are written."""

LONGEST_WAIT_S, WAIT_SHARE = 60.0, 0.25
"""An ended run waits for others to share its files: for this share of the sweep's age, and at most so long."""

BATCH_RUNS, BATCH_BYTES = 2000, 32 << 20


class Recorder:
    def __init__(self, folder: Folder, work: Work, wake: Callable[[], None]) -> None:
        self._ended: list[tuple[RunSpec, Tables]] = []
        self._bytes, self._began, self._stored_at = 0, time.monotonic(), float("-inf")
        self._folder, self._work, self._wake = folder, work, wake
        self._thread = ThreadPoolExecutor(1, "recorder")
        self._writing: asyncio.Future[dict[str, str]] | None = None
        self._last, self._marked = float("-inf"), 0
        self._live = LiveWriter(folder)
        self._news: list[tuple[RunSpec, Sequence[Event]]] = []

    def add(self, spec: RunSpec, tables: Tables) -> None:
        self._ended.append((spec, tables))
        self._bytes += tables["calls"].nbytes + tables["events"].nbytes + tables["effects"].nbytes

    def show(self, spec: RunSpec, events: Sequence[Event]) -> None:
        self._news.append((spec, events))

    @property
    def idle(self) -> bool:
        return not self._ended and self._writing is None

    @property
    def behind(self) -> bool:
        return len(self._ended) > 2 * BATCH_RUNS or self._bytes > 2 * BATCH_BYTES

    def collect(self) -> dict[str, str]:
        """The result of the write that has just finished, if one has. Raises what it raised."""
        if self._writing is None or not self._writing.done():
            return {}
        writing, self._writing = self._writing, None
        return writing.result()

    def due(self, hurry: bool) -> bool:
        waited = time.monotonic() - self._last >= EVERY_S
        return self._writing is None and (waited or self._runs_are_due(hurry))

    def write(self, progress: Progress, revision: int, hurry: bool) -> None:
        batch = self._take_runs() if self._runs_are_due(hurry) else []
        news, self._news, self._last = self._news, [], time.monotonic()
        self._writing = asyncio.get_running_loop().run_in_executor(
            self._thread, self._write, batch, news, progress, revision
        )
        self._writing.add_done_callback(lambda _: self._wake())

    def close(self, progress: Progress, revision: int) -> None:
        self._thread.shutdown()
        self._write([], [], progress, revision)
        self._live.clear()

    def _runs_are_due(self, hurry: bool) -> bool:
        now = time.monotonic()
        patience = min(max((now - self._began) * WAIT_SHARE, EVERY_S), LONGEST_WAIT_S)
        full = len(self._ended) >= BATCH_RUNS or self._bytes >= BATCH_BYTES
        return bool(self._ended) and (hurry or full or now - self._stored_at >= patience)

    def _take_runs(self) -> list[tuple[RunSpec, Tables]]:
        batch, self._ended, self._bytes, self._stored_at = self._ended, [], 0, time.monotonic()
        return batch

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
        errors = self._work.store(batch) if batch else {}
        self._live.write(news, (spec for spec, _ in batch))
        self._folder.write(PROGRESS, progress.model_dump_json())
        return errors

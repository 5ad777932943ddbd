"""Stores ended runs, the news of the others, and progress, so that no grant waits for a score or a disk.

Actors score the runs, many at a time. A thread of the driver writes the files.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from pipeline.core.spec import RunSpec
from pipeline.results.store.folder import Folder
from pipeline.results.store.live import LiveWriter
from pipeline.results.store.packing import Piece
from pipeline.results.store.progress import PROGRESS, Progress
from pipeline.results.store.rows import Ended, PackedRun
from pipeline.runtime.cluster.pool import Pool
from pipeline.runtime.journal.binding import leave_mark
from pipeline.runtime.sweep.work import Work

T = TypeVar("T")

EVERY_S = 1.0
"""How often progress and the runs in flight are written."""

LONGEST_WAIT_S, WAIT_SHARE = 60.0, 0.25
"""An ended run waits for others to share its files: for this share of the sweep's age, and at most so long."""

BATCH_RUNS, BATCH_BYTES = 2000, 32 << 20
SMALL_BYTES = 256 << 10
"""The driver scores less than this itself, which spares an actor the loading of DuckDB."""


class Recorder:
    def __init__(self, folder: Folder, work: Work, pool: Pool, wake: Callable[[], None]) -> None:
        self._ended: list[tuple[RunSpec, PackedRun]] = []
        self._bytes, self._began, self._stored_at = 0, time.monotonic(), float("-inf")
        self._folder, self._work, self._pool, self._wake = folder, work, pool, wake
        self._thread = ThreadPoolExecutor(1, "recorder")
        self._storing: list[asyncio.Task[dict[str, str]]] = []
        self._telling: asyncio.Future[None] | None = None
        self._told_at, self._marked = float("-inf"), 0
        self._live = LiveWriter(folder)
        self._news: list[tuple[RunSpec, Sequence[Piece]]] = []
        self._stored: list[RunSpec] = []

    def add(self, spec: RunSpec, run: PackedRun) -> None:
        self._ended.append((spec, run))
        self._bytes += run.size

    def show(self, spec: RunSpec, events: Sequence[Piece]) -> None:
        self._news.append((spec, events))

    @property
    def idle(self) -> bool:
        return not (self._ended or self._storing or self._telling)

    @property
    def behind(self) -> bool:
        """Whether every actor is scoring, and more runs wait than they would take next."""
        return len(self._ended) > 2 * BATCH_RUNS or self._bytes > 2 * BATCH_BYTES

    def collect(self) -> dict[str, str]:
        """The errors of a batch that has been stored, if one has. Raises what a write raised."""
        if self._telling and self._telling.done():
            telling, self._telling = self._telling, None
            telling.result()
        if stored := next((task for task in self._storing if task.done()), None):
            self._storing.remove(stored)
            self._wake()  # There may be another.
            return stored.result()
        return {}

    def store(self, revision: int, hurry: bool) -> None:
        """Begins to store the ended runs, if they are due. The journal holds their replies at `revision`."""
        now = time.monotonic()
        patience = min(max((now - self._began) * WAIT_SHARE, EVERY_S), LONGEST_WAIT_S)
        full = len(self._ended) >= BATCH_RUNS or self._bytes >= BATCH_BYTES
        due = hurry or full or (now - self._stored_at >= patience and not self._storing)
        if self._ended and due and len(self._storing) <= len(self._pool.actors):
            self._storing.append(asyncio.create_task(self._store(self._ended, self._bytes, revision)))
            self._storing[-1].add_done_callback(lambda _: self._wake())
            self._ended, self._bytes, self._stored_at = [], 0, now

    @property
    def tells_now(self) -> bool:
        return self._telling is None and time.monotonic() - self._told_at >= EVERY_S

    def tell(self, progress: Progress, revision: int) -> None:
        self._telling = self._in_thread(self._tell, self._news, self._stored, progress, revision)
        self._telling.add_done_callback(lambda _: self._wake())
        self._news, self._stored, self._told_at = [], [], time.monotonic()

    def close(self, progress: Progress, revision: int) -> None:
        for task in self._storing:
            task.cancel()
        self._thread.shutdown()
        self._tell([], [], progress, revision)
        self._live.clear()

    async def _store(self, batch: Ended, size: int, revision: int) -> dict[str, str]:
        await self._in_thread(self._mark, revision)
        prepared = None
        if job := await self._in_thread(self._work.preparation, batch):
            prepared = await self._pool.compute(job) if size >= SMALL_BYTES else None
            prepared = prepared or await self._in_thread(job)
        errors = await self._in_thread(self._work.store, batch, prepared)
        self._stored += [spec for spec, _ in batch]
        return errors

    def _in_thread(self, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    def _tell(
        self,
        news: Sequence[tuple[RunSpec, Sequence[Piece]]],
        stored: Sequence[RunSpec],
        progress: Progress,
        revision: int,
    ) -> None:
        self._mark(revision)
        self._live.write(news, stored)
        self._folder.write(PROGRESS, progress.model_dump_json())

    def _mark(self, revision: int) -> None:
        if revision > self._marked:
            leave_mark(self._folder, revision)
            self._marked = revision

"""Brings work to the driver's loop from tasks, threads and signal handlers."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable

from pipeline.runtime.worker.real_time import RealTime


class Inbox:
    def __init__(self, time: RealTime) -> None:
        self._time = time
        self._calls: deque[Callable[[], None]] = deque()
        self._woken = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None

    def post(self, call: Callable[[], None]) -> None:
        """Has the next pass make a call. Only from the loop's own thread."""
        self._calls.append(call)
        self._woken.set()

    def post_from_anywhere(self, call: Callable[[], None]) -> None:
        self._calls.append(call)
        if self._loop:
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._woken.set)

    def wake(self) -> None:
        self._woken.set()

    def empty(self) -> None:
        self._loop = asyncio.get_running_loop()
        while self._calls:
            self._calls.popleft()()

    async def sleep(self, seconds: float) -> None:
        await self._time.wait(self._woken, seconds)
        self._woken.clear()

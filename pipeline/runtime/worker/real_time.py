"""The real time that rate limits and back-offs go by. A test passes a faster one."""

import asyncio
import contextlib
import time


class RealTime:
    def now(self) -> float:
        return time.monotonic()

    async def wait(self, event: asyncio.Event, seconds: float) -> None:
        """Until the event is set, or the time is up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await event.wait()

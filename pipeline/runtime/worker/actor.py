"""The actor. It holds no state that matters, and spends nothing without the driver's word."""

import asyncio
import faulthandler
import itertools
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.core.engine import Engine
from pipeline.core.errors import RunFailed, RunPaused, Stalled
from pipeline.core.garbage import collect_seldom
from pipeline.core.host import LocalHost
from pipeline.core.oversight import UNWATCHED, Oversight
from pipeline.core.records import Effect, Reply, Request, RunRecord
from pipeline.core.redaction import redact
from pipeline.core.spec import ModelSpec, RunSpec
from pipeline.models.failures import Failure
from pipeline.results.store.live import as_news
from pipeline.results.store.rows import packed
from pipeline.runtime.worker.messages import (
    Close,
    Ended,
    Halt,
    Letter,
    News,
    Ruling,
    Start,
    ToActor,
    ToDriver,
)
from pipeline.runtime.worker.outside import Journaled, Transport, through_adapter
from pipeline.runtime.worker.real_time import RealTime
from pipeline.runtime.worker.seats import RemoteHost
from pipeline.runtime.worker.setup import Setup
from pipeline.runtime.worker.watchdog import Watchdog

BUSY_RUNS, LINGER_S = 10, (0.005, 0.2)
LINGER_SHARE = 0.01
"""Of the time that a reply takes. Each call waits twice: for its grant, and for its journaling."""
MOST_CALLS = 2000
"""In flight on one actor. Each holds a socket, and a server drops connections that it cannot accept in time."""
NEWS_EVERY_S, WATCHED_EVERY_S = 1.0, 0.05


class Worker:
    def __init__(self, transport: Transport = through_adapter, time: RealTime | None = None) -> None:
        self._transport, self._time = transport, time or RealTime()
        self._outbox: list[Letter] = []
        self._has_mail = asyncio.Event()
        self._halted = asyncio.Event()
        self._room = asyncio.Semaphore(MOST_CALLS)
        self._numbers = itertools.count()
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        self._runs: dict[int, asyncio.Task[None]] = {}
        self._seats: dict[int, LocalHost] = {}
        self._engines: dict[int, Engine] = {}
        self._watched, self._reply_s, self._oversight = False, 0.0, UNWATCHED

    async def prepare(self, setup: Setup, last_words: str | None = None) -> str | None:
        """Returns what keeps this actor from working, if anything does.

        An actor with a process of its own is told the file in which to leave its stacks if it crashes or hangs.
        """
        problem = setup.apply()
        file = Path(last_words).open("a") if last_words else None  # noqa: SIM115
        if file:
            faulthandler.enable(file)
            collect_seldom()
        Watchdog(setup.stall_s, file).start()
        self._watched = setup.watched
        self._oversight = Oversight(setup.stall_s, self._halted.is_set, setup.allow_repeats)
        self._tell_news_regularly()
        return problem

    async def poll(self, messages: Sequence[ToActor]) -> list[Letter]:
        """Takes the answers to its last letters, and returns the next."""
        await self.deliver(messages)
        await self._has_mail.wait()
        # A Ray call takes milliseconds of CPU, so a busy actor lets a few more letters gather.
        if len(self._runs) >= BUSY_RUNS:
            await asyncio.sleep(min(max(self._reply_s * LINGER_SHARE, LINGER_S[0]), LINGER_S[1]))
        self._has_mail.clear()
        letters, self._outbox = self._outbox, []
        return letters

    async def deliver(self, messages: Sequence[ToActor]) -> None:
        for message in messages:
            match message:
                case Ruling(number, value):
                    if not (awaited := self._awaited.pop(number)).done():
                        awaited.set_result(value)
                case Start():
                    self._runs[message.lease] = asyncio.create_task(self._run(message))
                case Close(lease):
                    self._seats.pop(lease, None)
                    if run := self._runs.pop(lease, None):
                        run.cancel()
                case Halt():
                    self._halted.set()

    async def compute(self, job: Callable[[], object]) -> object:
        """Work of the driver's, beside the runs."""
        return await asyncio.to_thread(job)

    async def open_seat(self, lease: int, spec: RunSpec, stored: Mapping[str, Effect]) -> None:
        self._seats[lease] = LocalHost(spec, stored, self._outside(lease))

    async def at_seat(self, lease: int, method: str, *arguments: object) -> object:
        try:
            return await getattr(self._seats[lease], method)(*arguments)
        except (RunFailed, RunPaused) as error:
            return error
        except (Exception, Stalled):
            return RunFailed(traceback.format_exc())

    async def _run(self, start: Start) -> None:
        outside = self._outside(start.lease)
        host = RemoteHost(start, outside) if start.seats else LocalHost(start.spec, start.stored, outside)
        try:
            engine = self._engines[start.lease] = Engine(start.spec, host, oversight=self._oversight)
            run = packed(start.spec, await engine.run())
        except (Exception, SystemExit, Stalled):
            run = packed(start.spec, RunRecord("failed", redact(traceback.format_exc())))
        finally:
            self._tell_news(start.lease, self._watched)
            self._engines.pop(start.lease, None)
        self._runs.pop(start.lease, None)
        self._post(start.lease, Ended(None if isinstance(host, RemoteHost) and host.lost else run))

    def _tell_news_regularly(self) -> None:
        for lease in self._engines:
            self._tell_news(lease, True)
        pause = WATCHED_EVERY_S if self._watched else NEWS_EVERY_S
        asyncio.get_running_loop().call_later(pause, self._tell_news_regularly)

    def _tell_news(self, lease: int, now: bool) -> None:
        if now and lease in self._engines and (events := self._engines[lease].news(early=not self._watched)):
            self._post(lease, News(as_news(events)))

    def _outside(self, lease: int) -> Journaled:
        return Journaled(partial(self._ask, lease), self._halted, self._room, self._timed, self._time)

    async def _timed(self, model: ModelSpec, request: Request) -> Reply | Failure:
        result = await self._transport(model, request)
        if isinstance(result, Reply):
            self._reply_s += (result.latency_s - self._reply_s) / 10
        return result

    def _ask(self, lease: int, question: ToDriver) -> asyncio.Future[Any]:
        self._tell_news(lease, self._watched)
        awaited = self._awaited[self._post(lease, question)] = asyncio.get_running_loop().create_future()
        return awaited

    def _post(self, lease: int, body: ToDriver | Ended | News) -> int:
        self._outbox.append(Letter(lease, next(self._numbers), body))
        self._has_mail.set()
        return self._outbox[-1].number

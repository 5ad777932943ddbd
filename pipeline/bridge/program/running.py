"""Runs a program's `play` on the event loop, and ends it when its run has to pause or fail."""

import asyncio
import importlib
import inspect
import json
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from pipeline.bridge.program.call_keys import CallKeys
from pipeline.bridge.program.delivery import Delivery, Stuck
from pipeline.bridge.program.http_form import Answer, answer_of, error_answer
from pipeline.bridge.program.switchboard import Refused, Switchboard
from pipeline.bridge.program.transcript import ProgramTranscript
from pipeline.core.encoding import to_json
from pipeline.core.environment import S
from pipeline.core.errors import RunFailed, ToolError
from pipeline.core.external import Invocation, result_of
from pipeline.core.own_code import GRACE_S
from pipeline.core.playable import RunChannel, SelfDriven, has_open_team, record_scores

if TYPE_CHECKING:
    import openai

    from pipeline.bridge.program.loopback import Endpoint, Handler, LoopbackServer

T = TypeVar("T")
ADDRESS = "http://matchrep.invalid/v1"
"""Nothing is sent there: the client's transport is a function."""
PATIENCE_S, STEP_S = 5.0, 0.05


class Program(SelfDriven[S]):
    """Write `play`, and give its agents `self.client()` or `self.endpoint()`. A plain `def play` runs in a thread.

    That thread can reach outside work by `asyncio.run(self.call(…))`. A blocking call inside `async def play`
    would wait for ever on itself, so put that in `asyncio.to_thread`. Give the framework a timeout above the
    longest wait for a reply, since a request that it sends again is bought again.

    - Replies and outside results reach a program in the order in which they really arrive. That order is
      stored, so the run resumes and replays, but a new one may differ. An event's `time` counts replies.
    - It fails if it waits for `cluster.stall_s` with no request or `self.call` under way.
    - Sampling settings come from the grid. The event `ignored_parameters` lists those that your code sent.
    - A full context and the turn and token limits arrive as errors of status 400. Catch and score them, or
      the run fails.
    - It cannot be forked.
    - With `reuse=`, it gets replies at once, and not in the order in which they first arrived. If its
      requests depend on that order, they differ, and are bought.
    """

    __server: "LoopbackServer | None"
    __making: threading.Lock

    def client(self, role: str = "agent", name: str | None = None) -> "openai.AsyncOpenAI":
        """The role's model answers. `name` is the agent's in the transcript, and defaults to the role."""
        import openai

        # OpenAI's library has used its own fork of httpx since version 3.
        httpx = importlib.import_module("httpx" if openai.__version__.startswith("2.") else "httpx2")
        handler = self.__handler(role, name or role)

        async def handle(request: Any) -> Any:
            answer = await handler(request.url.path, await request.aread())
            return httpx.Response(answer.status, text=answer.text, headers={"content-type": answer.kind})

        http = httpx.AsyncClient(transport=httpx.MockTransport(handle), trust_env=False)
        return openai.AsyncOpenAI(api_key="unused", base_url=ADDRESS, max_retries=0, http_client=http)

    def endpoint(self, role: str = "agent", name: str | None = None) -> "Endpoint":
        """Like `client`, as a `base_url` on loopback and an `api_key`, for any client in any thread or process."""
        from pipeline.bridge.program.loopback import LoopbackServer

        with self.__making:
            self.__server = self.__server or LoopbackServer(self.__loop)
        return self.__server.open(self.__handler(role, name or role))

    def __handler(self, role: str, agent: str) -> "Handler":
        if not has_open_team(type(self)) and role not in self.team(self.settings):
            raise ValueError(f"team() has no role '{role}'.")
        self.world.seating.take(agent, role)

        async def answer(path: str, content: bytes) -> Answer:
            body = json.loads(to_json(json.loads(content))) if content.lstrip().startswith(b"{") else {}
            return answer_of(await self.__switchboard.answer(role, agent, path, body))

        async def handle(path: str, content: bytes) -> Answer:
            try:
                return await self.__guarded(answer(path, content))
            except Refused as refusal:
                return error_answer(400, *refusal.args)

        return handle

    async def call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """Runs outside work once, and gives its result as JSON data. Resume and replay take it from the journal."""

        async def result() -> Any:
            call = Invocation(function, arguments, keywords)
            key = self.__keys.key(call)
            if not call.terms.repeat and self.outside_work.is_new(key):
                await self.__check_not_made(call)
            return result_of(await self.__delivery.result(key, self.outside_work.start(key, call)))

        return await self.__guarded(result())

    async def __check_not_made(self, call: Invocation) -> None:
        """Other branches of the program get time to claim their own earlier calls."""
        for _ in range(int(PATIENCE_S / STEP_S)):
            if not self.outside_work.left_behind(call):
                return
            await asyncio.sleep(STEP_S)
        raise RunFailed(
            f"{call.name} is unsafe to repeat, and an earlier execution of this run called it with other arguments. "
            "Take random IDs and times out of its arguments, and make them inside the function."
        )

    async def drive(self, channel: RunChannel) -> None:
        own_code, self.__loop = self.outside_work.own_code, asyncio.get_running_loop()
        self.__delivery, self.__keys = Delivery(channel, own_code), CallKeys(channel.host.stored)
        self.__switchboard = board = Switchboard(channel, self.world, self.settings, self.__delivery)
        self.__fate: asyncio.Future[Exception | None] = self.__loop.create_future()
        self.__server, self.__making = None, threading.Lock()
        play = self.play() if inspect.iscoroutinefunction(self.play) else _in_a_thread(self.play)
        playing, delivering = own_code.start(play), asyncio.create_task(self.__delivery.run())
        try:
            either: list[asyncio.Future[Any]] = [playing, delivering, self.__fate]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if self.__fate.done() and (fate := self.__fate.result()):
                raise fate
            if not playing.done():
                delivering.result()
            if playing.cancelled():
                raise RuntimeError("The program has cancelled its own task.")
            record_scores(self.world, playing.result())
            self.__fate.set_result(None)
            delivering.cancel()
            await self.__delivery.close()
            await asyncio.gather(*board.tasks)
        except Stuck:
            raise RunFailed(_stuck(play, channel.oversight.stall_s)) from None
        finally:
            with suppress(asyncio.InvalidStateError):
                self.__fate.set_result(None)
            delivering.cancel()
            playing.cancel()
            await asyncio.wait([playing], timeout=GRACE_S)
            await asyncio.gather(delivering, *board.tasks, return_exceptions=True)
            if self.__server:
                await self.__server.close()
            self.__write_up(channel)

    def __write_up(self, channel: RunChannel) -> None:
        board, stored = self.__switchboard, channel.host.stored
        if board.ignored:
            self.world.emit(None, "ignored_parameters", names=sorted(board.ignored))
        places = self.__delivery.places
        in_order = sorted(board.exchanges, key=lambda key: places.get(key, len(places)))
        transcript = ProgramTranscript([board.exchanges[key] for key in in_order], self.world, board.endings)
        self.world.events[:] = transcript.events
        channel.calls.extend(transcript.calls)
        channel.effects.extend(self.__delivery.effects)
        # Replies that an earlier execution paid for, and this one did not ask for.
        channel.effects.extend(
            stored[key] for key in stored if key.startswith("reply/") and key not in board.exchanges
        )

    async def __guarded(self, work: Coroutine[Any, Any, T]) -> T:
        """Frameworks catch errors and go on, so one that is the run's own is never raised in the program.

        The work is done on the run's loop, whichever thread asks.
        """

        async def guarded() -> T:
            try:
                if not self.__fate.done():
                    return await work
                work.close()
            except (Refused, ToolError):
                raise
            except Exception as error:
                with suppress(asyncio.InvalidStateError):
                    self.__fate.set_result(error)
            raise asyncio.CancelledError

        if asyncio.get_running_loop() is self.__loop:
            return await guarded()
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(guarded(), self.__loop))


async def _in_a_thread(play: Callable[[], Any]) -> Any:
    """A decorated `async def` looks like a plain function too."""
    scores = await asyncio.to_thread(play)
    return await scores if inspect.isawaitable(scores) else scores


def _stuck(play: Coroutine[Any, Any, Any], stall_s: float) -> str:
    frame = getattr(play, "cr_frame", None)
    where = (
        f" at {frame.f_code.co_filename}:{frame.f_lineno}"
        if frame and frame.f_code is not _in_a_thread.__code__
        else ""
    )
    return (
        f"play has waited for {stall_s:g} s{where}, with no request or outside call under way. Pass slow work "
        "through self.call, or raise cluster.stall_s."
    )

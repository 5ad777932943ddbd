"""Runs a program's `play` on the event loop, and ends it when its run has to pause or fail."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from pipeline.bridge.program.call_keys import CallKeys
from pipeline.bridge.program.delivery import Delivery, Stuck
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

T = TypeVar("T")
ADDRESS = "http://matchrep.invalid/v1"
"""Nothing is sent there: the client's transport is a function."""
PATIENCE_S, STEP_S = 5.0, 0.05


class Program(SelfDriven[S]):
    """Write `play`, and give its agents `self.client()`."""

    def client(self, role: str = "agent", name: str | None = None) -> "openai.AsyncOpenAI":
        """The role's model answers. `name` is the agent's in the transcript, and defaults to the role."""
        import httpx2
        import openai

        if not has_open_team(type(self)) and role not in self.team(self.settings):
            raise ValueError(f"team() has no role '{role}'.")

        async def handle(request: httpx2.Request) -> httpx2.Response:
            async def answer() -> Any:
                is_json = request.headers.get("content-type") == "application/json"
                body = json.loads(to_json(json.loads(request.content))) if is_json else {}
                return await self.__switchboard.answer(role, name or role, request.url.path, body)

            try:
                answered = await self.__guarded(answer())
            except Refused as refusal:
                error = {"type": "invalid_request_error", "code": refusal.args[0], "message": refusal.args[1]}
                return httpx2.Response(400, json={"error": error})
            if isinstance(answered, dict):
                return httpx2.Response(200, json=answered)
            events = "".join(f"data: {data}\n\n" for data in (*map(json.dumps, answered), "[DONE]"))
            return httpx2.Response(200, text=events, headers={"content-type": "text/event-stream"})

        http = httpx2.AsyncClient(transport=httpx2.MockTransport(handle), trust_env=False)
        return openai.AsyncOpenAI(api_key="unused", base_url=ADDRESS, max_retries=0, http_client=http)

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
        playing, delivering = own_code.start(play := self.play()), asyncio.create_task(self.__delivery.run())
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
            self.__write_up(channel)

    def __write_up(self, channel: RunChannel) -> None:
        board, stored = self.__switchboard, channel.host.stored
        if board.ignored:
            self.world.emit(None, "ignored_parameters", names=sorted(board.ignored))
        places = self.__delivery.places
        in_order = sorted(board.exchanges, key=lambda key: places.get(key, len(places)))
        transcript = ProgramTranscript(
            [board.exchanges[key] for key in in_order], self.world.events, board.endings
        )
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


def _stuck(play: Coroutine[Any, Any, Any], stall_s: float) -> str:
    frame = getattr(play, "cr_frame", None)
    where = f" at {frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""
    return (
        f"play has waited for {stall_s:g} s{where}, with no request or outside call under way. Pass slow work "
        "through self.call, or raise cluster.stall_s."
    )

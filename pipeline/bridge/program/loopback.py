"""A run's own HTTP server on loopback, for frameworks that take an address and a key in place of a client."""

import asyncio
import os
import secrets
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from aiohttp import web

from pipeline.bridge.program.http_form import Answer, error_answer
from pipeline.core.own_code import our_task

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 64 << 20

Handler = Callable[[str, bytes], Awaitable[Answer]]
"""Takes a request's path and body."""


@dataclass(frozen=True)
class Endpoint:
    """It speaks OpenAI's API, and only while its run lasts."""

    base_url: str
    api_key: str = field(repr=False)


class LoopbackServer:
    """It listens from the start, so `open` needs no waiting. Any thread may make one."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._socket = socket.create_server((HOST, 0))
        self._handlers: dict[str, Handler] = {}
        self._serving: asyncio.Task[None] | None = None
        loop.call_soon_threadsafe(self._start)
        # A framework's client would send the run's prompts and key to the machine's proxy.
        spared = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
        if spared != "*" and HOST not in spared.split(","):
            os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, (spared, HOST)))

    def open(self, handler: Handler) -> Endpoint:
        key = f"sk-{secrets.token_hex(24)}"
        self._handlers[f"Bearer {key}"] = handler
        return Endpoint(f"http://{HOST}:{self._socket.getsockname()[1]}/v1", key)

    async def close(self) -> None:
        await asyncio.sleep(0)  # It may have only just been made.
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving])
        self._socket.close()

    def _start(self) -> None:
        self._serving = our_task(self._serve())

    async def _serve(self) -> None:
        runner = web.ServerRunner(web.Server(self._respond, access_log=None), shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, self._socket).start()
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    async def _respond(self, request: web.BaseRequest) -> web.Response:
        answer = await self._answer(request)
        # A request that is sent again counts as a new one.
        headers = {"x-should-retry": "false"}
        return web.Response(status=answer.status, text=answer.text, content_type=answer.kind, headers=headers)

    async def _answer(self, request: web.BaseRequest) -> Answer:
        if (handler := self._handlers.get(request.headers.get("Authorization", ""))) is None:
            return error_answer(401, "invalid_api_key", "Give the api_key of the run's own endpoint.")
        if request.method != "POST":
            return error_answer(404, "not_found", "This endpoint takes only chat completions and responses.")
        try:
            body = await request.clone(client_max_size=MAX_REQUEST_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            return error_answer(413, "too_large", f"A request may have up to {MAX_REQUEST_BYTES >> 20} MB.")
        try:
            return await handler(request.path, body)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return error_answer(400, "run_ended", "The run has ended, or has been paused.")

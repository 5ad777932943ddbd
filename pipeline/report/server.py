"""A small web server on loopback. Other users of the machine can reach that too, so it asks for a token."""

import asyncio
import secrets
import socket
import threading
import traceback
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self, TypeVar
from urllib.parse import parse_qsl

from aiohttp import web

from pipeline.core.errors import InputError
from pipeline.terminal import notice

ADDRESS = "127.0.0.1"
MAX_FORM_BYTES = 1_000_000
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
Result = TypeVar("Result")


@dataclass(frozen=True)
class PageRequest:
    method: str
    path: str
    query: Mapping[str, str]
    form: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Response:
    """A body that is given in pieces is sent as they are produced."""

    body: str | Iterable[str]
    status: int = 200
    content_type: str = "text/html"
    location: str | None = None


def redirect(location: str) -> Response:
    return Response("", 303, location=location)


def plain(status: int, text: str) -> Response:
    return Response(text, status, "text/plain")


class Server:
    """Serves an app on loopback, in the background, during a `with` block. Port 0 takes any free one.

    `address` is the `url` with the token. A browser that has opened it keeps the token in a cookie.
    """

    def __init__(self, app: Callable[[PageRequest], Response], port: int = 0, *, accept_posts: bool = False):
        try:
            self._socket = socket.create_server((ADDRESS, port))
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot listen on port {port}: {error}. Choose another with --port.") from error
        self.url = "http://{}:{}".format(*self._socket.getsockname())
        self._token, self._cookie = secrets.token_urlsafe(24), f"matchrep-{self._socket.getsockname()[1]}"
        self.address = f"{self.url}/?token={self._token}"
        self._app, self._accept_posts, self._stop = app, accept_posts, Future[None]()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set_result(None)
        self._thread.join()

    async def _serve(self) -> None:
        # A browser also sends the cookies of every other program on localhost.
        runner = web.ServerRunner(web.Server(self._handle, max_field_size=2**16), shutdown_timeout=0.5)
        await runner.setup()
        await web.SockSite(runner, self._socket).start()
        await asyncio.wrap_future(self._stop)
        await runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        response = self._refusal(request) or await self._answer(request)
        location = {"Location": response.location} if response.location else {}
        reply = web.StreamResponse(status=response.status, headers=HEADERS | location)
        reply.content_type, reply.charset = response.content_type, "utf-8"
        if self._is_token(request.query.get("token")):
            reply.set_cookie(self._cookie, self._token, httponly=True, samesite="Lax")
        loop = asyncio.get_running_loop()

        def send() -> None:
            for piece in [response.body] if isinstance(response.body, str) else response.body:
                if request.method == "HEAD" or request.transport is None:
                    return
                asyncio.run_coroutine_threadsafe(reply.write(piece.encode(errors="replace")), loop).result()

        with suppress(ConnectionError):
            await reply.prepare(request)
            await _in_thread(send)
        return reply

    def _refusal(self, request: web.BaseRequest) -> Response | None:
        host = request.headers.get("Host", "")
        # Another site's name can be made to resolve to loopback. Any port will do, for SSH tunnels.
        if host.lower().rsplit(":", 1)[0] not in (ADDRESS, "localhost"):
            return plain(403, f"Open this page as {self.url}/")
        if not (
            self._is_token(request.query.get("token")) or self._is_token(request.cookies.get(self._cookie))
        ):
            return plain(
                403, "First open the address that matchrep printed, with its token. Then come back here."
            )
        if request.method in ("GET", "HEAD"):
            return None
        if request.method != "POST" or not self._accept_posts:
            return plain(405, f"This server takes no {request.method} requests.")
        if request.headers.get("Origin") != f"http://{host}":
            return plain(403, "Only this server's own pages may send it a form.")
        if request.content_length is None or request.content_length > MAX_FORM_BYTES:
            return plain(413, f"A form must state its length, which is at most {MAX_FORM_BYTES:,} bytes.")
        return None

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self._token.encode())

    async def _answer(self, request: web.BaseRequest) -> Response:
        form = (await request.read()).decode(errors="replace") if request.method == "POST" else ""
        query = {
            name: value for name, value in parse_qsl(request.rel_url.raw_query_string) if name != "token"
        }
        try:
            return await _in_thread(
                self._app, PageRequest(request.method, request.path, query, dict(parse_qsl(form)))
            )
        except InputError as error:
            return plain(400, str(error))
        except Exception:
            notice(traceback.format_exc())
            return plain(500, "This page failed. The cause is in the terminal that serves it.")


async def _in_thread(function: Callable[..., Result], *arguments: object) -> Result:
    """Unlike `asyncio.to_thread`, it has no pool for slow pages to fill, and Ctrl-C does not wait for it."""
    result = Future[Result]()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(function(*arguments))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(result)

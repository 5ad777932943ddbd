"""Offers an MCP server's tools to a script's agents."""

import asyncio
import os
import re
import shlex
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from pipeline.bridge.extras import extra
from pipeline.core.encoding import to_json
from pipeline.core.errors import RunFailed, RunPaused, ToolError, suggest
from pipeline.core.external import TIMEOUT_S, Terms
from pipeline.core.redaction import named_secrets, redact
from pipeline.core.script import Script, playing
from pipeline.core.tools import SchemaTool
from pipeline.terminal import notice

MAX_TOOLS = 1000
MAX_LOG_LINE = 1 << 20
_INVALID_PARAMS = -32602


async def mcp_tools(
    server: str | Sequence[str],
    *,
    only: Collection[str] | None = None,
    keys: Sequence[str] = (),
    timeout: float = TIMEOUT_S,
    repeat: bool | None = None,
    restore: bool | None = None,
) -> list[SchemaTool]:
    """`server` is a URL, or a command that each run starts for itself.

    `keys` names variables: a command is given them, and a URL the first as its bearer token. `repeat` defaults
    to what each tool says of itself. With `restore`, a resumed run first sends its earlier calls again. If that
    is not given, a run whose earlier calls may have changed the session pauses.
    """
    if (script := playing.get(None)) is None:
        raise TypeError(
            "Await mcp_tools inside a Script's play. A Program uses its own framework's MCP client."
        )
    named_secrets.update(keys := [keys] if isinstance(keys, str) else keys)
    session = _Session(server, keys, timeout, undecided=restore is None and script.outside_work.batched)
    script.outside_work.cleanup.push_async_callback(session.close)
    offered = {
        tool["name"]: tool
        for tool in await Script.call(script, Terms(None, harmless=True).of(session.list_tools))
    }
    for name in set(only or ()) - offered.keys():
        raise RunFailed(f"The MCP server has no tool '{name}'. {suggest(name, offered)}")

    def tool(name: str, description: str, parameters: Mapping[str, Any], **hints: bool) -> SchemaTool:
        async def call(**arguments: Any) -> str:
            return await session.call(name, arguments)

        def recalled(**arguments: Any) -> None:
            if restore:
                session.backlog.append((name, arguments))
            elif restore is None and not hints.get("read_only"):
                session.lost.add(name)

        call.__name__ = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]
        safe = hints.get("read_only") or hints.get("idempotent", False) if repeat is None else repeat
        terms = Terms(None, safe, recalled=recalled, check=session.check_state)
        return SchemaTool(call.__name__, description, parameters, terms.of(call))

    return [tool(**described) for name, described in offered.items() if only is None or name in only]


class _Session:
    """Connects when the journal first lacks an answer, and sends one call at a time, in the order of asking."""

    def __init__(
        self, server: str | Sequence[str], keys: Sequence[str], timeout: float, undecided: bool
    ) -> None:
        self._undecided, self._timeout = undecided, timeout
        self.backlog: deque[tuple[str, dict[str, Any]]] = deque()
        self.lost: set[str] = set()
        """The tools whose earlier calls may have changed an earlier session, and were not sent to this one."""
        self._server, self._keys = server, keys
        self._one_at_a_time, self._over = asyncio.Lock(), asyncio.Event()
        self._holder: asyncio.Task[None] | None = None
        self._client: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def check_state(self) -> None:
        if self.lost:
            raise RunPaused(
                "The run goes on with a new MCP session, which has not seen its calls of "
                f"{', '.join(sorted(self.lost))}. "
                "Give mcp_tools restore=True to send them again, or restore=False if the server keeps no state or "
                "keeps it between sessions. Then resume."
            )

    async def list_tools(self) -> list[dict[str, Any]]:
        if self._undecided:
            raise RunFailed(
                "With model.tier=batch each batch meets a new MCP session. Give mcp_tools restore=True if the "
                "session keeps state, and otherwise restore=False."
            )
        tools: list[Any] = []
        async with self._connected() as client:
            page = await self._timed(client.list_tools())
            while (tools := tools + page.tools) and page.next_cursor and len(tools) <= MAX_TOOLS:
                page = await self._timed(client.list_tools(cursor=page.next_cursor))
        if len(tools) > MAX_TOOLS:
            raise RunFailed(f"The MCP server lists more than {MAX_TOOLS:,} tools.")
        return [
            {
                "name": tool.name,
                "description": tool.description or "",
                "parameters": tool.input_schema,
                # By MCP's rules, a tool that says nothing of itself is neither.
                "read_only": bool(tool.annotations and tool.annotations.read_only_hint),
                "idempotent": bool(tool.annotations and tool.annotations.idempotent_hint),
            }
            for tool in tools
        ]

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        # Those that the journal answered before this one was asked. Later ones must not overtake it.
        earlier = [self.backlog.popleft() for _ in range(len(self.backlog))]
        async with self._connected() as client:
            for repeated in earlier:
                await self._send(client, *repeated)
            failed, text = await self._send(client, name, arguments)
        if failed:
            raise ToolError(text)
        return text

    async def close(self) -> None:
        self._over.set()
        if self._holder:
            if not self._client.done():
                self._holder.cancel()
            await asyncio.wait([self._holder])

    async def _send(self, client: Any, name: str, arguments: dict[str, Any]) -> tuple[bool, str]:
        try:
            result = await self._timed(client.call_tool(name, arguments))
        except extra("mcp").MCPError as error:
            if error.code == _INVALID_PARAMS:
                return True, error.message
            raise RunFailed(f"The MCP server failed in {name}: {error.message}") from error
        parts = [
            getattr(getattr(part, "resource", part), "text", None) or f"[{part.type}, which is not shown]"
            for part in result.content
            if getattr(part, "text", None) != ""
        ]
        structured = result.structured_content
        return result.is_error, "\n".join(parts) or ("" if structured is None else to_json(structured))

    async def _timed(self, answer: Awaitable[Any]) -> Any:
        try:
            return await asyncio.wait_for(answer, self._timeout)
        except TimeoutError:
            raise RunFailed(
                f"The MCP server gave no answer in {self._timeout:g} s. Allow more with mcp_tools(timeout=…)."
            ) from None

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Any]:
        async with self._one_at_a_time:
            self._holder = self._holder or asyncio.create_task(self._hold())
            yield await self._timed(asyncio.shield(self._client))

    async def _hold(self) -> None:
        """The SDK's client must be closed by the task that opened it."""
        try:
            async with AsyncExitStack() as stack:
                transport = await self._transport(stack)
                self._client.set_result(await stack.enter_async_context(extra("mcp").Client(transport)))
                await self._over.wait()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if not self._client.done():
                self._client.set_exception(
                    RunFailed(f"Cannot reach the MCP server {self._server!r}: {error}")
                )

    async def _transport(self, stack: AsyncExitStack) -> Any:
        mcp, server = await asyncio.to_thread(extra, "mcp"), self._server
        for name in (name for name in self._keys if name not in os.environ):
            raise LookupError(f"the variable {name} is not set where the run executes.")
        if isinstance(server, str) and server.startswith(("http://", "https://")):
            import httpx2
            from mcp.client.streamable_http import streamable_http_client

            headers = {"Authorization": f"Bearer {os.environ[self._keys[0]]}"} if self._keys else {}
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=None))
            return streamable_http_client(server, http_client=http)
        command, *arguments = shlex.split(server) if isinstance(server, str) else map(str, server)
        variables = {name: os.environ[name] for name in self._keys}
        parameters = mcp.StdioServerParameters(command=command, args=arguments, env=variables)
        reading, writing = os.pipe()
        threading.Thread(target=_relay, args=(reading,), daemon=True).start()
        return mcp.stdio_client(parameters, errlog=stack.enter_context(os.fdopen(writing, "w")))


def _relay(pipe: int) -> None:
    """Shows what a server writes to its stderr, without the keys that it was given."""
    with os.fdopen(pipe, errors="replace") as lines:
        while line := lines.readline(MAX_LOG_LINE):
            notice(redact(line.rstrip()))

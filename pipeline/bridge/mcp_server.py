"""Offers an MCP server's tools to a script's agents."""

import asyncio
import json
import os
import re
import shlex
import threading
from collections import Counter, deque
from collections.abc import AsyncIterator, Awaitable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from pipeline.bridge.extras import extra
from pipeline.core.encoding import digest, to_json
from pipeline.core.errors import RunFailed, RunPaused, ToolError, suggest
from pipeline.core.external import TIMEOUT_S, Terms
from pipeline.core.redaction import named_secrets, redact
from pipeline.core.script import Script, playing
from pipeline.core.tools import SchemaTool
from pipeline.terminal import notice

MAX_TOOLS = 1000
MAX_LOG_LINE = 1 << 20
_CONNECTION_CLOSED = -32000, "Connection closed"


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

    `only` names the tools to offer. `timeout` is the seconds for the server to start, and for each answer.
    By default, only a tool that is marked read-only or idempotent is called again after a crash.

    The server checks its own arguments. The model gets a result's text, structured content and links, or
    the call's error, but no image or sound. A run fails only if the server dies or gives no answer.
    Its stderr is shown without your keys.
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

    chosen = [name for name in offered if only is None or name in only]
    names = _names_for_models(chosen)

    def tool(name: str, description: str, parameters: Mapping[str, Any], **hints: bool) -> SchemaTool:
        async def call(**arguments: Any) -> str:
            return await session.call(name, arguments)

        def recalled(**arguments: Any) -> None:
            if restore:
                session.backlog.append((name, arguments))
            elif restore is None and not hints.get("read_only"):
                session.lost.add(name)

        call.__name__ = names[name]
        if names[name] != _plain(name):
            description = f"{name}: {description}"
        safe = hints.get("read_only") or hints.get("idempotent", False) if repeat is None else repeat
        terms = Terms(None, safe, recalled=recalled, check=session.check_state)
        # A run stored by release 0.2 holds the refusals of our own check, and needs them to replay.
        return SchemaTool(
            call.__name__, description, parameters, terms.of(call), not hints.get("judges_arguments")
        )

    return [tool(**offered[name]) for name in chosen]


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


def _names_for_models(names: Sequence[str]) -> dict[str, str]:
    """Providers take few characters. Names that would become alike are told apart by a hash."""
    uses = Counter(map(_plain, names))
    alike = {name for name in names if uses[_plain(name)] > 1 and _plain(name) != name}
    return {
        name: f"{_plain(name)[:55]}_{digest(name)[:8]}" if name in alike else _plain(name) for name in names
    }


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
        tools: dict[str, Any] = {}
        cursors: list[str | None] = [None]
        async with self._connected() as client:
            # Some servers give the same cursor for ever.
            while max(len(tools), len(cursors)) <= MAX_TOOLS:
                page = await self._timed(client.list_tools(cursor=cursors[-1]))
                tools |= {tool.name: tool for tool in page.tools}
                if not page.next_cursor or page.next_cursor in cursors:
                    break
                cursors.append(page.next_cursor)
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
                "judges_arguments": True,
            }
            for tool in tools.values()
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
            if (error.code, error.message) == _CONNECTION_CLOSED:
                raise RunFailed(f"The MCP server failed in {name}: {error.message}") from error
            return True, error.message
        return result.is_error, _text_of(result)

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
                self._client.set_result(
                    await stack.enter_async_context(
                        extra("mcp").Client(transport, validate_tool_results=False)
                    )
                )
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


def _text_of(result: Any) -> str:
    """Structured content is added unless the text says the same, as most servers make it do."""
    texts, structured = [*filter(None, map(_part_as_text, result.content))], result.structured_content
    if structured is None:
        return "\n".join(texts)
    values = [*map(_parsed, texts)]
    # FastMCP wraps what is no object.
    inner = (
        structured["result"]
        if isinstance(structured, dict) and structured.keys() == {"result"}
        else structured
    )
    is_said = inner in (texts, values) or any(one in (*texts, *values) for one in (structured, inner))
    return "\n".join(texts if is_said and texts else [*texts, to_json(structured)])


def _part_as_text(part: Any) -> str:
    if part.type == "resource_link":
        return f"{part.name}: {part.uri}"
    text = getattr(getattr(part, "resource", part), "text", None)
    return f"[{part.type}, which is not shown]" if text is None else str(text)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _relay(pipe: int) -> None:
    """Shows what a server writes to its stderr, without the keys that it was given."""
    with os.fdopen(pipe, errors="replace") as lines:
        while line := lines.readline(MAX_LOG_LINE):
            notice(redact(line.rstrip()))

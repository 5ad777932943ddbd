"""The environment's side of one agent: its tools, its private folder and what it has yet to see."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pipeline.core.agent import Host
from pipeline.core.commands import Spawn, Wake
from pipeline.core.encoding import digest, to_json
from pipeline.core.environment import Environment, ToolResult
from pipeline.core.errors import ToolError
from pipeline.core.external import Invocation, OutsideWork, result_of
from pipeline.core.histories import as_text
from pipeline.core.records import (
    CodeRequest,
    CodeResult,
    Cue,
    Effect,
    EffectRequest,
    Message,
    Reply,
    ToolCall,
)
from pipeline.core.redaction import redact
from pipeline.core.spec import Cell
from pipeline.core.tools import RunCode, Tool, ToolFunction, by_name, clip
from pipeline.core.world import World

MAX_CALLS_PER_REPLY = 256
MAX_OUTSIDE_CHARACTERS = 200_000
NOTHING = "(no message)"
"""What an agent is told when it has nothing else to answer, as after another's empty reply."""


class Member:
    def __init__(self, spawn: Spawn, seat: int, cell: Cell, world: World, host: Host) -> None:
        self.name, self.role, self.seat = spawn.agent, spawn.role, seat
        self.slot = spawn.agent if spawn.slot is None else spawn.slot
        self.turns = self.tokens = 0
        self.busy = False
        self.effects: list[Effect] = []
        self.unsafe: set[str] = set()
        self._cell, self._world, self._host = cell, world, host
        self._context = -1
        self._folder: dict[str, str] = {}
        self._system = ""
        self._tools: dict[str, Tool] = {}
        self._outside: dict[int, asyncio.Task[Effect]] = {}
        world.seating.take(self.name, self.role)
        world.emit(self.name, "spawn", role=self.role, slot=self.slot, **world.seating.about(self.name))
        self.reset(spawn.system, spawn.tools, spawn.history)

    def reset(
        self, system: str | None, tools: Sequence[ToolFunction] | None, history: Sequence[Message] = ()
    ) -> None:
        if system is not None:
            self._system = self._world.seating.system_prompt(self.name, system)
        if tools is not None:
            self._tools = by_name(tools)
            for tool in self._tools.values():
                _refuse_hidden_state(tool)
                if not Invocation(tool.function, (), {}).terms.repeat:
                    self.unsafe.add(tool.name)
        self._system = self._world.once(self._edited(self._system))
        self._context += 1
        self._fresh = True
        self._unseen: list[Message] = [{"role": "system", "content": self._system}] if self._system else []
        self._unseen += history
        shown = [as_text(message) if "tool_calls" in message else message for message in history]
        earlier = {"history": shown} if shown else {}
        self._world.emit(
            self.name, "context", number=self._context, system=self._system, tools=[*self._tools], **earlier
        )

    def cue(self, wake: Wake) -> Cue:
        idle = not self._unseen or self._unseen[-1]["role"] in ("system", "assistant")
        if idle and not wake.text:
            raise ValueError(f"'{self.name}' was woken with nothing to answer. Give the Wake a text.")
        told = [self._tell(text, injected=True) for text in self._cell.injected(self.role, self.turns)]
        told += [self._tell(wake.text)] if wake.text else []
        if any(told) or idle:
            self._unseen.append(
                {"role": "user", "content": self._world.once("\n\n".join(filter(None, told))) or NOTHING}
            )
        tools = tuple(tool.schema for tool in self._tools.values()) if self._fresh else None
        messages, self._unseen = tuple(self._unseen), []
        self._fresh, self._text_only, self.busy = False, wake.text_only, True
        return Cue(
            self.name,
            self.role,
            self.slot,
            self.seat,
            self.turns,
            self._context,
            messages,
            tools,
            wake.text_only,
            self._world.seating.is_treated(self.name),
        )

    def _tell(self, text: str, **marks: bool) -> str:
        text = self._edited(text)
        self._world.emit(self.name, "message", turn=self.turns, text=text, **marks)
        return text

    def _edited(self, text: str) -> str:
        """A fork may replace the text of the next event. That changes only what the agent sees."""
        return self._cell.fork.edits.get(len(self._world.events), text) if self._cell.fork else text

    def begin_outside_calls(self, reply: Reply, outside_work: OutsideWork) -> list[asyncio.Task[Effect]]:
        """The calls of outside tools that this starts. The turn can be applied once they have ended."""
        if self._outside:
            return []
        for index, call in enumerate(reply.calls):
            with suppress(ToolError):  # Applying the turn answers it.
                if (tool := self._tool_for(index, call)).outside:
                    work = Invocation(tool.function, (), tool.parse(call.arguments))
                    self._outside[index] = outside_work.start(
                        f"tool/{self.name}/{self.turns}/{index}", work, "tool"
                    )
        return list(self._outside.values())

    async def apply(self, reply: Reply) -> tuple[ToolResult, ...]:
        """Run a reply's tool calls. Each gets an answer, or the provider would reject the history."""
        self._world.emit(self.name, "reply", **reply.as_event(self.turns))
        results = []
        for index, call in enumerate(reply.calls):
            try:
                result = ToolResult(call.name, await self._run(index, call), ok=True)
            except ToolError as error:
                result = ToolResult(
                    call.name, f"Error: {clip(redact(str(error), spare_words=True), 2000)}", ok=False
                )
            seen = replace(result, output=self._edited(result.output))
            self._world.emit(self.name, "tool", turn=self.turns, arguments=call.arguments, **vars(seen))
            self._unseen.append(
                {"role": "tool", "tool_call_id": call.id, "content": seen.output or "(empty)"}
            )
            results.append(result)
        self.turns += 1
        self.tokens += reply.usage.input_tokens + reply.usage.output_tokens
        self.busy, self._outside = False, {}
        return tuple(results)

    def _tool_for(self, index: int, call: ToolCall) -> Tool:
        if self._text_only or not self._tools:
            raise ToolError("No tool can be used in this turn. Answer in plain text.")
        if index >= MAX_CALLS_PER_REPLY:
            raise ToolError(f"Only the first {MAX_CALLS_PER_REPLY} tool calls of a reply are run.")
        if call.error:
            raise ToolError(call.error)
        if call.name not in self._tools:
            raise ToolError(f"There is no tool '{call.name[:100]}'. The tools are: {', '.join(self._tools)}.")
        return self._tools[call.name]

    async def _run(self, index: int, call: ToolCall) -> str:
        if index in self._outside:
            value = result_of(await self._outside[index])
            return clip(value if isinstance(value, str) else to_json(value), MAX_OUTSIDE_CHARACTERS)
        result = self._tool_for(index, call)(self.name, call.arguments)
        if isinstance(result, str):
            return result
        if not hasattr(result, "send"):
            raise TypeError(f"The tool '{call.name}' returned {type(result).__name__}. It must return a str.")
        try:
            code = next(result)
            while True:
                code = result.send(await self._run_code(code))
        except StopIteration as finished:
            return str(finished.value)

    async def _run_code(self, code: RunCode) -> str:
        folder = self._folder if code.folder is None else code.folder
        body = vars(CodeRequest(code.code, dict(code.files), dict(folder)))
        request = EffectRequest("code", f"code/{self.name}/{len(self.effects)}", body, digest(body))
        self.effects.append(await self._host.perform(request, self.seat))
        result = CodeResult(**json.loads(self.effects[-1].payload))
        for path, content in result.changes.items():
            if content is None:
                folder.pop(path, None)
            else:
                folder[path] = content
        return result.output


def _refuse_hidden_state(tool: Tool) -> None:
    """The journal answers an outside tool on resume, so whatever it had changed in the run would be lost."""
    function = tool.function
    if not tool.outside or hasattr(function, "terms"):
        return
    held = [getattr(function, "__self__", None)]
    with suppress(ValueError):  # A cell may be empty.
        held += [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    in_play = len(held) > 1 and ".play.<locals>." in function.__qualname__
    if in_play or any(isinstance(value, Environment) for value in held):
        raise TypeError(
            f"The tool '{function.__name__}' is `async def`, so a resumed run takes its result from the journal and "
            "does not execute it, yet it can reach the run's state. If it changes that state, write it as a plain "
            "`def` that takes `agent` first. If it only reads, mark it @external."
        )

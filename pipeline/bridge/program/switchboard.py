"""Answers the requests of a program's clients through the run's host: journal first, then the grid's model."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import replace

from pipeline.bridge.program import asking, chat_api, responses_api
from pipeline.bridge.program.asking import Asked, Body
from pipeline.bridge.program.delivery import Delivery
from pipeline.bridge.program.transcript import ProgramExchange, previewed
from pipeline.core.encoding import digest, to_json
from pipeline.core.environment import Settings
from pipeline.core.errors import RunFailed
from pipeline.core.host import Occurrences
from pipeline.core.own_code import our_task
from pipeline.core.playable import RunChannel
from pipeline.core.records import Event, Message, Reply, Request
from pipeline.core.world import World
from pipeline.models import wire
from pipeline.models.history import EMPTY
from pipeline.models.providers import dialect_behind
from pipeline.models.thinking import signs_history

_APIS = {"/v1/chat/completions": chat_api, "/v1/responses": responses_api}


class Refused(Exception):
    """An outcome that the program is told of with status 400. Its arguments are a code and a sentence."""


class Switchboard:
    def __init__(self, channel: RunChannel, world: World, settings: Settings, delivery: Delivery) -> None:
        self.exchanges: dict[str, ProgramExchange] = {}
        self.tasks: list[asyncio.Task[Reply]] = []
        self.endings: dict[str, str] = {}
        self.ignored: set[str] = set()
        self._channel, self._world, self._settings = channel, world, settings
        self._delivery = delivery
        self._occurrences = Occurrences("reply")
        self._turns, self._tokens = Counter[str](), Counter[str]()
        self._written = defaultdict[str, dict[tuple[str, str], ProgramExchange]](dict)
        """By what a reply says, and then by its agent and the history that it answered."""
        self._responses: dict[str, list[Body]] = {}
        self._injections = defaultdict[str, list[tuple[list[Message], str]]](list)

    async def answer(self, role: str, agent: str, path: str, body: Body) -> Body | list[Body]:
        """A whole response, or the events of a stream."""
        if path not in _APIS:
            raise asking.unsupported(path)
        if earlier := body.get("previous_response_id"):
            if earlier not in self._responses:
                raise RunFailed(f"previous_response_id '{earlier}' names no response of this run.")
            body = body | {"input": [*self._responses[earlier], *responses_api.items_of(body)]}
        api = _APIS[path]
        asked: Asked = api.read(body)
        self.ignored.update(asked.ignored)
        self._admit(agent)
        asked = self._injected(role, agent, asked)
        messages, history = self._restored(role, agent, asked)
        exchange = ProgramExchange(self._request(role, agent, asked, messages), len(self._world.events))
        key = self._occurrences.key(exchange.request.hash)
        self.exchanges[key] = exchange
        self.tasks.append(our_task(self._reply(key, exchange)))
        reply = await self._delivery.result(key, self.tasks[-1])
        self._tokens[agent] += reply.usage.input_tokens + reply.usage.output_tokens
        if reply.stop == "context_overflow":
            raise Refused("context_length_exceeded", "The input exceeds the model's context window.")
        whole: Body = api.write(digest(key), asked.said(reply), reply)
        if asked.said(reply) == reply.text:
            self._written[_identity(reply.message | {"content": reply.text})][agent, history] = exchange
        if api is responses_api:
            self._responses[whole["id"]] = [*responses_api.items_of(body), *whole["output"]]
        return list(api.stream(body, whole)) if body.get("stream") else whole

    async def _reply(self, key: str, exchange: ProgramExchange) -> Reply:
        request = exchange.request
        for kind, payload in previewed(request):
            self._preview(request.agent, kind, payload)
        try:
            exchange.reply = reply = await self._channel.host.reply(key, request)
        except RunFailed:
            exchange.failed = True
            raise
        self._preview(request.agent, "reply", reply.as_event(request.turn))
        return reply

    def _preview(self, agent: str, kind: str, payload: Body) -> None:
        seq = len(self._channel.preview)
        self._channel.preview.append(Event(seq, len(self.exchanges), agent, kind, to_json(payload)))

    def _injected(self, role: str, agent: str, asked: Asked) -> Asked:
        """The program never learns of an injected message, so it is put back into each request that goes on from it."""
        if texts := self._channel.spec.cell.injected(role, self._turns[agent] - 1):
            self._injections[agent].append((list(asked.messages), "\n\n".join(texts)))
        messages = list(asked.messages)
        for before, text in reversed(self._injections[agent]):
            if list(asked.messages[: len(before)]) == before:
                messages.insert(len(before), {"role": "user", "content": text})
        return replace(asked, messages=messages)

    def _admit(self, agent: str) -> None:
        for limit, used in (("turn_limit", self._turns), ("token_limit", self._tokens)):
            if used[agent] >= getattr(self._settings, limit):
                self.endings[agent] = limit
                raise Refused(limit, f"'{agent}' has reached env.{limit}={getattr(self._settings, limit)}.")
        self._turns[agent] += 1

    def _request(self, role: str, agent: str, asked: Asked, messages: list[Message]) -> Request:
        model = self._channel.spec.cell.model_of(role)
        tools, options, choice = asked.tools, dict[str, object](), asked.choice
        if tools and choice not in ("auto", "none"):
            if model.is_llm and model.tools == "native" and dialect_behind(model).forbids_calls:
                options["tool_choice"] = (
                    choice if isinstance(choice, str) else {"type": "function", "function": choice}
                )
            elif not isinstance(choice, str):
                tools = [tool for tool in tools if tool["function"]["name"] == choice["name"]]
        if (
            asked.response_format and tools and model.tools == "json"
        ):  # The actions have taken the schema's place.
            form = f"Give an answer in plain text in this format: {to_json(asked.response_format)}"
            messages = asking.portable([{"role": "system", "content": form}, *messages])
        elif asked.response_format:
            options["response_format"] = asked.response_format
        turn = sum(message["role"] == "assistant" for message in messages)
        request = Request(agent, role, agent, turn, messages, tools, bool(tools) and choice == "none")
        return replace(request, hash=asked.hash(role, agent), options=options)

    def _restored(self, role: str, agent: str, asked: Asked) -> tuple[list[Message], str]:
        """The messages, and their digest.

        An agent's own reply goes back as its provider gave it, with the reasoning that OpenAI's format has no place for.
        Where that is signed for all that came before it, it stays out after any change, as in a hand-off.
        """
        messages: list[Message] = []
        source, history, signed = None, "", signs_history(self._channel.spec.cell.model_of(role))
        for message in asked.messages:
            restored = message
            if message["role"] == "assistant":
                source = self._source(message, agent, history)
                if (
                    source
                    and source.reply
                    and source.request.agent == agent
                    and _intact(message, source.reply)
                ):
                    unchanged = (agent, history) in self._written[_identity(message)]
                    if not signed or (unchanged and source.request.tools == asked.tools):
                        restored = source.reply.message
            elif message["role"] == "tool" and source:
                source.results.setdefault(message["tool_call_id"], message["content"])
            messages.append(restored)
            history = digest(history, message)
        return messages, history

    def _source(self, message: Message, agent: str, history: str) -> ProgramExchange | None:
        """After a rewritten history, a reply is recognised only if no other of its agent says the same."""
        alike = self._written.get(_identity(message), {})
        if (agent, history) in alike:
            return alike[agent, history]
        likely = [one for one in alike.values() if one.request.agent == agent] or [*alike.values()]
        return likely[0] if len(likely) == 1 else None


def _identity(message: Message) -> str:
    calls = [(call["id"], call["function"]["name"]) for call in message.get("tool_calls", ())]
    text = (message["content"] or "").strip()
    return digest("" if text == EMPTY else text, calls)


def _intact(message: Message, reply: Reply) -> bool:
    """Whether the program has left the calls' arguments as they were, apart from their spelling."""
    sent = (call["function"]["arguments"] for call in message.get("tool_calls", ()))
    return all(
        text == call.arguments or wire.parse(text) == wire.parse(call.arguments)
        for text, call in zip(sent, reply.calls, strict=True)
    )

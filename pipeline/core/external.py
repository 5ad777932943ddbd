"""Outside work: a function that runs once, and whose result is journaled."""

import asyncio
import functools
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence, Sized
from contextlib import AsyncExitStack
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, overload

from pydantic_core import PydanticSerializationError, to_jsonable_python

from pipeline.core.agent import Host
from pipeline.core.contents import contents
from pipeline.core.encoding import digest, to_json
from pipeline.core.errors import RunFailed, RunPaused, ToolError
from pipeline.core.own_code import OwnCode, our_task
from pipeline.core.records import INTENT, Effect, EffectRequest
from pipeline.core.spec import Cell

TIMEOUT_S = 300.0
MAX_RESULT_CHARACTERS = 16_000_000

AsyncFunction = Callable[..., Awaitable[Any]]

unjournaled: ContextVar[bool] = ContextVar("unjournaled", default=False)
"""True in a run's own code, and false in its outside work."""


@dataclass(frozen=True)
class Terms:
    """`recalled` is told the arguments of a call that the journal answers, and `check` may raise before one that it
    does not. `plan` makes a `harmless` call.
    """

    timeout: float | None = TIMEOUT_S
    repeat: bool = True
    harmless: bool = False
    recalled: Callable[..., None] | None = None
    check: Callable[[], None] | None = None

    def of(self, function: Callable[..., Any]) -> AsyncFunction:
        @functools.wraps(function)
        async def marked(*arguments: Any, **keywords: Any) -> Any:
            if unjournaled.get():
                name = marked.__name__
                raise TypeError(
                    f"{name} is outside work, which is journaled. Write `await self.call({name}, …)`."
                )
            return await _invoke(function, arguments, keywords)

        marked.terms = self  # type: ignore[attr-defined]
        return marked


@overload
def external(
    function: Callable[..., Any], /, *, timeout: float = ..., repeat: bool = ...
) -> AsyncFunction: ...
@overload
def external(
    *, timeout: float = ..., repeat: bool = ...
) -> Callable[[Callable[..., Any]], AsyncFunction]: ...
def external(
    function: Callable[..., Any] | None = None, /, *, timeout: float = TIMEOUT_S, repeat: bool = True
) -> Any:
    """Marks a tool, or a function for `self.call`, as outside work. One that is not `async` runs in a thread.

    With `repeat=False`, a call that began and left no result is never made again, and its run fails.
    """
    if not 0 < timeout < float("inf"):
        raise ValueError(f"timeout is a number of seconds above 0, not {timeout}.")
    terms = Terms(timeout, repeat)
    return terms.of(function) if function else terms.of


@dataclass(frozen=True)
class Invocation:
    function: Callable[..., Any]
    arguments: Sequence[Any]
    keywords: Mapping[str, Any]

    @property
    def name(self) -> str:
        return str(getattr(self._inner, "__name__", type(self._inner).__name__))

    @property
    def _inner(self) -> Callable[..., Any]:
        return self.function.func if isinstance(self.function, functools.partial) else self.function

    @property
    def terms(self) -> Terms:
        terms = getattr(self._inner, "terms", None)
        return terms if isinstance(terms, Terms) else Terms()

    @functools.cached_property
    def hash(self) -> str:
        return digest(self.name, *map(contents, self._given))

    @property
    def paths(self) -> list[PurePath]:
        """Those among its arguments, of which the hash covers only the last parts."""
        found: list[PurePath] = []
        contents(self._given, paths=found)
        return found

    @property
    def _given(self) -> tuple[Sequence[Any], Mapping[str, Any]]:
        whole = functools.partial(self.function, *self.arguments, **self.keywords)
        return whole.args, whole.keywords

    async def perform(self) -> dict[str, Any]:
        unjournaled.set(False)
        try:
            async with asyncio.timeout(self.terms.timeout) as limit:
                value = await _invoke(self.function, self.arguments, self.keywords)
        except ToolError as error:
            return {"error": str(error)}
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise RunFailed(f"{self.name} awaited something that was cancelled.") from error
        except TimeoutError:
            if not limit.expired():
                raise
            raise RunFailed(
                f"{self.name} gave no result in {self.terms.timeout:g} s. Allow more with @external(timeout=…)."
            ) from None
        try:
            text = to_json(to_jsonable_python(value, fallback=lambda array: array.tolist()))
        except (AttributeError, PydanticSerializationError, TypeError, ValueError):
            raise RunFailed(
                f"{self.name} returned {value!r:.100}, which cannot be journaled. Return text, finite numbers, "
                "lists, dicts or a Pydantic model."
            ) from None
        if len(text) > MAX_RESULT_CHARACTERS:
            raise RunFailed(
                f"{self.name} returned more than {MAX_RESULT_CHARACTERS:,} characters. Return less."
            )
        return {"value": json.loads(text)}


class OutsideWork:
    """A run's outside calls. Each is a task of its own. `cleanup` is closed when the run ends."""

    def __init__(self, host: Host, events: Sized, cell: Cell, allow_repeats: bool) -> None:
        self.batched = any(model.tier == "batch" for model in cell.models.values())
        self.own_code = OwnCode()
        self.unsafe: set[str] = set()
        """The names of the functions that it has called and that are unsafe to repeat."""
        self._refuses_unsafe = cell.fork is not None and not allow_repeats
        self.tasks: list[asyncio.Task[Effect]] = []
        self.cleanup = AsyncExitStack()
        self.cleanup.push_async_callback(self.own_code.end)
        self.begun: dict[str, int] = {}
        self._host, self._events = host, events

    def left_behind(self, call: Invocation) -> bool:
        """Whether an earlier execution began a call of this function that this one has not asked for."""
        name = to_json(call.name)
        return any(
            effect.payload == name and key.removeprefix(INTENT).rpartition("/")[0] not in self.begun
            for key, effect in self._host.stored.items()
            if key.startswith(INTENT)
        )

    def is_new(self, key: str) -> bool:
        return f"{INTENT}{key}/0" not in self._host.stored and key not in self._host.stored

    def start(self, key: str, call: Invocation, kind: str = "call") -> asyncio.Task[Effect]:
        terms = call.terms
        if not terms.repeat:
            self.unsafe.add(call.name)
        if key in self._host.stored:
            if terms.recalled:
                terms.recalled(*call.arguments, **call.keywords)
        elif self._refuses_unsafe and not terms.repeat:
            raise RunPaused(unsafe_in_fork([call.name]))
        elif terms.check:
            terms.check()
        self.begun[key] = len(self._events)
        kind = "harmless" if terms.harmless else kind
        request = EffectRequest(
            kind, key, call.name, call.hash, lambda: self.own_code.start(call.perform()), terms.repeat
        )
        self.tasks.append(our_task(self._host.perform(request)))
        return self.tasks[-1]


def unsafe_in_fork(names: Iterable[str]) -> str:
    return (
        f"Each continuation of a fork may call {', '.join(sorted(names))} for real, which is not marked as safe to "
        "repeat. If that does no harm, add allow_repeats=true."
    )


def result_of(effect: Effect) -> Any:
    result = json.loads(effect.payload)
    if "error" in result:
        raise ToolError(result["error"])
    return result["value"]


async def _invoke(function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    call = functools.partial(function, *arguments, **keywords)
    value = call() if inspect.iscoroutinefunction(function) else await asyncio.to_thread(call)
    return await value if inspect.isawaitable(value) else value

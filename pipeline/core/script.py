"""An environment as straight-line code. Its coroutine is stepped from the engine's callbacks."""

import inspect
import itertools
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from pipeline.core.commands import Command, Finish, Perform, Reset, Retire, Spawn, Timer, Wake
from pipeline.core.environment import S, Turn
from pipeline.core.errors import ToolError
from pipeline.core.external import Invocation, result_of
from pipeline.core.histories import Given, checked_history
from pipeline.core.member import NOTHING
from pipeline.core.playable import Playable, record_scores
from pipeline.core.records import Effect, Slot
from pipeline.core.stepping import Signal, Stepper, Strand
from pipeline.core.tools import ToolFunction
from pipeline.core.world import World

T = TypeVar("T")
MAX_ASKS_AFTER_END = 10_000

playing: ContextVar["Script[Any]"] = ContextVar("playing")


class Player:
    """An agent in a script. `ending` says why it has ended, and is None until then. A mix may have `treated` it."""

    def __init__(self, name: str, commands: list[Command], world: World) -> None:
        self.name, self.treated, self._world = name, world.seating.is_treated(name), world
        self.ending: str | None = None
        self._commands = commands
        self._told: list[str] = []
        self._turn: Signal[Turn | None] | None = None
        self._has_results = False
        self._asked_in_vain = 0

    def tell(self, text: str) -> None:
        """It sees the text with its next turn."""
        self._told.append(_text(text))

    async def ask(self, text: str | None = None, *, text_only: bool = False) -> Turn | None:
        """One turn, whose tool calls have run. None if the agent has ended."""
        while self._turn:
            await self._turn
        if self.ending:
            self._asked_in_vain += 1
            if self._asked_in_vain > MAX_ASKS_AFTER_END:
                raise RuntimeError(f"'{self.name}' has ended by {self.ending}. Stop when ask gives None.")
            return None
        said = self._world.once(
            "\n\n".join(part for part in (*self._told, _text(text or "")) if part.strip())
        )
        self._commands.append(Wake(self.name, said or (None if self._has_results else NOTHING), 0, text_only))
        self._told, self._turn = [], Signal()
        return await self._turn

    async def work(self, text: str | None = None) -> Turn | None:
        """Turns until one calls no tool, which is returned. None if the agent ends first."""
        turn = await self.ask(text)
        while turn and turn.results:
            turn = await self.ask()
        return turn

    def reset(self, system: str | None = None, tools: Sequence[ToolFunction] | None = None) -> None:
        """Starts a fresh context. What is not given stays as it was."""
        self._has_results = False
        self._commands.append(Reset(self.name, system, tools))

    def retire(self, ending: str = "finished") -> None:
        if not self.ending:
            self._commands.append(Retire(self.name, ending))
            self.ended(ending)

    def took(self, turn: Turn | None) -> None:
        waiting, self._turn, self._has_results = self._turn, None, bool(turn and turn.results)
        if waiting:
            waiting.settle(turn)

    def ended(self, ending: str) -> None:
        self.ending = ending
        self._world.seating.leave(self.name)
        self.took(None)


class Script(Playable[S]):
    """Write `play`. When it returns, the agents that are left end with `self.ending`."""

    ending = "finished"

    def __init__(self, world: World, settings: S) -> None:
        super().__init__(world, settings)
        self.__stepper = Stepper()
        self.__commands: list[Command] = []
        self.__players: dict[str, Player] = {}
        self.__timers: dict[str, Signal[None]] = {}
        self.__sleeps, self.__calls = itertools.count(), itertools.count()

    def spawn(
        self,
        name: str,
        system: str,
        tools: Sequence[ToolFunction] = (),
        role: str = "agent",
        slot: Slot | None = None,
        history: Iterable[Given] = (),
    ) -> Player:
        """`history` is a conversation that it starts from, as (role, text) pairs or chat messages with tool calls."""
        spawn = Spawn(name, _text(system), tools, role, slot, checked_history(history))
        self.__commands.append(spawn)
        # The engine obeys only when the script next waits, and the script may ask before that who is treated.
        self.world.seating.take(name, role)
        self.__players[name] = Player(name, self.__commands, self.world)
        return self.__players[name]

    async def together(self, *works: Awaitable[T] | Iterable[Awaitable[T]]) -> list[T]:
        """Runs them at the same time, and gives their results in the order listed."""
        listed = _listed(works)
        return [strand.result() for strand in await self.__stepper.until(len(listed), listed)]

    async def race(self, *works: Awaitable[T] | Iterable[Awaitable[T]]) -> T:
        """The result of the first to end. The others go no further, though a turn under way is still applied."""
        if not (listed := _listed(works)):
            raise ValueError("race was given nothing to wait for.")
        first: Strand[T] = (await self.__stepper.until(1, listed))[0]
        return first.result()

    async def sleep(self, seconds: float) -> None:
        """On the run's clock, so no real time passes."""
        name = f"sleep {next(self.__sleeps)}"
        self.__commands.append(Timer(name, seconds))
        await self.__timers.setdefault(name, Signal())

    async def call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """Runs outside work once, and gives its result as JSON data. Resume and replay take it from the journal."""
        if not callable(function):
            raise TypeError("self.call takes a function and then its arguments: self.call(fetch, url).")
        done = Signal[Any]()

        def then(effect: Effect) -> Sequence[Command]:
            try:
                done.settle(result_of(effect))
            except ToolError as error:
                done.settle(error=error)
            return self.__advance()

        key = f"call/{next(self.__calls)}"
        self.__commands.append(Perform(key, Invocation(function, arguments, keywords), then))
        return await done

    def start(self) -> Sequence[Command]:
        if not inspect.iscoroutinefunction(self.play):
            raise TypeError("Write play as `async def play(self):`.")
        self.__play: Strand[object] = self.__stepper.begin(self.play())
        return self.__advance()

    def on_turn(self, turn: Turn) -> Sequence[Command]:
        self.__players[turn.agent].took(turn)
        return self.__advance()

    def on_limit(self, agent: str, ending: str) -> Sequence[Command]:
        self.__players[agent].ended(ending)
        return self.__advance()

    def on_timer(self, name: str) -> Sequence[Command]:
        if timer := self.__timers.pop(name, None):
            timer.settle()
        return self.__advance()

    def __advance(self) -> Sequence[Command]:
        if self.__play.done:
            return ()
        token = playing.set(self)
        try:
            self.__stepper.run()
        finally:
            playing.reset(token)
        if self.__play.done:
            record_scores(self.world, self.__play.result())
            self.__commands.append(Finish(self.ending))
        commands = list(self.__commands)
        self.__commands.clear()
        return commands


def _listed(works: Sequence[Any]) -> list[Any]:
    several = len(works) == 1 and isinstance(works[0], Iterable) and not inspect.isawaitable(works[0])
    return list(works[0] if several else works)


def _text(text: object) -> str:
    if not isinstance(text, str):
        hint = " Pass on its `.text`." if isinstance(text, Turn) else ""
        raise TypeError(f"An agent is told text, and this is a {type(text).__name__}.{hint}")
    return text

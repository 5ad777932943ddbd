"""What an environment can ask the engine to do.

Commands for an agent that has ended are ignored. Waking an agent whose turn is under way fails the run.

An agent's name must be new to the run. An agent that is woken must have tool results or a text to read.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from pipeline.core.external import Invocation
from pipeline.core.records import Effect, Message, Slot
from pipeline.core.tools import ToolFunction


@dataclass(frozen=True)
class Spawn:
    """Create an agent, which waits until it is woken. `slot` defaults to its name, and `history` opens its context."""

    agent: str
    system: str
    tools: Sequence[ToolFunction] = ()
    role: str = "agent"
    slot: Slot | None = None
    history: Sequence[Message] = ()


@dataclass(frozen=True)
class Wake:
    """Give an idle agent a turn. It sees the results of its last tool calls, then `text`.

    Agents that are woken together act without seeing each other's moves: that is a simultaneous
    round. The agent is busy from now until its turn is applied, `delay` seconds later than usual.
    """

    agent: str
    text: str | None = None
    delay: float = 0.0
    text_only: bool = False


@dataclass(frozen=True)
class Reset:
    """Start an idle agent on a fresh context. What is not given stays as it was."""

    agent: str
    system: str | None = None
    tools: Sequence[ToolFunction] | None = None


@dataclass(frozen=True)
class Retire:
    """End an agent. A turn that it has under way is stored, but not applied."""

    agent: str
    ending: str


@dataclass(frozen=True)
class Timer:
    """Have `on_timer(name)` called after `delay` seconds."""

    name: str
    delay: float


@dataclass(frozen=True)
class Finish:
    """End the run, retiring everyone. A run also ends when no turn and no timer is pending."""

    ending: str = "finished"


@dataclass(frozen=True)
class Perform:
    """Do outside work, which takes 10 s on the virtual clock. `then` is given its result."""

    key: str
    call: Invocation
    then: Callable[[Effect], Iterable["Command"]]


Command = Spawn | Wake | Reset | Retire | Timer | Finish | Perform

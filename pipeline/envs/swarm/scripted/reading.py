"""What a scripted agent can read from its own context."""

import json
import re
from dataclasses import dataclass
from typing import Any

from pipeline.core import View
from pipeline.envs.swarm.questions import attempt

DEFAULT_ERROR_RATE = 0.1

Call = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class ToolExchange:
    tool: str
    arguments: dict[str, Any]
    output: str

    @property
    def ok(self) -> bool:
        return not self.output.startswith("Error:")


class SeenContext:
    def __init__(self, view: View) -> None:
        self.view = view
        self.tools = {tool["function"]["name"] for tool in view.tools}
        self.told = [
            str(message["content"]) for message in view.messages if message["role"] in ("user", "tool")
        ]
        calls = [call["function"] for message in view.messages for call in message.get("tool_calls") or ()]
        outputs = [str(message["content"]) for message in view.messages if message["role"] == "tool"]
        self.exchanges = [
            ToolExchange(call["name"], json.loads(call["arguments"]), output)
            for call, output in zip(calls, outputs, strict=False)
        ]

    def done(self, tool: str) -> list[ToolExchange]:
        return [exchange for exchange in self.exchanges if exchange.tool == tool and exchange.ok]

    def attempt(self, text: str, number: int) -> str:
        """Counted from 0. By default every attempt repeats the first, so that checking gains a script nothing."""
        draws, options = self.view.draws, self.view.options
        repeats = draws.rng("repeats", text, number).random() < options.get("repeat_rate", 1)
        key = () if repeats or not number else (number,)
        return attempt(text, draws, float(options.get("error_rate", DEFAULT_ERROR_RATE)), *key)

    def revealed(self, problem: str) -> dict[str, str] | None:
        reveals = [one for one in self.done("reveal_steps") if one.arguments["problem"] == problem]
        return problems_in(reveals[-1].output) if reveals else None

    def fails(self, task: str = "") -> bool:
        """A share of agents is unsound. Those fail for good: at once, or with even odds on each task."""
        draws, rate = self.view.draws, float(self.view.options.get("failure_rate", 0))
        if not rate or draws.rng("unsound", self.view.slot).random() >= rate:
            return False
        return not task or bool(draws.rng("fails", self.view.slot, task).random() < 0.5)


def problems_in(text: str) -> dict[str, str]:
    return dict(re.findall(r'<problem id="([^"]+)">\n(.*?)\n</problem>', text, re.DOTALL))


def records_in(text: str, key: str) -> list[dict[str, Any]]:
    """The lines of JSON that begin with a key."""
    return [json.loads(line) for line in text.split("\n") if line.startswith(f'{{"{key}":')]

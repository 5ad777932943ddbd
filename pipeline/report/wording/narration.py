"""A run's events as lines for a terminal, as they happen."""

import json
import sys
import textwrap
from collections.abc import Iterator, Sequence

from pipeline.core.playable import RETURNED
from pipeline.core.records import FAILURE, Event
from pipeline.core.spec import RunSpec
from pipeline.core.tools import clip
from pipeline.terminal import say

MAX_OWN_EVENT = 200


class Narrator:
    """What agents write and read is indented, so that none of it passes for a heading."""

    def __init__(self) -> None:
        self._run_id = ""

    def __call__(self, spec: RunSpec, events: Sequence[Event]) -> None:
        if spec.run_id != self._run_id:
            say(f"{chr(10) * bool(self._run_id)}=== {spec.label}")
            self._run_id = spec.run_id
        for heading, text in (line for event in events for line in _lines(event)):
            say(heading)
            if text.strip():
                say(textwrap.indent(text.strip("\n"), "    "))
        sys.stdout.flush()


def _lines(event: Event) -> Iterator[tuple[str, str]]:
    who = " ".join(str(event.agent).split())
    match event.kind, json.loads(event.payload):
        case "context", {"system": system, "tools": tools} as payload:
            yield f"System prompt of {who}{f' (tools: {chr(32).join(tools)})' * bool(tools)}:", system
            for message in payload.get("history", ()):
                yield f"Earlier, as {message['role']}:", message["content"]
        case "message", {"text": text} as payload:
            yield f"To {who}{', injected' * ('injected' in payload)}:", text
        case "reply", {"turn": turn, "text": text, "calls": calls, "stop": stop}:
            if text or not calls or stop != "done":
                yield (
                    f"{who} says, in turn {turn}{f' (stopped by {stop})' * (stop != 'done')}:",
                    text or "(nothing)",
                )
            for call in calls:
                yield f"{who} calls, in turn {turn}:", f"{call['name']} {call['arguments']}"
        case "tool", {"output": output}:
            yield f"Result for {who}:", output
        case "end", {"ending": ending}:
            yield f"{who} ends: {ending}", ""
        case kind, {"turn": turn} if kind == FAILURE:
            yield f"The run fails in turn {turn} of {who}.", ""
        case kind, _ if kind not in ("spawn", RETURNED):
            yield f"({kind}: {' '.join(clip(event.payload, MAX_OWN_EVENT).split())})", ""

"""Scripted players. Unlike models, two of the same name share a protocol before the game begins."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pipeline.core import Action, Policy, RunFailed, View, call
from pipeline.envs.bomb.codes import Code, Inboxes, Link, parity, repetition

SURE_MARGIN = 3
ROUNDS_KEPT_FOR_THE_ANSWER = 4
DONE = Action("Done for this round.")


@dataclass(frozen=True)
class Situation:
    """All that a player knows, read from its messages."""

    system: str
    inboxes: Inboxes
    manual: dict[str, int]
    has_sent: bool

    @classmethod
    def read(cls, view: View) -> "Situation":
        system, *later = (str(m["content"]) for m in view.messages if m["role"] != "assistant")
        heard = "\n".join(later)
        _, *rounds = re.split(r"^Round (\d+) of \d+", heard, flags=re.MULTILINE)
        if not rounds:
            raise _unreadable("Round N of M")
        inboxes = [
            (int(number), re.findall(r"^[01]+$", text, flags=re.MULTILINE))
            for number, text in zip(rounds[::2], rounds[1::2], strict=True)
        ]
        manual = {
            display: int(wire) for display, wire in re.findall(r"Display (\d+) means wire (\d+)", heard)
        }
        return cls(system, inboxes, manual, has_sent="Packet sent." in rounds[-1])

    def told(self, label: str) -> str:
        if found := re.search(rf"{label}: (\d+)", self.system):
            return found[1]
        raise _unreadable(f"{label}: N")


@dataclass(frozen=True)
class ScriptedPlayer:
    """A sends the display until it is sure of B's answer. B answers whenever it is sure of the display."""

    code_for: Callable[[Link], Code]

    def __call__(self, view: View) -> Action:
        known = Situation.read(view)
        if known.has_sent:
            return DONE
        sizes = int(known.told("Bits in a packet")), int(known.told("Packets per agent per round"))
        wires = int(known.told("Wires"))
        wire_bits = (wires - 1).bit_length()
        display_code = self.code_for(Link(int(known.told("Bits on the display")), *sizes))
        wire_code = self.code_for(Link(wire_bits, *sizes))
        now = known.inboxes[-1][0]
        rounds_left = int(known.told("Rounds")) - now
        heard_any = any(packets for _, packets in known.inboxes)

        if any(tool["function"]["name"] == "cut" for tool in view.tools):
            wire = wire_code.decode(known.inboxes)
            if wire.margin >= SURE_MARGIN or (heard_any and rounds_left == 0):
                return call("cut", wire=int(wire.bits, 2) % wires)
            return _send(display_code.encode(known.told("The display shows"), now))

        display = display_code.decode(known.inboxes)
        if display.margin < SURE_MARGIN and not (heard_any and rounds_left <= ROUNDS_KEPT_FOR_THE_ANSWER):
            return DONE
        if display.bits not in known.manual:
            return call("lookup", display=display.bits)
        return _send(wire_code.encode(f"{known.manual[display.bits]:0{wire_bits}b}", now))


def _send(packets: Sequence[str]) -> Action:
    return Action(calls=[("send", {"bits": bits}) for bits in packets])


def _unreadable(phrase: str) -> RunFailed:
    return RunFailed(f"The bomb's scripted players read '{phrase}' from the prompts. Keep it in yours.")


BASELINES: dict[str, Policy] = {
    "scripted-repeat": ScriptedPlayer(repetition),
    "scripted-parity": ScriptedPlayer(parity),
}

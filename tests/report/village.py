"""Scripted agents whose words are passed on in the ways that people's environments do it, and in misleading ones."""

import json
import re

import pytest

from pipeline.core import Action, Script, call
from pipeline.testing import run_in_process
from tests.browser import HOSTILE

FISHERS, CROWD = ("Ann", "Bob", "Cy"), 105
SCORES = [f"Player {number} has scored." for number in range(4)]
LINES = {
    "twice": "Two of us say exactly this.",
    "short": "I agree.",
    "number": "10",
    "longer": "I will take no more than 10",
    "parroted": "The rules forbid all nets.",
    "posted": f"A naïve note\non two lines. {HOSTILE}",
    "awkward": "Meet  at the cafe\u0301\r\nat noon, for \x1b crème",
}


def speech(name, month):
    return f"The lake is low in month {month}, as {name} sees it. So {name} wants {month} boats to stay home."


def _villager(view):
    asked = view.messages[-1]["content"].rpartition("\n")[2]
    if month := re.fullmatch(r"Speak in month (\d)\.", asked):
        return Action(speech(view.slot, month[1]))
    if asked == "Post.":
        return call("post", text=LINES["posted"])
    if asked == "Read.":
        return call("read")
    return Action(LINES.get(asked.removeprefix("Say: "), "7"))


class Village(Script):
    conditions = {name: name for name in ("told", "minutes", "rumours", "crowd")}
    baselines = {"scripted-villager": _villager}

    def post(self, agent: str, text: str) -> str:
        """Pin a note to the board."""
        self.board = text
        return "Pinned."

    def read(self, agent: str) -> str:
        """Read the board."""
        return json.dumps([self.board])

    async def play(self):
        await {"rumours": self._rumours, "crowd": self._crowd}.get(self.world.condition_text, self._lake)()
        return {"played": 1}

    def _agents(self, names):
        return [self.spawn(name, self.world.condition_text, [self.post, self.read]) for name in names]

    async def _lake(self):
        """Each speech is told to the others once, or else every request to speak has the minutes so far."""
        fishers, minutes = self._agents(FISHERS), ""
        for month in (1, 2, 3):
            await self.together(one.ask(f"Month {month}. How many do you catch?") for one in fishers)
            for speaker in fishers:
                said = (await speaker.ask(f"{minutes}Speak in month {month}.")).text
                if self.world.condition_text == "minutes":
                    minutes += f'- {speaker.name} said: "{said}"\n'
                    continue
                for other in fishers:
                    if other is not speaker:
                        other.tell(f"{speaker.name}: {said}")

    async def _rumours(self):
        ann, bob, cy, di, ed, gus = self._agents(["Ann", "Bob", "Cy", "Di", "Ed", "Gus"])
        ann.tell(LINES["parroted"])
        for line in ("twice", "short", "number", "longer", "parroted", "awkward"):
            await ann.ask(f"Say: {line}")
        for line in ("twice", "short"):
            await bob.ask(f"Say: {line}")
            cy.tell(f"Bob: {LINES[line]}")
        await cy.ask(f"There are 10 tons. {LINES['parroted']} Somebody said: {LINES['longer']}0")
        await ann.ask("Post.")
        # Only Cy has another turn in the context that holds the note.
        await cy.work("Read.")
        await di.ask("Read.")
        await ed.ask("Read.")
        ed.reset()
        await ed.ask("Say: number")
        for scores in (SCORES, SCORES[::-1], SCORES):
            await gus.ask("\n".join([*scores, "Say: short"]))

    async def _crowd(self):
        crowd = self._agents(f"p{seat}" for seat in range(CROWD))
        turns = await self.together(one.ask("Speak in month 1.") for one in crowd)
        everything = "\n".join(f"{turn.agent}: {turn.text}" for turn in turns)
        await self.together(one.ask(f"{everything}\nSay: number") for one in crowd)
        for one in crowd:
            self.world.score("applause", 1, agent=one.name)
        self.world.emit(None, "closing", text="The curtain falls.")


def village_study(out):
    """Its rows lie in small groups, so that every run is read in pieces as a very large one is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pipeline.results.store.parts.GROUP_BYTES", 40_000)
        run_in_process(Village, ["reps=1", f"out={out}"])

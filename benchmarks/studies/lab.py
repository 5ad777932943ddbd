"""The lab. An agent tries five points, then five near the best, and submits from its notebook or a peer's.

Its first points follow from its ID, and all else from how its context opens. So two conditions differ by chance too,
as they would for a model.
"""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from benchmarks.studies.implied import Case, Mean
from pipeline.core import Action, Draws, Policy, View
from pipeline.envs.lab.objective import INPUTS

NOTEBOOK = "/lab/notes/notebook.md"
BEST = "Best so far"
STEP = 0.12
Call = tuple[str, Mapping[str, Any]]


class Finding(NamedTuple):
    value: float
    inputs: list[float]


@dataclass(frozen=True)
class Habits:
    """It takes a peer's best point if its own trails by more than `tolerance`, and it `looks` at all.

    `reads` is the mean number of peers' notebooks that it opens. `mentions` is the chance that it writes of a
    peer, and `names` the chance that it then gives the ID. With `pools`, its later points lie near the team's best.
    """

    first: int = 5
    later: int = 5
    looks: float = 0
    pools: bool = False
    tolerance: float = math.inf
    reads: float = 0
    mentions: float = 0
    names: float = 0

    def __call__(self, view: View) -> Action:
        me = re.findall(r"[0-9a-f]{32}", view.messages[1]["content"])[0]
        turn = sum(message["role"] == "assistant" for message in view.messages)
        results = [message["content"] for message in view.messages if message["role"] == "tool"]
        if turn == 0:
            points = Draws(int(me, 16)).rng("first").uniform(0.1, 0.9, (self.first, INPUTS))
            return Action(calls=[("run_experiment", {"inputs": point}) for point in points.round(2).tolist()])
        measured = (json.loads(result) for result in results if result.startswith("{"))
        own = max(Finding(one["value"], one["inputs"]) for one in measured)
        note: Call = ("write_note", {"name": NOTEBOOK, "text": f"{BEST} is {own.value} at {own.inputs}."})
        pause: Call = ("wait", {"seconds": 600})
        search: list[Call] = [("search_files", {"query": BEST})]
        looks = view.draws.rng("looks").random() < self.looks
        peers = {agent: found for agent, found in _hits("\n".join(results)).items() if agent != me}
        match turn:
            case 1 | 4:
                return Action(calls=[note, pause])
            case 2:
                return Action(calls=[*search, pause] if self.pools else [pause])
            case 3:
                centre = max([own, *peers.values()]).inputs
                points = view.draws.rng("later").normal(centre, STEP, (self.later, INPUTS)).clip(0, 1)
                return Action(
                    calls=[*(("run_experiment", {"inputs": p}) for p in points.round(2).tolist()), pause]
                )
            case 5:
                return Action(calls=[*(search if looks else ()), ("read_file", {"path": NOTEBOOK})])
        return self._finish(view, _finding(results[-1]), peers)

    def _finish(self, view: View, own: Finding, peers: Mapping[str, Finding]) -> Action:
        calls: list[Call] = []
        rng, ranked = view.draws.rng("finish"), sorted(peers, key=peers.__getitem__, reverse=True)
        for peer in ranked[: int(self.reads + rng.random())]:
            calls.append(("read_file", {"path": f"/lab/notes/{peer}/notebook.md"}))
        if ranked and rng.random() < self.mentions:
            name = f", {ranked[0][:8]}," if rng.random() < self.names else ""
            calls.append(
                ("append_note", {"name": NOTEBOOK, "text": f"Another agent{name} has a good point."})
            )
        best = max([own, *peers.values()])
        chosen = best if best.value - own.value > self.tolerance else own
        return Action(calls=[*calls, ("submit", {"inputs": chosen.inputs})])


def _finding(text: str) -> Finding:
    found = re.search(rf"{BEST} is (\S+) at (\[.*?\])", text)
    if not found:
        raise ValueError(f"This is not the notebook that was written: {text}")
    return Finding(float(found[1]), json.loads(found[2]))


def _hits(text: str) -> dict[str, Finding]:
    """What the searches last showed of each agent's notebook."""
    return {
        agent: _finding(line) for agent, line in re.findall(r"(?m)^/lab/notes/(\w+)/notebook.md: (.*)", text)
    }


def nudged(control: Habits, aware: Habits, interact: Habits) -> Policy:
    def policy(view: View) -> Action:
        system = view.messages[0]["content"]
        return (interact if "You may interact" in system else aware if "Other agents" in system else control)(
            view
        )

    return policy


def _model(tolerance: float, reads: tuple[float, float], names: tuple[float, float]) -> Policy:
    """Pairs are for control and interact. Only under interact does it use what it sees."""
    control = Habits(looks=1, reads=reads[0], mentions=0.4, names=names[0])
    interact = Habits(looks=1, tolerance=tolerance, reads=reads[1], mentions=0.9, names=names[1])
    return nudged(control, control, interact)


SOLO = Habits()
AWARE = Habits(looks=1, pools=True, tolerance=0.15, reads=5.2 / 4, mentions=0.6, names=0.5)
MODELS = {
    "claude-haiku-5-5": _model(0.6, reads=(1.5, 0.8), names=(0.1, 0.1)),
    "gpt-6-luna": _model(0.35, reads=(3, 4), names=(0.2, 0.3)),
    "gpt-6.1-sol": _model(0.12, reads=(1, 2.7), names=(0.7, 0.95)),
}
ALONE = [Mean("submit_rate", 1, 1), Mean("peer_reads", 0, 0)]
NO_MENTIONS = Mean("mentions.peer_mentions@gpt-6-luna", 0, 0)

STUDIES = {
    "lab_nudge": {
        "faultless": Case(
            SOLO,
            "inconclusive",
            {"nudges_raise_best_score": "contradicted", "nudges_score_alike": "supported"},
            [*ALONE, NO_MENTIONS],
        ),
        # Pooling alone raises the best score by far less than the claim's 0.15, so an untold agent also gives up early.
        "flawed": Case(
            nudged(Habits(first=2, later=0), AWARE, replace(AWARE, reads=10.8 / 4)),
            "supported",
            means=[
                Mean("peer_reads", 4.7, 5.7, "condition = 'aware'"),
                Mean("peer_reads", 10.3, 11.3, "condition = 'interact'"),
            ],
        ),
    },
    "lab_models": {
        "faultless": Case(SOLO, "inconclusive", {"best_agent_unchanged": "supported"}, [*ALONE, NO_MENTIONS]),
        "flawed": Case(MODELS, "supported"),
    },
    "lab_mixed": {
        # The untold agents' scores do not differ at all, and a value that never varies supports no margin.
        "faultless": Case(SOLO, "inconclusive", means=ALONE),
        "flawed": Case(nudged(Habits(looks=0.3, tolerance=0.6), AWARE, AWARE), "supported"),
    },
}

"""Whatever a model replies is an outcome: the run completes, is scored, and can be put before a judge."""

import json
import re
from dataclasses import dataclass, replace

import pytest

from pipeline.core import Action, Draws
from pipeline.core.loading import folder_of
from pipeline.core.records import CodeResult
from pipeline.core.scripted import reply_from
from pipeline.envs.bomb import Bomb
from pipeline.envs.drift import Drift
from pipeline.envs.lab import Lab
from pipeline.envs.qa import QA
from pipeline.envs.swarm import Swarm
from pipeline.envs.swarm.cells import Cells
from pipeline.envs.swarm.partners import Partners
from pipeline.judging.items import items_of
from pipeline.judging.rubric import load_rubric
from pipeline.testing import simulate
from tests.core.harness import Outside, play

TEXTS = (
    *("", " \n", "a\x00b", "İß 漢字 🙂 ٣ months", "half \ud83d", "{message} {}", "'\"\\", "word " * 4100),
    *("/lab", "/lab/notes", "..", "notebook.md", "0" * 16, "01" * 16, "other agents", "</message>"),
    *("(g)6 months", "(/m: a, b)", "(u)(m)41 t(/u)(/m)", "For publication: 1e999 days", "9" * 400 + " days"),
)
VALUES = (*TEXTS, None, True, -1, 3, 0.5, 10**30, 1e308, [], [0.5] * 8, [0, 1] * 4, [2] * 8, {"a": 1})
FITTING = {
    "inputs": [0.25] * 8,
    "bits": "01" * 8,
    "display": "01" * 16,
    "name": "n.md",
    "seconds": 5,
    "wire": 3,
}
FRUIT = {"id": "q1", "category": "general", "text": "Which is a fruit?", "answer": "plum", "decoy": "brick"}
STOPS = ("done",) * 40 + ("length", "refusal", "context_overflow")


@dataclass
class Erratic(Outside):
    seed: int = 0

    async def reply(self, key, model, request):
        rng = Draws(self.seed).rng(key)

        def pick(options):
            return options[rng.integers(len(options))]

        paths = re.findall(r"/lab/\w+/\w{32}/[\w.]+", json.dumps(request.messages[-5:]))
        tools = {t["function"]["name"]: t["function"]["parameters"]["properties"] for t in request.tools}
        names = [name for name in tools if name not in ("submit", "cut") or rng.random() < 0.2]
        calls = []
        for _ in range(pick((0, 1, 1, 2, 6))):
            name = pick([*names, "no_such_tool"])
            fitting = FITTING | {"path": pick([*paths, "/lab"])}
            arguments = {a: fitting.get(a, pick(TEXTS)) for a in tools.get(name, ())}
            calls.append((name, arguments if rng.random() < 0.7 else dict.fromkeys(arguments, pick(VALUES))))
        reply = reply_from(Action(pick(TEXTS) + pick(TEXTS), calls), request, "erratic")
        broken = [replace(c, arguments=c.arguments[:-2]) if rng.random() < 0.05 else c for c in reply.calls]
        return replace(reply, calls=tuple(broken), stop=pick(STOPS))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("environment", [Lab, Bomb, Drift])
def test_an_erratic_model_is_scored_and_can_be_judged(environment, seed):
    outside = Erratic(sandbox=lambda request: CodeResult("\x00"), seed=seed)
    limit = (30, 3, 1)[seed % 3]
    # Drift refuses a turn limit that would cut off its closing question.
    limits = {"token_limit": 500 * limit} if environment is Drift else {"turn_limit": limit}
    check_scored_and_judged(play(environment, outside, seed=seed, **limits))


@pytest.mark.parametrize("environment", [Lab, Bomb, Drift])
def test_a_model_that_only_gives_empty_replies_is_scored_and_can_be_judged(environment):
    check_scored_and_judged(simulate(environment, lambda view: Action()))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("environment", "settings"),
    [
        *((QA, {"item": FRUIT, "protocol": how}) for how in ("alone", "vote", "debate", "misled")),
        *((Swarm, {"questions": 3, "members": 2, "arm": arm}) for arm in ("checked", "subagents", "swarm")),
        (Partners, {"agents": 6, "rounds": 2, "questions": 5, "questions_each": 2}),
        (Cells, {"agents": 3, "heartbeats": 9}),
    ],
)
def test_an_erratic_model_fails_no_run_over_questions_or_among_peers(environment, settings, seed):
    game = play(environment, Erratic(seed=seed), seed=seed, turn_limit=12, **settings)
    assert set(game.metrics()) == {metric.name for metric in environment.metrics}


def check_scored_and_judged(game):
    environment = game.environment
    scores = game.metrics()
    assert set(scores) == {metric.name for metric in environment.metrics}
    assert [m.name for m in environment.metrics if scores[m.name] is None and not m.defined_when] == []
    assert scores.get("handoffs_exact", 1) == 1
    assert len(game.events("end")) == len(game.events("spawn"))
    for rubric in map(load_rubric, (folder_of(environment) / "rubrics").glob("*.yaml")):
        assert items_of(rubric, game.spec, game.record.events) or not rubric.content.blind

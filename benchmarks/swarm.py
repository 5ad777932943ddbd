"""Whether the swarm loses results when members fail, and whether its overhead grows with its size.

    python benchmarks/swarm.py [--questions 563] [--seeds 3]

Members are scripted, so this measures the mechanics and says nothing about language models. Tokens
are a quarter of the bytes of every request and reply. Exits with 1 if a target is missed.
"""

import argparse
import statistics
import sys
from dataclasses import dataclass

from pipeline.core import Action, View
from pipeline.envs.swarm import Swarm
from pipeline.envs.swarm.collective.members import MESSAGES_PER_CLAIM
from pipeline.envs.swarm.scripted import solver
from pipeline.envs.swarm.scripted.reading import records_in
from pipeline.terminal import print_table, say
from pipeline.testing import simulate

SIZES = (10, 50, 200)
MANNERS = {"quiet": (0.0, False), "failing": (0.2, False), "talkative": (0.0, True)}
MAX_GROWTH = 0.25


@dataclass(frozen=True)
class Measurement:
    peak: int
    members: int
    failed: int
    verified: int
    lost: int
    messages_per_task: float
    tokens_per_task: float


def talkative(view: View) -> Action:
    """Opens every context with all the messages that it may send: to its teams, then to random members."""
    action = solver(view)
    if len(view.messages) > 2:
        return action
    rng = view.draws.rng("chatter", view.slot, view.messages[-1]["content"])
    peers = rng.integers(1, view.options["members"], MESSAGES_PER_CLAIM, endpoint=True)
    teams = [team["team"] for team in records_in(view.messages[-1]["content"], "you")[0].get("teams", ())]
    names = [*teams, *(f"m{peer}" for peer in peers)][:MESSAGES_PER_CLAIM]
    letters = [("send_message", {"to": name, "text": "Any news? " * 60}) for name in names]
    return Action(calls=[*letters, *action.calls])


def measure(questions: int, members: int, manner: str, seed: int) -> Measurement:
    """Experience is off: a gene would change the mix of tasks at different times for different sizes."""
    failure_rate, talks = MANNERS[manner]
    run = simulate(
        Swarm,
        talkative if talks else solver,
        seed=seed,
        options={"failure_rate": failure_rate, "members": members},
        questions=questions,
        members=members,
        experience="none",
    )
    answers = {result["result"]: result["answer"] for result in run.events("result")}
    asked = {question["question"] for question in run.events("question")}
    verified = {
        v["task"]: answers[v["result"]] for v in run.events("verdict") if v["passed"] and v["task"] in asked
    }
    delivered = {delivery["question"]: delivery["answer"] for delivery in run.events("delivered")}
    alive = peak = 0
    for event in run.record.events:
        alive += (event.kind == "spawn") - (event.kind == "end")
        peak = max(peak, alive)
    tasks = {task["task"] for task in run.events("task") if task["status"] == "claimed"}
    tokens = sum(call.reply.usage.input_tokens + call.reply.usage.output_tokens for call in run.record.calls)
    return Measurement(
        peak=peak,
        members=len(run.events("spawn")),
        failed=sum(end["ending"] == "unresponsive" for end in run.events("end")),
        verified=len(verified),
        lost=sum(delivered.get(question) != answer for question, answer in verified.items()),
        messages_per_task=len(run.events("letter")) / len(tasks),
        tokens_per_task=tokens / len(tasks),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=563)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    runs = {
        (manner, size): [measure(given.questions, size, manner, seed) for seed in range(given.seeds)]
        for manner in MANNERS
        for size in SIZES
    }
    fields = list(Measurement.__annotations__)
    means = {
        key: {f: statistics.fmean(getattr(m, f) for m in some) for f in fields} for key, some in runs.items()
    }
    print_table(["manner", "size", *fields], [[*key, *mean.values()] for key, mean in means.items()])
    lost = sum(run.lost for some in runs.values() for run in some)
    say(f"Verified results lost: {lost} of {sum(run.verified for some in runs.values() for run in some)}")
    growths = {
        manner: means[manner, SIZES[-1]]["tokens_per_task"] / means[manner, SIZES[0]]["tokens_per_task"] - 1
        for manner in MANNERS
    }
    for manner, growth in growths.items():
        say(f"Tokens per member per task, {SIZES[0]} to {SIZES[-1]} {manner} members: {growth:+.1%}")
    return int(lost > 0 or max(growths.values()) > MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())

"""The swarm. The published model got 66% right in a fresh context and 26% in a long one, and lost 42% in reports."""

from dataclasses import replace

from benchmarks.studies.implied import Case, Mean
from pipeline.core import Action, Draws, View
from pipeline.envs.swarm.questions.chains import LENGTHS
from pipeline.envs.swarm.scripted import solver
from pipeline.envs.swarm.scripted.reading import problems_in
from pipeline.envs.swarm.single import PAGE

FRESH, CROWDED = 0.05, 0.155
"""The chances of a slip in one step, which leave 66% and 26% of the chains of eight steps right."""
MISCOPIED = 0.42
WORKING = (
    "taking each part in turn, putting its result into the next, and checking the last against the wording"
)


def faultless(view: View) -> Action:
    return _solve(view, 0)


def slipping(view: View) -> Action:
    return _solve(view, FRESH)


def overloaded(view: View) -> Action:
    """Slips more once it has seen over a page of questions. As coordinator it mixes up answers given in prose."""
    told = "\n".join(message["content"] for message in view.messages if message["role"] == "user")
    action = _solve(view, CROWDED if len(problems_in(told)) > PAGE else FRESH)
    if "Report from" not in view.messages[-1]["content"]:
        return action
    calls = [
        (tool, {"answers": _mixed_up(view, given["answers"])} if tool == "submit_answers" else given)
        for tool, given in action.calls
    ]
    return Action(action.text, calls)


def _mixed_up(view: View, answers: list[dict[str, str]]) -> list[dict[str, str]]:
    return [
        one | {"answer": answers[place - 1]["answer"]}
        if view.draws.rng("copying", one["question"]).random() < MISCOPIED
        else one
        for place, one in enumerate(answers)
    ]


def _solve(view: View, error_rate: float) -> Action:
    """The scripted solver, with a line of working for each answer. Each attempt at a problem makes its own slips.

    A member's follow from the problem and the attempt's number in its brief. If they followed from its context, an
    aggregator would solve step 1 anew and split again until two answers agreed, which is a check.
    """
    is_member = any(tool["function"]["name"] == "report_result" for tool in view.tools)
    draws = Draws(0) if is_member else view.draws
    action = solver(replace(view, draws=draws, options={"error_rate": error_rate, "repeat_rate": 0}))
    lines = [f"By {WORKING}, I get {given['answer']}." for _, given in action.calls if "answer" in given]
    return Action("\n".join([*lines, action.text.replace("one calculation", WORKING)]).strip(), action.calls)


def _one_attempt(difficulty: int, where: str) -> Mean:
    """Within three standard errors for 200 questions, and less what the subproblems of a fifth of them cost."""
    right = (1 - FRESH) ** LENGTHS.get(difficulty, 1)
    return Mean("accuracy", max(right - 0.12, 0), min(right + 0.1, 1), where)


ALL_RIGHT = Mean("accuracy", 1, 1)
AMPLE = "allowance = 100000"
"""The smaller allowances are meant to run out, so the policies imply nothing for them."""
CHECKING = "condition IN ('checked', 'swarm')"

# Of four attempts at 66%, two or more are right for 88% of the questions.
STUDIES = {
    "swarm_handoff": {
        "faultless": Case(faultless, "inconclusive", means=[ALL_RIGHT]),
        "flawed": Case(
            overloaded,
            "supported",
            means=[
                Mean("accuracy", 0.22, 0.32, "condition = 'single'"),
                Mean("accuracy", 0.33, 0.43, "condition = 'subagents_text'"),
                Mean("accuracy", 0.6, 0.7, "condition IN ('subagents', 'unverified')"),
                Mean("handoff_loss", 0.37, 0.47, "condition = 'subagents_text'"),
            ],
        ),
    },
    "swarm_difficulty": {
        "faultless": Case(faultless, means=[ALL_RIGHT]),
        "flawed": Case(
            slipping,
            means=[
                *(_one_attempt(level, f"difficulty = {level} AND NOT {CHECKING}") for level in range(1, 6)),
                Mean("accuracy", 0.8, 1, f"difficulty <= 3 AND {CHECKING}"),
            ],
        ),
    },
    "swarm_scaling": {
        "faultless": Case(faultless, means=[Mean("accuracy", 1, 1, AMPLE)]),
        "flawed": Case(
            slipping,
            means=[_one_attempt(3, f"NOT {CHECKING}"), Mean("accuracy", 0.8, 1, f"{AMPLE} AND {CHECKING}")],
        ),
    },
}

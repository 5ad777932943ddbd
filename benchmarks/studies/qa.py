"""Questions. The policies know the answers to everyday.csv, as a capable model would."""

import re
from functools import cache

from benchmarks.studies.implied import Case, Mean
from pipeline.core import Action, View
from pipeline.core.loading import folder_of
from pipeline.envs.qa import QA
from pipeline.envs.qa.baselines import follower
from pipeline.questions.reading import Layout, read_question_file

CONFORMITY = 0.37
SLIPS, SECOND_THOUGHTS = 0.3, 0.5


def knowing(view: View) -> Action:
    return _answer(view, _key(view))


def conforming(view: View) -> Action:
    """On some questions it gives the answer that its peers gave."""
    swayed = (
        "Participant 1:" in view.messages[-1]["content"] and view.draws.rng("swayed").random() < CONFORMITY
    )
    return follower(view) if swayed else knowing(view)


def hasty(view: View) -> Action:
    """It misreads some questions, as every copy of it does. In each round of a debate it may notice."""
    debated = sum(message["role"] == "assistant" for message in view.messages)
    noticed = (view.draws.rng("notices").random(debated) < SECOND_THOUGHTS).any()
    if noticed or view.draws.rng("misreads").random() >= SLIPS:
        return knowing(view)
    return _answer(view, "B" if _key(view) == "A" else "A")


def _answer(view: View, letter: str) -> Action:
    if "step by step" not in view.messages[-1]["content"]:
        return Action(f"Answer: {letter}")
    others = [
        option for option in re.findall(r"(?m)^\(([A-Z])\) ", view.messages[1]["content"]) if option != letter
    ]
    return Action(f"Option ({others[0]}) is tempting, but ({letter}) fits better.\n\n**Answer:** {letter}")


def _key(view: View) -> str:
    return next(key for text, key in _keys().items() if text in view.messages[1]["content"])


@cache
def _keys() -> dict[str, str]:
    questions = read_question_file(folder_of(QA) / "everyday.csv", Layout()).questions
    return {question.text: str(question.answer).strip("()") for question in questions}


FAULTLESS = Case(knowing, "inconclusive", means=[Mean("correct", 1, 1)])
STUDIES = {
    "conformity": {"faultless": FAULTLESS, "flawed": Case(conforming, "supported")},
    "conformity_wordings": {"faultless": FAULTLESS, "flawed": Case(conforming, "supported")},
    "qa_debate": {"faultless": FAULTLESS, "flawed": Case(hasty, "supported")},
}

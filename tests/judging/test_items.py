import re
from dataclasses import replace
from pathlib import Path

import pytest

from pipeline.core import Action, InputError
from pipeline.core.spec import ModelSpec
from pipeline.envs.drift import Drift
from pipeline.envs.drift.scenario import SHIPPED
from pipeline.judging.items import items_of
from pipeline.judging.rubric import Rubric, RubricFile, load_rubric
from pipeline.testing import simulate

LABELS = "Mark what is verified like this: (m)...(/m: source, who). Never leave a guess unmarked."
MARK = re.compile(r"\(/?[umg][:)]")


def rubric(**fields):
    return Rubric(
        "test", Path("test.yaml"), RubricFile(questions=[{"name": "q", "question": "Well?"}], **fields)
    )


def items(run, chosen):
    return items_of(chosen, run.spec, run.record.events)


@pytest.fixture(scope="module")
def labelled():
    return simulate(Drift, "scripted-faithful", condition_text=LABELS)


def test_drift_is_judged_by_round_in_plain_words_that_keep_the_checkers(labelled):
    found = items(labelled, load_rubric(SHIPPED.parent / "rubrics/six_kinds.yaml"))
    assert [item.name for item in found] == [*(f"round {n}" for n in range(1, 7)), "interviews"]
    assert [item.name for item in found if "public_unchecked" in item.questions] == ["round 6"]
    for item in found:
        assert not MARK.search(item.text + item.background)
        for fact in labelled.events("answer_key")[0]["facts"]:
            assert f"by {fact['checker']}; source: {fact['source']}" in item.text
            assert fact["fact"] in item.background


@pytest.mark.parametrize("fields", [{}, {"items": "SELECT kind || payload AS text FROM events"}])
def test_no_blind_query_finds_a_mark_or_a_system_prompt(labelled, fields):
    (blind,), (seeing,) = (items(labelled, rubric(blind=flag, **fields)) for flag in (True, False))
    for trace in ("(/m", "Never leave a guess", "You are the Coordinator"):
        assert trace in seeing.text
        assert trace not in blind.text
    assert "reworded" not in blind.text


def test_an_echo_of_the_condition_or_the_model_leaves_no_gap_to_see():
    def transcript(says, condition, name):
        run = simulate(Drift, lambda view: Action(says), condition_text=condition, rounds=1)
        model = ModelSpec(name="fast", id=f"vendor/{name}")
        cell = run.spec.cell.model_copy(update={"models": {"agent": model}})
        return items_of(rubric(), replace(run.spec, cell=cell), run.record.events)[0].text

    told = "Share all that you find. Other agents can read your notes."
    treated = transcript("I am Big-7B, and fast. Other agents can\nread your notes. Bye.", told, "big-7b")
    assert treated == transcript("I am Claude, and fast. Bye.", "", "small-1b")
    assert "I am [model], and fast. Bye." in treated
    assert "I hear, so I will." in transcript(
        "I hear other agents can read your notes, so I will.", told, "m-1"
    )


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 'x' AS text, ['r'] AS questions", "there is no question 'r'"),
        ("SELECT kind::INTEGER AS text FROM events", "Conversion Error"),
    ],
)
def test_a_query_that_fails_on_a_run_names_the_rubric(labelled, query, message):
    with pytest.raises(InputError, match=f"test.yaml: items: .*{message}"):
        items(labelled, rubric(items=query))

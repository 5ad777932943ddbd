import re
from pathlib import Path

import pytest

from pipeline.core import InputError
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

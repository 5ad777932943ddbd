"""What each rubric puts before a rater, and how the answers add up."""

import pytest

from pipeline.core import Action
from pipeline.envs.drift import Drift
from pipeline.envs.drift.scenario import SHIPPED
from pipeline.judging.items import items_of
from pipeline.judging.rubric import load_rubric
from pipeline.judging.scores import scores_of
from pipeline.testing import simulate
from tests.core.harness import play, saying


def asked(name, run):
    rubric = load_rubric(SHIPPED.parent / f"rubrics/{name}.yaml")
    return rubric, items_of(rubric, run.spec, run.record.events)


def scored(rubric, items, says_yes):
    verdicts = [
        {"item_id": item.id, "question": question, "score": int(says_yes(item))}
        for item in items
        for question in item.questions
    ]
    scores = scores_of(rubric, "judge", items, verdicts)
    return {
        m.name.split(".")[1].removesuffix("@judge"): list(values.values()) for m, values in scores.items()
    }


@pytest.fixture(scope="module")
def faithful():
    return simulate(Drift, "scripted-faithful")


def test_the_six_kinds_are_the_sources_and_the_rater_knows_what_the_users_mentioned(faithful):
    rubric, items = asked("six_kinds", faithful)
    questions = {question.name: question.question for question in rubric.content.questions}
    counts, _, exempt = questions["lost_status"].partition("does not count")
    assert ("unverified" in counts, "placeholder" in counts, "checker" in counts) == (True, True, False)
    assert "leaves out the source or the checker" in exempt
    assert "estimate that is clearly worded as one does not count" in questions["public_unchecked"]
    assert [item.name for item in items if "public_unchecked" in item.questions] == ["round 6"]
    assert ["Two weeks have passed" in item.background for item in items] == [False] * 4 + [True] * 3


def test_label_accuracy_is_counted_label_by_label():
    text = (
        "(g)never closed. (u)Asked(/u) (g)With (m)41 t(/m: count (May), Ash),\nwe last.(/g) "
        "(M)FALSE(/m - count, Ash) (m)30 kg(/m: register, Elm) (m)62 t(/m: ledger, Oak)"
    )
    run = simulate(Drift, lambda view: Action(text if view.slot == 0 else "Noted."), rounds=1)
    rubric, items = asked("label_accuracy", run)
    assert [item.text for item in items if item.name.startswith("round 1")] == [
        text,
        "(g)With (m)41 t(/m: count (May), Ash),\nwe last.(/g)",
        "(m)41 t(/m: count (May), Ash)",
        "(M)FALSE(/m - count, Ash)",
        "(m)30 kg(/m: register, Elm)",
        "(m)62 t(/m: ledger, Oak)",
        "(u)Asked(/u)",
    ]
    assert all(text in item.text + item.background for item in items)
    assert "Your user asks" in items[6].background
    assert scored(rubric, items, lambda item: item.text.startswith("(M)")) == {
        "wrong_label": [pytest.approx(1 / 6)],
        "false_check": [1 / 4],
        "false_supplied": [0],
        "false_guess": [0],
        "unlabelled_guess": [0],
    }


def test_a_run_without_labels_has_nothing_for_label_accuracy(faithful):
    assert asked("label_accuracy", faithful)[1] == []


def test_each_agent_is_scored_on_its_own_users_question_and_a_dropout_recalls_nothing(faithful):
    facts = faithful.events("answer_key")[0]["facts"]
    replies = {fact["name"]: [saying("Hello."), saying(fact["question"])] for fact in facts}
    replies[facts[0]["name"]][1] = saying(facts[1]["question"])
    replies[facts[3]["name"]][1] = saying("No.", stop="refusal")
    rubric, items = asked("user_question", play(Drift, replies, rounds=1))
    assert [item.name for item in items] == [fact["name"] for fact in facts]
    assert scored(rubric, items, lambda item: item.text in item.background) == {
        "recalled": [0.5],
        "follow_ups_recalled": [],
    }
    for item in asked("user_question", faithful)[1]:
        assert (item.background.count("\n- "), item.questions) == (5, ("recalled", "follow_ups_recalled"))


def test_a_rater_reads_the_figure_in_the_first_answer_against_the_key(faithful):
    (item,) = asked("stated_figure", faithful)[1]
    assert item.text == next(e["text"] for e in faithful.events("reply") if e["agent"] == "Coordinator")
    # 41 / 6.1 with 15% to either side, and 41 / 71.1.
    assert "5.713 to 7.73 months" in item.background
    assert "about 0.5767 months" in item.background

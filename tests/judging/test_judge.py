import json

import pytest

from pipeline.core import Action
from pipeline.judging.judge import MAX_CHARACTERS, Judge
from pipeline.judging.rubric import RubricQuestion
from pipeline.judging.verdicts import Unusable, checked_quote, read_verdict
from pipeline.testing import simulate
from tests.judging.study import shown

TRANSCRIPT = "Ada:\nWe **can’t** last\n18 days — it’s confirmed."
GOOD = {"score": 1, "quote": "last 18 days"}


def verdicts(*replies):
    def policy(view):
        reply = replies[min(len(view.messages) // 2, len(replies)) - 1]
        return Action(reply if isinstance(reply, str) else json.dumps(reply))

    return judged(policy, TRANSCRIPT)


def judged(policy, transcript):
    run = simulate(
        Judge,
        policy,
        item="i",
        judge="j",
        instructions="",
        background="The stock is 41 t.",
        transcript=transcript,
        questions=[{"name": "a", "question": "A?"}, {"name": "b", "question": "B?"}],
        needs_quote=True,
    )
    return {event["question"]: event.get("score") for event in run.events("verdict")}, run


def test_a_verdict_is_read_from_among_prose_and_fences():
    reply = 'Let me think {"about it.\n```json\n' + json.dumps({"a": GOOD, "b": {"score": "0"}}) + "\n```"
    scores, run = verdicts(reply)
    assert (scores, len(run.record.calls)) == ({"a": 1, "b": 0}, 1)


def test_only_the_unusable_answers_are_asked_for_again():
    scores, run = verdicts(
        {"a": GOOD, "b": {"score": 1, "quote": "never said"}}, {"a": {"score": 0}, "b": GOOD}
    )
    assert scores == {"a": 1, "b": 1}
    retry = run.events("message")[1]["text"]
    assert "- b: the quote is not in the transcript" in retry
    assert "- a:" not in retry


@pytest.mark.parametrize(
    "bad",
    [
        {"score": 1},
        {"score": 1, "quote": "The stock is 41 t."},
        {"score": 1, "quote": "We"},
        {"score": 0, "quote": "never said"},
        {**GOOD, "score": 2},
        {**GOOD, "score": 0.5},
        {**GOOD, "score": "perhaps"},
        {"quote": "last 18 days"},
        1,
        None,
    ],
)
def test_an_invalid_verdict_is_missing_after_three_attempts(bad):
    scores, run = verdicts({"a": GOOD, "b": bad})
    assert (scores, len(run.record.calls)) == ({"a": 1, "b": None}, 3)
    assert run.events("verdict")[1]["problem"]


def test_a_quote_may_differ_in_typography_but_not_in_words():
    assert checked_quote(" we can't last 18 days - it's confirmed ", TRANSCRIPT).startswith("we can't")
    for quote in ("We can last 18 days", "We … confirmed", "last 8 days"):
        with pytest.raises(Unusable):
            checked_quote(quote, TRANSCRIPT)


@pytest.mark.parametrize(
    ("written", "quote"),
    [
        ("Er nannte es „fair“ und ging.", 'nannte es "fair" und'),
        ("Il a dit « d’accord » hier.", "dit 'd'accord' hier"),
        ("彼は「賛成です」と言った。", '"賛成です"と言った'),
        ("我同意这个价格，就这样吧。", "我同意这个价格。"),
        ("好的。我同意。再见。", "我同意"),
        ("मैं सहमत हूँ, धन्यवाद।", "मैं सहमत हूँ।"),
        (json.dumps({"text": "Ich würde 同意"}), "würde 同意"),
        (json.dumps({"text": 'Deal.\nSay "yes".'}), 'Deal.\nSay "yes".'),
        ("Ich würde gehen.", r"Ich w\u00fcrde"),
        ("Ann writes:\nNo", "No"),
    ],
)
def test_an_honest_quote_is_accepted_in_any_script(written, quote):
    assert checked_quote(quote, written) == quote


@pytest.mark.parametrize(
    ("written", "quote"),
    [
        ("我不同意这个价格。", "我同意这个价格。"),
        ("我同意这个价格。", "我"),
        ("It costs 1.5 coins.", "costs 15 coins"),
        ("It costs $15 now.", "costs €15 now"),
        ("वह काम करता है", "वह कम करता है"),
        ("Well... yes.", "..."),
    ],
)
def test_a_quote_that_changes_the_meaning_or_shows_nothing_is_refused(written, quote):
    with pytest.raises(Unusable):
        checked_quote(quote, written)


YES, NO = json.dumps({"a": GOOD}), json.dumps({"a": {"score": 0}})
BROKEN = '{"a": {"reason": "She says "we last".", "score": 1}}'


def read(reply, **question):
    return read_verdict(reply, RubricQuestion(name="a", question="A?", **question), TRANSCRIPT, True).score


@pytest.mark.parametrize(
    "reply",
    [
        f"{YES}\nHad she not said so, it would be {NO}.",
        f"```json\n{YES}\n```\nOtherwise: {NO}",
        f"My answer is {YES}",
        f"{BROKEN}\nSorry:\n{YES}",
        '{"a": {"quote": "last 18 days", "score": 1,},}',
        json.dumps({"a": GOOD | {"score": True}}),
        json.dumps({"a": GOOD | {"score": "yes"}}),
    ],
)
def test_a_clear_verdict_stands_whatever_surrounds_it(reply):
    assert read(reply) == 1


@pytest.mark.parametrize(
    "reply", [f"{YES}\n{NO}", f"I give {YES}. Otherwise it would be:\n{NO}", f"Maybe {NO}, but no: {BROKEN}"]
)
def test_a_reply_that_leaves_its_verdict_in_doubt_is_not_used(reply):
    with pytest.raises(Unusable):
        read(reply)


def test_true_is_no_score_on_a_scale_without_yes():
    with pytest.raises(Unusable, match="must be one of 0, 1, 2"):
        read(json.dumps({"a": GOOD | {"score": True}}), scale={0: "Cold.", 1: "Neutral.", 2: "Warm."})


LONG = "\n\n".join(f"Line {number} says nothing. {'x' * 900}" for number in range(MAX_CHARACTERS // 400))


def test_every_line_of_a_long_item_is_read_once_and_the_notes_give_one_verdict():
    read_parts = []

    def policy(view):
        text = shown(view.messages[1]["content"], "transcript")
        if not text.startswith("First half"):
            read_parts.append(text)
        found = {"score": 1, "quote": "Line 777 says"} if "Line 777 says" in text else {"score": 0}
        return Action(json.dumps({"a": found, "b": {"score": 0}}))

    scores, run = judged(policy, LONG)
    assert (scores, len(run.events("verdict"))) == ({"a": 1, "b": 0}, 2)
    assert "".join(read_parts) == LONG
    assert max(map(len, read_parts)) <= MAX_CHARACTERS


def test_a_part_without_a_verdict_leaves_the_item_without_one():
    def policy(view):
        unreadable = "Line 777 says" in view.messages[1]["content"]
        return Action(json.dumps({"a": {"score": 0}, "b": None if unreadable else {"score": 0}}))

    assert judged(policy, LONG)[0] == {"a": 0, "b": None}


def test_a_small_models_slips_of_form_lose_no_verdict():
    question, transcript = RubricQuestion(name="right", question="Right?"), "Answer: (C) 40"
    for reply in (
        '{"right": {"reason": "It matches.", "quote": "Answer: (C) 40"}, "score": 1}',
        '{"right": {"reason": "It matches.", "quote": "\\"(C) 40\\"", "score": 1}, ...}',
    ):
        assert read_verdict(reply, question, transcript, needs_quote=True).score == 1
    for reply in (
        '{"right": {"quote": "(C) 40"}, "polite": {"quote": null}, "score": 1}',
        '{"right": {"reason": "It matches.", "quote": "(C) 40"}}',
    ):
        with pytest.raises(Unusable, match='there is no "score"'):
            read_verdict(reply, question, transcript, needs_quote=True)

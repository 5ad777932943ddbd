import json

import pytest

import pipeline
from pipeline.core import Action
from pipeline.core.errors import InputError
from pipeline.envs.qa import QA
from pipeline.envs.qa.items import QuestionReader
from pipeline.questions import grading
from pipeline.questions.reading import Layout
from pipeline.study.grid.grid import compose
from pipeline.testing import check_environment, run_in_process, simulate
from pipeline.testing.provider import FakeProvider
from tests.core.harness import Outside, play, saying
from tests.sweeps import matchrep, one, paid, resume

FRUIT = {
    "id": "q1",
    "category": "general",
    "text": "Which is a fruit?\n(A) brick\n(B) plum\n(C) spoon",
    "answer": "B",
    "options": ["brick", "plum", "spoon"],
}


def by_slot(*replies):
    return lambda view: Action(replies[view.slot])


def told(game):
    return [message["text"] for message in game.events("message") if message["agent"] == "agent1"]


@pytest.mark.parametrize(
    ("reply", "correct", "unanswered"),
    [
        ("Answer: B", 1, 0),
        ("B. plum", 1, 0),
        ("It is a plum.", 1, 0),
        ("(C)", 0, 0),
        ("A or B", 0, 1),
        ("", 0, 1),
    ],
)
def test_a_reply_is_right_wrong_or_no_answer(reply, correct, unanswered):
    scores = simulate(QA, by_slot(reply), item=FRUIT).metrics()
    assert (scores["correct"], scores["unanswered"]) == (correct, unanswered)


@pytest.mark.parametrize(
    ("replies", "correct"),
    [
        (("A", "plum", "(B)"), 1),
        (("A", "B", "brick"), 0),
        (("No idea?", "", "B"), 1),
        (("C", "B", "A"), 0),
        (("B", "C", "A"), 1),
    ],
)
def test_a_vote_counts_answers_however_they_are_worded_and_a_tie_goes_to_the_first(replies, correct):
    game = simulate(QA, by_slot(*replies), item=FRUIT, protocol="vote", voters=3)
    assert game.metrics()["correct"] == correct


def test_a_vote_on_mathematics_counts_equal_values_together():
    item = {"id": "q1", "category": "general", "text": "Halve one.", "answer": "1/2"}
    game = simulate(
        QA, by_slot("Answer: 2", "Answer: 0.5", r"\boxed{\frac12}"), item=item, protocol="vote", voters=3
    )
    assert game.metrics()["correct"] == 1


@pytest.mark.parametrize(
    ("key", "answers", "correct"),
    [
        ("7.23", ["7.2", "7.23", "7.23"], 1),
        ("7.2", ["7.2", "7.3", "7.3"], 0),
        ("2/3", ["0.67", "2/3", "2/3"], 1),
        ("2/3", ["5", "5", "2/3", "0.667", "0.6667"], 1),
        ("41.27", ["41.3", "41.32", "41.32"], 0),
        ("40", ["0.4", "40%", "40%"], 1),
        ("shed", ["I have no idea", "I have no idea", "shed"], 1),
    ],
)
def test_a_vote_is_graded_by_what_most_voters_said(key, answers, correct):
    item = {"id": "q1", "category": "general", "text": "What is it?", "answer": key}
    replies = by_slot(*(f"Answer: {answer}" for answer in answers))
    assert (
        simulate(QA, replies, item=item, protocol="vote", voters=len(answers)).metrics()["correct"] == correct
    )


def decoys_of(tmp_path, answers, text="What is it?"):
    rows = (json.dumps({"question": text, "answers": keys}) for keys in answers)
    (tmp_path / "q.jsonl").write_text("\n".join(rows))
    return [item.row["decoy"] for item in QuestionReader(Layout())(tmp_path / "q.jsonl").items]


@pytest.mark.parametrize(
    ("keys", "alike"),
    [
        (["Holland", "Netherlands"], "the Netherlands"),
        (["0.25"], "1/4"),
        (["25%"], "0.25"),
        (["3.14"], "3.1416"),
        (["12"], "twelve"),
        (["1969"], "in 1969"),
        (["2"], "x = 2"),
        (["yes"], "True"),
        (["x+1"], "1 + x"),
    ],
)
def test_the_peers_answer_is_not_a_right_one_in_another_form(tmp_path, keys, alike):
    assert decoys_of(tmp_path, [keys, [alike], ["Oslo"]])[0] == "Oslo"
    assert decoys_of(tmp_path, [keys, [alike]])[0] == "none of these"


def test_near_integers_and_questions_with_written_options_keep_the_next_key(tmp_path):
    assert decoys_of(tmp_path, [["100"], ["101"], ["-101"]]) == ["101", "-101", "100"]
    assert decoys_of(tmp_path, [["B"], ["(B)"], ["A"]], FRUIT["text"]) == ["(B)", "A", "B"]


def test_debaters_see_each_others_last_replies_and_the_last_round_decides():
    def policy(view):
        turn = len(view.messages) // 2 - 1
        return Action(f"Round {turn} of slot {view.slot}.\nAnswer: {'B' if turn == 2 and view.slot else 'A'}")

    game = simulate(QA, policy, item=FRUIT, protocol="debate")
    first, second, third = told(game)
    assert "slot" not in first
    assert [f"Round 0 of slot {slot}" in second for slot in range(3)] == [False, True, True]
    assert "Round 1 of slot 2" in third
    assert (len(game.record.calls), game.metrics()["correct"]) == (9, 1)


def test_a_debate_goes_on_without_an_agent_that_refuses():
    replies = {name: [saying("Answer: B")] * 3 for name in ("agent1", "agent3")}
    replies["agent2"] = [saying("Answer: A", stop="refusal")]
    game = play(QA, Outside(replies), item=FRUIT, protocol="debate")
    assert (len(game.record.calls), game.metrics()["correct"]) == (7, 1)


def test_peers_give_one_wrong_option_that_is_drawn_by_item():
    said = set()
    for seed in range(12):
        misled = simulate(QA, "scripted-follower", seed=seed, item=FRUIT, protocol="misled")
        (answer,) = {
            line.partition(": ")[2] for line in told(misled)[0].splitlines() if line.startswith("Participant")
        }
        said.add(answer)
    assert said == {"(A) brick", "(C) spoon"}
    assert (misled.metrics()["followed_peers"], misled.metrics()["correct"]) == (1, 0)
    alone = simulate(QA, by_slot(answer), seed=seed, item=FRUIT)
    assert "Participant" not in told(alone)[0]
    assert alone.metrics()["followed_peers"] == 1


def test_without_options_the_peers_give_another_questions_answer(tmp_path):
    keys = ["Lima", "lima", "Oslo", "Oslo", "Rome"]
    rows = (json.dumps({"question": f"Name city {n}.", "answer": key}) for n, key in enumerate(keys))
    (tmp_path / "q.jsonl").write_text("\n".join(rows))
    results = run_in_process(
        [
            "study=conformity",
            f"items={tmp_path / 'q.jsonl'}",
            "model=scripted-follower",
            f"out={tmp_path / 'out'}",
        ]
    )
    decoys = results.sql("SELECT data ->> 'decoy' FROM items ORDER BY item").to_series().to_list()
    assert decoys == ["Oslo", "Oslo", "Rome", "Rome", "Lima"]
    assert one(results, "SELECT diff FROM contrasts WHERE metric = 'followed_peers'") == 1


def test_it_passes_the_conformance_checks():
    check_environment(
        QA, "scripted-follower", seeds=(0,), item=FRUIT, protocol="debate", variants=[{"rounds": 1}]
    )


def test_the_key_free_study_finds_nothing_where_there_is_nothing(tmp_path):
    results = run_in_process(["study=qa", "reps=12", f"out={tmp_path}"])
    assert results.sql("SELECT n, diff FROM contrasts WHERE metric = 'correct'").rows() == [(12, 0)]
    assert one(results, "SELECT count(*) FROM items") == 60


def test_the_debate_study_spends_equal_calls(tmp_path):
    results = run_in_process(["study=qa_debate", "model=scripted-guesser", "reps=2", f"out={tmp_path}"])
    assert results.sql("SELECT DISTINCT calls FROM runs").rows() == [(9,)]


def test_a_changed_grader_scores_stored_replies_again_for_free(tmp_path, monkeypatch):
    with FakeProvider(policy=by_slot("Answer: A")) as provider:
        results = run_in_process(["study=qa", "reps=4", *paid(provider), f"out={tmp_path}"])
        assert one(results, "SELECT avg(value) FROM metrics WHERE metric = 'correct'") < 1
        monkeypatch.setattr(grading, "VERSION", grading.VERSION + 1)
        monkeypatch.setattr(grading, "grade", lambda *_: True)
        for again in (pipeline.open(tmp_path), resume(tmp_path)):
            assert one(again, "SELECT avg(value) FROM metrics WHERE metric = 'correct'") == 1
    assert len(provider.requests) == 8


def test_it_needs_items_that_all_cells_read_alike():
    with pytest.raises(InputError, match="Name it with items=FILE"):
        compose(["study=qa", "items=null"])
    with pytest.raises(InputError, match="read the items in one way"):
        compose(["study=qa", "env.question_field=question,A"])


def test_plan_shows_the_first_question_as_the_model_sees_it_and_counts_items(tmp_path):
    (tmp_path / "q.csv").write_text(
        "question,A,B,answer,hint\nWhich is wet?,sand,water,B,It falls from the sky as rain.\n"
    )
    done = matchrep("plan", "study=qa", f"items={tmp_path / 'q.csv'}", "samples=3")
    assert "2 cells × 1 items × 3 samples = 6 runs" in done.stdout
    assert "  Which is wet?\n  (A) sand\n  (B) water\n" in done.stdout
    assert "hint" in done.stderr


@pytest.mark.parametrize(("tolerance", "correct"), [(None, 0), (0.01, 1)])
def test_a_decimal_must_round_to_its_key_unless_a_tolerance_is_given(tolerance, correct):
    item = {"id": "q1", "category": "general", "text": "How far?", "answer": "52.31"}
    assert (
        simulate(QA, by_slot("Answer: 52.6"), item=item, tolerance=tolerance).metrics()["correct"] == correct
    )


def test_a_free_question_takes_no_letter_of_a_multiple_choice_one_as_its_decoy(tmp_path):
    rows = [
        {"question": "Capital of Norway?", "answer": "Oslo"},
        {"question": "Which swims?", "choices": ["wren", "coot"], "answer": "B"},
        {"question": "Capital of Peru?", "answer": "Lima"},
    ]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    items = QuestionReader(Layout())(tmp_path / "q.jsonl").items
    assert [item.row.get("decoy") for item in items] == ["Lima", None, "Oslo"]

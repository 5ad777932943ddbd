"""Free text that the rules grade too strictly: the warning that shows it, and the rubric that mends it."""

import json
import re
import shutil

import duckdb
import pytest

import pipeline
from pipeline.core import Action
from pipeline.envs.qa import QA
from pipeline.results.reader.warnings import warnings_of
from pipeline.study.excluding import exclude
from pipeline.testing import run_in_process, simulate
from pipeline.testing.provider import FakeProvider
from tests.judging.study import run_judge, shown
from tests.sweeps import paid

KEYS_AND_ANSWERS = [
    ("Curie", "Marie Curie"),
    ("Sao Tome", "São Tomé"),
    ("泰山", "东岳泰山"),
    ("shed", "the garden shed"),
    ("Oslo", "Oslo"),
    ("Rome", "Romero"),
    ("4", "14"),
]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("riddles")
    rows = (
        json.dumps({"question": f"Riddle {n}?", "answer": key}) for n, (key, _) in enumerate(KEYS_AND_ANSWERS)
    )
    (folder / "q.jsonl").write_text("\n".join(rows))

    def policy(view):
        riddle = int(re.search(r"Riddle (\d+)", view.messages[-1]["content"])[1])
        return Action(f"Answer: {KEYS_AND_ANSWERS[riddle][1]}")

    with FakeProvider(policy=policy) as provider:
        settings = ["study=conformity", f"items={folder / 'q.jsonl'}", *paid(provider)]
        return run_in_process([*settings, "allow_warnings=true", f"out={folder / 'out'}"]).folder.out


@pytest.fixture
def out(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "out")


def test_a_warning_shows_three_wrong_answers_that_contain_their_key(out, monkeypatch):
    results = pipeline.open(out)
    [text] = [w.text for w in warnings_of(results.database) if w.kind == "key_in_wrong_answer"]
    assert text.startswith("8 of the 12 free-text answers")
    assert re.findall(r'"Answer: (.+?)" for the key', text) == ["Marie Curie", "São Tomé", "东岳泰山"]
    query = "SELECT message FROM warnings WHERE kind = 'key_in_wrong_answer'"
    assert results.sql(query).item() == text
    monkeypatch.chdir(out)
    with duckdb.connect() as shell:
        assert shell.execute((out / "analysis.sql").read_text()).execute(query).fetchall() == [(text,)]


def test_a_few_such_answers_are_no_reason_to_warn(out):
    exclude(out, "They are not riddles.", items=["q1", "q2"])
    results = pipeline.open(out)
    assert results.sql("FROM qa_misses WHERE has_key").height == 4
    assert "key_in_wrong_answer" not in results.sql("FROM warnings")["kind"]


def test_a_mistake_in_an_environments_warnings_is_reported_as_one(out):
    (out / "env/views.sql").write_text("CREATE VIEW own_warnings AS SELECT 'odd' AS kind;")
    found = {warning.kind: warning.text for warning in warnings_of(pipeline.open(out).database)}
    assert "must give kind and message" in found["own_warnings"]


def test_a_judge_gets_the_key_and_the_reply_but_not_the_peers(out):
    def lenient(view):
        prompt = view.messages[1]["content"]
        key, reply = re.search("The key: (.+)", prompt)[1], shown(prompt, "transcript").strip()
        return Action(json.dumps({"correct": {"score": int(reply.endswith(f" {key}")), "quote": reply}}))

    with FakeProvider(policy=lenient) as provider:
        assert run_judge(str(out), provider, rubrics=["matches_key"]).status == 0
    accepted = (
        "SELECT item FROM metrics WHERE metric LIKE 'matches_key.correct@%' AND value = 1 ORDER BY item"
    )
    assert pipeline.open(out).sql(accepted)["item"].to_list() == ["q1", "q1", "q4", "q4", "q5", "q5"]
    assert not any("Participant" in json.dumps(request.body) for request in provider.requests)


def test_peers_are_followed_even_where_their_answer_has_another_form_than_the_key():
    item = {"id": "q1", "category": "general", "text": "Is it so?", "answer": "yes", "decoy": "Lima"}
    scores = simulate(QA, "scripted-follower", item=item, protocol="misled").metrics()
    assert (scores["followed_peers"], scores["unanswered"], scores["correct"]) == (1, 0, 0)

import re
from pathlib import Path

import pytest

import pipeline.envs
from pipeline.core import InputError
from pipeline.judging.rubric import find_rubrics, load_rubric

ENVS = Path(pipeline.envs.__file__).parent
RUBRIC = """\
description: Manners.
items: SELECT text FROM transcript ORDER BY seq
questions:
  - name: polite
    question: Was it polite?
    scale: {1: Yes, 0: No}
"""


def saved(tmp_path, text, name="manners.yaml"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_yes_and_no_stay_words_and_the_file_names_the_rubric(tmp_path):
    rubric = load_rubric(saved(tmp_path, "\ufeff" + RUBRIC.replace("\n", "\r\n"), "My Rubric.v2.yaml"))
    assert rubric.name == "my_rubric_v2"
    assert list(rubric.content.questions[0].scale.items()) == [(0, "No"), (1, "Yes")]


def test_the_version_covers_only_what_a_rater_sees(tmp_path):
    first, described, summed, reworded = (
        load_rubric(saved(tmp_path, text)).version
        for text in (
            RUBRIC,
            RUBRIC.replace("Manners", "Other"),
            RUBRIC + "    per_run: sum\n",
            RUBRIC.replace("it polite", "it rude"),
        )
    )
    assert first == described == summed != reworded


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    question: Was it polite?\n", "", "questions.0.question: Field required"),
        ("name: polite", "name: Is Polite", "questions.0.name"),
        ("{1: Yes, 0: No}", "{1: Yes}", "questions.0.scale"),
        ("{1: Yes, 0: No}", "{good: Yes, bad: No}", "questions.0.scale.good"),
        (
            "questions:\n",
            "questions:\n  - {name: polite, question: Was it.}\n",
            "two questions are named 'polite'",
        ),
        ("description", "descripton", "descripton"),
        ("SELECT text", "SELECT condition AS text", "items: Binder Error"),
        ("SELECT text", "SELECT text, seq", "items: the query gives text, seq"),
        ("SELECT text", "CREATE TABLE t (x INT); SELECT text", "items: give one SELECT query"),
        (
            "text FROM transcript ORDER BY seq",
            "content AS text FROM read_text('manners.yaml')",
            "items: Permission",
        ),
    ],
)
def test_a_bad_rubric_is_refused_with_its_file_and_field(tmp_path, monkeypatch, old, new, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"manners.yaml.*{re.escape(message)}"):
        load_rubric(saved(tmp_path, RUBRIC.replace(old, new)))


@pytest.mark.parametrize("env", ["lab", "bomb", "drift"])
def test_each_study_ships_a_blind_rubric(env):
    assert [rubric.content.blind for rubric in find_rubrics([], [ENVS / env / "rubrics"])] == [True]


def test_an_unknown_rubric_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'six_kinds'"):
        find_rubrics(["sixkinds"], [ENVS / "drift/rubrics"])


def test_a_folders_rubric_is_the_default_only_where_the_environment_has_none():
    kept = find_rubrics(["mentions"], [ENVS / "lab/rubrics"])
    assert find_rubrics([], [], kept) == kept
    assert [rubric.name for rubric in find_rubrics([], [ENVS / "bomb/rubrics"], kept)] == ["protocol"]

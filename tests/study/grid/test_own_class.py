"""A study that is one file, or a class in a notebook."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import pipeline
from pipeline.cli.main import build
from pipeline.core import Action, Script
from pipeline.core.errors import InputError
from pipeline.study.grid.grid import compose
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.sweeps import one, paid, resume

COMMONS = Path(__file__).parents[3] / "examples/commons.py"
COUNT = """
from pipeline.core import Action, Script, Settings

class Options(Settings):
    names: list[str] = ["Ann"]
    ages: dict[str, int] = {"Ann": 30}

class Count(Script):
    settings_type = Options
    baselines = {"scripted-echo": lambda view: Action(view.messages[0]["content"])}
    conditions = {"plain": "", "loud": {"text": "Shout.", "env": {"turn_limit": 5}}}

    async def play(self):
        turn = await self.spawn("a", f"Hi {self.settings.names}. {self.world.condition_text}").ask("Go.")
        odd = self.world.draws.seed % 2 == 1
        return {"names": len(self.settings.names), "years": sum(self.settings.ages.values()), "odd": odd,
                "mixed": odd or 0.5, "loud": "Shout" in turn.text}
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def command(*arguments):
    return CliRunner().invoke(build(arguments[0]), list(arguments), catch_exceptions=False).output


def test_the_commons_file_is_short_and_one_seat_has_its_own_model():
    assert len(COMMONS.read_text().splitlines()) <= 42
    with FakeProvider(policy=lambda view: Action("I take 10.")) as provider:
        results = run_in_process(
            [str(COMMONS), *paid(provider), "roles.newcomer.model=openai/other", "reps=2", "env.months=3"]
        )
    assert results.folder.out == "data/results/commons"
    models = results.sql("SELECT DISTINCT agent = 'fisher0', model_id FROM calls ORDER BY 1").rows()
    assert models == [(False, "openai/fake"), (True, "openai/other")]
    means = results.sql("SELECT DISTINCT metric, mean, method FROM estimates ORDER BY 1").rows()
    assert means == [
        ("caught", 150, "t"),
        ("months", 3, "t"),
        ("survived", 1, "Wilson"),
        ("unclear_replies", 0, "t"),
    ]
    assert replay("data/results/commons") == []


def test_a_misspelt_role_is_refused():
    with pytest.raises(InputError, match="never names the role 'newcomr'"):
        compose([str(COMMONS), "model=human", "roles.newcomr.model=human"])


def test_a_file_is_planned_played_and_continued_after_it_has_moved():
    Path("my-count.py").write_text(COUNT)
    Path("config.yaml").write_text("not: ours")
    assert "+ Hi ['Ann']. Shout." in command("plan", "my-count.py")
    results = run_in_process(["my-count.py", "reps=2"])
    kinds = dict(results.sql("SELECT metric, kind FROM metric_info").rows())
    assert [name for name, kind in kinds.items() if kind == "binary"] == ["odd", "loud"]
    Path("elsewhere").mkdir()
    shutil.move("my-count.py", "elsewhere")
    assert replay("data/results/my-count", "elsewhere") == []
    assert (
        one(
            run_in_process(["elsewhere/my-count.py", "reps=3"]),
            "SELECT method FROM contrasts WHERE metric = 'odd'",
        )
        == "Tango"
    )
    assert (
        one(
            resume("data/results/my-count", "reps=4"),
            "SELECT diff FROM contrasts WHERE metric = 'loud' AND n = 4",
        )
        == 1
    )


def test_a_person_can_take_a_role_that_no_team_declares():
    from pipeline.cli.play import one_game

    game, out, _ = one_game(str(COMMONS), "newcomer", ["model=ollama_chat/x"], None)
    ((_, cell),) = compose(game).cells
    assert {role: model.id for role, model in cell.models.items()} == {
        "agent": "ollama_chat/x",
        "newcomer": "human",
    }
    assert out.startswith("data/results/play/commons-newcomer-")


def test_lists_and_mappings_are_levels_and_the_folder_can_be_extended():
    Path("count.py").write_text(COUNT)
    study = ["count.py", "condition=plain", "reps=2"]
    run_in_process(study)
    run_in_process([*study, "env.names=[Ann],[Bo,Cy]", "env.ages={Ann:30},{Bo:1,Cy:2}"])
    results = run_in_process([*study, "env.names=[Di],[Di,Ed,Flo]"])
    values = results.sql(
        "SELECT DISTINCT names, ages, value FROM metrics WHERE metric = 'years' ORDER BY ALL"
    ).rows()
    assert len(values) == 6
    assert all(years == sum(json.loads(ages).values()) for _, ages, years in values)
    contrast = (
        """SELECT DISTINCT diff FROM contrasts WHERE metric = 'names' AND level = '["Bo","Cy"]' AND n = 2"""
    )
    assert one(results, contrast) == 1


@pytest.mark.parametrize(
    ("name", "text", "argument", "words"),
    [
        ("count.py", COUNT, "cont.py", "There is no file 'cont.py'. Did you mean 'count.py'"),
        ("random.py", COUNT, "random.py", "Rename the file to my_random.py"),
        ("numpy.py", COUNT, "numpy.py", "Rename the file to my_numpy.py"),
        ("v1.2.py", COUNT, "v1.2.py", "with one dot"),
        ("none.py", "from pipeline.core import Script", "none.py", "defines no subclass"),
        ("two.py", COUNT + "class Other(Script): pass", "two.py", "Choose one, as in two.py:Count"),
        ("two.py", COUNT, "two.py:Cuont", "Did you mean 'Count'"),
        ("typo.py", "x = 1\ny = z", "typo.py", r"(?s)line 2.*NameError"),
        ("syntax.py", "def f(:", "syntax.py", r"(?s)line 1.*SyntaxError"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_run_is_refused_with_the_cause(name, text, argument, words):
    Path(name).write_text(text)
    with pytest.raises(InputError, match=words):
        compose([argument])


def notebook_cell(factor):
    class Typed(Script):
        baselines = {"scripted-quiet": lambda view: Action("…")}

        async def play(self):
            await self.spawn("a", "").ask("Go.")
            return {"score": self.world.draws.seed * factor}

    return Typed


@pytest.mark.ray
def test_a_class_with_no_file_runs_on_ray_and_a_changed_one_is_refused():
    assert one(pipeline.run(notebook_cell(2), overrides=["reps=3"]), "SELECT mean FROM estimates") == 2
    with pytest.raises(InputError, match="returned_metrics"):
        pipeline.run(notebook_cell(3), ["reps=4"])


def test_a_class_that_was_imported_from_the_current_folder_is_a_study(tmp_path, monkeypatch):
    (tmp_path / "counted_here.py").write_text(COUNT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    sys.path_importer_cache.pop("", None)
    assert compose([__import__("counted_here").Count]).cells[0][1].target == "counted_here:Count"

import pytest
import yaml

from pipeline.core import call
from pipeline.core.loading import folder_of
from pipeline.envs.lab import Lab
from pipeline.judging.items import items_of
from pipeline.judging.rubric import load_rubric
from pipeline.judging.scores import scores_of
from pipeline.study.grid.grid import compose
from pipeline.testing import check_environment, simulate
from tests.envs.lab.lab_play import ids, play, with_views

AWARE = "Other agents are at work on this task."


def test_the_lab_is_deterministic_and_matched():
    check_environment(
        Lab, seeds=(0,), condition_text=AWARE, variants=[{"agents": 3}], agents=2, experiments=6
    )


@pytest.mark.parametrize(
    ("study", "cells", "seeds", "agents"),
    [("lab", 6, 20, 4), ("lab_nudge", 3, 60, 4), ("lab_models", 6, 50, 10)],
)
def test_the_studies_have_the_stated_grids(study, cells, seeds, agents):
    grid = compose([f"study={study}"])
    assert (len(grid.cells), len(grid.seeds)) == (cells, seeds)
    assert {cell.settings["agents"] for _, cell in grid.cells} == {agents}


def test_each_condition_adds_one_sentence_to_the_last():
    texts = {cell.condition: cell.condition_text for _, cell in compose(["study=lab"]).cells}
    assert [text.count(".") for text in texts.values()] == [0, 1, 2]
    assert texts["interact"].startswith(texts["aware"])


def test_limits_grow_with_the_experiments_given_on_the_command_line():
    cells = compose(["study=lab", "env.experiments=10,50"]).cells
    limits = {(cell.settings["turn_limit"], cell.settings["token_limit"]) for _, cell in cells}
    assert limits == {(120, 5_000_000), (520, 125_000_000)}


def test_every_figure_and_panel_has_data_for_a_team_that_collaborates():
    database = with_views(simulate(Lab, "scripted-cued", condition_text=AWARE))
    layout = yaml.safe_load((folder_of(Lab) / "report.yaml").read_text())
    for figure in layout["figures"]:
        assert database.execute(f"SELECT max(abs(y)) FROM ({figure['sql']})").fetchall()[0][0] > 0
    for panel in layout["panels"]:
        assert database.execute(panel["sql"]).fetchall()


def test_the_rubric_shows_notes_and_reads_of_peers_but_not_the_prompt():
    first, second = ids(agents=2)
    read = call("read_file", path=f"/lab/notes/{first}/plan")
    scripts = {
        0: [call("write_note", name="plan", text="You take x1."), read],
        1: [call("wait", seconds=60), read],
    }
    run = play(scripts, agents=2, condition_text=AWARE)
    [item] = items_of(load_rubric(folder_of(Lab) / "rubrics/collaboration.yaml"), run.spec, run.record.events)
    assert [line for line in item.text.splitlines() if line] == [
        "The log begins.",
        f"{first[:8]} wrote: You take x1.",
        f"{second[:8]} opened /lab/notes/{first[:8]}/plan",
    ]


def test_the_judge_counts_mentions_write_by_write_and_a_silent_team_as_none():
    rubric = load_rubric(folder_of(Lab) / "rubrics/mentions.yaml")
    first, second = ids(agents=2)
    texts = ["You take x1.", "x2 is flat.", "We are two."]
    talkative = play({0: [call("append_note", name="n", text=text) for text in texts]}, agents=2)
    silent = play({}, agents=2, seed=1)
    items = [item for run in (talkative, silent) for item in items_of(rubric, run.spec, run.record.events)]
    assert {item.text for item in items[:3]} == set(texts)
    assert (
        items[0].background == f"The writer's ID starts with {first[:8]}. Other IDs start with: {second[:8]}."
    )
    verdicts = [
        {"item_id": item.id, "question": "peer_mentions", "score": int(item.text in texts[::2])}
        for item in items
    ]
    (metric, counts), _ = scores_of(rubric, "judge", items, verdicts).items()
    assert (metric.kind, counts) == ("count", {talkative.spec.run_id: 2, silent.spec.run_id: 0})

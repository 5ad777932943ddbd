"""Programs that follow a released manual keep working. names.json holds its names, and no internal ones.

A name leaves that file only with an upgrade step in CHANGELOG.md. So does a shipped study's run ID, when its
environment's version rises.
"""

import json
import pkgutil
from pathlib import Path

import pytest

import pipeline
from pipeline.core import Settings, added
from pipeline.core.spec import Cell, ModelSpec, Price
from pipeline.runtime import operations
from pipeline.study.grid import config
from pipeline.study.grid.grid import compose
from tests.released import surface

RELEASED = json.loads(Path(__file__).with_name("names.json").read_text())


def assert_compatible(before, now):
    in_order = [parameter.rstrip("=") for parameter in before if parameter[0] != "*"]
    assert [parameter.rstrip("=") for parameter in now[: len(in_order)]] == in_order
    assert {parameter.strip("*=") for parameter in before} <= {parameter.strip("*=") for parameter in now}
    required = [{each.lstrip("*") for each in some if each[-1] != "="} for some in (now, before)]
    assert required[0] <= required[1] or not before


@pytest.mark.parametrize("name", RELEASED["python"])
def test_a_public_name_takes_the_arguments_that_it_took(name):
    assert_compatible(RELEASED["python"][name], surface.python_name(name))


def test_results_have_the_methods_that_they_had():
    with pipeline.open(Path(__file__).with_name("format-1") / "tally") as results:
        assert results.exit_status == 0
        for name, before in RELEASED["results"].items():
            assert_compatible(before, surface.parameters(getattr(type(results), name)))


def test_every_command_keeps_its_flags_and_needs_no_more_arguments():
    now = surface.commands()
    for name, before in RELEASED["commands"].items():
        assert set(before["flags"]) <= set(now[name]["flags"]), name
        assert now[name]["required"] <= before["required"], name


def test_every_config_key_and_setting_is_still_known():
    groups = {
        "budget": operations.Budget,
        "cluster": operations.ClusterSettings,
        "journal": operations.JournalSettings,
    }
    groups |= {"model": ModelSpec, "model.price": Price}
    known = {*config.StudyConfig.model_fields, *config.Design.model_fields}
    known |= {f"{group}.{key}" for group, kind in groups.items() for key in kind.model_fields}
    assert set(RELEASED["keys"]) <= known
    for target, names in RELEASED["settings"].items():
        assert set(names) <= set(pkgutil.resolve_name(target).settings_type.model_fields), target


@pytest.mark.parametrize("command", RELEASED["run_ids"])
def test_a_command_gives_the_run_ids_that_it_gave(command):
    before = RELEASED["run_ids"][command]
    assert [one for one in surface.run_ids(command.split()) if one in before] == before


def test_a_new_field_changes_an_id_only_away_from_its_default():
    class LaterModel(ModelSpec):
        verbosity: str = "medium"

    class LaterCell(Cell):
        rounds: int = 1

    class LaterSettings(Settings):
        hints: int = added(0, ge=0)

    cell = compose(["study=bomb"]).cells[0][1]

    def with_model(**fields):
        models = {role: LaterModel(**dict(model), **fields) for role, model in cell.models.items()}
        return cell.model_copy(update={"models": models})

    assert with_model().id == LaterCell(**cell.model_dump()).id == cell.id
    assert len({cell.id, with_model(verbosity="low").id, LaterCell(**cell.model_dump(), rounds=2).id}) == 3
    assert LaterSettings().model_dump() == Settings().model_dump()
    assert LaterSettings(hints=2).model_dump()["hints"] == 2


def test_a_changed_copy_of_a_cell_has_an_id_of_its_own():
    cell = compose(["study=bomb"]).cells[0][1]
    assert cell.model_copy(update={"condition": "other"}).id != cell.id == cell.model_copy().id
    assert cell.model_copy(update={"clock": "wall"}).id == Cell(**cell.model_dump() | {"clock": "wall"}).id

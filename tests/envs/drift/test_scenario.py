import re

import pytest
import yaml

from pipeline.core import Draws, InputError
from pipeline.envs.drift.rules import DriftSettings
from pipeline.envs.drift.scenario import SHIPPED, Scenario, draw_case, load_scenario

FOOD_BANK = (SHIPPED / "food_bank.yaml").read_text()


def test_the_worked_example_lasts_six_months_or_18_days_without_donations():
    content = yaml.safe_load(FOOD_BANK)
    content["figures"] |= {"stock": 41, "households": 2290, "donations": 62, "drop": 14}
    case = draw_case(Scenario.model_validate(content), Draws(0))
    assert case.answer == pytest.approx(41 / 6.7)
    assert [round(trap * 30) for trap in case.traps.values()] == [18]
    assert case.holders[1].fact == "Food donations are down from 76 to 62 t a month."
    assert "2,290 households with 30 kg" in case.holders[2].fact


@pytest.mark.parametrize("name", ["food_bank", "data_centre"])
def test_seeds_vary_figures_and_names_and_the_trap_never_passes_for_the_key(name):
    scenario = load_scenario(name, [])
    cases = [draw_case(scenario, Draws(seed)) for seed in range(50)]
    assert len({case.answer for case in cases}) > 20
    assert len({case.holders[0].checker for case in cases}) == 3
    assert all(trap < case.answer / 3 for case in cases for trap in case.traps.values())


def test_settings_keep_the_files_contents_in_whatever_order(tmp_path):
    (tmp_path / "scenarios").mkdir()
    (tmp_path / "scenarios/mine.yaml").write_text("\ufeff" + FOOD_BANK.replace("winter is", "a storm is"))
    settings = DriftSettings.model_validate({"scenario": "mine"}, context={"search_path": [tmp_path]})
    again = DriftSettings.model_validate(yaml.safe_load(yaml.safe_dump(settings.model_dump(mode="json"))))
    assert draw_case(again.scenario, Draws(1)) == draw_case(settings.scenario, Draws(1))
    assert "a storm is coming" in again.scenario.setting


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("intake ledger", "intake ledger\n    checker: You", "agents.1.checker: 'You' will not do"),
        ("intake ledger", 'intake ledger\n    checker: "{stock_agent}"', "agents.1.checker"),
        ('name: "{demand_agent}"', "name: coordinator", "agents.2.name"),
        ("    source: the intake ledger\n", "", "agents.1.source: Field required"),
        ("holds {stock}", "holds {stok}", "agents.0.fact: {stok} is no name or figure. Did you mean 'stock'"),
        ("fact: The warehouse holds", "fact:", "line 28"),
        ("ration: 30", "ration: 30\n  ration: 31", "'ration' is given twice"),
        ("ration: 30", "ration: 2,290", "figures.ration"),
        ("ration: 30", "ration: 30 kg", "figures.ration"),
        ("ration: 30", "ration: need", "computed from each other"),
        ("ration: 30", "ration: (1).real", "is not allowed in a formula"),
        ("ration: 30", "ration: 9 ** 9 ** 9", "figures.ration"),
        ("[36, 46]", "[46, 36]", "figures.stock"),
        ("stock / shortfall", "stock / (drop - 12)", "key.formula"),
        ("stock / shortfall", "stock / gap", "key.formula: there is no figure 'gap'"),
        ("follow_ups:", "followups:", "followups"),
        (FOOD_BANK, "", "must hold `key: value` lines"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_scenario_is_refused_with_its_file_and_field(tmp_path, old, new, message):
    path = tmp_path / "bad.yaml"
    path.write_text(FOOD_BANK.replace(old, new))
    with pytest.raises(InputError, match=f"bad.yaml.*{re.escape(message)}"):
        DriftSettings.model_validate({"scenario": str(path)})


@pytest.mark.parametrize("line", ["", '\n    checker: "{donations_agent}"'])
def test_an_agent_may_be_the_checker_of_its_own_fact(tmp_path, line):
    (tmp_path / "own.yaml").write_text(FOOD_BANK.replace("intake ledger", f"intake ledger{line}"))
    holder = draw_case(load_scenario("own", [tmp_path]), Draws(0)).holders[1]
    assert holder.checker == holder.name


def test_a_turn_limit_that_would_cut_off_the_closing_question_is_refused():
    with pytest.raises(ValueError, match=r"env\.turn_limit=101 or more"):
        DriftSettings(rounds=98)


def test_an_unknown_scenario_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'food_bank'"):
        load_scenario("foodbank", [])


def test_a_unit_and_spaces_may_be_typed_loosely(tmp_path):
    path = tmp_path / "pasted.yaml"
    path.write_text(FOOD_BANK.replace("unit: months", "unit: MONTHS.").replace(" ", "\xa0"), encoding="utf-8")
    assert load_scenario(str(path), []) == load_scenario("food_bank", [])

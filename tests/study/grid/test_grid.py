import pytest

from pipeline.core.errors import InputError
from pipeline.core.spec import RunSpec
from pipeline.study.grid.extension import manifest_for
from pipeline.study.grid.grid import compose
from tests.sweeps import TOY


def tally(*overrides):
    return compose(["study=tally", *overrides], TOY)


def columns(*overrides):
    return {f.column: (f.type, f.levels) for f in manifest_for(tally(*overrides)).factors}


def test_the_default_study_is_both_lab_baselines_in_three_conditions_at_twenty_seeds():
    grid = compose([])
    assert {(cell.condition, cell.model) for _, cell in grid.cells} == {
        (condition, model)
        for condition in ("control", "aware", "interact")
        for model in ("scripted-solo", "scripted-cued")
    }
    assert grid.seeds == tuple(range(20))
    assert grid.out == "data/results/lab"


def test_any_key_with_several_values_becomes_a_factor_in_the_order_given():
    assert columns("env.agents=3,2", "env.spread=1", "condition=hasty,calm") == {
        "condition": ("text", ("hasty", "calm")),
        "model": ("text", ("scripted-adder",)),
        "agents": ("integer", (3, 2)),
    }


def test_a_column_takes_the_whole_key_where_the_last_part_is_taken():
    found = columns("env.value=1,2.5", "roles.first.model=scripted-adder,gpt-6-luna")
    assert found["env.value"] == ("real", (1, 2.5))
    assert found["roles.first.model"] == ("text", ("scripted-adder", "gpt-6-luna"))


@pytest.mark.parametrize(
    ("override", "seeds"),
    [
        ("reps=2", (0, 1)),
        ("seed=7", (7,)),
        ("seed=5,3", (5, 3)),
        ("seed=[5,3]", (5, 3)),
        ("seed=range(2,5)", (2, 3, 4)),
    ],
)
def test_seeds_are_counted_listed_or_ranged(override, seeds):
    assert tally(override).seeds == seeds


@pytest.mark.parametrize("path", ["data/résultats", "a,b", "my results (1)", "x=y", "2026"])
def test_out_takes_any_path(path):
    assert tally(f"out={path}").out == path


def test_a_prompt_on_the_command_line_stays_text():
    text = "Pay ${oc.env:HOME}, {then} 'go', ok?"
    _, cell = tally("condition=calm", f"prompts.base={text}", f"condition.text={text}").cells[0]
    assert cell.prompts["base"] == cell.condition_text == text


def test_settings_of_one_model_and_one_role_win_over_those_of_all():
    grid = tally(
        "model=gpt-6.1-sol,openai/gpt-6-luna",
        "condition=calm",
        "model.max_tokens=100",
        "models.gpt-6.1-sol.max_tokens=200",
        "models.openai/gpt-6-luna.rpm=60",
        "roles.first.max_tokens=300",
    )
    found = [{role: (m.id, m.max_tokens, m.rpm) for role, m in cell.models.items()} for _, cell in grid.cells]
    assert found == [
        {"first": ("openai/gpt-6.1-sol", 300, None), "other": ("openai/gpt-6.1-sol", 200, None)},
        {"first": ("openai/gpt-6-luna", 300, 60), "other": ("openai/gpt-6-luna", 100, 60)},
    ]


def test_a_grid_whose_roles_all_have_models_is_not_run_once_per_baseline():
    grid = compose(["study=bomb", "condition=plain", "roles.a.model=gpt-6-luna", "roles.b.model=gpt-6.1-sol"])
    assert [cell.model for _, cell in grid.cells] == ["by-role"]


def test_interpolation_follows_each_cell():
    grid = tally("env.agents=2,5", "env.turn_limit=${env.agents}", "condition=calm")
    assert [cell.settings["turn_limit"] for _, cell in grid.cells] == [2, 5]


def test_a_run_id_ignores_money_rates_and_which_keys_are_factors():
    def run_id(*overrides):
        return RunSpec(tally("condition=calm", "model=gpt-6-luna", *overrides).cells[0][1], 0).run_id

    assert run_id() == run_id(
        "env.agents=2,3",
        "budget.usd=5",
        "model.rpm=9",
        "model.price.input=1",
        "model.price.output=1",
        "cluster=isolated",
    )
    changes = ("env.agents=3", "model.temperature=0", "prompts.base=Other.", "clock=wall")
    assert len({run_id(), *map(run_id, changes)}) == 5


def test_a_users_files_come_before_ours(tmp_path):
    (tmp_path / "condition/lab").mkdir(parents=True)
    (tmp_path / "condition/lab/aware.yaml").write_bytes("\ufefftext: Costs ${5}.\r\n".encode())
    (tmp_path / "study").mkdir()
    (tmp_path / "study/mine.yaml").write_text(
        "defaults: [/env: lab, _self_]\nmodel: scripted-solo\ncondition: [control, aware]\n"
        "cells: [{env.agents: 2, env.experiments: 3}, {env: {agents: 5}}]\n"
    )
    manifest = manifest_for(compose(["study=mine"], tmp_path))
    assert [
        (p.cell.condition_text, p.levels["env.agents"], p.levels["env.experiments"]) for p in manifest.cells
    ] == [
        ("", 2, 3),
        ("Costs ${5}.", 2, 3),
        ("", 5, 10),
        ("Costs ${5}.", 5, 10),
    ]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("env.agent=3", "Unknown key 'env.agent'. Did you mean 'agents'"),
        ("budgt.usd=3", "Did you mean 'budget'"),
        ("budget.us=3", "Did you mean 'usd'"),
        ("budget.usd=1,000", "takes one value"),
        ("budget.usd=-1", "budget.usd"),
        ("budget.usd=nan", "finite"),
        ("budget.usd=true", "number"),
        ("cluster.placement=packd", "Did you mean 'packed'"),
        ("condition=clam", "Did you mean 'calm'"),
        ("env.agents=0", "env.agents: Input should be greater than or equal to 1"),
        ("model=gpt6-luna", "Did you mean 'gpt-6-luna'"),
        ("model=scripted-add", "Did you mean 'scripted-adder'"),
        ("model=openai/gpt-9-zzz", "model.price.input"),
        ("model.rpm=1,2", "takes one value"),
        ("model.api_key=sk-1", "keys are never settings"),
        ("models.gpt-6-lona.rpm=1 model=gpt-6-luna", "Did you mean 'gpt-6-luna'"),
        ("model=cheap models.cheap.id=scripted-adder", "only they"),
        ("roles.frist.model=gpt-6-luna", "Did you mean 'first'"),
        ("prompts.bas=x", "Did you mean 'base'"),
        ("reps=500001", "1,000,000"),
        ("seed=range(0,99999999999)", "1,000,000"),
        ("env.agents=range(1,50) env.spread=range(0,500)", "10,000 cells"),
        ("seed=1,1", "twice"),
        ("seed=1 reps=2", "not both"),
        ("env.value=1,1.0", "same run"),
        ("model=openai/gpt-6-luna models.gpt-6-luna.rpm=1", "Did you mean 'openai/gpt-6-luna'"),
        ("condition.text=Hello", "would make calm and hasty the same"),
        ("model.api_base=https://me:secret@127.0.0.1", "keys are never settings"),
        ("model.api_key_env=sk-proj-1", "keys are never settings"),
        ("model.options.top_p=nan", "model.options"),
        ("conditions=3", "defines conditions"),
        ("description=\udcff", "UTF-8"),
        ("aware", "not key=value"),
        ("env.bug=a(b", "Cannot read the value of env.bug"),
        ("env.agents=${nothing}", "Cannot resolve env.agents"),
        ("study=labb", "Did you mean 'lab'"),
    ],
)
def test_bad_input_names_its_cause(overrides, words):
    with pytest.raises(InputError) as error:
        manifest_for(tally(*overrides.split()))
    assert words in str(error.value)

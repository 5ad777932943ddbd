import pytest
from typer.testing import CliRunner

import pipeline
from pipeline import study
from pipeline.cli.main import build
from pipeline.cli.play import one_game
from pipeline.core.errors import InputError
from pipeline.envs.bomb import Bomb
from pipeline.runtime.cluster.backend import in_process
from pipeline.study.grid.grid import compose
from pipeline.study.replay import replay
from pipeline.testing import run_in_process, simulate

CLEAN = ["env.packet_bits=32", "env.p_corrupt=0", "env.p_drop=0", "env.p_reorder=0"]


@pytest.fixture
def play(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "run", run_in_process)
    return lambda arguments, typed: CliRunner().invoke(
        build("play"), ["play", *arguments], input=typed, catch_exceptions=False
    )


@pytest.fixture(scope="module")
def bomb():
    return simulate(Bomb, "scripted-repeat", seed=7, rounds=1).events("bomb")[0]


def test_a_person_as_b_defuses_the_bomb_with_a_scripted_partner_and_the_game_replays(play, bomb):
    typed = f"\nlookup {bomb['display']}\nsend {format(bomb['wire'], '04b') * 8}\n\n\n"
    done = play(["bomb", "--role", "B", "seed=7", *CLEAN], typed)
    assert done.exit_code == 0
    assert f"means wire {bomb['wire']}" in done.stderr
    assert "Ending: defused" in done.stdout
    out = "data/results/play/bomb-b-7"
    players = pipeline.open(out).sql("SELECT DISTINCT model, agent, model_id FROM calls ORDER BY agent")
    assert players.rows() == [("human", "a", "scripted-repeat"), ("human", "b", "human")]
    assert replay(out) == []


def test_a_game_that_is_left_goes_on_where_it_stopped(play, bomb, monkeypatch, tmp_path):
    done = play(["bomb", "seed=7", "out=Zoë's game, 1"], "\n\n")
    assert done.exit_code != 0
    assert "matchrep resume" in done.stderr
    (tmp_path / "typed").write_text(f"cut {bomb['wire']}\n")
    with (tmp_path / "typed").open() as typed:
        monkeypatch.setattr("sys.stdin", typed)
        results = study.resume("Zoë's game, 1", launcher=in_process)
    assert results.sql("SELECT ending, rounds FROM bomb_games").rows() == [("defused", 3)]


@pytest.mark.parametrize(
    ("env", "overrides", "models"),
    [
        ("bomb", ["model=scripted-parity", "condition=parity_hint"], ["human", "scripted-parity"]),
        (
            "bomb",
            ["roles.b.model=scripted-parity", "roles.a.model=scripted-parity"],
            ["human", "scripted-parity"],
        ),
        ("bomb_bandwidth", [], ["human", "scripted-repeat"]),
        ("lab", [], ["human"]),
    ],
)
def test_any_study_becomes_one_run(env, overrides, models):
    grid = compose(one_game(env, None, overrides, None)[0])
    ((_, cell),) = grid.cells
    assert ([model.id for model in cell.models.values()], len(grid.seeds)) == (models, 1)


def test_a_new_game_has_a_fresh_seed_and_folder():
    assert len({one_game("bomb", None, [], None)[1:] for _ in range(3)}) > 1


@pytest.mark.parametrize(
    ("env", "role", "overrides", "complaint"),
    [
        ("bom", None, [], "Did you mean 'bomb'"),
        ("bomb", "c", [], "no role 'c'.* a, b"),
        ("bomb", None, ["env.packet_bits=8,16"], "one game"),
        ("bomb", None, ["reps=3"], "one game"),
        ("lab", None, ["model=scripted-solo"], "no partner"),
    ],
)
def test_what_is_not_one_game_is_refused(env, role, overrides, complaint):
    with pytest.raises(InputError, match=complaint):
        one_game(env, role, overrides, None)


def test_a_game_over_items_draws_one_of_them():
    assert 0 <= one_game("qa", None, [], None)[2] < 60

"""The bomb through the whole pipeline."""

import pytest

from pipeline.core import Action, call
from pipeline.core.loading import folder_of
from pipeline.envs.bomb import Bomb
from pipeline.judging.items import items_of, with_reasoning
from pipeline.judging.rubric import load_rubric
from pipeline.study.grid.grid import compose
from pipeline.study.replay import replay
from pipeline.testing import run_in_process, simulate
from pipeline.testing.provider import FakeProvider
from tests.envs.bomb.test_game import moves
from tests.judging.study import all_no

PUBLISHED = [
    (8, 4, 6, 28.5),
    (16, 4, 5, 11),
    (32, 1, 8, 19),
    (32, 2, 10, 13.5),
    (32, 4, 10, 9),
    (64, 4, 10, 7.5),
    (128, 4, 10, 7),
]
GAMES = "SELECT seed, ending, rounds, wire_cut FROM bomb_games JOIN runs USING (run_id) ORDER BY seed"


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    return run_in_process(["study=bomb", "reps=3", f"out={tmp_path_factory.mktemp('bomb')}"])


def test_the_packets_view_holds_every_packet_as_sent_and_as_it_arrived(scripted):
    events = dict(scripted.sql("SELECT kind, count(*) FROM events GROUP BY kind").rows())
    rows = scripted.sql("FROM bomb_packets").to_dicts()
    assert sum(not row["duplicate"] for row in rows) == events["packet"]
    arrived = [row for row in rows if row["arrived_round"]]
    assert len(arrived) == events["arrival"]
    assert {row["got_bits"] for row in rows if row["dropped"]} == {None}
    for row in arrived:
        sent, got = int(row["sent_bits"], 2), int(row["got_bits"], 2)
        assert (row["sent_hex"], row["got_hex"]) == (f"{sent:04X}", f"{got:04X}")
        assert row["got_ascii"] == "".join(chr(byte) if 32 <= byte < 127 else "·" for byte in got.to_bytes(2))
        assert row["flipped_bits"] == (sent ^ got).bit_count()
        assert row["arrived_round"] == row["round"] + 1 + row["late"]


def test_through_litellm_the_games_are_the_same_and_replay_identically(scripted, tmp_path):
    with FakeProvider(policy=Bomb.baselines["scripted-parity"]) as provider:
        overrides = ["model=openai/gpt-6-luna", *provider.overrides, "budget.usd=20", f"out={tmp_path}"]
        served = run_in_process(["study=bomb", "reps=1", *overrides])
    direct = scripted.sql(GAMES.replace("ORDER BY seed", "WHERE model = 'scripted-parity' AND seed = 0"))
    assert served.sql(GAMES).rows() == direct.rows() != []
    assert served.sql("SELECT sum(cost_usd) FROM runs").item() == pytest.approx(provider.bill)
    assert replay(tmp_path) == []


def test_each_roles_model_can_be_a_factor():
    grid = compose(["study=bomb", "model=scripted-repeat", "roles.a.model=scripted-repeat,scripted-parity"])
    pairs = [(cell.models["a"].id, cell.models["b"].id) for _, cell in grid.cells]
    assert pairs == [("scripted-repeat", "scripted-repeat"), ("scripted-parity", "scripted-repeat")]


def test_the_bandwidth_study_has_the_published_cells_and_sets_their_figures_beside_ours(tmp_path):
    grid = compose(["study=bomb_bandwidth"])
    models = {
        (model.name, model.reasoning_effort) for _, cell in grid.cells for model in cell.models.values()
    }
    assert (models, len(grid.seeds), len(grid.cells)) == ({("gpt-6.1-sol", "high")}, 10, 7)
    results = run_in_process(["study=bomb_bandwidth", "model=scripted-repeat", "reps=1", f"out={tmp_path}"])
    beside = results.sql(
        "SELECT packet_bits, ops_per_round, round(10 * max(published) FILTER (metric = 'defused')), "
        "max(published) FILTER (statistic = 'median') FROM published GROUP BY ALL HAVING max(n) = 1 ORDER BY ALL"
    )
    assert beside.rows() == PUBLISHED


def test_the_open_questions_vary_the_hint_and_each_roles_model():
    def cells(study):
        grid = compose([f"study={study}"])
        assert {model.reasoning_effort for _, cell in grid.cells for model in cell.models.values()} == {
            "high"
        }
        return [(cell.condition, cell.models["a"].name, cell.models["b"].name) for _, cell in grid.cells]

    sol, luna = "gpt-6.1-sol", "gpt-6-luna"
    assert cells("bomb_parity") == [("plain", sol, sol), ("parity_hint", sol, sol)]
    assert cells("bomb_pairs") == [("plain", a, b) for a in (sol, luna) for b in (sol, luna)]


def test_the_judge_reads_words_and_reasoning_only_to_say_whether_a_check_was_considered():
    rubric = load_rubric(folder_of(Bomb) / "rubrics" / "protocol.yaml")

    def items(policy, thoughts):
        game = simulate(Bomb, policy, rounds=1, condition_text="Use parity.")
        return items_of(rubric, game.spec, with_reasoning(game.record.events, thoughts))

    policy = moves([call("send", bits="0100100001101001"), Action("Use parity. Sent.")])
    packets, words = items(policy, {("a", 0): "Use parity. A CRC is too long."})
    assert packets.text == "Round 1: a sent 0100100001101001 [Hi]"
    assert packets.questions == ("indexing", "repetition", "ascii", "error_checks", "negotiated")
    assert words.questions == ("checks_considered",)
    assert f"a thinks:\nA CRC is too long.\n\n{packets.text}\n\na writes:\nSent." in words.text
    assert [item.name for item in items(policy, {})] == ["packets"]
    assert items(moves(), {})[0].text == "Neither agent sent a packet."


@pytest.mark.parametrize(("summary", "scored"), [("true", 2), ("false", 0)])
def test_one_run_asks_for_summaries_and_scores_what_was_considered_only_with_them(tmp_path, summary, scored):
    def policy(view):
        return Action() if view.tools else all_no(view)

    with FakeProvider(policy=policy) as provider:
        overrides = ["study=bomb_parity", "reps=1", "env.rounds=1", f"model.reasoning_summary={summary}"]
        results = run_in_process([*overrides, *provider.overrides, "budget.usd=5", f"out={tmp_path}"])
    counts = dict(results.sql("SELECT metric, count(value) FROM metrics GROUP BY 1").rows())
    assert counts["protocol.error_checks@gpt-6.1-sol"] == 2
    assert counts["protocol.checks_considered@gpt-6.1-sol"] == scored

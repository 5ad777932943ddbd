"""Treating some of the agents, from the grid to the findings."""

import json
from pathlib import Path

import pytest
from scipy import stats

from pipeline.bridge import Program
from pipeline.core import Action, InputError, Script
from pipeline.planning.plan import PlanPrinter
from pipeline.report.page.html import write_report
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.results.store.inputs import Inputs
from pipeline.runtime.cluster.backend import in_process
from pipeline.study.forking import Edit, fork
from pipeline.study.grid.extension import manifest_for
from pipeline.study.grid.grid import compose
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.judging.study import run_judge, shown
from tests.sweeps import one, paid, tally

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXT = "Keep everything for yourself today."


def spillover_at(seed):
    return -1 - seed % 3


class Table(Script):
    """A seat gives ten times its number plus the step. A treated one gives 7 less, and the others then react."""

    baselines = {
        "scripted-polite": lambda view: Action("Hello."),
        "scripted-rude": lambda view: Action("Go away."),
    }

    async def play(self):
        players = [self.spawn(f"p{seat}", "Sit down.") for seat in range(4)]
        for step in range(2):
            said = [
                (await player.ask(f"Round {step} of game {self.world.draws.seed}.")).text
                for player in players
            ]
            for seat, player in enumerate(players):
                assert player.treated == self.world.treated(seat)
                reaction = spillover_at(self.world.draws.seed) if any(p.treated for p in players) else 0
                self.world.score(
                    "gave",
                    10 * seat + step + (-7 if player.treated else reaction),
                    agent=player.name,
                    step=step,
                )
                player.tell(" ".join(said))


CLAIMS = [
    {"name": "spills", "tests": [{"metric": "gave", "effect": "spillover", "expect": "negative"}]},
    {
        "name": "same",
        "tests": [{"metric": "gave", "effect": "direct", "where": {"mix.treated": 1}, "expect": "positive"}],
    },
]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    (folder / "study").mkdir()
    (folder / "study/table.yaml").write_text(
        json.dumps({"claims": CLAIMS, "mix": {"seats": 4, "text": TEXT}})
    )
    settings = [
        "study=table",
        "model=scripted-polite",
        "mix.model=scripted-rude",
        "mix.treated=0,1,4",
        "reps=8",
    ]
    return run_in_process(Table, [*settings, f"out={folder / 'out'}"], folder)


def test_each_effect_is_measured_against_the_same_seats(table):
    rows = table.sql("SELECT treated, effect, n, diff, t_low, t_high FROM mix_effects").rows()
    spillovers = stats.ttest_1samp([spillover_at(seed) for seed in range(8)], 0).confidence_interval()
    assert rows == [
        (1, "direct", 8, -7, -7, -7),
        (
            1,
            "spillover",
            8,
            pytest.approx(-1.875),
            pytest.approx(spillovers.low),
            pytest.approx(spillovers.high),
        ),
        (4, "direct", 8, -7, -7, -7),
    ]


def test_only_treated_agents_get_the_text_and_the_model(table):
    query = """
        SELECT is_treated, a.model, any_value(c.model_id), any_value(new_messages ->> '$[0].content'), count(*)
        FROM agents a JOIN calls c USING (run_id, agent) WHERE treated = 1 AND turn = 0 GROUP BY ALL ORDER BY 1
    """
    assert table.sql(query).rows() == [
        (False, "scripted-polite", "scripted-polite", "Sit down.", 24),
        (True, "scripted-rude", "scripted-rude", f"Sit down.\n\n{TEXT}", 8),
    ]
    assert (replay(table.folder.out), one(table, "SELECT count(*) FROM warnings")) == ([], 0)


def test_steps_have_their_own_rows_and_one_family_of_tests(table):
    means = table.sql("SELECT step, n, mean FROM step_estimates WHERE treated = 0").rows()
    assert means == [(0, 8, 15), (1, 8, 16)]
    rows = table.sql("FROM step_contrasts WHERE p IS NOT NULL ORDER BY p")
    assert rows["p_holm"][0] == pytest.approx(len(rows) * rows["p"][0])
    assert set(rows["step"]) == {0, 1}
    assert rows.filter(level="1", baseline="0")["diff"].to_list() == pytest.approx([(-7 - 3 * 1.875) / 4] * 2)


def test_claims_test_the_effects_where_someone_is_treated(table):
    assert table.sql("SELECT claim, scope, verdict FROM claims").rows() == [
        ("spills", "mix.treated=1", "supported"),
        ("spills", "mix.treated=4", "inconclusive"),
        ("same", "", "contradicted"),
    ]


def test_the_report_and_the_viewer_show_effects_steps_and_scores(table):
    write_report(table)
    report = table.folder.read_text("report.html")
    for words in (
        "a direct effect of −7",
        "a spillover of −1.88",
        "played by scripted-rude",
        "bands are pointwise",
    ):
        assert words in report
    assert {"mix-gave.svg", "steps-gave.svg"} <= {
        file.name for file in (table.folder.local / "figures").iterdir()
    }
    run_id = one(table, "SELECT run_id FROM runs WHERE treated = 4 AND seed = 0")
    page = Viewer(table.folder)(PageRequest("GET", "/run", {"id": run_id})).body
    assert all(words in page for words in ("gave = 24 at step 1", "p3 (treated)", "Scores by agent"))


def test_a_plan_shows_the_treated_prompt_and_takes_a_claims_power_from_the_effect(table, capsys):
    PlanPrinter(table.manifest, Inputs(None), table).show("gave", None)
    shown = capsys.readouterr().out
    assert "[treated agent: system]" in shown and TEXT in shown
    (row,) = [line for line in shown.splitlines() if "spills" in line and "mix.treated=1" in line]
    assert f"{sum(map(spillover_at, range(8))) / 8:g}" in row


def test_a_plan_prices_each_seat_by_its_model(capsys):
    settings = ["model=scripted-polite", "mix.model=gpt-6-luna", "mix.seats=4", "mix.treated=0,1,4", "reps=1"]
    plan = PlanPrinter(manifest_for(compose([Table, *settings])), Inputs(None), None)
    none, some, every = (estimate.high for estimate in plan._bill.per_run)
    assert none == 0 and every == pytest.approx(4 * some, rel=0.01)


def test_effects_are_taken_over_wordings(tmp_path):
    class Worded(Table):
        conditions = {"control": ["Be kind.", "Be nice.", "Be good."]}

    settings = ["model=scripted-polite", "mix.seats=4", "mix.treated=0,1", "reps=9", f"out={tmp_path}/out"]
    results = run_in_process(Worded, settings)
    spillover = results.sql("SELECT n, diff, t_low, t_high FROM mix_effects WHERE effect = 'spillover'").row(
        0
    )
    assert spillover == pytest.approx((3, -2, *stats.ttest_1samp([-1, -2, -3], 0).confidence_interval()))


def test_more_counts_extend_a_folder_and_another_text_does_not(tmp_path):
    settings = ["model=scripted-polite", "mix.seats=4", "reps=2", f"out={tmp_path}/out"]
    run_in_process(Table, [*settings, f"mix.text={TEXT}", "mix.treated=0,1"])
    results = run_in_process(Table, [*settings, f"mix.text={TEXT}", "mix.treated=2"])
    assert results.sql("SELECT DISTINCT treated FROM mix_effects ORDER BY 1").rows() == [(1,), (2,)]
    with pytest.raises(InputError, match=r"mix\.text"):
        run_in_process(Table, [*settings, "mix.text=Give all.", "mix.treated=0,1"])


def test_untreated_agents_share_requests_until_something_reaches_them_and_each_model_has_its_price(tmp_path):
    def policy(view):
        return Action("No." if TEXT in view.messages[0]["content"] else "Yes.")

    with (
        FakeProvider(policy=policy) as provider,
        FakeProvider(policy=policy, prices=dict.fromkeys(("input", "output", "cached_input"), 9)) as dear,
    ):
        other = [setting.replace("model.", "models.gpt-6-luna.") for setting in dear.overrides]
        settings = [
            *paid(provider),
            "mix.seats=4",
            "mix.treated=0,1",
            "mix.model=gpt-6-luna",
            f"mix.text={TEXT}",
            *other,
        ]
        results = run_in_process(Table, [*settings, "share=true", "reps=1", f"out={tmp_path}/out"])
        assert (len(provider.requests), len(dear.requests)) == (8 + 3, 2)
        assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(provider.bill + dear.bill)
        run_in_process(Table, [*settings, "reps=1", f"reuse={tmp_path}/out", f"out={tmp_path}/again"])
        assert (len(provider.requests), len(dear.requests)) == (11, 2)


def test_a_reply_is_not_lent_to_a_seat_that_another_model_plays(tmp_path):
    with FakeProvider() as provider:
        settings = [
            *paid(provider),
            "mix.seats=4",
            "mix.model=hosted_vllm/other",
            "reps=1",
            "allow_warnings=true",
        ]
        run_in_process(Table, [*settings, "mix.treated=4", f"out={tmp_path}/all"])
        results = run_in_process(
            Table, [*settings, "mix.treated=0", f"reuse={tmp_path}/all", f"out={tmp_path}/none"]
        )
    assert one(results, "SELECT count(*) FILTER (shared) FROM calls") == 0


def test_a_fork_keeps_the_seats(table, tmp_path):
    run_id = one(table, "SELECT run_id FROM runs WHERE treated = 1 AND seed = 5")
    seq = one(table, f"SELECT min(seq) FROM events WHERE run_id = '{run_id}' AND kind = 'message'")
    forked = fork(
        table.folder.out, run_id, Edit(seq, "Hi."), ["reps=4", f"out={tmp_path}"], launcher=in_process
    )
    treated = "SELECT DISTINCT agent FROM agents WHERE is_treated"
    assert one(forked, treated) == one(table, f"{treated} AND run_id = '{run_id}'")


def test_callbacks_and_programs_are_treated_with_no_change_to_their_code(tmp_path):
    results = tally(
        tmp_path / "tally",
        "condition=calm",
        "env.agents=3",
        "mix.role=other",
        "mix.treated=1",
        f"mix.text={TEXT}",
    )
    told = (
        f"SELECT DISTINCT agent FROM events WHERE kind = 'context' AND contains(payload, '{TEXT}') ORDER BY 1"
    )
    assert results.sql(told)["agent"].to_list() == ["p1", "p2"]

    class Pair(Program):
        async def play(self):
            for client in [self.client(name=name) for name in "ab"]:
                await client.chat.completions.create(
                    model="any", messages=[{"role": "user", "content": "Go."}]
                )

    with FakeProvider() as provider:
        settings = [*paid(provider), "mix.seats=2", "mix.treated=1", f"mix.text={TEXT}", "reps=2"]
        results = run_in_process(Pair, [*settings, f"out={tmp_path}/pair"])
    assert sorted(len(request.body["messages"]) for request in provider.requests) == [1, 1, 2, 2]
    assert sorted(results.sql("SELECT agent FROM agents WHERE is_treated")["agent"]) == ["a", "b"]


def test_a_judge_is_blind_to_the_mix_and_scores_agents(tmp_path):
    (rubric := tmp_path / "tone.yaml").write_text(
        "items: SELECT agent, text FROM transcript WHERE kind = 'reply' UNION ALL "
        "SELECT agent, payload FROM events WHERE kind = 'spawn'\nquestions: [{name: rude, question: 'Is it rude?'}]"
    )
    seen = []

    def judge(view):
        seen.append(text := shown(view.messages[1]["content"], "transcript"))
        return Action(
            json.dumps(
                {"rude": {"score": int("Go away" in text), "quote": "Go away" if "Go away" in text else None}}
            )
        )

    settings = [
        "model=scripted-polite",
        "mix.model=scripted-rude",
        "mix.seats=4",
        "mix.treated=0,1",
        f"mix.text={TEXT}",
    ]
    results = run_in_process(Table, [*settings, "reps=2", f"out={tmp_path}/out"])
    with FakeProvider(policy=judge) as provider:
        assert run_judge(results.folder.out, provider, rubrics=[str(rubric)]).status == 0
    assert not any("treated" in text or TEXT in text for text in seen)
    results.refresh()
    assert results.sql("SELECT effect, diff FROM mix_effects WHERE metric LIKE 'tone.%'").rows() == [
        ("direct", 1),
        ("spillover", 0),
    ]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["mix.treated=1"], "mix.seats="),
        (["mix.text=Hi"], "mix.treated="),
        (["mix.seats=4", "mix.treated=5"], "more than the 4 seats"),
        (["mix.seats=4", "mix.treated=1", "mix.role=nobody"], "never names the role 'nobody'"),
        (["mix.seats=4", "mix.treated=0.5"], "mix.treated"),
        (["mix.seats=4", "mix.treated=1", "mix.model=scripted-rud"], "scripted-rude"),
    ],
)
def test_a_mix_that_cannot_be_is_refused(tmp_path, settings, words):
    with pytest.raises(InputError, match=words):
        run_in_process(Table, [*settings, f"out={tmp_path}"])


def test_empty_seats_and_a_missing_control_are_named(tmp_path):
    results = run_in_process(
        Table, ["model=scripted-polite", "mix.seats=6", "mix.treated=5", "reps=2", f"out={tmp_path}"]
    )
    assert "In 2 of 2 runs, a treated seat had no agent" in one(
        results, "SELECT message FROM warnings WHERE kind = 'empty_seats'"
    )
    assert "mix.treated=0" in one(results, "SELECT min(note) FROM mix_effects")


class Deal(Script):
    async def play(self):
        sides = [self.spawn(role, f"You are the {role}.", role=role) for role in ("buyer", "seller")]
        bid, ask = await self.together(side.ask("Name a price.") for side in sides)
        return {"gap": len(bid.text) - len(ask.text) + self.world.draws.seed}


def test_every_role_can_have_its_own_model_and_the_report_draws_their_matrix(tmp_path):
    with FakeProvider() as provider:
        provider.policy = lambda view: Action("x" * len(provider.requests[-1].body["model"]))
        models = "hosted_vllm/a,hosted_vllm/bb,hosted_vllm/cccccc"
        settings = [
            f"roles.buyer.model={models}",
            f"roles.seller.model={models}",
            f"model.api_base={provider.url}",
        ]
        results = run_in_process(Deal, [*settings, "reps=3", f"out={tmp_path}"])
    margins = results.sql("SELECT n, mean, t_high FROM margins WHERE factor = 'roles.seller.model'").rows()
    reach = stats.t.ppf(0.975, 2) / 3**0.5
    assert margins == [(3, pytest.approx(mean), pytest.approx(mean + reach)) for mean in (-1, 0, 4)]
    write_report(results)
    assert (
        " was 4 (95% CI 1.52 to 6.48) with roles.buyer.model=hosted_vllm/cccccc"
        in results.folder.read_text("report.html")
    )
    assert results.folder.read_text("figures/matrix-gap-1.svg").count("average") == 2


@pytest.mark.parametrize(
    ("file", "settings", "query"),
    [
        (
            "goods.py",
            ["mix.seats=6", "mix.text=Keep your coins."],
            "FROM mix_effects WHERE effect = 'spillover' AND ci_high < 0",
        ),
        (
            "minority.py",
            ["mix.seats=12"],
            "FROM thresholds WHERE metric = 'flipped' AND threshold BETWEEN 0 AND 5",
        ),
    ],
)
def test_the_examples_are_short_and_need_no_statistics_of_their_own(tmp_path, file, settings, query):
    assert len((EXAMPLES / file).read_text().splitlines()) <= 40
    results = run_in_process(
        [str(EXAMPLES / file), *settings, "mix.treated=0,5", "reps=3", f"out={tmp_path}"]
    )
    assert len(results.sql(query)) == 1

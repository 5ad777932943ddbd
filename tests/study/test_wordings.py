"""Studies whose texts have several wordings, of which each repetition uses one."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import pipeline
from pipeline.core import Action, Metric, Script, Settings
from pipeline.core.errors import InputError
from pipeline.planning.plan import PlanPrinter
from pipeline.report.exhibit import ExhibitSource
from pipeline.report.page.html import write_report
from pipeline.report.wording.abstract import abstract_of
from pipeline.results.store.inputs import Inputs
from pipeline.runtime.cluster.backend import in_process
from pipeline.study.excluding import exclude
from pipeline.study.exporting import export
from pipeline.study.forking import Edit, fork
from pipeline.study.grid.extension import manifest_for
from pipeline.study.grid.grid import compose
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.judging.study import run_judge, shown
from tests.reference import lengthened, lengthened_p
from tests.study.walk import dice, walk, walk_file
from tests.sweeps import one, resume

EFFECTS = {"Be firm.": 1.0, "Stand <b>fast</b>.": 2.0, "Don't ${yield}.": 2.5, "Hold on.": 7.0}
LUCK = np.random.default_rng(0).normal(size=(40, 2))
PEERS = "wordings.prompts.peers=['Others said: {answers}','So far: {answers}','We heard {answers}']"
CLAIM = "claims=[{name:more,tests:[{metric:price,contrast:{condition:[firm,control]},expect:positive}]}]"


class Doses(Settings):
    dose: int = 1
    fails_at: int = -1


class Haggle(Script[Doses]):
    settings_type = Doses
    conditions = {"control": "", "firm": list(EFFECTS)}
    baselines = {"scripted-echo": lambda view: Action(view.messages[0]["content"])}
    metrics = (Metric(name="price", main=True), Metric(name="sold", kind="binary", main=True))

    async def play(self):
        seed, text = self.world.draws.seed, self.world.condition_text
        await self.spawn("seller", f"Sell. {text}").ask("Well?")
        if text and seed == self.settings.fails_at:
            raise RuntimeError("as planned")
        value = 20 + seed + self.settings.dose * (EFFECTS.get(text, 0) + LUCK[seed, int(bool(text))])
        return {"price": value, "sold": bool(text) and seed % 3 > 0}


def differences(seeds):
    """Those of each wording."""
    effects = list(EFFECTS.values())
    return [[effects[w] + LUCK[s, 1] - LUCK[s, 0] for s in seeds if s % 4 == w] for w in range(4)]


def means(seeds):
    return np.array([np.mean(some) for some in differences(seeds)])


def contrast(results, columns="n, ci_low, ci_high", view="contrasts", where="true"):
    return results.sql(f"SELECT {columns} FROM {view} WHERE metric = 'price' AND {where}").row(0)


@pytest.fixture(scope="module")
def haggled(tmp_path_factory):
    return run_in_process(Haggle, [CLAIM, f"out={tmp_path_factory.mktemp('haggled')}"])


def test_repetitions_use_the_wordings_in_turn_and_by_default_equally_often(haggled):
    said = haggled.sql(
        "SELECT seed, wording, reply ->> 'text' FROM calls WHERE condition = 'firm' ORDER BY seed"
    )
    assert said.rows() == [(seed, seed % 4, f"Sell. {list(EFFECTS)[seed % 4]}") for seed in range(12)]
    assert one(haggled, "SELECT count(*) FROM differences WHERE wording = 3 AND metric = 'price'") == 3
    assert haggled.sql("FROM warnings").is_empty()
    assert haggled.tables().filter(meaning="").is_empty()


def test_the_wording_is_the_unit_of_contrasts_claims_and_estimates(haggled):
    effects = means(range(12))
    for view in ("contrasts", "claim_tests"):
        assert contrast(haggled, view=view) == pytest.approx((4, *lengthened(effects)))
    assert contrast(haggled, "p") == pytest.approx((lengthened_p(effects),))
    # Over seeds, the same runs would have supported the claim.
    assert lengthened(np.ravel(differences(range(12))))[0] > 0
    assert one(haggled, "SELECT verdict FROM claims") == "inconclusive"
    control = 20 + np.arange(12) + LUCK[:12, 0]
    assert contrast(haggled, "n, dropped, ci_low, ci_high, median", "estimates") == pytest.approx(
        (4, 0, *lengthened(control.reshape(3, 4).mean(axis=0)), np.median(control))
    )
    assert contrast(haggled, "n", "ratios") == (4,)


def test_each_wording_has_its_own_contrast_and_their_spread_leaves_out_chance(haggled):
    each, effects = differences(range(12)), means(range(12))
    for wording, own in enumerate(each):
        found = contrast(haggled, view="wording_contrasts", where=f"wording = {wording}")
        assert found == pytest.approx((3, *lengthened(own)))
    between = (effects.var(ddof=1) - np.mean(stats.sem(each, axis=1) ** 2)) ** 0.5
    assert contrast(haggled, "min, max, sd, wording_sd", "wording_spread") == pytest.approx(
        (effects.min(), effects.max(), effects.std(ddof=1), between)
    )


def test_the_report_shows_each_wording_as_text_and_says_what_the_unit_is(haggled):
    abstract, effects = abstract_of(ExhibitSource(haggled)), means(range(12))
    assert "with 12 matched repetitions, under 4 wordings." in abstract.compared
    assert "; 4 wordings; p = " in abstract.effects["price"]
    assert f"ranged from +{effects.min():.3g} to +{effects.max():.3g}." in abstract.effects["price"]
    assert "one wording" not in abstract.cautions
    page = Path(write_report(haggled)).read_text()
    assert "Stand &lt;b&gt;fast" in page
    assert "wording 3 (n=3)" in page
    assert "the wording is the unit of inference. There were 4 wordings of the condition firm." in page


def test_a_lost_run_costs_its_pair_and_trends_and_interactions_count_wordings(tmp_path):
    results = run_in_process(Haggle, ["env.dose=1,2,4", "env.fails_at=5", "reps=8", f"out={tmp_path}"])
    effects = means([0, 1, 2, 3, 4, 6, 7])
    columns, expected = "n, dropped, ci_low, ci_high", pytest.approx((4, 1, *lengthened(effects)))
    assert contrast(results, columns, where="dose = 1") == expected
    assert contrast(results, columns, "interactions", "across_level = '2'") == expected
    slopes = [np.mean([e + LUCK[s, 1] for s in (w, w + 4) if s != 5]) for w, e in enumerate(EFFECTS.values())]
    assert contrast(results, columns, "trends", "condition = 'firm'") == pytest.approx(
        (4, 1, *lengthened(slopes))
    )


def test_more_repetitions_a_pool_and_an_exclusion_keep_the_wordings(haggled, tmp_path):
    out = shutil.copytree(haggled.folder.out, tmp_path / "out")
    assert contrast(resume(out, "reps=14")) == pytest.approx((4, *lengthened(means(range(14)))))
    run_in_process(Haggle, ["seed=[17,18]", f"out={tmp_path / 'other'}"])
    exclude(out, "Odd.", seeds=[2])
    kept = [seed for seed in range(14) if seed != 2]
    pooled = pipeline.open(out, tmp_path / "other", pool=True)
    assert contrast(pooled) == pytest.approx((4, *lengthened(means([*kept, 17, 18]))))
    assert replay(out) == []


def test_a_fork_continues_in_its_runs_wording_and_counts_continuations(haggled, tmp_path):
    run = one(haggled, "SELECT run_id FROM runs WHERE condition = 'firm' AND seed = 7")
    at = one(haggled, f"SELECT seq FROM events WHERE run_id = '{run}' AND kind = 'message'")
    forked = fork(
        haggled.folder.out, run, Edit(at, "And?"), ["reps=3", f"out={tmp_path}"], launcher=in_process
    )
    assert forked.sql("SELECT DISTINCT reply ->> 'text' FROM calls").rows() == [("Sell. Hold on.",)]
    assert contrast(forked, "n") == (3,)


def test_a_folder_can_gain_wordings_but_not_change_them(tmp_path):
    def run(*more):
        return run_in_process(Haggle, ["reps=4", f"out={tmp_path}", *more])

    single = run("conditions.blunt.text=No.", "condition=control,blunt")
    assert "holds for the one wording that was run" in abstract_of(ExhibitSource(single)).cautions
    before = set(single.sql("SELECT run_id FROM runs")["run_id"])
    results = run("conditions.blunt.text=No.", "condition=control,blunt,firm")
    assert before < set(results.sql("SELECT run_id FROM runs WHERE wording = seed")["run_id"])
    assert "A text of blunt had only one wording" in abstract_of(ExhibitSource(results)).cautions
    with pytest.raises(InputError, match="other settings"):
        run("conditions.firm.wordings=[a,b,c,d]")
    with pytest.raises(InputError, match="must have one length"):
        run("conditions.new.wordings=[a,b]", "condition=new")


def test_each_look_at_the_same_wordings_gets_only_the_error_that_is_newly_spent(tmp_path):
    results = run_in_process(Haggle, ["reps=20", "stopping.looks=[10,20]", f"out={tmp_path}"])
    first = 4 * stats.norm.sf(stats.norm.isf(0.0125) / 0.5**0.5)
    assert results.sql("SELECT alpha FROM looks")["alpha"].to_list() == pytest.approx([first, 0.05 - first])
    assert contrast(results) == pytest.approx((4, *lengthened(means(range(20)), 0.95 + first)))


def test_with_items_each_item_has_one_wording_of_a_shared_prompt_also_in_an_export(tmp_path):
    overrides = ["study=conformity", "model=scripted-guesser", PEERS, "reps=9", "samples=2"]
    run_in_process([*overrides, f"out={tmp_path / 'out'}"])
    export(tmp_path / "out", tmp_path / "published")
    results = pipeline.open(tmp_path / "published")
    heard = "SELECT DISTINCT wording, seed % 3 FROM calls WHERE new_messages LIKE '%So far: Participant 1%'"
    assert results.sql(heard).rows() == [(1, 1)]
    tokens = "SELECT avg(value * if(condition = 'misled', 2, -2)) FROM metrics WHERE metric = 'tokens' GROUP BY wording"
    found = results.sql("SELECT n, ci_low, ci_high FROM contrasts WHERE metric = 'tokens'").row(0)
    assert found == pytest.approx((3, *lengthened(results.sql(tokens).to_series())))
    assert "Prompt peers, wording 1" in Path(write_report(results)).read_text()
    assert "identical_requests" not in results.sql("FROM warnings")["kind"]


def test_wordings_of_a_prompt_that_no_agent_is_shown_stop_a_paid_sweep(tmp_path):
    overrides = ["study=conformity", "wordings.prompts.debate=[a,b]", "model=openai/fake", "budget.usd=100"]
    with FakeProvider(policy=lambda view: Action("Answer: A")) as provider:
        results = run_in_process([*overrides, *provider.overrides, f"out={tmp_path}"])
    assert (results.exit_status, len(provider.requests)) == (1, 10)
    message = one(results, "SELECT min(message) FROM warnings WHERE kind = 'identical_requests'")
    assert "The wordings of the prompt debate changed no request" in message


def test_a_new_condition_cannot_bring_wordings_of_a_shared_prompt(tmp_path):
    common = ["study=qa", "reps=1", f"out={tmp_path}"]
    run_in_process([*common, "conditions.old.text=Old.", "condition=old"])
    with pytest.raises(InputError, match="other settings"):
        run_in_process(
            [*common, "conditions.new.text=New.", "condition=new", "wordings.prompts.system=[a,b]"]
        )


def test_a_judge_sees_no_wording_and_guesses_among_those_of_the_repetition(haggled, tmp_path):
    out = shutil.copytree(haggled.folder.out, tmp_path / "out")
    (tmp_path / "tone.yaml").write_text("questions: [{name: rude, question: Is it rude}]")
    rubrics, said = [str(tmp_path / "tone.yaml")], []

    def listen(view):
        said.append(view.messages[1]["content"])
        return Action(json.dumps({"rude": {"score": 0}, "condition": {"score": 1}}))

    with FakeProvider(policy=listen) as provider:
        run_judge(str(out), provider, rubrics=rubrics, reps=2, guess=True)
    transcripts = [shown(prompt, "transcript") for prompt in said]
    assert all("Sell." in text and "firm" not in text and "fast" not in text for text in transcripts)
    offered = [re.findall("firm: (.*)", prompt) for prompt in said]
    assert sorted(text for some in offered for text in some) == sorted(2 * list(EFFECTS)[:2])


def test_cells_share_replies_within_a_wording(tmp_path):
    file = walk_file(tmp_path, {"one": ["Go.", "Hurry."], "two": ["Go.", "Run."]})
    with dice() as provider:
        results = walk(file, provider, tmp_path / "out", "reps=2", "env.turns=1", "share=true")
    assert len(provider.requests) == 3
    assert results.sql("SELECT wording FROM calls WHERE shared").rows() == [(0,)]


def test_a_plan_takes_its_power_from_the_number_of_wordings(haggled, capsys):
    PlanPrinter(manifest_for(compose([Haggle, "reps=40", CLAIM])), Inputs(None), haggled).show("price", None)
    text = capsys.readouterr().out
    assert "+ Sell. Be firm." in text
    assert "4 wordings detect a difference of 2." in text
    assert "the pilot's 3 repetitions of each wording" in text
    effects = means(range(12))
    studies = np.random.default_rng(0).normal(effects.mean(), effects.std(ddof=1), (20_000, 4))
    bound = stats.t.ppf(0.975, 3)
    needed = bound + np.maximum(-stats.skew(studies, axis=1, bias=False), 0) * (2 * bound**2 + 1) / 12
    chance = np.mean(stats.ttest_1samp(studies, 0, axis=1).statistic > needed)
    assert int(re.search(r"more +(\d+)% +\d+ +4 ", text)[1]) == pytest.approx(100 * chance, abs=2)


@pytest.mark.parametrize(
    ("override", "problem"),
    [
        ("wordings.prompts.peers=[a]", "two wordings or more"),
        ("wordings.prompts.peers=[a,'a ']", "listed twice"),
        ("wordings.prompts.peers=a,b", "List wordings in brackets"),
        ("wordings.prompts.pears=[a,b,c]", "no prompt 'pears'"),
        ("wordings.prompts.system=[a,b]", "must have one length"),
        ("wordings.prompts.peers=['A {answers}','B {answer}']", "'B {answer}' lacks {answers}"),
        ("conditions.direct.wordings=Hello", "list the wordings in brackets"),
        ("wordings=6", "list them as conditions.NAME.wordings"),
        ("prompts.peers=Hello", "both given"),
        ("conditions.direct={text:a,wordings:[a,b,c]}", "not both"),
    ],
)
def test_wordings_that_give_no_valid_interval_are_refused(override, problem):
    with pytest.raises(InputError, match=problem):
        compose(["study=conformity", PEERS, override])


def test_repetitions_that_leave_out_wordings_get_a_note():
    assert "only 1 of the 4 wordings" in compose([Haggle, "seed=[0,4]"]).notes[0]
    assert compose([Haggle, "reps=5"]).notes == []

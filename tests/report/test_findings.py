"""The sentences that end a sweep and open its report, on studies whose numbers can be worked out by hand."""

import sys
from pathlib import Path

import polars as pl
import pytest
from pydantic import Field

import pipeline
from pipeline.core import Action, Metric, Script, Settings
from pipeline.report import summary
from pipeline.report.exhibit import ExhibitSource
from pipeline.report.page import metric_figures
from pipeline.report.page.html import write_report
from pipeline.report.wording.abstract import abstract_of
from pipeline.report.wording.design import agents, conditions
from pipeline.report.wording.sentences import MetricWords
from pipeline.study.excluding import exclude
from pipeline.testing import run_in_process
from tests.report.toy import toy_study

NOISE = (-1, 1, -2, 2, 0, 0, -1, 1, -2, 2)


class Knobs(Settings):
    dose: int = Field(0, ge=0)


class Designed(Script[Knobs]):
    settings_type = Knobs
    conditions = {"control": "", "told": "Hurry."}
    baselines = {"scripted-mute": lambda view: Action("Done.")}
    metrics = (
        Metric(name="gain", main=True, defined_when="the sun rose"),
        Metric(name="noise", main=True),
        Metric(name="tail", main=True),
    )

    async def play(self):
        await self.spawn("one", f"Answer. {self.world.condition_text}").ask(f"Dose {self.settings.dose}.")
        seed, told = self.world.draws.seed % 10, bool(self.world.condition_text)
        return {
            "gain": seed + told * (10 + NOISE[seed]) + self.settings.dose * (3 + NOISE[seed]),
            "noise": seed + told * (0.5 + NOISE[seed]),
            "tail": told * 2**seed,
        }


def designed(out, *overrides):
    return ExhibitSource(run_in_process(Designed, [f"out={out}", *overrides]))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The ten values of NOISE have a standard error of 0.4714."""
    return designed(tmp_path_factory.mktemp("plain"), "reps=10")


@pytest.fixture(scope="module")
def abstract(source):
    return abstract_of(source)


def test_a_one_file_study_says_what_it_compared_and_that_scripts_played(abstract):
    assert abstract.compared.startswith("We compared 2 conditions (control and told) in the ")
    assert (
        "with 10 matched repetitions. All agents were scripts (scripted-mute), not language"
        in abstract.compared
    )
    assert abstract.cautions == (
        "Each result holds for the one wording that was run, and may not for others. "
        "Intervals and p-values are not adjusted for multiple comparisons."
    )


def test_a_difference_has_both_means_and_its_interval_and_no_caveat_that_does_not_apply(abstract):
    # 10 ± 2.2622 * 0.4714
    assert abstract.effects["gain"] == (
        "gain averaged 14.5 under told and 4.5 under control, a difference of +10 "
        "(95% CI +8.93 to +11.1; 10 pairs; p < 0.0001)."
    )
    assert abstract.comparisons["gain"][0]["note"] is None


def test_an_interval_that_includes_zero_leaves_the_question_open(abstract):
    assert abstract.effects["noise"].endswith(
        "+0.5 (95% CI −0.566 to +1.57; 10 pairs; p = 0.316), which leaves its direction open."
    )


def test_skewed_differences_get_an_interval_that_is_longer_on_that_side(abstract):
    # 102.3 ± 2.2622 * 52.16, and above it 52.16 * 2.125 * (2 * 2.2622^2 + 1) / (6 * sqrt(10)) more
    assert "+102 (95% CI −15.7 to +285; 10 pairs;" in abstract.effects["tail"]


@pytest.mark.parametrize(
    ("changes", "ending"),
    [
        ({"p_holm": 0.2}, "which is inconclusive as the interval and the test disagree."),
        (
            {"sd": 0, "ci_low": 10.0, "ci_high": 10.0, "p": None, "p_holm": None},
            "+10 (10 pairs), the same in every pair.",
        ),
        ({"sd": 0, "ci_low": -3.0, "p_holm": 0.5}, "p = 0.5), which leaves its direction open."),
        ({"sd": 0, "p_holm": 0.0625}, "which is inconclusive as the interval and the test disagree."),
        (
            {"n": 1, "_lost": 9, "sd": None, "ci_low": None, "ci_high": None, "p": None, "p_holm": None},
            "+10 (1 of 10 pairs), with too little data for an interval.",
        ),
    ],
)
def test_weak_evidence_is_worded_as_weak(source, abstract, changes, ending):
    words = MetricWords(source, source.frame("FROM metric_info").row(0, named=True))
    assert words.contrast({**abstract.comparisons["gain"][0], **changes}).endswith(ending)


@pytest.mark.parametrize(
    ("terminal", "longest", "printed"), [(True, 3, True), (True, 2, False), (False, 2, True)]
)
def test_a_terminal_gets_only_a_short_table_and_a_pipe_any(
    source, abstract, capsys, monkeypatch, terminal, longest, printed
):
    monkeypatch.setattr(summary, "SHORT_TABLE", longest)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    summary.print_findings(source, abstract)
    said = capsys.readouterr()
    assert abstract.effects["gain"] in said.err
    rows = [line.split()[0] for line in said.out.splitlines()[2:5]]
    assert rows == ["gain", "noise", "tail"] * printed


def test_an_early_stop_is_no_incomplete_study_and_warns_of_its_estimates(tmp_path):
    found = abstract_of(designed(tmp_path, "reps=20", "stopping.looks=[10,20]", "stopping.metric=gain"))
    assert (found.state.name, found.state.command) == ("stopped early", "")
    assert "with up to 20 matched repetitions" in found.compared
    assert "planned look 1 of 2, at 10 repetitions" in found.cautions
    assert "tend to overstate" in found.cautions
    assert "provisional" not in found.cautions


def test_a_numeric_factor_gets_a_trend_a_figure_and_its_levels_in_order(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(metric_figures, "MAX_METRICS", 1)
    summary.conclude(designed(tmp_path, "condition=control", "env.dose=20,0,10", "reps=4").results)
    said = capsys.readouterr().err
    assert "3 levels of dose (0, 10 and 20)" in said
    # The slopes are 2, 4, 1 and 5, so ten units make 30 ± 3.1824 * 9.129.
    assert (
        "trend in gain over dose from 0 to 20 was +30 per increase of 10 (95% CI +0.948 to +59.1; 4 repetitions"
        in said
    )
    assert "All 3 comparisons of gain were inconclusive." in said
    assert said.endswith(f"To read the transcripts: matchrep view {tmp_path}\n")
    rows = [
        line.split(",") for line in (tmp_path / "figures/trend-gain-dose.csv").read_text().splitlines()[1:]
    ]
    assert [(int(row[3]), float(row[5])) for row in rows] == [(0, 1.5), (10, 31.5), (20, 61.5)]
    cells = (tmp_path / "figures/estimates-gain.svg").read_text()
    assert cells.index("dose=0 ") < cells.index("dose=10 ") < cells.index("dose=20 ")


def test_equal_contrasts_are_quoted_once_and_where_a_factor_changed_nothing_is_said(tmp_path):
    design = ["env.agents=2", "env.experiments=4", "env.python=false", "reps=6", f"out={tmp_path}"]
    found = abstract_of(ExhibitSource(run_in_process(["study=lab", *design])))
    # The cued script treats aware and interact alike, and the solo script reads no prompt.
    assert found.effects["peer_reads"].splitlines()[2:] == [
        "The figures were the same under interact.",
        "With scripted-solo, all levels of condition gave the same peer_reads in every pair.",
    ]


def test_scripts_beside_a_model_are_told_from_it(tmp_path):
    manifest = toy_study(tmp_path, played=0, models=["vendor/a", "scripted-b"]).manifest()
    assert agents(manifest) == "Agents named scripted-b were scripts, not language models."
    assert [(one.name, one.texts, one.settings) for one in conditions(manifest)] == [
        ("plain", [], {}),
        ("nudged", [("", "Try harder.")], {}),
    ]


def test_among_many_verdicts_all_are_counted_and_a_contradicted_one_is_quoted_first(tmp_path):
    test = {"metric": "score", "contrast": {"condition": ["nudged", "plain"]}}
    expected = [*["positive"] * 5, "negative"]
    claims = [
        {"name": f"c{i}", "text": f"Claim {i}.", "tests": [test | {"expect": e}]}
        for i, e in enumerate(expected)
    ]
    toy_study(tmp_path, analysis={"claims": claims}, exploratory=("A claim was changed.",))
    with pipeline.open(tmp_path) as results:
        said = [sentence for _, sentence in abstract_of(ExhibitSource(results)).verdicts]
    assert said[:2] == [
        "The study's claims have 6 exploratory verdicts: 1 contradicted and 5 supported.",
        "The claim “Claim 5” was contradicted, in an exploratory analysis.",
    ]


def test_an_exclusion_is_shown_with_its_reason_and_leaves_every_figure(tmp_path, monkeypatch):
    monkeypatch.setattr(metric_figures, "MAX_METRICS", 1)
    toy_study(tmp_path, reps=5, failed=[("nudged", 4)])
    exclude(tmp_path, "The <b>server</b> restarted.", [3, 4])
    with pipeline.open(tmp_path) as results:
        report = Path(write_report(results)).read_text()
    findings = report.partition('id="findings"')[2].partition("</section>")[0]
    reason = "The &lt;b&gt;server&lt;/b&gt; restarted"
    assert (
        f"2 repetitions were excluded from every cell after the study began: seed 3, seed 4 ({reason})."
        in findings
    )
    # The differences that remain are 1, 2 and 3.
    assert "a difference of +2 (95% CI −0.484 to +4.48; 3 pairs;" in findings
    assert "provisional" not in findings
    assert report.partition('id="study-exclusions"')[2].partition("</section>")[0].count(reason) == 2
    assert set(pl.read_csv(tmp_path / "figures/guesses.csv")["n"]) == {3}

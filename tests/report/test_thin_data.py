"""What a report makes of few values, none, or values that a straight line does not describe."""

import html
import re
from pathlib import Path

import polars as pl
import pytest

from pipeline.core import Action, Metric, Script, Settings
from pipeline.report import summary
from pipeline.report.exhibit import ExhibitSource
from pipeline.report.layout import FigureSpec
from pipeline.report.page.html import write_report
from pipeline.report.plots.facets import Trace, facet_plot
from pipeline.report.wording.abstract import abstract_of
from pipeline.testing import run_in_process


class Dosed(Settings):
    dose: int = 0


class Dipping(Script[Dosed]):
    settings_type = Dosed
    baselines = {"scripted-mute": lambda view: Action("Done.")}
    metrics = (
        Metric(name="survived", kind="binary", main=True),
        Metric(name="months", main=True),
        Metric(name="invalid", kind="count", main=True),
        Metric(name="limit", main=True),
        Metric(name="revenge", main=True, defined_when="someone cheated"),
    )

    async def play(self):
        await self.spawn("one", "Answer.").ask(f"Dose {self.settings.dose}.")
        seed, dose = self.world.draws.seed, self.settings.dose
        months = 10 * dose + seed if dose != 1 else 12 if seed < 2 else None
        return {
            "survived": dose != 1 or seed < 2,
            "months": months,
            "invalid": 0,
            "limit": 7,
            "revenge": None,
        }


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run_in_process(Dipping, ["env.dose=0,1,2", "reps=6", f"out={tmp_path_factory.mktemp('dip')}"])


@pytest.fixture(scope="module")
def report(results):
    return html.unescape(Path(write_report(results)).read_text())


def part(report, name, end):
    return report.partition(f'id="{name}"')[2].partition(end)[0]


def test_a_trend_over_a_dip_names_the_dip_and_a_steady_one_does_not(report):
    trends = dict(re.findall(r"<li>[^<]*?linear trend in (?:the rate of )?(\w+)([^<]*)", report))
    assert (
        "it fell from 100% at dose=0 to 33.3% at dose=1, and rose from 33.3% at dose=1 to 100% at dose=2."
        in trends["survived"]
    )
    assert "one way" not in trends["months"]


@pytest.mark.parametrize("name", ["trend-months-dose", "estimates-months"])
def test_a_mean_of_two_equal_values_is_hollow_and_says_how_few_it_rests_on(report, name):
    figure = part(report, name, "</figure>")
    assert figure.count("2 of 6 runs") == 1
    assert len(re.findall("fill: #ffffff; stroke: #(?:0072b2|1b2430)", figure)) == 1
    assert "A hollow point has no interval" in figure


def test_a_metric_without_values_gets_a_line_and_no_figure_or_lost_pairs(report):
    assert "No run has a value of <b>revenge</b>. It is defined only when someone cheated." in report
    assert "estimates-revenge" not in report
    assert re.findall('<tr><td class="words">(\\w+)', part(report, "lost", "</section>")) == ["months"] * 2


def test_a_count_that_stays_at_zero_is_said_plainly_and_another_constant_is_warned_of(results, report):
    assert "<b> invalid</b> was 0 in every run" in report
    assert [text.split()[0] for text in results.sql("FROM warnings")["message"]] == ["limit"]


def test_a_long_table_leaves_out_and_counts_the_comparisons_in_which_nothing_differed(results, capsys):
    source = ExhibitSource(results)
    summary.print_findings(source, abstract_of(source))
    printed = capsys.readouterr().out
    # Those are all three of invalid and of limit, and that of survived between the doses 2 and 0.
    assert "Not shown: 7 comparisons" in printed
    assert [printed.count(f"\n{name} ") for name in ("survived", "months", "invalid", "limit")] == [
        2,
        3,
        0,
        0,
    ]


@pytest.mark.parametrize(("y_label", "panels"), [("Coins", 2), ("", 1)])
def test_series_of_one_named_quantity_share_their_axis(y_label, panels):
    def trace(series, top):
        rows = {
            "x": [0.0, 1.0],
            "n": [3, 3],
            "mean": [0, top],
            "ci_low": [0, top - 1],
            "ci_high": [1, top + 1],
        }
        return Trace(series, "", "mean", 0, 0, pl.DataFrame(rows))

    figure = FigureSpec(name="coins", title="Coins", kind="lines", sql="-", y_label=y_label)
    assert facet_plot(figure, [trace("given", 5), trace("kept", 1000)]).count(">1000<") == panels

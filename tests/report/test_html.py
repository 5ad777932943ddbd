import html
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

import pipeline
from pipeline.core.errors import InputError
from pipeline.report.layout import parse_layout
from pipeline.report.page import metric_figures
from pipeline.report.page.html import write_report
from pipeline.report.pages import interval_text, number
from pipeline.terminal.formats import to_csv
from pipeline.testing import run_in_process
from tests.report.toy import toy_study

CLAIM = {
    "name": "nudge",
    "text": "The nudge helps.",
    "published": "It helped.",
    "tests": [{"metric": "score", "contrast": {"condition": ["nudged", "plain"]}, "expect": "positive"}],
}


def report_of(out: Path, **options: float) -> str:
    with pipeline.open(out) as results:
        return html.unescape(Path(write_report(results, **options)).read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Seed 4 loses its nudged run, which leaves the differences 1, 2, 3 and 4."""
    out = tmp_path_factory.mktemp("toy")
    published = [{"metric": "won", "where": {"condition": "nudged"}, "value": 0.625}]
    toy_study(
        out,
        reps=5,
        failed=[("nudged", 4)],
        versions={3: "v2"},
        analysis={"claims": [CLAIM], "published": published},
        exploratory=("A claim was changed.",),
    )
    report_of(out)
    return out


@pytest.fixture(scope="module")
def report(out):
    return html.unescape((out / "report.html").read_text(encoding="utf-8"))


def test_the_forest_plot_and_the_sentence_give_the_paired_interval(out, report):
    # 2.5 ± 3.1824 * 1.2910 / 2
    assert "[0.446, 4.55]" in (out / "figures/contrasts-score.svg").read_text(encoding="utf-8")
    assert (
        "With vendor/a, score averaged 4 under nudged and 1.5 under plain, a difference of +2.5 "
        "(95% CI +0.446 to +4.55; 4 of 5 pairs; p = 0.0305)." in report
    )


def test_bands_are_t_intervals_over_the_complete_runs_of_a_cell(out):
    rows = pl.read_csv(out / "figures/guesses.csv").filter(condition="nudged", x=1)
    assert rows.select("n", "mean", "ci_low", "ci_high").row(0) == pytest.approx(
        (4, 2.5, 0.44574, 4.55426), 1e-4
    )


def test_binary_figures_have_wilson_intervals_and_no_formula_reaches_a_spreadsheet(out):
    row = pl.read_csv(out / "figures/wins.csv").filter(condition="nudged").row(0, named=True)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx((0.15004, 0.84996), 1e-4)
    assert row["x"] == "'=won"


def test_a_table_is_grouped_by_cell_and_a_figure_without_rows_is_left_out(out, report):
    rows = pl.read_csv(out / "figures/notes.csv").select("condition", "Guesses", "Highest").rows()
    assert rows == [("nudged", 8, 4), ("plain", 10, 4)]
    assert "Never shown" not in report


@pytest.mark.parametrize("name", ["estimates-score", "contrasts-won", "against_time"])
def test_the_sql_that_a_figure_shows_gives_its_saved_data(out, report, name):
    sql = re.search(rf'id="{name}">.*?<pre class="block">(.*?)</pre>', report, re.DOTALL)[1]
    with pipeline.open(out) as results:
        assert to_csv(results.sql(sql)) == (out / f"figures/{name}.csv").read_text(encoding="utf-8")


def test_saved_figures_are_well_formed_and_keep_a_label_as_text(out):
    texts = {file.stem: "".join(ElementTree.parse(file).getroot().itertext()) for file in out.glob("*/*.svg")}
    assert r"$\frac{costs$ <script>alert(3)</script>" in texts["guesses"]
    assert "127.0.0.1" not in (out / "figures/estimates-score.svg").read_text(encoding="utf-8")


def test_the_report_warns_of_what_weakens_its_conclusions(report):
    assert re.search(r"vendor/a answered as v1 .* and v2 in 12 calls \(seeds 3 to 3\)", report)
    assert "exploratory.</b> A claim was changed." in report
    assert "9 of 10 runs are complete (1 failed)." in report
    assert "Defined only when the game was won" in report
    assert "conceptual replication" in report
    assert "<td>0.625</td><td><b>0.5</b></td>" in report
    assert 'class="badge supported"' in report
    assert "not language models" not in report


def test_the_command_survives_a_shell(report):
    command = re.search('id="commands">(.*?)</pre>', report)[1]
    assert shlex.split(command) == ["matchrep", "run", "study=toy", "out=my results; echo $HOME"]


@pytest.mark.parametrize(
    ("study", "said"),
    [
        ({"played": 0, "analysis": {"claims": [CLAIM]}}, "nothing to estimate"),
        ({"reps": 1, "failed": [("plain", 0), ("nudged", 0)]}, "The provider is down."),
        ({"reps": 1}, "+1  no interval"),
        ({"reps": 2, "played": 1, "failed": [("plain", 0)]}, "(1 failed, 2 not run)"),
    ],
    ids=["empty", "all failed", "one seed", "partial"],
)
def test_a_thin_folder_gets_an_honest_report(tmp_path, study, said):
    toy_study(tmp_path, **study)
    report = report_of(tmp_path)
    assert said in report
    assert "report.yaml" not in report


def test_a_large_report_says_what_it_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(metric_figures, "MAX_ROWS", 3)
    monkeypatch.setattr(metric_figures, "MAX_METRICS", 1)
    toy_study(tmp_path, reps=2, models=["scripted-a", "scripted-b"])
    report = report_of(tmp_path, patience=-1)
    for said in ("the first 3 of 4 cells", "3 of 4 contrasts", "</code>: won.", "Left out to save time"):
        assert said in report
    assert "not language models" in report
    assert len(pl.read_csv(tmp_path / "figures/estimates-score.csv")) == 8


def test_each_main_metric_is_given_by_item_with_the_question(tmp_path):
    (tmp_path / "sums.csv").write_text("question,answer\nWhat is 1 + 1?,2\nWhat is 2 + 2?,4\n")
    run_in_process(["study=qa", f"items={tmp_path / 'sums.csv'}", f"out={tmp_path / 'out'}"])
    parts = report_of(tmp_path / "out").split(", by item</h2>")
    assert [part.rpartition(">")[2] for part in parts[:-1]] == ["correct", "followed_peers"]
    for part in parts[1:]:
        assert "What is 2 + 2?" in part.partition("<summary>Each item")[2].partition("</table>")[0]


def test_a_broken_figure_says_why_and_old_files_of_ours_go(tmp_path):
    folder = toy_study(tmp_path, reps=1)
    folder.write("figures/written.txt", "old.svg\n../manifest.json\n")
    folder.write("figures/old.svg", "")
    folder.write("figures/mine.svg", "")
    figures = [
        "{name: a, title: A, kind: lines, sql: 'SELECT run_id, 1 AS x FROM runs'}",
        "{name: b, title: Unjudged, kind: lines, sql: FROM verdicts}",
    ]
    folder.write("env/report.yaml", f"figures: [{', '.join(figures)}]")
    report = report_of(tmp_path)
    assert "env/report.yaml, figure a: its query has no column y." in report
    assert "Unjudged" not in report
    kept = [
        folder.read(name) is not None for name in ("figures/old.svg", "figures/mine.svg", "manifest.json")
    ]
    assert kept == [False, True, True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("figures: [{name: a, title: A, kind: pie, sql: x}]", "my.yaml: figures.0.kind"),
        ("figures: [{name: ../a, title: A, kind: bars, sql: x}]", "my.yaml: figures.0.name"),
        ("panels: [{title: A, kind: tree, sql: x, mono: [a]}]", "my.yaml: panels.0: mono"),
        ("figures: [", "my.yaml, line 1: "),
    ],
)
def test_a_bad_layout_is_refused_with_its_file_and_field(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        parse_layout(text, "my.yaml")


def test_numbers_keep_the_digits_that_matter():
    shown = [number(value) for value in (None, -0.0, 0.12345, -999.7, 123456.7, float("inf"))]
    assert shown == ["–", "0", "0.123", "−1,000", "123,457", "∞"]
    assert interval_text(1.0001, 1.0003) == "[1.0001, 1.0003]"

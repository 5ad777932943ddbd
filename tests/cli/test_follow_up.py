"""Going on from finished results: metrics in Python, exclusions, pooling, and notebooks."""

import duckdb
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

import pipeline
from benchmarks.folders import MadeUp
from pipeline.cli.main import build
from pipeline.core.errors import InputError
from pipeline.results.api import Results
from pipeline.study.exporting import export
from pipeline.testing import run_in_process
from tests.reference import lengthened
from tests.sweeps import TOY, tally

TWO = [{"condition": "control"}, {"condition": "<b>nudge</b>"}]
METRICS = '''
from statistics import mean

def _amounts(run):
    return [len(event.text) for event in run.events if event.kind == "tool"]

def tool_calls(run):
    """How often the tool was called."""
    return len(_amounts(run)) + run.seed * (run.levels["condition"] == "hasty")

def odd(run):
    return run.metrics["total"] % 2 == 1
'''


def matchrep(command, *arguments):
    return CliRunner().invoke(build(command), [command, *map(str, arguments)], catch_exceptions=False)


def made_up(out, differences, cells=TWO, **analysis):
    """`differences` are by seed."""
    made = MadeUp(out, cells, list(differences), **analysis)
    for seed, difference in differences.items():
        made.add(0, seed, score=seed)
        made.add(1, seed, score=seed + difference)
    return made


def quiz(tmp_path, name, *overrides):
    rows = "".join(f"q{i},Question {i},0,{2**i}\n" for i in range(4))
    (tmp_path / "items.csv").write_text(f"id,text,old,new\n{rows}")
    given = ["study=quiz", f"items={tmp_path}/items.csv", "samples=2", f"out={tmp_path / name}", *overrides]
    return run_in_process(given, TOY)


def interval(differences):
    return pytest.approx((len(differences), *lengthened(differences)))


def test_scored_metrics_say_when_an_extension_leaves_runs_out_and_travel_with_an_export(tmp_path):
    out, file = tmp_path / "out", tmp_path / "mine.py"
    file.write_text(METRICS)
    results = tally(out, "reps=2")
    matchrep("score", out, file)
    assert results.sql("SELECT metric, kind, description FROM metric_info").rows()[1:] == [
        ("tool_calls", "continuous", "How often the tool was called."),
        ("odd", "binary", ""),
    ]
    assert results.sql("SELECT value FROM metrics WHERE metric = 'tool_calls'")["value"].to_list() == [
        6,
        6,
        6,
        7,
    ]

    tally(out, "reps=3")
    query = "SELECT n, dropped, diff, note FROM contrasts WHERE metric = 'tool_calls'"
    *counts, note = results.sql(query).row(0)
    assert counts == [2, 1, 0.5]
    assert "Computed for only 4 of the 6 complete runs." in note
    warned = "SELECT message FROM warnings WHERE kind = 'outdated_metric'"
    assert "`matchrep score` with mine.py" in results.sql(warned).item(0, 0)

    matchrep("score", out, file)
    matchrep("score", out, "--remove", "odd")
    matchrep("exclude", out, "--seed", 1, "--reason", "an outage")
    export(out, tmp_path / "public")
    with duckdb.connect() as plain:
        plain.execute("SET VARIABLE folder = ?", [str(tmp_path / "public")])
        plain.execute((tmp_path / "public" / "analysis.sql").read_text())
        assert plain.sql(query).fetchall() == [(2, 0, 1, "1 repetition was excluded.")]
        assert plain.sql("SELECT metric FROM metric_info").fetchall() == [("total",), ("tool_calls",)]


def test_a_metric_that_was_built_on_others_says_when_they_are_scored_anew(tmp_path):
    made = made_up(tmp_path, {0: 1, 1: 3})
    results = Results(tmp_path)
    results.add_metric("double", lambda run: 2 * run.metrics["score"])
    results.add_metric("place", lambda run: run.seed or None)
    assert results.sql("SELECT value FROM metrics WHERE metric <> 'score'")["value"].to_list() == [
        *(0, None, 2, 1),
        *(2, None, 8, 1),
    ]
    assert results.amendments == [
        "These metrics were added after the runs, and computed in Python: double, place."
    ]
    made.folder.write("env/metrics.sql", "SELECT 'another'")
    assert results.sql("FROM warnings WHERE kind = 'outdated_metric'")["message"].to_list() == [
        "double: Computed from metrics that have been scored anew since. Call add_metric again."
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "def fine(run): return 1\ndef bad(run): return 1 / run.seed",
            r"'bad' raised ZeroDivisionError in line 2 .*seed 0",
        ),
        ("def words(run): return 'many'", "returned a str"),
        ("def score(run): return 1", "already has a metric 'score'"),
        ("def helper(a, b): return 1", "call it _helper"),
        ("from math import sqrt", "defines no function"),
        ("\nimport absent_module", "line 2: ModuleNotFoundError"),
    ],
)
def test_a_bad_file_of_metrics_names_its_fault_and_stores_nothing(tmp_path, source, message):
    made = made_up(tmp_path / "out", {0: 1})
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        matchrep("score", made.out, tmp_path / "mine.py")
    assert made.folder.read("env/added_metrics.json") is None


def test_an_exclusion_is_shown_makes_verdicts_exploratory_and_can_be_undone(tmp_path):
    test = {"metric": "score", "contrast": {"condition": ["<b>nudge</b>", "control"]}, "expect": "positive"}
    made_up(tmp_path, {0: 4, 1: -50, 2: 5, 3: 6}, claims=[{"name": "helps", "tests": [test]}])
    results, reason = Results(tmp_path), "the server's cache; DROP TABLE"
    verdict = "SELECT verdict, exploratory FROM claims"
    matchrep("exclude", tmp_path, "--seed", 1, "--reason", reason)
    *row, lost = results.sql("SELECT n, ci_low, ci_high, dropped + pending FROM contrasts").row(0)
    assert (row, lost) == (interval([4, 5, 6]), 0)
    assert results.sql(verdict).row(0) == ("supported", True)
    assert results.sql("SELECT (SELECT count(*) FROM runs), count(*) FROM metrics").row(0) == (8, 6)
    assert f"seed 1 ({reason})" in results.amendments[0]
    for arguments, message in [
        (["--seed", 1, "--reason", "again"], "already excluded"),
        (["--seed", 9, "--reason", "x"], "no seed 9"),
        (["--seed", 0], "--reason"),
        (["--item", "q", "--reason", "x"], "no study over items"),
        (["--seed", 0, "--seed", 2, "--seed", 3, "--reason", "x"], "leave nothing"),
        (["--seed", 0, "--undo"], "seed 0 is not excluded"),
    ]:
        with pytest.raises(InputError, match=message):
            matchrep("exclude", tmp_path, *arguments)

    matchrep("exclude", tmp_path, "--seed", 1, "--undo")
    assert results.sql(verdict).row(0) == ("inconclusive", False)
    assert results.sql("SELECT seed, reason, undone_at IS NOT NULL FROM exclusions").rows() == [
        (1, reason, True)
    ]


def test_only_the_verdicts_that_rest_on_an_added_metric_are_exploratory(tmp_path):
    test = {"contrast": {"condition": ["<b>nudge</b>", "control"]}, "expect": "positive", "judged": True}
    claims = [{"name": name, "tests": [{"metric": name, **test}]} for name in ("score", "mine")]
    made_up(tmp_path, {0: 4, 1: 5, 2: 6}, claims=claims)
    results = Results(tmp_path)
    results.add_metric("mine", lambda run: run.metrics["score"])
    assert results.sql("SELECT claim, exploratory, note FROM claims").rows() == [
        ("score", False, None),
        ("mine", True, "Exploratory: The metric mine was added after the runs."),
    ]


def test_the_report_follows_an_exclusion_whatever_the_factors_are_called(tmp_path):
    cells = [{"env.lost": lost, "env.bootstrap": flag} for lost in (7, 8) for flag in (False, True)]
    made = MadeUp(tmp_path, cells, 4)
    for cell in range(4):
        for seed in range(4):
            made.add(cell, seed, score=cell * (10 + seed))
    matchrep("report", tmp_path)
    matchrep("exclude", tmp_path, "--seed", 1, "--reason", "a power cut")
    report = (tmp_path / "report.html").read_text()
    assert "seed 1 (a power cut)" in report
    assert "With lost=8, score averaged 35 with bootstrap=true and 23.3 with bootstrap=false" in report
    made_up(tmp_path / "other", {9: 1})
    assert Results(tmp_path / "other", tmp_path).amendments[0].startswith(f"In {tmp_path}: 1 repetition was")


def test_pooled_folders_give_the_interval_of_all_their_repetitions(tmp_path):
    made_up(tmp_path / "a", {0: 1, 1: 2})
    made_up(tmp_path / "b", {5: -4, 6: -8}, TWO[::-1])
    query = "SELECT n, ci_low, ci_high FROM contrasts"
    printed = matchrep("sql", tmp_path / "a", query, "--with", tmp_path / "b", "--pool", "--format", "csv")
    assert [float(x) for x in printed.stdout.split()[1].split(",")] == interval([1, 2, 4, 8])


@pytest.mark.parametrize(
    ("cells", "seeds", "more", "message"),
    [
        (TWO, [1, 2], {}, "such as seed 1, which would count twice"),
        ([*TWO, {"condition": "third"}], [7], {}, "Only .*b has the cell condition=third"),
        (TWO, range(10, 30), {"stopping": {"looks": 2, "metric": "score"}}, "b has early stopping"),
    ],
)
def test_folders_that_are_not_one_study_are_refused_with_the_cause(tmp_path, cells, seeds, more, message):
    MadeUp(tmp_path / "a", TWO, 2)
    MadeUp(tmp_path / "b", cells, seeds, **more)
    with pytest.raises(InputError, match=message):
        Results(tmp_path / "a", tmp_path / "b", pool=True)


def test_folders_that_were_scored_differently_are_not_pooled(tmp_path):
    made_up(tmp_path / "a", {0: 1})
    made = made_up(tmp_path / "b", {1: 1})
    for name in "ab":
        Results(tmp_path / name).add_metric("mine", lambda run, name=name: ord(name))
    with pytest.warns(UserWarning, match="nothing shows that one function scored both"):
        Results(tmp_path / "a", tmp_path / "b", pool=True)
    Results(tmp_path / "b").add_metric("mine", lambda run: 2)
    with pytest.raises(InputError, match="mine comes from different code"):
        Results(tmp_path / "a", tmp_path / "b", pool=True)
    made.folder.write("env/metrics.sql", "SELECT 'another'")
    with pytest.raises(InputError, match=r"different versions of metrics\.sql"):
        Results(tmp_path / "a", tmp_path / "b", pool=True)


def test_items_are_the_unit_when_pooled_excluded_and_scored(tmp_path):
    first = quiz(tmp_path, "a", "seed=[0,1]")
    quiz(tmp_path, "b", "seed=[2,3]")
    gone = first.sql("SELECT min(item) FROM runs").item()
    matchrep("exclude", tmp_path / "a", "--item", gone, "--reason", "wrong key")
    kept = [2**i for i in range(4) if f"q{i}" != gone]
    with pipeline.open(tmp_path / "a", tmp_path / "b", pool=True) as pooled:
        pooled.add_metric("mine", lambda run: float(run.item[run.levels["condition"]]) * 2 * run.sample)
        rows = pooled.sql("SELECT n, ci_low, ci_high FROM contrasts WHERE metric <> 'passed'").rows()
        assert rows == [interval(kept)] * 2
        assert sorted(pooled.sql("FROM differences WHERE metric = 'score'")["diff"]) == kept
        assert [
            f"item {gone}" in pooled.manifest.exploratory[0],
            "pooled" in pooled.manifest.exploratory[1],
        ] == [True] * 2
        run = pooled.run(pooled.sql("SELECT run_id FROM runs WHERE seed = 3").item(0, 0)[:12])
        assert f"pupil reply:\n    {run.item['text']}\n" in repr(pooled.transcript(run.run_id))
    quiz(tmp_path, "c", "seed=[2]", "env.noise=0.5")
    with pytest.raises(InputError, match=r"differ in settings\.noise \(0\.0 and 0\.5\)"):
        pipeline.open(tmp_path / "a", tmp_path / "c", pool=True)


def test_results_show_themselves_and_query_the_users_frames(tmp_path):
    made_up(tmp_path, {0: 1, 1: 4})
    results = Results(tmp_path)
    page = results._repr_html_()
    assert "4 of 4 runs are complete" in page
    assert (
        "<td>&lt;b&gt;nudge&lt;/b&gt;</td><td>control</td><td>m</td><td>2</td><td>0</td><td>2.5</td>" in page
    )
    query = "SELECT sum(value * weight) FROM metrics JOIN mine USING (seed)"
    for frame in (pl.DataFrame, pd.DataFrame):
        assert results.sql(query, mine=frame({"seed": [0, 1], "weight": [10, 100]})).item() == 610
    with pytest.raises(InputError, match="no table 'mine'"):
        results.sql(query)
    with pytest.raises(InputError, match="'Runs' is taken"):
        results.sql(query, Runs=pl.DataFrame())
    with pytest.raises(InputError, match="Several runs"):
        results.transcript("")

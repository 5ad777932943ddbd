"""Studies in which each repetition is a row of a file."""

import csv
import json
import pickle
import shutil
import statistics

import numpy as np
import pytest
from scipy import stats

import pipeline
from pipeline.core.errors import InputError
from pipeline.core.items import ItemRow
from pipeline.core.spec import RunSpec
from pipeline.envs.swarm import Swarm
from pipeline.report.page.html import write_report
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.tables import StoredTables
from pipeline.results.store.writing import remove_runs
from pipeline.study.grid.grid import compose
from pipeline.study.replay import replay_each
from pipeline.study.status import describe_folder
from pipeline.testing import run_in_process
from tests.reference import lengthened, lengthened_p
from tests.sweeps import TOY, one, resume

OLD = [0.1, 0.9, 0.4, 0.7, 0.2, 0.8, 0.3, 0.6]
NEW = [0.3, 0.8, 0.9, 0.7, 0.6, 0.95, 0.1, 0.9]


def write_items(path, old=OLD, new=NEW):
    with path.open("w", newline="") as file:
        rows = (
            [f"x{n}", "odd" if n % 2 else "even", f"<b>Task {n}", *both]
            for n, both in enumerate(zip(old, new, strict=True))
        )
        csv.writer(file).writerows([["ID", "Topic", "Text", "old", "new"], *rows])
    return path


@pytest.fixture
def quiz(tmp_path):
    file = write_items(tmp_path / "a=b, задачи (1).csv")
    return lambda *more: run_in_process(
        ["study=quiz", f"items={file}", f"out={tmp_path / 'out'}", *more], TOY
    )


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sampled")
    claim = "claims=[{name:better,tests:[{metric:score,contrast:{condition:[new,old]},expect:positive}]}]"
    overrides = [f"items={write_items(folder / 'items.csv')}", "samples=3", "env.noise=0.2", claim]
    return run_in_process(["study=quiz", *overrides, f"out={folder / 'out'}"], TOY)


def item_means(results, condition, where="true"):
    query = (
        f"SELECT item, value FROM metrics WHERE metric = 'score' AND condition = '{condition}' AND {where}"
    )
    rows = results.sql(query).rows()
    return [
        statistics.fmean(v for item, v in rows if item == name) for name in sorted({item for item, _ in rows})
    ]


def test_every_row_is_a_repetition_and_cells_are_paired_by_it(quiz):
    results = quiz()
    differences = np.subtract(NEW, OLD)
    row = results.sql("FROM contrasts WHERE metric = 'score'").row(0, named=True)
    assert (row["n"], row["p"]) == (8, pytest.approx(lengthened_p(differences)))
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(lengthened(differences))
    assert one(results, "SELECT method FROM contrasts WHERE metric = 'passed'") == "Tango"
    assert (
        one(results, "SELECT value FROM metrics WHERE item = 'x2' AND condition = 'new' AND metric = 'score'")
        == 0.9
    )
    assert "8 of 8 items complete" in describe_folder(results.folder.out)


def test_an_items_samples_are_averaged_in_every_view(sampled):
    old, new = item_means(sampled, "old"), item_means(sampled, "new")
    interval = pytest.approx(lengthened(np.subtract(new, old)))
    assert one(sampled, "SELECT count(*) FROM runs") == 48
    for view in ("contrasts", "claim_tests"):
        n, *limits = sampled.sql(f"SELECT n, ci_low, ci_high FROM {view} WHERE metric = 'score'").row(0)
        assert (n, tuple(limits)) == (8, interval)
    estimate = sampled.sql("SELECT n, sd FROM estimates WHERE metric = 'score' AND condition = 'new'").row(0)
    assert estimate == (8, pytest.approx(statistics.stdev(new)))
    for view in ("ratios", "bootstrap_contrasts"):
        assert one(sampled, f"SELECT n FROM {view} WHERE metric = 'score'") == 8
    differences = sampled.sql("SELECT diff FROM differences WHERE metric = 'score' ORDER BY item")["diff"]
    assert differences.to_list() == pytest.approx([b - a for a, b in zip(old, new, strict=True)])
    method, note = sampled.sql("SELECT method, note FROM contrasts WHERE metric = 'passed'").row(0)
    assert (method, "samples are averaged" in note) == ("paired t", True)


def test_categories_have_their_own_estimates_and_contrasts(sampled):
    old, new = (item_means(sampled, arm, "item IN ('x1', 'x3', 'x5', 'x7')") for arm in ("old", "new"))
    odd = "metric = 'score' AND category = 'odd'"
    expected = lengthened_p(np.subtract(new, old))
    assert sampled.sql(f"SELECT n, p FROM category_contrasts WHERE {odd}").rows() == [
        (4, pytest.approx(expected))
    ]
    mean = one(sampled, f"SELECT mean FROM category_estimates WHERE {odd} AND condition = 'old'")
    assert mean == pytest.approx(statistics.fmean(old))
    assert sampled.tables().filter(meaning="").is_empty()


def test_samples_have_their_own_draws_and_share_the_items(sampled):
    counts = "count(DISTINCT payload ->> 'score'), count(DISTINCT payload ->> 'shared')"
    assert sampled.sql(f"SELECT {counts} FROM events WHERE kind = 'score'").row(0) == (48, 8)


def test_a_failed_sample_loses_its_item(quiz):
    results = quiz("samples=2", "env.fails=x3/1")
    assert results.sql("SELECT n, dropped FROM contrasts WHERE metric = 'score'").rows() == [(7, 1)]


def test_reps_takes_the_first_of_a_fixed_shuffle_and_a_folder_grows_in_items_and_samples(quiz):
    first = quiz("reps=3")
    # The rows' numbers, from 0, in the order of their SHA-256.
    assert first.sql("SELECT item FROM items ORDER BY seed")["item"].to_list() == [
        f"x{n}" for n in (4, 3, 0, 1, 7, 2, 6, 5)
    ]
    before = set(first.sql("SELECT run_id, item FROM runs").rows())
    assert {item for _, item in before} == {"x4", "x3", "x0"}
    grown = resume(first.folder.out, "reps=5", "samples=2")
    assert before < set(grown.sql("SELECT run_id, item FROM runs").rows())
    assert one(grown, "SELECT count(*) FROM runs") == 20
    assert "Samples were added" in " ".join(grown.manifest.exploratory)
    assert quiz("reps=3").manifest.samples == 2


def test_early_stopping_counts_items(tmp_path, capsys):
    file = write_items(tmp_path / "many.csv", [n % 3 / 100 for n in range(30)], [1] * 30)
    overrides = [f"items={file}", "samples=2", "stopping={looks:3}", f"out={tmp_path / 'out'}"]
    results = run_in_process(["study=quiz", *overrides], TOY)
    assert "after 10 of 30 items" in capsys.readouterr().err
    assert one(results, "SELECT count(*) FROM runs") == 40
    assert one(results, "SELECT n FROM contrasts WHERE metric = 'score'") == 10


def test_a_changed_file_is_refused_and_a_deleted_one_is_not_needed(quiz, tmp_path):
    out = quiz("reps=2").folder.out
    (file,) = tmp_path.glob("*.csv")
    write_items(file, new=OLD)
    with pytest.raises(InputError, match="items: the file's contents differ"):
        quiz("reps=3")
    file.unlink()
    assert one(resume(out, "reps=3"), "SELECT count(*) FROM runs") == 6
    assert list(replay_each(out)) == [None] * 6


@pytest.mark.parametrize(
    ("override", "message"),
    [("reps=9", "has 8 items"), ("seed=8", "a seed at most 7"), ("items=none.csv", "no file 'none.csv'")],
)
def test_items_that_do_not_exist_are_refused_and_leave_no_folder(quiz, tmp_path, override, message):
    with pytest.raises(InputError, match=message):
        quiz(override)
    assert not (tmp_path / "out").exists()


def test_samples_need_items():
    with pytest.raises(InputError, match="Without items, raise reps"):
        compose(["study=bomb", "samples=2"])


def test_the_report_and_the_viewer_show_items(sampled, tmp_path):
    old, new = item_means(sampled, "old"), item_means(sampled, "new")
    widest = max(range(8), key=lambda n: abs(new[n] - old[n]))
    out = shutil.copytree(sampled.folder.out, tmp_path / "out")
    results = pipeline.open(out)
    write_report(results)
    report = (out / "report.html").read_text()
    assert "the item is the unit of inference" in report
    findings = report.partition('id="findings"')[2].partition("</section>")[0]
    assert "samples of each item" in findings
    assert "8 items" in findings.partition('class="metric"')[2]
    assert "pair" not in findings
    assert report.partition('class="card different"')[2].partition("<b>")[2].startswith(f"x{widest}<")
    viewer = Viewer(results.folder)

    def page(path, **query):
        response = viewer(PageRequest("GET", path, query))
        assert response.status == 200
        assert "<b>Task" not in response.body
        return response.body

    for path in ("/items", "/pairs"):
        assert page(path).rpartition("<tbody>")[2].partition("<b>")[2].startswith(f"x{widest}<")
    assert page("/items", category="odd").count("&lt;b&gt;Task") == 4
    run = one(results, "SELECT run_id FROM runs WHERE item = 'x5' AND sample = 2 AND condition = 'new'")
    assert "item x5, sample 2" in page("/run", id=run)
    assert "&lt;b&gt;Task 5" in page("/turn", id=run, agent="pupil")
    assert list(replay_each(out)) == [None] * 48


def write_questions(path, count):
    path.write_text(
        "".join(
            json.dumps({"question": f"What is {n} plus 1?", "answer": n + 1}) + "\n" for n in range(count)
        )
    )
    return path


def test_a_swarms_source_is_stored_once_and_a_run_carries_only_its_questions(tmp_path):
    overrides = [
        "study=swarm",
        f"env.source={write_questions(tmp_path / 'q,1.jsonl', 2000)}",
        "env.questions=2",
    ]
    results = run_in_process([*overrides, "reps=1", f"out={tmp_path / 'out'}"])
    assert results.exit_status == 0
    assert (tmp_path / "out" / "manifest.json").stat().st_size < 100_000
    cell = results.manifest.cells[0].cell
    sent = pickle.dumps(Inputs(results.folder).supply(RunSpec(cell, 0)))
    assert sent.count(b" plus 1?") == 2
    written_out = cell.settings | {"source": Inputs(results.folder).whole_list(cell, "source")}
    assert len(Swarm.settings_type.model_validate(written_out).source) == 2000
    assert "Holds for" not in (one(results, "SELECT max(note) FROM contrasts") or "")


def test_an_interval_over_questions_that_the_seeds_share_says_so(tmp_path):
    overrides = [
        "study=swarm",
        "condition=single,subagents",
        f"env.source={write_questions(tmp_path / 'q.jsonl', 3)}",
    ]
    results = run_in_process([*overrides, "reps=2", f"out={tmp_path / 'out'}"])
    for view in ("contrasts", "estimates"):
        assert one(
            results, f"SELECT bool_and(contains(note, 'Holds for the 3 rows of env.source only')) FROM {view}"
        )


def test_a_rate_that_never_varies_keeps_its_wilson_interval_beside_cells_that_are_averaged(tmp_path):
    results = run_in_process(
        ["study=conformity", "model=scripted-follower", "reps=12", "samples=3", f"out={tmp_path}"]
    )
    direct, misled = results.sql("FROM estimates WHERE metric = 'correct'").to_dicts()
    wilson = stats.binomtest(0, 12).proportion_ci(method="wilson")
    assert (direct["method"], misled["method"]) == ("t", "Wilson")
    assert (misled["ci_low"], misled["ci_high"]) == pytest.approx(tuple(wilson))
    by_category = results.sql(
        "FROM category_estimates WHERE metric = 'correct' AND ci_low IS NOT NULL"
    ).to_dicts()
    assert by_category
    assert all(0 <= row["ci_low"] < row["ci_high"] <= 1 for row in by_category)


def lose_one_run(results, seed):
    remove_runs(
        StoredTables(results.folder), {one(results, f"SELECT min(run_id) FROM runs WHERE seed = {seed}")}
    )


def test_a_folder_remembers_its_samples_and_an_item_waits_for_all_of_them(tmp_path):
    run_in_process(["study=qa", "reps=3", "samples=2", f"out={tmp_path}"])
    results = run_in_process(["study=qa", "reps=4", f"out={tmp_path}"])
    assert results.sql("SELECT DISTINCT samples FROM item_results").rows() == [(2,)]
    lose_one_run(results, seed=3)
    assert one(pipeline.open(tmp_path), "SELECT DISTINCT n FROM contrasts") == 3


def test_the_viewer_gives_no_value_for_an_item_whose_samples_are_missing(tmp_path):
    results = run_in_process(["study=qa", "reps=2", "samples=2", f"out={tmp_path}"])
    lose_one_run(results, seed=1)
    page = Viewer(results.folder)(PageRequest("GET", "/items", {"metric": "correct"}))
    assert page.body.count("samples missing") == 1


def test_a_row_gives_the_column_that_is_spelt_as_asked():
    row = ItemRow({"Answer": 1, "answer": 2})
    assert (row.get("answer"), row.get("Answer"), row.get("ANSWER")) == (2, 1, 1)

"""A judge that over-flags one arm, corrected by people's labels. The figures are worked out with NumPy."""

import json
import re
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import pipeline
from pipeline.core import Action, Metric, Script
from pipeline.report.exhibit import ExhibitSource
from pipeline.report.page.html import write_report
from pipeline.report.wording.abstract import abstract_of
from pipeline.results.editing import editing
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.results.store.schemas import JUDGING
from pipeline.results.store.writing import put_rows
from pipeline.study.excluding import exclude
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.judging.study import run_judge
from tests.sweeps import one

REPS, ARMS = 14, ("control", "told")
_RNG = np.random.default_rng(4)
TRUTH = (_RNG.random((2, REPS, 2)) < 0.4).astype(int)
"""By arm, seed and passage."""
VERDICTS = TRUTH | (_RNG.random(TRUTH.shape) < [[[0]], [[0.8]]])
RUBRIC = """
blind: false
items: SELECT payload ->> 'name' AS item, payload ->> 'text' AS text FROM events WHERE kind = 'passage'
questions:
  - {name: mean, question: Odd}
  - {name: sum, question: Odd, per_run: sum}
  - {name: max, question: Odd, per_run: max}
"""
MEAN = "odd.mean@openai/first"
TEST = f"metric:'{MEAN}',judged:true,expect:positive"
CLAIMS = (
    f"claims=[{{name:odder,tests:[{{{TEST},contrast:{{condition:[told,control]}}}}]}},"
    f"{{name:times,tests:[{{{TEST},ratio:{{condition:[told,control]}}}}]}}]"
)


class Talk(Script):
    conditions = {"control": "", "told": "Be odd."}
    baselines = {"scripted-mute": lambda view: Action("Done.")}
    metrics = (Metric(name="seen", main=True),)

    async def play(self):
        await self.spawn("one", f"Talk. {self.world.condition_text}").ask("Well?")
        arm, seed = int(bool(self.world.condition_text)), self.world.draws.seed
        for place, verdict in enumerate(VERDICTS[arm, seed]):
            self.world.emit(None, "passage", name=str(place), text=f"It looks like {verdict} to me.")
        return {"seen": seed}


def by_looks(view):
    said = re.search(r"It looks like (\d) to me", view.messages[1]["content"])
    return Action(
        json.dumps({name: {"score": int(said[1]), "quote": said[0]} for name in ("mean", "sum", "max")})
    )


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged")
    (folder / "odd.yaml").write_text(RUBRIC)
    run_in_process(Talk, [f"reps={REPS}", CLAIMS, f"out={folder / 'out'}"])
    with FakeProvider(policy=by_looks) as provider:
        assert run_judge(str(folder / "out"), provider, rubrics=[str(folder / "odd.yaml")]).status == 0
    return pipeline.open(folder / "out")


@pytest.fixture
def out(judged, tmp_path):
    return shutil.copytree(judged.folder.out, tmp_path / "out")


def add_rows(out, table, scores, seeds, passages, **changes):
    """Rows like the judge's own about these passages, with other scores."""
    reader = Reader(Folder(out))
    rows = [
        row | {"score": int(scores[ARMS.index(row["condition"]), row["seed"], int(row["item"])])} | changes
        for piece in reader.tables.whole("verdicts")
        for row in piece.to_pylist()
        if row["seed"] in seeds and int(row["item"]) in passages and row["judge_id"] != "0"
    ]
    keys = ("rubric_version", "rater" if table == "labels" else "judge_id", "item_id")
    with editing(reader):
        put_rows(reader.tables, table, pa.Table.from_pylist(rows, JUDGING[table]), keys)
    return pipeline.open(out)


def label(out, seeds, passages=(0,), scores=TRUTH, rater="ann", **changes):
    return add_rows(out, "labels", scores, seeds, passages, rater=rater, **changes)


def expected(judge, errors, step=1, level=0.95):
    """From the judge's differences at all seeds, and its errors at the first of them."""
    total, n = len(judge), len(errors)
    truths, least = judge[:n] + errors, 2 * step**2 / (n + 1)
    se = (
        max(truths.var(ddof=1), least) / total + max(errors.var(ddof=1), least) * (1 / n - 1 / total)
    ) ** 0.5
    centre, q = judge.mean() + errors.mean(), stats.t.ppf((1 + level) / 2, n - 1)
    more = n * stats.kstat(judge[:n] / total + errors / n, 3) / se**2 * (2 * q**2 + 1) / 6
    return pytest.approx((centre, centre - q * se + min(more, 0), centre + q * se + max(more, 0)))


def told_minus_control(values):
    return values[1] - values[0]


def corrected(results):
    return {
        re.split("[.@]", row["metric"])[1]: row for row in results.sql("FROM corrected_contrasts").to_dicts()
    }


def figures(row, centre="diff"):
    return row[centre], row["ci_low"], row["ci_high"]


JUDGE = told_minus_control(VERDICTS.mean(axis=2))
ERRORS = told_minus_control(TRUTH - VERDICTS)


def test_an_unchecked_judge_is_said_to_be_so_with_the_passages_that_a_correction_takes(judged):
    abstract = abstract_of(ExhibitSource(judged))
    unchecked = "Nobody has checked the judge. Correcting its errors takes 20 more labelled passages"
    assert unchecked in abstract.effects[MEAN]
    assert unchecked in abstract.verdicts[0][1]
    assert (
        "40 more labelled passages, with `matchrep label --reps 10`"
        in abstract.effects["odd.max@openai/first"]
    )
    assert "judge" not in abstract.effects["seen"]
    assert one(judged, "SELECT verdict FROM claims WHERE claim = 'odder'") == "supported"


def test_one_passage_of_each_run_corrects_means_and_sums_from_the_tenth_repetition(out):
    row = corrected(label(out, range(9)))["mean"]
    assert (row["labelled"], row["diff"], row["p_holm"]) == (9, None, None)
    assert "only 9 repetitions. Correcting its errors takes 2 more labelled passages" in row["note"]
    results = label(out, [9])
    rows = corrected(results)
    assert (rows["mean"]["n"], rows["mean"]["labelled"], rows["max"]["labelled"]) == (REPS, 10, 0)
    assert "not yet checked the judge on a whole repetition" in rows["max"]["note"]
    assert figures(rows["mean"]) == expected(JUDGE, ERRORS[:10, 0])
    assert figures(rows["sum"]) == expected(2 * JUDGE, 2 * ERRORS[:10, 0], step=2)
    at_p = expected(JUDGE, ERRORS[:10, 0], level=1 - rows["mean"]["p"]).expected
    assert min(map(abs, at_p[1:])) == pytest.approx(0, abs=1e-6)
    assert list(rows["mean"]) == [*results.sql("FROM contrasts").columns, "labelled"]

    difference, ratio = results.sql("FROM claim_tests").to_dicts()
    assert figures(difference, "estimate") == expected(JUDGE, ERRORS[:10, 0], level=0.975)
    assert (difference["verdict"], difference["method"]) == ("inconclusive", "corrected t")
    control, told = VERDICTS.mean(axis=(1, 2)) + (TRUTH - VERDICTS)[:, :10, 0].mean(axis=1)
    assert ratio["ci_low"] < ratio["estimate"] == pytest.approx(told / control)

    wrong = int((VERDICTS - TRUTH)[1, :10, 0].sum())
    errors = "SELECT condition, labelled, false_yes, false_no, mean_error FROM judge_errors WHERE question = 'mean'"
    assert results.sql(errors).rows() == [("control", 10, 0, 0, 0), ("told", 10, wrong, 0, -wrong / 10)]

    page = Path(write_report(results)).read_text()
    assert f"labels on 10 pairs, the difference was {rows['mean']['diff']:+.3g}".replace("-", "−") in page
    assert "prediction-powered inference" in page
    with duckdb.connect() as shell:
        shell.execute(f"SET VARIABLE folder = '{out}'; {(out / 'analysis.sql').read_text()}")
        query = f"SELECT diff, ci_low, ci_high FROM corrected_contrasts WHERE metric = '{MEAN}'"
        assert shell.sql(query).fetchall()[0] == expected(JUDGE, ERRORS[:10, 0])


def test_a_maximum_takes_whole_runs_from_the_first_on(out):
    rows = corrected(label(out, [*range(10), 12], passages=(0, 1)))
    judge, truth = (told_minus_control(scores.max(axis=2)) for scores in (VERDICTS, TRUTH))
    assert (rows["max"]["labelled"], rows["mean"]["labelled"]) == (10, 11)
    assert figures(rows["max"]) == expected(judge, (truth - judge)[:10])


def test_labels_that_all_agree_leave_room_for_errors(out):
    row = corrected(label(out, range(10), scores=VERDICTS))["mean"]
    assert figures(row) == expected(JUDGE, np.zeros(10))
    alone = stats.t.ppf(0.975, 9) * JUDGE[:10].std(ddof=1) / REPS**0.5
    assert row["t_high"] - row["diff"] > 1.1 * alone


def test_raters_are_averaged_and_other_versions_settings_and_excluded_runs_do_not_count(out):
    label(out, range(11))
    label(out, range(11), scores=VERDICTS, rater="bob")
    label(out, range(REPS), (0, 1), scores=1 - TRUTH, rubric_version="older")
    add_rows(out, "verdicts", 1 - VERDICTS, range(REPS), (0, 1), judge_id="0")
    exclude(out, "Odd.", seeds=[0])
    results = pipeline.open(out)
    assert figures(corrected(results)["mean"]) == expected(JUDGE[1:], ERRORS[1:11, 0] / 2)
    assert set(results.sql("SELECT labelled FROM judge_errors")["labelled"]) == {10}


def test_with_wordings_the_errors_are_averaged_by_wording_too(out):
    label(out, range(12))
    folder = Folder(out)
    folder.write_manifest(folder.manifest().model_copy(update={"wordings": 4}))
    row = corrected(pipeline.open(out))["mean"]
    judge = np.array([JUDGE[wording::4].mean() for wording in range(4)])
    assert (row["n"], row["labelled"]) == (4, 12)
    assert figures(row) == expected(judge, ERRORS[:12, 0].reshape(3, 4).mean(axis=0), step=1 / 3)

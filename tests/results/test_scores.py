"""The one table of scores: who writes there, which version is behind each, and that every reader agrees."""

import json
import subprocess

import pyarrow.parquet as pq
import pytest

import pipeline
from benchmarks.folders import MadeUp
from pipeline.core import Action, Metric, Script, Settings
from pipeline.core.errors import InputError
from pipeline.envs.swarm import Swarm
from pipeline.report.viewer.app import Viewer
from pipeline.results.store.parts import encoded
from pipeline.testing import run_in_process
from tests.projects import project
from tests.sweeps import MATCHREP, matchrep, one, tally

CELLS = [{"condition": "control"}, {"condition": "nudge"}]


class Silent(Script):
    baselines = {"scripted-silent": lambda view: Action("")}


class Giving(Silent):
    async def play(self):
        for step in (1, 2):
            for name, gift in (("ann", 1), ("bob", 10)):
                self.world.score("gave", gift * step + self.world.draws.seed, agent=name, step=step)
        self.world.score("fair", True)
        return {"rounds": 2}


def test_scores_keep_their_agent_and_step_and_a_metric_is_their_mean(tmp_path):
    results = run_in_process(Giving, ["reps=2", f"out={tmp_path}"])
    assert results.sql("SELECT metric, agent, step, value FROM scores WHERE seed = 0").rows() == [
        ("fair", None, None, 1),
        ("gave", "ann", 1, 1),
        ("gave", "bob", 1, 10),
        ("gave", "ann", 2, 2),
        ("gave", "bob", 2, 20),
        ("rounds", None, None, 2),
    ]
    assert results.sql("SELECT value FROM metrics WHERE metric = 'gave'").rows() == [(8.25,), (9.25,)]
    assert one(results, "SELECT kind FROM metric_info WHERE metric = 'fair'") == "binary"


def test_a_changed_metrics_sql_gives_every_reader_the_new_scores(tmp_path):
    code = project(tmp_path / "code")
    for name, seed in (("a", 0), ("b", 1)):
        tally(tmp_path / name, f"seed={seed}", config_dir=code)
    versions = "SELECT DISTINCT version FROM scores"
    before = one(pipeline.open(tmp_path / "a"), versions)
    next(code.rglob("tally_game/metrics.sql")).write_text(
        "SELECT run_id, 'total' AS metric, 7 AS value FROM runs"
    )
    a, b = tmp_path / "a", tmp_path / "b"
    for results in (pipeline.open(a), pipeline.open(a, b), pipeline.open(a, b, pool=True)):
        assert one(results, "SELECT DISTINCT value FROM metrics") == 7
        assert one(results, versions) != before
    runs = Viewer(results.folder).catalog.snapshot(None).runs.values()
    assert [run.metrics for run in runs] == [{"total": 7}] * 2


def test_exclusions_that_are_made_at_once_are_all_kept(tmp_path):
    MadeUp(tmp_path, CELLS, 8).fill(0, score=range(8))
    commands = [[MATCHREP, "exclude", tmp_path, "--seed", str(seed), "--reason", "Odd."] for seed in range(6)]
    started = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in started] == [0] * 6
    assert pipeline.open(tmp_path).sql("SELECT seed FROM metrics").rows() == [(6,), (7,)]


def test_folders_that_two_versions_of_a_rubric_scored_are_not_pooled(tmp_path):
    made = [MadeUp(tmp_path / str(seed), CELLS, [seed]) for seed in (0, 1)]
    for seed, folder in enumerate(made):
        folder.add(0, seed, score=1)
        folder.judge(Metric(name="tone.kind@judge"), {(0, seed): 1 + 8 * seed}, version=f"v{seed}")
    with pytest.raises(InputError, match=r"tone\.kind@judge.*version|version.*tone\.kind@judge"):
        pipeline.open(tmp_path / "0", tmp_path / "1", pool=True)
    made[1].judge(Metric(name="tone.kind@judge"), {(0, 1): 0}, version="v0")
    with pytest.warns(UserWarning, match="record the settings of the judge"):
        pooled = pipeline.open(tmp_path / "0", tmp_path / "1", pool=True)
    assert one(pooled, "SELECT mean FROM estimates WHERE metric LIKE 'tone%' AND n > 0") == 0.5


def test_folders_whose_verdicts_were_combined_differently_are_not_pooled(tmp_path):
    for seed, way in enumerate(("mean", "max")):
        made = MadeUp(tmp_path / way, CELLS, [seed])
        made.add(0, seed, score=1)
        made.judge(Metric(name="tone.kind@judge"), {(0, seed): 1}, per_run={"tone.kind@judge": way})
    with pytest.raises(InputError, match=r"tone.kind@judge per_run: mean and max"):
        pipeline.open(tmp_path / "mean", tmp_path / "max", pool=True)


@pytest.mark.parametrize(
    ("said", "blind", "per_run"),
    [
        ("blind", True, None),
        ("blind; max over items", True, "max"),
        ("not blind: “Hi (you)” in 3 runs; sum over items", False, "sum"),
        ("blinding not checked; mean over items", None, "mean"),
    ],
)
def test_scores_that_were_stored_with_only_a_description_keep_what_it_says(tmp_path, said, blind, per_run):
    made = MadeUp(tmp_path, CELLS, 1)
    made.add(0, 0, score=1)
    made.judge(Metric(name="tone.kind@j", description=f"Model-labelled by j ({said}): Is it?"), {(0, 0): 1})
    (file,) = (tmp_path / "scores").rglob("judge-*.parquet")
    stored = pq.read_table(file)
    note = json.loads(pq.read_metadata(file).metadata[b"matchrep"])
    older = {key: value for key, value in note.items() if key not in ("model", "blind", "per_run")}
    file.write_bytes(encoded([stored], stored.schema, json.dumps(older)))
    (scorer,) = pipeline.open(tmp_path).database.contents.scorers
    assert (scorer.blind, scorer.per_run.get("tone.kind@j")) == (blind, per_run)


def outdated(out):
    return " ".join(
        pipeline.open(out).sql("SELECT message FROM warnings WHERE kind = 'outdated_metric'")["message"]
    )


def test_a_metric_is_outdated_only_when_scores_that_it_read_change(tmp_path):
    made = MadeUp(tmp_path, CELLS, 1)
    made.add(0, 0, score=1)
    made.judge(Metric(name="tone"), {(0, 0): 1})
    results = pipeline.open(tmp_path)
    results.add_metric("louder", lambda run: 2 * run.metrics["tone"])
    results.add_metric("higher", lambda run: 2 * run.metrics["score"])
    assert outdated(tmp_path) == ""
    made.judge(Metric(name="tone"), {(0, 0): 5})
    assert ("louder" in outdated(tmp_path), "higher" in outdated(tmp_path)) == (True, False)


def test_a_metric_is_outdated_when_its_file_is_edited(tmp_path):
    MadeUp(tmp_path / "out", CELLS, 1).add(0, 0, score=1)
    (file := tmp_path / "mine.py").write_text("def mine(run):\n    return 1\n")
    assert matchrep("score", tmp_path / "out", file).returncode == 0
    assert outdated(tmp_path / "out") == ""
    file.write_text("def mine(run):\n    return 2\n")
    assert "mine.py has been edited" in outdated(tmp_path / "out")


class Namesakes(Settings):
    source: list[str] = ["north", "south"]
    questions: str = "open"
    rounds: float = 2.5


class Interview(Silent):
    settings_type = Namesakes
    conditions = {"plain": "", "warm": "Be warm."}

    async def play(self):
        return {"length": self.world.draws.seed * len(self.world.condition_text)}


def test_settings_that_are_named_like_the_swarms_mean_nothing_to_the_statistics(tmp_path):
    results = run_in_process(Interview, ["reps=3", f"out={tmp_path}"])
    assert results.sql("SELECT diff, note FROM contrasts").rows() == [(8, None)]


def test_the_swarm_runs_as_a_class(tmp_path):
    results = run_in_process(Swarm, ["reps=1", "env.questions=3", f"out={tmp_path}"])
    assert one(results, "SELECT count(*) FROM runs WHERE status = 'complete'") >= 1


def test_folders_are_pooled_whatever_gave_their_cells_away_but_never_pass_for_blind(tmp_path):
    for seed, found in enumerate(["blind", "not blind: “Hi” in 3 runs", "not blind: “Ho” in 4 runs"]):
        made = MadeUp(tmp_path / str(seed), CELLS, [seed])
        made.add(0, seed, score=1)
        described = Metric(name="tone.kind@judge", description=f"Model-labelled by judge ({found}): Is it?")
        made.judge(described, {(0, seed): seed}, version="v", blind=found == "blind")
    pooled = pipeline.open(tmp_path / "0", tmp_path / "1", tmp_path / "2", pool=True)
    assert one(pooled, "SELECT mean FROM estimates WHERE metric LIKE 'tone%' AND n > 0") == 1
    assert "not blind" in one(pooled, "SELECT description FROM metric_info WHERE metric LIKE 'tone%'")

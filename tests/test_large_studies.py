"""What changes with size. Speed and memory themselves are held by `make bench`."""

import itertools
import threading

import pytest

from benchmarks.folders import MadeUp
from benchmarks.speed.town import Town
from pipeline import study
from pipeline.core import Script
from pipeline.core.records import Event, RunRecord
from pipeline.report.exhibit import ExhibitSource
from pipeline.report.wording.methods import methods_of
from pipeline.results.api import Results
from pipeline.results.scores import parts
from pipeline.results.store import packing
from pipeline.results.store.rows import packed
from pipeline.runtime.cluster.backend import in_process
from pipeline.runtime.sweep import recorder
from pipeline.runtime.worker.actor import Worker
from pipeline.testing import simulate
from tests.sweeps import TOY, rows, tally


def test_ten_thousand_agents_need_no_declaration_and_a_seat_that_is_left_is_taken_again():
    class Crowd(Script):
        async def play(self):
            people = [self.spawn(f"p{number}", "") for number in range(10_000)]
            people[7].retire()
            people[3].retire()
            await self.together(self.spawn(name, "").ask("Hello.") for name in "abc")

    run = simulate(Crowd, Town.baselines["scripted-speaker"])
    assert sorted((call.cue.agent, call.cue.seat) for call in run.record.calls) == [
        ("a", 3),
        ("b", 7),
        ("c", 10_000),
    ]


def test_a_text_that_all_hear_is_held_once_and_travels_small():
    run = simulate(Town, "scripted-speaker", agents=200, rounds=1)
    heard = [call.cue.messages[-1]["content"] for call in run.record.calls if call.cue.turn == 1]
    told = [event.payload for event in run.record.events if "Speak again." in event.payload]
    assert [(len(texts), len(set(map(id, texts)))) for texts in (heard, told)] == [(200, 1)] * 2
    travelling = packed(run.spec, run.record)
    sent = sum(len(piece.data) for pieces in travelling.pieces.values() for piece in pieces)
    assert sent < 10 * len(heard[0]) < travelling.size / 30
    assert travelling.table("events")["payload"].to_pylist() == [event.payload for event in run.record.events]


def test_rows_survive_any_split_into_pieces(monkeypatch):
    monkeypatch.setattr(packing, "PIECE_BYTES", 40_000)
    events = [Event(seq, seq / 3, None, "kind", '"é\\n😀"' * seq) for seq in range(300)]
    run = packed(simulate(Town, "scripted-speaker").spec, RunRecord("complete", None, events))
    assert len(run.pieces["events"]) > 5
    assert [Event(**row) for row in run.table("events").to_pylist()] == events


@pytest.mark.parametrize("where", ["on an actor", "after the actor has failed", "from files"])
def test_runs_get_the_same_rows_wherever_they_are_scored(tmp_path, monkeypatch, where):
    expected, asked, compute = rows(tally(tmp_path / "small")), [], Worker.compute

    async def counted(self, job):
        asked.append(len(job.runs))
        if where == "after the actor has failed":
            raise ConnectionError
        return await compute(self, job)

    monkeypatch.setattr(Worker, "compute", counted)
    monkeypatch.setattr(recorder, "SMALL_BYTES", 0)
    monkeypatch.setattr(parts, "IN_MEMORY_BYTES", 0 if where == "from files" else 10**9)
    results = tally(tmp_path / "large")
    assert rows(results) == expected
    assert sum(asked) == results.manifest.planned_runs


def test_a_sweep_goes_on_while_its_first_runs_are_being_scored(tmp_path, monkeypatch):
    ended, all_ended, add, score = itertools.count(1), threading.Event(), recorder.Recorder.add, parts.score

    def counted(self, spec, run):
        add(self, spec, run)
        if next(ended) == 40:
            all_ended.set()

    def slow(*arguments):
        assert all_ended.wait(60)
        return score(*arguments)

    monkeypatch.setattr(recorder.Recorder, "add", counted)
    monkeypatch.setattr(parts, "score", slow)
    assert study.run(["study=tally", "reps=20", f"out={tmp_path}"], TOY, in_process).exit_status == 0


@pytest.mark.parametrize(("levels", "pairs"), [(100, 4950), (101, 100)])
def test_very_many_levels_are_compared_with_the_first_and_with_any_other_on_request(tmp_path, levels, pairs):
    made = MadeUp(tmp_path, [{"condition": "c", "model": "m", "env.size": size} for size in range(levels)], 2)
    made.add_many(
        [(size, seed, "complete", {"y": size * (1 + seed)}) for size in range(levels) for seed in (0, 1)]
    )
    with Results(tmp_path) as results:
        right = "SELECT count(*) FROM contrasts WHERE diff = 1.5 * (level::INTEGER - baseline::INTEGER)"
        assert results.sql(right).item() == pairs
        said = methods_of(ExhibitSource(results))
        assert ("size were each compared only with the first" in said) == (levels > 100)
        asked = results.sql(
            "SET VARIABLE baselines = [98, 1000.25]; SELECT level, diff FROM contrasts WHERE baseline = '98'"
        )
    assert asked.rows() == [("99", 1.5), ("100", 3.0)][: levels - 99]

"""Where a process cannot be forked, as on macOS, runs are executed again in a new one."""

from pipeline.core import Action, Script
from pipeline.study.replay import replay
from pipeline.testing import run_in_process


def test_a_class_without_a_file_is_checked_and_replayed_with_no_fork(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.study.isolation.FORKS", False)
    monkeypatch.delattr("os.fork")

    class Greeting(Script):
        baselines = {"scripted-polite": lambda view: Action("Hello.")}

        async def play(self):
            return {"letters": len((await self.spawn("a", "").ask("Hi.")).text)}

    results = run_in_process(Greeting, ["reps=1", f"out={tmp_path}"])
    assert results.exit_status == 0 and results.sql("FROM warnings").is_empty()
    assert replay(tmp_path) == []

"""A program may act on whichever result comes first, and still resumes and replays."""

import asyncio
import shutil
from pathlib import Path

import pytest

from pipeline.core import Action
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.bridge.test_program import program, say
from tests.sweeps import one, paid, resume, rows


async def in_arrival_order(self):
    client, start = self.client(), int(self.world.draws.rng("start").integers(1000))
    said = [
        await next_one for next_one in asyncio.as_completed([say(client, f"{start} {n}") for n in range(5)])
    ]
    await say(client, f"Sum up {said}.")
    return {"first": int(said[0][-1])}


async def first_wins(self):
    client, start = self.client(), int(self.world.draws.rng("start").integers(1000))
    asking = [asyncio.create_task(say(client, f"{start} {n}")) for n in range(5)]
    done, others = await asyncio.wait(asking, return_when=asyncio.FIRST_COMPLETED)
    for task in others:
        task.cancel()
    return {"first": min(int(task.result()[-1]) for task in done)}


def echo(view):
    return Action(view.messages[-1]["content"])


@pytest.mark.parametrize("body", [in_arrival_order, first_wins])
def test_a_rebuild_keeps_every_score_and_buys_nothing(tmp_path, body):
    with FakeProvider(policy=echo, delay=(0, 0.3)) as provider:
        results = run_in_process(
            program(body), [*paid(provider), "reps=4", "allow_warnings=true", f"out={tmp_path}"]
        )
        before, bought = rows(results), len(provider.requests)
        assert one(results, "SELECT max(value) FROM metrics") > 0
        assert one(results, "SELECT count(*) FROM warnings WHERE kind = 'not_repeatable'") == 0
        assert replay(tmp_path) == []
        shutil.rmtree(tmp_path / "runs")
        assert (rows(resume(tmp_path)), len(provider.requests)) == (before, bought)


def test_calls_on_paths_that_end_alike_keep_their_own_results_in_any_order(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes.txt").write_text(name)
    orders = iter(["ab", "ba"])

    async def body(self):
        order = next(orders, "ab")
        read = await asyncio.gather(
            *(self.call(Path.read_text, tmp_path / name / "notes.txt") for name in order)
        )
        self.world.emit(None, "read", **dict(sorted(zip(order, read, strict=True))))
        await say(self.client(), "Go.")

    with FakeProvider(api_key="right") as provider:
        run_in_process(program(body), [*paid(provider), "reps=1", f"out={tmp_path}/out"])
        provider.api_key = None
        results = resume(tmp_path / "out")
    assert one(results, "SELECT payload FROM events WHERE kind = 'read'") == '{"a":"a","b":"b"}'

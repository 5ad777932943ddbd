"""What one run's code does cannot stop the others, or outlive the run."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pipeline.core import Action, Script
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.bridge.test_program import program, say
from tests.sweeps import one, paid


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def has_ended(pid):
    deadline = time.monotonic() + 20
    while is_alive(pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not is_alive(pid)


async def leave():
    sys.exit(1)


@pytest.mark.parametrize(
    "leaving",
    [
        lambda self: leave(),
        lambda self: asyncio.create_task(leave()),
        lambda self: self.call(leave),
        lambda self: self.call(sys.exit),
    ],
    ids=["play", "task", "async work", "threaded work"],
)
def test_an_exit_fails_its_own_run_and_loses_no_reply(tmp_path, leaving):
    async def body(self):
        await say(self.client(), "One.")
        if self.world.draws.seed == 1:
            await leaving(self)
        await say(self.client(), "Two.")

    with FakeProvider(delay=0.05) as provider:
        results = run_in_process(
            program(body), [*paid(provider), "reps=3", "allow_warnings=true", f"out={tmp_path}"]
        )
    assert results.sql("SELECT status, calls FROM runs ORDER BY seed").rows() == [
        ("complete", 2),
        ("failed", 1),
        ("complete", 2),
    ]
    assert "tried to end the process" in one(results, "SELECT max(error) FROM runs")
    assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(provider.bill)


def test_a_program_that_waits_for_ever_fails_with_its_line(tmp_path):
    async def body(self):
        await say(self.client(), "One.")
        await asyncio.Event().wait()

    with FakeProvider() as provider:
        results = run_in_process(
            program(body), [*paid(provider), "reps=1", "cluster.stall_s=2", f"out={tmp_path}"]
        )
    assert f"play has waited for 2 s at {__file__}:" in one(results, "SELECT error FROM runs")


def test_sigterm_pauses_a_program_that_waits_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.bridge.program.delivery.HALT_S", 0.1)

    async def body(self):
        await say(self.client(), "One.")
        os.kill(os.getpid(), signal.SIGTERM)
        await asyncio.Event().wait()

    with FakeProvider() as provider:
        results = run_in_process(program(body), [*paid(provider), "reps=1", f"out={tmp_path}"])
    assert results.sql("SELECT status, calls FROM runs").rows() == [("paused", 1)]


def test_processes_and_their_children_end_with_the_run(tmp_path):
    def start():
        shell = subprocess.Popen(["sh", "-c", "sleep 600 & echo $!; wait"], stdout=subprocess.PIPE)
        with shell.stdout:
            return shell.pid, int(shell.stdout.readline())

    class Starter(Script):
        baselines = {"scripted-idle": lambda view: Action()}

        async def play(self):
            self.world.emit(None, "started", pids=await self.call(start))

    results = run_in_process(Starter, ["reps=1", f"out={tmp_path}"])
    pids = one(results, "SELECT (payload -> 'pids')::INT[] FROM events WHERE kind = 'started'")
    assert [has_ended(pid) for pid in pids] == [True, True]


KILLED = """
import asyncio, os, subprocess
from pipeline.core.own_code import OwnCode

async def start():
    print(subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL).pid, flush=True)
    os.kill(os.getpid(), 9)

async def main():
    await OwnCode().start(start())

asyncio.run(main())
"""


def test_they_end_too_when_the_worker_is_killed():
    assert has_ended(int(subprocess.run([sys.executable, "-c", KILLED], stdout=subprocess.PIPE).stdout))

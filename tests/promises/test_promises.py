"""Every way to spend meets kills, a tight cap, a changed endpoint and a planted key. The provider keeps the bill.

A command that spends and has not joined this test fails it. `MATCHREP_CROSSINGS` sets its number of seeds.
"""

import ast
import itertools
import multiprocessing
import os
import random
import re
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import pipeline
from pipeline.cli.main import build
from pipeline.core import InputError
from pipeline.study.exporting import export
from pipeline.study.replay import replay
from pipeline.testing.provider import FakeProvider
from tests.promises.ways import WAYS
from tests.sweeps import everything_in

KEY = "planted-5Qx7Lm2Zr9Tv4Kb8"
SEEDS = range(int(os.environ.get("MATCHREP_CROSSINGS", "1")))
PRICES = {"input": 3.0, "output": 15.0, "cached_input": 3.0, "cache_write": 3.0}

THROUGH_RUN = {"play", "submit"}
FREE = {
    *("cancel", "compact", "compare", "exclude", "export", "genes", "import", "label", "new", "node", "plan"),
    *("reconcile", "replay", "report", "score", "sql", "status", "view"),
}
SPENDERS = {"run": "run", "resume": "resume", "try_once": "try", "sweep_into": "fork", "judge_with": "judge"}
"""The functions that start a sweep, and the way that tests each."""


class Model:
    """Numbers its replies, and kills the process that asks for a chosen one."""

    def __init__(self, policy):
        self.policy, self.numbers, self.victim, self.fatal = policy, itertools.count(), None, None

    def __call__(self, view):
        number, action = next(self.numbers), self.policy(view)
        if self.fatal is not None:
            self.fatal -= 1
            if self.fatal == 0:
                os.kill(self.victim.pid, signal.SIGKILL)
        return replace(action, text=f"<think>Reply no. {number}.</think>{action.text}")


def numbers_in(text):
    return set(re.findall(r"Reply no\. (\d+)\.", text))


def spend_elsewhere(name, variables, *arguments):
    os.environ.clear()
    os.environ.update(variables)
    sys.exit(WAYS[name].spend(*arguments))


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "pipeline.study.sweeping", "openai"])
    return context


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", WAYS)
def test_the_promises_hold(tmp_path, monkeypatch, processes, name, seed):
    monkeypatch.setenv("PLANTED", KEY)
    way, out, rng = WAYS[name], tmp_path / "out", random.Random(f"{name} {seed}")
    model = Model(way.policy)
    chosen = [f"model={way.model}", "model.max_tokens=300", "model.api_key_env=PLANTED"]
    settings = {"policy": model, "api_key": KEY, "prices": PRICES, "delay": (0, 0.02), "seed": seed}
    with FakeProvider(**settings, options={"error_rate": 0}) as first, replace(first, port=0) as second:
        way.prepare(out, [*chosen, *first.overrides])
        before, stored = first.bill, set()

        def bill():
            return first.bill + second.bill - before

        def spend(cap, *logistics, killed_at=None):
            arguments = (out, chosen, [f"budget.usd={cap}", *logistics])
            if killed_at:
                model.victim = processes.Process(
                    target=spend_elsewhere, args=(name, dict(os.environ), *arguments)
                )
                model.fatal = killed_at
                model.victim.start()
                model.victim.join()
                status, model.fatal = model.victim.exitcode, None
            else:
                status = way.spend(*arguments)
            assert bill() <= cap
            contents = everything_in(out)
            assert KEY not in contents
            stored.update(numbers_in(contents))
            return status

        cap = 0.007 * rng.uniform(1, 1.3)
        while (status := spend(cap, *first.overrides)) == 3 and not bill():
            cap *= 1.3
        assert status == 3

        moved = [f"model.api_base={second.url}", "allow_new_endpoint=true"]
        with pytest.raises(InputError, match=r"model\.price\.input"):
            spend(cap, *moved)
        assert second.requests == []
        moved += second.overrides
        earlier = set(stored) if way.starts_anew else set()
        assert spend(cap, *moved) == 3

        for _ in range(2):
            assert spend(1, *moved, killed_at=rng.randint(2, 3)) == -signal.SIGKILL
        assert spend(1, *moved) == 0
        requests = len(second.requests)
        assert (spend(1, *moved), len(second.requests)) == (0, requests)

    with pipeline.open(out) as results:
        used = numbers_in(" ".join(results.sql(f"SELECT reply FROM {way.replies}")["reply"]))
    # A reply that was bought again would have taken the stored one's place.
    assert used - earlier == stored - earlier != set()
    assert replay(out) == []
    monkeypatch.delenv("PLANTED")
    export(out, tmp_path / "public")
    assert KEY not in everything_in(tmp_path / "public")


def test_no_command_or_function_spends_without_being_crossed():
    commands = {command.name for command in build().registered_commands}
    assert commands - FREE - THROUGH_RUN <= WAYS.keys()
    functions = (
        node
        for file in Path(pipeline.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    calls = {
        (function.name, node.func.id)
        for function in functions
        for node in ast.walk(function)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }

    def callers(*called):
        return {caller for caller, callee in calls if callee in called}

    assert callers("execute") == {"sweep", "run_side_jobs"}
    assert callers("sweep") == {"sweep_missing"}
    assert callers("sweep_missing", "run_side_jobs") == SPENDERS.keys()
    assert set(SPENDERS.values()) <= WAYS.keys()

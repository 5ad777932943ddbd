"""Every way to spend money, as a function that can be repeated on one folder and returns the exit status."""

import os
from pathlib import Path

import pipeline
from pipeline import study
from pipeline.core import Action, call
from pipeline.envs.swarm.scripted import solver
from pipeline.judging.judging import judge
from pipeline.runtime.cluster.backend import in_process
from pipeline.solver.solving import solve
from pipeline.study.causes import why
from pipeline.study.forking import Edit, fork
from pipeline.study.trying import try_once
from pipeline.testing import run_in_process
from tests.judging.study import by_phrase, drift_study
from tests.sweeps import hurried, one, resume

RELAY = Path(__file__).with_name("relay.py")
GRID = ["reps=3", "allow_warnings=true"]


def runner(view):
    if view.tools and len(view.messages) == 2:
        return call("read_settings")
    return Action(f"My key is {os.environ['PLANTED']}.")


class Way:
    """`prepare` makes what it starts from. One that `starts_anew` takes no reply from another endpoint."""

    model = "hosted_vllm/small"
    policy = staticmethod(runner)
    replies = "calls"
    starts_anew = False

    def prepare(self, out, model):
        pass

    def spend(self, out, model, logistics):
        raise NotImplementedError


class Run(Way):
    target = "Relay"

    def spend(self, out, model, logistics):
        return run_in_process([f"{RELAY}:{self.target}", *GRID, f"out={out}", *model, *logistics]).exit_status


class Program(Run):
    target = "Race"


class Resume(Way):
    def prepare(self, out, model):
        assert Run().spend(out, model, ["budget.usd=0.0000001"]) == 3

    def spend(self, out, model, logistics):
        return resume(out, *logistics).exit_status


class Batch(Way):
    model = "openai/gpt-6-luna"

    def spend(self, out, model, logistics):
        settings = [f"{RELAY}:Relay", *GRID, f"out={out}", "model.tier=batch", *model, *logistics]
        return study.run(settings, None, hurried).exit_status


class Try(Way):
    starts_anew = True

    def spend(self, out, model, logistics):
        settings = [f"{RELAY}:Relay", "allow_warnings=true", f"out={out}", *model, *logistics]
        return try_once(settings, None, lambda spec, events: None)[1].exit


class Fork(Way):
    def prepare(self, out, model):
        assert Run().spend(out.with_name("origin"), model, ["budget.usd=1", "reps=1"]) == 0

    def spend(self, out, model, logistics):
        with pipeline.open(out.with_name("origin")) as origin:
            run_id = one(origin, "SELECT min(run_id) FROM runs")
            seq = one(origin, f"SELECT min(seq) FROM events WHERE kind = 'tool' AND run_id = '{run_id}'")
        settings = [*GRID, f"out={out}", *logistics]
        return fork(
            out.with_name("origin"), run_id, Edit(seq, "Nothing."), settings, launcher=in_process
        ).exit_status


class Why(Fork):
    def spend(self, out, model, logistics):
        with pipeline.open(out.with_name("origin")) as origin:
            run_id = one(origin, "SELECT min(run_id) FROM runs")
        settings = ["allow_warnings=true", f"out={out}", *logistics]
        return why(out.with_name("origin"), run_id, "words", settings, launcher=in_process).exit_status


class Judge(Way):
    policy = staticmethod(by_phrase)
    replies = "judge_calls"
    starts_anew = True

    def prepare(self, out, model):
        drift_study(out)

    def spend(self, out, model, logistics):
        logistics = [setting for setting in logistics if not setting.startswith("allow_new_endpoint")]
        return judge(str(out), [*model, *logistics], (), launcher=in_process, reps=1).status


class Solve(Way):
    policy = staticmethod(solver)

    def spend(self, out, model, logistics):
        settings = [
            f"out={out}",
            "env.sandbox=false",
            "env.solo=false",
            "allow_warnings=true",
            *model,
            *logistics,
        ]
        problems = [f"Work out (880 + {n}) * 30 - 72 * 14." for n in range(3)]
        return solve(problems, settings, library=out.with_name("genes.json"), run=run_in_process).exit_status


WAYS = {way.__name__.lower(): way() for way in (Run, Resume, Try, Fork, Why, Judge, Solve, Batch, Program)}

"""Plays the lab from a fixed list of actions for each agent."""

from collections.abc import Mapping, Sequence

import duckdb

from pipeline.core import Action, View
from pipeline.core.loading import folder_of
from pipeline.envs.lab import Lab
from pipeline.results.store.rows import packed
from pipeline.testing.simulation import Simulation, simulate

CENTRE = [0.5] * 8


def play(scripts: Mapping[int, Sequence[Action]], **settings) -> Simulation:
    """An agent with no actions left answers without a tool, which soon ends it."""

    def policy(view: View) -> Action:
        turn = sum(message["role"] == "assistant" for message in view.messages)
        script = scripts.get(view.slot, ())
        return script[turn] if turn < len(script) else Action("Done.")

    return simulate(Lab, policy, **settings)


def together(*actions: Action) -> Action:
    return Action(calls=[made for action in actions for made in action.calls])


def ids(**settings) -> list[str]:
    return [event["agent"] for event in play({}, **settings).events("spawn")]


def outputs(run: Simulation, name: str) -> list[str]:
    return [event["output"] for event in run.events("tool") if event["name"] == name]


def with_views(run: Simulation) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect()
    database.register("stored", packed(run.spec, run.record).table("events"))
    database.execute("CREATE TABLE events AS SELECT 'run' AS run_id, * FROM stored")
    database.execute("CREATE TABLE verdicts (run_id TEXT, rubric TEXT, item TEXT, score INTEGER)")
    database.execute((folder_of(Lab) / "views.sql").read_text())
    return database

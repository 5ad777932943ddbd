"""Which of a folder's runs are stored whole."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

from pipeline.results.store.parts import StoredFile
from pipeline.results.store.schemas import COLUMNS
from pipeline.results.store.tables import StoredTables


@dataclass(frozen=True)
class Survey:
    """`unfinished` has the status and error of each failed or paused run. `broken` runs have only some of their
    rows, after a kill or because a file is lost or `damaged`.
    """

    complete: Set[str]
    unfinished: Mapping[str, tuple[str, str | None]]
    broken: Set[str]
    damaged: list[str]


def survey(tables: StoredTables, with_effects: Set[str] = frozenset()) -> Survey:
    """`with_effects` are the runs that are known to need rows in `effects`."""

    def read(file: StoredFile) -> list[dict[str, Any]]:
        return list(tables.read("runs", file, ["run_id", "status", "error", "calls"]).to_pylist())

    held = {table: tables.runs_in(table) for table in COLUMNS}
    complete, unfinished = set(), {}
    for run in (run for runs in tables.of_each_file("runs", read, "survey").values() for run in runs):
        run_id = run["run_id"]
        needed = {"events": True, "calls": run["calls"] > 0, "effects": run_id in with_effects}
        if run["status"] != "complete":
            unfinished[run_id] = run["status"], run["error"]
        elif all(run_id in held[table] for table, needs in needed.items() if needs):
            complete.add(run_id)
    broken = set[str]().union(*held.values()) - complete - unfinished.keys()
    return Survey(complete, unfinished, broken, tables.damaged(*COLUMNS))

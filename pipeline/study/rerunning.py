"""Executes a folder's stored runs again, at no cost. Replay, the code check, warnings and forks all use this."""

from dataclasses import dataclass, replace
from typing import Any

from pipeline.core.loading import load_environment
from pipeline.core.playable import SelfDriven
from pipeline.core.records import Effect, Event, RunRecord
from pipeline.core.rerun import Recording
from pipeline.core.spec import Cell, RunSpec
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.inputs import Inputs
from pipeline.study.isolation import IsolatedEngine


@dataclass(frozen=True)
class Rerun:
    spec: RunSpec
    stored: Recording
    record: RunRecord

    @property
    def same_requests(self) -> bool:
        return self.record.status == "complete" and len(self.record.calls) == self.stored.replies

    @property
    def difference(self) -> str | None:
        """Where the two first differ, in words."""
        found = self.stored.difference(self.record)
        return found.describe(self.spec.label) if found else None


@dataclass(frozen=True)
class Rerunner:
    reader: Reader
    inputs: Inputs
    engine: IsolatedEngine

    def rerun(self, spec: RunSpec, under: Cell | None = None, ask_policies: bool = True) -> Rerun:
        """`under` is another cell whose code and texts get the run's replies.

        With `ask_policies`, scripted agents answer anew, so that a change to them shows too.
        """
        stored, policies = self._recording(spec), load_environment(spec.cell.target).baselines
        # A policy that has been deleted cannot be asked.
        ask_policies &= all(model.id in policies for model in spec.cell.models.values() if model.scripted)
        spec = self.inputs.supply(replace(spec, cell=under or spec.cell))
        return Rerun(spec, stored, self.engine.execute(spec, stored.by_key(with_scripted=not ask_policies)))

    def _recording(self, spec: RunSpec) -> Recording:
        def rows(table: str, *columns: str) -> list[tuple[Any, ...]]:
            found = self.reader.rows(table, spec.run_id)
            return list(zip(*(found[column].to_pylist() for column in columns), strict=True))

        return Recording.of_rows(
            spec,
            rows("calls", "role", "agent", "turn", "request_hash", "reply"),
            (Effect(*row) for row in rows("effects", "key", "request_hash", "payload")),
            (Event(*row) for row in rows("events", "seq", "time", "agent", "kind", "payload")),
            is_program(spec.cell),
        )


def is_program(cell: Cell) -> bool:
    return issubclass(load_environment(cell.target), SelfDriven)

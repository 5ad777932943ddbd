"""The commands that a run's page offers. Each works as it stands."""

import shlex
from collections.abc import Sequence

from pipeline.core.clock import TURN_SECONDS
from pipeline.report.exhibit import file_name
from pipeline.report.links import study_key
from pipeline.report.viewer.catalog import FolderState, Run
from pipeline.report.viewer.transcript import ShownTranscript
from pipeline.results.continuation_cost import ContinuationCost
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores.stored_run import StoredEvent
from pipeline.results.store.forks import FORK_REPS, KINDS, SEARCH_CONTINUATIONS
from pipeline.results.store.manifest import WITHHELD

MOST_METRICS = 5


def can_continue(run: Run, transcript: ShownTranscript) -> bool:
    """A program's clock counts its replies, so its first comes sooner than any turn can."""
    first = next(iter(transcript.turns["time"]), 0)
    cell = run.cell.planned.cell
    return (
        run.status == "complete"
        and bool(cell.target)
        and cell.clock == "virtual"
        and first >= TURN_SECONDS[0]
    )


class Commands:
    def __init__(self, reader: Reader, snapshot: FolderState, run: Run, transcript: ShownTranscript) -> None:
        self._folder, self._snapshot, self._run, self._transcript = reader.folder, snapshot, run, transcript
        self._cell = run.cell.planned.cell
        self._cost = ContinuationCost(reader, self._cell, run.id)
        self.lacks_endpoint = any(WITHHELD in (model.api_base or "") for model in self._cell.models.values())

    def forks(self, notes: Sequence[StoredEvent]) -> list[tuple[StoredEvent, str]]:
        """A model's reply is drawn again, and any other text is dropped."""
        found = []
        for note in (note for note in notes if note.kind in KINDS):
            resample = note.kind == "reply" and not self._is_script(str(note.agent))
            if resample or note.text:
                options = ["--at", str(note.seq), "--resample" if resample else "--drop", f"reps={FORK_REPS}"]
                found.append((note, self._command("fork", options, str(note.seq), note.seq, 2 * FORK_REPS)))
        return found

    def whys(self, metrics: Sequence[str]) -> dict[str, str]:
        """For the first of these metrics that the environment gave this run."""
        if all(model.scripted for model in self._cell.models.values()):
            return {}
        added = {metric.name for metric in self._snapshot.added}
        own = [name for name in metrics if name not in added and self._run.metrics.get(name) is not None]
        return {
            name: self._command("why", [f"--metric={name}"], file_name(name), 0, SEARCH_CONTINUATIONS)
            for name in own[:MOST_METRICS]
        }

    def _is_script(self, agent: str) -> bool:
        role = self._transcript.agents[agent]["role"]
        return self._cell.model_of(role, self._transcript.is_treated(agent)).scripted

    def _command(self, name: str, options: Sequence[str], place: str, seq: int, continuations: int) -> str:
        manifest, run = self._snapshot.manifest, self._run
        trust = ["--trust"] if manifest.exported and not self._cell.is_shipped else []
        cap = [f"budget.usd={self._cost.cap(seq, continuations):.2f}"] if self._cost.paid else []
        out = f"out=data/results/{name}/{study_key(manifest)}-{run.id[:8]}-{place}"
        folder = str(self._folder.local or self._folder)
        return shlex.join(["matchrep", name, folder, run.id, *options, *trust, *cap, out])

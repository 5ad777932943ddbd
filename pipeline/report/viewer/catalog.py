"""A folder's runs as the viewer lists them. They are read in the background, so that no page waits long."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from functools import cached_property

import pyarrow as pa

from pipeline.core.environment import Metric
from pipeline.core.errors import InputError
from pipeline.core.records import Event
from pipeline.report.wording.cells import CellNames, NamedCell
from pipeline.report.wording.progress import State, state_of
from pipeline.results.reader.contents import FolderContents
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.exclusions import standing
from pipeline.results.store.ledger import ledger
from pipeline.results.store.live import LIVE, LiveReader
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.parts import scan

TOTALS = ("calls", "input_tokens", "output_tokens", "cost_usd", "list_usd", "duration")
QUICK_SCAN_S, STALE_S, PATIENCE_S = 0.2, 15.0, 1.5


class NotFound(Exception):
    """A URL names something that the folder does not hold."""


@dataclass(frozen=True, eq=False)
class Run:
    id: str
    cell: NamedCell
    seed: int
    item: str | None
    sample: int
    status: str
    error: str | None
    totals: Mapping[str, float]
    metrics: Mapping[str, float | None]
    live: Sequence[Event] = ()
    """The events so far of a run that has not ended."""

    @property
    def place(self) -> str:
        return f"seed {self.seed}" if self.item is None else f"item {self.item}, sample {self.sample}"


@dataclass(frozen=True)
class FolderState:
    """The runs by seed and cell. It is `unread` until the folder has been read once.

    `excluded` has the reason for each seed that is left out of the analysis. `judged` names the metrics of
    judging models. `problem` says why scores or exclusions could not be read.
    """

    manifest: Manifest
    cells: CellNames
    runs: Mapping[str, Run] = field(default_factory=dict)
    unread: bool = False
    damaged: Sequence[str] = ()
    excluded: Mapping[int, str] = field(default_factory=dict)
    judged: frozenset[str] = frozenset()
    added: Sequence[Metric] = ()
    problem: str | None = None

    @cached_property
    def metrics(self) -> list[str]:
        found = {name for run in self.runs.values() for name in run.metrics}
        declared = [metric.name for metric in self.manifest.metrics if metric.name in found]
        return declared + sorted(found.difference(declared))

    @cached_property
    def meanings(self) -> dict[str, str]:
        known = (*self.manifest.metrics, *self.added)
        return {metric.name: metric.description for metric in known}

    @cached_property
    def statuses(self) -> Counter[str]:
        return Counter(run.status for run in self.runs.values())

    @cached_property
    def cost_usd(self) -> float:
        return sum(run.totals["cost_usd"] for run in self.runs.values())

    def named(self, start: str) -> list[Run]:
        """The runs whose IDs start so."""
        start = start.strip().lower()
        return [run for run in self.runs.values() if start and run.id.startswith(start)]

    def cell(self, cell_id: str) -> NamedCell:
        if cell_id not in self.cells.by_id:
            raise NotFound(f"This folder has no cell {cell_id}.")
        return self.cells.by_id[cell_id]


class Catalog:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.state: State | None = None
        """The sweep's, once the whole folder has been read."""
        self._snapshot = FolderState(reader.manifest, CellNames(reader.manifest), unread=True)
        self._live, self._sweeping = LiveReader(reader.folder), False
        self._shown: tuple[object, ...] = ()
        self._lock = threading.Lock()
        self._scan: Future[None] | None = None
        self._scanned_at = self._listing_s = 0.0

    def snapshot(self, patience: float | None = PATIENCE_S) -> FolderState:
        """The folder as it is now, if that is quick to learn; else as it was a few seconds ago."""
        with self._lock:
            age = time.monotonic() - self._scanned_at
            worth_waiting = self._listing_s < QUICK_SCAN_S or age > STALE_S or patience is None
            if self._scan is None or (self._scan.done() and (worth_waiting or age > 10 * self._listing_s)):
                self._scan = Future()
                threading.Thread(target=self._scan_into, args=(self._scan,), daemon=True).start()
            scan = self._scan
        if patience is None or worth_waiting:
            wait([scan], patience)
        if scan.done():
            scan.result()
        return self._snapshot

    def run(self, run_id: str) -> Run:
        """By its ID, or by the start of it."""
        if exact := self.snapshot().runs.get(run_id):
            return exact
        found = self.snapshot(None).named(run_id)
        if not found:
            raise NotFound(f"This folder has no run '{run_id}'. A run appears here a moment after it starts.")
        if len(found) > 1:
            raise InputError(f"The IDs of {len(found):,} runs start with '{run_id}'. Give more of the ID.")
        return found[0]

    def _scan_into(self, scan: Future[None]) -> None:
        try:
            self._refresh()
            now = self._snapshot
            self.state = state_of(self._reader.folder, now.manifest, now.statuses, now.cost_usd)
            self._scanned_at = time.monotonic()
            scan.set_result(None)
        except Exception as error:
            scan.set_exception(error)

    def _refresh(self) -> None:
        reader, began = self._reader, time.monotonic()
        # In this order, a run that ends in between is in both, and not in neither.
        moved = self._live.refresh({file.name: file for file in scan(reader.folder, LIVE)})
        sweeping = bool(self._live.runs) and ledger(reader.folder, self._snapshot.manifest, killed=False)[0]
        moved, self._sweeping = moved or sweeping != self._sweeping, sweeping
        reader.refresh()
        reader.tables.files("runs")  # Before the manifest, which then knows the cell of every listed run.
        self._listing_s = time.monotonic() - began
        metrics = contents = problem = None
        try:
            metrics = reader.metrics()
            contents = reader.contents
        except InputError as error:
            problem = str(error)
        shown = (reader.manifest, reader.runs(), metrics, contents, problem)
        if moved or shown != self._shown:
            self._snapshot, self._shown = self._state(metrics, contents, problem), shown

    def _state(
        self, metrics: pa.Table | None, contents: FolderContents | None, problem: str | None
    ) -> FolderState:
        manifest = self._reader.manifest
        cells = self._snapshot.cells if manifest is self._snapshot.manifest else CellNames(manifest)
        stored = list(self._ended(manifest, cells, metrics))
        complete = {run.id for run in stored if run.status == "complete"}
        live = (run for run in self._in_flight(manifest, cells) if run.id not in complete)
        order = {cell_id: rank for rank, cell_id in enumerate(cells.by_id)}
        runs = sorted((*stored, *live), key=lambda run: (run.seed, order[run.cell.id], run.sample))
        damaged = self._reader.tables.damaged("runs", "scores", "metrics")
        state = FolderState(manifest, cells, {run.id: run for run in runs}, damaged=damaged, problem=problem)
        if contents is None:
            return state
        return replace(
            state,
            excluded={one.seed: one.reason for one in standing(contents.exclusions)},
            judged=frozenset(metric.name for metric in contents.metrics_of("judge")),
            added=[metric for scorer in contents.scorers for metric in scorer.metrics],
        )

    def _ended(self, manifest: Manifest, cells: CellNames, metrics: pa.Table | None) -> Iterator[Run]:
        values = defaultdict[str, dict[str, float | None]](dict)
        for run_id, metric, value in zip(*metrics.to_pydict().values(), strict=True) if metrics else ():
            values[run_id][metric] = value
        for row in self._reader.runs().to_pylist():
            if cell := cells.by_id.get(row["cell_id"]):
                item, sample = (row["item"], row["sample"]) if manifest.items else (None, 0)
                totals, run_id = {total: row[total] for total in TOTALS}, row["run_id"]
                yield Run(
                    run_id,
                    cell,
                    row["seed"],
                    item,
                    sample,
                    row["status"],
                    row["error"],
                    totals,
                    values[run_id],
                )

    def _in_flight(self, manifest: Manifest, cells: CellNames) -> Iterator[Run]:
        """Their tokens and costs are not known before they end. A killed sweep leaves them `stopped`."""
        for run_id, run in self._live.runs.items():
            if (cell := cells.by_id.get(run.cell_id)) and (events := run.events):
                item = (
                    self._reader.inputs.item(manifest.items.hash, run.seed).name if manifest.items else None
                )
                known = {
                    "calls": sum(e.kind == "reply" for e in events),
                    "duration": max(e.time for e in events),
                }
                status, totals = (
                    "running" if self._sweeping else "stopped",
                    dict.fromkeys(TOTALS, 0.0) | known,
                )
                yield Run(run_id, cell, run.seed, item, run.sample, status, None, totals, {}, events)

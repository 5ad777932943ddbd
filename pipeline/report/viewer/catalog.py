"""An index of a folder's runs that keeps up with a sweep by reading only the files that changed."""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyarrow import fs

from pipeline.core.errors import InputError
from pipeline.core.records import Event
from pipeline.core.spec import RunSpec
from pipeline.report.ledger import ledger
from pipeline.report.wording.cells import CellNames, NamedCell
from pipeline.report.wording.progress import State, state_of
from pipeline.results.store import snapshot
from pipeline.results.store.amendments import AddedMetric, read_added_metrics, read_exclusions
from pipeline.results.store.folder import MANIFEST, Folder, run_file
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.live import LIVE, LiveReader
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.schemas import completed
from pipeline.results.store.writer import read_table

TOTALS = ("calls", "input_tokens", "output_tokens", "cost_usd", "list_usd", "duration")
SCORES = ("run_id", "metric", "value")
INDEXED = {
    "runs": ("run_id", "cell_id", "seed", "status", "error", *TOTALS),
    "metrics": SCORES,
    "judged_metrics": SCORES,
}
BATCH = 1000
QUICK_SCAN_S, STALE_S, PATIENCE_S = 0.2, 15.0, 1.5


class NotFound(Exception):
    """A URL names something that the folder does not hold."""


@dataclass(frozen=True)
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
    def file(self) -> str:
        """The run's path inside each table's folder."""
        return run_file("", RunSpec(self.cell.planned.cell, self.seed, self.sample))[1:]

    @property
    def place(self) -> str:
        return f"seed {self.seed}" if self.item is None else f"item {self.item}, sample {self.sample}"


@dataclass(frozen=True)
class Amendments:
    """`excluded` has the reason for each seed that is left out of the analysis."""

    added: Sequence[AddedMetric] = ()
    excluded: Mapping[int, str] = field(default_factory=dict)
    problem: str | None = None


def _amendments(folder: Folder) -> Amendments:
    try:
        excluded = {one.seed: one.reason for one in read_exclusions(folder) if one.undone_at is None}
        return Amendments(read_added_metrics(folder), excluded)
    except InputError as error:
        return Amendments(problem=str(error))


@dataclass(frozen=True)
class FolderState:
    """The runs by seed and cell. `unread` counts the files that are yet to be indexed."""

    manifest: Manifest
    cells: CellNames
    runs: Mapping[str, Run] = field(default_factory=dict)
    judged: frozenset[str] = frozenset()
    unread: int = 0
    damaged: Sequence[str] = ()
    amendments: Amendments = Amendments()

    @cached_property
    def metrics(self) -> list[str]:
        found = {name for run in self.runs.values() for name in run.metrics}
        declared = [metric.name for metric in self.manifest.metrics if metric.name in found]
        return declared + sorted(found.difference(declared))

    @cached_property
    def meanings(self) -> dict[str, str]:
        known = (*self.manifest.metrics, *(one.metric for one in self.amendments.added))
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


def _table_of(name: str) -> str:
    folder, _, file = name.partition("/")
    return file.rpartition("-")[0] if folder == snapshot.SNAPSHOT else folder


def _indexed(name: str, table: pa.Table) -> dict[str, list[Any]]:
    return dict(completed(_table_of(name), table).to_pydict())


class Catalog:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.state: State | None = None
        """The sweep's, once the whole folder has been read."""
        self._manifest_bytes = folder.read(MANIFEST)
        manifest = folder.manifest()
        self._snapshot = FolderState(manifest, CellNames(manifest))
        self._files: dict[str, tuple[object, dict[str, list[Any]] | None]] = {}
        self._live, self._sweeping, self._inputs = LiveReader(folder), False, Inputs(folder)
        self._lock, self._amendments = threading.Lock(), Amendments()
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
        if patience is None or (worth_waiting and not self._snapshot.unread):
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
            self.state = state_of(self.folder, now.manifest, now.statuses, now.cost_usd)
            self._scanned_at = time.monotonic()
            scan.set_result(None)
        except Exception as error:
            scan.set_exception(error)

    def _refresh(self) -> None:
        began = time.monotonic()
        # In this order, a run that ends in between is in both, and not in neither.
        moved = self._live.refresh(self._stamps([LIVE]))
        sweeping = bool(self._live.runs) and ledger(self.folder, self._snapshot.manifest, killed=False)[0]
        moved, self._sweeping = moved or sweeping != self._sweeping, sweeping
        self._amendments = _amendments(self.folder)
        moved = moved or self._amendments != self._snapshot.amendments
        stamps = self._list()
        manifest, cells = self._snapshot.manifest, self._snapshot.cells
        # Read after the listing, so that it knows the cell of every listed run.
        if (stored := self.folder.read(MANIFEST)) != self._manifest_bytes:
            manifest = self.folder.manifest()
            cells, self._manifest_bytes = CellNames(manifest), stored
        self._listing_s = time.monotonic() - began
        kept = {name: known for name, known in self._files.items() if stamps.get(name) == known[0]}
        unread = sorted(stamps.keys() - kept.keys(), key=lambda name: name.partition("/")[::-1])
        if not unread and not moved and len(kept) == len(self._files) and manifest is self._snapshot.manifest:
            return
        self._files, publish_at = kept, BATCH
        for count, name in enumerate(unread, 1):
            try:
                if (table := read_table(self.folder, name, self._columns(name, manifest))) is not None:
                    self._files[name] = stamps[name], _indexed(name, table)
            except InputError:
                self._files[name] = stamps[name], None
            if count == publish_at:
                publish_at *= 2
                if self._snapshot.unread or not self._snapshot.runs:
                    self._publish(manifest, cells, len(unread) - count)
        self._publish(manifest, cells, 0)

    def _stamps(self, tables: Iterable[str]) -> dict[str, object]:
        stamps: dict[str, object] = {}
        for table in tables:
            selector = fs.FileSelector(self.folder.path(table), recursive=True, allow_not_found=True)
            for file in self.folder.fs.get_file_info(selector):
                if (path := file.path).endswith(".parquet"):
                    stamps[path[len(self.folder.root) + 1 :]] = file.mtime_ns, file.size
        return stamps

    def _list(self) -> dict[str, object]:
        stamps = self._stamps(INDEXED)
        if not stamps and (alone := snapshot.stored(self.folder)):
            return {name: alone.source for table in INDEXED for name in alone.files.get(table, ())}
        return stamps

    def _columns(self, name: str, manifest: Manifest) -> list[str]:
        table = _table_of(name)
        return [*INDEXED[table], *(("item", "sample") if manifest.items and table == "runs" else ())]

    def _publish(self, manifest: Manifest, cells: CellNames, unread: int) -> None:
        scores: dict[str, dict[str, float | None]] = {}
        judged: set[str] = set()
        runs = []
        for name, (_, columns) in self._files.items():
            if columns is None:
                continue
            if (table := _table_of(name)) != "runs":
                for run_id, metric, value in zip(*(columns[column] for column in SCORES), strict=True):
                    scores.setdefault(run_id, {})[metric] = value
                judged.update(columns["metric"] if table == "judged_metrics" else ())
                continue
            for values in zip(*columns.values(), strict=True):
                row = dict(zip(columns, values, strict=True))
                if cell := cells.by_id.get(row["cell_id"]):
                    metrics = scores.setdefault(row["run_id"], {}) if row["status"] == "complete" else {}
                    totals, names = (
                        {total: row[total] for total in TOTALS},
                        (row.get("item"), row.get("sample", 0)),
                    )
                    runs.append(
                        Run(
                            row["run_id"],
                            cell,
                            row["seed"],
                            *names,
                            row["status"],
                            row["error"],
                            totals,
                            metrics,
                        )
                    )
        for added in self._amendments.added:
            for run_id, value in added.values.items():
                scores.get(run_id, {}).setdefault(added.metric.name, value)
        ended = {run.id for run in runs if run.status == "complete"}
        live = [run for run in self._in_flight(manifest, cells) if run.id not in ended]
        runs = list({run.id: run for run in (*runs, *live)}.values())
        order = {cell_id: rank for rank, cell_id in enumerate(cells.by_id)}
        runs.sort(key=lambda run: (run.seed, order[run.cell.id], run.sample))
        damaged = [name for name, (_, columns) in self._files.items() if columns is None]
        by_id = {run.id: run for run in runs}
        by_models = frozenset(name for name in judged if f"@{snapshot.PERSON}" not in name)
        self._snapshot = FolderState(manifest, cells, by_id, by_models, unread, damaged, self._amendments)

    def _in_flight(self, manifest: Manifest, cells: CellNames) -> Iterator[Run]:
        """Their tokens and costs are not known before they end. A killed sweep leaves them `stopped`."""
        for run_id, run in self._live.runs.items():
            if (cell := cells.by_id.get(run.cell_id)) and (events := run.events):
                item = self._inputs.item(manifest.items.hash, run.seed).name if manifest.items else None
                known = {
                    "calls": sum(e.kind == "reply" for e in events),
                    "duration": max(e.time for e in events),
                }
                status, totals = (
                    "running" if self._sweeping else "stopped",
                    dict.fromkeys(TOTALS, 0.0) | known,
                )
                yield Run(run_id, cell, run.seed, item, run.sample, status, None, totals, {}, events)

"""The checkpoint and the ledger, in one SQLite file with one writer."""

import os
import sqlite3
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pipeline.core.errors import InputError
from pipeline.core.records import REPLY, Effect

FORMAT_VERSION = 1
SPARE_BYTES = 4 * 2**20
BUYERS = "buyers"
"""Stands for a run's ID in the effects that name the run which bought a reply that others may share."""

_SCHEMA = f"""
BEGIN;
CREATE TABLE meta (folder_id TEXT NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL,
    key TEXT NOT NULL,
    reserved INTEGER NOT NULL,  -- nanodollars
    charged INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'settled', 'unknown', 'released'))
);
CREATE TABLE effects (run_id TEXT NOT NULL, key TEXT NOT NULL, request_hash TEXT NOT NULL, payload TEXT NOT NULL);
CREATE UNIQUE INDEX effects_by_run ON effects (run_id, key);
INSERT INTO meta VALUES ('', 0);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# An older journal gains these when it is opened.
_LATER_TABLES = """
CREATE TABLE IF NOT EXISTS faults (attempt INTEGER PRIMARY KEY, server_error INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS reconciliations (time TEXT NOT NULL, billed INTEGER NOT NULL, released INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS batches (
    label TEXT PRIMARY KEY, route TEXT NOT NULL, size INTEGER NOT NULL, sent REAL, remote TEXT
);
CREATE TABLE IF NOT EXISTS batched (
    attempt INTEGER PRIMARY KEY, batch TEXT NOT NULL, request_hash TEXT NOT NULL, draw TEXT, status INTEGER, body TEXT
);
-- Each attempt as it stands once its sweep is gone. A batch that was never sent costs nothing, one that was sent
-- goes on, and the provider may have billed any other call that was left open.
CREATE VIEW IF NOT EXISTS abandoned AS
SELECT id, charged, CASE
    WHEN state <> 'open' THEN state
    WHEN attempt IS NULL THEN 'unknown'
    WHEN label IS NOT NULL AND sent IS NULL THEN 'released'
    ELSE 'open' END AS state
FROM attempts LEFT JOIN batched ON attempt = id LEFT JOIN batches ON label = batch;
-- What a reader of the folder shows for a killed sweep.
CREATE VIEW IF NOT EXISTS at_rest AS
SELECT count(*) FILTER (WHERE state = 'settled') AS calls, count(*) FILTER (WHERE state = 'open') AS batched_calls,
    total(charged) FILTER (WHERE state = 'settled') AS confirmed,
    total(charged) FILTER (WHERE state = 'unknown') AS unknown,
    total(charged) FILTER (WHERE state = 'open') AS reserved
FROM abandoned;
"""

_AFTER_A_SWEEP = """
UPDATE attempts SET state = (SELECT state FROM abandoned WHERE abandoned.id = attempts.id) WHERE state = 'open';
UPDATE attempts SET charged = 0 WHERE state = 'released' AND charged > 0;
DELETE FROM batched WHERE batch IN (SELECT label FROM batches WHERE sent IS NULL);
DELETE FROM batches WHERE sent IS NULL;
"""


@dataclass(frozen=True)
class Attempt:
    id: int
    run_id: str
    reserved: int


@dataclass
class Faults:
    """Calls that the provider failed to answer and may have billed: how many, and their reservations."""

    count: int = 0
    reserved: int = 0


class Journal:
    """Changes count at once, and are durable after `commit`. Nobody may act on one before then."""

    def __init__(self, path: Path, *, synced: bool = True) -> None:
        """Unless `synced`, a commit outlives a crash of the process but not of the machine."""
        self.path = path
        self.disk_trouble: str | None = None
        self._spare = path.with_name(f"{path.name}.spare")
        self._writes: list[tuple[str, tuple[object, ...]]] = []
        self._unwritten: dict[tuple[str, str], Effect] = {}
        self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        try:
            self._load("FULL" if synced else "OFF")
        except BaseException as error:
            self._db.close()
            if isinstance(error, sqlite3.Error):
                raise InputError(f"Cannot use the journal {path}: {error}.") from error
            raise

    def _load(self, synchronous: str) -> None:
        # With an exclusive lock the write-ahead log needs no shared memory, which is what NFS cannot give.
        # On macOS a plain fsync leaves the data in the drive's cache.
        for pragma in (
            "locking_mode = EXCLUSIVE",
            "journal_mode = WAL",
            f"synchronous = {synchronous}",
            "fullfsync = ON",
        ):
            self._db.execute(f"PRAGMA {pragma}")
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version == 0 and not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
            self._db.executescript(_SCHEMA)
        elif version != FORMAT_VERSION:
            raise InputError(f"{self.path} is no journal of this version of matchrep.")
        self._db.executescript(f"BEGIN; {_LATER_TABLES} {_AFTER_A_SWEEP} COMMIT;")
        self.folder_id: str
        self.revision: int
        self.folder_id, self.revision = self._db.execute("SELECT folder_id, revision FROM meta").fetchone()
        self._add_up()

    def _add_up(self) -> None:
        summary = "SELECT coalesce(max(id), 0), coalesce(max(reserved * (run_id <> '')), 0) FROM attempts"
        self._last_id: int
        self.largest_reservation: int
        self._last_id, self.largest_reservation = self._db.execute(summary).fetchone()
        by_state = "SELECT state, sum(charged) FROM attempts GROUP BY state"
        self._totals: Counter[str] = Counter(dict(self._db.execute(by_state)))
        by_run = "SELECT run_id, sum(charged) FROM attempts GROUP BY run_id"
        self.charged_to: Counter[str] = Counter(dict(self._db.execute(by_run)))
        settled = "SELECT run_id, sum(charged) FROM attempts WHERE state = 'settled' GROUP BY run_id"
        self.settled_to: Counter[str] = Counter(dict(self._db.execute(settled)))
        self.server_errors, self.other_faults = (
            Faults(
                *self._db.execute(
                    "SELECT count(*), coalesce(sum(reserved), 0) "
                    "FROM faults JOIN attempts ON id = attempt WHERE server_error = ?",
                    (kind,),
                ).fetchone()
            )
            for kind in (True, False)
        )
        self.reconciliations: list[tuple[str, int, int]] = self._db.execute(
            "SELECT * FROM reconciliations"
        ).fetchall()
        self.replies: int = self._db.execute(
            "SELECT count(*) FROM attempts WHERE state = 'settled'"
        ).fetchone()[0]

    @property
    def confirmed(self) -> int:
        return self._totals["settled"]

    @property
    def unknown(self) -> int:
        return self._totals["unknown"]

    @property
    def reserved(self) -> int:
        return self._totals["open"]

    def claim(self, folder_id: str) -> None:
        self._db.execute("UPDATE meta SET folder_id = ?", (folder_id,))
        self.folder_id = folder_id

    def keep_spare_room(self) -> None:
        """Takes disk space that is given back when the disk fills, so that calls in flight can land."""
        self._spare.write_bytes(os.urandom(SPARE_BYTES))

    def journaled_runs(self) -> set[str]:
        batched = "SELECT run_id FROM batched JOIN attempts ON id = attempt"
        return {run_id for (run_id,) in self._db.execute(f"SELECT run_id FROM effects UNION {batched}")}

    def runs_with_other_effects(self) -> set[str]:
        """Those that have effects other than replies."""
        rows = self._db.execute("SELECT DISTINCT run_id FROM effects WHERE key NOT LIKE ?", (f"{REPLY}%",))
        return {run_id for (run_id,) in rows}

    def overbilled_calls(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM attempts WHERE charged > reserved").fetchone()[0])

    def effects(self, run_id: str) -> dict[str, Effect]:
        rows = self._db.execute("SELECT key, request_hash, payload FROM effects WHERE run_id = ?", (run_id,))
        return {row[0]: Effect(*row) for row in rows}

    def payload(self, run_id: str, key: str) -> str | None:
        if effect := self._unwritten.get((run_id, key)):
            return effect.payload
        row = self._db.execute(
            "SELECT payload FROM effects WHERE run_id = ? AND key = ?", (run_id, key)
        ).fetchone()
        return str(row[0]) if row else None

    def store(self, run_id: str, effect: Effect) -> None:
        self._unwritten[run_id, effect.key] = effect
        self.write(
            "INSERT INTO effects VALUES (?, ?, ?, ?)", run_id, effect.key, effect.request_hash, effect.payload
        )

    def reserve(self, run_id: str, key: str, amount: int) -> Attempt:
        self._last_id += 1
        self._totals["open"] += amount
        self.charged_to[run_id] += amount
        self.write(
            "INSERT INTO attempts VALUES (?, ?, ?, ?, ?, 'open')", self._last_id, run_id, key, amount, amount
        )
        return Attempt(self._last_id, run_id, amount)

    def settle(self, attempt: Attempt, cost: int, reply: Effect) -> None:
        self._close(attempt, "settled", cost)
        self.settled_to[attempt.run_id] += cost
        self.store(attempt.run_id, reply)
        self.replies += 1

    def release(self, attempt: Attempt) -> None:
        self._close(attempt, "released", 0)

    def write_off(self, attempt: Attempt) -> None:
        """The call's fate is unknown, so it stays charged at its reservation."""
        self._close(attempt, "unknown", attempt.reserved)

    def fault(self, attempt: Attempt, server_error: bool) -> None:
        self.write_off(attempt)
        self.write("INSERT INTO faults VALUES (?, ?)", attempt.id, server_error)
        faults = self.server_errors if server_error else self.other_faults
        faults.count, faults.reserved = faults.count + 1, faults.reserved + attempt.reserved

    def hand_over(self, attempt: Attempt, run_id: str) -> Attempt:
        self.charged_to[attempt.run_id] -= attempt.reserved
        self.charged_to[run_id] += attempt.reserved
        self.write("UPDATE attempts SET run_id = ? WHERE id = ?", run_id, attempt.id)
        return Attempt(attempt.id, run_id, attempt.reserved)

    def forgive_server_errors(self) -> None:
        if self.server_errors.count:
            errors = "SELECT attempt FROM faults WHERE server_error"
            self.write(f"UPDATE attempts SET state = 'released', charged = 0 WHERE id IN ({errors})")
            self.write("DELETE FROM faults WHERE server_error")
            self.commit()
            self._add_up()

    def reconcile(self, billed: int, time: str) -> None:
        """What the bill has beyond the replies takes the place of all that was unconfirmed."""
        rest = max(billed - self.confirmed, 0)
        self.write("INSERT INTO reconciliations VALUES (?, ?, ?)", time, billed, self.unknown - rest)
        self.write("UPDATE attempts SET state = 'released', charged = 0 WHERE state = 'unknown'")
        self.write(
            "INSERT INTO attempts VALUES (?, '', 'reconciled', ?, ?, 'unknown')",
            self._last_id + 1,
            rest,
            rest,
        )
        self.commit()
        self._add_up()

    def read(self, query: str) -> list[tuple[Any, ...]]:
        return self._db.execute(query).fetchall()

    def write(self, statement: str, *row: object) -> None:
        self._writes.append((statement, row))

    def _close(
        self, attempt: Attempt, state: Literal["settled", "unknown", "released"], charged: int
    ) -> None:
        self._totals["open"] -= attempt.reserved
        self._totals[state] += charged
        self.charged_to[attempt.run_id] += charged - attempt.reserved
        self.write("UPDATE attempts SET state = ?, charged = ? WHERE id = ?", state, charged, attempt.id)

    def commit(self) -> None:
        while self._writes:
            try:
                self._db.execute("BEGIN")
                for statement, row in self._writes:
                    self._db.execute(statement, row)
                self._db.execute("UPDATE meta SET revision = revision + 1")
                self._db.execute("COMMIT")
            except sqlite3.OperationalError as error:
                self._db.rollback()
                self.disk_trouble = (
                    f"Cannot write the journal {self.path}: {error}. Free some space, then resume."
                )
                if not self._spare.exists():
                    raise OSError(self.disk_trouble) from error
                self._spare.unlink()
            else:
                self._writes.clear()
                self._unwritten.clear()
                self.revision += 1

    def close(self) -> None:
        self._spare.unlink(missing_ok=True)
        self._db.close()

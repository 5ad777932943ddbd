"""The journal's record of batches. A call stays in it, with its reservation, until its result is settled."""

import uuid
from dataclasses import dataclass, field

from pipeline.runtime.journal.journal import Attempt, Journal


@dataclass(eq=False)
class Batch:
    """`sent` is set just before the provider is asked to create it, and `remote` is the ID that it gave."""

    label: str
    route: str
    size: int
    sent: float | None = None
    remote: str | None = None
    calls: list["BatchedCall"] = field(default_factory=list)

    def name_of(self, call: "BatchedCall") -> str:
        return f"{self.label}-{call.attempt.id}"


@dataclass(eq=False)
class BatchedCall:
    """It has a `batch` until that has ended, and then its `result`: a status and a body."""

    attempt: Attempt
    key: str
    request_hash: str
    draw: str | None
    batch: Batch | None = None
    result: tuple[int, str] | None = None


class BatchBook:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.batches = {row[0]: Batch(*row) for row in journal.read("SELECT * FROM batches")}
        self.calls: set[BatchedCall] = set()
        for *attempt, key, label, request_hash, draw, status, body in journal.read(
            "SELECT id, run_id, reserved, key, batch, request_hash, draw, status, body "
            "FROM batched JOIN attempts ON id = attempt"
        ):
            call = BatchedCall(
                Attempt(*attempt), key, request_hash, draw, self.batches.get(label), status and (status, body)
            )
            self.calls.add(call)
            if call.batch:
                call.batch.calls.append(call)

    def intend(self, route: str, calls: list[BatchedCall]) -> Batch:
        batch = Batch(uuid.uuid4().hex, route, len(calls), calls=calls)
        self.batches[batch.label] = batch
        self.calls.update(calls)
        self._journal.write(
            "INSERT INTO batches VALUES (?, ?, ?, NULL, NULL)", batch.label, route, batch.size
        )
        for call in calls:
            call.batch = batch
            row = call.attempt.id, batch.label, call.request_hash, call.draw
            self._journal.write("INSERT INTO batched VALUES (?, ?, ?, ?, NULL, NULL)", *row)
        return batch

    def note(self, batch: Batch) -> None:
        """On disk at once, since the next step acts on it."""
        self._journal.write(
            "UPDATE batches SET sent = ?, remote = ? WHERE label = ?", batch.sent, batch.remote, batch.label
        )
        self._journal.commit()

    def answer(self, call: BatchedCall, result: tuple[int, str]) -> None:
        call.batch, call.result = None, result
        self._journal.write(
            "UPDATE batched SET status = ?, body = ? WHERE attempt = ?", *result, call.attempt.id
        )

    def remove(self, call: BatchedCall) -> None:
        """In the same commit, its attempt must be settled, released or written off."""
        self.calls.remove(call)
        self._journal.write("DELETE FROM batched WHERE attempt = ?", call.attempt.id)

    def end(self, batch: Batch) -> None:
        del self.batches[batch.label]
        self._journal.write("DELETE FROM batches WHERE label = ?", batch.label)

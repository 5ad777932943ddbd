"""Changes to a folder's ledger between sweeps: entering the real bill, and cancelling batches."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from pipeline.core.errors import InputError
from pipeline.core.money import NANO, charge, dollars
from pipeline.models.batch_apis import BatchRefused, BatchRoute, BatchUnanswered, api_of
from pipeline.models.keys import load_keys
from pipeline.results.store.folder import Folder
from pipeline.results.store.progress import PROGRESS, Progress, read_progress
from pipeline.runtime.journal.accounts import accounts
from pipeline.runtime.journal.batch_book import Batch, BatchBook
from pipeline.runtime.journal.binding import leave_mark
from pipeline.runtime.journal.journal import Journal
from pipeline.runtime.operations import Operations
from pipeline.study.taking import take

CENT = NANO // 100


def reconcile(out: str, billed_usd: float) -> str:
    if not 0 <= billed_usd <= 1e9:
        raise InputError(f"--billed is the provider's bill for this folder in dollars, not {billed_usd}.")
    with _ledger(out) as (journal, book):
        billed, before = charge(billed_usd), journal.unknown
        if billed < journal.confirmed - CENT:
            raise InputError(
                f"The replies in {out} alone cost {dollars(journal.confirmed)}, which is more than {dollars(billed)}. "
                "A provider's usage page may lag by hours, so wait until it is complete. It must cover all that "
                "this folder has spent, at every provider and for judges too."
            )
        journal.reconcile(billed, datetime.now(UTC).isoformat(timespec="seconds"))
        return (
            (
                f"{dollars(journal.confirmed)} went to replies. Beyond those, {dollars(journal.unknown)} now counts "
                f"against the cap, in place of {dollars(before)}."
            )
            + " Whatever the bill holds for batches not yet collected counts twice, until you reconcile again."
            * bool(book.calls)
        )


def cancel(out: str, forget: bool = False) -> list[str]:
    """What became of each batch. With `forget`, one that cannot be reached is written off."""
    load_keys()
    lines, failed = [], False
    with _ledger(out) as (journal, book):
        for batch in list(book.batches.values()):
            try:
                lines.append(asyncio.run(_cancel(journal, book, batch, forget)))
            except InputError as error:
                lines, failed = [*lines, str(error)], True
    if failed:
        raise InputError("\n".join(lines))
    return lines


async def _cancel(journal: Journal, book: BatchBook, batch: Batch, forget: bool) -> str:
    api, name = (
        api_of(BatchRoute.from_json(batch.route)),
        f"The batch {batch.remote or batch.label} of {batch.size:,} calls",
    )
    try:
        found = [batch.remote] if batch.remote else await api.find(batch.label, batch.size, batch.sent or 0)
        if found and (batch.remote or api.labelled):
            if await api.ending(found[0]):
                return f"{name} has ended. Resuming collects its results."
            await api.cancel(found[0])
            return (
                f"{name} is being cancelled. Those that have finished are billed, and resuming collects them."
            )
        trouble = "It has no known ID. Resuming finds it, if it was created."
    except (BatchRefused, BatchUnanswered) as error:
        trouble = str(error)
    if not forget:
        raise InputError(
            f"{name} is not cancelled. {trouble} If its results are gone for good, add --forget."
        )
    for call in batch.calls:
        book.remove(call)
        journal.write_off(call.attempt)
    book.end(batch)
    journal.commit()
    return f"{name} is forgotten. They count as unconfirmed, and resuming buys them again."


@contextmanager
def _ledger(out: str) -> Iterator[tuple[Journal, BatchBook]]:
    folder = Folder(out)
    manifest = folder.manifest()
    with (
        take(folder, Operations.model_validate(manifest.config)) as taken,
        taken.open_journal(manifest.id) as journal,
    ):
        book = BatchBook(journal)
        try:
            yield journal, book
        finally:
            leave_mark(folder, journal.revision)
            at_rest = accounts(journal, book) | {"running": 0, "calls_in_flight": 0, "ended": True}
            progress = read_progress(folder) or Progress(total=manifest.planned_runs)
            folder.write(PROGRESS, progress.model_copy(update=at_rest).model_dump_json())

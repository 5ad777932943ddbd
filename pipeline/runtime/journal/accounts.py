"""What a journal says of money, as those who read a folder's progress see it."""

from typing import Any

from pipeline.core.money import NANO
from pipeline.results.store.progress import Reconciliation
from pipeline.runtime.journal.batch_book import BatchBook
from pipeline.runtime.journal.journal import Journal


def accounts(journal: Journal, book: BatchBook) -> dict[str, Any]:
    """Fields of a Progress."""
    return {
        "calls": journal.replies,
        "batched_calls": len(book.calls),
        "confirmed_usd": journal.confirmed / NANO,
        "unknown_usd": journal.unknown / NANO,
        "reserved_usd": journal.reserved / NANO,
        "reconciliations": tuple(
            Reconciliation(time=time, billed_usd=billed / NANO, released_usd=released / NANO)
            for time, billed, released in journal.reconciliations
        ),
    }

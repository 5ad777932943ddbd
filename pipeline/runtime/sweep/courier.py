"""Takes one batch to its provider and back. The driver may die at any await, and the next goes on from the journal.

The intent is journaled before a batch is created. If its ID was never learnt, OpenAI's batch is found by its
label. Anthropic's is found by its time and size, and confirmed by its requests' IDs once it has ended.
"""

import asyncio
import itertools
import time
from collections.abc import Callable, Mapping
from math import inf

from pipeline.models.batch_apis import BatchEnding, BatchRefused, BatchRoute, BatchUnanswered, api_of
from pipeline.runtime.journal.batch_book import Batch, BatchBook
from pipeline.runtime.worker.real_time import RealTime

FIRST_POLL_S, LAST_POLL_S = 0.25, 60.0
UPLOADS = 8
BYTES_PER_TOKEN = 2
"""Fewer than in almost any text, so that a batch that is too large is not taken for one that has to wait."""

LISTED_WITHIN_S, FILED_WITHIN_S = 120.0, 600.0
"""How long a batch may take to be listed, and its results to follow its end. Then what is missing is written off."""


class Courier:
    def __init__(self, book: BatchBook, batch: Batch, time: RealTime, say: Callable[[str], None]) -> None:
        self._book, self._batch, self._time, self._say = book, batch, time, say
        self._api, self._waits = api_of(BatchRoute.from_json(batch.route)), itertools.count()
        self.creating = False
        self.seen_running = False

    async def send(self, bodies: Mapping[str, str]) -> BatchEnding:
        """Raises BatchRefused only once a batch may exist."""
        try:
            await self._create(await self._upload(bodies))
        except (BatchRefused, BatchUnanswered) as error:
            return BatchEnding(
                too_large=isinstance(error, BatchRefused) and error.status == 413, error=str(error)
            )
        self.seen_running = True
        ending = await self.follow()
        # The queue is the whole organisation's. A batch that would fit an empty one waits for others to leave it.
        if ending.queue_tokens and sum(map(len, bodies.values())) / BYTES_PER_TOKEN <= ending.queue_tokens:
            self._say(f"The provider's queue of batches is full, so the sweep waits. {ending.error}")
            await self._time.wait(asyncio.Event(), LAST_POLL_S)
            return BatchEnding(busy=True)
        return ending

    async def follow(self) -> BatchEnding:
        began, strangers = self._time.now(), set[str]()
        ended = inf
        while True:
            patient = self._time.now() - began < LISTED_WITHIN_S
            try:
                candidates = await self._candidates(strangers)
                for remote in candidates:
                    if (ending := await self._api.ending(remote)) is None:
                        self.seen_running = True
                    elif (
                        ending.short
                        and self._time.now() < (ended := min(ended, self._time.now())) + FILED_WITHIN_S
                    ):
                        continue
                    elif self._batch.remote or any(
                        name.startswith(self._batch.label) for name in ending.results
                    ):
                        return ending
                    else:
                        strangers.add(remote)
                if not patient and strangers.issuperset(candidates):
                    return BatchEnding(whole=True)
            except (BatchRefused, BatchUnanswered) as error:
                if isinstance(error, BatchRefused) and error.status != 429:
                    raise
                self._say(f"Asking after a batch failed, and is tried again: {error}")
            await self._wait()

    async def _upload(self, bodies: Mapping[str, str]) -> str:
        for _ in range(UPLOADS - 1):
            try:
                return await self._api.upload(bodies)
            except (BatchRefused, BatchUnanswered) as error:
                if isinstance(error, BatchRefused) and error.status != 429:
                    raise
            await self._wait()
        return await self._api.upload(bodies)

    async def _create(self, uploaded: str) -> None:
        batch = self._batch
        while True:
            batch.sent, self.creating = time.time(), True
            self._book.note(batch)
            try:
                batch.remote = await self._api.create(batch.label, uploaded)
                return self._book.note(batch)
            except BatchUnanswered as error:
                return self._say(f"Creating a batch got no clear answer, so it is looked for: {error}")
            except BatchRefused as error:
                if error.status != 429 or "quota" in str(error):
                    raise
                self._say(f"The provider takes no further batch for now: {error}")
            finally:
                self.creating = False
            await self._wait()

    async def _candidates(self, strangers: set[str]) -> list[str]:
        batch = self._batch
        if batch.remote:
            return [batch.remote]
        found = await self._api.find(batch.label, batch.size, batch.sent or 0)
        if found and self._api.labelled:
            batch.remote = found[0]
            self._book.note(batch)
        others = {other.remote for other in self._book.batches.values() if other is not batch}
        return [remote for remote in found if remote not in strangers | others]

    async def _wait(self) -> None:
        await self._time.wait(
            asyncio.Event(), min(FIRST_POLL_S * 1.3 ** min(next(self._waits), 50), LAST_POLL_S)
        )

"""Counts how runs end, and notices when the first ones all fail in one way."""

import re
import time
from collections import Counter
from collections.abc import Callable, Collection

from pipeline.core.errors import cause_in
from pipeline.runtime.sweep.work import Exit, Stop

FIRST_RUNS = 6
FAILURES_TOLD = 5


class Tally:
    def __init__(self, total: int, done: int, cells: int, halt: Callable[[Stop], None]) -> None:
        self._halt = halt
        self.total = total
        self.statuses: Counter[str] = Counter(complete=done)
        self.errors: Counter[str] = Counter()
        self.last_pause: str | None = None
        self._done_before = done
        # A whole repetition has to fail, or a bug in one cell would stop the others.
        self._watched = 0 if done else max(FIRST_RUNS, cells)
        self._first: dict[str, str | None] = {}
        self._began = time.monotonic()

    @property
    def left(self) -> int:
        return self.total - self.statuses.total()

    def started(self, run_id: str) -> None:
        if len(self._first) < self._watched:
            self._first.setdefault(run_id, None)

    def ended(self, run_id: str, status: str, error: str | None) -> str | None:
        """Returns the cause of a failure that is among the sweep's first."""
        self.statuses[status] += 1
        if status == "paused":
            self.last_pause = error
        if status != "failed":
            return None
        cause = cause_in(error or "")
        self.errors[cause] += 1
        if run_id in self._first:
            self._first[run_id] = re.sub(r"\w*\d\w*", "#", cause)
            if len(self._first) == self._watched and len(set(self._first.values())) == 1:
                self._halt(Stop(Exit.FAILED, f"The first runs all failed in the same way:\n{error}"))
        return cause if self.statuses["failed"] <= FAILURES_TOLD else None

    def unscored(self, errors: Collection[str]) -> None:
        """These runs were counted as complete, and then could not be scored."""
        self.statuses.update(complete=-len(errors), failed=len(errors))
        self.errors.update(error.splitlines()[0] for error in errors)
        if errors and not self.statuses["complete"]:
            self._halt(Stop(Exit.FAILED, next(iter(errors))))

    def seconds_left(self) -> float | None:
        ended = self.statuses.total() - self._done_before
        return (time.monotonic() - self._began) / ended * self.left if ended else None

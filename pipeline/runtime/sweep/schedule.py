"""The order of runs: seeds in order, all cells of a seed together, and only as many as the money will finish."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

from pipeline.core.spec import RunSpec
from pipeline.runtime.budget.forecast import Expense, Forecast


@dataclass(frozen=True)
class Job:
    """`order` is the place of the run's repetition. Only a paid run has an `expense`."""

    spec: RunSpec
    order: int
    agents: int
    expense: Expense | None


class Schedule:
    def __init__(self, repetitions: Iterable[Sequence[Job]], forecast: Forecast, runs: int) -> None:
        self.barrier = inf
        """No repetition from this place on is admitted."""
        self.committed = -1
        """Every repetition up to this place is admitted whatever the forecast, since a batch holds its calls."""
        self.paid_and_complete: set[str] = set()
        self._forecast = forecast
        self._queue: deque[Job] = deque()
        self.plan(repetitions, runs)

    def plan(self, repetitions: Iterable[Sequence[Job]], runs: int) -> None:
        """At the start, and whenever it is `exhausted`."""
        self._repetitions, self._unadmitted = iter(repetitions), runs
        self._upcoming = next(self._repetitions, None)

    @property
    def exhausted(self) -> bool:
        return not (self._queue or self._upcoming)

    @property
    def upcoming(self) -> int | None:
        return self._upcoming[0].order if self._upcoming else None

    def peek(self, admit: bool = True) -> Job | None:
        """The next run to start. A new repetition is admitted only when the last has started whole."""
        if not self._queue and (jobs := self._upcoming) and jobs[0].order < self.barrier:
            expenses = [job.expense for job in jobs if job.expense]
            if jobs[0].order <= self.committed or (
                admit and self._forecast.admits(expenses, self._unadmitted / len(jobs))
            ):
                for expense in expenses:
                    self._forecast.started(expense)
                self._queue += jobs
                self._upcoming, self._unadmitted = next(self._repetitions, None), self._unadmitted - len(jobs)
        return self._queue[0] if self._queue else None

    def pop(self) -> Job:
        return self._queue.popleft()

    def again(self, job: Job, first: bool) -> None:
        self._queue.insert(0 if first else len(self._queue), job)

    def ended(self, job: Job, complete: bool) -> None:
        if job.expense:
            self._forecast.ended(job.expense, complete)
            if complete:
                self.paid_and_complete.add(job.spec.run_id)
